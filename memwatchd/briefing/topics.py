"""The files that have no share of their own: listed by name and title, and whole while there is room."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby

from memwatchd.briefing.parts import make_part
from memwatchd.briefing.shares import Claim
from memwatchd.checks import lines_for_agent
from memwatchd.checks.stale.remarks import Remarks
from memwatchd.errors import Error
from memwatchd.history.database import Database
from memwatchd.memory.document import Document
from memwatchd.memory.selection import holds_notes
from memwatchd.project.folders import read_head
from memwatchd.project.listing import MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.reading import read
from memwatchd.text.budget import units
from memwatchd.text.display import excerpt, printable

_TITLE = "===== More notes, to read when their subject comes up ====="
_ESSENTIAL = 1500
_MAX_OPENED = 80
_HEAD_BYTES = 1024
_LEFT_OUT_ROOM = 60
_GENERATED = r"(?i)\b(?:auto-?generated|generated(?: by| at| on|\W*:)|do not edit)|自动生成"


class Topics:
    def __init__(
        self,
        project: Project,
        db: Database | None,
        files: list[MemoryFile],
        show: Callable[[MemoryFile], str],
        stale: Remarks,
    ) -> None:
        self._stale = stale
        self._project = project
        self._db = db
        self._show = show
        # What lies nearest the top of its store is likeliest to matter.
        self._files = sorted(files, key=lambda file: (file.role == "topic", file.name.count("/")))
        self._files[:_MAX_OPENED] = filter(holds_notes, self._files[:_MAX_OPENED])
        self._titles = {file: self._title(file) for file in self._files[:_MAX_OPENED]}

    def __bool__(self) -> bool:
        return bool(self._files)

    def claim(self, limit: int) -> Claim:
        return Claim(units(self._list(self._files, limit)) + 2, _ESSENTIAL)

    def render(self, room: int) -> list[str]:
        """The files that fit whole, and then the list of the rest."""
        pieces, listed = [], list(self._files)
        spare = room - units(self._list(listed, 2 * room))
        for file in self._files[:_MAX_OPENED]:
            if (text := self._whole(file, spare)) and units(text) + 2 <= spare:
                pieces.append(text)
                listed.remove(file)
                room -= units(text) + 2
                spare = room - units(self._list(listed, 2 * room))
        return [*pieces, self._list(listed, room)] if listed else pieces

    def _list(self, files: list[MemoryFile], room: int) -> str:
        """As many names as fit and, with the room that is left, their titles."""
        room -= units(_TITLE) + _LEFT_OUT_ROOM
        named: list[tuple[str, str, MemoryFile]] = []
        folders = set()
        for file in files:
            folder, _, name = self._show(file).rpartition("/")
            cost = units(name) + 3 + (0 if folder in folders else units(folder) + 6)
            if cost > room:
                break
            room -= cost
            folders.add(folder)
            named.append((folder, name, file))
        lines = [_TITLE]
        for folder, group in groupby(sorted(named, key=lambda item: item[0]), key=lambda item: item[0]):
            lines.append(f"In {folder or '.'}/")
            for _, name, file in group:
                title = self._titles.get(file)
                title = f": {title}" if title and units(title) + 2 <= room else ""
                room -= units(title)
                lines.append(f"- {name}{title}")
        more = len(files) - len(named)
        return "\n".join([*lines, *([f"[And {more:,} more, which `recall` searches]"] if more else [])])

    def _title(self, file: MemoryFile) -> str:
        head = read_head(file.path, _HEAD_BYTES)
        head = head if len(head) < _HEAD_BYTES else head[: head.rfind(b"\n") + 1]
        for line in read(self._project, file, data=head).lines:
            key, _, value = line.text.partition(":")
            title = (
                value.strip(" \"'|>-") if line.syntax == "front" and key in ("description", "title") else ""
            )
            if title or line.syntax == "heading":
                return printable(excerpt(title or line.text.strip("# "), 90))
        return ""

    def _whole(self, file: MemoryFile, room: int) -> str | None:
        with suppress(OSError, Error):
            # A character takes at most three bytes for each of its units.
            if file.path.stat().st_size <= 3 * room and _is_by_hand(
                document := read(self._project, file, self._db)
            ):
                part = make_part(self._show(file), document, self._stale)
                return part.render(room) if part.entries and part.claim(room + 1).need <= room else None
        return None


def _is_by_hand(document: Document) -> bool:
    """A script's output says that it is generated, or is mostly lines that repeat."""
    written = [line for line in document.lines if line.syntax != "blank"]
    kept = [line for line in lines_for_agent(document) if line.syntax != "blank"]
    return 2 * len(kept) > len(written) and not any(re.search(_GENERATED, line.text) for line in written[:4])
