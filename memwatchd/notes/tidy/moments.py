"""Find the open items that a commit may have finished, and count those that have stood for long.

Both read only the main files, since hooks wait for them.
"""

import time
from collections.abc import Iterator
from contextlib import suppress

from memwatchd.base.errors import Error
from memwatchd.memory.marks import read_marks
from memwatchd.memory.selection import find_handoff
from memwatchd.notes.ages import DAY, Ages
from memwatchd.notes.tidy.claims import Claim, FileClaims
from memwatchd.notes.tidy.keywords import keywords_in
from memwatchd.notes.tidy.repository import RepositoryFacts
from memwatchd.notes.tidy.wording import Wording, read_wording
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project
from memwatchd.project.roles import SERIES
from memwatchd.store.database import Database
from memwatchd.store.files import read
from memwatchd.store.verdicts import (
    kept_claims,
    waiting_verdicts,
)
from memwatchd.text.display import excerpt, printable

_OLD_DAYS = 14
_GIT_SECONDS = 1
_MAX_BYTES = 300_000
_ITEMS_SHOWN = 3
_ITEM_CHARACTERS = 200
_PATHS_COMPARED = 30
_MIN_SHARE = 0.25


def maybe_finished(db: Database, project: Project, commit_id: str) -> str:
    """Return the lines that show the agent up to three open items which share words with its commit."""
    scored = []
    with suppress(Error):  # The reminder matters more.
        for commit in RepositoryFacts(project).log("-1", commit_id):
            names = [path.rpartition("/")[2].partition(".")[0] for path in commit.changes]
            done = keywords_in(" ".join([commit.subject, *names[:_PATHS_COMPARED]]))
            for claim, wording in _main_claims(db, Listing(project.memory_owner)):
                keywords = keywords_in(claim.text) if wording.is_open else frozenset()
                shared = len(keywords & done)
                if shared and shared / len(keywords) >= (_MIN_SHARE if shared > 1 else 0.5):
                    scored.append((shared * shared / len(keywords), claim))
    if not scored:
        return ""
    lines = [
        "",
        "It may have finished these. If so, mark them done, or run `memwatchd tidy --retire ID --why TEXT`:",
    ]
    for _score, claim in sorted(scored, key=lambda pair: -pair[0])[:_ITEMS_SHOWN]:
        words = excerpt(" ".join(claim.text.split()), _ITEM_CHARACTERS)
        lines.append(printable(f"#{claim.id} {claim.place} | {words}"))
    return "\n".join(lines)


def count_doubtful(db: Database, project: Project) -> int:
    """Count the claims about work in hand that have stood for two weeks, and have not been judged."""
    listing = Listing(project.memory_owner)
    root = listing.project.main_or_self.root
    judged = {*kept_claims(db, root), *(verdict.id for verdict in waiting_verdicts(db, root))}
    claims = [
        claim
        for claim, wording in _main_claims(db, listing)
        if claim.id not in judged and (wording.is_open or wording.is_about_git or wording.doubt > 2.5)
    ]
    ages = Ages(
        listing.project, {claim.document.file.path for claim in claims}, time.monotonic() + _GIT_SECONDS
    )
    count = 0
    for claim in claims:
        age = ages.of_lines(claim.document, claim.lines)
        written = min(age.written, ages.of_day(claim.date).written) if claim.date else age.written
        count += time.time() - written > _OLD_DAYS * DAY
    return count


def _main_claims(db: Database, listing: Listing) -> Iterator[tuple[Claim, Wording]]:
    """Yield the current entries of the handoff, and of the other files that are not one of a series."""
    handoff = find_handoff(listing)
    room = _MAX_BYTES
    for file in listing.files.values():
        is_main = file.tier != SERIES and file.policy.read_by_agents and not file.policy.holds_lessons
        with suppress(OSError, Error):  # `check` reports it.
            if (file == handoff or is_main) and (size := file.path.stat().st_size) <= room:
                room -= size
                document = read(listing.project, file, db)
                marks = read_marks(document.outline)
                for entry, claim in FileClaims(document).entries:
                    if claim.extent != "section" and not marks.is_retired(entry.lines[0]):
                        yield claim, read_wording(entry)
