"""`service`, `setup` and `uninstall`: set it up once, and the way back."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from memwatchd.cli.output import DIRECTORY, say, say_each
from memwatchd.cli.projects import forget_project, initialise
from memwatchd.errors import Error
from memwatchd.install import claude
from memwatchd.install import service as login
from memwatchd.project.places import find_places
from memwatchd.project.project import load_project
from memwatchd.project.registry import registered


@click.command()
@click.argument("action", type=click.Choice(["install", "uninstall", "start", "stop", "restart"]))
@click.option("--dry-run", is_flag=True, help="Print what `install` would write.")
def service(action: str, dry_run: bool) -> None:
    """Manage the service that starts the daemon at login. It needs no administrator rights."""
    places = find_places()
    entry = login.login_entry(places)
    if dry_run:
        if action != "install":
            raise click.UsageError("--dry-run goes with `install`.")
        click.echo(f"Would write {entry.place}:", err=True)
        say_each(entry.wanted().splitlines())
        return
    steps = {
        "install": [login.install],
        "uninstall": [login.uninstall],
        "start": [login.start],
        "stop": [login.stop],
        "restart": [login.stop, login.start],
    }
    for step in steps[action]:
        say_each(step(places, entry))


@click.command()
@click.argument("directory", metavar="[DIR]", required=False, type=DIRECTORY)
def setup(directory: Path | None) -> None:
    """Guard a project from now on: `init`, `service install`, `connect claude` and `index`."""
    from memwatchd.cli.memory import build_index

    places = find_places()
    login.require_lasting_environment()
    root = initialise(places, directory, None, templates=True)
    complete = _attempt_all(
        login.install(places, login.login_entry(places)),
        claude.connect(places, root),
        build_index(places, load_project(places, root)),
    )
    say("`memwatchd doctor` checks that it all works.")
    sys.exit(0 if complete else 1)


@click.command()
def uninstall() -> None:
    """Reverse `setup` for every project. Memory files and the history stay."""
    places = find_places()
    complete = _attempt_all(login.uninstall(places, login.login_entry(places)), claude.disconnect(places))
    for root in registered(places):
        forget_project(places, root)
    say(f"The history may hold the only copy of some text, so it stays in {places.state}.")
    sys.exit(0 if complete else 1)


def _attempt_all(*jobs: Iterable[str]) -> bool:
    """Run each job even if another fails. Returns whether none did."""
    complete = True
    for job in jobs:
        try:
            say_each(job)
        except Error as error:
            say(str(error), "yellow")
            complete = False
    return complete


@click.command(hidden=True)
@click.option("--home", help="MEMWATCHD_HOME, which a Run entry cannot set.")
def supervise(home: str | None) -> None:
    """Run the daemon, and restart it when it fails."""
    from memwatchd.daemon.supervisor import supervise as keep_running

    if home:
        os.environ["MEMWATCHD_HOME"] = home
    places = find_places()
    places.create()
    keep_running(places)
