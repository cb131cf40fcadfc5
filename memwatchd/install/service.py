"""Install, start and stop the login service. Each function yields what it has done."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from memwatchd import __version__
from memwatchd.errors import Error
from memwatchd.install.login import LoginEntry
from memwatchd.presence import is_running, is_stalled, read_report
from memwatchd.project.places import Places
from memwatchd.text.display import quoted

_START_SECONDS = 60


def login_entry(places: Places) -> LoginEntry:
    if sys.platform == "win32":
        from memwatchd.install.logon import RunEntry as Entry
    elif sys.platform == "darwin":
        from memwatchd.install.launchd import LaunchAgent as Entry
    else:
        from memwatchd.install.systemd import SystemdUnit as Entry
    return Entry(places)


def install(places: Places, entry: LoginEntry) -> Iterator[str]:
    require_lasting_environment()
    if reason := entry.unavailable():
        raise Error(reason)
    places.create()
    report = read_report(places) if is_running(places) else None
    current = report and report["version"] == __version__ and not is_stalled(places)
    if entry.installed() is not None and not (current and entry.installed() == entry.wanted()):
        entry.stop()
    if entry.installed() != entry.wanted() and is_running(places):
        raise Error("A daemon that was started by hand is running. Stop it, then run this again.")
    entry.write()
    yield f"Installed the login service: {entry.place}"
    yield from start(places, entry)


def uninstall(places: Places, entry: LoginEntry) -> Iterator[str]:
    if entry.installed() is None:
        yield "The login service is not installed."
        return
    yield from stop(places, entry)
    entry.remove()
    yield f"Removed the login service: {entry.place}"


def start(places: Places, entry: LoginEntry) -> Iterator[str]:
    """Returns only once the daemon has looked at its projects."""
    _require_installed(entry)
    if not is_running(places):
        entry.start()
    deadline = time.monotonic() + _START_SECONDS
    while not (is_running(places) and (report := read_report(places))):
        if time.monotonic() > deadline:
            raise Error("The daemon did not come up. Run `memwatchd run` to see why.")
        time.sleep(0.1)
    yield f"The daemon is running (pid {report['pid']})."


def stop(places: Places, entry: LoginEntry) -> Iterator[str]:
    _require_installed(entry)
    entry.stop()
    yield (
        "A daemon that was started by hand is still running."
        if is_running(places)
        else "The daemon is stopped."
    )


def _require_installed(entry: LoginEntry) -> None:
    if entry.installed() is None:
        raise Error("The login service is not installed. Run `memwatchd service install`.")


def require_lasting_environment() -> None:
    """Refuse to point the user's setup at a Python that `uvx` or `pipx run` may delete."""
    if not any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents):
        return
    from importlib.metadata import distribution

    origin = json.loads(distribution("memwatchd").read_text("direct_url.json") or "{}")
    source = ("git+" if "vcs_info" in origin else "") + origin.get("url", "PATH-TO-THE-CHECKOUT")
    raise Error(
        "This memwatchd runs from a cache that may be deleted at any time. Install it for good with "
        f"`uv tool install {quoted(source)}` (or `pipx install`), then run this again."
    )
