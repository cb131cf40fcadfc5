"""Ask git about a project without changing anything in it."""

import os
import re
import time
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memwatchd.base.errors import Busy, describe
from memwatchd.base.messages import _
from memwatchd.project.folders import stable_state

if TYPE_CHECKING:
    from subprocess import CompletedProcess

_OPERATIONS = {
    "rebase-merge": _("a rebase"),
    "rebase-apply": _("a rebase"),
    "MERGE_HEAD": _("a merge"),
    "CHERRY_PICK_HEAD": _("a cherry-pick"),
    "REVERT_HEAD": _("a revert"),
    "sequencer": _("a cherry-pick or revert"),
    "BISECT_LOG": _("a bisect"),
}
_SETTLE_SECONDS = 1.0
_CACHED_ANSWERS = 256
# A repository's own settings can name programs for these to run.
_NO_HELPERS = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false")
# A git hook that runs us passes these on, and they would point git at another repository.
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_ANSWER_SECONDS = 30
_FATAL_STATUS = 126
_REASON_CHARACTERS = 200
_REMARK = rb"warning: |hint: |Use '--' |'git <command> |\s*$"
# Git exits with one status for all that is fatal. These are answers, and any other message is a failure.
_NO_SUCH_THING = (
    rb"(?i)does not exist|exists on disk, but not in|but not at stage"
    rb"|(?:invalid|not a valid) (?:object|commit)"
    rb"|(?:unknown|bad|invalid) revision|bad object [0-9a-f]{40}|does not have any commits|no such section"
    rb"|beyond a symbolic link|is in submodule|promisor remote|transport '\w+' not allowed"
)


class GitFailed(Busy):
    """Git is there but gave no answer, which is therefore unknown. It must never be taken for a no."""

    def __init__(self, reason: str, retry_in: float = 5) -> None:
        super().__init__(_("git fails ({reason})", reason=reason), retry_in)


class Repository(NamedTuple):
    """One working tree. `private` and `common` differ only in a linked worktree."""

    top: Path
    private: Path
    common: Path

    def run(self, *arguments: str | Path, stdin: bytes = b"", timeout: float | None = None) -> bytes | None:
        """Return git's output, or None if git says no or is not installed. Raises `GitFailed` if it fails."""
        try:
            done = self._start(arguments, stdin, timeout)
            if done.returncode == 0:
                return done.stdout
            complaints = [line for line in done.stderr.splitlines() if not re.match(_REMARK, line)]
            if complaints and all(re.search(_NO_SUCH_THING, line) for line in complaints):
                return None
            # Many of git's commands say no by their exit status alone, and so could a broken git.
            is_silent_no = not complaints and 0 < done.returncode < _FATAL_STATUS
            if is_silent_no and self._start(("rev-parse", "--git-dir"), b"", timeout).returncode == 0:
                return None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise GitFailed(describe(error)) from None
        reason = complaints[0].decode(errors="replace")[:_REASON_CHARACTERS] if complaints else ""
        raise GitFailed(reason or _("exit status {returncode}", returncode=done.returncode))

    def _start(
        self, arguments: tuple[str | Path, ...], stdin: bytes, timeout: float | None
    ) -> "CompletedProcess[bytes]":
        """Run git to its end, with its messages in English."""
        # The hook before a tool call finds the repository but never runs git, and cannot afford these.
        from subprocess import TimeoutExpired

        from memwatchd.base.programs import run_program

        environment = {name: value for name, value in os.environ.items() if name not in _LOCATING}
        environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LANGUAGE": "C"}
        command: list[str | Path] = ["git", *_NO_HELPERS, "-C", self.top, *arguments]
        try:
            return run_program(command, env=environment, stdin=stdin, timeout=timeout or _ANSWER_SECONDS)
        except TimeoutExpired:
            raise GitFailed(_("it is not answering"), retry_in=300) from None

    def name(self, path: Path) -> str:
        return path.relative_to(self.top).as_posix()

    def pathspec(self, path: Path) -> str:
        return f":(literal){self.name(path)}"

    def commit_of(self, ref: str) -> str | None:
        """Return the id of the commit that a name stands for, if it stands for one."""
        if ref.startswith("-"):
            return None
        commit = self.run("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        return commit.decode().strip() if commit else None

    def content(self, path: Path, commit: str = "HEAD") -> bytes | None:
        return self.run("cat-file", "blob", f"{commit}:{self.name(path)}")

    def is_committed(self, path: Path, data: bytes, commit: str = "HEAD") -> bool:
        """Return whether the commit, or the index for "", holds `data`, give or take converted line ends."""
        blob = self.content(path, commit)
        return blob is not None and blob.replace(b"\r\n", b"\n") == data.replace(b"\r\n", b"\n")

    def has_blob(self, data: bytes) -> bool:
        """Return whether any commit or stash has, or had, a file with this content."""
        for form in {data, data.replace(b"\r\n", b"\n")}:
            name = self.run("hash-object", "--stdin", stdin=form)
            if name and self.run("cat-file", "-e", name.decode().strip()) is not None:
                return True
        return False

    def is_tracked(self, path: Path) -> bool:
        return bool(self._ask_about(path, "ls-files", "--", self.pathspec(path)))

    def is_ignored(self, path: Path) -> bool:
        """Return whether `git add .` would pass over the file, which it never does with a tracked one."""
        return self._ask_about(path, "check-ignore", "--quiet", "--", f"./{self.name(path)}") is not None

    def _ask_about(self, path: Path, *question: str) -> bytes | None:
        """Ask git about a path. The answer is reused for a minute, unless a file that bears on it changes."""
        folders = (folder for folder in path.parents if folder.is_relative_to(self.top))
        sources = [self.private / "index", self.common / "config", self.common / "info" / "exclude"]
        state = stable_state([*sources, *(folder / ".gitignore" for folder in folders)])
        if state is None:
            return self.run(*question)
        return _cached_run(self, question, state, time.monotonic() // 60)

    def require_idle(self) -> None:
        """Raise `Busy` while git is in the middle of something."""
        for name, operation in _OPERATIONS.items():
            if os.path.lexists(os.path.join(self.private, name)):
                raise Busy(_("git is in the middle of {operation}", operation=operation))
        self._require_no_reftable_operation()
        if os.path.lexists(lock := self.private / "index.lock"):
            raise Busy(_("git is at work; if it has crashed, delete {lock}", lock=lock))

    def _require_no_reftable_operation(self) -> None:
        """Look for the two marks that a reftable keeps in its database. Git writes MERGE_MSG with either."""
        if not (os.path.lexists(self.private / "MERGE_MSG") and os.path.isdir(self.common / "reftable")):
            return
        marks = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
        answer = self.run("cat-file", "--batch-check", stdin="\n".join(marks).encode() + b"\n")
        if answer is None:  # There is no git to ask.
            raise Busy(_("git seems to be in the middle of a cherry-pick or revert"))
        for mark, line in zip(marks, answer.splitlines(), strict=False):
            if not line.endswith(b" missing"):
                raise Busy(_("git is in the middle of {operation}", operation=_OPERATIONS[mark]))

    def require_settled(self, modified: float) -> None:
        """Raise `Busy` if git may have just written a file with this mtime and not yet moved HEAD."""
        try:
            indexed = (self.private / "index").stat().st_mtime
        except FileNotFoundError:
            return
        if modified <= indexed and 0 <= (age := time.time() - indexed) < _SETTLE_SECONDS:
            raise Busy(_("git is at work"), retry_in=_SETTLE_SECONDS - age)

    def traces_of_commits(self) -> list[Path]:
        """Return paths of which at least one changes with every commit. Usually HEAD's reflog is enough."""
        reflog = self.private / "logs" / "HEAD"
        without_one = [self.private / "reftable", self.private / "index", self.common / "refs" / "heads"]
        return [reflog] if os.path.exists(reflog) else [reflog, *without_one]

    def linked_worktrees(self) -> list[Path]:
        """Return the tops of the linked worktrees that exist and point back at this repository."""
        tops = []
        for pointer in sorted((self.common / "worktrees").glob("*/gitdir")):
            target = _follow(pointer)
            other = _open(target.parent) if target else None
            if other and other.private == pointer.parent:
                tops.append(other.top)
        return tops

    @property
    def is_shallow(self) -> bool:
        """Whether the clone lacks its older commits."""
        return os.path.lexists(self.common / "shallow")

    @property
    def main_top(self) -> Path:
        """The top of the main working tree, or of this one if the repository is bare."""
        known = self.private.parent == self.common / "worktrees" and self.common.name == ".git"
        linked = known and _follow(self.private / "gitdir") == self.top / ".git"
        return self.common.parent if linked else self.top


@lru_cache(_CACHED_ANSWERS)
def _cached_run(repository: Repository, question: tuple[str, ...], *_state: object) -> bytes | None:
    return repository.run(*question)


def find_repository(folder: Path) -> Repository | None:
    """Return the working tree around a folder, without running git."""
    for top in (folder, *folder.parents):
        if repository := _open(top):
            return repository
    return None


def split_fields(output: bytes | None) -> list[str]:
    """Split git's output where a NUL ends each field."""
    return (output or b"").decode(errors="replace").split("\0")[:-1]


def _open(top: Path) -> Repository | None:
    entry = top / ".git"
    if not os.path.lexists(entry):
        return None
    private = entry.resolve() if os.path.isdir(entry) else _follow(entry, b"gitdir: ")
    if private is None or not os.path.isfile(private / "HEAD"):
        return None
    return Repository(top, private, _follow(private / "commondir") or private)


def _follow(pointer: Path, prefix: bytes = b"") -> Path | None:
    """Return the path written in one of git's pointer files."""
    try:
        target = os.fsdecode(pointer.read_bytes().removeprefix(prefix).rstrip(b"\r\n"))
        return Path(os.path.realpath(pointer.parent / target))
    except (OSError, ValueError):
        return None
