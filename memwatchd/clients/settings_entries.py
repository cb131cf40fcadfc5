"""Add our entries to a client's settings, and remove them: the hooks, the MCP server, and approvals.

Everything else there stays as it is. Some of what a person had could later be taken for ours: an empty
list or table that we add to, or their own approval of one of our tools. So the first `connect` notes those
as the client's *original* settings, and `disconnect` puts them back. No value of the person's is saved.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs, replace_text
from memwatchd.base.errors import Error
from memwatchd.base.installation import FOLDER_VARIABLES
from memwatchd.base.messages import _
from memwatchd.base.programs import require_success
from memwatchd.clients import Approvals, Hooks, Json, OwnFile, Plugin, Server, SettingsFile, Setup
from memwatchd.clients.committed import MARK
from memwatchd.clients.common import HOOK_MODULE, SERVER_NAME
from memwatchd.clients.settings_files import (
    edit_settings,
    read_bytes,
    read_settings,
    remove_own_file,
    unusual_shape,
    write_own_file,
)

_OUR_VARIABLES = ("MEMWATCHD_HOME", *FOLDER_VARIABLES)
_MISSING_PATHS = "missing paths"
"""The key under which the original settings list the files and folders that did not exist."""


# The hooks


def is_connected(setup: Setup) -> bool:
    """Return whether a client's settings hold our hooks."""
    try:
        if HOOK_MODULE.encode() not in read_bytes(setup.hooks.path):
            return False
        return isinstance(setup.hooks, OwnFile) or bool(installed_hooks(setup.hooks))
    except Error:
        return True  # The person has broken the file since.
    except OSError:
        return False


def installed_hooks(hooks: Hooks) -> dict[str, Json]:
    """Return our installed handler for each event that has one."""
    return _our_handlers(hooks.file, read_settings(hooks.file))


def lacks_tools(hooks: Hooks, event: str) -> bool:
    """Return whether our installed hook for an event leaves out tools, as an earlier release's may."""
    groups = read_settings(hooks.file)["hooks"][event]
    matchers = {group.get("matcher") for group in groups if any(map(_is_ours, _handlers_in(group)))}
    return matchers.isdisjoint({hooks.groups[event].get("matcher"), None, "", "*"})


def add_hooks(hooks: Hooks | OwnFile) -> bool:
    """Install our hooks in place of any earlier ones, and return whether the file changed."""
    if isinstance(hooks, OwnFile):
        return write_own_file(hooks)

    def add(settings: Json) -> None:
        unwanted_events = _our_handlers(hooks.file, settings).keys() - hooks.groups.keys()
        _remove_handlers(settings, {}, unwanted_events)
        if hooks.version:
            settings.setdefault("version", hooks.version)
        events = settings.setdefault("hooks", {})
        for event, ours in hooks.groups.items():
            groups = events.get(event, [])
            if ours not in groups:
                events[event] = _with_our_group(groups, ours)

    return edit_settings(hooks.file, add)


def remove_hooks(hooks: Hooks | OwnFile, original: Json) -> bool:
    """Remove our hooks, and return whether the file changed."""
    if isinstance(hooks, OwnFile):
        return remove_own_file(hooks)

    def remove(settings: Json) -> None:
        _remove_handlers(settings, original, _our_handlers(hooks.file, settings))
        if settings == {"version": hooks.version} and str(hooks.path) in original.get(_MISSING_PATHS, ()):
            settings.clear()

    return edit_settings(hooks.file, remove)


def _our_handlers(file: SettingsFile, settings: Json) -> dict[str, Json]:
    handlers = {}
    try:
        for event, groups in settings.get("hooks", {}).items():
            has_entries = isinstance(groups, list) and all(isinstance(it, dict) for it in groups)
            if not has_entries and not event[:1].isupper():  # Some clients keep switches beside the events.
                continue
            for group in groups:
                for handler in filter(_is_ours, _handlers_in(group)):
                    handlers[event] = handler
    except (AttributeError, TypeError):
        raise unusual_shape(file) from None
    return handlers


def _handlers_in(group: Json) -> list[Json]:
    """Return a group's handlers. Some clients have no groups, and list the handlers themselves."""
    handlers: list[Json] = group.get("hooks", [group])
    return handlers


def _is_ours(handler: Json) -> bool:
    command = handler.get("command", "")
    return HOOK_MODULE in (handler.get("args") or ()) or f" -m {HOOK_MODULE} " in command or MARK in command


def _with_our_group(groups: list[Json], ours: Json) -> list[Json]:
    """Put our group where our earlier one was, since a client may tie its trust in a hook to its position."""
    for at, group in enumerate(groups):
        if not _without_our_handlers([group]):
            return [*_without_our_handlers(groups[:at]), ours, *_without_our_handlers(groups[at:])]
    return [*_without_our_handlers(groups), ours]


def _without_our_handlers(groups: list[Json]) -> list[Json]:
    """Return the groups without our handlers, and without a group that held nothing else."""
    kept = []
    for group in groups:
        handlers = _handlers_in(group)
        others = [handler for handler in handlers if not _is_ours(handler)]
        if len(others) == len(handlers):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    return kept


def _remove_handlers(settings: Json, original: Json, events: Iterable[str]) -> None:
    for event in events:
        settings["hooks"][event] = _without_our_handlers(settings["hooks"][event])
        if not settings["hooks"][event]:
            _restore_key(settings, original, "hooks", event)


# The MCP server


def installed_entry(server: Server) -> Json | None:
    """Return the entry for our server, or None if there is none that can be read."""
    try:
        return dict(read_settings(server.file)[server.section][SERVER_NAME])
    except (Error, OSError, ValueError, LookupError, TypeError):
        return None


def is_up_to_date(server: Server) -> bool:
    """Return whether there is an entry for our server that `connect` would leave as it is."""
    entry = installed_entry(server)
    if entry is None:
        return False
    return not _is_our_entry(server, entry) or _updated_entry(server, entry) == entry


def _is_our_entry(server: Server, entry: Json) -> bool:
    """Return whether `connect` wrote an entry. One that the person wrote is never changed or removed."""
    try:
        command, _variables = server.program(entry)
        return command[1:] == server.program(server.entry)[0][1:]
    except (LookupError, TypeError):
        return False


def _updated_entry(server: Server, installed: Json) -> Json:
    """Return our entry, with the keys and the environment variables that the person has added to it."""
    updated = installed | server.entry
    for key in ("env", "environment"):
        if key in server.entry and isinstance(installed.get(key), dict):
            theirs = {name: value for name, value in installed[key].items() if name not in _OUR_VARIABLES}
            updated[key] = theirs | server.entry[key]
    return updated


def add_server(setup: Setup) -> list[str]:
    """Register our server with a client, unless that needs a program that is missing. Say what was done."""
    server = setup.server
    if server is None:
        return []

    def add(settings: Json) -> None:
        servers = settings.setdefault(server.section, {})
        if not isinstance(servers, dict):
            raise unusual_shape(server.file)
        servers[SERVER_NAME] = _updated_entry(server, installed_entry(server) or {})

    if is_up_to_date(server):
        return [_("The MCP server is already registered.")]
    if not server.add_arguments:
        edit_settings(server.file, add)
    elif program := shutil.which(setup.client.name):
        remove_server(setup, {})
        require_success(program, *server.add_arguments)
    else:
        return []
    return [_("Registered the MCP server with {title}.", title=setup.client.title)]


def remove_server(setup: Setup, original: Json) -> list[str]:
    """Remove our server from a client, and return what to tell the person."""
    server = setup.server
    if server is None:
        return []
    name = setup.client.name

    def remove(settings: Json) -> None:
        _restore_key(settings, original, server.section, SERVER_NAME)

    if not _is_our_entry(server, installed_entry(server) or {}):
        return []
    if not server.remove_arguments:
        edit_settings(server.file, remove)
    elif program := shutil.which(name):
        require_success(program, *server.remove_arguments)
    else:
        command = " ".join([name, *server.remove_arguments])
        return [_("`{name}` is not on the PATH. Run `{command}` yourself.", name=name, command=command)]
    return [_("Removed the MCP server from {title}.", title=setup.client.title)]


# Approvals


def add_approvals(approvals: Approvals | OwnFile) -> bool:
    """Let a client call our harmless tools without asking, and return whether the file changed."""
    if isinstance(approvals, OwnFile):
        return write_own_file(approvals)

    def add(settings: Json) -> None:
        approved = _approved(approvals, settings)
        missing = [name for name in approvals.names if name not in approved]
        settings.setdefault(approvals.section, {})[approvals.key] = approved + missing

    return edit_settings(approvals.file, add)


def remove_approvals(approvals: Approvals | OwnFile, original: Json) -> bool:
    """Take back the approvals that we added, and return whether the file changed."""
    if isinstance(approvals, OwnFile):
        return remove_own_file(approvals)

    def remove(settings: Json) -> None:
        approved = _approved(approvals, settings)
        theirs = original.get(approvals.section, {}).get(approvals.key, ())
        kept = [name for name in approved if name in theirs or name not in approvals.names]
        if kept == approved:
            return
        settings[approvals.section][approvals.key] = kept
        if not kept:
            _restore_key(settings, original, approvals.section, approvals.key)

    return edit_settings(approvals.file, remove)


def _approved(approvals: Approvals, settings: Json) -> list[object]:
    section = settings.get(approvals.section, {})
    if not isinstance(section, dict):
        raise unusual_shape(approvals.file)
    approved = section.get(approvals.key, [])
    if not isinstance(approved, list):
        raise unusual_shape(approvals.file)
    return approved


# A plugin


def add_plugin(plugin: Plugin) -> None:
    """Write a plugin's manifest, and turn it on. What the person has added to its entry stays."""

    def add(settings: Json) -> None:
        try:
            _merge_into(settings, {"plugins": {"entries": {SERVER_NAME: plugin.entry}}})
        except (AttributeError, TypeError):
            raise unusual_shape(plugin.file) from None

    edit_settings(plugin.file, add)
    write_own_file(plugin.manifest)


def remove_plugin(plugin: Plugin, original: Json) -> None:
    """Remove a plugin's entry and its manifest."""

    def remove(settings: Json) -> None:
        with suppress(LookupError, TypeError):
            del settings["plugins"]["entries"][SERVER_NAME]
            if not settings["plugins"]["entries"]:
                _restore_key(settings, original, "plugins", "entries")

    edit_settings(plugin.file, remove)
    remove_own_file(plugin.manifest)


def _merge_into(table: Json, values: Json) -> None:
    for key, value in values.items():
        if isinstance(value, dict):
            _merge_into(table.setdefault(key, {}), value)
        else:
            table[key] = value


# The original settings


def original_file(dirs: AppDirs, setup: Setup) -> Path:
    """Return where a client's original settings are saved, from `connect` until `disconnect`."""
    return dirs.state / f"before-{setup.client.name}.json"


def save_original(dirs: AppDirs, setup: Setup) -> None:
    """Save a client's original settings, once. Later we would take our own additions for the person's."""
    if original_file(dirs, setup).exists():
        return
    our_tools = setup.approvals.names if isinstance(setup.approvals, Approvals) else []
    original: Json = {}
    for file, section, key in _edited_keys(setup):
        table = read_settings(file).get(section)
        if not isinstance(table, dict):
            continue
        value = table.get(key)
        if not table:
            original[section] = {}
        elif value == {}:
            original.setdefault(section, {})[key] = {}
        elif isinstance(value, list):
            like_ours = [item for item in value if item in our_tools]
            if like_ours or not value:
                original.setdefault(section, {})[key] = like_ours
    original[_MISSING_PATHS] = _missing_paths(setup)
    dirs.create()
    replace_text(original_file(dirs, setup), json.dumps(original))


def read_original(dirs: AppDirs, setup: Setup) -> Json:
    try:
        return read_settings(SettingsFile(original_file(dirs, setup)))
    except Error:
        return {}  # Without them, only an empty list is lost.


def delete_created_files(dirs: AppDirs, setup: Setup) -> None:
    """Delete the files and folders that `connect` created, if they are empty now that our entries are out."""
    for name in read_original(dirs, setup).get(_MISSING_PATHS, ()):
        path = Path(name)
        with suppress(OSError):
            if path.is_dir():
                path.rmdir()
            elif path.read_bytes().strip() in (b"", b"{}") and not path.is_symlink():
                path.unlink()
    original_file(dirs, setup).unlink(missing_ok=True)


def _restore_key(settings: Json, original: Json, section: str, key: str) -> None:
    """Give a key that holds nothing of the person's its original value, or else remove it."""
    if key in original.get(section, {}):
        settings[section][key] = original[section][key]
    else:
        del settings[section][key]
    if not settings[section] and section not in original:
        del settings[section]


def _edited_keys(setup: Setup) -> Iterator[tuple[SettingsFile, str, str]]:
    """Yield the file, the section and the key of each thing that we add to the person's settings."""
    if isinstance(setup.hooks, Hooks):
        for event in setup.hooks.groups:
            yield setup.hooks.file, "hooks", event
    if isinstance(setup.approvals, Approvals):
        yield setup.approvals.file, setup.approvals.section, setup.approvals.key
    if setup.plugin:
        yield setup.plugin.file, "plugins", "entries"
    if setup.server and not setup.server.add_arguments:
        yield setup.server.file, setup.server.section, SERVER_NAME


def _missing_paths(setup: Setup) -> list[str]:
    """Return the files and folders that `connect` will create, each before the folder that holds it."""
    files = [part.path for part in (setup.hooks, setup.approvals) if isinstance(part, OwnFile)]
    files += [file.path for file, _section, _key in _edited_keys(setup)]
    paths = set(files)
    for file in files:
        paths.update(file.parents)
    return sorted((str(path) for path in paths if not path.exists()), reverse=True)
