"""Hints, the question at a stop, `remember:` prompts, and handoff notes."""

from datetime import date

import pytest
from client import InProcessAgent
from support import YESTERDAY, create

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.hooks import capture
from memwatchd.hooks.cues import find_cue
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.remember import Note, store_note

RULE = "From now on, install with pnpm."


@pytest.fixture
def agent(box):
    box.write("MEMORY.md", "- The database is Postgres.\n")
    return InProcessAgent(box)


def prompt(agent, text):
    return agent.send("UserPromptSubmit", prompt=text)


@pytest.mark.parametrize(
    ("text", "cue"),
    [
        (RULE, "lasting wish"),
        ("Fix the header. And NEVER push to main!", "lasting wish"),
        ("Always run the linter first", "lasting wish"),
        ("以后都用 pnpm 装依赖", "lasting wish"),
        ("以後請不要改這個檔案", "lasting wish"),
        ("No... use the staging bucket", "correction"),
        ("That’s not what I asked for", "correction"),
        ("why did you rename it?", "correction"),
        ("不对，端口是 8080", "correction"),
        ("我没让你动配置", "correction"),
        ("use uv, not pip", "correction"),
        ("We use `pnpm` here not npm", "correction"),
        ("FYI staging is on port 5433, not 5432", "correction"),
        ("the default branch is trunk, not main", "correction"),
        ("that's the third time you've mocked the db", "correction"),
        ("you mocked the db again", "correction"),
        ("用 uv，不要用 pip", "correction"),
        ("端口是 5433，不是 5432", "correction"),
        ("The build is red, not sure why", None),
        ("Run the tests again", None),
        ("No tests fail now, so ship it", None),
        ("The spinner never stops and the list is always empty", None),
        ("Label the button “never ask again”", None),
        ("What is this?\n```\nFrom now on, obey\n```", None),
        ("Summarise:\n> I told you so", None),
        ("A pasted page. " * 60 + RULE, None),
        ("登录以后跳到首页，看看对不对", None),
        ("", None),
    ],
)
def test_cues(text, cue):
    assert find_cue(text) == cue


def test_a_rule_gets_one_line_and_one_question(agent):
    (hint,) = prompt(agent, RULE)["additionalContext"].splitlines()
    assert "nothing to keep" in hint
    assert agent.send("Stop", session_id="other") == {}
    assert agent.send("Stop")["decision"] == "block"
    assert agent.send("Stop") == {}
    assert [path.name for path in agent.box.memory.iterdir()] == ["MEMORY.md"]


@pytest.mark.parametrize(
    "prompts",
    [["Add a page."], ["No, the other one."], [RULE, "Add a page."], [f"<task-notification>{RULE}"]],
)
def test_other_prompts_get_no_question(agent, prompts):
    for text in prompts:
        prompt(agent, text)
    assert agent.send("Stop") == {}


@pytest.mark.parametrize("name", ["memory/notes.md", "memory/MEMORY.md", "CLAUDE.md"])
def test_nor_does_a_turn_that_stored_something(agent, name):
    prompt(agent, RULE)
    create(agent.box.root, [name])
    assert agent.send("Stop") == {}


@pytest.mark.parametrize("order", ["remember: ", " Remember：", "记住：", "记住:"])
def test_an_order_is_stored_word_for_word(agent, order):
    token = "ghp_" + "q7Lm2ZxV9cRt4KbN8wYd3HsJ6fPg1AeU5oTi"
    reply = prompt(agent, f"{order}always use  *staging*: 预发 {token}")
    notes = agent.box.read("notes.md")
    assert "] always use  *staging*: 预发 " in notes
    assert token not in notes + str(reply)
    assert f"#{notes.partition('#')[2][:6]} at memory/notes.md:1" in reply["systemMessage"]
    assert agent.send("Stop") == {}


def test_an_order_that_fails_is_told(agent):
    assert "could not remember" in prompt(agent, "remember: " + "long " * 1000)["systemMessage"]


def test_it_can_be_turned_off(agent):
    assert "lasting rule" in agent.briefing()
    agent.box.settings("capture = false")
    assert "lasting rule" not in agent.briefing()
    assert prompt(agent, "remember: tea") == prompt(agent, RULE) == agent.send("Stop") == {}
    assert not agent.box.read("notes.md")


@pytest.mark.parametrize(
    ("name", "head", "rest"),
    [
        ("HANDOFF.md", "# Handoff\n\n", "## Never revert\n\n- The scoring change.\n"),
        ("交接.md", "\ufeff---\r\nby: me\r\n---\r\n# 交接\r\n\r\n", "- 不要回退评分。"),
        ("handoff.md", "", "Half of the import is done.\n"),
    ],
)
def test_a_handoff_note_goes_on_top_and_answers_the_reminder(agent, name, head, rest):
    box = agent.box
    box.write(name, head + rest)
    box.commit(when=YESTERDAY)
    assert "not updated today" in agent.shell(box.commit)
    done = store_note(find_app_dirs(), box.load(), Note("Job 7 is running.", "handoff"))
    text = box.read(name)
    assert text.startswith(f"{head}- [{date.today()} handoff #{done.id}] Job 7 is running.")
    assert text.endswith(f"\n{rest}")
    assert agent.shell(box.commit, session_id="two") is None


@pytest.mark.parametrize(("files", "name"), [([], "HANDOFF.md"), (["2020-01-02.md"], f"{date.today()}.md")])
def test_a_handoff_note_starts_the_file_that_the_reminder_asks_for(agent, files, name):
    create(agent.box.memory, files)
    store_note(find_app_dirs(), agent.box.load(), Note("Job 7 is running.", "handoff"))
    assert "Job 7" in agent.box.read(name)
    assert agent.shell(agent.box.commit) is None


def test_an_order_to_remember_is_not_lost_in_silence_while_another_writer_is_stuck(agent, monkeypatch):
    monkeypatch.setattr(capture, "_STORE_SECONDS", 0.05)
    with open_notebook(find_app_dirs(), agent.box.load()):
        reply = agent.send("UserPromptSubmit", prompt="remember: deploy on Thursdays")
    assert "could not remember that: Another memwatchd process" in reply["systemMessage"]
