"""Take each file through the guard's pass, hand on what follows from it, and decide when to try again."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Busy
from memwatchd.base.findings import skipped
from memwatchd.daemon.announcer import Announcer
from memwatchd.daemon.roster import WatchedTree
from memwatchd.daemon.scanner import ScanJob, Scanner
from memwatchd.daemon.schedule import Agenda
from memwatchd.guard import REST_SECONDS, Guard, Outcome
from memwatchd.guard.handoff import observe
from memwatchd.notes.index import index_path
from memwatchd.notes.queries import request_work
from memwatchd.project.git import GitFailed
from memwatchd.project.listing import MemoryFile
from memwatchd.project.names import CANARY_PREFIX
from memwatchd.store import events, files
from memwatchd.store.database import Database

_OVERDUE_SECONDS = 5
_STUCK_SECONDS = 600
_LONGEST_RETRY_SECONDS = 2
_FAILED_RETRY_SECONDS = 5
_REST_FACTOR = 3  # A file that stays busy gets at most a quarter of our time.
_CHANGES_BETWEEN_PRUNES = 200


class Wait(NamedTuple):
    """Why a file's pass has to wait, since when, and the earliest that it may be tried again."""

    reason: str
    since: float
    not_before: float


class Visits:
    """Runs the pass over each file that comes up on the agenda."""

    def __init__(
        self, dirs: AppDirs, db: Database, agenda: Agenda, announcer: Announcer, scanner: Scanner
    ) -> None:
        self.owners: dict[Path, WatchedTree] = {}
        """Every guarded file, and the tree that lists it."""
        self.waits: dict[Path, Wait] = {}
        self._dirs = dirs
        self._db = db
        self._agenda = agenda
        self._announcer = announcer
        self._scanner = scanner
        self._guard = Guard(db, dirs.state, "watch")
        self._vanished: dict[Path, tuple[WatchedTree, MemoryFile]] = {}
        self._changes = 0

    def note_event(self, path: Path) -> None:
        """Put a guarded file that has been written on the agenda. Any thread may call it."""
        wait = self.waits.get(path)
        self._agenda.add(path, wait.not_before - time.monotonic() if wait else 0)

    def note_unlisted(self, tree: WatchedTree, file: MemoryFile) -> None:
        """Let go of a file that is no longer listed. If it has vanished, a last pass keeps its text."""
        self.waits.pop(file.path, None)
        if not os.path.lexists(file.path):
            self._vanished[file.path] = tree, file
            self._agenda.add(file.path)

    def visit(self, path: Path) -> None:
        """Run the pass over a file that is guarded or has just vanished. Any other path is ignored."""
        vanished = self._vanished.pop(path, None)
        if tree := self.owners.get(path):
            tree.seen_by_guard.note(path)
            self._visit(tree, tree.files[path])
        elif vanished and not os.path.lexists(path):
            outcome = self._visit(*vanished)
            if outcome.failed or outcome.busy:
                self._vanished[path] = vanished

    def report_fault(self, path: Path) -> None:
        """Tell the person that a fault of ours keeps this file from being guarded."""
        if tree := self.owners.get(path):
            self._announcer.announce_problems(tree.root, path, [skipped(tree.files[path].name, "fault")])

    def prune_history(self) -> None:
        """Drop what the history has kept for long enough."""
        events.drop_expired(self._db)

    def _visit(self, tree: WatchedTree, file: MemoryFile) -> Outcome:
        assert tree.listing
        project = tree.listing.project
        started = time.monotonic()
        wait = self.waits.pop(file.path, None)
        waiting_since = wait.since if wait else started

        if file.path in tree.handoffs:  # A repair would move the time by which its text is dated.
            with suppress(Busy, sqlite3.Error):  # The reminder looks again before it judges.
                observe(self._db, tree.listing)
        outcome = self._guard.visit(project, file, overdue=started - waiting_since > _OVERDUE_SECONDS)

        if file.path.name.startswith(CANARY_PREFIX):  # `doctor` has tested us with it.
            files.forget(self._db, file.path)
        elif outcome.findings or not outcome.busy:
            self._announcer.announce_pass(self._db, project, file.path, outcome.findings)
        if project.is_personal:
            self._announcer.announce_additions(self._dirs)
        self._update_index(tree, file.path)
        if outcome.review_due:
            self._scanner.request(ScanJob(tree.root, file.path))
        if outcome.pass_due:
            self._agenda.add(file.path, REST_SECONDS)
        if any(finding.fixed for finding in outcome.findings):
            waiting_since = time.monotonic()
            self._count_change()

        if outcome.failed:
            self._agenda.add(file.path, _FAILED_RETRY_SECONDS)
        elif outcome.busy:
            rest = _REST_FACTOR * (time.monotonic() - started)
            self._retry_when_free(tree, file, outcome.busy, waiting_since, rest)
        return outcome

    def _retry_when_free(
        self, tree: WatchedTree, file: MemoryFile, busy: Busy, since: float, rest: float
    ) -> None:
        """Put a busy file back on the agenda, at least `rest` seconds from now."""
        now = time.monotonic()
        self.waits[file.path] = Wait(str(busy), since, not_before=now + rest)
        pause = busy.retry_in
        if pause is None:  # The longer it has been busy, the less often we look.
            pause = min((now - since) / 2, _LONGEST_RETRY_SECONDS)
        self._agenda.add(file.path, max(pause, rest))
        if now - since > _STUCK_SECONDS or isinstance(busy, GitFailed):
            stuck = skipped(file.name, "stuck", reason=str(busy))
            self._announcer.announce_problems(tree.root, file.path, [stuck])

    def _update_index(self, tree: WatchedTree, path: Path) -> None:
        """Have the search index, if there is one, follow a file that has changed since its first pass."""
        seen = tree.seen_by_index
        has_changed = path in seen and seen.has_changed(path)
        seen.note(path)
        if has_changed and index_path(self._dirs, tree.root).exists():
            request_work(self._dirs, tree.root)

    def _count_change(self) -> None:
        """Prune early when changes come fast, so that a noisy script cannot fill the disk."""
        self._changes += 1
        if self._changes % _CHANGES_BETWEEN_PRUNES == 0:
            self._agenda.add(self.prune_history)
