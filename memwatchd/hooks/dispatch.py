"""Find the project that an event concerns, and send the event to the parts that answer it.

The modules that are slow to load are imported here, at the point where an event turns out to need them.
"""

from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.clients import Json, Reply, load_client
from memwatchd.hooks import gate, rulebook
from memwatchd.hooks.call import (
    Call,
    claim_briefing,
    forget_reading,
    note_head,
    owe_briefing,
    started_if_head_moved,
)
from memwatchd.project.folders import read_head
from memwatchd.project.locate import find_root, is_registered, real_path
from memwatchd.project.names import MARKDOWN_SUFFIXES

_MAX_CHECKED_BYTES = 16_000_000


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
        return _before_tool(call)
    if moment == "after tool":
        return _after_tool(call)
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


def _before_tool(call: Call) -> Reply | None:
    """Deny a tool call that breaks a rule or the gate, and have the memory that it touches repaired first."""
    if call.event.tool == "read":
        return _guard_read_files(call)
    book = _current_rulebook(call)
    if denial := rulebook.check_call(call, book) or gate.check_call(call, book.gate):
        return denial
    reply = Reply()
    if call.event.tool == "edit":
        _repair_edited_files(call)
    else:
        reply = _guard_read_files(call) or reply
        if reply.denial:
            return reply
        note_head(call)
    if call.client.takes_context_before_tool:
        return _with_context(reply, [rulebook.lessons_to_show(call, book)])
    return _with_context(reply, [])


def _after_tool(call: Call) -> Reply | None:
    """Note and mask what a tool has read, and tell the agent of lessons and of a handoff that is behind."""
    gate.note_reads(call)
    reply = Reply()
    if call.client.replaces_output and _reads_memory(call) and _current_rulebook(call).has_secrets:
        from memwatchd.hooks.masking import mask_read

        reply = mask_read(call) or reply
    texts = []
    if call.event.command and (started := started_if_head_moved(call)):
        from memwatchd.hooks.guarding import remind_of_handoff

        texts.append(remind_of_handoff(call, started))
    if not call.client.takes_context_before_tool and call.written_files:
        texts.append(rulebook.lessons_to_show(call, _current_rulebook(call)))
    return _with_context(reply, texts)


def _with_context(reply: Reply, texts: list[str]) -> Reply | None:
    """Return a reply with these texts added for the agent, or None if it then says nothing."""
    reply = reply._replace(context="\n\n".join(filter(None, [reply.context, *texts])))
    return reply if any(reply) else None


def _current_rulebook(call: Call) -> rulebook.Rulebook:
    saved = rulebook.read_saved(call.dirs, call.root)
    if saved and saved.is_current():
        return saved
    from memwatchd.hooks.rulebook_compiler import current_rulebook

    return current_rulebook(call.dirs, call.root)


def _reads_memory(call: Call) -> bool:
    if not call.read_files:
        return False
    return not set(_current_rulebook(call).memory).isdisjoint(map(str, call.read_files))


def _guard_read_files(call: Call) -> Reply | None:
    if not _reads_memory(call):
        return None
    from memwatchd.hooks.guarding import guard_before_read

    return guard_before_read(call)


def _repair_edited_files(call: Call) -> None:
    paths = [call.resolve(name) for name in call.event.paths if name.lower().endswith(MARKDOWN_SUFFIXES)]
    if damaged := list(filter(_has_bad_bytes, paths)):
        from memwatchd.hooks.guarding import guard_files

        guard_files(call, damaged)


def _has_bad_bytes(path: Path) -> bool:
    data = read_head(path, _MAX_CHECKED_BYTES)
    try:
        data.decode()
    except UnicodeDecodeError:
        return True
    return b"\0" in data
