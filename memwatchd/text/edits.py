"""Make edits to a file's bytes, and reverse them later, even after the file has changed again."""

import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from memwatchd.text.markdown import Line, read_lines
from memwatchd.text.removals import Removal, depth, find_removals

_CONTEXT_BYTES = 64
# Entries repeat each other's lines, so it takes more to tell where a removed one stood.
_WIDE_CONTEXT_BYTES = 600
_MAX_WIDE_TRACES = 50
_MIN_LANDMARK_BYTES = 4
_MOST_WORDS = 0.95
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
    traces = []
    is_routine = kind == "marker" or len(edits) > _MAX_WIDE_TRACES
    for at, edit in zip(offsets, edits, strict=True):
        trace = trace_at(
            result, at, data[edit.start : edit.end], edit.new, wide=not is_routine and not edit.new
        )
        traces.append(trace._replace(reading=edit.reading, sure=edit.sure))
    return result, Step(kind, traces)


def trace_at(data: bytes, at: int, old: bytes, new: bytes = b"", *, wide: bool = True) -> Trace:
    """Return the trace of `new`, which stands at `at` in `data`, having replaced the only copy of `old`."""
    width = _WIDE_CONTEXT_BYTES if wide else _CONTEXT_BYTES
    end = at + len(new)
    return Trace(at, old, new, data[max(0, at - width) : at], data[end : end + width], sure=False)


def removal_traces(now: bytes, removals: Iterable[Removal]) -> list[Trace]:
    """Return traces whose reversal puts these blocks back into `now`, as if we had removed them."""
    texts: dict[int, list[bytes]] = {}
    for removal in removals:
        texts.setdefault(removal.at, []).append(removal.text)
    traces = []
    for at, blocks in sorted(texts.items()):
        text = _as_own_lines(now, at, b"".join(blocks))
        traces.append(trace_at(now, at, text, wide=len(texts) <= _MAX_WIDE_TRACES))
    return traces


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
    lines = cache(lambda: read_lines(data))
    for trace, at in _locate_all(data, traces):
        if _removed_whole_lines(trace):
            if at is None:
                at = len(data)
            elif at < len(data) and not _is_undisturbed(data, trace, at):
                at = _past_deeper_lines(lines(), trace, at)
            edits.append(_reinsertion(data, trace, at))
        elif at is not None:
            edits.append(Edit(at, at + len(trace.new), trace.old))
        elif trace.new.isspace() and not trace.sure:  # Removed lines left a blank one in their place.
            edits.append(Edit(len(data), len(data), _as_own_lines(data, len(data), trace.old)))
        elif trace.new:
            lost_replacements.append(trace)
    if lost_replacements:
        edits += _reverse_line_by_line(data, lost_replacements)
    return disjoint(edits)


def restore(saved: bytes, data: bytes) -> bytes:
    """Return a saved version of a file with the blocks that `data` adds. Any that replace text go last."""
    additions = []
    for addition in find_removals(data, saved):
        additions.append(addition._replace(at=len(saved)) if addition.is_replaced else addition)
    edits = [Edit(trace.at, trace.at, trace.old) for trace in removal_traces(saved, additions)]
    return apply(saved, "", edits)[0]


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
            if _is_still_around(data, trace, expected):  # A like passage elsewhere must not draw it away.
                reach = 2 * _WIDE_CONTEXT_BYTES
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


def _is_still_around(data: bytes, trace: Trace, at: int) -> bool:
    """Return whether nearly all the words around a wide trace are still near `at`."""
    if len(trace.left + trace.right) < _WIDE_CONTEXT_BYTES:
        return False
    near = data[max(0, at - 2 * _WIDE_CONTEXT_BYTES) : max(0, at) + 2 * _WIDE_CONTEXT_BYTES]
    near_words = set(near.split())
    words = set((trace.left + trace.right).split())
    return len(words & near_words) >= _MOST_WORDS * len(words)


def _removed_whole_lines(trace: Trace) -> bool:
    return not trace.new and (is_terminated(trace.old) or not trace.right)


def _search(data: bytes, trace: Trace, expected: int, reach: int) -> int | None:
    """Return the offset nearest to `expected` of a trace with both its neighbours, with one, or alone."""
    first = max(0, expected - reach)
    last = max(0, expected) + len(trace.new) + reach

    def nearest(left: bytes, right: bytes) -> int | None:
        wanted = left + trace.new + right
        guess = max(0, expected - len(left))
        after = data.find(wanted, guess, last)
        before = data.rfind(wanted, first, guess + len(wanted))
        found = [at for at in (after, before) if at >= 0]
        if not found or not (left or right):
            return None
        return min(found, key=lambda at: abs(at - guess)) + len(left)

    if (at := nearest(trace.left, trace.right)) is not None:
        return at
    if _removed_whole_lines(trace) and (at := _near_landmark(data, trace, first, last)) is not None:
        return at
    left = trace.left[-_CONTEXT_BYTES:]
    right = trace.right[:_CONTEXT_BYTES]
    for sides in ((left, right), (left, b""), (b"", right)):
        if (at := nearest(*sides)) is not None:
            return at
    if not trace.left and data.startswith(trace.new):
        return 0
    if trace.new and data.count(trace.new, first, last) == 1:
        return data.find(trace.new, first, last)
    return None


def _near_landmark(data: bytes, trace: Trace, first: int, last: int) -> int | None:
    """Return where removed lines belong, going by the nearest line that the file has only once."""
    if b"\0" in trace.old:
        return None
    context = trace.left + trace.right
    above = trace.left.splitlines(keepends=True)[::-1]
    below = trace.right.splitlines(keepends=True)
    candidates = []
    for neighbours, direction in ((above, 1), (below, -1)):
        for distance, line in enumerate(neighbours):
            text = line.strip()
            if len(text) >= _MIN_LANDMARK_BYTES and context.count(text) == data.count(text, first, last) == 1:
                between = neighbours[:distance][::-1]
                candidates.append(_walk(data, data.find(text, first, last), between, direction))
                break
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _walk(data: bytes, landmark: int, between: list[bytes], direction: int) -> tuple[int, int]:
    """Go down (1) or up (-1) from the line at `landmark`, past what stands for the lines `between`.

    Returns how many of those have changed, and the offset reached.
    """
    start = data.rfind(b"\n", 0, landmark) + 1
    if direction > 0:
        lines = data[start : landmark + _NEAR_BYTES].splitlines(keepends=True)
        at = start + len(lines.pop(0))
    else:
        lines = data[max(0, start - _NEAR_BYTES) : start].splitlines(keepends=True)[::-1]
        at = start
    wanted = [line.strip() for line in between]
    found = [line.strip() for line in lines[: 2 * len(wanted)]]
    passed = 0
    changed = 0
    for index, text in enumerate(wanted):
        if text in found[passed : passed + 2]:  # It may be behind a line that has been added.
            passed = found.index(text, passed) + 1
            continue
        changed += 1
        is_deleted = found[passed : passed + 1] == wanted[index + 1 : index + 2]
        if not is_deleted:
            passed += 1
    return changed, at + direction * sum(map(len, lines[:passed]))


def _is_undisturbed(data: bytes, trace: Trace, at: int) -> bool:
    """Return whether removed lines can go back at `at` as they are, whatever stands around it."""
    if trace.right:
        return _stands_at(data, trace, at)
    return trace.sure  # Lines that were only moved from the end stay above what was appended after them.


def _past_deeper_lines(lines: list[Line], trace: Trace, at: int) -> int:
    """Return the first place from `at` on where a removed block takes over no lines of the block above."""
    own = [depth(line) for line in read_lines(trace.old) if line.syntax != "blank"]
    following = [depth(line) for line in read_lines(trace.right) if line.syntax != "blank"]
    if b"\0" in trace.old or not own or (following and following[0] > min(own)):
        return at  # It was only a part of a block.
    ends_with_blank = not trace.old.splitlines()[-1].strip()
    for index in range(bisect_left(lines, at, key=lambda line: line.start), len(lines)):
        line = lines[index]
        if line.syntax == "blank":
            if ends_with_blank:
                at = line.end
        elif depth(line) > own[0]:
            at = line.end
        else:
            break
    return at


def _reinsertion(data: bytes, trace: Trace, at: int) -> Edit:
    """Return the edit that puts removed lines back, without joining them to a neighbour."""
    old = trace.old
    in_place = data.endswith(trace.left, 0, at) if trace.left else at == 0
    if in_place and (trace.right or at == len(data)):
        return Edit(at, at, old)
    if not is_terminated(trace.left) and old.startswith((b"\n", b"\r\n")):  # It ended the last line.
        old = old.partition(b"\n")[2]
        at = data.find(b"\n", max(0, at - 1)) + 1 or len(data)
    elif not in_place and at < len(data):
        at = data.rfind(b"\n", 0, at) + 1 or len(data) - len(data.removeprefix(BOM_UTF8))
    return Edit(at, at, _as_own_lines(data, at, old))


def _as_own_lines(data: bytes, at: int, text: bytes) -> bytes:
    """Return `text` with the line ends that keep it apart from its neighbours, if inserted at `at`."""
    if at < len(data) and not is_terminated(text):
        return text + line_end(data)
    if at == len(data) and data != BOM_UTF8 and not is_terminated(data):
        return line_end(data if b"\n" in data else text) + text
    return text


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
