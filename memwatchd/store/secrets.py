"""Find the secrets in the history's text, to mask them when it is shown or to erase them for good.

Stored text is harder to search than a file, because it may be garbled, or only a fragment.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.store import texts
from memwatchd.store.database import Database, to_path, transaction
from memwatchd.text.display import printable
from memwatchd.text.edits import Edit, Trace, apply
from memwatchd.text.encoding import find_damage, find_mojibake, is_healthy
from memwatchd.text.formatting import plural
from memwatchd.text.secrets import Eraser, find_secrets, mask_bytes
from memwatchd.text.secrets.values import is_hex, is_scrambled

Sign = Literal["-", "+"]

_PUBLIC_KEY_HEADER = rb"(?:CERTIFICATE|PUBLIC KEY(?: BLOCK)?)-----"
_LINE_OF_A_KEY = rb"(?<![^\s>])[A-Za-z0-9+/]{64,76}+(?!\S)"


def trace_lines(trace: Trace) -> Iterator[tuple[Sign, str]]:
    """Yield the lines that an edit removed, and then those that it added, in a form that is safe to print.

    A secret that shows in the old text, the new text or their context is masked in all of them.
    Bytes in another encoding are counted, not shown.
    """
    eraser = Eraser(secrets_of(trace))
    sides: dict[Sign, bytes] = {"-": trace.old, "+": trace.new}
    for sign, text in sides.items():
        if not is_healthy(text):
            yield sign, _("({bytes}, not all of them UTF-8)", bytes=plural(len(text), "byte"))
        if b"\0" in text:
            continue
        for line in eraser.erase(mask_bytes(text)).splitlines():
            if is_healthy(line):
                yield sign, printable(line.decode())


def secrets_of(trace: Trace) -> set[bytes]:
    """Return the secrets in and around an edit. Its context is read too, since a label may stand there."""
    values: set[bytes] = set()
    for text in (trace.old, trace.new):
        in_context = trace.left + text + trace.right
        values.update(_secrets_in(in_context))
        values.update(_stray_key_lines(in_context))
    return values


def scrub(db: Database, project: Path, paths: Iterable[Path], known: set[bytes]) -> None:
    """Mask the `known` values, and any other secret, in the project's history.

    `paths` are its files, which may lie outside its folder. No copy is left in the database's
    files. Raises `Error` if another process keeps one there.
    """
    rows = _ProjectRows(db, project, paths)
    # Searching is the slow part, so it is done before the transaction, for which the daemon would wait.
    eraser = Eraser(known | _stored_secrets(db, rows))

    def clean(text: bytes) -> bytes:
        return eraser.erase(mask_bytes(text))

    with transaction(db, durable=True):
        for column in ("old", "new"):
            rows.edit("traces", column, clean)
        for column in ("above", "below"):
            rows.edit("traces", column, eraser.erase_fragment)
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
        if table == "events":
            query = "SELECT rowid FROM events WHERE project = ?"
        elif table == "traces":
            query = "SELECT traces.rowid FROM traces JOIN events ON id = event WHERE project = ?"
        else:  # The other tables name no project.
            rows = self._db.execute(f"SELECT rowid, path FROM {table}")
            return [row for row, path in rows if self._is_in_project(to_path(path))]
        return [row for (row,) in self._db.execute(query, (self._project,))]

    def _is_in_project(self, path: Path) -> bool:
        return path in self._paths or path.is_relative_to(self._project)


def _stored_secrets(db: Database, rows: _ProjectRows) -> set[bytes]:
    values: set[bytes] = set()
    for _row, *fields in rows.read("traces", "at, old, new, above, below"):
        values.update(secrets_of(Trace(*fields)))
    for _row, text in rows.read("spared", "text"):
        values.update(_secrets_in(text))
    for path in rows.stored_files():
        for text in texts.all_versions(db, path):
            values.update(_secrets_in(text))
    return values


def _secrets_in(text: bytes) -> Iterator[bytes]:
    """Yield each line of each secret. The text is also searched repaired, as a label may be garbled."""
    for reading in {text, text.replace(b"\0", b""), _likeliest_reading(text)}:
        for start, end, _kind in find_secrets(reading):
            for line in reading[start:end].splitlines():
                yield line.strip(b"> \t")


def _stray_key_lines(text: bytes) -> Iterator[bytes]:
    """Yield what looks like lines of a private key. An edit can take some far from the key's header."""
    if re.search(_PUBLIC_KEY_HEADER, text):
        return
    for line in re.findall(_LINE_OF_A_KEY, text.replace(b"\0", b"")):
        if not is_hex(line) and is_scrambled(line, 20):
            yield line


def _likeliest_reading(text: bytes) -> bytes:
    """Return the text with every possible repair made, sure or not."""
    for find in (find_damage, find_mojibake):
        edits = [Edit(found.start, found.end, found.text.encode()) for found in find(text) if found.text]
        text, _step = apply(text, "reading", edits)
    return text
