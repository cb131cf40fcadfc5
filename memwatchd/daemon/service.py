"""The login service: install, start and stop it, advise on it, and stand in for it on Windows.

Each action yields what it has done, in words for the person.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memwatchd import __version__
from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.daemon_status import (
    AlreadyRunning,
    is_running,
    is_stalled,
    read_report,
    request_stop,
    sole_supervisor,
    stop_requested,
)
from memwatchd.base.errors import Error
from memwatchd.base.installation import carried_variables, is_lasting_environment, require_lasting_environment
from memwatchd.base.messages import _
from memwatchd.base.programs import MEMWATCHD, start_detached
from memwatchd.daemon.login_entries import LoginEntry, login_entry

_START_SECONDS = 60
_STOP_SECONDS = 15
_RESTART_SECONDS = 2


def install(dirs: AppDirs, entry: LoginEntry) -> Iterator[str]:
    """Write the entry and start the daemon. A daemon that is out of date or stalled is replaced."""
    require_lasting_environment()
    dirs.create()  # First, because where Windows puts the folder tells whether this is a Store app.
    if reason := entry.unavailable():
        raise Error(reason)
    if not (_is_this_version_healthy(dirs) and entry.installed() == entry.wanted()):
        _stop_any_daemon(dirs, entry)
    entry.write()
    yield _("Installed the login service: {place}", place=entry.place)
    yield from start(dirs, entry)


def start_without_service(dirs: AppDirs, entry: LoginEntry) -> None:
    """Start a daemon that lasts until the machine stops, unless a sound one is running."""
    if _is_this_version_healthy(dirs):
        return
    _stop_any_daemon(dirs, entry)
    start_in_background(dirs, "run")
    _await_daemon(dirs)


def start_in_background(dirs: AppDirs, command: str) -> "subprocess.Popen[bytes]":
    """Start one of our commands so that it goes on after this process and its terminal have ended."""
    dirs.create()
    variables = os.environ | carried_variables(dirs)
    return start_detached([*MEMWATCHD, command], cwd=dirs.state, env=variables, outlive_terminal=True)


def uninstall(dirs: AppDirs, entry: LoginEntry) -> Iterator[str]:
    """Stop the daemon, however it was started, and remove the entry if there is one."""
    is_installed = entry.installed() is not None
    if is_installed or is_running(dirs):
        yield from stop(dirs, entry)
    if is_installed:
        entry.remove()
        yield _("Removed the login service: {place}", place=entry.place)
    else:
        yield _("The login service is not installed.")


def start(dirs: AppDirs, entry: LoginEntry) -> Iterator[str]:
    """Start the service, and wait until the daemon has looked at its projects."""
    _require_installed(entry)
    if not is_running(dirs):
        entry.start()
    yield _("The daemon is running (pid {pid}).", pid=_await_daemon(dirs))


def stop(dirs: AppDirs, entry: LoginEntry) -> Iterator[str]:
    """Stop the daemon, even one that was started by hand."""
    _stop_any_daemon(dirs, entry)
    yield _("The daemon is stopped.")


def restart(dirs: AppDirs, entry: LoginEntry) -> Iterator[str]:
    """Stop and start the daemon. Nothing is stopped unless the service can then start it."""
    _require_installed(entry)
    yield from stop(dirs, entry)
    yield from start(dirs, entry)


def start_command(dirs: AppDirs) -> str:
    """Return the command that starts the daemon on this machine.

    `service install` also starts a service that is installed already, turned off or out of date.
    """
    can_install = is_lasting_environment() and not login_entry(dirs).unavailable()
    return "memwatchd service install" if can_install else "memwatchd run"


def restart_advice(dirs: AppDirs, pid: int | None) -> str:
    """Say how to replace a daemon that does not respond, and so would not hear a request to stop."""
    entry = login_entry(dirs)
    if entry.installed() is not None and not entry.unavailable():
        return _("Run `memwatchd service restart`.")
    if pid:
        return _(
            "End it with `{kill}`, then run `{start}`.", kill=_kill_command(pid), start=start_command(dirs)
        )
    return _("End it, then run `{start}`.", start=start_command(dirs))


def replace_advice(dirs: AppDirs) -> str:
    """Say how to replace a daemon that responds, but is of another version or guards only named projects."""
    return _("Run `memwatchd service stop`, then `{command}`.", command=start_command(dirs))


def supervise(dirs: AppDirs) -> None:
    """Restart the daemon whenever it fails, until it stops of its own accord or `service stop` asks.

    Windows needs this, because it has no service manager for a plain user.
    """
    if sys.platform == "win32" and _has_unwanted_console():
        python = str(Path(sys.executable).with_name("python.exe"))
        start_detached([python, *MEMWATCHD[1:], "supervise"], cwd=dirs.state)
        return
    with suppress(AlreadyRunning), sole_supervisor(dirs):
        while not stop_requested(dirs) and _run_daemon(dirs) != 0:
            time.sleep(_RESTART_SECONDS)


if sys.platform == "win32":
    import ctypes

    def _has_unwanted_console() -> bool:
        """Return whether this is a `pythonw.exe` that has opened a console, as those of uv before 0.12.4 do.

        Closing that window would end the supervisor.
        """
        return Path(sys.executable).stem.lower() == "pythonw" and bool(
            ctypes.windll.kernel32.GetConsoleWindow()
        )


def _run_daemon(dirs: AppDirs) -> int:
    """Run the daemon until it ends or is asked to, and return its exit status."""
    daemon = start_detached([*MEMWATCHD, "run"], cwd=dirs.state)
    while daemon.poll() is None and not stop_requested(dirs):
        time.sleep(1)
    try:
        return daemon.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        daemon.kill()
        return daemon.wait()


def _await_daemon(dirs: AppDirs) -> int:
    """Wait until the daemon has looked at its projects, and return its pid."""
    deadline = time.monotonic() + _START_SECONDS
    while not (is_running(dirs) and (report := read_report(dirs))):
        if time.monotonic() > deadline:
            raise Error(_("The daemon did not come up. Run `memwatchd run` to see why."))
        time.sleep(0.05)
    return report["pid"]


def _is_this_version_healthy(dirs: AppDirs) -> bool:
    """Return whether a daemon of this version is running on the registered projects, with a heartbeat."""
    report = read_report(dirs) if is_running(dirs) else None
    if report is None or report.get("named_only"):
        return False
    return report["version"] == __version__ and not is_stalled(dirs)


def _stop_any_daemon(dirs: AppDirs, entry: LoginEntry) -> None:
    if entry.installed() is not None:
        entry.stop()
    if is_running(dirs):
        request_stop(dirs)
    if is_running(dirs):
        report = read_report(dirs)
        end = f"`{_kill_command(report['pid'])}`" if report else _("the task manager")
        raise Error(_("The daemon did not stop when asked. End it with {end}, then run this again.", end=end))


def _require_installed(entry: LoginEntry) -> None:
    if reason := entry.unavailable():
        raise Error(reason)
    if entry.installed() is None:
        raise Error(_("The login service is not installed. Run `memwatchd service install`."))


def _kill_command(pid: int) -> str:
    # Git Bash would take `/F` for a path.
    return f"taskkill -F -PID {pid}" if sys.platform == "win32" else f"kill -9 {pid}"
