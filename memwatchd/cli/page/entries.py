"""Put every entry, and all that has been retired, into the form in which the page searches and shows it."""

import re
import time
from collections.abc import Iterable
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from memwatchd.cli.page.html import escape_hidden, note_html, visible
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, newest_first
from memwatchd.memory.retired import MARK, read_retirements
from memwatchd.notes.briefing import Briefing
from memwatchd.text.dates import find_date
from memwatchd.text.display import excerpt

_WHOLE_FILE = 0
_SHOWN_CHARACTERS = 300


class EntryRow(NamedTuple):
    """Holds an entry in the form that page.js searches. That script reads the fields by position."""

    html: str
    heading: str
    path: str
    line: int
    role: str
    kind: str
    date: str
    id: str
    marks: list[str]
    """Any of "rule", "high" and "replaced"."""
    fate: str
    """It is "given" if the entry is in the briefing, or else the key of the reason why it is not."""


def entry_rows(documents: Iterable[Document], ids_with_rules: set[str], briefing: Briefing) -> list[EntryRow]:
    """Return a row for each entry: the newest first, and last those with no date."""
    today = time.strftime("%Y-%m-%d")
    fates = _fates(briefing)
    rows = []
    for document in documents:
        policy = document.file.policy
        if policy.holds_script_output:
            continue
        entries = newest_first(document.entries, today) if policy.is_journal else document.entries
        path = document.file.path
        name = visible(document.file.name)
        for entry in filter(_is_shown, entries):
            fate = fates.get((path, entry.number)) or fates.get((path, _WHOLE_FILE), "")
            rows.append(_entry_row(entry, name, ids_with_rules, fate))
    return sorted(rows, key=lambda row: row.date, reverse=True)


def _fates(briefing: Briefing) -> dict[tuple[Path, int], str]:
    """Return what the briefing has done with each entry, by its file and its first line."""
    fates = {}
    for item in briefing.left_out:
        for number in [first for first, _last in item.lines] or [_WHOLE_FILE]:
            fates[item.file.path, number] = item.reason
    for part in briefing.parts:
        for entry in part.entries:
            fates[entry.file.path, entry.number] = "given"
    return fates


def _is_shown(entry: Entry) -> bool:
    """Return False for front matter, and for what may be UTF-16, in which no secret has been masked."""
    is_front_matter = entry.lines[0].syntax == "front"
    return not is_front_matter and not any(b"\0" in line.raw for line in entry.lines)


def _entry_row(entry: Entry, file_name: str, ids_with_rules: set[str], fate: str) -> EntryRow:
    tags = entry.tags
    marks = []
    if entry.id in ids_with_rules:
        marks.append("rule")
    if tags.importance == "high":
        marks.append("high")
    if tags.replaced_by:
        marks.append("replaced")
    return EntryRow(
        html=note_html(_markdown_of(entry)),
        heading=_heading_of(entry),
        path=file_name,
        line=entry.number,
        role=entry.file.role,
        kind=entry.kind,
        date=entry.date or "",
        id=entry.id,
        marks=marks,
        fate=fate,
    )


def _heading_of(entry: Entry) -> str:
    """Return the title of the nearest heading above an entry, unless that only gives the date."""
    if not entry.headings:
        return ""
    title = re.sub(r"^#+ | #+$", "", entry.headings[-1].text.strip()).strip()
    if title == find_date(title):
        return ""
    return escape_hidden(title)


def _markdown_of(entry: Entry) -> str:
    """Return an entry's Markdown. A list item or paragraph loses its bullet, its tag and its indent."""
    if entry.lines[0].syntax not in ("item", "text"):
        return entry.text
    first_line, newline, rest = entry.tags.body.partition("\n")
    return first_line + newline + dedent(rest)


class RetiredRow(NamedTuple):
    """Holds one mark, and the start of what it retires."""

    day: str
    place: str
    why: str
    text: str


def retired_rows(documents: Iterable[Document]) -> list[RetiredRow]:
    """Return a row for each mark, those in the archive too, the newest first."""
    rows = []
    for document in documents:
        for retirement in read_retirements(document.agent_outline):
            text = MARK.sub("", " ".join(line.text.lstrip("> \t") for line in retirement.lines))
            words = excerpt(" ".join(text.split()), _SHOWN_CHARACTERS)
            place = f"{document.file.name}:{retirement.lines[0].number}"
            rows.append(RetiredRow(retirement.day, place, retirement.why, words))
    return sorted(rows, key=lambda row: row.day, reverse=True)
