"""Telling a file with notes from a template."""

import pytest

from memwatchd.memory.templates import is_unfilled

PARTS = "<done>\n{}\n</done>\n\n<next_action>\n{}\n</next_action>\n"


def test_notes_between_tags_are_briefed(box):
    box.write("HANDOFF.md", PARTS.format("- Login works.", "Write the export."))
    assert "<next_action>\nWrite the export." in box.cli("context")


@pytest.mark.parametrize("text", [PARTS.format("", ""), PARTS.format("[What is done]", "<step>"), "<goal>\n"])
def test_tags_around_nothing_or_placeholders_are_a_template(text):
    assert is_unfilled(text.encode())
