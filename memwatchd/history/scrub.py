"""Erase secrets from everything that the database holds."""

from pathlib import Path

from memwatchd.history.database import Database, transaction
from memwatchd.text.secrets import MASK, find_secrets, mask_bytes

_SHORTEST_PIECE = 4


def scrub(db: Database, project: Path, known: set[bytes]) -> None:
    """Mask the `known` values, and any other secret, in the project's history."""
    with transaction(db, durable=True):
        query = "SELECT traces.rowid FROM traces JOIN events ON id = event WHERE project = ?"
        rows = [row for (row,) in db.execute(query, (project,)).fetchall()]
        read = "SELECT old, new, above, below FROM traces WHERE rowid = ?"
        values = set(known)
        for row in rows:
            for text in db.execute(read, (row,)).fetchone()[:2]:
                values.update(
                    part for start, end, _ in find_secrets(text) for part in text[start:end].split()
                )
        ordered = sorted((value for value in values if len(value) >= _SHORTEST_PIECE), key=len, reverse=True)
        for row in rows:
            stored = old, new, above, below = db.execute(read, (row,)).fetchone()
            clean = (
                _without(old, ordered),
                _without(new, ordered),
                _context(above, ordered),
                _context(below, ordered),
            )
            if clean != stored:
                db.execute(
                    "UPDATE traces SET old = ?, new = ?, above = ?, below = ? WHERE rowid = ?", (*clean, row)
                )
        for table, column in (("spared", "text"), ("snapshots", "data")):
            for value in ordered:
                found = db.execute(f"SELECT rowid, {column} FROM {table} WHERE instr({column}, ?)", (value,))
                for row, text in found.fetchall():
                    db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (mask_bytes(text), row))
    # `secure_delete` has wiped the old pages, but the write-ahead log still has copies.
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _without(text: bytes, values: list[bytes]) -> bytes:
    """The bytes behind a repair hold the secret in UTF-16, or after a label that no longer reads."""
    for encoding in (
        ("ascii", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be") if b"\0" in text else ("ascii",)
    ):
        for value in values:
            text = text.replace(
                value.decode("ascii", "ignore").encode(encoding), MASK.decode().encode(encoding)
            )
    return text


def _context(text: bytes, values: list[bytes]) -> bytes:
    """The few bytes around an edit can begin or end in the middle of a secret."""
    text = _without(text, values)
    for value in values:
        if len(text) >= _SHORTEST_PIECE and text in value:
            return MASK
        for length in range(min(len(value), len(text)), _SHORTEST_PIECE - 1, -1):
            if text.startswith(value[-length:]):
                text = MASK + text[length:]
            if text.endswith(value[:length]):
                text = text[:-length] + MASK
    return text
