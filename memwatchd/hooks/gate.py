"""Deny the agent's edits until it has read the memory, and keep count of what it reads.

The conversation's `reads` file has a record for each read of a Markdown file, for each denial, and for the
moment when the gate opened. A client may refuse or cut a read, so the gate gives way rather than deadlock.
"""

import time
from itertools import pairwise
from pathlib import Path
from typing import NotRequired, TypedDict

from memwatchd.clients import Client, Json, Reply
from memwatchd.hooks.call import Call, add_record, read_records
from memwatchd.hooks.shell import prints_whole_files
from memwatchd.text.formatting import cut, units

_UNREADABLE_BYTES = 256 * 1024  # No client returns this much at once.
_MAX_DENIALS = 3
_REPLY_SECONDS = 2  # Denials that are closer together than this answer one reply of the model.
_COMPARED_CHARACTERS = 200  # Clients cut longer lines short.
_DISTINCTIVE_BYTES = 8  # A shorter line could be in any output by chance.
_MAX_LINES_FROM_END = 5000


class Gate(TypedDict):
    """A gate says what a project's agent must read, and what it may edit before it has."""

    required: dict[str, bool]
    """For each file that must be read, whether its newest part is enough."""
    is_memory: dict[str, bool]
    """Whether a file, or else the nearest folder above it that is listed, is memory."""
    has_secrets: NotRequired[bool]
    """Whether the project has any. If not, a denial need not load the code that masks them."""
    is_chosen: NotRequired[bool]
    """Whether the settings ask for it, rather than leave that to the client."""


def check_call(call: Call, gate: Gate | None) -> Reply | None:
    """Return a denial if the tool would write to the project before the agent has read the memory."""
    if gate is None or not call.written_files:
        return None
    if call.event.is_shared or not (call.client.gates_by_default or gate.get("is_chosen")):
        return None
    # A sub-agent can rely on what its parent has read, but not the other way round.
    records = read_records(call.session_file("reads"))
    records = [record for record in records if record["agent"] in ("", call.event.agent)]
    # Once open it stays open, though the agent may then fill a file that was only a template.
    if any(record.get("opened") == str(call.root) for record in records):
        return None
    unread = [
        name
        for name, part_is_enough in gate["required"].items()
        if not _is_read(call.client, Path(name), records, part_is_enough)
    ]
    if unread and all(_is_memory(gate, path) for path in call.written_files):
        return None
    # A client can refuse a read without telling any hook.
    if not unread or _times_denied(records, unread) >= _MAX_DENIALS:
        _record(call, None, {"opened": str(call.root)})
        return None
    # If this cannot be written, no read can be either. The error then lets the call pass.
    _record(call, None, {"unread": unread, "time": time.time()})
    return _denial(call, gate, unread)


def note_reads(call: Call) -> dict[Path, Json]:
    """Record how much of each Markdown file a tool has shown to the agent, and return that."""
    parts = {path: _part_read(call, path) for path in call.read_files}
    for path, part in parts.items():
        if part:
            _record(call, str(path), part)
    return parts


def note_whole_read(call: Call, path: Path) -> None:
    """Record that the agent has been given all of a file."""
    _record(call, str(path), {"all": True})


def _record(call: Call, path: str | None, fields: Json) -> None:
    add_record(call.session_file("reads"), {"agent": call.event.agent, "path": path, **fields})


def _denial(call: Call, gate: Gate, unread: list[str]) -> Reply:
    """Order the files to be read. One that holds a secret is given here instead, masked."""
    given = {}
    if gate.get("has_secrets", True):
        from memwatchd.hooks.masking import in_place_of_reads  # It is slow to load.

        given = in_place_of_reads(call, map(Path, unread))
    to_read = [name for name in unread if Path(name) not in given]
    order = call.client.read_order if to_read else "Here is what is missing. Take it in, then try again."
    lines = [
        "memwatchd: this project's memory has not been read in this conversation, or since it was compacted. "
        f"{order}"
    ]
    for name in to_read:
        remark = " (its newest part is enough)" if gate["required"][name] else ""
        lines.append(f"- {name}{remark}")
    for position, (path, text) in enumerate(given.items()):
        note_whole_read(call, path)
        room = call.client.context_limit - units("\n".join(lines))
        share = room // (len(given) - position) - len("\n\n")
        lines += ["", cut(text, share)]
    return Reply(denial="\n".join(lines))


def _is_memory(gate: Gate, path: Path) -> bool:
    for place in map(str, (path, *path.parents)):
        if place in gate["is_memory"]:
            return gate["is_memory"][place]
    return False


def _times_denied(records: list[Json], unread: list[str]) -> int:
    """Return how many earlier replies of the model were denied for these same files."""
    times = [record["time"] for record in records if record.get("unread") == unread]
    times.append(time.time())
    pauses = [later for earlier, later in pairwise(times) if later - earlier >= _REPLY_SECONDS]
    return len(pauses)


def _is_read(client: Client, path: Path, records: list[Json], part_is_enough: bool) -> bool:
    """Return whether the agent has read enough of a file, or has tried and cannot."""
    reads = [record for record in records if record["path"] == str(path)]
    if not reads:
        return False
    runs = []
    for read in reads:
        runs += read.get("runs", ())
    if any(read.get("all") for read in reads) or (runs and part_is_enough):
        return True
    size = path.stat().st_size
    failures = [read for read in reads if "failed" in read]
    tries_needed = 1 if size > client.doubtful_read_bytes else 2
    if size > _UNREADABLE_BYTES or len(failures) >= tries_needed:
        return True
    return _cover_all(runs, line_count=path.read_bytes().rstrip().count(b"\n") + 1)


def _cover_all(runs: list[tuple[int, int | None]], line_count: int) -> bool:
    """Return whether runs of lines, each a first line and a count or None for the rest, leave none out."""
    next_unread = 1
    for first, count in sorted(runs, key=lambda run: run[0]):
        if first > next_unread:
            break
        if count is None:
            return True
        next_unread = max(next_unread, first + count)
    return next_unread > line_count


def _part_read(call: Call, path: Path) -> Json:
    """Return the `runs` of a file's lines that a tool showed, whether that was `all`, and if it `failed`."""
    event = call.event
    if event.output is None:
        if event.failed:
            return {"failed": True}
        return {"runs": [(event.first_line, event.line_count)], "all": event.is_whole}
    part = _part_in_output(path, event.output)
    asked_for_all = prints_whole_files(call.commands) if event.command else event.is_whole
    if asked_for_all and not part.get("all"):
        part["failed"] = True  # The client refused, or cut or garbled the text.
    return part


def _part_in_output(path: Path, output: str) -> Json:
    """Return the `runs` of a file's lines that are in a tool's output, and whether that is `all`.

    Spaces are ignored, because a client may wrap lines, expand tabs and add numbers.
    """
    try:
        lines = path.read_bytes().decode("utf-8-sig", "replace").rstrip().split("\n")
    except OSError:
        return {}
    text = "".join(output.split())
    runs: list[tuple[int, int]] = []
    is_distinctive = False
    for number, line in enumerate(lines, 1):
        if _MAX_LINES_FROM_END < number <= len(lines) - _MAX_LINES_FROM_END:
            continue  # Of a very long file, only the two ends are looked for.
        wanted = "".join(line[:_COMPARED_CHARACTERS].split())
        if wanted not in text:
            continue
        if len(wanted.encode()) >= _DISTINCTIVE_BYTES:
            is_distinctive = True
        if runs and sum(runs[-1]) == number:
            first, count = runs.pop()
            runs.append((first, count + 1))
        else:
            runs.append((number, 1))
    is_all = runs == [(1, len(lines))]
    return {"runs": runs, "all": is_all} if is_all or is_distinctive else {}
