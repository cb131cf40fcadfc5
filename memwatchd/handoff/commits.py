"""The commits that were made in a working tree, as opposed to pulled, checked out or rebased."""

from pathlib import Path
from typing import NamedTuple

from memwatchd.project.git import Repository

_ENTRIES = 200
_MAKING = ("commit", "cherry-pick", "revert", "merge", "am")
_MOVING = ("pull", "rebase", "checkout", "reset", "clone", "fetch", "branch", "initial", "switch")
_FRESH_SECONDS = 5


class Commit(NamedTuple):
    id: str
    time: int
    subject: str


def commits_since(repository: Repository, root: Path, since: float) -> list[Commit]:
    """The commits made here since then that touch the project at `root`, oldest first."""
    commits = _from_reflog(repository)
    if commits is None:
        commits = _from_head(repository)
    return [commit for commit in commits if commit.time >= int(since) and _touches(repository, root, commit)]


def _log(repository: Repository, fields: str, *options: str) -> list[list[str]]:
    output = repository.run(
        "log", "--encoding=UTF-8", f"--format={fields.replace(' ', '%x00')}", *options, "--"
    )
    return [line.split("\0") for line in (output or b"").decode(errors="replace").split("\n") if line]


def _from_reflog(repository: Repository) -> list[Commit] | None:
    entries = _log(repository, "%H %ct %gd %gs %s", "--walk-reflogs", "--date=unix", f"-{_ENTRIES}", "HEAD")
    commits, rebasing = [], False
    for commit, committed, selector, message, subject in reversed(entries):
        moved = int(selector.rpartition("{")[2].rstrip("}"))
        action, _, detail = message.lower().partition(": ")
        verb = action.partition(" ")[0]
        if action.endswith(("(start)", "(finish)", "(abort)")) or verb == "checkout":
            rebasing = action.endswith("(start)")
        if rebasing or verb in _MOVING or (detail.startswith("fast-forward") and verb != "commit"):
            continue
        # Other tools write what they like here; their commit is new if HEAD moved to it at once.
        if verb in _MAKING or abs(moved - int(committed)) < _FRESH_SECONDS:
            commits.append(Commit(commit, moved, subject))
    return commits if entries else None


def _from_head(repository: Repository) -> list[Commit]:
    """With reflogs turned off: HEAD's commit, if it is new work that no remote has."""
    entries = _log(repository, "%H %ct %at %s", "-1", "HEAD", "--not", "--remotes")
    return [
        Commit(commit, int(made), subject) for commit, made, authored, subject in entries if made == authored
    ]


def _touches(repository: Repository, root: Path, commit: Commit) -> bool:
    if root == repository.top:
        return True
    return bool(
        repository.run("diff-tree", "-r", "--root", "--name-only", commit.id, "--", repository.pathspec(root))
    )
