"""File system events. They only make the daemon quick: polling catches whatever they miss."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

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


class Watch(NamedTuple):
    folder: Path
    recursive: bool
    inode: int
    """A folder that is replaced keeps its name but needs a new watch."""


class Watcher(events.FileSystemEventHandler):
    def __init__(self, on_file: Callable[[Path], None], on_folders: Callable[[], None]) -> None:
        self._on_file = on_file
        self._on_folders = on_folders
        self._watches: dict[Watch, ObservedWatch] = {}
        self._deleted: set[Path] = set()
        self._observer = Observer(timeout=0.1)  # Windows reports events this often.
        self._observer.start()

    def watch(self, wanted: Iterable[Watch]) -> None:
        """Watch exactly these folders. One that cannot be watched is tried again next time."""
        wanted = set(wanted)
        deleted, self._deleted = self._deleted, set()  # A new folder can reuse an inode.
        for watch in [watch for watch in self._watches if watch not in wanted or watch.folder in deleted]:
            with suppress(KeyError, OSError):
                self._observer.unschedule(self._watches.pop(watch))
        for watch in wanted - self._watches.keys():
            with suppress(OSError):
                self._watches[watch] = self._observer.schedule(
                    self, str(watch.folder), recursive=watch.recursive, event_filter=_EVENTS
                )

    def covers(self, watches: Iterable[Watch]) -> bool:
        return all(watch in self._watches for watch in watches)

    def close(self) -> None:
        self._observer.stop()
        self._observer.join(timeout=2)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        path = Path(os.fsdecode(event.dest_path or event.src_path))
        if isinstance(event, events.DirDeletedEvent):
            self._deleted.add(path)
        if event.is_directory:
            self._on_folders()
        else:
            self._on_file(path)
