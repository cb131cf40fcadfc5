"""Read a file with what the history knows of it, and keep its open findings, dismissals and spared text."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from memwatchd.base.findings import Finding, dump_findings, load_findings
from memwatchd.memory.document import Document, repair_options_for
from memwatchd.memory.plan import RepairOptions
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store import texts
from memwatchd.store.database import Database, to_path, transaction
from memwatchd.store.rewrite import read_file
from memwatchd.store.secrets import dismissed_here, ensure_secrets

FindingSource = Literal["pass", "review", "scan"]
"""What found a finding: the guard's repair, the checks that follow it, or the scan for stale notes.

Each has its own row for a file, because they can run in different processes at once.
"""


def read(
    project: Project, file: MemoryFile, db: Database | None = None, data: bytes | None = None
) -> Document:
    """Return the file as it is on disk, or as if it held `data`. Raises `OSError`, `Busy` or `Refused`.

    With the history, lost characters come back and the marked lines that a person has kept stay.
    The project's known secrets are masked in it, and in whatever else is shown from now on.
    """
    ensure_secrets(db, project)
    modified = 0.0
    if data is None:
        data, modified = read_file(file.path)
    options = repair_options_for(project, file)
    if db:
        with suppress(sqlite3.Error):
            options = repair_options(db, project, file)
    return Document(file, data, options, modified)


def repair_options(
    db: Database, project: Project, file: MemoryFile, *, spare_bad_bytes: bool = False
) -> RepairOptions:
    """Return what the settings and the history have to say about repairing a file.

    Bytes that are not UTF-8 count as damage even if `undo` has put them back, unless `spare_bad_bytes`.
    """
    spared = db.execute(
        "SELECT kind, text FROM spared WHERE path = ? ORDER BY rowid", (file.path,)
    ).fetchall()
    if not spare_bad_bytes:
        spared = [(kind, text) for kind, text in spared if kind != "encoding"]
    return repair_options_for(project, file)._replace(
        snapshot=texts.snapshot(db, file.path) or None,
        after_pending_repair=texts.text_after_pending_repair(db, file.path),
        spared=spared,
    )


def spare_marked_line(db: Database, path: Path, line: bytes) -> None:
    """Note that this marked line must never be moved."""
    db.execute("INSERT INTO spared VALUES (0, ?, 'marker', ?)", (path, line))


def known_paths(db: Database, *folders: Path) -> list[Path]:
    """Return the files under these folders that have a snapshot or an open finding."""
    paths: set[Path] = set()
    for folder in folders:
        paths.update(_paths_under(db, "snapshots", folder))
        paths.update(_paths_under(db, "standing", folder))
    return sorted(paths)


def vanished_files(db: Database, listing: Listing) -> list[MemoryFile]:
    """Return the files that the project is known to have had, and has no longer."""
    folders = [Path(os.path.realpath(folder.path)) for folder in listing.memory_folders]
    vanished = []
    for path in known_paths(db, listing.project.root, *folders):
        if path in listing.files or os.path.lexists(path):
            continue
        if file := listing.would_be(path):
            vanished.append(file)
    return vanished


def forget(db: Database, path: Path) -> None:
    """Erase the events, the snapshot and the findings of a file."""
    with transaction(db):
        texts.drop_snapshot(db, path)
        for table in ("events", "standing", "told"):
            db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))


def open_findings(db: Database, path: Path, source: FindingSource | None = None) -> list[Finding]:
    """Return the findings that are left for a person in a file, from one source or from all."""
    rows = db.execute("SELECT source, findings FROM standing WHERE path = ? ORDER BY source", (path,))
    findings = []
    for found_by, stored in rows.fetchall():
        if source in (None, found_by):
            findings += load_findings(stored)
    return findings


def open_findings_under(db: Database, folder: Path) -> list[Finding]:
    """Return the open findings of every file in a folder, and of those that have vanished from it."""
    findings = []
    for path in _paths_under(db, "standing", folder):
        findings += open_findings(db, path)
    return findings


def save_open_findings(
    db: Database, path: Path, findings: list[Finding], source: FindingSource = "pass"
) -> None:
    """Replace the open findings that one source has for a file. Nothing is written if they are the same."""
    if findings == open_findings(db, path, source):
        return
    if findings:
        row = (path, source, dump_findings(findings))
        db.execute("INSERT OR REPLACE INTO standing VALUES (?, ?, ?)", row)
    else:
        db.execute("DELETE FROM standing WHERE path = ? AND source = ?", (path, source))


def dismissed(db: Database, project: Project) -> set[str]:
    """Return the keys of the findings that are dismissed on this machine, or in the project's settings."""
    return dismissed_here(db, project).union(project.settings.dismissed)


def undismissed(db: Database | None, project: Project, findings: list[Finding]) -> list[Finding]:
    """Return the findings that are not dismissed. Without `db`, only the settings dismiss."""
    keys: set[str] = set()
    if db and any(finding.key for finding in findings):  # A report that the history fails has no key.
        keys = dismissed_here(db, project)
    keys_by_name = {
        name: keys.union(project.governing(project.root / name).settings.dismissed)
        for name in {finding.path for finding in findings}
    }
    return [finding for finding in findings if not finding.is_dismissed_by(keys_by_name[finding.path])]


def dismiss(db: Database, project: Path, key: str) -> None:
    """Dismiss a finding on this machine."""
    db.execute("INSERT OR IGNORE INTO dismissed VALUES (?, ?)", (project, key))


def undismiss(db: Database, project: Path, key: str) -> bool:
    """Take back a dismissal on this machine, and return whether there was one."""
    return db.execute("DELETE FROM dismissed WHERE project = ? AND key = ?", (project, key)).rowcount > 0


def mark_notified(db: Database, path: Path, key: str) -> bool:
    """Note that the person is being told of `key`, and return whether this is the first time."""
    return db.execute("INSERT OR IGNORE INTO told VALUES (?, ?, ?)", (path, key, time.time())).rowcount > 0


def _paths_under(db: Database, table: str, folder: Path) -> list[Path]:
    prefix = os.fsencode(os.path.join(folder, ""))
    query = f"SELECT DISTINCT path FROM {table} WHERE path > ? AND path < ?"
    return [to_path(path) for (path,) in db.execute(query, (prefix, prefix + b"\xff"))]
