"""These commands start and stop guarding, one step at a time. `setup` takes the first steps together.

`init` and `remove` act on one project, `connect` and `disconnect` on one agent, and `uninstall` on them all.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.daemon_status import is_running
from memwatchd.base.errors import Busy, Error
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks import check_of
from memwatchd.checks.setting import find_in_settings
from memwatchd.checks.stale.scan import find_stale, take_newly_stale
from memwatchd.cli.output import current_language, say, say_each, say_findings
from memwatchd.cli.status import describe_roles, some_names
from memwatchd.cli.targets import directories_argument, open_project
from memwatchd.clients import NAMES
from memwatchd.clients import connect as connecting
from memwatchd.clients.team import remove_for_team, require_room_for_team, write_for_team
from memwatchd.daemon import service
from memwatchd.daemon.login_entries import login_entry
from memwatchd.guard import Guard
from memwatchd.guard.audit import keep_private
from memwatchd.guard.handoff import start_guarding, stop_guarding
from memwatchd.memory.scaffold import write_settings, write_templates
from memwatchd.memory.selection import would_be_private
from memwatchd.merge.registration import register_driver, unregister_driver
from memwatchd.project.git import find_repository
from memwatchd.project.listing import Listing
from memwatchd.project.locate import find_root, holds_home, main_twin, refuse_home, require_root
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project, load_project
from memwatchd.project.registry import NOT_REGISTERED, register, registered, unregister
from memwatchd.project.settings import machine_codepages
from memwatchd.store import files
from memwatchd.store.database import Database, open_database
from memwatchd.store.moves import note_fingerprint
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.formatting import quoted

_MAX_SHOWN = 10
_DOUBTS_WIDTH = 400  # No other command names the files that are in doubt.
_CHECK_SECONDS = 30

_client_argument = click.argument("client", type=click.Choice(NAMES))
lang_option = click.option(
    "--lang",
    type=click.Choice(["en", "zh"], case_sensitive=False),
    help="The templates' language; default: this machine's.",
)
no_templates_option = click.option("--no-templates", is_flag=True, help="Create no memory files.")


class FirstCheck(NamedTuple):
    """Holds what was wrong with a project's memory before it was guarded."""

    findings: list[Finding]
    is_complete: bool
    """There was time to check every file."""


@click.command()
def uninstall() -> None:
    """For every project, reverse `setup`. Memory files and the history stay."""
    dirs = find_app_dirs()
    agents = [agent for agent in connecting.all_setups(dirs) if connecting.was_connected(dirs, agent)]
    jobs: list[Iterable[str]] = [service.uninstall(dirs, login_entry(dirs))]
    jobs += [connecting.disconnect(dirs, agent) for agent in agents]
    is_complete = True
    for job in jobs:
        try:
            say_each(job)
        except Error as error:  # The other jobs can still be done.
            say(str(error), "yellow")
            is_complete = False
    for root in registered(dirs):
        _remove_project(dirs, root)
    say(_("The history may hold the only copy of some text, so it stays in {state}.", state=dirs.state))
    sys.exit(0 if is_complete else 1)


@click.command()
@directories_argument
@lang_option
@no_templates_option
@click.option("--team", is_flag=True, help="Also write hooks and instructions for the team to commit.")
def init(directories: tuple[Path, ...], lang: str | None, no_templates: bool, team: bool) -> None:
    """Find a project's memory, or create it if there is none, and register it. Nothing is overwritten."""
    dirs = find_app_dirs()
    projects = {}
    for root in roots_to_init(dirs, directories):
        project = open_project(dirs, root)
        projects[project.main_or_self.root] = project
        if team:  # If one project has no room, none is touched.
            require_room_for_team(project)
    for number, (root, project) in enumerate(projects.items()):
        if number > 0:
            say()
        if len(projects) > 1:
            say(f"{root}:")
        _init_project(dirs, project.main_or_self, lang, templates=not no_templates)
        if team:  # These files are to be committed, so in a linked worktree they go on its own branch.
            say_each(write_for_team(dirs, load_project(dirs, project.root)))
    if not is_running(dirs):
        say(_("The daemon is not running. To start it, run: {command}", command=service.start_command(dirs)))


@click.command()
@click.argument("directory", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--team", is_flag=True, help="Only take out what `init --team` wrote.")
def remove(directory: Path | None, team: bool) -> None:
    """Stop guarding one project. Its memory and history stay."""
    dirs = find_app_dirs()
    if team:
        _remove_team_files(dirs, directory)
        return
    known_roots = registered(dirs)
    root = (directory or Path.cwd()).resolve()
    if root not in known_roots and root.exists():
        root = find_root(dirs, root) or root
    if root not in known_roots:
        root = main_twin(root)
    _remove_project(dirs, root)


@click.command()
@_client_argument
def connect(client: str) -> None:
    """Have an agent read the memory before it changes code."""
    dirs = find_app_dirs()
    root = find_root(dirs, Path.cwd().resolve())
    agent = connecting.load_setup(dirs, client)
    say_each(connecting.connect(dirs, agent))
    say_each(connecting.advise_if_unregistered(dirs, root))


@click.command()
@_client_argument
def disconnect(client: str) -> None:
    """In every project, remove what `connect` added.

    To leave one project only, run `memwatchd remove` in it.
    """
    dirs = find_app_dirs()
    say_each(connecting.disconnect(dirs, connecting.load_setup(dirs, client)))


def roots_to_init(dirs: AppDirs, directories: tuple[Path, ...]) -> list[Path]:
    """Return the folders that are to become projects. Raise `Error` if one of them cannot."""
    roots = [require_root(dirs, directory) for directory in directories]
    if not roots:
        roots.append(_root_around_working_folder(dirs))
    for root in roots:
        refuse_home(root)
        if root == dirs.personal_file.parent:
            raise Error(_("That is memwatchd's settings folder, which cannot be a project."))
    return roots


def describe_memory(listing: Listing) -> Iterator[str]:
    """Yield the lines that say which files are a project's memory, and which of them are in doubt."""
    yield from describe_roles(listing)
    if guesses := [file.name for file in listing.files.values() if file.is_guess]:
        yield _(
            "Only read, because they may not be memory: {names}", names=some_names(guesses, _DOUBTS_WIDTH)
        )
    if listing.withheld:
        names = some_names([listing.project.name(path) for path in listing.withheld], _DOUBTS_WIDTH)
        yield _("Not read, because they may be private and may not be memory: {names}", names=names)


def create_files(project: Project, language: str | None, *, templates: bool) -> Iterator[str]:
    """Create a project's settings, and the templates if it has no memory. Yield what has been done.

    Git is made to ignore the new files if it ignores the project's memory.
    """
    created: list[Path] = []
    if templates:
        created += write_templates(Listing(project), language or _machine_language())
    created += write_settings(Listing(project))
    listing = Listing(project)
    for path in created:
        yield _("Created {name}", name=project.name(path))
        try:
            if would_be_private(listing, path) and keep_private(path):
                yield _("Git ignores {name}, as it does the memory.", name=project.name(path))
        except Busy as error:
            say(str(error), "yellow")


def check_and_register(db: Database, dirs: AppDirs, listing: Listing, deadline: float) -> FirstCheck:
    """Register a project, having checked its memory until `time.monotonic()` reaches `deadline`."""
    project = listing.project
    learn_secrets(db, listing)
    findings = [*listing.problems, *find_in_settings(listing)]
    guard = Guard(db, dirs.state, "check")
    unchecked = list(listing.files.values())
    while unchecked and (left := deadline - time.monotonic()) > 0:
        findings += guard.visit_all([(project, unchecked.pop(0))], patience=min(left, 1))
    scan = find_stale(db, dirs.state, listing, patience=deadline - time.monotonic())
    take_newly_stale(db, dirs.state, project, scan)  # So that what is listed here is never notified.

    register(dirs, project.root)
    note_fingerprint(db, project.root)
    start_guarding(db, project, time.time())
    return FirstCheck(findings + scan.findings, not unchecked and not scan.unfinished)


def mark_as_told(db: Database, project: Project, findings: list[Finding]) -> None:
    """Record that the daemon need not notify the person of these findings, which are being printed."""
    for finding in findings:
        if finding.key and not check_of(finding).is_told_again:
            files.mark_notified(db, project.root / finding.path, finding.key)


def is_repaired_unasked(finding: Finding) -> bool:
    return check_of(finding).is_repaired_unasked and not finding.key


def _root_around_working_folder(dirs: AppDirs) -> Path:
    """Return the nearer of the enclosing project and repository, or else the working folder itself."""
    here = Path.cwd().resolve()
    project_root = find_root(dirs, here)
    repository = find_repository(here)
    if repository is None or holds_home(repository.top):
        return project_root or here
    if project_root and project_root.is_relative_to(repository.top):
        return project_root
    return repository.top  # A repository inside a registered project can become a project of its own.


def _init_project(dirs: AppDirs, project: Project, language: str | None, *, templates: bool) -> None:
    """Do what `init` does to one project, and print each step and what is wrong with the memory already."""
    found = list(describe_memory(Listing(project)))
    say(_("Found:") if found else _("Found no memory."))
    say_each("  " + line for line in found)
    say_each(create_files(project, language, templates=templates))
    advice = _("If a file is missing or has the wrong role, set [roles] or `exclude` in {settings}.")
    say(advice.format(settings=PROJECT_FILE))

    db = open_database(dirs.state)
    listing = Listing(load_project(dirs, project.root))  # Its settings may be new.
    findings = check_and_register(db, dirs, listing, time.monotonic() + _CHECK_SECONDS).findings
    mark_as_told(db, project, findings[:_MAX_SHOWN])
    say(_("Registered {root}", root=project.root))
    try:
        if register_driver(listing):
            say(_("When two branches both add to a memory file, git will keep both additions."))
    except Error as error:  # The project is guarded all the same.
        say(str(error))
    if findings:
        say(_("Already there:"))
        say_findings(findings[:_MAX_SHOWN], indent="  ")
    if rest := findings[_MAX_SHOWN:]:
        say("  " + _("and {count:,} more, which `memwatchd check` lists", count=len(rest)))
    if any(map(is_repaired_unasked, findings)):
        say(_("To repair what can be repaired, run: memwatchd fix {path}", path=quoted(str(project.root))))


def _machine_language() -> str:
    return "zh" if "cp936" in machine_codepages() else current_language()


def _remove_team_files(dirs: AppDirs, directory: Path | None) -> None:
    """Take out the committed hooks and the block. The project stays registered, if it is."""
    is_changed = False
    for line in remove_for_team(dirs, load_project(dirs, require_root(dirs, directory))):
        say(line)
        is_changed = True
    say(_("Commit that for the team.") if is_changed else _("There is nothing here from `init --team`."))


def _remove_project(dirs: AppDirs, root: Path) -> None:
    """Unregister a project, and take our instructions and our merge driver out of it."""
    if not unregister(dirs, root):
        raise Error(_("{root} is not registered. `memwatchd status` lists the projects that are.", root=root))
    say_each(connecting.leave(dirs, root))
    try:
        unregister_driver(root, registered(dirs))
    except Error as error:  # `uninstall` must go on to the other projects.
        say(str(error))
    db = open_database(dirs.state)
    dirs.drop_cached_text()
    stop_guarding(db, root)
    files.mark_notified(db, root, NOT_REGISTERED)  # The person knows, so no hook need tell them.
    say(_("No longer guarding {root}. Its memory was left as it is.", root=root))
