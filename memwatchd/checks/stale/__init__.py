"""This check finds a stale note: one that names a path, link, symbol or script that the code has lost.

`scan` is the way in. It takes each note's `claims`, which are the names that the note speaks of in the
`present`, and has `removals` ask git what became of those that are gone. Its findings are stored in the
history, so that this module can warn the agent of them without running git.
"""

import os
import re
import sqlite3
from pathlib import Path
from typing import Final

from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks.check import Check
from memwatchd.checks.stale.claims import claims_in
from memwatchd.memory.document import Document
from memwatchd.project.project import Project
from memwatchd.store.database import Database
from memwatchd.store.files import open_findings, undismissed
from memwatchd.text.display import printable
from memwatchd.text.edits import Edit, disjoint
from memwatchd.text.markdown import Line

SOURCE: Final = "scan"
"""The history stores a file's stale findings under this name, beside those of the guard."""

_WARNINGS = {
    "removed": "{name} was removed in {commit}",
    "moved": "{name} moved to {new_name} in {commit}",
    "missing": "{name} does not exist",
}


class StaleWarnings:
    """This adds a few words for the agent at the end of each line that the last scan found stale.

    It goes by the name in a line and not by the line's number, so it stays right while a note is edited.
    """

    def __init__(self, db: Database | None, project: Project) -> None:
        self._db = db
        self._project = project

    def on_lines(self, file_name: str, lines: list[Line]) -> list[Line]:
        """Return lines of a file with their warnings."""
        warnings = self._warnings_by_name(file_name)
        if not warnings:
            return lines
        warned = []
        for line in lines:
            if suffix := _suffix(line.text, warnings):
                line = line._replace(raw=f"{line.text.rstrip()}{suffix}\n".encode())
            warned.append(line)
        return warned

    def on_text(self, file_name: str, text: str) -> str:
        """Return some text from a file with its warnings."""
        warnings = self._warnings_by_name(file_name)
        return "\n".join(line + _suffix(line, warnings) for line in text.split("\n"))

    def _warnings_by_name(self, file_name: str) -> dict[str, str]:
        if self._db is None:
            return {}
        path = Path(os.path.realpath(self._project.root / file_name))
        try:
            findings = undismissed(self._db, self._project, open_findings(self._db, path, SOURCE))
        except sqlite3.Error:  # The note is worth more to the agent than its warnings.
            return {}
        return {
            finding.quote: _WARNINGS[finding.code].format(name=finding.quote, **finding.params)
            for finding in findings
        }


def _suffix(line: str, warnings: dict[str, str]) -> str:
    """Return what to add to a line: the warnings about the names in it, in brackets."""
    apt = [warning for name, warning in warnings.items() if name in line and _stands_alone(name, line)]
    return f" ({printable('; '.join(apt))})" if apt else ""


def _stands_alone(name: str, line: str) -> bool:
    """Tell whether a line has the name itself: `src/app` is not in `lib/src/app` or in `src/app.py`."""
    pattern = rf"(?<![\w/-]){re.escape(name)}(?![\w-]|[/:][a-z_]|\.[a-z]++(?![\w(.]))"
    return re.search(pattern, line, re.ASCII) is not None


def _mend(document: Document, finding: Finding) -> list[Edit]:
    """Return the edits that write the new name, if the line is as it was when it was scanned.

    The line may have the name again, as in a link's label.
    """
    claim = next((claim for claim in claims_in(document) if claim.key == finding.key), None)
    if claim is None or claim.start is None or finding.remedy is None:
        return []
    written = claim.written.encode()
    if not document.text.startswith(written, claim.start):
        return []
    line = next(line for line in document.outline.lines if claim.start < line.end)
    # A name that goes on, as a folder's does in a longer path, is a claim of its own.
    pattern = rb"(?<![\w./\\:-])%b(?![\w/\\-]|\.\w)" % re.escape(written)
    starts = {claim.start, *(line.start + match.start() for match in re.finditer(pattern, line.raw))}
    return disjoint(Edit(start, start + len(written), finding.remedy.encode()) for start in sorted(starts))


STALE = Check(
    "stale",
    {
        "removed": _("names a {what} that was removed in {commit}"),
        "moved": _("names a {what} that moved to {new_name} in {commit}"),
        "missing": _("links to a note that does not exist"),
    },
    title=_("a commit has made a note untrue"),
    mend=_mend,
    json_params=("new_name",),
)
