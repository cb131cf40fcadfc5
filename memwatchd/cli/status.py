"""`status` shows how each project stands, and whether the daemon is alive."""

import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click

from memwatchd import __version__
from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.errors import SettingsError
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _, join
from memwatchd.checks import as_chores, check_of, describe_at_line
from memwatchd.cli.history import describe_event, event_fields, event_file_name
from memwatchd.cli.output import finding_fields, json_option, say, say_findings, say_json, translated
from memwatchd.cli.overview import (
    DaemonState,
    ProjectStatus,
    neediest_first,
    project_status,
    read_daemon_state,
)
from memwatchd.cli.targets import notice_move
from memwatchd.daemon.service import replace_advice, restart_advice, start_command
from memwatchd.hooks.rulebook_compiler import RuleStatus
from memwatchd.memory.selection import find_handoff
from memwatchd.notes.model import has_unfinished_download, why_no_model
from memwatchd.notes.tidy.weekly import weekly_suggestion
from memwatchd.project.listing import Listing
from memwatchd.project.locate import find_root, is_registered
from memwatchd.project.registry import registered, registry_warning
from memwatchd.store.database import Database, open_database
from memwatchd.store.secrets import use_stored_secrets
from memwatchd.store.verdicts import waiting_verdicts
from memwatchd.text.display import printable
from memwatchd.text.formatting import plural, table

_MAX_PROJECTS_IN_DETAIL = 3
_MAX_FINDINGS = 10
_MAX_KINDS = 3
_NAMES_WIDTH = 80
_ROLE_COLUMN_WIDTH = 13
_RULE_LINES = {
    "run": _("never run `{text}` ({place}): stopped {calls}"),
    "edit": _("never edit `{text}` ({place}): stopped {calls}"),
}


@click.command()
@click.option("--all", "in_full", is_flag=True, help="Give every project's details.")
@json_option
def status(in_full: bool, as_json: bool) -> None:
    """Show how each project stands, and whether the daemon is alive.

    Details follow for the project around this folder or, outside one, for the few that need you most.
    """
    dirs = find_app_dirs()
    db = open_database(dirs.state)
    daemon = read_daemon_state(dirs)
    here = find_root(dirs, Path.cwd().resolve())
    if here:
        notice_move(dirs, here)
    roots = [*registered(dirs), *daemon.projects]
    if here:
        roots.append(here)
    projects = [project_status(db, dirs, root, daemon.projects.get(root)) for root in dict.fromkeys(roots)]
    registry_problem = registry_warning(dirs)
    model_problem = _model_problem(dirs, projects)

    if as_json:
        _say_as_json(db, daemon, registry_problem, model_problem, projects)
    else:
        projects = neediest_first(projects)
        _say_overview(projects)
        _say_daemon(dirs, daemon)
        if registry_problem:
            say(registry_problem, "red")
        if model_problem:
            say(model_problem, "yellow")
        _say_details(db, dirs, projects, projects if in_full else _worth_details(projects, here))

    daemon_is_well = daemon.running and not (daemon.stalled or daemon.other_version or registry_problem)
    sys.exit(0 if daemon_is_well and all(project.is_well for project in projects) else 1)


def describe_other_version(dirs: AppDirs, version: str) -> str:
    """Say that the daemon is left from before an upgrade, and how to replace it."""
    return _(
        "The daemon is still version {running}, and cannot be relied on now that {installed} is installed. "
        "{advice}",
        running=version,
        installed=__version__,
        advice=replace_advice(dirs),
    )


def urgent_first(findings: list[Finding]) -> list[Finding]:
    """Return the findings, one for each cause, with the urgent ones first."""
    return sorted(as_chores(findings), key=lambda finding: not check_of(finding).is_urgent)


def describe_roles(listing: Listing) -> list[str]:
    """Return a line for each role that some file has, and one for each client's own memory."""
    rows = {}
    for role in _names_by_role(listing):
        rows[role] = [file.name for file in listing.of_role(role)]
    handoff = find_handoff(listing)
    if handoff and handoff.policy.holds_days:
        other_handoffs = rows.pop("handoff", [])
        rows = {"handoff": [_("the newest daily note"), *other_handoffs], **rows}

    lines = [role.ljust(_ROLE_COLUMN_WIDTH) + some_names(names) for role, names in rows.items() if names]
    for folder in listing.project.client_folders:
        if files := [file for file in listing.files.values() if file.memory_folder == folder]:
            place = _("{count:,} in {folder}, {name}")
            place = place.format(count=len(files), folder=folder.path, name=folder.convention.name)
            lines.append("client".ljust(_ROLE_COLUMN_WIDTH) + place)
    return lines


def some_names(names: list[str], width: int = _NAMES_WIDTH) -> str:
    """Return the first name and as many more as fit in about `width` characters, and count the rest."""
    count = 1
    while count < len(names) and len(", ".join(names[: count + 1])) <= width:
        count += 1
    shown = join(", ", names[:count])
    if rest := names[count:]:
        return _("{names} and {count:,} more", names=shown, count=len(rest))
    return shown


def _names_by_role(listing: Listing) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for file in listing.files.values():
        names.setdefault(file.role, []).append(file.name)
    return names


def _model_problem(dirs: AppDirs, projects: list[ProjectStatus]) -> str | None:
    """Say why there is no model, if one is awaited. Looking for it is too slow to do every time."""
    is_awaited = any(project.search_index and project.search_index.waiting for project in projects)
    with suppress(SettingsError):  # Each project reports it.
        if is_awaited or has_unfinished_download(dirs):
            return why_no_model(dirs)
    return None


def _say_as_json(
    db: Database,
    daemon: DaemonState,
    registry_problem: str | None,
    model_problem: str | None,
    projects: list[ProjectStatus],
) -> None:
    say_json(
        {
            "running": daemon.running,
            "stalled": daemon.stalled,
            "pid": daemon.pid,
            "other_version": daemon.other_version,
            "notifications": daemon.notification_problem,
            "registry": registry_problem,
            "model": model_problem,
        }
    )
    for project in projects:
        _mask_secrets_of(db, project)
        say_json(
            {
                "root": str(project.root),
                "guarded": project.guarded,
                "polled": project.polled,
                "files": project.file_names,
                "roles": _names_by_role(project.listing) if project.listing else {},
                "waiting": project.waiting,
                "problems": project.problems,
                "findings": [finding_fields(finding) for finding in project.findings],
                "latest": [event_fields(event) for event in project.latest_events],
                "search": project.search_index._asdict() if project.search_index else None,
                "rules": [rule._asdict() for rule in project.rules],
            }
        )


def _say_overview(projects: list[ProjectStatus]) -> None:
    """Print a table with one line for each project."""
    rows = []
    for project in projects:
        cells = (
            printable(with_tilde(project.root)),
            _("guarded") if project.guarded else _("NOT guarded"),
            plural(len(project.file_names), "file"),
            _summarise_needs(project),
        )
        rows.append([translated(cell) for cell in cells])
    for project, line in zip(projects, table(rows), strict=True):
        say(line, None if project.is_well else "yellow")
    if projects:
        say()


def with_tilde(root: Path) -> str:
    """Return a path with `~` for the home folder."""
    if root.is_relative_to(Path.home()):
        return str("~" / root.relative_to(Path.home()))
    return str(root)


def _summarise_needs(project: ProjectStatus) -> str:
    """Return the counts of a project's problems and findings, such as "1 secret, 4 stale"."""
    counts = Counter(finding.kind for finding in project.findings)
    urgent = {finding.kind for finding in project.findings if check_of(finding).is_urgent}
    kinds = sorted(counts, key=lambda kind: (kind not in urgent, -counts[kind]))
    parts = []
    if project.problems:
        parts.append(plural(len(project.problems), "problem"))
    for kind in kinds[:_MAX_KINDS]:
        parts.append(_("{count:,} {kind}", count=counts[kind], kind=kind))
    if len(kinds) > _MAX_KINDS:
        parts.append("…")
    return join(_(", "), parts)


def _say_daemon(dirs: AppDirs, daemon: DaemonState) -> None:
    if not daemon.running:
        stopped = _("The daemon is not running, so nothing is guarded. Run: {command}")
        say(stopped.format(command=start_command(dirs)), "red")
    elif daemon.stalled:
        stalled = _("The daemon (pid {pid}) has stopped responding. {advice}")
        say(stalled.format(pid=daemon.pid, advice=restart_advice(dirs, daemon.pid)), "red")
    elif daemon.other_version:
        say(describe_other_version(dirs, daemon.other_version), "red")
    elif daemon.pid:
        say(_("The daemon is running (pid {pid}).", pid=daemon.pid), "green")
    else:
        say(_("The daemon is starting."), "green")
    if daemon.notification_problem:
        say(_("Notifications are held back: {trouble}.", trouble=daemon.notification_problem), "yellow")


def _worth_details(projects: list[ProjectStatus], here: Path | None) -> list[ProjectStatus]:
    """Return all of a few projects. Of many, return the one at `here`, or else the neediest."""
    if len(projects) <= _MAX_PROJECTS_IN_DETAIL:
        return projects
    if here:
        return [project for project in projects if project.root == here]
    in_need = [project for project in projects if project.needs_attention]
    return in_need[:_MAX_PROJECTS_IN_DETAIL]


def _say_details(
    db: Database, dirs: AppDirs, projects: list[ProjectStatus], chosen: list[ProjectStatus]
) -> None:
    """Print the details of the chosen projects, and say so if others need attention too."""
    for project in chosen:
        _mask_secrets_of(db, project)
        say()
        say(str(project.root))
        _say_contents(dirs, project)
        _say_activity(project)
        _say_what_awaits_judging(db, project)
    if any(project.needs_attention for project in projects if project not in chosen):
        say()
        say(_("For the others' details, run this in their folders, or with --all."))


def _mask_secrets_of(db: Database, status: ProjectStatus) -> None:
    """Mask a project's known values, since a finding or an event may be older than the knowledge."""
    if status.listing:
        use_stored_secrets(db, status.listing.project)


def _say_what_awaits_judging(db: Database, status: ProjectStatus) -> None:
    """Say if the agent's verdicts wait for the person and, once a week, if many claims are doubtful."""
    if status.listing is None:
        return
    project = status.listing.project
    root = project.memory_owner.main_or_self.root
    lines: list[str] = []
    if waiting := waiting_verdicts(db, root):
        waits = _("`memwatchd review` has {verdicts} of the agent's for you to accept.")
        lines.append(waits.format(verdicts=plural(len(waiting), "verdict")))
    lines.append(weekly_suggestion(db, project, "status"))
    for line in filter(None, lines):
        say("  " + line, "yellow")


def _say_contents(dirs: AppDirs, project: ProjectStatus) -> None:
    """Print a project's files, whether they are guarded, its search index and its rules."""
    files = plural(len(project.file_names), "file")
    if not project.guarded:
        say("  " + _("NOT guarding {files}", files=files))
    elif project.polled:
        say("  " + _("guarding {files}, by polling", files=files))
    else:
        say("  " + _("guarding {files}", files=files))
    if project.listing:
        for line in describe_roles(project.listing):
            say("    " + line)
    if not project.guarded and not is_registered(dirs, project.root):
        say("  " + _("This project is not registered. Run: memwatchd init"), "yellow")
    if index := project.search_index:
        line = _("index: {entries:,} entries, {size:.1f} MB, at {path}")
        say("  " + line.format(entries=index.entries, size=index.bytes / 1e6, path=index.path))
        if index.waiting:
            line = _(
                "{count:,} to be embedded, and found by keyword meanwhile; `memwatchd index` finishes that"
            )
            say("    " + line.format(count=index.waiting))
    elif project.guarded:
        say("  " + _("index: not built yet"))
    for rule in project.rules:
        say("  " + describe_rule(rule))


def describe_rule(rule: RuleStatus) -> str:
    """Return the line that says what a rule forbids, and how many calls it has stopped."""
    return _RULE_LINES[rule.kind].format(text=rule.text, place=rule.place, calls=plural(rule.stopped, "call"))


def _say_activity(project: ProjectStatus) -> None:
    """Print what is waiting or wrong in a project, and its latest events."""
    for name, reason in project.waiting.items():
        say("  " + _("{name} is waiting: {reason}", name=name, reason=reason), "yellow")
    for problem in project.problems:
        say("  " + problem, "red")
    chores = urgent_first(project.findings)
    say_findings(chores[:_MAX_FINDINGS], indent="  ")
    if rest := chores[_MAX_FINDINGS:]:
        say("  " + _("and {count:,} more, which `memwatchd check` lists", count=len(rest)), "yellow")
    just_said = {(finding.path, describe_at_line(finding)) for finding in project.findings}
    for event in project.latest_events:
        if (event_file_name(event), event.summary) not in just_said:
            say("  " + describe_event(event, relative=True))
