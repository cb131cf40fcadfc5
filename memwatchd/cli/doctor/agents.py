"""Test that the memory reaches the agents: the briefing, each client's hooks, the model and MCP."""

import asyncio
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error, describe
from memwatchd.base.messages import _, join
from memwatchd.base.programs import error_output, run_program
from memwatchd.cli.doctor import Result
from memwatchd.clients import Client, Json, OwnFile, Setup
from memwatchd.clients.connect import find_obstacles, is_installed
from memwatchd.clients.instructions import hidden_instructions
from memwatchd.clients.settings_entries import (
    installed_entry,
    installed_hooks,
    is_connected,
    is_up_to_date,
    lacks_tools,
)
from memwatchd.clients.settings_files import read_bytes
from memwatchd.memory.selection import holds_notes
from memwatchd.notes.briefing import OPENING, brief
from memwatchd.notes.model import why_no_model
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project, load_project
from memwatchd.project.registry import registered
from memwatchd.text.formatting import quoted

_HANDSHAKE_SECONDS = 60
_HOOKS = _("hooks")


def check_briefing(dirs: AppDirs, project: Project) -> Result:
    """Test that a project's briefing holds its notes, if it has any."""
    name = _("briefing")
    briefing = brief(dirs, project, preview=True)
    if not briefing.is_empty:
        return Result(name, _("the agent gets {count:,} characters", count=len(briefing.text)))
    files = [file for file in Listing(project.memory_owner).files.values() if _could_be_briefed(file)]
    fix = _(
        "Give the files their roles under [roles] in {path}. In that folder, `memwatchd context` "
        "shows the result.",
        path=project.root / PROJECT_FILE,
    )
    if not files:
        root = quoted(str(project.root))
        fix = _("Run `memwatchd init {path}` for new files. Or: {fix}", path=root, fix=fix)
        return Result(name, _("no memory was found"), fix)
    for file in files:
        if holds_notes(file):
            detail = _(
                "it is empty, though there are notes in {name} ({role})", name=file.name, role=file.role
            )
            return Result(name, detail, fix)
    return Result(name, _("the memory holds no notes yet"))


def check_agents(dirs: AppDirs, setups: list[Setup]) -> Iterator[Result]:
    """Test each connected client. One that is installed but not connected fails only if none is."""
    connected = [setup for setup in setups if is_connected(setup)]
    unconnected = [setup.client for setup in setups if setup not in connected and is_installed(setup)]
    for setup in connected:
        yield from check_agent(dirs, setup)
    for client in unconnected:
        fix = None if connected else _connect_advice(client)
        yield Result(_HOOKS, _("{title} is not connected", title=client.title), fix)
    if not connected and not unconnected:
        yield Result(_HOOKS, _("no agent that memwatchd knows is installed"))


def check_agent(dirs: AppDirs, setup: Setup) -> Iterator[Result]:
    """Test a connected client's version and settings, and then run its hook in each project."""
    if version_result := _check_version(setup):
        yield version_result
        if version_result.fix:
            return
    roots = [root for root in registered(dirs) if _is_loadable(dirs, root)]
    if failures := _faults_in_settings(setup, roots):
        yield from failures
        return
    for root in roots:
        yield _check_hook(setup, root)
        if hidden := hidden_instructions(load_project(dirs, root), setup.client):
            yield Result(_("instructions"), *hidden)


def check_model(dirs: AppDirs) -> Iterator[Result]:
    """Say whether the model is there. Search works without it, so this never fails."""
    with suppress(Error):  # Bad settings have their own test.
        yield Result(_("model"), why_no_model(dirs) or _("search is by meaning and by keyword"))


def check_mcp_servers(setups: list[Setup]) -> Iterator[Result]:
    """Start the server as each connected client would, or else as the first would once connected."""
    connected = [setup for setup in setups if is_connected(setup)]
    tried = []
    for setup in connected or setups[:1]:
        if setup.server is None:
            continue
        client = setup.client
        entry = installed_entry(setup.server)
        can_register = not setup.server.add_arguments or shutil.which(client.name)
        if connected and entry is None and can_register:
            yield Result("mcp", _("not registered with {title}", title=client.title), _connect_advice(client))
            continue
        try:
            program = setup.server.program(entry or setup.server.entry)
            if program not in tried:
                tried.append(program)
                tools = asyncio.run(asyncio.wait_for(_list_tools(*program), _HANDSHAKE_SECONDS))
                yield Result("mcp", _("the server offers {names}", names=join(_(", "), tools)))
        except Exception as error:  # noqa: BLE001 - The SDK wraps whatever went wrong in exception groups.
            is_outdated = entry is not None and not is_up_to_date(setup.server)
            fix = _connect_advice(client) if is_outdated else _("Run `memwatchd mcp` to see why.")
            yield Result("mcp", _("the server did not answer ({error})", error=type(error).__name__), fix)


def _could_be_briefed(file: MemoryFile) -> bool:
    """Return whether a file is one that the briefing would give, if it had the right role."""
    return not (file.policy.holds_instructions or file.is_audit_log or file.is_loaded_by_client)


def _connect_advice(client: Client) -> str:
    return _("Run `memwatchd connect {name}`.", name=client.name)


def _is_loadable(dirs: AppDirs, root: Path) -> bool:
    """Return whether a project loads. One that does not has failed its own test, and is no client's fault."""
    try:
        load_project(dirs, root)
    except Error:
        return False
    return root.is_dir()


def _check_version(setup: Setup) -> Result | None:
    """Return a result only if the client's program is older than any that is known to work."""
    program = shutil.which(setup.client.name)
    found = _version_of(program) if program else None
    if found is None or found >= setup.oldest_version:
        return None
    title = setup.client.title
    version = ".".join(map(str, found))
    oldest = ".".join(map(str, setup.oldest_version))
    if not setup.older_versions_fail:
        remark = _("{title} {version} is older than {oldest}, the oldest that has been tried")
        return Result(_HOOKS, remark.format(title=title, version=version, oldest=oldest))
    detail = _("{title} {version} is too old to run the hooks", title=title, version=version)
    fix = _("Upgrade {program} to {oldest} or later, in the way that you installed it.")
    return Result(_HOOKS, detail, fix.format(program=program, oldest=oldest))


def _version_of(program: str) -> tuple[int, ...] | None:
    try:
        printed = run_program([program, "--version"]).stdout
    except (OSError, TimeoutExpired):
        return None
    if match := re.search(rb"(\d+)\.(\d+)\.(\d+)", printed):
        return tuple(int(number) for number in match.groups())
    return None


def _faults_in_settings(setup: Setup, roots: list[Path]) -> list[Result]:
    """Return a failure for each thing in a client's settings that would keep our hooks from running."""
    try:
        if problem := _problem_with_hooks(setup):
            return [Result(_HOOKS, problem, _connect_advice(setup.client))]
        return [Result(_HOOKS, *obstacle) for obstacle in find_obstacles(setup, roots)]
    except (Error, OSError) as error:
        return [Result(_HOOKS, describe(error), _("Mend that file."))]
    except (AttributeError, TypeError):
        detail = _("the settings in {folder} are not of the usual shape", folder=setup.folder)
        return [Result(_HOOKS, detail, _("Mend them."))]


def _problem_with_hooks(setup: Setup) -> str | None:
    """Say how the installed hooks differ from those that `connect` would install, if they do."""
    hooks = setup.hooks
    for file in (hooks, setup.plugin and setup.plugin.manifest):
        if isinstance(file, OwnFile) and read_bytes(file.path) != file.text.encode():
            return _("{path} is not as this memwatchd writes it", path=file.path)
    if isinstance(hooks, OwnFile):
        return None
    installed = installed_hooks(hooks)
    if missing := [event for event in hooks.groups if event not in installed]:
        return _("{path} lacks {names}", path=hooks.path, names=", ".join(missing))
    if any(lacks_tools(hooks, event) for event in hooks.groups):
        return _("{path} is not as this memwatchd writes it", path=hooks.path)
    return None


def _installed_handler(setup: Setup) -> Json:
    """Return one of our hook entries from the client's settings. A file that is all ours needs none."""
    if isinstance(setup.hooks, OwnFile):
        return {}
    return next(iter(installed_hooks(setup.hooks).values()))


def _check_hook(setup: Setup, root: Path) -> Result:
    """Run the installed hook as the client does when a conversation starts, and look for the briefing."""
    title = setup.client.title
    payload = json.dumps(setup.start_payload(root)).encode()
    try:
        done = run_program(setup.hook_program(_installed_handler(setup)), stdin=payload, cwd=root)
    except (OSError, LookupError, TimeoutExpired) as error:
        detail = _("the hook of {title} cannot be run: {reason}", title=title, reason=describe(error))
        return Result(_HOOKS, detail, _connect_advice(setup.client))
    if OPENING.encode() not in done.stdout:
        reason = error_output(done)
        detail = _("no briefing for {title} in {root}: {reason}", title=title, root=root, reason=reason)
        return Result(_HOOKS, detail, _connect_advice(setup.client))
    if not (done.stdout.lstrip().startswith(b"{") and done.stdout.rstrip().endswith(b"}")):
        detail = _("the shell prints text around the hook's reply, so {title} cannot read it", title=title)
        return Result(_HOOKS, detail, _("Have your shell's profile print nothing when input is redirected."))
    return Result(_HOOKS, _("{title} is briefed in {root}", title=title, root=root))


async def _list_tools(command: list[str], variables: dict[str, str]) -> list[str]:
    """Start an MCP server, and return the names of its tools."""
    import mcp  # It is slow to load, and if it cannot be loaded, that should fail only this test.

    server = mcp.StdioServerParameters(command=command[0], args=command[1:], env=os.environ | variables)
    async with mcp.Client(server) as client:
        listed = await client.list_tools()
        return [tool.name for tool in listed.tools]
