"""A scan looks for stale lines in a project's notes, and stores what it finds in the history."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from memwatchd.base.errors import Busy, Refused
from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.stale import SOURCE
from memwatchd.checks.stale.cache import ScanCache, with_cache
from memwatchd.checks.stale.claims import Claim
from memwatchd.checks.stale.claims import can_be_stale as can_be_stale
from memwatchd.checks.stale.git_history import MAX_FILE_BYTES, SHORT_ID, GitHistory, is_shallow, require_time
from memwatchd.checks.stale.removals import Removal, RemovalFinder, ScannedNote
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.database import Database, transaction
from memwatchd.store.files import mark_notified, read, save_open_findings, undismissed, vanished_files

_PATIENCE_SECONDS = 30
_NOUNS = {"link": _("path"), "path": _("path"), "script": _("script"), "symbol": _("symbol")}


class Scan(NamedTuple):
    """This is the result of one scan."""

    findings: list[Finding]
    """Without the dismissed ones."""
    head: str | None
    """The commit that the notes were held against."""
    unfinished: Busy | None
    """Why some notes were not checked. The next scan goes on from there."""


def find_stale(
    db: Database,
    state: Path,
    listing: Listing,
    files: Iterable[MemoryFile] | None = None,
    patience: float = _PATIENCE_SECONDS,
) -> Scan:
    """Scan a project's files, or just these. After `patience` seconds, no more work is begun."""
    project = listing.project
    if files is None:
        files = listing.files.values()
    scanner = _Scanner(project, list(files), time.monotonic() + patience)
    if scanner.files_to_read:
        try:
            with_cache(state, project.root, scanner.run)
        except Busy as busy:
            scanner.unfinished = busy
    with suppress(sqlite3.Error):  # On a full disk, whoever asked is still told.
        for file in vanished_files(db, listing):
            save_open_findings(db, file.path, [], SOURCE)
        for path, found in scanner.found.items():
            save_open_findings(db, path, found, SOURCE)
    findings = []
    for found in scanner.found.values():
        findings += found
    return Scan(undismissed(db, project, findings), scanner.head, scanner.unfinished)


def take_newly_stale(db: Database, state: Path, project: Project, scan: Scan) -> list[Finding]:
    """Return the findings to notify: those whose commit has landed since the last call.

    The first call returns none. A name is returned once for each note, however often its commit is
    amended, rebased or checked out.
    """
    head = scan.head
    if head is None or project.repository is None:
        return []
    last_head = with_cache(state, project.root, lambda cache: _swap_notified_head(cache, head))
    if last_head is None or last_head == head or not scan.findings:
        return []
    commits = GitHistory(project.repository, head, inf).commits_since(last_head)
    landed = {commit[:SHORT_ID] for commit in commits}
    caused = [finding for finding in scan.findings if finding.params.get("commit") in landed]
    untold = set()
    with transaction(db):
        for path, name in {(finding.path, finding.quote) for finding in caused}:
            if mark_notified(db, project.main_or_self.root / path, key_of("stale", name)):
                untold.add((path, name))
    return [finding for finding in caused if (finding.path, finding.quote) in untold]


def has_first_scan(state: Path, root: Path) -> bool:
    """Tell whether `take_newly_stale` has had its first call, so that later commits will be notified."""
    return with_cache(state, root, lambda cache: cache.get("head", "notified")) is not None


def why_unchecked(project: Project) -> str | None:
    """Return why a project's notes cannot be checked against its code, or None if they can."""
    if project.repository is None:
        return _("it is not in a git repository")
    if is_shallow(project.repository):
        return _("it is a shallow clone; `git fetch --unshallow` gets the history")
    if GitHistory.open(project, inf) is None:
        return _("git is not installed, cannot read the repository, or has no commit yet")
    return None


class _Scanner:
    """This does the work of one scan, and keeps what it has found if that is cut short."""

    def __init__(self, project: Project, files: list[MemoryFile], deadline: float) -> None:
        self._project = project
        self._deadline = deadline
        self.files_to_read: list[MemoryFile] = []
        self.found: dict[Path, list[Finding]] = {}
        """The findings of each file that has been dealt with."""
        self.head: str | None = None
        self.unfinished: Busy | None = None
        for file in files:
            if can_be_stale(file):
                self.files_to_read.append(file)
            else:
                self.found[file.path] = []

    def run(self, cache: ScanCache) -> None:
        """Fill in `found`. Raises `OutOfTime`."""
        history = GitHistory.open(self._project, self._deadline)
        self.head = history.head if history else None
        notes = list(self._read_notes(cache))
        if history is None:
            for note in notes:
                self._record(note, {}, None)
            return
        for note, removals in RemovalFinder(self._project, history, cache).find(notes):
            self._record(note, removals, history)

    def _read_notes(self, cache: ScanCache) -> Iterator[ScannedNote]:
        for file in self.files_to_read:
            require_time(self._deadline)
            try:
                document = read(self._project, file)
            except Busy as busy:
                self.unfinished = Busy(_("{name} is in use: {reason}", name=file.name, reason=busy))
                continue
            except (OSError, Refused):  # The guard reports these.
                document = None
            if document and len(document.data) <= MAX_FILE_BYTES:
                yield ScannedNote(cache, document)
            else:
                self.found[file.path] = []

    def _record(self, note: ScannedNote, removals: dict[Claim, Removal], history: GitHistory | None) -> None:
        file = note.document.file
        broken = _broken_index_entries(self._project, note, history)
        self.found[file.path] = [
            _finding(file.name, claim, removals.get(claim))
            for claim in note.claims
            if claim in removals or claim in broken
        ]


def _broken_index_entries(project: Project, note: ScannedNote, history: GitHistory | None) -> set[Claim]:
    """Return an index's links to missing notes under its own folder. They are wrong whatever git says."""
    index = note.document.file.path
    missing: dict[Claim, Path] = {}
    for claim in note.claims:
        if not claim.is_index_entry:
            continue
        name = unquote(claim.name)
        target = Path(os.path.normpath(index.parent / name))
        exists = os.path.lexists(target) or os.path.lexists(project.root / name)
        if not exists and target.is_relative_to(index.parent):
            missing[claim] = target
    if missing and history and index.is_relative_to(history.repository.top):
        # A shared index may list notes that each person keeps to themselves.
        name_of = history.repository.name
        ignored = history.ignored(map(name_of, (index, *missing.values())))
        if name_of(index) not in ignored:
            return {claim for claim, target in missing.items() if name_of(target) not in ignored}
    return set(missing)


def _finding(file_name: str, claim: Claim, removal: Removal | None) -> Finding:
    """Return the finding for a stale claim. Without a removal, it is a broken entry of an index."""
    span = None if claim.start is None else (claim.start, claim.start + len(claim.written.encode()))
    finding = Finding(
        file_name, claim.line, "stale", "missing", quote=claim.written, key=claim.key, span=span
    )
    if removal is None:
        return finding
    finding = finding.with_params(what=_NOUNS[claim.kind], commit=removal.commit[:SHORT_ID])
    if removal.new_name is None:
        return finding._replace(code="removed")
    finding = finding.with_params(new_name=removal.new_name)
    return finding._replace(code="moved", remedy=removal.remedy if span else None)


def _swap_notified_head(cache: ScanCache, head: str) -> str | None:
    """Store the commit up to which findings have been notified, and return the one stored before."""
    last: str | None = cache.get("head", "notified")
    cache.put("head", "notified", head)
    return last
