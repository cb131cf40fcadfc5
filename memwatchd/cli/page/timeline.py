"""List what has happened to the memory, for the page: changes, commits and handoff updates."""

import math
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from memwatchd.base.errors import Busy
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
from memwatchd.store.files import read

_MAX_OF_EACH_KIND = 50
_MAX_COMMITS = 30
_MAX_DIFFS_OF_A_COMMIT = 8
_MAX_DIFF_LINES = 60
_SAME_UPDATE_SECONDS = 5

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


class _Commit(NamedTuple):
    """Holds what `git log` says of one commit."""

    id: str
    time: int
    subject: str
    patches: dict[str, list[bytes]]
    """The lines of its patch to each memory file, by git's name for the file."""


def timeline(db: Database, listing: Listing, handoff: Document | None) -> list[Moment]:
    """Return the latest moments, the newest first."""
    project = listing.project
    commits = []
    if project.repository:
        with suppress(Busy):
            commits = _commit_moments(project.repository, listing, handoff)
    moments = _change_moments(db, project) + commits
    if handoff and holds_notes(handoff.file):
        commit_times = [commit.time for commit in commits if commit.kind == "handoff"]
        moments += _handoff_moments(db, project, handoff, commit_times)
    return sorted(moments, key=lambda moment: moment.time, reverse=True)


def _change_moments(db: Database, project: Project) -> list[Moment]:
    """Return what we have changed or noticed, and the edits of others that removed lines."""
    root = project.main_or_self.root
    ours = events.latest(db, root, _MAX_OF_EACH_KIND)
    removals = events.latest(db, root, _MAX_OF_EACH_KIND, edits=True)
    moments = []
    for event in (*ours, *removals):
        diff = _shorten("", (DiffLine(sign, text) for sign, text in changed_lines(db, event)))
        can_undo = event.reversible and not event.undone_by
        moment = Moment(
            event.time,
            "change",
            event.summary,
            path=event_file_name(event),
            reference=f"#{event.id}",
            diffs=(diff,) if diff.lines else (),
            undo=command_line("undo", event.id) if can_undo else None,
            is_undone=bool(event.undone_by),
        )
        moments.append(moment)
    return moments


def _commit_moments(repository: Repository, listing: Listing, handoff: Document | None) -> list[Moment]:
    """Return the latest commits. One that changes the handoff counts as a handoff update."""
    handoff_name = None
    if handoff and handoff.file.path.is_relative_to(repository.top):
        handoff_name = repository.name(handoff.file.path)
    moments = []
    for commit in _latest_commits(repository, listing):
        moment = Moment(
            min(commit.time, time.time()),  # A commit can claim a year that no calendar has.
            "handoff" if handoff_name in commit.patches else "commit",
            commit.subject,
            reference=commit.id[:7],
            diffs=_diffs_of(commit),
        )
        moments.append(moment)
    return moments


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
    arguments = ["-c", "core.quotePath=false", "log", *_LOG_OPTIONS, "--format=%x00%H %at %s", "--stdin"]
    output = repository.run(*arguments, "HEAD", *options, stdin=stdin) or b""
    records = (b"\n" + output).split(b"\n\0")[1:]
    return [_parse_commit(record) for record in records]


def _parse_commit(record: bytes) -> _Commit:
    header, *file_patches = record.split(b"\ndiff --git ")
    first_line = header.decode(errors="replace").partition("\n")[0]
    commit_id, author_time, subject = first_line.split(" ", 2)
    patches = {}
    for patch in file_patches:
        names, *lines = patch.removesuffix(b"\n").split(b"\n")
        name = names[: len(names) // 2]  # With no renames, the old name and the new are the same.
        patches[name.decode(errors="replace")] = lines
    return _Commit(commit_id, int(author_time or 0), subject, patches)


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
