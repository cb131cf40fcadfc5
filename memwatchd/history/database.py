"""The one SQLite database, shared by the daemon and the commands."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from memwatchd.errors import Error
from memwatchd.messages import _
from memwatchd.project.app_dirs import FOLDER_MODE

Database = sqlite3.Connection

FORMAT = 3

sqlite3.register_adapter(type(Path()), os.fsencode)


def open_database(state: Path, *, timeout: float = 10) -> Database:
    """Open the database in the `state` folder, creating or upgrading it. One thread uses it at a time."""
    path = state / "history.sqlite3"
    state.mkdir(mode=FOLDER_MODE, parents=True, exist_ok=True)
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
        if _version(db) < FORMAT:
            _migrate(db, state)
        elif _version(db) > FORMAT:
            raise Error(_("{path} was written by a newer memwatchd. Upgrade this one.", path=path))
    except sqlite3.DatabaseError as error:
        db.close()
        raise Error(
            _(
                "{path} cannot be opened: {reason}. Free some disk space or, if it is damaged, move it away.",
                path=path,
                reason=error,
            )
        ) from error
    return db


def _version(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def creating(folder: Path) -> AbstractContextManager[object]:
    """A lock to hold while setting up a database: changing its journal mode does not wait for others."""
    from filelock import FileLock

    return FileLock(folder / "create.lock", timeout=30, mode=0o600)


def _migrate(db: Database, state: Path) -> None:
    from memwatchd.history.migrations import MIGRATIONS

    with creating(state):
        db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        for version in range(_version(db), FORMAT):
            with transaction(db, durable=True):
                MIGRATIONS[version](db)
                db.execute(f"PRAGMA user_version = {version + 1}")


@contextmanager
def transaction(db: Database, *, durable: bool = False, writes: bool = True) -> Iterator[None]:
    """All or nothing, in one view of the database. A durable one has reached the disk when it ends."""
    if db.in_transaction:
        yield
        return
    if writes:
        db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
    db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
    with db:
        yield


def to_path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))
