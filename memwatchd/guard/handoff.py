"""Remind the person when a commit lands on a day on which nobody has updated the handoff.

That takes knowing which commits were made here, as opposed to pulled, checked out or rebased, and when the
handoff's words last changed, which a touch, a checkout or a repair does not do.
"""

import math
import time
from codecs import BOM_UTF8
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.errors import Busy, Refused
from memwatchd.base.findings import Finding, key_of
from memwatchd.checks import describe_finding
from memwatchd.memory.document import Document
from memwatchd.memory.selection import find_handoff, todays_note
from memwatchd.memory.templates import FILE_NAMES, note_lines
from memwatchd.project.git import Repository, find_repository
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.roles import MAIN
from memwatchd.store import events, files
from memwatchd.store.database import Database, transaction
from memwatchd.text.display import excerpt

# A commit just before midnight is noticed just after it.
_GRACE = timedelta(minutes=10)

_REFLOG_ENTRIES = 200
_VERBS_THAT_MAKE_COMMITS = ("commit", "cherry-pick", "revert", "merge", "am")
_VERBS_THAT_MOVE_HEAD = (
    "pull",
    "rebase",
    "checkout",
    "reset",
    "clone",
    "fetch",
    "branch",
    "initial",
    "switch",
)
_FRESH_SECONDS = 5

_VERSIONS_KEPT = 200
_COMMITS_SEARCHED = 10


class Commit(NamedTuple):
    """A commit that was made in this working tree."""

    id: str
    time: int
    subject: str


class ReminderTimes(NamedTuple):
    """When a project was first guarded, and when it was last reminded (0 if never)."""

    guarded_since: float
    reminded: float


def start_guarding(db: Database, project: Project, since: float, commits: list[Commit] | None = None) -> None:
    """Note when a project was first guarded, unless that is known. `commits` are as for `remind`."""
    root = project.main_or_self.root
    if reminder_times(db, root):
        return
    # Git counts in whole seconds, so the time alone cannot exclude a commit made just before.
    if commits is None:
        commits = []
        with suppress(Busy):  # At worst, a commit of this very second gets a reminder.
            commits = recent_commits(project, datetime.now())
    with transaction(db):
        mark_guarded(db, root, since)
        for commit in commits:
            if commit.time <= since:
                files.mark_notified(db, root, commit.id)
    with suppress(Busy):
        observe(db, Listing(project.memory_owner))


def mark_guarded(db: Database, root: Path, since: float) -> None:
    """Store the time from which a project's commits count, unless it has one."""
    db.execute("INSERT OR IGNORE INTO reminders VALUES (?, ?, 0)", (root, since))


def stop_guarding(db: Database, root: Path) -> None:
    """Forget since when a project was guarded, so that no commit before its next `init` counts."""
    db.execute("DELETE FROM reminders WHERE project = ?", (root,))


def reminder_times(db: Database, root: Path) -> ReminderTimes | None:
    """Return when the project was first guarded and last reminded, or None if it is not guarded."""
    row = db.execute("SELECT guarded_since, reminded FROM reminders WHERE project = ?", (root,)).fetchone()
    return ReminderTimes(*row) if row else None


def remind(
    db: Database, project: Project, now: datetime, commits: list[Commit] | None = None
) -> Finding | None:
    """Judge the commits not judged before, and return the reminder that is due, if any.

    `now` is local time, and `commits` are the `recent_commits`, if they have been read already.
    Raises `Busy` while git is at work, or fails.
    """
    root = project.main_or_self.root
    times = reminder_times(db, root)
    if project.repository is None or times is None:
        return None
    listing = Listing(project.memory_owner)
    observe(db, listing)

    if commits is None:
        commits = recent_commits(project, now)
    if times.guarded_since <= now.timestamp():  # Otherwise the clock has been set back.
        commits = [commit for commit in commits if commit.time >= int(times.guarded_since)]
    with transaction(db):
        new_commits = [commit for commit in commits if files.mark_notified(db, root, commit.id)]
        if not new_commits or not is_due(db, listing, new_commits[-1], times.reminded, now):
            return None
        finding = reminder_for(listing, new_commits[-1])
        db.execute("UPDATE reminders SET reminded = ? WHERE project = ?", (now.timestamp(), root))
        events.record(db, root, listing.project.root / finding.path, "handoff", describe_finding(finding))
    return finding


def is_due(db: Database, listing: Listing, commit: Commit, reminded: float, now: datetime) -> bool:
    """Return whether the handoff is unchanged since the commit's day began, and no reminder is recent."""
    project = listing.project
    # A time after tonight is from a clock that ran ahead.
    tonight = datetime.combine(now, datetime.max.time())
    updated = handoff_updated(db, project.main_or_self.root, until=tonight.timestamp())
    if updated >= _start_of(date.fromtimestamp(commit.time)).timestamp():
        return False
    if 0 <= now.timestamp() - reminded < project.settings.remind_every_minutes * 60:
        return False
    if find_handoff(listing) is None:  # A project that has no handoff hears of it once a day.
        return not reminded or date.fromtimestamp(reminded) != now.date()
    return True


def reminder_for(listing: Listing, commit: Commit) -> Finding:
    """Return the reminder for a commit, which names the file that should be written."""
    handoff = find_handoff(listing)
    if handoff is None:
        code = "missing"
        path = listing.layout.home / FILE_NAMES["handoff"]
    else:
        path = todays_note(handoff) if handoff.policy.holds_days else handoff.path
        code = "stale" if path == handoff.path else "no-note"
    params = {"commit": commit.id[:7], "subject": excerpt(commit.subject, 60)}
    return Finding(listing.project.name(path), 0, "handoff", code, params, key=commit.id)


def observe(db: Database, listing: Listing, *, settled: bool = False) -> None:
    """Note when the handoff's text was written, if it is new to us. Call it before a repair moves its mtime.

    Raises `Busy` while git may be the one writing it. `settled` says that git is known to have finished.
    """
    handoffs = [file for file in listing.of_role("handoff") if file.tier == MAIN]
    current = find_handoff(listing)
    if current and current not in handoffs:
        handoffs.insert(0, current)
    for file in handoffs:
        _observe_file(db, listing.project, file, settled)


def add_handoff_version(db: Database, root: Path, digest: str, written: float) -> None:
    """Remember one version of the handoff's text, and when someone wrote it."""
    with transaction(db):
        db.execute("INSERT OR IGNORE INTO handoffs VALUES (?, ?, ?)", (root, digest, written))
        db.execute(
            """DELETE FROM handoffs WHERE rowid IN
            (SELECT rowid FROM handoffs WHERE project = ? ORDER BY time DESC LIMIT -1 OFFSET ?)""",
            (root, _VERSIONS_KEPT),
        )


def handoff_updated(db: Database, root: Path, until: float = math.inf) -> float:
    """Return when the handoff's text last changed, up to the time `until`, or 0."""
    query = "SELECT max(time) FROM handoffs WHERE project = ? AND time <= ?"
    return float(db.execute(query, (root, until)).fetchone()[0] or 0)


def recent_commits(project: Project, now: datetime) -> list[Commit]:
    """Return the commits that can still call for a reminder, which are today's. Raises `GitFailed`."""
    if project.repository is None:
        return []
    return commits_since(project.repository, project.root, min(_start_of(now), now - _GRACE).timestamp())


def commits_since(repository: Repository, root: Path, since: float) -> list[Commit]:
    """Return the commits made here since then that touch the project at `root`, oldest first."""
    commits = _commits_in_reflog(repository)
    if commits is None:
        commits = _commit_at_head(repository)
    return [commit for commit in commits if commit.time >= int(since) and _touches(repository, root, commit)]


def _start_of(day: date) -> datetime:
    return datetime.combine(day, datetime.min.time())


def _observe_file(db: Database, project: Project, file: MemoryFile, settled: bool) -> None:
    try:
        document = files.read(project, file)
    except (OSError, Refused):
        return  # The guard reports it.
    root = project.main_or_self.root
    digest = _digest_of_words(document)
    query = "SELECT 1 FROM handoffs WHERE project = ? AND digest = ?"
    if digest is None or db.execute(query, (root, digest)).fetchone():
        return
    written = min(document.modified, time.time())
    if repository := find_repository(file.path.parent):
        repository.require_idle()
        if not settled:
            repository.require_settled(document.modified)
        written = min(written, _first_committed(project, repository, file, digest))
    add_handoff_version(db, root, digest, written)


def _digest_of_words(document: Document) -> str | None:
    """Return a digest of the words that a person wrote in the file, or None if there are none."""
    text = document.plan.after
    if not any(note_lines(text)):
        return None
    return key_of(b" ".join(text.removeprefix(BOM_UTF8).split()))


def _first_committed(project: Project, repository: Repository, file: MemoryFile, digest: str) -> float:
    """Return since when HEAD's history has held these words, by author date, which a rebase keeps."""
    first = math.inf
    pathspec = repository.pathspec(file.path)
    for commit, authored in _log(repository, "%H %at", f"-{_COMMITS_SEARCHED}", "--", pathspec):
        committed = files.read(project, file, data=repository.content(file.path, commit) or b"")
        if _digest_of_words(committed) != digest:
            break
        first = int(authored)
    return first


def _commits_in_reflog(repository: Repository) -> list[Commit] | None:
    """Return the commits that HEAD's reflog shows to have been made here, or None if it is empty."""
    options = ("--walk-reflogs", "--date=unix", f"-{_REFLOG_ENTRIES}", "HEAD", "--")
    entries = _log(repository, "%H %ct %gd %gs %s", *options)
    if not entries:
        return None
    commits = []
    is_rebasing = False
    for commit, committed, selector, message, subject in reversed(entries):
        moved = int(selector.rpartition("{")[2].rstrip("}"))  # From "HEAD@{1767225600}".
        action, _colon, detail = message.lower().partition(": ")
        verb = action.partition(" ")[0]
        if action.endswith("(start)"):
            is_rebasing = True
        elif action.endswith(("(finish)", "(abort)")) or verb == "checkout":
            is_rebasing = False
        is_fast_forward = detail.startswith("fast-forward") and verb != "commit"
        if is_rebasing or is_fast_forward or verb in _VERBS_THAT_MOVE_HEAD:
            continue
        # Other tools write what they like here; their commit is new if HEAD moved to it at once.
        if verb in _VERBS_THAT_MAKE_COMMITS or abs(moved - int(committed)) < _FRESH_SECONDS:
            commits.append(Commit(commit, moved, subject))
    return commits


def _commit_at_head(repository: Repository) -> list[Commit]:
    """Return HEAD's commit if it is new work that no remote has. This serves where reflogs are off."""
    entries = _log(repository, "%H %ct %at %s", "-1", "HEAD", "--not", "--remotes", "--")
    return [
        Commit(commit, int(made), subject) for commit, made, authored, subject in entries if made == authored
    ]


def _touches(repository: Repository, root: Path, commit: Commit) -> bool:
    if root == repository.top:
        return True
    changed = repository.run(
        "diff-tree", "-r", "--root", "--name-only", commit.id, "--", repository.pathspec(root)
    )
    return bool(changed)


def _log(repository: Repository, fields: str, *arguments: str) -> list[list[str]]:
    """Run `git log`, and return for each entry its `fields`, which are placeholders with spaces between."""
    layout = fields.replace(" ", "%x00")
    output = repository.run("log", "--encoding=UTF-8", f"--format={layout}", *arguments) or b""
    return [line.split("\0") for line in output.decode(errors="replace").split("\n") if line]
