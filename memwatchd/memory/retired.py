"""Read and write the mark by which `tidy` retires text where it stands.

    - [retired 2026-03-04: shipped in 3f2a9c1] Add CSV export.       one entry, or a label with its list
    | [retired 2026-03-04: moved to Fly] Host | Heroku |             one row

    ## Next steps
    > [retired 2026-03-04: all of these shipped]                     the rest of the section, or of the file

What is added under the second kind later, with a date of its own, is not retired.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwatchd.memory.outline import Block, Outline, Section
from memwatchd.memory.tags import read_tags
from memwatchd.text.markdown import CODE, Line

MARK = re.compile(r"\[retired (\d{4}-\d\d-\d\d): ([^\[\]\n]*+)\] ?")


class Retirement(NamedTuple):
    """Holds one mark, and the lines that it covers."""

    lines: list[Line]
    day: str
    why: str


def write_mark(day: str, why: str) -> str:
    """Return the mark for a reason, which is put on one line and can end neither the mark nor a cell."""
    words = " ".join(why.split()).replace("[", "(").replace("]", ")").replace("<!--", "<!-")
    words = words.replace("|", "/")
    return f"[retired {day}: {words}]"


def read_retirements(outline: Outline) -> list[Retirement]:
    """Return each of a file's marks, in the file's order."""
    if not any(b"[retired " in line.raw for line in outline.lines):
        return []
    retirements = []
    labels = {section.start: section for section in outline.sections if section.is_label}
    for block, sections in outline.walk():
        first = block.lines[0]
        for row in block.lines:
            if row.syntax == "table" and (mark := MARK.match(row.text.lstrip("| \t"))):
                retirements.append(Retirement([row], mark[1], mark[2]))
        if b"[retired " not in first.raw or first.syntax in (*CODE, "front", "heading", "table"):
            continue
        if first.syntax == "quote":
            mark = MARK.fullmatch(first.text.strip("> \t"))
            lines = _under_banner(outline, block, sections, mark[1]) if mark else []
        else:
            mark = MARK.match(read_tags(first.text).body)
            lines = labels.get(block.start, block).lines
        if mark:
            retirements.append(Retirement(lines, mark[1], mark[2]))
    return retirements


def retired_lines(outline: Outline) -> set[int]:
    """Return the offsets of the lines that a mark covers."""
    return {line.start for retirement in read_retirements(outline) for line in retirement.lines}


def _under_banner(outline: Outline, banner: Block, above: tuple[Section, ...], day: str) -> list[Line]:
    """Return the lines that a quoted mark covers, with its heading if it covers all that is under that."""
    section = above[-1] if above else outline.root
    later = {line.start for each in _added_since(section, day) for line in each.lines}
    is_whole = section.children[0] == banner and not later
    start = section.start if is_whole else banner.start
    return [line for line in section.lines if line.start >= start and line.start not in later]


def _added_since(section: Section, day: str) -> Iterator[Block | Section]:
    """Yield each part of a section that has a date of its own, which is that day or a later one."""
    for child in section.children:
        first = child.lines[0]
        if (child.date or "") >= day and (child.date != section.date or read_tags(first.text).kind):
            yield child
        elif isinstance(child, Section):
            yield from _added_since(child, day)
