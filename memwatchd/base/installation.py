"""What the login service and the agent clients need in order to start this copy of memwatchd."""

import json
import os
import shlex
import sys
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _

# The service must find the same folders, code pages and language as the commands that the person types.
FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")
_CARRIED = (*FOLDER_VARIABLES, "LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES")


def carried_variables(dirs: AppDirs, names: tuple[str, ...] = _CARRIED) -> dict[str, str]:
    """Return the environment variables with which another process finds the same folders as this one."""
    home = {"MEMWATCHD_HOME": str(dirs.state)} if os.environ.get("MEMWATCHD_HOME") else {}
    return home | {name: os.environ[name] for name in names if os.environ.get(name)}


def is_lasting_environment() -> bool:
    """Return False if this Python lives in a cache, such as that of `uvx` or `pipx run`."""
    return not any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents)


def require_lasting_environment() -> None:
    """Refuse to point the user's setup at a Python that `uvx` or `pipx run` may delete."""
    if not is_lasting_environment():
        raise Error(
            _(
                "This memwatchd runs from a cache that may be deleted at any time. Install it for good with "
                "`uv tool install {source}` (or `pipx install`), then run this again.",
                source=_installed_from(),
            )
        )


def _installed_from() -> str:
    """Return the address that this copy was installed from, ready to be pasted into a shell."""
    from importlib.metadata import distribution  # Too slow an import for `status`, which never comes here.

    origin = json.loads(distribution("memwatchd").read_text("direct_url.json") or "{}")
    address = origin.get("url", "PATH-TO-THE-CHECKOUT")
    if "vcs_info" in origin:
        address = f"git+{address}"
    return f'"{address}"' if sys.platform == "win32" else shlex.quote(address)
