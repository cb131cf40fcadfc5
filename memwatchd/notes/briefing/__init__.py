"""Put together the briefing: what an agent is given when a conversation starts.

`choice` decides which files are given and how much room each has, and `parts` fills a file's room.
"""

import sqlite3
import time
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.daemon_status import seems_to_guard
from memwatchd.base.errors import Busy, Error, describe
from memwatchd.base.messages import _
from memwatchd.checks import caution_for, describe_finding
from memwatchd.checks.stale import StaleWarnings
from memwatchd.guard.handoff import handoff_updated
from memwatchd.memory.document import Document
from memwatchd.notes.briefing.choice import TopicList, choose_files, share_room
from memwatchd.notes.briefing.parts import GAP, Draft, Part, Reader
from memwatchd.project.git import Repository
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.names import is_audit_log, original_of_conflict_copy
from memwatchd.project.project import Project
from memwatchd.store.database import Database, open_database
from memwatchd.store.files import open_findings_under, undismissed
from memwatchd.text.display import excerpt, printable, without_controls
from memwatchd.text.formatting import cut, plural, units

BRIEFING_UNITS = 10_000
"""Every client passes on this many UTF-16 units, and so all are given the same briefing."""
OPENING = "These are the notes of the project at"

_PROBLEMS_SHOWN = 3
_CAUTIONS_SHOWN = 4
_SUBJECTS_SHOWN = 4
_OLD_HANDOFF_DAYS = 2
_CAPTURE = (
    "When the person corrects you or sets a lasting rule, store it with memwatchd's `remember`.\n"
    'Do not store what is temporary, such as "skip the tests for now".'
)
_NOT_RUNNING = _(
    "The memwatchd daemon is not running, so the memory is not kept clean. `memwatchd doctor` says why."
)
_NOT_GUARDING = _(
    "The memwatchd daemon is not guarding this project, so the memory is not kept clean. "
    "`memwatchd doctor` says why."
)


class Briefing(NamedTuple):
    """Holds what was chosen for the agent, and what was not."""

    parts: list[Part]
    """The opening comes first."""
    omitted: list[MemoryFile]
    """The files that have no part, of which the agent gets at most the name and title."""
    warning: str | None
    """What the person should hear too, if the project is not being guarded."""

    @property
    def text(self) -> str:
        return GAP.join(part.text for part in self.parts)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing but the opening."""
        return len(self.parts) <= 1


class _Age(NamedTuple):
    """Says when the handoff last changed, and what has been committed since."""

    changed: float
    commits: int = 0
    newest_subjects: tuple[str, ...] = ()


def brief(dirs: AppDirs, project: Project, limit: int = BRIEFING_UNITS) -> Briefing:
    """Return a project's briefing, whose text has at most `limit` UTF-16 units."""
    listing = Listing(project.memory_owner)
    warning = _daemon_warning(dirs, project)
    try:
        db = open_database(dirs.state, timeout=0.2)
    except (Error, OSError, sqlite3.Error):
        db = None  # It makes repairs and dates more exact, but the briefing does not depend on it.
    with closing(db) if db else nullcontext():
        reader = Reader(project, db, StaleWarnings(db, listing.project))
        parts = _make_parts(reader, listing, warning, limit)
    parts = _within_limit(parts, limit)
    given = {part.file.path for part in parts if part.file}
    omitted = [file for path, file in listing.files.items() if path not in given]
    return Briefing(parts, omitted, warning)


def _daemon_warning(dirs: AppDirs, project: Project) -> str | None:
    is_guarded = seems_to_guard(dirs, project.main_or_self.root)
    if is_guarded is None:
        return _NOT_RUNNING
    return None if is_guarded else _NOT_GUARDING


def _make_parts(reader: Reader, listing: Listing, warning: str | None, limit: int) -> list[Part]:
    """Read the chosen files, and return the opening followed by as much of each as there is room for."""
    choice = choose_files(listing)
    opening = _opening_lines(reader.project, reader.db, listing, warning)
    drafts = []
    has_handoff = False
    for file in choice.with_share:
        try:
            document = reader.read(file)
        except (OSError, Error) as error:
            opening.append(_left_out_line(reader.name(file), describe(error)))
            continue
        draft = reader.draft(document)
        if not draft.entries:
            continue
        if file == choice.handoff:
            has_handoff = True
            age = _handoff_age(reader.project, document, reader.db, is_guarded=not warning)
            draft = draft._replace(title=_handoff_title(draft.name, age))
        drafts.append(draft)
    if not drafts and not choice.listed:
        opening.append("The memory holds no notes yet.")
    first = Part("opening", cut("\n".join(opening), limit // 4))
    topics = TopicList(reader, choice.listed)
    return [first, *_fill(limit - units(first.text), drafts, topics, has_handoff=has_handoff)]


def _fill(room: int, drafts: list[Draft], topics: TopicList, *, has_handoff: bool) -> list[Part]:
    """Give each draft its share of the room, and the topics the rest. What one leaves passes to the next."""
    demands = [draft.demand(room + 1) for draft in drafts]
    if topics.files:
        demands.append(topics.demand(room))
    shares = share_room(room, demands, first_leads=has_handoff)
    spare = room - sum(shares)
    parts = []
    for draft, share in zip(drafts, shares, strict=False):
        part = draft.fit(share + spare)
        parts.append(part)
        spare += share - units(GAP + part.text)
    if topics.files:
        parts += topics.fit(shares[-1] + spare - units(GAP))
    return parts


def _within_limit(parts: list[Part], limit: int) -> list[Part]:
    """Remove control characters, and cut off whatever would pass the limit, as titles alone can."""
    kept = []
    room = limit
    for part in parts:
        if text := cut(without_controls(part.text), room):
            kept.append(part._replace(text=text))
            room -= units(text + GAP)
    return kept


# The opening.


def _opening_lines(project: Project, db: Database | None, listing: Listing, warning: str | None) -> list[str]:
    """Return what the agent should know before it trusts the notes."""
    lines = [
        f"{OPENING} {printable(str(project.root))}, word for word from its "
        f"memory files, as of {time.strftime('%Y-%m-%d')}. Older ones may be out of date."
    ]
    if warning:
        lines.append(warning)
    if project.settings.capture:
        lines.append(_CAPTURE)
    cautions = list(dict.fromkeys(_conflict_copy_cautions(listing) + _finding_cautions(db, listing)))
    lines += map(printable, cautions[:_CAUTIONS_SHOWN])
    if len(cautions) > _CAUTIONS_SHOWN:
        lines.append(f"`memwatchd status` lists {len(cautions) - _CAUTIONS_SHOWN} more like these.")
    for problem in listing.problems[:_PROBLEMS_SHOWN]:
        lines.append(_left_out_line(problem.path, f"it {describe_finding(problem)}"))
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


def _left_out_line(name: str, reason: str) -> str:
    return f"{printable(name)} is left out: {excerpt(reason, 120)}."


# The handoff's title.


def _handoff_title(name: str, age: _Age) -> str:
    """Return a title that gives the handoff's date, with the commits made since on a line under it."""
    updated = f"last updated {time.strftime('%Y-%m-%d', time.localtime(age.changed))}"
    days = int((time.time() - age.changed) / 86400)
    if days >= _OLD_HANDOFF_DAYS:
        updated += f", {days} days ago, so parts of it may no longer hold"
    title = f"===== {name} ({updated}) ====="
    if not age.commits:
        return title
    since = f"{plural(age.commits, 'commit')} since then"
    if age.commits > _SUBJECTS_SHOWN:
        since += ", the newest of them"
    subjects = "; ".join(f'"{printable(excerpt(subject, 70))}"' for subject in age.newest_subjects)
    return f"{title}\n[{since}: {subjects}]"


def _handoff_age(project: Project, handoff: Document, db: Database | None, *, is_guarded: bool) -> _Age:
    """Return the handoff's age, by the earliest of its file's time, the daemon's record and git's."""
    changed = min(handoff.modified, time.time())
    if db and is_guarded:  # A repair or a checkout moves the file's time, and the daemon knows better.
        with suppress(sqlite3.Error):
            if recorded := handoff_updated(db, project.main_or_self.root):
                changed = min(changed, recorded)
    if project.repository:
        with suppress(Busy):
            return _age_in_git(project.repository, project.root, handoff, changed)
    return _Age(changed)


def _age_in_git(repository: Repository, root: Path, handoff: Document, changed: float) -> _Age:
    """Return the handoff's age, given the latest time at which it can have changed."""
    path = handoff.file.path
    later_commits = [f"--since=@{int(changed) + 1} +0000", "HEAD"]
    if path.is_relative_to(repository.top) and repository.is_committed(path, handoff.data):
        # A clone or a checkout resets the file's time, and a commit does not.
        last_change = repository.run("log", "-1", "--format=%H %at", "--", repository.pathspec(path))
        if last_change:
            commit, authored = last_change.decode().split()
            changed = min(changed, int(authored))
            later_commits = [f"{commit}..HEAD"]
    later_commits += ["--no-merges", "--"]
    if root != repository.top:
        later_commits.append(repository.pathspec(root))
    count = int(repository.run("rev-list", "--count", *later_commits) or 0)
    if not count:
        return _Age(changed)
    log = repository.run("log", f"-{_SUBJECTS_SHOWN}", "--encoding=UTF-8", "--format=%s", *later_commits)
    subjects = (log or b"").decode(errors="replace").split("\n")
    return _Age(changed, count, tuple(filter(None, subjects)))
