"""Tell the agent of the other worktrees: each one's branch, and what it has added that matters to all."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.checks import lines_for_agent
from memwatchd.memory.entries import Entry, read_entries
from memwatchd.memory.marks import read_marks
from memwatchd.memory.rules import MAX_FILE_BYTES
from memwatchd.memory.selection import main_file
from memwatchd.memory.templates import note_lines
from memwatchd.notes.briefing.layout import Part, as_note
from memwatchd.project.folders import read_head
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.worktrees import branch_of, other_worktrees, text_in_common
from memwatchd.store.database import Database
from memwatchd.store.files import read
from memwatchd.store.secrets import learn_more_secrets
from memwatchd.text.display import excerpt, printable
from memwatchd.text.formatting import units
from memwatchd.text.markdown import without_comments

_TITLE = "=== Other worktrees, and what they have added (their work, not yours)"
_ENTRY_CHARACTERS = 240
_MAX_NAMED = 6
_REMARK_UNITS = 40  # For each line that counts what is left out.
_HIGH_TAG = rb"(?i) high(?: #\w++)?\]"


def other_worktrees_part(
    dirs: AppDirs, db: Database | None, project: Project, listing: Listing, room: int, deadline: float | None
) -> list[Part]:
    """Return the part on the other worktrees, if there are any, in at most `room` UTF-16 units."""
    others = other_worktrees(dirs, project)
    news: dict[str, list[str]] = {}
    for other in others:
        branch = branch_of(other.repository) if other.repository else None
        title = printable(f"== {other.root} ({f'branch {branch}' if branch else 'on no branch'})")
        has_time = deadline is None or time.monotonic() < deadline
        news[title] = _news_of(db, listing, other) if has_time else []
    text = _laid_out(news, room)
    return [Part("worktrees", text)] if text else []


def _news_of(db: Database | None, ours: Listing, other: Project) -> list[str]:
    """Return a line for each entry that a worktree has stored as high, and then has added to its handoff."""
    if other.root == ours.project.root:
        return []
    listing = Listing(other, packages=False)
    handoff = main_file(listing, "handoff")
    entries: list[Entry] = []
    for file in listing.files.values():
        if file.is_guess and ours.is_forbidden(ours.project.root / file.name):
            continue
        if file.policy.briefed and file.path not in ours.files and file.path.is_relative_to(other.root):
            with suppress(Error, OSError):  # That worktree's guard reports it.
                entries += _added_entries(db, ours.project, listing, file, is_handoff=file == handoff)
    entries.sort(key=lambda entry: entry.tags.importance != "high")
    return [_as_line(entry) for entry in entries]


def _added_entries(
    db: Database | None, project: Project, listing: Listing, file: MemoryFile, *, is_handoff: bool
) -> Iterator[Entry]:
    """Yield a file's high entries, or any of a handoff's, that are neither ours nor from before we parted."""
    data = read_head(file.path, MAX_FILE_BYTES)
    if not is_handoff and not re.search(_HIGH_TAG, data):
        return
    known = set(note_lines(read_head(project.root / file.name, MAX_FILE_BYTES)))
    if known.issuperset(note_lines(data)):
        return
    known.update(note_lines(text_in_common(project, listing.project, file.path)))
    added = set(note_lines(data)) - known
    if not added:
        return
    learn_more_secrets(db, listing)
    document = read(listing.project, file, db, data)
    marks = read_marks(document.outline)
    new_numbers = {line.number for line in document.outline.lines if line.text.strip() in added}
    for entry in read_entries(file, without_comments(lines_for_agent(document))):
        if not is_handoff and entry.tags.importance != "high":
            continue
        is_hidden = any(line.start in marks.never or line.syntax == "front" for line in entry.lines)
        is_new = any(line.number in new_numbers for line in entry.lines)
        if is_new and not is_hidden and not marks.is_retired(entry.lines[0]):
            yield entry


def _as_line(entry: Entry) -> str:
    """Return an entry on one line, after its place and the heading that says what it is."""
    words = " ".join(entry.tags.body.split())
    heading = [f"{section.name}: " for section in entry.sections[-1:] if section.level != 1]
    text = excerpt("".join(heading) + words, _ENTRY_CHARACTERS)
    return as_note(f"- {printable(entry.file.name)}:{entry.number} {text}")


def _laid_out(news: dict[str, list[str]], room: int) -> str:
    """Name the worktrees, those with news first, and give each a line in turn while there is room."""
    room -= units(_TITLE) + _REMARK_UNITS
    shown: dict[str, list[str]] = {}
    for title in sorted(news, key=lambda title: not news[title])[:_MAX_NAMED]:
        first = news[title][:1]
        cost = units("\n".join(["", title, *first])) + (_REMARK_UNITS if news[title][1:] else 0)
        if cost <= room:
            shown[title] = first
            room -= cost
    for turn in zip_longest(*(news[title][1:] for title in shown)):
        for title, line in zip(shown, turn, strict=True):
            if line and units(line) < room:
                shown[title].append(line)
                room -= units(line) + 1
    lines = [_TITLE]
    for title, given in shown.items():
        lines += [title, *given]
        if rest := len(news[title]) - len(given):
            lines.append(f"[and {rest:,} more in its files]")
    if unnamed := len(news) - len(shown):
        lines.append(f"[`git worktree list` has {unnamed:,} more]")
    return "\n".join(lines) if shown else ""
