"""Keep what the person tells the agent to remember, and their corrections.

If a prompt sounds like a correction, the agent is asked to store that, and asked once more when it stops.
The agent judges what to keep, and we only pick the moment.
"""

import sqlite3
from contextlib import suppress

from memwatchd.base.errors import Error, describe
from memwatchd.base.findings import key_of
from memwatchd.base.messages import _
from memwatchd.clients import Reply
from memwatchd.hooks.call import Call, add_record, read_records
from memwatchd.hooks.guarding import projects_with_memory
from memwatchd.notes.personal import store_personal_note
from memwatchd.notes.remember import Note, describe_remembered, store_note
from memwatchd.project.folders import signature
from memwatchd.project.listing import Listing
from memwatchd.project.locate import real_path
from memwatchd.project.project import Project, load_project, personal_project
from memwatchd.text.orders import Order

_STORE_SECONDS = 2  # So that the person hears of a failure before the hook gives up.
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


def store_order(call: Call, order: Order) -> Reply | None:
    """Store what a prompt tells us to remember, and tell both the agent and the person."""
    note = Note(order.text, "preference")
    try:
        project = personal_project(call.dirs) if order.is_personal else load_project(call.dirs, call.root)
        if not project.settings.capture:
            return None
        if not order.is_personal:
            stored = store_note(call.dirs, project, note, _STORE_SECONDS)
        elif call.event.agent:  # An agent has written that prompt, and nobody has approved it.
            return None
        else:
            stored = store_personal_note(call.dirs, note, real_path(call.event.folders[0]), _STORE_SECONDS)
    except (Error, OSError, sqlite3.Error) as error:
        failure = _("memwatchd could not remember that: {reason}", reason=describe(error))
        return Reply(failure, notice=failure)
    notice = "memwatchd: " + describe_remembered(stored, " ")
    advice = (
        f"It need not be stored again. If it forbids a command or a file, replace #{stored.id} with a rule."
    )
    if order.is_personal:
        advice += " It is the person's own: use remember_personal for that, and keep it out of the project."
    return Reply(f"{notice} {advice}", notice=notice)


def hint_to_store(call: Call, *, is_lasting: bool) -> str:
    """Return the hint for a prompt that sounds worth keeping. A lasting wish is also noted for the stop."""
    project = load_project(call.dirs, call.root)
    if not project.settings.capture:
        return ""
    if is_lasting:
        with suppress(OSError):
            add_record(call.session_file("cue"), {"memory": _memory_state(call, project)})
    return _HINT


def ask_at_stop(call: Call) -> Reply | None:
    """Ask the agent, once, whether to store a lasting wish from the last prompt, if it stored nothing."""
    cues = read_records(call.session_file("cue"))
    if not cues:
        return None
    call.session_file("cue").unlink()  # If this fails, so does the hook, which therefore never asks twice.
    project = load_project(call.dirs, call.root)
    if project.settings.capture and cues[-1]["memory"] == _memory_state(call, project):
        return Reply(question=_QUESTION)
    return None


def _memory_state(call: Call, project: Project) -> str:
    """Return a text that changes when anything is stored, whether by `remember` or by an edit."""
    signatures = [str(signature(call.dirs.personal_file))]
    for owner in projects_with_memory(project):
        for path, file in Listing(owner).files.items():
            if not file.policy.holds_script_output:
                signatures.append(f"{path} {signature(path)}")
    return key_of(*signatures)
