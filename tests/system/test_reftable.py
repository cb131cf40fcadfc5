"""A repository that keeps its refs in a reftable, which needs git 2.45."""

import os
import subprocess

import pytest
from support import missing

from memwatchd.base.errors import Busy
from memwatchd.project.git import Repository, find_repository


@pytest.fixture
def diverged(box, monkeypatch):
    if folder := os.environ.get("MEMWATCHD_TEST_NEW_GIT"):
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    box.git("init", "--initial-branch=main", "--ref-format=reftable", check=False)
    if not (box.root / ".git/reftable").is_dir():
        missing("needs git 2.45, on the PATH or in the folder that MEMWATCHD_TEST_NEW_GIT names")
    for text in ("one", "two", "three"):
        box.write("a.md", f"{text}\n", modified=None)
        box.commit(text)
    return box


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
def test_nothing_is_rewritten_in_the_middle_of_a_conflict(diverged, operation):
    diverged.git(operation, "HEAD~1", check=False)
    diverged.write("b.md", "mine\n[auto] x\n")
    assert f"in the middle of a {operation}" in diverged.cli("fix", expect=1)
    assert diverged.read("b.md") == "mine\n[auto] x\n"
    diverged.git(operation, "--abort")
    diverged.cli("fix")
    assert diverged.read("b.md") == "mine\n"


def test_a_linked_worktree_has_a_conflict_of_its_own(diverged, tmp_path):
    diverged.git("worktree", "add", tmp_path / "tree")
    subprocess.run(["git", "-C", tmp_path / "tree", "revert", "HEAD~1"], capture_output=True)
    find_repository(diverged.root).require_idle()
    with pytest.raises(Busy, match="a revert"):
        find_repository(tmp_path / "tree").require_idle()


def test_git_is_asked_only_when_there_may_be_a_conflict(diverged, monkeypatch):
    repository = find_repository(diverged.root)
    (repository.private / "MERGE_MSG").touch()
    repository.require_idle()
    monkeypatch.setattr(Repository, "run", lambda *_, **__: None)  # A git that cannot read it.
    with pytest.raises(Busy):
        repository.require_idle()
    (repository.private / "MERGE_MSG").unlink()
    repository.require_idle()
