"""When the handoff's text last changed. A touch, a checkout or a repair does not change it."""

import time
from codecs import BOM_UTF8
from math import inf

from memwatchd.errors import Refused
from memwatchd.findings import key_of
from memwatchd.history import reminders
from memwatchd.history.database import Database
from memwatchd.memory.document import Document
from memwatchd.memory.overlap import note_lines
from memwatchd.memory.selection import find_handoff
from memwatchd.project.folders import signature
from memwatchd.project.git import Repository, find_repository
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.roles import MAIN
from memwatchd.store.reading import read

_COMMITS_SEARCHED = 10


def observe(db: Database, listing: Listing, *, settled: bool = False, max_bytes: float = inf) -> None:
    """Date the handoff's text if it is new to us. Call this before a repair moves its mtime.

    Raises `Busy` while git may be the one writing it. `settled` says that git is known to have finished.
    """
    named = [file for file in listing.of_role("handoff") if file.tier == MAIN]
    for file in dict.fromkeys(filter(None, [find_handoff(listing), *named])):
        if (signature(file.path) or (0, 0))[1] <= max_bytes:
            _observe(db, listing.project, file, settled)


def _observe(db: Database, project: Project, file: MemoryFile, settled: bool) -> None:
    try:
        document = read(project, file)
    except (OSError, Refused):
        return  # The guard reports it.
    digest = _digest(document)
    if digest is None or reminders.knows_handoff(db, project.main_or_self.root, digest):
        return
    written = min(document.modified, time.time())
    if repository := find_repository(file.path.parent):
        repository.require_idle()
        if not settled:
            repository.require_settled(document.modified)
        written = min(written, _first_committed(project, repository, file, digest))
    reminders.add_handoff(db, project.main_or_self.root, digest, written)


def _digest(document: Document) -> str | None:
    """A name for what a person wrote in the file, or None if that is nothing."""
    text = document.plan.after
    return key_of(b" ".join(text.removeprefix(BOM_UTF8).split())) if any(note_lines(text)) else None


def _first_committed(project: Project, repository: Repository, file: MemoryFile, digest: str) -> float:
    """Since when HEAD's history has held this text. Author dates, because a rebase keeps them."""
    log = repository.run(
        "log", f"-{_COMMITS_SEARCHED}", "--format=%H %at", "--", repository.pathspec(file.path)
    )
    first = float("inf")
    for commit, authored in map(str.split, (log or b"").decode().splitlines()):
        if _digest(read(project, file, data=repository.content(file.path, commit) or b"")) != digest:
            break
        first = int(authored)
    return first
