"""Read a memory file together with what the history knows of it."""

import sqlite3
from contextlib import suppress

from memwatchd.history import files, snapshots
from memwatchd.history.database import Database
from memwatchd.memory.document import Document, rules_for
from memwatchd.memory.plan import Rules
from memwatchd.project.listing import MemoryFile
from memwatchd.project.project import Project
from memwatchd.rewrite import read_file


def with_history(rules: Rules, db: Database, file: MemoryFile, data: bytes) -> Rules:
    """`data` is what the file holds now."""
    return rules._replace(
        snapshot=snapshots.read(db, file.path, data) or None,
        staying=snapshots.staying(db, file.path, data),
    )


def read(
    project: Project, file: MemoryFile, db: Database | None = None, data: bytes | None = None
) -> Document:
    """The file as it is on disk, or as `data`. Raises `OSError`, `Busy` or `Refused`.

    With the history, lost characters come back and the lines that a person has kept stay.
    """
    data, modified = read_file(file.path) if data is None else (data, 0)
    rules = rules_for(project, file)
    if db:
        with suppress(sqlite3.Error):
            kept = [(kind, text) for kind, text in files.spared(db, file.path) if kind != "encoding"]
            rules = with_history(rules, db, file, data)._replace(spared=kept)
    return Document(file, data, rules, modified)
