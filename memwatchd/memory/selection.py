"""Pick the file that stands for a role, where a project has several, or one for each day."""

import re
from datetime import date
from pathlib import Path

from memwatchd.memory.templates import HEAD_BYTES, is_unfilled
from memwatchd.project.conventions import FOLDER_NAMES
from memwatchd.project.folders import read_head
from memwatchd.project.listing import Listing, MemoryFile, ignored_files
from memwatchd.project.names import words_of
from memwatchd.project.roles import MAIN, ROLES, SERIES


def holds_notes(file: MemoryFile) -> bool:
    """Return whether anyone has written in the file, beyond its template."""
    return not is_unfilled(read_head(file.path, HEAD_BYTES))


def handoff_candidates(listing: Listing) -> list[MemoryFile]:
    """Return the files that could say where the work stands, the likeliest first.

    Where daily notes lie directly in the memory folder, the newest is the handoff, unless a file is
    named for that job. It goes before a mere list of tasks. A new handoff is written into the first, so
    none is a guess, or a subfolder's account of one part of the work.
    """
    handoffs = [file for file in listing.of_role("handoff") if not file.is_guess]
    named = [file for file in handoffs if file.tier == MAIN]
    dated = [file for file in handoffs if file.date]
    days = [file for file in listing.of_role("diary") if file.date and not file.is_guess]
    daily = [file for file in days if file.memory_folder and file.path.parent == file.memory_folder.path]
    others = [file for file in handoffs if file.tier != MAIN and not file.date and not _is_about_a_part(file)]
    return named + dated[:1] + daily[:1] + others


def _is_about_a_part(file: MemoryFile) -> bool:
    """Return whether a file lies in a subfolder that is not one of handoffs, as `phases/current.md` does."""
    folder = file.memory_folder
    if folder is None or file.tier != SERIES or folder.path not in file.path.parents[1:]:
        return False
    return FOLDER_NAMES.rank(words_of(file.path.parent.name)) is None


def find_handoff(listing: Listing) -> MemoryFile | None:
    """Return the handoff that holds notes or, failing that, the one that is waiting to."""
    return main_file(listing, "handoff") or next(iter(handoff_candidates(listing)), None)


def main_file(listing: Listing, role: str) -> MemoryFile | None:
    """Return the one file of a role that the agent should know, if one holds notes."""
    if ROLES[role].holds_state:
        return next(filter(holds_notes, handoff_candidates(listing)), None)
    certain = [file for file in listing.of_role(role) if not file.is_guess]
    files = [file for file in certain if file.tier != SERIES]
    newest = [file for file in certain if file.date and file.policy.holds_days][:1]
    return next(filter(holds_notes, files + newest), None)


def would_be_private(listing: Listing, path: Path) -> bool:
    """Return whether git ignores the memory beside a new file: a central file of it, or half of it.

    A day's note follows the day before. Any other follows its folder or, if that has none, all the memory.
    """
    new = listing.file_at(path)
    memory = [file for file in listing.files.values() if file.policy.briefed and not file.is_guess]
    memory = [file for file in memory if file.path.is_relative_to(listing.project.root)]
    days = [file for file in memory if new.date and file.date and file.role == new.role]
    beside = days[:1] or [file for file in memory if file.path.parent == path.parent] or memory
    ignored = ignored_files(listing.project.repository, [file.path for file in beside])
    if any(listing.files[path].tier == MAIN for path in ignored):
        return True
    return bool(ignored) and 2 * len(ignored) >= len(beside)


def todays_note(earlier: MemoryFile) -> Path:
    """Return the path of today's note, spelt and placed as an earlier day's is, but without its subject."""
    day = date.fromisoformat(str(earlier.date))
    today = date.today()
    if day == today:
        return earlier.path
    spelling = rf"(?<!\d){day.year}(\D?)(0?){day.month}(\D?)(0?){day.day}(?!\d)(日?)[^/]*\.md$"
    match = re.search(spelling, earlier.path.as_posix(), re.IGNORECASE)
    if match is None:  # Such as "March 4, 2026".
        return earlier.path.with_name(f"{today}.md")
    after_year, month_zero, after_month, day_zero, after_day = match.groups()
    is_unpadded = (day.month < 10 and not month_zero) or (day.day < 10 and not day_zero)
    width = 1 if is_unpadded else 2
    name = f"{today.year}{after_year}{today.month:0{width}}{after_month}{today.day:0{width}}{after_day}.md"

    def todays_folder(folder: re.Match[str]) -> str:
        separator = folder[1]
        return f"{today.year}{separator}{today.month:02}/" if separator else f"{today.year}/"

    # Folders such as `2026/03/` and `2026-03/` move on too.
    dated_folder = rf"(?<=/){day.year}(?:([-_/]){day.month:02})?/(?=[^/]*$)"
    return Path(re.sub(dated_folder, todays_folder, match.string[: match.start()]) + name)
