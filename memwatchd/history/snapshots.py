"""Each guarded file as its last complete pass left it, and as it was seen since."""

from pathlib import Path
from typing import NamedTuple

from memwatchd.history import texts
from memwatchd.history.database import Database, transaction

_LAST_SEEN = "SELECT coalesce(text_recipe, recipe) FROM snapshots LEFT JOIN waiting USING (path)"


class Waiting(NamedTuple):
    """A version of a file that is newer than its snapshot, and whose repair has not been made."""

    text: bytes
    """All of it, readable."""
    staying: bytes
    """What the repair would leave."""


def read(db: Database, path: Path, like: bytes = b"") -> bytes | None:
    """The snapshot. It is found sooner if it begins as `like` does."""
    return _load(db, "SELECT recipe FROM snapshots", path, like)


def staying(db: Database, path: Path, like: bytes = b"") -> bytes | None:
    return _load(db, "SELECT staying_recipe FROM waiting", path, like)


def last_seen(db: Database, path: Path, like: bytes = b"") -> bytes | None:
    """The newest text that we have seen in the file, repaired or not."""
    return _load(db, _LAST_SEEN, path, like)


def _load(db: Database, query: str, path: Path, like: bytes) -> bytes | None:
    with transaction(db, writes=False):
        row = db.execute(f"{query} WHERE path = ?", (path,)).fetchone()
        return texts.load(db, path, row[0], like) if row else None


def is_last_seen(db: Database, path: Path, recipe: bytes) -> bool:
    return bool(db.execute(f"{_LAST_SEEN} WHERE path = ?", (path,)).fetchone() == (recipe,))


def save(db: Database, path: Path, data: bytes) -> None:
    with transaction(db):
        _save(db, path, texts.store(db, path, data))


def extend(db: Database, path: Path, added: bytes) -> None:
    """Make the snapshot what was last seen, followed by `added`."""
    with transaction(db):
        row = db.execute(f"{_LAST_SEEN} WHERE path = ?", (path,)).fetchone()
        _save(db, path, texts.extend(db, path, row[0] if row else b"", added))


def _save(db: Database, path: Path, recipe: bytes) -> None:
    db.execute(
        """INSERT INTO snapshots (path, recipe) VALUES (?, ?)
        ON CONFLICT (path) DO UPDATE SET recipe = excluded.recipe, missing_since = NULL""",
        (path, recipe),
    )
    db.execute("DELETE FROM waiting WHERE path = ?", (path,))
    texts.sweep(db, path)


def save_waiting(db: Database, path: Path, version: Waiting) -> None:
    query = "SELECT text_recipe, staying_recipe FROM waiting WHERE path = ?"
    if db.execute(query, (path,)).fetchone() != tuple(map(texts.recipe_of, version)):
        with transaction(db):
            recipes = [texts.store(db, path, data) for data in version]
            db.execute("INSERT OR IGNORE INTO snapshots (path, recipe) VALUES (?, x'')", (path,))
            db.execute("INSERT OR REPLACE INTO waiting VALUES (?, ?, ?)", (path, *recipes))
            texts.sweep(db, path)


def drop(db: Database, path: Path) -> None:
    with transaction(db):
        for table in ("snapshots", "waiting"):
            db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
        texts.sweep(db, path)


def move(db: Database, path: Path, to: Path) -> None:
    """Not while the journal has an entry for `path`."""
    with transaction(db):
        drop(db, to)
        for table in ("snapshots", "waiting", "parts"):
            db.execute(f"UPDATE OR REPLACE {table} SET path = ? WHERE path = ?", (to, path))
