"""Rank a project's claims: by how soon their words expire, how surely they reach the agent, and evidence.

A record of the past is only evidence: it stays true of its day, and retiring it would hide history from
`recall`. But an agent reads a main file whole, so there an old line that reads as the present is a claim.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from memwatchd.base.errors import Error
from memwatchd.checks import lines_for_agent
from memwatchd.checks.stale import StaleWarnings
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry
from memwatchd.memory.marks import read_marks
from memwatchd.notes.ages import DAY, Age, Ages
from memwatchd.notes.briefing import BRIEFING_UNITS
from memwatchd.notes.briefing.choice import choose
from memwatchd.notes.briefing.cues import TICKED, cues_in_title
from memwatchd.notes.briefing.layout import Draft
from memwatchd.notes.briefing.ranking import rank
from memwatchd.notes.briefing.sources import REASONS, Memory
from memwatchd.notes.tidy.claims import Claim, FileClaims
from memwatchd.notes.tidy.evidence import Evidence, WeighedNote, Witness
from memwatchd.notes.tidy.repository import RepositoryFacts
from memwatchd.notes.tidy.wording import read_wording
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.roles import MAIN, SERIES
from memwatchd.store.database import Database
from memwatchd.store.files import read
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.dates import find_date

_FILES_DATED_BY_LINE = 10  # Each costs a `git blame`.
_CLAIMS_LOOKED_INTO = 500
_LONGEST_CLAIM = 5000  # A longer one is judged through its section or its file.
_USUAL_CHARACTERS = 300
_LENGTH_PENALTY = 0.35
_NEW_SHARE = 0.3  # Of a claim so new that nothing can have overtaken it. Otherwise age tells nothing.
_NEAR_BYTES = 12_000
_STAMP_CHARACTERS = 40  # "Last updated: ..." is what tells a reader that the rest is old.
_MIN_DOUBT = 1.25  # A plain statement has 1.


class Doubt(NamedTuple):
    """Holds a claim that is worth asking about, and why."""

    claim: Claim
    age: Age
    evidence: list[Evidence]
    """All that was found, the strongest first."""
    score: float


class Survey:
    """Reads a project's memory and instructions, and finds the evidence about any claim in them."""

    def __init__(self, db: Database, project: Project) -> None:
        listing = Listing(project.memory_owner)
        learn_secrets(db, listing)
        memory = Memory(project, listing, db, b"", None)
        self.project = listing.project
        self.facts = RepositoryFacts(listing.project)
        self._stale = StaleWarnings(db, listing.project)
        self._briefed = _briefed_offsets(memory)
        outdated = (item for item in memory.left_out() if item.reason == "outdated")
        self._outdated = {(item.file.name, first) for item in outdated for first, _last in item.lines}
        documents = [source.document for source in memory.sources if not source.is_script_output]
        loaded = [file for file in listing.files.values() if _is_loaded(file)]
        for file in loaded:
            with suppress(OSError, Error):  # `check` reports it.
                documents.append(read(listing.project, file, db))
        self.files = {document.file.name: FileClaims(document) for document in documents}
        self._ages = {False: memory.ages, True: Ages(listing.project, [file.path for file in loaded])}
        diaries = (document for document in documents if document.file.policy.holds_days)
        self._newest_day = _last_day(entry.date for diary in diaries for entry in diary.entries)

        self.notes: list[WeighedNote] = []
        by_reach = sorted(documents, key=lambda document: -self._reach_of(document.file))
        for position, document in enumerate(by_reach):
            self._add(document, is_dated_by_line=position < _FILES_DATED_BY_LINE)
        self.witness = Witness(self.facts, self.notes, {file.name for file in listing.files.values()})

    def doubts(self, passed_over: set[str], kept: Mapping[str, set[str]]) -> list[Doubt]:
        """Return the doubtful claims, the most doubtful for their length first.

        A verdict on a section or a file holds for each claim in it.
        `kept` has the keys of the evidence against which a claim was found to hold, by the claim's id.
        """
        weighed = []
        for note in self.notes:
            length = len(note.claim.text)
            is_claim = not note.is_record and length <= _LONGEST_CLAIM
            if is_claim and passed_over.isdisjoint(self._ids_over(note.claim)):
                cost = (1 + length / _USUAL_CHARACTERS) ** _LENGTH_PENALTY
                is_new = not note.age.commits and time.time() - note.age.written < DAY
                weighed.append((note.reach * (_NEW_SHARE if is_new else 1) / cost, note))
        weighed.sort(key=lambda pair: -pair[0] * (pair[1].wording.doubt + 1 + 4 * bool(pair[1].warnings)))
        doubts = []
        looked_into = 0
        for weight, note in weighed:
            if looked_into == _CLAIMS_LOOKED_INTO:
                break
            evidence = self.witness.evidence_about(note)
            known = [kept[claim_id] for claim_id in self._ids_over(note.claim) if claim_id in kept]
            if known and {each.key for each in evidence} <= set().union(*known):
                continue
            looked_into += 1
            strength = evidence[0].strength if evidence else 0
            doubt = note.wording.doubt + 4 * strength
            if doubt >= _MIN_DOUBT:
                doubts.append(Doubt(note.claim, note.age, evidence, weight * doubt))
        return sorted(doubts, key=lambda doubt: -doubt.score)

    def evidence_keys(self, claim: Claim) -> list[str]:
        """Return the keys of today's evidence about a claim, or about the entries within it."""
        notes = (note for note in self.notes if claim.id in self._ids_over(note.claim))
        notes = (note for note in notes if len(note.claim.text) <= _LONGEST_CLAIM)
        return [each.key for note in notes for each in self.witness.evidence_about(note)]

    def containers(self, claim: Claim) -> list[Claim]:
        """Return the claims of the file and of the sections that hold a claim, outermost first."""
        claims = self.files[claim.path]
        assert claims.whole
        return [claims.whole, *(claims.sections[section.start] for section in claim.sections)]

    def _ids_over(self, claim: Claim) -> list[str]:
        return [each.id for each in (claim, *self.containers(claim))]

    def _add(self, document: Document, *, is_dated_by_line: bool) -> None:
        """Add a note for each of a file's entries that is current."""
        file = document.file
        ages = self._ages[_is_loaded(file)]
        of_file = ages.of_file(document)
        warnings = self._warnings(document)
        last_day = _last_day(section.date for section in document.agent_outline.sections)
        previous_sections = None
        for entry, claim in _current_claims(self.files[file.name]):
            age = ages.of_lines(document, claim.lines) if is_dated_by_line else of_file
            if entry.date and entry.date < age.day and not (is_dated_by_line and age.is_exact):
                age = ages.of_day(entry.date)
            proved = [warnings[line.start] for line in claim.lines if line.start in warnings]
            # One verdict on the section does for all of it, so only its first entry is told.
            if (file.name, entry.number) in self._outdated and entry.sections != previous_sections:
                proved.append(REASONS["outdated"])
            previous_sections = entry.sections
            wording = read_wording(entry)
            is_record = wording.is_finished or self._is_past(claim, last_day)
            if file.tier != SERIES and not file.date and (wording.is_open or wording.is_current):
                is_record = TICKED.match(claim.text) is not None
            reach = self._reach_of(file)
            if not _is_loaded(file) and not file.policy.is_journal:  # An agent often reads only the top.
                reach *= 0.5 + 0.5 / (1 + entry.start / _NEAR_BYTES)
            if (file.name, entry.start) in self._briefed:
                reach = max(reach, 0.5) + 0.15
            self.notes.append(WeighedNote(claim, wording, age, proved, is_record, reach))

    def _is_past(self, claim: Claim, last_day: str) -> bool:
        """Return whether a claim is in a diary or under a dated heading, and does not read as the present.

        A diary's newest day does, as does a handoff's `last_day`, and a "Current state" however old.
        """
        policy = claim.document.file.policy
        if policy.holds_days:
            return claim.date != self._newest_day
        dated = next((section for section in claim.sections if section.date), None)
        if dated is None or (dated.date or "") > last_day:
            return False
        if dated.date == last_day and (policy.holds_state or dated.level == 1):
            return False
        return not cues_in_title(dated.name) & {"current", "open"}

    def _warnings(self, document: Document) -> dict[int, str]:
        """Return the words that the briefing adds to each stale line, by the line's offset."""
        warned = self._stale.on_lines(document.file.name, document.lines)
        pairs = zip(document.lines, warned, strict=True)
        return {
            old.start: new.text[len(old.text.rstrip()) :].strip()[1:-1] for old, new in pairs if new != old
        }

    def _reach_of(self, file: MemoryFile) -> float:
        """Return how surely an agent reads a file, from 0 to 1."""
        if file.policy.holds_instructions:
            return 0.4 if "/" in file.name.removeprefix(".claude/") else 0.9
        if file.tier != SERIES:
            return 1 if file.tier == MAIN else 0.85
        if file.date:
            return 0.75 if file.date >= self._newest_day else 0.2
        return 0.4 if file.memory_folder and file.path.parent == file.memory_folder.path else 0.2


def _is_loaded(file: MemoryFile) -> bool:
    """Return whether the client gives a file to the agent, so that the briefing does not."""
    return file.policy.holds_instructions or (file.is_loaded_by_client and file.policy.read_by_agents)


def _briefed_offsets(memory: Memory) -> set[tuple[str, int]]:
    """Return the file's name and the offset of each entry that the briefing gives."""
    draft = Draft(memory, BRIEFING_UNITS)
    candidates = rank(memory)
    choose(memory, candidates, draft)
    return {(each.source.file.name, each.entry.start) for each in candidates if each in draft}


def _current_claims(claims: FileClaims) -> Iterator[tuple[Entry, Claim]]:
    """Yield the entries that can be judged and are not marked, with their claims as an agent sees them."""
    document = claims.document
    marks = read_marks(document.outline)
    shown = {line.start: line for line in lines_for_agent(document, briefing=False)}
    for entry, saved in claims.entries:
        claim = saved._replace(lines=[shown[line.start] for line in saved.lines if line.start in shown])
        is_marked = entry.start in marks.retired or entry.start in marks.always
        if claim.lines and not is_marked and _is_worth_judging(entry, claim, document):
            yield entry, claim


def _is_worth_judging(entry: Entry, claim: Claim, document: Document) -> bool:
    """Return False for a comment, a bare heading, a date stamp, and the lead-in to a list or a table."""
    if document.agent_outline.is_commented(entry.lines[0]):
        return False
    if claim.extent == "section":
        return entry.lines[0].syntax == "heading" and len(entry.lines) > 1
    if len(entry.lines) > 1:
        return True
    is_stamp = (
        entry.lines[0].syntax != "item" and len(claim.text) <= _STAMP_CHARACTERS and find_date(claim.text)
    )
    return not is_stamp and not claim.text.rstrip("*_").endswith((":", "："))


def _last_day(days: Iterable[str | None]) -> str:
    """Return the newest of the days that do not lie in the future, or nothing."""
    today = time.strftime("%Y-%m-%d")
    return max((day for day in days if day and day <= today), default="")
