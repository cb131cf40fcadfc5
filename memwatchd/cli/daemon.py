"""`run`, `service` and `supervise` start and stop the daemon, and `log` prints its log."""

import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import AlreadyRunning, sole_daemon
from memwatchd.base.messages import _
from memwatchd.cli.output import UsageError, say, say_each, warn
from memwatchd.cli.targets import directories_argument
from memwatchd.daemon import service as login_service
from memwatchd.daemon.login_entries import login_entry
from memwatchd.project.locate import require_root
from memwatchd.project.project import load_project

_FOLLOW_SECONDS = 0.2


@click.command()
@directories_argument
def run(directories: tuple[Path, ...]) -> None:
    """Run the daemon in the foreground, on these projects or else the registered ones."""
    from memwatchd.daemon.run import run as run_daemon

    dirs = find_app_dirs()
    dirs.create()
    roots = [load_project(dirs, require_root(dirs, directory)).root for directory in directories]
    try:
        with sole_daemon(dirs):
            run_daemon(dirs, roots)
    except AlreadyRunning as error:
        warn(str(error))
        sys.exit(1)


@click.command()
@click.argument("action", type=click.Choice(["install", "uninstall", "start", "stop", "restart"]))
@click.option("--dry-run", is_flag=True, help="Print what `install` would write.")
def service(action: str, dry_run: bool) -> None:
    """Manage the service that starts the daemon at login. It needs no administrator rights.

    `stop` also stops a daemon that was started by hand, and `install` replaces one.
    """
    dirs = find_app_dirs()
    entry = login_entry(dirs)
    if dry_run:
        if action != "install":
            raise UsageError(_("--dry-run goes with `install`."))
        warn(_("Would write {place}:", place=entry.place))
        say_each(entry.wanted().splitlines())
        return
    actions = {
        "install": login_service.install,
        "uninstall": login_service.uninstall,
        "start": login_service.start,
        "stop": login_service.stop,
        "restart": login_service.restart,
    }
    say_each(actions[action](dirs, entry))


@click.command(hidden=True)
@click.option("--home", help="MEMWATCHD_HOME, which a Run entry cannot set.")
def supervise(home: str | None) -> None:
    """Run the daemon, and restart it when it fails."""
    if home:
        os.environ["MEMWATCHD_HOME"] = home
    dirs = find_app_dirs()
    dirs.create()
    login_service.supervise(dirs)


@click.command()
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@click.option(
    "-n", "count", type=click.IntRange(0, 10**9), default=20, show_default=True, help="Lines to start with."
)
def log(follow: bool, count: int) -> None:
    """Print the end of the daemon's log."""
    reader = _LogReader(find_app_dirs().log_file)
    last_lines = deque(reader.new_lines(), maxlen=count)
    say_each(last_lines)
    if count and not last_lines and not follow:
        say(_("The log is empty: the daemon has not run yet."))
    with suppress(KeyboardInterrupt):
        while follow:
            time.sleep(_FOLLOW_SECONDS)
            say_each(reader.new_lines())


class _LogReader:
    """Reads the log across rotations. It keeps no file open, because on Windows that would block them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets: dict[bytes, int] = {}
        """How far each file has been read, by its first line, since rotation changes its name."""

    def new_lines(self) -> Iterator[str]:
        """Yield the complete lines that have not been read before, oldest first."""
        rotated = sorted(self._path.parent.glob(f"{self._path.stem}.*{self._path.suffix}"))
        for path in (*rotated, self._path):
            with suppress(FileNotFoundError), open(path, "rb") as file:
                first_line = file.readline()
                offset = file.seek(self._offsets.get(first_line, 0))
                unread = file.read()
                complete = unread[: unread.rfind(b"\n") + 1]
                self._offsets[first_line] = offset + len(complete)
                yield from complete.decode(errors="replace").splitlines()
