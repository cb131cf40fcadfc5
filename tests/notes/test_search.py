"""Search, with and without the model, and recall that nobody asked for."""

import json
import os
import signal
import stat
import sys
from contextlib import closing

import pytest
from client import converse, real_client, tool
from filelock import FileLock
from support import Sandbox, linux_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import lock_file
from memwatchd.notes.index import index_path
from memwatchd.notes.queries import Filters, address_file
from memwatchd.notes.search import Searcher

NOTES = """\
- [2026-03-01 decision high #aa] We use pnpm as the package manager.
- [2026-03-02 convention #bb] 金额一律用整数分保存，不要用浮点数。
- [2026-03-03 preference low #cc] Call parse_http_header() before retryCount reaches 3.
- [2026-03-04 decision #dd] The staging database is wiped every Sunday, NOT on Monday.
"""
QUESTION = "Which tool do we add packages with?"


@pytest.fixture
def searcher(box):
    box.write("notes.md", NOTES)
    searcher = Searcher(find_app_dirs(), box.load())
    yield searcher
    searcher.index.db.close()


def ids(searcher, query, limit=5, **filters):
    return [hit.id for hit in searcher.search(query, limit, Filters(**filters)).hits]


class TestKeywords:
    @pytest.mark.parametrize(
        ("query", "found"),
        [
            *[(query, ["bb"]) for query in ("分", "金额", "浮点数怎么办")],
            *[
                (query, ["cc"])
                for query in ("parse_http_header()", "retry count", "RETRYCOUNT", "ｐａｒｓｅ")
            ],
            *[(query, ["dd"]) for query in ("NOT", '"staging" AND (wipe*', "text:sunday^ NEAR(")],
            *[(query, []) for query in ('"', "*", "\0", "\ud800")],
        ],
        ids=ascii,
    )
    def test_any_query_is_text(self, searcher, query, found):
        assert ids(searcher, query) == found

    def test_filters(self, searcher):
        everything = "pnpm 金额 header staging"
        assert sorted(ids(searcher, everything, kinds=("decision",))) == ["aa", "dd"]
        assert sorted(ids(searcher, everything, since="2026-03-02", until="2026-03-03")) == ["bb", "cc"]
        assert ids(searcher, everything, importance="high") == ["aa"]

    def test_it_is_never_out_of_date_and_holds_no_noise_or_secret(self, searcher, box):
        assert ids(searcher, "pnpm") == ["aa"]
        box.write(
            "notes.md",
            f"[auto] yarn\n\n{NOTES.replace('pnpm', 'yarn')}- password=Zq7Lm2Xc9Rv4\n",
            modified=None,
        )
        box.write("audit-log.md", "- yarn\n")
        assert [(hit.id, hit.line) for hit in searcher.search("yarn pnpm", 5, Filters()).hits] == [("aa", 3)]
        searcher.index.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert b"zq7lm2" not in searcher.index.path.read_bytes().lower()
        (box.memory / "notes.md").unlink()
        assert ids(searcher, "yarn") == []

    @pytest.mark.parametrize("keep", [0, 100, 9000])
    def test_a_damaged_index_is_rebuilt(self, box, keep):
        box.write("notes.md", NOTES)
        box.cli("index")
        path = index_path(find_app_dirs(), box.root)
        path.write_bytes(path.read_bytes()[:keep] + b"damage" * 20_000)
        output = box.cli("recall", "pnpm")
        assert "memory/notes.md:1 [2026-03-01 decision high #aa]" in output
        assert "by keyword only" in output
        assert "index: 4 entries" in box.cli("status", expect=1)

    def test_a_bare_tag_is_no_hit(self, searcher, box):
        box.write("notes.md", '<tasks>\n\n<task type="auto">\n\n- Add a task\n\n</task>\n</tasks>\n')
        box.write("more.md", "<Never skip a task>\n")
        hits = searcher.search("task", 5, Filters()).hits
        assert {hit.text for hit in hits} == {"Add a task", "<Never skip a task>"}

    def test_an_older_index_is_rebuilt(self, searcher, box):
        searcher.refresh()
        searcher.index.db.executescript("UPDATE entries SET text = 'debris'; PRAGMA user_version = 3")
        searcher.close()
        with closing(Searcher(find_app_dirs(), box.load())) as newer:
            assert newer.search("pnpm", 5, Filters()).hits[0].text == "We use pnpm as the package manager."

    def test_it_says_that_the_model_is_on_its_way(self, searcher):
        with FileLock(lock_file(find_app_dirs(), "download")):
            assert "being downloaded" in searcher.search("pnpm", 5, Filters()).remark

    def test_it_reclaims_its_space(self, box):
        sizes = []
        for count in (5000, 5):
            box.write("a.md", "".join(f"- entry {n} about topic{n}\n" for n in range(count)))
            box.cli("index")
            sizes.append(index_path(find_app_dirs(), box.root).stat().st_size)
        assert sizes[1] < sizes[0] / 5

    def test_a_project_cannot_name_the_model(self, box):
        box.settings('model = "/elsewhere"')
        assert "belongs in your own" in box.cli("recall", "x", expect=2)


class TestMeaning:
    @pytest.mark.parametrize(
        ("query", "found"),
        [
            ("How do I install the dependencies?", "aa"),
            ("用哪个包管理工具？", "aa"),
            ("how do we store money amounts?", "bb"),
        ],
    )
    def test_other_words_and_the_other_language(self, model, searcher, query, found):
        assert ids(searcher, query, 1) == [found]

    def test_only_what_changed_is_embedded_and_a_large_change_says_so(self, model, searcher, box):
        ids(searcher, "x")
        (box.memory / "notes.md").unlink()
        box.write("moved.md", "".join(f"- fact {n} is zebra{n}\n" for n in range(100)) + NOTES)
        searcher.refresh()
        assert searcher.index.unembedded() == 100
        found = searcher.search("zebra0", 1, Filters())
        assert (found.hits[0].line, "68 new entries" in found.remark) == (1, True)


def prompted(agent, prompt, **fields):
    return agent.send("UserPromptSubmit", prompt=prompt, **fields).get("additionalContext", "")


def warm_up(agent, expected="pnpm"):
    sessions = map(str, range(10**6))
    wait_for(lambda: expected in prompted(agent, QUESTION, session_id=next(sessions)), seconds=60)


class TestUnprompted:
    def test_by_keyword_once_and_only_for_a_persons_prompt(self, agent):
        agent.box.write("notes.md", NOTES)
        assert (
            prompted(agent, "<task-notification>\nstaging database") == prompted(agent, "write a poem") == ""
        )
        assert "memory/notes.md:4" in prompted(agent, "When is the staging database wiped?")
        assert "notes.md:4" not in prompted(agent, "When is the staging database wiped?")

    def test_a_changed_file_that_is_too_large_for_the_hook_is_left_out(self, searcher, box):
        prompt = "When is the staging database wiped?"
        with closing(Searcher(find_app_dirs(), box.load(), by_meaning=False)) as quick:
            assert [hit.id for hit in quick.relevant(prompt)] == ["dd"]
            box.write("notes.md", "- Something else.\n" * 30_000)
            assert quick.relevant(prompt) == []

    def test_the_warm_model_answers_over_a_private_channel(self, model, agent, start):
        agent.box.write("notes.md", NOTES)
        assert prompted(agent, QUESTION) == ""  # Keywords are not enough.
        daemon = start()
        warm_up(agent)
        assert prompted(agent, "Who won the chess tournament in Oslo?") == ""
        if sys.platform == "linux":
            child = daemon.child("memwatchd.daemon.model_holder")
            assert child.net_connections("inet") == []
            address = json.loads(address_file(find_app_dirs()).read_text())["address"]
            assert stat.S_IMODE(os.stat(os.path.dirname(address)).st_mode) == 0o700
            child.send_signal(signal.SIGSTOP)
            assert "Sunday" in prompted(agent, "When is the staging database wiped?", session_id="frozen")

    @linux_only
    def test_recall_uses_the_warm_model(self, model, agent, start):
        box = agent.box
        box.write("notes.md", NOTES)
        start()
        warm_up(agent)

        def warm(*arguments, **options):
            output = box.cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, **options)
            assert "numpy" not in output
            return output

        assert "pnpm" in warm("recall", QUESTION, "--limit", "1")
        box.write("HANDOFF.md", "- Worked on the login.\n")
        assert "Worked on the login." in warm("recall", "login")

    def test_the_daemon_embeds_an_edit_by_itself(self, model, searcher, box, start):
        searcher.refresh()
        start(box.root).catch_up(box)
        box.append("notes.md", "- one more\n")
        wait_for(lambda: searcher.index.count() == 5 and searcher.index.unembedded() == 0, seconds=60)


@pytest.mark.slow
@linux_only
def test_the_real_client_remembers_and_a_later_conversation_gets_it(
    model, agent, start, tmp_path, monkeypatch
):
    box, twin = agent.box, Sandbox(tmp_path.resolve() / "elsewhere" / agent.box.root.name)
    twin.cli("init", ".")
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(real_client()), os.environ["PATH"]]))
    assert "Registered the MCP server" in box.cli("connect", "claude")
    assert "already registered" in box.cli("connect", "claude")
    assert "ok    mcp: the server offers recall" in box.cli("doctor", expect=None)
    start()

    def remember(**arguments):
        steps = [tool("Bash", command="sleep 5"), tool("mcp__memwatchd__remember", **arguments)]
        assert (
            "Remembered as" in converse(box.root, "Note that.", steps, "--allow", "Bash,mcp__memwatchd")[-1]
        )

    remember(text="We use pnpm as the package manager.")
    warm_up(agent)
    assert "We use pnpm" in converse(box.root, QUESTION)[0]
    assert "pnpm" not in converse(twin.root, QUESTION)[0]
    remember(text="We use yarn as the package manager.", replaces=box.json("recall", "pnpm manager")[0]["id"])
    later = converse(box.root, QUESTION)[0]
    assert ("We use yarn" in later, "We use pnpm" in later) == (True, False)
    assert "Removed the MCP server" in box.cli("disconnect", "claude")
