"""Work out what an edit has removed from a Markdown file, in whole blocks.

A *block* is a line with all that stands under it: a heading with its section, or an item with its indented
lines and its code. Entries share lines, such as a code fence or "- Severity: high", so a line counts as
surviving only if it is still under the same headings and items.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from memwatchd.text.markdown import Line, read_lines

_LABEL_DEPTH = 7
_ITEM_DEPTH = 8
_INNERMOST = 1000
_MAX_NESTING = 20  # Of comparisons, each of which is linear.
_RETITLED_SHARE = 0.9


class Change(NamedTuple):
    """The indexes of a run of old lines, and of the new lines that stand in their place."""

    old: range
    new: range


class Removal(NamedTuple):
    """The `text` that began at `start` in the old version, and that belongs at `at` in the new one."""

    start: int
    text: bytes
    at: int
    is_replaced: bool
    """Whether the edit wrote something else in its place."""


def depth(line: Line) -> int:
    """Return how deeply a line is nested. Its block ends at the next line that is no deeper."""
    if line.syntax == "heading":
        return line.level
    if line.syntax == "text" and not line.indent:
        is_label = line.raw.startswith(b"**") or line.text.rstrip().endswith((":", "："))
        return _LABEL_DEPTH if is_label else _ITEM_DEPTH
    if line.syntax == "item":
        return _ITEM_DEPTH + line.indent
    return _INNERMOST


def find_removals(before: bytes, now: bytes) -> list[Removal]:
    """Return the blocks of `before` that `now` lacks, in order. Text that has only moved is not among them.

    If the edit only deleted, putting them back gives `before` again.
    """
    if not _count_lines(before) - _count_lines(now):
        return []
    return list(_Comparison(before, now).removals())


def find_changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Change]:
    """Return where two sequences differ, in order. It aligns them on the items that each has only once."""
    return list(_changes_within(old, new, Change(range(len(old)), range(len(new))), _MAX_NESTING))


class _Version:
    """The lines of one version, and what each stands under."""

    def __init__(self, data: bytes, places: dict[tuple[int, bytes], int]) -> None:
        self.lines = read_lines(data)
        self.starts = [line.start for line in self.lines] + [len(data)]
        self.texts = [line.raw.strip() for line in self.lines]
        self.counts = Counter(self.texts)
        self.places = self._find_places(places)
        """For each line a number, which it shares with the same text under the same headings and items."""

    def _find_places(self, numbers: dict[tuple[int, bytes], int]) -> list[int]:
        places: list[int] = []
        open_blocks = [(0, -1)]
        for index, line in enumerate(self.lines):
            if line.syntax == "blank":
                continue
            line_depth = depth(line)
            while open_blocks[-1][0] >= line_depth:
                open_blocks.pop()
            parent = open_blocks[-1][1]
            for text in self.texts[len(places) : index + 1]:  # Blank lines go with the line below them.
                places.append(numbers.setdefault((parent, text), len(numbers)))
            open_blocks.append((line_depth, places[-1]))
        return places + [-1] * (len(self.lines) - len(places))


class _Comparison:
    """Two versions of a file."""

    def __init__(self, before: bytes, now: bytes) -> None:
        numbers: dict[tuple[int, bytes], int] = {}
        self._before = before
        self._old = _Version(before, numbers)
        self._new = _Version(now, numbers)
        whole = Change(range(len(self._old.lines)), range(len(self._new.lines)))
        self._only_deletes = bool(_as_deletions(self._old.texts, self._new.texts, whole))
        self._lost_texts = self._old.counts - self._new.counts
        self._lost_places = Counter(self._old.places) - Counter(self._new.places)

    def removals(self) -> Iterator[Removal]:
        for change in self._changes():
            # Lines written above the first new heading go on with the section before it.
            headings = (index for index in change.new if self._new.lines[index].level)
            first_heading = next(headings, change.new.stop)
            for block in self._blocks_in(change.old):
                if not self._only_deletes and not self._is_lost(block, change):
                    continue
                is_section = any(self._old.lines[index].level for index in block)
                at = first_heading if is_section else change.new.start
                start = self._old.starts[block.start]
                text = self._before[start : self._old.starts[block.stop]]
                yield Removal(start, text, self._new.starts[at], is_replaced=bool(change.new))

    def _changes(self) -> Iterator[Change]:
        """Yield the changes. Where a block has only lost or changed its title, its lines do survive."""
        old, new = self._old, self._new
        changes = find_changes(old.places, new.places)
        if self._only_deletes and any(change.new for change in changes):
            changes = find_changes(old.texts, new.texts)
        previous_end = 0
        for change in changes:
            room = change.old.start - previous_end
            previous_end = change.old.stop
            if not change.new:
                yield self._aligned(change, room)
            elif _as_deletions(old.texts, new.texts, change) or self._is_retitled(change):
                yield from _changes_within(old.texts, new.texts, change, _MAX_NESTING)
            else:
                yield change

    def _aligned(self, deletion: Change, room: int) -> Change:
        """Move a deletion up by at most `room` lines, if it begins inside one of two like blocks."""
        old = self._old
        start, stop = deletion.old.start, deletion.old.stop
        best = 0
        best_depth = next((depth(old.lines[index]) for index in deletion.old if old.texts[index]), 0)
        for shift in range(1, min(room, len(deletion.old)) + 1):
            if old.lines[start - shift].raw != old.lines[stop - shift].raw:
                break
            if depth(old.lines[start - shift]) < best_depth:
                best = shift
                best_depth = depth(old.lines[start - shift])
        at = deletion.new.start - best
        return Change(range(start - best, stop - best), range(at, at))

    def _is_retitled(self, change: Change) -> bool:
        """Return whether nearly all the lines that are peculiar to the old text are in the new as well."""
        body = [self._old.texts[index] for index in change.old if not self._old.lines[index].level]
        peculiar = {text for text in body if text and self._old.counts[text] == 1}
        surviving = peculiar.intersection(self._new.texts[index] for index in change.new)
        return bool(surviving) and len(surviving) >= _RETITLED_SHARE * len(peculiar)

    def _blocks_in(self, lines: range) -> list[range]:
        """Divide a run of old lines into its outermost blocks, each with the blank lines above it."""
        if not lines:
            return []
        starts = [lines.start]
        outermost = None
        text_end = lines.start
        for index in lines:
            line = self._old.lines[index]
            if line.syntax == "blank":
                continue
            if outermost is None:
                outermost = depth(line)
            elif depth(line) <= outermost and depth(line) != _INNERMOST:
                outermost = depth(line)
                starts.append(text_end)
            text_end = index + 1
        return [range(start, stop) for start, stop in pairwise([*starts, lines.stop])]

    def _is_lost(self, block: range, change: Change) -> bool:
        """Return whether a block has a line that is gone, as opposed to one that stands elsewhere now."""
        old = self._old
        written = [index for index in block if old.texts[index]]
        if not written:
            return not change.new and b"" in self._lost_texts
        return any(
            old.texts[index] in self._lost_texts and old.places[index] in self._lost_places
            for index in written
        )


def _count_lines(data: bytes) -> Counter[bytes]:
    return Counter(filter(None, map(bytes.strip, data.splitlines())))


def _changes_within(
    old: Sequence[Hashable], new: Sequence[Hashable], span: Change, nesting: int
) -> Iterator[Change]:
    span = _without_shared_ends(old, new, span)
    if not span.old or not span.new:
        if span.old or span.new:
            yield span
        return
    anchors = _anchors(old, new, span) if nesting else []
    if not anchors:
        yield from _as_deletions(old, new, span) or [span]
        return
    for gap in _gaps(span, anchors):
        yield from _changes_within(old, new, gap, nesting - 1)


def _without_shared_ends(old: Sequence[Hashable], new: Sequence[Hashable], span: Change) -> Change:
    shortest = min(len(span.old), len(span.new))
    above = 0
    while above < shortest and old[span.old[above]] == new[span.new[above]]:
        above += 1
    below = 0
    while above + below < shortest and old[span.old[-1 - below]] == new[span.new[-1 - below]]:
        below += 1
    return Change(span.old[above : len(span.old) - below], span.new[above : len(span.new) - below])


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable], span: Change) -> list[tuple[int, int]]:
    """Return the longest series of items that both sides have once and in one order, by both indexes."""
    in_old = _single_items(old, span.old)
    in_new = _single_items(new, span.new)
    ends: list[int] = []  # For each length, the lowest new index at which a series that long ends.
    links = {}
    for item, old_index in in_old.items():
        if item in in_new:
            length = bisect_left(ends, in_new[item])
            ends[length : length + 1] = [in_new[item]]
            links[in_new[item]] = (old_index, ends[length - 1] if length else -1)
    series = []
    new_index = ends[-1] if ends else -1
    while new_index >= 0:
        old_index, previous = links[new_index]
        series.append((old_index, new_index))
        new_index = previous
    return series[::-1]


def _single_items(items: Sequence[Hashable], indexes: range) -> dict[Hashable, int]:
    counts = Counter(items[index] for index in indexes)
    return {items[index]: index for index in indexes if counts[items[index]] == 1}


def _as_deletions(old: Sequence[Hashable], new: Sequence[Hashable], span: Change) -> list[Change]:
    """Return the deletions that turn the old side into the new, or nothing if deleting cannot do it."""
    remaining = iter(span.old)
    matches = []
    for new_index in span.new:
        old_index = next((index for index in remaining if old[index] == new[new_index]), None)
        if old_index is None:
            return []
        matches.append((old_index, new_index))
    return list(_gaps(span, matches))


def _gaps(span: Change, matches: list[tuple[int, int]]) -> Iterator[Change]:
    """Yield what lies between the matching pairs of indexes."""
    bounds = [(span.old.start - 1, span.new.start - 1), *matches, (span.old.stop, span.new.stop)]
    for (old_above, new_above), (old_below, new_below) in pairwise(bounds):
        gap = Change(range(old_above + 1, old_below), range(new_above + 1, new_below))
        if gap.old or gap.new:
            yield gap
