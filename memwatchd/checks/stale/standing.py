"""This module finds standing entries that have a last day, or that contradict one another."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memwatchd.base.findings import key_of
from memwatchd.checks.stale.present import SENTENCE_END
from memwatchd.memory.document import Document
from memwatchd.memory.tags import read_tags
from memwatchd.project.instruction_files import EVERYWHERE
from memwatchd.project.listing import MemoryFile
from memwatchd.project.roles import SERIES
from memwatchd.text.dates import MONTH_NAME, find_date
from memwatchd.text.markdown import Line

_DAY = (
    r"20\d\d ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?(?: ?[日号])?"
    rf"|(?:{MONTH_NAME}\.? \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? (?:of )?{MONTH_NAME}),? 20\d\d"
)
_LAST_DAY = (
    r"(?i)(?:\b(?:until|till|(?:valid|applies|effective|frozen|in effect) (?:through|thru|to)|expires(?: on)?"
    r"|valid[-_]until)|有效期[至到]|直[到至]|截止[到至]|暂停[到至]|冻结[到至])"
    rf"[:：*` ]*+(?:\w+day,? )?({_DAY})"
    rf"|({_DAY})[*` ]*+[之以]?前[，, ]?(?:不要|不得|不能|不准|禁止|请勿|别|暂)"
)
_SIGN_OF_A_LAST_DAY = "til|valid|applies|effect|frozen|expires|到|至|前"  # It is much quicker to look for.
_LAST_DAY_FIELD = r"(?i)\s*+(?:expir(?:es|y)(?:[-_ ](?:on|at))?|valid[-_ ]?(?:until|through)) *+[:=]"
# It tells what happened, or what holds after that day.
_OUTLIVES_ITS_DAY = (
    r"(?i)\b(?:was|were|had|did|didn't|ran|took|went|kept|used|stayed|lasted|remained|worked|lived|from|since"
    r"|up until|then|after(?:wards?)?|thereafter|now|e\.g|example)\b"
    r"|曾|当时|一直|之后|以后|此后|才|了|例如"
)

_NUMBER = r"v?\d++(?:[.:]\d++|(?!))*+[a-z%]{0,3}"
_VALUE = rf"{_NUMBER}|`[^`]++`|[A-Z][\w+#-]*+(?: {_NUMBER})?|npm|pnpm|yarn|bun|true|false|enabled|disabled"
# These words give a thing its one value. "Supports 3.11" and "needs `jq`" leave room for others.
_SETTING = (
    r"(?a)(?:\b(?i:is|are|is set to|defaults to|port|version|expires? (?:in|after)|times out after|lasts?"
    rf"|at most|up to|limited to|pinned to)|[为是]|端口|版本) ?({_VALUE})(?![\w/-])"
    rf"|[:：=] ?({_NUMBER})(?: ?[^\W\d]++)?$"
    rf"|\b(?:runs?|listens?) on ({_NUMBER}|[A-Z][a-z]++ {_NUMBER})$"
)
_ALWAYS = r"\b(?:always|must(?! not| never))\b|总是|始终|必须|一律|务必"
_NEVER = r"\b(?:never|must not|must never|do not|don['’]t)\b|永远不要|绝不|不要|禁止|不得|从不"
_GENERAL_TITLE = (
    r"(?i)\W*+(?:(?:key|project|general|important) )?(?:facts|notes|memory|rules|conventions|preferences"
    r"|decisions|instructions|事实|笔记|记忆|规则|约定|偏好|决策)\W*+"
)
_WORD = r"[\u3040-\u9fff]{1,2}|[^\W\d_]{2,}+"
_LONGEST_STATEMENT = 200
_FEWEST_WORDS = 2


Place = tuple[str, int]
"""A file's name, and the number of a line."""


class LastDay(NamedTuple):
    """This is a line that holds only until a day."""

    line: int
    day: str
    quote: str


class Statement(NamedTuple):
    """This is an entry of one line that gives something a value, or says "always" or "never"."""

    line: int
    frame: str
    """It stands for the sentence without its value, and for the place where the sentence applies."""
    value: str
    quote: str


def last_days_in(lines: list[Line]) -> list[LastDay]:
    """Return the lines that name their own last day. One that names a later day too may hold until that."""
    found = []
    for line in lines:
        if b"20" not in line.raw or not re.search(_SIGN_OF_A_LAST_DAY, line.text.lower()):
            continue
        body = read_tags(line.text).body
        for sentence in re.split(SENTENCE_END, body):
            match = re.search(_LAST_DAY, sentence)
            day = match and find_date(match[1] or match[2])
            if not day or re.search(_OUTLIVES_ITS_DAY, sentence):
                continue
            if all((find_date(other) or "") <= day for other in re.findall(f"(?i){_DAY}", body)):
                found.append(LastDay(line.number, day, sentence.strip()))
                break
    return found


def last_day_of_note(document: Document, lines: list[Line]) -> list[LastDay]:
    """Return the last day in a note's front matter, at the first line that an agent is given."""
    first = next((line for line in lines if not line.level), None)
    for field in document.agent_outline.front_matter:
        day = find_date(field.text) if re.match(_LAST_DAY_FIELD, field.text) else None
        if first and day:
            return [LastDay(first.number, day, field.text.strip())]
    return []


def statements_in(document: Document, lines: Iterable[Line]) -> list[Statement]:
    """Return what those of these lines state that are whole entries."""
    outline = document.agent_outline
    statements = []
    for line in lines:
        if line.syntax not in ("item", "text") or len(line.raw) > _LONGEST_STATEMENT * 3:
            continue
        block = outline.block_at(line)
        if len(block.lines) > 1:
            continue
        body = read_tags(line.text).body.strip()
        for frame, value in _frames_of(body):
            key = key_of(frame, *_scope(document, block.titles))
            statements.append(Statement(line.number, key, value, body))
    return statements


def _frames_of(body: str) -> Iterator[tuple[str, str]]:
    """Yield a sentence with a gap for each of its values, and the value."""
    sentence = " ".join(body.replace("**", "").split()).rstrip(".。!！")
    if len(sentence) > _LONGEST_STATEMENT or sentence.startswith("["):
        return
    lowered = sentence.lower()
    for pattern, value in ((_NEVER, "never"), (_ALWAYS, "always")):
        frame, count = re.subn(pattern, "\0", lowered)
        if count == 1 and len(re.findall(_WORD, frame)) >= _FEWEST_WORDS:
            yield frame, value
            break
    for match in re.finditer(_SETTING, sentence):
        start, end = match.span(match.lastindex or 0)
        if len(re.findall(_WORD, sentence[:start])) >= _FEWEST_WORDS:
            yield f"{sentence[:start]}\1{sentence[end:]}".lower(), sentence[start:end].strip("`").lower()


def _scope(document: Document, titles: tuple[Line, ...]) -> list[str]:
    """Return what narrows an entry: "Port: 80" may be true under one title, and not under another."""
    file = document.file
    scope = [title.text.strip("# ").lower() for title in titles if title.number > 1 or title.level != 1]
    scope = [name for name in scope if not re.fullmatch(_GENERAL_TITLE, name)]
    if not speaks_for_project(file):
        scope.append(file.name)
    return scope


def speaks_for_project(file: MemoryFile) -> bool:
    """Tell whether a file is about the whole project, and not about one topic or one folder."""
    return file.scopes == EVERYWHERE and (file.policy.holds_instructions or file.tier != SERIES)


def contradictions(statements: dict[str, list[Statement]]) -> dict[Place, Place]:
    """Return, for the file and line of each statement that another contradicts, those of the other.

    A sentence that comes with three or more values is a list.
    """
    by_frame: dict[str, dict[str, list[Place]]] = defaultdict(lambda: defaultdict(list))
    for name, of_file in statements.items():
        for statement in of_file:
            by_frame[statement.frame][statement.value].append((name, statement.line))
    found = {}
    for places in by_frame.values():
        if len(places) == 2:
            one, other = places.values()
            found.update(dict.fromkeys(one, other[0]))
            found.update(dict.fromkeys(other, one[0]))
    return found
