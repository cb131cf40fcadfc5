"""Changes to a file's bytes: applying them, and finding them again after the file has moved on."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_CONTEXT = 64
_FAR_SEARCHES = 256  # Of the whole file, for one step. Any more would make a large undo quadratic.
_NEAR_BYTES = 8192
_LINE_ENDS = (b"\n", b"\r", b"\n\0", b"\n\0\0\0")  # The last two are UTF-16 and UTF-32.


class Edit(NamedTuple):
    start: int
    end: int
    new: bytes
    reading: str = ""
    """The encoding that the old bytes were read as, if this is a repair."""
    sure: bool = True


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
    """Make sorted, disjoint edits. Returns the result and what is needed to reverse them."""
    pieces, places, position, length = [], [], 0, 0
    for edit in edits:
        pieces += [data[position : edit.start], edit.new]
        places.append(length + edit.start - position)
        position, length = edit.end, places[-1] + len(edit.new)
    result = b"".join([*pieces, data[position:]])
    traces = [
        trace_at(result, at, data[edit.start : edit.end], edit.new, edit.reading, sure=edit.sure)
        for at, edit in zip(places, edits, strict=True)
    ]
    return result, Step(kind, traces)


def trace_at(
    data: bytes, at: int, old: bytes, new: bytes = b"", reading: str = "", *, sure: bool = False
) -> Trace:
    """The trace of `new`, which stands at `at` in `data`, having replaced `old`."""
    end = at + len(new)
    return Trace(at, old, new, data[max(0, at - _CONTEXT) : at], data[end : end + _CONTEXT], reading, sure)


def difference(old: bytes, new: bytes) -> list[Edit]:
    """One edit that turns `old` into `new`, and leaves out the lines that both begin and end with."""
    head, tail = _shared_ends(old.splitlines(keepends=True), new.splitlines(keepends=True))
    return [Edit(head, len(old) - tail, new[head : len(new) - tail])] if old != new else []


def reverse(data: bytes, traces: Iterable[Trace]) -> list[Edit]:
    """Edits that put the old bytes back and keep whatever was written since.

    Removed lines always return, at the end if their neighbours are gone. Replaced text that has
    since been edited stays as the person left it.
    """
    edits, lines = [], None
    for trace, at in _places(data, traces):
        is_part_of_line = trace.right and not is_terminated(trace.old)
        if not trace.new and is_part_of_line:
            edits += [] if at is None else [Edit(at, at, trace.old)]
        elif not trace.new:
            edits.append(_reinsertion(data, trace, len(data) if at is None else at))
        elif at is not None:
            edits.append(Edit(at, at + len(trace.new), trace.old))
        else:
            lines = _line_spans(data) if lines is None else lines
            edits += _surviving_lines(lines, trace)
    return disjoint(edits)


def disjoint(edits: Iterable[Edit]) -> list[Edit]:
    """Sort edits, dropping any replacement that overlaps an earlier one."""
    kept: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if not kept or edit.start >= kept[-1].end:
            kept.append(edit)
        elif edit.start == edit.end:
            kept.append(edit._replace(start=kept[-1].end, end=kept[-1].end))
    return kept


def _places(data: bytes, traces: Iterable[Trace]) -> Iterator[tuple[Trace, int | None]]:
    """Each trace with where it stands now, which is most likely as far off as the one before it."""
    drift = searches = misses = 0
    for trace in traces:
        at: int | None = (expected := trace.at + drift)
        context, start = trace.left + trace.new + trace.right, expected - len(trace.left)
        if context == trace.new or start < 0 or not data.startswith(context, start):
            searches += 1
            is_lost = misses >= 8 and misses.bit_count() == 1
            reach = len(data) + abs(expected) if searches <= _FAR_SEARCHES or is_lost else _NEAR_BYTES
            at = _locate(data, trace, expected, reach)
        drift, misses = (drift, misses + 1) if at is None else (at - trace.at, 0)
        yield trace, at


def _locate(data: bytes, trace: Trace, expected: int, reach: int) -> int | None:
    first, last = max(0, expected - reach), max(0, expected) + len(trace.new) + reach
    for left, right in ((trace.left, trace.right), (trace.left, b""), (b"", trace.right)):
        if left or right:
            wanted, guess = left + trace.new + right, max(0, expected - len(left))
            nearest = data.find(wanted, guess, last), data.rfind(wanted, first, guess + len(wanted))
            if found := [at for at in nearest if at >= 0]:
                return min(found, key=lambda at: abs(at - guess)) + len(left)
    if not trace.left and data.startswith(trace.new):
        return 0
    is_alone = trace.new and data.count(trace.new, first, last) == 1
    return data.find(trace.new, first, last) if is_alone else None


def _reinsertion(data: bytes, trace: Trace, at: int) -> Edit:
    """Put removed lines back without joining them to a neighbour."""
    old, in_place = trace.old, data.endswith(trace.left, 0, at) if trace.left else at == 0
    if not in_place and at < len(data):
        at = data.rfind(b"\n", 0, at) + 1
    elif not in_place and not is_terminated(data):
        old = line_end(data) + old
    if at < len(data) and not is_terminated(old):
        old += line_end(data)
    return Edit(at, at, old)


def _line_spans(data: bytes) -> dict[bytes, list[tuple[int, int]]]:
    spans: dict[bytes, list[tuple[int, int]]] = {}
    for line in re.finditer(rb"[^\r\n]+", data):
        spans.setdefault(line[0], []).append(line.span())
    return spans


def _surviving_lines(unclaimed: dict[bytes, list[tuple[int, int]]], trace: Trace) -> Iterator[Edit]:
    olds, news = trace.old.splitlines(), trace.new.splitlines()
    if len(olds) != len(news) or b"\0" in trace.old:
        return
    for new, old in {new: old for old, new in zip(olds, news, strict=True) if old != new}.items():
        yield from (Edit(*span, old) for span in unclaimed.pop(new, ()))


def restore(saved: bytes, data: bytes) -> bytes:
    """A saved version of a file, followed by whatever `data` adds to it."""
    added = b"".join(edit.new for edit in difference(saved, data)).removeprefix(BOM_UTF8)
    return saved + (line_end(saved) if added and not is_terminated(saved) else b"") + added


def _shared_ends(old: list[bytes], new: list[bytes]) -> tuple[int, int]:
    """How many bytes of whole lines the two begin with, and how many of the rest they end with."""
    head = shared_length(old, new)
    tail = shared_length(old[head:][::-1], new[head:][::-1])
    return sum(map(len, old[:head])), sum(map(len, old[len(old) - tail :]))


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def is_terminated(data: bytes) -> bool:
    """Whether the last line is complete."""
    return not data or data.endswith(_LINE_ENDS)


def line_end(data: bytes) -> bytes:
    """The line end that the file used last."""
    return b"\r\n" if data.endswith(b"\r\n", 0, data.rfind(b"\n") + 1) else b"\n"


def line_at(data: bytes, offset: int) -> bytes:
    """The line around an offset, stripped."""
    end = data.find(b"\n", offset)
    return data[data.rfind(b"\n", 0, offset) + 1 : end if end >= 0 else None].removeprefix(BOM_UTF8).strip()


def line_numbers(data: bytes, offsets: Iterable[int]) -> Iterator[int]:
    """The line that each of the sorted offsets is on."""
    number, position = 1, 0
    for offset in offsets:
        number += data.count(b"\n", position, offset)
        position = offset
        yield number
