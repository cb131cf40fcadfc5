"""What is known about each guarded file: its last good content, and its open findings."""

import json
import os
import time
from pathlib import Path

from memwatchd.findings import Finding
from memwatchd.history.database import Database, to_path, transaction

_TOLD_SECONDS = 90 * 86400


def snapshot(db: Database, path: Path) -> bytes | None:
    row = db.execute("SELECT data FROM snapshots WHERE path = ?", (path,)).fetchone()
    return row[0] if row else None


def save_snapshot(db: Database, path: Path, data: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?)", (path, data))


def standing(db: Database, path: Path) -> list[Finding]:
    """The findings that the last pass left for a person."""
    row = db.execute("SELECT findings FROM standing WHERE path = ?", (path,)).fetchone()
    return [Finding(**fields) for fields in json.loads(row[0])] if row else []


def save_standing(db: Database, path: Path, findings: list[Finding]) -> None:
    if findings != standing(db, path):
        stored = json.dumps([finding._asdict() for finding in findings])
        db.execute("INSERT OR REPLACE INTO standing VALUES (?, ?)", (path, stored))


def is_news(db: Database, path: Path, key: str) -> bool:
    """True the first time that it is asked about this key, across restarts."""
    return db.execute("INSERT OR IGNORE INTO told VALUES (?, ?, ?)", (path, key, time.time())).rowcount > 0


def forget(db: Database, path: Path) -> None:
    """Erase every record of a file."""
    with transaction(db):
        for table in ("events", "snapshots", "standing", "told"):
            db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))


def prune(db: Database) -> None:
    """Forget files that are gone, and what was told long ago."""
    with transaction(db):
        db.execute("DELETE FROM told WHERE time < ?", (time.time() - _TOLD_SECONDS,))
        for table in ("snapshots", "standing"):
            for (stored,) in db.execute(f"SELECT path FROM {table}").fetchall():
                if not os.path.lexists(to_path(stored)):
                    db.execute(f"DELETE FROM {table} WHERE path = ?", (stored,))
