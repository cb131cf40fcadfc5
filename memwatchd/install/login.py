"""What the three ways of starting at login have in common."""

import os
from pathlib import Path
from typing import Protocol

from memwatchd.errors import Error
from memwatchd.programs import complaint, run_program
from memwatchd.project.places import Places

# The service must find the same folders and code pages as the commands that the person types.
FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")
_CARRIED = (*FOLDER_VARIABLES, "LANG", "LC_ALL")


class LoginEntry(Protocol):
    @property
    def place(self) -> str:
        """The file or registry value that holds the entry."""

    def unavailable(self) -> str | None:
        """Why this machine cannot have one."""

    def wanted(self) -> str: ...

    def installed(self) -> str | None: ...

    def is_enabled(self) -> bool: ...

    def write(self) -> None: ...

    def remove(self) -> None: ...

    def start(self) -> None: ...

    def stop(self) -> None:
        """Stop the service if it is running."""


def carried_variables(places: Places, names: tuple[str, ...] = _CARRIED) -> dict[str, str]:
    home = {"MEMWATCHD_HOME": str(places.state)} if os.environ.get("MEMWATCHD_HOME") else {}
    return home | {name: os.environ[name] for name in names if os.environ.get(name)}


def shipped(name: str) -> Path:
    """A file of `systemd/` or `launchd/`, which a wheel has inside the package and a checkout beside it."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).exists() else package.parent / name


def read_if_present(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None


def require_success(*command: str | Path) -> None:
    done = run_program(command, timeout=120)
    if done.returncode:
        raise Error(f"`{' '.join(map(str, command))}` failed: {complaint(done)}")
