"""Adapt memwatchd to Claude Code."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memwatchd.base.messages import _
from memwatchd.clients import (
    Client,
    CommittedHooks,
    Event,
    Hooks,
    Inspection,
    Json,
    Launch,
    Obstacle,
    Reply,
    Server,
    SettingsFile,
    Setup,
    committed,
)
from memwatchd.clients.common import (
    HOOK_SECONDS,
    SERVER_NAME,
    all_hooks_disabled,
    as_command,
    as_edit,
    as_read,
    as_search,
    common_approvals,
    common_event,
    common_output,
    deciding_setting,
    hook_groups,
    repository_top,
    session_start,
    user_folder,
    with_dashes,
)

if TYPE_CHECKING:
    from memwatchd.project.layout import MemoryFolder
    from memwatchd.project.project import Project

_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_MATCHERS = {
    "SessionStart": None,
    "SubagentStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "|".join(("Read", *_EDIT_TOOLS, "Bash", "PowerShell")),
    "PostToolUse": "Read|Grep|Edit|Bash|PowerShell",
    "PostToolUseFailure": "Read|Bash|PowerShell",
    "Stop": None,
}
# Copilot runs Claude Code's hooks without their `args`, and denies the tool if that fails. It prefers
# these keys to `command`, and Claude Code ignores them.
_FOR_COPILOT = {"bash": "exit 0", "powershell": "exit 0"}
_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_MANAGED_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}
_MANAGED_FOLDER = Path(_MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"))
_TOKEN_CAP_CHARACTERS = 20_000
_MAX_FOLDER_NAME = 200


def _parse(payload: Json) -> Event | None:
    # Cursor and Copilot run these hooks too. The one is not supported, and the other has its own.
    is_copilot = "timestamp" in payload and "transcript_path" not in payload
    if is_copilot or "cursor_version" in payload:
        return None
    event = common_event(payload, os.environ.get("CLAUDE_PROJECT_DIR"))
    if event is None or "tool_name" not in payload:
        return event
    tool = payload["tool_name"]
    asked = payload.get("tool_input") or {}
    response = payload["tool_response"] if isinstance(payload.get("tool_response"), dict) else {}
    if tool in _EDIT_TOOLS:
        return as_edit(event, asked.get("file_path") or asked["notebook_path"], asked.get("content"))
    if tool in ("Bash", "PowerShell"):
        event = event._replace(output=response.get("stdout", ""))
        return as_command(event, asked["command"], shell="shell" if tool == "Bash" else "powershell")
    if tool == "Read":
        return _as_read_of_lines(event, asked, response.get("file", {}))
    return as_search(event) if tool == "Grep" else None


def _as_read_of_lines(event: Event, asked: Json, returned: Json) -> Event:
    """Make the event a read of the range of lines that was returned, or else asked for."""
    first_line = returned.get("startLine") or asked.get("offset") or 1
    is_long = len(returned.get("content", "")) >= _TOKEN_CAP_CHARACTERS
    is_capped = is_long or bool(returned.get("truncatedByTokenCap"))
    asked_for_all = first_line == 1 and not asked.get("limit")
    event = event._replace(first_line=first_line, line_count=returned.get("numLines", asked.get("limit")))
    return as_read(event, asked["file_path"], is_whole=is_capped or asked_for_all)


def _render(payload: Json, reply: Reply) -> Json:
    output = common_output(payload, reply)
    if reply.mask_output and "tool_response" in payload:
        fields = output.setdefault("hookSpecificOutput", {"hookEventName": payload["hook_event_name"]})
        fields["updatedToolOutput"] = _masked(payload["tool_response"], reply.mask_output)
    return output


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    """Return a tool's response with its texts masked. The client ignores one that has another shape."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        return {key: it if key in ("filePath", "type") else _masked(it, mask) for key, it in value.items()}
    return value


def _setup(launch: Launch) -> Setup:
    settings = _settings_file()
    # With `args` there is no shell, and so no quoting.
    handler = {"type": "command", "command": launch.hook[0], "args": launch.hook[1:], "timeout": HOOK_SECONDS}
    return Setup(
        client=CLIENT,
        folder=_home_folder(),
        oldest_version=(2, 1, 139),
        older_versions_fail=True,  # They drop a hook's `args` without a word.
        hooks=Hooks(settings, hook_groups(handler | _FOR_COPILOT, _MATCHERS)),
        hook_program=lambda installed: [installed["command"], *installed["args"]],
        start_payload=session_start,
        server=_server(launch),
        approvals=common_approvals(settings),
        obstacles=_obstacles,
    )


def _committed_hooks(path: Path) -> Hooks:
    handler = {"type": "command", "command": committed.posix_line("claude"), "timeout": HOOK_SECONDS}
    return Hooks(SettingsFile(path), hook_groups(handler | _FOR_COPILOT, _MATCHERS))


def _server(launch: Launch) -> Server:
    """Describe the server's entry, which `claude mcp` must add, as the client often rewrites that file."""
    variables = []
    for name, value in launch.variables.items():
        variables += ["--env", f"{name}={value}"]
    return Server(
        SettingsFile(user_folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"),
        "mcpServers",
        {"type": "stdio", **launch.server_entry},
        add_arguments=["mcp", "add", "--scope", "user", SERVER_NAME, *variables, "--", *launch.server],
        remove_arguments=["mcp", "remove", "--scope", "user", SERVER_NAME],
    )


def _obstacles(inspection: Inspection) -> Iterator[Obstacle]:
    added_policies = sorted(_MANAGED_FOLDER.glob("managed-settings.d/*.json"), reverse=True)
    managed = [SettingsFile(path) for path in (*added_policies, _MANAGED_FOLDER / "managed-settings.json")]
    is_managed_only, path = deciding_setting(inspection, managed, "allowManagedHooksOnly")
    if is_managed_only:
        fix = _("Ask your administrator to remove `allowManagedHooksOnly` from {path}.", path=path)
        yield Obstacle(_("{title} runs no hooks", title=CLIENT.title), fix)

    def files(root: Path) -> list[SettingsFile]:
        own = [SettingsFile(root / ".claude" / name) for name in ("settings.local.json", "settings.json")]
        return [*managed, *own, _settings_file()]

    yield from all_hooks_disabled(CLIENT, inspection, files)


def _home_folder() -> Path:
    return user_folder("CLAUDE_CONFIG_DIR", ".claude")


def _settings_file() -> SettingsFile:
    """Return the user's file, because a project's own is not read when the client starts in a subfolder."""
    return SettingsFile(_home_folder() / "settings.json")


def _instructions(_root: Path, start: Path) -> tuple[str, ...]:
    """Return its own instruction files, or `AGENTS.md` if none of those is in or above the start folder."""
    users_own = _home_folder() / "CLAUDE.md"
    for folder in (start, *start.parents):
        for name in _INSTRUCTION_FILES:
            if folder / name != users_own and os.path.lexists(folder / name):
                return _INSTRUCTION_FILES
    return ("AGENTS.md",)


def _own_memory(project: "Project") -> "MemoryFolder":
    # The hook before a tool call cannot afford these.
    from memwatchd.project.client_memory import client_folder
    from memwatchd.project.layout import LoadLimit

    top = repository_top(project)
    name = with_dashes(top)
    if len(name) > _MAX_FOLDER_NAME:
        name = f"{name[:_MAX_FOLDER_NAME]}-{_hash(top)}"
    folder = _home_folder() / "projects" / name / "memory"
    # Only the user's settings may move it: a clone could aim the guard at any folder.
    with suppress(OSError, ValueError, LookupError, TypeError):
        settings = json.loads(_settings_file().path.read_bytes())
        moved = Path(settings["autoMemoryDirectory"]).expanduser()
        if moved.is_absolute():
            folder = moved
    return client_folder(folder, LoadLimit(CLIENT.title, "MEMORY.md", 200, 25_000))


def _hash(path: str) -> str:
    """Return what the client adds to a folder name that it shortens: Java's string hash, in base 36."""
    encoded = path.encode("utf-16", "surrogatepass")[2:]  # Without the byte order mark.
    number = 0
    for unit in memoryview(encoded).cast("H"):
        number = (number * 31 + unit) % 2**32
    number = min(number, 2**32 - number)  # Its absolute value as a signed number.
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits


CLIENT = Client(
    name="claude",
    title="Claude Code",
    variable="CLAUDECODE",
    parse=_parse,
    render=_render,
    setup=_setup,
    context_limit=10_000,  # One more, and it passes on only 2,000.
    read_order="Read these with the Read tool, then try again:",
    instructions=_instructions,
    hidden_by=lambda: {"CLAUDE.md": ["**/AGENTS.md"]},
    follows_imports=True,
    takes_context_before_tool=True,
    replaces_output=True,
    doubtful_read_bytes=25_000,
    own_memory=_own_memory,
    committed_hooks=CommittedHooks(".claude/settings.json", _committed_hooks, lambda: _settings_file().path),
)
