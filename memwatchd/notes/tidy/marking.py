"""Work out the edits that retire or replace a claim. They only ever add text."""

import os
import re
from bisect import bisect_left
from datetime import date

from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry
from memwatchd.memory.marks import read_marks
from memwatchd.memory.retired import write_coverage, write_mark
from memwatchd.memory.tags import read_tags, write_tag
from memwatchd.notes.remember import indented
from memwatchd.notes.tidy.claims import Claim
from memwatchd.text.edits import Edit, is_terminated, line_end
from memwatchd.text.markdown import LEAD, Line


def retiring_edits(claim: Claim, why: str) -> list[Edit]:
    """Return the edit that marks a claim as retired today."""
    document = claim.document
    mark = write_mark(date.today().isoformat(), why) + write_coverage(document.agent_outline, claim.lines)
    first = claim.lines[0]
    if claim.extent == "row":
        return [_insert_in(document, first, first.text.index("|") + 1, f" {mark}")]
    if claim.extent == "file" and first.syntax != "front":
        return [_insert_above(document, first, f"> {mark}\n\n")]
    if claim.extent == "file" or first.syntax == "heading":
        head = document.agent_outline.block_at(first)
        return [_insert_below(document, head.lines[-1], f"> {mark}")]
    return _tagging_edits(document, first, len(first.text) - len(read_tags(first.text).body), mark)


def replacing_edits(claim: Claim, text: str) -> list[Edit]:
    """Return the edits that mark a claim as replaced, and put the new text after it."""
    document = claim.document
    first = claim.lines[0]
    last = claim.lines[-1]
    if claim.extent == "file":
        raise Error(_("A whole file cannot be replaced. Retire it, or replace its entries."))
    if claim.extent == "row" and text.startswith("|") and "\n" not in text:
        return [
            *retiring_edits(claim, "replaced by the next row"),
            _insert_below(document, last, text, gap=False),
        ]

    new_id = os.urandom(3).hex()
    old = read_tags(first.text)
    kind = old.kind or _kind_for(document)
    entry = f"{write_tag(date.today().isoformat(), kind, old.importance, new_id)} {indented(text)}"
    lead = re.match(LEAD, first.text)
    assert lead  # It can be empty.
    if claim.extent == "entry":
        marks = _tagging_edits(document, first, lead.end(), f"[replaced by #{new_id}]")
        if first.syntax == "item":
            item = lead[0] + entry.replace("\n  ", "\n" + " " * lead.end())
            return [*marks, _insert_below(document, last, item, gap=False)]
    else:
        marks = retiring_edits(claim, f"replaced by #{new_id}")
        if claim.extent == "row":
            last = document.agent_outline.block_at(first).lines[-1]
        elif first.syntax == "heading":
            entry = f"{'#' * first.level} {old.body.strip() or date.today()}\n\n{entry}"
    return [*marks, _insert_below(document, last, entry)]


def current_lines(document: Document) -> list[Line]:
    """Return the written lines that nothing marks as retired or replaced, or hides in a comment."""
    outline = document.agent_outline
    marks = read_marks(outline)
    hidden = marks.retired | marks.never
    written = (line for line in outline.lines if line.syntax not in ("blank", "front"))
    return [line for line in written if line.start not in hidden and not outline.is_commented(line)]


def _kind_for(document: Document) -> str:
    """Return the kind of a new entry that replaces one with no tag."""
    policy = document.file.policy
    if policy.holds_state:
        return "handoff"
    return "decision" if policy.entry_kind == "other" else policy.entry_kind


def _tagging_edits(document: Document, line: Line, column: int, tag: str) -> list[Edit]:
    """Return the edits that put a tag before the words of a block, whose first line this is."""
    if line.syntax == "item":
        return [_insert_in(document, line, column, f"{tag} ")]
    # A paragraph that follows another line with no gap is told from it only by how it begins.
    lines = document.outline.lines
    index = bisect_left(lines, line.start, key=lambda each: each.start)
    gap = "\n" if index and lines[index - 1].syntax not in ("blank", "heading", "underline", "front") else ""
    if line.syntax != "text":  # The tag would break a fence, a quotation or a table.
        return [_insert_above(document, line, f"{gap}{tag}\n")]
    tagging = _insert_in(document, line, column, f"{tag} ")
    return [_insert_above(document, line, gap), tagging] if gap else [tagging]


def _insert_in(document: Document, line: Line, column: int, text: str) -> Edit:
    at = _span(document, line)[0] + len(line.text[:column].encode())
    return _insertion(document, at, text)


def _insert_above(document: Document, line: Line, text: str) -> Edit:
    return _insertion(document, _span(document, line)[0], text)


def _insert_below(document: Document, line: Line, text: str, *, gap: bool = True) -> Edit:
    """Return the edit that adds lines after one and, with `gap`, sets them off by blank lines."""
    at = _span(document, line)[1]
    before = "" if is_terminated(document.data[:at]) else "\n"
    after = "\n"
    if gap:
        before += "\n"
        after += "" if re.match(rb"[ \t]*+(?:[\r\n]|$)", document.data[at : at + 200]) else "\n"
    return _insertion(document, at, before + text + after)


def _insertion(document: Document, at: int, text: str) -> Edit:
    return Edit(at, at, text.encode().replace(b"\n", line_end(document.data)))


def _span(document: Document, line: Line) -> tuple[int, int]:
    """Return where a line lies in the file as it is saved. Raises `Refused` if it needs repair."""
    return document.spans(Entry([line], (), None, None, document.file))[0]
