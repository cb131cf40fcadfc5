"""Cursor, which cannot be run here: its payloads and its ways of running a hook follow its SDK."""

import json
import random
import shlex
import subprocess
import sys
from contextlib import suppress

import pytest
from client import Conversation
from support import create, need, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients.connect import load_setup
from memwatchd.clients.settings_entries import add_hooks, installed_hooks, remove_hooks
from memwatchd.clients.settings_files import read_settings

REPLY_KEYS = {"additional_context", "permission", "agent_message", "user_message", "followup_message"}
ODD_VALUES = (None, 0, -1.5, True, "", "\0", "\ud800", "甲" * 20_000, [], [None], {}, {"a": {}}, "../..")


@pytest.fixture
def agent(box):
    box.write("mistakes.md", '## Broke "app.py" }\n- Never run: `git tag`\n- Never edit: `*.lock`\n')
    return Conversation(box, "cursor")


def command():
    return load_setup(find_app_dirs(), "cursor").hooks.groups["preToolUse"]["command"]


def run_as_cursor(line, payload):
    """Cursor puts the payload in a here-document after the command."""
    script = f"{line} <<'CURSOR_HOOK_EOF'\n{payload}\nCURSOR_HOOK_EOF"
    done = subprocess.run(["sh", "-c", script], capture_output=True, timeout=60)
    assert done.returncode == 0
    return done.stdout


def assert_is_valid(reply):
    assert reply.keys() <= REPLY_KEYS
    assert all(isinstance(value, str) for value in reply.values())
    assert reply.get("permission", "deny") == "deny"


def test_a_conversation(agent, box):
    says = agent.says
    assert "Never revert" in agent.context(says.start())
    assert "Never revert" in agent.context(says.event("subagentStart", subagent_id="s1"))
    assert "nothing to keep" in agent.context(says.prompt("Always ask first."))
    assert not agent.send(says.event("stop", status="aborted", loop_count=0))
    assert "nothing was stored" in agent.send(says.event("stop", status="completed"))["followup_message"]
    assert "HANDOFF.md" in agent.denial()
    for name in ("HANDOFF.md", "mistakes.md"):
        agent.send(says.after("read", str(box.memory / name), ""))
    assert not agent.denial()

    assert not agent.send(says.event("preCompact", trigger="auto"))
    assert "Never revert" in agent.context(says.prompt("Go on."))
    assert "HANDOFF.md" in agent.denial()


def test_a_denial_reaches_the_model_by_either_field_and_covers_a_deletion(agent, box):
    asked = {"file_path": str(box.root / "uv.lock")}
    reply = agent.send(agent.says.event("preToolUse", tool_name="Delete", tool_input=asked))
    assert (reply["permission"], reply["user_message"]) == ("deny", reply["agent_message"])
    assert "never to edit" in reply["user_message"]


def test_in_a_workspace_of_several_folders_a_file_is_held_to_its_own_project(agent, box, tmp_path):
    payload = agent.says.before("edit", str(box.root / "uv.lock"))
    assert "never to edit" in agent.denial(payload | {"workspace_roots": [str(tmp_path), str(box.root)]})


@pytest.mark.slow
def test_the_windows_command_takes_a_payload_from_a_pipe_in_powershell(agent):
    need("pwsh")
    line = load_setup(find_app_dirs(), "cursor", windows=True).hooks.groups["preToolUse"]["command"]
    payload = json.dumps(agent.says.before("shell", "git tag v1"))
    script = f"@'\n{payload}\n'@ | & {line}"
    printed = subprocess.check_output(["pwsh", "-NoProfile", "-Command", script])
    assert json.loads(printed)["permission"] == "deny"


def test_our_hooks_go_beside_the_persons(home):
    theirs = '{\n  "version": 1,\n  "hooks": {\n    "stop": [{"command": "./mine.sh"}]\n  }\n}\n'
    create(home, {".cursor/hooks.json": theirs})
    hooks = load_setup(find_app_dirs(), "cursor").hooks
    add_hooks(hooks)
    assert installed_hooks(hooks) == hooks.groups
    assert read_settings(hooks.file)["hooks"]["stop"][0] == {"command": "./mine.sh"}
    remove_hooks(hooks, {})
    assert hooks.path.read_text() == theirs
    hooks.path.unlink()
    add_hooks(hooks)
    assert read_settings(hooks.file)["version"] == 1


def damaged(value, chance):
    """A copy of a payload in which some values are missing or odd."""
    if chance.random() < 0.04:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: damaged(it, chance) for key, it in value.items() if chance.random() > 0.03}
    return value


def test_any_reply_to_any_payload_is_one_that_cursor_accepts(agent, capfd):
    says, chance = agent.says, random.Random(1)
    payloads = [says.start(), says.prompt("Always ask first."), says.event("stop", status="completed")]
    payloads += [says.before("shell", "git tag"), says.before("edit", "a"), says.after("shell", "ls", "")]
    replies = []
    for _ in range(120):
        with suppress(Exception):  # As the hook does.
            replies.append(agent.send(damaged(chance.choice(payloads), chance)))
    for reply in replies:
        assert_is_valid(reply)
    assert 20 < sum(map(bool, replies)) < len(replies) < 120
    assert not capfd.readouterr().out


@posix_only
def test_the_installed_command_prints_a_whole_reply_or_nothing_however_python_fails(agent, tmp_path):
    payload = json.dumps(agent.says.before("shell", "git tag v1"))
    reply = run_as_cursor(command(), payload)
    assert json.loads(reply)["permission"] == "deny"
    for bad in ("", payload[:-9], "[]"):
        assert run_as_cursor(command(), bad) == b""

    python, chance = tmp_path / "python", random.Random(2)
    line = command().replace(shlex.quote(sys.executable), shlex.quote(str(python)))
    assert run_as_cursor(line, payload) == b""  # It has been uninstalled.
    ends = [0, len(reply), reply.index(b"}") + 1, *chance.sample(range(len(reply)), 5)]
    noises = (b"", b"", b"Warning: low disk\n", b"\xff\xfe", b"{'debug': 1}\n")
    unless_isolated = f'[ "$1" = -IS ] && exec {shlex.quote(sys.executable)} "$@"'
    out, printed = shlex.quote(str(tmp_path / "out")), set()
    for _ in range(60):
        ending = chance.choice(["exit 0", "exit 0", "exit 1", "exit 2", "kill -9 $$"])
        part = reply[: chance.choice(ends)] if chance.random() < 0.5 else reply
        (tmp_path / "out").write_bytes(chance.choice(noises) + part + chance.choice(noises))
        python.write_text(f"#!/bin/sh\n{unless_isolated}\ncat {out}\n{ending}\n")
        python.chmod(0o700)
        printed.add(run_as_cursor(line, payload))
    assert printed == {b"", reply}


@posix_only
def test_claude_codes_entries_do_nothing_when_cursor_imports_them(agent):
    (handler,) = load_setup(find_app_dirs(), "claude").hooks.groups["PreToolUse"]["hooks"]
    line = shlex.join([handler["command"], *handler["args"]])
    for payload in (agent.says.start(), agent.says.before("shell", "git tag v1")):
        assert run_as_cursor(line, json.dumps(payload)) == b""
