"""`view` gathers what the page shows: the briefing, the findings, the timeline, the entries and the rules."""

import time
import webbrowser
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.daemon_status import ProjectReport
from memwatchd.base.errors import Error
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks import check_of, describe_finding, mending_command
from memwatchd.cli.check import check_paths
from memwatchd.cli.diffs import lines_around, masked_lines
from memwatchd.cli.output import current_language, say
from memwatchd.cli.page import default_page_path, require_safe_path, save_page
from memwatchd.cli.page.html import command_line, escape_hidden, note_html, render, visible
from memwatchd.cli.page.timeline import timeline
from memwatchd.cli.status import DaemonState, ProjectStatus, neediest_first, project_status, read_daemon_state
from memwatchd.cli.targets import directory_argument, project_here, require_project
from memwatchd.daemon.service import start_command
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, newest_first
from memwatchd.memory.selection import find_handoff, holds_notes
from memwatchd.notes.briefing import BRIEFING_UNITS, Briefing, brief
from memwatchd.notes.briefing.parts import Part
from memwatchd.project.listing import Listing
from memwatchd.project.locate import is_registered
from memwatchd.project.project import Project
from memwatchd.project.registry import registered
from memwatchd.project.roles import ROLES
from memwatchd.store.database import Database, open_database
from memwatchd.store.files import read
from memwatchd.text.dates import find_date
from memwatchd.text.formatting import units

_MAX_FINDINGS = 200


class _Segment(NamedTuple):
    """Places one part of the briefing on the bar that shows how its room is spent."""

    part: Part
    text: str
    """The part's text with the blank line that follows it, so that the segments add up to the briefing."""
    start: int
    size: int


class _Budget(NamedTuple):
    """Says how the briefing spends its room, and which files get none."""

    limit: int
    used: int
    segments: list[_Segment]
    not_given: list[str]
    """The files with notes of which the agent gets at most the name and the title."""
    never_given: list[str]
    """The files whose role keeps them out of every briefing."""


class _FindingCard(NamedTuple):
    """Holds a finding with the lines around it, and the commands that mend and dismiss it."""

    finding: Finding
    message: str
    is_urgent: bool
    context: list[tuple[int, str]]
    mend: str | None
    dismiss: str | None


class _EntryRow(NamedTuple):
    """Holds an entry in the form that page.js searches. That script reads the fields by position."""

    html: str
    heading: str
    path: str
    line: int
    role: str
    kind: str
    date: str
    id: str
    marks: list[str]
    """Any of "rule", "high" and "replaced"."""


@click.command()
@directory_argument
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the page to this file, and do not open it.",
)
def view(directory: Path | None, out: Path | None) -> None:
    """Open a page with the briefing, the findings, the timeline and every entry.

    DIR is a project. The default is the one around this folder or, outside any, an overview of all.
    """
    dirs = find_app_dirs()
    db = open_database(dirs.state)
    project = require_project(dirs, directory) if directory else project_here(dirs)
    root = project.root if project else None
    if out:
        require_safe_path(out, root)
    daemon = read_daemon_state(dirs)
    if daemon.stalled:
        daemon = daemon._replace(projects={})  # Whatever it last reported, it guards nothing now.
    page = _project_page(db, dirs, daemon, project) if project else _overview_page(db, dirs, daemon)

    path = out or default_page_path(dirs, root)
    save_page(path, page)
    say(_("Wrote {path}", path=path))
    if not out and not webbrowser.open(path.as_uri()):
        say(_("No browser could be started. Open that file in one."), "yellow")


def _project_page(db: Database, dirs: AppDirs, daemon: DaemonState, project: Project) -> str:
    report = daemon.projects.get(project.main_or_self.root)
    status = _current_status(db, dirs, project.memory_owner.root, report)
    listing = status.listing or Listing(project.memory_owner)
    documents = _read_documents(db, listing)
    handoff = find_handoff(listing)
    rows = _entry_rows(documents.values(), {rule.entry for rule in status.rules})
    roles_in_use = {row.role for row in rows}
    return render(
        "project.html",
        current_language(),
        root=project.root,
        daemon=daemon,
        start_command="" if daemon.running else start_command(dirs),
        status=status,
        is_registered=is_registered(dirs, project.root),
        budget=_budget(project, brief(dirs, project)),
        cards=_finding_cards(status.findings, documents),
        moments=timeline(db, listing, documents.get(handoff.name) if handoff else None),
        rows=rows,
        roles=[role for role in ROLES if role in roles_in_use],
        kinds=sorted({row.kind for row in rows}),
    )


def _overview_page(db: Database, dirs: AppDirs, daemon: DaemonState) -> str:
    roots = dict.fromkeys([*registered(dirs), *daemon.projects])
    statuses = [_current_status(db, dirs, root, daemon.projects.get(root)) for root in roots]
    return render(
        "overview.html",
        current_language(),
        daemon=daemon,
        start_command="" if daemon.running else start_command(dirs),
        statuses=neediest_first(statuses),
    )


def _current_status(db: Database, dirs: AppDirs, root: Path, report: ProjectReport | None) -> ProjectStatus:
    """Return a project's status, urgent findings first. What the daemon may not have seen is checked now."""
    status = project_status(db, dirs, root, report)
    if status.listing and root.is_dir():
        is_worktree = status.listing.project.main is not None
        if is_worktree or status.waiting or not status.guarded:
            with suppress(Error):  # A folder with no memory has nothing to check.
                status = status._replace(findings=check_paths(db, dirs, (root,)).findings)
                if not status.guarded:
                    status = status._replace(problems=[])  # They are among those findings.
    urgent_first = sorted(status.findings, key=lambda finding: not check_of(finding).is_urgent)
    return status._replace(findings=urgent_first)


def _read_documents(db: Database, listing: Listing) -> dict[str, Document]:
    """Return each memory file that can be read, by its name."""
    documents = {}
    for file in listing.files.values():
        with suppress(OSError, Error):  # A finding reports it.
            documents[file.name] = read(listing.project, file, db)
    return documents


def _budget(project: Project, briefing: Briefing) -> _Budget:
    segments = []
    used = 0
    for part in briefing.parts:
        text = part.text if part is briefing.parts[-1] else part.text + "\n\n"
        segments.append(_Segment(part, text, used, units(text)))
        used += units(text)
    not_given = []
    never_given = []
    for file in briefing.omitted:
        if not file.policy.briefed:
            never_given.append(project.name(file.path))
        elif holds_notes(file):
            not_given.append(project.name(file.path))
    return _Budget(BRIEFING_UNITS, used, segments, not_given, never_given)


def _finding_cards(findings: list[Finding], documents: dict[str, Document]) -> list[_FindingCard]:
    """Return a card for each finding that the page has room for."""
    shown = findings[:_MAX_FINDINGS]
    paths = {finding.path for finding in shown}
    lines_by_path = {path: masked_lines(documents[path].text) for path in paths if path in documents}
    cards = []
    for finding in shown:
        context = []
        if finding.line and finding.path in lines_by_path:
            context = lines_around(lines_by_path[finding.path], finding.line)
        card = _FindingCard(
            finding,
            message=describe_finding(finding),
            is_urgent=check_of(finding).is_urgent,
            context=context,
            mend=command_line(*mending_command(finding)),
            dismiss=command_line("dismiss", finding.key) if finding.key else None,
        )
        cards.append(card)
    return cards


def _entry_rows(documents: Iterable[Document], ids_with_rules: set[str]) -> list[_EntryRow]:
    """Return a row for each entry: the newest first, and last those with no date."""
    today = time.strftime("%Y-%m-%d")
    rows = []
    for document in documents:
        policy = document.file.policy
        if policy.holds_script_output:
            continue
        entries = newest_first(document.entries, today) if policy.is_journal else document.entries
        rows += [_entry_row(entry, ids_with_rules) for entry in entries if _is_shown(entry)]
    return sorted(rows, key=lambda row: row.date, reverse=True)


def _is_shown(entry: Entry) -> bool:
    """Return False for front matter, and for what may be UTF-16, in which no secret has been masked."""
    is_front_matter = entry.lines[0].syntax == "front"
    return not is_front_matter and not any(b"\0" in line.raw for line in entry.lines)


def _entry_row(entry: Entry, ids_with_rules: set[str]) -> _EntryRow:
    tags = entry.tags
    marks = []
    if entry.id in ids_with_rules:
        marks.append("rule")
    if tags.importance == "high":
        marks.append("high")
    if tags.replaced_by:
        marks.append("replaced")
    return _EntryRow(
        html=note_html(_markdown_of(entry)),
        heading=_heading_of(entry),
        path=visible(entry.file.name),
        line=entry.number,
        role=entry.file.role,
        kind=entry.kind,
        date=entry.date or "",
        id=entry.id,
        marks=marks,
    )


def _heading_of(entry: Entry) -> str:
    """Return the title of the nearest heading above an entry, unless that only gives the date."""
    if not entry.headings:
        return ""
    title = entry.headings[-1].text.strip("# ")
    if title == find_date(title):
        return ""
    return escape_hidden(title)


def _markdown_of(entry: Entry) -> str:
    """Return an entry's Markdown. A list item or paragraph loses its bullet, its tag and its indent."""
    if entry.lines[0].syntax not in ("item", "text"):
        return entry.text
    first_line, newline, rest = entry.tags.body.partition("\n")
    return first_line + newline + dedent(rest)
