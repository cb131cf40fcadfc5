"""Record what was changed or noticed, with what it takes to reverse each change, and expire old records."""

import json
import math
import os
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from memwatchd.base.messages import pack, unpack
from memwatchd.project.registry import NOT_REGISTERED
from memwatchd.store import texts
from memwatchd.store.database import Database, to_path, transaction
from memwatchd.text.display import printable
from memwatchd.text.edits import Step, Trace

EventKind = Literal[
    "encoding", "mojibake", "debris", "marker",  # Repairs.
    "secret", "remedy", "remember", "forget", "prune", "tidy", "export", "connect", "undo",  # Asked for.
    "wiped", "conflict", "dropped", "saved",  # Text that was kept. The last is from an ordinary edit.
    "notice", "handoff",  # What the person was told.
]  # fmt: skip
_Retention = Literal["routine", "repair", "only copy"]

_DAY = 86400
# For how many days events are kept, and up to how many bytes. One class cannot push out another.
_LIMITS: dict[_Retention, tuple[int, float]] = {
    "routine": (30, 16e6),
    "repair": (90, 256e6),
    "only copy": (90, math.inf),
}
_ROW_BYTES = 200  # What a row counts for in those limits, apart from its text.
_FILE_RECORD_SECONDS = 90 * _DAY

_TRACE_COLUMNS = "at, old, new, above, below, reading, sure"
_SELECT_EVENTS = """SELECT id, time, project, path, kind, summary, message, undone_by,
    EXISTS (SELECT 1 FROM traces WHERE event = id) FROM events"""


class HistoryEvent(NamedTuple):
    """One line of the history."""

    id: int
    time: float
    project: Path
    path: Path
    kind: str
    summary: str
    undone_by: int | None
    reversible: bool


def record(
    db: Database,
    project: Path,
    path: Path,
    kind: EventKind,
    summary: str,
    steps: Sequence[Step] = (),
    *,
    when: float | None = None,
) -> int:
    """Add an event, which happened now unless `when` is given, and return its id."""
    shown = printable(summary)
    # `message` lets the summary be translated later. One that had to be masked is kept only as masked.
    message = json.dumps(pack(summary)) if shown == summary else None
    size = _ROW_BYTES + len(message or "")
    trace_rows = []
    for number, step in enumerate(steps):
        for trace in step.traces:
            trace_rows.append((number, step.kind, *trace))
            size += _ROW_BYTES + len(trace.old) + len(trace.new)
    with transaction(db):
        event = db.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, ?)",
            (when or time.time(), project, path, kind, shown, _retention(steps), size, message),
        ).lastrowid
        assert event
        db.executemany(
            "INSERT INTO traces VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", [(event, *row) for row in trace_rows]
        )
    return event


def saved_version(data: bytes) -> list[Step]:
    """Return the steps of an event that keeps a whole version of a file, which exists nowhere else."""
    return [Step("saved", [Trace(0, data, b"", sure=False)])]


def version_in(steps: Sequence[Step]) -> bytes:
    """Return the text in steps that `saved_version` made."""
    return steps[0].traces[0].old


def get(db: Database, event: int) -> HistoryEvent | None:
    """Return the event that has this id."""
    row = db.execute(f"{_SELECT_EVENTS} WHERE id = ?", (event,)).fetchone()
    return _event_from(row) if row else None


def latest(
    db: Database, project: Path | None, limit: int = -1, *, edits: bool = False
) -> Iterator[HistoryEvent]:
    """Return one project's events, or those of all projects, newest first.

    The events that keep what an ordinary edit removed are listed apart, with `edits`.
    """
    where = "kind = 'saved'" if edits else "kind != 'saved'"
    if project:
        where += " AND project = :project"
    query = f"{_SELECT_EVENTS} WHERE {where} ORDER BY id DESC LIMIT :limit"
    return map(_event_from, db.execute(query, {"project": project, "limit": limit}).fetchall())


def losses(db: Database, path: Path, seconds: float) -> list[HistoryEvent]:
    """Return a file's wipes, conflicts and dropped entries of the last `seconds` that are not undone."""
    where = "path = ? AND kind IN ('wiped', 'conflict', 'dropped') AND undone_by IS NULL AND time > ?"
    rows = db.execute(f"{_SELECT_EVENTS} WHERE {where}", (path, time.time() - seconds))
    return [_event_from(row) for row in rows]


def untold_additions(db: Database, path: Path) -> list[HistoryEvent]:
    """Return what `remember` has done to a file, unless it is undone or its id is marked as notified."""
    where = """path = :path AND kind = 'remember' AND undone_by IS NULL
        AND CAST(id AS TEXT) NOT IN (SELECT key FROM told WHERE path = :path)"""
    rows = db.execute(f"{_SELECT_EVENTS} WHERE {where} ORDER BY id", {"path": path})
    return [_event_from(row) for row in rows]


def steps_of(db: Database, event: int) -> list[Step]:
    """Return the edits that an event made, in order."""
    query = f"SELECT step, kind, {_TRACE_COLUMNS} FROM traces WHERE event = ? ORDER BY rowid"
    steps = []
    for (_number, kind), rows in groupby(db.execute(query, (event,)), key=lambda row: row[:2]):
        steps.append(Step(kind, [Trace(*row[2:]) for row in rows]))
    return steps


def encoding_repairs(db: Database, path: Path) -> list[Trace]:
    """Return the encoding repairs of one file that are not undone, newest first."""
    rows = db.execute(
        f"""SELECT {_TRACE_COLUMNS} FROM traces JOIN events ON id = event
        WHERE path = ? AND traces.kind = 'encoding' AND reading != '' AND undone_by IS NULL
        ORDER BY traces.rowid DESC""",
        (path,),
    )
    return [Trace(*row) for row in rows]


def mark_undone(db: Database, event: HistoryEvent, by: int, restored: Sequence[tuple[str, bytes]]) -> None:
    """Note that the event `by` reverses `event`, and spare each kind and text that it has `restored`."""
    db.execute("UPDATE events SET undone_by = ? WHERE id = ?", (by, event.id))
    _cancel_if_undo(db, event.id)
    rows = [(by, event.path, kind, text) for kind, text in restored]
    db.executemany("INSERT INTO spared VALUES (?, ?, ?, ?)", rows)


def retract(db: Database, event: int) -> None:
    """Delete the record of a change that never happened."""
    db.execute("DELETE FROM events WHERE id = ?", (event,))
    _cancel_if_undo(db, event)


def drop_expired(db: Database) -> None:
    """Delete all that the history no longer has to keep, and give the space back."""
    with transaction(db):
        _drop_old_events(db)
        _drop_snapshots_of_vanished_files(db)
        _drop_old_notifications(db)
    db.executescript("PRAGMA incremental_vacuum")


def _retention(steps: Sequence[Step]) -> _Retention:
    """Return the class in `_LIMITS` of an event that has these steps."""
    for step in steps:
        if not all(trace.sure for trace in step.traces):
            return "only copy"
    if all(step.kind == "marker" for step in steps):  # A rerouted line is in the audit log too.
        return "routine"
    return "repair"


def _event_from(row: Sequence[Any]) -> HistoryEvent:
    event, when, project, path, kind, summary, message, undone_by, has_traces = row
    if message:
        summary = json.loads(message, object_hook=unpack)
    return HistoryEvent(
        event, when, to_path(project), to_path(path), kind, summary, undone_by, bool(has_traces)
    )


def _cancel_if_undo(db: Database, event: int) -> None:
    """If the event is an undo, stop sparing its text, and let the change that it undid stand again."""
    db.execute("DELETE FROM spared WHERE event = ?", (event,))
    db.execute("UPDATE events SET undone_by = NULL WHERE undone_by = ?", (event,))


def _drop_old_events(db: Database) -> None:
    """Delete the events that are too old, or beyond their class's size, unless they are still under way."""
    for retention, (days, max_bytes) in _LIMITS.items():
        db.execute(
            """DELETE FROM events WHERE id NOT IN (SELECT event FROM journal WHERE event) AND id IN (
                SELECT id FROM (
                    SELECT id, time, sum(size) OVER (ORDER BY id DESC) - size AS newer
                    FROM events WHERE keep = ?
                ) WHERE time < ? OR newer > ?
            )""",
            (retention, time.time() - days * _DAY, max_bytes),
        )


def _drop_snapshots_of_vanished_files(db: Database) -> None:
    """Note since when each file has been missing, and delete the snapshots of those that are long gone."""
    now = time.time()
    update = "UPDATE snapshots SET missing_since = ? WHERE path = ?"
    for stored, missing_since in db.execute("SELECT path, missing_since FROM snapshots").fetchall():
        path = to_path(stored)
        if os.path.lexists(path):
            if missing_since is not None:
                db.execute(update, (None, path))
        elif missing_since is None:
            db.execute(update, (now, path))
        elif missing_since < now - _FILE_RECORD_SECONDS:
            texts.drop_snapshot(db, path)


def _drop_old_notifications(db: Database) -> None:
    """Forget what the person was told long ago, except of findings that are still open."""
    db.execute(
        """DELETE FROM told WHERE time < ? AND key != ? AND NOT EXISTS
        (SELECT 1 FROM standing WHERE standing.path = told.path AND instr(findings, key))""",
        (time.time() - _FILE_RECORD_SECONDS, NOT_REGISTERED),
    )
