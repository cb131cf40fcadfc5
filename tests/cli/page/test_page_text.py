"""A note's text, on its way to the page."""

import os
import shlex

import pytest

from memwatchd.cli.page.html import command_line, note_html, visible


@pytest.mark.parametrize("hidden", ["\u202e", "\u200f", "\u200b", "\u200d", "\x1b", "\U000e0041", "\udc80"])
def test_a_hidden_character_is_escaped(hidden):
    assert visible(f"one\na{hidden}b") == f"one\na{ascii(hidden)[1:-1]}b"


@pytest.mark.parametrize("text", ["👩\u200d💻", "⚠\ufe0f", "1\ufe0f\u20e3", "🏳\ufe0f\u200d🌈", "می\u200cروم"])
def test_emoji_and_persian_are_left_whole(text):
    assert visible(f"a {text} b") == f"a {text} b"


def test_a_table_loses_no_cell():
    assert "<td>one</td>" in note_html("| a |\n|---|\n| one |")
    assert "extra" in note_html("| a |\n|---|\n| one | extra |")


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell's quoting")
def test_a_command_is_quoted_or_not_offered():
    name = "/it's $(here); `now`"
    assert shlex.split(command_line("view", name)) == ["memwatchd", "view", name]
    assert command_line("view", "/two\nlines") is None
    assert command_line("view", "/a\u202eb") is None
