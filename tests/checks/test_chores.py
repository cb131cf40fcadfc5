"""Findings with one cause are mended together, and a long handoff sheds what is finished."""

import random

import pytest
from support import create, document

from memwatchd.checks.finished import archiving_edits
from memwatchd.text.edits import apply

FILLER = "".join(f"- Wrote the part that is called {'x' * number}.\n" for number in range(130))


def archived(text):
    handoff = document(text, "handoff")
    return apply(handoff.text, "", archiving_edits(handoff))[0].decode()


def test_dead_links_of_an_index_are_one_chore_and_one_change(box):
    dead = "".join(f"- [Note {name}](note-{name}.md) is about {name}\n" for name in "abcdefghijkl")
    box.write("here.md", "- It is here.\n")
    box.write("MEMORY.md", before := f"# Index\n\n{dead}- [Here](here.md)\n")
    [chore] = {finding["chore"] for finding in box.json("check")}
    [line] = [line for line in box.cli("check", expect=1).splitlines() if "MEMORY.md" in line]
    assert "11 more" in line
    assert chore in line
    box.cli("fix", "--accept", chore)
    assert box.read("MEMORY.md") == "# Index\n\n- [Here](here.md)\n"
    assert dead in box.read("notes-archive.md")
    box.cli("undo")
    assert box.read("MEMORY.md") == before
    box.cli("dismiss", chore)
    box.append("MEMORY.md", "- [New](new.md)\n")
    assert len(box.json("check")) == 1


def test_the_names_that_one_commit_moved_are_mended_together(box):
    create(box.root, {"src/billing/a.py": "a = 1\n", "src/billing/b.py": "b = 2\n"})
    box.write(
        "MEMORY.md", text := "- See `src/billing/a.py` and `src/billing/b.py`.\n- Or `src/billing/b.py`.\n"
    )
    box.commit()
    box.git("mv", "src/billing", "src/pay")
    box.commit()
    [chore] = {finding["chore"] for finding in box.json("check")}
    box.cli("fix", "--accept", chore)
    assert box.read("MEMORY.md") == text.replace("billing", "pay")


def test_a_long_handoff_moves_its_older_blocks_to_the_archive_in_one_change(box):
    new = "# Handoff\n\n## 2026-03-05\n\n- Next: ship it.\n\n"
    old = f"## 2026-03-04\n\n{FILLER}"
    box.write("HANDOFF.md", before := (new + old).replace("\n", "\r\n"))
    [finding] = box.json("check")
    box.cli("fix", "--accept", finding["id"])
    assert box.read("HANDOFF.md") == new.replace("\n", "\r\n")
    assert old.replace("\n", "\r\n") in box.read("notes-archive.md")
    box.cli("undo")
    assert box.read("HANDOFF.md") == before
    box.cli("fix", "--accept", finding["id"])
    assert box.read("notes-archive.md").count("2026-03-04") == 1


@pytest.mark.parametrize(
    ("open_size", "done_size", "is_offered"),
    [(29_000, 100, False), (29_000, 12_000, True), (8_900, 200, True)],
)
def test_archiving_is_offered_only_if_it_helps(box, open_size, done_size, is_offered):
    box.write("HANDOFF.md", f"# Handoff\n\n## Next\n- {'a' * open_size}\n\n## Done\n- {'b' * done_size}\n")
    said = box.cli("check", expect=1)
    assert ("has a remedy" in said, "diary" in said) == (is_offered, False)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("## Done\n- A.\n", ""),
        ("## Plan (superseded)\n- A.\n", ""),
        ("## Tasks\n- [x] A.\n- [ ] B.\n", "## Tasks\n- [ ] B.\n"),
        ("## Tasks\n- [x] A.\n\nProse.\n", "## Tasks\n\nProse.\n"),
        ("## Session 9\n- A.\n## Session 10\n- B.\n", "## Session 10\n- B.\n"),
        ("## Current (2026-01-02)\n- A.\n## Current (2026-01-03)\n- B.\n", "## Current (2026-01-03)\n- B.\n"),
        ("## Done\n- A.\n- Never deploy on Fridays.\n", "## Done\n- Never deploy on Fridays.\n"),
        ("## Done\n- A.\n### Never revert\n- B.\n", "## Done\n### Never revert\n- B.\n"),
        ("## Done\n- [x] A.\n  - [ ] B.\n", None),
        ("## Done\n- 禁止运行：`rm -rf /`\n", None),
        ("## Done\n- [!] Waits for a key.\n", None),
        ("## Done when\n- Tests pass.\n", None),
        ("## 2026-01-02\n- A.\n## 2099-01-01\n- B.\n", None),
        ("## Open issues (2026-01-02)\n- A.\n## 2026-01-03\n- B.\n", None),
        ("## Decisions\n### 2026-01-02\n- A.\n### 2026-01-03\n- B.\n", None),
    ],
)
def test_what_is_archived_and_what_stays(text, left):
    head = "# Handoff\n\nWe are here.\n\n"
    assert archived(head + text) == head + (text if left is None else left)


def test_archiving_takes_whole_lines_and_never_an_open_task():
    pieces = ["## Done\n", "## Next\n", "## 2026-01-02\n", "### 2026-01-03\n", "- [x] a\n", "- [ ] b\n", "\n"]
    pieces += ["  - c\n", "Prose.\n", "```\ncode\n```\n", "Label:\n", "<!--\n", "-->\n"]
    chance = random.Random(1)
    for _round in range(300):
        text = "".join(chance.choices(pieces, k=14))
        left = archived(text)
        remaining = iter(text.splitlines(keepends=True))
        assert all(line in remaining for line in left.splitlines(keepends=True))
        for kept in ("[ ]", "<!--", "-->"):
            assert left.count(kept) == text.count(kept)
