"""`view` gathers what the page shows: the briefing, the findings, the timeline, the entries and the rules."""

import webbrowser
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.daemon_status import ProjectReport
from memwatchd.base.errors import Error
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks import check_of, describe_finding, mending_command
from memwatchd.cli.check import check_paths
from memwatchd.cli.context import briefing_for
from memwatchd.cli.diffs import lines_around, masked_lines
from memwatchd.cli.output import current_language, say, translated
from memwatchd.cli.overview import (
    DaemonState,
    ProjectStatus,
    neediest_first,
    project_status,
    read_daemon_state,
)
from memwatchd.cli.page import default_page_path, require_safe_path, save_page
from memwatchd.cli.page.entries import entry_rows, retired_rows
from memwatchd.cli.page.html import command_line, render, visible
from memwatchd.cli.page.timeline import timeline
from memwatchd.cli.status import describe_other_version
from memwatchd.cli.targets import directory_argument, project_here, refuse_to_share_personal, require_project
from memwatchd.clients import NAMES, Client
from memwatchd.clients.connect import all_setups, find_obstacles, is_installed
from memwatchd.clients.settings_entries import is_connected
from memwatchd.daemon.service import start_command
from memwatchd.hooks.rulebook_compiler import RuleStatus
from memwatchd.memory.document import Document
from memwatchd.memory.selection import find_handoff
from memwatchd.notes.briefing import BRIEFING_UNITS, GAP, Briefing, Part
from memwatchd.project.listing import Listing
from memwatchd.project.locate import holds_home, is_registered, real_path
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project
from memwatchd.project.registry import registered
from memwatchd.project.roles import ROLES
from memwatchd.store.database import Database, open_database
from memwatchd.store.files import read
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.formatting import units

_MAX_FINDINGS = 200
_MAX_FINDINGS_IN_OVERVIEW = 3
_MAX_LINES_AT_FAULT = 40
_CONFLICT_MARKS = (b"|||||||", b"=======", b">>>>>>>")

_Item = TypeVar("_Item")


class _Agents(NamedTuple):
    """Says which agents get the memory, and what to do if none does."""

    connected: list[Client]
    """Those whose hooks will run."""
    obstacles: list[str]
    """What keeps the hooks of the other connected ones from running."""
    connect_commands: list[str | None]


class _Segment(NamedTuple):
    """Places one part of the briefing on the bar that shows how its room is spent."""

    part: Part
    text: str
    """The part's text with the blank line that follows it, so that the segments add up to the briefing."""
    start: int
    size: int


class _FindingCard(NamedTuple):
    """Holds a finding with the lines around it, and the commands that mend and dismiss it."""

    finding: Finding
    message: str
    is_urgent: bool
    at_fault: range
    """The numbers of the lines that it is about."""
    context: list[tuple[int, str]]
    mend: str | None
    dismiss: str | None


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
    if directory and holds_home(real_path(directory)):
        project = None
    else:
        project = require_project(dirs, directory) if directory else project_here(dirs)
    root = project.root if project else None
    if out:
        refuse_to_share_personal(project)
        require_safe_path(out, root)
    daemon = read_daemon_state(dirs)
    if daemon.stalled:
        daemon = daemon._replace(projects={})  # Whatever it last reported, it guards nothing now.
    if project:
        page = _project_page(db, dirs, daemon, project, is_shared=out is not None)
    else:
        page = _overview_page(db, dirs, daemon, is_shared=out is not None)

    path = out or default_page_path(dirs, root)
    save_page(path, page)
    say(_("Wrote {path}", path=path))
    if not out and not webbrowser.open(path.as_uri()):
        say(_("No browser could be started. Open that file in one."), "yellow")


def _project_page(
    db: Database, dirs: AppDirs, daemon: DaemonState, project: Project, *, is_shared: bool
) -> str:
    report = daemon.projects.get(project.main_or_self.root)
    status = _current_status(db, dirs, project.memory_owner.root, report)
    if is_shared:
        status = _for_sharing(db, status)
        project = _without_clients_memory(project)
    listing = status.listing or Listing(project.memory_owner)
    learn_secrets(db, listing)
    documents = _read_documents(db, listing)
    handoff = find_handoff(listing)
    agents = _agents(dirs, [project.root])
    client = agents.connected[0].name if agents.connected else NAMES[0]
    briefing = briefing_for(dirs, project, client, with_personal=not is_shared)
    rows = entry_rows(documents.values(), {rule.entry for rule in status.rules}, briefing)
    left_out = _grouped(briefing.left_out, lambda item: item.reason)
    roles_in_use = {row.role for row in rows}
    is_set_up = is_registered(dirs, project.root)
    return render(
        "project.html",
        current_language(),
        root=project.root,
        daemon_problem=_daemon_problem(dirs, daemon),
        status=status,
        agents=agents,
        is_registered=is_set_up,
        is_delivered=is_set_up and bool(agents.connected),
        rules=_distinct_rules(status),
        rules_off_in=_file_that_turns_rules_off(dirs, project),
        room=BRIEFING_UNITS,
        segments=_segments(briefing),
        left_out=sorted(left_out, key=lambda items: -sum(len(item.lines) for item in items)),
        cards=_finding_cards(status.findings, documents),
        timeline=timeline(db, listing, documents.get(handoff.name) if handoff else None, is_shared=is_shared),
        rows=rows,
        retired=retired_rows(documents.values()),
        reasons={
            item.reason: translated(_("Left out, because {why}", why=item.why)) for item in briefing.left_out
        },
        roles=[role for role in ROLES if role in roles_in_use],
        kinds=sorted({row.kind for row in rows}),
    )


def _overview_page(db: Database, dirs: AppDirs, daemon: DaemonState, *, is_shared: bool) -> str:
    roots = dict.fromkeys([*registered(dirs), *daemon.projects])
    statuses = [_current_status(db, dirs, root, daemon.projects.get(root)) for root in roots]
    if is_shared:
        personal_root = dirs.personal_file.parent
        statuses = [_for_sharing(db, status) for status in statuses if status.root != personal_root]
    return render(
        "overview.html",
        current_language(),
        daemon_problem=_daemon_problem(dirs, daemon),
        agents=_agents(dirs, []),
        statuses=neediest_first(statuses),
        first_findings={status.root: _first_findings(db, status) for status in statuses},
        distinct_rules=_distinct_rules,
    )


def _for_sharing(db: Database, status: ProjectStatus) -> ProjectStatus:
    """Return a project's status without the person's own memory or a client's, since others will see it."""
    if status.listing is None:
        return status
    learn_secrets(db, status.listing)  # The project's files may hold a copy of a value in a client's.
    project = status.listing.project

    def is_shared(name: str) -> bool:
        return not project.is_clients_own(project.root / name)

    return status._replace(
        listing=Listing(_without_clients_memory(project)),
        findings=[finding for finding in status.findings if is_shared(finding.path)],
        waiting={name: reason for name, reason in status.waiting.items() if is_shared(name)},
        rules=tuple(rule for rule in status.rules if is_shared(rule.place) and not rule.is_personal),
    )


def _without_clients_memory(project: Project) -> Project:
    return project._replace(client_folders=(), main=project.main and _without_clients_memory(project.main))


def _first_findings(db: Database, status: ProjectStatus) -> list[tuple[str, str]]:
    """Return the place and the words of a project's first few findings, masked by its own secrets."""
    if status.listing and status.findings:
        learn_secrets(db, status.listing)
    shown = status.findings[:_MAX_FINDINGS_IN_OVERVIEW]
    return [(visible(finding.place), visible(translated(describe_finding(finding)))) for finding in shown]


def _daemon_problem(dirs: AppDirs, daemon: DaemonState) -> tuple[str, str | None] | None:
    """Return why the daemon guards nothing, if that is so, and the command to run."""
    if not daemon.running:
        return _("The daemon is not running, so nothing is guarded."), start_command(dirs)
    if daemon.other_version:
        return describe_other_version(dirs, daemon.other_version), None
    if daemon.stalled:
        return _("The daemon has stopped responding."), command_line("doctor")
    return None


def _agents(dirs: AppDirs, roots: list[Path]) -> _Agents:
    """Return how the agents stand, going by their own settings and by those in these projects."""
    setups = all_setups(dirs)
    connected = []
    obstacles: list[str] = []
    for setup in filter(is_connected, setups):
        try:
            found = [
                _("{problem}. {advice}", problem=problem, advice=advice)
                for problem, advice in find_obstacles(setup, roots)
            ]
        except (Error, OSError, AttributeError, TypeError):  # The last two come of settings of an odd shape.
            found = [_("The settings of {title} cannot be read.", title=setup.client.title)]
        obstacles += found
        if not found:
            connected.append(setup.client)
    commands = [command_line("connect", setup.client.name) for setup in setups if is_installed(setup)]
    return _Agents(connected, obstacles, commands or [command_line("connect --help")])


def _distinct_rules(status: ProjectStatus) -> list[list[RuleStatus]]:
    """Return a list for each rule, with every entry's statement of it."""
    return _grouped(status.rules, lambda rule: (rule.kind, rule.text))


def _grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    groups: dict[Hashable, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _file_that_turns_rules_off(dirs: AppDirs, project: Project) -> str | None:
    if project.settings.rules:
        return None
    return PROJECT_FILE if "rules" in project.own_keys else str(dirs.settings_file)


def _current_status(db: Database, dirs: AppDirs, root: Path, report: ProjectReport | None) -> ProjectStatus:
    """Return a project's status, urgent findings first. What the daemon may not have seen is checked now."""
    status = project_status(db, dirs, root, report if root.is_dir() else None)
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


def _segments(briefing: Briefing) -> list[_Segment]:
    segments = []
    used = 0
    for part in briefing.parts:
        text = part.text if part is briefing.parts[-1] else part.text + GAP
        segments.append(_Segment(part, text, used, units(text)))
        used += units(text)
    return segments


def _finding_cards(findings: list[Finding], documents: dict[str, Document]) -> list[_FindingCard]:
    """Return a card for each finding that the page has room for."""
    shown = findings[:_MAX_FINDINGS]
    paths = {finding.path for finding in shown}
    lines_by_path = {path: masked_lines(documents[path].text) for path in paths if path in documents}
    cards = []
    for finding in shown:
        at_fault = range(0)
        context = []
        if finding.line and finding.path in lines_by_path:
            at_fault = _lines_at_fault(finding, documents[finding.path])
            context = _context(lines_by_path[finding.path], at_fault)
        card = _FindingCard(
            finding,
            message=describe_finding(finding),
            is_urgent=check_of(finding).is_urgent,
            at_fault=at_fault,
            context=context,
            mend=command_line(*mending_command(finding)),
            dismiss=command_line("dismiss", finding.key) if finding.key else None,
        )
        cards.append(card)
    return cards


def _lines_at_fault(finding: Finding, document: Document) -> range:
    """Return the numbers of all the lines that a finding's span covers."""
    start, end = finding.span or (0, 0)
    further_lines = document.text[start:end].rstrip(b"\r\n").count(b"\n")
    return range(finding.line, finding.line + further_lines + 1)


def _context(lines: list[bytes], at_fault: range) -> list[tuple[int, str]]:
    """Return the lines at fault with their neighbours. Of a long conflict, the start of each side."""
    shown: dict[int, str] = {}
    room = _MAX_LINES_AT_FAULT
    for number, line in zip(at_fault, lines[at_fault.start - 1 : at_fault.stop], strict=False):
        if line.startswith(_CONFLICT_MARKS):
            room = _MAX_LINES_AT_FAULT
        if room > 0 or number == at_fault[-1]:
            shown.update(lines_around(lines, number))
        room -= 1
    return sorted(shown.items())
