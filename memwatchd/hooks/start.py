"""Answer at the start of a conversation: brief the agent, and tell the person what they should know."""

import sqlite3
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from memwatchd.base.errors import Error, SettingsError
from memwatchd.base.findings import key_of
from memwatchd.base.messages import _, join
from memwatchd.clients import Reply
from memwatchd.clients.instructions import (
    hidden_instructions,
    how_to_use_memory,
    loaded_text,
    remove_hiding_file,
)
from memwatchd.clients.stranded import note_stranded_memory
from memwatchd.hooks.call import Call, drop_old_sessions
from memwatchd.hooks.handoff import note_briefing
from memwatchd.hooks.sources import is_plugins_copy
from memwatchd.memory.selection import handoff_candidates
from memwatchd.notes.additions import additions_notice
from memwatchd.notes.briefing import BRIEFING_UNITS, brief
from memwatchd.notes.queries import request_work
from memwatchd.project.client_memory import set_client_folder
from memwatchd.project.git import find_repository
from memwatchd.project.listing import Listing
from memwatchd.project.locate import real_path
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project, load_project
from memwatchd.project.registry import NOT_REGISTERED, registry_warning
from memwatchd.store.database import open_database
from memwatchd.store.files import mark_notified
from memwatchd.store.moves import follow_move
from memwatchd.text.display import excerpt, printable
from memwatchd.text.formatting import cut, quoted, units

_BRIEFING_SECONDS = 5  # The hook gives up after eight.


def brief_agent(call: Call, rest: Reply) -> Reply:
    """Return the briefing for a conversation or a sub-agent, followed by what `rest` has to say."""
    drop_old_sessions(call.dirs)
    try:
        project = load_project(call.dirs, call.root)
    except SettingsError as error:
        text = _("memwatchd has not loaded this project's memory: {text}", text=excerpt(str(error), 500))
        return Reply(text, notice="" if call.event.agent else text)
    if call.is_registered:
        request_work(call.dirs, call.root)  # So that the model is loaded by the first prompt.
    else:
        project = project._replace(settings=project.settings._replace(capture=False))
    start = real_path(call.event.folders[-1])
    loaded = loaded_text(project, call.client, start)
    listing = Listing(project.memory_owner)
    instructions = how_to_use_memory(project, listing, loaded)
    deadline = call.started + _BRIEFING_SECONDS
    limit = call.client.context_limit
    room = max(limit - units(_paragraphs(instructions, rest.context)), limit // 2)
    room = min(room, BRIEFING_UNITS)
    briefing = brief(
        call.dirs,
        project,
        room,
        listing=listing,
        start=start,
        loaded=loaded,
        deadline=deadline,
        expects_daemon=call.is_registered,
    )
    with suppress(OSError):
        note_briefing(call, [file.path for file in handoff_candidates(listing)], briefing.text)
    notices = []
    if not call.event.agent:
        notices = [briefing.warning, registry_warning(call.dirs), additions_notice(call.dirs), rest.notice]
    if call.is_registered and not call.event.agent and time.monotonic() < deadline:
        _note_client_memory(call, project.main_or_self)
        if hiding := _see_to_hiding_file(call, project):
            notices.append("memwatchd: " + hiding)
            # The block may have gone before the client has loaded it.
            instructions = how_to_use_memory(project, listing, loaded_text(project, call.client, start))
    after = cut(_paragraphs(instructions, rest.context), limit // 2)
    context = cut(briefing.text, limit - units(after)) + after
    return Reply(context, notice=join("\n", filter(None, notices)))


def greet_unregistered(call: Call, rest: Reply, *, is_served: bool, by_plugin: bool) -> Reply | None:
    """Tell the person, once, how to turn on a project that is not registered, as a fresh clone is not.

    The agent is briefed all the same if committed hooks serve it, or if it has only been moved.
    """
    notice = ""
    if not call.event.agent:
        with suppress(Error, OSError, sqlite3.Error):
            if (call.root / PROJECT_FILE).exists():
                notice = _follow_or_offer(call, is_served)
            elif by_plugin:
                notice = _offer_to_set_up(call)
    reply = rest._replace(notice=join("\n", filter(None, [rest.notice, notice])))
    if is_served or call.is_registered:
        return brief_agent(call, reply)
    return reply if any(reply) else None


def _follow_or_offer(call: Call, is_served: bool) -> str:
    """Follow a registered project that has moved here, or else offer to register this one, once."""
    with closing(open_database(call.dirs.state, timeout=1)) as db:
        # A clone would have the same content too, and only a person may turn a clone on.
        if former := follow_move(db, call.dirs, call.root, by_content=False):
            call.is_registered = True
            return join("\n", note_stranded_memory(db, call.dirs, former, call.root))
        if not mark_notified(db, call.root, NOT_REGISTERED):
            return ""
    command = _init_command(call.root)
    if is_served:
        return _(
            "memwatchd briefs the agent here and holds it to the rules. To have it keep the memory too: "
            "{command}",
            command=command,
        )
    return _(
        "This project is set up for memwatchd, but it is off here. To turn it on: {command}", command=command
    )


def _offer_to_set_up(call: Call) -> str:
    """Say, once for each repository or folder, how to turn the plugin on there."""
    repository = find_repository(call.root)
    root = repository.main_top if repository else call.root
    if Path.home().resolve().is_relative_to(root):
        return ""
    with closing(open_database(call.dirs.state, timeout=1)) as db:
        if not mark_notified(db, root, NOT_REGISTERED):
            return ""
    return _("memwatchd is off in this project. To turn it on: {command}", command=_init_command(root))


def _init_command(root: Path) -> str:
    """Return the command that registers a project. The plugin's own copy of us is not on the PATH."""
    program = quoted(sys.argv[0]) if is_plugins_copy() else "memwatchd"
    return printable(f"{program} init {quoted(str(root))}")


def _paragraphs(*texts: str) -> str:
    """Return the texts that are not empty, each after a blank line."""
    return "".join(f"\n\n{text}" for text in texts if text)


def _note_client_memory(call: Call, project: Project) -> None:
    """Have the client's own memory guarded, which may not have existed when `connect` was run."""
    with suppress(Error, OSError):
        set_client_folder(call.dirs, project.root, call.client.name, call.client.own_memory(project))


def _see_to_hiding_file(call: Call, project: Project) -> str | None:
    """Delete a file of ours that hides the person's instructions, or name it once. Return what to say."""
    with suppress(Error, OSError, sqlite3.Error):
        if removed := remove_hiding_file(call.dirs, project, call.client):
            return removed
        if hidden := hidden_instructions(project, call.client):
            with closing(open_database(call.dirs.state, timeout=1)) as db:
                if mark_notified(db, project.root, key_of(hidden.problem)):
                    return _("{problem}. {fix}", problem=hidden.problem, fix=hidden.fix)
    return None
