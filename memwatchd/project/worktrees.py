"""Find a project in the other worktrees of its repository, and tell what is theirs alone."""

import os
from contextlib import suppress
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Busy, Error
from memwatchd.project.git import Repository, find_repository
from memwatchd.project.locate import is_registered
from memwatchd.project.project import Project, load_project


def other_roots(project: Project) -> list[Path]:
    """Return where the project would be in each other worktree. A branch need not have that folder."""
    repository = project.repository
    if repository is None:
        return []
    inside = project.root.relative_to(repository.top)
    tops = [repository.main_top, *repository.linked_worktrees()]
    return [top / inside for top in tops if top != repository.top]


def other_worktrees(dirs: AppDirs, project: Project) -> list[Project]:
    """Return the project as it is in each other worktree, leaving out any that cannot be loaded."""
    others = []
    for root in filter(os.path.isdir, other_roots(project)):
        with suppress(Error, OSError):
            other = load_project(dirs, root)
            # The worktrees of a bare repository are registered one by one.
            if other.main or other.root == project.main_or_self.root or is_registered(dirs, root):
                others.append(other)
    return others


def text_in_common(project: Project, other: Project, path: Path) -> bytes:
    """Return a file of another worktree as it was in the last commit that both have, if git can tell."""
    theirs = other.repository
    if project.repository is None or theirs is None or not path.is_relative_to(theirs.top):
        return b""
    with suppress(Busy):
        if commit := project.repository.run("merge-base", "HEAD", _name_of_head(theirs)):
            return theirs.content(path, commit.decode().strip()) or b""
    return b""


def branch_of(repository: Repository) -> str | None:
    """Return the branch that a worktree is on, if it is on one."""
    with suppress(Busy, OSError):
        head = (repository.private / "HEAD").read_bytes()
        if head.rstrip().endswith(b"/.invalid"):  # A reftable keeps the real one in its database.
            head = repository.run("symbolic-ref", "--quiet", "HEAD") or b""
        return head.partition(b"refs/heads/")[2].decode(errors="replace").strip() or None
    return None


def follow_agent(start: Path, folders: list[Path]) -> Path:
    """Return `start` or, if the first of the agent's folders in its repository is in another worktree, that.

    A client may list the folders of other projects too, and those are never followed.
    """
    repository = find_repository(start)
    if repository is None:
        return start
    for folder in folders:
        there = find_repository(folder)
        if there and there.common == repository.common:
            return there.top / start.relative_to(repository.top)
    return start


def _name_of_head(repository: Repository) -> str:
    """Return what the other worktrees call this one's HEAD."""
    if repository.private == repository.common:
        return "main-worktree/HEAD"
    return f"worktrees/{repository.private.name}/HEAD"
