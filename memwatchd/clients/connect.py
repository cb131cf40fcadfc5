"""Connect a client to memwatchd, disconnect it, and find what keeps a connection from working.

The functions that change something yield what they have done, as sentences for the person.
"""

import compileall
import json
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.installation import FOLDER_VARIABLES, carried_variables, require_lasting_environment
from memwatchd.base.messages import _, join
from memwatchd.base.programs import MEMWATCHD, NO_WINDOW
from memwatchd.clients import NAMES, Client, Inspection, Json, Launch, Obstacle, Setup, load_client
from memwatchd.clients.common import APPROVED_TOOLS, HOOK_MODULE, SERVER_NAME
from memwatchd.clients.instructions import hidden_instructions, remove_blocks, remove_hiding_file
from memwatchd.clients.settings_entries import (
    add_approvals,
    add_hooks,
    add_plugin,
    add_server,
    delete_created_files,
    is_connected,
    is_up_to_date,
    original_file,
    read_original,
    remove_approvals,
    remove_hooks,
    remove_plugin,
    remove_server,
    save_original,
)
from memwatchd.clients.settings_files import read_settings
from memwatchd.project.client_memory import set_client_folder
from memwatchd.project.project import load_project
from memwatchd.project.registry import registered

_ANSWER_SECONDS = 30


def load_setup(dirs: AppDirs, name: str, *, windows: bool = sys.platform == "win32") -> Setup:
    """Return the settings with which a client would run this copy of memwatchd."""
    # The folders are named so that the hook need not look for them, and finds them whatever the
    # client's environment. A client's paths are UTF-8 in any locale.
    hook = [sys.executable, "-P", "-X", "utf8", "-m", HOOK_MODULE, str(dirs.config), str(dirs.state), name]
    if windows:
        shell = [shutil.which("pwsh") or "powershell", "-NoProfile", "-NonInteractive", "-Command"]
    else:
        shell = ["sh", "-c"]
    launch = Launch(hook, [*MEMWATCHD, "mcp"], carried_variables(dirs, FOLDER_VARIABLES), windows, shell)
    return load_client(name).setup(launch)


def all_setups(dirs: AppDirs) -> list[Setup]:
    return [load_setup(dirs, name) for name in NAMES]


def is_installed(setup: Setup) -> bool:
    """Return whether the client itself is on this machine."""
    return setup.folder.is_dir() or shutil.which(setup.client.name) is not None


def was_connected(dirs: AppDirs, setup: Setup) -> bool:
    """Return whether `connect` has been run for a client, even if its hooks were then removed by hand."""
    return is_connected(setup) or original_file(dirs, setup).exists()


def connect(dirs: AppDirs, setup: Setup) -> Iterator[str]:
    """Connect a client, and say both what was done and what is left for the person."""
    yield from add_entries(dirs, setup)
    yield from finish_connecting(dirs, setup)


def add_entries(dirs: AppDirs, setup: Setup) -> Iterator[str]:
    """Add the hooks, the server and the approvals to a client's settings, where they serve every project."""
    client = setup.client
    require_lasting_environment()
    # Not every installer compiles, and a hook that cannot cache its bytecode takes twice as long.
    compileall.compile_dir(Path(__file__).parent.parent, quiet=2)
    if not is_connected(setup):
        save_original(dirs, setup)
    if setup.plugin:
        add_plugin(setup.plugin)
    if add_hooks(setup.hooks):
        yield _("Added the hooks to {path}", path=setup.hooks.path)
    else:
        yield _("The hooks are already in {path}", path=setup.hooks.path)
    yield from add_server(setup)
    if setup.approvals and add_approvals(setup.approvals):
        yield _(
            "Approved, so that {title} need not ask each time: memwatchd's tools {tools}.",
            title=client.title,
            tools=join(_(", "), APPROVED_TOOLS),
        )


def finish_connecting(dirs: AppDirs, setup: Setup) -> Iterator[str]:
    """Prepare each project for a client that has our entries, and yield only what the person must know."""
    client = setup.client
    if (server := setup.server) and not is_up_to_date(server):
        advice = _("The `{name}` command is not on the PATH. Add this entry to your client's MCP servers:")
        yield advice.format(name=client.name)
        yield json.dumps({server.section: {SERVER_NAME: server.entry}})
    for root in registered(dirs):
        if root.is_dir():
            yield from _enter_project(dirs, client, root)
    if setup.trust_advice:
        yield setup.trust_advice


def advise_if_unregistered(dirs: AppDirs, root: Path | None) -> Iterator[str]:
    """Say what to do next, unless `connect` was run in a registered project."""
    if root is None or load_project(dirs, root).main_or_self.root not in registered(dirs):
        yield _("The hooks act only in registered projects. In each, run `memwatchd init`.")


def disconnect(dirs: AppDirs, setup: Setup) -> Iterator[str]:
    """Take back what `connect` did for a client, in its settings and in every project."""
    if not was_connected(dirs, setup):
        yield _("{title} is not connected.", title=setup.client.title)
        return
    original = read_original(dirs, setup)
    if setup.plugin:
        remove_plugin(setup.plugin, original)
    if remove_hooks(setup.hooks, original):
        yield _("Removed the hooks from {path}", path=setup.hooks.path)
    else:
        yield _("The hooks are not installed.")
    if setup.approvals and remove_approvals(setup.approvals, original):
        yield _("Took back the approval of memwatchd's tools.")
    yield from remove_server(setup, original)
    delete_created_files(dirs, setup)
    was_last = not any(map(is_connected, all_setups(dirs)))
    for root in registered(dirs):
        set_client_folder(dirs, root, setup.client.name, None)
        if was_last:
            yield from _remove_blocks(dirs, root)


def leave(dirs: AppDirs, root: Path) -> Iterator[str]:
    """Take back what was done for the clients in one project. Trouble is reported, and not raised."""
    for name in NAMES:
        set_client_folder(dirs, root, name, None)
    if any(was_connected(dirs, setup) for setup in all_setups(dirs)):  # Or else `disconnect` has done it.
        yield from _remove_blocks(dirs, root)


def find_obstacles(setup: Setup, roots: Sequence[Path]) -> list[Obstacle]:
    """Return whatever silently keeps a connected client from running our hooks in these projects."""
    program = shutil.which(setup.client.name)
    ask_program = partial(_ask_program, program or setup.client.name)
    inspection = Inspection(roots, read_settings, program is not None, ask_program)
    return list(dict.fromkeys(setup.obstacles(inspection)))


def _enter_project(dirs: AppDirs, client: Client, root: Path) -> Iterator[str]:
    """Have the client's own memory of a project guarded, and see that no file of ours hides another."""
    try:
        project = load_project(dirs, root)
        set_client_folder(dirs, root, client.name, client.own_memory(project))
        if removed := remove_hiding_file(dirs, project, client):
            yield removed
        elif hidden := hidden_instructions(project, client):
            yield _("{problem}. {fix}", problem=hidden.problem, fix=hidden.fix)
    except Error as error:
        yield str(error)


def _remove_blocks(dirs: AppDirs, root: Path) -> Iterator[str]:
    try:
        if root.is_dir():
            yield from remove_blocks(dirs, load_project(dirs, root))
    except Error as error:
        yield str(error)


def _ask_program(program: str, arguments: list[str], messages: list[Json]) -> Json:
    """Send JSON-RPC messages to a program, and return the last one's result, or nothing if none comes."""
    server = subprocess.Popen(
        [program, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=NO_WINDOW,
    )
    assert server.stdin
    result: Json = {}

    def listen() -> None:
        with suppress(ValueError, AttributeError):
            for line in server.stdout or ():
                reply = json.loads(line)
                if reply.get("id") == messages[-1]["id"]:
                    result.update(reply.get("result", {}))
                    return

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        # A server drops its work when its input closes, so that stays open until it has answered.
        with server.stdin:
            for message in messages:
                server.stdin.write(f"{json.dumps(message)}\n".encode())
            server.stdin.flush()
            listener.join(_ANSWER_SECONDS)
    finally:
        server.terminate()
    return result
