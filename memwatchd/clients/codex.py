"""Adapt memwatchd to Codex, which has no read tool, and edits with patches.

Codex reports a slow command only when the model polls it. Its newer models call tools from a script, and a
read then counts even if the script does not show the output.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from memwatchd import __version__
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
    APPROVED_TOOLS,
    CAT,
    HOOK_MODULE,
    HOOK_SECONDS,
    as_command,
    as_patch,
    common_event,
    common_output,
    deciding_setting,
    exactly,
    first_existing,
    hook_groups,
    masked_output,
    posix_line,
    quote_unless_plain,
    session_start,
    user_folder,
)

if TYPE_CHECKING:
    from memwatchd.project.layout import MemoryFolder
    from memwatchd.project.project import Project

_TRUST = _("Codex skips hooks until you trust them: start `codex`, enter `/hooks`, and trust memwatchd's.")
_HOW_TO_TRUST = _("Start `codex`, enter `/hooks`, and trust memwatchd's.")
_MATCHERS = {
    "SessionStart": None,
    "SubagentStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": exactly("Bash", "apply_patch"),
    "PostToolUse": exactly("Bash"),
}
_REQUEST_HEADING = "\n## My request for Codex:"
_CONTEXT_TOKENS = 10_000  # Codex takes four bytes for one token.


def _parse(payload: Json) -> Event | None:
    prompt = payload.get("prompt", "")
    if prompt.lstrip().startswith("# "):  # An editor lists its tabs and files first.
        payload = payload | {"prompt": prompt.rpartition(_REQUEST_HEADING)[2].lstrip()}
    event = common_event(payload, payload.get("workspace_cwd"))
    if event is None or "tool_name" not in payload:
        return event
    if payload["tool_name"] == "apply_patch":
        return as_patch(event, payload["tool_input"]["command"])
    if payload["tool_name"] == "Bash":
        event = event._replace(output=str(payload.get("tool_response", "")))
        return as_command(event, payload["tool_input"]["command"])
    return None


def _render(payload: Json, reply: Reply) -> Json:
    output = common_output(payload, reply)
    if masked := masked_output(reply, str(payload.get("tool_response", ""))):
        output |= {"decision": "block", "reason": masked}  # The reason takes the place of the output.
    return output


def _setup(launch: Launch) -> Setup:
    # Any change to a handler takes the person's trust in it away.
    handler: Json = {"type": "command", "command": posix_line(launch.hook), "timeout": HOOK_SECONDS}
    if launch.windows:
        handler["commandWindows"] = _windows_line(launch.hook)
    approved = {tool: {"approval_mode": "approve"} for tool in APPROVED_TOOLS}
    server_entry = launch.server_entry | {"startup_timeout_sec": 30, "tools": approved}

    def hook_program(installed: Json) -> list[str] | str:
        if launch.windows:
            return f'cmd /d /s /c "{installed["commandWindows"]}"'
        return [*launch.shell, installed["command"]]

    return Setup(
        client=CLIENT,
        folder=_home_folder(),
        oldest_version=(0, 177, 4),
        hooks=_hooks(_hooks_file(), handler),
        hook_program=hook_program,
        start_payload=session_start,
        server=Server(_config_file(), "mcp_servers", server_entry),
        trust_advice=_TRUST,
        obstacles=_obstacles,
    )


def _committed_hooks(path: Path) -> Hooks:
    lines = {"command": committed.posix_line("codex"), "commandWindows": committed.windows_line("codex")}
    return _hooks(path, {"type": "command", **lines, "timeout": HOOK_SECONDS})


def _hooks(path: Path, handler: Json) -> Hooks:
    groups = hook_groups(handler | {"additionalContextLimit": _CONTEXT_TOKENS}, _MATCHERS)
    groups |= hook_groups(handler, {"Stop": None})
    return Hooks(SettingsFile(path), groups)


def _windows_line(command: list[str]) -> str:
    """Return a line for cmd and PowerShell alike. To PowerShell, one that starts with a quote is a string."""
    words = [quote_unless_plain(word, '"') for word in command]
    # A bare `cmd` would be looked for in the working folder first, which is a clone.
    cmd = PureWindowsPath(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32", "cmd.exe")
    return " ".join([f"{cmd} /d /c call", *words])


def _home_folder() -> Path:
    return user_folder("CODEX_HOME", ".codex")


def _hooks_file() -> Path:
    return _home_folder() / "hooks.json"


def _config_file() -> SettingsFile:
    return SettingsFile(_home_folder() / "config.toml", "toml")


def _obstacles(inspection: Inspection) -> Iterator[Obstacle]:
    config = inspection.read(_config_file())
    for root in inspection.roots or [Path.home()]:
        files = [SettingsFile(root / ".codex" / "config.toml", "toml"), _config_file()]
        is_enabled, path = deciding_setting(inspection, files, "features", "hooks")
        if is_enabled is False:
            yield Obstacle(_("Codex runs no hooks"), _("Remove `hooks = false` from {path}.", path=path))
            return
    if not inspection.is_on_path:  # An editor's extension has its own copy, which we cannot ask.
        trusted = config.get("hooks", {}).get("state", ())
        if not any("hooks.json:" in key for key in trusted):
            yield Obstacle(_("Codex skips the hooks, which are untrusted"), _HOW_TO_TRUST)
    elif (skipped := _skipped_events(inspection)) is None:
        fix = _("Run `codex app-server` to see why, or look at `/hooks` in Codex.")
        yield Obstacle(_("Codex could not be asked whether it trusts the hooks"), fix)
    elif skipped:
        names = ", ".join(skipped)
        problem = _("Codex skips these hooks, which are untrusted or turned off: {names}", names=names)
        yield Obstacle(problem, _HOW_TO_TRUST)


def _skipped_events(inspection: Inspection) -> list[str] | None:
    """Ask Codex for which events it would skip our hook. Return None if it gives no answer.

    Only Codex knows how it hashes a hook that is trusted.
    """
    greeting = {"clientInfo": {"name": "memwatchd", "version": __version__}}
    messages: list[Json] = [
        {"id": 1, "method": "initialize", "params": greeting},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(Path.home())]}},
    ]
    ours: list[Json] = []
    try:
        for folder in inspection.ask_program(["app-server"], messages)["data"]:
            ours += [hook for hook in folder["hooks"] if HOOK_MODULE in json.dumps(hook)]
        skipped = [hook["eventName"] for hook in ours if not _will_run(hook)]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return skipped if ours else None


def _will_run(hook: Json) -> bool:
    return bool(hook["enabled"]) and hook["trustStatus"] in ("trusted", "managed")


def _fallback_names() -> list[str]:
    """Return the instruction files that the person has Codex load where there is no `AGENTS.md`."""
    import tomllib  # The hook before a tool call loads this module, and cannot afford that.

    try:
        names = tomllib.loads(_config_file().path.read_text("utf-8-sig"))["project_doc_fallback_filenames"]
        return [name for name in names if isinstance(name, str)]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _own_memory(_project: "Project") -> "MemoryFolder | None":
    """Return the one memory that Codex keeps for all projects, if that is turned on."""
    # The hook before a tool call cannot afford these.
    from memwatchd.project.client_memory import client_folder
    from memwatchd.project.layout import LoadLimit

    folder = _home_folder() / "memories"
    summary = "memory_summary.md"
    if not (folder / summary).exists():
        return None
    limit = LoadLimit(
        CLIENT.title,
        summary,
        characters=10_000,
        in_bytes=True,
        only=(summary, "MEMORY.md"),  # The folder also holds transcripts and skills.
        spans_projects=True,
    )
    return client_folder(folder, limit)


CLIENT = Client(
    name="codex",
    title="Codex",
    variable="CODEX_THREAD_ID",
    parse=_parse,
    render=_render,
    setup=_setup,
    context_limit=13_000,  # Our handlers ask for 40,000 bytes, and a unit takes three at most.
    read_order=f"Print each of these with `{CAT}` and read the output, then try again:",
    instructions=lambda root, _: first_existing(root, "AGENTS.override.md", "AGENTS.md", *_fallback_names()),
    hidden_by=lambda: {"AGENTS.md": _fallback_names()},
    instruction_bytes=32 * 1024,
    takes_context_before_tool=True,
    replaces_output=True,
    own_memory=_own_memory,
    committed_hooks=CommittedHooks(".codex/hooks.json", _committed_hooks, _hooks_file),
)
