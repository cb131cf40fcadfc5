"""A file's entries, their ids, and the lines that an agent may see."""

from pathlib import Path

import pytest

from memwatchd.memory.document import Document
from memwatchd.memory.plan import RepairOptions
from memwatchd.memory.rules import carries_rule, read_rules
from memwatchd.project.listing import MemoryFile


def document(text, role="facts"):
    file = MemoryFile(Path("MEMORY.md"), "MEMORY.md", role)
    return Document(file, text.encode(), RepairOptions(["[auto]"], ()))


def test_entries_keep_the_ids_that_people_have_stored():
    facts = (
        "# Facts\n\n**Staging:**\n\n- Snapshot first.\n\n**Production:**\n\n- Snapshot first.\n\n"
        "## Other\n- Snapshot first.\n- [2026-03-04 decision #3f2a9c] We use pnpm.\n\n```sh\nls\n\n# Empty\n"
    )
    lessons = "# Lessons\n- Be brief.\n\n## Lost data\n### Problem\nNo backup.\n### Fix\nMake one.\n"
    assert [entry.id for entry in document(facts).entries] == [
        "20393064",
        "19763f52",
        "05c9c22a",
        "26b3bad2",
        "0860261a",
        "3f2a9c",
        "7ebf246d",
        "9b453ece",
    ]
    assert [entry.id for entry in document(lessons, "lessons").entries] == ["ca75875b", "847e98d8"]


def test_an_entry_knows_its_headings_and_its_label():
    label, item = document("Facts\n=====\n\nProduction:\n- The host is p1.\n").entries
    assert label.text == "Production:"
    assert [line.text for line in item.headings] == ["Facts"]
    assert [line.text for line in item.titles] == ["Facts", "Production:"]


def test_an_underlined_heading_begins_a_lesson():
    text = "Lost data\n---------\nMistake: no backup.\n\nSlow build\n----------\nMistake: no cache.\n"
    assert [(entry.number, len(entry.lines)) for entry in document(text, "lessons").entries] == [
        (1, 3),
        (5, 3),
    ]


def test_a_file_that_hides_nothing_is_parsed_once():
    plain = document("# Facts\n- a\n")
    assert plain.agent_outline is plain.outline


def test_below_an_open_fence_lines_keep_their_offsets_and_marked_ones_are_hidden():
    parsed = document("```sh\nls\n\n- [auto] ping\n- kept\n")
    assert [entry.text for entry in parsed.entries] == ["\\```sh\nls", "- kept"]
    assert [parsed.data[start:end] for start, end in parsed.spans(parsed.entries[1])] == [b"- kept\n"]


@pytest.mark.parametrize(
    ("above", "holds"),
    [
        ("Archive\n-------\n", False),
        ("**Examples**\n", False),
        ("Example:\n\n", False),
        ("**Production:**\n", True),
        ("## Archive\n\nRules\n-----\n", True),
        ("<!--\n## Example\n-->\n", True),
    ],
)
def test_a_rule_under_an_example_or_an_archive_does_not_hold(above, holds):
    parsed = document(f"{above}- Never run: `npm install`\n")
    assert any(not rule.flaw for _, rule in read_rules(parsed)) == holds
    assert carries_rule(parsed.entries[-1]) == holds
