"""The `doctor` command tests this machine's settings, service, daemon and notifier, and each project."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired

import click

from memwatchd import __version__
from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.daemon_status import Report, is_running, is_stalled, read_report
from memwatchd.base.desktop import NO_DESKTOP, NotShown, has_desktop, show
from memwatchd.base.errors import Busy, Error, Refused, describe
from memwatchd.base.installation import require_lasting_environment
from memwatchd.base.language import translate
from memwatchd.base.messages import _, join, labelled
from memwatchd.base.programs import error_output, run_program
from memwatchd.checks import describe_at_place
from memwatchd.checks.setting import find_in_settings
from memwatchd.checks.stale.scan import why_unchecked
from memwatchd.cli.doctor import Result
from memwatchd.cli.doctor.agents import check_agents, check_briefing, check_mcp_servers, check_model
from memwatchd.cli.output import json_option, say, say_json
from memwatchd.clients.connect import all_setups
from memwatchd.daemon.login_entries import login_entry
from memwatchd.daemon.service import replace_advice, restart_advice, start_command
from memwatchd.merge.registration import driver_problem
from memwatchd.project.git import GitFailed
from memwatchd.project.layout import Layout
from memwatchd.project.listing import Listing
from memwatchd.project.locate import find_root
from memwatchd.project.names import CANARY_PREFIX, PROJECT_FILE
from memwatchd.project.project import Project, load_project
from memwatchd.project.registry import registered, registry_warning
from memwatchd.project.settings import choose_language, read_settings
from memwatchd.store.database import open_database
from memwatchd.store.rewrite import read_file
from memwatchd.text.formatting import plural, quoted

_CANARY_TEXT = "memwatchd doctor is checking this folder, and will delete this file.\r\n"
_CANARY_SECONDS = 20
_NOTIFICATION_FIXES = {
    "linux": _("Run it in a desktop session, with a notification server such as dunst."),
    "darwin": _("Allow Script Editor in System Settings > Notifications."),
    "win32": _("Allow memwatchd in Settings > System > Notifications."),
}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Test each link in the chain, and give the fix for any that is broken."""
    exit_status = 0
    for result in _check_everything(find_app_dirs()):
        has_passed = result.fix is None
        if not has_passed:
            exit_status = 1
        if as_json:
            say_json({"check": result.name, "ok": has_passed, "message": result.detail, "fix": result.fix})
        elif result.fix:
            say(_("FAIL  {check}", check=labelled(result.name, result.detail)), "red")
            say("      " + result.fix)
        else:
            say(_("ok    {check}", check=labelled(result.name, result.detail)))
    sys.exit(exit_status)


def _check_everything(dirs: AppDirs) -> Iterator[Result]:
    yield _check_own_files(dirs)  # First, since the rest needs the state folder.
    report = read_report(dirs) if is_running(dirs) else None
    yield _check_service(dirs)
    yield _check_daemon(dirs, report)
    is_working = report is not None and report["version"] == __version__ and not is_stalled(dirs)
    for root in _roots_to_check(dirs, report):
        yield from _check_project(dirs, root, report if is_working else None)
    yield _check_notifications(dirs, report)
    yield from check_model(dirs)
    setups = all_setups(dirs)
    yield from check_agents(dirs, setups)
    yield from check_mcp_servers(setups)


def _check_own_files(dirs: AppDirs) -> Result:
    """Test that the user's settings, the history and the list of projects can be read."""
    name = _("settings")
    try:
        unknown = read_settings(dirs.settings_file).get("unknown")
        open_database(dirs.state).close()
        roots = registered(dirs)
    except (Error, OSError) as error:
        fix = _("Mend that, and check that you can write to {state}.", state=dirs.state)
        if sys.platform == "win32" and isinstance(error, PermissionError):
            fix = _('In an Administrator terminal, run `icacls "{state}" /reset /T`.', state=dirs.state)
        return Result(name, describe(error), fix)
    if warning := registry_warning(dirs):
        return Result(name, _("the list of projects is damaged"), warning)
    if unknown:
        keys = join(_(", "), (_("unknown key `{key}`", key=key) for _path, key in unknown))
        return Result(name, labelled(dirs.settings_file, keys), _("Correct it or remove it."))
    projects = plural(len(roots), "project")
    return Result(name, _("{projects} registered; state in {state}", projects=projects, state=dirs.state))


def _check_service(dirs: AppDirs) -> Result:
    """Test that the daemon will start at login."""
    name = _("service")
    entry = login_entry(dirs)
    if reason := entry.unavailable():
        if sys.platform == "win32":  # Every Windows can start a program at login.
            return Result(name, _("nothing starts at login"), reason)
        return Result(name, reason)  # That is a fact. The next test tells if the daemon runs all the same.
    if entry.installed() is None:
        return Result(name, _("not installed, so nothing starts at login"), _install_advice())
    if not entry.is_enabled():
        return Result(name, _("{place} is turned off", place=entry.place), _install_advice())
    return Result(name, entry.place)


def _install_advice() -> str:
    try:
        require_lasting_environment()
    except Error as error:
        return str(error)
    return _("Run `memwatchd service install`.")


def _check_daemon(dirs: AppDirs, report: Report | None) -> Result:
    """Test that the daemon runs, responds, and is of this version."""
    name = _("daemon")
    if report is None:
        return Result(name, _("not running"), _("Run `{command}`.", command=start_command(dirs)))
    if is_stalled(dirs):
        fix = restart_advice(dirs, report["pid"])
        if sys.platform == "darwin":
            fix = _("{advice} macOS may be waiting for you to answer a privacy prompt.", advice=fix)
        return Result(name, _("pid {pid} is not responding", pid=report["pid"]), fix)
    if report["version"] != __version__:
        detail = _("version {running} is running, but {installed} is installed")
        detail = detail.format(running=report["version"], installed=__version__)
        return Result(name, detail, replace_advice(dirs))
    return Result(name, _("version {version}, pid {pid}", version=__version__, pid=report["pid"]))


def _check_notifications(dirs: AppDirs, report: Report | None) -> Result:
    """Send a notification, and test that the daemon can send its own."""
    name = _("notification")
    fix = _NOTIFICATION_FIXES.get(sys.platform, _NOTIFICATION_FIXES["linux"])
    language = choose_language(dirs, Path.cwd())
    try:
        show("memwatchd", translate(_("This is the test notification of `memwatchd doctor`."), language))
    except NotShown as error:
        return Result(name, str(error), fix) if has_desktop() else Result(name, NO_DESKTOP)
    if report and report["notifications"]:
        return Result(name, _("the daemon cannot notify: {reason}", reason=report["notifications"]), fix)
    return Result(name, _("one was sent. If none appeared: {fix}", fix=fix))


def _roots_to_check(dirs: AppDirs, report: Report | None) -> list[Path]:
    """Return the projects that are guarded, registered, or around the working folder."""
    roots = [Path(root) for root in report["projects"]] if report else []
    with suppress(Error):  # The test of the settings has reported it.
        roots += registered(dirs)
        if here := find_root(dirs, Path.cwd().resolve()):
            roots.append(here)
    return [root for root in dict.fromkeys(roots) if root != dirs.personal_file.parent]


def _check_project(dirs: AppDirs, root: Path, report: Report | None) -> Iterator[Result]:
    """Test one project. `report` is None unless a daemon of this version is running and responds."""
    argument = quoted(str(root))
    if not os.path.isdir(root):
        fix = _("If it has moved, run `memwatchd init` there. Otherwise run `memwatchd remove {argument}`.")
        yield Result(_project_label(root), _("its folder is gone"), fix.format(argument=argument))
        return
    try:
        project = load_project(dirs, root)
    except Error as error:
        fix = _("Mend the settings file; the daemon picks it up by itself.")
        yield Result(_project_label(root), str(error), fix)
        return
    listing = Listing(project)
    yield from _check_files(listing, report)
    yield check_briefing(dirs, project)
    git = _check_git(dirs, project, report)
    yield git
    if git.fix and shutil.which("git"):  # The remaining tests would only fail with it.
        return
    if project.root in registered(dirs) and (problem := driver_problem(listing)):
        fix = _("Run `memwatchd init --no-templates {argument}`.", argument=argument)
        yield Result(_("merge"), problem, fix)
    if reason := why_unchecked(project):  # That is no fault: many projects are like this on purpose.
        yield Result(_("stale"), _("notes are not checked against the code: {reason}", reason=reason))
    else:
        yield Result(_("stale"), _("notes are checked"))
    if report:
        yield _check_guarding(dirs, project, report)


def _project_label(root: Path) -> str:
    return _("project {root}", root=root)


def _check_files(listing: Listing, report: Report | None) -> Iterator[Result]:
    """Test that a project's settings are right, and that both we and the daemon can read its files."""
    project = listing.project
    problems = [describe_at_place(finding) for finding in (*listing.problems, *find_in_settings(listing))]
    for path in listing.files:
        try:
            read_file(path)
        except Busy:
            pass
        except (OSError, Refused) as error:
            problems.append(f"{project.name(path)} " + describe(error))
    # macOS grants a terminal what it denies a background program.
    if report and str(project.root) in report["projects"]:
        problems += report["projects"][str(project.root)]["problems"]

    name = _project_label(project.root)
    for problem in dict.fromkeys(problems):
        yield Result(name, problem, _("Mend that; the daemon notices by itself."))
    if not problems:
        yield Result(name, _("{files} readable", files=plural(len(listing.files), "file")))


def _check_git(dirs: AppDirs, project: Project, report: Report | None) -> Result:
    """Test this terminal's git, and then the daemon's, which may be another."""
    if project.repository is None:
        return Result("git", _("not a repository, so there is no handoff reminder"))
    own_git = shutil.which("git")
    if not own_git:
        fix = _("Install git, and put it on the PATH.")
        return Result("git", _("not installed, so commits go unnoticed"), fix)
    try:
        project.repository.run("ls-files", "--", PROJECT_FILE)
    except GitFailed as error:
        return Result("git", str(error), _("Make `git status` work in the project."))
    daemons_git = report.get("git") if report else own_git
    if daemons_git is None:
        return Result("git", _("the daemon finds no git"), replace_advice(dirs))
    if daemons_git != own_git and (reason := _why_git_fails(daemons_git, project.root)):
        detail = _("the daemon finds {git}, which fails: {reason}", git=daemons_git, reason=reason)
        return Result("git", detail, replace_advice(dirs))
    return Result("git", _("reads the repository"))


def _why_git_fails(git: str, root: Path) -> str | None:
    try:
        done = run_program([git, "-C", root, "rev-parse", "--git-dir"])
    except (OSError, TimeoutExpired) as error:
        return describe(error)
    return error_output(done) if done.returncode else None


def _check_guarding(dirs: AppDirs, project: Project, report: Report) -> Result:
    """Test that the running daemon guards this project."""
    name = _project_label(project.root)
    argument = quoted(str(project.root))
    if str(project.root) not in report["projects"]:
        if report.get("named_only"):
            fix = _(
                "Run `memwatchd init {argument}`. {advice}", argument=argument, advice=replace_advice(dirs)
            )
            return Result(name, _("the daemon was started on other projects only"), fix)
        if project.main_or_self.root not in registered(dirs):
            fix = _("Run `memwatchd init {argument}`.", argument=argument)
            return Result(name, _("the daemon does not guard it"), fix)
    return _check_repair(dirs, project.memory_owner)


def _check_repair(dirs: AppDirs, project: Project) -> Result:
    """Write a damaged file, the canary, and see the daemon repair it. It keeps no record of such a file."""
    name = _("canary")
    memory_folders = Layout(project.root, project.settings.folder).memory_folders
    if not memory_folders:
        return Result(name, _("not tried, as the memory has no folder"))
    folder = memory_folders[0].path
    try:
        canary = project.confine(folder) / f"{CANARY_PREFIX}{os.getpid()}.md"
        canary.write_bytes(_CANARY_TEXT.encode("utf-16"))
    except (OSError, Refused) as error:
        detail = _("cannot write in {name}: {reason}", name=project.name(folder), reason=describe(error))
        return Result(name, detail, _("Make that folder writable, or correct `folder` in .memwatchd.toml."))
    try:
        if _wait_for_repair(canary):
            return Result(name, _("the daemon repaired a test file"))
        if reason := _why_waiting(dirs, canary):
            fix = _("See to that, then run this again.")
            return Result(name, _("repairs are waiting: {reason}", reason=reason), fix)
        detail = _("the daemon did not repair a test file within {canary_seconds} s")
        fix = _("On a shared drive only `memwatchd fix` repairs. Otherwise see `memwatchd log`.")
        return Result(name, detail.format(canary_seconds=_CANARY_SECONDS), fix)
    finally:
        _delete_canary(canary)


def _wait_for_repair(canary: Path) -> bool:
    """Return whether the canary becomes UTF-8 in time."""
    repaired = _CANARY_TEXT.encode()
    deadline = time.monotonic() + _CANARY_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.1)
        with suppress(Busy):
            # The size comes first, since opening the file could make the daemon wait for us.
            if canary.stat().st_size == len(repaired) and read_file(canary).data == repaired:
                return True
    return False


def _why_waiting(dirs: AppDirs, path: Path) -> str | None:
    """Return the daemon's reason for putting off the repair of a file, if it gives one."""
    if report := read_report(dirs):
        for project in report["projects"].values():
            if reason := project["waiting"].get(str(path)):
                return reason
    return None


def _delete_canary(canary: Path) -> None:
    for _attempt in range(20):
        with suppress(PermissionError):  # Windows refuses until the daemon lets go.
            canary.unlink(missing_ok=True)
            return
        time.sleep(0.1)
