"""The driver as real git runs it, and how it is registered."""

import sys

import pytest
from click.testing import CliRunner
from support import Sandbox, create, posix_only

from memwatchd.cli import setup
from memwatchd.merge.registration import driver_command, driver_problem

BASE, OURS, THEIRS = "# Memory\n\n- a\n", "- ours\n", "- theirs\n"


def command(name, root, *options):
    result = CliRunner().invoke(getattr(setup, name), [str(root), *options], catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


@pytest.fixture
def repo(box):
    box.write("MEMORY.md", BASE)
    box.commit()
    command("init", box.root, "--no-templates")
    return box


def diverge(box, name="MEMORY.md", ours=OURS, theirs=THEIRS):
    box.git("checkout", "-b", "topic")
    box.append(name, theirs)
    box.commit()
    box.git("checkout", "-")
    box.memory.mkdir(exist_ok=True)
    box.append(name, ours)
    box.commit()


def strategy(box, name):
    return box.git("check-attr", "merge", "--", name).rpartition(": ")[2]


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_branches_that_both_add_merge(repo, operation):
    diverge(repo)
    repo.git(operation, "topic")
    assert repo.read("MEMORY.md") == BASE + (THEIRS + OURS if operation == "rebase" else OURS + THEIRS)
    assert not repo.git("status", "--porcelain")


def test_stash_pop_with_converted_line_ends(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.append("MEMORY.md", THEIRS)
    repo.git("stash")
    repo.append("MEMORY.md", OURS.replace("\n", "\r\n"))
    repo.commit()
    repo.git("stash", "pop")
    assert repo.read("MEMORY.md") == (BASE + OURS + THEIRS).replace("\n", "\r\n")


@pytest.mark.parametrize("name", ["notes.md", "2031-01-02.md", "it's $HOME 笔记 [1].md"])
def test_a_file_that_both_sides_add_later_merges(repo, name):
    diverge(repo, name)
    repo.git("merge", "topic")
    assert repo.read(name) == OURS + THEIRS


def test_a_real_conflict_stops_git_and_has_its_marker_size_and_style(repo):
    create(repo.root, {".gitattributes": "*.md conflict-marker-size=9\n"})
    repo.git("config", "merge.conflictStyle", "diff3")
    repo.commit()
    diverge(repo, ours="1. is ours\n", theirs="1. is theirs\n")
    repo.git("merge", "topic", check=False)
    assert repo.git("status", "--porcelain") == "UU memory/MEMORY.md"
    text = repo.read("MEMORY.md")
    assert "\n||||||||| " in text
    assert "\n=========\n1. is theirs\n>>>>>>>>> " in text


@posix_only
@pytest.mark.parametrize("script", [None, "exit 0", "exit 1", 'echo half > "$5.merged"; kill -9 $$'])
def test_git_merges_when_the_driver_is_gone_or_fails(repo, tmp_path, script):
    python = tmp_path / "100% it's python"
    if script:
        python.write_text(f"#!/bin/sh\n{script}\n")
        python.chmod(0o700)
    repo.git("config", "merge.memwatchd.driver", driver_command(str(python)))
    assert "another copy" in driver_problem(repo.listing())
    diverge(repo)
    repo.git("merge", "topic", check=False)
    assert repo.git("status", "--porcelain") == "UU memory/MEMORY.md"
    assert f"{OURS}=======\n{THEIRS}" in repo.read("MEMORY.md")


@posix_only
@pytest.mark.parametrize("python", [sys.executable, "/no/python"])
def test_the_labels_of_newer_gits_are_used(repo, python):
    labelled = driver_command(python).replace("%S %X %Y", "'old' 'HEAD' 'my topic'")
    repo.git("config", "merge.memwatchd.driver", labelled)
    diverge(repo, ours="1. a\n", theirs="1. b\n")
    repo.git("merge", "topic", check=False)
    assert "<<<<<<< HEAD\n1. a\n=======\n1. b\n>>>>>>> my topic\n" in repo.read("MEMORY.md")


def test_only_memory_without_a_strategy_is_taken(repo):
    repo.settings('exclude = ["memory/Vendor"]\n[roles]\ndiary = ["log/*"]\n')
    create(
        repo.root, {".gitattributes": "20*.md merge=union\n", "memory/.gitattributes": '"a b.md" binary\n'}
    )
    with open(repo.root / ".git/info/attributes", "a") as file:
        file.write("memory/mine.md merge=text\n")
    assert "have changed" in driver_problem(repo.listing())
    command("init", repo.root, "--no-templates")
    assert driver_problem(repo.listing()) is None
    expected = {
        **dict.fromkeys(["memory/new/deep.md", "log/monday.md"], "memwatchd"),
        **dict.fromkeys(["README.md", "CLAUDE.md", "memory/AGENTS.md", "memory/a.py"], "unspecified"),
        **dict.fromkeys(["memory/vendor/a.md", "src/memory/a.md", "log/a.txt"], "unspecified"),
        "memory/2031-01-01.md": "union",
        "memory/a b.md": "unset",
        "memory/mine.md": "text",
    }
    assert {name: strategy(repo, name) for name in expected} == expected


def test_projects_share_a_repository_and_leave_it_as_it_was(box):
    box.commit()
    own = create(box.root, {".git/info/attributes": "*.png binary\r\n# mine"}) / ".git/info/attributes"
    before = own.read_bytes(), (box.root / ".git/config").read_bytes()
    first, second = (Sandbox(box.root / name) for name in ("应用 [a]", "b"))
    for project in (first, second):
        project.write("MEMORY.md", BASE)
        project.settings("")
        command("init", project.root, "--no-templates")
    assert strategy(box, "应用 a/memory/MEMORY.md") == "unspecified"
    command("remove", second.root)
    assert strategy(box, "b/memory/MEMORY.md") == "unspecified"
    box.commit()
    first.commit = box.commit  # Its own would start a repository of its own.
    diverge(first)
    box.git("merge", "topic")
    assert first.read("MEMORY.md") == BASE + OURS + THEIRS
    command("remove", first.root)
    assert (own.read_bytes(), (box.root / ".git/config").read_bytes()) == before
    assert "not registered" in driver_problem(first.listing())


@pytest.mark.parametrize("place", ["worktree", "moved"])
def test_it_merges_in_a_worktree_and_after_a_move(repo, place):
    root = repo.root.with_name(place)
    if place == "moved":
        repo.root.rename(root)
    else:
        repo.git("worktree", "add", root)
    other = Sandbox(root)
    diverge(other)
    other.git("merge", "topic")
    assert other.read("MEMORY.md") == BASE + OURS + THEIRS


def test_init_goes_on_when_git_cannot_be_configured(box):
    box.commit()
    (box.root / ".git/config.lock").touch()
    assert "driver was not registered" in command("init", box.root)
    assert strategy(box, "memory/MEMORY.md") == "unspecified"


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick", "stash"])
def test_the_daemon_takes_nothing_that_a_merge_removes_for_lost(repo, start, operation):
    lasting = "".join(f"- Never revert change number {n} to the scoring of orders.\n" for n in range(30))
    repo.write("MEMORY.md", lasting + BASE)
    repo.append("../.gitignore", "canary.md\naudit-log.md\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    repo.write("MEMORY.md", BASE + THEIRS)
    repo.git("stash") if operation == "stash" else repo.commit()
    repo.git("checkout", "main")
    repo.append("MEMORY.md", OURS)
    repo.commit()
    daemon = start(repo.root)
    daemon.catch_up(repo)
    repo.git(operation, "pop" if operation == "stash" else "topic")
    daemon.catch_up(repo)
    assert sorted(repo.read("MEMORY.md").splitlines()) == sorted((BASE + OURS + THEIRS).splitlines())
    assert not {finding["kind"] for finding in repo.json("check")} & {"wiped", "dropped"}
