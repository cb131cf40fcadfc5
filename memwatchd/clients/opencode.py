"""Adapt memwatchd to OpenCode.

It has no command hooks, so `opencode_plugin.js` sends us whatever its handlers are given.
"""

from pathlib import Path

from memwatchd.clients import Client, Event, Json, Launch, OwnFile, Reply, Server, SettingsFile, Setup
from memwatchd.clients.common import (
    MAX_SETTINGS_BYTES,
    SERVER_NAME,
    as_command,
    as_edit,
    as_patch,
    as_read,
    as_search,
    first_existing,
    if_typed,
    masked_output,
    plugin_code,
    user_folder,
)
from memwatchd.project.folders import read_head

_TOOLS = ("read", "grep", "write", "edit", "apply_patch", "bash")
_SYSTEM_PROMPT_HOOK = "experimental.chat.system.transform"


def _parse(payload: Json) -> Event | None:
    hook = payload["hook"]
    given = payload["input"]
    output = payload.get("output") or {}
    event = Event("start", payload["main"], (payload["directory"],))
    if given["sessionID"] != payload["main"]:
        event = event._replace(agent=given["sessionID"])
    if hook == _SYSTEM_PROMPT_HOOK:
        return event
    if hook == "tool.execute.before":
        return _with_tool(event._replace(moment="before tool"), given, output["args"])
    if hook == "tool.execute.after":
        event = event._replace(moment="after tool", output=output.get("output", ""))
        return _with_tool(event, given, given["args"])
    if event.agent:
        return None
    if hook == "chat.message":
        typed = [part for part in output["parts"] if part["type"] == "text" and not part.get("synthetic")]
        return event._replace(moment="prompt", prompt=if_typed("\n".join(part["text"] for part in typed)))
    if hook == "session.compacted":
        return event._replace(moment="silent start", has_forgotten=True)
    if hook == "session.idle":
        return event._replace(moment="stop")
    return None


def _with_tool(event: Event, given: Json, asked: Json) -> Event | None:
    tool = given["tool"]
    event = event._replace(call_id=given["callID"])
    if tool == "bash":
        return as_command(event, asked["command"], asked.get("workdir"))
    if tool == "apply_patch":
        return as_patch(event, asked["patchText"])
    if tool == "read":
        is_whole = asked.get("offset", 1) <= 1 and not asked.get("limit")
        return as_read(event, asked["filePath"], is_whole=is_whole)
    if tool in ("write", "edit"):
        return as_edit(event, asked["filePath"], asked.get("content"))
    return as_search(event) if tool == "grep" else None


def _render(payload: Json, reply: Reply) -> Json:
    output = reply._asdict()
    del output["mask_output"]
    if masked := masked_output(reply, (payload.get("output") or {}).get("output", "")):
        output["replacement"] = masked
    return output


def _setup(launch: Launch) -> Setup:
    folder = user_folder("XDG_CONFIG_HOME", ".config") / "opencode"
    code = plugin_code("opencode_plugin.js", launch, _TOOLS)
    return Setup(
        client=CLIENT,
        folder=folder,
        oldest_version=(1, 19, 5),
        hooks=OwnFile(folder / "plugins" / f"{SERVER_NAME}.js", code),
        hook_program=lambda _: launch.hook,
        start_payload=_start_payload,
        server=Server(
            SettingsFile(_settings_path(folder), "jsonc"),
            "mcp",
            {"type": "local", "command": launch.server, "environment": launch.variables},
            program=lambda entry: (entry["command"], entry.get("environment", {})),
        ),
    )


def _start_payload(folder: Path) -> Json:
    return {
        "hook": _SYSTEM_PROMPT_HOOK,
        "directory": str(folder),
        "main": "doctor",
        "input": {"sessionID": "doctor"},
    }


def _settings_path(folder: Path) -> Path:
    """Choose between the two settings files, which it both loads. Our entry stays in the one that has it."""
    plain = folder / "opencode.json"
    commented = folder / "opencode.jsonc"
    if f'"{SERVER_NAME}"'.encode() in read_head(commented, MAX_SETTINGS_BYTES):
        return commented
    if commented.exists() and not plain.exists():
        return commented
    return plain


CLIENT = Client(
    name="opencode",
    title="OpenCode",
    variable="OPENCODE",
    parse=_parse,
    render=_render,
    setup=_setup,
    context_limit=30_000,
    read_order="Read these with the read tool, or print them in the shell if that refuses, then try again:",
    instructions=lambda root, _: first_existing(root, "AGENTS.md", "CLAUDE.md"),
    replaces_output=True,
    hidden_by=lambda: {"AGENTS.md": ["CLAUDE.md"]},
)
