"""What the last scan found, kept where a hook can read it without git."""

import os
from collections.abc import Container, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from memwatchd.base.findings import Finding, dump_findings, load_findings
from memwatchd.history.database import Database
from memwatchd.history.files import undismissed
from memwatchd.project.app_dirs import FOLDER_MODE, name_for, replace_text
from memwatchd.project.project import Project


def cache_path(state: Path, root: Path, suffix: str) -> Path:
    return state / "stale" / f"{name_for(root)}{suffix}"


def open_findings(db: Database | None, state: Path, project: Project) -> list[Finding]:
    """Those of the last scan that are not dismissed."""
    findings = [finding for finding in _load(state, project) if os.path.exists(project.root / finding.path)]
    return undismissed(db, project, findings)


def save(state: Path, project: Project, scanned: Mapping[str, list[Finding]], memory: Container[str]) -> None:
    """Replace the findings of the scanned files, and keep only those of files named in `memory`."""
    before = _load(state, project)
    kept = [finding for finding in before if finding.path not in scanned]
    after = [finding for finding in chain(kept, *scanned.values()) if finding.path in memory]
    after.sort(key=lambda finding: (finding.path, finding.line))
    if after != before:
        path = cache_path(state, project.root, ".json")
        with suppress(OSError):
            path.parent.mkdir(mode=FOLDER_MODE, parents=True, exist_ok=True)
            replace_text(path, dump_findings(after))


def _load(state: Path, project: Project) -> list[Finding]:
    try:
        return load_findings(cache_path(state, project.root, ".json").read_bytes())
    except (OSError, ValueError, TypeError):
        return []
