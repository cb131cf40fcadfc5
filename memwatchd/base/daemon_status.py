"""The daemon as other processes see it: its lock, its report, its heartbeat, and a way to stop it."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NotRequired, TypedDict

from memwatchd import __version__
from memwatchd.base.app_dirs import AppDirs, replace_text
from memwatchd.base.errors import Error
from memwatchd.base.messages import _, pack, unpack

_FORMAT = 1
_STALLED_SECONDS = 60
_STOP_SECONDS = 30


class AlreadyRunning(Error):
    """Another daemon, or another supervisor, holds the lock."""


class ProjectReport(TypedDict):
    """What the daemon says about one project."""

    polled: bool
    """Some of its folders give no file events."""
    problems: list[str]
    waiting: dict[str, str]
    """Each file whose pass has to wait, and why."""


class Report(TypedDict):
    """What the running daemon says about itself, in `daemon.json`."""

    format: int
    pid: int
    version: str
    notifications: str | None
    """Why they do not arrive."""
    projects: dict[str, ProjectReport]
    named_only: NotRequired[bool]
    """It was started on named projects, and so ignores registrations."""
    git: NotRequired[str | None]
    """The git on its own PATH, which a service does not share with a terminal."""


# What commands and hooks ask.


def is_running(dirs: AppDirs) -> bool:
    return dirs.state.is_dir() and is_locked(dirs, "daemon")


def is_stalled(dirs: AppDirs) -> bool:
    """Return whether the running daemon's heartbeat has stopped."""
    try:
        return time.time() - _report_file(dirs).stat().st_mtime > _STALLED_SECONDS
    except FileNotFoundError:
        return False


def read_report(dirs: AppDirs) -> Report | None:
    """Return the daemon's last report, or None if there is none that we can read."""
    with suppress(OSError, ValueError):
        report: Report = json.loads(_report_file(dirs).read_bytes(), object_hook=unpack)
        if report["format"] == _FORMAT:
            return report
    return None


def seems_to_guard(dirs: AppDirs, root: Path) -> bool | None:
    """Return whether the daemon guards a project, or None if none of this version is running."""
    report = _living_report(dirs)
    if report is None or report["version"] != __version__:
        return None
    return str(root) in report["projects"]


def other_version(dirs: AppDirs) -> str | None:
    """Return the running daemon's version if it is not ours. It may be unable to use the history."""
    report = _living_report(dirs)
    if report is None or report["version"] == __version__:
        return None
    return report["version"]


def _living_report(dirs: AppDirs) -> Report | None:
    """Return the report of a daemon that seems to run. Hooks need this, so it never waits for the lock."""
    report = read_report(dirs)
    if report is None or is_stalled(dirs):
        return None
    if sys.platform != "win32":  # There, this would end the process. Its heartbeat tells within a minute.
        try:
            os.kill(report["pid"], 0)
        except ProcessLookupError:
            return None
        except PermissionError:
            pass
    return report


def request_stop(dirs: AppDirs) -> None:
    """Stop the daemon and its supervisor without a signal, since Windows has only the abrupt kind."""
    dirs.create()
    deadline = time.monotonic() + _STOP_SECONDS
    while (is_running(dirs) or is_locked(dirs, "supervisor")) and time.monotonic() < deadline:
        _stop_file(dirs).touch()
        time.sleep(0.1)
    _stop_file(dirs).unlink(missing_ok=True)


# What the daemon and its supervisor do.


@contextmanager
def sole_daemon(dirs: AppDirs) -> Iterator[None]:
    """Be the one daemon until the block ends, or the process does. Raises `AlreadyRunning`."""
    with _holding_lock(dirs, "daemon"):
        _report_file(dirs).unlink(missing_ok=True)
        try:
            yield
        finally:
            with suppress(OSError):
                _report_file(dirs).unlink()


def sole_supervisor(dirs: AppDirs) -> AbstractContextManager[None]:
    """Be the one supervisor until the block ends, or the process does. Raises `AlreadyRunning`."""
    return _holding_lock(dirs, "supervisor")


def stop_requested(dirs: AppDirs) -> bool:
    return _stop_file(dirs).exists()


class Publisher:
    """Keeps the daemon's report up to date. The report's modification time is the heartbeat."""

    def __init__(self, dirs: AppDirs, *, named_only: bool, git: str | None) -> None:
        self._path = _report_file(dirs)
        self._named_only = named_only
        self._git = git
        self._last: Report | None = None

    def publish(self, projects: dict[str, ProjectReport], notifications: str | None) -> None:
        """Write the report if it has changed."""
        report = Report(
            format=_FORMAT,
            pid=os.getpid(),
            version=__version__,
            notifications=notifications,
            projects=projects,
            named_only=self._named_only,
            git=self._git,
        )
        if report != self._last or not self._path.exists():
            with suppress(OSError):  # A full disk must not stop the guarding.
                replace_text(self._path, json.dumps(pack(report)))
                self._last = report

    def beat(self) -> None:
        """Show that the daemon is still at work."""
        with suppress(OSError):
            os.utime(self._path)


@contextmanager
def _holding_lock(dirs: AppDirs, name: str) -> Iterator[None]:
    from filelock import FileLock, Timeout  # It brings asyncio, which is too slow an import for a hook.

    lock = FileLock(lock_file(dirs, name), mode=0o600)
    try:
        lock.acquire(timeout=0.5)  # `is_locked` takes it for an instant.
    except Timeout:
        report = read_report(dirs)
        pid = _(" (pid {pid})", pid=report["pid"]) if report else ""
        raise AlreadyRunning(
            _("memwatchd is already running{pid}. `memwatchd status` shows what it guards.", pid=pid)
        ) from None
    try:
        _stop_file(dirs).unlink(missing_ok=True)
        yield
    finally:
        lock.release()


if sys.platform == "win32":

    def is_locked(dirs: AppDirs, name: str) -> bool:
        from filelock import FileLock, Timeout

        try:
            with FileLock(lock_file(dirs, name), timeout=0.05):
                return False
        except Timeout:
            return True

else:
    import fcntl

    def is_locked(dirs: AppDirs, name: str) -> bool:
        """Try filelock's lock as a reader, so that two who ask do not take each other for the daemon."""
        try:
            with suppress(FileNotFoundError), open(lock_file(dirs, name), "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False


def lock_file(dirs: AppDirs, name: str) -> Path:
    """Return the file that the daemon, its supervisor or a download locks for as long as it lives."""
    return dirs.state / f"{name}.lock"


def _report_file(dirs: AppDirs) -> Path:
    return dirs.state / "daemon.json"


def _stop_file(dirs: AppDirs) -> Path:
    return dirs.state / "stop"
