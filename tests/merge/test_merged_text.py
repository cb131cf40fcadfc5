"""What comes out of a merge."""

import random
import subprocess
from collections import Counter

import pytest
from support import document, need

from memwatchd.merge.driver import Versions, merge

BOM = "\ufeff"
TABLE = "| Day | What |\n|---|---|\n| 2026-03-01 | a |\n"
NOTE = "- [2026-03-01 decision #aaaaaa] We use npm.\n"
LABELS = ("-L", "ours", "-L", "base", "-L", "theirs")


@pytest.fixture(autouse=True)
def outside_any_repository(tmp_path, monkeypatch):
    need("git")
    monkeypatch.chdir(tmp_path)


def merged(role, base, ours, theirs, markers=LABELS):
    versions = Versions(*(text.encode(errors="surrogateescape") for text in (ours, base, theirs)))
    result = merge(document("", role).file, versions, markers)
    return result and (result.data.decode(errors="surrogateescape"), result.is_clean)


def lesson(name):
    return f"- Mistake: {name}\n- Why: haste\n- Do instead: check first\n"


def days(*numbers):
    return "# Diary\n" + "".join(f"\n## 2026-03-0{number}\n\n- day {number}\n" for number in numbers)


def appended(role, base, ours, theirs, both=None):
    return role, base, base + ours, base + theirs, base + (both or ours + theirs)


CLEAN = {
    "two notes": appended("notes", "- a\n", "- b\n", "- c\n"),
    "two first files": ("notes", "", "# N\n\n- a\n", "# N\n\n- b\n", "# N\n\n- a\n- b\n"),
    "paragraphs": ("facts", "# F\n", "# F\nOne.\n", "# F\nTwo.\n", "# F\nOne.\n\nTwo.\n"),
    "days in order": ("diary", days(1), days(1, 4, 5), days(1, 2, 3), days(1, 2, 3, 4, 5)),
    "newest first": ("diary", days(1), days(2, 1), days(4, 3, 1), days(4, 3, 2, 1)),
    "one heading a day": (
        "diary",
        days(1),
        days(1, 2),
        days(1, 2).replace("day 2", "x"),
        days(1, 2) + "- x\n",
    ),
    "one heading over two sets of labels": appended(
        "diary",
        days(1),
        "\n## 2026-03-02\n\n**Done**\n- a\n\n**Todo**\n- b\n",
        "\n## 2026-03-02\n\n**Done**\n- c\n",
        "\n## 2026-03-02\n\n**Done**\n- a\n\n**Todo**\n- b\n\n**Done**\n- c\n",
    ),
    "a heading that one side needs again": appended(
        "diary", days(1), "\n## 2026-03-02\n- a\n\n### Never run\n- b\n", "\n## 2026-03-02\n- c\n"
    ),
    "times in order": appended(
        "diary", "- 09:00 a\n", "- 11:00 c\n", "- 10:00 b\n", "- 10:00 b\n- 11:00 c\n"
    ),
    "an entry before a new heading": appended(
        "facts", "- a\n", "\n## B\n- b\n", "- c\n", "- c\n\n## B\n- b\n"
    ),
    "an entry before a new label": appended(
        "facts", "Always run:\n- a\n", "\nNever run:\n- b\n", "- c\n", "- c\n\nNever run:\n- b\n"
    ),
    "a detail before a new item": appended("facts", "- a\n", "- b\n", "  - of a\n", "  - of a\n- b\n"),
    "a row before the table's end": appended(
        "facts", TABLE, "\nEnd.\n", "| 2026-03-02 | b |\n", "| 2026-03-02 | b |\n\nEnd.\n"
    ),
    "rules between sections": appended(
        "facts", "## A\na\n\n---\n", "\n## B\nb\n\n---\n", "\n## C\nc\n\n---\n"
    ),
    "blocks that share a line": appended(
        "facts", "- a\n", "\nTo restore:\n\n1. Stop\n2. Load\n", "\nTo rotate:\n\n1. Stop\n2. Run\n"
    ),
    "lessons that share lines": appended("lessons", "# M\n", f"\n## A\n{lesson(1)}", f"\n## B\n{lesson(2)}"),
    "records with stock headings": appended(
        "diary", *(f"\n## Summary\n{what}\n\n## Decisions\n- None\n\n## Open\n- None\n" for what in "abc")
    ),
    "a note that one side already has": (
        "notes",
        "- a\n",
        "- a\n- b\n",
        "- a\n- b\n- c\n",
        "- a\n- b\n- c\n",
    ),
    "different numbers": appended("facts", "## D-007: a\n", "\n## D-008: b\n", "\n## D-009: c\n"),
    "news of a known id": appended("diary", "- BUG-7: found\n", "- BUG-7: traced\n", "- BUG-7: fixed\n"),
    "counts that number nothing": appended("diary", "- a\n", "- Fixed 3 bugs\n", "- Fixed 3 tests\n"),
    "a fence left open before": appended("notes", "```\ncode\n\n- a\n", "- b\n", "- c\n"),
    "not UTF-8": appended("notes", "- \udcd6\udcd0\n", "- \udcff\n", "- \udcfe\n"),
    "CRLF": appended("notes", "- a\r\n", "- b\r\n", "- c\r\n"),
    "CRLF and no final newline": appended("notes", "- a", "\r\n- b", "\r\n- c"),
    "no final newline": appended("notes", "- a", "\n- b", "\n- c"),
    "a final newline on one side": ("notes", "- a", "- a\n- b", "- a\n- c\n", "- a\n- b\n- c\n"),
    "a BOM": ("notes", BOM + "- a\n", BOM + "- b\n- a\n", BOM + "- c\n- a\n", BOM + "- b\n- c\n- a\n"),
    "news on top of a handoff": (
        "handoff",
        "# H\n\n- 2026-02-01 a\n",
        "# H\n\n- 2026-03-01 b\n- 2026-02-01 a\n",
        "# H\n\n- 2026-03-02 c\n- 2026-02-01 a\n",
        "# H\n\n- 2026-03-02 c\n- 2026-03-01 b\n- 2026-02-01 a\n",
    ),
}
LEFT_TO_GIT = {
    "edited twice": ("facts", "- port is 80\n", "- port is 81\n", "- port is 82\n"),
    "edited and deleted": ("facts", "- a\n- port is 80\n", "- a\n", "- a\n- port is 81\n"),
    "edited beside an addition": ("facts", "- a\n", "- a 1\n", "- a\n- b\n"),
    "replaced twice": ("notes", NOTE, *(NOTE.replace("- ", f"- [replaced by #{by}] ") for by in "bc")),
    "one key": ("topic", "---\na: 1\n---\n", "---\na: 1\nb: 1\n---\n", "---\na: 1\nb: 2\n---\n"),
    "two first states": ("handoff", "", "# H\nLogin is next.\n", "# H\nBilling is next.\n"),
    "two fillings of a template": appended("handoff", "# H\n\n## Now\n", "- Login\n", "- Billing\n")[:4],
    "each would claim the other's entry": appended("facts", "- a\n", "- b\n## X\n- x\n", "- c\n## Y\n- y\n")[
        :4
    ],
    "two headings over the same lines": ("facts", "- a\n- b\n", "- a\n## X\n- b\n", "- a\n## Y\n- b\n"),
    "UTF-16": appended("notes", "-\0a\0\n\0", "-\0b\0\n\0", "-\0c\0\n\0")[:4],
}


@pytest.mark.parametrize("case", CLEAN)
def test_two_additions_at_one_place_are_both_kept(case):
    *given, expected = CLEAN[case]
    assert merged(*given) == (expected, True)


@pytest.mark.parametrize("case", LEFT_TO_GIT)
def test_anything_else_is_left_to_git(case):
    assert merged(*LEFT_TO_GIT[case]) is None


@pytest.mark.parametrize(
    "entry",
    [
        "\n## D-008: {}\n",
        "- **ADR-12** {}\n",
        "8. {}\n",
        "\n### 8. {}\n",
        "\n## 决策 8：{}\n",
        "| 8 | {} |\n",
    ],
)
def test_two_entries_that_take_one_number_are_left_to_git(entry):
    base = "# Decisions\n" + entry.format("old").replace("8", "7").replace("12", "11")
    assert merged("facts", base, base + entry.format("cache"), base + entry.format("export")) is None


def test_a_conflict_that_remains_has_the_markers_asked_for():
    same = "- a\r\n- b\r\n- c\r\n- d\r\n"
    versions = (f"- p is 0\r\n{same}", f"- p is 1\r\n{same}- x\r\n", f"- p is 2\r\n{same}- y\r\n")
    conflict = "<<< ours\r\n- p is 1\r\n===\r\n- p is 2\r\n>>> theirs\r\n"
    expected = f"{conflict}{same}- x\r\n- y\r\n"
    assert merged("facts", *versions, markers=("--marker-size=3", *LABELS)) == (expected, False)


SHAPES = (
    *["- note {n}\n"] * 4,
    "- note {n}\n  more {n}\n",
    "- [2026-03-0{d} decision #{n}] 决定\n",
    "\n## 2026-03-0{d}\n\n",
    "\n### Topic {n}\n",
    "\nParagraph {n}.\n\n",
    "- Mistake: {n}\n- Why: haste\n",
    "| {n} | cell |\n",
    "\n```\n# code {n}\n```\n",
    "- \udcff {n}\n",
    "- ok\n",
    "\n---\n\n",
)


def edited(rng, pieces, edits):
    pieces = list(pieces)
    for _ in range(edits):
        at = rng.choice([len(pieces), rng.randint(0, len(pieces))])
        new = rng.choice(SHAPES).format(n=rng.randrange(10**6), d=rng.randint(1, 4))
        pieces[at : at + (rng.random() < 0.3)] = [new] * (rng.random() < 0.85)
    return pieces


def written(rng, pieces, end):
    text = "".join(pieces).replace("\n", end)
    return (text.rstrip() if rng.random() < 0.2 else text).encode(errors="surrogateescape")


def test_a_clean_merge_of_gits_is_ours_and_no_added_line_is_lost(tmp_path):
    rng = random.Random(1)
    outcomes = Counter()
    for _ in range(300):
        file = document("", rng.choice(["notes", "diary", "lessons", "handoff"])).file
        start = edited(rng, [], rng.randint(0, 12))
        end = rng.choice(["\n", "\n", "\r\n"])
        versions = Versions(*(written(rng, edited(rng, start, edits), end) for edits in (2, 0, 2)))
        for name, data in versions._asdict().items():
            (tmp_path / name).write_bytes(data)
        gits = subprocess.run(["git", "merge-file", "--stdout", *versions._fields], capture_output=True)
        result = merge(file, versions)
        if gits.returncode == 0:
            assert result == (gits.stdout, True)
            outcomes["git"] += 1
        elif result:
            for side in (versions.ours, versions.theirs):
                added = set(side.splitlines()) - set(versions.base.splitlines())
                assert added - set(result.data.splitlines()) <= {b""}
            outcomes["settled"] += result.is_clean
    assert min(outcomes["git"], outcomes["settled"]) > 40, outcomes
