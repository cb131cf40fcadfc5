"""Connect Claude Code, and disconnect it. Each function yields what it has done."""

import compileall
import os
from collections.abc import Iterator
from pathlib import Path

from memwatchd.errors import Error
from memwatchd.history.database import open_database
from memwatchd.install.claude_hooks import add_hooks, remove_hooks, settings_path
from memwatchd.install.claude_mcp import add_server, remove_server
from memwatchd.install.claude_md import add_block, remove_block
from memwatchd.install.service import require_lasting_environment
from memwatchd.project.places import Places
from memwatchd.project.project import load_project
from memwatchd.project.registry import registered


def connect(places: Places, root: Path | None) -> Iterator[str]:
    require_lasting_environment()
    # Not every installer compiles, and a hook that cannot cache its bytecode takes twice as long.
    compileall.compile_dir(Path(__file__).parent.parent, quiet=2)
    yield f"{'Added the hooks to' if add_hooks(places) else 'The hooks are already in'} {settings_path()}"
    yield from add_server(places)
    project = root and load_project(places, root).home
    if project is None or project.root not in registered(places):
        yield "The hooks act only in registered projects. In each, run `memwatchd init` and then this again."
    elif add_block(open_database(places.state), places.state, project):
        yield "Added the memory instructions to CLAUDE.md"


def disconnect(places: Places) -> Iterator[str]:
    """One project's trouble is reported, and does not stop the rest."""
    yield f"Removed the hooks from {settings_path()}" if remove_hooks() else "The hooks are not installed."
    yield from remove_server()
    for root in filter(os.path.isdir, registered(places)):
        try:
            if remove_block(open_database(places.state), places.state, load_project(places, root)):
                yield f"Removed the memory instructions from {root / 'CLAUDE.md'}"
        except Error as error:
            yield str(error)
