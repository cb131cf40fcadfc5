"""What has happened to the memory: changes, commits and handoff updates, the newest first."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from memwatchd.errors import Busy
from memwatchd.history import events, reminders
from memwatchd.history.database import Database
from memwatchd.history.display import trace_lines
from memwatchd.memory.document import Document
from memwatchd.memory.selection import holds_notes
from memwatchd.project.git import Repository
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project
from memwatchd.report.diffs import diff_lines
from memwatchd.report.events import event_name
from memwatchd.report.page.commands import command
from memwatchd.report.page.commits import latest_commits
from memwatchd.report.page.diff import GAP, Diff, short_diff
from memwatchd.store.reading import read

_EACH = 50
_SAME_UPDATE_SECONDS = 5


class Moment(NamedTuple):
    time: float
    kind: Literal["change", "commit", "handoff"]
    summary: str = ""
    """Empty for a handoff update that is not a commit."""
    path: str = ""
    reference: str = ""
    """The id of the change or the commit."""
    diffs: tuple[Diff, ...] = ()
    undo: str | None = None
    is_undone: bool = False


def timeline(db: Database, listing: Listing, handoff: Document | None) -> list[Moment]:
    project, commits = listing.project, []
    if project.repository:
        with suppress(Busy):
            commits = list(_commits(project.repository, listing, handoff))
    moments = [*_changes(db, project), *commits]
    if handoff and holds_notes(handoff.file):
        committed = [commit.time for commit in commits if commit.kind == "handoff"]
        moments += _handoff_updates(db, project, handoff, committed)
    return sorted(moments, key=lambda moment: moment.time, reverse=True)


def _changes(db: Database, project: Project) -> Iterator[Moment]:
    root = project.main_or_self.root
    for event in (*events.latest(db, root, _EACH), *events.latest(db, root, _EACH, edits=True)):
        traces = (trace for step in events.steps_of(db, event.id) for trace in step.traces)
        diff = short_diff("", (line for trace in traces for line in trace_lines(trace)))
        yield Moment(
            event.time,
            "change",
            event.summary,
            event_name(event),
            f"#{event.id}",
            (diff,) if diff.lines else (),
            command("undo", event.id) if event.reversible and not event.undone_by else None,
            bool(event.undone_by),
        )


def _commits(repository: Repository, listing: Listing, handoff: Document | None) -> Iterator[Moment]:
    is_inside = handoff and handoff.file.path.is_relative_to(repository.top)
    name = repository.name(handoff.file.path) if handoff and is_inside else None
    for commit in latest_commits(repository, listing):
        yield Moment(
            min(commit.time, time.time()),  # A commit can claim a year that no calendar has.
            "handoff" if name in commit.hunks else "commit",
            commit.subject,
            reference=commit.id[:7],
            diffs=tuple(commit.diffs()),
        )


def _handoff_updates(
    db: Database, project: Project, handoff: Document, committed: list[float]
) -> list[Moment]:
    """Those that no commit stands for. The last has a diff if it has not been committed."""
    seen = list(islice(_seen_versions(db, project), _EACH))
    pending = _uncommitted(project, handoff)
    if pending or not (seen or committed):
        seen.insert(0, min(handoff.modified, time.time()))
    updates: list[Moment] = []
    for count, when in enumerate(seen):
        diffs = (pending,) if pending and not count else ()
        known = [*committed, *(update.time for update in updates)]
        if diffs or all(abs(when - other) > _SAME_UPDATE_SECONDS for other in known):
            updates.append(Moment(when, "handoff", path=handoff.file.name, diffs=diffs))
    return updates


def _seen_versions(db: Database, project: Project) -> Iterator[float]:
    when = math.inf
    while when := reminders.handoff_updated(db, project.main_or_self.root, math.nextafter(when, 0)):
        yield when


def _uncommitted(project: Project, handoff: Document) -> Diff | None:
    """Not from `git diff`, which runs the repository's filters on a working file."""
    repository, file, stored = project.repository, handoff.file, None
    if repository and file.path.is_relative_to(repository.top):
        with suppress(Busy):
            stored = repository.content(file.path)
    if stored is None or stored == handoff.data:
        return None
    before = read(project, file, data=stored).text
    lines = islice(diff_lines(file.name, before, handoff.text), 3, None)  # Past the headers.
    diff = short_diff(
        "", (GAP if line[0] == "@" else (line[0], line[1:]) for line in lines if "\0" not in line)
    )
    return diff if diff.lines else None
