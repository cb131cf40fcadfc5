"""Just enough Markdown to tell, line by line, prose from code, quotes, tables and front matter.

It works on bytes, so a file with undecodable lines can still be read. Where CommonMark is subtle
it leans towards "not prose", because prose is the only thing that gets moved. `memory.outline`
builds a file's structure from these lines.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Container, Iterator
from itertools import repeat
from typing import Literal, NamedTuple

Syntax = Literal[
    "blank", "heading", "underline", "item", "text", "quote", "table", "code", "fence", "unclosed", "front"
]
PROSE = ("heading", "item", "text")
CODE = ("code", "fence", "unclosed")

_BULLET = r"[-*+]|\d{1,9}[.)]"
LEAD = rf"[ \t]*+(?:(?:{_BULLET}|#{{1,6}})[ \t]++|(?!))?+"
"""A pattern for what stands before a line's words: its indent, and its bullet or heading marks."""

_START = re.compile(
    rb"(?P<indent>[ \t]*+)(?P<bullet>(?:" + _BULLET.encode() + rb")[ \t]++|(?!))?+"
    rb"(?:(?P<fence>`{3,}+(?![^`]*+`)|~{3,}+)|(?P<quote>>)|(?P<table>\|)|(?P<heading>#{1,6})(?:\s|$))?"
)
_BLOCK_OPENERS = ("fence", "quote", "table", "heading")
_TABLE_RULE = re.compile(rb"\s*+:?-++:?\s*+(?:\|\s*+:?-++:?\s*+|(?!))++\|?\s*+")
_CONFLICT_MARKER = rb"(?:<{7}|>{7})(?:[ \r\n]|$)"
_FRESH_STARTS = (b"\n- ", b"\n## ")
_BACKTICKS = re.compile(rb"`+")
_LINK = (
    rb"\[\[[^\[\]]*+\]\]"
    rb"|\[(?:[^\[\]]++|\[[^\[\]]*+\]|(?!))*+\]\((?:[^()]++|\([^()]*+\)|(?!))*+\)"
    rb"|https?://[!-~]++"
)
_REFERENCE = rb"(?:\[[^\[\]]*+\])?\[([^\[\]]++)\]"
# "[auto]: restarted" is a log line, so a definition must lead to something like an address.
_DEFINITION = (
    rb"(?m)^ {0,3}\[([^\[\]\n]++)\]:[ \t]*+(?=\S*?(?:[/#]|\.[a-z]))\S++(?:[ \t]++[\"'(][^\n]*+)?[ \t\r]*+$"
)


class Line(NamedTuple):
    """One line of a file, with its place and its syntax."""

    number: int
    """As git and editors count. A lone CR ends a line of Markdown, but does not add to the count."""
    start: int
    end: int
    raw: bytes
    """The line with its line end."""
    syntax: Syntax
    """`code` is indented code, `fence` a closed fenced block, and `unclosed` one that never ends.
    Only an outline's lines have `underline`, which is the row of `=` or `-` under a heading."""
    indent: int
    level: int = 0
    """From 1 to 6 for a heading, and 0 for any other line."""

    @property
    def text(self) -> str:
        return self.raw.decode(errors="replace").rstrip("\r\n")

    def noted(self, note: str) -> "Line":
        """Return the line with a note in brackets at its end."""
        return self._replace(raw=self.raw.rstrip() + f" [{note}]\n".encode())


class Comment(NamedTuple):
    """The byte span of an HTML comment. One that is never closed runs to the end of the file."""

    start: int
    end: int
    is_closed: bool


def read_lines(data: bytes, start: int = 0, *, not_fences: Container[int] = ()) -> list[Line]:
    """Return the lines of `data` with their syntax. A BOM belongs to no line.

    Reading may begin at a `fresh_start`. A line whose index is in `not_fences` opens no code fence.
    """
    start = start or len(data) - len(data.removeprefix(BOM_UTF8))
    raws = data[start:].splitlines(keepends=True)
    lines = []
    number = 1 + data.count(b"\n", 0, start)
    for raw, (syntax, indent, level) in zip(raws, _classify(raws, not_fences), strict=True):
        end = start + len(raw)
        lines.append(Line(number, start, end, raw, syntax, indent, level))
        start = end
        if raw.endswith(b"\n"):
            number += 1
    return lines


def fresh_start(data: bytes, offset: int) -> int:
    """Return the start of a line, at or before `offset`, from which `data` can be read without the rest.

    That is an unindented item or heading outside code. Only the stretches with a fence have to be
    read to find one, so looking at what was appended to a long file costs little.
    """
    position = _front_matter_end(data)
    if position is None:
        return 0
    start = 0
    if b"```" in data or b"~~~" in data:
        for fence in re.compile(rb"```|~~~").finditer(data, position, offset):
            if fence.start() < position:
                continue
            start = _last_fresh_start(data, position, fence.start()) or start
            position = _past_fences(data, start, fence.end())
            if position > offset:
                return start
            start = position
    return _last_fresh_start(data, position, offset) or start


def item_end(lines: list[Line], end: int, indent: int) -> int:
    """Return the index just past a list item at `indent`, whose further lines could begin at index `end`."""
    for index in range(end, len(lines)):
        line = lines[index]
        if line.syntax != "blank":
            if line.indent <= indent or line.syntax == "unclosed":
                break
            end = index + 1
    return end


def first_block_end(lines: list[Line], body: int) -> int:
    """Return the index just past the first run of lines under a heading, whose body begins at `body`."""
    end = body
    for index in range(body, len(lines)):
        syntax = lines[index].syntax
        if syntax in ("heading", "unclosed") or (syntax == "blank" and end > body):
            break
        if syntax != "blank":
            end = index + 1
    return end


def find_comments(lines: list[Line]) -> Iterator[Comment]:
    """Yield the HTML comments in order. A `<!--` in code is only an example, and opens none."""
    opened_at = None
    for line in lines:
        if opened_at is None and (b"<!--" not in line.raw or line.syntax in (*CODE, "front")):
            continue
        for mark in re.finditer(rb"<!(?=--)|-->", outside_code(line.raw)):
            # A line that has been masked or annotated can be longer than its span.
            if mark[0] == b"<!" and opened_at is None:
                opened_at = min(line.start + mark.start(), line.end - 1)
            elif mark[0] == b"-->" and opened_at is not None:
                yield Comment(opened_at, min(line.start + mark.end(), line.end), is_closed=True)
                opened_at = None
    if opened_at is not None:
        yield Comment(opened_at, lines[-1].end, is_closed=False)


def without_comments(lines: list[Line]) -> list[Line]:
    """Return the lines without their HTML comments. One that is never closed takes all that follows."""
    kept = []
    is_open = False
    for line in lines:
        if not is_open and (b"<!--" not in line.raw or line.syntax in (*CODE, "front")):
            kept.append(line)
            continue
        shown = []
        position = 0
        for mark in re.finditer(rb"<!(?=--)|-->", outside_code(line.raw)):
            if mark[0] == b"<!" and not is_open:
                shown.append(line.raw[position : mark.start()])
                is_open = True
            elif mark[0] == b"-->" and is_open:
                position = mark.end()
                is_open = False
        if not is_open:
            shown.append(line.raw[position:])
        raw = b"".join(shown).rstrip()
        if raw.strip(b"-*+ \t"):
            kept.append(line._replace(raw=raw + b"\n"))
    return kept


def may_have_conflicts(data: bytes) -> bool:
    """Return False if `data` certainly holds none of git's conflict markers."""
    return b"<<<<<<<" in data or b">>>>>>>" in data


def find_conflicts(lines: list[Line]) -> Iterator[list[Line]]:
    """Yield the lines of each git conflict, markers included. One that is half resolved has only its marker.

    A conflict that lies wholly inside a code fence is an example, and is left out.
    """
    for conflict in _marked_conflicts(lines):
        if any(line.syntax != "fence" for line in conflict):
            yield conflict


def code_spans(raw: bytes) -> Iterator[tuple[int, int]]:
    """Yield the ranges of inline code in one line."""
    runs = [match.span() for match in _BACKTICKS.finditer(raw)]
    # A run of backticks is closed by the next run of the same length.
    closers: dict[int, int] = {}
    next_of_length: dict[int, int] = {}
    for start, end in reversed(runs):
        if end - start in next_of_length:
            closers[start] = next_of_length[end - start]
        next_of_length[end - start] = end
    position = 0
    for start, _ in runs:
        if start >= position and start in closers:
            position = closers[start]
            yield start, position


def outside_code(raw: bytes) -> bytes:
    """Return one line with its inline code blanked, so that everything else keeps its offset."""
    if b"`" not in raw:
        return raw
    blanked = bytearray(raw)
    for start, end in code_spans(raw):
        blanked[start:end] = b"`" * (end - start)
    return bytes(blanked)


def code_ranges(data: bytes) -> list[tuple[int, int]]:
    """Return the sorted byte ranges of all code in `data`: fenced, indented and inline."""
    ranges = []
    for line in read_lines(data):
        if line.syntax in CODE:
            ranges.append((line.start, line.end))
        elif b"`" in line.raw:
            ranges.extend((line.start + start, line.start + end) for start, end in code_spans(line.raw))
    return ranges


def link_labels(data: bytes) -> frozenset[bytes]:
    """Return the labels that `data` defines for reference links, in lower case."""
    if b"]:" not in data:
        return frozenset()
    return frozenset(label.lower() for label in re.findall(_DEFINITION, data))


def prose_of(raw: bytes, labels: frozenset[bytes] = frozenset()) -> str:
    """Return one line's text, with a NUL standing for each piece of inline code and each link."""
    pieces = []
    position = 0
    for start, end in code_spans(raw):
        pieces.append(raw[position:start])
        position = end
    pieces.append(raw[position:])
    raw = re.sub(_LINK, b"\0", b"\0".join(pieces))
    if labels:
        raw = re.sub(_REFERENCE, lambda match: b"\0" if match[1].lower() in labels else match[0], raw)
    return raw.decode(errors="replace").rstrip()


def _classify(raws: list[bytes], not_fences: Container[int]) -> Iterator[tuple[Syntax, int, int]]:
    """Yield each line's syntax, indent and heading level."""
    index = _front_matter_length(raws)
    yield from repeat(("front", 0, 0), index)
    syntax: Syntax = "blank"
    margin = 0  # Where the text of the current list item starts.
    while index < len(raws):
        previous = syntax
        if raws[index].isspace():
            syntax = "blank"
            yield syntax, 0, 0
            index += 1
            continue
        start = _START.match(raws[index])
        assert start  # Every part of the pattern is optional.
        spaces, bullet, fence = start.group("indent", "bullet", "fence")
        indent = len(spaces.expandtabs(4))
        if indent >= margin + 4 and previous in ("blank", "heading", "code"):
            syntax = "code"
        else:
            if bullet:
                margin = indent + len(bullet)
            elif indent < margin and (previous == "blank" or start.lastgroup in _BLOCK_OPENERS):
                margin = indent
            if fence and index not in not_fences:
                syntax, length = _fence(raws, index, fence, max(indent, margin))
                yield from repeat((syntax, indent, 0), length)
                index += length
                continue
            following = raws[index + 1] if index + 1 < len(raws) else b""
            syntax = _syntax(start, previous, following)
        level = len(start["heading"]) if syntax == "heading" else 0
        yield syntax, indent, level
        index += 1


def _syntax(start: re.Match[bytes], previous: Syntax, following: bytes) -> Syntax:
    """Return the syntax of a line that is neither blank nor code."""
    if start["quote"]:
        return "quote"
    if start["bullet"]:
        return "item"
    if start["heading"]:
        return "heading"
    if start["table"] or (b"|" in start.string and (previous == "table" or _TABLE_RULE.fullmatch(following))):
        return "table"
    return "text"


def _fence(raws: list[bytes], opener: int, mark: bytes, margin: int) -> tuple[Syntax, int]:
    """Return whether the fence that opens at index `opener` closes, and how many lines it takes."""
    for index in range(opener + 1, len(raws)):
        raw = raws[index]
        if 0 <= raw.find(mark) < margin + 4 and not raw.strip().strip(mark[:1]):
            return "fence", index - opener + 1
    return "unclosed", len(raws) - opener


def _front_matter_length(raws: list[bytes]) -> int:
    """Return how many lines the front matter takes. A `---` with a blank line under it is only a divider."""
    if len(raws) < 2 or raws[1].isspace():
        return 0
    mark = raws[0].rstrip()
    if mark in (b"---", b"+++"):
        for index in range(1, len(raws)):
            if raws[index].rstrip() == mark:
                return index + 1
    return 0


def _front_matter_end(data: bytes) -> int | None:
    """Return the offset of the front matter's last line end: 0 if there is none, None if it is not closed."""
    front = re.match(rb"(?s)(?:\xef\xbb\xbf)?(---|\+\+\+)(?:.*?\n\1[ \t\r]*+\n)?", data)
    if front is None:
        return 0
    return front.end() - 1 if front[0].endswith(b"\n") else None


def _last_fresh_start(data: bytes, start: int, end: int) -> int:
    """Return the offset of the last unindented item or heading in a range that has no code, or 0."""
    return max(data.rfind(opening, start, end) for opening in _FRESH_STARTS) + 1


def _past_fences(data: bytes, start: int, end: int) -> int:
    """Return a fresh start after `end` at which no fence is open, or else an offset past all of `data`."""
    while opening := re.compile(b"|".join(_FRESH_STARTS)).search(data, end):
        end = opening.start() + 1
        if read_lines(data[start:end])[-1].syntax != "unclosed":
            return end
        end += end - start  # Doubling the stretch keeps the cost linear.
    return len(data) + 1


def _marked_conflicts(lines: list[Line]) -> Iterator[list[Line]]:
    """Yield the lines from each opening marker to its closing one, and each marker that has no partner."""
    opener = None
    for index, line in enumerate(lines):
        if not line.raw.startswith((b"<", b">")) or not re.match(_CONFLICT_MARKER, line.raw):
            continue
        if line.raw.startswith(b">"):
            yield [line] if opener is None else lines[opener : index + 1]
            opener = None
        else:
            if opener is not None:
                yield [lines[opener]]
            opener = index
    if opener is not None:
        yield [lines[opener]]
