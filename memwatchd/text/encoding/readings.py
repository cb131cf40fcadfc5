"""List the ways to read one line that is not UTF-8, and price each in bits."""

import math
import re
from collections.abc import Iterator, Sequence, Set
from itertools import product
from typing import NamedTuple

from memwatchd.text.encoding.damage import BINARY, TRUNCATED
from memwatchd.text.encoding.surprise import surprise
from memwatchd.text.encoding.windows import decode

_SAMPLE = 400  # bytes of a line that are weighed: more would not change the verdict
_SHARED_LINE = 12.0  # bits against two writers, with two encodings, having shared a line
_ACCIDENTS = 4  # code-page characters in a row that may pass for UTF-8

# Bits for a hole in UTF-8. A round trip through a double-byte page leaves the start of a character
# and a question mark; a cut by byte count leaves just the start.
_MARKED_HOLE = 10.0
_CUT_HOLE = 20.0
_STRAY_BYTE = 26.0
_HOLE = re.compile(
    "((?:[\udce0-\udcef][\udc80-\udcbf]|[\udcf0-\udcf4][\udc80-\udcbf]{1,2})\\??)"  # most of a character
    "|([\udcc2-\udcf4](?:\\?|(?=[\r\n]|$)))"  # its first byte alone
    "|[\udc80-\udcff]"
)
_BINARY_BYTE = 12.0  # bits for a byte above ASCII, beyond which a reading is nonsense
_BINARY_LINE = 24.0  # and bits of grace, so that one rare character is not

_CHARDET_WEIGHT = 2.5  # bits for each halving of chardet's confidence
_CHARDET_FLOOR = 0.004  # its confidence is noise below this
_CHARDET_NAMES = {"cp936": "gb18030", "cp950": "big5hkscs"}


class Reading(NamedTuple):
    """One way to read `line[start:end]`. The rest of the line is UTF-8."""

    bits: float
    start: int
    end: int
    text: str | None


def readings(
    line: bytes, pages: Sequence[str], familiar: Set[str], appended_at: int | None
) -> dict[str, Reading]:
    """Return the best reading in each page that has one, and the price of leaving the line alone."""
    escaped = line.decode("utf-8", "surrogateescape")
    starts, ends = _bounds(line, escaped, appended_at)
    window = slice(max(max(starts) - _SAMPLE // 4, 0), max(starts) + _SAMPLE)
    found: dict[str, Reading] = {}
    for start, end in product(starts, ends):
        kept = (
            line[window.start : start].decode("utf-8", "ignore"),
            line[end : window.stop].decode("utf-8", "ignore"),
        )
        shared = starts[start] + ends[end] + sum(surprise(text, None, familiar) for text in kept)
        for page in pages:
            try:
                text = decode(line[start:end], page)
            except UnicodeError:
                continue
            sample = text
            if start < window.start or end > window.stop:
                sample = _excerpt(line, start, end, window, page)
            reading = Reading(shared + surprise(sample, page, familiar), start, end, text)
            found[page] = min(reading, found.get(page, reading))
    found[TRUNCATED] = Reading(_holed(line[window], familiar), 0, len(line), None)
    found[BINARY] = Reading(_nonsense(line[window]), 0, len(line), None)
    return found


def with_chardet(line: bytes, found: dict[str, Reading]) -> dict[str, Reading]:
    """Add bits to each reading that chardet's language models like less than their favourite."""
    import chardet
    from chardet.registry import lookup_encoding

    names = {
        page: name
        for page, reading in found.items()
        if reading.text is not None and (name := lookup_encoding(_CHARDET_NAMES.get(page, page)))
    }
    if len({found[page].text for page in names}) < 2:
        return found
    best = min(found[page] for page in names)
    first = best.end - len(line[best.start : best.end].lstrip(bytes(range(0x80))))
    guesses = chardet.detect_all(
        line[max(best.start, first - _SAMPLE // 4) : min(best.end, first + _SAMPLE)],
        ignore_threshold=True,
        include_encodings=names.values(),
        no_match_encoding=None,
        compat_names=False,
    )
    confidence = {guess["encoding"]: guess["confidence"] for guess in guesses}
    # Pages that give the same text are equally right, whichever of them chardet knows better.
    liking: dict[str | None, float] = {}
    for page, name in names.items():
        liking[found[page].text] = max(confidence.get(name, 0.0), liking.get(found[page].text, 0.0))
    top = max(liking.values()) + _CHARDET_FLOOR
    doubt = {
        text: _CHARDET_WEIGHT * math.log2(top / (value + _CHARDET_FLOOR)) for text, value in liking.items()
    }
    return {
        page: reading._replace(bits=reading.bits + doubt.get(reading.text, 0.0))
        for page, reading in found.items()
    }


def _bounds(line: bytes, escaped: str, appended_at: int | None) -> tuple[dict[int, float], dict[int, float]]:
    """Return where the foreign bytes may start and end, with the bits against each place."""
    holes = re.search("(?s)[\udc80-\udcff](?:.*[\udc80-\udcff])?", escaped)
    assert holes is not None
    head, tail = escaped[: holes.start()], escaped[holes.end() :]
    first = len(head.encode())
    starts = {first - size: _SHARED_LINE for size in _accidents(head[::-1])}
    ends = {len(line) - len(tail.encode()) + size: _SHARED_LINE for size in _accidents(tail)}
    if ends and tail[0].isascii():  # it may be the second byte of the last foreign character
        ends[min(ends) + 1] = _SHARED_LINE
    if head.startswith("\ufeff"):
        starts = {start: bits for start, bits in starts.items() if start > 3} | {3: 0.0}
    else:
        starts[0] = 0.0
    if (
        appended_at is not None
        and 0 < appended_at <= first
        and line[appended_at] & 0xC0 != 0x80
        or appended_at == first
    ):
        assert appended_at is not None
        starts = {appended_at: 0.0}
    return starts, ends | {len(line): 0.0}


def _accidents(text: str) -> Iterator[int]:
    """Yield how many leading bytes of valid `text` may be foreign, if they leave some real UTF-8."""
    for match, _ in zip(re.finditer("[^\0-\x7f]", text), range(_ACCIDENTS), strict=False):
        yield len(text[: match.start()].encode())


def _excerpt(line: bytes, start: int, end: int, window: slice, page: str) -> str:
    return line[max(start, window.start) : min(end, window.stop)].decode(page, "ignore")


def _holed(raw: bytes, familiar: Set[str]) -> float:
    """Return the bits for `raw` as UTF-8 that has lost bytes."""
    text = raw.decode("utf-8", "surrogateescape")
    bits = surprise(_HOLE.sub("", text), None, familiar)
    for hole in _HOLE.finditer(text):
        if hole[1]:
            bits += _MARKED_HOLE if hole[1].endswith("?") else _CUT_HOLE
        else:
            bits += _CUT_HOLE + 4 if hole[2] else _STRAY_BYTE
    return bits


def _nonsense(raw: bytes) -> float:
    """Return the bits for `raw` as data that is no text at all."""
    plain = raw.decode("ascii", "ignore")
    return _BINARY_LINE + surprise(plain) + _BINARY_BYTE * (len(raw) - len(plain))
