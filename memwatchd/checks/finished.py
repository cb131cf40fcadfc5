"""This module tells which parts of a handoff can go to the archive: the finished and the older ones.

The archive is neither briefed nor recalled, so whatever may still bind the agent stays, with its headings.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

from memwatchd.memory.document import Document
from memwatchd.memory.marks import Marks, read_marks
from memwatchd.memory.outline import Block, Outline, Section
from memwatchd.memory.rules import may_hold_rules
from memwatchd.text.dates import find_date
from memwatchd.text.edits import Edit
from memwatchd.text.markdown import CODE

LASTING_TITLE = (
    r"(?i)\b(?:never|do not|don['’]t|must not|not to)(?: be| ever)? "
    r"(?:revert|undo|roll ?back|regress|remove|delete|change|touch|break)"
    r"|(?:不[能要可得]|禁止|严禁|切勿|勿|别)[被再]?(?:回退|回滚|撤销|还原|删除?|修?改|动)"
)
"""A pattern for a title such as "Never revert"."""

_STANDING_TITLE = (
    r"(?i)\b(?:rules?|conventions?|constraints?|decisions?|gotchas?|pitfalls?|lessons?|learnings|preferences?"
    r"|legend|warnings?|key facts|important|never|always)\b"
    r"|规则|规范|约[束定]|决[策定]|教训|踩坑|偏好|注意|禁止|边界"
)
_OPEN_TITLE = (
    r"(?i)\b(?:next|to[- ]?dos?|open|pending|block(?:ed|ers?|ing)|waiting|remaining|left|deferred|backlog"
    r"|follow[- ]ups?|known|unresolved|in progress|current|active|start here|not|partly|partially|needs?)\b"
    r"|待|下一步|后续|遗留|未|阻塞|已知|进行中|当前|部分"
)
_FINISHED_TITLE = (
    r"(?i)^[\W\d]*+(?:(?:recently|previously|work|tasks?) )?(?:done|completed|finished|shipped"
    r"|accomplished)\b(?! (?:when|means|criteria|if)\b)"
    r"|^\W*+what (?:was done|we did|got done|shipped)"
    r"|^\W*+(?:(?:previous|earlier|past|older) (?:sessions?|work|handoffs?)|(?:session )?history)\W*+$"
    r"|^\W*+changelog\W*+$|^\W*+(?:本[轮次])?已完成|历史\w{0,4}记录"
)
_SESSION_NUMBER = r"(?i)^\W*+(?:session|第) ?#?(\d{1,4})(?![-/.]?\d)(?:\b| ?[次轮])"
_TICKED = r"[\d.*+)-]++ ++(?:\[[xX]\]|~~[^~]++~~\W*+$)"
_STILL_BINDS = (
    r"(?m)^[\s\d.*+)-]*+\[[^xX]\]|\b(?:TODO|BLOCKED|NEVER|ALWAYS|MUST|DO NOT)\b|(?i:\bmust n(?:ot|ever)\b"
    r"|(?:^|[.;:!—–*(] ?+|- )[ *_]*+(?:never|do not|don['’]t|always)\b| high(?: #\w++)?\])"
    r"|禁止|严禁|切勿|请勿|不要|不得|不准|务必"
)


def archiving_edits(document: Document) -> list[Edit]:
    """Return the edits that remove a handoff's finished and older blocks, and the headings left empty."""
    outline = document.outline
    leaving = {block.start for block in _leaving(outline, outline.root, read_marks(outline), is_over=False)}
    # A file that would be left with only a title has been misread, or is for a person to replace.
    if len(outline.blocks) - len(leaving) < 2:
        return []
    next_start = dict(pairwise([*(block.start for block in outline.blocks), len(document.text)]))
    edits = []
    kept_until = 0
    for is_leaving, group in groupby(outline.blocks, key=lambda block: block.start in leaving):
        run = list(group)
        if is_leaving:
            # With no blank line before it, those after it stay: they may be all that ends a list.
            end = run[-1].end if run[0].start == kept_until else next_start[run[-1].start]
            edits.append(Edit(run[0].start, end, b"", sure=False))
        kept_until = run[-1].end
    return edits


def _leaving(outline: Outline, section: Section, marks: Marks, *, is_over: bool) -> Iterator[Block]:
    """Yield the blocks under a section that can go. With `is_over`, a title above has closed all of it."""
    older = _older_children(section)
    for child in section.children:
        if isinstance(child, Block):
            is_done = is_over or marks.is_retired(child.lines[0]) or re.match(_TICKED, child.lines[0].text)
            if is_done and not _must_stay(outline, child, marks):
                yield child
        elif not _stands(child, marks):
            is_past = is_over or child.start in older or marks.is_retired(child.title)
            is_past = is_past or bool(re.search(_FINISHED_TITLE, child.name))
            # What an old day left open may be open still.
            if re.search(_OPEN_TITLE, child.name) and not marks.is_retired(child.title):
                is_past = child.start in older and _has_newer_namesake(child, section)
            blocks = list(_leaving(outline, child, marks, is_over=is_past))
            yield from blocks
            if is_past and len(blocks) == _count_blocks(child) and not _must_stay(outline, child.head, marks):
                yield child.head


def _stands(section: Section, marks: Marks) -> bool:
    """Tell whether a section holds rules or decisions, which outlast the day on which they were written."""
    if re.search(LASTING_TITLE, section.name):
        return True
    return not marks.is_retired(section.title) and re.search(_STANDING_TITLE, section.name) is not None


def _must_stay(outline: Outline, block: Block, marks: Marks) -> bool:
    """Tell whether a block has an open task, an order or a rule, or cannot be cut out by itself."""
    if block.syntax == "front" or any(line.start in marks.always for line in block.lines):
        return True
    raw = b"".join(line.raw for line in block.lines)
    if b"<!--" in raw or b"-->" in raw or outline.is_commented(block.lines[0]) or may_hold_rules(raw):
        return True
    prose = "\n".join(line.text for line in block.lines if line.syntax not in CODE)
    return re.search(_STILL_BINDS, prose) is not None


def _older_children(section: Section) -> set[int]:
    """Return the offsets of a section's subsections that have a later day or session beside them."""
    today = time.strftime("%Y-%m-%d")
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for child in section.children:
        if not isinstance(child, Section) or child.is_label:
            continue
        if number := re.search(_SESSION_NUMBER, child.name):
            series["sessions"][child.start] = number[1].zfill(4)
        elif child.date and child.date <= today and (child.date != section.date or find_date(child.name)):
            series["days"][child.start] = child.date
    older: set[int] = set()
    for places in series.values():
        newest = max(places.values())
        older.update(start for start, place in places.items() if place < newest)
    return older


def _has_newer_namesake(section: Section, parent: Section) -> bool:
    """Tell whether a later section has the same title but for its numbers, as each "Current state" has."""
    words = re.sub(r"[\W\d]", "", section.name)
    return any(
        (other.date or "") > (section.date or "") and re.sub(r"[\W\d]", "", other.name) == words
        for other in parent.children
        if isinstance(other, Section)
    )


def _count_blocks(section: Section) -> int:
    """Return how many blocks stand under a section, the heads of its subsections included."""
    return sum(1 + _count_blocks(child) if isinstance(child, Section) else 1 for child in section.children)
