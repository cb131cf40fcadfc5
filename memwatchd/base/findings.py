"""A finding is one thing that was noticed or repaired in a file.

It is only data. `memwatchd.checks` puts it into words, and knows what to do about each kind.
"""

import hashlib
import json
from collections.abc import Container, Mapping
from typing import NamedTuple

from memwatchd.base.messages import pack, unpack


class Finding(NamedTuple):
    """This records what was found, and where. The history stores it by field name, so keep the names."""

    path: str
    line: int
    """0 if it is about the whole file."""
    kind: str
    """The check that it belongs to: a key of `checks.CHECKS`."""
    code: str
    """Which of that check's messages applies."""
    params: Mapping[str, str | int] = {}
    """The values in the message. They go to the log, so they never hold memory text."""
    quote: str = ""
    """Memory text that completes the message."""
    key: str = ""
    """The id by which it is dismissed. It stands for all the text at fault, wherever that moves."""
    fixed: bool = False
    sure: bool = True
    span: tuple[int, int] | None = None
    """The bytes at fault, in the text that was checked."""
    remedy: str | None = None
    """Set if `fix --accept` can mend it. For most kinds it is the text to put in the span's place."""
    change: int = 0
    """The id in the history of the change that fixed it."""
    members: "tuple[Finding, ...]" = ()
    """If this is a chore, the findings with one cause that it stands for. A chore is never stored."""

    @property
    def keys(self) -> list[str]:
        """Return the ids that dismiss it: its own, or those of a chore's members."""
        return [finding.key for finding in self.members or (self,)]

    @property
    def place(self) -> str:
        """Return "path:line", or only the path if the finding is about the whole file."""
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def event(self) -> int | None:
        """Return the id of the history event that keeps the lost text, if the finding is about a loss."""
        return int(self.params["event"]) if "event" in self.params else None

    def is_dismissed_by(self, keys: Container[object]) -> bool:
        """Tell whether its key is among these, or the `former_key` that earlier releases gave it."""
        return self.key in keys or self.params.get("former_key") in keys

    def with_params(self, **params: str | int) -> "Finding":
        """Return a copy with more values for its message."""
        return self._replace(params={**self.params, **params})


def skipped(path: str, code: str, **params: str | int) -> Finding:
    """Return a finding that says why something is not being guarded."""
    return Finding(path, 0, "skipped", code, params)


def key_of(*parts: str | bytes) -> str:
    """Return a short name for some content. Dismissals and entry ids rely on it never changing."""
    digest = hashlib.blake2b(digest_size=6)
    for part in parts:
        digest.update(part if isinstance(part, bytes) else part.encode(errors="backslashreplace"))
        digest.update(b"\0")
    return digest.hexdigest()


def condense(findings: list[Finding]) -> list[Finding]:
    """Fold findings that differ only in their place in a file into the first of them."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        message = (finding.kind, finding.code, *finding.params.items())
        groups.setdefault((finding.path, finding.fixed, finding.sure, message), []).append(finding)
    return [first.with_params(more=len(rest)) if rest else first for first, *rest in groups.values()]


def dump_findings(findings: list[Finding]) -> str:
    """Return the findings as JSON, with messages in a form that can still be translated."""
    stored = [finding._asdict() for finding in findings]
    for fields in stored:
        del fields["members"]
    return json.dumps(pack(stored))


def load_findings(stored: str | bytes) -> list[Finding]:
    """Read back what `dump_findings` wrote, in this release or an earlier one."""
    findings = []
    for fields in json.loads(stored, object_hook=unpack):
        finding = Finding(**fields)
        if finding.span:
            start, end = finding.span  # JSON has made a list of it.
            finding = finding._replace(span=(start, end))
        findings.append(finding)
    return findings
