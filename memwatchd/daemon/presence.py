"""The lock that makes the daemon the only one, and the report that it keeps for `status`."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypedDict

from filelock import FileLock, Timeout

from memwatchd.errors import Error
from memwatchd.project.places import Places, replace_text

_FORMAT = 1
_STALLED_SECONDS = 60


class AlreadyRunning(Error):
    pass


class ProjectReport(TypedDict):
    polled: bool
    problems: list[str]
    waiting: dict[str, str]


class Report(TypedDict):
    format: int
    pid: int
    version: str
    notifications: str | None
    """Why they do not arrive."""
    projects: dict[str, ProjectReport]


@contextmanager
def sole_daemon(places: Places) -> Iterator[None]:
    """Be the one daemon until the block ends, or the process does."""
    lock = FileLock(places.state / "daemon.lock", mode=0o600)
    try:
        lock.acquire(timeout=0.5)  # `is_running` takes it for an instant.
    except Timeout:
        report = read_report(places)
        pid = f" (pid {report['pid']})" if report else ""
        raise AlreadyRunning(
            f"memwatchd is already running{pid}. `memwatchd status` shows what it guards."
        ) from None
    try:
        (places.state / "daemon.json").unlink(missing_ok=True)
        yield
    finally:
        (places.state / "daemon.json").unlink(missing_ok=True)
        lock.release()


def is_running(places: Places) -> bool:
    try:
        with FileLock(places.state / "daemon.lock", timeout=0.05, mode=0o600):
            return False
    except Timeout:
        return True


def is_stalled(places: Places) -> bool:
    """Whether the running daemon's worker has stopped making its rounds."""
    try:
        return time.time() - (places.state / "daemon.json").stat().st_mtime > _STALLED_SECONDS
    except FileNotFoundError:
        return False


def read_report(places: Places) -> Report | None:
    with suppress(OSError, ValueError):
        report: Report = json.loads((places.state / "daemon.json").read_bytes())
        if report["format"] == _FORMAT:
            return report
    return None


class Publisher:
    def __init__(self, places: Places, version: str) -> None:
        self._path = places.state / "daemon.json"
        self._version = version
        self._last: Report | None = None

    def publish(self, projects: dict[str, ProjectReport], notifications: str | None) -> None:
        """Write the report if it has changed. Its mtime is the worker's heartbeat."""
        report = Report(
            format=_FORMAT,
            pid=os.getpid(),
            version=self._version,
            notifications=notifications,
            projects=projects,
        )
        with suppress(OSError):  # A full disk must not stop the guarding.
            if report != self._last or not self._path.exists():
                replace_text(self._path, json.dumps(report))
                self._last = report
            os.utime(self._path)
