"""These commands start and stop guarding: `setup` and `uninstall`, and the steps that they consist of.

`init` and `remove` act on one project, and `connect` and `disconnect` on one agent.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.daemon_status import is_running
from memwatchd.base.errors import Busy, Error
from memwatchd.base.findings import Finding
from memwatchd.base.installation import require_lasting_environment
from memwatchd.base.messages import _
from memwatchd.checks import check_of
from memwatchd.checks.setting import find_in_settings
from memwatchd.checks.stale.scan import find_stale, take_newly_stale
from memwatchd.cli.output import current_language, say, say_each, say_findings
from memwatchd.cli.status import describe_roles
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
from memwatchd.notes.suggestions import find_suggestions
from memwatchd.project.git import find_repository
from memwatchd.project.listing import Listing
from memwatchd.project.locate import find_root, main_twin, require_root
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

_client_argument = click.argument("client", type=click.Choice(NAMES))
_lang_option = click.option(
    "--lang",
    type=click.Choice(["en", "zh"], case_sensitive=False),
    help="The templates' language; default: this machine's.",
)
_no_templates_option = click.option("--no-templates", is_flag=True, help="Create no memory files.")


@click.command()
@directories_argument
@_lang_option
@_no_templates_option
def setup(directories: tuple[Path, ...], lang: str | None, no_templates: bool) -> None:
    """Guard a project from now on: `init`, `service install`, `connect` for each agent found, and `index`."""
    from memwatchd.cli.notes import build_index

    dirs = find_app_dirs()
    require_lasting_environment()
    roots = _init_projects(dirs, directories, lang, templates=not no_templates)
    agents = [agent for agent in connecting.all_setups(dirs) if connecting.is_installed(agent)]
    if agents:
        say(_("Found these agents: {names}.", names=", ".join(agent.client.title for agent in agents)))
    else:
        advice = _("Found no agent. Once you have one, run `memwatchd connect` with its name: {names}.")
        say(advice.format(names=", ".join(NAMES)))

    jobs: list[Iterable[str]] = [service.install(dirs, login_entry(dirs))]
    jobs += [connecting.connect(dirs, agent) for agent in agents]
    jobs += [build_index(dirs, load_project(dirs, root)) for root in roots]
    jobs += [_count_suggested_rules(dirs, root) for root in roots]
    is_complete = _attempt_all(jobs)
    say(_("`memwatchd doctor` checks that it all works."))
    sys.exit(0 if is_complete else 1)


@click.command()
def uninstall() -> None:
    """For every project, reverse `setup`. Memory files and the history stay."""
    dirs = find_app_dirs()
    agents = [agent for agent in connecting.all_setups(dirs) if connecting.was_connected(dirs, agent)]
    jobs: list[Iterable[str]] = [service.uninstall(dirs, login_entry(dirs))]
    jobs += [connecting.disconnect(dirs, agent) for agent in agents]
    is_complete = _attempt_all(jobs)
    for root in registered(dirs):
        _remove_project(dirs, root)
    say(_("The history may hold the only copy of some text, so it stays in {state}.", state=dirs.state))
    sys.exit(0 if is_complete else 1)


@click.command()
@directories_argument
@_lang_option
@_no_templates_option
@click.option("--team", is_flag=True, help="Also write hooks and instructions for the team to commit.")
def init(directories: tuple[Path, ...], lang: str | None, no_templates: bool, team: bool) -> None:
    """Find a project's memory, or create it if there is none, and register it. Nothing is overwritten."""
    dirs = find_app_dirs()
    _init_projects(dirs, directories, lang, templates=not no_templates, team=team)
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


def _attempt_all(jobs: list[Iterable[str]]) -> bool:
    """Run each job and print the lines that it yields, even if another fails. Return whether none did."""
    is_complete = True
    for job in jobs:
        try:
            say_each(job)
        except Error as error:
            say(str(error), "yellow")
            is_complete = False
    return is_complete


def _count_suggested_rules(dirs: AppDirs, root: Path) -> Iterator[str]:
    """Yield a line about the prohibitions in a project's prose that could become rules, if it has any."""
    if found := find_suggestions(open_database(dirs.state), Listing(load_project(dirs, root))):
        yield _(
            "Prohibitions already written here that could be enforced: {count:,}. `memwatchd rules "
            "--suggest` lists them.",
            count=len(found),
        )


def _init_projects(
    dirs: AppDirs, directories: tuple[Path, ...], language: str | None, *, templates: bool, team: bool = False
) -> list[Path]:
    """Do what `init` does, and return the roots. If one folder cannot be a project, none is touched."""
    projects = {}
    for_team = {}
    for directory in directories or [None]:
        project = open_project(dirs, _root_to_init(dirs, directory))
        projects[project.main_or_self.root] = project.main_or_self
        if team:  # These files are to be committed, so in a linked worktree they go on its own branch.
            require_room_for_team(project)
            for_team[project.main_or_self.root] = project.root

    for number, project in enumerate(projects.values()):
        if number > 0:
            say()
        if len(projects) > 1:
            say(f"{project.root}:")
        _list_and_create_files(project, language, templates=templates)
        _register_project(dirs, load_project(dirs, project.root))  # Its settings may be new.
        if team:
            say_each(write_for_team(dirs, load_project(dirs, for_team[project.root])))
    return list(projects)


def _root_to_init(dirs: AppDirs, directory: Path | None) -> Path:
    """Return the folder that is to become a project. Raise `Error` if it holds the home folder."""
    root = require_root(dirs, directory) if directory else _root_around_working_folder(dirs)
    if Path.home().resolve().is_relative_to(root):
        message = _(
            "{root} is not a project: it holds your whole home folder. Run this in a project's folder."
        )
        raise Error(message.format(root=root))
    if root == dirs.personal_file.parent:
        raise Error(_("That is memwatchd's settings folder, which cannot be a project."))
    return root


def _root_around_working_folder(dirs: AppDirs) -> Path:
    """Return the nearer of the enclosing project and repository, or else the working folder itself."""
    here = Path.cwd().resolve()
    project_root = find_root(dirs, here)
    repository = find_repository(here)
    if repository is None or Path.home().resolve().is_relative_to(repository.top):
        return project_root or here
    if project_root and project_root.is_relative_to(repository.top):
        return project_root
    return repository.top  # A repository inside a registered project can become a project of its own.


def _list_and_create_files(project: Project, language: str | None, *, templates: bool) -> None:
    """Print the memory that a project has, or create the templates if it has none, and write its settings."""
    listing = Listing(project)
    found = describe_roles(listing)
    say(_("Found:") if found else _("Found no memory."))
    say_each("  " + line for line in found)

    created: list[Path] = []
    if templates:
        created += write_templates(listing, language or _machine_language())
    created += write_settings(Listing(project))
    for path in created:
        say(_("Created {name}", name=project.name(path)))
    _match_privacy(Listing(project), created)
    if guesses := [file.path for file in listing.files.values() if file.is_guess]:
        say(_("Only read, because they may not be memory: {names}", names=_some_names(project, guesses)))
    if listing.withheld:
        names = _some_names(project, listing.withheld)
        say(_("Not read, because they may be private and may not be memory: {names}", names=names))
    advice = _("If a file is missing or has the wrong role, set [roles] or `exclude` in {settings}.")
    say(advice.format(settings=PROJECT_FILE))


def _some_names(project: Project, paths: list[Path]) -> str:
    names = [project.name(path) for path in paths[:_MAX_SHOWN]]
    if len(paths) > _MAX_SHOWN:
        names.append("…")
    return ", ".join(names)


def _match_privacy(listing: Listing, created: list[Path]) -> None:
    """Have git ignore the files that `init` has created, if it ignores the project's memory."""
    try:
        for path in created:
            if would_be_private(listing, path) and keep_private(path):
                say(_("Git ignores {name}, as it does the memory.", name=listing.project.name(path)))
    except Busy as error:
        say(str(error), "yellow")


def _machine_language() -> str:
    return "zh" if "cp936" in machine_codepages() else current_language()


def _register_project(dirs: AppDirs, project: Project) -> None:
    """Register a project and its merge driver, and print what is wrong with its memory already."""
    db = open_database(dirs.state)
    listing = Listing(project)
    learn_secrets(db, listing)
    findings = [*listing.problems, *find_in_settings(listing)]
    findings += Guard(db, dirs.state, "check").visit_all((project, file) for file in listing.files.values())
    scan = find_stale(db, dirs.state, listing)
    take_newly_stale(db, dirs.state, project, scan)  # So that what is listed here is never notified.
    findings += scan.findings

    register(dirs, project.root)
    note_fingerprint(db, project.root)
    start_guarding(db, project, time.time())
    say(_("Registered {root}", root=project.root))
    try:
        if register_driver(listing):
            say(_("When two branches both add to a memory file, git will keep both additions."))
    except Error as error:  # The project is guarded all the same.
        say(str(error))
    if findings:
        _say_existing_findings(db, project, findings)


def _say_existing_findings(db: Database, project: Project, findings: list[Finding]) -> None:
    """Print the first few findings, and record that the daemon need not notify the person of those."""
    shown = findings[:_MAX_SHOWN]
    for finding in shown:
        if finding.key and not check_of(finding).is_told_again:
            files.mark_notified(db, project.root / finding.path, finding.key)
    say(_("Already there:"))
    say_findings(shown, indent="  ")
    if rest := findings[_MAX_SHOWN:]:
        say("  " + _("and {count:,} more, which `memwatchd check` lists", count=len(rest)))
    if any(check_of(finding).is_repaired_unasked and not finding.key for finding in findings):
        say(_("To repair what can be repaired, run: memwatchd fix {path}", path=quoted(str(project.root))))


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
