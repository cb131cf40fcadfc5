"""Answer just before and just after a tool call, which happens too often to load anything slow at once.

The modules that are slow to load are imported at the point where a call turns out to need them.
"""

from pathlib import Path

from memwatchd.clients import Reply
from memwatchd.hooks import gate, rulebook
from memwatchd.hooks.call import (
    Call,
    note_head,
    started_if_head_moved,
)
from memwatchd.project.folders import read_head
from memwatchd.project.names import MARKDOWN_SUFFIXES

_MAX_CHECKED_BYTES = 16_000_000


def before_tool(call: Call) -> Reply | None:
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


def after_tool(call: Call) -> Reply | None:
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
