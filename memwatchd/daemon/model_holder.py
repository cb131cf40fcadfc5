"""The child process that holds the search model, which the daemon itself never loads.

It brings indexes up to date when asked to, answers hooks and commands, and exits when it is idle.
"""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import inf
from multiprocessing import AuthenticationError
from multiprocessing.connection import Listener
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memwatchd import __version__
from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs, find_app_dirs, replace_text
from memwatchd.base.errors import Error
from memwatchd.base.installation import carried_variables
from memwatchd.base.messages import pack
from memwatchd.base.programs import start_detached
from memwatchd.notes.queries import Filters, address_file, requests_folder
from memwatchd.project.project import Project, load_project

if TYPE_CHECKING:
    from memwatchd.notes.search import Searcher

IDLE_SECONDS = 600
_RESTART_SECONDS = 5
_REST_FACTOR = 10  # A file that keeps changing gets at most a tenth of our time.
_BATCH = 8  # A question waits for at most this many entries to be embedded.


# The daemon's side.


class ModelHolder:
    """Starts the child when there is a request for it."""

    def __init__(self, dirs: AppDirs) -> None:
        self.requests = requests_folder(dirs)
        self._dirs = dirs
        self._child: subprocess.Popen[bytes] | None = None
        self._started = -inf

    def start_if_requested(self) -> None:
        """Start the child if a request is waiting, unless it is running or has only just failed."""
        is_running = self._child is not None and self._child.poll() is None
        if is_running or time.monotonic() - self._started < _RESTART_SECONDS:
            return
        with suppress(OSError):
            self.requests.mkdir(mode=FOLDER_MODE, exist_ok=True)  # So that it can be watched.
            if os.listdir(self.requests):
                self._started = time.monotonic()
                self._child = start_detached(
                    [sys.executable, "-P", "-m", "memwatchd.daemon.model_holder"],
                    cwd=self._dirs.state,
                    env=os.environ | carried_variables(self._dirs),
                )

    def close(self) -> None:
        if self._child:
            self._child.terminate()


# The child's side.


def main() -> None:
    from memwatchd.notes.search import Searcher  # The daemon imports this module, and must not load numpy.

    dirs = find_app_dirs()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform != "win32":
        os.nice(5)  # Repairs come first.
    server = _SearchServer(dirs, Searcher)
    key = os.urandom(16).hex()
    with Listener(authkey=key.encode(), backlog=16) as listener:
        answering = threading.Thread(target=server.answer_questions, args=[listener], daemon=True)
        answering.start()
        address = {"address": listener.address, "key": key, "version": __version__}
        replace_text(address_file(dirs), json.dumps(address))
        try:
            server.update_indexes(answering)
        finally:
            address_file(dirs).unlink(missing_ok=True)


class _SearchServer:
    """Keeps a searcher for each project. One thread answers questions while another updates indexes."""

    def __init__(self, dirs: AppDirs, open_searcher: "Callable[[AppDirs, Project], Searcher]") -> None:
        self._dirs = dirs
        self._open_searcher = open_searcher
        self._searchers: dict[Path, Searcher] = {}
        self._last_used = time.monotonic()

    def answer_questions(self, listener: Listener) -> None:
        """Answer for ever. An asker that gets no answer does the work itself, and meets any error there."""
        while True:
            with (
                suppress(AuthenticationError, EOFError, OSError, Error, sqlite3.Error),
                listener.accept() as connection,
            ):
                question = json.loads(connection.recv_bytes())
                connection.send_bytes(json.dumps(pack(self._answer(question))).encode())

    def update_indexes(self, answering: threading.Thread) -> None:
        """Serve requests to update an index, until we are idle or the answering thread has failed."""
        requested: set[Path] = set()
        resting_until: dict[Path, float] = {}
        embedding: list[Searcher] = []
        while answering.is_alive() and (embedding or time.monotonic() - self._last_used < IDLE_SECONDS):
            requested.update(_take_requests(self._dirs))
            for root in list(requested):
                started = time.monotonic()
                if started < resting_until.get(root, 0):
                    continue
                requested.remove(root)
                with suppress(Error):
                    searcher = self._searcher(root)
                    searcher.refresh()
                    resting_until[root] = started + _REST_FACTOR * (time.monotonic() - started)
                    if searcher not in embedding:
                        embedding.append(searcher)
            embedding = [searcher for searcher in embedding if searcher.catch_up(_BATCH)]
            time.sleep(0.001 if embedding else 1)

    def _answer(self, question: dict[str, Any]) -> object:
        searcher = self._searcher(Path(question["root"]))
        if "prompt" in question:
            return searcher.relevant(question["prompt"])
        if "closest" in question:
            return searcher.closest(question["closest"], question["other_than"])
        if "query" in question and searcher.encoder():
            return searcher.search(question["query"], question["limit"], Filters(*question["filters"]))
        return None

    def _searcher(self, root: Path) -> "Searcher":
        """Return the project's searcher, with its settings as they are now."""
        self._last_used = time.monotonic()
        project = load_project(self._dirs, root).memory_owner
        if project.root not in self._searchers:
            self._searchers[project.root] = self._open_searcher(self._dirs, project)
        searcher = self._searchers[project.root]
        searcher.project = project
        return searcher


def _take_requests(dirs: AppDirs) -> Iterator[Path]:
    """Delete the waiting requests, and yield the project that each names."""
    for request in list(requests_folder(dirs).iterdir()):
        root = os.fsdecode(request.read_bytes())
        request.unlink()
        if root and os.path.isdir(root):
            yield Path(root)


if __name__ == "__main__":
    main()
