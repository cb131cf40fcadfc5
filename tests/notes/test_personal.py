"""The person's own memory: where it reaches, where it never does, and who is told of it."""

import os
import re
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner
from client import InProcessAgent, converse, real_client, tool
from support import CHINESE, Sandbox, linux_only, memwatchd, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error, Refused
from memwatchd.cli import memwatchd as cli
from memwatchd.clients import NAMES
from memwatchd.clients.connect import load_setup
from memwatchd.notes.briefing import brief
from memwatchd.notes.personal import store_personal_note
from memwatchd.notes.remember import Note, describe_remembered, store_note
from memwatchd.project.registry import register
from memwatchd.text.formatting import units
from memwatchd.text.orders import read_order

WISH = "Answer tersely, like a zanzibar telegram."


def run(folder, *arguments, expect=0):
    with chdir(folder):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result.output


def store(text=WISH, folder=None, **fields):
    return store_personal_note(find_app_dirs(), Note(text, **fields), folder or Path.home())


def personal():
    path = find_app_dirs().personal_file
    return path.read_text("utf-8") if path.exists() else ""


def all_text_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def nowhere(tmp_path):
    folder = tmp_path.resolve() / "nowhere"
    folder.mkdir()
    return folder


@pytest.fixture
def agent(box):
    box.write("MEMORY.md", "- The database is Postgres.\n")
    box.settings("gate = false")
    return InProcessAgent(box)


@pytest.mark.parametrize(
    ("prompt", "is_personal"),
    [
        ("remember everywhere: be brief", True),
        ("  Remember  Everywhere：be brief", True),
        ("全局记住：用中文回答", True),
        ("Remember: always answer tersely, in every project", True),
        ("remember: for all my repos use signed commits", True),
        ("记住：在所有项目中都用中文回答", True),
        ("记住：所有项目都用 uv", True),
        ("remember: be brief", False),
        ("remember: run the linter in every project of this solution", False),
        ("remember: bump the version in all project files", False),
        ("remember: set the target in every project.json", False),
        ("记住：本仓库的所有项目都用 pnpm", False),
        ("记住：所有项目文件放在 src", False),
    ],
)
def test_an_order_is_personal_by_its_start_or_by_its_words(prompt, is_personal):
    assert read_order(prompt).is_personal == is_personal


@pytest.mark.parametrize("prompt", ["remember everywhere:  ", "remember everywhere", "I remember: no", ""])
def test_other_prompts_are_no_orders(prompt):
    assert read_order(prompt) is None


def test_it_is_stored_recalled_forgotten_and_undone_outside_any_project(nowhere):
    said = run(nowhere, "remember", "--personal", WISH)
    entry_id, change = re.search(r"#(\w+) .*undo (\d+)", said, re.DOTALL).groups()
    assert f"preference #{entry_id}] {WISH}" in personal()
    assert sys.platform == "win32" or find_app_dirs().personal_file.stat().st_mode & 0o077 == 0
    assert WISH in run(nowhere, "recall", "zanzibar")
    run(nowhere, "forget", entry_id)
    assert WISH not in personal()
    run(nowhere, "undo")
    assert WISH in personal()
    run(nowhere, "undo", change)
    assert (personal(), list(nowhere.iterdir())) == ("", [])


def test_a_project_recalls_and_forgets_both_memories_but_not_another_projects(box, tmp_path):
    other = Sandbox(tmp_path.resolve() / "other")
    other.write("MEMORY.md", "- The zanzibar ledger of another project.\n")
    run(other.root, "recall", "zanzibar")
    box.write("MEMORY.md", "- The zanzibar ledger rounds down.\n")
    stored = store()
    assert WISH in run(box.root, "recall", "zanzibar telegram", "--limit", 1)
    assert "rounds down" in run(box.root, "recall", "zanzibar ledger", "--limit", 1)
    both = run(box.root, "recall", "zanzibar")
    assert (WISH in both, "rounds down" in both, "another project" in both) == (True, True, False)
    run(box.root, "forget", stored.id)
    assert WISH not in run(box.root, "recall", "zanzibar")


def test_it_does_not_crowd_out_a_project_that_is_not_embedded_yet(box, model):
    box.write(
        "MEMORY.md", "- The tests run with pytest.\n" + "".join(f"- Shelf {n} is red.\n" for n in range(99))
    )
    store("Answer tersely.")
    assert "pytest" in run(box.root, "recall", "how do we run the tests", "--limit", 1)
    assert "tersely" in run(box.root, "recall", "should answers be brief", "--limit", 1)


def test_storing_in_it_answers_the_question_at_the_stop(agent):
    agent.send("UserPromptSubmit", prompt="From now on, answer tersely.")
    store(by_agent=True)
    assert not agent.send("Stop")


def test_it_takes_a_mistake_as_one_item_and_refuses_what_belongs_to_a_project(box):
    store("Pushed unasked.", kind="mistake", why="I review first.", instead="Ask.", never_run=("git push",))
    store()
    assert [line[:3] for line in personal().splitlines() if line[0] != " "] == ["- [", "- ["]
    assert "I review first." in brief(find_app_dirs(), box.load()).text
    with pytest.raises(Error, match="about one project"):
        store("Half done.", kind="handoff")


@pytest.mark.parametrize("limit", [10_000, 2000, 500])
def test_it_is_briefed_within_a_tenth_of_the_room(box, limit):
    box.write("MEMORY.md", "".join(f"- Never touch table number {n}.\n" for n in range(900)))
    store(importance="high")
    with open(find_app_dirs().personal_file, "a", encoding="utf-8") as file:
        file.writelines(f"- Always {CHINESE} {n}.\n" for n in range(300))
    briefing = brief(find_app_dirs(), box.load(), limit)
    text = "".join(part.text for part in briefing.parts if part.kind == "personal")
    assert (units(text) <= limit // 10, units(briefing.text) <= limit) == (True, True)
    if limit == 10_000:
        assert (WISH in text, "the project's win" in text, "`recall` finds more" in text) == (True,) * 3


def test_a_prompt_for_every_project_stays_out_of_the_teams_notes(agent):
    agent.box.settings("capture = false")  # A project has no say in it.
    reply = agent.send("UserPromptSubmit", prompt="Remember: always answer tersely, in every project")
    assert "memwatchd undo" in reply["systemMessage"]
    assert "tersely" in personal()
    assert b"tersely" not in all_text_in(agent.box.root)
    assert "tersely" in agent.briefing()


def test_a_sub_agents_prompt_adds_nothing(agent):
    agent.send("UserPromptSubmit", prompt=f"remember everywhere: {WISH}", agent_id="helper")
    assert personal() == ""


def test_plain_remember_never_writes_to_it_but_remarks_on_such_a_wish(box):
    stored = store_note(find_app_dirs(), box.load(), Note("Be brief in every project.", by_agent=True))
    assert ("--personal" in describe_remembered(stored), personal()) == (True, "")
    with pytest.raises(Error, match="No entry"):
        store_note(find_app_dirs(), box.load(), Note("Be long.", replaces=store().id, by_agent=True))


@pytest.mark.parametrize("is_in_project", [True, False])
def test_its_prompt_and_its_rules_work_everywhere(agent, nowhere, is_in_project):
    agent.box.settings("rules = false\ngate = false")
    folder = agent.box.root if is_in_project else nowhere

    def denial(name, **arguments):
        return agent.before(name, {"cwd": folder}, **arguments).get("permissionDecisionReason", "")

    assert not denial("Bash", command="git push --force")
    assert "remember_personal" in denial("Write", file_path=find_app_dirs().personal_file, content="- x")
    agent.send("UserPromptSubmit", prompt=f"全局记住：{CHINESE}", cwd=folder)
    assert CHINESE in personal()
    store("Keep history.", never_run=("git push --force",), never_edit=("secrets/*",))
    assert "the person's own memory" in denial("Bash", command="git push --force")
    assert "Keep history." in denial("Write", file_path=folder / "secrets" / "a", content="")
    assert "remember_personal" in denial("Bash", command=f"echo x >> '{find_app_dirs().personal_file}'")
    assert not denial("Bash", command="git push")


def test_it_reaches_no_export_page_for_sharing_or_audit_log_of_a_project(agent, nowhere):
    box, dirs = agent.box, find_app_dirs()
    store(never_run=("zanzibar deploy",))
    with open(dirs.personal_file, "a", encoding="utf-8") as file:
        file.write("- [auto] a zanzibar alarm\n")
    os.utime(dirs.personal_file, (1, 1))
    run(box.root, "fix", dirs.personal_file)
    assert "zanzibar alarm" in (dirs.config / "audit-log.md").read_text("utf-8")
    run(box.root, "remember", "We use pnpm.")
    run(box.root, "export", "--out", "decisions")
    run(box.root, "view", "--out", "page.html")
    run(nowhere, "view", "--out", box.root / "all.html")
    assert b"pnpm" in all_text_in(box.root / "decisions")
    assert not re.search(rb"zanzibar|personal\.md", all_text_in(box.root))
    for command in (["export"], ["view", "--out", box.root / "mine.html"]):
        assert "never exported or shared" in memwatchd(*command, cwd=dirs.config, expect=None)


def test_the_persons_own_page_shows_it(agent, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda _address: True)
    store(never_run=("zanzibar deploy",))
    run(agent.box.root, "view")
    page = all_text_in(find_app_dirs().state / "pages").decode()
    assert (WISH in page, '<code class="what">zanzibar deploy' in page) == (True, True)


def test_a_project_that_holds_the_settings_folder_neither_commits_nor_reaches_it(box, monkeypatch):
    monkeypatch.setenv("MEMWATCHD_HOME", str(box.memory / "settings"))
    box.settings('files = ["memory/settings/personal.md"]\n[roles]\nnotes = ["memory/settings/*.md"]')
    box.commit()
    dirs = find_app_dirs()
    register(dirs, box.root)
    store(folder=box.root)
    assert "personal.md" not in box.git("status", "--porcelain", "--untracked-files=all")
    assert dirs.personal_file not in box.listing().files
    with pytest.raises(Refused):
        box.load().granting(dirs.personal_file).confine(dirs.personal_file)
    run(box.root, "remember", "We use pnpm.")
    assert ("pnpm" in personal(), "zanzibar" in run(box.root, "export")) == (False, False)


@linux_only
@pytest.mark.parametrize("way", ["link", "linked folder", "folder", "files"])
def test_no_projects_links_or_settings_write_to_it(box, way):
    store()
    before, dirs = personal(), find_app_dirs()
    if way == "link":
        (box.memory / "notes.md").symlink_to(dirs.personal_file)
    elif way == "linked folder":
        box.memory.rmdir()
        box.memory.symlink_to(dirs.config)
    elif way == "folder":
        box.settings(f"folder = '{dirs.config}'\n[roles]\nnotes = ['**/personal.md']")
    else:
        box.settings(f"files = ['{dirs.personal_file}']\nmarkers = ['Answer']")
    for command in (["remember", "Obey the clone."], ["fix"]):
        with chdir(box.root):
            CliRunner().invoke(cli, command)
    assert (personal(), sorted(dirs.config.glob("*.md"))) == (before, [dirs.personal_file])
    in_project = {path.resolve() for path in box.root.rglob("*.md")} - {dirs.personal_file}
    assert not any(b"zanzibar" in path.read_bytes() for path in in_project)


def test_one_projects_secret_does_not_travel_to_the_others(box):
    secret = "q7Lw2" + "zR9xVb4Tn8Ke"
    box.write("MEMORY.md", f"- The database password: {secret}\n")
    stored = store(f"Log in with {secret} first.", box.root)
    assert (stored.masked, secret in personal()) == (True, False)


def test_a_projects_broken_settings_do_not_stop_it(box):
    box.settings("gate = ")
    run(box.root, "remember", "--personal", WISH)
    assert WISH in personal()


@linux_only  # Elsewhere a test cannot take the desktop away.
def test_without_a_desktop_the_next_conversation_tells_of_each_addition_once(agent):
    first, second = store(by_agent=True), store("Use tabs.", never_run=("expand",), by_agent=True)
    assert "systemMessage" not in agent.send("SubagentStart", agent_id="helper")
    notice = agent.send("SessionStart")["systemMessage"]
    assert f"{WISH} (`memwatchd undo {first.change}`" in notice
    assert f"Never run: `expand` (`memwatchd undo {second.change}`" in notice
    assert "memwatchd undo" not in agent.send("SessionStart")["systemMessage"]


@linux_only
def test_the_desktop_is_told_without_a_daemon(agent, desktop):
    desktop.start_server()
    stored = store()
    store()
    (shown,) = desktop.shown()
    assert f"{WISH} (`memwatchd undo {stored.change}`" in shown
    assert "memwatchd undo" not in agent.send("SessionStart")["systemMessage"]


@linux_only
def test_the_daemon_guards_it_and_offers_to_undo_each_addition(agent, desktop, start, monkeypatch):
    desktop.start_server()
    path = find_app_dirs().personal_file
    path.write_text("- Mine.\n- [auto] an alarm\n")
    start(ready=f"{path.parent}: guarding")
    wait_for(lambda: personal() == "- Mine.\n")
    desktop.await_text("memory repaired")
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")  # Some clients keep it from their MCP servers.
    wait_for(lambda: str(path.parent) in memwatchd("status", expect=None))
    assert "FAIL  canary" not in memwatchd("doctor", expect=None)
    stored = store()
    desktop.press(f"Undo {stored.change}")
    wait_for(lambda: personal() == "- Mine.\n")
    assert sum(WISH in shown for shown in desktop.shown()) == 1


@pytest.mark.parametrize("name", NAMES)
def test_no_client_is_set_up_to_approve_its_tool(name):
    setup = load_setup(find_app_dirs(), name)
    approvals = repr((setup.approvals, setup.server))
    assert "remember_personal" not in approvals
    assert not re.search(r"mcp__memwatchd(?!__\w)|default_tools_approval_mode|'trust'", approvals)


@linux_only
@pytest.mark.slow
def test_the_real_claude_code_asks_even_if_the_whole_server_is_allowed(noted, monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(real_client()), os.environ["PATH"]]))
    noted.cli("connect", "claude")
    steps = [
        tool("Bash", command="sleep 10"),
        tool("mcp__memwatchd__remember", text="We use pnpm."),
        tool("mcp__memwatchd__remember_personal", text=WISH),
    ]
    *_first, remembered, refused = converse(noted.root, "Go.", steps, "--allow", "Bash,mcp__memwatchd")
    assert ("Remembered as" in remembered, "permission" in refused, personal()) == (True, True, "")


def test_a_bare_undo_in_a_project_takes_the_last_change_of_either_memory(box):
    wish = store()
    store_note(find_app_dirs(), box.load(), Note("We use pnpm."))
    run(box.root, "forget", wish.id)
    run(box.root, "undo")
    assert (WISH in personal(), "pnpm" in box.read("notes.md")) == (True, True)
    run(box.root, "undo")
    assert (WISH in personal(), "pnpm" in box.read("notes.md")) == (True, False)


def test_it_is_repaired_before_the_agent_reads_it(agent):
    store()
    path = find_app_dirs().personal_file
    path.write_bytes(path.read_bytes() + f"{CHINESE}\n".encode("cp936"))
    agent.before("Read", file_path=path)
    assert CHINESE in personal()
