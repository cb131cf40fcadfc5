"""Both images of a file while it is being changed, so that a crash at any point can be repaired."""

from pathlib import Path
from typing import NamedTuple

from memwatchd.history.database import Database, to_path


class Entry(NamedTuple):
    path: Path
    event: int | None
    """None when the change only tidies up after a crash."""
    sibling: Path | None
    """The second file of a swap."""
    before: bytes
    after: bytes


def write(db: Database, entry: Entry) -> None:
    db.execute("INSERT OR REPLACE INTO journal VALUES (?, ?, ?, ?, ?)", entry)


def read(db: Database, path: Path) -> Entry | None:
    row = db.execute("SELECT event, sibling, before, after FROM journal WHERE path = ?", (path,)).fetchone()
    return Entry(path, row[0], row[1] and to_path(row[1]), row[2], row[3]) if row else None


def drop(db: Database, path: Path) -> None:
    db.execute("DELETE FROM journal WHERE path = ?", (path,))
