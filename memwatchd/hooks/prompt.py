"""Answer a prompt with the few entries that bear on it, or store it if it begins with `remember:`."""

from contextlib import suppress

from memwatchd.base.daemon_status import seems_to_guard
from memwatchd.clients import Reply
from memwatchd.hooks.call import Call, add_record, read_records
from memwatchd.hooks.cues import find_cue
from memwatchd.notes.queries import Hit, ask, describe_hit, request_work
from memwatchd.text.orders import read_order

_HIT_CHARACTERS = 700
_ASKED_CHARACTERS = 4000
_MODEL_SECONDS = 0.6


def answer_prompt(call: Call) -> Reply | None:
    """Store a prompt that begins with `remember:`. To any other, add the entries that bear on it."""
    # A turn that the person interrupts has no stop, and its cue must not carry over.
    with suppress(OSError):
        call.session_file("cue").unlink()
    if not call.event.prompt.strip():
        return None
    order = read_order(call.event.prompt)
    cue = find_cue(call.event.prompt)
    hint = ""
    if order or cue:
        from memwatchd.hooks.capture import hint_to_store, store_order  # Most prompts need neither.

        if order and (stored := store_order(call, order)):
            return stored
        if cue:
            hint = hint_to_store(call, is_lasting=cue == "lasting wish")
    context = "\n".join(filter(None, [_recalled_entries(call), hint]))
    return Reply(context) if context else None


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
    # Only this fallback needs numpy and the settings.
    from memwatchd.notes.search import Searcher
    from memwatchd.project.project import load_project

    searcher = Searcher(call.dirs, load_project(call.dirs, call.root), by_meaning=False)
    return searcher.relevant(call.event.prompt)
