"""The folders in which connected clients keep their own memory of each project."""

import json
import os
from pathlib import Path
from typing import Any

from memwatchd.base.app_dirs import AppDirs, replace_text
from memwatchd.base.messages import _
from memwatchd.project.conventions import MEMORY_FOLDER
from memwatchd.project.layout import LoadLimit, MemoryFolder
from memwatchd.project.names import Names, key_of_name
from memwatchd.project.registry import lock_projects
from memwatchd.project.roles import MAIN

_FORMAT = 1


def client_folder(folder: Path, limit: LoadLimit) -> MemoryFolder:
    """Describe a folder in which a client keeps its own memory."""
    convention = MEMORY_FOLDER._replace(name=_("{client}'s own memory", client=limit.client), shared=False)
    if limit.only:
        names = Names(("facts", MAIN, " ".join(map(key_of_name, limit.only))))
        convention = convention._replace(names=names, whole=False)
    return MemoryFolder(Path(os.path.realpath(folder)), convention, limit._replace(only=tuple(limit.only)))


def client_folders(dirs: AppDirs, root: Path) -> tuple[MemoryFolder, ...]:
    """Return the recorded folders in which clients keep their memory of a project."""
    rows = _read(dirs).get(str(root), {}).values()
    return tuple(client_folder(Path(row["folder"]), LoadLimit(**row["loaded"])) for row in rows)


def set_client_folder(dirs: AppDirs, root: Path, client: str, folder: MemoryFolder | None) -> None:
    """Record where a client keeps its memory of a project, or that it no longer does."""
    row = folder and folder.loaded and {"folder": str(folder.path), "loaded": _as_json(folder.loaded)}
    if _read(dirs).get(str(root), {}).get(client) == row:
        return
    with lock_projects(dirs, timeout=5):
        projects = _read(dirs)
        rows = projects.get(str(root), {}) | {client: row}
        projects[str(root)] = {name: row for name, row in rows.items() if row}
        kept = {name: rows for name, rows in projects.items() if rows}
        replace_text(dirs.client_memory_file, json.dumps({"format": _FORMAT, "projects": kept}, indent=2))


def _as_json(limit: LoadLimit) -> dict[str, Any]:
    return limit._asdict() | {"only": list(limit.only)}


def _read(dirs: AppDirs) -> dict[str, dict[str, Any]]:
    """Return the record, or nothing if it cannot be read: the next conversation fills it in again."""
    try:
        stored = json.loads(dirs.client_memory_file.read_bytes())
        return dict(stored["projects"]) if stored["format"] == _FORMAT else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}
