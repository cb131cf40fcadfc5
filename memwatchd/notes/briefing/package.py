"""Brief a conversation that starts in a package of a monorepo on that package's own memory."""

from pathlib import Path
from typing import NamedTuple

from memwatchd.notes.briefing.choice import choose
from memwatchd.notes.briefing.layout import TITLES, Draft, Part
from memwatchd.notes.briefing.ranking import rank
from memwatchd.notes.briefing.sources import LeftOut, Memory
from memwatchd.project.listing import Listing
from memwatchd.project.packages import package_memory, with_files
from memwatchd.project.project import Project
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
    learn_secrets(db, with_files(listing, rest + files))
    # Its files lie in this worktree, whichever has the project's memory.
    memory = Memory(project._replace(main=None), with_files(listing, files), db, loaded, deadline)
    place = f", in {printable(folder)}/"
    draft = Draft(memory, room - 2 * units(place))
    choose(memory, rank(memory), draft)
    parts = []
    for part in draft.parts():
        title = TITLES[part.kind]
        if part.text.startswith(title):
            part = part._replace(text=title + place + part.text.removeprefix(title))
        parts.append(part)
    return PackageBriefing(parts, memory.left_out(), with_files(listing, rest))
