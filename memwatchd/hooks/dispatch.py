"""Find the project that an event concerns, and send the event to the module that answers it.

That is `start`, `prompt`, `tools` or `capture`, and only the one that an event needs is imported.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs, find_app_dirs
from memwatchd.clients import Client, Json, Reply, load_client
from memwatchd.clients.committed import has_committed_hooks
from memwatchd.hooks.call import Call, claim_briefing, forget_reading, owe_briefing
from memwatchd.project.git import find_repository
from memwatchd.project.locate import find_root, is_registered, real_path

if TYPE_CHECKING:
    from memwatchd.hooks.sources import Source


def answer(payload: Json, config: str, state: str, client_name: str) -> Json | None:
    """Return what the person's own hook prints for a client's payload, or None if it has nothing to say."""
    dirs = AppDirs(Path(config), Path(state), Path(state))
    return _answer(payload, dirs, load_client(client_name), "user")


def answer_for_others(payload: Json, client_name: str, source: "Source") -> Json | None:
    """Return what a committed hook or the plugin's prints. Neither is told where our folders are."""
    from memwatchd.hooks.sources import gives_way

    client = load_client(client_name)
    if gives_way(source, client):
        return None
    return _answer(payload, find_app_dirs(), client, source)


def _answer(payload: Json, dirs: AppDirs, client: Client, source: "Source") -> Json | None:
    event = client.parse(payload)
    if event is None:
        return None
    root, registered = _find_project(dirs, event.folders)
    if root is None and source == "plugin" and event.moment == "start":
        root = real_path(event.folders[-1])  # The person is told how to set it up.
    if root is None:
        call = Call(client, event, dirs, dirs.personal_file.parent, is_registered=False)
        reply = _reply_for_person(call)
    else:
        call = Call(client, event, dirs, root, is_registered=registered)
        reply = _reply(call) if call.is_registered else _reply_unregistered(call, source)
    if reply is None:
        return None
    if reply.notice:  # Only a notice is for the person.
        from memwatchd.base.language import translate
        from memwatchd.project.settings import choose_language

        reply = reply._replace(notice=translate(reply.notice, choose_language(dirs, call.root)))
    return client.render(payload, reply)


def _find_project(dirs: AppDirs, folders: tuple[str, ...]) -> tuple[Path | None, bool]:
    """Return the first registered project around these folders, or else the first that is only set up.

    The second value says whether it is registered. There is more than one folder because the agent may have
    left the project that it was started in.
    """
    unregistered = None
    for folder in folders:
        root = find_root(dirs, real_path(folder), set_up_only=True)
        if root and is_registered(dirs, root):
            return root, True
        unregistered = unregistered or root
    return unregistered, False


def _reply(call: Call) -> Reply | None:
    reply = _reply_to_moment(call)
    if _is_briefing_due(call):
        from memwatchd.hooks.start import brief_agent

        return brief_agent(call, reply or Reply())
    return reply


def _reply_unregistered(call: Call, source: "Source") -> Reply | None:
    """Do the work of a project's committed hooks, if it has any, and tell the person how to turn us on."""
    is_served = has_committed_hooks(call.client, call.root)
    if is_served:
        with suppress(OSError):  # The rules hold without it.
            call.dirs.state.mkdir(mode=FOLDER_MODE, parents=True, exist_ok=True)
    uses_project = is_served and call.event.moment != "prompt"  # A prompt could store a note in it.
    reply = _reply_to_moment(call) if uses_project else _reply_for_person(call)
    if not _is_briefing_due(call):
        return reply
    from memwatchd.hooks.start import greet_unregistered

    return greet_unregistered(call, reply or Reply(), is_served=is_served, by_plugin=source == "plugin")


def _is_briefing_due(call: Call) -> bool:
    if call.event.takes_briefing:
        return claim_briefing(call)
    return call.event.moment == "start"


def _reply_to_moment(call: Call) -> Reply | None:
    """Return the reply to an event, apart from any briefing that goes with it."""
    moment = call.event.moment
    if moment == "before tool":
        from memwatchd.hooks.tools import before_tool

        return before_tool(call)
    if moment == "after tool":
        from memwatchd.hooks.tools import after_tool

        return after_tool(call)
    if moment == "prompt":
        from memwatchd.hooks.prompt import answer_prompt

        return answer_prompt(call)
    if moment == "stop" and call.session_file("cue").exists():
        from memwatchd.hooks.capture import ask_at_stop

        return ask_at_stop(call)
    if call.event.has_forgotten:
        forget_reading(call)
    if moment == "silent start":
        owe_briefing(call)
    return None


def _reply_for_person(call: Call) -> Reply | None:
    """Return the reply where only the person's own memory counts: its rules hold, and they can add to it."""
    if call.event.moment == "prompt":
        return _store_if_personal(call)
    if call.event.moment == "before tool" and call.event.tool != "read":
        return _check_personal_rules(call)
    return None


def _store_if_personal(call: Call) -> Reply | None:
    from memwatchd.text.orders import read_order

    order = read_order(call.event.prompt)
    if order is None or not order.is_personal:
        return None
    from memwatchd.hooks.capture import store_order

    return store_order(call, order)


def _check_personal_rules(call: Call) -> Reply | None:
    from memwatchd.hooks.rulebook import check_call, read_saved

    root = call.dirs.personal_file.parent
    book = read_saved(call.dirs, root)
    if book is None or not book.is_current():
        from memwatchd.hooks.rulebook_compiler import current_rulebook

        book = current_rulebook(call.dirs, root)
    tops = []
    for folder in map(real_path, call.event.folders):  # A glob is read from the top of each.
        repository = find_repository(folder)
        tops.append(str(repository.top if repository else folder))
    return check_call(call, book._replace(worktrees=tops))
