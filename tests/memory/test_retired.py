"""A mark covers the text that was judged, and nothing that is put under it later."""

import pytest
from support import document

from memwatchd.memory.retired import retired_lines, write_coverage, write_mark

MARK = write_mark("2026-03-04", "shipped")
SECTION = "- old a\n- old b\n  - old c\n\n### Old\n\nAn old line.\n\n```\nold()\n```\n"


def coverage(text):
    outline = document(text).agent_outline
    return write_coverage(outline, outline.lines)


def current(text):
    """The lines that are not retired, which must be the same with the secrets masked and without."""
    parsed = document(text)
    retired = retired_lines(parsed.outline)
    assert retired == retired_lines(parsed.agent_outline)
    return [line.text for line in parsed.outline.lines if line.raw.strip() and line.start not in retired]


def retired_section(body=SECTION):
    covers = coverage(f"## Next\n{body}")
    return f"## Next\n\n> {MARK}{covers}\n\n{body}"


def test_a_section_is_retired_whole_with_its_headings():
    assert current(retired_section() + "\n## Other\n- stays\n") == ["## Other", "- stays"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("- old a\n", "- new\n- old a\n", ["- new"]),
        ("- old b\n", "- new\n- old b\n", ["- new"]),
        ("- old b\n", "- old a\n- old b\n", ["- old a"]),
        ("- old a\n", "- old a, reworded\n", ["- old a, reworded"]),
        ("  - old c\n", "  - old c\n  - new\n", ["- old b", "  - old c", "  - new"]),
        ("old()\n```\n", "old()\n```\n\n- new\n", ["### Old", "- new"]),
        ("old()\n```\n", "old()\n```\n\n### New\nnew\n", ["### New", "new"]),
    ],
    ids=["first", "between", "again", "reworded", "nested", "appended", "a subsection"],
)
def test_what_is_written_under_a_mark_later_is_current_with_its_headings(old, new, expected):
    assert current(retired_section().replace(old, new)) == ["## Next", *expected]


def test_a_formatter_a_deletion_and_another_verdict_bring_nothing_back():
    text = retired_section().replace("- old a", f"* {MARK} **old** a").replace("An old", "An\nold")
    assert current("\ufeff" + text.replace("- old b\n  - old c\n", "").replace("\n", "\r\n")) == []


def test_a_label_and_a_paragraph_take_in_nothing_that_is_appended():
    for text, added in (("Left:\n- old\n", "- new\n"), ("It is old.\n", "This is new.\n")):
        marked = f"{MARK}{coverage(text)} {text}"
        assert (current(marked), current(marked + added)[-1]) == ([], added.strip())


def test_the_list_says_nothing_of_a_secret():
    first, second = (f"- The password: {value}\n- old\n" for value in ("Uq7vT2mXp9Lk4RbW", "Hx7Rq2Vn9Kc4Wd"))
    assert coverage(first) == coverage(second)
    assert current(retired_section(first)) == []


def test_a_mark_without_a_list_spares_only_what_is_dated_since():
    assert current(f"## Next\n> {MARK}\n\n- old\n- 2026-03-05 new\n") == ["## Next", "- 2026-03-05 new"]
