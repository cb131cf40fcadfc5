"""What is known about each guarded file: what to spare, its open findings, and what has been told."""

import os
import time
import zlib
from pathlib import Path

from memwatchd.findings import Finding, dump_findings, load_findings
from memwatchd.history.database import Database, to_path
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project


def known(db: Database, *folders: Path) -> list[Path]:
    """The files under these folders that have a snapshot or an open finding."""
    query = "SELECT path FROM snapshots WHERE {0} UNION SELECT path FROM standing WHERE {0}"
    query = query.format("path > :start AND path < :end")
    bounds = map(_bounds, folders)
    found = (db.execute(query, {"start": start, "end": end}).fetchall() for start, end in bounds)
    return sorted({to_path(path) for rows in found for (path,) in rows})


def vanished_files(db: Database, listing: Listing) -> list[MemoryFile]:
    """The files that the project is known to have had, and has no longer."""
    folders = {listing.project.root, *(Path(os.path.realpath(store.folder)) for store in listing.stores)}
    gone = (path for path in known(db, *folders) if path not in listing.files and not os.path.lexists(path))
    return list(filter(None, map(listing.would_be, gone)))


def _bounds(folder: Path) -> tuple[bytes, bytes]:
    """Every stored path under the folder sorts between these."""
    start = os.fsencode(os.path.join(folder, ""))
    return start, start + b"\xff"


def spared(db: Database, path: Path) -> list[tuple[str, bytes]]:
    """The kind and text of each thing that must be left as it is, such as what `undo` has put back."""
    return db.execute("SELECT kind, text FROM spared WHERE path = ? ORDER BY rowid", (path,)).fetchall()


def spare(db: Database, path: Path, line: bytes) -> None:
    """Never move this marked line."""
    db.execute("INSERT INTO spared VALUES (0, ?, 'marker', ?)", (path, line))


def open_findings(db: Database, path: Path, source: str | None = None) -> list[Finding]:
    """Return the findings that are left for a person in a file, from one source or from all."""
    rows = db.execute("SELECT source, findings FROM standing WHERE path = ? ORDER BY source", (path,))
    findings = []
    for found_by, stored in rows.fetchall():
        if source in (None, found_by):
            findings += load_findings(stored)
    return findings


def open_findings_under(db: Database, folder: Path) -> list[Finding]:
    """Those of every file in the folder, and of those that have vanished from it."""
    paths = db.execute("SELECT DISTINCT path FROM standing WHERE path > ? AND path < ?", _bounds(folder))
    return [finding for (path,) in paths.fetchall() for finding in open_findings(db, to_path(path))]


def save_open_findings(db: Database, path: Path, findings: list[Finding], source: str = "pass") -> None:
    if findings == open_findings(db, path, source):
        return
    if not findings:
        db.execute("DELETE FROM standing WHERE path = ? AND source = ?", (path, source))
    else:
        db.execute(
            "INSERT OR REPLACE INTO standing VALUES (?, ?, ?)", (path, source, dump_findings(findings))
        )


def trace_of(db: Database, path: Path) -> object:
    """Something that changes with whatever a pass would read of a file's history."""
    query = """SELECT
        (SELECT recipe FROM snapshots WHERE path = :path),
        (SELECT hex(text_recipe) || hex(staying_recipe) FROM waiting WHERE path = :path),
        (SELECT count(*) || ' ' || total(event) FROM spared WHERE path = :path),
        (SELECT findings FROM standing WHERE path = :path),
        (SELECT group_concat(id) FROM events
            WHERE path = :path AND kind IN ('wiped', 'conflict', 'dropped') AND undone_by IS NULL)"""
    return zlib.crc32(repr(db.execute(query, {"path": path}).fetchone()).encode())


def dismissed(db: Database, project: Project) -> set[str]:
    """The findings dismissed on this machine, and those that the project's settings dismiss."""
    rows = db.execute("SELECT key FROM dismissed WHERE project = ?", (project.main_or_self.root,))
    return {key for (key,) in rows} | set(project.settings.dismissed)


def undismissed(db: Database | None, project: Project, findings: list[Finding]) -> list[Finding]:
    """Without `db`, only the project's settings dismiss."""
    has_keys = any(finding.key for finding in findings)
    keys = dismissed(db, project) if db and has_keys else project.settings.dismissed
    return [finding for finding in findings if finding.key not in keys]


def dismiss(db: Database, project: Path, key: str) -> None:
    db.execute("INSERT OR IGNORE INTO dismissed VALUES (?, ?)", (project, key))


def undismiss(db: Database, project: Path, key: str) -> bool:
    return db.execute("DELETE FROM dismissed WHERE project = ? AND key = ?", (project, key)).rowcount > 0


def mark_notified(db: Database, path: Path, key: str) -> bool:
    """True the first time that it is asked about this key, across restarts."""
    return db.execute("INSERT OR IGNORE INTO told VALUES (?, ?, ?)", (path, key, time.time())).rowcount > 0


is_news = mark_notified  # MOVED
