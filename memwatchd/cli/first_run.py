"""`setup` shows its plan, asks once, carries it out, and says what the person has gained.

It returns within five seconds. The model is downloaded by a process that outlives it, the daemon builds
the index, and on a very large memory the checks stop early, since the daemon repeats them anyway.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.daemon_status import is_running, seems_to_guard
from memwatchd.base.desktop import NO_DESKTOP, has_desktop
from memwatchd.base.errors import Error
from memwatchd.base.findings import Finding
from memwatchd.base.installation import require_lasting_environment
from memwatchd.base.messages import _, join
from memwatchd.cli import setup as steps
from memwatchd.cli.context import briefing_for
from memwatchd.cli.output import say, say_each, say_findings, translated
from memwatchd.cli.status import some_names, urgent_first, with_tilde
from memwatchd.cli.targets import directories_argument, open_project
from memwatchd.clients import NAMES, Setup
from memwatchd.clients.connect import add_entries, all_setups, finish_connecting, is_installed
from memwatchd.clients.settings_entries import is_connected
from memwatchd.daemon import service
from memwatchd.daemon.login_entries import login_entry
from memwatchd.hooks.rulebook_compiler import rule_statuses
from memwatchd.memory.scaffold import has_own_memory
from memwatchd.memory.templates import FILE_NAMES
from memwatchd.merge.registration import register_driver
from memwatchd.notes import model
from memwatchd.notes.queries import request_work
from memwatchd.notes.suggestions import find_suggestions
from memwatchd.notes.tidy.moments import count_doubtful
from memwatchd.project.listing import Listing
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project, load_project
from memwatchd.store.database import Database, open_database
from memwatchd.store.verdicts import save_doubt_count

_CHECK_SECONDS = 2.0
_SUGGEST_SECONDS = 3.5  # Counted from the same start. If it is later, prose is not searched for rules.
_TAKE_UP_SECONDS = 1.0
_MAX_FINDINGS = 3
_YES = ("", "y", "yes", "是", "好")
_PARTS = {
    "state": _("where the work stands: {names}"),
    "rules": _("rules, lessons and facts: {names}"),
}


class _Plan(NamedTuple):
    """Holds what `setup` is about to do. Making it changes nothing."""

    projects: list[Project]
    templates: bool
    agents: list[Setup]
    no_service: str | None
    """Why nothing can start at login here, and what to do instead."""
    needs_download: bool


@click.command()
@directories_argument
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@steps.lang_option
@steps.no_templates_option
def setup(
    directories: tuple[Path, ...], yes: bool, dry_run: bool, lang: str | None, no_templates: bool
) -> None:
    """Guard a project from now on, and connect the agents. In a terminal, it shows its plan and asks first.

    It does what `init`, `service install`, `connect` and `index` do, the last in the background.
    """
    dirs = find_app_dirs()
    require_lasting_environment()
    plan = _make_plan(dirs, directories, templates=not no_templates)
    _say_plan(dirs, plan)
    if dry_run or not (yes or _is_agreed()):
        say(_("Nothing was changed."))
        sys.exit(0 if dry_run else 1)

    started = time.monotonic()
    db = open_database(dirs.state)
    checks = [_register(db, dirs, project, plan, lang, started + _CHECK_SECONDS) for project in plan.projects]
    download = service.start_in_background(dirs, "download") if plan.needs_download else None
    failures: list[str] = []
    advice: list[str] = []
    connected = []
    for agent in plan.agents:
        with _noting_failure(failures):
            list(add_entries(dirs, agent))
            connected.append(agent)
            advice += finish_connecting(dirs, agent)
    with _noting_failure(failures):
        _start_daemon(dirs, plan)

    for planned, check in zip(plan.projects, checks, strict=True):
        project = load_project(dirs, planned.root)
        say()
        say(_("In {root}:", root=with_tilde(project.root)))
        _say_indented(_describe_gains(db, dirs, project, connected, started + _SUGGEST_SECONDS))
        _say_findings(check)
    # From then on `status` shows the download, and a search does not begin another.
    while download and download.poll() is None and not model.is_downloading(dirs):
        time.sleep(0.05)
    _say_ending(dirs, plan, connected, advice, failures)
    sys.exit(1 if failures else 0)


# The plan.


def _make_plan(dirs: AppDirs, directories: tuple[Path, ...], *, templates: bool) -> _Plan:
    projects = {}
    for root in steps.roots_to_init(dirs, directories):
        project = load_project(dirs, root).main_or_self
        projects[project.root] = project
    settings = next(iter(projects.values())).settings
    return _Plan(
        list(projects.values()),
        templates,
        agents=[agent for agent in all_setups(dirs) if is_installed(agent)],
        no_service=login_entry(dirs).unavailable(),
        needs_download=not (settings.model or model.find_model(settings) or model.is_downloading(dirs)),
    )


def _say_plan(dirs: AppDirs, plan: _Plan) -> None:
    say(_("memwatchd will:"))
    for project in plan.projects:
        _say_indented(_describe_project(project, templates=plan.templates))
    in_place = []
    for agent in plan.agents:
        if is_connected(agent):
            in_place.append(agent.client.title)
        else:
            line = _("Connect {title}: add hooks, and memory tools that it may use, in {folder}")
            say("  " + line.format(title=agent.client.title, folder=with_tilde(agent.folder)))
    if is_running(dirs):
        in_place.append(_("the daemon"))
    if in_place:
        say(
            "  "
            + _("Use, and update if need be, what is set up already: {names}", names=join(_(", "), in_place))
        )
    if not is_running(dirs):
        say("  " + _("Start a daemon that repairs damaged notes; each change can be undone"))
    if not plan.no_service and login_entry(dirs).installed() is None:
        say("  " + _("Start it at every login: {place}", place=with_tilde(Path(login_entry(dirs).place))))
    if plan.needs_download:
        line = _("Download a search model ({size} MB, from Hugging Face) in the background")
        say("  " + line.format(size=model.MEGABYTES))
    say(_("`memwatchd uninstall` turns it all off again, and leaves your notes as they are."))


def _describe_project(project: Project, *, templates: bool) -> Iterator[str]:
    """Yield the plan's lines for one project."""
    listing = Listing(project)
    yield _("Guard the memory in {root}", root=with_tilde(project.root))
    for line in steps.describe_memory(listing):
        yield "    " + line
    if templates and not has_own_memory(listing):
        names = ", ".join(FILE_NAMES.values())
        yield _("Create {names} in {folder}/", names=names, folder=project.name(listing.layout.home))
    if not (project.root / PROJECT_FILE).exists():
        yield _("Create {settings}, where you can add or exclude files", settings=PROJECT_FILE)
    if project.repository:
        yield _("Have git keep both additions when two branches add to a note (a merge driver in .git)")


def _is_agreed() -> bool:
    """Ask once, if there is a terminal. Enter is yes; Ctrl-C, the end of input and any other word are no."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return True
    try:
        return input(translated(_("Go ahead? [Y/n] "))).strip().lower() in _YES
    except (KeyboardInterrupt, EOFError, UnicodeError):
        say()
        return False


# The work.


@contextmanager
def _noting_failure(failures: list[str]) -> Iterator[None]:
    """Keep a step's error for the ending, so that the other steps are still taken."""
    try:
        yield
    except (Error, OSError) as error:
        failures.append(str(error))


def _register(
    db: Database, dirs: AppDirs, project: Project, plan: _Plan, language: str | None, deadline: float
) -> steps.FirstCheck:
    """Do what `init` does, without a word: the plan has said it."""
    list(steps.create_files(open_project(dirs, project.root), language, templates=plan.templates))
    listing = Listing(load_project(dirs, project.root))  # Its settings may be new.
    check = steps.check_and_register(db, dirs, listing, deadline)
    steps.mark_as_told(db, project, _first_few(_neediest(check)))  # Before the daemon comes upon them.
    try:
        register_driver(listing)
    except Error as error:  # The project is guarded all the same.
        say(str(error), "yellow")
    return check


def _start_daemon(dirs: AppDirs, plan: _Plan) -> None:
    """See that a daemon runs, and that it has taken up the projects and begun to index them."""
    for project in plan.projects:
        request_work(dirs, project.root)  # This also wakes a daemon that is running already.
    if plan.no_service:
        service.start_without_service(dirs, login_entry(dirs))
    else:
        list(service.install(dirs, login_entry(dirs)))
    deadline = time.monotonic() + _TAKE_UP_SECONDS
    while time.monotonic() < deadline and not seems_to_guard(dirs, plan.projects[-1].root):
        time.sleep(0.05)


# The ending.


def _describe_gains(
    db: Database, dirs: AppDirs, project: Project, agents: list[Setup], deadline: float
) -> Iterator[str]:
    """Yield what the agent will be given, and how many rules and doubtful claims there are."""
    doubtful = count_doubtful(db, project)
    save_doubt_count(db, project.root, doubtful)  # Or the briefing would count them again.
    briefing = briefing_for(dirs, project, agents[0].client.name if agents else NAMES[0])
    if briefing.is_empty:
        yield _("There are no notes yet. Each conversation will begin with those that the agent writes.")
    else:
        yield _(
            "Each conversation will begin with {count:,} characters of your notes:", count=len(briefing.text)
        )
    for kind, line in _PARTS.items():
        entries: Counter[str] = Counter()
        for part in briefing.parts:
            if part.kind == kind:
                entries[part.name] += len(part.entries)
        if entries:
            names = some_names([name for name, _count in entries.most_common()])
            yield "  " + line.format(names=names)

    yield _("Rules that are enforced: {count:,}", count=len(rule_statuses(dirs, project)))
    if time.monotonic() < deadline and (found := find_suggestions(db, Listing(project))):
        line = _("Prohibitions that could become rules: {count:,}. `memwatchd rules --suggest` lists them.")
        yield line.format(count=len(found))
    line = _("Doubtful claims, which may have expired: {count:,}", count=doubtful)
    yield _("{line}. Ask your agent to run `memwatchd tidy`.", line=line) if doubtful else line


def _neediest(check: steps.FirstCheck) -> list[Finding]:
    """Return the findings that have no automatic repair, one for each cause, the urgent first."""
    return urgent_first([finding for finding in check.findings if not steps.is_repaired_unasked(finding)])


def _first_few(chores: list[Finding]) -> list[Finding]:
    """Return the findings that the first few chores stand for, which are those that are printed."""
    return [finding for chore in chores[:_MAX_FINDINGS] for finding in chore.members or [chore]]


def _say_findings(check: steps.FirstCheck) -> None:
    findings = _neediest(check)
    if repairs := sum(map(steps.is_repaired_unasked, check.findings)):
        line = _("Faults that can be repaired: {count:,}. `memwatchd fix` does what the daemon does not.")
        say("  " + line.format(count=repairs))
    if findings:
        say(
            "  "
            + _(
                "Findings that need you: {count:,}. `memwatchd review` goes through them.",
                count=len(findings),
            )
        )
        say_findings(_first_few(findings), indent="    ")
    elif check.is_complete and not repairs:
        say("  " + _("Nothing in the notes needs you."))
    if not check.is_complete:
        say("  " + _("The daemon is checking the rest. `memwatchd status` will show what it finds."))


def _say_ending(
    dirs: AppDirs, plan: _Plan, agents: list[Setup], advice: list[str], failures: list[str]
) -> None:
    """Print how things stand on this machine, what is left for the person, and the next step."""
    say()
    say(model.why_no_model(dirs) or _("The search index is being built in the background."))
    if plan.no_service:
        say(plan.no_service)
    if not has_desktop():
        say(NO_DESKTOP)
    if advice:
        say(_("Left for you to do:"))
    for line in advice:
        say("  " + line, "yellow")
    for line in failures:
        say(_("Failed: {reason}", reason=line), "red")
    say()
    if failures:
        say(_("Next: see to what failed, and run `memwatchd setup` again."))
    elif agents:
        line = _("Next: start a new conversation in {names}. `memwatchd view` shows what it will know.")
        say(line.format(names=join(_(" or "), (agent.client.title for agent in agents))), "green")
    else:
        line = _(
            "Next: no agent was found. Once you have one, run `memwatchd connect` with its name: {names}."
        )
        say(line.format(names=", ".join(NAMES)))


def _say_indented(lines: Iterable[str]) -> None:
    say_each("  " + line for line in lines)
