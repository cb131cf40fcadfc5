"""A remedy is offered only where it is right, and a dismissal covers only the text that was dismissed."""

import pytest
from support import create, document

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error
from memwatchd.base.findings import key_of
from memwatchd.checks import remedy_edits, review
from memwatchd.checks.stale.scan import find_stale
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.remedies import find_remedy
from memwatchd.text.edits import apply

STEPS = (
    "- Take a snapshot of the database before every migration, and check that it restores.\n"
    "- Run the migration inside a transaction, with a lock timeout of five seconds.\n"
    "- Tell the support channel before you start, and again after you have finished.\n\n"
)
BACKUPS = "".join(f"- 2026-03-0{n} 10:00 backup finished in {n}s\n" for n in range(1, 7))


def remedies(text):
    return [finding.remedy for finding in review(document(text)) if finding.kind != "secret"]


def noise_in(box):
    (finding,) = (found for found in box.visit("diary.md", "check").findings if found.kind == "noise")
    return finding


@pytest.mark.parametrize(
    ("other", "marker"),
    [
        ("- We use pnpm.\n", "backup finished in"),
        ("- 2026-04-01 11:00 backup finished in 9s\n", "backup finished in"),
        ("- Page Ana unless the BACKUP finished in under an hour.\n", None),
        ("- 2026-04-01 11:00 backup finished in 9s\n  - That was the last one on the old disk.\n", None),
    ],
)
@pytest.mark.parametrize("name", ["MEMORY.md", "archive/old.md", "diary.md"])
def test_a_marker_must_take_no_note_from_any_file(box, name, other, marker):
    box.write(name, other)
    box.write("diary.md", BACKUPS + box.read("diary.md"))
    assert noise_in(box).remedy == marker


def test_a_marker_is_refused_once_it_would_take_a_note(box):
    box.write("diary.md", BACKUPS)
    finding = noise_in(box)
    box.write("MEMORY.md", "- Page Ana unless the backup finished in under an hour.\n")
    with open_notebook(find_app_dirs(), box.load()) as book, pytest.raises(Error, match="have changed"):
        find_remedy(book, finding)


def test_no_marker_is_made_of_a_line_with_a_secret():
    assert remedies(BACKUPS.replace("backup", "DB_PASSWORD=vKqzTwmXbrPjLd7 backup")) == [None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (STEPS * 2, [""]),
        (f"**Steps:**\n{STEPS}" * 2, [""]),
        (f"## One\n\n{STEPS}## Two\n\n{STEPS.upper()}" * 2, ["", ""]),
        (f"**Staging:**\n\n{STEPS}**Production:**\n\n{STEPS}", []),
        (f"测试环境：\n\n{STEPS}生产环境：\n\n{STEPS}", []),
        (f"This is for staging.\n\n{STEPS}This is for production.\n\n{STEPS}", [None]),
        (f"## Staging\n\n## Steps\n\n{STEPS}## Production\n\n## Steps\n\n{STEPS}", [None]),
        (f"- Staging\n\n{STEPS}- Production\n\n{STEPS}", [None]),
    ],
    ids=range(8),
)
def test_a_copy_is_deleted_only_where_nothing_else_leads_to_it(text, expected):
    assert remedies(text) == expected


MOVED = {
    "- Start it with `cd tools && ./run.sh`\n": None,
    "- In `tools/`, there is `run.sh`.\n": None,
    "```\ncd ../other\nsh tools/run.sh\n```\n": None,
    "- Run `ssh prod tools/run.sh`.\n": None,
    "- Run `node tools/seed.js`.\n": None,
    "- Run `sh tools/wipe.sh`.\n": None,
    "- Seeding is in `tools/seed.js`.\n": "- Seeding is in `scripts/seed.ts`.\n",
    "- Run `chmod +x tools/run.sh && tools/run.sh`\n": "- Run `chmod +x scripts/go.sh && scripts/go.sh`\n",
    "- See [`tools/run.sh`](tools/run.sh).\n": "- See [`scripts/go.sh`](scripts/go.sh).\n",
}


def test_a_new_path_is_written_only_where_it_works(box):
    moves = {"run.sh": "go.sh", "seed.js": "seed.ts", "wipe.sh": "wipe all.sh"}
    create(box.root, [*(f"tools/{name}" for name in moves), "tools/stays.txt", "scripts/stays.txt"])
    box.write("MEMORY.md", "\nMore.\n\n".join(MOVED))
    box.commit()
    for old, new in moves.items():
        box.git("mv", f"tools/{old}", f"scripts/{new}")
    box.commit()
    with open_notebook(find_app_dirs(), box.load()) as book:
        findings = find_stale(book.db, book.dirs.state, book.listing).findings
        parsed = book.read(book.file_at(box.memory / "MEMORY.md"))
    assert [finding.remedy is not None for finding in findings] == [bool(new) for new in MOVED.values()]
    edits = [edit for finding in findings if finding.remedy for edit in remedy_edits(parsed, finding)]
    mended = "\nMore.\n\n".join(new or old for old, new in MOVED.items())
    assert apply(parsed.data, "", edits)[0].decode() == mended


@pytest.mark.parametrize(
    ("role", "first", "later"),
    [
        ("topic", "- a" + "\u200b" * 9 + "\n", "- b\U000e0041\n"),
        ("topic", "- Done.</content>\n", "- More.</content>\n"),
        ("topic", "## $(date)\n", "## Later $(date)\n"),
        ("topic", "[... rest unchanged ...]\n", "\n（其余内容保持不变）\n"),
        ("lessons", "## Bug\nMistake: used npm\n", "## Bug\nMistake: took port 80\n"),
        ("handoff", "a" * 9500, "b" * 9500),
    ],
    ids=range(6),
)
def test_a_dismissal_covers_no_later_text(role, first, later):
    (dismissed,) = review(document(first, role))
    assert all(found.is_dismissed_by({dismissed.key}) for found in review(document("\n" + first, role)))
    assert not all(found.is_dismissed_by({dismissed.key}) for found in review(document(first + later, role)))


@pytest.mark.parametrize(
    ("text", "stored", "expected"),
    [
        ("- Done.</content>\n", key_of("debris", "markup", "- Done.</content>"), [True]),
        ("## Bug\nMistake: used npm\n", key_of("lesson", "## Bug"), [True]),
        ("## Bug\nMistake: used npm\n## Bug\nMistake: took 80\n", key_of("lesson", "## Bug"), [False, False]),
    ],
)
def test_a_stored_dismissal_holds_where_it_names_one_text(text, stored, expected):
    assert [found.is_dismissed_by({stored}) for found in review(document(text, "lessons"))] == expected
