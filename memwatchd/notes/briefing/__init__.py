"""Put together the briefing: what an agent is given when a conversation starts.

`sources` reads the entries, `ranking` weighs them by the words in `cues`, `choice` picks those that
fit, and `layout` sets them out. This module adds the opening, the person's own memory, and the list of
where the rest is.
"""

import os
import sqlite3
import time
from collections import defaultdict
from contextlib import closing, nullcontext
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.daemon_status import other_version, seems_to_guard
from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.checks import caution_for, describe_finding
from memwatchd.notes.briefing.choice import choose
from memwatchd.notes.briefing.layout import GAP, TITLES, Draft, Part, as_note
from memwatchd.notes.briefing.package import brief_package
from memwatchd.notes.briefing.ranking import rank
from memwatchd.notes.briefing.sources import LeftOut, Memory, linked_note
from memwatchd.notes.briefing.worktrees import other_worktrees_part
from memwatchd.notes.tidy.weekly import weekly_suggestion
from memwatchd.project.listing import Listing
from memwatchd.project.names import is_audit_log, original_of_conflict_copy
from memwatchd.project.project import Project, personal_project
from memwatchd.store.database import Database, open_database
from memwatchd.store.files import open_findings_under, undismissed
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.display import excerpt, printable
from memwatchd.text.formatting import cut, units
from memwatchd.text.secrets import mask

__all__ = ["BRIEFING_UNITS", "GAP", "OPENING", "Briefing", "LeftOut", "Part", "brief"]

BRIEFING_UNITS = 10_000
"""Every client passes on this many UTF-16 units."""
OPENING = "These are the notes of the project at"

_PROBLEMS_SHOWN = 3
_CAUTIONS_SHOWN = 4
_LIST_SHARE = 0.05
_PERSONAL_SHARE = 0.1
_WORKTREES_SHARE = 0.15
_WORTH_READING = ("room", "no_use", "finished", "unread", "time", "comment")
_CAPTURE = "Store the person's corrections and lasting rules with `remember`."
_NOT_RUNNING = _(
    "The memwatchd daemon is not running, so the memory is not kept clean. `memwatchd doctor` says why."
)
_NOT_GUARDING = _(
    "The memwatchd daemon is not guarding this project, so the memory is not kept clean. "
    "`memwatchd doctor` says why."
)
_PERSONAL_TITLE = (
    "=== The person's own memory. Where it disagrees with a note of this project, the project's wins"
)
_RECALL_FINDS_MORE = "[`recall` finds more]"


class Briefing(NamedTuple):
    """Holds what was chosen for the agent, what was not, and why."""

    parts: list[Part]
    """The opening, the state, the rules, the person's own memory, and the list of the rest."""
    left_out: list[LeftOut]
    warning: str | None
    """What the person should hear too, if the project is not being guarded."""

    @property
    def text(self) -> str:
        return GAP.join(part.text for part in self.parts)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing of the project's."""
        return all(part.kind in ("opening", "personal") for part in self.parts)


def brief(
    dirs: AppDirs,
    project: Project,
    limit: int = BRIEFING_UNITS,
    *,
    listing: Listing | None = None,
    start: Path | None = None,
    loaded: bytes = b"",
    deadline: float | None = None,
    expects_daemon: bool = True,
    with_personal: bool = True,
    preview: bool = False,
) -> Briefing:
    """Return a project's briefing, whose text has at most `limit` UTF-16 units.

    The memory of the package around `start`, if it has its own, comes first, in up to half of the room.
    Entries that stand in `loaded`, the text that the client loads by itself, are left out. So is every
    file but the handoff that cannot be read before `time.monotonic()` reaches `deadline`. A `preview`
    reaches no agent, so it does not use up the week's suggestion to tidy. A caller that has the
    `listing` of the project's memory passes it, since a large one takes long to make.
    """
    listing = listing or Listing(project.memory_owner)
    warning = _daemon_warning(dirs, project) if expects_daemon else None
    try:
        db = open_database(dirs.state, timeout=0.2)
    except (Error, OSError, sqlite3.Error):
        db = None  # It makes repairs more exact, but the briefing does not depend on it.
    list_room = int(limit * _LIST_SHARE)
    with closing(db) if db else nullcontext():
        personal: list[Part] = []
        personal_left_out: list[LeftOut] = []
        if with_personal:
            personal_room = int(limit * _PERSONAL_SHARE) - units(GAP)
            personal, personal_left_out = _brief_personal(dirs, db, listing, personal_room, loaded, deadline)
        learn_secrets(db, listing)
        package = brief_package(project, listing, db, start, limit // 2, loaded, deadline)
        memory = Memory(project, package.rest, db, loaded, deadline)
        lines = _opening_lines(memory, db, listing, warning)
        if not (memory.sources or memory.skipped or package.parts):
            lines.append("The memory holds no notes yet.")
        if db and not memory.skipped:
            lines += weekly_suggestion(db, listing.project, "briefing", preview=preview).splitlines()
        opening = Part("opening", cut("\n".join(lines), limit // 4))
        room = limit - list_room - _room_of([opening, *package.parts, *personal])
        worktrees_room = min(int(limit * _WORKTREES_SHARE), room - units(GAP))
        worktrees = other_worktrees_part(dirs, db, project, listing, worktrees_room, deadline)
    draft = Draft(memory, room - _room_of(worktrees))
    choose(memory, rank(memory), draft)
    parts = [opening, *package.parts, *draft.parts(), *worktrees, *personal]
    left_out = package.left_out + memory.left_out()
    if rest := _list_the_rest(parts, left_out, min(limit - _room_of(parts), 2 * list_room)):
        parts.append(Part("list", rest))
    return Briefing(parts, left_out + personal_left_out, warning)


def _room_of(parts: list[Part]) -> int:
    return sum(units(part.text + GAP) for part in parts)


def _daemon_warning(dirs: AppDirs, project: Project) -> str | None:
    if version := other_version(dirs):
        return _(
            "memwatchd was upgraded, but its daemon still runs {version}, so the memory is not kept clean. "
            "`memwatchd status` says what to do.",
            version=version,
        )
    is_guarded = seems_to_guard(dirs, project.main_or_self.root)
    if is_guarded is None:
        return _NOT_RUNNING
    return None if is_guarded else _NOT_GUARDING


def _list_the_rest(parts: list[Part], left_out: list[LeftOut], room: int) -> str:
    """Name the files that have more to say, lessons first, and count those whose names do not fit."""
    indexed = {linked_note(entry) for part in parts for entry in part.entries}
    rest = {item.name: item.file for item in left_out if item.reason in _WORTH_READING}
    files = [(name, file) for name, file in rest.items() if file.path not in indexed]
    files.sort(key=lambda pair: (not pair[1].policy.holds_lessons, pair[1].tier, pair[1].policy.holds_days))
    by_folder: dict[str, list[str]] = defaultdict(list)
    text = ""
    for count in range(len(files) + 1):
        lines = [f"{folder}/: {', '.join(names)}" for folder, names in by_folder.items()]
        if unnamed := files[count:]:
            lessons = sum(file.policy.holds_lessons for _name, file in unnamed)
            lines.append(
                f"And {len(unnamed):,} more files" + (f", {lessons:,} of them lessons" if lessons else "")
            )
        longer = TITLES["list"] + "\n" + as_note("\n".join(lines))
        if not lines or units(longer) > room:
            break
        text = longer
        if unnamed:
            folder, _slash, name = unnamed[0][0].rpartition("/")
            by_folder[folder or "."].append(name)
    return text


def _opening_lines(memory: Memory, db: Database | None, listing: Listing, warning: str | None) -> list[str]:
    """Return what the agent should know before it trusts the notes."""
    root = printable(str(memory.project.root))
    lines = [f"{OPENING} {root}, word for word. Today is {time.strftime('%Y-%m-%d')}."]
    if warning:
        lines.append(warning)
    if memory.project.settings.capture:
        lines.append(_CAPTURE)
    if skipped := memory.skipped:
        names = ", ".join(skipped[:_PROBLEMS_SHOWN])
        others = f" and {len(skipped) - _PROBLEMS_SHOWN:,} more" if len(skipped) > _PROBLEMS_SHOWN else ""
        lines.append(f"For lack of time this skips {names}{others}. `memwatchd context` gives it all.")
    cautions = list(dict.fromkeys(_conflict_copy_cautions(listing) + _finding_cautions(db, listing)))
    lines += map(printable, cautions[:_CAUTIONS_SHOWN])
    if len(cautions) > _CAUTIONS_SHOWN:
        lines.append(f"`memwatchd status` lists {len(cautions) - _CAUTIONS_SHOWN} more like these.")
    problems = [(problem.path, f"it {describe_finding(problem)}") for problem in listing.problems]
    for name, reason in (problems + memory.problems)[:_PROBLEMS_SHOWN]:
        lines.append(f"{printable(name)} is left out: {excerpt(reason, 120)}.")
    return lines


def _conflict_copy_cautions(listing: Listing) -> list[str]:
    """Return a sentence for each file whose name shows that a sync tool could not merge it."""
    cautions = []
    for file in listing.of_role("archive"):
        if original := original_of_conflict_copy(file.path.name):
            name = file.name.removesuffix(file.path.name) + original
            cautions.append(
                f"{name} has a sync tool's conflict copy, which disagrees with it and is left out."
            )
    return cautions


def _finding_cautions(db: Database | None, listing: Listing) -> list[str]:
    """Return what the checks have to say of the findings of the last pass. Nothing is checked here."""
    if db is None:
        return []
    try:
        findings = undismissed(db, listing.project, open_findings_under(db, listing.project.root))
    except sqlite3.Error:
        return []
    cautions = []
    for finding in findings:
        caution = caution_for(finding)
        if caution and not is_audit_log(Path(finding.path).name):
            cautions.append(caution)
    return cautions


def _brief_personal(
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
    draft = Draft(memory, room - units(_PERSONAL_TITLE + GAP + _RECALL_FINDS_MORE) + units(TITLES["rules"]))
    # It is all one part, so nothing in it passes for the state of this project's work.
    choose(memory, [candidate._replace(kind="rules") for candidate in rank(memory)], draft)
    left_out = [item for item in memory.left_out() if item.file.policy.briefed]
    parts = draft.parts()
    lines = [part.text.removeprefix(TITLES[part.kind]).lstrip("\n") for part in parts]
    if any(item.reason in ("room", "no_use", "time") for item in left_out):
        lines.append(_RECALL_FINDS_MORE)
    problems = [f"it {describe_finding(problem)}" for problem in listing.problems]
    for reason in problems + [reason for _name, reason in memory.problems]:
        lines.append(f"It is left out: {printable(excerpt(reason, 120))}.")
    learn_secrets(db, within)
    text = cut(mask("\n".join([_PERSONAL_TITLE, *lines])), room)
    if not lines or not text:
        return [], left_out
    file = listing.file_at(dirs.personal_file)
    entries = tuple(entry for part in parts for entry in part.entries)
    is_cut_short = any(part.is_cut_short for part in parts)
    return [Part("personal", text, file, memory.name(file), entries, is_cut_short)], left_out
