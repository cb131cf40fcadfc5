"""Lay out the chosen entries under their parts, files and titles, and keep count of the room they take."""

import re
import time
from typing import Literal, NamedTuple

from memwatchd.memory.entries import Entry
from memwatchd.memory.outline import Section
from memwatchd.notes.ages import DAY, Age
from memwatchd.notes.briefing.ranking import Candidate, Kind
from memwatchd.notes.briefing.sources import MAX_TITLE_CHARACTERS, Memory
from memwatchd.project.listing import MemoryFile
from memwatchd.text.display import excerpt, printable, without_controls
from memwatchd.text.formatting import cut, units
from memwatchd.text.markdown import CODE

GAP = "\n\n"
"""What stands between two parts, and at most between two entries."""
TITLES = {
    "state": "=== Where the work stands",
    "rules": "=== Rules, lessons and facts",
    "list": "=== The rest: read or `recall`",
}

_CUT_SHORT = "\n[cut short; the rest is in the file]"
_OLD_DAYS = 2
_LAGGING_DAYS = 14
_LAGGING_COMMITS = 20
_SUBJECTS_SHOWN = 2
# Every line of ours that says where text comes from begins with `==`.
# A note's line that does so gets a backslash, so that it cannot pass for one of them.
_LIKE_OUR_TITLES = r"(?m)^(?=[^\w\n=＝═]*+[=＝═]{2}[^\w\n]*+\w)"


class Part(NamedTuple):
    """Holds one stretch of the briefing: its opening, some entries of one file, or the list of the rest."""

    kind: Literal["opening", "state", "rules", "worktrees", "personal", "list"]
    text: str
    file: MemoryFile | None = None
    name: str = ""
    """The file's name, as the text shows it."""
    entries: tuple[Entry, ...] = ()
    is_cut_short: bool = False
    """Only the start of one of its entries is given."""

    @property
    def role(self) -> str:
        return self.file.role if self.file else ""


class Draft:
    """Holds the entries that have been chosen so far. Their parts will take no more than the room."""

    def __init__(self, memory: Memory, room: int) -> None:
        self.room = room
        self._memory = memory
        self._chosen: dict[tuple[str, int], tuple[Candidate, str]] = {}
        self._paid: set[tuple[object, ...]] = set()
        self._title_rooms: dict[tuple[object, ...], int] = {}

    def __contains__(self, candidate: Candidate) -> bool:
        return (candidate.source.name, candidate.entry.start) in self._chosen

    def has_kind(self, kind: Kind) -> bool:
        return (kind,) in self._paid

    def cost(self, candidate: Candidate) -> int:
        """Return about how much room an entry takes. New titles count double, as they scatter the text."""
        return len(candidate.text) + 2 * sum(self._framing(candidate).values())

    def add(self, candidate: Candidate, floor: int = 0) -> bool:
        """Add an entry if that leaves at least `floor` of the room, and return whether it did."""
        if len(candidate.text) > self.room - floor:
            return False
        return self._add(candidate, self._text(candidate), floor)

    def add_start(self, candidate: Candidate, room: int) -> None:
        """Add the start of an entry that is too long, with words that say so."""
        if start := cut(self._text(candidate), room - sum(self._framing(candidate).values())):
            self._add(candidate, start + _CUT_SHORT, 0)

    def add_all(self, candidates: list[Candidate], floor: int = 0) -> bool:
        """Add all of the entries, each file's in one part, or none if they do not fit."""
        missing = [candidate for candidate in candidates if candidate not in self]
        if sum(len(candidate.text) for candidate in missing) > self.room - floor:
            return False
        before = self.room, dict(self._chosen), set(self._paid)
        for candidate in missing:
            is_state = candidate.source.file.policy.is_record or candidate.tags.kind == "progress"
            if not self.add(candidate._replace(kind="state" if is_state else "rules"), floor):
                self.room, self._chosen, self._paid = before
                return False
        return True

    def parts(self) -> list[Part]:
        """Return a part for each file that gives state, and then for each that gives rules."""
        parts = []
        for kind in ("state", "rules"):
            is_state = kind == "state"
            sources = sorted(
                self._memory.sources, key=lambda source: source.file.policy.is_record != is_state
            )
            order = {source.name: index for index, source in enumerate(sources)}
            files: dict[str, list[tuple[Candidate, str]]] = {}
            for name, start in sorted(self._chosen, key=lambda key: (order[key[0]], key[1])):
                if self._chosen[name, start][0].kind == kind:
                    files.setdefault(name, []).append(self._chosen[name, start])
            for index, chosen in enumerate(files.values()):
                part = self._part(chosen)
                parts.append(part if index else part._replace(text=f"{TITLES[kind]}\n{part.text}"))
        return parts

    def _add(self, candidate: Candidate, text: str, floor: int) -> bool:
        framing = self._framing(candidate)
        cost = units(text) + sum(framing.values()) + (1 if _is_item(candidate.entry) else 3)
        if self.room - cost < floor:
            return False
        self.room -= cost
        self._paid.update(framing)
        self._chosen[candidate.source.name, candidate.entry.start] = candidate, text
        return True

    def _framing(self, candidate: Candidate) -> dict[tuple[object, ...], int]:
        """Return the room for each title that an entry needs, and that no chosen entry has paid for."""
        place = candidate.kind, candidate.source.name
        framing: dict[tuple[object, ...], int] = {}
        if place not in self._paid:
            framing[candidate.kind,] = units(TITLES[candidate.kind]) + 1
            framing[place] = units(GAP + self._file_title(candidate))
        for section in candidate.entry.sections:
            key = *place, section.start
            if key not in self._paid:
                if key not in self._title_rooms:
                    self._title_rooms[key] = units(GAP + _title_text(section))
                framing[key] = self._title_rooms[key]
        return {key: room for key, room in framing.items() if key not in self._paid}

    def _part(self, chosen: list[tuple[Candidate, str]]) -> Part:
        """Return one file's entries in their order, each under its headings and labels."""
        first = chosen[0][0]
        text = self._file_title(first)
        shown: set[int] = set()
        follows_closely = True  # Whether what comes next needs no blank line.
        for candidate, entry_text in chosen:
            for section in candidate.entry.sections:
                if section.title.start not in shown:
                    text += ("\n" if not shown else GAP) + _title_text(section)
                    shown.add(section.title.start)
                    follows_closely = True
            is_item = _is_item(candidate.entry)
            text += ("\n" if not shown or (is_item and follows_closely) else GAP) + entry_text
            shown.update(line.start for line in candidate.entry.lines)
            follows_closely = is_item
        entries = tuple(candidate.entry for candidate, _text in chosen)
        is_cut_short = any(entry_text.endswith(_CUT_SHORT) for _candidate, entry_text in chosen)
        return Part(first.kind, text, first.source.file, first.source.name, entries, is_cut_short)

    def _file_title(self, candidate: Candidate) -> str:
        """Return the line that names a file. Over the state it gives the file's age too."""
        source = candidate.source
        if candidate.kind != "state":
            return f"== {source.name}"
        is_handoff = source.file == self._memory.handoff
        title = f"== {source.name} ({_describe(source.age, with_days=is_handoff)})"
        subjects = self._memory.ages.subjects_since(source.age, _SUBJECTS_SHOWN)
        if subjects and is_handoff:
            title += "\n[Newest: " + "; ".join(f'"{printable(excerpt(s, 50))}"' for s in subjects) + "]"
        return title

    def _text(self, candidate: Candidate) -> str:
        """Return an entry's text, with its age if its words need that, or its file's title would mislead."""
        entry = candidate.entry
        text = as_note(candidate.text)
        age = candidate.age
        if "ages" in candidate.cues:
            if not entry.date:
                age = self._memory.ages.of_lines(candidate.source.document, entry.lines)
            needs_age = age.commits > 0 or age.day < time.strftime("%Y-%m-%d")
        else:
            needs_age = candidate.kind == "state" and not entry.date and _lags(age, candidate.source.age)
        if not needs_age:
            return text
        separator = "\n" if entry.lines[-1].syntax in CODE else " "
        return f"{text}{separator}[written {_describe(age)}]"


def as_note(text: str) -> str:
    """Return a note's text in a form that cannot pass for our framing."""
    text = without_controls(text)
    return re.sub(_LIKE_OUR_TITLES, r"\\", text) if any(sign in text for sign in "=＝═") else text


def _lags(age: Age, of_file: Age) -> bool:
    """Return whether an entry is so much older than its file's last change that it is likely outdated."""
    days = (of_file.written - age.written) / DAY
    return days > _LAGGING_DAYS and age.commits - of_file.commits > _LAGGING_COMMITS


def _describe(age: Age, *, with_days: bool = False) -> str:
    """Return words such as "2026-03-04, 6 commits ago"."""
    words = age.day if age.is_exact else f"{age.day} or earlier"
    days = int((time.time() - age.written) / DAY)
    spans = [f"{days} days"] if with_days and days >= _OLD_DAYS else []
    if age.commits:
        spans.append(f"{age.commits} commit{'s' if age.commits > 1 else ''}")
    if spans:
        words += f", {' and '.join(spans)} ago"
    return words


def _is_item(entry: Entry) -> bool:
    """Return whether an entry is an item of a list, or a row that has been taken from a table."""
    under_header = bool(entry.sections) and entry.sections[-1].title.syntax == "table"
    return under_header or entry.lines[0].syntax == "item"


def _title_text(section: Section) -> str:
    """Return a section's heading with any underline, or its label: the last line of a long lead-in."""
    text = "\n".join(line.text for line in section.head.lines)
    if len(text) > MAX_TITLE_CHARACTERS and section.title.syntax != "table":
        text = excerpt(section.title.text, MAX_TITLE_CHARACTERS)
    return as_note(text)
