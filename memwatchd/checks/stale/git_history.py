"""What the check asks git. Only objects are read: no filter, textconv or diff driver is ever run."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memwatchd.base.errors import Busy
from memwatchd.base.messages import _
from memwatchd.project.git import Repository
from memwatchd.project.project import Project

SHORT = 7
"""How much of a commit's id is shown."""
MAX_COMMITS = 20_000
MAX_FILE_BYTES = 1_000_000
_BATCH_BYTES = 4_000_000
_PATHS_A_CALL = 100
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
    """The deadline has passed."""


class Change(NamedTuple):
    """Of one path. `old` and `new` are objects, and None where the path did not exist."""

    commit: str
    path: str
    old: str | None
    new: str | None


def require_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise OutOfTime(_("the project is large, and only part of it has been read"))


def why_silent(project: Project) -> str | None:
    """Why this project's notes cannot be checked against its code, if they cannot."""
    repository = project.repository
    if repository is None:
        return _("it is not in a git repository")
    if _is_shallow(repository):
        return _("it is a shallow clone; `git fetch --unshallow` gets the history")
    if GitHistory.open(project, float("inf")) is None:
        return _("git is not installed, cannot read the repository, or has no commit yet")
    return None


def _is_shallow(repository: Repository) -> bool:
    return os.path.lexists(repository.common / "shallow")


class GitHistory:
    """The commits up to `head`. Every question raises `OutOfTime` once the deadline has passed."""

    def __init__(self, repository: Repository, head: str, deadline: float) -> None:
        self.repository = repository
        self.head = head
        self._deadline = deadline

    @classmethod
    def open(cls, project: Project, deadline: float) -> "GitHistory | None":
        repository = project.repository
        if repository is None or _is_shallow(repository):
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
        return f"{commit}..{self.head}" if commit else self.head

    def has(self, commit: str) -> bool:
        return self._run("cat-file", "-e", f"{commit}^{{tree}}") is not None

    def follows(self, commit: str) -> bool:
        return commit == self.head or self._run("merge-base", "--is-ancestor", commit, self.head) is not None

    def commits_since(self, commit: str) -> list[str]:
        return self._text("rev-list", f"-{MAX_COMMITS}", self._since(commit), "--").split()

    def head_at(self, when: float) -> str | None:
        """The newest commit of the main line that had been made by then."""
        return (
            self._text("rev-list", "-1", "--first-parent", f"--before=@{int(when)} +0000", self.head, "--")
            or None
        )

    def tree(self) -> Iterator[tuple[str, str, str]]:
        """The mode, object and path of each file and folder at the head."""
        for entry in _fields(self._run("ls-tree", "-r", "-t", "-z", self.head)):
            about, _, path = entry.partition("\t")
            yield about[:6], about.rpartition(" ")[2], path

    def removals(self, since: str | None) -> list[Change]:
        """Of files and folders, newest first. A move is a removal too."""
        # With a filter on the changes, a limit would count only the commits that pass it.
        commits = self._run("rev-list", f"-{MAX_COMMITS}", self._since(since), "--")
        options = (_WITH_MERGES, "-t", "--diff-filter=D", "--no-walk=unsorted", "--stdin", "--")
        changes = _changes(self._run(*_LOG, *options, stdin=commits)) if commits else []
        return [change for change in changes if change.new is None]

    def versions(self, paths: Sequence[str], since: str | None) -> list[Change]:
        """The changes to some files. Those of each file are oldest first."""
        changes = []
        for at in range(0, len(paths), _PATHS_A_CALL):
            names = [f":(literal){path}" for path in paths[at : at + _PATHS_A_CALL]]
            changes += _changes(
                self._run(*_LOG, _WITH_MERGES, f"-{MAX_COMMITS}", self._since(since), "--", *names)
            )
        return changes[::-1]

    def difference(self, before: str, after: str) -> list[Change]:
        return _changes(self._run("diff-tree", *_RAW, "-r", "--no-renames", before, after, "--"), after)

    def renames(self, commit: str) -> dict[str, str]:
        """The new path of each file that a commit moved. All empty files are alike, so they have none."""
        options = ("diff-tree", *_RAW, "-r", "--diff-filter=R", "-l1000", f"{commit}^", commit)
        # Likeness needs the files' content, which a partial clone may lack.
        fields = _fields(self._run(*options, "-M") or self._run(*options, "-M100%"))
        moves = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        return {old: new for about, old, new in moves if about.split()[2] not in _EMPTY_BLOBS}

    def held(self, commit: str, paths: Sequence[str]) -> list[str]:
        """Those of the files and folders that the commit has."""
        names = [f":(literal){path}" for path in paths[:_PATHS_A_CALL]]
        found = set(_fields(self._run("ls-tree", "-t", "-z", "--name-only", commit, "--", *names)))
        return [path for path in paths if path in found]

    def ignored(self, paths: Iterable[str]) -> set[str]:
        names = b"".join(os.fsencode(f"./{path}\0") for path in paths)
        output = self._run("check-ignore", "--no-index", "-z", "--stdin", stdin=names) if names else None
        return {name.removeprefix("./") for name in _fields(output)}

    def read(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Each blob with its content, in order, but for the large ones and those that the clone lacks."""
        names = "".join(f"{blob}\n" for blob in dict.fromkeys(blobs)).encode()
        listed = self._run("cat-file", "--batch-check", "--buffer", stdin=names) if names else None
        batch, total = [], 0
        for blob, kind, *size in map(bytes.split, (listed or b"").splitlines()):
            if kind == b"blob" and int(size[0]) <= MAX_FILE_BYTES:
                batch.append(blob)
                total += int(size[0])
            if total > _BATCH_BYTES:
                yield from self._contents(batch)
                batch, total = [], 0
        yield from self._contents(batch) if batch else ()

    def _contents(self, blobs: list[bytes]) -> Iterator[tuple[str, bytes]]:
        output, at = self._run("cat-file", "--batch", "--buffer", stdin=b"\n".join(blobs) + b"\n") or b"", 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            blob, _, size = output[at:start].split()
            at = start + int(size) + 1
            yield blob.decode(), output[start : at - 1]


def _fields(output: bytes | None) -> list[str]:
    return (output or b"").decode(errors="replace").split("\0")[:-1]


def _changes(output: bytes | None, commit: str = "") -> list[Change]:
    changes, fields = [], iter(_fields(output))
    for field in map(str.strip, fields):
        if field.startswith(":"):
            parents = field.count(":")  # Each has a mode and an object, and so has the result.
            old, *_, new = (name if name.strip("0") else None for name in field.split()[parents + 1 : -1])
            changes.append(Change(commit, next(fields), old, new))
        elif field:
            commit = field
    return changes
