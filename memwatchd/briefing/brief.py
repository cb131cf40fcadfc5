"""Put the briefing together, within the client's limit."""

import sqlite3
import time
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from memwatchd.briefing import BRIEFING_UNITS
from memwatchd.briefing.cautions import cautions
from memwatchd.briefing.choice import choose
from memwatchd.briefing.freshness import describe_freshness
from memwatchd.briefing.parts import Part, make_part
from memwatchd.briefing.shares import share
from memwatchd.checks import describe_finding
from memwatchd.checks.stale.remarks import Remarks
from memwatchd.daemon_status import seems_to_guard
from memwatchd.errors import Error, describe
from memwatchd.history.database import Database, open_database
from memwatchd.messages import _
from memwatchd.project.app_dirs import AppDirs
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.reading import read
from memwatchd.text.budget import cut, units
from memwatchd.text.display import excerpt, printable, without_controls

if TYPE_CHECKING:
    from memwatchd.briefing.topics import Topics

OPENING = "These are the notes of the project at"
_MAX_BYTES = 16_000_000  # More could not be read before the client stops waiting.
_PROBLEMS_SHOWN = 3
_CAPTURE = (
    "When the person corrects you or sets a lasting rule, store it with memwatchd's `remember`.\n"
    'Do not store what is temporary, such as "skip the tests for now".'
)
_NOT_RUNNING = _(
    "The memwatchd daemon is not running, so the memory is not kept clean. `memwatchd doctor` says why."
)
_NOT_GUARDING = _(
    "The memwatchd daemon is not guarding this project, so the memory is not kept clean. "
    "`memwatchd doctor` says why."
)


class Briefing(NamedTuple):
    text: str
    warning: str | None
    """For the person too, if the project is not being guarded."""
    is_empty: bool
    is_complete: bool
    """Nothing was missed for a passing reason, such as a file or the history being in use."""


def brief(
    dirs: AppDirs, project: Project, limit: int = BRIEFING_UNITS, listing: Listing | None = None
) -> Briefing:
    """What an agent is given when a conversation starts, in at most `limit` UTF-16 units.

    `listing` is that of the project's `memory_owner`, if the caller has it already.
    """
    listing = listing or Listing(project.memory_owner)
    guarded = seems_to_guard(dirs, project.main_or_self.root)
    warning = _NOT_RUNNING if guarded is None else _NOT_GUARDING
    try:
        db = open_database(dirs.state, timeout=0.2)
    except (Error, OSError, sqlite3.Error):
        db = None  # It makes repairs and dates more exact, but the briefing does not depend on it.
    with closing(db) if db else nullcontext():
        return _Writer(dirs, project, listing, db, None if guarded else warning).write(limit)


class _Writer:
    def __init__(
        self, dirs: AppDirs, project: Project, listing: Listing, db: Database | None, warning: str | None
    ) -> None:
        self._project = project
        self._listing = listing
        self._db = db
        self._warning = warning
        self._is_complete = db is not None
        self._stale = Remarks(db, dirs.state, self._listing.project)
        self._remarks = [
            f"{OPENING} {printable(str(project.root))}, word for word from its "
            f"memory files, as of {time.strftime('%Y-%m-%d')}. Older ones may be out of date.",
            *filter(None, [warning]),
            *([_CAPTURE] if project.settings.capture else []),
            *cautions(db, self._listing),
        ]
        for problem in self._listing.problems[:_PROBLEMS_SHOWN]:
            self._leave_out(problem.path, f"it {describe_finding(problem)}")

    def write(self, limit: int) -> Briefing:
        handoff, others, topics = choose(self._listing)
        lead = handoff and self._read_part(handoff, is_handoff=True)
        parts = [*filter(None, [lead]), *filter(None, map(self._read_part, others))]
        if not parts and not topics:
            self._remarks.append("The memory holds no notes yet.")
        frame = cut("\n".join(self._remarks), limit // 4)
        pieces, room = [frame], limit - units(frame)
        listed = self._list(topics)
        claims = [part.claim(limit) for part in parts] + ([listed.claim(limit)] if listed else [])
        spare = room - sum(shares := share(room, claims, first_leads=lead is not None))
        for part, own in zip(parts, shares, strict=False):
            pieces.append(part.render(own + spare))
            spare += own - units(pieces[-1]) - 2
        if listed:
            pieces += listed.render(shares[-1] + spare - 2)
        text = cut(without_controls("\n\n".join(pieces)), limit)
        return Briefing(text, self._warning, is_empty=len(pieces) == 1, is_complete=self._is_complete)

    def _list(self, topics: list[MemoryFile]) -> "Topics | None":
        if not topics:
            return None
        from memwatchd.briefing.topics import Topics

        return Topics(self._listing.project, self._db, topics, self._shown, self._stale)

    def _read_part(self, file: MemoryFile, *, is_handoff: bool = False) -> Part | None:
        owner = self._listing.project
        try:
            if file.path.stat().st_size > _MAX_BYTES:
                raise Error("it is larger than 16 MB")
            document = read(owner, file, self._db)
        except (OSError, Error) as error:
            self._leave_out(self._shown(file), describe(error))
            self._is_complete = False
            return None
        part = make_part(self._shown(file), document, self._stale)
        if is_handoff and part.entries:
            remark, commits = describe_freshness(
                self._project, document, self._db, is_guarded=not self._warning
            )
            part = part._replace(title=f"===== {part.name} ({remark}) ====={commits}")
        return part if part.entries else None

    def _shown(self, file: MemoryFile) -> str:
        return printable(self._project.name(file.path))

    def _leave_out(self, name: str, reason: str) -> None:
        self._remarks.append(f"{printable(name)} is left out: {excerpt(reason, 120)}.")
