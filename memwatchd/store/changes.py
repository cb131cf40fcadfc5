"""Change a file so that no crash and no other writer can lose a line. Every write to memory comes here.

1. Plan from a plain read, and stop if there is nothing to do.
2. Hold the file and read it again. Keep lines appended meanwhile; after any other edit, plan again.
3. Put both versions in the journal, in one synced transaction.
4. Reserve the space, then append the moved lines to the audit log and sync it.
5. Write the file, sync it, and drop the journal's entry.

After a crash, the next pass finishes the change or takes it back, and keeps what was appended since. A file
that matches neither version is left as it is, and its old text is reported as wiped.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from memwatchd.base.errors import Busy, Error, Refused, describe
from memwatchd.base.messages import _
from memwatchd.project.folders import signature
from memwatchd.project.git import find_repository
from memwatchd.project.listing import MemoryFile
from memwatchd.project.names import ARCHIVE
from memwatchd.project.project import Project
from memwatchd.store import events, texts
from memwatchd.store.database import Database, process_lock, transaction
from memwatchd.store.events import EventKind
from memwatchd.store.rewrite import has_writers, hold, open_to_append, read_file
from memwatchd.store.rewrite.held import Held, HoldPolicy, InPlace, Swap, progress, sync
from memwatchd.store.texts import JournalEntry
from memwatchd.text.edits import Edit, Step, apply, is_terminated

RETRY_SECONDS = 0.2
"""How long a command pauses before it tries a busy file again."""
PATIENCE_SECONDS = 5
"""How long it goes on trying."""
_LOCK_SECONDS = 2
_LATE_SECONDS = (
    86400  # A loss that is noticed later is dated now, so that it is kept and reported for as long.
)

_Result = TypeVar("_Result")


class Target(NamedTuple):
    """A file, with the history and the project that a change to it needs."""

    db: Database
    state: Path
    project: Project
    file: MemoryFile

    @property
    def path(self) -> Path:
        return self.file.path

    def record(self, kind: EventKind, summary: str, steps: Sequence[Step] = ()) -> int:
        """Add an event about this file to its project's history, and return its id."""
        return events.record(self.db, self.project.main_or_self.root, self.path, kind, summary, steps)

    def record_loss(self, kind: EventKind, summary: str, steps: Sequence[Step]) -> None:
        """Add an event that keeps what someone else's edit has removed, and date it by that edit."""
        when = last_changed(self.path)
        if not 0 < time.time() - when < _LATE_SECONDS:
            when = time.time()
        with transaction(self.db, durable=True):
            events.record(self.db, self.project.main_or_self.root, self.path, kind, summary, steps, when=when)


def last_changed(path: Path) -> float:
    """Return when a file last changed or, if it is gone, the nearest folder above it."""
    signatures = (signature(place) for place in (path, *path.parents))
    _inode, _size, _modified, changed = next(found for found in signatures if found)
    return changed / 1e9


def rewrite(
    target: Target, kind: EventKind, summary: str, edits: Callable[[bytes], list[Edit]]
) -> int | None:
    """Edit a file as someone has asked, creating it if need be. Returns the change's id, if it changed.

    `edits` is given the file's bytes. Like any edit that someone makes on purpose, this does not wait for a
    merge or a rebase to end.
    """
    path = target.path

    def attempt(changer: Changer) -> int | None:
        data = read_file(path).data if path.exists() else b""
        after, step = apply(data, kind, edits(data))
        if after == data:
            return None
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600 if path.name == ARCHIVE else 0o666)  # It may take a private file's text.
        return changer.change(data, after, partial(target.record, kind, summary, [step]), wait_for_git=False)

    return retry_while_busy(target, attempt)


def retry_while_busy(target: Target, attempt: "Callable[[Changer], _Result]") -> _Result:
    """Run a change that someone has asked for, giving a file that is in use a few seconds to come free."""
    changer = Changer(target, asked=True)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            if target.project.confine(target.path) != target.path:
                raise Refused(_("has become a link"))
            changer.recover()
            return attempt(changer)
        except (Busy, Refused, OSError) as error:
            if not isinstance(error, Busy) or time.monotonic() > deadline:
                raise Error(
                    _("{name} was not changed: {reason}.", name=target.file.name, reason=describe(error))
                ) from error
            time.sleep(RETRY_SECONDS)


def append_durably(path: Path, data: bytes) -> None:
    """Append to a file, and wait until it is on the disk."""
    with open_to_append(path, mode=0o600) as file:
        rest = memoryview(data)
        while rest:
            written = file.write(rest)
            rest = rest[written:]
        sync(file.fileno())


class Changer:
    """Changes one file, and recovers from a change to it that was interrupted.

    `asked` says that a person wants the change, so it is made even where writers cannot be kept out.
    """

    def __init__(self, target: Target, *, asked: bool) -> None:
        self.target = target
        self.path = target.path
        self.asked = asked
        self._db = target.db

    def change(
        self,
        before: bytes,
        after: bytes,
        record: Callable[[], int],
        log: Callable[[], None] = lambda: None,
        *,
        overdue: bool = False,
        wait_for_git: bool = True,
    ) -> int:
        """Turn `before` into `after`, keeping any lines appended since, and return the change's id.

        `record` adds the event and returns its id, and `log` saves the lines that leave the file.
        Both reach the disk before the file changes. Raises `Busy` if it has changed in another way.
        """
        with self._change_lock():
            self._recover()
            try:
                with hold(self.path, HoldPolicy(self.asked, overdue)) as held:
                    now = held.read()
                    appended = _appended_lines(before, now)
                    if wait_for_git and (repository := find_repository(self.path.parent)):
                        repository.require_idle()
                    with transaction(self._db, durable=True):
                        event = record()
                        entry = JournalEntry(self.path, event, held.sibling, now, after + appended)
                        texts.write_journal(self._db, entry)
                    self._write(held, entry, log)
            except (Error, OSError, sqlite3.Error):
                with suppress(Error, OSError, sqlite3.Error):  # The next pass tries again.
                    self._recover()
                raise
            with suppress(sqlite3.Error):  # The change is made, whether or not there is room for this.
                texts.save_snapshot(self._db, self.path, after)
        return event

    def recover(self) -> bool:
        """Finish or take back a change that was interrupted, and say if there was one. Raises `Busy`."""
        if not texts.read_journal(self._db, self.path):
            return False
        with self._change_lock():
            self._recover()
        return True

    @contextmanager
    def _change_lock(self) -> Iterator[None]:
        """Keep other processes from changing files. A journal entry seen meanwhile is from one that died."""
        with ExitStack() as stack:
            try:
                stack.enter_context(process_lock(self.target.state / "change.lock", _LOCK_SECONDS))
            except TimeoutError:
                raise Busy(_("another memwatchd process is changing a file")) from None
            yield

    def _write(self, held: Held, entry: JournalEntry, log: Callable[[], None] = lambda: None) -> None:
        """Make the change that the journal holds, and then drop its entry."""
        held.prepare(entry.before, entry.after)
        log()
        held.commit(entry.before, entry.after)
        if isinstance(held, Swap):
            with suppress(Busy):  # The change is made; `recover` sees to the rest.
                self._delete_displaced(entry, held.sibling, held.append)
        else:
            texts.drop_journal(self._db, self.path)

    def _recover(self) -> None:
        entry = texts.read_journal(self._db, self.path)
        if entry is None:
            return
        if entry.sibling:
            self._recover_swap(entry, entry.sibling)
        elif not self.path.exists():
            self._close(entry, lost_version=entry.before)
        else:
            with hold(self.path, HoldPolicy(unprotected=True)) as held:
                self._recover_in_place(held, entry)

    def _recover_in_place(self, held: Held, entry: JournalEntry) -> None:
        """Complete a write that had begun and strip its padding, or retract one that had not begun."""
        data = held.read()
        state, wanted = progress(data, entry.before, entry.after)
        if state == "untouched" and entry.event is None and data.startswith(entry.before):
            # The entry is itself from a recovery, which has to be finished and cannot be retracted.
            wanted = entry.after + data[len(entry.before) :]
        if state == "torn" and isinstance(held, InPlace):
            # Under the same journal entry, because nothing else can make sense of a torn file.
            held.overwrite(entry.before, entry.after)
            data = held.read()
        lost_version = entry.before if state == "unknown" else None
        tidying = JournalEntry(self.path, None, held.sibling, data, wanted)
        with transaction(self._db, durable=True):
            self._close(entry, happened=state != "untouched", lost_version=lost_version)
            if data != wanted:
                texts.write_journal(self._db, tidying)
        if data != wanted:
            self._write(held, tidying)

    def _recover_swap(self, entry: JournalEntry, sibling: Path) -> None:
        """Work out whether the two files were exchanged, and dispose of the sibling accordingly."""
        data = read_file(self.path).data if self.path.exists() else b""
        has_grown_as_planned = len(entry.after) > len(entry.before) and data.startswith(entry.after)
        is_unswapped = data.startswith(entry.before) and not has_grown_as_planned
        if not sibling.exists():
            self._close(entry, happened=not is_unswapped)
            return
        in_sibling = read_file(sibling).data
        is_our_draft = in_sibling == entry.after or (is_unswapped and entry.after.startswith(in_sibling))
        if is_our_draft:
            self._close(entry, happened=False)
            sibling.unlink()
        else:
            self._delete_displaced(entry, sibling, partial(append_durably, self.path))

    def _delete_displaced(
        self, entry: JournalEntry, displaced: Path, append: Callable[[bytes], None]
    ) -> None:
        """Delete the file that a swap displaced, once all that was written to it is somewhere else."""
        if has_writers(displaced):
            raise Busy(_("a program is still writing to its previous version, {name}", name=displaced.name))
        data = read_file(displaced).data
        if not data.startswith(entry.before):
            with transaction(self._db, durable=True):
                self._record_conflict(data)
        elif late := data[len(entry.before) :]:
            append(late)
        displaced.unlink()
        texts.drop_journal(self._db, self.path)

    def _close(
        self, entry: JournalEntry, *, happened: bool = True, lost_version: bytes | None = None
    ) -> None:
        """Drop a journal entry, retract its event unless it `happened`, and keep a version that was lost."""
        with transaction(self._db):
            texts.drop_journal(self._db, self.path)
            if entry.event and not happened:
                events.retract(self._db, entry.event)
            if lost_version:
                self._record_conflict(lost_version)

    def _record_conflict(self, version: bytes) -> None:
        summary = _("was saved by another program during a repair, and one version lost; it is kept here")
        self.target.record("conflict", summary, events.saved_version(version))


def _appended_lines(before: bytes, now: bytes) -> bytes:
    """Return the lines that `now` adds to the end of `before`. Raises `Busy` if it differs otherwise."""
    if now == before:
        return b""
    if is_terminated(before) and now.startswith(before):
        return now[len(before) :]
    raise Busy(_("it is still being written"), retry_in=0)
