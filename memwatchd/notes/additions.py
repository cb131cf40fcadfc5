"""Tell the person of each addition to their own memory, once, with its undo.

An addition stays news until it has been told, so what no desktop shows is left for the next conversation.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _, join, labelled
from memwatchd.memory.tags import read_tags
from memwatchd.store import events
from memwatchd.store.database import Database, open_database
from memwatchd.store.files import mark_notified
from memwatchd.text.display import excerpt, printable

_SHOWN_CHARACTERS = 300


def tell_additions(dirs: AppDirs, tell: Callable[[int, str], None]) -> None:
    """Give `tell` the id of each change that is news, and words for it. It raises `Error` if it cannot."""
    path = dirs.personal_file
    if not path.exists():
        return
    with suppress(Error, OSError, sqlite3.Error), closing(open_database(dirs.state, timeout=1)) as db:
        for event in events.untold_additions(db, path):
            tell(event.id, _describe(db, event))
            mark_notified(db, path, str(event.id))


def additions_notice(dirs: AppDirs) -> str:
    """Return a line for each addition that is news, for a conversation to show the person."""
    lines: list[str] = []
    tell_additions(dirs, lambda _change, words: lines.append("memwatchd: " + words))
    return join("\n", lines)


def _describe(db: Database, event: events.HistoryEvent) -> str:
    added = [trace.new for step in events.steps_of(db, event.id) for trace in step.traces]
    entry = max(added, key=len, default=b"").decode(errors="replace")
    what = event.summary
    if text := " ".join(read_tags(entry.strip()).body.split()):  # A new kind or importance has none.
        what = labelled(what, excerpt(printable(text), _SHOWN_CHARACTERS))
    return _(
        "For every project, {what} (`memwatchd undo {change}` takes it back)", what=what, change=event.id
    )
