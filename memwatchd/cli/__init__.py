"""The command line. Commands import what they need when they run, so that each starts quickly."""

import io
import sqlite3
import sys

import click

from memwatchd import __version__
from memwatchd.cli import changes, demo, passes, projects, running, status
from memwatchd.errors import Error, describe
from memwatchd.text.display import printable


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="memwatchd %(version)s")
def memwatchd() -> None:
    """Keep a coding agent's Markdown memory true. Start with `memwatchd demo`."""


for command in (
    *(demo.demo, projects.init, projects.remove, passes.check, passes.fix),
    *(running.run, status.status, running.log, changes.history, changes.undo),
):
    memwatchd.add_command(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A pipe may be in a code page that has no Chinese.
            stream.reconfigure(errors="backslashreplace")
    try:
        memwatchd(prog_name="memwatchd")
    except (Error, OSError, sqlite3.Error) as error:
        place = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        click.echo(printable(f"memwatchd: {place}{describe(error)}"), err=True)
        sys.exit(2)
