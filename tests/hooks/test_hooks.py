"""The read gate, the handoff reminder, and the installed hook as a whole process."""

import os
import signal
import sqlite3
import subprocess
import sys

import pytest
from client import FOUR, Agent, InProcessAgent
from payloads import PLAYERS
from support import CHINESE, YESTERDAY, Sandbox, posix_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients import NAMES
from memwatchd.clients.connect import load_setup
from memwatchd.clients.settings_entries import add_hooks

NOTES = {
    "HANDOFF.md": "# Handoff\n\n- Never revert the scoring change.\n",
    "mistakes.md": "## 2026-03-01 Lock file\n- Mistake: ran npm\n- Do instead: 用 pnpm\n",
    "MEMORY.md": "- The database is Postgres.\n",
    "diary.md": "## 2026-03-02\n\n- Shipped the checkout page.\n",
}


@pytest.fixture
def agent(box):
    for name, text in NOTES.items():
        box.write(name, text)
    return InProcessAgent(box)


class TestGate:
    def test_it_lists_exactly_what_is_unread(self, agent):
        (agent.box.memory / "MEMORY.md").unlink()
        agent.box.cli("init")  # Which makes it a template again.
        assert agent.unread() == ["HANDOFF.md", "mistakes.md", "diary.md"]
        agent.read("HANDOFF.md", "diary.md")
        assert agent.unread() == ["mistakes.md"]
        agent.read("mistakes.md")
        assert agent.unread() == []
        assert agent.unread(session_id="../two") == ["HANDOFF.md", "mistakes.md", "diary.md"]

    def test_parts_count_once_they_cover_the_file_and_any_part_of_the_diary_does(self, agent):
        agent.read("mistakes.md", "MEMORY.md")
        agent.read("HANDOFF.md", "diary.md", lines=range(2, 4))
        assert agent.unread() == ["HANDOFF.md"]
        agent.read("HANDOFF.md", lines=range(1, 2))
        assert agent.unread() == []

    @pytest.mark.parametrize(("source", "unread"), [("compact", FOUR), ("clear", FOUR), ("resume", [])])
    def test_compaction_and_clear_reset_it(self, agent, source, unread):
        agent.read(*FOUR)
        agent.briefing(source=source)
        assert agent.unread() == unread

    def test_a_sub_agent_uses_its_parents_reads_but_not_the_other_way(self, agent):
        agent.read(*FOUR[:2])
        agent.read(*FOUR[2:], agent_id="child")
        assert agent.unread(agent_id="child") == []
        assert agent.unread() == agent.unread(agent_id="sibling") == FOUR[2:]

    @pytest.mark.parametrize("target", ["memory/new.md", "memory/HANDOFF.md", "../elsewhere.py"])
    def test_the_memory_itself_and_the_outside_are_free(self, agent, target):
        assert agent.unread(target) == []

    def test_it_cannot_deadlock(self, agent):
        agent.box.write("HANDOFF.md", "a long line\n" * 30_000)
        (agent.box.memory / "diary.md").unlink()
        (agent.box.memory / "diary.md").mkdir()
        for name in ("HANDOFF.md", "mistakes.md", "MEMORY.md", "MEMORY.md"):
            agent.send(
                "PostToolUseFailure", tool_name="Read", tool_input={"file_path": agent.box.memory / name}
            )
        assert agent.unread() == ["mistakes.md"]

    def test_it_can_be_turned_off_and_leaves_other_projects_alone(self, agent, tmp_path):
        other = Sandbox(tmp_path / "other")
        other.write("HANDOFF.md", "notes\n")
        assert agent.send("SessionStart", cwd=other.root) == {}
        assert agent.unread(other.root / "a.py", cwd=other.root) == []
        agent.box.settings("gate = false")
        assert agent.unread() == []

    def test_it_acts_in_a_subfolder_of_a_worktree(self, agent, tmp_path):
        agent.box.commit()
        agent.box.git("worktree", "add", tmp_path / "tree")
        tree = Sandbox(tmp_path.resolve() / "tree")
        tree.write("HANDOFF.md", "- the worktree's own\n")
        assert "the worktree's own" in agent.briefing(cwd=tree.memory)
        assert agent.unread(tree.root / "a.py", cwd=tree.memory) == FOUR

    def test_shell_and_notebook_writes_are_denied_too(self, agent):
        calls = [("Bash", {"command": "echo x > a"}), ("NotebookEdit", {"notebook_path": "a.ipynb"})]
        for name, arguments in calls:
            assert (
                agent.send("PreToolUse", tool_name=name, tool_input=arguments)["permissionDecision"] == "deny"
            )
        assert agent.send("PreToolUse", tool_name="Bash", tool_input={"command": "ls 2>/dev/null"}) == {}

    def test_old_marks_are_cleaned_up(self, agent):
        agent.read("HANDOFF.md")
        (marks,) = (find_app_dirs().state / "sessions").glob("*.reads")
        os.utime(marks, (0, 0))
        agent.briefing(session_id="two")
        assert not marks.exists()


def test_a_file_is_cleaned_before_it_is_read_even_if_it_is_committed_so(agent):
    path = agent.box.write("diary.md", b"[auto] x\n" + f"{CHINESE}\n".encode("cp936"))
    agent.box.commit()
    assert agent.send("PreToolUse", tool_name="Read", tool_input={"file_path": path}) == {}
    assert (agent.box.read("diary.md"), agent.box.logged()) == (f"{CHINESE}\n", ["[auto] x"])


class TestReminder:
    def test_it_follows_the_agents_own_commit_once(self, agent):
        agent.box.commit("someone else's", when=YESTERDAY)
        assert agent.shell(lambda: agent.box.git("status")) is None
        assert agent.shell(lambda: agent.box.git("checkout", "-b", "topic")) is None
        assert "HANDOFF.md was not updated today" in agent.shell(agent.box.commit)
        assert agent.shell(lambda: agent.box.commit("again")) is None

    def test_an_updated_handoff_needs_none(self, agent):
        agent.box.commit(when=YESTERDAY)
        agent.box.append("HANDOFF.md", "- news\n")
        assert (agent.shell(agent.box.commit), agent.stderr) == (None, b"")


class TestFailingOpen:
    @pytest.fixture
    def agent(self, agent):
        """Runs the installed command."""
        add_hooks(load_setup(find_app_dirs(), "claude").hooks)
        return Agent(agent.box)

    @pytest.mark.parametrize(
        "stdin",
        [
            b"",
            b"\xff\xfe{",
            b"[]",
            b"null",
            b'{"hook_event_name": "beforeShellExecution", "cwd": 3}',
            b"[" * 99999,
        ],
        ids=range(6),
    )
    def test_garbage_and_foreign_input(self, agent, stdin):
        done = subprocess.run(agent.command, input=stdin, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"")

    def test_broken_settings_are_told_and_block_nothing(self, agent):
        agent.box.settings("gate = 3")
        assert "`gate` must be" in agent.send("SessionStart")["systemMessage"]
        assert agent.send("PreToolUse", tool_name="Write", tool_input={"file_path": "a.py"}) == {}

    def test_a_locked_database(self, agent):
        lock = sqlite3.connect(find_app_dirs().state / "history.sqlite3")
        lock.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        path = agent.box.write("diary.md", "[auto] x\n")
        assert "Never revert" in agent.briefing()
        assert agent.send("PreToolUse", tool_name="Read", tool_input={"file_path": path}) == {}
        lock.close()

    def test_a_gbk_locale(self, agent):
        environment = os.environ | {"PYTHONIOENCODING": "gbk", "PYTHONUTF8": "0", "LC_ALL": "zh_CN.GBK"}
        agent.box.append("MEMORY.md", "- 😀\n")
        assert "😀" in agent.briefing(env=environment)

    @posix_only
    def test_a_dead_or_frozen_daemon(self, agent, start):
        daemon = start()
        wait_for(lambda: "systemMessage" not in agent.send("SessionStart"))
        daemon.process.send_signal(signal.SIGSTOP)
        assert agent.unread() == FOUR
        os.utime(find_app_dirs().state / "daemon.json", (0, 0))
        assert "not running" in agent.send("SessionStart")["systemMessage"]
        os.utime(find_app_dirs().state / "daemon.json")
        daemon.process.kill()
        daemon.process.wait()
        reply = agent.send("SessionStart")
        assert reply["systemMessage"] in reply["additionalContext"]

    def test_an_uninstalled_package_does_not_exit_2(self, agent):
        done = subprocess.run(
            [sys.executable, "-S", "-E", *agent.command[1:]], input=b"{}", capture_output=True
        )
        assert (done.returncode, done.stdout) == (1, b"")

    def test_a_repository_cannot_supply_the_hooks_modules(self, agent):
        (agent.box.root / "json.py").write_text("raise SystemExit(2)")
        assert (
            subprocess.run(agent.command, input=b"{}", cwd=agent.box.root, capture_output=True).returncode
            == 0
        )


@pytest.mark.parametrize("name", NAMES)
def test_the_hook_before_a_tool_call_imports_nothing_slow(agent, name):
    agent.box.write("mistakes.md", "- Never run: `git tag`\n- Never edit: `*.lock`\n")
    for folder in (agent.box.root, agent.box.memory, agent.box.root / ".memwatchd.toml"):
        os.utime(folder, (YESTERDAY, YESTERDAY))
    assert agent.denial("Bash", command="git tag")  # Which saves the rulebook.
    dirs = find_app_dirs()
    script = "import sys; start = set(sys.modules); from memwatchd.hooks.dispatch import answer; "
    command = "git tag" if name == "openclaw" else "git status > status.txt"  # It has no gate.
    payload = PLAYERS[name](agent.box.root).before("shell", command)
    script += f"assert answer(*{[payload, str(dirs.config), str(dirs.state), name]!a}); "
    script += "print(*sys.modules.keys() - start)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    packages = {module.partition(".")[0] for module in modules}
    assert {package for package in packages - sys.stdlib_module_names if package[0] != "_"} == {"memwatchd"}
    assert not packages & {"sqlite3", "subprocess", "dataclasses", "tomllib", "logging", "socket", "shutil"}
    assert not modules & {
        "memwatchd.hooks.rulebook_compiler",
        "memwatchd.text.secrets",
        "memwatchd.clients.settings_files",
    }
