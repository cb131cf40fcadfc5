"""The same block again and again, in the same place. The briefing and recall give it once by themselves.

Equal text under different headings, such as each day's "Next steps", says different things.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.check import Check
from memwatchd.memory.document import Document
from memwatchd.text.blocks import heading_level
from memwatchd.text.dates import find_date
from memwatchd.text.edits import Edit
from memwatchd.text.markdown import Line

_BYTES_IF_THRICE = 80
_BYTES_IF_TWICE = 240
_LONG_LINE = 24

_Block = list[Line]


def _find(document: Document) -> Iterator[Finding]:
    for key, (first, second, *rest) in _copies(document).items():
        params, span = {"first": first[0].number, "count": 2 + len(rest)}, (second[0].start, second[-1].end)
        name = document.file.name
        yield Finding(name, second[0].number, "duplicate", "copies", params, key=key, span=span, remedy="")


def _mend(document: Document, finding: Finding) -> list[Edit]:
    return [Edit(copy[0].start, copy[-1].end, b"") for copy in _copies(document).get(finding.key, [])[1:]]


def _copies(document: Document) -> dict[str, list[_Block]]:
    counts = Counter(line.strip() for line in document.text.splitlines() if len(line) >= _LONG_LINE)
    repeated = {line for line, count in counts.items() if count > 1}
    if not repeated:  # The usual case, settled without reading the Markdown.
        return {}
    found: dict[str, list[_Block]] = {}
    pending: list[tuple[str, _Block]] = [("", document.text_lines)]
    for place, lines in pending:
        parts, alike = list(_parts(lines)), defaultdict[bytes, list[_Block]](list)
        for block in parts:
            if not repeated.isdisjoint([line.raw.strip() for line in block]):
                alike[b"\n".join(line.raw.rstrip() for line in block).strip()].append(block)
        titles = Counter([block[0].raw.strip() for block in parts])
        for text, blocks in alike.items():
            # A title that also stands over other text is a field of a record, which may well be equal.
            title = blocks[0][0]
            is_shared = titles[title.raw.strip()] > len(blocks)
            is_field = is_shared and not (_are_adjacent(blocks) or find_date(title.text))
            if not is_field and _is_worth_it(blocks):
                found[key_of("duplicate", place, text)] = blocks
            elif heading_level(title):
                pending += [(f"{place}\n{title.text}", block[1:]) for block in blocks]
    return found


def _parts(lines: _Block) -> Iterator[_Block]:
    """The paragraphs and lists before the first heading, and then each section with its subsections."""
    first = next((at for at, line in enumerate(lines) if line.syntax == "heading"), len(lines))
    block: _Block = []
    for is_blank, run in groupby(lines[:first], key=lambda line: line.syntax == "blank"):
        block = [*block, *run] if block or not is_blank else []
        if is_blank and block:
            yield block
            block = []
    if block:
        yield block
    start = level = 0
    for at in (at for at in range(first, len(lines)) if lines[at].syntax == "heading"):
        if not level or heading_level(lines[at]) <= level:
            yield from [lines[start:at]] if level else ()
            start, level = at, heading_level(lines[at])
    yield from [lines[start:]] if level else ()


def _are_adjacent(blocks: list[_Block]) -> bool:
    return all(one[-1].end == other[0].start for one, other in pairwise(blocks))


def _is_worth_it(blocks: list[_Block]) -> bool:
    """Code is repeated on purpose, and a line that repeats alone is the `noise` check's."""
    if len(blocks) < 2:
        return False
    words = [line.raw.strip() for line in blocks[0] if line.syntax in ("item", "text", "quote")]
    size, is_section = sum(map(len, words)), blocks[0][0].syntax == "heading"
    is_enough = size >= _BYTES_IF_TWICE or (size >= _BYTES_IF_THRICE and len(blocks) > 2)
    return is_enough and (
        is_section or (not blocks[0][0].indent and (len(words) > 1 or size >= _BYTES_IF_TWICE))
    )


DUPLICATE = Check(
    "duplicate",
    {"copies": _("repeats the block at line {first}, which is there {count} times in all")},
    find=_find,
    mend=_mend,
)
