"""Whatever is forgotten, pruned or archived, the text that stays keeps its headings, labels and marks."""

import random

import pytest

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error
from memwatchd.memory.cutting import harmless_cuts
from memwatchd.memory.outline import read_outline
from memwatchd.notes.notebook import forget, open_notebook
from memwatchd.notes.prune import prune
from memwatchd.text.edits import Edit, apply

MARK = "[retired 2026-03-04: shipped]"
PARTS = ["## H{}", "# H{}", "U{}\n===", "U{}\n---", "L{}:", "- i{}", "  - n{}", "p{}", "---", "", "", ""]


def forget_gone(box):
    with open_notebook(find_app_dirs(), box.load()) as book:
        forget(book, next(entry.id for entry in book.entries() if "gone" in entry.text))


@pytest.mark.parametrize(
    "text",
    [
        "Always run:\n- make test\n\nThose below are gone for good.\n\n- make nuke\n",
        "Always run:\n- make test\n\nNever run, or it is gone:\n- make nuke\n",
        "**Always run**\r\n\r\nIt is gone.\r\n\r\n- make nuke",
        "- first\n\n<!-- memwatchd: never -->\n- gone\n- stays\n",
        "## API\n\nIt is gone.\n\nDeprecated: version 1.\n\n- stays\n",
    ],
    ids=["a paragraph between lists", "a label", "under a bold line", "under a comment", "above a mark"],
)
def test_forget_refuses_what_the_text_below_needs(box, text):
    box.write("MEMORY.md", text)
    with pytest.raises(Error, match=r"Edit memory/MEMORY\.md:\d"):
        forget_gone(box)
    assert box.read("MEMORY.md") == text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("below", ["Another paragraph.", "---"])
def test_forget_leaves_a_blank_line_where_two_lines_would_join(box, below, newline):
    box.write("MEMORY.md", before := newline.join(["Some words", "- gone", below, ""]))
    forget_gone(box)
    assert box.read("MEMORY.md") == before.replace("- gone", "")
    box.cli("undo")
    assert box.read("MEMORY.md") == before


def test_prune_keeps_an_underlined_heading_a_heading(box):
    below = "Never run\n=========\n- make nuke\n"
    box.write("MEMORY.md", f"Some words.\n## Old\n> {MARK}\n\n- gone\n\n{below}")
    with open_notebook(find_app_dirs(), box.load()) as book:
        list(prune(book, "0"))
    assert box.read("MEMORY.md") == f"Some words.\n\n{below}"


def test_a_handoffs_finished_item_stays_if_a_list_would_get_another_label(box):
    done = "".join(f"- [x] Step {number} of the move to the new host\n" for number in range(300))
    lists = "Always run:\n- make test\n\nRESOLVED: the rest are risky.\n\n- make nuke\n"
    box.write("HANDOFF.md", f"# Handoff\n\n{lists}\n## Work\n- [ ] Open\n{done}")
    (size,) = [finding["id"] for finding in box.json("check") if finding["kind"] == "size"]
    box.cli("fix", "--accept", size)
    assert box.read("HANDOFF.md") == f"# Handoff\n\n{lists}\n## Work\n- [ ] Open\n"


def test_no_cuts_change_what_any_other_line_is_or_stands_under():
    def readings(outline):
        return {
            line.text: (line.level, [title.text for title in block.titles])
            for block in outline.blocks
            for line in block.lines
            if line.text[-1:].isdigit()
        }

    made = 0
    for seed in range(600):
        chance = random.Random(seed)
        data = "".join(chance.choice(PARTS).format(number) + "\n" for number in range(14)).encode()
        outline = read_outline(data)
        wanted = [Edit(block.start, block.end, b"") for block in outline.blocks if chance.random() < 0.3]
        cuts = harmless_cuts(data, wanted)
        made += len(cuts)
        after = readings(read_outline(apply(data, "", cuts)[0]))
        assert after == {text: readings(outline)[text] for text in after}, seed
    assert made > 500
