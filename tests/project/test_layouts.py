"""A made-up project for each convention and each lookalike."""

import os

import pytest
from support import Sandbox, create, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.memory.selection import find_handoff
from memwatchd.notes.briefing import brief

# Each file with its role, or with None if it is not memory. The first is the handoff, if there is one.
CONVENTIONS = {
    "memory folder": {
        "Memory/Current_State.md": "handoff",
        "Memory/lessons.md": "lessons",
        "Memory/decisions-log.md": "facts",
        "Memory/sessions/2026-03-04.md": "diary",
        "Memory/audit-logging.md": "topic",
        "Memory/audit-log.md": "log",
        "Memory/archive/handoff.md": "archive",
        "Memory/2026-03-09-archive.md": "archive",
        "Memory/sync.py": None,
    },
    "a tool's folder": {".acme/memory/handoff.md": "handoff", ".acme/skills/memory.md": None},
    "index and topics": {
        ".agents/memory/MEMORY.md": "facts",
        ".agents/memory/feedback_tests.md": "lessons",
        ".agents/memory/project_billing.md": "facts",
        ".agents/memory/logs/2026-03-04.md": "diary",
    },
    "sub-agents": {
        ".claude/agent-memory/reviewer/MEMORY.md": "facts",
        ".claude/agent-memory/tester/MEMORY.md": "facts",
        ".claude/agent-memory/tester/flaky.md": "lessons",
        ".claude/agents/tester.md": None,
    },
    "OpenClaw": {
        "memory/2026-03-04.md": "diary",
        "memory/2026-03-03-billing.md": "diary",
        "memory/HEARTBEAT.md": "log",
        "memory/recall/2026-03-05.md": "log",
        "MEMORY.md": "facts",
        ".learnings/LEARNINGS.md": "lessons",
        ".learnings/ERRORS.md": "lessons",
        "SOUL.md": "facts",
        "USER.md": "facts",
        "TOOLS.md": "instructions",
    },
    "status files beside a handoff": {
        "docs/HANDOFF.md": "handoff",
        "docs/STATUS.md": "handoff",
        "docs/todo.md": "handoff",
        "docs/progress.md": None,
        "docs/USER.md": None,
    },
    "the last session": {"LAST_SESSION.md": "handoff"},
    "state in subfolders": {
        "memory-bank/activeContext.md": "handoff",
        "memory-bank/phases/current.md": "handoff",
        "memory-bank/phases/launch.md": "topic",
        "memory-bank/daily-notes/2026-03-04.md": "diary",
        "memory-bank/team/feedback_tests.md": "lessons",
    },
    "a folder of handoffs": {
        "docs/handoffs/login-2026-03-04.md": "handoff",
        "docs/handoffs/README.md": "topic",
    },
    "memory bank": {
        "memory-bank/activeContext.md": "handoff",
        "memory-bank/progress.md": "handoff",
        "memory-bank/projectbrief.md": "facts",
        "memory-bank/systemPatterns.md": "facts",
        "memory-bank-guide.md": None,
    },
    "Cline": {"cline_docs/activeContext.md": "handoff", "cline_docs/techContext.md": "facts"},
    "Kilo Code": {
        ".kilocode/rules/memory-bank/context.md": "handoff",
        ".kilocode/rules/memory-bank/brief.md": "facts",
        ".kilocode/rules/memory-bank-instructions.md": None,
    },
    "Serena beside Kiro": {
        ".serena/memories/project_overview.md": "facts",
        ".serena/memories/suggested_commands.md": "topic",
        ".kiro/steering/tech.md": "facts",
        ".kiro/specs/login/design.md": None,
    },
    "Spec Kit": {".specify/memory/constitution.md": "facts", ".specify/templates/plan.md": None},
    "tasks": {
        "tasks/todo.md": "handoff",
        "tasks/in-progress.md": "handoff",
        "tasks/lessons.md": "lessons",
        "tasks/prd-login.md": None,
    },
    "lessons in the root": {"docs/HANDOFF.md": "handoff", "LESSONS-LEARNED.md": "lessons", "SPEC.md": None},
    "project notes": {"docs/project_notes/key_facts.md": "facts", "docs/project_notes/bugs.md": "lessons"},
    "sessions by month": {"docs/memory/sessions/2026/03/2026-03-04-login.md": "diary"},
    "notes folder": {"notes/todo.md": "handoff", "notes/learnings.md": "lessons", "notes/odds.md": "topic"},
    "planning files": {
        "task_plan.md": "handoff",
        "findings.md": "facts",
        "progress.md": "diary",
        "README.md": None,
    },
    "planning folder": {
        ".planning/STATE.md": "handoff",
        ".planning/ROADMAP.md": "facts",
        ".planning/phases/01-login/01-01-SUMMARY.md": "diary",
        ".planning/milestones/v1-ROADMAP.md": "archive",
    },
    "one file": {"docs/HANDOFF.md": "handoff", "docs/install.md": None, "AGENTS.md": "instructions"},
    "scratchpad": {".cursor/scratchpad.md": "handoff", ".cursor/rules/style.md": "instructions"},
}
ALLOCATOR = "# Memory\n\nHeap memory is taken with malloc. Memory usage is counted in bytes, against leaks.\n"
LOOKALIKES = {
    "a source package": ["memory/README.md", "memory/pool.go"],
    "status files without memory": ["docs/STATUS.md", "TODO.md", "SOUL.md", "docs/sessions/2026-03-04.md"],
    "a chapter on handoffs": ["docs/handoffs/index.md", "docs/handoffs/filters.md"],
    "a course": ["LESSONS.md", "lessons/01-loops.md"],
    "a chapter": ["memory/README.md", "memory/paging.md"],
    "a manual's site": ["mkdocs.yml", "memory/caches.md", "docs/memory/limits.md", "docs/handoff.md"],
    "a page about memory": {"memory.md": ALLOCATOR, "memory/heap.md": ALLOCATOR},
    "skills and commands": [".claude/skills/memory/SKILL.md", ".claude/commands/handoff.md"],
    "templates": ["templates/memory/HANDOFF.md", ".specify/templates/constitution.md"],
    "dependencies": ["node_modules/memory/HANDOFF.md", "memory-pool-agent/MEMORY.md"],
    "a product's feature": {
        "CLAUDE.md": "The memory feature is documented in `docs/memory-system.md`. See `gone/HANDOFF.md`.\n",
        "docs/memory-system.md": "# Design\n",
    },
}


@pytest.fixture
def bare(tmp_path):
    box = Sandbox(tmp_path.resolve() / "项目")
    box.memory.rmdir()
    return box


def roles(box):
    return {file.name: file.role for file in box.listing().files.values()}


@pytest.mark.parametrize("files", CONVENTIONS.values(), ids=CONVENTIONS)
def test_each_convention_is_found_and_briefed(bare, files):
    create(bare.root, list(files))
    assert roles(bare) == {name: role for name, role in files.items() if role}
    first, role = next(iter(files.items()))
    if role == "handoff" or first == "memory/2026-03-04.md":
        assert find_handoff(bare.listing()).name == first
    text = brief(find_app_dirs(), bare.load(), 10_000).text
    unbriefed = (None, "archive", "log", "instructions")
    assert {name: f"what {name} has" in text for name in files} == {
        name: role not in unbriefed for name, role in files.items()
    }


@pytest.mark.parametrize("files", LOOKALIKES.values(), ids=LOOKALIKES)
def test_lookalikes_are_left_alone(bare, files):
    create(bare.root, files)
    assert set(roles(bare).values()) <= {"instructions"}


def test_front_matter_can_mark_a_lesson(bare):
    lesson = "\ufeff---\r\nname: commits\r\nmetadata:\r\n  type: feedback\r\n---\r\nCommit when asked.\r\n"
    form = "---\nname: form\n---\ntype: feedback\n"
    create(bare.root, {".claude/memory/commits.md": lesson, ".claude/memory/form.md": form})
    assert roles(bare) == {".claude/memory/commits.md": "lessons", ".claude/memory/form.md": "topic"}


def test_the_instructions_can_name_the_memory(bare):
    create(bare.root, ["strategy/learnings.md", "strategy/pricing.md", "笔记/现状.md"])
    create(bare.root, {"AGENTS.md": "Record mistakes in `strategy/learnings.md`.\n先读 笔记/现状.md。\n"})
    assert roles(bare) == {
        "笔记/现状.md": "handoff",
        "strategy/learnings.md": "lessons",
        "AGENTS.md": "instructions",
    }


def test_a_leading_slash_in_the_instructions_is_the_projects_root(bare, tmp_path):
    create(bare.root, ["plan/current-focus.md"])
    create(tmp_path, ["HANDOFF.md"])
    create(bare.root, {"AGENTS.md": f"Update `/plan/current-focus.md`.\nRead {tmp_path}/HANDOFF.md first.\n"})
    assert roles(bare) == {"plan/current-focus.md": "handoff", "AGENTS.md": "instructions"}


def test_a_log_is_known_by_its_lines(bare):
    records = "".join(f"- 2026-03-04 10:{minute:02} posted\n" for minute in range(20))
    create(
        bare.root, {"memory/MEMORY.md": "- a\n", "memory/posts-log.md": records, "memory/ideas-log.md": "- b"}
    )
    assert (roles(bare)["memory/posts-log.md"], roles(bare)["memory/ideas-log.md"]) == ("log", "topic")


def test_settings_overrule_what_is_found(bare):
    create(bare.root, ["docs/memory/HANDOFF.md", "笔记/今.md", "笔记/旧一.md", "笔记/其他.md"])
    bare.settings(
        'exclude = ["docs/memory/**"]\n[roles]\nhandoff = ["笔记/今.md"]\narchive = ["笔记/旧*.md"]\n'
    )
    assert bare.json("status")[1]["roles"] == {"handoff": ["笔记/今.md"], "archive": ["笔记/旧一.md"]}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ('folder = "notse"', "notse"),
        ('files = ["gone.md"]', "gone.md"),
        ('exclude = ["gone/**"]', "gone/**"),
        ('[roles]\nhandoff = ["gone*.md"]', "gone*.md"),
        ("[roles]\nhandof = []", "roles.handoff"),
        ("markres = []", "`markers`"),
    ],
)
def test_a_setting_that_does_nothing_is_named_and_the_guard_goes_on(bare, settings, named):
    create(bare.root, {"HANDOFF.md": "- mine\n- [auto] ping\n"})
    bare.settings(settings)
    findings = {finding["kind"]: finding["message"] for finding in bare.json("check")}
    assert named in findings["setting"]
    assert "marker" in findings


def test_init_adds_no_template_to_a_memory(bare):
    create(bare.root, bank := ["cline_docs/activeContext.md", "cline_docs/projectbrief.md"])
    assert "handoff      cline_docs/activeContext.md" in bare.cli("init")
    assert set(roles(bare)) == set(bank)


@posix_only
def test_a_linked_handoff_is_the_handoff(bare):
    create(bare.root, ["docs/where-we-are.md", "memory/MEMORY.md"])
    (bare.memory / "HANDOFF.md").symlink_to("../docs/where-we-are.md")
    assert find_handoff(bare.listing()).name == "docs/where-we-are.md"


def test_no_line_leaves_the_instructions_but_they_are_repaired(bare):
    (bare.root / "CLAUDE.md").write_bytes("- [auto] 这是脚本写的标记\n".encode("utf-16"))
    bare.cli("fix")
    assert (bare.root / "CLAUDE.md").read_text("utf-8") == "- [auto] 这是脚本写的标记\n"


def test_the_source_tree_is_not_walked(bare, monkeypatch):
    create(bare.root, ["memory/HANDOFF.md", "src/a/b/c.py", "node_modules/a/memory/MEMORY.md"])
    scanned, scan = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: scanned.append(folder) or scan(folder))
    bare.listing()
    assert set(scanned) == {bare.root, bare.memory}
