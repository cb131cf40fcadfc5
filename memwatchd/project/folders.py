"""Read folders once each, match patterns in them, and notice a change without reading again."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from memwatchd.base.errors import Refused
from memwatchd.base.messages import _
from memwatchd.project.names import is_markdown, key_of_name

Signature = tuple[int, int, int, int] | None

NEVER_ENTERED = frozenset({".git", "node_modules", ".venv", "__pycache__"})
_HEAD_BYTES = 4096
_SECOND = 10**9
_MAX_GLOB_FOLDERS = 300


def signature(path: str | Path) -> Signature:
    """Return a value that changes whenever a file, or a folder's list of names, does. None if missing."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def stable_signature(found: Signature) -> list[int] | None:
    """Return a signature for a cache to keep, or [] if the file is so new that a write might not show."""
    if found is None:
        return None
    modified = found[2]
    tick = _SECOND // 50 if modified % _SECOND else 2 * _SECOND  # Some file systems keep no fractions.
    return [] if abs(time.time_ns() - modified) < tick else list(found)


def stable_state(paths: Iterable[Path | str], *more: object) -> str | None:
    """Return a key that stays the same until one of the files changes. None if one is too new to tell."""
    signatures = [stable_signature(signature(path)) for path in paths]
    return None if [] in signatures else repr((signatures, more))


class Folders:
    """One reading of some folders, each of which is listed only once."""

    def __init__(self) -> None:
        self.seen: dict[Path, Signature] = {}
        """Every folder and file that was read, as it was just before."""
        self._entries: dict[Path, list[os.DirEntry[str]]] = {}
        self._subfolders: dict[Path, dict[str, str]] = {}

    def scan(self, folder: Path) -> list[os.DirEntry[str]]:
        """Return what a folder holds, by name. Raises `OSError`."""
        if (entries := self._entries.get(folder)) is None:
            self.seen[folder] = signature(folder)
            with os.scandir(folder) as scan:
                entries = self._entries[folder] = sorted(scan, key=lambda entry: entry.name)
        return entries

    def entries(self, folder: Path) -> list[os.DirEntry[str]]:
        """Return what a folder holds, or nothing if it cannot be read."""
        try:
            return self.scan(folder)
        except OSError:
            return []

    def markdown(self, folder: Path) -> list[str]:
        """Return the names of a folder's Markdown files."""
        return [entry.name for entry in self.entries(folder) if is_markdown(entry.name)]

    def subfolders(self, folder: Path) -> dict[str, str]:
        """Return the names of a folder's subfolders, each with its `key_of_name`."""
        if (found := self._subfolders.get(folder)) is None:
            names = (e.name for e in self.entries(folder) if e.name not in NEVER_ENTERED and is_folder(e))
            found = self._subfolders[folder] = {name: key_of_name(name) for name in names}
        return found

    def child(self, folder: Path, name: str) -> Path | None:
        """Return what the folder holds under this name, in any letter case."""
        names = [entry.name for entry in self.entries(folder) if entry.name.lower() == name.lower()]
        if not names:
            return None
        return folder / (name if name in names else names[0])

    def forget(self) -> dict[Path, Signature]:
        """Free what has been read, and return `seen`."""
        self._entries.clear()
        self._subfolders.clear()
        return self.seen

    def head(self, path: Path, size: int = _HEAD_BYTES) -> bytes:
        """Return the start of a file."""
        self.seen[path] = signature(path)
        return read_head(path, size)


class Glob:
    """A pattern of `exclude` or `[roles]`, in which `*` stays within a folder and `**` crosses folders.

    Letter case does not matter, and a pattern that names a folder takes all that is under it.
    """

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self._parts = [part for part in pattern.lower().split("/") if part not in ("", ".")]

    def matches(self, name: str) -> bool:
        reached = self._past_wildcards({0})
        for part in filter(None, name.split("/")):
            reached = self._step(reached, part)
        return len(self._parts) in reached

    def expand(self, folders: Folders, root: Path) -> Iterator[Path]:
        """Yield the Markdown files that match. Raises `Refused` rather than search a whole source tree."""
        pending = deque([(root, self._past_wildcards({0}))])
        for _folder in range(_MAX_GLOB_FOLDERS):
            if not pending:
                return
            folder, reached = pending.popleft()
            subfolders = folders.subfolders(folder)
            for entry in folders.entries(folder):
                if entry.name in subfolders:
                    if further := self._step(reached, entry.name):
                        pending.append((folder / entry.name, further))
                elif is_markdown(entry.name) and len(self._parts) in self._step(reached, entry.name):
                    yield folder / entry.name
        if pending:
            raise Refused(_("reaches more than {max_folders} folders", max_folders=_MAX_GLOB_FOLDERS))

    def _step(self, reached: set[int], name: str) -> set[int]:
        """Return how many parts of the pattern can have been matched after one more name."""
        name = name.lower()
        after = set()
        for count in reached:
            if count == len(self._parts) or self._parts[count] == "**":
                after.add(count)
            elif name == self._parts[count] or fnmatchcase(name, self._parts[count]):
                after.add(count + 1)
        return self._past_wildcards(after)

    def _past_wildcards(self, reached: set[int]) -> set[int]:
        """Add the counts at which a `**` has matched nothing."""
        for count, part in enumerate(self._parts):
            if part == "**" and count in reached:
                reached.add(count + 1)
        return reached


def is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that loops.
        return False


def read_head(path: Path, size: int) -> bytes:
    """Return the start of a plain file. Anything else, such as a pipe that would block, is empty."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(size)
    except OSError:
        pass
    return b""
