"""Find the project that an event concerns, and send the event to the module that answers it.

That is `start`, `prompt`, `tools` or `capture`, and only the one that an event needs is imported.
"""

from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.clients import Json, Reply, load_client
from memwatchd.hooks.call import (
    Call,
    claim_briefing,
    forget_reading,
    owe_briefing,
)
from memwatchd.project.locate import find_root, is_registered, real_path


def answer(payload: Json, config: str, state: str, client_name: str) -> Json | None:
    """Return what the hook prints for a client's payload, or None if it has nothing to say."""
    client = load_client(client_name)
    event = client.parse(payload)
    if event is None:
        return None
    dirs = AppDirs(Path(config), Path(state), Path(state))
    root = _find_project(dirs, event.folders)
    if root is None:
        return None
    call = Call(client, event, dirs, root)
    reply = _reply(call) if is_registered(dirs, root) else _reply_unregistered(call)
    if reply is None:
        return None
    if reply.notice:  # Only a notice is for the person.
        from memwatchd.base.language import translate
        from memwatchd.project.settings import choose_language

        reply = reply._replace(notice=translate(reply.notice, choose_language(dirs, root)))
    return client.render(payload, reply)


def _find_project(dirs: AppDirs, folders: tuple[str, ...]) -> Path | None:
    """Return the first registered project around these folders, or else the first that is only set up.

    There is more than one folder because the agent may have left the project that it was started in.
    """
    unregistered = None
    for folder in folders:
        root = find_root(dirs, real_path(folder), set_up_only=True)
        if root and is_registered(dirs, root):
            return root
        unregistered = unregistered or root
    return unregistered


def _reply(call: Call) -> Reply | None:
    reply = _reply_to_moment(call)
    if _is_briefing_due(call):
        from memwatchd.hooks.start import brief_agent

        return brief_agent(call, reply or Reply())
    return reply


def _reply_unregistered(call: Call) -> Reply | None:
    if call.event.agent or not _is_briefing_due(call):
        return None
    from memwatchd.hooks.start import greet_unregistered

    return greet_unregistered(call)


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
