"""Look for stale lines in a project's notes, and keep what is found for the hooks and `status`."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.errors import Busy, Refused
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks.stale import saved
from memwatchd.checks.stale.cache import Cache, with_cache
from memwatchd.checks.stale.claims import Claim, can_be_stale
from memwatchd.checks.stale.git_history import MAX_FILE_BYTES, SHORT, GitHistory, require_time
from memwatchd.checks.stale.index_links import broken_entries
from memwatchd.checks.stale.judge import Judge, Verdict
from memwatchd.checks.stale.notes import Note
from memwatchd.checks.stale.tree import Disk
from memwatchd.history.database import Database
from memwatchd.history.files import undismissed
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.reading import read

_PATIENCE_SECONDS = 30
_NAMES = {"link": _("path"), "path": _("path"), "script": _("script"), "symbol": _("symbol")}


class Scan(NamedTuple):
    findings: list[Finding]
    """Without the dismissed ones."""
    head: str | None
    """The commit that the notes were held against."""
    unfinished: Busy | None
    """Why some notes were not judged. The next scan goes on from there."""
    probes: dict[str, bool]
    """The paths that were looked for outside git, and whether each was there."""


def find_stale(
    db: Database | None,
    state: Path,
    listing: Listing,
    files: Iterable[MemoryFile] | None = None,
    patience: float = _PATIENCE_SECONDS,
) -> Scan:
    """Check a project's files, or just these. After `patience` seconds, no more work is begun."""
    project, deadline = listing.project, time.monotonic() + patience
    scanner = _Scanner(project, list(listing.files.values() if files is None else files), deadline)
    if any(map(can_be_stale, scanner.files)):
        try:
            with_cache(state, project.root, scanner.run)
        except Busy as busy:
            scanner.unfinished = busy
    saved.save(state, project, scanner.found, {file.name for file in listing.files.values()})
    findings = [finding for found in scanner.found.values() for finding in found]
    return Scan(undismissed(db, project, findings), scanner.head, scanner.unfinished, scanner.disk.probes)


class _Scanner:
    def __init__(self, project: Project, files: list[MemoryFile], deadline: float) -> None:
        self.files = files
        self.found: dict[str, list[Finding]] = {file.name: [] for file in files if not can_be_stale(file)}
        """For each file that has been judged."""
        self.head: str | None = None
        self.unfinished: Busy | None = None
        self.disk = Disk()
        self._project = project
        self._deadline = deadline

    def run(self, cache: Cache) -> None:
        history = GitHistory.open(self._project, self._deadline)
        self.head = history.head if history else None
        notes = list(self._read(cache))
        judged = (
            Judge(self._project, history, cache, self.disk).verdicts(notes)
            if history
            else ((note, {}) for note in notes)
        )
        for note, verdicts in judged:
            name, broken = (
                note.document.file.name,
                set(broken_entries(self._project, history, note, self.disk)),
            )
            self.found[name] = [
                _finding(name, claim, verdicts.get(claim))
                for claim in note.claims
                if claim in verdicts or claim in broken
            ]

    def _read(self, cache: Cache) -> Iterator[Note]:
        for file in filter(can_be_stale, self.files):
            require_time(self._deadline)
            try:
                document = read(self._project, file)
            except Busy as busy:
                self.unfinished = Busy(_("{name} is in use: {reason}", name=file.name, reason=busy))
                continue
            except (OSError, Refused):  # The guard reports these.
                document = None
            if document and len(document.data) <= MAX_FILE_BYTES:
                yield Note.load(cache, document)
            else:
                self.found[file.name] = []


def _finding(file_name: str, claim: Claim, verdict: Verdict | None) -> Finding:
    span = None if claim.start is None else (claim.start, claim.start + len(claim.written.encode()))
    finding = Finding(
        file_name, claim.line, "stale", "missing", quote=claim.written, key=claim.key, span=span
    )
    if verdict is None:
        return finding
    finding = finding._replace(code="removed").with_params(
        what=_NAMES[claim.kind], commit=verdict.commit[:SHORT]
    )
    if verdict.new_name is None:
        return finding
    return finding._replace(code="moved", remedy=verdict.remedy if span else None).with_params(
        new_name=verdict.new_name
    )
