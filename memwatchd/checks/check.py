"""A `Check` holds all that there is to know about one kind of finding.

This module also has what several checks share: the remedies, and faults within lines.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.memory.document import Document
from memwatchd.project.project import Project
from memwatchd.project.roles import Policy
from memwatchd.text.edits import Edit, apply, disjoint
from memwatchd.text.markdown import Line


class EditText:
    """This remedy edits the file, as `checks.remedy_edits` says."""


class MoveToArchive:
    """This remedy moves to the archive the lines that `checks.remedy_edits` removes."""


class UndoEvent(NamedTuple):
    """This remedy brings lost text back from the history."""

    event: int


class AddMarker(NamedTuple):
    """This remedy adds a marker to the project's settings."""

    marker: str


RemedyAction = EditText | MoveToArchive | UndoEvent | AddMarker
LineFilter = Callable[[Document, list[Line]], list[Line]]


def _is_read_by_agents(policy: Policy) -> bool:
    return policy.read_by_agents


def _edit_the_text(_finding: Finding) -> RemedyAction:
    return EditText()


def _no_cause(_finding: Finding) -> str | None:
    return None


def _no_edits(_document: Document, _finding: Finding) -> list[Edit]:
    return []


class Check(NamedTuple):
    """This says how findings of one kind are found, told and mended."""

    kind: str
    messages: Mapping[str, str]
    """The words for each code."""

    # How it is found.
    find: Callable[[Document], Iterable[Finding]] | None = None
    """Runs on a file that has changed. None if the findings are made elsewhere, as during a repair."""
    find_in_project: Callable[[Document, Project | None], Iterable[Finding]] | None = None
    """Runs in place of `find`, for a check whose remedy reaches the project's other files."""
    applies_to: Callable[[Policy], bool] = _is_read_by_agents
    """Which files are searched and filtered, by the policy of their role."""

    # How the person is told.
    title: str | None = _("memory needs a look")
    """The title of its notification. With None, the finding is only listed."""
    is_urgent: bool = False
    """It is a leak or a loss, and is listed first."""
    is_told_again: bool = False
    """It is notified even though `init` has listed it."""
    is_reminder: bool = False
    """It asks for something to be written. Nothing is wrong with what is there."""
    reports_loss: bool = False
    means_unguarded: bool = False

    # How it is mended.
    cause: Callable[[Finding], str | None] = _no_cause
    """A file's findings with the same cause are one chore, which `mend` must then take as well."""
    is_repaired_unasked: bool = False
    """The guard repairs some findings of this kind by itself."""
    is_redacted: bool = False
    """`fix --redact` mends it."""
    remedy: Callable[[Finding], RemedyAction] = _edit_the_text
    """What `fix --accept` does for a finding that has a remedy."""
    mend: Callable[[Document, Finding], list[Edit]] = _no_edits
    """The edits for `EditText` or `MoveToArchive`: none if the document no longer has the finding."""
    command: str | None = None
    """The command to offer, in place of `review` or `fix`."""

    # What the agent is given instead.
    for_agent: LineFilter | None = None
    """Changes the lines of every text that the agent is given."""
    for_briefing: LineFilter | None = None
    """Changes the lines of the briefing only."""
    cautions: Mapping[str, str] = {}
    """By code, a sentence for the top of the briefing."""
    blocks_reading: bool = False
    """The agent's own read of the file is denied, and it is given the filtered lines."""

    json_params: tuple[str, ...] = ()
    """The values of its message that are also fields of the JSON output."""


class Fault(NamedTuple):
    """This is a faulty part of a line."""

    line: Line
    start: int
    end: int
    """Both are offsets in `line.raw`."""
    replacement: bytes | None = b""
    """None where nothing is certain to mend it."""

    @classmethod
    def whole_line(cls, line: Line, replacement: bytes | None = b"") -> "Fault":
        """Return a fault that covers the line and its line end."""
        return cls(line, 0, len(line.raw), replacement)

    @property
    def span(self) -> tuple[int, int]:
        """Return its offsets in the file."""
        return self.line.start + self.start, self.line.start + self.end


def key_for_lines(kind: str, code: str, lines: Iterable[Line]) -> str:
    """Return the key of a finding that is about these lines, and no others."""
    return key_of(kind, code, *(line.raw.strip() for line in lines))


def finding_for_faults(name: str, kind: str, code: str, faults: list[Fault]) -> Finding:
    """Return one finding for all the faults, placed at the first. It has a remedy if each of them has."""
    lines = _lines_of(faults)
    is_certain = all(fault.replacement is not None for fault in faults)
    return Finding(
        name,
        lines[0].number,
        kind,
        code,
        {"lines": len(lines)},
        key=key_for_lines(kind, code, lines),
        span=faults[0].span,
        remedy="" if is_certain else None,
    )


def findings_by_line(name: str, kind: str, code: str, faults: Iterable[Fault]) -> Iterator[Finding]:
    """Yield a finding for each line that has faults."""
    for _line, of_line in groupby(faults, key=lambda fault: fault.line):
        yield finding_for_faults(name, kind, code, list(of_line))


def edits_for_faults(finding: Finding, faults: list[Fault]) -> list[Edit]:
    """Return the edits that mend a finding's faults, which are all of these or those of one line."""
    lines = _lines_of(faults)
    if key_for_lines(finding.kind, finding.code, lines) != finding.key:
        own = {line for line in lines if key_for_lines(finding.kind, finding.code, [line]) == finding.key}
        faults = [fault for fault in faults if fault.line in own]
    # They are not `sure`, so the history keeps what they remove for the full 90 days.
    return disjoint(
        Edit(*fault.span, fault.replacement, sure=False) for fault in faults if fault.replacement is not None
    )


def _lines_of(faults: list[Fault]) -> list[Line]:
    return list(dict.fromkeys(fault.line for fault in faults))


def without_faults(lines: list[Line], faults: Iterable[Fault]) -> list[Line]:
    """Return the lines with the faults mended, less those that are left empty."""
    edits: dict[int, list[Edit]] = {}
    for fault in faults:
        edits.setdefault(fault.line.start, []).append(Edit(fault.start, fault.end, fault.replacement or b""))
    if not edits:
        return lines
    kept = []
    for line in lines:
        if line.start not in edits:
            kept.append(line)
        elif mended := apply(line.raw, "", disjoint(edits[line.start]))[0]:
            kept.append(line._replace(raw=mended))
    return kept
