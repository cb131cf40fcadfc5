"""What a client will silently not load: a long file, a dead glob, an unindexed note, a copy left behind."""

from contextlib import closing

import pytest
from support import create

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.checks import describe_finding
from memwatchd.cli.check import check_paths
from memwatchd.project.client_memory import client_folder, set_client_folder
from memwatchd.project.layout import LoadLimit
from memwatchd.store.database import open_database

GUIDE = "# Guide\n\n- Lint first.\n- Install with npm.\n- Tests sit beside the code.\n- Keep changes small.\n"


def found(box):
    dirs = find_app_dirs()
    dirs.create()
    with closing(open_database(dirs.state)) as db:
        findings = check_paths(db, dirs, (box.root,)).findings
    ours = [finding for finding in findings if finding.kind == "unloaded" or finding.code == "unmatched"]
    assert all(map(describe_finding, ours))
    return [(finding.place, finding.code) for finding in ours]


def text(lines, letter="a"):
    """Lines of 100 characters."""
    return "".join(f"{number:04} {letter * 94}\n" for number in range(lines))


def test_codex_counts_bytes_and_the_finding_is_where_it_stops(box):
    create(box.root, {"AGENTS.md": text(327), "CLAUDE.md": text(400, "b")})
    assert found(box) == []
    create(box.root, {"AGENTS.md": text(120, "规")})
    assert found(box) == [("AGENTS.md:114", "codex")]


def test_codex_s_settings_and_override_are_heeded(box, home):
    create(box.root, {"AGENTS.md": text(400)})
    create(home, {".codex/config.toml": "project_doc_max_bytes = 65536"})
    assert found(box) == []
    create(box.root, {".codex/config.toml": "project_doc_max_bytes = 35000"})
    assert found(box) == [("AGENTS.md:351", "codex")]
    create(box.root, ["AGENTS.override.md"])
    assert found(box) == []


def test_a_package_shares_codex_s_limit_with_the_folders_above(box, home):
    files = {
        "AGENTS.md": text(200),
        "a/AGENTS.md": text(200),
        "a/b/AGENTS.md": text(1),
        "c/AGENTS.md": text(99),
    }
    create(box.root, files)
    box.commit()
    assert found(box) == []
    (home / ".codex").mkdir()
    assert found(box) == [("a/AGENTS.md:128", "codex-together")]


def test_openclaw_counts_characters_in_a_workspace_only(box, home):
    create(box.root, {"MEMORY.md": text(201), "TOOLS.md": text(201)})
    create(box.root, {"AGENTS.md": text(100, "规"), "memory/2026-03-04.md": text(300)})
    assert found(box) == []
    create(box.root, {"SOUL.md": text(199, "规"), "IDENTITY.md": "- Name: Claw\n"})
    assert found(box) == [("MEMORY.md", "openclaw"), ("TOOLS.md", "openclaw")]
    settings = "{\n// bootstrapMaxChars: 5\nagents: {defaults: {bootstrapMaxChars: 30000,}}}"
    create(home, {".openclaw/openclaw.json": settings})
    assert found(box) == []


def test_a_note_that_the_client_s_index_does_not_lead_to(box, home):
    folder = home / "own"
    index = "- [A](a%20b.md)\n- [[Wiki]]\n- More in `people/`\n- [Other](not-lost.md)\n"
    create(
        folder, ["wiki.md", "by-way-of.md", "people/ann.md", "lost.md", "logs/2026-03-04.md", "archive/x.md"]
    )
    create(folder, {"MEMORY.md": index, "a b.md": "See by-way-of.md.\n"})
    find_app_dirs().create()
    memory_folder = client_folder(folder, LoadLimit("Claude Code", "MEMORY.md"))
    set_client_folder(find_app_dirs(), box.root, "claude", memory_folder)
    assert found(box) == [(str(folder / "lost.md"), "unindexed")]
    create(folder, {"MEMORY.md": index + "- [Lost](lost.md)\n"})
    assert found(box) == []


@pytest.mark.parametrize(
    ("globs", "is_reported"),
    [
        ("src/billing/**", True),
        ("./src/billing/*.{py,pyi}", True),
        ("src/billing", True),
        ("*.sql", True),
        ("src/billing/**, src/payments/**", True),
        ("**/*.sql, **/*.py", False),
        ("src/{billing,payments}/**", False),
        ("*.py", False),
        ("src/planned/**", False),
        ("!src/billing/**", False),
        ("app/[id]/*", False),
        ("dist/**", False),
    ],
)
def test_a_glob_is_stale_once_it_has_lost_its_last_file(box, globs, is_reported):
    create(box.root, ["src/billing/tax.py", "old.sql", "app/[id]/page.ts", "app/i/page.ts", "dist/a.js"])
    create(box.root, {".cursor/rules/money.mdc": f"---\nglobs: {globs}\n---\n- Round once.\n"})
    box.commit()
    box.git("mv", "src/billing", "src/payments")
    box.git("rm", "old.sql", "app/i/page.ts")
    create(box.root, {".gitignore": "dist\n"})
    box.git("rm", "--cached", "dist/a.js")
    box.commit()
    assert found(box) == [(".cursor/rules/money.mdc:2", "unmatched")] * is_reported


def test_a_package_s_glob_starts_from_the_package(box):
    create(box.root, ["web/src/a.ts", "web/lib/b.ts"])
    create(box.root, {"web/.claude/rules/a.md": "---\npaths:\n- src/**\n- lib/**\n---\n- Be strict.\n"})
    box.commit()
    box.git("rm", "web/lib/b.ts")
    box.commit()
    assert found(box) == [("web/.claude/rules/a.md:4", "unmatched")]


@pytest.fixture
def copies(box):
    create(box.root, {"CLAUDE.md": GUIDE, "AGENTS.md": GUIDE})
    box.commit()
    return box


def test_the_copy_that_is_behind_is_reported_until_it_catches_up(copies):
    newer = GUIDE.replace("npm", "pnpm")
    create(copies.root, {"CLAUDE.md": newer})
    assert found(copies) == [("AGENTS.md", "copy")]
    copies.commit()
    create(copies.root, {"CLAUDE.md": newer + "- Sign tags.\n", "AGENTS.md": GUIDE + "- Sign tags.\n"})
    copies.commit()
    assert found(copies) == [("AGENTS.md", "copy")]
    create(copies.root, {"AGENTS.md": (newer + "- Sign tags.\n").replace("\n", "\r\n")})
    assert found(copies) == []


@pytest.mark.parametrize(
    "changed", ["@AGENTS.md\n", "# Guide\n\nSee AGENTS.md.\n", GUIDE + "- Claude: plan first.\n"]
)
def test_a_copy_may_become_a_pointer_or_speak_to_its_own_client(copies, changed):
    create(copies.root, {"CLAUDE.md": changed})
    copies.commit()
    assert found(copies) == []


def test_a_copy_that_has_grown_much_is_still_one(copies):
    create(copies.root, {"AGENTS.md": GUIDE + text(50)})
    assert found(copies) == [("CLAUDE.md", "copy")]


def test_files_that_have_each_gone_their_own_way_are_left(copies):
    for name in ("CLAUDE.md", "AGENTS.md"):
        create(copies.root, {name: f"{GUIDE}- Only for {name[0]}.\n"})
        copies.commit()
    assert found(copies) == []


def test_files_that_were_never_the_same_are_left(box):
    create(box.root, {"CLAUDE.md": GUIDE, "AGENTS.md": GUIDE + "- Sign tags.\n"})
    box.commit()
    assert found(box) == []
