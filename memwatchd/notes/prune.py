"""Move what is replaced, retired or long out of date to the archive, which no agent is given."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from memwatchd.base.errors import Error, Refused
from memwatchd.base.messages import _
from memwatchd.guard.audit import is_private, keep_private
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry
from memwatchd.memory.retired import read_retirements
from memwatchd.notes.notebook import Notebook, removal_edits
from memwatchd.project.listing import MemoryFile
from memwatchd.project.names import ARCHIVE
from memwatchd.store import events
from memwatchd.store.changes import rewrite
from memwatchd.store.events import EventKind
from memwatchd.store.texts import read_journal
from memwatchd.store.undo import undo
from memwatchd.store.verdicts import add_to_batch
from memwatchd.text.edits import Edit, is_terminated, line_end


def find_prunable(book: Notebook, before: str) -> Iterator[Entry]:
    """Yield what is retired or replaced, and each progress note that is dated before that day."""
    for document in book.documents():
        with suppress(Refused):  # It needs a repair, which the guard reports.
            _cuts, entries = _prunable_in(document, before)
            yield from entries


def prune(book: Notebook, before: str) -> Iterator[str]:
    """Move the prunable entries to the archive, in one change for each file. Yield a line about each."""
    files = {entry.file.path: entry.file for entry in find_prunable(book, before)}
    for file in files.values():
        yield _prune_file(book, file, before)


def move_to_archive(
    book: Notebook,
    file: MemoryFile,
    kind: EventKind,
    summary: str,
    choose: Callable[[Document], tuple[list[Edit], list[bytes]]],
) -> int | None:
    """Make the removals that `choose` returns, once the archive has its texts. Return the change's id.

    The copy and the removal are one batch. That is undone newest first, so the text is always in some file.
    """
    archive = book.target(book.file_at(book.listing.layout.own_file(ARCHIVE)))
    archive.path.parent.mkdir(parents=True, exist_ok=True)
    book.match_privacy(archive.path)
    if is_private(book.project, file.path) and not keep_private(archive.path):
        raise Error(
            _(
                "git ignores {name} but tracks {archive}, so its entries were not moved there.",
                name=file.name,
                archive=ARCHIVE,
            )
        )
    book.guard(file)
    _removals, moved = choose(book.read(file))
    copy = rewrite(archive, kind, _("took in entries of {name}", name=file.name), partial(_appending, moved))
    if copy is None:
        return None

    def edits(document: Document) -> list[Edit]:
        removals, texts = choose(document)
        if texts != moved:
            raise Refused(_("it is still being written"))
        return removals

    try:
        change = book.change(file, kind, summary, edits)
    except Error:
        # A write that was cut short may yet be finished, and then the copy is needed.
        if not read_journal(book.db, file.path) and (event := events.get(book.db, copy)):
            undo(archive, event)
        raise
    for member in filter(None, (copy, change)):
        add_to_batch(book.db, member, copy)
    return change


def _prune_file(book: Notebook, file: MemoryFile, before: str) -> str:
    entries: list[Entry] = []

    def choose(document: Document) -> tuple[list[Edit], list[bytes]]:
        cuts, entries[:] = _prunable_in(document, before)
        return cuts, [_bytes_of(document, entry) for entry in entries]

    change = move_to_archive(
        book, file, "prune", _("moved old entries to {archive}", archive=ARCHIVE), choose
    )
    return _(
        "Moved {count:,} from {name} to {archive} (change {change}).",
        count=len(entries),
        name=file.name,
        archive=ARCHIVE,
        change=change,
    )


def _prunable_in(document: Document, before: str) -> tuple[list[Edit], list[Entry]]:
    """Return the edits that prune a file, and its entries that go. All that one mark retires is one entry."""
    entries = []
    taken: set[int] = set()
    for retirement in read_retirements(document.agent_outline):
        if retirement.lines[-1].start not in taken:  # Else it lies within a retired section.
            lines = [line for line in retirement.lines if line.start not in taken]
            taken.update(line.start for line in lines)
            entries.append(Entry(lines, (), None, None, document.file))
    for entry in document.entries:
        is_old_progress = entry.kind == "progress" and entry.date is not None and entry.date < before
        lines = [line for line in entry.lines if line.start not in taken]
        if lines and (entry.tags.replaced_by or is_old_progress):
            entries.append(entry._replace(lines=lines))
    return removal_edits(document, sorted(entries, key=lambda entry: entry.start))


def _bytes_of(document: Document, entry: Entry) -> bytes:
    """Return an entry as it stands in its file, unmasked."""
    return b"".join(document.data[start:end] for start, end in document.spans(entry))


def _appending(entries: list[bytes], present: bytes) -> list[Edit]:
    """Return the edit that adds entries to the archive, with a blank line after each."""
    if not entries:
        return []
    newline = line_end(present or entries[0])
    text = b"".join(entry.rstrip(b"\r\n") + newline * 2 for entry in entries)
    if not is_terminated(present):
        text = newline + text
    return [Edit(len(present), len(present), text)]
