"""Write the files that a team commits, and take them out: each client's hooks, and a block of instructions.

The functions yield what they have done, as sentences for the person.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _, join
from memwatchd.clients import NAMES, Client, Hooks, OwnFile, load_client
from memwatchd.clients.committed import has_committed_hooks
from memwatchd.clients.instructions import files_for_team_block, remove_team_blocks, write_team_block
from memwatchd.clients.settings_entries import add_hooks, installed_hooks, remove_hooks
from memwatchd.clients.settings_files import read_bytes
from memwatchd.memory.scaffold import write_settings
from memwatchd.project.listing import Listing, ignored_files
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project


def require_room_for_team(project: Project) -> None:
    """Raise `Error` if any client's hooks cannot be written, so that nothing is left half done."""
    if project.repository and project.repository.top != project.root:
        message = _("Agents look for hooks at the top of a repository, so run `init --team` in {top}.")
        raise Error(message.format(top=project.repository.top))
    for client, hooks in _committed_hooks(project):
        _require_no_link(hooks.path)
        if isinstance(hooks, Hooks):
            installed_hooks(hooks)  # It raises if the settings cannot be parsed.
        elif read_bytes(hooks.path) and not has_committed_hooks(client, project.root):
            message = _("{path} is not from `init --team`, so it was left alone. Rename it, then try again.")
            raise Error(message.format(path=hooks.path))


def write_for_team(dirs: AppDirs, project: Project) -> Iterator[str]:
    """Write the hooks and the block, and list every file that the team needs."""
    list(write_settings(Listing(project)))  # A linked worktree may have none of its own.
    purposes = {project.root / PROJECT_FILE: _("the project's settings")}
    for client, hooks in _committed_hooks(project):
        hooks.path.parent.mkdir(parents=True, exist_ok=True)
        if not hooks.path.exists():
            hooks.path.touch()  # Otherwise only its owner could read it, as befits a user's settings.
        add_hooks(hooks)
        purposes[hooks.path] = _("hooks for {title}", title=client.title)
    instructions = files_for_team_block(project)
    for path in instructions:
        write_team_block(dirs, project, path)
        purposes[path] = _("instructions for an agent that has no memwatchd")

    yield _("For the team, commit these with the memory:")
    for path, purpose in purposes.items():
        yield "  " + _("{name}: {purpose}", name=project.name(path), purpose=purpose)
    if not instructions:
        yield _("To instruct agents that have no memwatchd too, write an AGENTS.md and run this again.")
    memory = [file.path for file in Listing(project).files.values() if file.policy.gated]
    if ignored := ignored_files(project.repository, [*purposes, *memory]):
        names = join(_(", "), map(project.name, ignored))
        yield _("Git ignores these, so the team will not get them until you add them: {names}", names=names)


def remove_for_team(dirs: AppDirs, project: Project) -> Iterator[str]:
    """Take out the hooks and the block, with any file or folder that held nothing else."""
    for client, hooks in _committed_hooks(project):
        if not has_committed_hooks(client, project.root):
            continue
        _require_no_link(hooks.path)
        remove_hooks(hooks, {})
        if read_bytes(hooks.path).strip() == b"{}":
            hooks.path.unlink()
        with suppress(OSError):  # The project's own folder is never empty.
            os.removedirs(hooks.path.parent)
        yield _("Removed the hooks from {path}", path=project.name(hooks.path))
    yield from remove_team_blocks(dirs, project)


def _committed_hooks(project: Project) -> Iterator[tuple[Client, Hooks | OwnFile]]:
    for client in map(load_client, NAMES):
        if committed := client.committed_hooks:
            yield client, committed.entries(project.root / committed.name)


def _require_no_link(path: Path) -> None:
    """Refuse a link, with which a clone could have us edit any file."""
    if Path(os.path.realpath(path)) != path:
        raise Error(_("{path} is reached through a link, so it was left alone.", path=path))
