"""Make the part of the briefing that gives the person's own memory."""

import os

from memwatchd.base.app_dirs import AppDirs
from memwatchd.checks import describe_finding
from memwatchd.notes.briefing.choice import choose
from memwatchd.notes.briefing.layout import GAP, TITLES, Draft, Part
from memwatchd.notes.briefing.ranking import rank
from memwatchd.notes.briefing.sources import LeftOut, Memory
from memwatchd.project.listing import Listing
from memwatchd.project.project import personal_project
from memwatchd.store.database import Database
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.display import excerpt, printable
from memwatchd.text.formatting import cut, units
from memwatchd.text.secrets import mask

_TITLE = "=== The person's own memory. Where it disagrees with a note of this project, the project's wins"
_MORE = "[`recall` finds more]"


def brief_personal(
    dirs: AppDirs, db: Database | None, within: Listing, room: int, loaded: bytes, deadline: float | None
) -> tuple[list[Part], list[LeftOut]]:
    """Return a part with as much of the personal memory as fits, if it has any, and what is left out.

    The secrets of the project `within` which it is given are masked in it too.
    """
    if within.project.is_personal or not os.path.lexists(dirs.personal_file):
        return [], []
    project = personal_project(dirs)
    listing = Listing(project)
    memory = Memory(project, listing, db, loaded, deadline)
    draft = Draft(memory, room - units(_TITLE + GAP + _MORE) + units(TITLES["rules"]))
    # It is all one part, so nothing in it passes for the state of this project's work.
    choose(memory, [candidate._replace(kind="rules") for candidate in rank(memory)], draft)
    left_out = [item for item in memory.left_out() if item.file.policy.briefed]
    parts = draft.parts()
    lines = [part.text.removeprefix(TITLES[part.kind]).lstrip("\n") for part in parts]
    if any(item.reason in ("room", "no_use", "time") for item in left_out):
        lines.append(_MORE)
    problems = [f"it {describe_finding(problem)}" for problem in listing.problems]
    for reason in problems + [reason for _name, reason in memory.problems]:
        lines.append(f"It is left out: {printable(excerpt(reason, 120))}.")
    learn_secrets(db, within)
    text = cut(mask("\n".join([_TITLE, *lines])), room)
    if not lines or not text:
        return [], left_out
    file = listing.file_at(dirs.personal_file)
    entries = tuple(entry for part in parts for entry in part.entries)
    is_cut_short = any(part.is_cut_short for part in parts)
    return [Part("personal", text, file, memory.name(file), entries, is_cut_short)], left_out
