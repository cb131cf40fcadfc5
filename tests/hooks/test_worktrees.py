"""Several agents at once: rules and news cross worktrees, and nobody's handoff is replaced unseen."""

import asyncio
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from client import InProcessAgent, converse, real_client, tool
from mcp_client import connect, need_sdk
from support import Sandbox, create, linux_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.cli.check import check_paths
from memwatchd.notes.notebook import forget, open_notebook
from memwatchd.notes.remember import Note, store_note
from memwatchd.store.database import open_database

IDLE = "# Handoff\n\n- Nothing is under way.\n"
BACKFILL = "- The backfill is half done; resume at row 41000.\n"
VALUE = "Uq7vT2mXp9Lk4RbW"


@pytest.fixture
def agent(box):
    box.settings("gate = false")
    box.write("HANDOFF.md", IDLE)
    return InProcessAgent(box)


def add_worktree(box, name, *, inside=False):
    root = box.root / ".claude" / "worktrees" / name if inside else box.root.parent / name
    box.git("worktree", "add", root, "-b", name)
    return Sandbox(root)


def remember(box, text, **fields):
    return store_note(find_app_dirs(), box.load(), Note(text, **fields))


def denial(agent, where, command, session="one"):
    reply = agent.before("Bash", {"cwd": where, "session_id": session}, command=command)
    return reply.get("permissionDecisionReason", "")


def findings(box):
    dirs = find_app_dirs()
    with closing(open_database(dirs.state)) as db:
        return check_paths(db, dirs, (box.root,)).findings


class TestRules:
    def test_a_rule_holds_in_every_worktree_while_its_own_lives(self, agent):
        box = agent.box
        box.commit()
        first = add_worktree(box, "first")
        assert not denial(agent, first.root, "make restart")
        second = add_worktree(box, "second", inside=True)
        remember(second, "Migration 0042 is running.", never_run=("make restart",), never_edit=("db/x/*",))
        for tree in (box, first):
            denied = denial(agent, tree.root, "make restart")
            assert "in another worktree" in denied
            assert f"{second.memory / 'notes.md'}:" in denied
            assert "Migration 0042" in denied
        assert denial(agent, box.root, "rm .claude/worktrees/second/db/x/1.sql")
        box.git("worktree", "remove", "--force", second.root)
        assert not denial(agent, first.root, "make restart")

    def test_an_old_branch_does_not_bring_back_a_rule_that_was_lifted(self, agent):
        box = agent.box
        box.write("mistakes.md", "- Never run: `git tag`\n")
        box.commit()
        old = add_worktree(box, "old")
        old.append("mistakes.md", "\n## Lost work\n- Never run: `git clean`\n")
        old.commit()
        box.write("mistakes.md", "- Tags are fine now.\n")
        assert not denial(agent, box.root, "git tag v1")
        assert denial(agent, box.root, "git clean -f")
        assert denial(agent, old.root, "git tag v1")

    def test_broken_settings_in_one_worktree_stop_no_rule_in_another(self, agent):
        agent.box.write("mistakes.md", "- Never run: `git tag`\n")
        agent.box.commit()
        add_worktree(agent.box, "broken").settings("[[")
        assert denial(agent, agent.box.root, "git tag v1")

    def test_a_packages_rule_holds_under_its_folder(self, agent):
        root = agent.box.root
        agent.box.commit()
        assert not denial(agent, root, "cd api && npm publish")
        create(root, {"api/AGENTS.md": "- Never run: `npm publish`\n- Never edit: `gen/*`, `api/lib/*`\n"})
        agent.box.commit()
        for command in ("cd api && npm publish", "npm --prefix api publish", "rm api/gen/a", "rm api/lib/a"):
            assert denial(agent, root, command), command
        for command in ("npm publish", "cd apiary && npm publish", "rm gen/a"):
            assert not denial(agent, root, command), command

    def test_personal_rules_hold_whatever_a_project_says_and_their_file_is_not_the_agents(self, agent):
        personal = find_app_dirs().personal_file
        agent.box.settings("rules = false\ngate = false")
        assert "remember_personal" in agent.denial("Write", file_path=personal, content="x")
        create(personal.parent, {personal.name: "- Never run: `git tag`\n"})
        assert "the person's own memory says" in agent.denial("Bash", command="git tag v1")

    def test_a_subcommand_that_only_looks_passes_unless_it_is_named(self, agent):
        agent.box.write("mistakes.md", "- Never run: `git stash`, `git remote show`\n")
        for command in ("git stash list", "git -C x stash show -p"):
            assert not agent.denial("Bash", command=command), command
        for command in (
            "git stash",
            "git stash pop",
            "git stash -m list",
            "git stash -- list",
            "git remote show",
        ):
            assert agent.denial("Bash", command=command), command


class TestHandoff:
    REPLACE = "cat > memory/HANDOFF.md <<EOF\n- Restyled the bar.\nEOF"

    @pytest.fixture
    def changed(self, agent):
        """An agent that was briefed before somebody else added to the handoff."""
        agent.briefing()
        agent.box.append("HANDOFF.md", BACKFILL)
        return agent

    def test_a_change_is_given_once_and_the_next_is_given_too(self, changed):
        denied = changed.denial("Bash", command=self.REPLACE)
        assert denied.endswith(f"\n\n4: {BACKFILL.strip()}")
        assert not changed.denial("Bash", command=self.REPLACE)
        changed.box.append("HANDOFF.md", f"- The password is {VALUE}\n- [auto] tick\n")
        assert changed.denial("Bash", command=self.REPLACE).endswith("\n\n5: - The password is [redacted]")

    @pytest.mark.parametrize(
        ("name", "command", "replaces"),
        [
            ("Bash", "echo x | tee memory/HANDOFF.md", True),
            ("Bash", "cp /tmp/new.md memory/HANDOFF.md", True),
            ("Bash", "cd memory && rm HANDOFF.md", True),
            ("Bash", "cat memory/HANDOFF.md; echo x > memory/HANDOFF.md", True),
            ("PowerShell", "Set-Content memory/HANDOFF.md x", True),
            ("Bash", "echo x >> memory/HANDOFF.md", False),
            ("Bash", "echo x | tee -a memory/HANDOFF.md", False),
            ("Bash", "sed -i s/a/b/ memory/HANDOFF.md; touch memory/HANDOFF.md", False),
            ("Bash", "{ echo x; cat memory/HANDOFF.md; } > t && mv t memory/HANDOFF.md", False),
            ("Bash", "cp memory/HANDOFF.md old.md", False),
            (
                "PowerShell",
                "Add-Content memory/HANDOFF.md x; 'y' | Out-File -Append memory/HANDOFF.md",
                False,
            ),
        ],
    )
    def test_only_replacing_is_denied(self, changed, name, command, replaces):
        assert ("41000" in changed.denial(name, command=command)) == replaces

    def test_an_edit_and_a_write_that_keeps_the_lines_pass(self, changed):
        path = changed.box.memory / "HANDOFF.md"
        assert not changed.denial("Edit", file_path=path, old_string="Nothing", new_string="Much")
        assert not changed.denial("Write", file_path=path, content=BACKFILL + "- More.\n")

    def test_a_read_counts_for_the_lines_that_it_showed(self, changed):
        changed.box.append("HANDOFF.md", "- Leave the worker running.\n")
        changed.read("HANDOFF.md", lines=range(1, 5))
        denied = changed.denial("Write", file_path=changed.box.memory / "HANDOFF.md", content="- Done.\n")
        assert ("41000" in denied, "worker" in denied) == (False, True)

    def test_its_own_writes_count_but_an_append_does_not_show_the_rest(self, changed):
        call = {"tool_name": "Bash", "tool_input": {"command": "date >> memory/HANDOFF.md"}}
        changed.send("PreToolUse", **call)
        changed.box.append("HANDOFF.md", "Monday at noon\n")
        changed.send("PostToolUse", **call)
        denied = changed.denial("Bash", command=self.REPLACE)
        assert ("41000" in denied, "Monday" in denied) == (True, False)

    def test_a_conversation_alone_is_never_denied(self, agent):
        agent.briefing()
        path = agent.box.write("HANDOFF.md", b"\xef\xbb\xbf" + IDLE.replace("\n", "\r\n").encode())
        for text in (BACKFILL, "- Done.\n"):
            assert not agent.denial("Write", file_path=path, content=text)
            agent.box.write("HANDOFF.md", text)

    def test_a_sub_agents_read_does_not_count_for_its_parent(self, changed):
        changed.read("HANDOFF.md", agent_id="helper")
        assert changed.before("Bash", {"agent_id": "helper"}, command=self.REPLACE) == {}
        assert changed.denial("Bash", command=self.REPLACE)

    def test_a_long_change_is_cut_to_what_the_client_passes_on(self, changed):
        changed.box.append("HANDOFF.md", "".join(f"- 第 {number} 步还没有做完。\n" for number in range(2000)))
        denied = changed.denial("Bash", command=self.REPLACE)
        assert len(denied) <= 10_000
        assert denied.endswith("read the file for the rest]")


def test_a_mask_is_not_written_over_its_secret(agent):
    facts = f"# Facts\n\n- The staging password is {VALUE}\n- We use pnpm.\n"
    path = agent.box.write("MEMORY.md", facts)
    masked = facts.replace(VALUE, "[redacted]")
    for _again in range(2):
        assert "Edit only the lines" in agent.denial("Write", file_path=path, content=masked)
    assert agent.denial("Bash", command=f"cat > memory/MEMORY.md <<EOF\n{masked}EOF")
    assert not agent.denial("Bash", command="echo '- Logs show [redacted].' >> memory/MEMORY.md")
    assert not agent.denial("Write", file_path=path, content=facts + "- Logs show [redacted].\n")
    assert not agent.denial("Write", file_path=agent.box.memory / "other.md", content=masked)


class TestBriefing:
    def test_it_gives_each_worktrees_branch_and_what_is_new_there(self, agent):
        box = agent.box
        box.commit()
        busy = add_worktree(box, "backfill")
        add_worktree(box, "quiet")
        box.write("HANDOFF.md", "# Handoff\n\n- Restyling the bar.\n")
        busy.append("HANDOFF.md", f"{BACKFILL}- The password is {VALUE}\n")
        remember(busy, "Do not restart the database.", importance="high")
        remember(busy, "We indent with tabs.")
        part = agent.briefing().partition("=== Other worktrees")[2]
        assert part.index("(branch backfill)") < part.index("not restart") < part.index("row 41000")
        assert "(branch quiet)" in part
        assert not any(text in part for text in ("Nothing is under way", "tabs", VALUE))
        assert "Restyling the bar" in agent.briefing(cwd=busy.root).partition("(branch main)")[2]

    def test_it_stays_short(self, agent):
        agent.box.commit()
        steps = "".join(f"- Step {number} of the long job is still open.\n" for number in range(300))
        add_worktree(agent.box, "long").append("HANDOFF.md", steps)
        part = agent.briefing().partition("=== Other worktrees")[2].partition("\n\n")[0]
        assert len(part) <= 1500
        assert part.endswith("more in its files]")


class TestWhereNotesGo:
    @pytest.fixture
    def tree(self, agent):
        """A worktree with a handoff of its own, of a project whose memory git ignores."""
        create(agent.box.root, {".gitignore": "memory/\n"})
        agent.box.commit()
        tree = add_worktree(agent.box, "refunds")
        tree.write("HANDOFF.md", "# Handoff\n\n- Refunds fail in the sandbox.\n")
        return tree

    def test_an_ignored_note_goes_to_the_main_worktree_and_is_still_known_here(self, agent, tree):
        stored = remember(tree, "Refunds need a header.", importance="high")
        assert (Path(stored.path), tree.read("notes.md")) == (agent.box.memory / "notes.md", "")
        own = agent.briefing(cwd=tree.root).partition("=== Other worktrees")[0]
        assert ("need a header" in own, "fail in the sandbox" in own, "under way" in own) == (
            True,
            True,
            False,
        )
        newer = remember(tree, "Refunds need two headers.", replaces=stored.id)
        with open_notebook(find_app_dirs(), tree.load()) as book:
            forget(book, newer.id)
        assert "two headers" not in agent.box.read("notes.md")
        assert remember(tree, "Half done.", kind="handoff").path == "memory/HANDOFF.md"

    def test_what_goes_with_a_worktree_is_reported_and_can_be_brought_back(self, agent, tree):
        box = agent.box
        tree.write("refunds.md", "# Refunds\n\n- The sandbox rounds down.\n")
        for name in ("HANDOFF.md", "refunds.md"):
            tree.visit(name)
        (tree.memory / "refunds.md").unlink()  # A pass can come while git is still deleting.
        os.utime(tree.memory, (0, 0))
        tree.visit("refunds.md")
        box.git("worktree", "remove", tree.root)
        lost = findings(box)
        assert sorted((each.path, each.code) for each in lost) == [
            ("memory/HANDOFF.md", "worktree"),
            ("memory/refunds.md", "worktree"),
        ]
        assert findings(box) == lost
        for finding in lost:
            box.cli("undo", finding.event)
        assert all(text in box.read("HANDOFF.md") for text in ("under way", "fail in the sandbox"))
        assert box.read("refunds.md") == "# Refunds\n\n- The sandbox rounds down.\n"
        assert findings(box) == []

    def test_a_handoff_that_only_remember_has_seen_is_reported_too(self, agent, tree):
        (tree.memory / "HANDOFF.md").unlink()
        remember(tree, "Refunds are half done.", kind="handoff")
        agent.box.git("worktree", "remove", tree.root)
        assert ["half done" in finding.quote for finding in findings(agent.box)] == [True]

    def test_a_worktree_that_is_moved_or_committed_loses_nothing(self, agent):
        box = agent.box
        box.commit()
        for name in ("moved", "done"):
            tree = add_worktree(box, name)
            tree.append("HANDOFF.md", f"- This one is {name}.\n")
            tree.visit("HANDOFF.md")
        tree.commit()
        shutil.rmtree(tree.root)
        box.git("worktree", "move", box.root.parent / "moved", box.root.parent / "elsewhere")
        assert findings(box) == []

    def test_the_daemon_tells_of_a_loss(self, agent, tree, start):
        daemon = start(agent.box.root)
        daemon.await_log(f"{tree.root}: guarding")
        daemon.catch_up(tree)
        agent.box.git("worktree", "remove", tree.root)
        daemon.await_log("memory/HANDOFF.md:")
        assert "went with a removed worktree" in daemon.log

    def test_the_server_follows_the_clients_roots_within_the_repository(self, agent, tmp_path):
        need_sdk()
        from mcp.types import ListRootsResult, Root

        box = agent.box
        box.commit()
        tree = add_worktree(box, "50%-队列")
        stranger = Sandbox(tmp_path.resolve() / "stranger")
        stranger.write("notes.md", "- Its own.\n")
        roots = []

        async def list_roots(_context):
            return ListRootsResult(roots=[Root(uri=root.as_uri()) for root in roots])

        async def session():
            async with connect(box, list_roots_callback=list_roots) as client:
                for root, text in ((stranger.root, "We use pnpm."), (tree.root, "We chose Kestrel.")):
                    roots.append(root)
                    await client.call_tool("remember", {"text": text})

        asyncio.run(session())
        assert ("pnpm" in box.read("notes.md"), "Kestrel" in box.read("notes.md")) == (True, False)
        assert "Kestrel" in tree.read("notes.md")

    def test_the_server_asks_for_roots_only_once_there_is_a_worktree(self, agent):
        need_sdk()
        from mcp.types import ListRootsResult

        agent.box.commit()
        asked = []

        async def list_roots(_context):
            asked.append(True)
            return ListRootsResult(roots=[])

        async def session():
            async with connect(agent.box, list_roots_callback=list_roots) as client:
                assert not (await client.call_tool("briefing", {})).is_error
                assert not asked
                add_worktree(agent.box, "later")
                await client.call_tool("briefing", {})
                assert asked

        asyncio.run(session())


@linux_only
@pytest.mark.slow
def test_two_real_conversations_share_a_rule_and_keep_each_others_handoff(box, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(real_client()).parent}{os.pathsep}{os.environ['PATH']}")
    box.settings("gate = false")
    box.write("HANDOFF.md", IDLE)
    box.commit()
    box.cli("init", "--no-templates")
    box.cli("connect", "claude")
    box.commit()
    other = add_worktree(box, "other")

    rule = {"text": "Migration 0042 is running.", "importance": "high", "never_run": ["git tag"]}
    steps = [
        tool("Bash", command="sleep 8"),  # The server starts beside the conversation.
        tool("ToolSearch", query="select:EnterWorktree"),
        {"name": "EnterWorktree", "input": {"name": "migrate"}},
        tool("mcp__memwatchd__remember", **rule),
    ]
    converse(box.root, "Migrate.", steps, "--allow", "Bash,EnterWorktree")
    assert "0042" in Sandbox(box.root / ".claude/worktrees/migrate").read("notes.md")
    assert box.read("notes.md") == ""

    # The script stands for a conversation that writes the handoff in the middle of this one.
    handoff = other.memory / "HANDOFF.md"
    create(box.root.parent, {"neighbour.sh": f"echo '{BACKFILL.strip()}' >> '{handoff}'"})
    steps = [
        tool("Bash", command="git tag v1"),
        tool("Edit", file_path=handoff, old_string="Nothing", new_string="A release"),
        tool("Bash", command="sh ../neighbour.sh"),
        tool("Bash", command="echo '- Released.' > memory/HANDOFF.md"),
        tool("Bash", command="echo '- Released.' >> memory/HANDOFF.md"),
    ]
    briefed, denied, _, _, stopped, _ = converse(other.root, "Release it.", steps)
    assert "Migration 0042 is running" in briefed
    assert all(text in denied for text in ("hook error", "another worktree", "Migration 0042"))
    assert box.git("tag") == ""
    assert ("hook error" in stopped, "row 41000" in stopped, "A release" in stopped) == (True, True, False)
    assert other.read("HANDOFF.md") == f"# Handoff\n\n- A release is under way.\n{BACKFILL}- Released.\n"
