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
from memwatchd.text.markdown import LEAD, Line
from memwatchd.text.shell import Command, commands_in

_MAX_NEIGHBOURS = 6
_MAX_LINE = 2000
_CLAUSE_END = r"[.;!?](?:\s|$)|[:,(—：，；。（]"
_ADVISING = r"(?i)(?:\b(?:use|run|prefer|with|via|through|instead|try)|用|运行|执行|改为|改成|→|->)\W*$"
_NOT_ADVISING = (
    r"(?i)\b(?:not|no|never|avoid|stop|of|than|ask|let|tell|before|after|without|ran|was|had|user|person)\b"
    r"|n['’]t\b|ed to\b|[不别勿禁让前了]"
)
_ANOTHER = r"(?i)\W*(?:or|and|then|或者?|和)?\W*"
_LEADING_VERB = r"(?i)^(?:(?:always )?(?:use|run) |改用|使用|运行|用)"
_END_OF_BARE_COMMAND = r"[.,;](?:\s|$)|[^ -~]| (?:\(|(?:instead|with|so|to|for|in|and|or|when|because)\b)"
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
    part = None
    is_below_label = False
    for line in lines:
        label = label_of(line)
        if label:
            part = label.part
            is_below_label = not label.rest
        elif line.syntax == "heading" or may_hold_rules(line.raw):
            part = None
        if part not in (None, "remedy") and (label or is_below_label or line.syntax != "item"):
            continue
        text = label.rest if label else re.sub(f"^{LEAD}", "", line.text)
        is_labelled = part == "remedy" and (label is not None or is_below_label)
        for script in _scripts_in(line, text[:_MAX_LINE], is_labelled=is_labelled):
            for command in commands_in(re.sub(_PLACEHOLDER, "", script), powershell=False):
                yield line, command


def _scripts_in(line: Line, text: str, *, is_labelled: bool) -> list[str]:
    """Return what one line says to run. Under a label such as "Instead", that needs no backticks."""
    if line.syntax in ("fence", "code"):
        return [text.removeprefix("$ ")] if is_labelled and "```" not in text else []
    if line.syntax not in ("item", "text"):
        return []
    if "`" in text or not is_labelled:
        return list(_recommended_in(text, is_labelled=is_labelled))
    without_verb = re.sub(_LEADING_VERB, "", text)
    return re.split(_END_OF_BARE_COMMAND, without_verb)[:1]


def _recommended_in(text: str, *, is_labelled: bool) -> Iterator[str]:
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
