"""Carry out the remedy that a finding's check offers.

It is worked out anew from the file, so it never lands on text that has changed.
"""

import time
from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from memwatchd.base.errors import Error, Refused
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks import AddMarker, EditText, MoveToArchive, UndoEvent, remedy_edits, remedy_of, review
from memwatchd.checks.stale.scan import find_stale
from memwatchd.memory.cutting import harmless_cuts
from memwatchd.memory.document import Document
from memwatchd.notes.notebook import Notebook
from memwatchd.notes.prune import move_to_archive
from memwatchd.project.listing import MemoryFile
from memwatchd.project.names import ARCHIVE, PROJECT_FILE
from memwatchd.store import events
from memwatchd.store.rewrite import read_file
from memwatchd.store.undo import undo, undone
from memwatchd.text.edits import Edit, apply, difference, line_end


class Remedy(NamedTuple):
    """Holds a change that can be shown before it is made."""

    name: str
    """The name of the file that it changes."""
    before: bytes
    after: bytes
    accept: Callable[[], int | None]
    """Makes the change, and returns its id in the history."""


def find_remedy(book: Notebook, finding: Finding) -> Remedy:
    """Return a finding's remedy. Raises `Error` if it has none, or if its line has changed since."""
    match remedy_of(finding):
        case UndoEvent(event):
            return _undo_event(book, _file_of(book, finding), event)
        case AddMarker(marker):
            _require_still_offered(book, finding)
            return _add_marker(book, marker)
        case MoveToArchive():
            return _archive(book, _file_of(book, finding), finding)
        case EditText():
            return _edit_text(book, _file_of(book, finding), finding)
    raise Error(
        _(
            "{key} has no remedy that is certain. Edit {place}, or dismiss it.",
            key=finding.key,
            place=finding.place,
        )
    )


def settle(book: Notebook, finding: Finding) -> list[Finding]:
    """Bring a mended file's open findings up to date, and return the repairs that followed."""
    file = _file_of(book, finding)
    repairs = [found for found in book.guard(file) if found.fixed]
    find_stale(book.db, book.dirs.state, book.listing, [file])
    return repairs


def _file_of(book: Notebook, finding: Finding) -> MemoryFile:
    return book.file_at(book.project.root / finding.path)


def record_loss(book: Notebook, loss: Finding) -> Finding:
    """Have the history keep a loss that only `check` has seen so far, and return it with its remedy."""
    return next((found for found in book.guard(_file_of(book, loss)) if found.key == loss.key), loss)


def _require_still_offered(book: Notebook, finding: Finding) -> None:
    """Raise `Error` unless the check would offer the same remedy for the project as it is now."""
    now = review(book.read(_file_of(book, finding)), book.project)
    if not any(found.key == finding.key and found.remedy == finding.remedy for found in now):
        raise Error(_("The notes have changed since they were checked. Run `memwatchd check` again."))


def _edit_text(book: Notebook, file: MemoryFile, finding: Finding) -> Remedy:
    """Return the remedy that makes the check's own edits."""
    try:
        document = book.read(file)
        after = apply(document.text, "", _edits(document, finding))[0]
    except Refused as error:
        raise Error(_("{name} was not changed: {reason}.", name=file.name, reason=error)) from None

    edits = partial(_current_edits, finding=finding)
    summary = _(
        "line {line}: mended the {kind} finding {key}", line=finding.line, kind=finding.kind, key=finding.key
    )
    return Remedy(file.name, document.text, after, lambda: book.change(file, "remedy", summary, edits))


def _archive(book: Notebook, file: MemoryFile, finding: Finding) -> Remedy:
    """Return the remedy that removes what the check's edits do, once the archive has it."""

    def choose(current: Document) -> tuple[list[Edit], list[bytes]]:
        edits = _current_edits(current, finding)
        return edits, [_as_archived(current, edits)]

    summary = _("moved old entries to {archive}", archive=ARCHIVE)
    accept = partial(move_to_archive, book, file, "remedy", summary, choose)
    return _edit_text(book, file, finding)._replace(accept=accept)


def _current_edits(current: Document, finding: Finding) -> list[Edit]:
    """Return a remedy's edits of a file that is held for the change."""
    if current.text != current.data:
        raise Refused(_("it needs a repair that has to wait; `memwatchd fix` says why"))
    return _edits(current, finding)


def _edits(document: Document, finding: Finding) -> list[Edit]:
    """Return a remedy's edits. What is to go to the archive stays if the text below it needs it."""
    edits = remedy_edits(document, finding)
    if isinstance(remedy_of(finding), MoveToArchive):
        edits = harmless_cuts(document.text, edits)
    if not edits:
        raise Refused(_("the text that stays would get another heading, label or meaning"))
    return edits


def _as_archived(document: Document, removals: list[Edit]) -> bytes:
    """Return the text that is removed, under a line that says whence and under the headings that it had."""
    outline = document.outline
    newline = line_end(document.text)
    parts = [f"# From {document.file.name}, {time.strftime('%Y-%m-%d')}".encode() + newline * 2]
    headed: set[int] = set()
    for removal in removals:
        first = outline.lines[bisect_left(outline.lines, removal.start, key=lambda line: line.start)]
        for section in outline.sections_over(first):
            if section.start not in headed:
                headed.add(section.start)
                parts += [section.title.raw.rstrip(), newline * 2]
        parts.append(document.text[removal.start : removal.end])
    return b"".join(parts)


def _undo_event(book: Notebook, file: MemoryFile, event_id: int) -> Remedy:
    """Return the remedy that brings back the text which an event in the history keeps."""
    event = events.get(book.db, event_id)
    if event is None:
        raise Error(_("The history no longer holds event {event_id}.", event_id=event_id))
    target = book.target(file)
    before = read_file(file.path).data if file.path.exists() else b""
    after = undone(target, event, before)[0]
    return Remedy(file.name, before, after, lambda: undo(target, event))


def _add_marker(book: Notebook, marker: str) -> Remedy:
    """Return the remedy that adds a marker to the settings, so that its lines move at the next pass."""
    import tomlkit

    path = book.project.root / PROJECT_FILE
    if path.is_symlink():
        raise Error(
            _("{settings} is a link, so it was not changed. Add the marker yourself.", settings=PROJECT_FILE)
        )

    def edits(data: bytes) -> list[Edit]:
        settings = tomlkit.parse(data.decode("utf-8-sig").replace("\r\n", "\n"))
        markers = settings.setdefault("markers", list(book.project.settings.markers))
        if marker not in markers:
            markers.append(marker)
        return difference(data, tomlkit.dumps(settings).encode().replace(b"\n", line_end(data)))

    def accept() -> int | None:
        return book.change_other_file(path, "remedy", _("added a marker"), edits)

    before = path.read_bytes() if path.exists() else b""
    after = apply(before, "", edits(before))[0]
    return Remedy(PROJECT_FILE, before, after, accept)
