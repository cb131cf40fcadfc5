"""This check finds a stale note: one that names what the code has lost, or says what cannot be so.

`scan` is the way in. It takes each note's `claims`, which are the names that the note speaks of in the
`present`, and has `removals` ask git what became of those that are gone. It also follows `references` to
other notes, and tests `sentences`. Its findings are stored in the history, so that this module can warn the
agent of them without running git.
"""

import os
import re
import sqlite3
from bisect import bisect_left
from pathlib import Path
from typing import Final

from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.check import Check, EditText, MoveToArchive, RemedyAction
from memwatchd.checks.stale.claims import NameClaim, claims_in
from memwatchd.memory.document import Document
from memwatchd.memory.tags import read_tags
from memwatchd.project.project import Project
from memwatchd.store.database import Database
from memwatchd.store.files import open_findings, undismissed
from memwatchd.text.display import excerpt, printable
from memwatchd.text.edits import Edit, disjoint
from memwatchd.text.markdown import Line

SOURCE: Final = "scan"
"""The history stores a file's stale findings under this name, beside those of the guard."""

_WARNINGS = {
    "removed": "{name} was removed in {commit}",
    "moved": "{name} moved to {new_name} in {commit}",
    "missing": "{name} does not exist",
    "committed": "since committed, as of {commit}",
    "pushed": "since pushed: the remote has {commit}",
    "merged": "since merged, in {commit}",
    "lapsed": "held only until {day}",
    "contradicts": "contradicts {other}",
}
_QUOTE_CHARACTERS = 100
_INDEX_LINE = r"[-*+] ++\W{0,4}\[[^\[\]]*+\]\([^()]*+\)(?!.*\]\()"


class StaleWarnings:
    """This adds a few words for the agent at the end of each line that the last scan found stale.

    It goes by the words of a line and not by its number alone, so it stays right while a note is edited.
    """

    def __init__(self, db: Database | None, project: Project) -> None:
        self._db = db
        self._project = project

    def on_lines(self, file_name: str, lines: list[Line]) -> list[Line]:
        """Return lines of a file with their warnings."""
        warnings = self._warnings(file_name)
        if not warnings:
            return lines
        warned = []
        for line in lines:
            if suffix := _suffix(line.text, warnings, line.number):
                line = line._replace(raw=f"{line.text.rstrip()}{suffix}\n".encode())
            warned.append(line)
        return warned

    def on_text(self, file_name: str, text: str) -> str:
        """Return some text from a file with its warnings."""
        warnings = self._warnings(file_name)
        return "\n".join(line + _suffix(line, warnings) for line in text.split("\n"))

    def _warnings(self, file_name: str) -> dict[object, str]:
        """Return the warnings by a name, or by a line's key and, if the line has a twin, its number."""
        if self._db is None:
            return {}
        path = Path(os.path.realpath(self._project.root / file_name))
        try:
            findings = undismissed(self._db, self._project, open_findings(self._db, path, SOURCE))
        except sqlite3.Error:  # The note is worth more to the agent than its warnings.
            return {}
        warnings: dict[object, str] = {}
        for finding in findings:
            if finding.code not in _WARNINGS or finding.kind != "stale":
                continue
            params = finding.params
            subject: object = finding.quote
            if "line_key" in params:
                subject = (params["line_key"], finding.line if params["has_twin"] else None)
            warnings[subject] = _WARNINGS[finding.code].format(name=finding.quote, **params)
        return warnings


def line_finding(document: Document, number: int, code: str, quote: str, **params: str) -> Finding:
    """Return a finding about what a line says, and not about a name in it."""
    line = next(line for line in document.lines if line.number == number)
    words = line.raw.strip()
    twins = [other.number for other in document.lines if other.raw.strip() == words]
    # A new line goes at either end of a file, so a twin is told apart by its titles.
    titles = [title.raw.strip() for title in document.agent_outline.block_at(line).titles if len(twins) > 1]
    key = key_of("stale", document.file.name, code, words, *titles)
    finding = Finding(document.file.name, number, "stale", code, params, key=key, span=(line.start, line.end))
    finding = finding.with_params(line_key=_key_of_line(line.text), has_twin=int(len(twins) > 1))
    return finding._replace(quote=excerpt(quote, _QUOTE_CHARACTERS))


def _key_of_line(line: str) -> str:
    return key_of(read_tags(line).body.strip())


def _suffix(line: str, warnings: dict[object, str], number: int | None = None) -> str:
    """Return what to add to a line: the warnings about it and about the names in it, in brackets."""
    if not warnings:
        return ""
    key = _key_of_line(line)
    apt = []
    for subject, warning in warnings.items():
        is_named = isinstance(subject, str) and subject in line and _stands_alone(subject, line)
        if is_named or subject in ((key, None), (key, number)):
            apt.append(warning)
    return f" ({printable('; '.join(apt))})" if apt else ""


def _stands_alone(name: str, line: str) -> bool:
    """Tell whether a line has the name itself: `src/app` is not in `lib/src/app` or in `src/app.py`."""
    pattern = rf"(?<![\w/-]){re.escape(name)}(?![\w-]|[/:][a-z_]|\.[a-z]++(?![\w(.]))"
    return re.search(pattern, line, re.ASCII) is not None


def index_line(document: Document, claim: NameClaim) -> Line | None:
    """Return the line of an index's link, if it is a whole entry and stands for nothing but that note."""
    outline = document.outline
    line = outline.lines[bisect_left(outline.lines, claim.line, key=lambda line: line.number)]
    is_entry = re.match(_INDEX_LINE, line.text) and outline.block_at(line).lines == [line]
    return line if is_entry else None


def _cause(finding: Finding) -> str | None:
    """Return what a finding shares with others: its commit, or being a dead line of an index."""
    if finding.remedy == "":
        return "index"
    if finding.code in ("committed", "pushed", "merged", "missing", "lapsed"):
        return finding.code
    return f"{finding.code} {finding.params['commit']}" if "commit" in finding.params else None


def _remedy(finding: Finding) -> RemedyAction:
    """Return the remedy. An index's dead line is archived, since it may be all that is left of its note."""
    return MoveToArchive() if finding.remedy == "" else EditText()


def _mend(document: Document, finding: Finding) -> list[Edit]:
    """Return the edits for a finding or a chore, or none if any of its lines has changed since the scan."""
    claims = {claim.key: claim for claim in claims_in(document)}
    edits = []
    for member in finding.members or (finding,):
        claim = claims.get(member.key)
        own = _mend_claim(document, claim, member.remedy) if claim and member.remedy is not None else []
        if not own:
            return []
        edits += own
    return disjoint(edits)


def _mend_claim(document: Document, claim: NameClaim, remedy: str) -> list[Edit]:
    """Return the edits that write a new name wherever the line has the old or, with none, remove the line."""
    if claim.start is None:
        return []
    if not remedy:
        dead = index_line(document, claim)
        return [Edit(dead.start, dead.end, b"", sure=False)] if dead else []
    written = claim.written.encode()
    if not document.text.startswith(written, claim.start):
        return []
    line = next(line for line in document.outline.lines if claim.start < line.end)
    # A name that goes on, as a folder's does in a longer path, is a claim of its own.
    pattern = rb"(?<![\w./\\:-])%b(?![\w/\\-]|\.\w)" % re.escape(written)
    starts = {claim.start, *(line.start + match.start() for match in re.finditer(pattern, line.raw))}
    return [Edit(start, start + len(written), remedy.encode()) for start in sorted(starts)]


STALE = Check(
    "stale",
    {
        "removed": _("names a {what} that was removed in {commit}"),
        "moved": _("names a {what} that moved to {new_name} in {commit}"),
        "missing": _("links to a note that does not exist"),
        "committed": _("says that work is uncommitted, but git has it as of {commit}"),
        "pushed": _("says that work is unpushed, but the remote has {commit}"),
        "merged": _("says that work is unmerged, but it was merged in {commit}"),
        "unmatched": _(
            "has a glob that has matched no file since {commit}, so the rule is not loaded for it"
        ),
        "lapsed": _("held only until {day}"),
        "contradicts": _("contradicts {other}"),
    },
    title=_("a commit has made a note untrue"),
    cause=_cause,
    remedy=_remedy,
    mend=_mend,
    json_params=("new_name",),
)
