"""Write a new entry: word it, choose its file and its place there, and mark the entry that it replaces."""

import os
import re
from codecs import BOM_UTF8
from datetime import date
from typing import NamedTuple

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _, join
from memwatchd.checks.upkeep import RULE_ADVICE
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, is_newest_first
from memwatchd.memory.markers import find_marked
from memwatchd.memory.outline import Section, read_outline
from memwatchd.memory.rules import carries_rule, find_flaw, rule_texts, write_rules
from memwatchd.memory.selection import find_handoff, holds_notes, todays_note
from memwatchd.memory.tags import NOTE_KINDS, read_tags, write_tag
from memwatchd.memory.templates import FILE_NAMES
from memwatchd.notes.index import is_unspaced
from memwatchd.notes.notebook import LOCK_SECONDS, Notebook, describe_change, open_notebook
from memwatchd.notes.queries import Hit, describe_hit
from memwatchd.project.listing import MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.roles import MAIN, SECONDARY
from memwatchd.text.dates import find_date
from memwatchd.text.display import excerpt, printable, without_controls
from memwatchd.text.edits import Edit, disjoint, is_terminated, line_end
from memwatchd.text.markdown import LEAD, PROSE
from memwatchd.text.secrets import mask

_MAX_CHARACTERS = 4000
_ENGLISH_LABELS = ("What went wrong: ", "Why: ", "Do instead: ")
_CHINESE_LABELS = ("错误：", "原因：", "正确做法：")


class Note(NamedTuple):
    """Holds what a person or an agent asks us to remember."""

    text: str
    kind: str | None = None
    """None means that of the note which it replaces, or else a decision."""
    importance: str | None = None
    """None means that of the entry which it replaces, or else normal."""
    why: str = ""
    instead: str = ""
    replaces: str | None = None
    never_run: tuple[str, ...] = ()
    never_edit: tuple[str, ...] = ()
    by_agent: bool = False


class Remembered(NamedTuple):
    """Says where a note was stored, and what happened on the way."""

    id: str
    path: str
    line: int
    is_new: bool
    replaced: str | None
    masked: bool
    closest: list[Hit]
    """What the entry may contradict. A caller that can search fills this in afterwards."""


def store_note(dirs: AppDirs, project: Project, note: Note, patience: float = LOCK_SECONDS) -> Remembered:
    """Store a note, unless its file has it already. Wait up to `patience` seconds for other writers."""
    new_id = os.urandom(3).hex()
    today = date.today().isoformat()
    with open_notebook(dirs, project, patience) as book:
        old = _find_replaceable(book, note.replaces) if note.replaces else None
        kind, importance = _kind_and_importance(note, old)
        unmasked = _entry_text(note, kind, write_tag(today, kind, importance, new_id))
        text = mask(unmasked)
        _refuse_if_marked(book, text)
        file = file_for(book, kind)
        lifted_rules: set[str] = set()
        if old and note.by_agent:
            lifted_rules = rule_texts(old) - {*note.never_run, *note.never_edit}
        # Lifting a rule is recorded as a change of its own, and so is a change of another file.
        if old and (lifted_rules or old.file.path != file.path):
            stored = _add_entry(book, file, kind, text, today, replacing=None)
            _mark_replaced(book, old, stored.id, lifted_rules)
        else:
            stored = _add_entry(book, file, kind, text, today, replacing=old)
    if (note.never_run or note.never_edit) and not carries_rule(stored):
        raise Error(
            _(
                "#{id} was written to {name}:{number}, but reads as an example or an archive there, so "
                "its rule does not hold. Move it under another heading.",
                id=stored.id,
                name=file.name,
                number=stored.number,
            )
        )
    return Remembered(
        id=stored.id,
        path=file.name,
        line=stored.number,
        is_new=stored.id == new_id,
        replaced=old.id if old and old.id != stored.id else None,
        masked=text != unmasked,
        closest=[],
    )


def describe_remembered(done: Remembered, separator: str = "\n") -> str:
    """Return the reply for whoever asked us to remember."""
    place = f"{printable(done.path)}:{done.line}"
    if done.is_new:
        lines = [_("Remembered as #{id} at {place}.", id=done.id, place=place)]
    else:
        lines = [_("Already remembered as #{id} at {place}.", id=done.id, place=place)]
    if done.replaced:
        lines.append(_("It replaces #{replaced}.", replaced=done.replaced))
    if done.masked:
        lines.append(_("A secret in it was masked."))
    if done.closest:
        lines.append(_("The closest things already written, in case one now needs replacing or correcting:"))
    return join(separator, [*lines, *(describe_hit(hit, 300) for hit in done.closest)])


def file_for(book: Notebook, kind: str) -> MemoryFile:
    """Return the file that takes an entry of this kind. It may not exist yet."""
    if kind == "handoff":
        return _handoff_file(book)
    if kind == "diary":
        return _diary_file(book)
    role = "lessons" if kind == "mistake" else "notes"
    return _single_file(book, role) or _new_file(book, role)


# The entry's words.


def _find_replaceable(book: Notebook, entry_id: str) -> Entry:
    """Return the entry with this id. Raises `Error` if there is none, or if it is replaced already."""
    old = book.find(entry_id)
    if newer := old.tags.replaced_by:
        raise Error(
            _("#{id} was already replaced by #{newer}. Replace that one instead.", id=old.id, newer=newer)
        )
    return old


def _kind_and_importance(note: Note, old: Entry | None) -> tuple[str, str]:
    """Return those that the note gives, else those of the entry that it replaces, else the defaults."""
    kind = "decision"
    importance = "normal"
    if old:
        importance = old.tags.importance
        if old.kind in (*NOTE_KINDS, "handoff"):
            kind = old.kind
    return note.kind or kind, note.importance or importance


def _entry_text(note: Note, kind: str, tag: str) -> str:
    """Return the entry as Markdown. Raises `Error` if the note is empty, too long or incomplete."""
    fields = [_indented(text) for text in (note.text, note.why, note.instead)]
    in_chinese = is_unspaced(fields[0])
    rules = _rule_lines(note, in_chinese)
    if sum(map(len, fields + rules)) > _MAX_CHARACTERS:
        raise Error(
            _(
                "An entry holds at most {max_characters:,} characters. Store one idea at a time.",
                max_characters=_MAX_CHARACTERS,
            )
        )
    if kind == "mistake" and not all(fields):
        raise Error(_("A mistake needs what went wrong, why, and what to do instead."))
    if not fields[0]:
        raise Error(_("There is no text to remember."))
    labels = _CHINESE_LABELS if in_chinese else _ENGLISH_LABELS
    labelled = [label + field for label, field in zip(labels, fields, strict=True) if field]
    if kind == "mistake":
        text = f"## {tag}\n\n" + "".join(f"- {line}\n" for line in labelled + rules)
    else:
        text = "\n  ".join([f"- {tag} {fields[0]}", *labelled[1:], *rules]) + "\n"
    if read_outline(text.encode()).open_fences:
        raise Error(_("The text opens a code fence and does not close it."))
    return text


def _indented(text: str) -> str:
    """Clean a text, and indent its later lines so that none can begin an entry or carry a tag."""
    clean = text.encode(errors="replace").decode().strip()
    lines = without_controls(re.sub(r"\r\n?", "\n", clean)).split("\n")
    if lines[0].startswith(("```", "~~~")):  # A fence must begin its line.
        lines.insert(0, "")
    return re.sub(r"(?m)^  $", "", "\n  ".join(lines))


def _rule_lines(note: Note, in_chinese: bool) -> list[str]:
    """Return the lines that state the note's rules. Raises `Error` if one could not be enforced."""
    lines = []
    for kind, given in (("run", note.never_run), ("edit", note.never_edit)):
        texts = list(dict.fromkeys(text.strip().strip("`") for text in given))
        for text in texts:
            if flaw := find_flaw(kind, text):
                shown = printable(excerpt(text, 80))
                raise Error(_("`{text}` cannot be a rule: {advice}.", text=shown, advice=RULE_ADVICE[flaw]))
        if texts:
            lines.append(write_rules(kind, texts, in_chinese=in_chinese))
    return lines


def _refuse_if_marked(book: Notebook, text: str) -> None:
    if marked := find_marked(text.encode(), book.project.settings.markers).blocks:
        raise Error(
            _(
                "The text is marked {marker}, so it would be moved out. Put that in backticks.",
                marker=marked[0].marker,
            )
        )


# Writing it.


def _add_entry(
    book: Notebook, file: MemoryFile, kind: str, text: str, today: str, replacing: Entry | None
) -> Entry:
    """Add the entry unless the file has it already, and return it. `replacing` is marked in one change."""
    tags = read_tags(text)
    words = tags.body.split()
    # The same work on another day is another diary entry, and the same state is news of the handoff.
    is_about_today = kind in ("diary", "handoff")

    def find_same(document: Document) -> Entry | None:
        for entry in document.entries:
            if is_about_today and entry.date != today:
                continue
            if entry.tags.body.split() == words and not entry.tags.replaced_by:
                return entry
        return None

    def edits(document: Document) -> list[Edit]:
        same = find_same(document)
        changes = [] if same else [_insertion(document, kind, text, today)]
        if replacing:
            changes += _tag_as_replaced(document, replacing.id, same.id if same else str(tags.id))
        return disjoint(changes)

    book.change(file, "remember", _("remembered #{id}", id=tags.id), edits)
    if stored := find_same(book.read(file)):
        return stored
    raise Error(
        _(
            "The entry was written to {name} but cannot be read back. `memwatchd check` says why.",
            name=file.name,
        )
    )


def _mark_replaced(book: Notebook, old: Entry, new_id: str, lifted_rules: set[str]) -> None:
    kind, summary = describe_change("remember", _("marked #{id} as replaced", id=old.id), lifted_rules)
    book.change(old.file, kind, summary, lambda document: _tag_as_replaced(document, old.id, new_id))


def _tag_as_replaced(document: Document, old_id: str, new_id: str) -> list[Edit]:
    """Return the edit that tags one entry as replaced by another, if the file still holds it."""
    entry = next((entry for entry in document.entries if entry.id == old_id), None)
    if entry is None or old_id == new_id:
        return []
    first_line = entry.lines[0]
    at, _end = document.spans(entry)[0]
    if bullet := re.match(LEAD, first_line.text):
        at += bullet.end()
    # On the line of a fence or of a table's row, the tag would break it.
    separator = b" " if first_line.syntax in PROSE else line_end(document.data)
    return [Edit(at, at, f"[replaced by #{new_id}]".encode() + separator)]


# Its file.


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
    newest_day = next((file for file in book.listing.of_role("diary") if file.date), None)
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
        if file.tier == MAIN or (file.tier == SECONDARY and file.path.parent == home)
    ]
    if not files:
        return None
    return next(filter(holds_notes, files), files[0])


def _new_file(book: Notebook, role: str) -> MemoryFile:
    return book.file_at(book.listing.layout.own_file(FILE_NAMES.get(role, "notes.md")))


# Its place in the file.


def _insertion(document: Document, kind: str, text: str, today: str) -> Edit:
    """Return the edit that adds an entry.

    It goes on top in a handoff, and where a diary or a list of mistakes runs newest first. A diary's goes
    under today's heading. Any other goes at the end.
    """
    data = document.data
    if kind in NOTE_KINDS:
        return _insert_at(document, len(data), text)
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
