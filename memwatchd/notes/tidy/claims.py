"""A claim is whatever one verdict can be about: an entry, a row of a table, a section or a file.

Its id is made from its words, so an id stops matching as soon as the text changes.
"""

import re
from collections import Counter
from functools import cached_property
from typing import Literal, NamedTuple

from memwatchd.base.findings import key_of
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, without_blank_ends
from memwatchd.memory.outline import Section
from memwatchd.memory.retired import MARK
from memwatchd.text.markdown import Line

Extent = Literal["entry", "row", "section", "file"]

_ID_LENGTH = 7
_OUR_MARKS = rf"(?:> )?{MARK.pattern}|\[replaced by #\w++\] ?"


class Claim(NamedTuple):
    """Holds some lines of a file, as an agent may see them."""

    id: str
    document: Document
    extent: Extent
    lines: list[Line]
    """The first and the last are not blank."""
    sections: tuple[Section, ...]
    """The sections above it, outermost first."""
    date: str | None

    @property
    def path(self) -> str:
        return self.document.file.name

    @property
    def start(self) -> int:
        return self.lines[0].start

    @property
    def line(self) -> int:
        return self.lines[0].number

    @property
    def end_line(self) -> int:
        return self.lines[-1].number

    @property
    def place(self) -> str:
        if self.line == self.end_line:
            return f"{self.path}:{self.line}"
        return f"{self.path}:{self.line}-{self.end_line}"

    @property
    def text(self) -> str:
        return "\n".join([line.text.rstrip() for line in self.lines])


class FileClaims:
    """Gives the claims of one file, retired ones included."""

    def __init__(self, document: Document) -> None:
        self.document = document

    @cached_property
    def whole(self) -> Claim | None:
        """The claim of the whole file, unless it is empty."""
        lines = self.document.lines
        if all(line.syntax == "blank" for line in lines):
            return None
        return self._claim("file", lines, (), self.document.file.date, Counter())

    @cached_property
    def sections(self) -> dict[int, Claim]:
        """The claim of each section, by its offset."""
        outline = self.document.agent_outline
        seen: Counter[str] = Counter()
        claims = {}
        for section in outline.sections:
            above = outline.sections_over(section.lines[0])
            claims[section.start] = self._claim("section", section.lines, above, section.date, seen)
        return claims

    @cached_property
    def entries(self) -> list[tuple[Entry, Claim]]:
        """Each entry with its claim. One that heads a section, as a lesson does, stands for all of that."""
        seen: Counter[str] = Counter()
        pairs = []
        for entry in self.document.entries:
            if entry.lines[0].syntax == "front":
                continue
            if entry.start in self.sections:
                pairs.append((entry, self.sections[entry.start]))
            elif _is_table(entry.lines):
                for row in entry.lines[2:]:
                    claim = self._claim("row", [row], entry.sections, entry.date, seen)
                    pairs.append((entry._replace(lines=[row], id=claim.id), claim))
            else:
                pairs.append((entry, self._claim("entry", entry.lines, entry.sections, entry.date, seen)))
        return pairs

    def by_id(self) -> dict[str, Claim]:
        """Return every claim by its id, and each entry's also by the id that `recall` shows."""
        claims = {entry.id: claim for entry, claim in self.entries}
        claims |= {claim.id: claim for _entry, claim in self.entries}
        claims |= {claim.id: claim for claim in self.sections.values()}
        return claims | {self.whole.id: self.whole} if self.whole else claims

    def _claim(
        self,
        extent: Extent,
        lines: list[Line],
        sections: tuple[Section, ...],
        date: str | None,
        seen: Counter[str],
    ) -> Claim:
        lines = without_blank_ends(lines)
        claim_id = first_id(self.document.file.name, sections, lines, extent)
        seen[claim_id] += 1
        if seen[claim_id] > 1:
            claim_id = key_of(claim_id, str(seen[claim_id]))[:_ID_LENGTH]
        return Claim(claim_id, self.document, extent, lines, sections, date)


def _is_table(lines: list[Line]) -> bool:
    """Return whether the lines are a header, its rule and some rows, each of which begins with a bar."""
    if len(lines) < 3 or lines[1].raw.strip(b"|:- \t\r\n"):
        return False
    return all(line.syntax == "table" and line.raw.lstrip().startswith(b"|") for line in lines)


def first_id(name: str, sections: tuple[Section, ...], lines: list[Line], extent: Extent = "entry") -> str:
    """Return the id of the first claim in a file that has these words under these titles.

    Our marks do not count, so that one verdict changes no other claim's id.
    """
    titles = [section.title for section in sections]
    text = b"".join([line.raw for line in (*titles, *lines)]).decode(errors="replace")
    if "[re" in text:
        text = re.sub(_OUR_MARKS, "", text)
    return key_of(name, extent, " ".join(text.split()))[:_ID_LENGTH]
