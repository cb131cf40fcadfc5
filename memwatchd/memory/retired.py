"""Read and write the mark by which `tidy` retires text where it stands.

    - [retired 2026-03-04: shipped in 3f2a9c1] Add CSV export.       one entry, or a label with its list
    | [retired 2026-03-04: moved to Fly] Host | Heroku |             one row

    ## Next steps
    > [retired 2026-03-04: shipped] <!-- covers 9f3c1a 07be42 -->    the rest of the section, or of the file

The comment lists a hash of each block that was judged, and the mark covers no other. So whatever is added or
reworded there later is current, whether a person, an agent or a merge put it there. A quoted mark that has no
list, as a person may write it, covers all that has no date of its own from that day on.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from memwatchd.base.findings import key_of
from memwatchd.memory.outline import Block, Outline, Section
from memwatchd.memory.tags import read_tags
from memwatchd.text.markdown import CODE, Line
from memwatchd.text.secrets import mask

MARK = re.compile(r"\[retired (\d{4}-\d\d-\d\d): ([^\[\]\n]*+)\] ?(?:<!-- covers([ \w]*+)--> ?)?")

# Another verdict adds a mark, and a formatter changes bullets, numbers, emphasis and spaces.
_NOT_WORDING = rf"(?m){MARK.pattern}|\[replaced by #\w++\]|^\d++[.)] |[\s*_+=|>\\\ufeff-]"
_HASH_LENGTH = 6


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


def write_coverage(outline: Outline, lines: list[Line]) -> str:
    """Return the comment that follows a mark, and limits it to these lines of an outline."""
    if len(lines) == 1 and lines[0].syntax in ("item", "table"):  # Nothing can join it by accident.
        return ""
    blocks = {block.start: block for block in map(outline.block_at, lines)}
    hashes = filter(None, (_hash_of(_text_of(block)) for block in blocks.values()))
    return f" <!-- covers {' '.join(hashes)} -->"


def read_retirements(outline: Outline) -> list[Retirement]:
    """Return each of a file's marks that covers anything, in the file's order."""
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
            mark = MARK.fullmatch(first.text.lstrip("> \t").rstrip())
            lines = _under_banner(sections[-1] if sections else outline.root, block, mark) if mark else []
        else:
            mark = MARK.match(read_tags(first.text).body)
            lines = _marked_in_line(labels.get(block.start, block), mark) if mark else []
        if mark and lines:
            retirements.append(Retirement(lines, mark[1], mark[2]))
    return retirements


def retired_lines(outline: Outline) -> set[int]:
    """Return the offsets of the lines that a mark covers."""
    return {line.start for retirement in read_retirements(outline) for line in retirement.lines}


def _marked_in_line(part: Block | Section, mark: re.Match[str]) -> list[Line]:
    """Return the lines that a mark covers of the block, or the label with its list, that it opens."""
    if mark[3] is None:
        return part.lines
    return _without(part.lines, _current_blocks([part], _is_unlisted(mark[3])))


def _under_banner(section: Section, banner: Block, mark: re.Match[str]) -> list[Line]:
    """Return the lines that a quoted mark covers, with its heading if it covers all that is under that."""

    def is_dated_later(block: Block) -> bool:
        has_own_date = block.date != section.date or read_tags(block.lines[0].text).kind is not None
        return has_own_date and (block.date or "") >= mark[1]

    below = [child for child in section.children if child.start >= banner.start]
    current = _current_blocks(below, is_dated_later if mark[3] is None else _is_unlisted(mark[3]))
    is_whole = section.children[0] == banner and not current
    start = section.start if is_whole else banner.start
    return _without([line for line in section.lines if line.start >= start], current)


def _is_unlisted(hashes: str) -> Callable[[Block], bool]:
    """Return a test of whether a block is missing from a mark's list. Each hash serves for one block."""
    unused = Counter(hashes.split())

    def test(block: Block) -> bool:
        key = _hash_of(_text_of(block))
        if key and key not in unused:  # The list was made from masked text, so that it tells of no secret.
            key = _hash_of(mask(_text_of(block)))
        unused[key] -= 1
        return bool(key) and unused[key] < 0

    return test


def _current_blocks(parts: list[Block | Section], is_current: Callable[[Block], bool]) -> list[Block]:
    """Return the blocks that pass the test, and the heads of the sections that hold any."""
    blocks = []
    for part in parts:
        head = part.head if isinstance(part, Section) else part
        is_head_current = is_current(head)
        below = _current_blocks(part.children, is_current) if isinstance(part, Section) else []
        if is_head_current or below:
            blocks += [head, *below]
    return blocks


def _without(lines: list[Line], blocks: list[Block]) -> list[Line]:
    """Return the lines without these blocks, and without the blank lines after each."""
    starts = {line.start for block in blocks for line in block.lines}
    kept = []
    is_left_out = False
    for line in lines:
        if line.syntax != "blank":
            is_left_out = line.start in starts
        if not is_left_out:
            kept.append(line)
    return kept


def _text_of(block: Block) -> str:
    return "\n".join([line.text for line in block.lines])


def _hash_of(text: str) -> str:
    """Return a hash of a text's wording, or nothing if it has none. Marks hold these: never change it."""
    wording = re.sub(_NOT_WORDING, "", text)
    return key_of(wording)[:_HASH_LENGTH] if wording else ""
