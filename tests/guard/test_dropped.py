"""Entries that were meant to last, and text that a placeholder has replaced."""

import os

import pytest
from support import YESTERDAY

SCORING = "- The scoring change stays, because finance depends on its rounding.\n"
CACHE = "- 缓存键必须包含租户编号。\n"
REST = "\n## Open\n\n- Which queue takes the export?\n- Who reviews the refunds above the limit?\n"


def edit(box, before, after, name="HANDOFF.md"):
    box.write(name, before)
    box.visit(name)
    box.write(name, after)
    return box.visit(name).findings


@pytest.mark.parametrize(
    "title", ["## Never revert", "### 绝对不能回退的改动", "**Do not change:**", "Never revert\n---"]
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_dropped_entry_is_reported_until_it_is_back(box, title, end):
    before, after = (
        f"{title}\n\n{entries}{REST}".replace("\n", end) for entries in (SCORING + CACHE, SCORING)
    )
    (finding,) = edit(box, before, after)
    assert (finding.kind, finding.quote) == ("dropped", CACHE.strip())
    assert box.visit("HANDOFF.md", "check").findings == [finding]
    box.cli("undo", finding.params["event"])
    assert (box.read("HANDOFF.md"), box.visit("HANDOFF.md", "check").findings) == (before, [])


def test_a_rewritten_handoff_gets_the_section_back_with_its_heading(box):
    (finding,) = edit(box, f"## Never revert\n\n{SCORING}{CACHE}{REST}", "# Today\n\n- All new.")
    box.cli("undo", finding.params["event"])
    assert box.read("HANDOFF.md") == f"# Today\n\n- All new.\n\n## Never revert\n\n{SCORING}{CACHE}"


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("Never revert:\n", "\nOther things:\n- The logo is blue.\n"),
        (f"## Never revert\n\n**Backend:**\n{SCORING}", "\n### Why\n\n- An audit found it.\n"),
    ],
    ids=["under a label that has lost its list", "above a subheading"],
)
def test_an_entry_comes_back_in_its_place(box, above, below):
    (finding,) = edit(box, above + CACHE + below + REST, above + below + REST)
    box.cli("undo", finding.params["event"])
    assert box.read("HANDOFF.md") == above + CACHE + below + REST


@pytest.mark.parametrize(
    "after",
    [
        f"## Never revert\n\n{SCORING}",
        f"## Never revert\n\n* The scoring change stays,\n  as finance depends on its rounding.\n{REST}",
        f"{REST}\n## Keep\n\n{SCORING}",
    ],
    ids=["another section", "reworded", "moved"],
)
def test_other_edits_are_not(box, after):
    assert edit(box, f"## Never revert\n\n{SCORING}{REST}", after) == []


def test_nor_is_a_move_to_another_file_or_a_checkout(box):
    box.write("MEMORY.md", SCORING)
    assert edit(box, f"## Never revert\n\n{SCORING}{REST}", REST) == []
    box.commit()
    os.utime(box.root / ".git/index", (YESTERDAY, YESTERDAY))
    assert edit(box, f"## Never revert\n\n{CACHE}{REST}", REST) == []


def test_the_text_behind_a_placeholder_comes_back_in_its_place(box):
    head = f"# Memory\n{REST}{SCORING}"
    (finding,) = edit(box, head + CACHE, f"{head}- New.\n\n[... the rest is unchanged ...]\n", "MEMORY.md")
    assert (finding.kind, finding.code) == ("debris", "elided")
    box.cli("undo", finding.params["event"])
    assert (box.read("MEMORY.md"), box.json("check")) == (f"{head}- New.\n\n{CACHE}", [])


LESSON = "## Broke the lock file\n- Instead: use pnpm\n- Never run: `npm install`, `npm i`\n"


@pytest.mark.parametrize(
    "left", ["", "\n## Broke the lock file\n- Instead: use pnpm\n"], ids=["the entry", "its line"]
)
def test_a_rule_that_an_edit_removes_is_reported(box, left):
    kept = f"# Mistakes\n{REST}{SCORING}"
    (finding,) = edit(box, f"{kept}\n{LESSON}", kept + left, "mistakes.md")
    assert (finding.kind, finding.code) == ("dropped", "rule")
    box.cli("undo")
    assert (box.read("mistakes.md"), box.json("check")) == (f"{kept}\n{LESSON}", [])


@pytest.mark.parametrize("command", [["forget"], ["remember", "npm is fine.", "--replaces"]])
@pytest.mark.parametrize("by_agent", [True, False])
def test_a_rule_that_the_agent_lifts_through_us_is_reported(box, command, by_agent):
    (entry,) = box.json("remember", "We use pnpm.", "--never-run", "npm install")
    box.cli(*command, entry["id"], env=os.environ | ({"CLAUDECODE": "1"} if by_agent else {}))
    findings = box.json("check")
    assert [(f["kind"], "`npm install`" in f["message"]) for f in findings] == [("dropped", True)] * by_agent
    if by_agent:
        box.cli("fix", "--accept", findings[0]["id"])
        assert [rule["text"] for rule in box.json("status")[1]["rules"]] == ["npm install"]


def test_the_briefing_mentions_an_open_loss_and_a_conflict_copy(box):
    box.write("HANDOFF (conflicted copy).md", SCORING)
    edit(box, f"## Never revert\n\n{SCORING}{REST}", REST)
    text = box.cli("context")
    assert "memory/HANDOFF.md has lately lost text" in text
    assert "memory/HANDOFF.md has a sync tool's conflict copy" in text


def test_an_entry_is_missed_though_its_neighbour_reads_much_the_same(box):
    entry = "- The change that rounds each invoice is commit {}.\n".format
    (finding,) = edit(
        box, f"## Never revert\n\n{entry('a1')}{entry('b2')}", f"## Never revert\n\n{entry('a1')}"
    )
    assert "b2" in finding.quote
