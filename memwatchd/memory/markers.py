"""Find the lines that automation has marked as its own, and tell them from a person's lines beside them."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from memwatchd.text.dates import MONTH_NAME
from memwatchd.text.markdown import (
    PROSE,
    Line,
    find_conflicts,
    first_block_end,
    fresh_start,
    item_end,
    link_labels,
    may_have_conflicts,
    prose_of,
    read_lines,
)

# What may stand before a tag. A `vague` word also begins ordinary sentences ("3 [auto] lines",
# "May [auto] ..."), so it counts only as part of a timestamp.
_LEAD = r"""(?xi)
    [\s\ufeff]++ | [-+•#|:：,，—–·\u2600-\u27bf\ufe0f\U0001f300-\U0001faff] | \*++(?![\[*])
  | \[[^\[\]]*+\] | 【[^【】]*+】
  | \d{1,9}(?:[.)](?=\s)|、)
  | [(（]?+(?P<stamp>\d{8,}+ | \d++(?:[-/.:年月时分]\d++|(?!))++)(?:[-+:.,_t日时分秒]\d*+|(?!))*+z?[)）]?
  | (?:trace|debug|info|notice|warn(?:ing)?|error|critical|fatal|success)\b(?::[\w.]++:)?
  | (?P<vague>
        \d++[年月日]? | (?:周|星期). | [上下]午 | (?-i:UTC|[A-Z]{2,3}T)\b | [ap]m\b
      | (?:mon|tue|wed|thu|fri|sat|sun)(?:(?:s|nes|rs|ur)?day)?\b
      | MONTH_NAME\b
    )
""".replace("MONTH_NAME", MONTH_NAME)
# "Error handling stays [auto]" is a sentence, so a level must be written as a logger writes it.
_LEVELS = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL|SUCCESS"
_LOG_OPENING = (
    rf"(?<![\d:])(?:[01]?\d|2[0-3])[:：时][0-5]\d|\b(?:{_LEVELS})\b|\b(?:{_LEVELS.lower()}):"
    rf"|(?i:[\[【] *+(?:{_LEVELS}) *+[\]】])"
)


class MarkedBlock(NamedTuple):
    """A marked line and the lines that it takes along."""

    marker: str
    lines: list[Line]
    may_grow: bool
    """The file ends before the block does, so its writer may have more to add."""


class PendingItem(NamedTuple):
    """Where a marked list item was just taken from the end of a file. Its indented lines may follow."""

    offset: int
    indent: int
    marker: str


class Marked(NamedTuple):
    """What is marked in a file."""

    blocks: list[MarkedBlock]
    open_fence: Line | None
    """The opening of a code fence that never closes and has marked lines after it."""


def find_marked(data: bytes, markers: Sequence[str], pending_item: PendingItem | None = None) -> Marked:
    """Return the marked blocks of `data`, in order. None of them reaches into a git conflict."""
    search = _MarkerSearch(data, markers)
    places = list(search.first_offsets)
    if pending_item:
        places.append(pending_item.offset)
    if not places:
        return Marked([], None)

    in_conflict: set[int] = set()
    if may_have_conflicts(data):
        lines = read_lines(data)
        for conflict in find_conflicts(lines):
            in_conflict.update(line.start for line in conflict)
    else:
        # Scripts append, so this usually leaves only the last few lines to be parsed.
        lines = read_lines(data, fresh_start(data, min(places)))

    blocks = []
    index = 0
    while index < len(lines) and lines[index].syntax != "unclosed":
        marker, end = _block_at(lines, index, search, pending_item)
        if in_conflict:
            end = next((at for at in range(index, end) if lines[at].start in in_conflict), end)
        if end > index:
            blocks.append(MarkedBlock(marker, lines[index:end], _may_grow(lines, index, end)))
        index = max(end, index + 1)
    if any(search.marker_in(line) for line in lines[index:]):
        return Marked(blocks, open_fence=lines[index])
    return Marked(blocks, None)


def is_marked(prose: str, marker: str) -> bool:
    """Return whether a marker counts in this line.

    A tag counts at the start, or at the end of a line that opens as a log's does. Other text counts anywhere.
    """
    wanted = marker.casefold()
    if not _is_tag(marker):
        return wanted in prose.casefold()
    is_first, lead = _read_lead(prose, marker)
    if is_first:
        return True
    is_last = prose[-len(marker) :].casefold() == wanted
    is_escaped = prose[: -len(marker)].endswith("\\")
    return is_last and not is_escaped and re.search(_LOG_OPENING, lead) is not None


def find_glued(blocks: list[MarkedBlock], earlier: bytes) -> MarkedBlock | None:
    """Return the block whose marked text was appended to a person's line, which had no line end.

    `earlier` is the file as it was before.
    """
    last_line = earlier[earlier.rfind(b"\n") + 1 :].removeprefix(BOM_UTF8)
    if not last_line.strip():
        return None
    for block in blocks:
        raw = block.lines[0].raw
        if not raw.startswith(last_line):
            continue
        was_marked = is_marked(prose_of(last_line), block.marker)
        if not was_marked and not _opens_with_tag(prose_of(raw), block.marker):
            return block
    return None


def without_earlier_lines(
    blocks: list[MarkedBlock], data: bytes, earlier: bytes, markers: Sequence[str]
) -> list[MarkedBlock]:
    """Return the blocks of `data`, each cut short before it takes along a line that `earlier` had.

    A line that was in the file before a marked one came is a person's, and never moves with it.
    """
    if not earlier or all(len(block.lines) == 1 for block in blocks):
        return blocks
    unmarked_earlier = _count_unmarked(earlier, find_marked(earlier, markers).blocks)
    would_be_lost = unmarked_earlier - _count_unmarked(data, blocks)
    return [_cut_short(block, would_be_lost) for block in blocks]


class _MarkerSearch:
    """Looks for markers in one text, and parses only the lines in which their bytes occur."""

    def __init__(self, data: bytes, markers: Sequence[str]) -> None:
        self.first_offsets: list[int] = []
        """Where each marker that the text may hold could first stand."""
        self._needles: dict[str, bytes] = {}
        lowered = data.lower()
        for marker in markers:
            needle = _needle(marker)
            offset = lowered.find(needle)
            if offset >= 0:
                self._needles[marker] = needle
                self.first_offsets.append(offset)
        self._link_labels = link_labels(data) if self._needles else frozenset()

    def marker_in(self, line: Line) -> str | None:
        """Return the first marker that counts in this line."""
        lowered = line.raw.lower()
        for marker, needle in self._needles.items():
            if needle in lowered and is_marked(prose_of(line.raw, self._link_labels), marker):
                return marker
        return None


def _needle(marker: str) -> bytes:
    """Return bytes that are in every spelling of the marker after `bytes.lower`, which knows only ASCII."""
    runs = [""]
    for character in marker:
        if character.isascii() or character.lower() == character.upper():
            runs[-1] += character
        else:
            runs.append("")
    return max((run.encode().lower() for run in runs), key=len)


def _is_tag(marker: str) -> bool:
    return marker.startswith("[") and marker.endswith("]")


def _opens_with_tag(prose: str, marker: str) -> bool:
    if not _is_tag(marker):
        return False
    is_first, _lead = _read_lead(prose, marker)
    return is_first


def _read_lead(prose: str, tag: str) -> tuple[bool, str]:
    """Return whether the tag comes before the line's words, and the text that stands before either."""
    pattern = re.compile(_LEAD)
    position = 0
    groups = set()
    while prose[position : position + len(tag)].casefold() != tag.casefold():
        token = pattern.match(prose, position)
        if not token:
            return False, prose[:position]
        groups.add(token.lastgroup)
        position = token.end()
    return "stamp" in groups or "vague" not in groups, prose[:position]


def _block_at(
    lines: list[Line], index: int, search: _MarkerSearch, pending_item: PendingItem | None
) -> tuple[str, int]:
    """Return the marker of the block that begins at `index`, and the index past it (`index` if none does)."""
    line = lines[index]
    if pending_item and line.start == pending_item.offset:
        end = item_end(lines, index, pending_item.indent)
        if end > index:
            return pending_item.marker, end
    marker = search.marker_in(line) if line.syntax in PROSE else None
    if not marker:
        return "", index
    if line.syntax == "item":
        return marker, item_end(lines, index + 1, line.indent)
    if line.syntax == "heading":
        return marker, first_block_end(lines, index + 1)
    return marker, index + 1


def _may_grow(lines: list[Line], first: int, end: int) -> bool:
    """Return whether more could yet be appended to the block that runs from index `first` up to `end`."""
    if end < len(lines) and lines[end].syntax == "unclosed":
        return True
    if lines[first].syntax != "heading":
        return False
    has_body = end > first + 1
    if has_body:
        return end == len(lines)
    return all(lines[index].syntax == "blank" for index in range(end, len(lines)))


def _count_unmarked(data: bytes, blocks: list[MarkedBlock]) -> Counter[bytes]:
    """Count each line of `data` that is not blank and not in one of the blocks."""
    marked: set[int] = set()
    for block in blocks:
        marked.update(line.start for line in block.lines)
    lines = [line for line in read_lines(data) if line.start not in marked and line.syntax != "blank"]
    return Counter(line.raw.strip() for line in lines)


def _cut_short(block: MarkedBlock, to_keep: Counter[bytes]) -> MarkedBlock:
    """Return the block up to the first of its further lines that must stay in the file."""
    for end in range(1, len(block.lines)):
        if to_keep[block.lines[end].raw.strip()]:
            lines = block.lines[:end]
            while lines[-1].syntax == "blank":
                lines.pop()
            return block._replace(lines=lines, may_grow=False)
    return block
