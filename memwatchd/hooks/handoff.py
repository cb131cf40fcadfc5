"""Keep a conversation from replacing a handoff to which somebody else has added since it last saw it.

The conversation's `handoff` file has digests of the lines that it has seen: in its briefing, in a read,
or because it wrote them. They belong to no path, so they still count when it moves to another worktree.
"""

from collections.abc import Iterable
from pathlib import Path
from zlib import crc32

from memwatchd.clients import Json, Reply
from memwatchd.hooks.call import Call, add_record, read_records
from memwatchd.hooks.shell import overwritten_by
from memwatchd.project.folders import read_head
from memwatchd.text.formatting import cut, units

_MAX_BYTES = 4_000_000
_CUT_SHORT = "\n[cut short; read the file for the rest]"


def check_call(call: Call, handoffs: list[str]) -> Reply | None:
    """Return a denial, once, if a tool would replace lines of a handoff that the agent has not seen."""
    overwritten = overwritten_files(call)
    for path in map(Path, handoffs):
        if path in overwritten and (denial := _denial(call, path)):
            return denial
    # Some clients run no hook after an edit, so its own text counts now. A patch puts `+` before each line.
    own = call.event.new_text.splitlines()
    _note_seen(call, own + [line[1:] for line in own if line.startswith("+")])
    if written := _written_by(call, handoffs):
        _record(call, {"call": call.event.call_id, "before": _digests(_lines_of(written))})
    return None


def note_call(call: Call, handoffs: list[str], parts_read: dict[Path, Json]) -> None:
    """Record the lines of a handoff that a tool has shown or written. The gate tells what was read."""
    for path, part in parts_read.items():
        if str(path) in handoffs:
            lines = _lines_of([path])
            for first, count in [(1, None)] if part.get("all") else part.get("runs", ()):
                _note_seen(call, lines[first - 1 :][:count])
    if written := _written_by(call, handoffs):
        starts = [record for record in _records(call) if record.get("call") == call.event.call_id]
        if starts:
            added = set(_digests(_lines_of(written))).difference(starts[-1]["before"])
            _record(call, {"seen": list(added)})


def note_briefing(call: Call, handoffs: list[Path], briefing: str) -> None:
    """Record the handoffs as a conversation first finds them and, of a later briefing, what that shows."""
    lines = _lines_of(handoffs)
    if not call.session_file("handoff").exists():
        _record(call, {"seen": _digests(lines)})
    else:
        _note_seen(call, set(map(str.strip, briefing.splitlines())).intersection(lines))


def _denial(call: Call, path: Path) -> Reply | None:
    """Return a denial that gives the unseen lines which the call would drop, if there are any."""
    known = set(_digests((call.event.new_text or call.event.command).splitlines()))
    for record in _records(call):
        known.update(record.get("seen", ()))
    lines = _lines_of([path])
    unseen = {line for line in lines if line and _digest(line) not in known}
    if not unseen:
        return None
    from memwatchd.hooks.masking import lines_as_shown  # It is slow to load.

    text = lines_as_shown(call, path, unseen)
    # If this cannot be written, the call would be denied for ever. The error then lets it pass.
    _note_seen(call, unseen)
    if not text:
        return None
    opening = (
        f"memwatchd: {path} has changed since this conversation last saw it, perhaps in another one, so "
        "nothing in this call was run. Replacing it would drop the lines below. Keep those that still "
        "matter, and try again: this is said only once.\n\n"
    )
    shown = cut(text, call.client.context_limit - units(opening + _CUT_SHORT))
    return Reply(denial=opening + shown + ("" if shown == text else _CUT_SHORT))


def overwritten_files(call: Call) -> set[Path]:
    """Return the real paths of the files whose whole text a tool would replace or remove."""
    names = list(call.event.overwritten)
    names += call.expand(overwritten_by(call.commands))
    return set(map(call.resolve, names))


def _written_by(call: Call, handoffs: list[str]) -> list[Path]:
    """Return the handoffs that a tool changes in any way."""
    return [path for path in {*call.written_files, *overwritten_files(call)} if str(path) in handoffs]


def _lines_of(paths: list[Path]) -> list[str]:
    lines = []
    for path in paths:
        lines += read_head(path, _MAX_BYTES).decode("utf-8-sig", "replace").split("\n")
    return [line.strip() for line in lines]


def _digest(line: str) -> int:
    return crc32(line.strip().encode(errors="replace"))


def _digests(lines: Iterable[str]) -> list[int]:
    return list(set(map(_digest, lines)))


def _note_seen(call: Call, lines: Iterable[str]) -> None:
    if digests := _digests(lines):
        _record(call, {"seen": digests})


def _record(call: Call, fields: Json) -> None:
    add_record(call.session_file("handoff"), {"agent": call.event.agent, **fields})


def _records(call: Call) -> list[Json]:
    """Return the agent's records. A sub-agent has its parent's too, but not the other way round."""
    records = read_records(call.session_file("handoff"))
    return [record for record in records if record["agent"] in ("", call.event.agent)]
