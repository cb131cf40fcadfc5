"""Read what people mark on an entry, a section or a file: that it is retired, or how it is to be briefed.

    ## Queues (superseded)              retires a section, as does an opening line such as "> RESOLVED: ..."
    status: deprecated                  in front matter, retires the file
    <!-- memwatchd: always -->          or `never`, or `retired`

A word such as "resolved" is a mark only where it is set off from the sentence around it.
"""

import re
from typing import NamedTuple

from memwatchd.memory.outline import Block, Outline, Section
from memwatchd.memory.retired import MARK, retired_lines
from memwatchd.memory.tags import read_tags
from memwatchd.text.markdown import CODE, Line, outside_code

_RESOLVED = ("resolved", "已解决", "已解決", "解決済み")
_RETIRED = (
    *("superseded", "superceded", "deprecated", "historical", "obsolete", "outdated", "retired", "archived"),
    *("已废弃", "已弃用", "已过时", "已过期", "已作废", "已归档", "已失效", "已取代", "已被取代", "已廢棄"),
    *("历史记录", "历史存档", "历史快照", "廃止"),
    *_RESOLVED,
)
_TELLTALES = [word.encode() for word in (*_RETIRED, "replaced by", "replaced_by", "replaced-by")]
_WORD = "|".join(_RETIRED)
# What may follow the word in a mark: "Resolved issues", "superseded by", "RESOLVED 2026-03-04".
_SEQUEL = r"(?:issues?|items?|bugs?|blockers?|questions?|notes?|context|records?|snapshots?|的?问题|内容)"
_SET_OFF = (
    rf"(?:^[\W\d_]*+|[(\[（【—–:：,，;；|] *+[\W_]*+| - )({_WORD})(?: ?{_SEQUEL})?[*_` ]*+"
    r"(?:$|[^\w\s'/-]|- |\d|(?:by|on|as of|since)\b)"
)
_STATUS_FIELD = r"[\W_]*+(?:status|state|状态|狀態)[*_ ]*+[:：]"
_REPLACED_FIELD = r"\s*+(?:(?:superseded|replaced)[-_ ]?by|deprecated|archived|obsolete) *+[:=][ \"']*+(.*)"
_EMPTY_VALUES = ("", "false", "no", "null", "none", "~", "[]")
_ALL_BELOW = (
    rf"(?:everything|sections|content|entries|notes) below\b[\w ]{{0,20}}(?:{_WORD})|以下内容.?(?:{_WORD})"
)
_COMMENT = rb"(?i)<!--\s*+memwatchd:\s*+(always|never|retired)\b"
_OPENING_CHARACTERS = 200
_OPENING_LINES = 40  # Enough to get past front matter.


class Marks(NamedTuple):
    """Holds the offsets of the lines that each kind of mark covers."""

    always: set[int]
    never: set[int]
    retired: set[int]
    """Superseded, deprecated, historical, or replaced by a later entry."""
    resolved: set[int]
    """The problem is over, though what it taught may stand."""

    def is_retired(self, line: Line) -> bool:
        """Return whether a line is marked, in any way, as no longer current."""
        return line.start in self.retired or line.start in self.resolved


def read_marks(outline: Outline) -> Marks:
    """Return which lines of a file are marked. Of `always` and `never`, the narrower mark holds."""
    marks = Marks(set(), set(), set(), set())
    lowered = b"".join([line.raw for line in outline.lines]).lower()
    if present := [word for word in _TELLTALES if word in lowered]:
        suspects = {line.start for word in present for line in outline.lines if word in line.raw.lower()}
        for word, lines in _marked_in_words(outline, suspects):
            covered = marks.resolved if word in _RESOLVED else marks.retired
            covered.update(line.start for line in lines)
    if b"[retired " in lowered:
        marks.retired.update(retired_lines(outline))
    if b"memwatchd:" in lowered:
        for word, lines in sorted(_marked_in_comments(outline), key=lambda mark: -len(mark[1])):
            starts = {line.start for line in lines}
            if word != "retired":
                marks.always.difference_update(starts)
                marks.never.difference_update(starts)
            getattr(marks, word).update(starts)
    return marks


def _marked_in_words(outline: Outline, suspects: set[int]) -> list[tuple[str | None, list[Line]]]:
    """Return each word that retires something, with the lines that it covers.

    Only the lines whose offsets are among the `suspects` have such a word at all.
    """
    marked = [(_front_matter_mark(line), outline.lines) for line in outline.front_matter]
    for section in outline.sections:
        if section.title.start in suspects:
            marked.append((_mark_in(section.name, anywhere=True), section.lines))
    for section in (outline.root, *outline.sections):
        if not section.is_label and any(line.start in suspects for line in section.lines[:_OPENING_LINES]):
            marked.append((_opening_mark(section), section.lines))
    marked += _marked_blocks(outline, suspects)
    return [(word, lines) for word, lines in marked if word]


def _marked_blocks(outline: Outline, suspects: set[int]) -> list[tuple[str | None, list[Line]]]:
    """Return the marks by which a block retires itself, or all that follows it."""
    marked: list[tuple[str | None, list[Line]]] = []
    for block in outline.blocks:
        lines = [line for line in block.lines if line.start in suspects]
        if not lines:
            continue
        first = block.lines[0]
        if read_tags(first.text).replaced_by:
            marked.append(("superseded", block.lines))
        elif block.syntax in ("item", "text", "quote"):
            marked.append((_mark_in(first.text), block.lines))
        if block.syntax in ("text", "quote") and any(_retires_the_rest(line) for line in lines):
            marked.append(("superseded", [line for line in outline.lines if line.start >= block.end]))
            break
    return marked


def _retires_the_rest(line: Line) -> bool:
    text = line.text.lower()
    return ("below" in text or "以下" in text) and re.search(_ALL_BELOW, text) is not None


def _front_matter_mark(line: Line) -> str | None:
    text = line.text.lower()
    if field := re.match(_REPLACED_FIELD, text):
        return None if field[1].strip("\"' ") in _EMPTY_VALUES else "superseded"
    key, _separator, value = text.replace("=", ":").partition(":")
    return _mark_in(value) if key.strip() in ("status", "state", "description", "title") else None


def _opening_mark(section: Section) -> str | None:
    """Return the mark in a section's first paragraph or status field. An item speaks only of itself."""
    blocks = [child for child in section.children[:3] if isinstance(child, Block) and child.syntax != "front"]
    for block in blocks:
        for line in block.lines[:4]:
            if line.syntax not in CODE and re.match(_STATUS_FIELD, line.text.lower()):
                return _mark_in(line.text)
    if blocks and blocks[0].syntax in ("text", "quote") and not isinstance(section.children[0], Section):
        return _mark_in(blocks[0].lines[0].text)
    return None


def _mark_in(text: str, *, anywhere: bool = False) -> str | None:
    """Return the retiring word that opens a text or its status field or, in a title, stands `anywhere`."""
    if MARK.search(text):  # `retired_lines` knows how far such a mark reaches.
        return None
    text = text[:_OPENING_CHARACTERS].lower().strip()
    if not any(word in text for word in _RETIRED):
        return None
    if field := re.match(_STATUS_FIELD, text):
        text = text[field.end() :]
    match = re.search(_SET_OFF, text) if anywhere else re.match(_SET_OFF, text)
    return match[1] if match else None


def _marked_in_comments(outline: Outline) -> list[tuple[str, list[Line]]]:
    """Return the word of each of our comments, with the lines that it covers."""
    sections = {line.start: section for section in outline.sections for line in section.head.lines}
    written = [line for line in outline.lines if line.syntax not in ("blank", "front")]
    marked = []
    for index, line in enumerate(written):
        comment = None if line.syntax in CODE else re.search(_COMMENT, outside_code(line.raw))
        if comment is None:
            continue
        subject = _subject_of_comment(written, index)
        if subject is None:
            lines = outline.lines
        elif subject.start in sections:
            lines = sections[subject.start].lines
        else:
            lines = outline.block_at(subject).lines
        marked.append((comment[1].decode().lower(), lines))
    return marked


def _subject_of_comment(written: list[Line], index: int) -> Line | None:
    """Return a line of what the comment in the line at `index` is about, or None for the whole file."""
    line = written[index]
    if line.indent or not re.fullmatch(rb"<!--[^>]*+>\s*+", line.raw):
        return line
    if index == 0:
        return None
    above = written[index - 1]
    below = written[index + 1] if index + 1 < len(written) else None
    touches_above = above.end == line.start
    is_under_heading = above.syntax in ("heading", "underline")
    if below and below.start == line.end and not (is_under_heading and touches_above):
        return below
    return above if touches_above or is_under_heading or below is None else below
