"""Tell the person when a project's move has left a client's own memory behind."""

from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.clients import NAMES, load_client
from memwatchd.project.client_memory import client_folders
from memwatchd.project.project import load_project
from memwatchd.store import events
from memwatchd.store.database import Database


def note_stranded_memory(db: Database, dirs: AppDirs, former: Path, root: Path) -> list[str]:
    """Return a warning for each client that will no longer find its memory of the project now at `root`.

    Each is entered in the history as well. The files are the client's, so they are not moved.
    """
    left = [folder for folder in client_folders(dirs, former) if any(folder.path.glob("*.md"))]
    if not left:
        return []
    try:
        project = load_project(dirs, root)
    except Error:
        return []  # The caller is about to report the settings.
    warnings: list[str] = []
    for name in NAMES:
        new = load_client(name).own_memory(project)
        for old in left:
            if new and new.convention.name == old.convention.name and new.path != old.path:
                warning = _(
                    "The move has left {memory} behind in {old}. To keep it, move those files to {new}",
                    memory=old.convention.name,
                    old=old.path,
                    new=new.path,
                )
                events.record(db, root, old.path, "notice", warning)
                warnings.append(warning)
    return warnings
