"""This module puts a scan's questions to git.

Only objects are read: no filter, textconv or diff driver is ever run.
"""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from memwatchd.base.errors import Busy
from memwatchd.base.messages import _
from memwatchd.project.git import Repository
from memwatchd.project.project import Project

SHORT_ID = 7
"""How much of a commit's id is shown."""
_MAX_COMMITS = 20_000
MAX_FILE_BYTES = 1_000_000
_BATCH_BYTES = 4_000_000
_PATHS_A_CALL = 100
_FOLDER_MODE = "040000"
_LINK_MODE = "120000"
_SUBMODULE_MODE = "160000"
# In SHA-1 and in SHA-256.
_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
# Each of these overrides a setting that would change the output, or name a program.
_RAW = ("--raw", "-z", "--no-abbrev", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_LOG = (
    "log",
    *_RAW,
    "--format=%H",
    "--encoding=UTF-8",
    "--no-color",
    "--root",
    "--no-renames",
    "--no-follow",
)
_WITH_MERGES = "-c"  # Only what a merge did itself, and none of its parents.


class OutOfTime(Busy):
    """The scan's deadline has passed."""


class FileChange(NamedTuple):
    """This is what a commit did to one path. `old` and `new` are objects, or None where there was none."""

    commit: str
    path: str
    old: str | None
    new: str | None


def require_time(deadline: float) -> None:
    """Raise `OutOfTime` if the deadline, on the monotonic clock, has passed."""
    if time.monotonic() > deadline:
        raise OutOfTime(_("the project is large, and only part of it has been read"))


def is_shallow(repository: Repository) -> bool:
    """Tell whether a clone lacks its older commits."""
    return os.path.lexists(repository.common / "shallow")


class GitHistory:
    """This answers questions about the commits up to `head`, or raises `OutOfTime` after the deadline."""

    def __init__(self, repository: Repository, head: str, deadline: float) -> None:
        self.repository = repository
        self.head = head
        self._deadline = deadline

    @classmethod
    def open(cls, project: Project, deadline: float) -> "GitHistory | None":
        """Return the history up to a project's HEAD, or None if git does not have all of it."""
        repository = project.repository
        if repository is None or is_shallow(repository):
            return None
        head = repository.run("rev-parse", "--verify", "--quiet", "HEAD^{commit}")
        return cls(repository, head.decode().strip(), deadline) if head else None

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        require_time(self._deadline)
        # For a git so old that it would fetch what a partial clone lacks, whatever it is told.
        return self.repository.run("-c", "protocol.allow=never", *arguments, stdin=stdin)

    def _text(self, *arguments: str) -> str:
        return (self._run(*arguments) or b"").decode().strip()

    def _since(self, commit: str | None) -> str:
        """Return git's name for the commits after this one, or for all of them."""
        return f"{commit}..{self.head}" if commit else self.head

    def has(self, commit: str) -> bool:
        """Tell whether git still has a commit's files."""
        return self._run("cat-file", "-e", f"{commit}^{{tree}}") is not None

    def follows(self, commit: str) -> bool:
        """Tell whether the head is this commit, or descends from it."""
        return commit == self.head or self._run("merge-base", "--is-ancestor", commit, self.head) is not None

    def commits_since(self, commit: str) -> list[str]:
        """Return the commits that the head has and this commit lacks, newest first."""
        return self._text("rev-list", f"-{_MAX_COMMITS}", self._since(commit), "--").split()

    def head_at(self, when: float) -> str | None:
        """Return the newest commit of the main line that had been made by then."""
        before = f"--before=@{int(when)} +0000"
        return self._text("rev-list", "-1", "--first-parent", before, self.head, "--") or None

    def tree(self) -> Iterator[tuple[str, str, str]]:
        """Yield the mode, object and path of each file and folder at the head."""
        for entry in _fields(self._run("ls-tree", "-r", "-t", "-z", self.head)):
            about, _tab, path = entry.partition("\t")
            yield about[:6], about.rpartition(" ")[2], path

    def removals(self, since: str | None) -> list[FileChange]:
        """Return the removals of files and folders, newest first. A move is a removal too."""
        # With a filter on the changes, a limit would count only the commits that pass it.
        commits = self._run("rev-list", f"-{_MAX_COMMITS}", self._since(since), "--")
        options = (_WITH_MERGES, "-t", "--diff-filter=D", "--no-walk=unsorted", "--stdin", "--")
        changes = _changes(self._run(*_LOG, *options, stdin=commits)) if commits else []
        return [change for change in changes if change.new is None]

    def versions(self, paths: Sequence[str], since: str | None) -> list[FileChange]:
        """Return the changes to some files. Those of each file are oldest first."""
        changes = []
        for at in range(0, len(paths), _PATHS_A_CALL):
            names = [f":(literal){path}" for path in paths[at : at + _PATHS_A_CALL]]
            changes += _changes(
                self._run(*_LOG, _WITH_MERGES, f"-{_MAX_COMMITS}", self._since(since), "--", *names)
            )
        return changes[::-1]

    def difference(self, before: str, after: str) -> list[FileChange]:
        """Return the files that differ between two commits."""
        return _changes(self._run("diff-tree", *_RAW, "-r", "--no-renames", before, after, "--"), after)

    def renames(self, commit: str) -> dict[str, str]:
        """Return the new path of each file that a commit moved, except empty ones, which are all alike."""
        options = ("diff-tree", *_RAW, "-r", "--diff-filter=R", "-l1000", f"{commit}^", commit)
        # Likeness needs the files' content, which a partial clone may lack.
        fields = _fields(self._run(*options, "-M") or self._run(*options, "-M100%"))
        moves = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        return {old: new for about, old, new in moves if about.split()[2] not in _EMPTY_BLOBS}

    def existing(self, commit: str, paths: Sequence[str]) -> list[str]:
        """Return those of the files and folders that the commit has."""
        names = [f":(literal){path}" for path in paths[:_PATHS_A_CALL]]
        found = set(_fields(self._run("ls-tree", "-t", "-z", "--name-only", commit, "--", *names)))
        return [path for path in paths if path in found]

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return those of the paths that git has been told to ignore."""
        names = b"".join(os.fsencode(f"./{path}\0") for path in paths)
        output = self._run("check-ignore", "--no-index", "-z", "--stdin", stdin=names) if names else None
        return {name.removeprefix("./") for name in _fields(output)}

    def read(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each blob with its content, in order, except large ones and those that the clone lacks."""
        names = "".join(f"{blob}\n" for blob in dict.fromkeys(blobs)).encode()
        listed = self._run("cat-file", "--batch-check", "--buffer", stdin=names) if names else None
        batch: list[bytes] = []
        total = 0
        for blob, kind, *size in map(bytes.split, (listed or b"").splitlines()):
            if kind == b"blob" and int(size[0]) <= MAX_FILE_BYTES:
                batch.append(blob)
                total += int(size[0])
            if total > _BATCH_BYTES:
                yield from self._contents(batch)
                batch = []
                total = 0
        if batch:
            yield from self._contents(batch)

    def _contents(self, blobs: list[bytes]) -> Iterator[tuple[str, bytes]]:
        output = self._run("cat-file", "--batch", "--buffer", stdin=b"\n".join(blobs) + b"\n") or b""
        at = 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            blob, _kind, size = output[at:start].split()
            at = start + int(size) + 1
            yield blob.decode(), output[start : at - 1]


class HeadTree:
    """This holds the files and folders of the newest commit."""

    def __init__(self, history: GitHistory) -> None:
        self.blobs: dict[str, str] = {}
        """The object of each plain file, by its path."""
        self._by_name: dict[str, list[str]] = {}
        self._links_and_submodules: set[str] = set()
        for mode, blob, path in history.tree():
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)
            if mode in (_LINK_MODE, _SUBMODULE_MODE):
                self._links_and_submodules.add(path)
            elif mode != _FOLDER_MODE:
                self.blobs[path] = blob

    def named(self, name: str) -> list[str]:
        """Return the paths that end in this file or folder name."""
        return self._by_name.get(name, [])

    def may_have(self, path: str) -> bool:
        """Tell whether a path is there, or lies where git cannot see: beyond a link, or in a submodule."""
        if path in self.named(path.rpartition("/")[2]):
            return True
        return any(str(parent) in self._links_and_submodules for parent in PurePosixPath(path).parents)


def _fields(output: bytes | None) -> list[str]:
    """Split output in which a NUL ends each field."""
    return (output or b"").decode(errors="replace").split("\0")[:-1]


def _changes(output: bytes | None, commit: str = "") -> list[FileChange]:
    """Parse git's `--raw` output. A log names each commit itself; for a diff, pass `commit`."""
    changes = []
    fields = iter(_fields(output))
    for field in map(str.strip, fields):
        if field.startswith(":"):
            # A colon for each parent, then the modes and then the objects of the parents and the result.
            objects = field.split()[field.count(":") + 1 : -1]
            changes.append(FileChange(commit, next(fields), _object(objects[0]), _object(objects[-1])))
        elif field:
            commit = field
    return changes


def _object(name: str) -> str | None:
    """Return an object's id, or None for the zeros that git prints where there is no file."""
    return name if name.strip("0") else None
