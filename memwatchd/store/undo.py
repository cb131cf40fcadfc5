"""Reverse a change or someone else's edit, or redo an encoding repair from the bytes that it saved."""

from pathlib import Path

from memwatchd.base.errors import Error
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.memory.templates import note_lines
from memwatchd.project.names import AUDIT_LOG
from memwatchd.store import events, texts
from memwatchd.store.changes import Changer, Target, retry_while_busy
from memwatchd.store.database import Database
from memwatchd.store.events import HistoryEvent
from memwatchd.store.files import read
from memwatchd.store.rewrite import read_file
from memwatchd.text.edits import (
    Edit,
    Step,
    Trace,
    apply,
    disjoint,
    line_numbers,
    removal_traces,
    restore,
    reverse,
)
from memwatchd.text.encoding import Damage, decode_as, find_damage
from memwatchd.text.formatting import plural
from memwatchd.text.removals import find_removals

_REPAIR_KINDS = ("encoding", "mojibake", "debris", "marker")
_KEPT_TEXT_KINDS = ("wiped", "conflict", "dropped", "saved")
_SAME_ACCIDENT_SECONDS = 600


def last_change(db: Database, root: Path) -> HistoryEvent | None:
    """Return the latest change of a project that a bare `undo` can reverse.

    If that only repaired the text that had just replaced a file, it is the wipe before it.
    """
    changes = (
        event
        for event in events.latest(db, root)
        if event.reversible and not event.undone_by and event.kind != "undo"
    )
    last = next(changes, None)
    if last is None or last.kind not in _REPAIR_KINDS:
        return last
    previous = next((event for event in changes if event.path == last.path), None)
    if previous and previous.kind == "wiped" and last.time - previous.time < _SAME_ACCIDENT_SECONDS:
        return previous
    return last


def undo(target: Target, event: HistoryEvent) -> int:
    """Reverse `event`, keeping what was written since. Returns the id of the change that does it."""
    _require_undoable(target, event)
    db = target.db
    to_spare = _repaired_texts(events.steps_of(db, event.id))

    def attempt(changer: Changer) -> int:
        if event.kind in _KEPT_TEXT_KINDS and not event.path.exists():
            event.path.parent.mkdir(parents=True, exist_ok=True)
            event.path.touch()
        data = read_file(event.path).data
        after, steps = undone(target, event, data)
        if after == data:
            raise Error(
                _("The text of change {id} has been edited since. See `memwatchd history {id}`.", id=event.id)
            )

        def record() -> int:
            # The change replaces the snapshot, which may hold lines that no pass has missed yet.
            seen = texts.last_seen(db, target.path)
            if seen and not set(note_lines(seen)) <= {*note_lines(data), *note_lines(after)}:
                keep_removed_lines(target, seen, after)
            undoing = target.record("undo", _("undid change {id}", id=event.id), steps)
            events.mark_undone(db, event, undoing, to_spare)
            return undoing

        return changer.change(data, after, record)

    return retry_while_busy(target, attempt)


def undone(target: Target, event: HistoryEvent, data: bytes) -> tuple[bytes, list[Step]]:
    """Return what undoing `event` would make of a file that holds `data`, and the steps that lead there."""
    steps: list[Step] = []
    if event.kind in _KEPT_TEXT_KINDS:  # What replaced the text may be in another encoding.
        plan = read(target.project, target.file, target.db, data).plan
        data = plan.repaired
        steps += plan.repair_steps
    for step in reversed(events.steps_of(target.db, event.id)):
        data, reversal = apply(data, "undo", _reversing_edits(data, step))
        steps.append(reversal)
    return data, steps


def keep_removed_lines(target: Target, before: bytes | None, now: bytes) -> bool:
    """Record the blocks of `before` that `now` lacks, and return whether there were any.

    They are recorded as if we had removed them, so `undo` with the id puts each back whole, in its place.
    """
    if not before or now.startswith(before):
        return False
    removals = find_removals(before, now)
    count = sum(1 for _line in note_lines(b"".join(removal.text for removal in removals)))
    if not count:
        return False
    summary = _("an edit removed or changed {lines}", lines=plural(count, "line"))
    target.record_loss("saved", summary, [Step("removed", removal_traces(now, removals))])
    return True


def reread(target: Target, encoding: str) -> list[Finding]:
    """Read a file's damage as `encoding`: what it holds now, or else what its last repair saved."""
    name = target.file.name

    def attempt(changer: Changer) -> list[Finding]:
        data = read_file(target.path).data
        codepages = (encoding, *target.project.governing(target.path).codepages)
        damage = find_damage(data, codepages, texts.snapshot(target.db, target.path))
        edits = _bytes_to_reread(data, damage, events.encoding_repairs(target.db, target.path))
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
        after, repairing = apply(raw, "encoding", _decoding_edits(name, restoring.traces, encoding))
        if after != data:
            summary = _("repaired text in {encoding}, as asked", encoding=encoding)
            changer.change(data, after, lambda: target.record("encoding", summary, [restoring, repairing]))
        lines = line_numbers(after, (trace.at for trace in repairing.traces))
        return [
            Finding(name, line, "encoding", "reread", {"encoding": encoding}, fixed=True) for line in lines
        ]

    return retry_while_busy(target, attempt)


def _require_undoable(target: Target, event: HistoryEvent) -> None:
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


def _repaired_texts(steps: list[Step]) -> list[tuple[str, bytes]]:
    """Return each text that these steps repaired or moved, after the kind of its repair."""
    repaired = []
    for step in steps:
        if step.kind in _REPAIR_KINDS:
            repaired += [(step.kind, trace.old) for trace in step.traces if trace.old]
    return repaired


def _reversing_edits(data: bytes, step: Step) -> list[Edit]:
    if step.kind == "saved":
        return [Edit(0, len(data), restore(events.version_in([step]), data), sure=False)]
    # What an undo removes may exist nowhere else.
    return [edit._replace(sure=bool(edit.new)) for edit in reverse(data, step.traces)]


def _bytes_to_reread(data: bytes, damage: list[Damage], repairs: list[Trace]) -> list[Edit]:
    """Return edits whose new text is the raw bytes that the person most likely wants read another way.

    In order of preference those are: damage that can be read, repairs that were close calls, damage that
    cannot be read, and the last repair. `repairs` come newest first.
    """
    readable = [span for span in damage if span.text is not None]
    if readable:
        doubtful = [span for span in readable if not span.sure]
        return _unchanging_edits(data, doubtful or readable)

    close_calls = [trace for trace in repairs if not trace.sure]
    if latest := _first_reversible(data, close_calls):
        edits = []
        for trace in close_calls:
            if trace.reading == latest.reading:  # Those read the same way most likely had the same writer.
                edits += reverse(data, [trace])
        return disjoint(edits)

    if damage:
        return _unchanging_edits(data, damage)
    if latest := _first_reversible(data, repairs):
        return reverse(data, [latest])
    return []


def _unchanging_edits(data: bytes, spans: list[Damage]) -> list[Edit]:
    return [Edit(span.start, span.end, data[span.start : span.end]) for span in spans]


def _first_reversible(data: bytes, traces: list[Trace]) -> Trace | None:
    return next((trace for trace in traces if reverse(data, [trace])), None)


def _decoding_edits(name: str, traces: list[Trace], encoding: str) -> list[Edit]:
    """Return edits that decode the bytes which each trace has put into the file called `name`."""
    try:
        return [
            Edit(trace.at, trace.at + len(trace.new), decode_as(trace.new, encoding).encode(), encoding)
            for trace in traces
        ]
    except UnicodeError:
        raise Error(
            _("Those bytes of {name} are not {encoding}. Nothing was changed.", name=name, encoding=encoding)
        ) from None
