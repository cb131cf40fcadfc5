"""Split a damaged file into wide runs and narrow lines, and keep only the repairs that are safe.

A repair is withdrawn, and its bytes are reported as binary data, if it may be a lucky stretch of such
data, or if it would make a second pass change the file again.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge

from memwatchd.text.encoding.narrow import read_narrow_lines
from memwatchd.text.encoding.scan import BINARY, Damage, Garble, count_controls, damaged_lines, is_healthy
from memwatchd.text.encoding.wide import find_wide_runs

_KNOWN_TEXT = 4096  # bytes of the snapshot, and characters of a wide run, that show the file's language
_KNOWN_RUNS = 8
_LONGEST_GAP = 32  # bytes of blank lines, or of scraps of binary data, that one span may bridge
_NEAR = 512  # bytes; binary data is full of short stretches that pass for text
_CONVINCING = 48  # bytes of text that chance does not produce


def read_damaged_file(data: bytes, codepages: Sequence[str], snapshot: bytes | None) -> list[Damage]:
    """Return the damage in `data`, such that repairing it leaves nothing more to repair."""
    if snapshot == data:  # an earlier pass left these bytes, and judged them without one
        snapshot = None
    spans = _find_spans(data, codepages, snapshot)
    repaired, _places = apply_repairs(data, spans)
    if is_healthy(repaired):
        return _join(data, spans)
    # Some bytes will stay, and be judged again when the snapshot is another. So it gets no say now.
    if snapshot:
        spans = _find_spans(data, codepages, None)
    spans, had_side_effects = _withdraw_for_side_effects(data, spans, codepages)
    # Withdrawing a repair has side effects too, so play the next pass through.
    if had_side_effects and _has_repairs(spans) and _needs_second_pass(data, spans, codepages):
        spans = [span if span.text is None else _withdraw(span) for span in spans]
    return _join(data, spans)


def apply_repairs(data: bytes, spans: Iterable[Damage | Garble]) -> tuple[bytes, list[range]]:
    """Return `data` with the text of each span that has one, and where each span lies in the result."""
    result = bytearray()
    places = []
    position = 0
    for span in spans:
        result += data[position : span.start]
        start = len(result)
        result += data[span.start : span.end] if span.text is None else span.text.encode()
        places.append(range(start, len(result)))
        position = span.end
    return bytes(result + data[position:]), places


def _find_spans(data: bytes, codepages: Sequence[str], snapshot: bytes | None) -> list[Damage]:
    """Return the damage as one pass sees it, with no thought for the next."""
    appended_at = len(snapshot) if snapshot and data.startswith(snapshot) else None
    wide = _join(data, find_wide_runs(data, appended_at))
    known_text = (snapshot or b"")[-_KNOWN_TEXT:].decode("utf-8", "ignore")
    known_text += "".join((run.text or "")[:_KNOWN_TEXT] for run in wide[:_KNOWN_RUNS])
    narrow = read_narrow_lines(data, _damaged_lines_between(data, wide), codepages, appended_at, known_text)
    return _withdraw_near_binary(_join(data, merge(wide, narrow)))


def _damaged_lines_between(data: bytes, runs: list[Damage]) -> Iterator[tuple[int, bytes]]:
    start = 0
    for run in runs:
        yield from damaged_lines(data, start, run.start)
        start = run.end
    yield from damaged_lines(data, start, len(data))


def _withdraw_for_side_effects(
    data: bytes, spans: list[Damage], codepages: Sequence[str]
) -> tuple[list[Damage], bool]:
    """Withdraw the repairs that change how the bytes near them read, and tell whether any bytes did change.

    That happens beside bytes that cannot be repaired, and then no reading there deserves trust.
    """
    if not _has_repairs(spans):
        return spans, False
    repaired, places = apply_repairs(data, spans)
    new_repairs = [span for span in _find_spans(repaired, codepages, None) if span.text is not None]
    kept = []
    for span, place in zip(spans, places, strict=True):
        kept.append(_withdraw(span) if _is_near(place, new_repairs) else span)
    return kept, bool(new_repairs)


def _needs_second_pass(data: bytes, spans: list[Damage], codepages: Sequence[str]) -> bool:
    """Tell whether a pass after the repair of `spans` would repair something more."""
    repaired, _places = apply_repairs(data, spans)
    next_spans = _find_spans(repaired, codepages, None)
    next_spans, _had_side_effects = _withdraw_for_side_effects(repaired, next_spans, codepages)
    return _has_repairs(next_spans)


def _withdraw_near_binary(spans: list[Damage]) -> list[Damage]:
    """Withdraw each repair that may be just a lucky stretch of the binary data near it."""
    follows_binary = _follow_binary(spans)
    precedes_binary = _follow_binary(spans[::-1])[::-1]
    kept = []
    for span, follows, precedes in zip(spans, follows_binary, precedes_binary, strict=True):
        text = span.text or ""
        has_crlf = text.endswith("\r\n")
        is_long_line = text.endswith("\n") and span.end - span.start >= _CONVINCING
        if follows and precedes:
            is_kept = span.sure and has_crlf and is_long_line
        elif follows or precedes:  # Text that was appended after the data has it on one side only.
            is_kept = span.sure and (has_crlf or is_long_line)
        else:
            is_kept = True
        kept.append(span if is_kept else _withdraw(span))
    return kept


def _follow_binary(spans: list[Damage]) -> list[bool]:
    """Tell, for each span, whether binary data comes shortly before it in the list."""
    answers = []
    binary = None
    for span in spans:
        if binary is None:
            answers.append(False)
        else:
            distance = max(span.start - binary.end, binary.start - span.end)
            answers.append(distance < _NEAR)
        if span.encoding == BINARY:
            binary = span
    return answers


def _has_repairs(spans: list[Damage]) -> bool:
    return any(span.text is not None for span in spans)


def _withdraw(span: Damage) -> Damage:
    """Return the span as binary data, which is reported and left as it is."""
    return Damage(span.start, span.end, None, BINARY)


def _is_near(place: range, spans: list[Damage]) -> bool:
    index = bisect_left(spans, place.start - _NEAR, key=lambda span: span.end)
    return index < len(spans) and spans[index].start <= place.stop + _NEAR


def _join(data: bytes, spans: Iterable[Damage]) -> list[Damage]:
    """Merge spans of one encoding that have nothing but blank lines between them."""
    groups: list[list[Damage]] = []
    for span in spans:
        if groups and _can_join(data, groups[-1][-1], span):
            groups[-1].append(span)
        else:
            groups.append([span])
    return [_as_one_span(data, group) for group in groups]


def _can_join(data: bytes, first: Damage, second: Damage) -> bool:
    if first.encoding != second.encoding or second.start - first.end > _LONGEST_GAP:
        return False
    gap = data[first.end : second.start]
    if not gap:
        return True
    if first.encoding.startswith("utf"):
        return False  # A narrow blank line inside a wide span would keep the span from being decoded again.
    is_scrap_of_binary = first.encoding == BINARY and (len(gap) <= 2 or count_controls(gap) > 0)
    return gap.isspace() or is_scrap_of_binary


def _as_one_span(data: bytes, spans: list[Damage]) -> Damage:
    """Return one span that covers `spans` and the gaps between them. It is sure if they all are."""
    whole = spans[0]._replace(end=spans[-1].end)
    if unsure := [span for span in spans if not span.sure]:
        whole = whole._replace(sure=False, runner_up=unsure[0].runner_up)
    if whole.text is None:
        return whole
    parts = []
    position = whole.start
    for span in spans:
        parts += [data[position : span.start].decode("ascii", "ignore"), span.text or ""]
        position = span.end
    return whole._replace(text="".join(parts))
