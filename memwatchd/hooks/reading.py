"""Run the guard's pass on a memory file just before the agent reads it, or edits a damaged one.

Given bad bytes, one client suggests deleting the file, and most replace them for good at the next edit.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from memwatchd.clients.contract import Reply
from memwatchd.hooks.call import Call
from memwatchd.project.folders import read_head

if TYPE_CHECKING:
    from memwatchd.project.listing import MemoryFile
    from memwatchd.project.project import Project

_PATIENCE_SECONDS = 2.5
_MAX_BYTES = 16_000_000


def clean_up(call: Call, paths: list[Path]) -> Reply | None:
    """Returns a denial if one of the files has hidden text."""
    hidden = _guard(call, paths)
    return _in_place_of_the_read(call, *hidden[0]) if hidden else None


def repair_damaged(call: Call, paths: list[Path]) -> None:
    if damaged := [path for path in paths if _is_damaged(read_head(path, _MAX_BYTES))]:
        _guard(call, damaged)


def _is_damaged(data: bytes) -> bool:
    return b"\0" in data or data.decode(errors="replace").encode() != data


def _guard(call: Call, paths: list[Path]) -> "list[tuple[Project, MemoryFile, str]]":
    """Returns the files that have hidden text, each with the key of that finding."""
    from memwatchd.project.listing import Listing

    project, hidden = call.load(), []
    for owner in {project.root: project, project.memory_owner.root: project.memory_owner}.values():
        listed = Listing(owner).files
        if files := {listed[path].name: listed[path] for path in paths if path in listed}:
            from memwatchd.guard.guard import Guard
            from memwatchd.history.database import open_database

            guard = Guard(open_database(call.dirs.state, timeout=1), call.dirs.state, "hook")
            findings = list(guard.visit_all([(owner, file) for file in files.values()], _PATIENCE_SECONDS))
            hidden += [(owner, files[found.path], found.key) for found in findings if found.kind == "hidden"]
    return hidden


def _in_place_of_the_read(call: Call, project: "Project", file: "MemoryFile", finding: str) -> Reply:
    """The client would pass hidden text on, so the denial gives the rest, and counts as a read."""
    from memwatchd.checks import lines_for_agent
    from memwatchd.hooks.gate import note_whole_read
    from memwatchd.store.reading import read
    from memwatchd.text.budget import cut
    from memwatchd.text.display import printable, without_controls

    note_whole_read(call, file.path)
    lines = (line.text for line in lines_for_agent(read(project, file), briefing=False))
    lead = (
        f"memwatchd: {printable(file.name)} holds text that a person cannot see, so here it is without that. "
        f"To edit it, or if it is cut short here, first run `memwatchd fix --accept {finding}`.\n"
    )
    return Reply(denial=cut(without_controls("\n".join([lead, *lines])), call.client.context_limit))
