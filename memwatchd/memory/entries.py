"""A memory file's entries: the notes that are briefed, recalled and forgotten one at a time.

An entry is one block of the outline, such as a top-level list item or a paragraph. In a file of
lessons it is a whole lesson: a heading with labelled lines such as "Mistake:" and "正确做法：".
"""

import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from memwatchd.base.findings import key_of
from memwatchd.memory.outline import Block, Outline, Section, outline_of
from memwatchd.memory.tags import Tags, read_tags
from memwatchd.memory.templates import is_boilerplate
from memwatchd.project.listing import MemoryFile
from memwatchd.text.markdown import PROSE, Line

_ID_LENGTH = 8
_MAX_ITEMS_IN_A_LESSON = 8
_DECISIONS = r"(?<![a-z])(?:decisions?(?:log)?|adrs?)(?![a-z])|决策|决定|決策"
_LESSON_LABELS = {
    "problem": """what went wrong, what happened, mistake, error, problem, issue, symptom, wrong, failure,
        出了什么错, 哪里错了, 错在哪, 犯了什么错, 做错了什么, 发生了什么,
        错误, 錯誤, 错误做法, 错误描述, 错误内容, 错误现象, 问题, 問題, 问题描述, 现象, 現象, 失敗, ミス""",
    "cause": """why, why it happened, cause, root cause, reason, 原因, 根本原因, 错误原因, 根因, 为什么,
        为什么错, 为什么会错""",
    "remedy": """do instead, what to do instead, instead, do, correct, correction, correct approach,
        correct way, correct behavior, correct behaviour, right way, right approach, rule, rules, prevention,
        fix, action, suggested fix, suggested action, solution, resolution, remedy, lesson, lessons,
        lesson learned, lessons learned, takeaway, next time, going forward, workaround, how to avoid,
        how to prevent, how to apply, how to fix, 正确, 正确做法, 正確做法, 正确方式, 正确方法, 预防,
        预防措施, 預防措施, 预防方法, 解决, 解决方案, 解決方案, 解决方法, 解决办法, 规则, 規則, 教训, 教訓,
        对策, 対策, 改进, 改进措施, 修复, 修复方案, 修正, 避免, 避免方法, 以后, 以后怎么做, 下次,
        应该怎么做, ルール, 再発防止, 再発防止策""",
}
# Any bullet or emphasis, a few words, and then a colon, the end of the emphasis, or the end of the line.
_LABELLED = re.compile(
    r"[\W\d_]*+([^\W\d_][^:：*_】\]]{0,24}+)(?:[*_\]]*+\s*+[:：]|[*_\]]++\s|】|[*_\]]*+$)[*_]*+(.*)"
)


def _parts_by_label() -> dict[str, str]:
    parts = {}
    for part, labels in _LESSON_LABELS.items():
        for label in labels.split(","):
            parts[label.strip()] = part
    return parts


_PART_OF_LABEL = _parts_by_label()


class Entry(NamedTuple):
    """One note of a file, with its place in the outline."""

    lines: list[Line]
    headings: tuple[Line, ...]
    """The headings above it, outermost first."""
    date: str | None
    time: str | None
    file: MemoryFile
    id: str = ""
    """Set by `with_ids`."""
    sections: tuple[Section, ...] = ()
    """The sections above it, outermost first, labels included."""

    @property
    def start(self) -> int:
        return self.lines[0].start

    @property
    def end(self) -> int:
        return self.lines[-1].end

    @property
    def number(self) -> int:
        """The number of its first line."""
        return self.lines[0].number

    @property
    def titles(self) -> tuple[Line, ...]:
        """The headings and the label above it, outermost first."""
        return tuple(section.title for section in self.sections)

    @property
    def text(self) -> str:
        return "\n".join([line.text for line in self.lines]).rstrip()

    @property
    def tags(self) -> Tags:
        return read_tags(self.text)

    @property
    def kind(self) -> str:
        """The kind in its tag, or else the one that goes with its file or its headings."""
        kind = self.tags.kind or self.file.policy.entry_kind
        if kind != "other":
            return kind
        place = " ".join([*self.file.name.split("/")[-2:], *(heading.text for heading in self.headings)])
        return "decision" if re.search(_DECISIONS, place.lower()) else kind


class Label(NamedTuple):
    """The words that say which part of a lesson a line gives, such as "Why:"."""

    part: str
    """One of "problem", "cause" and "remedy"."""
    name: str
    """The label's own words, in lower case."""
    rest: str
    """What follows it on the line."""


def entries_of(file: MemoryFile, outline: Outline) -> list[Entry]:
    """Return the entries of a file's outline, without ids. A template's own lines are not entries."""
    # A heading is only a title if something stands under it. Otherwise it may itself be the note.
    titles = {
        section.start: section.head for section in outline.sections if section.level and section.children
    }
    entries = []
    for lines, block, sections in _candidates(file, outline):
        head = titles.get(lines[0].start)
        if (head and len(lines) <= len(head.lines)) or _is_filler(lines):
            continue
        headings = block.titles[:-1] if sections and sections[-1].is_label else block.titles
        entries.append(Entry(lines, headings, block.date or file.date, block.time, file, "", sections))
    return entries


def read_entries(file: MemoryFile, lines: list[Line]) -> list[Entry]:
    """Return the entries among some of an outline's lines, such as those that an agent is given."""
    return entries_of(file, outline_of(lines))


def with_ids(entries: list[Entry]) -> list[Entry]:
    """Give each entry the id in its tag or, if it was written by hand, one made from its file and text.

    Entries that would share an id get ids made from their headings too, so none can pass for another.
    People and agents have stored these ids, so the way that they are made must not change.
    """
    all_tags = [entry.tags for entry in entries]
    ids = [
        tags.id or _make_id(entry.file.name, tags.body) for entry, tags in zip(entries, all_tags, strict=True)
    ]
    counts = Counter(ids)
    seen: Counter[tuple[str, ...]] = Counter()
    identified = []
    for entry, tags, entry_id in zip(entries, all_tags, ids, strict=True):
        if counts[entry_id] > 1:
            headings = [] if tags.id else [heading.text for heading in entry.headings]
            place = (entry_id, *headings)
            seen[place] += 1
            if not tags.id or seen[place] > 1:  # The first entry with a tag's id keeps it.
                entry_id = _make_id(*place, str(seen[place]))
        identified.append(
            Entry(entry.lines, entry.headings, entry.date, entry.time, entry.file, entry_id, entry.sections)
        )
    return identified


def is_newest_first(entries: list[Entry]) -> bool:
    """Return whether the entries mostly run from new to old, going by their days or else by their times."""
    stamps = [(entry.date, entry.time) for entry in entries if entry.date]
    steps_back = sum(_step_back(date, next_date) for (date, _), (next_date, _) in pairwise(stamps))
    if steps_back == 0:
        for (date, time), (next_date, next_time) in pairwise(stamps):
            if time and next_time:
                steps_back += _step_back(f"{date} {time}", f"{next_date} {next_time}")
    return steps_back > 0


def newest_first(entries: list[Entry], today: str) -> list[Entry]:
    """Return the entries by age, whichever way the file runs.

    One with no date is as old as the one before it, and one dated after `today` counts as the oldest.
    """
    past = [entry for entry in entries if (entry.date or "") <= today]
    future = [entry for entry in entries if (entry.date or "") > today]
    if is_newest_first(past):
        past.reverse()
    dated = []
    date = ""
    for entry in past:
        date = entry.date or date
        dated.append((date, entry))
    dated.sort(key=lambda pair: pair[0])
    return [entry for _, entry in reversed(dated)] + future


def label_of(line: Line) -> Label | None:
    """Return the lesson label that a line begins with. A heading must be nothing but the label."""
    match = _LABELLED.match(line.text) if line.syntax in PROSE else None
    if match is None:
        return None
    name = match[1].strip().lower()
    rest = match[2].strip()
    if name not in _PART_OF_LABEL or (line.syntax == "heading" and rest):
        return None
    return Label(_PART_OF_LABEL[name], name, rest)


def split_lessons(lines: list[Line]) -> Iterator[list[Line]]:
    """Split a file of lessons at each heading that is not a label, and where a label begins another."""
    lesson: list[Line] = []
    labels_seen: set[str] = set()
    for line in lines:
        label = label_of(line)
        if label:
            # "Error:" under "Problem:" is detail, but a second "Problem:" is another lesson.
            begins_lesson = label.part == "problem" and label.name in labels_seen
        else:
            begins_lesson = line.syntax == "heading"
        if begins_lesson and lesson and not line.indent:
            yield lesson
            lesson = []
            labels_seen = set()
        lesson.append(line)
        if label:
            labels_seen.add(label.name)
    if lesson:
        yield lesson


def _candidates(
    file: MemoryFile, outline: Outline
) -> Iterator[tuple[list[Line], Block, tuple[Section, ...]]]:
    """Yield the lines of each possible entry, with the block that they begin in and the sections above."""
    if not file.policy.holds_lessons:
        for block, sections in outline.walk():
            yield block.lines, block, sections
        return
    sections_over = {block.start: sections for block, sections in outline.walk()}
    for lesson in split_lessons(outline.lines):
        lesson = without_blank_ends(lesson)
        if not lesson:
            continue
        parts = [lesson]
        if _is_filler(lesson) or _is_list_of_lessons(lesson):
            parts = _split_at(lesson, sections_over)
        for lines in parts:
            block = outline.block_at(lines[0])
            yield lines, block, sections_over[block.start]


def _split_at(lines: list[Line], starts: Container[int]) -> list[list[Line]]:
    """Split lines before each one whose offset is in `starts`."""
    parts = [[lines[0]]]
    for line in lines[1:]:
        if line.start in starts:
            parts.append([])
        parts[-1].append(line)
    return [without_blank_ends(part) for part in parts]


def without_blank_ends(lines: list[Line]) -> list[Line]:
    """Return the lines from the first that is not blank to the last."""
    written = [index for index, line in enumerate(lines) if line.syntax != "blank"]
    return lines[written[0] : written[-1] + 1] if written else []


def _is_list_of_lessons(lines: list[Line]) -> bool:
    """Return whether each item is a lesson: under the title of the file, or in a long or tagged list."""
    items = [line for line in lines if line.syntax == "item" and not line.indent]
    if any(line.raw.startswith(b"[replaced by #", len("- ")) for line in items):
        return True
    if lines[0].level >= 2 and len(items) <= _MAX_ITEMS_IN_A_LESSON:
        return False
    labelled = [(line, label) for line in lines if (label := label_of(line))]
    if len(items) > _MAX_ITEMS_IN_A_LESSON:  # "# Lessons learned" over a long list is only its title.
        return all(line.syntax == "heading" and label.part == "remedy" for line, label in labelled)
    return not labelled


def _is_filler(lines: list[Line]) -> bool:
    """Return whether the lines hold nothing but dividers and a template's own text."""
    for line in lines:
        if line.raw.strip(b"-*_= \t\r\n") and not is_boilerplate(line.text.strip()):
            return False
    return True


def _make_id(*parts: str) -> str:
    return key_of(*parts)[:_ID_LENGTH]


def _step_back(above: str, below: str) -> int:
    """Return 1 if time goes back from one date to the next, -1 if it goes on, and else 0."""
    if above == below:
        return 0
    return 1 if above > below else -1
