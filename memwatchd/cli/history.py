"""`history` lists what was changed or noticed, and `undo` reverses a change."""

import sys
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.cli.output import json_option, say, say_json, warn
from memwatchd.cli.targets import notice_move, project_here, project_or_personal
from memwatchd.project.git import find_repository
from memwatchd.project.listing import Listing
from memwatchd.project.locate import find_root
from memwatchd.project.names import ARCHIVE
from memwatchd.project.project import Project, load_project
from memwatchd.store import events
from memwatchd.store.database import Database, open_database
from memwatchd.store.secrets import learn_secrets, values_around
from memwatchd.store.verdicts import add_to_batch, batch_of
from memwatchd.text.display import printable
from memwatchd.text.edits import Trace
from memwatchd.text.encoding import is_healthy
from memwatchd.text.formatting import plural
from memwatchd.text.secrets import also_mask, mask_bytes

_MAX_REMOVED_LINES = 5

_id_argument = click.argument("event_id", metavar="[ID]", required=False, type=click.IntRange(0, 2**63 - 1))


@click.command()
@_id_argument
@click.option(
    "-n", "count", type=click.IntRange(1, 10**9), default=50, show_default=True, help="How many to list."
)
@click.option("--all", "everywhere", is_flag=True, help="List every project's.")
@click.option("--removed", is_flag=True, help="List the lines that ordinary edits have removed.")
@json_option
def history(event_id: int | None, count: int, everywhere: bool, removed: bool, as_json: bool) -> None:
    """List what was changed or noticed, or show the text of one change."""
    dirs = find_app_dirs()
    db = open_database(dirs.state)
    project = None if everywhere else project_here(dirs)
    root = project.main_or_self.root if project else None
    if event_id:
        listed = [_require_event(db, event_id)]
    else:
        listed = list(events.latest(db, root, count, edits=removed))
        listed.reverse()
    _mask_secrets_of(db, dirs, {event.project for event in listed})

    if as_json:
        for event in listed:
            say_json(event_fields(event))
    elif event_id:
        say(describe_event(listed[0], relative=False))
        _say_changed_lines(changed_lines(db, listed[0]))
    elif removed:
        _say_removals(db, listed, root)
    else:
        _say_events(db, listed, root)


@click.command()
@_id_argument
def undo(event_id: int | None) -> None:
    """Reverse a change, keeping what was written since. The default is the last one here."""
    from memwatchd.store import undo as undoing
    from memwatchd.store.changes import Target

    dirs = find_app_dirs()
    db = open_database(dirs.state)
    if event_id is None:
        root = project_or_personal(dirs).main_or_self.root
        # `remember` and `forget` reach the personal memory from any project, and so does this.
        lasts = [undoing.last_change(db, each) for each in (root, dirs.personal_file.parent)]
        event = max(filter(None, lasts), key=lambda last: last.id, default=None)
        if event is None:
            raise Error(_("There is no change to undo in {root}.", root=root))
    else:
        if here := find_root(dirs, Path.cwd().resolve()):
            notice_move(dirs, here)
        event = _require_event(db, event_id)
    changes = batch_of(db, event)
    first_reversal = None
    is_complete = True
    for change in changes:
        project = _project_of(dirs, change).granting(change.path)
        file = Listing(project).file_at(change.path)
        try:
            reversal = undoing.undo(Target(db, dirs.state, project, file), change)
        except Error as error:
            if len(changes) == 1:
                raise
            warn("memwatchd: " + str(error))
            is_complete = False
            if any(other.path.name == ARCHIVE for other in changes):  # What is left may be the only copy.
                break
            continue
        first_reversal = first_reversal or reversal
        if len(changes) > 1:
            add_to_batch(db, reversal, first_reversal)
        done = _("Undid change {id} in {name}. To redo it, run: memwatchd undo {by}")
        say(done.format(id=change.id, name=event_file_name(change), by=first_reversal))
    if not is_complete:
        sys.exit(1)


def describe_event(event: events.HistoryEvent, *, relative: bool) -> str:
    """Return an event as one line of a listing. With `relative`, its file is named within the project."""
    when = datetime.fromtimestamp(event.time)
    name = event_file_name(event) if relative else event.path
    summary = event.summary
    if event.undone_by:
        summary = _("{summary} (undone by {id})", summary=summary, id=event.undone_by)
    return f"{event.id:>4}  {when:%Y-%m-%d %H:%M}  {name}  " + summary


def event_fields(event: events.HistoryEvent) -> dict[str, object]:
    """Return an event as `--json` prints it."""
    return {
        "id": event.id,
        "time": datetime.fromtimestamp(event.time).astimezone().isoformat(timespec="seconds"),
        "project": str(event.project),
        "path": event_file_name(event),
        "kind": event.kind,
        "message": event.summary,
        "reversible": event.reversible,
        "undone_by": event.undone_by,
    }


def event_file_name(event: events.HistoryEvent) -> str:
    """Return the name of an event's file within its project or, if it lies outside, its whole path."""
    if event.path.is_relative_to(event.project):
        return event.path.relative_to(event.project).as_posix()
    return str(event.path)


def changed_lines(db: Database, event: events.HistoryEvent) -> Iterator[tuple[str, str]]:
    """Yield each line that an event removed or added, masked, after its sign: "-" or "+"."""
    for step in events.steps_of(db, event.id):
        for trace in step.traces:
            yield from _trace_lines(trace)


def _trace_lines(trace: Trace) -> Iterator[tuple[str, str]]:
    """Yield the lines that an edit removed, and then those it added. Other encodings are only counted."""
    also_mask(values_around(trace))
    for sign, text in (("-", trace.old), ("+", trace.new)):
        if not is_healthy(text):
            yield sign, _("({bytes}, not all of them UTF-8)", bytes=plural(len(text), "byte"))
        if b"\0" in text:
            continue
        for line in mask_bytes(text).splitlines():
            if is_healthy(line):
                yield sign, printable(line.decode())


def _mask_secrets_of(db: Database, dirs: AppDirs, roots: set[Path]) -> None:
    """Mask the known values of all these projects, even of one that is gone or has broken settings."""
    values: set[bytes] = set()
    for root in roots:
        try:
            project = load_project(dirs, root)
        except (Error, OSError):
            project = Project(root)
        values |= learn_secrets(db, Listing(project)).known.values
    also_mask(values)


def _say_events(db: Database, listed: list[events.HistoryEvent], root: Path | None) -> None:
    for event in listed:
        say(describe_event(event, relative=root is not None))
    if not listed:
        say(_("Nothing has been changed or noticed."))
    if any(events.latest(db, root, 1, edits=True)):
        say(_("`memwatchd history --removed` lists the lines that ordinary edits have removed."))


def _say_removals(db: Database, listed: list[events.HistoryEvent], root: Path | None) -> None:
    for event in listed:
        say(describe_event(event, relative=root is not None))
        not_blank = ((sign, line) for sign, line in changed_lines(db, event) if line.strip())
        _say_changed_lines(islice(not_blank, _MAX_REMOVED_LINES))
    if not listed:
        say(_("No edit has removed a line."))


def _say_changed_lines(lines: Iterator[tuple[str, str]]) -> None:
    for sign, line in lines:
        say(f"{sign} " + line, "red" if sign == "-" else "green")


def _require_event(db: Database, event_id: int) -> events.HistoryEvent:
    if event := events.get(db, event_id):
        return event
    raise Error(
        _("There is no change {event_id}. `memwatchd history` lists those that are kept.", event_id=event_id)
    )


def _project_of(dirs: AppDirs, event: events.HistoryEvent) -> Project:
    """Return an event's project or, if its file lies in a linked worktree, that worktree's project."""
    project = load_project(dirs, event.project)
    main = project.repository
    worktree = find_repository(event.path.parent)
    if main and worktree and worktree != main and worktree.common == main.common:
        return load_project(dirs, worktree.top / project.root.relative_to(main.top))
    return project
