"""Tell when a file or a line of memory was written, and how many commits have landed since.

Git knows best, because a clone resets every file's time. Without git, or for text that is not yet
committed, the file's time has to do.
"""

import hashlib
import os
import re
import time
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.errors import Busy
from memwatchd.memory.document import Document
from memwatchd.project.folders import read_head
from memwatchd.project.project import Project
from memwatchd.text.dates import day_of
from memwatchd.text.markdown import Line

DAY = 86400
_MAX_COMMITS = 5000
_MAX_PATHSPECS = 100  # Windows limits the length of a command.
_GIT_SECONDS = 30
_LOG = ("log", f"-{_MAX_COMMITS}", "--no-merges", "--encoding=UTF-8")


class Age(NamedTuple):
    """Says when something was written."""

    written: float
    commits: int = 0
    """How many have landed since."""
    is_exact: bool = True
    """Otherwise it may be older, as in a shallow clone, whose history is cut off."""

    @property
    def day(self) -> str:
        return day_of(self.written)


class Ages:
    """Dates the files of one project. Git is asked when it is first needed, and not after `deadline`."""

    def __init__(self, project: Project, paths: Iterable[Path], deadline: float | None = None) -> None:
        self._root = project.root
        self._repository = project.repository
        self._paths = list(paths)
        self._deadline = deadline
        self._has_given_up = False
        self._blamed: dict[Path, dict[bytes, Age]] = {}

    @property
    def latest(self) -> float:
        """The time of the newest commit, or 0 if there is none."""
        return self._commits[-1][0] if self._commits else 0

    def subjects_since(self, age: Age, count: int) -> list[str]:
        """Return the subjects of the newest commits that have landed since."""
        return [subject for _time, subject in self._commits[::-1][: min(count, age.commits)]]

    def of_day(self, day: str) -> Age:
        """Return the age of what was written on a day such as 2026-03-04."""
        year, month, day_of_month = map(int, day.split("-"))
        # Windows cannot convert times before 1970.
        return self.at(time.mktime((max(year, 1971), month, day_of_month, 23, 59, 59, 0, 0, -1)))

    def at(self, written: float, *, is_exact: bool = True) -> Age:
        """Return the age of what was written at a time."""
        earlier = bisect_right(self._commits, written, key=lambda commit: commit[0])
        return Age(written, len(self._commits) - earlier, is_exact)

    def last_commit(self, path: Path) -> float | None:
        """Return when a file was last committed, without reading it."""
        change = self._changes.get(path)
        return change[0].written if change else None

    def of_file(self, document: Document) -> Age:
        """Return the age of a file's last change."""
        if change := self._changes.get(document.file.path):
            age, blob = change
            if _is_blob(document.data, blob):
                return age
        return self.at(min(document.modified, time.time()), is_exact=not self._has_given_up)

    def of_lines(self, document: Document, lines: Iterable[Line]) -> Age:
        """Return the age of the newest of some lines. The first call for a file runs `git blame`."""
        path = document.file.path
        if path not in self._blamed:
            self._blamed[path] = self._blame(path) if path in self._changes else {}
        saved = document.outline.lines
        ages = []
        for line in lines:
            if line.syntax != "blank":  # The line itself may have been masked, or annotated.
                original = saved[bisect_right(saved, line.start, key=lambda line: line.start) - 1]
                ages.append(self._blamed[path].get(original.raw.strip()))
        known = [age for age in ages if age]
        return max(known) if known and len(known) == len(ages) else self.of_file(document)

    @cached_property
    def _commits(self) -> list[tuple[int, str]]:
        """The time and subject of each of the project's commits, oldest first."""
        scope = []
        if self._repository and self._root != self._repository.top:
            scope.append(self._repository.pathspec(self._root))
        log = self._git(*_LOG, "--format=%at %s", "--", *scope).decode(errors="replace")
        commits = [(int(when), subject) for when, subject in re.findall(r"(?m)^(\d+) (.*)", log)]
        commits.reverse()  # Those of one second keep this order.
        return sorted(commits, key=lambda commit: commit[0])

    @cached_property
    def _changes(self) -> dict[Path, tuple[Age, str]]:
        """The age of each file's last commit, with the name of the blob that it left."""
        if self._repository is None:
            return {}
        top = self._repository.top
        names = {self._repository.name(path): path for path in self._paths if top in path.parents}
        # Git matches a few folders much faster than many files.
        places = sorted({"/".join(name.split("/")[:2]) for name in names})
        if len(places) > _MAX_PATHSPECS:
            places = sorted({name.partition("/")[0] for name in names})[:_MAX_PATHSPECS]
        if not places:
            return {}
        options = ("--format=%x01%H %at", "--raw", "--root", "--no-abbrev", "--no-renames", "-z", "--")
        log = self._git(*_LOG, *options, *(f":(literal){place}" for place in places))
        changes: dict[Path, tuple[Age, str]] = {}
        for record in log.split(b"\x01")[1:]:
            commit, when = record.partition(b"\0")[0].split()
            for blob, name in re.findall(rb" (\w+) [AMT]\0([^\0]+)", record):
                path = names.get(os.fsdecode(name))
                if path and path not in changes:
                    changes[path] = self._of_commit(commit, when), blob.decode()
        return changes

    @cached_property
    def _cut_off(self) -> list[bytes]:
        """The commits at which a shallow clone's history ends."""
        return read_head(self._repository.common / "shallow", 100_000).split() if self._repository else []

    def _of_commit(self, commit: bytes, when: bytes) -> Age:
        return self.at(min(int(when), time.time()), is_exact=commit not in self._cut_off)

    def _blame(self, path: Path) -> dict[bytes, Age]:
        """Return the age of each committed line of a file, by its text."""
        assert self._repository
        name = self._repository.name(path)
        output = self._git("blame", "--porcelain", "-w", "--no-textconv", "HEAD", "--", name)
        commits: dict[bytes, Age] = {}
        ages: dict[bytes, Age] = {}
        for commit, details, text in re.findall(rb"(?ms)^([0-9a-f]{40,}) (.*?)^\t([^\n]*)", output):
            if when := re.search(rb"\nauthor-time (\d+)", details):
                commits[commit] = self._of_commit(commit, when[1])
            if age := commits.get(commit):
                key = text.removeprefix(b"\xef\xbb\xbf").strip()
                ages[key] = max(age, ages.get(key, age))
        return ages

    def _git(self, *arguments: str) -> bytes:
        """Return git's answer, which is empty if git is missing, fails, or there is no time to ask."""
        if self._repository is None:
            return b""
        # A git that hangs must leave time for the work that needs none.
        seconds = _GIT_SECONDS if self._deadline is None else (self._deadline - time.monotonic()) / 3
        if seconds > 0 and not self._has_given_up:
            with suppress(Busy):
                return self._repository.run(*arguments, timeout=seconds) or b""
        self._has_given_up = True
        return b""


def _is_blob(data: bytes, name: str) -> bool:
    """Return whether git would give this name to the data, give or take converted line ends."""
    algorithm = "sha1" if len(name) == 40 else "sha256"
    for form in (data, data.replace(b"\r\n", b"\n")):
        if (
            hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form), usedforsecurity=False).hexdigest()
            == name
        ):
            return True
    return False
