"""A git that fails has not said no."""

import os
import shutil

import pytest
from support import YESTERDAY, create, posix_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import read_report
from memwatchd.cli.doctor.command import _check_git
from memwatchd.project.git import GitFailed, find_repository

MARKED = "- The deploy target is the new box.\n- [auto] backup done\n"
STUB = 'echo "xcrun: error: invalid active developer path" >&2; exit 1'


def use_git(script, folder, monkeypatch):
    """Put a stand-in for git first on the PATH, and return its path."""
    git = create(folder, {"bin/git": f"#!/bin/sh\n{script}\n"}) / "bin/git"
    git.chmod(0o755)
    monkeypatch.setenv("PATH", f"{git.parent}{os.pathsep}{os.environ['PATH']}")
    return git


@pytest.fixture
def committed(box):
    box.write("MEMORY.md", MARKED)
    box.commit()
    os.utime(box.root / ".git/index", (YESTERDAY, YESTERDAY))
    return box


@pytest.mark.parametrize("language", ["C", "zh_CN"])
def test_what_git_does_not_have_is_a_plain_no(box, monkeypatch, language):
    monkeypatch.setenv("LANGUAGE", language)
    path = box.write("MEMORY.md", MARKED)
    box.git("init")
    repository = find_repository(box.root)
    assert (repository.content(path), repository.run("log"), repository.run("log", "HEAD")) == (None,) * 3
    box.commit()
    answers = [repository.content(path, commit) for commit in (":2", "AUTO_MERGE")]
    answers += [repository.content(box.write("new.md", "x")), repository.content(box.memory / "none.md")]
    assert (answers, repository.is_ignored(path), repository.has_blob(b"x")) == ([None] * 4, False, False)


@posix_only
@pytest.mark.parametrize("script", [STUB, "exit 1", "exit 69", "kill -SEGV $$"])
def test_the_daemon_waits_for_a_git_that_fails(committed, tmp_path, monkeypatch, script):
    use_git(script, tmp_path, monkeypatch)
    assert isinstance(committed.visit("MEMORY.md", "watch").busy, GitFailed)
    assert committed.read("MEMORY.md") == MARKED
    committed.write("MEMORY.md", "- Another branch.\n")
    outcome = committed.visit("MEMORY.md", "watch")
    assert (outcome.findings, type(outcome.busy)) == ([], GitFailed)


def test_a_damaged_index_is_a_failure(committed):
    (committed.root / ".git/index").write_bytes(b"rubbish" * 9)
    with pytest.raises(GitFailed):
        find_repository(committed.root).is_tracked(committed.memory / "MEMORY.md")


def test_with_no_git_at_all_repairs_go_on(committed, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    committed.visit("MEMORY.md", "watch")
    assert committed.logged() == ["- [auto] backup done"]


@posix_only
def test_the_person_hears_of_the_daemons_git_and_a_hanging_one_delays_nothing(
    committed, start, tmp_path, monkeypatch
):
    committed.write("MEMORY.md", "- Healthy.\n")
    real = shutil.which("git")
    hang = f'case "$*" in *walk-reflogs*) touch {tmp_path}/hung; exec sleep 25;; esac; exec {real} "$@"'
    with monkeypatch.context() as patch:
        git = use_git(hang, tmp_path, patch)
        daemon = start(committed.root)
    wait_for((tmp_path / "hung").exists)
    daemon.catch_up(committed)

    git.write_text(f"#!/bin/sh\n{STUB}\n")
    committed.write("new.md", MARKED)
    daemon.await_log("git fails (xcrun: error")
    dirs = find_app_dirs()
    result = _check_git(dirs, committed.load(), read_report(dirs))
    assert (str(git) in result.detail, "xcrun" in result.detail, bool(result.fix)) == (True, True, True)
    git.unlink()
    wait_for(lambda: "[auto]" not in committed.read("new.md"))
