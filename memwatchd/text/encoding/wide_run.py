"""Grow one run of wide characters (UTF-16 or UTF-32) outwards from a seed, a byte that may be part of one.

A run grows for as long as its bytes are less surprising as wide characters than as narrow ones.
Every byte order and alignment is tried, and the one that saves the most bits wins.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from memwatchd.text.encoding.characters import CACHED_CHARACTERS
from memwatchd.text.encoding.scan import count_controls
from memwatchd.text.encoding.surprise import EVERYDAY, char_surprise, surprise_after

BOM = "\ufeff"
LONGEST_STEP = 4096  # bytes grown rightwards from one seed; a longer line goes on from the next
KNOWN_START_BITS = 10.0  # for starting where the snapshot ends, or where a run of the same form does
BOM_BITS = 30.0  # for starting with a byte order mark

_LEGACY_BYTE = 7.0  # bits for a byte above ASCII in some code page, as yet unknown
_PRINTABLE_BYTE = 8.0  # at most, or any two punctuation marks would pass for a rare ideograph
_CONTROL_BYTE = 14.0  # low enough that a misaligned reading gains nothing by swallowing NULs
_MID_LINE = 14.0  # bits against a writer starting or stopping in the middle of a line
_RAGGED_EDGE = 12.0  # and more, if the bytes left beside the run are not whole UTF-8 characters
_SWALLOWED_LF = 40.0  # bits for a lone character that is more likely the end of a narrow line
_GIVE_UP = 70.0  # growth stops this many bits below its best
_BLOCK = 96  # bytes priced at a time: about a line

_LINE_END = re.compile(rb"\n\0|\0\r\0(?=\n)")


class WideForm(NamedTuple):
    """A form is UTF-16 or UTF-32 in one byte order."""

    codec: str
    width: int  # bytes in a code unit
    rarity: float  # bits against it: Windows writes little-endian UTF-16, and little else does


class WideRun(NamedTuple):
    """A run is a span of bytes that may be wide text. Runs sort from worst to best."""

    saving: float  # bits, against reading the same bytes as narrow text
    start: int
    end: int
    form: WideForm


class _Edge(NamedTuple):
    """An edge is where a run may start or end, with the bits that it saves on that side of the seed."""

    saving: float
    offset: int


_UTF16 = (WideForm("utf-16-le", 2, 0.0), WideForm("utf-16-be", 2, 24.0))
_UTF32 = (WideForm("utf-32-le", 4, 10.0), WideForm("utf-32-be", 4, 24.0))
FORMS: tuple[WideForm, ...] = _UTF16 + _UTF32


def best_run(
    data: bytes, seed: int, floor: int, appended_at: int | None, previous: WideRun | None
) -> WideRun | None:
    """Return the best run that covers `seed`, starts at `floor` or later, and ends with its line at most.

    `appended_at` is where the snapshot ends, and `previous` is the last run that was accepted.
    """
    grower = _Grower(data, seed, floor, appended_at)
    if previous and previous.end == floor:
        # The likeliest thing is one more line like the last, and then no rival need be tried.
        form = previous.form
        run = grower.grow(seed - (seed - floor) % form.width, form)
        is_whole_line = run.start == floor and _read_char(data, run.end - form.width, form)[0] == "\n"
        if is_whole_line and run.end > seed and run.saving > 0:
            return run._replace(saving=run.saving + KNOWN_START_BITS)
    rivals = (_weigh_form(run, previous) for run in grower.rivals() if run.end > seed)
    return max(rivals, default=None)


def _weigh_form(run: WideRun, previous: WideRun | None) -> WideRun:
    """Reward a run that continues the previous one, and charge any other for the rarity of its form."""
    if previous and previous.end == run.start and previous.form == run.form:
        return run._replace(saving=run.saving + KNOWN_START_BITS)
    # A whole file in a rare form is less odd than an append in one.
    rarity = run.form.rarity / 4 if run.start == 0 else run.form.rarity
    return run._replace(saving=run.saving - rarity)


class _Grower:
    """A grower grows the rival runs around one seed."""

    def __init__(self, data: bytes, seed: int, floor: int, appended_at: int | None) -> None:
        self._data = data
        self._seed = seed
        self._floor = floor
        self._appended_at = appended_at
        # Rivals stop at the same line end, or a wrong one could win by running on.
        line_end = _LINE_END.search(data, seed, seed + LONGEST_STEP)
        self._horizon = line_end.end() + 2 if line_end else len(data)
        self._narrow_bits_by_block: dict[int, list[float]] = {}

    def rivals(self) -> Iterator[WideRun]:
        """Yield the best run for each form and alignment."""
        nearby = self._data[max(self._seed - 3, self._floor) : self._seed + 4]
        forms = FORMS if b"\0\0" in nearby else _UTF16
        for form in forms:
            for origin in range(max(self._seed - form.width + 1, self._floor), self._seed + 1):
                yield self.grow(origin, form)

    def grow(self, origin: int, form: WideForm) -> WideRun:
        """Return the best run in which a code unit starts at `origin`."""
        origin = self._character_start(origin, form)
        right = self._grow_right(origin, form)
        left = self._grow_left(origin, form) if right.offset > origin else _Edge(0.0, origin)
        return WideRun(left.saving + right.saving, left.offset, right.offset, form)

    def _grow_right(self, origin: int, form: WideForm) -> _Edge:
        """Return the best place for a run through `origin` to end."""
        best = _Edge(-_GIVE_UP, origin)
        offset = origin
        saving = 0.0
        previous = " "
        opens_with_line_feed = _read_char(self._data, origin, form)[0] == "\n"
        while saving > best.saving - _GIVE_UP and offset < self._horizon:
            char, size = _read_char(self._data, offset, form)
            swallows_line_end = opens_with_line_feed and _holds_line_feed(char)
            if not size or swallows_line_end or (char == BOM and offset > origin):
                break
            saving += self._saving(offset, size, char, previous)
            offset += size
            previous = char
            if char == "\n" or offset == len(self._data) or offset - origin >= LONGEST_STEP:
                best = max(best, _Edge(saving, offset))
                # A lone LF may open an append to an unfinished line, and proves little without the rest.
                if offset - origin > size:
                    break
            elif saving - _MID_LINE > best.saving:
                after = self._data[offset : offset + 8].decode("utf-8", "replace")
                best = max(best, _Edge(saving - _mid_line_bits(after[:2]), offset))
        return best

    def _grow_left(self, origin: int, form: WideForm) -> _Edge:
        """Return the best place for a run through `origin` to start."""
        best = _Edge(-_GIVE_UP, origin)
        offset = origin
        saving = 0.0
        char, _size = _read_char(self._data, offset, form)
        while saving > best.saving - _GIVE_UP:
            best = self._better_start(best, offset, char, saving)
            if char == BOM or offset - form.width < self._floor:
                break
            start = self._character_start(offset - form.width, form)
            following = char
            char, size = _read_char(self._data, start, form)
            if start + size != offset:
                break
            saving += self._saving(start, size, char, following)
            offset = start
        return best

    def _better_start(self, best: _Edge, offset: int, char: str, saving: float) -> _Edge:
        """Return the better of `best` and a start at `offset`, with `char`, which saves `saving` so far."""
        if offset == self._appended_at:
            saving += KNOWN_START_BITS
        if char == BOM:
            saving += BOM_BITS
        if offset in (self._floor, self._appended_at) or self._data[offset - 1] == ord("\n"):
            return max(best, _Edge(saving, offset))
        if saving - _MID_LINE <= best.saving:
            return best
        before = self._data[max(offset - 8, self._floor) : offset].decode("utf-8", "replace")
        saving -= _mid_line_bits(before[-2:])
        if self._data[offset] == ord("\n") and char != "\n":
            saving -= _SWALLOWED_LF
        return max(best, _Edge(saving, offset))

    def _character_start(self, offset: int, form: WideForm) -> int:
        """Step back from the second half of a surrogate pair to the first."""
        if form.width != 2 or offset - 2 < self._floor:
            return offset
        _char, size = _read_char(self._data, offset - 2, form)
        return offset - 2 if size == 4 else offset

    def _saving(self, offset: int, size: int, char: str, neighbour: str) -> float:
        """Return the bits saved by reading `size` bytes as `char`."""
        if char == BOM:
            return 0.0
        wide_bits = _SWALLOWED_LF if _holds_line_feed(char) else char_surprise(char)
        if wide_bits > EVERYDAY:
            wide_bits = min(wide_bits, surprise_after(neighbour, char))
        block, index = divmod(offset, _BLOCK)
        if block not in self._narrow_bits_by_block:
            self._narrow_bits_by_block[block] = _narrow_bits(self._data, block * _BLOCK)
        return sum(self._narrow_bits_by_block[block][index : index + size]) - wide_bits


def _read_char(data: bytes, offset: int, form: WideForm) -> tuple[str, int]:
    """Return the character at `offset` and its size in bytes, or nothing and 0 if it cannot be text."""
    for size in (form.width, 4):
        try:
            char = data[offset : offset + size].decode(form.codec)
        except UnicodeDecodeError:
            continue
        return ("", 0) if char in "\0\ufffe\uffff" else (char, size)
    return "", 0


def _holds_line_feed(char: str) -> bool:
    """Tell whether a narrow line of even length, read as UTF-16LE, could end in `char`."""
    return "\u0a00" <= char <= "\u0aff"


def _narrow_bits(data: bytes, start: int) -> list[float]:
    """Return what each byte of the block at `start` costs if it is not wide."""
    # The margins complete the characters, wide or narrow, that straddle the block's edges.
    first = max(start - 3, 0)
    bits: list[float] = []
    for char in data[first : start + _BLOCK + 6].decode("utf-8", "surrogateescape"):
        bits += _bits_by_byte(char)
    return bits[start - first :]


@lru_cache(CACHED_CHARACTERS)
def _bits_by_byte(char: str) -> tuple[float, ...]:
    """Share the bits of a UTF-8 character, or of an escaped invalid byte, among its bytes."""
    if "\udc80" <= char <= "\udcff":
        return (_LEGACY_BYTE,)
    if char.isascii():
        most = _PRINTABLE_BYTE if char.isprintable() else _CONTROL_BYTE
        return (min(char_surprise(char), most),)
    size = len(char.encode())
    return (min(char_surprise(char) / size, _LEGACY_BYTE),) * size


def _mid_line_bits(beside: str) -> float:
    """Return the bits against a run that starts or ends in mid-line, with these narrow characters beside."""
    is_ragged = "\ufffd" in beside or count_controls(beside.encode()) > 0
    return _MID_LINE + _RAGGED_EDGE if is_ragged else _MID_LINE
