"""The projects that `init` has registered. A spare copy of the list stands in when the file is damaged."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.app_dirs import AppDirs, replace_file, replace_text
from memwatchd.base.errors import SettingsError, describe
from memwatchd.base.messages import _
from memwatchd.text.formatting import plural, quoted

_FORMAT = 1
NOT_REGISTERED = "not registered"
"""The history's key for "the person has been told that this project is not registered"."""

Projects = dict[Path, float]
"""Each project's real path, and when it was registered."""


class Registry(NamedTuple):
    """The list of projects, as read."""

    projects: Projects
    damage: str | None = None
    """What is wrong with the file. `projects` is then the last good list."""


def read_registry(dirs: AppDirs) -> Registry:
    """Read the list, or else its spare. Raises `SettingsError` only if a newer memwatchd wrote it."""
    found = _read(dirs.registry_file)
    if found and not found.damage:
        return found
    spare = _read(dirs.spare_registry_file)
    if found:
        return Registry(spare.projects if spare else {}, found.damage)
    return Registry(spare.projects, _("is missing")) if spare and spare.projects else Registry({})


def registered(dirs: AppDirs) -> Projects:
    return read_registry(dirs).projects


def registry_warning(dirs: AppDirs) -> str | None:
    """Return what to tell the person if the file is damaged, with the command that mends it."""
    damage = describe_damage(dirs)
    return damage and f"{dirs.registry_file} " + damage


def describe_damage(dirs: AppDirs) -> str | None:
    """Return the warning, to follow the file's name."""
    projects, damage = read_registry(dirs)
    if not damage:
        return None
    if root := next(filter(os.path.isdir, projects), None):
        return _(
            "{damage}, so the last good list of {projects} is in use. To restore it, run `memwatchd "
            "init --no-templates {path}`.",
            damage=damage,
            projects=plural(len(projects), "project"),
            path=quoted(str(root)),
        )
    return _(
        "{damage}, and no earlier list names a project. Run `memwatchd init` in each project.", damage=damage
    )


def register(dirs: AppDirs, root: Path) -> None:
    with _editing(dirs) as projects:
        projects.setdefault(root, time.time())


def unregister(dirs: AppDirs, root: Path) -> bool:
    """Take a project off the list, and return whether it was on it."""
    with _editing(dirs) as projects:
        return projects.pop(root, None) is not None


def refresh_spare(dirs: AppDirs) -> None:
    """Copy a good list that has no equal spare, as after an upgrade or an edit by hand."""
    with suppress(OSError), lock_projects(dirs, timeout=0):  # Whoever has the lock writes the spare.
        found = _read(dirs.registry_file)
        if found and not found.damage and found != _read(dirs.spare_registry_file):
            _write(dirs.spare_registry_file, found.projects)


def _read(path: Path) -> Registry | None:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > _FORMAT:
            raise SettingsError(_("{path} was written by a newer memwatchd. Upgrade this one.", path=path))
        projects = {Path(root): float(since) for root, since in stored["projects"].items()}
    except FileNotFoundError:
        return None
    except OSError as error:
        return Registry({}, _("cannot be read ({reason})", reason=describe(error)))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return Registry({}, _("is damaged"))
    is_sound = all(root.is_absolute() and "\0" not in str(root) for root in projects)
    return Registry(projects) if is_sound else Registry({}, _("is damaged"))


def _write(path: Path, projects: Projects) -> None:
    stored = {"format": _FORMAT, "projects": {str(root): since for root, since in projects.items()}}
    replace_text(path, json.dumps(stored, indent=2) + "\n")


def lock_projects(dirs: AppDirs, timeout: float = -1) -> AbstractContextManager[object]:
    """Return the lock that is held while the list, or the record of clients' memory, changes."""
    from filelock import FileLock  # Slow to import, and a hook before a tool call only reads.

    return FileLock(dirs.state / "projects.lock", timeout=timeout, mode=0o600)


@contextmanager
def _editing(dirs: AppDirs) -> Iterator[Projects]:
    dirs.create()
    with lock_projects(dirs):
        projects, damage = read_registry(dirs)
        yield projects
        if damage:
            with suppress(FileNotFoundError):  # It may hold an edit that the person wants back.
                replace_file(dirs.registry_file, dirs.state / "projects.damaged.json")
        _write(dirs.registry_file, projects)
        _write(dirs.spare_registry_file, projects)
