"""Adapt memwatchd to Gemini CLI.

It says nothing of compaction, and a sub-agent's events look like its parent's.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from memwatchd.base.messages import _
from memwatchd.clients import (
    Client,
    Event,
    Hooks,
    Inspection,
    Json,
    Launch,
    Obstacle,
    OwnFile,
    Reply,
    Server,
    SettingsFile,
    Setup,
)
from memwatchd.clients.common import (
    APPROVED_TOOLS,
    CAT,
    HOOK_SECONDS,
    SERVER_NAME,
    as_command,
    as_edit,
    as_read,
    as_search,
    common_event,
    common_output,
    context_files,
    deciding_setting,
    exactly,
    hook_groups,
    hook_line,
    llm_content,
    masked_output,
    session_start,
    user_folder,
)

if TYPE_CHECKING:
    from memwatchd.project.layout import MemoryFolder
    from memwatchd.project.project import Project

_READ_TOOL = "read_file"
_SEARCH_TOOL = "grep_search"
_EDIT_TOOLS = ("write_file", "replace")
_SHELL_TOOL = "run_shell_command"
_COMMON_EVENT_NAMES = {
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "AfterAgent": "Stop",
}
_MATCHERS = {
    "SessionStart": None,
    "BeforeAgent": None,
    "BeforeTool": exactly(_READ_TOOL, *_EDIT_TOOLS, _SHELL_TOOL),
    "AfterTool": exactly(_READ_TOOL, _SEARCH_TOOL, *_EDIT_TOOLS, _SHELL_TOOL),
    "AfterAgent": None,
}
_IGNORES_CASE = sys.platform in ("darwin", "win32")
_POLICY = '[[rule]]\nmcpName = "{server}"\ntoolName = "{tool}"\ndecision = "allow"\npriority = 1\n'
_TRUST = _(
    "Gemini CLI runs hooks only in folders that you trust: start `gemini` in each project, and trust it."
)


def _parse(payload: Json) -> Event | None:
    name = payload["hook_event_name"]
    prompt = payload.get("prompt", "")
    if prompt.startswith("<hook_context>"):  # Headless, the briefing is put in front of the prompt.
        prompt = prompt.partition("</hook_context>")[2].lstrip()
    event = common_event(payload | {"hook_event_name": _COMMON_EVENT_NAMES.get(name, name), "prompt": prompt})
    if event is None or "tool_name" not in payload:
        return event
    tool = payload["tool_name"]
    asked = payload["tool_input"]
    event = event._replace(output=llm_content(payload))
    if tool == _SHELL_TOOL:
        return as_command(event, asked["command"], asked.get("dir_path"))
    if tool == _READ_TOOL:
        is_whole = not asked.get("start_line") and not asked.get("end_line")
        return as_read(event, asked["file_path"], is_whole=is_whole)
    if tool in _EDIT_TOOLS:
        return as_edit(event, asked["file_path"], asked.get("content"))
    return as_search(event) if tool == _SEARCH_TOOL else None


def _render(payload: Json, reply: Reply) -> Json:
    output = common_output(payload, Reply(reply.context, notice=reply.notice))
    if reason := reply.denial or reply.question or masked_output(reply, llm_content(payload)):
        output |= {"decision": "deny", "reason": reason}
    return output


def _setup(launch: Launch) -> Setup:
    handler = {
        "name": SERVER_NAME,
        "type": "command",
        "command": hook_line(launch),
        "timeout": HOOK_SECONDS * 1000,
    }
    policy = "\n".join(_POLICY.format(server=SERVER_NAME, tool=tool) for tool in APPROVED_TOOLS)
    return Setup(
        client=CLIENT,
        folder=_home_folder(),
        oldest_version=(0, 72, 0),
        hooks=Hooks(_settings_file(), hook_groups(handler, _MATCHERS)),
        hook_program=lambda installed: [*launch.shell, installed["command"]],
        start_payload=session_start,
        server=Server(_settings_file(), "mcpServers", launch.server_entry),
        approvals=OwnFile(_home_folder() / "policies" / f"{SERVER_NAME}.toml", policy),
        trust_advice=_TRUST,
        obstacles=_obstacles,
    )


def _home_folder() -> Path:
    return user_folder("GEMINI_CLI_HOME", "") / ".gemini"


def _settings_file() -> SettingsFile:
    return SettingsFile(_home_folder() / "settings.json", "jsonc")


def _obstacles(inspection: Inspection) -> Iterator[Obstacle]:
    settings = inspection.read(_settings_file())
    for root in inspection.roots or [Path.home()]:
        files = [SettingsFile(root / ".gemini" / "settings.json", "jsonc"), _settings_file()]
        if switch := _file_that_turns_off(inspection, files):
            fix = _("Turn them on under `hooksConfig` in {path}.", path=switch)
            yield Obstacle(_("Gemini CLI has the hooks turned off"), fix)
    checks_trust = settings.get("security", {}).get("folderTrust", {}).get("enabled", True)
    if not checks_trust or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return
    path = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or _home_folder() / "trustedFolders.json"
    levels = inspection.read(SettingsFile(Path(path), "jsonc"))
    for root in inspection.roots:
        if not _is_trusted(levels, root):
            yield Obstacle(
                _("Gemini CLI does not trust {root}, so it runs no hooks there", root=root), _TRUST
            )


def _file_that_turns_off(inspection: Inspection, files: list[SettingsFile]) -> Path | None:
    """Return the settings that turn off all hooks, or ours. Lists of disabled hooks add up."""
    is_enabled, path = deciding_setting(inspection, files, "hooksConfig", "enabled")
    if is_enabled is False:
        return path
    for file in files:
        names, path = deciding_setting(inspection, [file], "hooksConfig", "disabled")
        if SERVER_NAME in (names or ()):
            return path
    return None


def _is_trusted(levels: Json, root: Path) -> bool:
    """Return whether Gemini trusts a folder. Of the listed paths that cover it, the longest decides."""
    for name in sorted(levels, key=len, reverse=True):
        folder = os.path.dirname(name) if levels[name] == "TRUST_PARENT" else name
        if _as_saved(root).is_relative_to(_as_saved(folder)):
            return levels[name] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def _as_saved(folder: Path | str) -> Path:
    """Return a folder's real path as Gemini saves it, which is in lower case on macOS and Windows."""
    real = os.path.realpath(folder)
    return Path(real.lower() if _IGNORES_CASE else real)


def _own_memory(project: "Project") -> "MemoryFolder | None":
    """Return its memory of a project, which has a folder once the client has been started there."""
    # The hook before a tool call cannot afford these.
    from memwatchd.project.client_memory import client_folder
    from memwatchd.project.layout import LoadLimit

    try:
        names = json.loads((_home_folder() / "projects.json").read_bytes())["projects"]
        folder = _home_folder() / "tmp" / names[os.path.normcase(project.root)] / "memory"
        return client_folder(folder, LoadLimit(CLIENT.title, "MEMORY.md"))
    except (OSError, ValueError, LookupError, TypeError):
        return None


CLIENT = Client(
    name="gemini",
    title="Gemini CLI",
    variable="GEMINI_CLI",
    parse=_parse,
    render=_render,
    setup=_setup,
    context_limit=30_000,
    # It refuses files that git ignores, and those above the folder that it was started in.
    read_order=f"Read these with read_file, or with `{CAT}` in the shell if that refuses, then try again:",
    instructions=lambda root, _: context_files([root / ".gemini", _home_folder()], "GEMINI.md"),
    follows_imports=True,
    replaces_output=True,
    own_memory=_own_memory,
)
