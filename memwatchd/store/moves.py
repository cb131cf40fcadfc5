"""Recognise a project whose folder has been moved or renamed, and carry its history along."""

import os
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.memory.templates import HEAD_BYTES, is_mostly_in, is_unfilled
from memwatchd.project.folders import signature
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.registry import register, registered, unregister
from memwatchd.store import files, texts
from memwatchd.store.database import Database, to_path, transaction
from memwatchd.store.rewrite import read_file

_PATH_COLUMNS = (
    ("events", "project"),
    ("events", "path"),
    ("journal", "path"),
    ("journal", "sibling"),
    ("spared", "path"),
    ("snapshots", "path"),
    ("waiting", "path"),
    ("parts", "path"),
    ("standing", "path"),
    ("told", "path"),
    ("dismissed", "project"),
    ("verdicts", "project"),
    ("handoffs", "project"),
    ("reminders", "project"),
    ("projects", "root"),
    ("secrets", "project"),
    ("secrets", "path"),
    ("scanned", "project"),
    ("scanned", "path"),
    ("erased", "project"),
    ("worktrees", "root"),
    ("worktrees", "project"),
)


def follow_move(db: Database, dirs: AppDirs, root: Path, *, by_content: bool = True) -> Path | None:
    """If `root` is a known project in a new place, bring its records along, and return where it was.

    A project is recognised by its fingerprint and, with `by_content`, also by what its memory says.
    """
    roots = registered(dirs)
    if root in roots:
        return None
    candidates = [
        former
        for former in _vanished_roots(db, list(roots))
        if _has_fingerprint_of(db, root, former) or (by_content and _has_memory_of(db, root, former))
    ]
    if len(candidates) != 1:
        return None
    former = candidates[0]
    _move_history(db, former, root)
    if former in roots:
        register(dirs, root)
        if not _may_be_unplugged(former, root):
            unregister(dirs, former)
    return former


def note_fingerprint(db: Database, root: Path) -> None:
    """Store what the project can be recognised by after a move."""
    fingerprint = _fingerprint(root)
    if fingerprint and fingerprint != _stored_fingerprint(db, root):
        db.execute("INSERT OR REPLACE INTO projects VALUES (?, ?)", (root, fingerprint))


def _vanished_roots(db: Database, registered_roots: list[Path]) -> set[Path]:
    """Return the projects that are registered or have a history, and whose folder is gone."""
    with_history = [to_path(root) for (root,) in db.execute("SELECT DISTINCT project FROM events")]
    return {root for root in registered_roots + with_history if not os.path.lexists(root)}


def _fingerprint(root: Path) -> str | None:
    """Return the settings file's size and exact time, which a move keeps and a clone does not."""
    found = signature(root / PROJECT_FILE)
    if found is None:
        return None
    _inode, size, modified, _changed = found
    return f"{size} {modified}"


def _stored_fingerprint(db: Database, root: Path) -> str | None:
    row = db.execute("SELECT fingerprint FROM projects WHERE root = ?", (root,)).fetchone()
    return row[0] if row else None


def _has_fingerprint_of(db: Database, root: Path, former: Path) -> bool:
    fingerprint = _stored_fingerprint(db, former)
    return fingerprint is not None and fingerprint == _fingerprint(root)


def _has_memory_of(db: Database, root: Path, former: Path) -> bool:
    """Return whether more of the snapshots from `former` match the files in `root` than do not."""
    votes = []
    for path in files.known_paths(db, former):
        snapshot = texts.snapshot(db, path)
        if snapshot is not None:
            votes.append(_holds_snapshot(root / path.relative_to(former), snapshot))
    return votes.count(True) > votes.count(False)


def _holds_snapshot(path: Path, snapshot: bytes) -> bool | None:
    """Return whether a file holds most of a snapshot, or None if the snapshot could be anyone's."""
    if snapshot and is_unfilled(snapshot[:HEAD_BYTES]):
        return None
    try:
        data = read_file(path).data
    except (OSError, Error):
        return False
    if snapshot:
        return is_mostly_in(snapshot, data)
    if data:
        return None
    return True  # Both are empty.


def _may_be_unplugged(former: Path, root: Path) -> bool:
    """Return whether `former` lay in what is now an empty folder, as an unplugged drive's mount point is."""
    parent = former.parent
    return parent.is_dir() and not any(parent.iterdir()) and parent not in root.parents


def _move_history(db: Database, former: Path, root: Path) -> None:
    """Rewrite every stored path at or under `former` to lie under `root`."""
    prefix = os.fsencode(os.path.join(former, ""))
    with transaction(db, durable=True):
        for table, column in _PATH_COLUMNS:
            select = f"SELECT DISTINCT {column} FROM {table} WHERE {column} = ? OR substr({column}, 1, ?) = ?"
            update = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?"
            for (stored,) in db.execute(select, (former, len(prefix), prefix)).fetchall():
                db.execute(update, (root / to_path(stored).relative_to(former), stored))
