"""Answer just before and just after a tool call, which happens too often to load anything slow at once.

The modules that are slow to load are imported at the point where a call turns out to need them.
"""

import os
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
from memwatchd.text.shell import Command

_MAX_CHECKED_BYTES = 16_000_000
# These show lines of files that need not be named. To mask all output would slow every command.
_SEARCHING_PROGRAMS = ("grep", "egrep", "fgrep", "rg", "ag", "ack", "awk", "findstr", "select-string", "sls")
_SHOWING_GIT_COMMANDS = {"diff", "show", "log", "grep", "blame"}


def before_tool(call: Call) -> Reply | None:
    """Deny a tool call that breaks a rule or the gate, and have the memory that it touches repaired first."""
    if call.event.tool == "read":
        return _guard_read_files(call)
    book = _current_rulebook(call)
    if denial := rulebook.check_call(call, book) or gate.check_call(call, book.gate):
        return denial
    if denial := _check_overwrite(call, book):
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
    parts_read = gate.note_reads(call)
    reply = _mask_output(call) or Reply()
    if call.read_files or ".md" in _names_in(call):
        book = _current_rulebook(call)
        if _may_touch_handoff(call, book):
            from memwatchd.hooks.handoff import note_call

            note_call(call, book.handoffs, parts_read)
    texts = []
    if call.event.command and (started := started_if_head_moved(call)):
        from memwatchd.hooks.guarding import remind_of_handoff

        texts.append(remind_of_handoff(call, started))
    if not call.client.takes_context_before_tool and call.written_files:
        texts.append(rulebook.lessons_to_show(call, _current_rulebook(call)))
    return _with_context(reply, texts)


def _mask_output(call: Call) -> Reply | None:
    """Return a reply that masks the memory's secrets in what a tool has returned."""
    shown = call.read_files
    if call.event.tool == "edit" and call.event.output:  # Some clients show the lines around an edit.
        shown = [path for path in call.written_files if path.suffix.lower() in MARKDOWN_SUFFIXES]
    is_search = call.event.tool == "search" or any(map(_is_search, call.commands))
    if not call.client.replaces_output or not (shown or is_search):
        return None
    if not _current_rulebook(call).has_secrets and call.dirs.personal_file not in shown:
        return None
    from memwatchd.hooks.masking import mask_output

    return mask_output(call, shown, is_search=is_search)


def _is_search(command: Command) -> bool:
    if command.program == "git":
        return not _SHOWING_GIT_COMMANDS.isdisjoint(command.arguments)
    return command.program in _SEARCHING_PROGRAMS


def _check_overwrite(call: Call, book: rulebook.Rulebook) -> Reply | None:
    """Deny a write that would destroy what the agent has not seen: a masked secret, or another's handoff."""
    if book.has_secrets and "[redacted]" in call.event.new_text + call.event.command:
        from memwatchd.hooks.masking import check_write

        if denial := check_write(call):
            return denial
    if not _may_touch_handoff(call, book):
        return None
    from memwatchd.hooks.handoff import check_call

    return check_call(call, book.handoffs)


def _may_touch_handoff(call: Call, book: rulebook.Rulebook) -> bool:
    """Return whether a call names a handoff, or reads or writes one by another name. This is quick."""
    names = _names_in(call)
    if any(os.path.basename(path).lower() in names for path in book.handoffs):
        return True
    return any(str(path) in book.handoffs for path in call.read_files + call.written_files)


def _names_in(call: Call) -> str:
    return " ".join([*call.event.paths, call.event.command]).lower()


def _with_context(reply: Reply, texts: list[str]) -> Reply | None:
    """Return a reply with these texts added for the agent, or None if it then says nothing."""
    reply = reply._replace(context="\n\n".join(filter(None, [reply.context, *texts])))
    return reply if any(reply) else None


def _current_rulebook(call: Call) -> rulebook.Rulebook:
    saved = rulebook.read_saved(call.dirs, call.root)
    if saved and saved.is_current(call):
        return saved
    from memwatchd.hooks.rulebook_compiler import current_rulebook

    return current_rulebook(call.dirs, call.root)


def _guard_read_files(call: Call) -> Reply | None:
    if not call.read_files:
        return None
    memory = {*_current_rulebook(call).memory, str(call.dirs.personal_file)}
    if memory.isdisjoint(map(str, call.read_files)):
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
