"""`mcp`: the server, for any client."""

import os
from pathlib import Path

import click

from memwatchd.cli.output import DIRECTORY
from memwatchd.programs import ONE_THREAD
from memwatchd.project.places import find_places


@click.command()
@click.argument("directory", metavar="[DIR]", required=False, type=DIRECTORY)
def mcp(directory: Path | None) -> None:
    """Serve the memory over MCP, on stdin and stdout."""
    from memwatchd.server import serve

    os.environ.update(ONE_THREAD)
    serve(find_places(), (directory or Path.cwd()).resolve())
