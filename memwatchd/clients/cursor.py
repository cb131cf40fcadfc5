"""Adapt memwatchd to Cursor, going by its documentation and its SDK."""

import json
import re
import shlex
import sys
from pathlib import Path

from memwatchd.clients import Client, Event, Hooks, Json, Launch, Reply, Server, SettingsFile, Setup
from memwatchd.clients.common import (
    HOOK_SECONDS,
    as_command,
    as_edit,
    as_read,
    exactly,
    if_typed,
    powershell_words,
)

_MATCHERS = {
    "sessionStart": None,
    "subagentStart": None,
    "beforeSubmitPrompt": None,
    "preToolUse": exactly("Read", "Write", "Delete", "Shell"),
    "postToolUse": exactly("Read", "Write", "Shell"),
    "postToolUseFailure": exactly("Read", "Shell"),
    "preCompact": None,
    "stop": None,
}
# Cursor blocks the tool if a hook exits with 2, or prints anything but JSON. Python may die halfway, or print
# something of its own, so the shell passes a reply on only if it parses. Most calls have none to parse.
_JSON_OR_NOTHING = (
    'r=$("$@") && case $r in {*}) printf %s "$r" | "$1" -IS -m json.tool >/dev/null && printf %s "$r";; '
    "esac; exit 0"
)
_OPEN_FOLDER = "${workspaceFolder}"


def _parse(payload: Json) -> Event | None:
    name = payload["hook_event_name"]
    roots = list(map(_native_path, payload["workspace_roots"]))
    if not roots or not isinstance(payload["workspace_roots"], list):
        return None
    event = Event("start", payload["conversation_id"], tuple(roots))
    if name == "sessionStart":
        return event
    if name == "subagentStart":
        return event._replace(agent=payload["subagent_id"])
    if name == "beforeSubmitPrompt":
        return event._replace(moment="prompt", prompt=if_typed(payload["prompt"]), takes_briefing=True)
    if name == "preCompact":
        return event._replace(moment="silent start", has_forgotten=True)
    if name == "stop":
        return event._replace(moment="stop") if payload["status"] == "completed" else None
    if name == "preToolUse":
        return _with_tool(event._replace(moment="before tool"), payload)
    if name == "postToolUse":
        return _with_tool(event._replace(moment="after tool", takes_briefing=True), payload)
    if name == "postToolUseFailure":
        return _with_tool(event._replace(moment="after tool", failed=True), payload)
    return None


def _with_tool(event: Event, payload: Json) -> Event | None:
    tool = payload["tool_name"]
    asked = payload["tool_input"]
    event = event._replace(call_id=payload.get("tool_use_id", ""))
    if tool == "Shell":
        folder = asked.get("cwd") or asked.get("working_directory") or payload.get("cwd")
        return as_command(event._replace(output=_printed(payload)), asked["command"], folder)
    if tool not in ("Read", "Write", "Delete"):
        return None
    path = asked["file_path"]
    # A workspace can have several projects, and the file's own goes first.
    folders = sorted(event.folders, key=Path(path).is_relative_to, reverse=True)
    event = event._replace(folders=tuple(folders))
    if tool == "Read":
        return as_read(event, path, is_whole=True)  # A hook is not told which lines were read.
    return as_edit(event, path, "" if tool == "Delete" else asked.get("content"))


def _printed(payload: Json) -> str:
    """Return what a command printed, which comes as a JSON object inside a string."""
    text = payload.get("tool_output") or ""
    try:
        result = json.loads(text)
        return str(result.get("output") or result.get("stdout") or "")
    except (ValueError, AttributeError):
        return text


def _native_path(root: str) -> str:
    """Return a workspace's path, which on Windows can come as `/c:/project`."""
    return re.sub(r"^/(?=[A-Za-z]:)", "", root) if sys.platform == "win32" else root


def _render(_payload: Json, reply: Reply) -> Json:
    """Render a reply, which never says `allow`: whether to ask the person stays Cursor's decision."""
    output: Json = {}
    if reply.context:
        output["additional_context"] = reply.context
    if reply.denial:
        # The manual says that the model gets `agent_message`, and the SDK gives it `user_message`.
        output |= {"permission": "deny", "agent_message": reply.denial, "user_message": reply.denial}
    if reply.question:
        output["followup_message"] = reply.question
    return output


def _setup(launch: Launch) -> Setup:
    folder = Path.home() / ".cursor"
    handler = {"command": _hook_command(launch), "timeout": HOOK_SECONDS}
    handlers = {}
    for event, matcher in _MATCHERS.items():
        handlers[event] = handler | {"matcher": matcher} if matcher else handler
    call_operator = "& " if launch.windows else ""
    return Setup(
        client=CLIENT,
        folder=folder,
        oldest_version=(0, 0, 0),  # None has been run.
        hooks=Hooks(SettingsFile(folder / "hooks.json", "jsonc"), handlers, version=1),
        hook_program=lambda installed: [*launch.shell, call_operator + installed["command"]],
        start_payload=_start_payload,
        server=Server(
            SettingsFile(folder / "mcp.json", "jsonc"),
            "mcpServers",
            # It does not start the user's servers in the project.
            launch.server_entry | {"args": [*launch.server[1:], _OPEN_FOLDER]},
            program=_server_program,
        ),
    )


def _hook_command(launch: Launch) -> str:
    """Return one simple command, since Cursor may put a pipe before it or a here-document after it."""
    if launch.windows:
        return powershell_words(launch.hook)
    return shlex.join(["sh", "-c", _JSON_OR_NOTHING, "sh", *launch.hook])


def _server_program(entry: Json) -> tuple[list[str], dict[str, str]]:
    arguments = ["." if word == _OPEN_FOLDER else word for word in entry["args"]]
    return [entry["command"], *arguments], entry.get("env", {})


def _start_payload(folder: Path) -> Json:
    return {"hook_event_name": "sessionStart", "conversation_id": "doctor", "workspace_roots": [str(folder)]}


CLIENT = Client(
    name="cursor",
    title="Cursor",
    variable="CURSOR_AGENT",
    parse=_parse,
    render=_render,
    setup=_setup,
    context_limit=10_000,  # One more, and it drops all of it.
    read_order="Read these with the Read tool, then try again:",
    instructions=lambda root, start: ("AGENTS.md",) if start == root else (),
)
