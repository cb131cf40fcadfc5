"""Restart the daemon when it fails, on Windows, which has no service manager for a plain user."""

import subprocess
import time
from contextlib import suppress

from memwatchd.presence import AlreadyRunning, sole_supervisor, stop_requested
from memwatchd.programs import MEMWATCHD, start_detached
from memwatchd.project.places import Places

_RESTART_SECONDS = 2
_PATIENCE_SECONDS = 15


def supervise(places: Places) -> None:
    """Keep the daemon running until it stops of its own accord, or `service stop` asks."""
    with suppress(AlreadyRunning), sole_supervisor(places):
        while not stop_requested(places) and _run_daemon(places) != 0:
            time.sleep(_RESTART_SECONDS)


def _run_daemon(places: Places) -> int:
    daemon = start_detached([*MEMWATCHD, "run"], cwd=places.state)
    while daemon.poll() is None and not stop_requested(places):
        time.sleep(1)
    try:
        return daemon.wait(_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        daemon.kill()
        return daemon.wait()
