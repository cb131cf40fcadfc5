"""Weigh every entry twice: as the state of the work, and as a standing rule.

The weight comes from the entry's file, its titles, its own words and, for the state, from how new it is.
"""

import re
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from functools import lru_cache
from math import sqrt
from typing import Literal, NamedTuple

from memwatchd.memory.entries import Entry, is_newest_first
from memwatchd.memory.outline import Section
from memwatchd.memory.tags import Tags, read_tags
from memwatchd.notes.ages import DAY, Age
from memwatchd.notes.briefing.cues import TICKED, cues_in_text, cues_in_title
from memwatchd.notes.briefing.sources import Memory, Source, linked_note
from memwatchd.project.listing import is_days_own_note
from memwatchd.project.roles import MAIN, SERIES
from memwatchd.text.dates import MONTH_NAME, find_date
from memwatchd.text.markdown import CODE

Kind = Literal["state", "rules"]

WORTH_GIVING = 1.2
"""The least weight at which an entry of a large memory is given for its own sake."""

_RULE_WORDS = {"ban": 1.2, "order": 0.6, "prohibition": 0.8, "obligation": 0.9, "person": 0.9, "warning": 0.5}
_RULE_TITLES = {"rules": 1.6, "decisions": 0.65}
_STATE_TITLES = {"open": 2.2, "current": 1.7}
_TAGGED_KINDS = {"convention": 6.0, "preference": 6.0, "decision": 1.5}
_STANDING_FACT = 0.5  # Of any entry in a file that is there to be read at every start.
_LATEST_PROGRESS = 8.0
_DAY_STANDINGS = (1.0, 0.7, 0.6, 0.5)  # The newest day may be trivial, with the open items in those before.
_HANDOFF_STANDINGS = (1.0, 0.3)  # Each takes the place of the last.
_FILES_DATED_BY_LINE = 2
_HALF_LIFE_DAYS = 14
_HALF_LIFE_COMMITS = 20
_HALF_LIFE_BLOCKS = 3  # A busy day's log may hold many, and each has its own "Next steps".
_MAX_HANDOFF_LAG = 1  # However old the handoff is, its lead is worth giving, with its age.
_LEAD_BYTES = 2000
_TOP_OF_SECTION_BYTES = 700
_NUMBERING = r"(?i)[(（][^()（）]*\d[^()（）]*[)）]|\b(?:session|day|round|update)\W*\d+|\d\d?:\d\d"


class Candidate(NamedTuple):
    """Holds an entry that may be given, with its weight in the part that it suits best."""

    source: Source
    entry: Entry
    text: str
    tags: Tags
    kind: Kind
    weight: float
    age: Age
    cues: list[str]
    is_finished: bool
    is_central: bool
    """It is given if the memory is small, as an old day's note is not."""
    is_fact: bool
    """It reads as lasting, however weakly it is marked, and so deserves any room that is spare."""

    @property
    def is_insisted(self) -> bool:
        return self.entry.start in self.source.insisted


def rank(memory: Memory) -> list[Candidate]:
    """Return a candidate for each entry that has no newer twin, in the order of the files."""
    weigher = _Weigher(memory)
    candidates = []
    for source in memory.sources:
        candidates += _without_older_twins(memory, weigher.weigh(source))
    return candidates


class _Weigher:
    """Weighs entries against the rest of the memory."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._today = time.strftime("%Y-%m-%d")
        sources = [source for source in memory.sources if source.entries]
        self._standings = self._standings_as_state(sources)
        records = [
            source for source in sources if source.file.policy.is_record and self._standings[source.name]
        ]
        records.sort(key=lambda source: -self._standings[source.name])
        self._newest = max((source.age for source in records or sources), default=None)
        undated = [source.name for source in records if not source.file.date]
        self._dated_by_line = undated[:_FILES_DATED_BY_LINE]
        self._pointed_to = _pointed_to(records[:_FILES_DATED_BY_LINE], sources)
        self._standings.update(dict.fromkeys(self._pointed_to, 0.8))
        self._lessons = {source.file.path for source in sources if source.file.policy.holds_lessons}

    def weigh(self, source: Source) -> list[Candidate]:
        """Return a candidate for each of a file's entries."""
        ages = self._ages(source)
        leads = self._leads(source, ages)
        freshnesses = self._freshnesses(source, ages)
        rows = zip(source.entries, ages, leads, freshnesses, strict=True)
        return _with_latest_progress([self._candidate(source, *row) for row in rows])

    def _candidate(self, source: Source, entry: Entry, age: Age, lead: float, freshness: float) -> Candidate:
        text = entry.text
        tags = read_tags(text)
        near, is_under_finished = _read_titles(entry.sections)
        cues = cues_in_text(text)
        state = self._as_state(source, entry, cues, near, lead) * freshness
        rule = self._as_rule(source, entry, cues, near, lead) + _TAGGED_KINDS.get(tags.kind or "", 0)
        is_finished = "unticked" not in cues and (is_under_finished or "ticked" in cues)
        if is_finished:
            # What was finished last tells where the work stands, unless it is a list of ticks.
            state *= 0.1 if "ticked" in cues else 0.25 + 0.45 * lead**8
            rule *= 0.5
        weight = max(state, rule) * _share_that_counts(source, entry, near)
        is_in_record = source.file.policy.is_record
        is_state = state > rule if weight >= WORTH_GIVING else is_in_record
        kind: Kind = "state" if is_state else "rules"
        of_second = (_DAY_STANDINGS if source.file.policy.holds_days else _HANDOFF_STANDINGS)[1]
        is_old_day = is_in_record and self._standings[source.name] < of_second
        is_central = not is_old_day and not source.is_script_output
        is_passing = is_finished or (is_in_record and entry.date) or near & _STATE_TITLES.keys()
        is_fact = source.file.tier != SERIES and rule > state and not is_passing and weight >= _STANDING_FACT
        return Candidate(source, entry, text, tags, kind, weight, age, cues, is_finished, is_central, is_fact)

    def _as_state(
        self, source: Source, entry: Entry, cues: list[str], near: frozenset[str], lead: float
    ) -> float:
        standing = self._standings[source.name]
        weight = 0.3 + _by_title(entry, near, _STATE_TITLES)
        if "open" in cues:
            weight += 2
        if source.file.policy.is_record or source.name in self._pointed_to:
            weight += 2.7 * lead * min(1, standing) ** 2
        return weight * standing

    def _as_rule(
        self, source: Source, entry: Entry, cues: list[str], near: frozenset[str], lead: float
    ) -> float:
        file = entry.file
        weight = sum([value for cue, value in _RULE_WORDS.items() if cue in cues])
        # A file's role, its name and its titles often say the same, so only the strongest counts.
        titled = _by_title(entry, near, _RULE_TITLES)
        if file.policy.holds_lessons:
            # The first lessons are often the chief ones, and the last are the newest.
            weight += max(titled, 2) + 0.5 + max(lead, 2 * _nearness(entry.start, _LEAD_BYTES))
            return weight / source.depth
        weight += max(titled, 1 if source.name_cues & _RULE_TITLES.keys() else 0)
        if self._lessons and linked_note(entry) in self._lessons:  # An index says as much in less room.
            weight += 2
        if file.policy.holds_days:
            return weight * 0.65
        if file.tier == SERIES:
            return weight / source.depth
        return weight + _STANDING_FACT

    def _standings_as_state(self, sources: list[Source]) -> dict[str, float]:
        """Return, for each file's name, how far the file can be taken to say where the work stands."""
        standings: dict[str, float] = {}
        series: dict[bool, list[Source]] = defaultdict(list)
        for source in sources:
            file = source.file
            if not file.policy.is_record:
                standings[source.name] = 0.5 / source.depth if file.tier == SERIES else 0.55
            elif file.tier != SERIES:
                standings[source.name] = 1 if file.tier == MAIN and file.policy.holds_state else 0.8
            else:
                standings[source.name] = 0
                if (file.date or "") <= self._today and not source.is_script_output:
                    series[file.policy.holds_days].append(source)
        for holds_days, members in series.items():
            members.sort(key=_place_in_series, reverse=True)
            by_age = _DAY_STANDINGS if holds_days else _HANDOFF_STANDINGS
            standings.update(zip((source.name for source in members), by_age, strict=False))
        if self._memory.handoff:
            standings[self._memory.name(self._memory.handoff)] = 1.2
        return standings

    def _freshnesses(self, source: Source, ages: list[Age]) -> list[float]:
        """Return, for each entry, 1 if it is as new as any state, and less the further it lags behind."""
        of_file = self._lag(source.age)
        lag_of = {age: self._lag(age) for age in set(ages)}
        lags = [lag_of[age] for age in ages]
        of_newest_day = min(
            (lag for lag, entry in zip(lags, source.entries, strict=True) if entry.date), default=0
        )
        base = min(of_file, _MAX_HANDOFF_LAG) if source.file == self._memory.handoff else of_file
        block_days = _days_of_blocks(source.entries)
        freshnesses = []
        for entry, lag in zip(source.entries, lags, strict=True):
            if entry.date:
                later_blocks = bisect_right(block_days, self._today) - bisect_right(block_days, entry.date)
                within_file = max(lag - of_newest_day, later_blocks / _HALF_LIFE_BLOCKS)
            else:  # It has been carried through each later change of its file.
                within_file = 0.4 * sqrt(max(0, lag - of_file))
            freshnesses.append(1 / (1 + base + max(0, within_file)))
        return freshnesses

    def _lag(self, age: Age) -> float:
        if self._newest is None:
            return 0
        lag = (self._newest.written - age.written) / DAY / _HALF_LIFE_DAYS
        if self._memory.ages.latest:
            lag = (lag + (age.commits - self._newest.commits) / _HALF_LIFE_COMMITS) / 2
        return max(0, lag)

    def _ages(self, source: Source) -> list[Age]:
        """Return when each entry was written: on the day that it is filed under, or else as git has it."""
        has_many_dates = len({entry.date for entry in source.entries}) > 1
        is_in_git = self._memory.ages.last_commit(source.file.path)
        ages = []
        for entry in source.entries:
            age = source.age
            if source.name in self._dated_by_line and not (entry.date and has_many_dates):
                age = self._memory.ages.of_lines(source.document, entry.lines)
            # A date over a whole file is often that of its creation, so git's is better if there is one.
            is_told = has_many_dates or not age.is_exact or not is_in_git
            if entry.date and is_told and entry.date < age.day:
                age = self._memory.ages.of_day(entry.date)
            ages.append(age)
        return ages

    def _leads(self, source: Source, ages: list[Age]) -> list[float]:
        """Return, for each entry, 1 if it is the newest or at the file's fresh end, and less further on."""
        entries = source.entries
        policy = source.file.policy
        is_dated = len({(entry.date, entry.time) for entry in entries if entry.date}) > 1
        order = list(range(len(entries)))
        if (policy.is_journal or (is_dated and policy.holds_state)) and not is_newest_first(entries):
            order.reverse()
        if source.file.policy.is_record or policy.is_journal:
            order.sort(key=lambda at: ((entries[at].date or "") <= self._today, ages[at].day), reverse=True)
        leads = [0.0] * len(entries)
        distance = 0
        for index in order:
            leads[index] = _nearness(distance, _LEAD_BYTES)
            distance += entries[index].end - entries[index].start
        return leads


def _days_of_blocks(entries: list[Entry]) -> list[str]:
    """Return, in order, the day of each section that has a date of its own."""
    days = {}
    for entry in entries:
        if block := next((section for section in entry.sections if section.date == entry.date), None):
            days[block.start] = block.date
    return sorted(filter(None, days.values()))


def _by_title(entry: Entry, near: frozenset[str], weights: dict[str, float]) -> float:
    """Return the weight of an entry's strongest title. People put first under it what matters most."""
    if near.isdisjoint(weights):
        return 0
    top = _nearness(entry.start - entry.sections[-1].start, _TOP_OF_SECTION_BYTES)
    return max(weights.get(cue, 0) for cue in near) * (1 + 0.6 * top)


def _nearness(distance: int, reach: int) -> float:
    """Return 1 at no distance, a half at `reach`, and soon little beyond it."""
    return 1 / (1 + (distance / reach) ** 2)


def _with_latest_progress(candidates: list[Candidate]) -> list[Candidate]:
    """Make the latest note of progress the state, and count the earlier ones as finished."""
    progress = [at for at, candidate in enumerate(candidates) if candidate.tags.kind == "progress"]
    progress.sort(key=lambda at: candidates[at].entry.date or "")
    for at in progress[:-1]:
        candidates[at] = candidates[at]._replace(weight=0, is_finished=True, is_central=False, is_fact=False)
    for at in progress[-1:]:
        candidates[at] = candidates[at]._replace(kind="state", weight=_LATEST_PROGRESS)
    return candidates


def _pointed_to(records: list[Source], sources: list[Source]) -> set[str]:
    """Return the names of the notes that are named at the top of a handoff, as "See sunset.md" does."""
    tops = [record.document.text[:_LEAD_BYTES] for record in records if record.file.policy.holds_state]
    top = b" ".join(tops).decode(errors="replace")
    notes = [source for source in sources if source.file.tier == SERIES and not source.file.policy.is_record]
    counts = Counter(note.file.path.name for note in notes)
    return {note.name for note in notes if counts[note.file.path.name] == 1 and note.file.path.name in top}


def _place_in_series(source: Source) -> tuple[str, bool, list[int]]:
    numbers = [int(number) for number in re.findall(r"\d{1,9}", source.name)]
    return source.age.day, is_days_own_note(source.file), numbers


def _read_titles(sections: tuple[Section, ...]) -> tuple[frozenset[str], bool]:
    """Return the cues of the last two titles, and whether the last that says anything says "finished"."""
    titles = [cues_in_title(section.name) for section in sections]
    near = frozenset().union(*titles[-2:])
    for cues in reversed(titles):
        if "open" in cues:
            break
        if "finished" in cues:
            return near, True
    return near, False


def _share_that_counts(source: Source, entry: Entry, near: frozenset[str]) -> float:
    """Return how much of its weight an entry keeps, since code, ticks and lists for reference say little."""
    idle = len([line for line in entry.lines[1:] if line.syntax in CODE or TICKED.match(line.text)])
    share = 1 - 0.7 * idle / len(entry.lines)
    if "reference" in near and not near & {"open", "rules"}:
        share *= 0.4
    return share * 0.2 if source.is_script_output else share


def _without_older_twins(memory: Memory, candidates: list[Candidate]) -> list[Candidate]:
    """Drop what stands under a title such as "Current state", if the file has a newer one like it."""
    twins: dict[tuple[str, ...], dict[int, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for candidate in candidates:
        sections = candidate.entry.sections
        for depth, section in enumerate(sections, 1):
            if section.level and "current" in cues_in_title(section.name):
                path = tuple(_without_numbering(above.name) for above in sections[:depth])
                twins[path][section.start].append(candidate)
    outdated: set[int] = set()
    for blocks in twins.values():
        newest = max(_last_written(block) for block in blocks.values())
        for block in blocks.values():
            if _last_written(block) < newest:
                outdated.update(
                    candidate.entry.start for candidate in block if not _outlasts_its_block(candidate)
                )
    kept = []
    for candidate in candidates:
        if candidate.entry.start in outdated:
            memory.leave_out(candidate.source.file, "outdated", [candidate.entry])
        else:
            kept.append(candidate)
    return kept


def _last_written(block: list[Candidate]) -> tuple[str, str, float]:
    return max((each.age.day, each.entry.time or "", each.age.written) for each in block)


def _outlasts_its_block(candidate: Candidate) -> bool:
    return candidate.is_insisted or (candidate.kind == "rules" and "ban" in candidate.cues)


@lru_cache(1024)
def _without_numbering(title: str) -> str:
    """Return the words of a title without its date or number, by which it differs from its twins."""
    title = re.sub(_NUMBERING, "", title)
    if find_date(title):
        title = re.sub(rf"(?i)\d+(?:st|nd|rd|th)?|\b{MONTH_NAME}\b|[年月日]", "", title)
    return " ".join(re.findall(r"\w+", title.lower()))
