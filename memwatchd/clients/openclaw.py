"""Adapt memwatchd to OpenClaw, a chat agent to which others besides its owner may write.

`openclaw_plugin.js` sends each event with what it saw of the *turn*: who wrote, in which session, and which
files OpenClaw loaded. Unless that proves the turn private, nothing is stored and no memory is given.
There is no MCP server, since its tools would answer in every chat.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from memwatchd.base.messages import _
from memwatchd.clients import (
    Client,
    Event,
    Inspection,
    Json,
    Launch,
    Obstacle,
    OwnFile,
    Plugin,
    Reply,
    SettingsFile,
    Setup,
)
from memwatchd.clients.common import (
    MAX_SETTINGS_BYTES,
    SERVER_NAME,
    as_command,
    as_edit,
    as_patch,
    as_read,
    deciding_setting,
    if_typed,
    plugin_code,
    user_folder,
)
from memwatchd.project.folders import read_head
from memwatchd.text.formatting import units

_TOOLS = ("read", "write", "edit", "apply_patch", "exec")
_MEMORY_FILE = "MEMORY.md"
_LOADED_FILES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", _MEMORY_FILE)
_FILE_CHARACTERS = 20_000
_USER_FILE_CHARACTERS = 4_000
_ALL_FILES_CHARACTERS = 60_000
_SHARED_KINDS = {"group", "channel", "subagent", "cron"}
"""A session's key has one of these words if OpenClaw keeps its memory from that session."""
_OWN_CHANNELS = (None, "webchat")
"""These are its command line and its own pages."""
_TIMESTAMP = r"\A\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] "
_SHARED_DENIAL = (
    "memwatchd: this workspace's owner does not allow this, so nothing in this call was run. "
    "Ask the owner; do not work around it."
)
_MANIFEST = {
    "id": SERVER_NAME,
    "activation": {"onStartup": True},
    # The plugin learns who is writing by being asked for this tool, which it never gives.
    "contracts": {"tools": [SERVER_NAME]},
    "toolMetadata": {SERVER_NAME: {"profiles": ["minimal", "coding", "messaging", "full"]}},
    "configSchema": {"type": "object", "additionalProperties": False},
}


# Who is writing, and who is listening


def _is_private(payload: Json) -> bool:
    """Return whether the owner asked for this turn, where OpenClaw gives the agent its `MEMORY.md`."""
    turn = payload["turn"]
    if not _is_from_owner(turn) or turn.get("files") is None:
        return False
    if "toolName" in payload and not _is_owners_call(payload):
        return False
    if not _SHARED_KINDS.isdisjoint(turn["sessionKey"].lower().split(":")):
        return False
    memory = Path(turn["workspaceDir"], _MEMORY_FILE)
    if os.path.lexists(memory):
        return memory in map(Path, turn["files"])
    # A group can be sent to the main session, and only that file would have told it from a direct chat.
    return turn.get("channel") in _OWN_CHANNELS


def _is_from_owner(turn: Json) -> bool:
    sender = turn.get("sender") or {}
    return sender.get("senderIsOwner") is True and sender.get("senderId") == turn.get("senderId")


def _is_owners_call(payload: Json) -> bool:
    """Return whether a tool call is part of the turn that came with it, and nobody else has taken over."""
    requester = payload.get("requester") or {}
    is_same_run = payload.get("runId") == payload["turn"]["runId"]
    return is_same_run and requester.get("senderIsOwner") is not False


def _typed_prompt(turn: Json) -> str:
    """Return a private turn's prompt, unless a timer or another agent wrote it."""
    origin = (turn.get("inputProvenance") or {}).get("kind", "external_user")
    if turn.get("trigger") != "user" or origin != "external_user":
        return ""
    return if_typed(re.sub(_TIMESTAMP, "", turn["prompt"]))


# Payloads and outputs


def _parse(payload: Json) -> Event | None:
    turn = payload["turn"]
    is_shared = not _is_private(payload)
    event = Event(payload["hook"], turn["sessionId"], (turn["workspaceDir"],), is_shared=is_shared)
    if is_shared and event.moment != "before tool":  # Only the rules hold there.
        return None
    if event.moment == "prompt":
        return event._replace(prompt=_typed_prompt(turn))
    return event if event.moment == "start" else _with_tool(event, payload)


def _with_tool(event: Event, payload: Json) -> Event | None:
    tool = payload["toolName"]
    asked = payload["params"]
    parts = (payload.get("result") or {}).get("content") or ()
    output = "\n".join(part.get("text", "") for part in parts)
    event = event._replace(call_id=payload.get("toolCallId", ""), output=output)
    if tool == "exec":
        if payload.get("toolKind"):  # It is a script, whose own calls come one by one.
            return None
        return as_command(event, asked["command"], asked.get("workdir"))
    if tool == "apply_patch":
        return as_patch(event, asked["input"])
    path = asked.get("path") or asked["file_path"]
    if tool == "read":
        return as_read(event, path, is_whole=asked.get("offset", 1) <= 1 and not asked.get("limit"))
    return as_edit(event, path, asked.get("content"))


def _render(payload: Json, reply: Reply) -> Json:
    """Render a reply. A notice goes to OpenClaw's log, and never to a chat."""
    if not _is_private(payload):
        return {"denial": _SHARED_DENIAL if reply.denial else "", "notice": reply.notice}
    context = reply.context
    if context and payload["hook"] == "start":
        command = f'"{sys.executable}" -m memwatchd'
        context = f"memwatchd's `remember` and `recall` are commands: see `{command} -h`.\n\n{context}"
    return {"context": context, "denial": reply.denial, "notice": reply.notice}


# Settings


def _setup(launch: Launch) -> Setup:
    folder = user_folder("OPENCLAW_STATE_DIR", str(user_folder("OPENCLAW_HOME", "") / ".openclaw"))
    settings = SettingsFile(user_folder("OPENCLAW_CONFIG_PATH", str(folder / "openclaw.json")), "json5")
    ours = folder / "extensions" / SERVER_NAME
    return Setup(
        client=CLIENT,
        folder=folder,
        oldest_version=(2026, 9, 6),
        hooks=OwnFile(ours / "index.js", plugin_code("openclaw_plugin.js", launch, _TOOLS)),
        hook_program=lambda _: launch.hook,
        start_payload=_start_payload,
        server=None,
        plugin=Plugin(
            OwnFile(ours / "openclaw.plugin.json", json.dumps(_MANIFEST, indent=2) + "\n"),
            settings,
            {"enabled": True, "hooks": {"allowConversationAccess": True}},
        ),
        trust_advice=_(
            "The plugin may read OpenClaw's conversations. Restart its gateway, and run `memwatchd init` in "
            "its workspace. In a chat, the memory is given only to a sender in `commands.ownerAllowFrom`, "
            "and only if the workspace has a MEMORY.md."
        ),
        obstacles=lambda inspection: _obstacles(inspection, settings),
    )


def _obstacles(inspection: Inspection, file: SettingsFile) -> Iterator[Obstacle]:
    def setting(name: str) -> object:
        return deciding_setting(inspection, [file], *name.split("."))[0]

    def lists_us(name: str) -> bool:
        names = setting(name)
        return isinstance(names, list) and any(it in names for it in (SERVER_NAME, "group:plugins", "*"))

    problem = _("{title} is not given the memory", title=CLIENT.title)
    entry = f"plugins.entries.{SERVER_NAME}"
    if setting(f"{entry}.enabled") is False or not setting(f"{entry}.hooks.allowConversationAccess"):
        yield Obstacle(problem, _("Run `memwatchd connect {name}`.", name=CLIENT.name))
    for name in ("plugins.enabled", f"{entry}.hooks.allowPromptInjection", "hooks.internal.enabled"):
        if setting(name) is False:
            yield Obstacle(problem, _("Remove `{name}` from {path}.", name=name, path=file.path))
    for name in ("plugins.allow", "tools.allow"):
        if setting(name) and not lists_us(name):
            yield Obstacle(problem, _("Add memwatchd to `{name}` in {path}.", name=name, path=file.path))
    for name in ("plugins.deny", "tools.deny"):
        if lists_us(name):
            yield Obstacle(problem, _("Take memwatchd out of `{name}` in {path}.", name=name, path=file.path))


def _start_payload(folder: Path) -> Json:
    turn = {
        "sessionId": "doctor",
        "sessionKey": "agent:main:main",
        "workspaceDir": str(folder),
        "prompt": "",
        "sender": {"senderIsOwner": True},
        "files": [str(folder / _MEMORY_FILE)],
    }
    return {"hook": "start", "turn": turn}


def _files_loaded_whole(root: Path, start: Path) -> tuple[str, ...]:
    """Return the files of its workspace that it does not cut short, under its default limits."""
    if start != root:
        return ()
    names = []
    room = _ALL_FILES_CHARACTERS
    for name in _LOADED_FILES:
        limit = min(room, _USER_FILE_CHARACTERS if name == "USER.md" else _FILE_CHARACTERS)
        length = units(read_head(root / name, MAX_SETTINGS_BYTES).decode(errors="replace"))
        room -= min(length, limit)
        if length <= limit:
            names.append(name)
    return tuple(names)


CLIENT = Client(
    name="openclaw",
    title="OpenClaw",
    variable="OPENCLAW_SHELL",
    parse=_parse,
    render=_render,
    setup=_setup,
    context_limit=30_000,
    read_order="Read these with the read tool, then try again:",
    instructions=_files_loaded_whole,
    gates_by_default=False,
)
