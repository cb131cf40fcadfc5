"""Goes once its callers use `brief`."""

from memwatchd.notes.briefing import BRIEFING_UNITS, brief
from memwatchd.project.app_dirs import AppDirs
from memwatchd.project.project import Project


def current_briefing(dirs: AppDirs, project: Project, limit: int = BRIEFING_UNITS) -> tuple[str, str | None]:
    briefing = brief(dirs, project, limit)
    return briefing.text, briefing.warning
