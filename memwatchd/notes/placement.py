"""Choose the file that takes a new entry, and its place there."""

from codecs import BOM_UTF8
from contextlib import suppress
from itertools import pairwise

from memwatchd.base.errors import Busy, Error
from memwatchd.base.messages import _
from memwatchd.guard.audit import is_private
from memwatchd.memory.document import Document
from memwatchd.memory.entries import is_newest_first
from memwatchd.memory.markers import find_marked
from memwatchd.memory.marks import Marks, read_marks
from memwatchd.memory.outline import Outline, Section, read_outline
from memwatchd.memory.selection import find_handoff, holds_notes, todays_note, would_be_private
from memwatchd.memory.tags import NOTE_KINDS
from memwatchd.memory.templates import FILE_NAMES
from memwatchd.notes.notebook import Notebook
from memwatchd.project.listing import MemoryFile
from memwatchd.project.roles import MAIN, SECONDARY
from memwatchd.text.dates import find_date
from memwatchd.text.edits import Edit, apply, is_terminated, line_end
from memwatchd.text.markdown import CODE

_PLACES_TRIED = 4  # Each takes a reading of the whole file.


def notebook_for(book: Notebook, kind: str) -> Notebook:
    """Return the main worktree's notebook for an entry that git would ignore here, and so not carry there.

    A handoff says where this worktree's work stands, so it stays.
    """
    if book.project.main is None or kind == "handoff":
        return book
    with suppress(Busy):  # If git cannot say, the loss of the worktree will be reported.
        if _would_be_ignored(book, kind):
            main = Notebook(book.db, book.dirs, book.project.main)
            return main if _would_be_ignored(main, kind) else book
    return book


def _would_be_ignored(book: Notebook, kind: str) -> bool:
    path = file_for(book, kind).path
    return is_private(book.project, path) or (not path.exists() and would_be_private(book.listing, path))


def file_for(book: Notebook, kind: str) -> MemoryFile:
    """Return the file that takes an entry of this kind. It may not exist yet."""
    if kind == "handoff":
        return _handoff_file(book)
    if kind == "diary":
        return _diary_file(book)
    role = "lessons" if kind == "mistake" else "notes"
    return _single_file(book, role) or _new_file(book, role)


def _handoff_file(book: Notebook) -> MemoryFile:
    """Return the file that the commit reminder asks to be updated."""
    handoff = find_handoff(book.listing)
    if handoff is None:
        return _new_file(book, "handoff")
    if handoff.policy.holds_days:
        return book.file_at(todays_note(handoff))
    return handoff


def _diary_file(book: Notebook) -> MemoryFile:
    """Return today's note where the diary is kept by the day, unless a single diary has newer entries."""
    single = _single_file(book, "diary")
    newest_day = next(
        (file for file in book.listing.of_role("diary") if file.date and not file.is_guess), None
    )
    if newest_day is None:
        return single or _new_file(book, "diary")
    if single and any((entry.date or "") > str(newest_day.date) for entry in book.read(single).entries):
        return single
    return book.file_at(todays_note(newest_day))


def _single_file(book: Notebook, role: str) -> MemoryFile | None:
    """Return the role's file that is not one of a series, preferring one that holds notes."""
    home = book.listing.layout.home
    # A NOTES.md that merely lies beside the README is somebody's own.
    files = [
        file
        for file in book.listing.of_role(role)
        if not file.is_guess and (file.tier == MAIN or (file.tier == SECONDARY and file.path.parent == home))
    ]
    if not files:
        return None
    return next(filter(holds_notes, files), files[0])


def _new_file(book: Notebook, role: str) -> MemoryFile:
    return book.file_at(book.listing.layout.own_file(FILE_NAMES.get(role, "notes.md")))


def insertion(document: Document, kind: str, text: str, today: str) -> Edit:
    """Return the edit that adds an entry: in its usual place, or else above the mark that is in its way."""
    at, text = _usual_place(document, kind, text, today)
    usual = _insert_at(document, at, text)
    outline = read_outline(document.data)
    marks = read_marks(outline)
    places = _places_above(outline, marks, usual.start, is_heading=text.startswith("#"))
    others = [_insert_at(document, place, text.rstrip("\n") + "\n\n") for place in places]
    for edit in (usual, *others):
        if not any(_effects(marks, document.data, edit)):
            return edit
    if all(_effects(marks, document.data, usual)):
        message = _(
            "The entry would take over a mark in {name}. Move that mark next to the text it is about."
        )
        raise Error(message.format(name=document.file.name))
    return usual


def _effects(marks: Marks, data: bytes, addition: Edit) -> tuple[bool, bool]:
    """Return whether a mark would hide an addition, and whether any other line would gain or lose one."""
    after = read_marks(read_outline(apply(data, "", [addition])[0]))
    size = len(addition.new)
    end = addition.start + size
    is_hidden = end - len(addition.new.lstrip()) in after.retired | after.resolved | after.never
    return is_hidden, any(
        {start if start < addition.start else start + size for start in old}
        != {start for start in new if not addition.start <= start < end}
        for old, new in zip(marks, after, strict=True)
    )


def _places_above(outline: Outline, marks: Marks, at: int, *, is_heading: bool) -> list[int]:
    """Return the nearest few offsets above `at` where an entry could go, except those amid hidden text."""
    hidden = marks.retired | marks.resolved | marks.never
    blocks = [block for block in outline.blocks if block.syntax != "front"]
    if is_heading:  # Anywhere but above a heading, or its comment, it would take in what follows.
        comments = {block.start for block in blocks if block.lines[0].raw.startswith(b"<!--")}
        leads = {block.start for block, below in pairwise(blocks) if below.syntax == "heading"} & comments
        blocks = [block for block in blocks if block.syntax == "heading" or block.start in leads]
    starts = [block.start for block in blocks if block.start < at]
    places = [start for above, start in pairwise([-1, *starts]) if not {above, start} <= hidden]
    return places[::-1][:_PLACES_TRIED]


def _usual_place(document: Document, kind: str, text: str, today: str) -> tuple[int, str]:
    """Return the offset where an entry's kind belongs, and the text to put there.

    That is on top in a handoff, and where a diary or a list of mistakes runs newest first. A diary's goes
    under today's heading. Any other goes at the end.
    """
    data = document.data
    if kind in NOTE_KINDS:
        return len(data), text
    if kind == "handoff" and not document.file.policy.holds_days:
        return _place_under_title(document, text)
    days = _dated_sections(document)
    if kind != "mistake":
        end_of_today = _end_of_day(data, days, today)
        if end_of_today is not None:
            return end_of_today, text
        text = _heading_for_today(document, days, today) + text
    if days and not document.file.date and is_newest_first(document.entries):
        return days[0].start, f"{text}\n"
    return len(data), text


def _dated_sections(document: Document) -> list[Section]:
    """Return the sections whose own heading holds a date, except those that a script has marked."""
    marked = find_marked(document.data, document.options.markers).blocks
    marked_starts = {block.lines[0].start for block in marked}
    return [
        section
        for section in read_outline(document.data).sections
        if not section.is_label and section.start not in marked_starts and find_date(section.title.text)
    ]


def _end_of_day(data: bytes, days: list[Section], day: str) -> int | None:
    """Return the offset just past a day's last line of text, or None if the day has no heading."""
    starts = [section.start for section in days if find_date(section.title.text) == day]
    if not starts:
        return None
    next_day = next((section.start for section in days if section.start > starts[-1]), len(data))
    last_newline = data.find(b"\n", len(data[:next_day].rstrip()))
    return len(data) if last_newline < 0 else last_newline + 1


def _heading_for_today(document: Document, days: list[Section], today: str) -> str:
    """Return a heading like those of the other days. A day's own note needs one only while it is empty."""
    if document.file.date:
        return "" if document.data else f"# {today}\n\n"
    level = days[0].level if days else 2
    return f"{'#' * level} {today}\n\n"


def _place_under_title(document: Document, text: str) -> tuple[int, str]:
    """Return the offset and text of an entry on top, which a briefing keeps even when it lacks room."""
    data = document.data
    blocks = [block for block in read_outline(data).blocks if block.syntax != "front"]
    if blocks and blocks[0].lines[0].level == 1:
        del blocks[0]
    # Code and indented lines would become part of an entry above them.
    while blocks and (blocks[0].syntax in CODE or blocks[0].lines[0].indent):
        del blocks[0]
    at = _above_marked_headings(document, blocks[0].start if blocks else len(data))
    if at < len(data) and not data.startswith(b"- ", at):
        text += "\n"
    return at, text


def _insert_at(document: Document, offset: int, text: str) -> Edit:
    """Return the edit that adds text in the file's line ends, after a blank line unless it joins a list."""
    at = _above_marked_headings(document, offset)
    newline = line_end(document.data)
    above = document.data[:at].removeprefix(BOM_UTF8)
    last_line = above.rstrip().rpartition(b"\n")[2]
    joins_list = text.startswith("-") and last_line.startswith((b"- ", b"  "))
    gap = b"" if is_terminated(above) else newline
    if last_line and not joins_list and not above.endswith(newline * 2):
        gap += newline
    return Edit(at, at, gap + text.encode().replace(b"\n", newline))


def _above_marked_headings(document: Document, at: int) -> int:
    """Move an offset above any script's heading that waits to be moved out and would take the entry along."""
    data = document.data
    for block in reversed(find_marked(data, document.options.markers).blocks):
        first = block.lines[0]
        if first.syntax == "heading" and first.start < at and not data[block.lines[-1].end : at].strip():
            at = first.start
    return at
