"""The structure of a memory file: a tree of sections and blocks. Whatever needs it walks this tree.

    # Facts                 a section, headed by a `#` or an underlined heading
    We deploy on Fridays.       a block
    **Production:**             a section, headed by a label, which owns just the list under it
    - The host is p1.               a block

Every line that is not blank belongs to exactly one block, and a section's head is a block too.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from memwatchd.memory.blocks import block_ranges, is_tagged, opening_stamp
from memwatchd.memory.tags import read_tags
from memwatchd.text.dates import find_date, find_time
from memwatchd.text.markdown import (
    PROSE,
    Comment,
    Line,
    Syntax,
    find_comments,
    find_conflicts,
    read_lines,
)

_MAX_OPEN_FENCES = 3  # Each costs one more reading of the file.
_LONGEST_UNDERLINED_TITLE = 80
_UNDERLINE = rb"(?:={3,}+|-{3,}+)\s*+"
_NEVER_A_TITLE = r"^[\[<]|`|^[-=*_]*+$"  # A log line, HTML, code, or another divider.
# People also put `---` right under a sentence or a field, and mean only a divider.
_SENTENCE_OR_FIELD = r"^[*_]|[:：]|[.!?,;。！？，；]$"
_ALL_BOLD = r"\s*+(?:[-*+] ++)?(?:\*\*[^*]++\*\*|__[^_]++__)"
_DATE_FIELD = re.compile(r"(?i)\W*+(?:date|decided|logged|when|日期|时间|時間)[*_ ]*+[:：|*].{0,40}")
_DATE_FIELD_REACH = 7  # Lines under the heading.
_start_of = attrgetter("start")


class Block(NamedTuple):
    """A top-level list item with all that is nested in it, a paragraph with its code, or a heading."""

    lines: list[Line]
    """The first and the last are not blank."""
    titles: tuple[Line, ...]
    """The headings and the label above it, outermost first."""
    date: str | None
    """The day that it opens with, or else its section's, as 2026-03-04."""
    time: str | None

    @property
    def start(self) -> int:
        return self.lines[0].start

    @property
    def end(self) -> int:
        return self.lines[-1].end

    @property
    def syntax(self) -> Syntax:
        return self.lines[0].syntax


class Section:
    """A heading or a label, with what stands under it. The root has no head, and holds the whole file."""

    def __init__(self, head: Block, level: int) -> None:
        self.head = head
        """The heading with its underline, or the paragraph that ends in the label."""
        self.level = level
        """From 1 to 6 for a heading, and 0 for a label and the root."""
        self.is_label = not level and bool(head.lines)
        self.titles = head.titles
        """The headings above it, outermost first."""
        self.date = head.date
        self.time = head.time
        self.children: list[Block | Section] = []
        self.lines: list[Line] = []
        """From its head to whatever follows it, so with any blank lines at its end."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Section) and self.head == other.head

    def __hash__(self) -> int:
        return hash(tuple(self.head.lines))

    @property
    def title(self) -> Line:
        """The line of its heading or label."""
        return self.head.lines[-1] if self.is_label else self.head.lines[0]

    @cached_property
    def name(self) -> str:
        """The words of its title, without heading marks, emphasis or a closing colon."""
        words = self.title.text.strip().lstrip("#")
        return words.lstrip("*_ \t").rstrip("*_:： \t")

    @property
    def start(self) -> int:
        return self.lines[0].start if self.lines else 0

    @property
    def end(self) -> int:
        return self.lines[-1].end if self.lines else 0

    @property
    def text_end(self) -> int:
        """The offset just past its last line that is not blank."""
        written = (line.end for line in reversed(self.lines) if line.syntax != "blank")
        return next(written, self.start)


class Outline:
    """One file's lines, blocks and sections. `read_outline` and `outline_of` make one."""

    def __init__(self, lines: list[Line], open_fences: list[Line]) -> None:
        self.lines = lines
        self.open_fences = open_fences
        """The lines that open a fence which never closes. They are read as text."""
        self.comments = list(find_comments(lines))

    @cached_property
    def _tree(self) -> "_Tree":
        """It is built when first wanted, since many readers need only the lines."""
        return _Tree(self)

    @property
    def root(self) -> Section:
        return self._tree.root

    @property
    def sections(self) -> list[Section]:
        """All but the root, in the file's order."""
        return self._tree.sections

    @property
    def blocks(self) -> list[Block]:
        """All of them, the heads of sections too, in the file's order."""
        return self._tree.blocks

    @property
    def front_matter(self) -> list[Line]:
        """The lines of the front matter, with its two marks."""
        if self.blocks and self.blocks[0].syntax == "front":
            return self.blocks[0].lines
        return []

    def walk(self) -> Iterator[tuple[Block, tuple[Section, ...]]]:
        """Yield each block in the file's order, with the sections above it."""
        return zip(self.blocks, self._tree.sections_over, strict=True)

    def block_at(self, line: Line) -> Block:
        """Return the block that holds a line, which must not be blank."""
        return self.blocks[self._block_index(line)]

    def sections_over(self, line: Line) -> tuple[Section, ...]:
        """Return the sections above a line, outermost first. A head is not under its own section."""
        index = self._block_index(line)
        return self._tree.sections_over[index] if index >= 0 else ()

    def comment_at(self, line: Line) -> Comment | None:
        """Return the HTML comment that a line begins with, or begins inside."""
        if not self.comments:
            return None
        offset = line.start + len(line.raw) - len(line.raw.lstrip())
        index = bisect_right(self.comments, offset, key=_start_of) - 1
        if index >= 0 and line.start < self.comments[index].end:
            return self.comments[index]
        return None

    def is_commented(self, line: Line) -> bool:
        return self.comment_at(line) is not None

    def lines_under(self, test: Callable[[Line], object]) -> set[int]:
        """Return the offsets of the lines under each heading, label or list item that passes `test`."""
        found: set[int] = set()
        passes: dict[int, bool] = {}
        for line, owner in self._owners:
            if owner.start not in passes:
                passes[owner.start] = owner.start in found or bool(test(owner))
            if passes[owner.start]:
                found.add(line.start)
        return found

    @cached_property
    def _owners(self) -> list[tuple[Line, Line]]:
        """Each written line that has an owner, with the nearest item, label or heading that it is under."""
        owners = []
        nesting: list[Line] = []
        for block, sections in self.walk():
            heading = next((section.title for section in reversed(sections) if section.level), None)
            for line in block.lines:
                if line.syntax == "blank":
                    continue
                while nesting and not _is_nested_in(line, nesting[-1]):
                    nesting.pop()
                owner = nesting[-1] if nesting else heading
                if owner:
                    owners.append((line, owner))
                if line.syntax == "item" or is_label(line):
                    nesting.append(line)
        return owners

    def _block_index(self, line: Line) -> int:
        return bisect_right(self.blocks, line.start, key=_start_of) - 1


def read_outline(data: bytes) -> Outline:
    """Return the outline of any bytes.

    A heading that has no date takes one from a line such as "Date: 2026-03-04" under it.
    """
    lines = read_lines(data)
    # A fence that never closes would turn every newer entry into one block of code.
    openers: list[int] = []
    while lines and lines[-1].syntax == "unclosed" and len(openers) < _MAX_OPEN_FENCES:
        openers.append(next(index for index, line in enumerate(lines) if line.syntax == "unclosed"))
        lines = read_lines(data, not_fences=openers)
    _mark_underlined_headings(lines)
    return Outline(lines, [lines[index] for index in openers])


def outline_of(lines: list[Line]) -> Outline:
    """Return the outline of another outline's lines, after some have been left out or annotated."""
    return Outline(lines, [])


def is_label(line: Line) -> bool:
    """Return whether a line could lead in to a list: it ends in a colon, or is all bold."""
    if line.syntax not in ("item", "text"):
        return False
    text = line.text.rstrip()
    return text.rstrip("*_").endswith((":", "：")) or re.fullmatch(_ALL_BOLD, text) is not None


class _Tree:
    """Puts an outline's lines into blocks, and each block into the section that is open."""

    def __init__(self, outline: Outline) -> None:
        self.root = Section(Block([], (), None, None), 0)
        self.sections: list[Section] = []
        self.blocks: list[Block] = []
        self.sections_over: list[tuple[Section, ...]] = []
        self._outline = outline
        self._lines = outline.lines
        self._open: tuple[Section, ...] = ()
        self._first_lines: list[int] = []  # The index of each open section's first line.
        self._titles: tuple[Line, ...] = ()
        self._parent = self.root
        # A section that opens in a comment closes none outside it, and ends when the comment does.
        self._comment: Comment | None = None
        self._depth_outside_comment = 0
        self._build()
        del self._outline  # A cycle would keep every parsed file in memory until the next collection.

    def _build(self) -> None:
        lines = self._lines
        for first, end, following in block_ranges(lines):
            if lines[first].level or self._parent.is_label or self._comment:
                self._close_sections_before(first)
            self._add(first, end, following)
        while self._open:
            self._close(len(lines))
        self.root.lines = lines

    def _close_sections_before(self, index: int) -> None:
        """Close the sections that the block which begins at `index` is not part of."""
        line = self._lines[index]
        if self._comment and line.start >= self._comment.end:
            while len(self._open) > self._depth_outside_comment:
                self._close(index)
            self._comment = None
            self._depth_outside_comment = 0
        if self._parent.is_label and line.syntax != "item":
            self._close(index)
        if line.level:
            comment = self._outline.comment_at(line)
            if comment and comment.is_closed and not self._comment:
                self._comment = comment
                self._depth_outside_comment = len(self._open)
            while len(self._open) > self._depth_outside_comment and self._parent.level >= line.level:
                self._close(index)

    def _add(self, first: int, end: int, following: int) -> None:
        """Add the block from index `first` to `end`. The next one begins at `following`."""
        lines = self._lines[first:end]
        block = Block(lines, self._titles, *self._date_and_time(first))
        self.blocks.append(block)
        self.sections_over.append(self._open)
        has_list_below = following < len(self._lines) and self._lines[following].syntax == "item"
        if not lines[0].level and not (has_list_below and _ends_in_label(lines)):
            self._parent.children.append(block)
            return
        section = Section(block, lines[0].level)
        self.sections.append(section)
        self._parent.children.append(section)
        self._parent = section
        self._open += (section,)
        self._titles += (section.title,)
        self._first_lines.append(first)

    def _close(self, end: int) -> None:
        """Close the innermost open section, just before the line at index `end`."""
        self._parent.lines = self._lines[self._first_lines.pop() : end]
        self._open = self._open[:-1]
        self._titles = self._titles[:-1]
        self._parent = self._open[-1] if self._open else self.root

    def _date_and_time(self, index: int) -> tuple[str | None, str | None]:
        """Return when the block that begins at `index` was written, by its own words or its section's."""
        line = self._lines[index]
        stamp = line.text if line.level else opening_stamp(line)
        if not stamp:
            return self._parent.date, self._parent.time
        date = find_date(stamp)
        if not date and line.level:
            stamp = _date_field(self._lines, index) or stamp
            date = find_date(stamp)
        if date:
            return date, find_time(stamp)
        return self._parent.date, find_time(stamp) or self._parent.time


def _mark_underlined_headings(lines: list[Line]) -> None:
    """Turn each title over a row of `=` or `-` into a heading, in place."""
    rows = [index for index, line in enumerate(lines) if line.raw[:3] in (b"===", b"---")]
    separators = _conflict_separators(lines) if any(lines[row].raw[:1] == b"=" for row in rows) else set()
    for index in rows:
        line = lines[index]
        is_row = line.syntax == "text" and line.start not in separators and re.fullmatch(_UNDERLINE, line.raw)
        if is_row and index > 0 and _is_underlined(lines, index - 1):
            level = 1 if line.raw.startswith(b"=") else 2
            lines[index - 1] = lines[index - 1]._replace(syntax="heading", level=level)
            lines[index] = line._replace(syntax="underline")


def _conflict_separators(lines: list[Line]) -> set[int]:
    """Return the offset of the `=======` between the two sides of each git conflict."""
    disputed = chain.from_iterable(find_conflicts(lines))
    return {line.start for line in disputed if line.raw.rstrip() == b"======="}


def _is_underlined(lines: list[Line], index: int) -> bool:
    """Return whether the line at `index`, which has a row of `=` or `-` under it, is meant as a heading."""
    line = lines[index]
    if line.syntax != "text" or line.indent:
        return False
    if index > 0 and lines[index - 1].syntax not in ("blank", "heading", "underline", "front"):
        return False
    tags = read_tags(line.text)
    title = tags.body.strip()
    if tags.kind or len(title) > _LONGEST_UNDERLINED_TITLE or re.search(_NEVER_A_TITLE, title):
        return False
    is_divider = lines[index + 1].raw.rstrip() == b"---" and re.search(_SENTENCE_OR_FIELD, title)
    return not is_divider


def _ends_in_label(block: list[Line]) -> bool:
    """Return whether a block is a paragraph whose last line is a label."""
    if block[0].syntax == "item" or block[-1].syntax != "text":
        return False
    return is_label(block[-1]) and not is_tagged(block[0])


def _is_nested_in(line: Line, owner: Line) -> bool:
    """Return whether `line` still belongs under a list item or a label that stands above it."""
    if line.syntax == "heading":
        return False
    if line.syntax not in ("item", "text") or line.indent > owner.indent:
        return True
    return owner.syntax == "text" and line.syntax == "item" and line.indent == owner.indent


def _date_field(lines: list[Line], heading: int) -> str | None:
    """Return a line such as "Date: 2026-03-04" from just under the heading at index `heading`."""
    for line in lines[heading + 1 : heading + 1 + _DATE_FIELD_REACH]:
        if line.level:
            break
        if line.syntax in PROSE and (field := _DATE_FIELD.match(line.text)):
            return field[0]
    return None
