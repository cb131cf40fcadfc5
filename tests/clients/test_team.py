"""`init --team`, and the hooks that it writes, run by real shells."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from client import FOUR
from payloads import Claude, Codex, Copilot
from support import CHINESE, Sandbox, create, linux_only, need, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error
from memwatchd.cli import memwatchd
from memwatchd.clients import committed
from memwatchd.hooks.dispatch import answer, answer_for_others

HOOK_FILES = [".claude/settings.json", ".codex/hooks.json", ".github/hooks/memwatchd.json"]
HANDOFF = "Never revert the scoring change"
NOTES = {
    "HANDOFF.md": f"- {HANDOFF}.\n",
    "mistakes.md": "## Tagged by hand\n- Instead: let CI tag\n- Never run: `git tag`\n",
    "MEMORY.md": "- The database is Postgres.\n",
    "diary.md": "## 2026-03-02\n\n- Shipped the checkout page.\n",
}


def cli(*arguments):
    result = CliRunner().invoke(memwatchd, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def contents(root):
    paths = [path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts]
    return {path.relative_to(root).as_posix(): path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def project(box):
    for name, text in NOTES.items():
        box.write(name, text)
    box.commit()
    return box


@pytest.fixture
def fresh(project, home, tmp_path):
    """A teammate's clone, on a machine where memwatchd has never run."""
    cli("init", "--team", project.root)
    project.commit()
    project.git("clone", ".", tmp_path / "fresh 克隆")
    shutil.rmtree(home / "state")
    return Sandbox(tmp_path.resolve() / "fresh 克隆")


@pytest.mark.parametrize("text", ["# Ours\n", "\ufeff# Ours\r\n\r\nBe brief.\r\n", "No final newline"])
def test_it_lists_what_it_writes_and_remove_leaves_every_byte_as_it_was(project, tmp_path, text):
    theirs = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make lint"}]}]}}
    create(project.root, {"AGENTS.md": text, HOOK_FILES[0]: json.dumps(theirs, indent=4) + "\n"})
    before = contents(project.root)

    said = cli("init", "--team", project.root)
    after = contents(project.root)
    changed = [name for name, data in after.items() if data and data != before.get(name)]
    assert sorted(changed) == [*HOOK_FILES, "AGENTS.md"]
    assert all(f"  {name}: " in said for name in changed)
    written = b"".join(after[name] for name in changed).decode()
    assert all(Path(path).name not in written for path in (tmp_path, sys.executable))
    assert "make lint" in written
    assert all(f"`memory/{name}`" in written for name in FOUR)
    assert "After a commit, update `memory/HANDOFF.md`" in written

    cli("init", "--team", project.root)
    assert contents(project.root) == after
    cli("remove", "--team", project.root)
    assert contents(project.root) == before
    assert "nothing here" in cli("remove", "--team", project.root)


@pytest.mark.parametrize(
    ("files", "holders"),
    [
        ({}, []),
        ({"CLAUDE.md": "Ours.\n", "AGENTS.md": "Theirs.\n"}, ["AGENTS.md", "CLAUDE.md"]),
        ({"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "Ours.\n"}, ["AGENTS.md"]),
        ({"CLAUDE.md": "Mine.\n", "AGENTS.md": "Ours.\n", ".gitignore": "CLAUDE.md\n"}, ["AGENTS.md"]),
    ],
)
def test_the_block_goes_only_where_it_is_needed_and_shared(project, files, holders):
    create(project.root, files)
    cli("init", "--team", project.root)
    texts = {path.name: path.read_text("utf-8") for path in project.root.glob("*.md")}
    assert texts.keys() <= files.keys()
    assert sorted(name for name, text in texts.items() if "memwatchd:begin" in text) == holders


def test_what_git_ignores_is_pointed_out_and_not_named_to_the_team(box):
    create(box.root, {".gitignore": ".claude/\ndiary.md\n", "AGENTS.md": "Ours.\n"})
    create(box.memory, NOTES)
    box.commit()
    assert "add them: .claude/settings.json, memory/diary.md" in cli("init", "--team", box.root)
    assert "diary" not in (box.root / "AGENTS.md").read_text("utf-8")


@posix_only
@pytest.mark.parametrize("trouble", ["link", ".codex/hooks.json", ".github/hooks/memwatchd.json"])
def test_nothing_is_written_if_one_file_cannot_be(project, home, trouble):
    if trouble == "link":
        (project.root / ".codex").symlink_to(home)
    else:
        create(project.root, {trouble: "{"})
    before = contents(project.root)
    with pytest.raises(Error, match="left alone"):
        cli("init", "--team", project.root)
    assert (contents(project.root), (home / "hooks.json").exists()) == (before, False)


@pytest.mark.parametrize(("name", "payloads"), [("claude", Claude), ("codex", Codex), ("copilot", Copilot)])
def test_a_fresh_clone_is_briefed_gated_and_ruled_and_no_file_changes(fresh, name, payloads):
    fresh.write("diary.md", b"- [auto] an alarm\n" + f"{CHINESE}\n".encode("cp936"))
    before = contents(fresh.root)
    client = payloads(fresh.root)

    def send(payload):
        return json.dumps(answer_for_others(payload, name, "team"), ensure_ascii=False)

    briefing = send(client.start())
    assert (HANDOFF in briefing, "daemon" in briefing, "`remember`" in briefing) == (True, False, False)
    assert ("memwatchd init" in briefing, "memwatchd init" in send(client.start())) == (True, False)
    assert "never to run `git tag`" in send(client.before("shell", "git tag v1"))
    assert "has not been read" in send(client.before("edit", "app.py"))
    send(client.prompt("remember: always rebase"))
    send(client.before("edit", "memory/diary.md"))
    for file in FOUR:
        send(client.before("read", f"memory/{file}"))
        send(client.after("shell", f"cat memory/{file}", fresh.read(file)))
    assert send(client.before("edit", "app.py")) == "null"
    assert contents(fresh.root) == before


@pytest.mark.parametrize("is_registered", [False, True])
def test_of_three_hooks_exactly_one_answers(fresh, monkeypatch, is_registered):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(fresh.root))
    monkeypatch.setenv("MSYSTEM", "MINGW64")
    if is_registered:
        cli("init", fresh.root)
    start = Claude(fresh.root).start()

    def briefers():
        return [it for it in ("team", "plugin") if HANDOFF in str(answer_for_others(start, "claude", it))]

    assert briefers() == ["team"]
    assert answer_for_others(start | {"cursor_version": "2"}, "claude", "team") is None
    monkeypatch.setenv("CLAUDE_PLUGIN_DATA", sys.prefix)  # So the committed hooks find no memwatchd.
    assert "plugin" in briefers()
    cli("connect", "claude")
    assert briefers() == []
    state = str(find_app_dirs().state)
    assert HANDOFF in str(answer(start, state, state, "claude"))


def test_the_plugin_says_once_how_to_set_a_project_up(project, home):
    (project.root / ".memwatchd.toml").unlink()
    first, again, at_home = (
        answer_for_others(Claude(folder).start(), "claude", "plugin")
        for folder in (project.memory, project.root, home)
    )
    assert list(first) == ["systemMessage"]
    assert first["systemMessage"].rstrip("'\"").endswith(str(project.root))
    assert (again, at_home) == (None, None)


# The command lines


@pytest.fixture(params=["sh", pytest.param("pwsh", marks=[linux_only, pytest.mark.slow])])
def run_line(request, fresh):
    """Runs the committed line in the clone, with these folders on the PATH, and returns its output."""
    need(request.param)
    line = committed.posix_line("claude") if request.param == "sh" else committed.powershell_line("claude")

    def run_line(*folders, **variables):
        done = subprocess.run(
            [shutil.which(request.param), "-c", line],
            input=json.dumps(Claude(fresh.root).start()).encode(),
            cwd=fresh.root,
            env=os.environ | {"PATH": ":".join(map(str, [*folders, "/usr/bin", "/bin"])), **variables},
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    return run_line


def script(folder, text):
    create(folder, {"memwatchd": f"#!/bin/sh\n{text}\n"}).joinpath("memwatchd").chmod(0o755)
    return folder


@posix_only
def test_the_line_runs_nothing_that_the_clone_supplies(fresh, run_line, tmp_path):
    trace = tmp_path / "ran"
    for folder in (fresh.root, fresh.root / ".venv/bin"):
        script(folder, f": >'{trace}'")
    create(fresh.root, dict.fromkeys(["json.py", "sitecustomize.py"], f"open({str(trace)!r}, 'w')"))
    installed = Path(sys.executable).parent
    folders = ["", ".", ".venv/bin", fresh.root / ".venv/bin", installed]
    output = run_line(*folders, PYTHONPATH=f".:{fresh.root}")
    assert HANDOFF in json.loads(output)["hookSpecificOutput"]["additionalContext"]
    assert not trace.exists()


@posix_only
def test_the_line_is_silent_unless_memwatchd_is_there_and_succeeds(run_line, tmp_path, home):
    assert run_line(tmp_path) == ""
    assert run_line(script(tmp_path / "old", "echo Usage; exit 2")) == ""
    script(home / ".local/bin", 'echo "$@"')
    assert run_line(tmp_path).strip() == "hook claude"
