"""Choose the file that takes a new entry, and its place there."""

from codecs import BOM_UTF8
from contextlib import suppress

from memwatchd.base.errors import Busy
from memwatchd.guard.audit import is_private
from memwatchd.memory.document import Document
from memwatchd.memory.entries import is_newest_first
from memwatchd.memory.markers import find_marked
from memwatchd.memory.marks import read_marks
from memwatchd.memory.outline import Section, read_outline
from memwatchd.memory.selection import find_handoff, holds_notes, todays_note, would_be_private
from memwatchd.memory.tags import NOTE_KINDS
from memwatchd.memory.templates import FILE_NAMES
from memwatchd.notes.notebook import Notebook
from memwatchd.project.listing import MemoryFile
from memwatchd.project.roles import MAIN, SECONDARY
from memwatchd.text.dates import find_date
from memwatchd.text.edits import Edit, apply, is_terminated, line_end
from memwatchd.text.markdown import CODE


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
    """Return the edit that adds an entry: in its usual place, or above a mark that would hide it there."""
    usual = _usual_insertion(document, kind, text, today)
    for start in _places_above_mark(document.data, usual):
        edit = _insert_at(document, start, f"{text}\n")
        if not _places_above_mark(document.data, edit):
            return edit
    return usual


def _places_above_mark(data: bytes, addition: Edit) -> list[int]:
    """Return where else an addition could go if a mark would keep it from the agent, and otherwise nothing.

    The mark opens the hidden text or, as "Everything below is outdated" does, stands just above it.
    """
    outline = read_outline(apply(data, "", [addition])[0])
    marks = read_marks(outline)
    hidden = marks.retired | marks.resolved | marks.never
    end = addition.start + len(addition.new)
    blocks = [block for block in outline.blocks if block.start < end and block.syntax != "front"]
    if addition.new.lstrip().startswith(b"#"):  # Anywhere but above a heading, it would take in what follows.
        blocks = [block for block in blocks if block.syntax == "heading"]
    if not blocks or blocks[-1].start not in hidden:
        return []
    shown = [index for index, block in enumerate(blocks) if block.start not in hidden]
    if shown:
        return [min(blocks[index].start, addition.start) for index in (shown[-1] + 1, shown[-1])]
    # A mark that opens the file would cover nothing if an entry stood above it.
    return [min(blocks[0].start, addition.start)] if blocks[0].syntax == "heading" else []


def _usual_insertion(document: Document, kind: str, text: str, today: str) -> Edit:
    """Return the edit that adds an entry where its kind belongs.

    That is on top in a handoff, and where a diary or a list of mistakes runs newest first. A diary's goes
    under today's heading. Any other goes at the end.
    """
    data = document.data
    if kind in NOTE_KINDS:
        at = _end_of_current_text(data)
        return _insert_at(document, at, text if at == len(data) else f"{text}\n")
    if kind == "handoff" and not document.file.policy.holds_days:
        return _insert_under_title(document, text)
    days = _dated_sections(document)
    if kind != "mistake":
        end_of_today = _end_of_day(data, days, today)
        if end_of_today is not None:
            return _insert_at(document, end_of_today, text)
        text = _heading_for_today(document, days, today) + text
    if days and not document.file.date and is_newest_first(document.entries):
        return _insert_at(document, days[0].start, f"{text}\n")
    return _insert_at(document, len(data), text)


def _end_of_current_text(data: bytes) -> int:
    """Return the end of a file, above any last sections that are marked as retired or hidden."""
    outline = read_outline(data)
    marks = read_marks(outline)
    at = len(data)
    for section in reversed(outline.sections):
        if section.end >= at and (marks.is_retired(section.title) or section.title.start in marks.never):
            at = section.start
    return at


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


def _insert_under_title(document: Document, text: str) -> Edit:
    """Return the edit that adds an entry on top, which a briefing keeps even when it lacks room."""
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
    return _insert_at(document, at, text)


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
