"""A note's text, on its way to the page."""

import os
import re
import shlex
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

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
    assert "`ls | wc`" in note_html("| a | b |\n|---|---|\n| `ls | wc` |")
    assert "x\\|y" in note_html("| a |\n|---|\n| x\\|y |")


@given(st.lists(st.sampled_from([*"*_`~\\.<>&[]()!#|", "**", "__", "~~", "a", "中", " b", "&amp;"])))
def test_a_line_keeps_every_character(pieces):
    line = f"See {''.join(pieces)}"
    shown = unescape(re.sub("<[^>]*>", "", note_html(line)))
    assert shown.replace(" ", "") == line.replace(" ", "")


def test_a_list_keeps_its_numbers_and_a_fence_its_label():
    assert re.findall('value="(.*?)"', note_html("1. One.\n7. Seven.")) == ["1", "7"]
    assert "title=a.sh" in note_html("```sh title=a.sh\nls\n```")


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell's quoting")
def test_a_command_is_quoted_or_not_offered():
    name = "/it's $(here); `now`/我的\u3000项目\xa0"
    assert shlex.split(command_line("view", name)) == ["memwatchd", "view", name]
    assert command_line("view", "/two\nlines") is None
    assert command_line("view", "/a\u202eb") is None
