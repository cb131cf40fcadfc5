"""Bring a project's index up to date with its files."""

import time
from pathlib import Path

from memwatchd.errors import Error
from memwatchd.history.database import Database, transaction
from memwatchd.memory.document import Document
from memwatchd.project.folders import signature
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project
from memwatchd.recall.index import Index
from memwatchd.recall.rows import read_rows
from memwatchd.store.reading import read

# A second write this soon after the first can leave the same size and timestamp.
_RACY_SECONDS = 0.05


def sync(index: Index, history: Database | None, project: Project, max_bytes: float) -> set[Path]:
    """Bring the keywords up to date. Returns the changed files that were too large to wait for."""
    listed = Listing(project).files
    wanted = {
        path: file for path, file in listed.items() if file.policy.recalled or file.role == "instructions"
    }
    stored, changes, behind = index.stamps(), index.db.total_changes, set()
    for path, file in wanted.items():
        seen = signature(path)
        stamp = str((seen, file.role, project.settings.markers))
        if stored.get(path) == stamp:
            continue
        max_bytes -= seen[1] if seen else 0
        if max_bytes < 0:
            behind.add(path)
            continue
        try:
            document = read(project, file, history)
        except (OSError, Error):
            index.replace_file(path, "", [])  # The guard reports it.
        else:
            racy = abs(time.time() - document.modified) < _RACY_SECONDS
            _update(index, document, "" if racy else stamp)
    for path in stored.keys() - wanted.keys():
        index.replace_file(path, None, [])
    if index.db.total_changes != changes and not behind:  # Last, because text may only have moved.
        index.drop_unused_vectors()
    return behind


def _update(index: Index, document: Document, stamp: str) -> None:
    path = document.file.path
    while True:
        reading = read_rows(document, bookmark := index.bookmark(path))
        with transaction(index.db):
            if not reading.first_line or index.bookmark(path) == bookmark:  # Or another process came between.
                index.replace_file(path, stamp, reading.rows, reading.bookmark, reading.first_line)
                return
