"""Open the history, which is one SQLite database that the daemon and the commands share, and upgrade it.

Its tables:

- `events` and `traces`: what was changed or noticed, and the edits of each change (`store.events`)
- `snapshots`, `waiting` and `journal`: versions of a file, kept in `parts` and `part_data` (`store.texts`)
- `standing`, `dismissed`, `told` and `spared`: open findings, dismissed ones, those that the person has
  been notified of, and text that must not be repaired (`store.files`)
- `secrets`, `erased` and `scanned`: the values known to be secrets, hashes of those that were erased, and
  where they were sought (`store.secrets`)
- `verdicts`, `batches` and `doubts`: claims that are kept or wait for the person, the changes that are
  undone together, and the week's count of doubtful claims (`store.verdicts`)
- `projects`: what a moved project can be recognised by (`store.moves`)
- `worktrees`: whose each linked worktree is, so that its removal is noticed (`guard.worktrees`)
- `handoffs` and `reminders`: when a handoff was written, and when a reminder was sent (`guard.handoff`)
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from memwatchd.base.app_dirs import FOLDER_MODE
from memwatchd.base.errors import Error
from memwatchd.base.messages import _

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
        if _stored_format(db) < FORMAT:
            _migrate(db, state)
        elif _stored_format(db) > FORMAT:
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


@contextmanager
def transaction(db: Database, *, durable: bool = False, writes: bool = True) -> Iterator[None]:
    """Run a block in one transaction, or as part of the one that is open.

    A `durable` transaction has reached the disk when it ends.
    """
    if db.in_transaction:
        yield
        return
    if writes:
        db.execute("PRAGMA synchronous = FULL" if durable else "PRAGMA synchronous = NORMAL")
        db.execute("BEGIN IMMEDIATE")
    else:
        db.execute("BEGIN")
    with db:
        yield


def to_path(stored: bytes) -> Path:
    """Return the path that a column holds. Paths are stored as bytes, since a name need not be valid text."""
    return Path(os.fsdecode(stored))


def schema_lock(folder: Path) -> AbstractContextManager[object]:
    """Return the lock to hold while setting up a database: changing its journal mode waits for nobody."""
    return process_lock(folder / "create.lock", timeout=30)


def process_lock(path: Path, timeout: float) -> AbstractContextManager[object]:
    """Return a lock that one process holds at a time. Entering it can raise `TimeoutError`."""
    from filelock import FileLock  # It loads asyncio, which would slow every hook that only reads.

    return FileLock(path, timeout=timeout, mode=0o600)


def _stored_format(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: Database, state: Path) -> None:
    with schema_lock(state):
        db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        former = _stored_format(db)
        with transaction(db, durable=True):
            for version in range(former, FORMAT):
                _MIGRATIONS[version](db)
                db.execute(f"PRAGMA user_version = {version + 1}")
        if former in (1, 2):
            _remove_what_format_2_left(db, state)


def _remove_what_format_2_left(db: Database, state: Path) -> None:
    """Remove the caches that quoted notes, and the old pages that held clients' settings."""
    for pattern in ("cache/*.briefing", "cache/*.check", "cache/*.stale", "stale/*.json"):
        for path in state.glob(pattern):
            with suppress(OSError):
                path.unlink()
    # Deleted rows are overwritten already. If a reader holds the log, a later checkpoint empties it.
    with suppress(sqlite3.OperationalError):
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


# The steps from an empty database to today's format follow. A release never edits one; it appends another.

_FORMAT_1 = """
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
"""


def _to_format_1(db: Database) -> None:
    for statement in _FORMAT_1.split(";"):
        db.execute(statement)


def _to_format_2(db: Database) -> None:
    """Store findings by code and not in words, and give notices a kind that no change has."""
    db.execute("CREATE TABLE projects (root BLOB PRIMARY KEY, fingerprint TEXT NOT NULL)")
    db.execute("ALTER TABLE events ADD COLUMN message TEXT")  # What the summary was made of, to translate it.
    db.execute("DROP INDEX losses")
    db.execute("CREATE INDEX losses ON events (path) WHERE kind IN ('wiped', 'conflict', 'dropped')")
    _store_in_parts(db)
    db.execute("CREATE TABLE freshness (project BLOB PRIMARY KEY, state TEXT NOT NULL, answer TEXT NOT NULL)")
    db.execute(
        """UPDATE events SET kind = 'notice' WHERE id NOT IN (SELECT event FROM traces)
        AND summary LIKE 'line %'"""
    )
    for path, stored in db.execute("SELECT path, findings FROM standing").fetchall():
        findings = json.loads(stored)
        for finding in findings:
            message, lost = finding.pop("message"), "characters replaced by ?"
            is_loss = finding["kind"] == "mojibake" and lost in message
            finding["code"] = "lost" if is_loss else "recorded"
            finding["params"] = {"cause": lost} if is_loss else {"message": message}
        db.execute("UPDATE standing SET findings = ? WHERE path = ?", (json.dumps(findings), path))


def _store_in_parts(db: Database) -> None:
    """Make each old version one part, under a name that is no digest. Its next save divides it."""
    db.execute("CREATE TABLE parts (id INTEGER PRIMARY KEY, path BLOB, digest BLOB, UNIQUE (path, digest))")
    # Apart from the path, so that a file's move does not write its text again.
    db.execute(
        "CREATE TABLE part_data (id INTEGER PRIMARY KEY REFERENCES parts ON DELETE CASCADE, data BLOB)"
    )
    db.execute("CREATE TABLE waiting (path BLOB PRIMARY KEY, text_recipe BLOB, staying_recipe BLOB)")
    db.execute("ALTER TABLE snapshots ADD COLUMN head TEXT")
    for table, column, renamed in (
        ("snapshots", "data", "recipe"),
        ("journal", "before", "before_recipe"),
        ("journal", "after", "after_recipe"),
    ):
        name = column.encode().ljust(16)
        db.execute(f"INSERT INTO parts SELECT NULL, path, ? FROM {table}", (name,))
        db.execute(
            f"INSERT INTO part_data SELECT id, {column} FROM {table} NATURAL JOIN parts WHERE digest = ?",
            (name,),
        )
        db.execute(f"UPDATE {table} SET {column} = ?", (name,))
        db.execute(f"ALTER TABLE {table} RENAME COLUMN {column} TO {renamed}")


def _to_format_3(db: Database) -> None:
    """Drop two caches and clients' settings, keep findings by source, and add secrets and verdicts."""
    db.execute("DROP TABLE freshness")
    # SQLite can drop a column only since 3.35, and can never change a primary key.
    db.execute("ALTER TABLE snapshots RENAME TO former_snapshots")
    db.execute("CREATE TABLE snapshots (path BLOB PRIMARY KEY, missing_since REAL, recipe BLOB NOT NULL)")
    db.execute("INSERT INTO snapshots SELECT path, missing_since, recipe FROM former_snapshots")
    db.execute("DROP TABLE former_snapshots")
    db.execute("ALTER TABLE standing RENAME TO former_standing")
    db.execute(
        """CREATE TABLE standing (
            path BLOB NOT NULL, source TEXT NOT NULL, findings TEXT NOT NULL, PRIMARY KEY (path, source)
        )"""
    )
    db.execute("INSERT INTO standing SELECT path, 'pass', findings FROM former_standing")
    db.execute("DROP TABLE former_standing")
    db.execute(
        """CREATE TABLE secrets (
            project BLOB NOT NULL, value BLOB NOT NULL, key TEXT NOT NULL, path BLOB,
            PRIMARY KEY (project, value, key)
        )"""
    )
    db.execute(
        """CREATE TABLE scanned (
            project BLOB NOT NULL, path BLOB NOT NULL, stamp TEXT NOT NULL, PRIMARY KEY (project, path)
        )"""
    )
    db.execute("CREATE TABLE worktrees (root BLOB PRIMARY KEY, project BLOB NOT NULL)")
    db.execute(
        """CREATE TABLE erased (
            project BLOB NOT NULL, length INTEGER NOT NULL, digest TEXT NOT NULL,
            PRIMARY KEY (project, digest)
        )"""
    )
    db.execute(
        """CREATE TABLE verdicts (
            project BLOB NOT NULL, claim TEXT NOT NULL, action TEXT NOT NULL, text BLOB NOT NULL,
            batch INTEGER, PRIMARY KEY (project, claim)
        )"""
    )
    db.execute(
        "CREATE TABLE batches (event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, batch INTEGER)"
    )
    db.execute("CREATE TABLE doubts (project BLOB PRIMARY KEY, time REAL NOT NULL, count INTEGER NOT NULL)")
    _drop_client_settings(db)


def _drop_client_settings(db: Database) -> None:
    """Delete all that was kept of the files that `connect` edited, other than the Markdown ones."""
    edited = db.execute("SELECT DISTINCT path FROM events WHERE kind = 'connect'").fetchall()
    for (path,) in edited:
        if not path.lower().endswith(b".md"):
            for table in ("events", "snapshots", "waiting", "journal", "parts", "spared"):
                db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))


_MIGRATIONS = (_to_format_1, _to_format_2, _to_format_3)
