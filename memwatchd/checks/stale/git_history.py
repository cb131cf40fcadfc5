"""This module puts a scan's questions to git.

No filter, textconv or diff driver is ever run.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from memwatchd.base.errors import Busy
from memwatchd.base.messages import _
from memwatchd.project.git import GitFailed, Repository, find_repository, split_fields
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
# Notes and agents' settings change as a matter of course, and are not the work that a note tells of.
_WORK = (".", ":(exclude,icase)*.md", ":(exclude).memwatchd.toml", ":(exclude).claude", ":(exclude).mcp.json")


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
        if repository is None or repository.is_shallow:
            return None
        head = repository.commit_of("HEAD")
        return cls(repository, head, deadline) if head else None

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        require_time(self._deadline)
        # For a git so old that it would fetch what a partial clone lacks, whatever it is told.
        return self.repository.run("-c", "protocol.allow=never", *arguments, stdin=stdin)

    def _text(self, *arguments: str) -> str:
        return (self._run(*arguments) or b"").decode(errors="replace").strip()

    @cached_property
    def head_tree(self) -> "HeadTree":
        """The files and folders at the head."""
        return HeadTree(self)

    def _since(self, commit: str | None) -> str:
        """Return git's name for the commits after this one, or for all of them."""
        return f"{commit}..{self.head}" if commit else self.head

    def has(self, commit: str) -> bool:
        """Tell whether git still has a commit's files."""
        return self._run("cat-file", "-e", f"{commit}^{{tree}}") is not None

    def follows(self, commit: str) -> bool:
        """Tell whether the head is this commit, or descends from it."""
        return self.is_ancestor(commit, self.head)

    def is_ancestor(self, commit: str, other: str) -> bool:
        """Tell whether the other commit is this one, or descends from it."""
        return commit == other or self._run("merge-base", "--is-ancestor", commit, other) is not None

    def commit_named(self, name: str) -> str | None:
        """Return the commit that a short id stands for, if there is just one."""
        answer = self._run("cat-file", "--batch-check", stdin=f"{name}\n".encode()) or b""
        return answer.split()[0].decode() if b" commit " in answer else None

    def refs(self) -> dict[str, str]:
        """Return the commit of each branch, remote branch and stash, by its full name."""
        options = ("--format=%(refname) %(objectname)", "refs/heads", "refs/remotes", "refs/stash")
        return dict(re.findall(r"(?m)^(.+) (\w+)$", self._text("for-each-ref", *options)))

    def subjects(self, earlier: str, tip: str) -> list[tuple[str, str]]:
        """Return each commit that `tip` has and `earlier` lacks, with its subject, oldest first."""
        options = (f"-{_MAX_COMMITS}", "--format=%H %s", "--encoding=UTF-8", tip, "--not", earlier, "--")
        return re.findall(r"(?m)^(\w+) (.*)", self._text("log", *options))[::-1]

    def first_change(self, earlier: str, path: str | None) -> str | None:
        """Return the first commit after `earlier` to change a path of this ending, or else any work."""
        names = _WORK if path is None else (f":(glob)**/{path.strip('/')}", f":(glob)**/{path.strip('/')}/**")
        commits = self._text(
            "rev-list", f"-{_MAX_COMMITS}", self.head, "--not", earlier, "--", *names
        ).split()
        return commits[-1] if commits else None

    def fast_forwards(self, branch: str) -> set[str]:
        """Return the commits at which a branch was merged here without a merge commit."""
        return set(
            re.findall(rf"(?m)^(\w+) merge (?:origin/)?{re.escape(branch)}: Fast-forward", self._reflog)
        )

    def was_made_here(self, commit: str) -> bool:
        """Tell whether a commit was made in this working tree, and did not come from another clone."""
        return f"{commit} commit" in self._reflog

    @cached_property
    def _reflog(self) -> str:
        """Each commit that HEAD has been at, with what brought it there."""
        return self._text("log", "--walk-reflogs", f"-{_MAX_COMMITS}", "--format=%H %gs", "HEAD", "--")

    def has_unpushed(self, commits: list[str], as_of: str) -> bool:
        """Tell whether no remote has one of these commits, or any that a branch had when `as_of` was made."""
        if self._text("rev-list", "-1", *commits, "--not", "--remotes", "--"):
            return True
        made = self._text("log", "-1", "--format=%ct", as_of, "--")
        return bool(
            self._text("rev-list", "-1", f"--before=@{made} +0000", "--branches", "--not", "--remotes")
        )

    def was_pushed_since(self, when: float) -> bool:
        """Tell whether anything has been pushed from this clone since a time."""
        options = ("--walk-reflogs", "--date=unix", "--format=%gd %gs", "--remotes", "--")
        pushes = re.findall(r"@\{(\d+)\} update by push", self._text("log", *options))
        return any(int(pushed) >= int(when) for pushed in pushes)

    def has_uncommitted_work(self) -> bool:
        """Tell whether any working tree of the repository may differ from its commit in more than notes."""
        repository = self.repository
        question = ("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty", "--")
        for top in {repository.top, repository.main_top, *repository.linked_worktrees()}:
            tree = GitHistory(find_repository(top) or repository, self.head, self._deadline)
            if tree._run_without_filters(*question, *_WORK) != b"":
                return True
        return False

    def blame(self, path: str, content: bytes, numbers: list[int]) -> list[tuple[int, str]]:
        """Return the commit that added each of these lines of a file's present content, if one has."""
        if path not in self.head_tree.blobs:
            return []
        ranges = [f"-L{number},{number}" for number in numbers if number <= content.count(b"\n") + 1]
        options = ("--porcelain", "-w", "--no-textconv", "--no-ignore-revs-file", "--contents", "-", *ranges)
        output = self._run_without_filters("blame", *options, "--", path, stdin=content) or b""
        found = re.findall(rb"(?m)^([0-9a-f]{40,}) \d+ (\d+)", output)
        return [(int(number), commit.decode()) for commit, number in found if commit.strip(b"0")]

    def _run_without_filters(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        """Run a command that reads the working tree, with each filter in git's settings switched off."""
        settings = split_fields(self._run("config", "-z", "--name-only", "--get-regexp", r"^filter\."))
        if any("=" in name or "\ufffd" in name for name in settings):  # `-c` cannot name such a setting.
            return None
        return self._run(*(word for name in settings for word in ("-c", f"{name}=")), *arguments, stdin=stdin)

    def commits_since(self, commit: str) -> list[str]:
        """Return the commits that the head has and this commit lacks, newest first."""
        return self._text("rev-list", f"-{_MAX_COMMITS}", self._since(commit), "--").split()

    def head_at(self, when: float) -> str | None:
        """Return the newest commit of the main line that had been made by then."""
        before = f"--before=@{int(when)} +0000"
        return self._text("rev-list", "-1", "--first-parent", before, self.head, "--") or None

    def tree(self) -> Iterator[tuple[str, str, str]]:
        """Yield the mode, object and path of each file and folder at the head."""
        for entry in split_fields(self._run("ls-tree", "-r", "-t", "-z", self.head)):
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
        output = None
        with suppress(GitFailed):
            output = self._run(*options, "-M")
        fields = split_fields(output or self._run(*options, "-M100%"))
        moves = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        return {old: new for about, old, new in moves if about.split()[2] not in _EMPTY_BLOBS}

    def existing(self, commit: str, paths: Sequence[str]) -> list[str]:
        """Return those of the files and folders that the commit has."""
        names = [f":(literal){path}" for path in paths[:_PATHS_A_CALL]]
        found = set(split_fields(self._run("ls-tree", "-t", "-z", "--name-only", commit, "--", *names)))
        return [path for path in paths if path in found]

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return those of the paths that git has been told to ignore."""
        names = b"".join(os.fsencode(f"./{path}\0") for path in paths)
        output = self._run("check-ignore", "--no-index", "-z", "--stdin", stdin=names) if names else None
        return {name.removeprefix("./") for name in split_fields(output)}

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
        """Tell whether a path is there, or lies where git cannot see."""
        return path in self.named(path.rpartition("/")[2]) or self.is_out_of_sight(path)

    def is_out_of_sight(self, path: str) -> bool:
        """Tell whether a path lies beyond a link, or in a submodule."""
        return any(str(parent) in self._links_and_submodules for parent in PurePosixPath(path).parents)


def _changes(output: bytes | None, commit: str = "") -> list[FileChange]:
    """Parse git's `--raw` output. A log names each commit itself; for a diff, pass `commit`."""
    changes = []
    fields = iter(split_fields(output))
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
