"""The lines that a project's memory holds, for telling text that has moved from text that is lost."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.errors import Busy, Refused
from memwatchd.memory.overlap import note_lines
from memwatchd.project.folders import signature
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project
from memwatchd.rewrite import read_file


class Scope(NamedTuple):
    project: Project
    roles: frozenset[str]
    without: Path | None = None


class Elsewhere:
    """One reading of some files. It serves for many losses, which often come together."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._started = scope, time.time()
        self._hashes: set[int] = set()
        files = Listing(scope.project).files.values()
        paths = [file.path for file in files if file.role in scope.roles and file.path != scope.without]
        for path in paths:
            with suppress(OSError, Busy, Refused):
                self._hashes.update(map(hash, note_lines(read_file(path).data)))
        self._expires = time.time() + 10 * (time.time() - self._started)

    def __contains__(self, line: object) -> bool:
        return hash(line) in self._hashes

    def serves(self, scope: Scope, path: Path) -> bool:
        """Whether it was made after `path` lost its text, and so lately that another would be waste."""
        changed = next(filter(None, map(signature, (path, *path.parents))))[3] / 1e9
        return scope == self._scope and changed < self._started <= time.time() < self._expires
