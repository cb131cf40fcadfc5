"""Suggest `tidy` once a week, if many claims are doubtful. Between counts, this only reads the history."""

import sqlite3
from contextlib import suppress

from memwatchd.base.messages import _
from memwatchd.project.project import Project
from memwatchd.store.database import Database
from memwatchd.store.verdicts import Audience, doubt_count, mark_suggested, may_suggest, save_doubt_count

_MANY = 10
_SUGGESTIONS = {
    "briefing": "{count} old notes may have expired. Offer once to go through them with `memwatchd tidy`.",
    "status": _("{count} old notes may have expired. Ask your agent to run `memwatchd tidy`."),
}


def weekly_suggestion(db: Database, project: Project, audience: Audience, *, preview: bool = False) -> str:
    """Return the line if it is due, or nothing. A `preview` does not count as telling anyone."""
    root = project.memory_owner.main_or_self.root
    with suppress(sqlite3.Error):  # It can wait for a moment at which the history is not busy.
        count = doubt_count(db, root)
        if count is None:
            from memwatchd.notes.tidy.moments import count_doubtful  # It is needed once a week.

            save_doubt_count(db, root, 0)  # If that cannot be written, the count is not worth making.
            count = count_doubtful(db, project)
            save_doubt_count(db, root, count)
        if count >= _MANY and may_suggest(db, root, audience):
            if not preview:
                mark_suggested(db, root, audience)
            return _SUGGESTIONS[audience].format(count=count)
    return ""
