"""What was removed comes back whole, though its lines stand in other entries too."""

import random
from codecs import BOM_UTF8

import pytest

from memwatchd.store import events
from memwatchd.store.changes import Target
from memwatchd.store.undo import undo
from memwatchd.text.edits import Edit, apply, removal_traces, restore, reverse
from memwatchd.text.removals import find_removals

SHARED = [
    "- Severity: high\n",
    "- Status: open\n",
    "- Run this first:\n```sh\nmake clean\n\n# then\nmake\n```\n",
    "- Steps:\n  - back up\n  - migrate\n",
    "- Steps:\n  - back up\n  - restart\n",
    "\n| a | b |\n|---|---|\n| 1 | 2 |\n",
    "\n### Why\n\nNobody checked.\n",
]


def lesson(title, command):
    return f"\n## {title}\n- Severity: high\n- Run this first:\n```sh\n{command}\n```\n"


def sections(rng, *, distinct):
    """Sections as lists of their parts, of which only the titles can differ from all the others."""
    titles = [f"Lesson number {n if distinct else n % 2}" for n in range(rng.randint(2, 7))]
    return [[f"\n## {title}\n", *rng.choices(SHARED, k=rng.randint(1, 4))] for title in titles]


def text_of(parts):
    return ("# Lessons\n" + "".join(map("".join, parts))).encode()


def without_one(rng, parts):
    parts = [list(section) for section in parts]
    section = rng.choice(parts)
    if rng.random() < 0.5:
        section.clear()
    else:
        del section[rng.randrange(1, len(section))]
    return parts


def put_back(traces, data):
    return apply(data, "undo", reverse(data, traces))[0]


def outside_edit(before, now):
    return removal_traces(now, find_removals(before, now))


SAVED_AS = {
    "plain": lambda data: data,
    "by Notepad": lambda data: BOM_UTF8 + data.replace(b"\n", b"\r\n"),
    "with no last line end": lambda data: data.rstrip(b"\n"),
}


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_any_deletions_are_undone_to_the_same_bytes(saved):
    for seed in range(300):
        rng = random.Random(seed)
        parts = sections(rng, distinct=seed % 2)
        left = without_one(rng, parts)
        if seed % 3 == 0:
            left = without_one(rng, list(filter(lambda section: section[1:], left)) or parts)
        before, now = saved(text_of(parts)), saved(text_of(left))
        assert put_back(outside_edit(before, now), now) == before, seed
        assert restore(before, now) == before, seed


@pytest.mark.parametrize("by_us", [True, False])
def test_a_section_comes_back_in_its_place_after_later_edits(by_us):
    for seed in range(400):
        rng = random.Random(seed)
        parts = sections(rng, distinct=True)
        gone = rng.choice(parts)
        others = [section for section in parts if section is not gone]
        before, now = text_of(parts), text_of(others)
        start = len(text_of(parts[: parts.index(gone)]))
        edit = Edit(start, start + len(before) - len(now), b"", sure=False)
        traces = apply(before, "forget", [edit])[1].traces if by_us else outside_edit(before, now)
        for number in range(rng.randint(1, 3)):
            section = rng.choice(others)
            section.insert(rng.randint(1, len(section)), rng.choice([f"- Later {number}\n", *SHARED[:3]]))
        count = 0 if gone is parts[0] else seed % 4 * 9  # Under the title, either order would be right.
        above = [[f"\n## Later lesson {n}\n", *rng.choices(SHARED, k=3)] for n in range(count)]
        assert put_back(traces, text_of(above + others)) == text_of(above + parts), seed


FIRST, SECOND, THIRD = lesson("Rebooted", "drain"), lesson("Migrated", "pg_dump"), lesson("Tagged", "git log")


@pytest.mark.parametrize(
    "now",
    [FIRST + THIRD, FIRST + "- Also: wait\n", FIRST.replace("drain", "cordon"), THIRD],
    ids=["replaced by a like one", "the one above has grown", "the one above has changed", "all is new"],
)
def test_an_edit_that_also_writes_mixes_no_lessons(now):
    back = put_back(outside_edit((FIRST + SECOND).encode(), now.encode()), now.encode()).decode()
    assert SECOND.strip() in back
    assert now.strip().replace("cordon", "drain\ncordon") in back.replace(SECOND.lstrip(), "").replace(
        "\n\n\n", "\n\n"
    )


@pytest.mark.parametrize("by_us", [True, False])
def test_a_lesson_finds_its_place_though_both_neighbours_are_reworded(by_us):
    def reworded(text):
        return text.replace(b"drain", b"cordon").replace(b"Tagged", b"Released")

    before, now = (FIRST + SECOND + THIRD).encode(), (FIRST + THIRD).encode()
    edit = Edit(len(FIRST), len(FIRST + SECOND), b"", sure=False)
    traces = apply(before, "forget", [edit])[1].traces if by_us else outside_edit(before, now)
    assert put_back(traces, reworded(now)) == reworded(before)


def test_a_new_title_or_a_move_removes_no_lines_under_it():
    body = "".join(f"- Fact {number}\n" for number in range(5))
    assert [r.text for r in find_removals(f"# Old\n{body}".encode(), f"# New\n{body}".encode())] == [
        b"# Old\n"
    ]
    moved = find_removals((FIRST + SECOND + THIRD).encode(), (THIRD + FIRST).encode())
    assert b"".join(removal.text for removal in moved).strip() == SECOND.strip().encode()


def test_a_wipe_is_undone_without_doubling_what_was_left():
    before, later = (FIRST + SECOND + THIRD).encode(), b"- Also: wait\n"
    assert restore(before, THIRD.encode() + later) == before + later


@pytest.mark.parametrize("extra", ["", "- Never run: `rm -rf data`\n"], ids=["saved", "dropped"])
@pytest.mark.parametrize("title", ["# Lessons\n", "# Never revert\n"])
def test_each_record_of_an_outside_edit_gives_the_same_bytes(box, db, home, title, extra):
    rest = "\n## Forgot the changelog\n- Write it before tagging, and have it read by someone else first.\n"
    before = title + FIRST + SECOND + extra + THIRD + rest
    listing = box.listing()
    target = Target(db, home / "state", listing.project, listing.file_at(box.memory / "mistakes.md"))
    for edits in (True, False):
        for text in (before, title + FIRST + THIRD + rest):
            box.write("mistakes.md", text)
            box.visit("mistakes.md")
        for event in events.latest(db, None, 1, edits=edits):
            if event.kind != "undo":
                undo(target, event)
                assert box.read("mistakes.md") == before
