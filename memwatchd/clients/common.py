"""The clients' modules share these parts, since most clients have copied Claude Code, with changes."""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.clients import (
    Approvals,
    Client,
    Event,
    Inspection,
    Json,
    Launch,
    Obstacle,
    Reply,
    SettingsFile,
    Tool,
)
from memwatchd.project.folders import read_head

if TYPE_CHECKING:
    from memwatchd.project.project import Project

HOOK_MODULE = "memwatchd.hooks"
HOOK_SECONDS = 10
MAX_SETTINGS_BYTES = 1_000_000
SERVER_NAME = "memwatchd"
APPROVED_TOOLS = ("recall", "briefing", "remember")
"""These are harmless. `forget` still needs the person's approval."""
NATIVE_SHELL: Tool = "powershell" if sys.platform == "win32" else "shell"
CAT = "Get-Content -Encoding utf8" if sys.platform == "win32" else "cat"

# A finished sub-agent, a slash command, a summary and our own question come through the prompt hook too.
_MACHINE_MADE = (
    "This session is being continued from",
    "Base directory for this skill:",
    "Stop hook feedback:",
    "memwatchd: the person's",
)
_TAG_OR_SLASH_COMMAND = r"\s*(?:<(?:[a-z]+(?:[-_][a-z]+)+)[ >]|/[\w:-]+\s*$)"
# An editor puts these before what was typed. Each runs to its last closing tag, as a selection may hold one.
_EDITOR_CONTEXT = r"(?s)(?:\s*<(ide_\w+|system-reminder|browser_instruction)>.*</\1>\s*)*"
_PATCHED_FILE = r"(?m)^[ \t]*\*\*\* ((?:Add|Update|Delete) File|Move to): *(.*\S)"
_POWERSHELL_QUOTE = "['\u2018\u2019\u201a\u201b]"
_JSON_STRING = r'"(?:\\.|[^"\\\n])*"'
_JSON_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
_TRAILING_COMMA = r",(?=\s*[\]}])"


# Payloads and outputs


def common_event(payload: Json, launch_folder: str | None = None) -> Event | None:
    """Parse a payload in Claude Code's format, except for the tool, which each client names in its way."""
    name = payload["hook_event_name"]
    folders = tuple(filter(None, (payload["cwd"], launch_folder)))
    event = Event("start", payload["session_id"], folders, payload.get("agent_id") or "")
    if name in ("SessionStart", "SubagentStart"):
        return event._replace(has_forgotten=payload.get("source") in ("compact", "clear"))
    if name == "UserPromptSubmit":
        return event._replace(moment="prompt", prompt=if_typed(payload["prompt"]))
    if name == "Stop":
        return event._replace(moment="stop")
    if name in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        return event._replace(
            moment="before tool" if name == "PreToolUse" else "after tool",
            call_id=payload.get("tool_use_id", ""),
            failed=name == "PostToolUseFailure",
        )
    return None


def common_output(payload: Json, reply: Reply) -> Json:
    """Render a reply in Claude Code's format."""
    output: Json = {}
    if reply.notice:
        output["systemMessage"] = reply.notice
    if reply.question:
        output |= {"decision": "block", "reason": reply.question}
    if fields := context_and_denial(reply):
        output["hookSpecificOutput"] = {"hookEventName": payload["hook_event_name"], **fields}
    return output


def context_and_denial(reply: Reply) -> Json:
    """Return those two parts of a reply under Claude Code's names for them."""
    fields: Json = {}
    if reply.context:
        fields["additionalContext"] = reply.context
    if reply.denial:
        fields |= {"permissionDecision": "deny", "permissionDecisionReason": reply.denial}
    return fields


def masked_output(reply: Reply, output: str) -> str:
    """Return what the agent is to get in place of a tool's output, or nothing if that can stay."""
    masked = reply.mask_output(output) if reply.mask_output else output
    return masked if masked != output else ""


def if_typed(prompt: str) -> str:
    """Return what a person typed of a prompt, which may be nothing."""
    prompt = re.sub(_EDITOR_CONTEXT, "", prompt, count=1)
    if re.match(_TAG_OR_SLASH_COMMAND, prompt) or prompt.startswith(_MACHINE_MADE):
        return ""
    return prompt


def as_read(event: Event, path: str, *, is_whole: bool) -> Event:
    return event._replace(tool="read", paths=(path,), is_whole=is_whole)


def as_edit(event: Event, path: str, whole_text: str | None = None) -> Event:
    """Make the event an edit of a file, which is replaced whole if the tool gives all of its text."""
    if whole_text is not None:
        event = event._replace(overwritten=(path,), new_text=whole_text)
    return event._replace(tool="edit", paths=(path,))


def as_patch(event: Event, patch: str) -> Event:
    """Make the event an edit of the files in a patch, which is in the format of OpenAI's `apply_patch`."""
    actions = re.findall(_PATCHED_FILE, patch)
    paths = tuple(path for _action, path in actions)
    overwritten = tuple(path for action, path in actions if action != "Update File")
    return event._replace(tool="edit", paths=paths, overwritten=overwritten, new_text=patch)


def as_command(event: Event, command: str, folder: str | None = None, shell: Tool = NATIVE_SHELL) -> Event:
    """Make the event a shell command, which may name a folder of its own to run in."""
    folders = event.folders
    if folder:
        folders = (os.path.join(folders[0], folder), *folders)
    return event._replace(tool=shell, command=command, folders=folders)


def as_search(event: Event) -> Event | None:
    """Make the event a search of files' text, which matters only once it has returned their lines."""
    return event._replace(tool="search") if event.moment == "after tool" else None


def llm_content(payload: Json) -> str:
    """Return the text that a tool of Gemini CLI, or of a fork of it, gave to the model."""
    content = (payload.get("tool_response") or {}).get("llmContent")
    return content if isinstance(content, str) else ""


def session_start(folder: Path) -> Json:
    """Return a payload in Claude Code's format that starts a conversation in a folder."""
    return {
        "hook_event_name": "SessionStart",
        "source": "startup",
        "session_id": "doctor",
        "cwd": str(folder),
    }


# Settings


def user_folder(variable: str, default: str) -> Path:
    """Return the folder that an environment variable names, or else `default` in the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default).absolute()


def plugin_code(name: str, launch: Launch, tools: Sequence[str]) -> str:
    """Return the JavaScript file of this name, set to run our hook for these tools."""
    values = json.dumps({"command": launch.hook, "tools": tools, "timeout": HOOK_SECONDS * 1000})
    return Path(__file__).with_name(name).read_text("utf-8").replace("SETTINGS", values)


def hook_groups(handler: Json, matchers: Mapping[str, str | None]) -> dict[str, Json]:
    """Return a settings entry for each event, which runs the handler for the tools that its matcher names."""
    groups: dict[str, Json] = {}
    for event, matcher in matchers.items():
        if matcher:
            groups[event] = {"matcher": matcher, "hooks": [handler]}
        else:
            groups[event] = {"hooks": [handler]}
    return groups


def exactly(*tools: str) -> str:
    """Return a matcher for these tools and no others."""
    return f"^({'|'.join(tools)})$"


def common_approvals(file: SettingsFile) -> Approvals:
    """Return the approvals of our harmless tools, in Claude Code's format."""
    return Approvals(file, "permissions", "allow", [f"mcp__{SERVER_NAME}__{tool}" for tool in APPROVED_TOOLS])


def deciding_setting(
    inspection: Inspection, files: Sequence[SettingsFile], *keys: str
) -> tuple[Any, Path | None]:
    """Return a nested setting from the first file that has it, with that file. Others are overruled."""
    for file in files:
        # A client passes over a file that it cannot parse.
        with suppress(Error, OSError, LookupError, TypeError):
            value: Any = inspection.read(file) if file.path.is_file() else {}
            for key in keys:
                value = value[key]
            return value, file.path
    return None, None


def all_hooks_disabled(
    client: Client, inspection: Inspection, files: Callable[[Path], Sequence[SettingsFile]]
) -> Iterator[Obstacle]:
    """Yield an obstacle for each file whose `disableAllHooks` holds in one of the projects.

    `files` returns the settings that apply in a project, the one that overrules the others first.
    """
    for root in inspection.roots or [Path.home()]:
        is_disabled, path = deciding_setting(inspection, files(root), "disableAllHooks")
        if is_disabled:
            fix = _("Remove `disableAllHooks` from {path}.", path=path)
            yield Obstacle(_("{title} runs no hooks", title=client.title), fix)


def parse_jsonc(text: str) -> Any:
    """Parse JSON that may have comments and trailing commas.

    They are replaced by spaces, so that a `JSONDecodeError` names the right line and column.
    """

    def blank_unless_string(found: re.Match[str]) -> str:
        return found["string"] or re.sub(r"\S", " ", found[0])

    for extra in (_JSON_COMMENT, _TRAILING_COMMA):
        text = re.sub(f"(?P<string>{_JSON_STRING})|{extra}", blank_unless_string, text)
    return json.loads(text) if text.strip() else {}


# Instruction files


def context_files(folders: list[Path], *usual: str) -> tuple[str, ...]:
    """Return the files that Gemini CLI or a fork loads: those that the first settings name, or the usual."""
    for folder in folders:
        with suppress(ValueError, LookupError, TypeError):
            text = read_head(folder / "settings.json", MAX_SETTINGS_BYTES).decode("utf-8-sig")
            named = parse_jsonc(text)["context"]["fileName"]
            names = [named] if isinstance(named, str) else named
            return tuple(name for name in names if re.fullmatch(r"[\w.-]+\.md", name))
    return usual


def first_existing(root: Path, *names: str) -> tuple[str, ...]:
    """Return the first of these files that exists, for a client that loads only one."""
    return tuple(name for name in names if os.path.lexists(root / name))[:1]


# Command lines. Some clients deny every tool if a hook fails, so these succeed even when memwatchd is gone.


def hook_line(launch: Launch) -> str:
    """Return the line that runs our hook in this system's shell."""
    return powershell_line(launch.hook) if launch.windows else posix_line(launch.hook)


def posix_line(command: list[str]) -> str:
    return f"{shlex.join(command)} || true"


def powershell_line(command: list[str]) -> str:
    return f"try {{ & {powershell_words(command)} }} catch {{}}; exit 0"  # PowerShell 5 has no `||`.


def powershell_words(command: list[str]) -> str:
    escaped = [re.sub(_POWERSHELL_QUOTE, r"\g<0>\g<0>", word) for word in command]
    return " ".join(quote_unless_plain(word, "'") for word in escaped)


def quote_unless_plain(word: str, quote: str) -> str:
    if re.fullmatch(r"-?[A-Za-z][A-Za-z0-9.]*", word):
        return word
    return f"{quote}{word}{quote}"


# A client's own memory


def repository_top(project: "Project") -> str:
    """Return the folder after which a client names its memory of a project."""
    return str(project.repository.main_top if project.repository else project.root)


def with_dashes(path: str) -> str:
    """Replace each UTF-16 unit that is not an ASCII letter or digit with a dash, as JavaScript would."""
    pairs_replaced = re.sub("[\U00010000-\U0010ffff]", "--", path)
    return re.sub("[^A-Za-z0-9]", "-", pairs_replaced)
