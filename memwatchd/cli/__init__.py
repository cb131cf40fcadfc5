"""The command line."""

import io
import sqlite3
import sys
from importlib import import_module
from subprocess import TimeoutExpired

import click

from memwatchd import __version__
from memwatchd.errors import Error, describe
from memwatchd.text.display import printable

# Each module is imported only when one of its commands runs, so that all of them start quickly.
_MODULES = {
    "demo": ("demo",),
    "service": ("setup", "uninstall", "service", "supervise"),
    "projects": ("init", "remove"),
    "passes": ("check", "fix"),
    "dismiss": ("dismiss",),
    "status": ("status",),
    "doctor": ("doctor",),
    "agent": ("connect", "disconnect", "context"),
    "memory": ("remember", "recall", "forget", "index", "export", "prune"),
    "mcp": ("mcp",),
    "running": ("run", "log"),
    "changes": ("history", "undo"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _MODULES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = next((module for module, names in _MODULES.items() if cmd_name in names), None)
        return getattr(import_module(f"{__name__}.{module}"), cmd_name) if module else None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="memwatchd %(version)s")
def memwatchd() -> None:
    """Keep a coding agent's Markdown memory true. Start with `memwatchd demo`."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A pipe may be in a code page that has no Chinese.
            stream.reconfigure(errors="backslashreplace")
    try:
        memwatchd(prog_name="memwatchd")
    except (Error, OSError, sqlite3.Error, TimeoutExpired) as error:
        place = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        click.echo(printable(f"memwatchd: {place}{describe(error)}"), err=True)
        sys.exit(2)
