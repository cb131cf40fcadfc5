"""Decide which hook answers, since a client can run three of ours side by side.

The person's own, from `connect`, come first, then those that the team has committed, then the plugin's.
"""

import os
import sys
from pathlib import Path
from typing import Literal

from memwatchd.clients import Client
from memwatchd.clients.committed import has_committed_hooks, has_users_hooks

Source = Literal["user", "team", "plugin"]


def gives_way(source: Source, client: Client) -> bool:
    """Return whether another of our hooks answers the same event as a committed one, or the plugin's."""
    return has_users_hooks(client) or (source == "plugin" and _runs_committed_hooks(client))


def is_plugins_copy() -> bool:
    """Return whether the plugin has installed this memwatchd, which it does if it finds no other."""
    data = os.environ.get("CLAUDE_PLUGIN_DATA")
    return data is not None and Path(sys.prefix).resolve().is_relative_to(Path(data).resolve())


def _runs_committed_hooks(client: Client) -> bool:
    """Return whether Claude Code has started beside committed hooks, and they can find a memwatchd."""
    start = os.environ.get("CLAUDE_PROJECT_DIR")
    has_posix_shell = sys.platform != "win32" or "MSYSTEM" in os.environ
    if not start or not has_posix_shell or is_plugins_copy():
        return False
    return has_committed_hooks(client, Path(start))
