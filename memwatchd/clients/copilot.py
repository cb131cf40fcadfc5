"""Adapt memwatchd to Copilot CLI, which has Claude Code's events and tools, with other fields.

VS Code's own agent runs the same hooks. It has other tools, and reads another part of the reply.
"""

import json
from pathlib import Path

from memwatchd.clients import (
    Client,
    CommittedHooks,
    Event,
    Json,
    Launch,
    OwnFile,
    Reply,
    Server,
    SettingsFile,
    Setup,
    committed,
)
from memwatchd.clients.common import (
    CAT,
    HOOK_SECONDS,
    SERVER_NAME,
    all_hooks_disabled,
    as_command,
    as_edit,
    as_patch,
    as_read,
    as_search,
    common_event,
    common_output,
    context_and_denial,
    hook_line,
    masked_output,
    session_start,
    user_folder,
)

# Names in capitals get payloads that are like Claude Code's.
_EVENTS = (
    "SessionStart",
    "SubagentStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PreCompact",
    "Stop",
)
_VS_CODE_EDIT_TOOLS = ("create_file", "replace_string_in_file", "insert_edit_into_file", "edit_notebook_file")


def _parse(payload: Json) -> Event | None:
    name = payload.get("hook_event_name", "SubagentStart")  # That one comes without a name.
    parent = payload.get("parent_agent_id")
    session = parent or payload["session_id"]
    if parent and name in ("UserPromptSubmit", "Stop", "PreCompact"):
        return None
    if name == "PreCompact":
        return Event("silent start", session, (payload["cwd"],), has_forgotten=True)
    event = common_event(payload | {"hook_event_name": name, "session_id": session})
    if event is None:
        return None
    event = event._replace(takes_briefing=not parent and name in ("UserPromptSubmit", "PostToolUse"))
    return _with_tool(event, payload) if "tool_name" in payload else event


def _with_tool(event: Event, payload: Json) -> Event | None:
    tool = payload["tool_name"]
    asked = payload["tool_input"]
    result = payload.get("tool_result") or {}
    event = event._replace(output=result.get("text_result_for_llm") or str(payload.get("tool_response", "")))
    if tool in ("Edit", "Write"):
        if isinstance(asked, str):
            return as_patch(event, asked)
        return as_edit(event, asked["path"], asked.get("file_text"))
    if tool == "Read":
        return as_read(event, asked["path"], is_whole=not asked.get("view_range"))
    if tool.lower() in ("bash", "powershell"):
        return as_command(event, asked["command"])
    if tool.lower() in ("grep", "rg"):
        return as_search(event)
    if in_vs_code := _with_vs_code_tool(event, tool, asked):
        return in_vs_code
    if event.takes_briefing:
        return event._replace(moment="between tools")
    return None


def _with_vs_code_tool(event: Event, tool: str, asked: Json) -> Event | None:
    if tool in _VS_CODE_EDIT_TOOLS:
        return as_edit(event, asked["filePath"], asked.get("content"))
    if tool == "multi_replace_string_in_file":
        return event._replace(tool="edit", paths=tuple(edit["filePath"] for edit in asked["replacements"]))
    if tool == "apply_patch":
        return as_patch(event, asked if isinstance(asked, str) else asked["input"])
    if tool == "run_in_terminal":
        return as_command(event, asked["command"])
    if tool == "read_file":  # Hooks are not always shown what was read, so go by the lines asked for.
        first_line = asked.get("startLine") or asked.get("offset") or 1
        count = asked["endLine"] - first_line + 1 if "endLine" in asked else asked.get("limit")
        event = event._replace(output=None, first_line=first_line, line_count=count)
        return as_read(event, asked["filePath"], is_whole=first_line == 1 and count is None)
    return None


def _render(payload: Json, reply: Reply) -> Json:
    """Render the reply at the top level for the CLI, and nested for VS Code, which alone shows a notice."""
    fields = context_and_denial(reply)
    if reply.question:
        fields |= {"decision": "block", "reason": reply.question}
    result = payload.get("tool_result") or {}
    if masked := masked_output(reply, result.get("text_result_for_llm", "")):
        fields["modifiedResult"] = {"resultType": "success", "textResultForLlm": masked}
    nested = {"hookEventName": payload.get("hook_event_name", "SubagentStart"), **fields}
    return common_output(payload, Reply(notice=reply.notice)) | fields | {"hookSpecificOutput": nested}


def _setup(launch: Launch) -> Setup:
    folder = _home_folder()
    settings = SettingsFile(folder / "settings.json", "jsonc")
    # Its form without a shell would deny every tool once our program is gone.
    shell = "powershell" if launch.windows else "bash"

    def files(root: Path) -> list[SettingsFile]:
        names = ("settings.local.json", "settings.json")
        return [*(SettingsFile(root / ".github" / "copilot" / name, "jsonc") for name in names), settings]

    return Setup(
        client=CLIENT,
        folder=folder,
        oldest_version=(1, 0, 102),
        hooks=_hooks(_hooks_file(), {shell: hook_line(launch)}),
        hook_program=lambda _: [*launch.shell, hook_line(launch)],
        start_payload=session_start,
        server=Server(
            SettingsFile(folder / "mcp-config.json", "jsonc"),
            "mcpServers",
            {"type": "local", **launch.server_entry, "tools": ["*"]},
        ),
        obstacles=lambda inspection: all_hooks_disabled(CLIENT, inspection, files),
    )


def _committed_hooks(path: Path) -> OwnFile:
    lines = {"bash": committed.posix_line("copilot"), "powershell": committed.powershell_line("copilot")}
    return _hooks(path, lines)


def _hooks(path: Path, line_by_shell: dict[str, str]) -> OwnFile:
    handler = {"type": "command", **line_by_shell, "timeoutSec": HOOK_SECONDS}
    hooks = {"version": 1, "hooks": {event: [handler] for event in _EVENTS}}
    return OwnFile(path, json.dumps(hooks, indent=2) + "\n")


def _home_folder() -> Path:
    return user_folder("COPILOT_HOME", ".copilot")


def _hooks_file() -> Path:
    return _home_folder() / "hooks" / f"{SERVER_NAME}.json"


CLIENT = Client(
    name="copilot",
    title="Copilot CLI",
    variable="COPILOT_CLI",
    parse=_parse,
    render=_render,
    setup=_setup,
    context_limit=10_240,  # After a tool, which is where a briefing goes after compaction.
    read_order=f"Read these with the file tool, or with `{CAT}` in the shell if it refuses, then try again:",
    instructions=lambda *_: ("AGENTS.md", "CLAUDE.md", "GEMINI.md"),
    follows_imports=True,
    replaces_output=True,
    committed_hooks=CommittedHooks(f".github/hooks/{SERVER_NAME}.json", _committed_hooks, _hooks_file),
)
