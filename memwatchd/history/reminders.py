"""What the handoff reminder must know across restarts."""

from pathlib import Path

from memwatchd.history.database import Database, transaction

_VERSIONS_KEPT = 200


def start_guarding(db: Database, project: Path, since: float) -> None:
    db.execute("INSERT OR IGNORE INTO reminders VALUES (?, ?, 0)", (project, since))


def stop_guarding(db: Database, project: Path) -> None:
    db.execute("DELETE FROM reminders WHERE project = ?", (project,))


def times(db: Database, project: Path) -> tuple[float, float] | None:
    """When the project was first guarded and when it was last reminded, if it is guarded."""
    row = db.execute("SELECT guarded_since, reminded FROM reminders WHERE project = ?", (project,)).fetchone()
    return (row[0], row[1]) if row else None


def mark_reminded(db: Database, project: Path, when: float) -> None:
    db.execute("UPDATE reminders SET reminded = ? WHERE project = ?", (when, project))


def knows_handoff(db: Database, project: Path, digest: str) -> bool:
    query = "SELECT 1 FROM handoffs WHERE project = ? AND digest = ?"
    return db.execute(query, (project, digest)).fetchone() is not None


def add_handoff(db: Database, project: Path, digest: str, written: float) -> None:
    """Remember one version of the handoff's text, and when someone wrote it."""
    with transaction(db):
        db.execute("INSERT OR IGNORE INTO handoffs VALUES (?, ?, ?)", (project, digest, written))
        db.execute(
            """DELETE FROM handoffs WHERE rowid IN
            (SELECT rowid FROM handoffs WHERE project = ? ORDER BY time DESC LIMIT -1 OFFSET ?)""",
            (project, _VERSIONS_KEPT),
        )


def handoff_updated(db: Database, project: Path, until: float = float("inf")) -> float:
    """When the handoff's text last changed, or 0."""
    query = "SELECT max(time) FROM handoffs WHERE project = ? AND time <= ?"
    return float(db.execute(query, (project, until)).fetchone()[0] or 0)


def cached_freshness(db: Database, project: Path, state: str) -> str | None:
    return None


def cache_freshness(db: Database, project: Path, state: str, answer: str) -> None:
    pass
