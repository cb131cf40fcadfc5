"""Choose a code page for each line that is not UTF-8.

A short line says little by itself, but a file has few writers. So the lines are judged together, as
a shortest path on which each change of page has a price.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from memwatchd.text.encoding import letters
from memwatchd.text.encoding.damage import BINARY, TRUNCATED, Damage
from memwatchd.text.encoding.readings import Reading, readings, with_chardet
from memwatchd.text.encoding.scan import count_controls, first_invalid
from memwatchd.text.encoding.windows import CODEPAGES, decode

# Bits against each page when nothing is known: the more widely used, the fewer.
_RARITY = {"cp1252": 0.0, "cp936": 0.0, "cp850": 2.0, "cp437": 2.5, "cp852": 4.0}
_USUAL_RARITY = 2.0
_NOT_HINTED = 9.0  # bits against a page that the settings do not name, when they name some
_CHANGE = 4.0  # bits against a change of page between one damaged line and the next
_DECISIVE = 5.0  # the lead, in bits, that makes a reading sure

_CONTROL_SHARE = 40  # a line with more than one control byte in this many is binary
_CONTEXT = 1 << 11  # bytes on each side whose characters count as familiar
_BATCH = 64  # lines judged together
_THOROUGH = 512  # lines judged against every page, before only the pages found so far are tried
_UTF8_CHARACTER = re.compile(rb"[\xe2-\xef][\x80-\xbf]{2}")

_Line = tuple[int, bytes]


def narrow_damage(
    data: bytes, lines: Iterable[_Line], codepages: Sequence[str], appended_at: int | None, known: str
) -> Iterator[Damage]:
    """Yield one Damage for each of `lines`, in order. `known` is text that the file is known to hold."""
    prior = _prior(codepages)
    habits: dict[str, set[str]] = {}
    judged = 0
    remaining = iter(lines)
    while batch := list(islice(remaining, _BATCH)):
        settled = {start: _at_a_glance(start, line, habits) for start, line in batch}
        open_lines = [(start, line) for start, line in batch if settled[start] is None]
        if open_lines:
            familiar = _familiar(data, open_lines[0][0], open_lines[-1][0]) | set(known)
            options = [
                _options(
                    line,
                    prior,
                    familiar,
                    None if appended_at is None else appended_at - start,
                    habits if judged > _THOROUGH else {},
                )
                for start, line in open_lines
            ]
            for (start, _), found, totals in zip(open_lines, options, _totals(options, prior), strict=True):
                settled[start] = damage = _verdict(start, found, totals)
                _learn(habits, damage)
            judged += len(open_lines)
        yield from filter(None, settled.values())


def _prior(codepages: Sequence[str]) -> dict[str, float]:
    """Return every page to try, with the bits against it."""
    # A hint of UTF-8 or UTF-16, as from a locale, says nothing about code pages.
    hinted = [
        page for page in codepages if b"a\n".decode(page, "replace") == "a\n" and not page.startswith("utf")
    ]
    prior = {page: _RARITY.get(page, _USUAL_RARITY) + (_NOT_HINTED if hinted else 0.0) for page in CODEPAGES}
    return dict.fromkeys(hinted, 0.0) | {page: bits for page, bits in prior.items() if page not in hinted}


def _at_a_glance(start: int, line: bytes, habits: dict[str, set[str]]) -> Damage | None:
    """Settle a line that is plainly binary, or plainly more of what earlier lines were."""
    if b"\0" in line or count_controls(line) * _CONTROL_SHARE > len(line):
        return Damage(start, start + len(line), None, BINARY)
    fits = {}
    for page, characters in habits.items():
        try:
            text = decode(line, page)
        except UnicodeError:
            continue
        if characters.issuperset(text):
            fits[text] = page
    if len(fits) != 1:
        return None
    if (utf8 := _UTF8_CHARACTER.search(line)) and first_invalid(line, 0, utf8.end()) is None:
        return None
    return Damage(start, start + len(line), *fits.popitem())


def _learn(habits: dict[str, set[str]], damage: Damage) -> None:
    if damage.text is None or not damage.sure:
        return
    if damage.encoding not in habits:
        habits[damage.encoding] = set(map(chr, range(0x80)))
        if damage.encoding in letters.DOUBLE_BYTE:
            habits[damage.encoding] |= letters.everyday(damage.encoding)
    habits[damage.encoding].update(damage.text)


def _familiar(data: bytes, first: int, last: int) -> set[str]:
    """Return the characters of the healthy lines around two offsets."""
    around = data[max(first - _CONTEXT, 0) : first] + data[last : last + _CONTEXT]
    lines = around.decode("utf-8", "replace").split("\n")
    return set("".join(line for line in lines if "\ufffd" not in line and "\0" not in line))


def _options(
    line: bytes,
    prior: dict[str, float],
    familiar: set[str],
    appended_at: int | None,
    habits: dict[str, set[str]],
) -> dict[str, Reading]:
    if habits:
        found = readings(line, list(habits), familiar, appended_at)
        if min(found.values(), key=lambda reading: reading.bits).text is not None:
            return found
    return with_chardet(line, readings(line, list(prior), familiar, appended_at))


def _totals(options: list[dict[str, Reading]], prior: dict[str, float]) -> list[dict[str, float]]:
    """Return, for each line and page, the bits of the best path that reads that line in that page."""
    before, after = _sweep(options, prior), _sweep(options[::-1], prior)[::-1]
    return [
        # Both sweeps paid to enter this line's page, and one entry is enough.
        {
            page: left[page] + reading.bits + right[page] - prior.get(page, 0.0)
            for page, reading in found.items()
        }
        for found, left, right in zip(options, before, after, strict=True)
    ]


def _sweep(options: list[dict[str, Reading]], prior: dict[str, float]) -> list[dict[str, float]]:
    """Return, for each line and page, the fewest bits in which to arrive at that line in that page."""
    arrivals = []
    paths: dict[str, float] = {}
    for found in options:
        change = min(paths.values()) + _CHANGE if paths else 0.0
        arrival = {page: min(change + prior.get(page, 0.0), paths.get(page, float("inf"))) for page in found}
        paths = {page: bits + found[page].bits for page, bits in arrival.items()}
        arrivals.append(arrival)
    return arrivals


def _verdict(offset: int, found: dict[str, Reading], totals: dict[str, float]) -> Damage:
    page, *others = sorted(totals, key=totals.__getitem__)
    _, start, end, text = found[page]
    rival = next((other for other in others if found[other][1:] != found[page][1:]), None)
    if text is None or rival is None or totals[rival] - totals[page] >= _DECISIVE:
        return Damage(offset + start, offset + end, text, page)
    return Damage(
        offset + start, offset + end, text, page, False, None if rival in (BINARY, TRUNCATED) else rival
    )
