"""Reverse a change, or redo an encoding repair from the bytes that it saved."""

from pathlib import Path

from memwatchd.change.changer import Changer
from memwatchd.change.removed import keep_removed
from memwatchd.change.requested import retry_while_busy
from memwatchd.change.target import Target
from memwatchd.encoding import Damage, decode_as, find_damage
from memwatchd.errors import Error
from memwatchd.findings import Finding
from memwatchd.history import events, snapshots
from memwatchd.history.database import Database
from memwatchd.messages import _
from memwatchd.project.names import AUDIT_LOG
from memwatchd.rewrite import read_file
from memwatchd.store.reading import read
from memwatchd.text.edits import Edit, Step, Trace, apply, disjoint, line_numbers, restore, reverse

_REPAIRS = ("encoding", "mojibake", "debris", "marker")
_KEPT = ("wiped", "conflict", "dropped", "saved")
_SAME_ACCIDENT_SECONDS = 600


def last_change(db: Database, root: Path) -> events.Event | None:
    """What a bare `undo` reverses. A wipe goes before the repair of the very text that replaced the file."""
    listed = events.latest(db, root)
    changes = (event for event in listed if event.reversible and not event.undone_by and event.kind != "undo")
    last = next(changes, None)
    if last and last.kind in _REPAIRS:
        before = next((event for event in changes if event.path == last.path), None)
        return (
            before
            if before and before.kind == "wiped" and last.time - before.time < _SAME_ACCIDENT_SECONDS
            else last
        )
    return last


def undo(target: Target, event: events.Event) -> int:
    """Reverse `event`, keeping what was written since. Returns the id of the change that does it."""
    if event.undone_by:
        raise Error(
            _(
                "Change {id} is already undone. To redo it, run `memwatchd undo {undone_by}`.",
                id=event.id,
                undone_by=event.undone_by,
            )
        )
    if not event.reversible:
        raise Error(_("Event {id} is not a change that can be undone.", id=event.id))
    if not target.project.root.is_dir():
        raise Error(
            _(
                "{project} is gone. If it has moved, run this command in its new folder.",
                project=event.project,
            )
        )
    db = target.db
    original = events.steps_of(db, event.id)

    def attempt(changer: Changer) -> int:
        if event.kind in _KEPT and not event.path.exists():
            event.path.parent.mkdir(parents=True, exist_ok=True)
            event.path.touch()
        data = read_file(event.path).data
        after, steps = undone(target, event, data)
        if after == data:
            raise Error(
                _("The text of change {id} has been edited since. See `memwatchd history {id}`.", id=event.id)
            )
        restored = [
            (step.kind, t.old) for step in original if step.kind in _REPAIRS for t in step.traces if t.old
        ]

        def record() -> int:
            keep_removed(target, snapshots.last_seen(db, target.path), data + b"\n" + after)
            by = target.record("undo", _("undid change {id}", id=event.id), steps)
            events.mark_undone(db, event, by, restored)
            return by

        return changer.change(data, after, record)

    return retry_while_busy(target, attempt)


def undone(target: Target, event: events.Event, data: bytes) -> tuple[bytes, list[Step]]:
    """What undoing `event` would make of a file that holds `data`, and the steps that lead there."""
    after, steps = data, list[Step]()
    if event.kind in _KEPT:  # What replaced the text may be in another encoding.
        plan = read(target.project, target.file, target.db, data).plan
        after, steps = plan.repaired, plan.steps[: plan.repair_steps]
    for step in reversed(events.steps_of(target.db, event.id)):
        after, reversal = apply(after, "undo", _reversal(after, step))
        steps.append(reversal)
    return after, steps


def _reversal(data: bytes, step: Step) -> list[Edit]:
    if step.kind == "saved":
        return [Edit(0, len(data), restore(step.traces[0].old, data), sure=False)]
    # What an undo removes may exist nowhere else.
    return [edit._replace(sure=bool(edit.new)) for edit in reverse(data, step.traces)]


def reread(target: Target, encoding: str) -> list[Finding]:
    """Read a file's damage as `encoding`: what it holds now, or else what its last repair saved."""
    db, project, path, name = target.db, target.project, target.path, target.file.name

    def attempt(changer: Changer) -> list[Finding]:
        data = read_file(path).data
        damage = find_damage(data, (encoding, *project.codepages), snapshots.read(db, path))
        edits = _bytes_to_reread(data, damage, events.repairs_of(db, path))
        if not edits:
            raise Error(
                _(
                    "{name} holds no damage, and no repair that can be redone. If the line has moved to "
                    "{audit_log}, bring it back with `memwatchd undo` first.",
                    name=name,
                    audit_log=AUDIT_LOG,
                )
            )
        raw, restoring = apply(data, "undo", edits)
        try:
            readings = [_reading(trace, encoding) for trace in restoring.traces]
        except UnicodeError:
            raise Error(
                _(
                    "Those bytes of {name} are not {encoding}. Nothing was changed.",
                    name=name,
                    encoding=encoding,
                )
            ) from None
        after, repairing = apply(raw, "encoding", readings)
        if after != data:
            summary, steps = (
                _("repaired text in {encoding}, as asked", encoding=encoding),
                [restoring, repairing],
            )
            changer.change(data, after, lambda: target.record("encoding", summary, steps))
        lines = line_numbers(after, (trace.at for trace in repairing.traces))
        return [
            Finding(name, line, "encoding", "reread", {"encoding": encoding}, fixed=True) for line in lines
        ]

    return retry_while_busy(target, attempt)


def _reading(trace: Trace, encoding: str) -> Edit:
    return Edit(trace.at, trace.at + len(trace.new), decode_as(trace.new, encoding).encode(), encoding)


def _bytes_to_reread(data: bytes, damage: list[Damage], repairs: list[Trace]) -> list[Edit]:
    """Edits that lay bare the bytes that the person most likely means. `repairs` come newest first."""

    def as_they_are(spans: list[Damage]) -> list[Edit]:
        return [Edit(span.start, span.end, data[span.start : span.end]) for span in spans]

    if readable := [span for span in damage if span.text is not None]:
        return as_they_are([span for span in readable if not span.sure] or readable)
    close_calls = [trace for trace in repairs if not trace.sure]
    if latest := next((trace for trace in close_calls if reverse(data, [trace])), None):
        # Those read the same way most likely had the same writer.
        alike = (trace for trace in close_calls if trace.reading == latest.reading)
        return disjoint(edit for trace in alike for edit in reverse(data, [trace]))
    return as_they_are(damage) or next(filter(None, (reverse(data, [trace]) for trace in repairs)), [])
