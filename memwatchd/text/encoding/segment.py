"""Split a damaged file into wide runs and narrow lines, and tidy the verdicts into spans."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge

from memwatchd.text.encoding.damage import BINARY, Damage
from memwatchd.text.encoding.narrow import narrow_damage
from memwatchd.text.encoding.scan import bad_lines
from memwatchd.text.encoding.wide import wide_runs

_KNOWN = 1 << 12  # bytes of the snapshot, and characters of wide text, that show the file's language
_LONGEST_GAP = 8  # bytes of blank lines that one span may bridge
_NEAR_BINARY = 64  # bytes; binary data is full of short stretches that pass for text
_CONVINCING = 48  # bytes of text that chance does not produce


def segment(data: bytes, codepages: Sequence[str], snapshot: bytes | None) -> list[Damage]:
    """Return the damage in `data`, with neighbouring lines of one encoding in one span."""
    appended_at = len(snapshot) if snapshot and data.startswith(snapshot) else None
    wide = list(_join(data, wide_runs(data, appended_at)))
    known = (snapshot or b"")[-_KNOWN:].decode("utf-8", "ignore")
    known += "".join((run.text or "")[:_KNOWN] for run in wide[:8])
    narrow = narrow_damage(data, _lines_between(data, wide), codepages, appended_at, known)
    return list(_join(data, _spare_binary(list(_join(data, merge(wide, narrow))))))


def _lines_between(data: bytes, runs: list[Damage]) -> Iterator[tuple[int, bytes]]:
    start = 0
    for run in runs:
        yield from bad_lines(data, start, run.start)
        start = run.end
    yield from bad_lines(data, start, len(data))


def _spare_binary(spans: list[Damage]) -> Iterator[Damage]:
    """Withdraw each repair that may be just a lucky stretch of the binary data beside it."""
    doubtful = [span.encoding == BINARY for span in spans]
    for order in (range(len(spans)), range(len(spans) - 1, -1, -1)):
        for here, there in zip(order, order[1:], strict=False):
            gap = max(spans[there].start - spans[here].end, spans[here].start - spans[there].end)
            if doubtful[here] and gap < _NEAR_BINARY and not _is_convincing(spans[there]):
                doubtful[there] = True
    for span, is_binary in zip(spans, doubtful, strict=True):
        yield Damage(span.start, span.end, None, BINARY) if is_binary else span


def _is_convincing(span: Damage) -> bool:
    """Tell whether a span ends as Windows ends a line, or is a long and sure one."""
    text = span.text or ""
    return span.sure and (
        text.endswith("\r\n") or (text.endswith("\n") and span.end - span.start >= _CONVINCING)
    )


def _join(data: bytes, spans: Iterable[Damage]) -> Iterator[Damage]:
    """Merge spans of one encoding that have nothing but blank lines between them."""
    whole: Damage | None = None
    end = 0
    parts: list[str] = []
    for span in spans:
        gap = data[end : min(span.start, end + _LONGEST_GAP + 1)]
        # A narrow blank line inside a wide span would keep the span from being decoded again.
        bridges = not gap or (
            len(gap) <= _LONGEST_GAP and gap.isspace() and not span.encoding.startswith("utf")
        )
        if whole and whole.encoding == span.encoding and bridges:
            parts += (gap.decode(), span.text or "") if gap else (span.text or "",)
            if whole.sure and not span.sure:
                whole = whole._replace(sure=False, runner_up=span.runner_up)
        else:
            if whole:
                yield _finish(whole, end, parts)
            whole, parts = span, [span.text or ""]
        end = span.end
    if whole:
        yield _finish(whole, end, parts)


def _finish(first: Damage, end: int, parts: list[str]) -> Damage:
    return first._replace(end=end, text=None if first.text is None else "".join(parts))
