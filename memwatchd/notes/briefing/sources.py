"""Read the memory for the briefing: each file's entries, less those that must not be given."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.errors import Error, describe
from memwatchd.base.messages import _
from memwatchd.checks import lines_for_agent
from memwatchd.checks.stale import StaleWarnings
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, entries_of, read_entries
from memwatchd.memory.marks import Marks, read_marks
from memwatchd.memory.outline import Block, Section
from memwatchd.memory.retired import retired_lines
from memwatchd.memory.selection import holds_notes, main_file
from memwatchd.notes.ages import DAY, Age, Ages
from memwatchd.notes.briefing.cues import cues_in_title
from memwatchd.project.folders import read_head
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.roles import MAIN, SERIES
from memwatchd.store.database import Database
from memwatchd.store.files import read
from memwatchd.text.display import printable
from memwatchd.text.markdown import Line, without_comments

REASONS = {
    "room": _("other entries were more useful, and the room ran out"),
    "no_use": _("nothing marks it as the state of the work, or as a rule"),
    "finished": _("it records finished work"),
    "retired": _("it is marked as superseded, resolved or retired"),
    "outdated": _("a newer block or folder has taken its place"),
    "repeated": _("the same words are given elsewhere"),
    "loaded": _("the client loads it by itself"),
    "never": _("it is marked `never`"),
    "comment": _("it follows a `<!--` that is never closed"),
    "role": _("files of its role are never briefed"),
    "unread": _("the memory is large, and newer files were read instead"),
    "unreadable": _("it could not be read"),
    "time": _("there was no time to read it"),
}

MAX_TITLE_CHARACTERS = 300

_MAX_FILE_BYTES = 16_000_000
_MAX_SERIES_BYTES = 300_000  # Of topics and days, which can run to thousands of files.
_BYTES_A_SECOND = 500_000  # What a slow machine reads and ranks.
_MAX_FORM_BYTES = 1500  # A longer topic or day is not parsed a second time to see if it is a blank form.
_HURRIED_BYTES = 100_000
_LONG_TABLE_BYTES = 1000
_TRANSCRIPT_TURNS = 4
_ABANDONED_DAYS = 14
_DAYS_A_FOLDER = 60  # A note in a subfolder is read as if it were this much older.
_INSISTS = rb"(?i)memwatchd:\s*+always| high(?: #\w++)?\]"
_GENERATED = r"(?i)(?<![a-z])(?:auto-?generated|generated(?: by| at| on|\W*:)|do not edit this)|自动生成"
_TEMPLATE_HEADING = r"(?i)(?:template|format|模板|格式)\W*$"
_LINKED_NOTE = re.compile(r"[^\w\[]*+\[[^\]]*+\]\(([^)#]+\.md)\)")


class LeftOut(NamedTuple):
    """Says what the agent is not given of one file, for one reason."""

    file: MemoryFile
    name: str
    reason: str
    """A key of `REASONS`."""
    lines: tuple[tuple[int, int], ...] = ()
    """The first and last line of each entry. There are none if the file was left out as a whole."""

    @property
    def why(self) -> str:
        return REASONS[self.reason]


class Source(NamedTuple):
    """Holds one file, as far as it may be given."""

    document: Document
    name: str
    """The name by which the agent can open it."""
    entries: list[Entry]
    insisted: set[int]
    """The offsets of the entries that the person wants in every briefing."""
    age: Age
    is_script_output: bool
    depth: int
    name_cues: frozenset[str]

    @property
    def file(self) -> MemoryFile:
        return self.document.file


class Memory:
    """Reads a project's files, the handoff first, and keeps account of what is left out."""

    def __init__(
        self, project: Project, listing: Listing, db: Database | None, loaded: bytes, deadline: float | None
    ) -> None:
        self.project = project
        self.handoff = main_file(listing, "handoff")
        self.problems: list[tuple[str, str]] = []
        """The name of each file that could not be read, and why."""
        self.retired: set[Path] = set()
        """The files of which nothing is current."""
        self._db = db
        self._deadline = deadline
        self._stale = StaleWarnings(db, listing.project)
        self._loaded = {line.strip() for line in loaded.splitlines()}
        self._left_out: dict[tuple[MemoryFile, str], list[tuple[int, int]]] = defaultdict(list)
        files = []
        for file in listing.files.values():
            if file.is_loaded_by_client or not file.policy.briefed:
                self.leave_out(file, "loaded" if file.is_loaded_by_client else "role")
            else:
                files.append(file)
        self.ages = Ages(listing.project, [file.path for file in files], deadline)
        self.sources = self._without_dead_links(self._without_abandoned(self._read_all(files)))

    @property
    def skipped(self) -> list[str]:
        """The names of the files that there was no time to read, or to read to their end."""
        return [self.name(file) for file, reason in self._left_out if reason == "time"]

    def name(self, file: MemoryFile) -> str:
        return printable(self.project.name(file.path))

    def leave_out(self, file: MemoryFile, reason: str, entries: Iterable[Entry] = ()) -> None:
        """Record that some entries, or else the whole file, are not given."""
        self._left_out[file, reason] += [(entry.number, entry.lines[-1].number) for entry in entries]

    def left_out(self) -> list[LeftOut]:
        return [
            LeftOut(file, self.name(file), reason, tuple(sorted(lines)))
            for (file, reason), lines in self._left_out.items()
        ]

    def _read_all(self, files: list[MemoryFile]) -> list[Source]:
        """Read the files, the likeliest to matter first, as far as time and the limit allow."""
        sources = []
        series_bytes = 0
        unranked_bytes = 0  # Ranking comes later, and takes about half as long as reading.
        for file in sorted(files, key=self._precedence):
            try:
                size = file.path.stat().st_size
                if size > _MAX_FILE_BYTES:
                    raise Error("it is larger than 16 MB")
                is_short_of_time = self._is_short_of_time(size + unranked_bytes // 2)
                if is_short_of_time and file != self.handoff:
                    self.leave_out(file, "time")
                elif series_bytes > _MAX_SERIES_BYTES and not re.search(_INSISTS, read_head(file.path, size)):
                    self.leave_out(file, "unread")
                elif (file.tier == SERIES and size > _MAX_FORM_BYTES) or holds_notes(file):
                    unranked_bytes += min(size, _HURRIED_BYTES) if is_short_of_time else size
                    series_bytes += size if file.tier == SERIES else 0
                    sources.append(self._source(self._read(file, size, is_short_of_time)))
            except (OSError, Error) as error:
                self.problems.append((self.name(file), describe(error)))
                self.leave_out(file, "unreadable")
        return sources

    def _precedence(self, file: MemoryFile) -> tuple[int, float]:
        """Return a key that sorts the handoff first, then single files, lessons, and the rest by age."""
        if file == self.handoff:
            return 0, 0
        if file.tier != SERIES:
            return 1, 0
        changed = self.ages.last_commit(file.path) or 0
        if file.date and file.date <= time.strftime("%Y-%m-%d"):
            changed = self.ages.of_day(file.date).written
        elif not changed:
            with suppress(OSError):
                changed = file.path.stat().st_mtime
        if not file.policy.is_record:
            changed -= (_depth_of(file) - 1) * _DAYS_A_FOLDER * DAY
        return (2 if file.policy.holds_lessons else 3), -changed

    def _is_short_of_time(self, size: int) -> bool:
        return self._deadline is not None and time.monotonic() + size / _BYTES_A_SECOND > self._deadline

    def _read(self, file: MemoryFile, size: int, is_short_of_time: bool) -> Document:
        """Parse a file or, if time is short and the file is long, its start."""
        if not is_short_of_time or size <= _HURRIED_BYTES:
            return read(self.project.memory_owner, file, self._db)
        self.leave_out(file, "time")
        start = read_head(file.path, _HURRIED_BYTES)
        document = read(self.project.memory_owner, file, data=start[: start.rfind(b"\n") + 1])
        document.modified = file.path.stat().st_mtime
        return document

    def _source(self, document: Document) -> Source:
        file = document.file
        marks = read_marks(document.outline)
        lines = lines_for_agent(document)
        is_script_output = (
            file.tier == SERIES and not file.policy.holds_lessons and _is_script_output(document, lines)
        )
        kept = []
        insisted = set()
        entries = _without_retired_lines(self._entries(document, lines), retired_lines(document.outline))
        for entry in entries:
            starts = [line.start for line in entry.lines]
            if not marks.never.isdisjoint(starts):
                self.leave_out(file, "never", [entry])
            elif not marks.always.isdisjoint(starts):
                insisted.add(entry.start)
                kept.append(entry)
            elif reason := self._reason_against(entry, marks):
                self.leave_out(file, reason, [entry])
            else:
                kept.append(entry)
                if b" high" in entry.lines[0].raw.lower() and entry.tags.importance == "high":
                    insisted.add(entry.start)
        if entries and all(_is_retired(entry, marks) or entry.start in marks.never for entry in entries):
            self.retired.add(file.path)
        age = self.ages.of_file(document)
        if file.date and file.date < age.day:
            age = self.ages.of_day(file.date)
        return Source(
            document,
            self.name(file),
            kept,
            insisted,
            age,
            is_script_output,
            _depth_of(file),
            cues_in_title(file.path.stem),
        )

    def _entries(self, document: Document, lines: list[Line]) -> list[Entry]:
        """Return the entries among the lines, without front matter, comments and blank forms."""
        file = document.file
        comments = document.outline.comments
        if comments and not comments[-1].is_closed:
            hidden = [line.number for line in lines if line.end > comments[-1].start]
            self._left_out[file, "comment"] += [(hidden[0], hidden[-1])] if hidden else []
        lines = self._stale.on_lines(file.name, without_comments(lines))
        if lines == document.outline.lines and not (
            file.policy.holds_lessons and document.outline.front_matter
        ):
            entries = entries_of(file, document.outline)
        else:
            entries = read_entries(file, [line for line in lines if line.syntax != "front"])
        # A short label is given with its items, and never alone.
        labels = {section.start: section.head for entry in entries for section in entry.sections[-1:]}
        notes = [entry for entry in entries if _is_a_note(entry, labels.get(entry.start))]
        return [part for entry in notes for part in _rows_if_long(entry)]

    def _reason_against(self, entry: Entry, marks: Marks) -> str | None:
        if _is_retired(entry, marks):
            return "retired"
        if not self._loaded:
            return None
        # "- Never migrate by hand" under "Production:" says more than the same line elsewhere.
        labels = [section.title for section in entry.sections if section.is_label]
        is_loaded = all(
            line.raw.strip() in self._loaded for line in (*labels, *entry.lines) if line.raw.strip()
        )
        return "loaded" if is_loaded else None

    def _without_abandoned(self, sources: list[Source]) -> list[Source]:
        """Drop a folder whose handoff has a namesake in another, if nobody has written in it since."""
        last_written: dict[Path | None, float] = defaultdict(float)
        namesakes = defaultdict(list)
        for source in sources:
            folder = _bank_of(source.file)
            last_written[folder] = max(last_written[folder], source.age.written)
            if folder and source.file.policy.holds_state and source.file.tier == MAIN:
                namesakes[source.file.path.name.lower()].append(folder)
        abandoned: set[Path] = set()
        for folders in namesakes.values():
            newest = max(last_written[folder] for folder in folders)
            abandoned.update(f for f in folders if newest - last_written[f] > _ABANDONED_DAYS * DAY)
        kept = []
        for source in sources:
            if _bank_of(source.file) in abandoned and not source.file.policy.holds_lessons:
                self.retired.add(source.file.path)
                source = self._without(source, source.entries, "outdated")
            kept.append(source)
        return kept

    def _without_dead_links(self, sources: list[Source]) -> list[Source]:
        """Drop each line of an index that describes a retired note."""
        if not self.retired:
            return sources
        kept = []
        for source in sources:
            dead = [entry for entry in source.entries if linked_note(entry) in self.retired]
            kept.append(self._without(source, dead, "retired"))
        return kept

    def _without(self, source: Source, entries: list[Entry], reason: str) -> Source:
        """Return the source without these entries, except those that the person insists on."""
        dropped = {entry.start: entry for entry in entries if entry.start not in source.insisted}
        if dropped:
            self.leave_out(source.file, reason, dropped.values())
        return source._replace(entries=[entry for entry in source.entries if entry.start not in dropped])


def linked_note(entry: Entry) -> Path | None:
    """Return the note that an entry stands for, if it is a line of an index."""
    link = _LINKED_NOTE.match(entry.lines[0].text)
    return entry.file.path.parent / link[1] if link else None


def _depth_of(file: MemoryFile) -> int:
    """Return 1 for a file at the top of its memory folder, and one more for each subfolder."""
    return max(1, len(file.path.parts) - len(file.memory_folder.path.parts)) if file.memory_folder else 1


def _bank_of(file: MemoryFile) -> Path | None:
    return file.memory_folder.path if file.memory_folder else None


def _is_retired(entry: Entry, marks: Marks) -> bool:
    """Return whether an entry is no longer current. A lesson outlives the problem that taught it."""
    if entry.file.policy.holds_lessons:
        return entry.start in marks.retired
    return marks.is_retired(entry.lines[0])


def _without_retired_lines(entries: list[Entry], retired: set[int]) -> list[Entry]:
    """Take what is retired out of each entry that is not, as a row is out of its table."""
    if not retired:
        return entries
    kept = []
    for entry in entries:
        if entry.start not in retired:
            entry = entry._replace(lines=[line for line in entry.lines if line.start not in retired])
        kept.append(entry)
    return kept


def _is_a_note(entry: Entry, head: Block | None) -> bool:
    """Return False for front matter, a blank form, and what is only the short `head` of a section."""
    if head and entry.end <= head.end and len(entry.text) <= MAX_TITLE_CHARACTERS:
        return False
    return entry.lines[0].syntax != "front" and not _is_form(entry)


def _rows_if_long(entry: Entry) -> list[Entry]:
    """Return each row of a long table as an entry, with the header as its label. Else return the entry."""
    if entry.end - entry.start <= _LONG_TABLE_BYTES or len(entry.lines) <= 3:
        return [entry]
    if any(line.syntax != "table" for line in entry.lines) or entry.lines[1].raw.strip(b"|:- \t\r\n"):
        return [entry]
    header = Section(Block(entry.lines[:2], entry.headings, entry.date, entry.time), 0)
    header.lines = entry.lines
    return [entry._replace(lines=[row], sections=(*entry.sections, header)) for row in entry.lines[2:]]


def _is_form(entry: Entry) -> bool:
    """Return whether an entry is a code block with a blank for the date, under a heading like "Template"."""
    if entry.lines[-1].syntax != "fence" or "YYYY" not in entry.text:
        return False
    headings = [line for line in (*entry.headings, entry.lines[0]) if line.syntax == "heading"]
    return bool(headings and re.search(_TEMPLATE_HEADING, headings[-1].text))


def _is_script_output(document: Document, kept: list[Line]) -> bool:
    """Return whether a file says that it is generated, is a transcript, or is mostly lines that repeat."""
    if re.search(_GENERATED, "\n".join([line.text for line in document.lines[:6]])):
        return True
    turns = document.text.count(b"\nuser:") + document.text.count(b"\nassistant:")
    return turns >= _TRANSCRIPT_TURNS or 2 * len(kept) <= len(document.lines)
