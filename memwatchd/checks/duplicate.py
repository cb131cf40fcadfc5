"""This check finds the same block written again and again in the same place.

Equal text under different headings or labels, such as each day's "Next steps", says different things.
The agent needs no filter, because the briefing and recall give each entry once.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.check import Check
from memwatchd.memory.document import Document
from memwatchd.memory.outline import Outline, Section, is_label
from memwatchd.text.dates import find_date
from memwatchd.text.edits import Edit
from memwatchd.text.markdown import Line

_BYTES_IF_THRICE = 80
_BYTES_IF_TWICE = 240
_LONG_LINE = 24


class _Part(NamedTuple):
    """This is what may have been copied: a headed section, or a run of lines between blank ones."""

    lines: list[Line]
    """With the blank lines that follow it."""
    section: Section | None = None

    @property
    def start(self) -> int:
        return self.lines[0].start

    @property
    def text(self) -> bytes:
        return b"\n".join(line.raw.rstrip() for line in self.lines).strip()


class _Copies(NamedTuple):
    """These are equal parts of one section."""

    parts: list[_Part]
    can_be_deleted: bool
    """Only other copies stand between them. After any other text, a copy may say something of that."""


def _find(document: Document) -> Iterator[Finding]:
    for key, copies in _copies(document).items():
        first, second = copies.parts[0].lines, copies.parts[1].lines
        yield Finding(
            document.file.name,
            second[0].number,
            "duplicate",
            "copies",
            {"first": first[0].number, "count": len(copies.parts)},
            key=key,
            span=(second[0].start, second[-1].end),
            remedy="" if copies.can_be_deleted else None,
        )


def _mend(document: Document, finding: Finding) -> list[Edit]:
    """Return the edits that delete every copy but the first."""
    copies = _copies(document).get(finding.key)
    if copies is None or not copies.can_be_deleted:
        return []
    return [Edit(copy.start, copy.lines[-1].end, b"") for copy in copies.parts[1:]]


def _copies(document: Document) -> dict[str, _Copies]:
    """Return each set of equal parts that is worth reporting, by the key of its finding."""
    counts = Counter(line.strip() for line in document.text.splitlines() if len(line) >= _LONG_LINE)
    repeated = {line for line, count in counts.items() if count > 1}
    if not repeated:  # The usual case, settled without reading the Markdown.
        return {}
    found: dict[str, _Copies] = {}
    pending = [("", document.outline.root)]
    for place, section in pending:
        parts = _parts_of(section, document.outline)
        titles = Counter(part.lines[0].raw.strip() for part in parts)
        texts = Counter(part.text for part in parts)
        unique = [part.start for part in parts if texts[part.text] == 1]
        labels = [part.start for part in parts if not part.section and any(map(is_label, part.lines))]
        for text, copies in _group_by_text(parts, repeated).items():
            if _is_worth_reporting(copies) and not _is_field(copies, titles):
                if not _any_between(labels, copies):
                    found[key_of("duplicate", place, text)] = _Copies(
                        copies, not _any_between(unique, copies)
                    )
            else:
                inner_place = f"{place}\n{copies[0].lines[0].text}"
                pending += [(inner_place, copy.section) for copy in copies if copy.section]
    return found


def _parts_of(section: Section, outline: Outline) -> list[_Part]:
    """Return the paragraphs and lists that a section opens with, and then each headed section in it."""
    subsections = [child for child in section.children if isinstance(child, Section) and not child.is_label]
    opening_end = subsections[0].start if subsections else section.end
    parts: list[_Part] = []
    after_blank = True
    for line in section.lines[len(section.head.lines) :]:
        if line.start >= opening_end:
            break
        if after_blank and line.syntax != "blank":
            parts.append(_Part([]))
        if parts:
            parts[-1].lines.append(line)
        after_blank = line.syntax == "blank"
    for subsection in subsections:
        # Deleting one that is commented out could take the end of its comment along.
        if not outline.is_commented(subsection.title):
            parts.append(_Part(subsection.lines, subsection))
    return parts


def _group_by_text(parts: list[_Part], repeated: set[bytes]) -> dict[bytes, list[_Part]]:
    """Return the parts that hold one of the `repeated` lines, grouped by their text."""
    groups: dict[bytes, list[_Part]] = defaultdict(list)
    for part in parts:
        if any(line.raw.strip() in repeated for line in part.lines):
            groups[part.text].append(part)
    return groups


def _any_between(offsets: list[int], copies: list[_Part]) -> bool:
    """Tell whether one of the sorted offsets lies after one copy and before the next."""
    return any(
        bisect_right(offsets, one.start) < bisect_left(offsets, other.start)
        for one, other in pairwise(copies)
    )


def _is_worth_reporting(copies: list[_Part]) -> bool:
    """Tell whether enough prose repeats. Code is repeated on purpose, and a lone short line is noise."""
    if len(copies) < 2:
        return False
    part = copies[0]
    prose = [line.raw.strip() for line in part.lines if line.syntax in ("item", "text", "quote")]
    size = sum(map(len, prose))
    if size < (_BYTES_IF_TWICE if len(copies) == 2 else _BYTES_IF_THRICE):
        return False
    if part.section:
        return True
    return not part.lines[0].indent and (len(prose) > 1 or size >= _BYTES_IF_TWICE)


def _is_field(copies: list[_Part], titles: Counter[bytes]) -> bool:
    """Tell whether the copies are one field of several records, which may well be equal in some.

    A field's title also stands over other text. `titles` counts the first lines of all sibling parts.
    """
    title = copies[0].lines[0]
    if titles[title.raw.strip()] <= len(copies) or find_date(title.text):
        return False
    return any(one.lines[-1].end != other.start for one, other in pairwise(copies))


DUPLICATE = Check(
    "duplicate",
    {"copies": _("repeats the block at line {first}, which is there {count} times in all")},
    find=_find,
    mend=_mend,
)
