"""Adapt memwatchd to Qwen Code.

It has Gemini CLI's tools under Claude Code's events, and drops what a hook says at the start.
"""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from memwatchd.clients import Client, Event, Hooks, Json, Launch, Reply, Server, SettingsFile, Setup
from memwatchd.clients.common import (
    HOOK_SECONDS,
    NATIVE_SHELL,
    all_hooks_disabled,
    as_command,
    as_edit,
    as_read,
    as_search,
    common_approvals,
    common_event,
    common_output,
    context_files,
    exactly,
    hook_groups,
    hook_line,
    llm_content,
    masked_output,
    repository_top,
    user_folder,
    with_dashes,
)

if TYPE_CHECKING:
    from memwatchd.project.layout import MemoryFolder
    from memwatchd.project.project import Project

_READ_TOOL = "read_file"
_SEARCH_TOOL = "grep_search"
_EDIT_TOOLS = ("write_file", "edit", "notebook_edit")
_SHELL_TOOLS = ("run_shell_command", "monitor")
_MATCHERS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": exactly(_READ_TOOL, *_EDIT_TOOLS, *_SHELL_TOOLS),
    "PostToolUse": exactly(_READ_TOOL, _SEARCH_TOOL, *_EDIT_TOOLS, *_SHELL_TOOLS),
    "PostToolUseFailure": exactly(_READ_TOOL, *_SHELL_TOOLS),
    "Stop": None,
}


def _parse(payload: Json) -> Event | None:
    event = common_event(payload)
    if event is None:
        return None
    if event.moment == "start":
        return event._replace(moment="silent start")
    if event.moment == "prompt":  # It also sends an empty one after each round of tools.
        return event._replace(moment="prompt" if payload["prompt"] else "between tools", takes_briefing=True)
    return _with_tool(event, payload) if "tool_name" in payload else event


def _with_tool(event: Event, payload: Json) -> Event | None:
    tool = payload["tool_name"]
    asked = payload["tool_input"]
    event = event._replace(output=llm_content(payload))
    if tool in _SHELL_TOOLS:
        shell = "shell" if "MSYSTEM" in os.environ else NATIVE_SHELL  # It stays in Git Bash.
        return as_command(event, asked["command"], asked.get("directory"), shell)
    if tool == _READ_TOOL:
        is_whole = not asked.get("offset") and not asked.get("limit")
        return as_read(event, asked["file_path"], is_whole=is_whole)
    if tool in _EDIT_TOOLS:
        return as_edit(event, asked.get("file_path") or asked["notebook_path"], asked.get("content"))
    return as_search(event) if tool == _SEARCH_TOOL else None


def _render(payload: Json, reply: Reply) -> Json:
    output = common_output(payload, reply)
    if masked := masked_output(reply, llm_content(payload)):
        # This ends only the tool call. The reason takes the place of its output, and of any context.
        output |= {"continue": False, "stopReason": f"{masked}\n\n{reply.context}"}
    return output


def _setup(launch: Launch) -> Setup:
    settings = SettingsFile(_home_folder() / "settings.json", "jsonc")
    handler = {"type": "command", "command": hook_line(launch), "timeout": HOOK_SECONDS * 1000}
    if launch.windows:
        handler["shell"] = "powershell"
    # It lets PowerShell load the person's profile, and so must `doctor`.
    shell = ["powershell", "-Command"] if launch.windows else launch.shell

    def files(root: Path) -> list[SettingsFile]:
        return [SettingsFile(root / ".qwen" / "settings.json", "jsonc"), settings]

    return Setup(
        client=CLIENT,
        folder=_home_folder(),
        oldest_version=(0, 24, 4),
        hooks=Hooks(settings, hook_groups(handler, _MATCHERS)),
        hook_program=lambda installed: [*shell, installed["command"]],
        start_payload=_start_payload,
        # Otherwise the model must search for our tools before it can call them.
        server=Server(settings, "mcpServers", launch.server_entry | {"alwaysLoadTools": True}),
        approvals=common_approvals(settings),
        obstacles=lambda inspection: all_hooks_disabled(CLIENT, inspection, files),
    )


def _start_payload(folder: Path) -> Json:
    return {
        "hook_event_name": "UserPromptSubmit",
        "prompt": "",
        "session_id": f"doctor-{os.urandom(16).hex()}",  # A conversation is briefed only once.
        "cwd": str(folder),
    }


def _home_folder() -> Path:
    return user_folder("QWEN_HOME", ".qwen")


def _own_memory(project: "Project") -> "MemoryFolder":
    # The hook before a tool call cannot afford these.
    from memwatchd.project.client_memory import client_folder
    from memwatchd.project.layout import LoadLimit

    top = repository_top(project)
    if sys.platform == "win32":
        top = top.lower()
    folder = _home_folder() / "projects" / with_dashes(top) / "memory"
    return client_folder(folder, LoadLimit(CLIENT.title, "MEMORY.md", 200, 25_000))


CLIENT = Client(
    name="qwen",
    title="Qwen Code",
    variable="QWEN_CODE",
    parse=_parse,
    render=_render,
    setup=_setup,
    context_limit=30_000,
    read_order="Read these with read_file, or print them in the shell if that refuses, then try again:",
    instructions=lambda root, _: context_files([root / ".qwen", _home_folder()], "QWEN.md", "AGENTS.md"),
    follows_imports=True,
    briefs_at_start=False,
    replaces_output=True,
    own_memory=_own_memory,
)
