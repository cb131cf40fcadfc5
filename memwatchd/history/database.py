"""The one SQLite database, shared by the daemon and the commands."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from memwatchd.errors import Error

Database = sqlite3.Connection

# A release never edits one of these; it appends another. Paths are BLOBs because a file name need
# not be valid text.
_MIGRATIONS = (
    """
    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, project BLOB NOT NULL, path BLOB NOT NULL,
        kind TEXT NOT NULL, summary TEXT NOT NULL, keep TEXT NOT NULL, size INTEGER NOT NULL,
        undone_by INTEGER
    );
    CREATE INDEX events_by_project ON events (project);
    CREATE INDEX losses ON events (path) WHERE kind IN ('wiped', 'conflict');
    CREATE TABLE traces (
        event INTEGER NOT NULL REFERENCES events ON DELETE CASCADE, step INTEGER NOT NULL, kind TEXT NOT NULL,
        at INTEGER NOT NULL, old BLOB NOT NULL, new BLOB NOT NULL, above BLOB NOT NULL, below BLOB NOT NULL,
        reading TEXT NOT NULL, sure INTEGER NOT NULL
    );
    CREATE INDEX traces_by_event ON traces (event);
    CREATE TABLE journal (
        path BLOB PRIMARY KEY, event INTEGER, sibling BLOB, before BLOB NOT NULL, after BLOB NOT NULL
    );
    CREATE TABLE spared (event INTEGER NOT NULL, path BLOB NOT NULL, kind TEXT NOT NULL, text BLOB NOT NULL);
    CREATE INDEX spared_by_path ON spared (path);
    CREATE TABLE snapshots (path BLOB PRIMARY KEY, missing_since REAL, data BLOB NOT NULL);
    CREATE TABLE dismissed (project BLOB NOT NULL, key TEXT NOT NULL, PRIMARY KEY (project, key));
    CREATE TABLE standing (path BLOB PRIMARY KEY, findings TEXT NOT NULL);
    CREATE TABLE told (path BLOB NOT NULL, key TEXT NOT NULL, time REAL NOT NULL, PRIMARY KEY (path, key));
    CREATE TABLE handoffs (
        project BLOB NOT NULL, digest TEXT NOT NULL, time REAL NOT NULL, PRIMARY KEY (project, digest)
    );
    CREATE TABLE reminders (project BLOB PRIMARY KEY, guarded_since REAL NOT NULL, reminded REAL NOT NULL)
    """,
)

sqlite3.register_adapter(type(Path()), os.fsencode)


def open_database(state: Path, *, timeout: float = 10) -> Database:
    """Open the database in the `state` folder, creating or upgrading it. One thread uses it at a time."""
    path = state / "history.sqlite3"
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Opening an existing one here would drop the locks of this process's other connections.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    db = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
    try:
        db.executescript(
            """
            PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;
            PRAGMA journal_size_limit = 4000000; PRAGMA cache_size = -500; PRAGMA fullfsync = ON
            """
        )
        if _version(db) < len(_MIGRATIONS):
            _migrate(db, state)
        elif _version(db) > len(_MIGRATIONS):
            raise Error(f"{path} was written by a newer memwatchd. Upgrade this one.")
    except sqlite3.DatabaseError as error:
        db.close()
        raise Error(
            f"{path} cannot be opened: {error}. Free some disk space or, if it is damaged, move it away."
        ) from error
    return db


def _version(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def creating(folder: Path) -> AbstractContextManager[object]:
    """A turn at setting up a database, because changing its journal mode does not wait for others."""
    from filelock import FileLock

    return FileLock(folder / "create.lock", timeout=30, mode=0o600)


def _migrate(db: Database, state: Path) -> None:
    with creating(state):
        db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        for version in range(_version(db), len(_MIGRATIONS)):
            db.executescript(f"BEGIN; {_MIGRATIONS[version]}; PRAGMA user_version = {version + 1}; COMMIT")


@contextmanager
def transaction(db: Database, *, durable: bool = False) -> Iterator[None]:
    """All or nothing. A durable transaction has reached the disk when it ends."""
    if db.in_transaction:
        yield
        return
    db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def to_path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))
