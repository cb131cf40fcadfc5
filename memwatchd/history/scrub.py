"""Erase secrets from everything that the database holds about a project."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from memwatchd.errors import Error
from memwatchd.history import texts
from memwatchd.history.database import Database, to_path, transaction
from memwatchd.history.secret_values import secrets_in, secrets_of
from memwatchd.messages import _
from memwatchd.text.edits import Trace
from memwatchd.text.secrets import mask_bytes
from memwatchd.text.secrets.pieces import Eraser


def scrub(db: Database, project: Path, paths: Iterable[Path], known: set[bytes]) -> None:
    """Mask the `known` values, and any other secret, in the project's history.

    `paths` are its files, which may lie outside its folder. No copy is left in the database's
    files. Raises `Error` if another process keeps one there.
    """
    rows = _Rows(db, project, paths)
    eraser = Eraser({*known, *_stored_secrets(db, rows)})  # The slow part, so the daemon is not kept waiting.

    def clean(text: bytes) -> bytes:
        return eraser.erase(mask_bytes(text))

    with transaction(db, durable=True):
        for column in ("old", "new"):
            rows.rewrite("traces", column, clean)
        for column in ("above", "below"):
            rows.rewrite("traces", column, eraser.erase_fragment)
        rows.rewrite("spared", "text", clean)
        for path in rows.stored_files():
            texts.rewrite(db, path, clean)
        for row, summary in rows.read("events", "summary"):
            if (masked := clean(summary.encode()).decode(errors="replace")) != summary:
                db.execute("UPDATE events SET summary = ?, message = NULL WHERE rowid = ?", (masked, row))
        for row, findings in rows.read("standing", "CAST(findings AS BLOB)"):
            if eraser.erase(findings) != findings:  # A mask could break its syntax. A pass writes it anew.
                db.execute("DELETE FROM standing WHERE rowid = ?", (row,))
    drop_old_pages(db)


class _Rows:
    """One project's rows, one at a time, because together they may not fit in memory."""

    def __init__(self, db: Database, project: Path, paths: Iterable[Path]) -> None:
        self._db, self._project = db, project
        changed = db.execute("SELECT DISTINCT path FROM events WHERE project = ?", (project,))
        self._paths = {*paths, *(to_path(path) for (path,) in changed)}

    def read(self, table: str, columns: str) -> Iterator[tuple[Any, ...]]:
        """Each row's id, and then its columns."""
        for row in self._ids(table):
            query = f"SELECT rowid, {columns} FROM {table} WHERE rowid = ?"
            yield from self._db.execute(query, (row,)).fetchall()

    def rewrite(self, table: str, column: str, change: Callable[[bytes], bytes]) -> None:
        for row, text in self.read(table, column):
            if (changed := change(text)) != text:
                self._db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (changed, row))

    def stored_files(self) -> list[Path]:
        paths = (to_path(path) for (path,) in self._db.execute("SELECT DISTINCT path FROM parts"))
        return list(filter(self._is_ours, paths))

    def _ids(self, table: str) -> list[int]:
        if table in ("events", "traces"):
            source = "events" if table == "events" else "traces JOIN events ON id = event"
            query = f"SELECT {table}.rowid FROM {source} WHERE project = ?"
            return [row for (row,) in self._db.execute(query, (self._project,))]
        rows = ((row, to_path(path)) for row, path in self._db.execute(f"SELECT rowid, path FROM {table}"))
        return [row for row, path in rows if self._is_ours(path)]

    def _is_ours(self, path: Path) -> bool:
        return path in self._paths or path.is_relative_to(self._project)


def _stored_secrets(db: Database, rows: _Rows) -> Iterator[bytes]:
    for _row, *fields in rows.read("traces", "at, old, new, above, below"):
        yield from secrets_of(Trace(*fields))
    for _row, text in rows.read("spared", "text"):
        yield from secrets_in(text)
    for path in rows.stored_files():
        for text in texts.versions(db, path):
            yield from secrets_in(text)


def drop_old_pages(db: Database) -> None:
    """Moved rows leave copies in a page's free space, and old pages stay in the write-ahead log."""
    db.execute("VACUUM")
    busy = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    if busy:
        raise Error(
            _(
                "The secrets are masked, but another program is reading memwatchd's database, so its "
                "files still hold copies. Close that program, and run `memwatchd fix --redact` again."
            )
        )
