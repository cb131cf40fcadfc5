"""Keep the verdicts that change no file, the batches of those that do, and when `tidy` was last suggested."""

import time
from pathlib import Path
from typing import Literal, NamedTuple

from memwatchd.store import events
from memwatchd.store.database import Database

Audience = Literal["status", "briefing"]

_WEEK = 7 * 86400
# A verdict falls with the batch that it was given in.
_STANDING = (
    "FROM verdicts LEFT JOIN events ON events.id = batch WHERE verdicts.project = ? AND undone_by IS NULL"
)


class Verdict(NamedTuple):
    """Holds what a judge has decided about one claim."""

    id: str
    action: Literal["retire", "replace", "keep"]
    text: str = ""
    """Why it is retired, or what replaces it. For a stored `keep`, the keys of the evidence at the time."""


def save_verdict(db: Database, project: Path, verdict: Verdict, batch: int | None) -> None:
    """Store a `keep`, or a verdict that waits for the person, in place of any other on that claim."""
    row = (project, verdict.id, verdict.action, verdict.text.encode(), batch)
    db.execute("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", row)


def drop_verdict(db: Database, project: Path, claim_id: str) -> None:
    """Delete the stored verdict on a claim."""
    db.execute("DELETE FROM verdicts WHERE project = ? AND claim = ?", (project, claim_id))


def waiting_verdicts(db: Database, project: Path) -> list[Verdict]:
    """Return the agent's verdicts that only the person may apply, oldest first."""
    query = f"SELECT claim, action, text {_STANDING} AND action != 'keep' ORDER BY verdicts.rowid"
    rows = db.execute(query, (project,))
    return [Verdict(claim_id, action, text.decode()) for claim_id, action, text in rows]


def kept_claims(db: Database, project: Path) -> dict[str, set[str]]:
    """Return the keys of the evidence against which each kept claim was found to hold, by its id."""
    rows = db.execute(f"SELECT claim, text {_STANDING} AND action = 'keep'", (project,))
    return {claim_id: set(keys.decode().split()) for claim_id, keys in rows}


def add_to_batch(db: Database, change: int, batch: int) -> None:
    """Have one `undo` reverse this change with the others of a batch, which is named by its first."""
    db.execute("INSERT INTO batches VALUES (?, ?)", (change, batch))


def batch_of(db: Database, event: events.HistoryEvent) -> list[events.HistoryEvent]:
    """Return the changes to undo together with this one, newest first."""
    query = "SELECT event FROM batches WHERE batch = (SELECT batch FROM batches WHERE event = ?)"
    members = (events.get(db, member) for (member,) in db.execute(query, (event.id,)).fetchall())
    standing = [member for member in members if member and not member.undone_by]
    return sorted(standing, reverse=True) or [event]


def doubt_count(db: Database, project: Path) -> int | None:
    """Return how many claims were doubtful, or None if they have not been counted in the last week."""
    row = db.execute("SELECT time, count FROM doubts WHERE project = ?", (project,)).fetchone()
    return row[1] if row and _is_this_week(row[0]) else None


def save_doubt_count(db: Database, project: Path, count: int) -> None:
    """Store the count, which stands for a week."""
    db.execute("INSERT OR REPLACE INTO doubts VALUES (?, ?, ?)", (project, time.time(), count))


def may_suggest(db: Database, project: Path, audience: Audience) -> bool:
    """Return whether a week has passed since `tidy` was last suggested there."""
    query = "SELECT time FROM told WHERE path = ? AND key = ?"
    row = db.execute(query, (project, f"tidy {audience}")).fetchone()
    return row is None or not _is_this_week(row[0])


def mark_suggested(db: Database, project: Path, audience: Audience) -> None:
    """Note that `tidy` is being suggested."""
    db.execute("INSERT OR REPLACE INTO told VALUES (?, ?, ?)", (project, f"tidy {audience}", time.time()))


def _is_this_week(when: float) -> bool:
    return abs(time.time() - when) < _WEEK
