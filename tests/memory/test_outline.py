"""The tree of a file's sections and blocks."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memwatchd.memory.outline import Section, outline_of, read_outline

SPELLINGS = {
    "plain": lambda text: text.encode(),
    "crlf and bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}


def shape(section):
    """Return a section's children: a block as its text, and a section as {name: children}."""
    return [
        {child.name: shape(child)}
        if isinstance(child, Section)
        else "\n".join(line.text for line in child.lines)
        for child in section.children
    ]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# A\none\n### B\n- two\n## C\n", [{"A": ["one", {"B": ["- two"]}, {"C": []}]}]),
        ("Facts\n=====\n- a\n\nArchive\n---\n- b\n", [{"Facts": ["- a", {"Archive": ["- b"]}]}]),
        (
            "**Staging:**\n\n- a\n- b\n\nProduction:\n1. c\n",
            [{"Staging": ["- a", "- b"]}, {"Production": ["1. c"]}],
        ),
        ("**Hosts**\n- a\n\nLater.\n- b\n", [{"Hosts": ["- a"]}, "Later.", "- b"]),
        ("生产环境：\n- a\n## B\n- b\n", [{"生产环境": ["- a"]}, {"B": ["- b"]}]),
        ("Some words.\nHosts:\n- a\n", [{"Hosts": ["- a"]}]),
        ("Hosts:\n\nNone yet.\n", ["Hosts:", "None yet."]),
        ("- a:\n  - b\n\n  c\n- d\n", ["- a:\n  - b\n\n  c", "- d"]),
        ("Run:\n\n```\n# no heading\n```\n", ["Run:\n\n```\n# no heading\n```"]),
        ("2026-03-04 one\n2026-03-05 two\n", ["2026-03-04 one", "2026-03-05 two"]),
        (
            "- [2026-03-04 progress #abc] Left:\n- a\n- b\n\n- c\n",
            ["- [2026-03-04 progress #abc] Left:\n- a\n- b", "- c"],
        ),
        ("---\nname: x\n---\n# A\n", ["---\nname: x\n---", {"A": []}]),
        ("```sh\nls\n\n## New\n- a\n", ["```sh\nls", {"New": ["- a"]}]),
        ("## A\n<!--\n# Example\n- a\n-->\n- b\n", [{"A": ["<!--", {"Example": ["- a", "-->"]}, "- b"]}]),
    ],
)
def test_the_tree(text, expected, spelling):
    assert shape(read_outline(SPELLINGS[spelling](text)).root) == expected


@pytest.mark.parametrize(
    "text",
    [
        "We moved to pnpm.\n---\n",
        "**Updated** today\n---\n",
        "Status: done\n---\n",
        "Never run: `npm install`\n------------------------\n",
        "[auto] restarted\n=====\n",
        "First line\nsecond line\n-----\n",
        "- An item\n-----\n",
        "<<<<<<< ours\n- a\n\nOurs\n=======\nTheirs\n>>>>>>> theirs\n",
        "```\n\nTitle\n=====\n```\n",
    ],
)
def test_a_row_of_marks_does_not_always_make_a_heading(text):
    assert read_outline(text.encode()).sections == []


def test_a_section_knows_its_span_and_the_titles_above_it():
    data = b"# Facts\n\n**Staging:**\n\n- a\n\n**Production:**\n\n- a\n\n\n# Other\n"
    outline = read_outline(data)
    facts, _, production, _ = outline.sections
    assert data[production.start : production.end] == b"**Production:**\n\n- a\n\n\n"
    assert data[production.start : production.text_end] == b"**Production:**\n\n- a\n"
    (item,) = production.children
    assert [line.text for line in item.titles] == ["# Facts", "**Production:**"]
    assert outline.sections_over(item.lines[0]) == (facts, production)
    assert outline.sections_over(production.title) == (facts,)


def test_a_block_has_its_own_date_or_its_sections():
    text = "## March 4, 2026\n- a\n- 14:05 b\n- 2026-03-06 c\n- Due on 2026-09-09\n\n**2026-03-07:**\n- d\n"
    items = [block for block in read_outline(text.encode()).blocks if block.syntax == "item"]
    assert [(item.date, item.time) for item in items] == [
        ("2026-03-04", None),
        ("2026-03-04", "14:05"),
        ("2026-03-06", None),
        ("2026-03-04", None),
        ("2026-03-07", None),
    ]


@pytest.mark.parametrize("field", ["- **Date:** 2026-03-04", "Decided: 4 March 2026", "日期：2026年3月4日"])
@pytest.mark.parametrize("heading", ["# 3. Use Postgres", "## Lost the cache"])
def test_a_date_field_dates_its_heading(heading, field):
    assert read_outline(f"{heading}\n\n{field}\n".encode()).sections[0].date == "2026-03-04"


def test_a_sentence_with_a_date_is_no_date_field():
    assert read_outline(b"## Freeze\nWhen we reach 2026-03-04, stop.\n").sections[0].date is None


def test_comments_fences_and_front_matter():
    data = b"---\na: <!--\n---\n`<!--` is code\nx <!-- one\ntwo --> y\n```\n<!--\n```\n~~~\n<!-- open\nrest\n"
    outline = read_outline(data)
    comments = [(data[comment.start : comment.end], comment.is_closed) for comment in outline.comments]
    assert comments == [(b"<!-- one\ntwo -->", True), (b"<!-- open\nrest\n", False)]
    assert [line.number for line in outline.lines if outline.is_commented(line)] == [6, 11, 12]
    assert [line.number for line in outline.front_matter] == [1, 2, 3]
    assert [line.number for line in outline.lines if line.syntax == "fence"] == [7, 8, 9]
    assert [line.number for line in outline.open_fences] == [10]


def test_lines_under_a_heading_a_label_or_an_item():
    text = "## Old\n### Sub\n- a\n## New\nOld:\n- b\n  - c\n\nd\n- Old ones\n  - e\n    f\n- g\n"
    outline = read_outline(text.encode())
    under = outline.lines_under(lambda title: "Old" in title.text)
    found = [line.text.strip("#- ") for line in outline.lines if line.start in under]
    assert found == ["Sub", "a", "b", "c", "e", "f"]


PIECES = [
    *(b"# a", b"## 2026-03-04", b"###### b", b"#", b"Title", b"===", b"---", b"+++", b"**Label:**", b"Lead:"),
    *(
        b"- c",
        b"  - d",
        b"1. e:",
        b"    f",
        b"\tg",
        b"",
        b" ",
        b"> h",
        b"a | b",
        b"-|-",
        b"```",
        b"~~~",
        b"- ```",
    ),
    *(b"<!--", b"-->", b"<!-- i -->", b"<<<<<<< a", b"=======", b">>>>>>> b", b"\xef\xbb\xbf", b"\xff\0"),
    b"- [2026-03-04 progress #abc] Left:",
]
LINES = st.tuples(st.sampled_from(PIECES), st.sampled_from([b"\n", b"\n", b"\n", b"\r\n", b"\r", b""]))
FILES = st.lists(LINES.map(b"".join), min_size=4, max_size=30).map(b"".join) | st.binary(max_size=60)


def lines_in_tree(section):
    """Return the lines of every block under a section, and check that each section spans just its own."""
    own = list(section.head.lines)
    for child in section.children:
        own += lines_in_tree(child) if isinstance(child, Section) else child.lines
    assert written(own) == written(section.lines)
    return own


def written(lines):
    return [line for line in lines if line.syntax != "blank"]


@settings(max_examples=600, derandomize=True)
@given(FILES)
def test_on_any_bytes_each_line_is_accounted_for_once(data):
    outline = read_outline(data)
    assert b"".join(line.raw for line in outline.lines) == data.removeprefix(b"\xef\xbb\xbf")
    assert all(data[line.start : line.end] == line.raw for line in outline.lines)
    # The same must hold of what is left when lines are hidden from an agent.
    for tree in (outline, outline_of(outline.lines[::2])):
        assert written(lines_in_tree(tree.root)) == written(tree.lines)
        assert all(line in tree.block_at(line).lines for line in written(tree.lines))
        assert tree.lines_under(bool) <= {line.start for line in written(tree.lines)}
        assert all(block.titles == tuple(section.title for section in above) for block, above in tree.walk())
