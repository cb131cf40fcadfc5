"""Find runs of UTF-16 and UTF-32 among other bytes.

Lines cannot be split first: a wide character may hold the byte of a line feed. So each run grows
outwards from a seed, such as a NUL, for as long as its bytes are less surprising as wide characters
than as narrow ones. Every byte order and alignment is tried, and the one that saves most bits wins.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from memwatchd.text.encoding.damage import Damage
from memwatchd.text.encoding.scan import count_controls, first_invalid
from memwatchd.text.encoding.surprise import EVERYDAY, IMPOSSIBLE, char_surprise, follow_surprise, surprise
from memwatchd.text.encoding.windows import CODEPAGES, decode


class _Form(NamedTuple):
    codec: str
    width: int
    rarity: float  # bits against it: Windows writes the first form, and hardly anything the others


class _Run(NamedTuple):
    saving: float  # bits, against reading the same bytes as narrow text
    start: int
    end: int
    form: _Form


_UTF16 = (_Form("utf-16-le", 2, 0.0), _Form("utf-16-be", 2, 24.0))
_UTF32 = (_Form("utf-32-le", 4, 10.0), _Form("utf-32-be", 4, 24.0))

_SEED = re.compile(rb"\0|\xff\xfe|\xfe\xff")
_STRONG_SEED = re.compile(rb"\r\0\n\0")

_LEGACY_BYTE = 7.0  # bits for a byte above ASCII in some code page, as yet unknown
_CONTROL_BYTE = 14.0  # low enough that a misaligned reading gains nothing by swallowing NULs
_MID_LINE = 14.0  # bits against a writer starting or stopping in the middle of a line
_MID_CHARACTER = 14.0  # and more, if that cuts a UTF-8 character in two
_KNOWN_START = 10.0  # bits for starting where the snapshot ends, or where a like run does
_MARK = 30.0  # bits for starting with a byte order mark
_GIVE_UP = 70.0  # growth stops this many bits below its best
_DECISIVE = 16.0  # bits that a run must save to be sure

_LONGEST_STEP = 1 << 13  # bytes grown from one seed; a longer line goes on from the next
_BINARY_SKIP = 1 << 12  # bytes after a stray NUL in which only a wide line end counts as a seed
_BULK_AFTER = 1 << 11  # bytes of unbroken wide text after which the rest is taken in bulk
_BULK_CHUNK = 1 << 14
_BLOCK = 96  # bytes priced at a time: about a line


def wide_runs(data: bytes, appended_at: int | None) -> list[Damage]:
    """Return the wide runs of `data` in order, a line or more in each."""
    if b"\0\r\n\0" not in data:
        return list(_runs(data, appended_at))
    # Something, usually git, put a CR before every LF byte, and so shifted each line by one.
    if appended_at:
        appended_at -= data.count(b"\r\n", 0, appended_at)
    return list(_with_returns(data, _runs(data.replace(b"\r\n", b"\n"), appended_at)))


def _with_returns(data: bytes, runs: Iterator[Damage]) -> Iterator[Damage]:
    """Move runs found in a copy without the CR of each CRLF to their place in `data`."""
    removed, upcoming = 0, data.find(b"\r\n")

    def restore(offset: int) -> int:
        nonlocal removed, upcoming
        while 0 <= upcoming < offset + removed:
            removed, upcoming = removed + 1, data.find(b"\r\n", upcoming + 2)
        return offset + removed

    for run in runs:
        yield run._replace(start=restore(run.start), end=restore(run.end))


def _runs(data: bytes, appended_at: int | None) -> Iterator[Damage]:
    floor = cursor = unbroken_from = stray_until = bulk_until = 0
    last: _Run | None = None
    while (seed := _next_seed(data, cursor, stray_until, appended_at)) is not None:
        run = max(_candidates(data, seed, floor, appended_at, last), default=None)
        damage = run and _accept(data, run)
        if run is None or damage is None:
            cursor = seed + 1
            if data[seed] == 0:
                floor, stray_until = cursor, seed + _BINARY_SKIP
            continue
        yield damage
        if last is None or last.end != run.start:
            unbroken_from = run.start
        if run.end - unbroken_from > _BULK_AFTER and run.end >= bulk_until:
            end, bulk_until = _bulk(data, run.end, run.form)
            if end > run.end:
                yield Damage(run.end, end, _text(data[run.end : end], run.form), run.form.codec)
                run = run._replace(end=end)
        floor = cursor = run.end
        last, stray_until = run, 0


def _next_seed(data: bytes, cursor: int, stray_until: int, appended_at: int | None) -> int | None:
    """Return the next offset that may lie in a wide character."""
    if match := _STRONG_SEED.search(data, cursor, stray_until + 3):
        return match.start() + 1
    cursor = max(cursor, stray_until)
    if match := _SEED.search(data, cursor):
        return match.start()
    # Without a line end, a run need have no NUL at all.
    if appended_at is not None and cursor <= appended_at < len(data):
        return appended_at
    return len(data) - 1 if cursor < len(data) and not data.endswith(b"\n") else None


def _candidates(
    data: bytes, seed: int, floor: int, appended_at: int | None, last: _Run | None
) -> Iterator[_Run]:
    """Yield the best run through `seed` for each form and alignment."""
    narrow = _Narrow(data)
    forms = _UTF16 + _UTF32 if b"\0\0" in data[max(seed - 3, floor) : seed + 4] else _UTF16
    # Rivals stop at the same line end, or a wrong one could win by running on.
    line_end = data.find(b"\n\0", seed, seed + _LONGEST_STEP)
    horizon = line_end + 4 if line_end >= 0 else len(data)
    for form in forms:
        for origin in range(max(seed - form.width + 1, floor), seed + 1):
            anchor = _character_start(data, origin, floor, form)
            ahead, end = _grow_right(narrow, anchor, horizon, form)
            if end > seed:
                behind, start = _grow_left(narrow, anchor, floor, form, appended_at)
                if last is not None and (last.end, last.form) == (start, form):
                    behind += _KNOWN_START
                else:
                    behind -= form.rarity if start else form.rarity / 4  # a whole file is less odd
                yield _Run(ahead + behind, start, end, form)


class _Narrow:
    """The bits that each byte costs if it is not wide, worked out a block at a time."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._blocks: dict[int, list[float]] = {}

    def bits(self, start: int, end: int) -> float:
        block, offset = divmod(start, _BLOCK)
        if block not in self._blocks:
            # The margins complete the characters, wide or narrow, that straddle the block's edges.
            first = max(block * _BLOCK - 3, 0)
            text = self.data[first : (block + 1) * _BLOCK + 6].decode("utf-8", "surrogateescape")
            self._blocks[block] = [bits for char in text for bits in _byte_bits(char)][
                block * _BLOCK - first :
            ]
        return sum(self._blocks[block][offset : offset + end - start])

    def cut(self, offset: int) -> float:
        """Return the bits against narrow text stopping or resuming at `offset`, in mid-line."""
        whole = self.data[max(offset - 3, 0) : offset + 3].decode("utf-8", "ignore")
        left = self.data[max(offset - 3, 0) : offset].decode("utf-8", "ignore")
        right = self.data[offset : offset + 3].decode("utf-8", "ignore")
        return _MID_LINE if whole == left + right else _MID_LINE + _MID_CHARACTER


@lru_cache(1 << 12)
def _byte_bits(char: str) -> tuple[float, ...]:
    if "\udc80" <= char <= "\udcff":
        return (_LEGACY_BYTE,)
    size = len(char.encode())
    return (min(char_surprise(char) / size, _CONTROL_BYTE if size == 1 else _LEGACY_BYTE),) * size


def _character_start(data: bytes, offset: int, floor: int, form: _Form) -> int:
    """Step back from the second half of a surrogate pair to the first."""
    is_inside = form.width == 2 and offset - 2 >= floor and _read(data, offset - 2, form)[1] == 4
    return offset - 2 if is_inside else offset


def _read(data: bytes, offset: int, form: _Form) -> tuple[str, int]:
    """Return the character at `offset` and its size in bytes, or nothing and 0."""
    for size in (form.width, 4):
        try:
            char = data[offset : offset + size].decode(form.codec)
        except UnicodeDecodeError:
            continue
        return (char, size) if char not in "\0\ufffe\uffff" else ("", 0)
    return "", 0


def _wide_bits(char: str, neighbour: str) -> float:
    bits = char_surprise(char)
    return min(bits, follow_surprise(neighbour, char)) if bits > EVERYDAY else bits


def _grow_right(narrow: _Narrow, offset: int, horizon: int, form: _Form) -> tuple[float, int]:
    """Return the best saving from `offset` to at most the end of the wide line, and where it ends."""
    data, origin, limit = narrow.data, offset, offset + _LONGEST_STEP
    saving, best, previous = 0.0, (-_GIVE_UP, offset), " "
    is_second_line = False
    while saving > best[0] - _GIVE_UP and offset < horizon:
        char, size = _read(data, offset, form)
        if not size or (is_second_line and ord(char) >> 8 == 0x0A):
            break
        if char != "\ufeff":
            saving += narrow.bits(offset, offset + size) - _wide_bits(char, previous)
        offset, previous = offset + size, char
        if char == "\n" or offset == len(data) or offset >= limit:
            best = max(best, (saving, offset))
            # A lone LF may open an append to an unfinished line, and proves nothing without the rest.
            if offset - origin > size:
                break
            is_second_line = True
        elif saving - _MID_LINE > best[0]:
            best = max(best, (saving - narrow.cut(offset), offset))
    return best


def _grow_left(
    narrow: _Narrow, offset: int, floor: int, form: _Form, appended_at: int | None
) -> tuple[float, int]:
    """Return the best saving from no earlier than `floor` up to `offset`, and where it starts."""
    data = narrow.data
    saving, best, char = 0.0, (-_GIVE_UP, offset), _read(data, offset, form)[0]
    while saving > best[0] - _GIVE_UP:
        bonus = (_KNOWN_START if offset == appended_at else 0.0) + (_MARK if char == "\ufeff" else 0.0)
        if offset in (floor, appended_at) or data[offset - 1] == 0x0A:
            best = max(best, (saving + bonus, offset))
        elif saving + bonus - _MID_LINE > best[0]:
            best = max(best, (saving + bonus - narrow.cut(offset), offset))
        if char == "\ufeff" or offset - form.width < floor:
            break
        start = _character_start(data, offset - form.width, floor, form)
        following, (char, size) = char, _read(data, start, form)
        if start + size != offset:
            break
        if char != "\ufeff":
            saving += narrow.bits(start, offset) - _wide_bits(char, following)
        offset = start
    return best


def _accept(data: bytes, run: _Run) -> Damage | None:
    """Turn a run into a repair, unless its bytes are better explained some other way."""
    raw = data[run.start : run.end]
    text = _text(raw, run.form)
    if run.saving <= -_DECISIVE or sum(char_surprise(char) == IMPOSSIBLE for char in text) * 8 > len(text):
        return None
    if text.endswith("\r\n") or (not text and run.start == 0 and run.end == len(data)):
        return Damage(run.start, run.end, text, run.form.codec)
    if b"\0" in raw or count_controls(raw) > 1:
        # One NUL after a letter is a C string or a slip more often than it is UTF-16.
        is_enough = run.saving > 0 and (len(text) > 2 or text.endswith("\n") or len(text) * 2 < len(raw))
        is_enough = is_enough or (len(text) == 2 and run.saving > _DECISIVE)
        return Damage(run.start, run.end, text, run.form.codec, run.saving > _DECISIVE) if is_enough else None
    if not text or (first_invalid(raw, 0, len(raw)) is None and not count_controls(raw)):
        return None
    bits, rival = _best_narrow(raw)
    margin = bits - surprise(text) - run.form.rarity + (_MARK if len(text) * 2 < len(raw) else 0.0)
    if margin <= 0 or run.saving <= (-_DECISIVE / 2 if run.end == len(data) else _KNOWN_START):
        return None
    sure = margin > _DECISIVE
    return Damage(run.start, run.end, text, run.form.codec, sure, None if sure else rival)


def _best_narrow(raw: bytes) -> tuple[float, str]:
    """Return the bits and the name of the best narrow reading."""
    readings = []
    for page in ("utf-8", *CODEPAGES):
        try:
            readings.append((surprise(decode(raw, page), page), page))
        except UnicodeError:
            continue
    return min(readings)


def _text(raw: bytes, form: _Form) -> str:
    return raw.decode(form.codec).replace("\n\ufeff", "\n").removeprefix("\ufeff")


def _bulk(data: bytes, start: int, form: _Form) -> tuple[int, int]:
    """Return the end of the whole wide lines that certainly follow `start`, and how far it looked."""
    end = offset = start
    while True:
        chunk = data[offset : offset + _BULK_CHUNK]
        try:
            text = chunk.decode(form.codec)
        except UnicodeDecodeError as error:
            text = chunk[: error.start].decode(form.codec)
        if intruder := _intruders().search(text):
            text = text[: intruder.start()]
        if lines := text[: text.rfind("\n") + 1]:
            # The last line is left out: a narrow LF and a NUL after it pass for a wide LF.
            end = max(end, offset + len(lines[: lines.rfind("\n", 0, -1) + 1 or None].encode(form.codec)))
        offset += len(text.encode(form.codec))
        if intruder or not text:
            return end, offset


@cache
def _intruders() -> re.Pattern[str]:
    """Match what a narrow line feed, or binary data, turns into when it is read as wide."""
    holding_lf = {chr(code) for byte in range(256) for code in (0x0A00 + byte, byte << 8 | 0x0A)}
    unlikely = "".join(char for char in sorted(holding_lf) if char_surprise(char) > EVERYDAY)
    return re.compile(f"[\0-\x06\ufffe\uffff{unlikely}]")
