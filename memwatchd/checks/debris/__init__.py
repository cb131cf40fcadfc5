"""This check finds what was never a note: the leavings of a chat, a shell or a failed write.

Each sort of debris is a function in one of this package's modules, and a row of `_SORTS`. NUL bytes, and
terminal codes that still have their escape character, are found and repaired by the guard.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks.check import (
    Check,
    Fault,
    edits_for_faults,
    finding_for_faults,
    findings_by_line,
    without_faults,
)
from memwatchd.checks.debris import chat, lost, shell
from memwatchd.checks.debris.lost import elision_key as elision_key
from memwatchd.checks.debris.lost import find_elisions as find_elisions
from memwatchd.checks.debris.lost import may_have_elisions as may_have_elisions
from memwatchd.memory.document import Document
from memwatchd.text.edits import Edit
from memwatchd.text.markdown import Line


class _Sort(NamedTuple):
    """This is one sort of debris."""

    find: Callable[[list[Line]], Iterator[Fault]]
    may_be_in: Callable[[bytes], bool]
    """Tells quickly, from a file's text with an LF in front, whether its lines are worth searching."""
    is_kept_from_agent: bool = False


def _matches(*patterns: bytes) -> Callable[[bytes], bool]:
    """Return a test for whether a text matches any of the patterns. A fixed first byte makes one quick."""
    return lambda text: any(re.search(pattern, text) for pattern in patterns)


_SORTS = {
    "markup": _Sort(chat.find_markup, _matches(*chat.SIGNS_OF_MARKUP), is_kept_from_agent=True),
    "metadata": _Sort(
        chat.find_metadata,
        _matches(rb"\(untrusted", rb"\[(?:score=|message_id)", rb"</(?:system|environment_|relevant)"),
        is_kept_from_agent=True,
    ),
    "numbers": _Sort(shell.find_line_numbers, _matches(b"\n" + shell.NUMBER)),
    "newlines": _Sort(
        shell.find_escaped_line_ends,
        _matches(rb"\\(?:n|x0|u000)", rb"`n(?![a-z])", b"%0[aA]", b"&#[1x]"),
    ),
    "here-document": _Sort(
        shell.find_here_document_ends, _matches(rb"E(?:O[FLT]|REDOC|ND_?OF)", rb"@(?<=[\"']@)")
    ),
    "echo": _Sort(shell.find_echoes, _matches(rb"\n(?:-n?e|ECHO) ")),
    "unexpanded": _Sort(
        shell.find_unexpanded_dates,
        _matches(rb"\$(?i:[({\[ ]*+(?:get-|current_?)?(?:date|today|now|timestamp))", rb"%(?i:date|[FY])"),
    ),
    "escapes": _Sort(
        shell.find_eaten_escapes, _matches(b"\a", b"\b", b"\x1b", b"\f", b"\v", b"\t[a-z]", b"\r[a-z]")
    ),
    "terminal": _Sort(shell.find_spelt_colours, _matches(rb"\[(?:0|39|22)m")),
    "replaced": _Sort(lost.find_replacement_characters, _matches("\ufffd".encode())),
    "elision": _Sort(find_elisions, may_have_elisions),
}


def _sorts_in(document: Document, *, for_agent: bool = False) -> Iterator[tuple[str, _Sort]]:
    """Yield the sorts that a file may hold, each after its code."""
    text = b"\n" + document.text.removeprefix(BOM_UTF8)
    for code, sort in _SORTS.items():
        if code == "metadata" and document.file.policy.holds_instructions:
            continue  # People put their rules in a client's tags there, to give them weight.
        if (sort.is_kept_from_agent or not for_agent) and sort.may_be_in(text):
            yield code, sort


def _find(document: Document) -> Iterator[Finding]:
    for code, sort in _sorts_in(document):
        faults = list(sort.find(document.outline.lines))
        if code == "elision":  # Each stands for other text, which the guard may report as lost.
            yield from findings_by_line(document.file.name, "debris", code, faults)
        elif faults:
            yield finding_for_faults(document.file.name, "debris", code, faults)


def _mend(document: Document, finding: Finding) -> list[Edit]:
    return edits_for_faults(finding, list(_SORTS[finding.code].find(document.outline.lines)))


def _without_debris(document: Document, lines: list[Line]) -> list[Line]:
    for _code, sort in _sorts_in(document, for_agent=True):
        lines = without_faults(lines, sort.find(lines))
    return lines


DEBRIS = Check(
    "debris",
    {
        "padding": _(
            "NUL bytes, which a crash leaves; if text is missing there, see `memwatchd history --removed`"
        ),
        "terminal": _("terminal colour or cursor codes"),
        "markup": _("has a tool's tags or chat tokens on {lines}; they are kept from the agent"),
        "metadata": _("has a chat's transport metadata on {lines}; it is kept from the agent"),
        "numbers": _("has {lines} with a viewer's line number in front"),
        "newlines": _("has \\n or another escape in place of line ends on {lines}"),
        "here-document": _("has the end of a here-document, which the shell took for text"),
        "echo": _("has the words of `echo` itself on {lines}"),
        "unexpanded": _("has a shell's $(date) or variable in place of a date on {lines}; write the date in"),
        "escapes": _(
            "has control characters in place of letters on {lines}, because a shell took ` or \\ for "
            "an escape"
        ),
        "replaced": _(
            "has U+FFFD on {lines}, where a wrong encoding destroyed the text; retype it or restore "
            "it from git"
        ),
        "elision": _(
            "says that text is unchanged in place of the text itself; restore it from git or from "
            "`memwatchd history --removed`"
        ),
        "elided": _(
            "says that text is unchanged in place of {lines} that it removed; `memwatchd undo {event}` puts "
            "them back"
        ),
    },
    find=_find,
    is_repaired_unasked=True,
    mend=_mend,
    for_agent=_without_debris,
)
