"""Erase a project's secrets from its history for good.

Garbled, UTF-16 and partial copies go too. Only each value's length and a short hash stay, so that a copy in a
commit is still masked.
"""

from collections.abc import Callable, Iterable, Iterator, Set
from pathlib import Path
from typing import Any

from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.store import texts
from memwatchd.store.database import Database, to_path, transaction
from memwatchd.store.secrets import values_around, values_in
from memwatchd.text.edits import Trace
from memwatchd.text.secrets import KnownSecrets, mask_bytes
from memwatchd.text.secrets.known import fingerprint_of


def scrub(
    db: Database,
    project: Path,
    paths: Iterable[Path],
    known: Set[bytes],
    harmless: Set[bytes] = frozenset(),
    *,
    only_known: bool = False,
) -> None:
    """Mask the known values, and unless `only_known` any other secret, in a history. Keep only hashes.

    `paths` are the project's files, which may lie outside its folder. No copy is left in the database's
    files. Raises `Error` if another process keeps one there.
    """
    rows = _ProjectRows(db, project, paths)
    # Searching is the slow part, so it is done before the transaction, for which the daemon would wait.
    eraser = KnownSecrets((known if only_known else known | _stored_secrets(db, rows)) - harmless)
    mask = eraser.erase if only_known else mask_bytes

    def clean(text: bytes) -> bytes:
        return eraser.erase(mask(text))

    with transaction(db, durable=True):
        for column in ("old", "new"):
            rows.edit("traces", column, clean)
        for column in ("above", "below"):
            rows.edit("traces", column, lambda text: eraser.erase_fragment(mask(text)))
        rows.edit("spared", "text", clean)
        for path in rows.stored_files():
            texts.edit_all_versions(db, path, clean)
        for row, summary in rows.read("events", "summary"):
            masked = clean(summary.encode()).decode(errors="replace")
            if masked != summary:
                db.execute("UPDATE events SET summary = ?, message = NULL WHERE rowid = ?", (masked, row))
        for row, findings in rows.read("standing", "CAST(findings AS BLOB)"):
            if eraser.erase(findings) != findings:  # A mask could break the JSON. A pass writes it anew.
                db.execute("DELETE FROM standing WHERE rowid = ?", (row,))
        rows.edit("verdicts", "text", clean)
        for table in ("secrets", "scanned"):
            db.execute(f"DELETE FROM {table} WHERE project = ?", (project,))
        fingerprints = [(project, *fingerprint_of(value)) for value in known]
        db.executemany("INSERT OR IGNORE INTO erased VALUES (?, ?, ?)", fingerprints)
    drop_old_pages(db)


def drop_old_pages(db: Database) -> None:
    """Erase the copies of changed rows that SQLite leaves in free space and in its write-ahead log."""
    db.execute("VACUUM")
    is_blocked = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    if is_blocked:
        raise Error(
            _(
                "The secrets are masked, but another program is reading memwatchd's database, so its "
                "files still hold copies. Close that program, and run `memwatchd fix --redact` again."
            )
        )


class _ProjectRows:
    """Goes through one project's rows one at a time, because together they may not fit in memory."""

    def __init__(self, db: Database, project: Path, paths: Iterable[Path]) -> None:
        self._db = db
        self._project = project
        changed = db.execute("SELECT DISTINCT path FROM events WHERE project = ?", (project,))
        self._paths = set(paths) | {to_path(path) for (path,) in changed}

    def read(self, table: str, columns: str) -> Iterator[tuple[Any, ...]]:
        """Yield each row's id, followed by its columns."""
        query = f"SELECT rowid, {columns} FROM {table} WHERE rowid = ?"
        for row in self._ids(table):
            yield from self._db.execute(query, (row,)).fetchall()

    def edit(self, table: str, column: str, edit: Callable[[bytes], bytes]) -> None:
        """Replace a column of each row with what `edit` makes of it."""
        for row, text in self.read(table, column):
            edited = edit(text)
            if edited != text:
                self._db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (edited, row))

    def stored_files(self) -> list[Path]:
        """Return the project's files of which the history has a version."""
        paths = [to_path(path) for (path,) in self._db.execute("SELECT DISTINCT path FROM parts")]
        return [path for path in paths if self._is_in_project(path)]

    def _ids(self, table: str) -> list[int]:
        if table in ("events", "verdicts"):
            query = f"SELECT rowid FROM {table} WHERE project = ?"
        elif table == "traces":
            query = "SELECT traces.rowid FROM traces JOIN events ON id = event WHERE project = ?"
        else:  # The other tables name no project.
            rows = self._db.execute(f"SELECT rowid, path FROM {table}")
            return [row for row, path in rows if self._is_in_project(to_path(path))]
        return [row for (row,) in self._db.execute(query, (self._project,))]

    def _is_in_project(self, path: Path) -> bool:
        return path in self._paths or path.is_relative_to(self._project)


def _stored_secrets(db: Database, rows: _ProjectRows) -> set[bytes]:
    """Search all of the history again, since learning skips rerouted lines and spared text."""
    found: set[bytes] = set()
    for _row, *fields in rows.read("traces", "at, old, new, above, below"):
        found |= values_around(Trace(*fields))
    for _row, text in rows.read("spared", "text"):
        found |= values_in(text)
    for path in rows.stored_files():
        for text in texts.all_versions(db, path):
            found |= values_in(text)
    return found
