"""Brief a conversation that starts in a package of a monorepo on that package's own memory."""

from copy import copy
from pathlib import Path
from typing import NamedTuple

from memwatchd.notes.briefing.choice import choose
from memwatchd.notes.briefing.layout import TITLES, Draft, Part
from memwatchd.notes.briefing.ranking import rank
from memwatchd.notes.briefing.sources import LeftOut, Memory
from memwatchd.project.git import find_repository
from memwatchd.project.instruction_files import is_foreign
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.settings import Overrides
from memwatchd.store.database import Database
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.display import printable
from memwatchd.text.formatting import units


class PackageBriefing(NamedTuple):
    """Holds what is given of a package's memory, what is not, and the project's listing without it."""

    parts: list[Part]
    left_out: list[LeftOut]
    rest: Listing


def brief_package(
    project: Project,
    listing: Listing,
    db: Database | None,
    start: Path | None,
    room: int,
    loaded: bytes,
    deadline: float | None,
) -> PackageBriefing:
    """Return the briefing of the package around `start`, if that has memory, within `room`."""
    package = package_memory(project, listing, start) if start else None
    if package is None:
        return PackageBriefing([], [], listing)
    folder, files = package
    names = {file.name for file in files}
    rest = [file for file in listing.files.values() if file.name not in names]
    learn_secrets(db, _with_files(listing, rest + files))
    # Its files lie in this worktree, whichever has the project's memory.
    memory = Memory(project._replace(main=None), _with_files(listing, files), db, loaded, deadline)
    place = f", in {printable(folder)}/"
    draft = Draft(memory, room - 2 * units(place))
    choose(memory, rank(memory), draft)
    parts = []
    for part in draft.parts():
        title = TITLES[part.kind]
        if part.text.startswith(title):
            part = part._replace(text=title + place + part.text.removeprefix(title))
        parts.append(part)
    return PackageBriefing(parts, memory.left_out(), _with_files(listing, rest))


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
    """Return whether a file is neither in a memory folder of the project, nor kept from the agent."""
    path = listing.project.root / file.name  # The listing may be the main worktree's.
    if path in listing.withheld or listing.is_forbidden(path):
        return False
    known = listing.files.get(path)
    return known is None or (known.memory_folder is None and known.policy.briefed)


def _with_files(listing: Listing, files: list[MemoryFile]) -> Listing:
    """Return a project's listing with these files in place of its own."""
    other = copy(listing)
    other.files = {file.path: file for file in files}
    return other
