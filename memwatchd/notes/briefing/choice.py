"""Choose the files that get a share of the briefing, divide the room among them, and list the others."""

import re
from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from memwatchd.base.errors import Error
from memwatchd.checks import lines_for_agent
from memwatchd.memory.document import Document
from memwatchd.memory.selection import holds_notes, main_file
from memwatchd.notes.briefing.parts import GAP, Demand, Part, Reader
from memwatchd.project.folders import read_head
from memwatchd.project.listing import Listing, MemoryFile, is_days_own_note
from memwatchd.project.roles import MAIN, ROLES, SERIES
from memwatchd.store.files import read
from memwatchd.text.display import excerpt, printable
from memwatchd.text.formatting import units

_MAX_SHARES = 11  # With more, a share would hold little but its title.
_NEWEST_DAYS = 2
_DAYS_SEARCHED = 10
_LEAST_SHARE = 700
_LEAST_SHARES_AT_MOST = 0.7  # Of the room.

_LIST_TITLE = "===== More notes, to read when their subject comes up ====="
_LIST_ESSENTIAL_ROOM = 1500
_LIST_LAST_LINE_ROOM = 60
_MAX_TOPICS_OPENED = 80
_TITLE_SEARCH_BYTES = 1024
_GENERATED = r"(?i)\b(?:auto-?generated|generated(?: by| at| on|\W*:)|do not edit)|自动生成"


class Choice(NamedTuple):
    """Says which files the briefing draws on."""

    handoff: MemoryFile | None
    with_share: list[MemoryFile]
    """The handoff, and then the others in the order of their roles."""
    listed: list[MemoryFile]
    """These are named, and given whole while there is room. The likeliest to matter come first."""


def choose_files(listing: Listing) -> Choice:
    """Decide which files get a share of the room, and which are only listed."""
    handoff = main_file(listing, "handoff")
    topics = listing.of_role("topic")
    days = _newest_days(listing)
    files: list[MemoryFile] = []
    for role, policy in ROLES.items():
        if policy.briefed:
            files += listing.of_role(role)
    elsewhere = {handoff, *topics}
    files = [file for file in files if file not in elsewhere]

    singles = [file for file in files if (file.tier != SERIES or file in days) and holds_notes(file)]
    singles = _by_precedence(singles, days)
    shared = singles[:_MAX_SHARES]
    listed = singles[_MAX_SHARES:]
    # A few files of a series would stand in badly for the rest, so they get shares only if all can.
    for series in _series_by_role(files):
        if len(shared) + len(series) <= _MAX_SHARES and not series[0].policy.holds_state:
            shared += filter(holds_notes, series)
        else:
            listed += series

    with_share = [file for file in files if file in shared]
    if handoff:
        with_share.insert(0, handoff)
    return Choice(handoff, with_share, _shallowest_first(listed) + _shallowest_first(topics))


def share_room(room: int, demands: list[Demand], *, first_leads: bool) -> list[int]:
    """Return each demand's room. Each gets a least share, the leader is served next, and the rest share."""
    leader = demands[0] if first_leads else None
    others = demands[1:] if first_leads else demands
    shares = _least_shares(room, others)
    if leader is None:
        return _topped_up(shares, others, room)
    lead = room - sum(shares)
    if leader.whole <= lead:
        lead = leader.whole
    else:  # It cannot be given whole, so it leaves the others half of the room if they want that much.
        unwanted = room - sum(demand.whole for demand in others)
        lead = min(lead, max(room // 2, unwanted))
    return [lead, *_topped_up(shares, others, room - lead)]


class TopicList:
    """Names the files that have no share of their own, and gives them whole while there is room."""

    def __init__(self, reader: Reader, files: list[MemoryFile]) -> None:
        self._reader = reader
        self._opened = [file for file in files[:_MAX_TOPICS_OPENED] if holds_notes(file)]
        self.files = self._opened + files[_MAX_TOPICS_OPENED:]
        self._titles = {file.path: self._read_title(file) for file in self._opened}

    def demand(self, limit: int) -> Demand:
        """Return how much room the list would like, counting no further than `limit`."""
        return Demand(units(GAP + self._render(self.files, limit)), _LIST_ESSENTIAL_ROOM)

    def fit(self, room: int) -> list[Part]:
        """Return a part for each file that fits whole beside the list of the rest, and then that list."""
        parts = []
        rest = list(self.files)
        spare = self._room_beside_list(rest, room)
        for file in self._opened:
            if part := self._whole_part(file, spare):
                parts.append(part)
                rest.remove(file)
                room -= units(GAP + part.text)
                spare = self._room_beside_list(rest, room)
        if rest:
            parts.append(Part("list", self._render(rest, room)))
        return parts

    def _room_beside_list(self, files: list[MemoryFile], room: int) -> int:
        """Return what is left of the room once these files are listed in full, which may be below 0."""
        return room - units(self._render(files, 2 * room))

    def _render(self, files: list[MemoryFile], room: int) -> str:
        """Return as many names as fit, by folder, with their titles in the room that is then left."""
        room -= units(_LIST_TITLE) + _LIST_LAST_LINE_ROOM
        by_folder: dict[str, list[tuple[str, MemoryFile]]] = defaultdict(list)
        unnamed = len(files)
        for file in files:
            folder, _slash, name = self._reader.name(file).rpartition("/")
            cost = units(f"\n- {name}")
            if folder not in by_folder:
                cost += units(f"\nIn {folder}./")
            if cost > room:
                break
            room -= cost
            by_folder[folder].append((name, file))
            unnamed -= 1
        lines = [_LIST_TITLE]
        for folder in sorted(by_folder):
            lines.append(f"In {folder or '.'}/")
            for name, file in by_folder[folder]:
                title = self._titles.get(file.path)
                if title and units(f": {title}") <= room:
                    room -= units(f": {title}")
                    lines.append(f"- {name}: {title}")
                else:
                    lines.append(f"- {name}")
        if unnamed:
            lines.append(f"[And {unnamed:,} more, which `recall` searches]")
        return "\n".join(lines)

    def _read_title(self, file: MemoryFile) -> str:
        """Return the description or title in a file's front matter, or else its first heading."""
        start = read_head(file.path, _TITLE_SEARCH_BYTES)
        if len(start) == _TITLE_SEARCH_BYTES:
            start = start[: start.rfind(b"\n") + 1]
        outline = read(self._reader.project.memory_owner, file, data=start).agent_outline
        titles = []
        for line in outline.front_matter:
            key, _colon, value = line.text.partition(":")
            if key in ("description", "title"):
                titles.append(value.strip(" \"'|>-"))
        titles += [section.title.text.strip("# ") for section in outline.sections if not section.is_label]
        return printable(excerpt(next(filter(None, titles), ""), 90))

    def _whole_part(self, file: MemoryFile, room: int) -> Part | None:
        """Return a file's part if all of it fits, and it is not a script's output."""
        try:
            if file.path.stat().st_size > 3 * room:  # A UTF-16 unit stands for at most three bytes.
                return None
            document = self._reader.read(file)
        except (OSError, Error):
            return None
        if _is_script_output(document):
            return None
        draft = self._reader.draft(document)
        if draft.entries and draft.fits_whole(room):
            return draft.fit(room)
        return None


def _newest_days(listing: Listing) -> list[MemoryFile]:
    """Return the newest files of a diary that is kept by the day.

    A report can carry a newer date than the newest day's own note, so that note is always among them.
    """
    series = [file for file in listing.of_role("diary") if file.tier == SERIES]
    newest = list(islice(filter(holds_notes, series), _NEWEST_DAYS))
    if newest and not any(map(is_days_own_note, newest)):
        own_notes = [file for file in series[:_DAYS_SEARCHED] if is_days_own_note(file)]
        newest += own_notes[:1]
    return newest


def _by_precedence(files: list[MemoryFile], days: list[MemoryFile]) -> list[MemoryFile]:
    """Put the first file of each role first, then the main files and newest days, then the others."""
    first_of_role: dict[str, MemoryFile] = {}
    for file in files:
        first_of_role.setdefault(file.role, file)

    def precedence(file: MemoryFile) -> int:
        if file == first_of_role[file.role]:
            return 0
        if file.tier == MAIN or file in days:
            return 1
        return 2

    return sorted(files, key=precedence)


def _series_by_role(files: list[MemoryFile]) -> list[list[MemoryFile]]:
    """Group the files that are each one of many. A diary's older days are left to recall."""
    series = defaultdict(list)
    for file in files:
        if file.tier == SERIES and not file.policy.holds_days:
            series[file.role].append(file)
    return list(series.values())


def _shallowest_first(files: list[MemoryFile]) -> list[MemoryFile]:
    """Sort by depth, since what lies nearest the top of its folder is likeliest to matter."""
    return sorted(files, key=lambda file: file.name.count("/"))


def _least_shares(room: int, demands: list[Demand]) -> list[int]:
    """Return the room that each demand gets however large the others are."""
    shares = [min(demand.whole, max(_LEAST_SHARE, demand.essential)) for demand in demands]
    available = _LEAST_SHARES_AT_MOST * room
    total = sum(shares)
    if total <= available:
        return shares
    return [int(share * available / total) for share in shares]


def _topped_up(shares: list[int], demands: list[Demand], room: int) -> list[int]:
    """Add equal parts of the remaining room to the shares. What one does not need goes to the others."""
    shares = list(shares)
    left = room - sum(shares)
    lacking = [demand.whole - share for demand, share in zip(demands, shares, strict=True)]
    waiting = len(shares)
    for position in sorted(range(len(shares)), key=lacking.__getitem__):
        extra = min(lacking[position], left // waiting)
        shares[position] += extra
        left -= extra
        waiting -= 1
    return shares


def _is_script_output(document: Document) -> bool:
    """Return whether a file says that it is generated, or is mostly lines that repeat."""
    written = [line for line in document.lines if line.syntax != "blank"]
    if any(re.search(_GENERATED, line.text) for line in written[:4]):
        return True
    kept = [line for line in lines_for_agent(document) if line.syntax != "blank"]
    return 2 * len(kept) <= len(written)
