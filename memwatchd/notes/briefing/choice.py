"""Choose the entries that are given: all of a small memory, and the most useful of a large one."""

import heapq
from collections import Counter
from itertools import groupby

from memwatchd.notes.briefing.cues import cues_in_title
from memwatchd.notes.briefing.layout import Draft
from memwatchd.notes.briefing.ranking import WORTH_GIVING, Candidate
from memwatchd.notes.briefing.sources import Memory
from memwatchd.project.roles import MAIN, SERIES, Policy
from memwatchd.text.dates import find_date

_STATE_SHARE = 0.35  # The state is served first, up to this much of the room.
_RULES_SHARE = 0.55  # Then the rules, up to this much of what is left. Both compete for the rest.
_NEARLY_SMALL = 1.3  # A memory of up to this many times the room fills all of it.
_MAIN_FILES_SHARE = 0.1
_LONG_UNITS = {"state": 2500, "rules": 800}  # An entry this long counts half. The state takes more telling.
_FILE_UNITS = 10_000  # Once a file has given this much, its other entries count half.
_SHORT_ENTRY = 24


def choose(memory: Memory, candidates: list[Candidate], draft: Draft) -> None:
    """Add to the draft what is most useful and fits, and record why each other entry is left out."""
    candidates = _without_repeats(memory, candidates)
    for candidate in sorted(candidates, key=lambda candidate: -candidate.weight):
        if candidate.is_insisted and not draft.add(candidate):
            draft.add_start(candidate, draft.room // 2)
    central = [candidate for candidate in candidates if candidate.is_central]
    plain = [candidate for candidate in central if not candidate.is_finished]
    is_nearly_small = sum(each.entry.end - each.entry.start for each in central) <= _NEARLY_SMALL * draft.room
    floor = 0 if is_nearly_small else draft.room // 2
    draft.add_all(central)
    _add_best_of_main_files(draft, plain)
    given: Counter[str] = Counter()
    _add_useful(draft, candidates, given)
    # Spare room goes to files that fit whole, and then to facts. An overview of the project helps an agent
    # little and ages unseen, so only the facts of a file that is kept up from day to day get all of it.
    for _name, of_file in groupby(plain, lambda candidate: candidate.source.name):
        draft.add_all(list(of_file), floor)
    facts = [candidate for candidate in candidates if candidate.is_fact]
    _fill(draft, plain if is_nearly_small else facts, floor, given)
    _fill(draft, [each for each in facts if _is_kept_up(each.source.file.policy)], 0, given)
    for candidate in candidates:
        if candidate not in draft:
            memory.leave_out(candidate.source.file, _reason(candidate), [candidate.entry])


def _add_best_of_main_files(draft: Draft, candidates: list[Candidate]) -> None:
    """Give one entry of each main file, which people keep to be read, however plain its words are."""
    floor = int(draft.room * (1 - _MAIN_FILES_SHARE))
    for file, of_file in groupby(candidates, lambda candidate: candidate.source.file):
        if file.tier == MAIN and not file.policy.is_record:
            draft.add(max(of_file, key=lambda candidate: _value(candidate, draft.cost(candidate))), floor)


def _is_kept_up(policy: Policy) -> bool:
    return policy.holds_state or policy.is_journal


def _add_useful(draft: Draft, candidates: list[Candidate], given: Counter[str]) -> None:
    """Serve the state, then the rules, and then whichever is weightier."""
    useful = [candidate for candidate in candidates if candidate.weight >= WORTH_GIVING]
    state = [candidate for candidate in useful if candidate.kind == "state"]
    rules = [candidate for candidate in useful if candidate.kind == "rules"]
    _fill(draft, state, int(draft.room * (1 - _STATE_SHARE)), given)
    _fill(draft, rules, int(draft.room * (1 - _RULES_SHARE)), given)
    _fill(draft, useful, 0, given)


def _fill(draft: Draft, candidates: list[Candidate], floor: int, given: Counter[str]) -> None:
    """Add entries until only `floor` of the room is left, the best for their length first.

    A file yields less as it gives more, so `given` counts the room that each has had.
    """

    def value(candidate: Candidate, cost: int) -> float:
        return _value(candidate, cost) / (1 + given[candidate.kind + candidate.source.name] / _FILE_UNITS)

    if draft.room - floor <= _SHORT_ENTRY:
        return
    waiting = [candidate for candidate in candidates if candidate not in draft]
    queue = [(-value(candidate, len(candidate.text)), at) for at, candidate in enumerate(waiting)]
    heapq.heapify(queue)
    while queue and draft.room - floor > _SHORT_ENTRY:
        index = heapq.heappop(queue)[1]
        candidate = waiting[index]
        current = value(candidate, draft.cost(candidate))
        if queue and current < -queue[0][0]:
            heapq.heappush(queue, (-current, index))
            continue
        before = draft.room
        if not draft.add(candidate, floor) and not draft.has_kind(candidate.kind):
            draft.add_start(candidate, (draft.room - floor) // 2)
        given[candidate.kind + candidate.source.name] += before - draft.room


def _value(candidate: Candidate, cost: int) -> float:
    """Return an entry's weight for the room that it takes."""
    return candidate.weight / (1 + cost / _LONG_UNITS[candidate.kind])


def _reason(candidate: Candidate) -> str:
    if candidate.weight >= WORTH_GIVING or candidate.is_insisted:
        return "room"
    return "finished" if candidate.is_finished else "no_use"


def _without_repeats(memory: Memory, candidates: list[Candidate]) -> list[Candidate]:
    """Keep the weightiest of the entries that say the same of the same subject."""
    same_words: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        same_words.setdefault(candidate.tags.body.strip(), []).append(candidate)
    repeats = set()
    for words, group in same_words.items():
        if len(group) == 1:
            continue
        subjects = set()
        for candidate in sorted(group, key=lambda c: (c.is_insisted, c.is_central, c.weight), reverse=True):
            subject = _subject(candidate, is_short=len(words) <= _SHORT_ENTRY)
            if subject in subjects:
                repeats.add(id(candidate))
                memory.leave_out(candidate.source.file, "repeated", [candidate.entry])
            subjects.add(subject)
    return [candidate for candidate in candidates if id(candidate) not in repeats]


def _subject(candidate: Candidate, *, is_short: bool) -> tuple[str, ...]:
    """Return the titles that say what an entry is about, as "Production" does and "Rules" does not."""
    file = candidate.source.file
    sections = candidate.entry.sections
    if is_short:  # "- none" means nothing without all of its titles.
        return (file.name, *(section.name for section in sections))
    names = [section.name for section in sections if section.level != 1 or section.start > 3]
    if file.tier == SERIES and not file.date:
        names.append(file.path.stem)
    return tuple(name for name in names if not find_date(name) and not _is_general(name))


def _is_general(title: str) -> bool:
    return bool(cues_in_title(title)) and all(cues_in_title(word) for word in title.split())
