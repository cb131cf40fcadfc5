"""This cache keeps what scans have learned from git about one working tree. Deleting it costs only time."""

import json
import posixpath
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from memwatchd import __version__
from memwatchd.base.app_dirs import FOLDER_MODE, name_for

_T = TypeVar("_T")

_FORMAT = zlib.crc32(f"{__version__} 4".encode()) >> 1  # A new version may read notes differently.
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    DROP TABLE IF EXISTS facts; DROP TABLE IF EXISTS removed; DROP TABLE IF EXISTS words;
    CREATE TABLE facts (topic TEXT, name TEXT, value TEXT, PRIMARY KEY (topic, name));
    CREATE TABLE removed (name TEXT, path TEXT, commit_id TEXT, PRIMARY KEY (name, path));
    CREATE TABLE words (hash INTEGER PRIMARY KEY, files INTEGER);
    PRAGMA user_version = {_FORMAT};
    COMMIT
"""


class ScanCache:
    """This holds JSON values by topic and name, the paths that commits removed, and an index of names."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep all the changes made inside or none of them, and let no other process come between."""
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def get(self, topic: str, name: str) -> Any:
        """Return what `put` has stored, or None."""
        row = self._db.execute(
            "SELECT value FROM facts WHERE topic = ? AND name = ?", (topic, ascii(name))
        ).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, topic: str, name: str, value: object) -> None:
        """Store anything that JSON can hold."""
        self._db.execute(
            "INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", (topic, ascii(name), json.dumps(value))
        )

    def answer(self, question: tuple[str, ...], work_out: Callable[[], _T]) -> _T:
        """Return the stored answer to a question about git's history, working it out the first time."""
        name = "\0".join(question)
        known = self.get("answer", name)
        if known is None:
            known = [work_out()]  # In a list, because the answer may itself be None.
            self.put("answer", name, known)
        answer: _T = known[0]
        return answer

    def forget_history(self) -> None:
        """Drop what holds only while git's history grows, as it does not in a rebase."""
        self._db.execute("DELETE FROM facts WHERE topic = 'answer'")
        self._db.execute("DELETE FROM removed")

    def erase(self) -> None:
        """Drop everything, and leave no copy in the file's free pages."""
        self._db.executescript(f"{_SCHEMA}; VACUUM")

    def add_removals(self, removals: Iterable[tuple[str, str]]) -> None:
        """Store paths with the commits that removed them. They must come oldest first."""
        rows = ((posixpath.basename(path), path, commit) for path, commit in removals)
        self._db.executemany("INSERT OR REPLACE INTO removed VALUES (?, ?, ?)", rows)

    def removals(self, name: str) -> dict[str, str]:
        """Return each removed path that ends in this file or folder name, with its last removal."""
        return dict(self._db.execute("SELECT path, commit_id FROM removed WHERE name = ?", (name,)))

    def count_words(self, changes: Counter[bytes]) -> None:
        """Add to the count of files with each word. Only hashes are kept, since code can hold secrets."""
        self._db.executemany(
            "INSERT INTO words VALUES (?, ?) ON CONFLICT (hash) DO UPDATE SET files = files + excluded.files",
            sorted((zlib.crc32(word), change) for word, change in changes.items() if change),
        )

    def forget_words(self) -> None:
        """Empty the index of names."""
        self._db.execute("DELETE FROM words")

    def has_word(self, word: bytes) -> bool:
        """Tell whether any file that has been counted holds the word."""
        query = "SELECT 1 FROM words WHERE hash = ? AND files > 0"
        return self._db.execute(query, (zlib.crc32(word),)).fetchone() is not None


def with_cache(state: Path, root: Path, work: Callable[[ScanCache], _T]) -> _T:
    """Do some work with a project's cache or, if that is damaged, locked or cannot be written, without."""
    path = state / "stale" / f"{name_for(root)}.sqlite3"
    try:
        path.parent.mkdir(mode=FOLDER_MODE, parents=True, exist_ok=True)
        return _work_in(path, work)
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            with suppress(OSError):
                path.unlink()
    return _work_in(":memory:", work)


def _work_in(path: Path | str, work: Callable[[ScanCache], _T]) -> _T:
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE")
        if db.execute("PRAGMA user_version").fetchone()[0] != _FORMAT:
            db.executescript(_SCHEMA)
        return work(ScanCache(db))
