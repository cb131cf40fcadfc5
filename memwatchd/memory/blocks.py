"""Divide a file's lines into blocks: list items with what is nested in them, paragraphs and headings."""

import re
from collections.abc import Iterator
from itertools import takewhile

from memwatchd.memory.tags import read_tags
from memwatchd.text.dates import find_date
from memwatchd.text.markdown import Line, item_end

# A block's own date stands at its start. Further in, a date is what the block is about.
_OPENING_STAMP = re.compile(
    r"(?:\d{1,3}[.)] )?[\W_]{0,12}+(?:replaced by #\w++\W++)?(?:[A-Z][a-z]{2,8},? ){0,2}\d.{0,30}"
)
_TAG_REACH = 12  # Bytes, enough for a bullet and its indent.


def block_ranges(lines: list[Line]) -> Iterator[tuple[int, int, int]]:
    """Yield three indexes for each block: of its first line, just past its last, and of the next block."""
    written = [index for index, line in enumerate(lines) if line.syntax != "blank"]
    if not written:
        return
    first = written[0]
    end = first + 1
    has_list = False  # Only a tagged entry can take in the list that it leads up to.
    for index in written:
        if index < end:
            continue
        opening = lines[first]
        line = lines[index]
        after_blank = index > end
        if opening.syntax == "item" and line.indent > opening.indent:
            end = item_end(lines, index + 1, opening.indent)
        elif _continues(opening, line, after_blank):
            end = index + 1
        elif has_list and not after_blank and _is_untagged_item(line):
            end = item_end(lines, index + 1, line.indent)
        elif not has_list and is_tagged(opening) and _introduces(lines[first:end], line, after_blank):
            has_list = True
            end = item_end(lines, index + 1, line.indent)
        else:
            yield first, end, index
            first = index
            end = index + 1
            has_list = False
    yield first, end, len(lines)


def _continues(opening: Line, line: Line, after_blank: bool) -> bool:
    """Return whether `line` is more of the block that `opening` begins, leaving nested lines aside."""
    if opening.syntax == "front":
        return line.syntax == "front"
    if opening.syntax == "heading":
        return line.syntax == "underline" and line.start == opening.end
    if line.syntax in ("heading", "item"):
        return False
    if line.syntax in ("fence", "code"):  # Code belongs to the words that lead up to it.
        return True
    # Lines that a script or `echo` appends have no blank line between them, but each has its date.
    return not after_blank and opening.syntax != "item" and not find_date(opening_stamp(line))


def is_tagged(line: Line) -> bool:
    """Return whether a line begins an entry that `remember` wrote."""
    return (
        line.syntax != "heading" and b"[" in line.raw[:_TAG_REACH] and read_tags(line.text).kind is not None
    )


def _is_untagged_item(line: Line) -> bool:
    if line.syntax != "item":
        return False
    tags = read_tags(line.text)
    return not tags.kind and not tags.replaced_by


def _introduces(entry: list[Line], line: Line, after_blank: bool) -> bool:
    """Return whether `line` begins a list that a tagged entry leads up to, as "Left to do:" does."""
    if not _is_untagged_item(line):
        return False
    words = [entry[0], *takewhile(lambda line: line.syntax != "item", entry[1:])]
    ends_with_colon = words[-1].text.rstrip().endswith((":", "："))
    if after_blank:
        return ends_with_colon and len(words) == len(entry)
    return ends_with_colon or entry[0].syntax == "text"


def opening_stamp(line: Line) -> str:
    """Return the start of a line, if a date or a time may stand there."""
    match = _OPENING_STAMP.match(line.text)
    return match[0] if match else ""
