"""Notice that files have changed: at once through watchdog's events, and by polling for what those miss."""

import errno
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

from memwatchd.base.errors import describe
from memwatchd.base.messages import _
from memwatchd.daemon.announcer import log
from memwatchd.project.folders import Signature, signature

_MAX_WATCHES = 1000  # Each takes a thread, and a process that has used up its threads cannot run git.
_FIRST_PAUSE_SECONDS = 4
_LONGEST_PAUSE_SECONDS = 600
_HEALTHY_SECONDS = 60
_LINUX_LIMITS = {errno.ENOSPC: "fs.inotify.max_user_watches", errno.EMFILE: "fs.inotify.max_user_instances"}

# Without a filter, our own reads would raise events, which would cause more reads.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class LastSeen:
    """Files and folders as they were when we last dealt with them. A `stat` tells if one has changed."""

    def __init__(self, signatures: Mapping[Path, Signature] | None = None) -> None:
        self._signatures = dict(signatures or {})

    @classmethod
    def now(cls, paths: Iterable[Path]) -> "LastSeen":
        """Return a record of these paths as they are now."""
        return cls({path: signature(path) for path in paths})

    def __contains__(self, path: Path) -> bool:
        return path in self._signatures

    def note(self, path: Path) -> None:
        """Record the path as it is now."""
        self._signatures[path] = signature(path)

    def forget(self, path: Path) -> None:
        self._signatures.pop(path, None)

    def has_changed(self, path: Path) -> bool:
        """Return whether the path differs from its record, or has none."""
        return path not in self._signatures or signature(path) != self._signatures[path]

    def is_outdated(self) -> bool:
        """Return whether any path differs from its record, or nothing has been recorded yet."""
        return not self._signatures or any(map(self.has_changed, self._signatures))


class Watch(NamedTuple):
    """A folder whose events we want."""

    folder: Path
    recursive: bool
    inode: int
    """A folder that is replaced keeps its name but needs a new watch."""

    @classmethod
    def of(cls, folder: Path, *, recursive: bool = False) -> "Watch | None":
        """Return the watch for a folder as it is now, or None if it is missing."""
        try:
            return cls(folder, recursive, folder.stat().st_ino)
        except OSError:
            return None


class _Started(NamedTuple):
    handle: ObservedWatch
    since: float


class _Failure(NamedTuple):
    retry_at: float
    next_pause: float
    refusal: str | None
    """Why the system would not watch the folder. None if the folder itself was at fault."""


class Watcher(events.FileSystemEventHandler):
    """Keeps folders watched. The callbacks run on watchdog's thread, and everything else on the worker's."""

    def __init__(self, on_file: Callable[[Path], None], on_folder: Callable[[Path | None], None]) -> None:
        """`on_folder` gets None when events may have been lost anywhere."""
        self._on_file = on_file
        self._on_folder = on_folder
        self._started: dict[Watch, _Started] = {}
        self._failures: dict[Watch, _Failure] = {}
        self._deleted: queue.SimpleQueue[Path] = queue.SimpleQueue()
        self._crash: str | None = None
        self._other_excepthook = threading.excepthook
        threading.excepthook = self._note_crash
        self._observer = _start_observer()

    def watch(self, watches: Iterable[Watch]) -> bool:
        """Watch exactly these folders, and return whether any watch is new.

        A watch that fails is tried again at once, then after longer and longer pauses.
        """
        wanted = set(watches)
        working = self._working()
        for watch in list(self._started):
            if watch not in wanted or watch not in working:
                self._stop(watch)
        self._failures = {watch: failure for watch, failure in self._failures.items() if watch in wanted}
        before = len(self._started)
        # If there are too many, the deepest go without.
        for watch in sorted(wanted - self._started.keys(), key=lambda watch: len(watch.folder.parts)):
            if watch not in self._failures or time.monotonic() >= self._failures[watch].retry_at:
                self._start(watch)
        return len(self._started) > before

    def covers(self, watches: Iterable[Watch]) -> bool:
        """Return whether all of these folders are being watched."""
        return all(watch in self._started for watch in watches)

    def refusal(self, watches: Iterable[Watch]) -> str | None:
        """Return why the system will not watch one of these folders, if that is so."""
        for watch in watches:
            failure = self._failures.get(watch)
            if failure and failure.refusal and watch not in self._started:
                return failure.refusal
        return None

    def close(self) -> None:
        self._observer.stop()
        self._observer.join(timeout=2)
        threading.excepthook = self._other_excepthook

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Pass on one of watchdog's events. A move concerns both of its paths."""
        for name in filter(None, (event.src_path, event.dest_path)):
            path = Path(os.fsdecode(name))
            if isinstance(event, events.DirDeletedEvent):  # On Windows, any error is reported as this too.
                self._deleted.put(path)
            if event.is_directory:
                self._on_folder(path)
            else:
                self._on_file(path)

    def _working(self) -> set[Watch]:
        """Return the watches that were started, and have not ended since."""
        if self._crash:
            self._replace_observer()
        deleted = set()  # A new folder can reuse an inode.
        while not self._deleted.empty():
            deleted.add(self._deleted.get())
        living = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        return {
            watch
            for watch, started in self._started.items()
            if started.handle in living and watch.folder not in deleted
        }

    def _start(self, watch: Watch) -> None:
        if len(self._started) >= _MAX_WATCHES:
            self._note_failure(watch, _("there are more than {count} folders", count=_MAX_WATCHES))
            return
        try:
            os.scandir(watch.folder).close()  # Watchdog takes 2 s to find this out, or never says.
            handle = self._observer.schedule(
                self, str(watch.folder), recursive=watch.recursive, event_filter=_EVENTS
            )
        except queue.Empty:  # Windows: this watch's own thread has crashed, and the others are well.
            self._crash = None
            self._note_failure(watch)
        except (FileNotFoundError, NotADirectoryError, PermissionError):  # The listing reports these.
            self._note_failure(watch)
        except OSError as error:
            self._note_failure(watch, _describe_refusal(error))
        except RuntimeError:
            self._note_failure(watch, _("the system allows no more threads"))
        else:
            self._started[watch] = _Started(handle, time.monotonic())

    def _stop(self, watch: Watch) -> None:
        started = self._started.pop(watch)
        with suppress(KeyError, OSError):
            self._observer.unschedule(started.handle)
        if time.monotonic() - started.since > _HEALTHY_SECONDS:
            self._failures.pop(watch, None)
        self._note_failure(watch)

    def _note_failure(self, watch: Watch, refusal: str | None = None) -> None:
        pause = self._failures[watch].next_pause if watch in self._failures else 0
        next_pause = min(max(2 * pause, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        self._failures[watch] = _Failure(time.monotonic() + pause, next_pause, refusal)

    def _note_crash(self, crash: threading.ExceptHookArgs) -> None:
        """Catch the death of one of watchdog's threads, which it has no other way to report."""
        frames = (frame for frame, _line in traceback.walk_tb(crash.exc_traceback))
        in_watchdog = any(frame.f_globals.get("__name__", "").startswith("watchdog.") for frame in frames)
        if in_watchdog and isinstance(crash.exc_value, Exception):
            self._crash = describe(crash.exc_value)
            self._on_folder(None)
        else:
            self._other_excepthook(crash)

    def _replace_observer(self) -> None:
        """Start watchdog anew. One thread passes on the events of every watch, so its crash ends them all."""
        log("WARNING", f"file events stopped ({self._crash}); starting them again")
        with suppress(OSError, RuntimeError):
            self._observer.stop()
        self._observer = _start_observer()
        self._crash = None


def _start_observer() -> BaseObserver:
    """Start watchdog. On Linux all of an observer's watches share one inotify instance."""
    observer = Observer(timeout=0.1)  # Windows reports events this often.
    observer.start()
    return observer


def _describe_refusal(error: OSError) -> str:
    if sys.platform == "linux" and error.errno in _LINUX_LIMITS:
        return _(
            "the system's limit is reached; `sysctl` can raise {limit}", limit=_LINUX_LIMITS[error.errno]
        )
    return describe(error)
