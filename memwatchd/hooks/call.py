"""Describe one call of a hook, and keep what later calls in the same conversation need to know.

Each hook is a new process, so that is kept in session files. Each line of one is a JSON record, and hooks
that run side by side can all append to it.
"""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from glob import iglob
from itertools import islice
from pathlib import Path

from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs, private
from memwatchd.clients import Client, Event, Json
from memwatchd.hooks.shell import printed_by, written_by
from memwatchd.project.folders import signature
from memwatchd.project.git import find_repository
from memwatchd.project.locate import real_path
from memwatchd.project.names import MARKDOWN_SUFFIXES
from memwatchd.text.shell import Command, commands_in

_MAX_READ_FILES = 200
_MAX_FILE_NAME = 200
_SESSION_KEPT_SECONDS = 14 * 86400


class Call:
    """A call is one event from a client, in the project that it concerns."""

    def __init__(
        self, client: Client, event: Event, dirs: AppDirs, root: Path, *, is_registered: bool = True
    ) -> None:
        self.client = client
        self.event = event
        self.dirs = dirs
        self.root = root
        self.is_registered = is_registered
        """If not, the project is a clone with committed hooks, and none of its files may be changed."""
        self.started = time.monotonic()

    @cached_property
    def commands(self) -> list[Command]:
        """Return the commands that the tool runs, if it is a shell."""
        return commands_in(self.event.command, powershell=self.event.tool == "powershell")

    @cached_property
    def read_files(self) -> list[Path]:
        """Return the real paths of the Markdown files that the tool shows to the agent."""
        if self.event.tool == "read":
            names = list(self.event.paths)
        else:
            printed: list[str] = []
            for command in self.commands:
                printed += printed_by(command)
            names = list(islice(self.expand(printed), _MAX_READ_FILES))
        return [path for path in map(self.resolve, names) if path.suffix.lower() in MARKDOWN_SUFFIXES]

    @cached_property
    def written_files(self) -> list[Path]:
        """Return the real paths of the project's files into which the tool puts text."""
        names = list(self.event.paths) if self.event.tool == "edit" else []
        for command in self.commands:
            names += written_by(command)
        return [path for path in map(self.resolve, names) if path.is_relative_to(self.root)]

    def resolve(self, name: str) -> Path:
        """Return the real path of a file that the tool names."""
        if sys.platform == "win32" and self.event.tool != "powershell":  # Git Bash writes C:\ as /c/.
            name = re.sub(r"^(?:/cygdrive)?/([a-zA-Z])(?:[/\\]|$)", r"\1:/", name)
        return real_path(os.path.join(self.event.folders[0], os.path.expanduser(name)))

    def expand(self, names: Iterable[str]) -> Iterator[str]:
        """Yield each name from a shell command as it is written, and then those that its wildcards match."""
        for written in dict.fromkeys(names):
            name = written.replace("\\", "/")
            yield name
            if any(char in name for char in "*?["):
                yield from iglob(name, root_dir=self.event.folders[0])

    def session_file(self, subject: str) -> Path:
        """Return the file for this conversation's records on a subject."""
        name = f"{self.event.session}.{subject}"
        safe = re.sub(r"[^A-Za-z0-9_.-]", lambda found: f"%{ord(found[0]):x}", name)
        return self.dirs.state / "sessions" / f"s-{safe[-_MAX_FILE_NAME:]}"


def add_record(path: Path, record: Json) -> None:
    path.parent.mkdir(mode=FOLDER_MODE, exist_ok=True)
    with open(path, "ab", opener=private) as file:
        file.write(json.dumps(record).encode() + b"\n")


def read_records(path: Path) -> list[Json]:
    records = []
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # A full disk can leave half a line.
                records.append(json.loads(line))
    return records


def drop_old_sessions(dirs: AppDirs) -> None:
    with suppress(OSError), os.scandir(dirs.state / "sessions") as scan:
        for entry in scan:
            if entry.stat().st_mtime < time.time() - _SESSION_KEPT_SECONDS:
                os.unlink(entry)


def forget_reading(call: Call) -> None:
    """Note that the conversation no longer holds what it read, or the lessons that it was shown."""
    with suppress(OSError):
        call.session_file("reads").unlink(missing_ok=True)
        call.session_file("lessons").unlink(missing_ok=True)


def owe_briefing(call: Call) -> None:
    """Note that a briefing is due, at a moment when the client cannot take one."""
    if call.client.briefs_at_start:
        add_record(call.session_file("unbriefed"), {})
    else:
        call.session_file("briefed").unlink(missing_ok=True)


def claim_briefing(call: Call) -> bool:
    """Return whether this call must give an owed briefing. Of hooks that run side by side, only one must."""
    try:
        if call.client.briefs_at_start:
            call.session_file("unbriefed").unlink()
        else:
            briefed = call.session_file("briefed")
            briefed.parent.mkdir(mode=FOLDER_MODE, exist_ok=True)
            briefed.touch(mode=0o600, exist_ok=False)
    except OSError:
        return False
    return True


def note_head(call: Call) -> None:
    """Note the state of git's HEAD before a command, since a client does not report a quiet commit."""
    add_record(_head_file(call), {"time": time.time(), "state": _head_state(call)})


def started_if_head_moved(call: Call) -> float | None:
    """Return when the command that has just ended was started, if it may have made a commit."""
    records = read_records(_head_file(call))
    _head_file(call).unlink(missing_ok=True)
    if not records or records[-1]["state"] == _head_state(call):
        return None
    return float(records[-1]["time"])


def _head_file(call: Call) -> Path:
    return call.session_file(call.event.call_id or "command")


def _head_state(call: Call) -> str | None:
    """Return a text that changes with every commit, without running git."""
    repository = find_repository(call.root)
    if repository is None:
        return None
    return str([signature(path) for path in repository.traces_of_commits()])
