"""This module reads a note for the sentences that git, the calendar or another sentence can disprove."""

from typing import Any, NamedTuple

from memwatchd.checks.stale.git_claims import GitClaim, git_claims_in
from memwatchd.checks.stale.present import Present, describes_present
from memwatchd.checks.stale.standing import LastDay, Statement, last_day_of_note, last_days_in, statements_in
from memwatchd.memory.document import Document
from memwatchd.memory.marks import read_marks
from memwatchd.memory.tags import read_tags
from memwatchd.text.markdown import CODE, Line

_LONGEST_LINE = 4000
_LASTING_KINDS = ("decision", "preference", "convention")


class Sentences(NamedTuple):
    """This holds one note's sentences of each kind."""

    about_git: list[GitClaim]
    last_days: list[LastDay]
    statements: list[Statement]

    @classmethod
    def load(cls, stored: Any) -> "Sentences":
        """Return sentences that have been stored as JSON."""
        about_git, last_days, statements = stored
        return cls(
            [GitClaim(*fields) for fields in about_git],
            [LastDay(*fields) for fields in last_days],
            [Statement(*fields) for fields in statements],
        )


def read_sentences(present: Present) -> Sentences:
    """Return a note's sentences, apart from those in records, comments, code and retired blocks."""
    document = present.document
    # A handoff says where the work stands, even in a block with a date. Its last days stand too.
    always_stands = document.file.policy.holds_state and describes_present(document.file)
    if present.is_record and not always_stands:
        return Sentences([], [], [])
    lines = list(filter(_can_hold_sentences, document.lines))
    about_git = git_claims_in(lines)
    last_days = last_day_of_note(document, lines) or last_days_in(lines)
    statements = statements_in(document, lines if always_stands else filter(present.by_its_place, lines))
    named = {number for number, *_rest in (*about_git, *last_days, *statements)}
    current = _current(document, [line for line in lines if line.number in named])

    standing = [line for line in current if always_stands or present.by_titles(line)]
    standing_numbers = {line.number for line in standing}
    undated_numbers = _undated_numbers(present, current, standing)
    return Sentences(
        [claim for claim in about_git if claim.line in standing_numbers],
        [last_day for last_day in last_days if last_day.line in standing_numbers],
        [statement for statement in statements if statement.line in undated_numbers],
    )


def _can_hold_sentences(line: Line) -> bool:
    return line.syntax not in (*CODE, "blank", "front") and len(line.raw) <= _LONGEST_LINE


def _undated_numbers(present: Present, current: list[Line], standing: list[Line]) -> set[int]:
    """Return the numbers of the lines that tell of no particular day."""
    numbers = {line.number for line in current if present.by_titles_and_words(line)}
    # The date in a tag says when a decision was stored, and makes no record of it.
    return numbers | {line.number for line in standing if read_tags(line.text).kind in _LASTING_KINDS}


def _current(document: Document, lines: list[Line]) -> list[Line]:
    """Return those of the lines that nobody has retired, struck out or commented out."""
    if not lines:
        return []
    outline = document.agent_outline
    marks = read_marks(outline)
    return [
        line
        for line in lines
        if not marks.is_retired(line) and not outline.is_commented(line) and b"~~" not in line.raw
    ]
