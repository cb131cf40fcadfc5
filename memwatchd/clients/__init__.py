"""The agent clients, and the terms in which the rest of memwatchd deals with them.

Each client is a name in `NAMES`, and a module of that name that defines `CLIENT`. The module turns the
client's hook payloads into an `Event`, turns a `Reply` into the client's output, and describes the settings
that connect it. It edits nothing: `connect` does that, and no hook loads it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from memwatchd.project.layout import MemoryFolder
    from memwatchd.project.project import Project

NAMES = ("claude", "codex", "gemini", "opencode", "copilot", "qwen", "openclaw", "cursor")

Json = dict[str, Any]
Tool = Literal["read", "edit", "shell", "powershell", "search", ""]


def load_client(name: str) -> "Client":
    """Return the client with this name, and import no other's module."""
    client: Client = import_module(f"{__name__}.{name}").CLIENT
    return client


class Event(NamedTuple):
    """An event is what a hook's payload says, in the same form for every client."""

    moment: Literal["start", "silent start", "prompt", "before tool", "after tool", "between tools", "stop"]
    """At a silent start the client takes no reply, so the briefing has to go with a later one."""
    session: str
    folders: tuple[str, ...]
    """Where the agent is, and then where it was started."""
    agent: str = ""
    """The id of a sub-agent. It is empty in the main conversation."""
    is_shared: bool = False
    """Someone besides the person may see the reply, which must therefore hold nothing from the memory."""
    has_forgotten: bool = False
    """At a start: the conversation no longer holds what it read."""
    takes_briefing: bool = False
    """A briefing that could not be given at the start can go with this event's reply."""
    prompt: str = ""
    """It is empty if a person did not type it."""
    tool: Tool = ""
    call_id: str = ""
    paths: tuple[str, ...] = ()
    """What a read or an edit names. One patch can name several."""
    overwritten: tuple[str, ...] = ()
    """Those of an edit's paths that it replaces whole, or deletes."""
    new_text: str = ""
    """What an edit puts in those files. Of a patch, it is the whole patch."""
    command: str = ""
    failed: bool = False
    output: str | None = None
    """What a read or a command returned. It is None if the client reports a read as a range of lines."""
    first_line: int = 1
    line_count: int | None = None
    is_whole: bool = False
    """After a read: the agent asked for all of the file, or for more than the client ever returns."""


class Reply(NamedTuple):
    """A reply is what a hook has to say, in the same form for every client."""

    context: str = ""
    """Text for the agent."""
    denial: str = ""
    """Why the tool may not run."""
    notice: str = ""
    """Text for the person."""
    question: str = ""
    """At a stop: what the agent must answer before it ends its turn."""
    mask_output: Callable[[str], str] | None = None
    """After a tool: it takes the text that the tool returned, and returns what the agent gets instead."""


class Client(NamedTuple):
    """A client is one agent program, with everything in which it differs from the others."""

    name: str
    """The name that `connect` takes, which is also that of its program."""
    title: str
    variable: str
    """An environment variable that it sets for the commands that its agent runs."""
    parse: Callable[[Json], Event | None]
    """It returns None for a payload that needs no answer."""
    render: Callable[[Json, Reply], Json]
    """It takes the payload and our reply, and returns what the hook prints."""
    setup: Callable[["Launch"], "Setup"]
    context_limit: int
    """How many UTF-16 units of one reply reach the model."""
    read_order: str
    """The sentence that tells the agent how to read the files that are listed below it."""
    instructions: Callable[[Path, Path], tuple[str, ...]]
    """Given a project's root and the folder it starts in: the files at that root that it is sure to load."""
    hidden_by: Callable[[], Mapping[str, Sequence[str]]] = dict
    """For an instruction file, the others that it stops loading. `**/` before a name means in any folder."""
    follows_imports: bool = False
    """A line such as `@AGENTS.md` makes it load that file too."""
    instruction_bytes: int = 200_000
    """How much of an instruction file it loads."""
    briefs_at_start: bool = True
    """Otherwise the briefing goes with the first event that takes one."""
    gates_by_default: bool = True
    """Otherwise the gate holds only where the settings ask for it."""
    takes_context_before_tool: bool = False
    replaces_output: bool = False
    """It lets a hook change what a tool has returned, before the agent sees that."""
    doubtful_read_bytes: int = 20_000
    """From this size, it may refuse to read a file whole."""
    own_memory: Callable[["Project"], "MemoryFolder | None"] = lambda _: None
    """Where it keeps its own memory of a project."""
    committed_hooks: "CommittedHooks | None" = None
    """What `init --team` writes for it."""


class Launch(NamedTuple):
    """A launch says how a client is to start this copy of memwatchd."""

    hook: list[str]
    server: list[str]
    variables: dict[str, str]
    """The server's environment variables."""
    windows: bool
    shell: list[str]
    """The words before a command line that make this system's shell run it."""

    @property
    def server_entry(self) -> Json:
        """Return the MCP server's entry, in the shape that most clients take."""
        return {"command": self.server[0], "args": self.server[1:], "env": self.variables}


class SettingsFile(NamedTuple):
    """A settings file is the person's, and we add entries to it."""

    path: Path
    syntax: Literal["json", "jsonc", "json5", "toml"] = "json"


class OwnFile(NamedTuple):
    """This file among a client's settings is wholly ours."""

    path: Path
    text: str


class Hooks(NamedTuple):
    """These entries go beside the person's own, under `hooks` in a settings file."""

    file: SettingsFile
    groups: Mapping[str, Json]
    """Our entry for each event, by the event's name. It lists handlers under `hooks`, or is one itself."""
    version: int | None = None
    """The `version` that the file must state, if it must."""

    @property
    def path(self) -> Path:
        return self.file.path


class CommittedHooks(NamedTuple):
    """These hooks are in a project's own settings, so they run in every clone."""

    name: str
    """Their file, from the project's root."""
    entries: Callable[[Path], Hooks | OwnFile]
    """It returns them, given that file's path."""
    users_file: Callable[[], Path]
    """Where `connect` puts the person's own hooks, to which these give way."""


class Server(NamedTuple):
    """This entry registers our MCP server, in a section of a settings file."""

    file: SettingsFile
    section: str
    entry: Json
    add_arguments: list[str] | None = None
    """If we must not edit that file, the client's own program adds the entry when given these."""
    remove_arguments: list[str] | None = None
    program: Callable[[Json], tuple[list[str], dict[str, str]]] = lambda entry: (
        [entry["command"], *entry["args"]],
        entry.get("env", {}),
    )
    """It returns the command and the environment variables in an installed entry."""


class Approvals(NamedTuple):
    """These names go in a client's list of the tools that it calls without asking."""

    file: SettingsFile
    section: str
    key: str
    names: list[str]


class Plugin(NamedTuple):
    """A plugin's code runs only beside its manifest, and with an entry in the settings' `plugins.entries`."""

    manifest: OwnFile
    file: SettingsFile
    entry: Json


class Inspection(NamedTuple):
    """An inspection gives a client's module what it needs to find out why its hooks might not run."""

    roots: Sequence[Path]
    """The projects in which they should."""
    read: Callable[[SettingsFile], Json]
    is_on_path: bool
    """Whether the client's program can be run."""
    ask_program: Callable[[list[str], list[Json]], Json]
    """It runs that program with arguments, sends it JSON-RPC messages, and returns the last one's result."""


class Obstacle(NamedTuple):
    """An obstacle silently keeps a client from running our hooks."""

    problem: str
    fix: str


class Setup(NamedTuple):
    """A setup says what `connect` writes for one client, and what `doctor` looks for."""

    client: Client
    folder: Path
    """It exists once the client has been used."""
    oldest_version: tuple[int, int, int]
    """The oldest that is known to work."""
    hooks: Hooks | OwnFile
    hook_program: Callable[[Json], list[str] | str]
    """How the client runs an installed handler. For a file of our own, the handler is empty."""
    start_payload: Callable[[Path], Json]
    """What it sends when it is to be briefed in a folder."""
    server: Server | None
    approvals: Approvals | OwnFile | None = None
    plugin: Plugin | None = None
    older_versions_fail: bool = False
    """Otherwise they are only untried."""
    trust_advice: str | None = None
    """What the person must do before it runs hooks. We never do that for them."""
    obstacles: Callable[[Inspection], Iterable[Obstacle]] = lambda _: ()
