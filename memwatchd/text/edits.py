"""Make edits to a file's bytes, and reverse them later, even after the file has changed again."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_CONTEXT_BYTES = 64
# Searching the whole file for every trace would make a large undo quadratic.
_MAX_FAR_SEARCHES = 256
_NEAR_BYTES = 8192
_MISSES_BEFORE_FAR_SEARCH = 8
_LINE_ENDS = (b"\n", b"\r", b"\n\0", b"\n\0\0\0")  # The last two are UTF-16 and UTF-32.


class Edit(NamedTuple):
    """The bytes from `start` to `end` are to be replaced by `new`."""

    start: int
    end: int
    new: bytes
    reading: str = ""
    """The encoding that the old bytes were read as, if this is a repair."""
    sure: bool = True
    """False if that encoding was a close call."""


class Trace(NamedTuple):
    """What an edit left behind: `new` stands at `at`, between `left` and `right`, in place of `old`."""

    at: int
    old: bytes
    new: bytes
    left: bytes = b""
    right: bytes = b""
    reading: str = ""
    sure: bool = True


class Step(NamedTuple):
    """Edits of one kind that were made together. A change is a series of steps."""

    kind: str
    traces: list[Trace]


def apply(data: bytes, kind: str, edits: Sequence[Edit]) -> tuple[bytes, Step]:
    """Make sorted, disjoint edits. Return the result, and the step that is needed to reverse them."""
    pieces = []
    offsets = []  # Of each edit's new bytes, in the result.
    position = 0
    growth = 0
    for edit in edits:
        pieces += [data[position : edit.start], edit.new]
        offsets.append(edit.start + growth)
        growth += len(edit.new) - (edit.end - edit.start)
        position = edit.end
    result = b"".join([*pieces, data[position:]])
    traces = [
        trace_at(result, at, data[edit.start : edit.end], edit.new, edit.reading, sure=edit.sure)
        for at, edit in zip(offsets, edits, strict=True)
    ]
    return result, Step(kind, traces)


def trace_at(
    data: bytes, at: int, old: bytes, new: bytes = b"", reading: str = "", *, sure: bool = False
) -> Trace:
    """Return the trace of `new`, which stands at `at` in `data`, having replaced `old`."""
    end = at + len(new)
    left = data[max(0, at - _CONTEXT_BYTES) : at]
    right = data[end : end + _CONTEXT_BYTES]
    return Trace(at, old, new, left, right, reading, sure)


def difference(old: bytes, new: bytes) -> list[Edit]:
    """Return one edit that turns `old` into `new`, leaving out the lines that both begin and end with."""
    if old == new:
        return []
    old_lines = old.splitlines(keepends=True)
    new_lines = new.splitlines(keepends=True)
    above = shared_length(old_lines, new_lines)
    below = shared_length(old_lines[above:][::-1], new_lines[above:][::-1])
    start = sum(map(len, old_lines[:above]))
    tail = sum(map(len, old_lines[len(old_lines) - below :]))
    return [Edit(start, len(old) - tail, new[start : len(new) - tail])]


def reverse(data: bytes, traces: Iterable[Trace]) -> list[Edit]:
    """Return edits that put the old bytes back, and keep whatever was written since.

    Removed lines always return, at the end if their neighbours are gone. Replaced text that has
    since been edited stays as the person left it.
    """
    edits = []
    lost_replacements = []
    for trace, at in _locate_all(data, traces):
        removed_whole_lines = not trace.new and (is_terminated(trace.old) or not trace.right)
        if removed_whole_lines:
            edits.append(_reinsertion(data, trace, len(data) if at is None else at))
        elif at is not None:
            edits.append(Edit(at, at + len(trace.new), trace.old))
        elif trace.new:
            lost_replacements.append(trace)
    if lost_replacements:
        edits += _reverse_line_by_line(data, lost_replacements)
    return disjoint(edits)


def restore(saved: bytes, data: bytes) -> bytes:
    """Return a saved version of a file, followed by whatever `data` adds to it."""
    added = b"".join(edit.new for edit in difference(saved, data)).removeprefix(BOM_UTF8)
    if added and not is_terminated(saved):
        return saved + line_end(saved) + added
    return saved + added


def disjoint(edits: Iterable[Edit]) -> list[Edit]:
    """Sort edits. A replacement that overlaps an earlier one is dropped, and an insertion moves past it."""
    kept: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if not kept or edit.start >= kept[-1].end:
            kept.append(edit)
        elif edit.start == edit.end:
            kept.append(edit._replace(start=kept[-1].end, end=kept[-1].end))
    return kept


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """Return how many items two sequences have in common at their start."""
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return index
    return min(len(first), len(second))


def is_terminated(data: bytes) -> bool:
    """Return whether the last line is complete."""
    return not data or data.endswith(_LINE_ENDS)


def line_end(data: bytes) -> bytes:
    """Return the line end that the file used last."""
    return b"\r\n" if data.endswith(b"\r\n", 0, data.rfind(b"\n") + 1) else b"\n"


def line_at(data: bytes, offset: int) -> bytes:
    """Return the line around an offset, stripped."""
    start = data.rfind(b"\n", 0, offset) + 1
    end = data.find(b"\n", offset)
    line = data[start:] if end < 0 else data[start:end]
    return line.removeprefix(BOM_UTF8).strip()


def line_numbers(data: bytes, offsets: Iterable[int]) -> Iterator[int]:
    """Yield the number of the line that each of the sorted offsets is on."""
    number = 1
    position = 0
    for offset in offsets:
        number += data.count(b"\n", position, offset)
        position = offset
        yield number


def _locate_all(data: bytes, traces: Iterable[Trace]) -> Iterator[tuple[Trace, int | None]]:
    """Yield each trace with its offset in `data`, or with None if it cannot be found."""
    drift = 0  # A trace has most likely moved as far as the one before it.
    searches = 0
    misses = 0
    for trace in traces:
        expected = trace.at + drift
        at: int | None = expected
        if not _stands_at(data, trace, expected):
            searches += 1
            # After 8, 16, 32... misses in a row, the drift itself is probably wrong.
            has_lost_track = misses >= _MISSES_BEFORE_FAR_SEARCH and misses.bit_count() == 1
            searches_far = searches <= _MAX_FAR_SEARCHES or has_lost_track
            reach = len(data) + abs(expected) if searches_far else _NEAR_BYTES
            at = _search(data, trace, expected, reach)
        if at is None:
            misses += 1
        else:
            drift = at - trace.at
            misses = 0
        yield trace, at


def _stands_at(data: bytes, trace: Trace, at: int) -> bool:
    """Return whether the trace's new bytes are at `at`, between the same neighbours."""
    start = at - len(trace.left)
    if start < 0 or not (trace.left or trace.right):
        return False
    return data.startswith(trace.left + trace.new + trace.right, start)


def _search(data: bytes, trace: Trace, expected: int, reach: int) -> int | None:
    """Return the offset nearest to `expected` of a trace with both its neighbours, with one, or alone."""
    first = max(0, expected - reach)
    last = max(0, expected) + len(trace.new) + reach
    for left, right in ((trace.left, trace.right), (trace.left, b""), (b"", trace.right)):
        if not left and not right:
            continue
        wanted = left + trace.new + right
        guess = max(0, expected - len(left))
        after = data.find(wanted, guess, last)
        before = data.rfind(wanted, first, guess + len(wanted))
        if found := [at for at in (after, before) if at >= 0]:
            return min(found, key=lambda at: abs(at - guess)) + len(left)
    if not trace.left and data.startswith(trace.new):
        return 0
    if trace.new and data.count(trace.new, first, last) == 1:
        return data.find(trace.new, first, last)
    return None


def _reinsertion(data: bytes, trace: Trace, at: int) -> Edit:
    """Return the edit that puts removed lines back, without joining them to a neighbour."""
    old = trace.old
    in_place = data.endswith(trace.left, 0, at) if trace.left else at == 0
    if not in_place and at < len(data):
        at = data.rfind(b"\n", 0, at) + 1
    elif not in_place and not is_terminated(data):
        old = line_end(data) + old
    if at < len(data) and not is_terminated(old):
        old += line_end(data)
    return Edit(at, at, old)


def _reverse_line_by_line(data: bytes, traces: list[Trace]) -> Iterator[Edit]:
    """Reverse each line that is still as we left it, of replacements that cannot be found whole."""
    unclaimed: dict[bytes, list[tuple[int, int]]] = {}
    for line in re.finditer(rb"[^\r\n]+", data):
        unclaimed.setdefault(line[0], []).append(line.span())
    for trace in traces:
        old_lines = trace.old.splitlines()
        new_lines = trace.new.splitlines()
        # One line of UTF-16 cannot go back among lines of UTF-8.
        if len(old_lines) != len(new_lines) or b"\0" in trace.old:
            continue
        originals = {new: old for old, new in zip(old_lines, new_lines, strict=True) if old != new}
        for new, old in originals.items():
            for start, end in unclaimed.pop(new, ()):
                yield Edit(start, end, old)
