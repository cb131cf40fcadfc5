"""This check finds a note that names a path, link, symbol or script that the code no longer has."""

from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks.check import Check
from memwatchd.checks.stale.claims import claims_in
from memwatchd.memory.document import Document
from memwatchd.text.edits import Edit


def _mend(document: Document, finding: Finding) -> list[Edit]:
    """Return the edit that writes the new name, if the line is as it was when it was scanned."""
    for claim in claims_in(document):
        if claim.key == finding.key and claim.start is not None and finding.remedy is not None:
            written = claim.written.encode()
            if document.text.startswith(written, claim.start):
                return [Edit(claim.start, claim.start + len(written), finding.remedy.encode())]
    return []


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
