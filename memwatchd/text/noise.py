"""Find unmarked automation: a line or block that repeats with only its numbers and times changing."""

import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from memwatchd.text.markdown import PROSE, Line, prose_of, read_lines
from memwatchd.text.markers import is_marked

_MIN_REPEATS = 5
_MAX_LINE = 1000
_MAX_SUGGESTED = 20  # Checking a marker reads the whole file, so the rest wait until these are gone.

_VARYING = (
    rb"\d[0-9a-f]*+(?:[-:.,/T_+][0-9a-f]*+\d?(?<=\d))*+|\b[a-f]{1,8}+\d[0-9a-f]{5,}+"
    rb"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)\b"
    + "|(?:周|星期)(?:一|二|三|四|五|六|日|天)".encode()
)
_BULLET = rb"^\s*+(?:[-*+]|\d{1,9}[.)]|#{1,6})\s++"
_CHECKBOX = re.compile(rb"\s*+\S++\s++\[[ xX]\]")
_CLOCK = re.compile(rb"(?<![\d.:])(?:[01]?\d|2[0-3]):[0-5]\d(?!\d)")
_DATE = re.compile(rb"\d{4}(?:[-/.]|\xe5\xb9\xb4)\d\d?(?:[-/.]|\xe6\x9c\x88)\d")
# Versions and issue numbers change in what people write, too.
_CITATION = re.compile(
    rb"\bv?\d++(?:\.\d++){2}(?!\.\d)|\bv\d++(?:\.\d++)*+|#\d++|\]\([^()]*+\)|https?://\S++"
)
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\W\d_]{2,}+")
_LABEL = re.compile(r"[^:：]{1,40}+[:：]\W*+(?:[A-Z]{1,4}\W*+)?")


class Noise(NamedTuple):
    line: Line
    """Its first occurrence."""
    shape: bytes
    repeats: int
    marker: str | None
    """Text that would move every occurrence and nothing else."""


def find_noise(data: bytes, exempt: frozenset[int] = frozenset()) -> list[Noise]:
    """The repeats in `data`, leaving out the lines numbered in `exempt`."""
    shapes = [
        b" ".join(line.split()) for line in re.sub(_VARYING, b"0", data.removeprefix(BOM_UTF8)).splitlines()
    ]
    counts = Counter(shapes)
    repeated = {shape for shape, count in counts.items() if count >= _MIN_REPEATS and _words(shape)}
    if not repeated:
        return []
    lines = read_lines(data)
    groups: dict[bytes, list[Line]] = defaultdict(list)
    for line, shape in zip(lines, shapes, strict=True):
        if counts[shape] >= _MIN_REPEATS and line.number not in exempt and _is_candidate(line):
            groups[shape].append(line)
    repeating = {line.number: shape for shape, group in groups.items() for line in group}
    piled, heading_of = _piles(lines, repeating), _repeated_sections(lines, repeating, groups)

    noisy: dict[bytes, set[int]] = {}
    for shape, group in groups.items():
        if shape in repeated and len(group) >= _MIN_REPEATS and group[0].role != "heading":
            headings = Counter(heading_of[line.number] for line in group if line.number in heading_of)
            heading, count = headings.most_common(1)[0] if headings else (b"", 0)
            if count >= _MIN_REPEATS or _is_log_line(group, piled[shape]):
                # A marked heading takes its block along, so one marker does for all of it.
                owner = heading if count >= _MIN_REPEATS and heading in repeated else shape
                noisy.setdefault(owner, set()).update(line.number for line in (*group, *groups[owner]))
    machine = set().union(*noisy.values())
    notes = [line for line in lines if line.role in PROSE and line.number not in machine] if noisy else []
    return [
        Noise(groups[shape][0], shape, len(groups[shape]), _marker(groups[shape], notes))
        for shape in list(noisy)[:_MAX_SUGGESTED]
    ]


def _is_candidate(line: Line) -> bool:
    checklist = line.role == "item" and _CHECKBOX.match(line.raw)
    return line.role in PROSE and len(line.raw) < _MAX_LINE and not checklist


def _words(raw: bytes) -> int:
    return len(_WORD.findall(raw[:_MAX_LINE].decode(errors="replace")))


def _varies(group: list[Line]) -> bool:
    return len({_CITATION.sub(b"", re.sub(_BULLET, b"", line.raw)).strip() for line in group}) > 1


def _is_log_line(group: list[Line], piled: int) -> bool:
    """Whether a line is automation in itself. A template's label is short, and has notes around it."""
    first = group[0].raw
    fixed = re.sub(_VARYING, b"0", re.sub(_BULLET, b"", prose_of(first).encode())).replace(b"0", b"")
    words, timed = _words(fixed), _CLOCK.search(first) is not None
    if not _varies(group):
        return piled >= _MIN_REPEATS and words >= 2 and len({line.raw.strip() for line in group}) == 1
    if piled >= _MIN_REPEATS:
        return words >= (1 if timed else 2)
    label = _LABEL.fullmatch(re.sub(_VARYING, b"", re.sub(_BULLET, b"", first)).decode(errors="replace"))
    return words >= (2 if timed else 4) and not (label and words < 4 and not _leads_with_time(first))


def _leads_with_time(raw: bytes) -> bool:
    return re.match(rb"\W*+\d", re.sub(_BULLET, b"", raw)) is not None


def _piles(lines: list[Line], repeating: dict[int, bytes]) -> Counter[bytes]:
    """For each shape, the most times that it occurs with nothing but repeating lines in between."""
    piled: Counter[bytes] = Counter()
    written = (line for line in lines if line.role != "blank")
    for repeats, run in groupby(
        written, key=lambda line: line.number in repeating and line.role != "heading"
    ):
        for shape, count in Counter(repeating[line.number] for line in run if repeats).items():
            piled[shape] = max(piled[shape], count)
    return piled


def _repeated_sections(
    lines: list[Line], repeating: dict[int, bytes], groups: dict[bytes, list[Line]]
) -> dict[int, bytes]:
    """The body lines of blocks that repeat whole under a timestamp, each with its heading's shape."""
    heading_of: dict[int, bytes] = {}
    varying = {shape: _varies(group) for shape, group in groups.items()}
    for heading, body in _blocks(lines):
        numbers = [line.number for line in body]
        if heading.number in repeating and body and all(number in repeating for number in numbers):
            timed = _CLOCK.search(heading.raw) or any(_CLOCK.search(line.raw) for line in body)
            counted = any(varying[repeating[number]] for number in numbers)
            named = _words(repeating[heading.number]) > 1
            if (timed and (counted or named)) or (counted and named and _DATE.search(heading.raw)):
                heading_of |= dict.fromkeys(numbers, repeating[heading.number])
    return heading_of


def _blocks(lines: list[Line]) -> Iterator[tuple[Line, list[Line]]]:
    """Each heading, with the lines up to the next one."""
    starts = [index for index, line in enumerate(lines) if line.role == "heading"]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield lines[start], [line for line in lines[start + 1 : end] if line.role != "blank"]


def _marker(group: list[Line], notes: list[Line]) -> str | None:
    prose = re.sub(_BULLET, b"", prose_of(group[0].raw).encode())
    fragments = re.split(r'[\0"\\]', re.sub(_VARYING, b"\0", prose).decode())
    # The whole words between the numbers, or a tag that the script already writes.
    phrases = (re.sub(r"^(?:[A-Za-z]{1,2}\b)?\W*+|(?<=\w)\W++$", "", fragment) for fragment in fragments)
    candidates = [
        *re.findall(r"\[[^\W\d][\w -]++\]", prose.decode()),
        *sorted(phrases, key=len, reverse=True)[:3],
    ]
    for marker in candidates:
        if len(marker.encode()) < 6 or re.fullmatch(r"(?i)\[(?:info|debug|warn\w*|error)\]", marker):
            continue
        needle = marker.casefold()
        hit = (line for line in notes if needle in line.text.casefold())
        if all(is_marked(prose_of(line.raw), marker) for line in group) and not any(
            is_marked(prose_of(line.raw), marker) for line in hit
        ):
            return marker
    return None
