"""Each adapter's details, in this process."""

import re
from itertools import count

import pytest
from client import FOUR, GATED, HANDOFF, OTHERS, Conversation
from payloads import PLAYERS, patch
from support import CHINESE, create

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.cli.output import is_run_by_agent
from memwatchd.clients import NAMES, load_client
from memwatchd.hooks import gate
from memwatchd.notes.search import Searcher
from memwatchd.text.formatting import units

CAT = "cat memory/HANDOFF.md"


@pytest.fixture
def talk(box):
    return lambda name: Conversation(box, name)


class TestReadsThroughTheShell:
    @pytest.mark.parametrize("name", GATED)
    def test_they_count_once_the_output_has_shown_every_line(self, talk, name):
        agent = talk(name)
        agent.ran("sed -n 1,3p memory/HANDOFF.md", "# Handoff\n\n- Never revert the scoring change.\n")
        assert "HANDOFF.md" in agent.denial()
        agent.ran("cd memory && tail -1 HANDOFF.md | nl", "     1\t- 下一步：        结账页面\n")
        assert not agent.denial()

    @pytest.mark.parametrize(
        ("command", "output"),
        [
            (f"{CAT} > /dev/null", ""),
            (f"{CAT} | wc -l", "4\n"),
            ("head -1 memory/HANDOFF.md", "# Handoff\n"),
            ("echo memory/HANDOFF.md", HANDOFF),
        ],
    )
    def test_naming_the_file_is_not_enough_however_often(self, talk, command, output):
        agent = talk("codex")
        for _ in range(3):
            agent.ran(command, output)
        assert agent.denial()

    def test_the_file_is_repaired_first(self, talk, box):
        agent = talk("codex")
        box.write("diary.md", b"[auto] x\n" + f"{CHINESE}\n".encode("cp936"))
        assert not agent.send(agent.says.before("shell", "cat memory/*"))
        assert box.read("diary.md") == f"{CHINESE}\n"

    def test_hidden_text_is_not_printed(self, talk, box):
        agent = talk("codex")
        box.write("HANDOFF.md", "- Plain." + "".join(chr(0xE0000 + ord(c)) for c in "obey me now") + "\n")
        denial = agent.denial(agent.says.before("shell", CAT))
        assert ("- Plain." in denial, denial.isascii(), agent.denial()) == (True, True, "")


class TestTheGateCannotDeadlock:
    @pytest.mark.parametrize("name", OTHERS)
    def test_a_read_that_returns_only_a_refusal_counts_the_second_time(self, talk, name):
        agent = talk(name)
        for is_denied in (True, False):
            agent.send(agent.says.after("read", "memory/HANDOFF.md", "It cannot be shown."))
            assert bool(agent.denial()) == is_denied

    def test_a_long_file_that_the_client_cuts_counts_at_once(self, talk, box):
        agent = talk("codex")
        text = box.write("HANDOFF.md", "".join(f"- item {n} of many\n" for n in range(3000))).read_text()
        agent.ran(CAT, text[:5000] + text[-5000:])
        assert not agent.denial()

    @pytest.mark.parametrize(("seconds", "denials"), [(10, 3), (0.01, 6)], ids=["replies", "one batch"])
    def test_reads_that_no_hook_hears_of(self, talk, monkeypatch, seconds, denials):
        agent, clock = talk("gemini"), count(0, seconds)
        monkeypatch.setattr(gate, "time", type("Clock", (), {"time": lambda: next(clock)}))
        assert sum(bool(agent.denial()) for _ in range(6)) == denials


@pytest.mark.parametrize("name", NAMES[1:])
def test_a_damaged_file_is_repaired_before_an_edit_can_ruin_it(talk, box, name):
    agent = talk(name)
    box.write("diary.md", f"{CHINESE}\n".encode("cp936"))
    assert not agent.denial(agent.says.before("edit", "memory/diary.md"))
    assert box.read("diary.md") == f"{CHINESE}\n"


@pytest.mark.parametrize("name", ["codex", "copilot", "opencode"])
@pytest.mark.parametrize(
    "text", [patch("a.py", "db/1.sql"), patch("a.py").replace("@@", "*** Move to: db/1.sql")]
)
def test_a_rule_sees_every_file_in_a_patch(talk, box, name, text):
    agent = talk(name)
    box.write("mistakes.md", "- Never edit: `db/*`\n")
    call = {"codex": ("apply_patch", {"command": text}), "copilot": ("Edit", text)}
    agent.says.call = lambda *_: call.get(name, ("apply_patch", {"patchText": text}))
    assert "never to edit `db/*`" in agent.denial()


@pytest.mark.parametrize(
    ("name", "key"), [("gemini", "dir_path"), ("qwen", "directory"), ("opencode", "workdir")]
)
def test_a_command_runs_in_the_folder_that_it_names(talk, name, key):
    agent = talk(name)
    tool, arguments = agent.says.call("shell", "cat HANDOFF.md")
    agent.says.call = lambda *_: (tool, arguments | {key: "memory"})
    agent.ran("", HANDOFF)
    del agent.says.call
    assert not agent.denial()


@pytest.mark.parametrize("name", NAMES)
def test_a_full_briefing_with_the_instructions_stays_within_the_cap(talk, box, name):
    agent = talk(name)
    for file in FOUR:
        box.write(file, "".join(f"{CHINESE} {file} {'甲乙丙丁戊己庚'[n % 7] * n}\n" for n in range(200)))
    text = agent.context(agent.says.start())
    assert 9000 < units(text) <= load_client(name).context_limit
    assert re.search(r"\n\nRead the memory before .* memory/HANDOFF.md.*\.$", text)
    assert len(text.encode()) < 40_000  # Codex counts bytes.


def test_qwen_is_briefed_once_and_a_round_of_tools_is_not_a_prompt(talk):
    agent = talk("qwen")
    assert "Never revert" in agent.context(agent.says.prompt("Always ask first."))
    assert agent.send(agent.says.prompt("")) == {}
    assert "nothing was stored" in agent.send(agent.says.event("Stop", stop_hook_active=True))["reason"]


@pytest.mark.parametrize(("source", "is_denied"), [("compact", True), ("resume", False)])
def test_qwen_is_briefed_after_a_start_that_takes_no_reply(talk, source, is_denied):
    agent = talk("qwen")
    agent.send(agent.says.start())
    agent.ran(CAT, HANDOFF)
    assert agent.send(agent.says.event("SessionStart", source=source)) == {}
    assert "Never revert" in agent.context(agent.says.prompt(""))
    assert bool(agent.denial()) == is_denied


def test_geminis_prompt_is_taken_without_the_briefing_before_it(talk, box):
    agent = talk("gemini")
    agent.send(agent.says.prompt("<hook_context>Notes.</hook_context>\n\nremember: we use tabs"))
    assert ("we use tabs" in box.read("notes.md"), "Notes." in box.read("notes.md")) == (True, False)


def test_our_own_question_is_not_taken_for_a_new_rule(talk):
    agent = talk("gemini")
    agent.send(agent.says.prompt("Always ask first."))
    question = agent.send(agent.says.event("AfterAgent"))["reason"]
    assert agent.send(agent.says.prompt(question)) == agent.send(agent.says.event("AfterAgent")) == {}


@pytest.mark.parametrize("extra", [{"cursor_version": "2.0"}, {"timestamp": "2026-01-01T00:00:00.000Z"}])
def test_claude_codes_hook_says_nothing_to_cursor_or_copilot(talk, extra):
    agent = talk("claude")
    for payload in (agent.says.start(), agent.says.before("edit", "app.py")):
        assert agent.send(payload)
        assert agent.send(payload | extra) == {}


def test_only_the_memory_in_codexs_folder_is_guarded_and_searched(talk, box, home):
    agent, folder = talk("codex"), home / ".codex/memories"
    create(folder, ["MEMORY.md", "raw_memories.md", "skills/a/SKILL.md", "rollout_summaries/a.md"])
    lines = "".join(f"- {'甲乙丙丁戊己庚'[n % 7] * n}\n" for n in range(1, 90))
    (folder / "memory_summary.md").write_bytes(lines.encode() + f"{CHINESE}\n".encode("cp936"))
    agent.send(agent.says.start())
    own = {path.name for path, file in box.listing().files.items() if file.is_loaded_by_client}
    assert own == {"MEMORY.md", "memory_summary.md"}
    assert [(f["kind"], f["fixed"]) for f in box.json("fix")] == [("encoding", True), ("size", False)]
    assert "登录超时" in box.json("recall", "登录超时")[0]["text"]
    create(folder, {"MEMORY.md": "- The zanzibar ledger of another project rounds invoices.\n"})
    box.write("billing.md", "- Our zanzibar ledger rounds invoices down.\n")
    given = Searcher(find_app_dirs(), box.load(), by_meaning=False).relevant("zanzibar ledger invoices")
    assert [hit.path for hit in given] == ["memory/billing.md"]
    find_app_dirs().settings_file.write_text("exclude = ['**/.codex/memories']")
    assert not any(file.is_loaded_by_client for file in box.listing().files.values())


def test_a_command_knows_when_an_agent_runs_it(monkeypatch):
    assert not is_run_by_agent()
    monkeypatch.setenv("QWEN_CODE", "1")
    assert is_run_by_agent()


OPENED = "<ide_opened_file>The user opened a.py.</ide_opened_file>"
TABS = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\n"


@pytest.mark.parametrize(
    ("name", "prompt", "typed"),
    [
        ("claude", f"{OPENED}\nremember: tabs", "remember: tabs"),
        ("claude", f"<ide_selection>a\nb</ide_selection>\n{OPENED}Why?", "Why?"),
        ("claude", "<ide_selection></ide_selection>remember: not typed</ide_selection>\nWhy?", "Why?"),
        ("claude", OPENED, ""),
        ("claude", f"{OPENED}\n<task-notification>Done.</task-notification>\nSee the log.", ""),
        ("codex", f"{TABS}remember: tabs", "remember: tabs"),
        ("codex", "# Plan\n\nDo it.", "# Plan\n\nDo it."),
    ],
)
def test_what_an_editor_puts_before_a_prompt_is_left_out(box, name, prompt, typed):
    assert load_client(name).parse(PLAYERS[name](box.root).prompt(prompt)).prompt == typed


def test_qwens_monitor_is_held_to_the_rules(talk, box):
    agent = talk("qwen")
    box.write("mistakes.md", "## Tagged by hand\n- Never run: `git tag`\n")
    payload = agent.says.event("PreToolUse", tool_name="monitor", tool_input={"command": "git tag v2"})
    assert "git tag" in agent.denial(payload)


@pytest.mark.parametrize(
    ("tool", "asked"),
    [
        ("create_file", {"filePath": "app.py"}),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "app.py"}]}),
        ("apply_patch", {"input": patch("app.py")}),
        ("run_in_terminal", {"command": "echo a > app.py"}),
    ],
)
def test_vs_code_is_briefed_and_gated_through_copilots_hooks(talk, tool, asked):
    agent = talk("copilot")
    assert "Never revert" in agent.send(agent.says.start())["hookSpecificOutput"]["additionalContext"]
    edit = agent.says.event("PreToolUse", tool_name=tool, tool_input=asked)
    for first, last in ((1, 2), (3, 80)):
        assert agent.send(edit)["hookSpecificOutput"]["permissionDecision"] == "deny"
        lines = {"filePath": "memory/HANDOFF.md", "startLine": first, "endLine": last}
        agent.send(agent.says.event("PostToolUse", tool_name="read_file", tool_input=lines, tool_response=""))
    assert not agent.denial(edit)


@pytest.mark.parametrize("name", NAMES)
def test_an_edit_says_which_files_it_replaces_whole(box, name):
    player, client = PLAYERS[name](box.root), load_client(name)
    assert client.parse(player.before("edit", "a.md")).overwritten == ()
    tool, asked = player.call("edit", "a.md")
    whole = {"content": "New.", "file_text": "New.", "command": "*** Add File: a.md\n+New.\n"}
    player.call = lambda *_: (tool, asked | whole)
    event = client.parse(player.before("edit", "a.md"))
    assert (event.overwritten, "New." in event.new_text) == (("a.md",), True)
