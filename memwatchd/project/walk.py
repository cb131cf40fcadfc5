"""Walk a project's memory folders for their Markdown files, within limits."""

import os
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.errors import Refused, describe
from memwatchd.base.findings import Finding, skipped
from memwatchd.base.messages import _
from memwatchd.project.folders import NEVER_ENTERED, Folders, is_folder
from memwatchd.project.layout import MemoryFolder
from memwatchd.project.names import is_markdown
from memwatchd.project.project import Project

MAX_DEPTH = 20
MAX_FILES = 10_000
MAX_FOLDERS = 3_000


class WalkedFolder(NamedTuple):
    """A memory folder, or a folder under one."""

    real: Path
    above: tuple[str, ...]
    """The names that lead to it from its memory folder."""
    markdown: list[os.DirEntry[str]]


class Walk:
    """One walk through a project's memory folders. It enters none twice, and none that `is_excluded`."""

    def __init__(self, project: Project, folders: Folders, is_excluded: Callable[[Path], bool]) -> None:
        self._project = project
        self._folders = folders
        self._is_excluded = is_excluded
        self.walked: set[Path] = set()
        """The real paths of the folders that are all memory."""
        self.problems: list[Finding] = []
        """What could not be reached."""

    def through(self, memory_folder: MemoryFolder, files: int) -> list[WalkedFolder]:
        """Return a memory folder and those under it, given how many `files` have been found so far.

        Past the limits, return only the folder itself, if its files fit.
        """
        folders = []
        total = files
        for folder in self._descend(memory_folder):
            folders.append(folder)
            total += len(folder.markdown)
            if total > MAX_FILES or len(self.walked) > MAX_FOLDERS:
                self.walked -= {inner.real for inner in folders[1:]}
                fits = files + len(folders[0].markdown) <= MAX_FILES
                limits = {"files": MAX_FILES, "folders": MAX_FOLDERS}
                code = "too-many-inside" if fits else "too-many"
                self.problems.append(skipped(self._project.name(memory_folder.path), code, **limits))
                return folders[:1] if fits else []
        return folders

    def _descend(self, memory_folder: MemoryFolder) -> Iterator[WalkedFolder]:
        pending: list[tuple[Path, tuple[str, ...]]] = [(memory_folder.path, ())]
        while pending:
            folder, above = pending.pop()
            if (opened := self._open(folder, len(above))) is None:
                continue
            real, entries = opened
            if memory_folder.convention.whole:
                # A link to the root holds much that is not memory.
                if real in self.walked or self._project.root.is_relative_to(real):
                    continue
                self.walked.add(real)
                inner = (e.name for e in entries if is_folder(e) and e.name.lower() not in NEVER_ENTERED)
                pending += [(real / name, (*above, name)) for name in islice(inner, MAX_FOLDERS + 1)]
            markdown = [entry for entry in entries if is_markdown(entry.name) and not is_folder(entry)]
            yield WalkedFolder(real, above, markdown)

    def _open(self, folder: Path, depth: int) -> tuple[Path, list[os.DirEntry[str]]] | None:
        """Return a folder's real path and what it holds, or note why it cannot be read."""
        if self._is_excluded(folder):
            return None
        try:
            if depth > MAX_DEPTH:
                raise Refused(
                    _("is more than {max_depth} folders deep, so it is not guarded", max_depth=MAX_DEPTH)
                )
            real = self._project.confine(folder)
            return real, self._folders.scan(real)
        except FileNotFoundError:
            pass
        except (OSError, Refused) as error:
            self.problems.append(skipped(self._project.name(folder), "refused", reason=describe(error)))
        return None
