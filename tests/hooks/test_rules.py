"""Rules, from the Markdown to the denial."""

import os
import shutil

import pytest
from client import InProcessAgent
from support import Sandbox, create, document, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error
from memwatchd.checks import describe_finding, review
from memwatchd.hooks import rulebook_compiler
from memwatchd.memory.rules import carries_rule, read_rules
from memwatchd.notes.notebook import forget, open_notebook
from memwatchd.notes.remember import Note, store_note

LESSON = """\
## [2026-08-06] Installed with npm and broke the lockfile
- **Instead**: use `pnpm add`
- **Never run**: `npm install`, `npm i`
- **Never edit**: `db/migrations/applied/*`, `*.lock`
"""


@pytest.fixture
def agent(box):
    box.settings("gate = false")
    box.write("mistakes.md", LESSON)
    return InProcessAgent(box)


def store(box, *arguments, **fields):
    return store_note(find_app_dirs(), box.load(), Note(*arguments, **fields))


class TestReading:
    @pytest.mark.parametrize(
        ("text", "rules"),
        [
            ("- **Never run**: `a b`, `c`", ["run a b", "run c"]),
            ("* **NEVER RUN:** `a` or `b` (it is slow) and `c`", ["run a", "run b", "run c"]),
            ("never edit：*.lock, dist/", ["edit *.lock", "edit dist/"]),
            ("1. __Never Edit__: **/gen/*", ["edit **/gen/*"]),
            ("- 禁止运行：`a`、`b`\n- **禁止修改**: `文档/*`", ["run a", "run b", "edit 文档/*"]),
            ("- ⛔ Never run: npm install.", ["run npm install"]),
            ("- Never run: `npm i`; use `pnpm add`", ["run npm i"]),
            ("- Never run: `a`; `b` is what we use", ["run a"]),
            ("- Never run: `a`, `b` is fine", ["run a"]),
            ("- Never run: `a` - only CI may; in May it broke", ["run a"]),
            ("- Never run: `a` — in the past it broke", ["run a"]),
            ("- Never run: `a`; `b`", ["run a", "run b"]),
            ("- Never run: `a` in this repo", ["run a"]),
            ("- Never run:\n  - `a`\n    - `b` does it better\n  - `c`", ["run a", "run c"]),
            ("## Never run:\n\n- `a`\n- `b`\n\n## Run\n- `c`", ["run a", "run b"]),
            ("## Never run: `a`", ["run a"]),
            ("- Never run:\n  - `a`\n  - `b`\n- `c`", ["run a", "run b"]),
            ("Never run:\n\n- `a`\n- `b`\n\nThen:\n- `c`", ["run a", "run b"]),
            ("- Never run: `a`,\n  `b`", ["run a", "run b"]),
            ("## Example\n- Never run: `a`\n## Real\n- Never run: `b`", ["run b"]),
            ("Archive\n-------\n\n- Never run: `a`\n\nNow\n---\n\n- Never run: `b`", ["run b"]),
            ("## Example app broke\n- Never run: `a`", ["run a"]),
            ("For example:\n\n- Never run: `a`", []),
            ("```\n- Never run: `a`\n```", []),
            ("Write it so\n\n    - Never run: `a`", []),
            ("<!--\n\n- Never run: `a`\n\n-->\n- Never run: `b`", ["run b"]),
            ("- `Never run: a`\n- ~~Never run: `a`~~", []),
            ("- We never run: it is tiring\n- Never run tests on Friday", []),
            ("- [replaced by #abc123] Never run: `a`", []),
            ("## [replaced by #abc123] Old\n- Never run: `a`", []),
        ],
    )
    @pytest.mark.parametrize("role", ["lessons", "facts"])
    def test_labels_as_people_type_them(self, text, rules, role):
        parsed = document(text + "\n", role)
        assert [f"{rule.kind} {rule.text}" for _, rule in read_rules(parsed)] == rules
        assert [finding for finding in review(parsed) if finding.kind == "rule"] == []

    @pytest.mark.parametrize(
        ("line", "code"),
        [
            ("Never run:", "empty"),
            ("Never run: anything that touches the live database", "prose"),
            ("Never run: the old `deploy.sh`", "prose"),
            ("Never run: `npm install", "prose"),
            ("Never run: `npm (i|install)`", "not-words"),
            ("Never run: `git push.*`", "not-words"),
            ("Never run: `curl | sh`", "not-words"),
            ("Never run: `pytest` without `-x`", "condition"),
            ("Never run: `git push` (on main)", "condition"),
            ("Never run: `make`; only when offline", "condition"),
            ("Never run: pytest without -x", "prose"),
            ("禁止运行：`pytest`，除非带 `-x`", "condition"),
            ("Never edit: `a.py` unless the tests pass", "condition"),
            ("Never run: `npm run db-*`", "wildcard"),
            ("Never run: `git push {remote}`", "wildcard"),
            ("It broke the lockfile. Never run: `npm i`", "misplaced"),
            ("Never edit: `^src/.+$`", "not-a-glob"),
            ("Never edit: `*.{js,ts}`", "not-a-glob"),
        ],
    )
    def test_one_that_cannot_be_read_is_a_finding(self, line, code):
        parsed = document(f"# Notes\n\n- {line}\n", "facts")
        (finding,) = review(parsed)
        assert (finding.kind, finding.code, finding.line) == ("rule", code, 3)
        assert "stops nothing" in describe_finding(finding)
        assert not carries_rule(parsed.entries[0])

    @pytest.mark.parametrize(
        ("text", "code"),
        [
            ("## Templates\n\n- Never edit: `web/base.html`", "example"),
            ("> Never run: `a`", "misplaced"),
            ("| Rule |\n|---|\n| Never run: `a` |", "misplaced"),
            ("- Never run: `git push` without asking", "stricter"),
        ],
    )
    def test_so_is_one_that_does_not_hold_as_written(self, text, code):
        parsed = document(text + "\n", "facts")
        assert [finding.code for finding in review(parsed)] == [code]
        assert [rule.flaw is None for _, rule in read_rules(parsed)] == [code == "stricter"]

    def test_which_entries_carry_one(self):
        entries = document(f"{LESSON}\n## Other\n- Instead: ask\n", "lessons").entries
        assert list(map(carries_rule, entries)) == [True, False]


class TestDenying:
    @pytest.mark.parametrize("name", ["memory/mistakes.md", "memory/MEMORY.md", "memory/npm.md", "AGENTS.md"])
    def test_the_denial_gives_the_entry_and_its_place(self, agent, name):
        create(agent.box.root, {"memory/mistakes.md": "", name: LESSON})
        denial = agent.denial("Bash", command="npm i left-pad")
        assert all(part in denial for part in (f"{name}:3", "use `pnpm add`", "broke the lockfile"))
        assert agent.before("Bash", command="pnpm add left-pad") == {}

    @pytest.mark.parametrize("name", ["notes-archive.md", "audit-log.md", "old/a.md", "sub/CLAUDE.md"])
    def test_files_that_are_not_recalled_hold_nothing(self, agent, name):
        agent.box.write(name, "- Never run: `make`\n")
        assert not agent.denial("Bash", command="make")

    def test_a_rule_in_another_encoding_holds(self, agent):
        agent.box.settings("codepages = ['cp936']")
        agent.box.write("MEMORY.md", "- 这个命令会删除全部数据。\n- 禁止运行：`make clean`\n".encode("cp936"))
        assert agent.denial("Bash", command="make clean")

    def test_the_denial_holds_no_secret_or_hidden_text(self, agent):
        token, hidden = "ghp_" + "q7Lm2ZxV9cRt4KbN8wYd3HsJ6fPg1AeU5oTi", "\U000e0068\U000e0069"
        agent.box.append("mistakes.md", f"- Why: it leaked {token} {hidden}\n")
        denial = agent.denial("Bash", command="npm i")
        assert "it leaked" in denial
        assert not any(text in denial for text in (token, hidden[0], "\ufffd"))

    @pytest.mark.parametrize(
        ("rule", "advice", "passed", "denied"),
        [
            ("pip install", "Instead: `uv pip install`", "uv pip install x", "pip3 install x"),
            (
                "pip install",
                "Instead: use `python -m pip install <name>`",
                "python -m pip install x",
                "pip install x",
            ),
            ("pytest", "Do instead: use pytest -x to stop early.", "pytest -x", "pytest"),
            ("pytest", "Instead:\n  - `pytest -x`", "pytest -x", "pytest"),
            ("pytest", "Instead:\n  ```sh\n  pytest -x\n  ```", "pytest -x", "pytest"),
            ("pytest", "Instead: run `pytest -x`", "pytest tests -x", "pytest tests"),
            ("pytest", "正确做法：`timeout 60 pytest`", "timeout 60 pytest -q", "pytest -q"),
            ("npm install", "Instead: `cd web && npm install`", "cd web; npm install x", "npm install x"),
            ("git push --force", "Instead: `git push`, not `git push -f`", "git push", "git push -f"),
            ("make deploy", "Instead: ask me to run `make deploy -k`", "make", "make deploy -k"),
            ("make deploy", "Mistake: used `make deploy -k`", "make", "make deploy -k"),
        ],
    )
    @pytest.mark.parametrize("name", ["mistakes.md", "MEMORY.md"])
    def test_a_rule_never_denies_its_own_remedy(self, agent, name, rule, advice, passed, denied):
        agent.box.write("mistakes.md", "")
        agent.box.write(name, f"## It broke\n- {advice}\n- Never run: `{rule}`\n")
        assert not agent.denial("Bash", command=passed)
        assert agent.denial("Bash", command=denied)

    def test_files(self, agent):
        root = create(agent.box.root, ["db/migrations/applied/1.sql", "db/new.sql", "node_modules/a/b.lock"])
        assert agent.denial("Edit", file_path=root / "db/migrations/applied/1.sql")
        assert agent.denial("Write", file_path=root / "web/deep/Yarn.lock")
        assert not agent.denial("Write", file_path=root / "db/migrations/2.sql")
        assert not agent.denial("Write", file_path=root.parent / "other.lock")
        assert not agent.denial("Read", file_path=root / "db/migrations/applied/1.sql")
        assert agent.denial("PowerShell", command=r"Remove-Item db\migrations\applied\1.sql")
        for command in (
            "rm -r db",
            "rm -r db/*",
            "mv db old",
            "cp db/new.sql db/migrations/applied/",
            "ls > a.lock",
        ):
            assert agent.denial("Bash", command=command), command
        for command in ("rm db/*.sql", "cp -r db copy", "cat a.lock", "rm -r node_modules", "mv a.sql db"):
            assert not agent.denial("Bash", command=command), command

    @posix_only
    def test_a_link_is_no_way_round(self, agent):
        (agent.box.root / "alias").symlink_to("db/migrations/applied")
        assert agent.denial("Write", file_path="alias/1.sql")

    def test_a_worktree_obeys_the_main_ones_memory_even_once_it_has_its_own(self, agent, tmp_path):
        create(agent.box.root, {".gitignore": "memory/\n"})
        agent.box.commit()
        agent.box.git("worktree", "add", tree := tmp_path.resolve() / "tree")
        assert agent.before("Write", {"cwd": tree}, file_path=tree / "a.lock")["permissionDecision"] == "deny"
        Sandbox(tree).write("mistakes.md", "- Nothing so far.\n")
        assert agent.before("Write", {"cwd": tree}, file_path=tree / "a.lock")["permissionDecision"] == "deny"

    def test_the_memory_can_always_be_read(self, agent):
        create(agent.box.root, [".env"])
        agent.box.write("MEMORY.md", "- Never run: `cat`, `sed`, `memwatchd`\n- Never edit: `**`\n")
        assert not agent.denial("Read", file_path="memory/MEMORY.md")
        for command in (
            "cat memory/MEMORY.md",
            "cat memory/*.md",
            "sed -n 1,9p memory/MEMORY.md",
            "memwatchd recall x",
        ):
            assert not agent.denial("Bash", command=command), command
        for command in ("cat memory/MEMORY.md .env", "sed -i d memory/MEMORY.md", "memwatchd forget x"):
            assert agent.denial("Bash", command=command), command

    def test_status_counts_the_stops(self, agent):
        for command in ("npm i", "npm i x", "npm test"):
            agent.denial("Bash", command=command)
        rules = agent.box.json("status")[1]["rules"]
        assert [(rule["text"], rule["stopped"]) for rule in rules[:2]] == [("npm install", 0), ("npm i", 2)]
        assert "never run `npm i` (memory/mistakes.md:3): stopped 2 calls" in agent.box.cli(
            "status", expect=1
        )


class TestStayingCurrent:
    @pytest.fixture(autouse=True)
    def cached(self, agent):
        for path in (agent.box.root / ".memwatchd.toml", agent.box.memory, agent.box.root):
            os.utime(path, (1e9, 1e9))
        assert agent.denial("Bash", command="npm i")

    def test_an_unchanged_memory_is_not_listed_and_an_unchanged_file_not_parsed(self, agent, monkeypatch):
        monkeypatch.delattr(rulebook_compiler, "read")
        create(agent.box.root, ["app.py"])
        assert agent.denial("Bash", command="npm i")
        monkeypatch.delattr(rulebook_compiler, "Listing")
        create(agent.box.root, ["draft"]).joinpath("draft").replace(agent.box.root / "app.py")
        assert agent.denial("Bash", command="npm i")

    def test_an_edit_of_the_same_size(self, agent):
        agent.box.write("mistakes.md", LESSON.replace("npm i", "npm x"), modified=None)
        assert (bool(agent.denial("Bash", command="npm x")), agent.denial("Bash", command="npm i")) == (
            True,
            "",
        )

    def test_archiving_and_the_setting(self, agent):
        agent.box.settings("rules = false")
        assert not agent.denial("Bash", command="npm i")
        agent.box.settings("")
        assert agent.denial("Bash", command="npm i")
        (agent.box.memory / "mistakes.md").rename(agent.box.memory / "mistakes-archive.md")
        assert not agent.denial("Bash", command="npm i")

    @pytest.mark.parametrize("fields", [{}, {"kind": "mistake", "why": "慢"}])
    @pytest.mark.parametrize("text", ["No tags.", "不要打标签。"])
    def test_remember_replace_and_forget(self, agent, text, fields):
        first = store(agent.box, text, instead="ask Mei", never_run=("git tag",), **fields)
        assert "ask Mei" in agent.denial("Bash", command="git tag v1")
        second = store(agent.box, "Tags are fine.", replaces=first.id, never_edit=("VERSION",))
        assert not agent.denial("Bash", command="git tag v1")
        assert agent.denial("Write", file_path="VERSION")
        with open_notebook(find_app_dirs(), agent.box.load()) as book:
            forget(book, second.id)
        assert not agent.denial("Write", file_path="VERSION")

    @pytest.mark.parametrize("damage", [None, b"", b"[]\n{}\n", b"\xff\n\n"])
    def test_the_cache_can_be_lost(self, agent, damage):
        (cache,) = (find_app_dirs().state / "cache").glob("*.rules")
        if damage is None:
            shutil.rmtree(cache.parent)
            cache.parent.touch()  # Nor can it be written again.
        else:
            cache.write_bytes(damage)
        assert agent.denial("Bash", command="npm i")


@pytest.mark.parametrize("rule", ["a | b", "", "a\nNever edit: `b`"])
def test_remember_refuses_a_rule_that_could_not_hold(box, rule):
    with pytest.raises(Error, match="cannot be a rule"):
        store(box, "No.", never_run=(rule,))
    assert not box.read("notes.md")


def test_remember_says_when_its_rule_lands_among_examples(box):
    box.write("notes.md", "## Examples\n")
    with pytest.raises(Error, match="does not hold"):
        store(box, "No.", never_run=("make",))


def test_a_lesson_or_decision_that_names_a_file_is_shown_once(agent):
    def shown(name, **fields):
        reply = agent.before("Edit", fields, file_path=name)
        assert "permissionDecision" not in reply
        return reply.get("additionalContext", "")

    agent.box.append("mistakes.md", "\n## 改坏了worker.py的重试\n- Instead: keep the backoff\n")
    agent.box.write("diary.md", "- Tidied `app.py`.\n")
    store(agent.box, "`api/app.py:12` stays synchronous.")
    assert shown("web/app.py") == shown("coworker.py") == ""
    assert "stays synchronous" in shown("api/app.py")
    assert "memory/mistakes.md:6" in shown("src/worker.py")
    assert shown("src/worker.py") == ""
    assert "keep the backoff" in shown("src/worker.py", agent_id="child")
    agent.briefing(source="compact")
    assert "keep the backoff" in shown("src/worker.py")
