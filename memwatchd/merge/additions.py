"""Join the two blocks that two branches have added at the same place, if that is certain to be right.

It is certain when every line still belongs to what it belonged to on its own branch: the same headings and
labels, the same list item, table or code block. So a step under "Always run" never ends up under "Never run".
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from memwatchd.memory.outline import Outline, read_outline
from memwatchd.memory.retired import retired_lines
from memwatchd.text.edits import line_end, shared_length
from memwatchd.text.markdown import Line

_MARKS = r"[\s#>*_`|\[+-]*+"
# D-008 or ADR-12, which is one of a kind in its file.
_ID = r"\b([A-Z]{1,8}[-_]\d[\d-]*+)"
# "8.", "| 8 |" or "Decision 8:", which is one of a kind under its heading.
_NUMBER = r"((?:[^\W\d]{1,12} ?#?)?\d{1,4})[*_\]]*+(?:[.):]\s|[、：]|\s*+[|(—–]|\s-\s|\s*+$)"


class _Owners(NamedTuple):
    """What a line belongs to."""

    titles: tuple[str, ...]
    """The headings and labels above it."""
    parents: tuple[str, ...]
    """The line that opens its paragraph, table or list item, and the less indented lines above it."""
    is_code: bool
    is_retired: bool


class _Version:
    """One block of added lines, read together with the text around it."""

    def __init__(self, before: bytes, text: bytes, after: bytes) -> None:
        self.text = text
        self.start = len(before)
        self.outline = read_outline(before + text + after)
        self.added: list[Line] = []
        self.following: list[Line] = []
        self.placed: set[tuple[str, _Owners]] = set()
        """Each added line, with what it belongs to."""
        self.around: list[_Owners] = []
        """What each other line belongs to."""
        for line, owners in _with_owners(self.outline):
            is_following = line.start >= self.start + len(text)
            if line.start < self.start or is_following:
                self.around.append(owners)
            else:
                self.added.append(line)
                self.placed.add((line.text, owners))
            if is_following:
                self.following.append(line)

    def first_date(self, lines: list[Line]) -> tuple[str, str]:
        """Return the day and the time of the first of these lines that has either."""
        for line in lines:
            block = self.outline.block_at(line)
            if block.date or block.time:
                return block.date or "", block.time or ""
        return "", ""


def join_additions(before: bytes, ours: bytes, theirs: bytes, after: bytes) -> bytes | None:
    """Return the text that holds both blocks whole, or None if a person must decide.

    `before` and `after` are the lines around the place, which both sides have.
    """
    our_side = _Version(before, ours, after)
    their_side = _Version(before, theirs, after)
    if any(line.syntax == "front" for line in our_side.added + their_side.added):
        return None
    known_ids = set(re.findall(_ID, (before + after).decode(errors="replace")))
    taken_twice = _numbers(our_side, known_ids) & _numbers(their_side, known_ids)
    if taken_twice and not _holds(ours, theirs) and not _holds(theirs, ours):
        return None
    surroundings = _expected_surroundings(_Version(before, b"", after), our_side, their_side)
    for text in _arrangements(*_in_date_order(our_side, their_side)):
        joined = _Version(before, text, after)
        if joined.around == surroundings and joined.placed == our_side.placed | their_side.placed:
            return text
    return None


def _with_owners(outline: Outline) -> Iterator[tuple[Line, _Owners]]:
    """Yield each line that has words in it, and what it belongs to."""
    above: list[Line] = []
    retired = retired_lines(outline)
    for block in outline.blocks:
        titles = tuple(title.text for title in block.titles)
        # A row that opens with a date is a block of its own, but it still needs its table's header.
        continues_table = block.syntax == "table" and above and above[0].syntax == "table"
        if not continues_table:
            above = []
        for line in block.lines:
            if not line.raw.strip(b"-*_ \t\r\n"):
                continue
            while len(above) > 1 and above[-1].indent >= line.indent:
                above.pop()
            parents = tuple(parent.text for parent in above)
            is_retired = line.start in retired and not line.level  # A heading goes with what it holds.
            yield line, _Owners(titles, parents, line.syntax == "fence", is_retired)
            if not above or line.indent > above[0].indent:
                above.append(line)


def _expected_surroundings(base: _Version, ours: _Version, theirs: _Version) -> list[_Owners | None]:
    """Return what each line around the place must belong to. None, which nothing equals, if both moved it."""
    expected: list[_Owners | None] = []
    for old, our, their in zip(base.around, ours.around, theirs.around, strict=True):
        if old == our:
            expected.append(their)
        elif their in (old, our):
            expected.append(our)
        else:
            expected.append(None)
    return expected


def _numbers(side: _Version, known_ids: set[str]) -> set[tuple[str, ...]]:
    """Return the numbers that the added entries have taken. To open with a known id only refers to it."""
    numbers: set[tuple[str, ...]] = set()
    own_lines = {line.text for line in side.added}
    for text, owners in side.placed:
        if owners.is_code:
            continue
        if match := re.match(_MARKS + _ID, text):
            if match[1] not in known_ids:
                numbers.add((match[1],))
        elif match := re.match(_MARKS + _NUMBER, text):
            scope = (*owners.titles, *owners.parents)
            if not scope or scope[-1] not in own_lines:  # Otherwise it numbers the steps of one new entry.
                numbers.add((match[1], *scope))
    return numbers


def _in_date_order(ours: _Version, theirs: _Version) -> tuple[_Version, _Version]:
    """Return the sides by date, newest first if an older entry follows. Without dates, ours is first."""
    our_day, our_time = ours.first_date(ours.added)
    their_day, their_time = theirs.first_date(theirs.added)
    if our_day == their_day:
        are_comparable = bool(our_time and their_time) and our_time != their_time
    else:
        are_comparable = bool(our_day and their_day)
    if not are_comparable:
        return ours, theirs
    older, newer = (ours, theirs) if (our_day, our_time) < (their_day, their_time) else (theirs, ours)
    next_date = newer.first_date(newer.following)
    runs_newest_first = any(next_date) and next_date < max((our_day, our_time), (their_day, their_time))
    return (newer, older) if runs_newest_first else (older, newer)


def _arrangements(first: _Version, second: _Version) -> Iterator[bytes]:
    """Yield the ways to put two blocks together, the most natural first."""
    orders = ((first, second), (second, first))
    for upper, lower in orders:
        if _holds(upper.text, lower.text):  # As after a cherry-pick.
            yield upper.text
    for upper, lower in orders:
        if rest := _without_shared_heading(lower, upper):
            yield upper.text + rest
        yield upper.text + lower.text
    for upper, lower in orders:
        yield upper.text + line_end(upper.text) + lower.text


def _holds(block: bytes, other: bytes) -> bool:
    """Return whether a block begins or ends with all the lines of another."""
    return block.startswith(other) or block.endswith(b"\n" + other)


def _without_shared_heading(side: _Version, other: _Version) -> bytes | None:
    """Return a block without the headings that both blocks open with, or None if there are none."""
    shared = shared_length([line.text for line in side.added], [line.text for line in other.added])
    headings = len(list(takewhile(lambda line: line.level, side.added[:shared])))
    if headings in (0, len(side.added)):
        return None
    first_kept = side.added[headings]
    rest = side.text[first_kept.start - side.start :]
    is_set_apart = first_kept.syntax == "item" or not other.text.splitlines()[-1].strip()
    return rest if is_set_apart else line_end(rest) + rest
