"""A few words for the agent at the end of a stale line. This runs in hooks, and never runs git."""

import re
from pathlib import Path

from memwatchd.base.findings import Finding
from memwatchd.checks.stale.saved import open_findings
from memwatchd.history.database import Database
from memwatchd.project.project import Project
from memwatchd.text.display import printable
from memwatchd.text.markdown import Line

_WORDS = {
    "removed": "{name} was removed in {commit}",
    "moved": "{name} moved to {new_name} in {commit}",
    "missing": "{name} does not exist",
}


class Remarks:
    """They go by the name in a line, not by its number, so they stay right while the note is edited."""

    def __init__(self, db: Database | None, state: Path, project: Project) -> None:
        self._by_file: dict[str, dict[str, Finding]] = {}
        for finding in open_findings(db, state, project):
            self._by_file.setdefault(finding.path, {})[finding.quote] = finding

    def on_lines(self, file_name: str, lines: list[Line]) -> list[Line]:
        if file_name not in self._by_file:
            return lines
        return [
            line._replace(raw=f"{line.text.rstrip()}{remark}\n".encode())
            if (remark := self._remark(file_name, line.text))
            else line
            for line in lines
        ]

    def on_text(self, file_name: str, text: str) -> str:
        return "\n".join(line + self._remark(file_name, line) for line in text.split("\n"))

    def _remark(self, file_name: str, line: str) -> str:
        said = [
            _WORDS[finding.code].format(name=name, **finding.params)
            for name, finding in self._by_file.get(file_name, {}).items()
            if name in line and _stands_alone(name, line)
        ]
        return f" ({printable('; '.join(said))})" if said else ""


def _stands_alone(name: str, line: str) -> bool:
    """`src/app` is not in `lib/src/app` or `src/app.py`, and `npm run test` is not in `npm run test:all`."""
    return (
        re.search(rf"(?<![\w/-]){re.escape(name)}(?![\w-]|[/:][a-z_]|\.[a-z]++(?![\w(.]))", line, re.ASCII)
        is not None
    )
