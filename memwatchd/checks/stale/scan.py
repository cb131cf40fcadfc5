"""A scan looks for stale lines in a project's notes, and stores what it finds in the history."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.errors import Busy, Refused
from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.instructions import find_among_files
from memwatchd.checks.stale import SOURCE, index_line, line_finding
from memwatchd.checks.stale.cache import ScanCache, with_cache
from memwatchd.checks.stale.claims import NameClaim, can_be_stale
from memwatchd.checks.stale.git_claims import GitWitness
from memwatchd.checks.stale.git_history import MAX_FILE_BYTES, SHORT_ID, GitHistory, require_time
from memwatchd.checks.stale.references import ReferenceFinder
from memwatchd.checks.stale.removals import NameRemoval, RemovalFinder, ScannedNote
from memwatchd.checks.stale.standing import Place, contradictions, speaks_for_project
from memwatchd.memory.document import Document
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.database import Database, transaction
from memwatchd.store.files import mark_notified, read, save_open_findings, undismissed, vanished_files

_PATIENCE_SECONDS = 30
_NOUNS = {"script": _("script"), "symbol": _("symbol"), "wiki": _("note"), "mem": _("note")}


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
    scanner = _Scanner(listing, list(files), time.monotonic() + patience)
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
    if project.repository.is_shallow:
        return _("it is a shallow clone; `git fetch --unshallow` gets the history")
    if GitHistory.open(project, inf) is None:
        return _("git is not installed, cannot read the repository, or has no commit yet")
    return None


class _Scanner:
    """This does the work of one scan, and keeps what it has found if that is cut short."""

    def __init__(self, listing: Listing, files: list[MemoryFile], deadline: float) -> None:
        self._listing = listing
        self._project = listing.project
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
        notes = list(self._read_notes(cache, self.files_to_read))
        rivals = self._contradictions(cache, notes)
        among_files = list(find_among_files(self._listing, history))
        references = ReferenceFinder(self._listing, history, cache)
        witness = GitWitness(history, cache) if history else None
        traced: Iterable[tuple[ScannedNote, dict[NameClaim, NameRemoval]]] = [(note, {}) for note in notes]
        if history:
            traced = RemovalFinder(self._project, history, cache).find(notes)
        for note, removals in traced:
            document = note.document
            stale = references.dead(document, note.claims) | removals
            found = [_finding(document, claim, stale[claim]) for claim in note.claims if claim in stale]
            found += _untrue_sentences(note, witness, rivals)
            self.found[document.file.path] = sorted(found, key=lambda finding: finding.line)
        for finding in among_files:
            self.found.get(self._project.root / finding.path, []).append(finding)

    def _contradictions(self, cache: ScanCache, notes: list[ScannedNote]) -> dict[Place, Place]:
        """Return the lines that contradict each other, in these notes and the project's other main files."""
        asked = {file.path for file in self.files_to_read}
        others = [
            file
            for file in self._listing.files.values()
            if file.path not in asked and can_be_stale(file) and speaks_for_project(file)
        ]
        notes = [*notes, *self._read_notes(cache, others)]
        return contradictions({note.document.file.name: note.sentences.statements for note in notes})

    def _read_notes(self, cache: ScanCache, files: list[MemoryFile]) -> Iterator[ScannedNote]:
        for file in files:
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


def _untrue_sentences(
    note: ScannedNote, witness: GitWitness | None, rivals: dict[Place, Place]
) -> list[Finding]:
    """Return a finding for each line that git, the calendar or another line speaks against."""
    document = note.document
    sentences = note.sentences
    found = []
    if witness:
        for claim, commit in witness.disproved(document, sentences.about_git):
            found.append(
                line_finding(document, claim.line, claim.state, claim.quote, commit=commit[:SHORT_ID])
            )
    for last in sentences.last_days:
        if last.day < time.strftime("%Y-%m-%d"):
            found.append(line_finding(document, last.line, "lapsed", last.quote, day=last.day))
    for number, quote in {statement.line: statement.quote for statement in sentences.statements}.items():
        if rival := rivals.get((document.file.name, number)):
            found.append(line_finding(document, number, "contradicts", quote, other="{}:{}".format(*rival)))
    return found


def _finding(document: Document, claim: NameClaim, removal: NameRemoval | None) -> Finding:
    """Return the finding for a stale claim. Without a removal, it is a reference that leads nowhere."""
    span = None if claim.start is None else (claim.start, claim.start + len(claim.written.encode()))
    finding = Finding(
        document.file.name, claim.line, "stale", "missing", quote=claim.written, key=claim.key, span=span
    )
    if claim.is_index_entry and not (removal and removal.new_name) and index_line(document, claim):
        finding = finding._replace(remedy="")
    if removal is None:
        return finding
    finding = finding.with_params(what=_NOUNS.get(claim.kind, _("path")), commit=removal.commit[:SHORT_ID])
    if removal.new_name is None:
        return finding._replace(code="removed")
    finding = finding.with_params(new_name=removal.new_name)
    return finding._replace(code="moved", remedy=removal.remedy if span else None)


def _swap_notified_head(cache: ScanCache, head: str) -> str | None:
    """Store the commit up to which findings have been notified, and return the one stored before."""
    last: str | None = cache.get("head", "notified")
    cache.put("head", "notified", head)
    return last
