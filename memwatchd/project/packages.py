"""Find the memory that one package of a monorepo keeps for itself."""

from copy import copy
from pathlib import Path

from memwatchd.project.git import find_repository
from memwatchd.project.instruction_files import is_foreign
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.settings import Overrides


def package_memory(project: Project, listing: Listing, start: Path) -> tuple[str, list[MemoryFile]] | None:
    """Return the nearest folder around `start`, below the root, that has memory of its own, with its files.

    A package's memory is found as a project's is, but only from a conversation that starts in it. So it is
    read, and never changed.
    """
    if not start.is_relative_to(project.root):
        return None
    overrides = Overrides(project.settings)
    for folder in (start, *start.parents):
        if folder == project.root:
            break
        name = project.name(folder)
        if is_foreign(f"{name}/"):
            continue
        package = Project(folder, repository=find_repository(folder))
        found = Listing(package, packages=False).files.values()
        named = [file._replace(name=project.name(file.path)) for file in found if file.policy.briefed]
        files = [file for file in named if not overrides.excludes(file.name) and _is_free(listing, file)]
        if any(not file.is_guess for file in files):
            return name, files
    return None


def _is_free(listing: Listing, file: MemoryFile) -> bool:
    """Return whether a file is neither in one of the project's own stores, nor kept from the agent."""
    path = listing.project.root / file.name  # The listing may be the main worktree's.
    if path in listing.withheld or listing.layout.is_forbidden(path):
        return False
    known = listing.files.get(path)
    return known is None or (known.store is None and known.policy.briefed)


def with_files(listing: Listing, files: list[MemoryFile]) -> Listing:
    """Return a project's listing with these files in place of its own."""
    other = copy(listing)
    other.files = {file.path: file for file in files}
    return other
