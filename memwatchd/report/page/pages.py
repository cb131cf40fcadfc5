"""Gather what each page shows."""

from contextlib import suppress
from typing import NamedTuple

from memwatchd.briefing import BRIEFING_UNITS
from memwatchd.briefing.brief import brief
from memwatchd.errors import Error
from memwatchd.history.database import Database
from memwatchd.memory.document import Document
from memwatchd.memory.selection import find_handoff
from memwatchd.project.app_dirs import AppDirs
from memwatchd.project.listing import Listing
from memwatchd.project.locate import is_registered
from memwatchd.project.project import Project
from memwatchd.project.roles import ROLES
from memwatchd.report.overview import by_need
from memwatchd.report.page.budget import read_budget
from memwatchd.report.page.entries import entry_rows
from memwatchd.report.page.findings import finding_cards, urgent_first
from memwatchd.report.page.render import render
from memwatchd.report.page.timeline import timeline
from memwatchd.report.project import ProjectStatus
from memwatchd.store.reading import read


class DaemonState(NamedTuple):
    running: bool
    stalled: bool
    start_command: str


def project_page(
    db: Database, dirs: AppDirs, daemon: DaemonState, project: Project, status: ProjectStatus, language: str
) -> str:
    listing, limit = status.listing or Listing(project.memory_owner), BRIEFING_UNITS
    documents, handoff = _read_all(db, listing), find_handoff(listing)
    rows = entry_rows(documents.values(), status.rules)
    return render(
        "project.html",
        language,
        root=project.root,
        daemon=daemon,
        status=status,
        is_registered=is_registered(dirs, project.root),
        budget=read_budget(brief(dirs, project, limit).text, limit, project, listing),
        cards=finding_cards(status.findings, documents),
        moments=timeline(db, listing, documents.get(handoff.name) if handoff else None),
        rows=rows,
        roles=sorted({row.role for row in rows}, key=list(ROLES).index),
        kinds=sorted({row.kind for row in rows}),
    )


def overview_page(daemon: DaemonState, statuses: list[ProjectStatus], language: str) -> str:
    """The projects that need the person come first."""
    ordered = [status._replace(findings=urgent_first(status.findings)) for status in by_need(statuses)]
    return render("overview.html", language, daemon=daemon, statuses=ordered)


def _read_all(db: Database, listing: Listing) -> dict[str, Document]:
    documents = {}
    for file in listing.files.values():
        with suppress(OSError, Error):  # A finding reports it.
            documents[file.name] = read(listing.project, file, db)
    return documents
