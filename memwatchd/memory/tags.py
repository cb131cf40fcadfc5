"""Read and write the tags that `remember` puts at the start of an entry.

    - [2026-03-04 decision high #3f2a9c] We use pnpm.
    - [replaced by #b71e04] [2026-03-01 decision #90c1d2] We use npm.

Only the start counts, so an entry's text cannot pass for a tag.
"""

import re
from typing import NamedTuple

from memwatchd.text.markdown import LEAD

NOTE_KINDS = ("decision", "preference", "convention", "progress")
KINDS = (*NOTE_KINDS, "diary", "mistake", "handoff")
IMPORTANCES = ("low", "normal", "high")

_TAGS = re.compile(
    rf"(?i){LEAD}(?:\[replaced by #(?P<by>\w++)\] ?)?"
    rf"(?:\[(?P<date>[^\s\]]++) ++(?P<kind>{'|'.join(KINDS)})(?: ++(?P<importance>{'|'.join(IMPORTANCES)}))?"
    r"(?: ++#(?P<id>\w++))? *+\] ?)?"
)


class Tags(NamedTuple):
    """What the tags of one entry say. An entry that was written by hand has no id and no kind."""

    id: str | None
    kind: str | None
    importance: str
    replaced_by: str | None
    """The id of the entry that has taken its place."""
    body: str
    """The entry without its bullet and its tags."""


def read_tags(text: str) -> Tags:
    """Return the tags at the start of an entry's text."""
    match = _TAGS.match(text)
    assert match  # Every part of the pattern is optional.
    body = text[match.end() :]
    if match.lastgroup is None:
        return Tags(None, None, "normal", None, body)
    found = {name: value.lower() for name, value in match.groupdict().items() if value}
    return Tags(found.get("id"), found.get("kind"), found.get("importance", "normal"), found.get("by"), body)


def write_tag(date: str, kind: str, importance: str, entry_id: str) -> str:
    """Return the tag for a new entry. Normal importance is not written."""
    if importance == "normal":
        return f"[{date} {kind} #{entry_id}]"
    return f"[{date} {kind} {importance} #{entry_id}]"
