"""Answer at the turning points of a conversation: its start, each prompt, and each stop.

At the start the agent is briefed. A prompt gets the few entries that bear on it. If it sounds like a
correction, the agent is asked to store that: the agent judges what to keep, and we only pick the moment.
"""

import sqlite3
from contextlib import closing, suppress

from memwatchd.base.daemon_status import seems_to_guard
from memwatchd.base.errors import Error, SettingsError, describe
from memwatchd.base.findings import key_of
from memwatchd.base.messages import _, join
from memwatchd.clients import Reply
from memwatchd.clients.instructions import Instructions, unhide
from memwatchd.hooks.call import Call, add_record, drop_old_sessions, read_records
from memwatchd.hooks.cues import find_cue
from memwatchd.hooks.guarding import projects_with_memory
from memwatchd.notes.briefing import BRIEFING_UNITS, brief
from memwatchd.notes.queries import Hit, ask, describe_hit, request_work
from memwatchd.notes.remember import Note, describe_remembered, store_note
from memwatchd.project.client_memory import set_client_store
from memwatchd.project.folders import signature
from memwatchd.project.listing import Listing
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project, load_project
from memwatchd.project.registry import NOT_REGISTERED, registry_warning
from memwatchd.store.database import open_database
from memwatchd.store.files import mark_notified
from memwatchd.store.moves import follow_move
from memwatchd.text.display import excerpt, printable, without_controls
from memwatchd.text.formatting import cut, quoted, units

_INSTRUCTIONS_UNITS = 2000
_HIT_CHARACTERS = 700
_ASKED_CHARACTERS = 4000
_MODEL_SECONDS = 0.6
_STORE_SECONDS = 2  # So that the person hears of a failure before the hook gives up.
_ORDERS_TO_REMEMBER = ("remember", "记住", "記住")
_MAX_ORDER_CHARACTERS = 12
_HOW_TO_STORE = (
    "with memwatchd's `remember`, adding never_run or never_edit if it forbids a command or a file"
)
_HINT = (
    "memwatchd: this prompt may hold a correction or a rule. If it should outlast this task, "
    f'store it {_HOW_TO_STORE}; "nothing to keep" is a valid answer.'
)
_QUESTION = (
    "memwatchd: the person's last prompt may have set a rule, and nothing was stored. If it should outlast "
    f'this task, store it {_HOW_TO_STORE}. Otherwise store nothing: "nothing to keep" is a valid answer.'
)


def brief_agent(call: Call, rest: Reply) -> Reply:
    """Return the briefing for a conversation or a sub-agent, followed by what `rest` has to say."""
    drop_old_sessions(call.dirs)
    request_work(call.dirs, call.root)  # So that the model is loaded by the first prompt.
    try:
        project = load_project(call.dirs, call.root)
    except SettingsError as error:
        text = _("memwatchd has not loaded this project's memory: {text}", text=excerpt(str(error), 500))
        return Reply(text, notice="" if call.event.agent else text)
    instructions = Instructions(project)
    block = cut(without_controls(instructions.unloaded_block(call.client)), _INSTRUCTIONS_UNITS)
    after = "".join(f"\n\n{text}" for text in (block, rest.context) if text)
    limit = call.client.context_limit
    room = max(limit - units(after), limit // 2)
    briefing = brief(call.dirs, project, min(room, BRIEFING_UNITS))
    context = cut(briefing.text + after, limit)
    if call.event.agent:
        return Reply(context)
    notices = [
        briefing.warning,
        registry_warning(call.dirs),
        _keep_connected(call, instructions),
        rest.notice,
    ]
    return Reply(context, notice=join("\n", filter(None, notices)))


def greet_unregistered(call: Call) -> Reply | None:
    """Tell the person, once, that a project is set up but turned off here, as a fresh clone is.

    If it is a registered project that has only been moved, follow it, and brief the agent instead.
    """
    if not (call.root / PROJECT_FILE).exists():
        return None
    with closing(open_database(call.dirs.state, timeout=1)) as db:
        # A clone would have the same content too, and only a person may turn a clone on.
        if follow_move(db, call.dirs, call.root, by_content=False):
            return brief_agent(call, Reply())
        is_first_time = mark_notified(db, call.root, NOT_REGISTERED)
    if not is_first_time:
        return None
    command = printable(f"memwatchd init {quoted(str(call.root))}")
    notice = _(
        "This project is set up for memwatchd, but it is off here. To turn it on: {command}", command=command
    )
    return Reply(notice=notice)


def answer_prompt(call: Call) -> Reply | None:
    """Store a prompt that begins with `remember:`. To any other, add the entries that bear on it."""
    # A turn that the person interrupts has no stop, and its cue must not carry over.
    with suppress(OSError):
        call.session_file("cue").unlink()
    if not call.event.prompt.strip():
        return None
    if stored := _store_if_told(call):
        return stored
    context = "\n".join(filter(None, [_recalled_entries(call), _hint_to_store(call)]))
    return Reply(context) if context else None


def ask_at_stop(call: Call) -> Reply | None:
    """Ask the agent, once, whether to store a lasting wish from the last prompt, if it stored nothing."""
    cues = read_records(call.session_file("cue"))
    if not cues:
        return None
    call.session_file("cue").unlink()  # If this fails, so does the hook, which therefore never asks twice.
    project = load_project(call.dirs, call.root)
    if project.settings.capture and cues[-1]["memory"] == _memory_state(project):
        return Reply(question=_QUESTION)
    return None


def _keep_connected(call: Call, instructions: Instructions) -> str | None:
    """Do what `connect` would do differently by now, and return what the person should hear of it."""
    project = instructions.project.main_or_self
    with suppress(Error, OSError):
        set_client_store(call.dirs, project.root, call.client.name, call.client.own_memory(project))
        if mended := unhide(call.dirs, instructions, call.client):
            return "memwatchd: " + mended
    return None


def _store_if_told(call: Call) -> Reply | None:
    """Store the rest of a prompt that begins with `remember:`, and tell both the agent and the person."""
    prompt = call.event.prompt.lstrip()
    order, colon, _rest = prompt[:_MAX_ORDER_CHARACTERS].replace("：", ":").partition(":")
    text = prompt[len(order) + 1 :]
    if not colon or order.strip().lower() not in _ORDERS_TO_REMEMBER or not text.strip():
        return None
    try:
        project = load_project(call.dirs, call.root)
        if not project.settings.capture:
            return None
        stored = store_note(call.dirs, project, Note(text, "preference"), _STORE_SECONDS)
    except (Error, OSError, sqlite3.Error) as error:
        failure = _("memwatchd could not remember that: {reason}", reason=describe(error))
        return Reply(failure, notice=failure)
    notice = "memwatchd: " + describe_remembered(stored, " ")
    advice = (
        f"It need not be stored again. If it forbids a command or a file, replace #{stored.id} with a rule."
    )
    return Reply(f"{notice} {advice}", notice=notice)


def _recalled_entries(call: Call) -> str:
    """Return the entries that bear on the prompt, except those that this conversation has been given."""
    hits = _search_by_meaning(call)
    if hits is None:
        hits = _search_by_keyword(call)
    given = set()
    for record in read_records(call.session_file("recalled")):
        given.update(record["ids"])
    hits = [hit for hit in hits if hit.id not in given]
    if not hits:
        return ""
    add_record(call.session_file("recalled"), {"ids": [hit.id for hit in hits]})
    lines = ["Entries in this project's memory that may bear on this prompt, the closest first:"]
    lines += [describe_hit(hit, _HIT_CHARACTERS) for hit in hits]
    return "\n".join(lines)


def _search_by_meaning(call: Call) -> list[Hit] | None:
    """Ask the daemon's model process. Return None if it is absent, or does not answer in time."""
    if seems_to_guard(call.dirs, call.root) is None:
        return None
    request_work(call.dirs, call.root)
    question = {"root": str(call.root), "prompt": call.event.prompt[:_ASKED_CHARACTERS]}
    answer = ask(call.dirs, question, _MODEL_SECONDS, await_start=True)
    if answer is None:
        return None
    return [Hit(*fields) for fields in answer]


def _search_by_keyword(call: Call) -> list[Hit]:
    from memwatchd.notes.search import Searcher  # It loads numpy, which only this fallback needs.

    searcher = Searcher(call.dirs, load_project(call.dirs, call.root), by_meaning=False)
    return searcher.relevant(call.event.prompt)


def _hint_to_store(call: Call) -> str:
    """Return a hint if the prompt sounds worth keeping. A lasting wish is also noted for the stop."""
    cue = find_cue(call.event.prompt)
    if cue is None:
        return ""
    project = load_project(call.dirs, call.root)
    if not project.settings.capture:
        return ""
    if cue == "lasting wish":
        with suppress(OSError):
            add_record(call.session_file("cue"), {"memory": _memory_state(project)})
    return _HINT


def _memory_state(project: Project) -> str:
    """Return a text that changes when anything is stored, whether by `remember` or by an edit."""
    signatures = []
    for owner in projects_with_memory(project):
        for path, file in Listing(owner).files.items():
            if not file.policy.holds_script_output:
                signatures.append(f"{path} {signature(path)}")
    return key_of(*signatures)
