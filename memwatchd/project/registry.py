"""The projects that `init` has registered."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memwatchd.errors import SettingsError, describe
from memwatchd.project.places import Places, replace_text

_FORMAT = 1


def registered(places: Places) -> dict[Path, float]:
    """Each project's real path, and when it was registered."""
    path = places.registry_file
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > _FORMAT:
            raise SettingsError(f"{path} was written by a newer memwatchd. Upgrade this one.")
        return {Path(root): float(since) for root, since in stored["projects"].items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SettingsError(
            f"{path} cannot be read ({describe(error)}). Delete it, then `memwatchd init` each project."
        ) from error


def register(places: Places, root: Path) -> None:
    with _editing(places) as projects:
        projects.setdefault(root, time.time())


def unregister(places: Places, root: Path) -> bool:
    """Returns whether the project was registered."""
    with _editing(places) as projects:
        return projects.pop(root, None) is not None


@contextmanager
def _editing(places: Places) -> Iterator[dict[Path, float]]:
    from filelock import FileLock

    places.create()
    with FileLock(places.state / "projects.lock", mode=0o600):
        projects = registered(places)
        yield projects
        stored = {"format": _FORMAT, "projects": {str(root): since for root, since in projects.items()}}
        replace_text(places.registry_file, json.dumps(stored, indent=2) + "\n")
