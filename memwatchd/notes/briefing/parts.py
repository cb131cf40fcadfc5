"""Make one file's part of the briefing: rank its entries, and give as many as there is room for."""

import re
import time
from collections import Counter
from typing import Literal, NamedTuple

from memwatchd.base.errors import Error
from memwatchd.checks import lines_for_agent
from memwatchd.checks.stale import StaleWarnings
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, newest_first, read_entries
from memwatchd.memory.outline import Section
from memwatchd.project.listing import MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.roles import SERIES
from memwatchd.store.database import Database
from memwatchd.store.files import read
from memwatchd.text.display import excerpt, printable
from memwatchd.text.formatting import cut, units

GAP = "\n\n"
"""What stands between two parts, and at most between two entries."""

_MAX_FILE_BYTES = 16_000_000  # More could not be read before the client stops waiting.
_LEFT_OUT_ROOM = 110  # For the line that says what was left out, beside the file's name.
_LEAST_USEFUL_ROOM = 20
_MAX_ESSENTIAL_ROOM = 3000
_MAX_TITLE_CHARACTERS = 300
_SHORT_ENTRY_BYTES = 24
_CUT_SHORT = "\n[cut short; the rest is in the file]"
_TEMPLATE_HEADING = r"(?i)(?:template|format|模板|格式)\W*$"


class LeftOut(NamedTuple):
    """Says how many of a file's entries did not fit, and within which lines they lie."""

    count: int  # type: ignore[assignment]  # It hides the tuple's method.
    first_line: int
    last_line: int


class Part(NamedTuple):
    """Holds one stretch of the briefing: its opening, a file's entries, or the list of other files."""

    kind: Literal["opening", "file", "list"]
    text: str
    file: MemoryFile | None = None
    name: str = ""
    """The file's name, as the text shows it."""
    left_out: LeftOut | None = None
    is_cut_short: bool = False
    """Only the start of one of its entries is given."""

    @property
    def role(self) -> str:
        return self.file.role if self.file else ""


class Demand(NamedTuple):
    """Says how much room a part would like."""

    whole: int
    """The room that all of it takes."""
    essential: int = 0
    """The room for what should be given even beside a long handoff."""


class Draft(NamedTuple):
    """Holds all that a file has to give, before its room is known."""

    file: MemoryFile
    name: str
    title: str
    entries: list[Entry]
    """The most wanted come first."""
    essential_count: int
    """How many of them should be given even beside a long handoff."""

    def demand(self, limit: int) -> Demand:
        """Return how much room the part would like, counting no further than `limit`."""
        essential = self._room_for(self.entries[: self.essential_count], _MAX_ESSENTIAL_ROOM)
        essential += _LEFT_OUT_ROOM + units(GAP + self.name)
        return Demand(self._room_for(self.entries, limit), essential)

    def fits_whole(self, room: int) -> bool:
        """Return whether every entry fits. Here and in `fit`, the room includes the gap above the part."""
        return self._room_for(self.entries, room + 1) <= room

    def fit(self, room: int) -> Part:
        """Return the part with the most wanted entries that fit, and a line about the others."""
        if self.fits_whole(room):
            return Part("file", _render(self.title, self.entries), self.file, self.name)
        room -= units(self.title) + units(self.name) + _LEFT_OUT_ROOM
        chosen = _choose_entries(self.entries, room)
        is_cut_short = bool(chosen) and chosen[0].text.endswith(_CUT_SHORT)
        text = _render(self.title, chosen)
        given = {entry.start for entry in chosen}
        others = [entry for entry in self.entries if entry.start not in given]
        left_out = None
        if others:
            first_line = min(entry.number for entry in others)
            last_line = max(entry.lines[-1].number for entry in others)
            left_out = LeftOut(len(others), first_line, last_line)
            text += self._describe_left_out(others, left_out)
        return Part("file", text, self.file, self.name, left_out, is_cut_short)

    def _room_for(self, entries: list[Entry], limit: int) -> int:
        """Return the room that the title and these entries take, or `limit` if that is less."""
        total = units(GAP + self.title)
        paid_for: set[int] = set()
        for entry in entries:
            total += _cost(entry, paid_for)
            if total >= limit:
                return limit
            paid_for.update(_line_starts(entry))
        return total

    def _describe_left_out(self, entries: list[Entry], left_out: LeftOut) -> str:
        what = "1 entry" if len(entries) == 1 else f"{len(entries):,} entries"
        if dates := [entry.date for entry in entries if entry.date]:
            what += f" dated {min(dates)} to {max(dates)}"
        where = f"lines {left_out.first_line}-{left_out.last_line} of {self.name}"
        return f"\n[Left out for lack of room: {what}, within {where}]"


class Reader(NamedTuple):
    """Reads a project's files as the agent may see them."""

    project: Project
    db: Database | None
    stale: StaleWarnings

    def name(self, file: MemoryFile) -> str:
        """Return the name by which the agent can open a file."""
        return printable(self.project.name(file.path))

    def read(self, file: MemoryFile) -> Document:
        """Parse a file. Raises `OSError` or `Error` if it cannot be read, or is too large."""
        if file.path.stat().st_size > _MAX_FILE_BYTES:
            raise Error("it is larger than 16 MB")
        return read(self.project.memory_owner, file, self.db)

    def draft(self, document: Document) -> Draft:
        """Return a file's entries, each once, in the order in which they are wanted."""
        file = document.file
        lines = self.stale.on_lines(file.name, lines_for_agent(document))
        entries = [entry for entry in read_entries(file, lines) if _is_worth_giving(entry)]
        entries = _without_duplicates(_by_age(file, entries))
        essential: list[Entry] = []
        if file.policy.holds_tagged_notes:
            essential, entries = _split_essential(entries)
        name = self.name(file)
        return Draft(file, name, f"===== {name} =====", essential + entries, len(essential))


# Ranking a file's entries.


def _is_worth_giving(entry: Entry) -> bool:
    """Return False for front matter, a replaced entry and a form for new entries."""
    if entry.lines[0].syntax == "front" or entry.tags.replaced_by:
        return False
    return not _is_form(entry)


def _is_form(entry: Entry) -> bool:
    """Return whether an entry is a code block with a blank for the date, under a heading like "Template"."""
    if entry.lines[-1].syntax != "fence" or "YYYY" not in entry.text:
        return False
    headings = [line for line in (*entry.headings, entry.lines[0]) if line.syntax == "heading"]
    return bool(headings and re.search(_TEMPLATE_HEADING, headings[-1].text))


def _by_age(file: MemoryFile, entries: list[Entry]) -> list[Entry]:
    """Put the newest entries first. Where nothing tells their age, the top of the file comes first."""
    today = time.strftime("%Y-%m-%d")
    # A file of a series is about one thing, or one day, and only its times give it an order.
    if file.policy.is_journal and (file.tier != SERIES or any(entry.time for entry in entries)):
        return newest_first(entries, today)
    if len({entry.date for entry in entries if entry.date}) <= 1:
        return entries
    undated = [entry for entry in entries if not entry.date]
    past = [entry for entry in entries if entry.date and entry.date <= today]
    future = [entry for entry in entries if entry.date and entry.date > today]
    past.sort(key=lambda entry: entry.date or "", reverse=True)
    return undated + past + future


def _split_essential(newest: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Return the essential notes, and the others. Older progress is in neither.

    Essential are the latest progress, whatever is of high importance, conventions and preferences.
    """
    latest_progress = next((entry for entry in newest if entry.kind == "progress"), None)
    important = []
    standing = []
    others = []
    for entry in newest:
        if entry.tags.importance == "high":
            important.append(entry)
        elif entry is latest_progress:
            important.insert(0, entry)
        elif entry.kind in ("convention", "preference"):
            standing.append(entry)
        elif entry.kind != "progress":
            others.append(entry)
    return important + standing, others


def _without_duplicates(entries: list[Entry]) -> list[Entry]:
    """Keep the first of equal entries, and note on it how many there were."""
    keys = [_duplicate_key(entry) for entry in entries]
    counts = Counter(keys)
    kept = []
    for key, entry in zip(keys, entries, strict=True):
        count = counts.pop(key, 0)
        last_line = entry.lines[-1]
        if count > 1 and last_line.syntax != "fence":
            kept.append(
                entry._replace(lines=[*entry.lines[:-1], last_line.noted(f"written {count:,} times")])
            )
        elif count:
            kept.append(entry)
    return kept


def _duplicate_key(entry: Entry) -> tuple[bytes, ...]:
    """Return what equal entries share. A short one, such as "- none", also needs the same titles."""
    text = b"".join(line.raw for line in entry.lines).strip()
    if len(text) > _SHORT_ENTRY_BYTES:
        return (text,)
    return (text, *(title.raw for title in entry.titles))


# Fitting them into the room.


def _choose_entries(entries: list[Entry], room: int) -> list[Entry]:
    """Return the first entries that fit, passing over only those that would take half of the room."""
    half = room // 2
    first = entries[0]
    if _cost(first, set()) > room:  # Better the start of the most wanted entry than none of it.
        first = _shortened(first, room if len(entries) == 1 else half)
    chosen = []
    paid_for: set[int] = set()
    for entry in [first, *entries[1:]]:
        cost = _cost(entry, paid_for)
        if cost <= room:
            chosen.append(entry)
            paid_for.update(_line_starts(entry))
            room -= cost
        elif room < _LEAST_USEFUL_ROOM or cost < half:
            break  # A lesser entry must not stand in for this one.
    return chosen


def _shortened(entry: Entry, room: int) -> Entry:
    """Return as much of an entry as fits with its titles, ending in words that say so."""
    room -= _titles_cost(entry, set()) + units(GAP + _CUT_SHORT)
    text = cut(entry.text, room) + _CUT_SHORT
    return entry._replace(lines=[entry.lines[0]._replace(raw=text.encode())])


def _cost(entry: Entry, paid_for: set[int]) -> int:
    """Return the room that an entry takes, with those of its titles whose lines are not yet paid for."""
    return units(GAP + entry.text) + _titles_cost(entry, paid_for)


def _titles_cost(entry: Entry, paid_for: set[int]) -> int:
    unpaid = [section for section in entry.sections if section.title.start not in paid_for]
    return sum(units(GAP + _title_text(section)) for section in unpaid)


def _line_starts(entry: Entry) -> list[int]:
    """Return the offsets of the lines that giving an entry puts into the text, its titles included."""
    return [line.start for line in (*entry.titles, *entry.lines)]


def _title_text(section: Section) -> str:
    """Return a section's heading with any underline, or the line of its label."""
    lines = [section.title] if section.is_label else section.head.lines
    text = "\n".join(line.text for line in lines)
    return excerpt(text, _MAX_TITLE_CHARACTERS) if len(text) > _MAX_TITLE_CHARACTERS else text


def _render(title: str, entries: list[Entry]) -> str:
    """Return the title and then the entries in the file's order, each under its headings and labels."""
    blocks: list[str] = []
    shown: set[int] = set()
    item_may_follow = False  # Whether a list item would go on the very next line.
    for entry in sorted(entries, key=lambda entry: entry.start):
        for section in entry.sections:
            if section.title.start not in shown:
                blocks.append(_title_text(section))
                item_may_follow = True
        is_item = entry.lines[0].syntax == "item"
        if is_item and item_may_follow:
            blocks[-1] += "\n" + entry.text
        else:
            blocks.append(entry.text)
        shown.update(_line_starts(entry))
        item_may_follow = is_item
    if not blocks:
        return title
    return title + "\n" + GAP.join(blocks)
