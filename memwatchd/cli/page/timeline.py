"""List what has happened to the memory, for the page: changes, commits and handoff updates."""

import math
import os
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from memwatchd.base.errors import Busy
from memwatchd.base.messages import _
from memwatchd.cli.diffs import MASKING_CONTEXT, DiffLine, diff_texts, render_patch
from memwatchd.cli.history import changed_lines, event_file_name
from memwatchd.cli.page.html import command_line
from memwatchd.guard.handoff import handoff_updated
from memwatchd.memory.document import Document
from memwatchd.memory.selection import holds_notes
from memwatchd.project.git import Repository
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project
from memwatchd.store import events
from memwatchd.store.database import Database
from memwatchd.store.events import HistoryEvent
from memwatchd.store.files import read

_MAX_OF_EACH_KIND = 50
_MAX_OF_A_RUN = 10
_MAX_COMMITS = 30
_MAX_DIFFS_OF_A_COMMIT = 8
_MAX_DIFF_LINES = 60
_SAME_UPDATE_SECONDS = 5
# A script can cause these by the hundred, so a run of them is one row.
_FOLDED_KINDS = ("marker", "encoding", "mojibake")

_LOG_OPTIONS = (f"-{_MAX_COMMITS}", "--no-merges", "--no-color", "--no-follow", "--encoding=UTF-8")
# The first two keep git from running programs that a repository's settings name.
_PATCH_OPTIONS = (
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--no-prefix",
    "--root",
    f"-U{MASKING_CONTEXT}",
)


class ShortDiff(NamedTuple):
    """Holds as much of one file's diff as the page shows."""

    name: str
    lines: list[DiffLine]
    is_cut: bool


class Moment(NamedTuple):
    """Holds one line of the timeline, and the diffs that open under it."""

    time: float
    kind: Literal["change", "commit", "handoff"]
    summary: str = ""
    """It is empty for a handoff update that is not a commit."""
    path: str = ""
    reference: str = ""
    """The id of the change or the commit."""
    diffs: tuple[ShortDiff, ...] = ()
    undo: str | None = None
    """The command that reverses it."""
    is_undone: bool = False
    run: tuple["Moment", ...] = ()
    """If it stands for a run of like repairs, the latest of them."""


class Timeline(NamedTuple):
    """Holds the latest moments, the newest first, and says what the history has besides."""

    moments: list[Moment]
    not_shown: int
    """How many changes there was no room for."""
    commands: list[str | None]
    """The commands that list those."""
    git_problem: str | None
    """Why the commits are missing, if git failed."""


class _Commit(NamedTuple):
    """Holds what `git log` says of one commit."""

    id: str
    time: int
    """When it was committed. A cherry-pick or a rebase keeps only the author's date."""
    subject: str
    patches: dict[str, list[bytes]]
    """The lines of its patch to each memory file, by git's name for the file."""


def timeline(db: Database, listing: Listing, handoff: Document | None, *, is_shared: bool) -> Timeline:
    """Return what has happened lately. Each kind of change has its own room, so none pushes out another.

    A page that is shared has no change to a file that lies outside both the project and the listing.
    """
    project = listing.project
    root = project.main_or_self.root

    def may_show(event: HistoryEvent) -> bool:
        is_inside = event.path.is_relative_to(root) or event.path.is_relative_to(project.root)
        return not is_shared or is_inside or event.path in listing.files

    ours = list(filter(may_show, events.latest(db, root)))
    removals = list(filter(may_show, events.latest(db, root, edits=True)))
    others = []
    git_problem = None
    if project.repository:
        try:
            others = _commit_moments(project.repository, listing, handoff)
        except Busy as error:
            git_problem = str(error)
    if handoff and holds_notes(handoff.file):
        commit_times = [commit.time for commit in others if commit.kind == "handoff"]
        others += _handoff_moments(db, project, handoff, commit_times)
    happenings: list[Moment | HistoryEvent] = [*others, *ours, *removals]
    happenings.sort(key=lambda happening: happening.time, reverse=True)

    moments = []
    rows_of_kind = Counter[str]()
    not_shown: list[HistoryEvent] = []
    for row in _rows(happenings):
        if isinstance(row, Moment):
            moments.append(row)
        elif rows_of_kind[row[0].kind] < _MAX_OF_EACH_KIND:
            rows_of_kind[row[0].kind] += 1
            moments.append(_run_moment(db, row))
            not_shown += row[_MAX_OF_A_RUN:]
        else:
            not_shown += row

    commands = []
    if not set(not_shown).isdisjoint(ours):
        commands.append(command_line("history -n", len(ours)))
    if not set(not_shown).isdisjoint(removals):
        commands.append(command_line("history --removed -n", len(removals)))
    return Timeline(moments, len(not_shown), commands, git_problem)


def _rows(happenings: list[Moment | HistoryEvent]) -> list[Moment | list[HistoryEvent]]:
    """Return each moment as it is, and the events in lists: a run of like repairs together, others alone."""
    rows: list[Moment | list[HistoryEvent]] = []
    run: list[HistoryEvent] = []
    for happening in happenings:
        if isinstance(happening, Moment):
            rows.append(happening)
            run = []
        elif happening.kind == "notice":  # It changes nothing, so it does not end a run.
            rows.append([happening])
        elif run and happening.kind == run[0].kind and happening.kind in _FOLDED_KINDS:
            run.append(happening)
        else:
            run = [happening]
            rows.append(run)
    return rows


def _run_moment(db: Database, run: list[HistoryEvent]) -> Moment:
    """Return one row for one or more events."""
    latest = tuple(_change_moment(db, event) for event in run[:_MAX_OF_A_RUN])
    if len(run) == 1:
        return latest[0]
    summary = _("{count:,} repairs of text, since {since}")
    if run[0].kind == "marker":
        summary = _("{count:,} moves of marked lines to the audit log, since {since}")
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(run[-1].time))
    return Moment(
        run[0].time,
        "change",
        summary.format(count=len(run), since=since),
        path=latest[0].path if all(event.path == run[0].path for event in run) else "",
        reference=f"#{run[-1].id}-{run[0].id}",
        run=latest,
    )


def _change_moment(db: Database, event: HistoryEvent) -> Moment:
    """Return something that we changed or noticed, or an edit of another's that removed lines."""
    diff = _shorten("", (DiffLine(sign, text) for sign, text in changed_lines(db, event)))
    can_undo = event.reversible and not event.undone_by
    return Moment(
        event.time,
        "change",
        event.summary,
        path=event_file_name(event),
        reference=f"#{event.id}",
        diffs=(diff,) if diff.lines else (),
        undo=command_line("undo", event.id) if can_undo else None,
        is_undone=bool(event.undone_by),
    )


def _commit_moments(repository: Repository, listing: Listing, handoff: Document | None) -> list[Moment]:
    """Return the latest commits. One that changes the handoff counts as a handoff update."""
    handoff_name = None
    if handoff and handoff.file.path.is_relative_to(repository.top):
        handoff_name = repository.name(handoff.file.path)
    moments = []
    for commit in _latest_commits(repository, listing):
        moment = Moment(
            min(_exact_time(repository, commit), time.time()),  # A commit can claim any year.
            "handoff" if handoff_name in commit.patches else "commit",
            commit.subject,
            reference=commit.id[:7],
            diffs=_diffs_of(commit),
        )
        moments.append(moment)
    return moments


def _exact_time(repository: Repository, commit: _Commit) -> float:
    """Return when a commit was made, closely enough to order it among the changes of the same second.

    Git keeps whole seconds. The commit's own file tells the rest, until it is packed.
    """
    with suppress(OSError):
        written = (repository.common / "objects" / commit.id[:2] / commit.id[2:]).stat().st_mtime
        if commit.time <= written < commit.time + 2:
            return written
    return commit.time + 0.999


def _diffs_of(commit: _Commit) -> tuple[ShortDiff, ...]:
    """Return the diffs of a commit's first few files, and only the names of the rest."""
    diffs: list[ShortDiff] = []
    for name, patch in commit.patches.items():
        if len(diffs) < _MAX_DIFFS_OF_A_COMMIT:
            diffs.append(_shorten(name, render_patch(patch)))
        else:
            diffs.append(ShortDiff(name, [], is_cut=True))
    return tuple(diffs)


def _latest_commits(repository: Repository, listing: Listing) -> list[_Commit]:
    """Return the newest commits in the project, and the newest that changed its memory. May raise `Busy`."""
    root = listing.project.root
    whole_project = [] if root == repository.top else [repository.pathspec(root)]
    commits = _git_log(repository, whole_project)
    memory_files = []
    for path, file in listing.files.items():
        if not file.policy.holds_script_output and path.is_relative_to(repository.top):
            memory_files.append(repository.pathspec(path))
    if memory_files:
        commits += _git_log(repository, memory_files, *_PATCH_OPTIONS)
    by_id = {commit.id: commit for commit in commits}  # The copy with patches wins.
    return list(by_id.values())


def _git_log(repository: Repository, pathspecs: list[str], *options: str) -> list[_Commit]:
    # The paths go on stdin, one a line, since there may be too many for a command line.
    stdin = b"".join(os.fsencode(line) + b"\n" for line in ["--", *pathspecs] if "\n" not in line)
    arguments = ["-c", "core.quotePath=false", "log", *_LOG_OPTIONS, "--format=%x00%H %ct %s", "--stdin"]
    output = repository.run(*arguments, "HEAD", *options, stdin=stdin) or b""
    records = (b"\n" + output).split(b"\n\0")[1:]
    return [_parse_commit(record) for record in records]


def _parse_commit(record: bytes) -> _Commit:
    header, *file_patches = record.split(b"\ndiff --git ")
    first_line = header.decode(errors="replace").partition("\n")[0]
    commit_id, committed, subject = first_line.split(" ", 2)
    patches = {}
    for patch in file_patches:
        names, *lines = patch.removesuffix(b"\n").split(b"\n")
        name = names[: len(names) // 2]  # With no renames, the old name and the new are the same.
        patches[name.decode(errors="replace")] = lines
    return _Commit(commit_id, int(committed or 0), subject, patches)


def _handoff_moments(
    db: Database, project: Project, handoff: Document, commit_times: list[float]
) -> list[Moment]:
    """Return the handoff updates that no commit stands for. The latest has a diff if it is uncommitted."""
    update_times = _recorded_update_times(db, project)
    modified = min(handoff.modified, time.time())
    moments = []
    if uncommitted := _uncommitted_diff(project, handoff):
        moments.append(Moment(modified, "handoff", path=handoff.file.name, diffs=(uncommitted,)))
    elif not update_times and not commit_times:
        update_times = [modified]
    for when in update_times:
        listed = commit_times + [moment.time for moment in moments]
        if all(abs(when - other) > _SAME_UPDATE_SECONDS for other in listed):
            moments.append(Moment(when, "handoff", path=handoff.file.name))
    return moments


def _recorded_update_times(db: Database, project: Project) -> list[float]:
    """Return the times at which the history saw the handoff change, the newest first."""
    times: list[float] = []
    before = math.inf
    while len(times) < _MAX_OF_EACH_KIND:
        when = handoff_updated(db, project.main_or_self.root, math.nextafter(before, 0))
        if not when:
            break
        times.append(when)
        before = when
    return times


def _uncommitted_diff(project: Project, handoff: Document) -> ShortDiff | None:
    """Return how the handoff differs from the version in git, if it does.

    `git diff` is not used, because it runs the repository's filters on a working file.
    """
    repository = project.repository
    if repository is None or not handoff.file.path.is_relative_to(repository.top):
        return None
    try:
        committed = repository.content(handoff.file.path)
    except Busy:
        return None
    if committed is None or committed == handoff.data:
        return None
    before = read(project, handoff.file, data=committed).text
    diff = _shorten("", diff_texts(before, handoff.text))
    return diff if diff.lines else None


def _shorten(name: str, lines: Iterable[DiffLine]) -> ShortDiff:
    """Return the start of a diff. The page shows a hunk's header as a gap, so the first is left out."""
    taken = list(islice(lines, _MAX_DIFF_LINES + 2))
    if taken and taken[0].sign == "@":
        del taken[0]
    return ShortDiff(name, taken[:_MAX_DIFF_LINES], is_cut=len(taken) > _MAX_DIFF_LINES)
