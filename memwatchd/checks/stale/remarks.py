"""Until its callers have switched to `StaleWarnings`."""

from pathlib import Path

from memwatchd.checks.stale import StaleWarnings
from memwatchd.project.project import Project
from memwatchd.store.database import Database


class Remarks(StaleWarnings):
    def __init__(self, db: Database | None, state: Path, project: Project) -> None:
        super().__init__(db, project)
