"""Decide which project a path belongs to."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.project.git import find_repository
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.registry import registered

if TYPE_CHECKING:
    from memwatchd.project.layout import Layout, MemoryFolder

if sys.platform != "win32":
    import fcntl
    from unicodedata import normalize

# From macOS's headers.
_F_GETPATH = 50
_MAXPATHLEN = 1024


def real_path(path: str | Path) -> Path:
    """Return the path without links, and spelt as on disk. On macOS, `realpath` keeps the typed case."""
    real = Path(os.path.realpath(path))
    if sys.platform == "darwin":
        return _as_on_disk(real)
    return real


if sys.platform != "win32":

    def _as_on_disk(real: Path) -> Path:
        """Ask macOS how a path is spelt."""
        existing = next(p for p in (real, *real.parents) if os.path.isdir(p) or os.path.isfile(p))
        try:
            fd = os.open(existing, os.O_RDONLY)
            try:
                answer = fcntl.fcntl(fd, _F_GETPATH, bytes(_MAXPATHLEN))
            finally:
                os.close(fd)
        except OSError:
            return real
        found = Path(os.fsdecode(answer.partition(b"\0")[0])) / real.relative_to(existing)
        # For a file with several hard links, the answer can be any of its names.
        spellings = {normalize("NFC", str(path)).casefold() for path in (found, real)}
        return found if len(spellings) == 1 else real


def find_root(dirs: AppDirs, start: Path, *, set_up_only: bool = False) -> Path | None:
    """Return the project's root around the real path `start`. It is never the home or settings folder.

    That is the nearest folder that is registered or has a settings file; failing that, the one whose
    memory lies around `start`. Only a registered project reaches into a repository nested in it.
    `set_up_only` saves looking for memory where the answer could not be a project that was set up.
    """
    roots = registered(dirs)
    never = (Path.home().resolve(), dirs.personal_file.parent)
    repository = find_repository(start)
    top = repository.top if repository else None
    inside: list[Path] = []
    for folder in (start, *start.parents):
        if folder in never:
            break
        twin = main_twin(folder) if repository and repository.main_top != top else folder
        if folder in roots or twin in roots or any(os.path.lexists(f / PROJECT_FILE) for f in {folder, twin}):
            return folder
        inside.append(folder)
        if folder == top or os.path.lexists(folder / ".git"):
            break
    outer = next((folder for folder in start.parents if folder in roots), None)
    if set_up_only and outer is None:
        return None
    return _by_its_memory(inside) or outer


def is_registered(dirs: AppDirs, root: Path) -> bool:
    """Return whether this is a registered project, or its counterpart in a linked worktree."""
    roots = registered(dirs)
    return root in roots or main_twin(root) in roots


def holds_home(folder: Path) -> bool:
    """Return whether a real path is the home folder or lies above it."""
    return Path.home().resolve().is_relative_to(folder)


def refuse_home(folder: Path) -> None:
    """Raise `Error` if a folder holds the home folder, and so can never be a project."""
    if holds_home(folder):
        message = _(
            "{root} is not a project: it holds your whole home folder. Run this in a project's folder."
        )
        raise Error(message.format(root=folder))


def main_twin(folder: Path) -> Path:
    """Return the same folder in the main worktree, if this is in a linked one."""
    repository = find_repository(folder)
    return repository.main_top / folder.relative_to(repository.top) if repository else folder


def _by_its_memory(folders: list[Path]) -> Path | None:
    """Return the nearest of `folders` that has memory, unless one further out takes it as its own."""
    from memwatchd.project.layout import Layout  # The hook before a tool call seldom needs it.

    best = None
    best_strength = 0
    best_places: list[Path] = []
    for folder in folders:
        # Memory that git ignores is only in the main worktree, and the linked ones use it from there.
        layouts = [Layout(place) for place in {folder, main_twin(folder)}]
        memory_folders = [folder for layout in layouts for folder in layout.memory_folders]
        strength = max(map(_strength, layouts))
        covers_best = all(_is_covered(place, memory_folders) for place in best_places)
        if strength > best_strength or (strength and covers_best):
            best = folder
            best_strength = strength
            best_places = [folder.path for folder in memory_folders]
    return best


def _strength(layout: "Layout") -> int:
    """Return how strongly a folder looks like a project's root, from 0 to 3."""
    if any(folder.convention.whole for folder in layout.memory_folders):
        return 3
    if layout.memory_folders:
        return 2
    return 1 if layout.instructions else 0


def _is_covered(place: Path, memory_folders: list["MemoryFolder"]) -> bool:
    return any(
        place == folder.path or (folder.convention.whole and folder.path in place.parents)
        for folder in memory_folders
    )


def require_root(dirs: AppDirs, directory: Path | None) -> Path:
    """Return the project that a command names, or else the one around the working folder."""
    from memwatchd.project.layout import Layout  # The hook before a tool call seldom needs it.

    start = real_path(directory or Path.cwd())
    root = find_root(dirs, start)
    if root is None:
        refuse_home(start)
    if directory:
        # People also name the memory folder itself.
        memory_folders = Layout(root).memory_folders if root else []
        return root if root and any(s.path == start and s.convention.whole for s in memory_folders) else start
    if root is None:
        raise Error(
            _(
                "There is no project here: no .memwatchd.toml and no memory. Run `memwatchd init` in a "
                "project's folder."
            )
        )
    return root
