"""Choose a code page for each line that is not UTF-8.

Each page's reading of a line is priced in bits: by its own characters, by the text around it, and by
chardet. A short line says little even so, but a file has few writers. So the lines are then judged
together, as a shortest path on which each change of page has a price.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import NamedTuple

from memwatchd.text.encoding.characters import DOUBLE_BYTE, clash_bits, is_everyday
from memwatchd.text.encoding.codepages import chardet_confidence, decode, page_rarities
from memwatchd.text.encoding.scan import (
    BINARY,
    TRUNCATED,
    UTF8_BOM,
    Damage,
    count_controls,
    first_invalid,
    is_utf8,
)
from memwatchd.text.encoding.surprise import (
    SAMPLE,
    Familiar,
    compose_letters,
    looks_like_writing,
    rough_surprise,
    surprise,
)

_BATCH = 64  # lines judged together
_THOROUGH = 256  # lines tried in every page, after which the pages found so far go first
_CONTEXT = 2048  # bytes on each side of a batch whose characters count as familiar
_CHANCE_CHARACTERS = 8  # code-page characters in a row that may pass for UTF-8
_CHARDET_FLOOR = 0.004  # its confidence is noise below this

# All of these are in bits.
_PAGE_CHANGE = 3.0  # against a change of page between one damaged line and the next
_DECISIVE = 6.0  # the lead that makes a reading sure
_OUTREAD = 4.0  # no reading is sure if another page reads the line itself better by this much
_CONTENDER = 24.0  # behind the best reading, beyond which chardet could not change the verdict
_HOPELESS = 40.0  # behind the best reading, which no evidence makes up
_CHARDET_WEIGHT = 2.5  # for each halving of chardet's confidence
_SHARED_LINE = 12.0  # against two writers, with two encodings, having shared a line
_SHARED_AT_A_BREAK = 4.0  # or with ASCII between them, as when a log puts its own words first
_ISLAND = 24.0  # and more against foreign bytes with UTF-8 on both sides, which is how holes look
_BINARY_LINE = 18.0  # for a line of binary data; a worse reading is nonsense
_BINARY_BYTE = 9.0  # and for each of its bytes above ASCII

_ASCII = bytes(range(0x80))
_NON_ASCII = re.compile("[^\0-\x7f]")
# A code page often passes for a two-byte character of UTF-8, but seldom for one that ends a word.
_UTF8_WORD = re.compile(rb"[\xe0-\xf4]|[\x80-\xbf][\0-\x7f]")
# These match text decoded with surrogateescape, in which U+DCxx stands for the invalid byte xx.
_FOREIGN = re.compile("[\udc80-\udcff](?:.*[\udc80-\udcff])?", re.DOTALL)
_MOST_OF_A_CHARACTER = "(?:[\udce0-\udcef][\udc80-\udcbf]|[\udcf0-\udcf4][\udc80-\udcbf]{1,2})"
# Holes in UTF-8, and their bits. A round trip through a double-byte page leaves the start of a
# character and a question mark; a cut by byte count leaves only the start.
_HOLES = (
    (re.compile(_MOST_OF_A_CHARACTER + r"\?"), 10.0),
    (re.compile(_MOST_OF_A_CHARACTER), 20.0),
    (re.compile("[\udcc2-\udcf4](?:\\?|(?=[\r\n]|$))"), 22.0),
)


class _Reading(NamedTuple):
    """A reading is one way to decode `line[start:end]`. The rest of the line is UTF-8."""

    bits: float
    start: int
    end: int
    text: str


_Readings = dict[str, _Reading]  # by page
_PageBits = dict[str, float]
_Seen = dict[str, set[str]]  # the pages that sure lines were in, and the characters seen in each


class _OpenLine(NamedTuple):
    """An open line has readings, between which its neighbours will help to choose."""

    offset: int
    readings: _Readings
    is_doubtful: bool  # No reading can be sure, as when it is nearly as likely to be in no page at all.


def read_narrow_lines(
    data: bytes,
    lines: Iterable[tuple[int, bytes]],
    codepages: Sequence[str],
    appended_at: int | None,
    known_text: str,
) -> Iterator[Damage]:
    """Yield one Damage for each of `lines`, which are offsets and bytes, in order.

    `appended_at` is where the snapshot ends, and `known_text` is other text from the same file.
    """
    rarities = page_rarities(codepages)
    seen: _Seen = {}
    remaining = iter(lines)
    count = 0
    while batch := dict(islice(remaining, _BATCH)):
        trusted = seen if count >= _THOROUGH else {}
        verdicts, open_lines = _read_batch(data, batch, rarities, trusted, appended_at, known_text)
        for line, totals in zip(open_lines, _best_paths(open_lines, rarities), strict=True):
            verdict = _choose_page(line, totals)
            verdicts.append(verdict)
            if verdict.sure and verdict.text is not None:
                seen.setdefault(verdict.encoding, set(_ASCII.decode())).update(verdict.text)
        count += len(batch)
        yield from sorted(verdicts)


def _read_batch(
    data: bytes,
    batch: dict[int, bytes],
    rarities: _PageBits,
    seen: _Seen,
    appended_at: int | None,
    known_text: str,
) -> tuple[list[Damage], list[_OpenLine]]:
    """Return the verdicts on the lines that can be judged alone, and the readings of the others."""
    verdicts = []
    open_lines = []
    familiar = None
    for offset, line in batch.items():
        if verdict := _judge_at_a_glance(offset, line, seen):
            verdicts.append(verdict)
            continue
        limit, instead = _price_as_unreadable(line)
        appended_in_line = None if appended_at is None else appended_at - offset
        readings = _readings(line, seen, appended_in_line) if seen else {}
        if not _has_familiar_reading(readings, seen, limit):
            readings = _readings(line, rarities, appended_in_line)
        lead = limit - min((reading.bits for reading in readings.values()), default=math.inf)
        if lead <= 0:
            verdicts.append(Damage(offset, offset + len(line), None, instead))
            continue
        is_doubtful = lead < _DECISIVE
        if _disagree(readings):
            familiar = familiar or Familiar.from_text(_text_around(data, offset, max(batch)) + known_text)
            readings = _weigh_with_context(readings, familiar)
            sign_lead = _lead_of_wide_signs(readings)
            is_doubtful |= 0 < sign_lead < 2 * _DECISIVE
            if sign_lead < _DECISIVE:
                readings = _weigh_with_chardet(line, readings)
        open_lines.append(_OpenLine(offset, readings, is_doubtful))
    return verdicts, open_lines


def _judge_at_a_glance(offset: int, line: bytes, seen: _Seen) -> Damage | None:
    """Settle a line that is plainly binary, or plainly more of what earlier lines were."""
    if count_controls(line):
        return Damage(offset, offset + len(line), None, BINARY)
    pages_by_text = {}
    for page, characters in seen.items():
        with suppress(UnicodeError):
            text = decode(line, page)
            if not _unfamiliar(text, page, characters):
                pages_by_text[text] = page
    if len(pages_by_text) != 1:
        return None
    if _UTF8_WORD.search(line, 0, first_invalid(line) or 0):
        return None  # it may have begun as UTF-8
    text, page = pages_by_text.popitem()
    return Damage(offset, offset + len(line), text, page)


def _has_familiar_reading(readings: _Readings, seen: _Seen, limit: float) -> bool:
    """Tell whether some reading is well under `limit`, and made mostly of characters seen in its page."""
    for page, reading in readings.items():
        beyond_ascii = {char for char in reading.text if not char.isascii()}
        unfamiliar = _unfamiliar(reading.text, page, seen[page])
        if reading.bits < limit - _DECISIVE and len(unfamiliar) * 2 < len(beyond_ascii):
            return True
    return False


def _unfamiliar(text: str, page: str, characters: set[str]) -> set[str]:
    """Return the characters of `text` that are neither among `characters` nor everyday ones in `page`."""
    new = set(text) - characters
    if page in DOUBLE_BYTE:
        return {char for char in new if not is_everyday(char, page)}
    return new


def _price_as_unreadable(line: bytes) -> tuple[float, str]:
    """Return the bits for `line` being in no code page at all, and what it is instead."""
    raw = line[_window(line)].removeprefix(UTF8_BOM)
    text = raw.decode("utf-8", "surrogateescape")
    hole_bits = 0.0
    for hole, bits in _HOLES:
        text, count = hole.subn("", text)
        hole_bits += bits * count
    plain = raw.decode("ascii", "ignore")
    binary_bits = _BINARY_LINE + surprise(plain) + _BINARY_BYTE * (len(raw) - len(plain))
    return min((hole_bits + surprise(text), TRUNCATED), (binary_bits, BINARY))


def _readings(line: bytes, pages: Iterable[str], appended_at: int | None) -> _Readings:
    """Return the best reading of `line` in each page that has one with any hope of winning."""
    window = _window(line)
    starts, ends = _possible_edges(line, window, appended_at)
    candidates = []
    for start, end in product(starts, ends):
        head = line[window.start : start].decode("utf-8", "ignore").removeprefix("\ufeff")
        tail = line[end : window.stop].decode("utf-8", "ignore")
        outside_bits = starts[start] + ends[end] + surprise(head) + surprise(tail)
        if starts[start] and ends[end]:
            outside_bits += _ISLAND
        weighed = line[max(start, window.start) : min(end, window.stop)]
        for page in pages:
            try:
                text = decode(line[start:end], page)
            except UnicodeError:
                continue
            sample = text if len(weighed) == end - start else weighed.decode(page, "ignore")
            sample = compose_letters(sample, page)
            estimate = outside_bits + rough_surprise(sample, page)
            reading = _Reading(outside_bits, start, end, text)
            candidates.append((estimate, page, reading, head[-1:], sample, tail[:1]))
    # The full price takes long to work out, so it is done best first, and not for the hopeless.
    found: _Readings = {}
    best = math.inf
    for estimate, page, reading, before, sample, after in sorted(candidates):
        if estimate > best + _HOPELESS:
            break
        edge_bits = clash_bits(before + sample[:1]) + clash_bits(sample[-1:] + after)
        bits = reading.bits + surprise(sample, page) + edge_bits
        if page not in found or bits < found[page].bits:
            found[page] = reading._replace(bits=bits)
            best = min(best, bits)
    return found


def _window(line: bytes) -> slice:
    """Return the bytes to weigh: those around the first invalid one, starting on a whole character."""
    first = first_invalid(line) or 0
    start = max(first - SAMPLE, 0)
    while 0 < start < first and 0x80 <= line[start] <= 0xBF:
        start += 1
    return slice(start, first + SAMPLE)


def _possible_edges(
    line: bytes, window: slice, appended_at: int | None
) -> tuple[dict[int, float], dict[int, float]]:
    """Return where the bytes in a code page may start, and where they may end, with the bits against each."""
    escaped = line.decode("utf-8", "surrogateescape")
    foreign = _FOREIGN.search(escaped)
    assert foreign is not None
    head = escaped[: foreign.start()]
    tail = escaped[foreign.end() :]
    first = len(head.encode())
    last = len(line) - len(tail.encode())

    floor = len(UTF8_BOM) if line.startswith(UTF8_BOM) else 0
    # A snapshot taken between two writes may end inside a character.
    if appended_at and floor < appended_at <= first and is_utf8(line[:appended_at]):
        floor = appended_at
    starts = {}
    for size in _chance_utf8_sizes(head[::-1]):
        if (start := first - size) > floor:
            starts[start] = _SHARED_AT_A_BREAK if line[start] < 0x80 else _SHARED_LINE
    if line[floor : window.start].isascii():  # UTF-8 too far off to be weighed is left as it is
        starts[floor] = 0.0

    ends = {last + size: _SHARED_LINE for size in _chance_utf8_sizes(tail)}
    has_utf8_tail = len(ends) == _CHANCE_CHARACTERS and len(line) > window.stop
    if ends and tail[0].isascii():  # it may be the second byte of the last foreign character
        ends[last + 1] = _SHARED_LINE
    if not has_utf8_tail:
        ends[len(line)] = 0.0
    return starts, ends


def _chance_utf8_sizes(text: str) -> list[int]:
    """Return how many leading bytes of `text` may be UTF-8 by chance, and still leave some real UTF-8."""
    matches = islice(_NON_ASCII.finditer(text), _CHANCE_CHARACTERS)
    return [len(text[: match.start()].encode()) for match in matches]


def _disagree(readings: _Readings) -> bool:
    return len({reading.text for reading in readings.values()}) > 1


def _text_around(data: bytes, start: int, end: int) -> str:
    """Return the healthy lines before `start` and after `end`."""
    around = data[max(start - _CONTEXT, 0) : start] + b"\n" + data[end : end + _CONTEXT]
    lines = around.decode("utf-8", "replace").split("\n")
    return "".join(line for line in lines if "\ufffd" not in line and "\0" not in line)


def _weigh_with_context(readings: _Readings, familiar: Familiar) -> _Readings:
    """Take bits off each reading whose characters the file already uses."""
    return {
        page: reading._replace(bits=reading.bits - familiar.discount(reading.text[:SAMPLE]))
        for page, reading in readings.items()
    }


def _lead_of_wide_signs(readings: _Readings) -> float:
    """Return by how many bits mere punctuation in a double-byte page beats the other pages, or else 0.

    chardet's models of those pages count ideographs, so it would judge a lone dash by the English around it.
    """
    page, best = min(readings.items(), key=lambda item: item[1].bits)
    if page not in DOUBLE_BYTE or any(char.isalpha() for char in _NON_ASCII.findall(best.text)):
        return 0.0
    rivals = [reading.bits for other, reading in readings.items() if other not in DOUBLE_BYTE]
    return min(rivals) - best.bits if rivals else 0.0


def _weigh_with_chardet(line: bytes, readings: _Readings) -> _Readings:
    """Keep the readings in contention, adding bits to those that chardet's language models like less."""
    best = min(readings.values())
    readings = {page: reading for page, reading in readings.items() if reading.bits < best.bits + _CONTENDER}
    if not _disagree(readings):
        return readings
    foreign = line[best.start : best.end]
    first_non_ascii = len(foreign) - len(foreign.lstrip(_ASCII))
    start = max(first_non_ascii - SAMPLE // 2, 0)
    # Pages that give the same text are equally right, whichever of them chardet knows better.
    by_text: dict[str, float] = {}
    for page, confidence in chardet_confidence(foreign[start : start + SAMPLE], readings).items():
        text = readings[page].text
        by_text[text] = max(confidence + _CHARDET_FLOOR, by_text.get(text, 0.0))
    top = max(by_text.values(), default=_CHARDET_FLOOR)
    for page, reading in readings.items():
        halvings = math.log2(top / by_text.get(reading.text, top))
        readings[page] = reading._replace(bits=reading.bits + _CHARDET_WEIGHT * halvings)
    return readings


def _best_paths(lines: list[_OpenLine], rarities: _PageBits) -> Iterator[_PageBits]:
    """Yield for each line, by page, the bits of the best path through all the lines that reads it so."""
    forward = _cheapest_arrivals(lines, rarities)
    backward = _cheapest_arrivals(lines[::-1], rarities)[::-1]
    for line, before, after in zip(lines, forward, backward, strict=True):
        # Both directions paid to enter this line's page, and one entry is enough.
        yield {
            page: before[page] + reading.bits + after[page] - rarities[page]
            for page, reading in line.readings.items()
        }


def _cheapest_arrivals(lines: list[_OpenLine], rarities: _PageBits) -> list[_PageBits]:
    """Return for each line, by page, the fewest bits in which to arrive at that line in that page."""
    arrivals = []
    paths: _PageBits = {}
    for line in lines:
        change = min(paths.values()) + _PAGE_CHANGE if paths else 0.0
        arrival = {page: min(change + rarities[page], paths.get(page, math.inf)) for page in line.readings}
        paths = {page: bits + line.readings[page].bits for page, bits in arrival.items()}
        arrivals.append(arrival)
    return arrivals


def _choose_page(line: _OpenLine, totals: _PageBits) -> Damage:
    """Return the reading on the best path, and say whether it is sure."""
    page, *others = sorted(totals, key=lambda page: totals[page])
    best = line.readings[page]
    rivals = [other for other in others if line.readings[other].text != best.text]
    close_rivals = [
        rival
        for rival in rivals
        if totals[rival] - totals[page] < _DECISIVE or best.bits - line.readings[rival].bits > _OUTREAD
    ]
    sure = not close_rivals and not line.is_doubtful and looks_like_writing(best.text, page)
    runner_up = None if sure else next(iter(close_rivals or rivals), None)
    return Damage(line.offset + best.start, line.offset + best.end, best.text, page, sure, runner_up)
