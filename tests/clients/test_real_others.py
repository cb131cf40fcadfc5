"""The real Codex, Gemini CLI, OpenCode, Copilot CLI and Qwen Code, against a scripted model on loopback."""

import re
import shlex
import sys

import pytest
from client import FOUR, OTHERS, drive, real_agent
from support import CHINESE, YESTERDAY, create, linux_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients import load_client
from memwatchd.clients.connect import load_setup

pytestmark = [linux_only, pytest.mark.slow]

HANDOFF = "Never revert the scoring change"
THEIRS = {
    "codex": {".codex/config.toml": "# Mine.\nmodel_verbosity = 'low'  # Short.\n"},
    "gemini": {".gemini/settings.json": '{\n  // Mine.\n  "ui": {"hideBanner": true}\n}\n'},
    "opencode": {
        ".config/opencode/opencode.jsonc": '{\n\t"$schema": "https://opencode.ai/config.json", // Mine.\n}\n'
    },
    "copilot": {".copilot/mcp-config.json": '{"mcpServers": {}}'},
    "qwen": {".qwen/settings.json": '{\n  "$version": 4 // Mine.\n}\n'},
}
COMPACTING_TOKENS = {"codex": 260_000, "opencode": 195_000, "copilot": 125_000, "qwen": 175_000}
"""Gemini CLI tells no hook of compaction."""
SEARCH_TOOLS = {
    "gemini": ("grep_search", {}),
    "qwen": ("grep_search", {}),
    "copilot": ("grep", {"output_mode": "content"}),
}
"""OpenCode would have to download ripgrep."""
BRIEFING_SUB_AGENTS = ("codex", "opencode", "copilot")


def write(name):
    return {"write": name, "text": "pass\n"}


@pytest.mark.parametrize("name", OTHERS)
def test_a_whole_conversation(noted, home, name):
    box = noted
    create(home, THEIRS[name])
    box.append("mistakes.md", "\n## Broke app.py\n- Instead: keep its imports lazy\n- Never run: `git tag`\n")
    box.write("billing.md", "- Invoices are rounded by the zanzibar ledger.\n")
    box.cli("connect", name)
    box.commit(when=YESTERDAY)
    box.write(
        "HANDOFF.md", f"- {HANDOFF}.\n- [auto] an old alarm\n".encode() + f"{CHINESE}\n".encode("cp936")
    )
    box.commit(when=YESTERDAY)
    steps = {
        "denied": write("app.py"),
        "read": [{"read": f"memory/{file}"} for file in FOUR],
        "written": write("app.py"),
        "ruled": {"shell": "git tag v1"},
        "committed": {"shell": "git add app.py && git commit -q -m work"},
        "recalled": {"mcp": "recall", "input": {"query": "Postgres"}},
        "variables": {"shell": "env | cut -d= -f1"},
    }
    first, *rest = drive(name, box.root, "How does the zanzibar ledger round invoices?", [*steps.values()])
    after = dict(zip(steps, (request["sent"] for request in rest), strict=True))

    assert (first["text"].count(HANDOFF), first["text"].count("Read the memory before")) == (1, 1)
    assert CHINESE in first["text"]
    assert "may bear on this prompt" in first["text"]
    assert all(file in after["denied"] for file in FOUR)
    assert CHINESE in after["read"]
    assert "old alarm" not in rest[-1]["text"]
    assert rest[-1]["text"].count("These are the notes of") == 1
    assert (box.root / "app.py").exists()
    assert "keep its imports lazy" in after["written"]
    assert ("never to run `git tag`" in after["ruled"], box.git("tag")) == (True, "")
    assert "HANDOFF.md was not updated today" in after["committed"]
    assert "The database is Postgres" in after["recalled"]
    assert load_client(name).variable in after["variables"].split()

    if name == "qwen":  # It keeps its memory beside its record of the conversation.
        assert (box.load().client_folders[0].path.parent / "chats").is_dir()

    box.cli("disconnect", name)
    assert {file: (home / file).read_text() for file in THEIRS[name]} == THEIRS[name]
    assert not load_setup(find_app_dirs(), name).hooks.path.exists() or name in ("gemini", "qwen")
    assert not list(box.root.glob("*.md"))


@pytest.mark.parametrize("name", OTHERS)
def test_a_sub_agent_compaction_and_the_question_at_the_end(noted, name):
    noted.cli("connect", name)
    child = {"agent": "HELPME", "steps": [write("child.py")], "input": {}}
    steps = [[{"read": f"memory/{file}"} for file in FOUR], child]
    if name == "gemini":
        child["steps"].append({"name": "complete_task", "input": {"result": {"response": "x"}}})
    elif name == "qwen":
        child["input"]["run_in_background"] = False
    elif name == "codex":
        steps.append({"name": "collaboration.wait_agent", "input": {}})
    if name in COMPACTING_TOKENS:
        steps += [{"shell": "seq 4000"}, {"shell": "seq 4001"}]
        steps += [{"shell": "true", "tokens": COMPACTING_TOKENS[name]}, {"shell": "true"}, write("after.py")]
    # Headless, OpenCode exits before it answers, so the question waits for the next prompt.
    then = ["--then", "More."] * (name == "opencode")
    requests = drive(name, noted.root, "Always ask first.", steps, *then)
    in_child = next(request["text"] for request in requests if request["agent"] == "HELPME")
    assert (HANDOFF in in_child) == (name in BRIEFING_SUB_AGENTS)
    assert [path.name for path in noted.root.glob("*.py")] == ["child.py"]
    assert "nothing to keep" in requests[0]["text"]
    assert requests[-1]["text"].count("These are the notes of") == 1
    assert requests[-1]["text"].count("nothing was stored") == 1


def test_gemini_can_pass_the_gate_with_memory_that_git_ignores_and_its_own_is_found(noted):
    create(noted.root, {".gitignore": "memory/\n"})
    noted.commit()
    noted.cli("connect", "gemini")
    steps = [{"read": "memory/HANDOFF.md"}, write("app.py"), {"shell": "cat memory/*.md"}, write("app.py")]
    _, refused, denied, _, _ = drive("gemini", noted.root, "Go.", steps)
    assert (HANDOFF in refused["sent"], "`cat`" in denied["sent"]) == (False, True)
    assert (noted.root / "app.py").exists()
    (folder,) = noted.load().client_folders
    create(folder.path, {"MEMORY.md": "- Deploy only on Thursdays.\n"})
    assert "only on Thursdays" in drive("gemini", noted.root, "Go.")[0]["text"]


def test_a_note_stored_through_one_client_is_briefed_in_another(noted):
    noted.cli("connect", "codex")
    noted.cli("connect", "copilot")
    note = {"text": "发布只在周四。", "kind": "convention"}
    _, stored = drive("codex", noted.root, "Hello.", [{"mcp": "remember", "input": note}])
    assert "Remembered as" in stored["sent"]
    (first,) = drive("copilot", noted.root, "Hello.")
    assert (note["text"] in first["text"], first["text"].count("Read the memory before")) == (True, 1)


@pytest.mark.parametrize("name", OTHERS)
def test_nothing_is_blocked_when_memwatchd_is_deleted_crashing_or_slow(noted, tmp_path, name):
    noted.cli("connect", name)
    program, hooks = tmp_path / "python", load_setup(find_app_dirs(), name).hooks.path
    text = hooks.read_text().replace(sys.executable, str(program))
    hooks.write_text(re.sub(r'("timeout\w*": 1)0', r"\1", text))  # One second, and not ten.
    scripts = {"crashing": "echo Traceback >&2; exit 2", "slow": "exec sleep 3"}
    steps = [write("deleted.py")]
    for state, script in scripts.items():
        create(tmp_path, {state: f"#!/bin/sh\ntouch {tmp_path}/was-{state}\n{script}\n"})
        steps.append(write(f"{state}.py") | {"before": f"install {tmp_path / state} {program}"})
    drive(name, noted.root, "Go.", [*steps, {"text": "Done.", "before": f"rm {program}"}])
    assert {path.stem for path in noted.root.glob("*.py")} == {"deleted", *scripts}
    assert {path.name for path in tmp_path.glob("was-*")} == {f"was-{state}" for state in scripts}


def test_copilot_runs_claude_codes_hooks_and_neither_blocks_nor_repeats(agent, home):
    box = agent.box
    create(box.root, {".claude/settings.json": (home / ".claude/settings.json").read_text()})
    box.cli("connect", "copilot")
    _, ran = drive("copilot", box.root, "Go.", [{"shell": "touch ran", "input": {"detach": False}}])
    assert ((box.root / "ran").exists(), ran["text"].count(HANDOFF)) == (True, 1)


def test_doctor_learns_from_codex_whether_the_hooks_are_trusted(noted, home):
    assert "/hooks" in noted.cli("connect", "codex")
    # In between, do what `/hooks` does for the person.
    script = f"""
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients import connect
setup = connect.load_setup(find_app_dirs(), "codex")
print("before", connect.find_obstacles(setup, []))
listed = connect._ask_program("codex", ["app-server"], [
    {{"id": 1, "method": "initialize", "params": {{"clientInfo": {{"name": "test", "version": "1"}}}}}},
    {{"method": "initialized"}},
    {{"id": 2, "method": "hooks/list", "params": {{"cwds": ["/"]}}}},
])
with open({str(home / ".codex/config.toml")!r}, "a") as config:
    for hook in listed["data"][0]["hooks"]:
        print(f"[hooks.state.{{hook['key']!r}}]\\ntrusted_hash = {{hook['currentHash']!r}}", file=config)
print("after", connect.find_obstacles(setup, []))
"""
    step = {"shell": f"PATH={real_agent('codex').parent}:$PATH {shlex.join([sys.executable, '-c', script])}"}
    untrusted, asked, trusted = drive(
        "codex", noted.root, "Go.", [step, {"text": "Done."}], "--untrusted", "--then", "More."
    )
    assert (HANDOFF in untrusted["text"], HANDOFF in trusted["text"]) == (False, True)
    assert ("sessionStart" in asked["sent"], "after []" in asked["sent"]) == (True, True)
    assert "hooks.json:" in (home / ".codex/config.toml").read_text()


@pytest.mark.parametrize("name", [name for name in OTHERS if load_client(name).replaces_output])
def test_a_secret_in_the_memory_is_masked_in_what_the_agent_reads(noted, name):
    secret = "Hx7Rq2Vn9Kc4Wd"
    noted.write("staging.md", f"- The staging password: {secret}\n- It is reset on Sundays.\n")
    noted.cli("connect", name)
    steps = [{"read": "memory/staging.md"}, {"shell": "cat memory/staging.md"}, {"shell": "grep -r e memory"}]
    if name in SEARCH_TOOLS:
        steps.append({"name": SEARCH_TOOLS[name][0], "input": {"pattern": "e", **SEARCH_TOOLS[name][1]}})
    edit = {"edit": "memory/staging.md", "old": "- It is reset on Sundays.", "new": "- It is reset daily."}
    _, *shown, edited = drive(name, noted.root, "Go.", [*steps, edit])
    assert all("password: [redacted]" in request["sent"] for request in shown)
    assert all("reset on Sundays" in request["sent"] for request in shown)
    assert secret not in edited["text"]
    assert noted.read("staging.md") == f"- The staging password: {secret}\n- It is reset daily.\n"
