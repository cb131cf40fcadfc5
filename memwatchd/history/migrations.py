"""The steps from an empty database to today's format. A release never edits one; it appends another."""

import json
import sqlite3

# Paths are BLOBs because a file name need not be valid text.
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


def _to_format_1(db: sqlite3.Connection) -> None:
    for statement in _FORMAT_1.split(";"):
        db.execute(statement)


def _to_format_2(db: sqlite3.Connection) -> None:
    """Findings are stored by code and not in words, and no notice shares a kind with a change."""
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


def _store_in_parts(db: sqlite3.Connection) -> None:
    """Each old version becomes one part, under a name that is no text's digest. Its next save divides it."""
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


def _to_format_3(db: sqlite3.Connection) -> None:
    """Drop two caches, and let each source of findings have a row of its own for a file."""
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


MIGRATIONS = (_to_format_1, _to_format_2, _to_format_3)
