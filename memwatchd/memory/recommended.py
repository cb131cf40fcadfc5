"""Find the commands that an entry recommends, which its own rules must never deny.

- **Instead**: use `uv pip install`
- Never run: `npm install`; `pnpm install` is what we use
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile

from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, label_of
from memwatchd.memory.rules import CODE, PRAISE, is_current, may_hold_rules
from memwatchd.text.markdown import PROSE, Line
from memwatchd.text.shell import Command, commands_in

_MAX_NEIGHBOURS = 6
_MAX_LINE = 2000
_CLAUSE_END = r"[.;!?](?:\s|$)|[:,(—：，；。（]"
_ADVISING = r"(?i)(?:\b(?:use|run|prefer|with|via|through|instead|try)|用|运行|执行|改为|改成|→|->)\W*$"
_NOT_ADVISING = (
    r"(?i)\b(?:not|no|never|avoid|stop|of|than|ask|let|tell|before|after|without|ran|was|had|user|person)\b"
    r"|n['’]t\b|[不别勿禁让前了]"
)
_ANOTHER = r"(?i)\W*(?:or|and|then|或者?|和)?\W*"
_PLACEHOLDER = r"\s(?:<[^<>]*+>|\.\.\.|…)(?!\S)"


def lines_of_lesson(document: Document, entry: Entry) -> list[Line]:
    """Return the lines that explain an entry's rule.

    Where each item of a lesson is an entry, the remedy is in the labelled items beside the rule's own.
    """
    if entry.lines[0].syntax == "heading" or entry.tags.kind:
        return entry.lines

    def is_same_lesson(other: Entry) -> bool:
        first = other.lines[0]
        is_labelled = bool(label_of(first)) or may_hold_rules(first.raw)
        return is_labelled and other.headings == entry.headings and is_current(other)

    at = bisect_left(document.entries, entry.start, key=lambda other: other.start)
    before = document.entries[max(0, at - _MAX_NEIGHBOURS) : at]
    after = document.entries[at + 1 : at + 1 + _MAX_NEIGHBOURS]
    above = list(takewhile(is_same_lesson, reversed(before)))
    lines = list(entry.headings[-1:])
    for part in (*reversed(above), entry, *takewhile(is_same_lesson, after)):
        lines += part.lines
    return lines


def recommended_commands(lines: list[Line]) -> Iterator[tuple[Line, Command]]:
    """Yield each command that the lines plainly say to use, with its line."""
    for line in lines:
        if line.syntax not in PROSE or b"`" not in line.raw:
            continue
        label = label_of(line)
        if label and label.part != "remedy":
            continue
        text = label.rest if label else line.text
        for code in recommended_in(text[:_MAX_LINE], is_labelled=bool(label)):
            for command in commands_in(re.sub(_PLACEHOLDER, "", code), powershell=False):
                yield line, command


def recommended_in(text: str, *, is_labelled: bool = False) -> Iterator[str]:
    """Yield the pieces of code that a text says to use. After a label such as "Instead", the first is one."""
    is_advice = is_labelled
    position = 0
    for match in re.finditer(CODE, text):
        before = text[position : match.start()]
        position = match.end()
        if re.match(PRAISE, text[position:]):
            is_advice = True
        elif not re.fullmatch(_ANOTHER, before) or "→" in before:
            clause = re.split(_CLAUSE_END, before.rstrip(":： *"))[-1]
            is_advice = bool(re.search(_ADVISING, clause)) and not re.search(_NOT_ADVISING, clause)
        if is_advice:
            yield match["code"].strip()
