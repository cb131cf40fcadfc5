"""Find the entries of `mistakes.md` that say what went wrong, but not what to do instead."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwatchd.text.markdown import PROSE, Line, read_lines

_LABELS = (
    r"(?P<remedy>(?:what to )?do instead|instead|(?:the )?(?:correct|right) \w+|correct(?:ion)?"
    r"|rules?|prevention|(?:suggested )?(?:fix|action)|solution|resolution|remedy|lessons?(?: learned)?"
    r"|takeaway|next time|do|how to (?:avoid|prevent|apply|fix)(?: it)?|going forward|workaround"
    r"|正[确確](?:做法|方式|方法)?|[预預]防(?:措施|方法)?|解[决決](?:方案|方法|办法)?|[规規][则則]|教[训訓]|[对對]策"
    r"|改[进進](?:措施)?|修[复復正](?:方案|方法)?|避免(?:方法)?|以后(?:怎么做)?|下次|应该怎么做|ルール|再発防止策?)"
    r"|(?P<problem>what went wrong|what happened|mistake|error|problem|issue|symptom|wrong|failure"
    r"|[错錯][误誤](?:做法|描述|内容|现象)?|[问問][题題](?:描述)?|[现現]象|失敗|ミス)"
    r"|(?P<cause>why(?: it happened)?|(?:root )?cause|reason|(?:根本|错误)?原因|根因)"
)
_LABELLED = (
    rf"(?i)(?:\W|\d|_)*+(?:{_LABELS})[*_】\]]*+\s*+(?:[:：]|$|(?<=[】\]*])\s|(?<=】))[*_]*+(?P<rest>.*)"
)
_REMEDY_IN_PROSE = (
    r"(?i)\b(?:instead,|next time|from now on|in future|should(?! have))"
    r"|(?:^|[.;] )(?:always|never|use|do not|don't)\b"
    r"|\b(?:fix|rule|prevention|solution|do instead)\**:"
    r"|正确做法|预防措施|解决[方办:：]|以后|下次|今后|务必|应改"
)


class _Label(NamedTuple):
    part: str
    """The problem, the cause or the remedy."""
    name: str
    rest: str


def _label_of(line: Line) -> _Label | None:
    """The label that a line begins with. A heading must be nothing but the label."""
    match = re.match(_LABELLED, line.text) if line.role in PROSE else None
    if match is None or (line.role == "heading" and match["rest"].strip()):
        return None
    part = next(part for part in ("problem", "cause", "remedy") if match[part])
    return _Label(part, match[part].lower(), match["rest"].strip())


def sections(lines: list[Line]) -> Iterator[list[Line]]:
    """Split `mistakes.md` into entries: at each title, and where a label says that another begins."""
    section: list[Line] = []
    names: set[str] = set()
    for line in lines:
        label = _label_of(line)
        # "Error:" under "Problem:" is detail, but a second "Problem:" is another entry.
        again = label and label.part == "problem" and label.name in names
        if section and (again or (line.role == "heading" and not label)):
            yield section
            section, names = [], set()
        section.append(line)
        if label:
            names.add(label.name)
    if section:
        yield section


def find_unfinished(data: bytes) -> Iterator[Line]:
    """The first line of each such entry. A file with no labels has none."""
    for section in sections(read_lines(data)):
        said, current = set(), None
        for line in section:
            text = "" if line.role == "heading" else line.text.strip()
            if label := _label_of(line):
                current, text = label.part, label.rest
            if text and current:
                said.add(current)
            if line.role in PROSE and re.search(_REMEDY_IN_PROSE, text):
                said.add("remedy")
        if said and "remedy" not in said:
            yield next(line for line in section if line.role != "blank")
