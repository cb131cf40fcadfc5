"""Gather how the daemon and each project stand, which `status` and the page both show."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd import __version__
from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.daemon_status import ProjectReport, is_running, is_stalled, read_report
from memwatchd.base.errors import SettingsError
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks import check_of, describe_at_place
from memwatchd.checks.setting import find_in_settings
from memwatchd.hooks.rulebook_compiler import RuleStatus, rule_statuses
from memwatchd.notes.index import Index, index_path
from memwatchd.project.listing import Listing
from memwatchd.project.project import load_project
from memwatchd.store import events
from memwatchd.store.database import Database
from memwatchd.store.files import open_findings, undismissed, vanished_files

_MAX_EVENTS = 5


class DaemonState(NamedTuple):
    """Holds what the daemon's lock and its last report say of it."""

    running: bool
    stalled: bool
    pid: int | None
    notification_problem: str | None
    projects: dict[Path, ProjectReport]
    other_version: str | None = None
    """Its version, if that is not ours. It then counts as guarding nothing."""


class IndexStatus(NamedTuple):
    """Says where a project's search index is, and how large."""

    path: str
    entries: int
    bytes: int
    waiting: int
    """How many entries can be found by keyword only, until they are embedded."""


class ProjectStatus(NamedTuple):
    """Holds all that `status` and the page say about how one project stands."""

    root: Path
    guarded: bool
    polled: bool
    latest_events: list[events.HistoryEvent]
    problems: list[str]
    """Why some of its memory is not guarded."""
    findings: list[Finding]
    waiting: dict[str, str]
    """Why the repair of a file has to wait, by the file's name."""
    listing: Listing | None = None
    """It is None if the settings cannot be loaded."""
    search_index: IndexStatus | None = None
    rules: tuple[RuleStatus, ...] = ()

    @property
    def needs_attention(self) -> bool:
        return bool(self.problems or self.findings)

    @property
    def is_well(self) -> bool:
        return self.guarded and not self.needs_attention

    @property
    def file_names(self) -> list[str]:
        if self.listing is None:
            return []
        return [file.name for file in self.listing.files.values()]


def read_daemon_state(dirs: AppDirs) -> DaemonState:
    """Return the daemon's state. One that is still starting has no pid and no projects."""
    running = is_running(dirs)
    stalled = running and is_stalled(dirs)
    report = read_report(dirs) if running else None
    if report is None:
        return DaemonState(running, stalled, pid=None, notification_problem=None, projects={})
    if report["version"] != __version__:
        return DaemonState(running, stalled, report["pid"], None, {}, other_version=report["version"])
    projects = {Path(root): details for root, details in report["projects"].items()}
    return DaemonState(running, stalled, report["pid"], report["notifications"], projects)


def project_status(db: Database, dirs: AppDirs, root: Path, report: ProjectReport | None) -> ProjectStatus:
    """Return how a project stands, from the history and, if the daemon guards it, the daemon's `report`."""
    if not root.is_dir():  # The daemon goes on listing it, in case it comes back.
        report = None
    latest_events = list(events.latest(db, root, _MAX_EVENTS))
    latest_events.reverse()
    status = ProjectStatus(
        root,
        guarded=report is not None,
        polled=report is not None and report["polled"],
        latest_events=latest_events,
        problems=report["problems"] if report else [],
        findings=[],
        waiting={},
    )
    try:
        project = load_project(dirs, root)
    except SettingsError as error:
        return status._replace(problems=status.problems or [str(error)])

    listing = Listing(project)
    if report:
        waiting = {project.name(Path(path)): reason for path, reason in report["waiting"].items()}
        status = status._replace(waiting=waiting)
    elif root.is_dir():
        status = status._replace(problems=[describe_at_place(problem) for problem in listing.problems])
    else:
        status = status._replace(problems=[_("its folder is gone")])
    findings = list(find_in_settings(listing))
    for file in (*listing.files.values(), *vanished_files(db, listing)):
        findings += open_findings(db, file.path)
    return status._replace(
        listing=listing,
        findings=undismissed(db, project, findings),
        search_index=_index_status(index_path(dirs, project.memory_owner.root)),
        rules=tuple(rule_statuses(dirs, project)),
    )


def neediest_first(projects: list[ProjectStatus]) -> list[ProjectStatus]:
    """Sort projects: those with problems, with urgent findings, unguarded, with any findings, the rest."""

    def order(project: ProjectStatus) -> tuple[object, ...]:
        is_urgent = any(check_of(finding).is_urgent for finding in project.findings)
        return not project.problems, not is_urgent, project.guarded, not project.findings, str(project.root)

    return sorted(projects, key=order)


def _index_status(path: Path) -> IndexStatus | None:
    with suppress(sqlite3.Error):
        if path.exists():
            index = Index(path)
            entries = index.count()  # It leaves out the lines of instructions, which are embedded too.
            # The newest pages are in the write-ahead log, so the file's own size is too small.
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            (size,) = index.db.execute(query).fetchone()
            return IndexStatus(str(path), entries, size, min(index.unembedded(), entries))
    return None
