"""Describe what a search asks and finds, and put a question to the daemon's model process.

The prompt hook imports this, so it loads neither numpy nor the index.

A request for indexing is a file, which the daemon notices. A question goes over a Unix socket in a
private folder, or a named pipe, and both ends prove that they can read the owner-only address file.
"""

import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memwatchd import __version__
from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs, private
from memwatchd.base.findings import key_of
from memwatchd.base.messages import _, join, unpack
from memwatchd.text.display import excerpt, printable, without_controls

_SHOWN_CHARACTERS = 1200
_RETRY_SECONDS = 0.05


class Filters(NamedTuple):
    """Limits a search to some kinds, days and importances."""

    kinds: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    importance: str = "low"
    """The least importance that an entry must have."""


class Hit(NamedTuple):
    """Holds one entry that a search found."""

    path: str
    line: int
    date: str | None
    id: str
    kind: str
    importance: str
    heading: str
    text: str


class Found(NamedTuple):
    """Holds a search's hits, the best first."""

    hits: list[Hit]
    remark: str | None
    """Says so if some or all entries could be searched by keyword only."""


def describe_hit(hit: Hit, length: int = _SHOWN_CHARACTERS) -> str:
    """Return a line with the hit's place and tags, and under it up to `length` characters of its text."""
    tags = [word for word in (hit.date, hit.kind, hit.importance) if word and word not in ("other", "normal")]
    tags.append(f"#{hit.id}")
    title = without_controls(f"{printable(hit.path)}:{hit.line} [{' '.join(tags)}]")
    if hit.heading:
        heading = without_controls(excerpt(hit.heading, 80))
        title = _("{entry} under “{heading}”", entry=title, heading=heading)
    indented = f"\n{excerpt(hit.text, length)}".replace("\n", "\n  ")
    return title + without_controls(indented)


def describe_found(found: Found) -> str:
    """Return a search's whole answer as text."""
    lines = [describe_hit(hit) for hit in found.hits] or [_("Nothing matches.")]
    if found.remark:
        lines.append(found.remark)
    return join("\n", lines)


def requests_folder(dirs: AppDirs) -> Path:
    """Return the folder in which `request_work` leaves its requests."""
    return dirs.state / "recall-requests"


def address_file(dirs: AppDirs) -> Path:
    """Return the file in which the model process publishes its address and key."""
    return dirs.state / "recall.json"


def request_work(dirs: AppDirs, root: Path) -> None:
    """Ask the daemon to bring a project's index up to date, which also loads the model."""
    folder = requests_folder(dirs)
    with suppress(OSError):
        folder.mkdir(mode=FOLDER_MODE, exist_ok=True)
        with open(folder / key_of(os.fsencode(root)), "wb", opener=private) as file:
            file.write(os.fsencode(root))


def ask(dirs: AppDirs, question: dict[str, Any], seconds: float, *, await_start: bool = False) -> Any:
    """Return the model process's answer, or None if it gives none within `seconds`.

    With `await_start`, keep trying for that long, since the process may be starting.
    """
    answers: list[Any] = []

    def keep_asking() -> None:
        answer = _ask_once(dirs, question)
        while answer is None and await_start:
            time.sleep(_RETRY_SECONDS)
            answer = _ask_once(dirs, question)
        answers.append(answer)

    # The connection has no timeout of its own, and a frozen process would block it for ever.
    asking = threading.Thread(target=keep_asking, daemon=True)
    asking.start()
    asking.join(seconds)
    return answers[0] if answers else None


def _ask_once(dirs: AppDirs, question: dict[str, Any]) -> Any:
    """Return the answer, or None if no model process of this version is listening."""
    # These take as long to import as Python takes to start, and the hook that briefs never asks.
    from multiprocessing import AuthenticationError
    from multiprocessing.connection import Client

    with suppress(OSError, EOFError, ValueError, AuthenticationError):
        address = json.loads(address_file(dirs).read_bytes())
        if address.get("version") != __version__:
            return None
        with Client(address["address"], authkey=address["key"].encode()) as connection:
            connection.send_bytes(json.dumps(question).encode())
            return json.loads(connection.recv_bytes(), object_hook=unpack)
    return None
