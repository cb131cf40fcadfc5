"""Notice a file that has vanished or lost most of its text, and keep what it held."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from memwatchd.errors import Busy, Refused
from memwatchd.findings import Finding, key_of
from memwatchd.history import events, files
from memwatchd.history.database import Database, transaction
from memwatchd.project.git import Repository, find_repository
from memwatchd.project.layout import HANDOFF
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project, is_audit_log
from memwatchd.rewrite import read_file
from memwatchd.text.loss import is_mostly_in, loses_most

# The version is kept for 90 days, but a deletion that nobody minds should not fail `check` for so long.
_REPORTED_SECONDS = 7 * 86400


def vanished_files(db: Database, project: Project) -> list[Path]:
    """The files that the project is known to have had, and has no longer."""
    folder = Path(os.path.realpath(project.folder))

    def is_its(path: Path) -> bool:
        inside = path.parent == folder if folder == project.root else path.is_relative_to(folder)
        return inside or path in project.extra_files

    return [
        path for path in files.known(db, project.root, folder) if is_its(path) and not os.path.lexists(path)
    ]


def is_wiped(snapshot: bytes | None, text: bytes) -> bool:
    return snapshot is not None and not text.startswith(snapshot) and loses_most(snapshot, text)


def keep_wiped(db: Database, project: Project, path: Path, snapshot: bytes, data: bytes | None) -> None:
    """Put `snapshot` in the history, as a loss if nothing explains it. `data` is None if the file is gone."""
    repository = find_repository(path.parent)
    if repository:
        repository.require_idle()
        repository.require_settled(0)
    by_git = repository is not None and _is_gits_doing(repository, path, snapshot, data)
    if repository and by_git and repository.has_blob(snapshot):
        return
    if by_git or _is_expected(project, path, snapshot, data):
        keep_version(db, project, path, snapshot, "was replaced")
    else:
        keep_version(db, project, path, snapshot, _what_happened(data), kind="wiped")


def keep_version(
    db: Database, project: Project, path: Path, version: bytes, summary: str, kind: str = "saved"
) -> None:
    with transaction(db, durable=True):
        summary = f"{summary}; the previous version is kept here"
        events.record(db, project.home.root, path, kind, summary, events.saved_version(version))


def preview_wiped(project: Project, path: Path, snapshot: bytes, data: bytes | None) -> list[Finding]:
    """What `keep_wiped` would report."""
    repository = find_repository(path.parent)
    try:
        if repository:
            repository.require_idle()
    except Busy:
        return []
    if (repository and _is_gits_doing(repository, path, snapshot, data)) or _is_expected(
        project, path, snapshot, data
    ):
        return []
    message = f"{_what_happened(data)}; to bring it back, run `memwatchd fix` and then `memwatchd undo`"
    return [Finding(project.name(path), 0, "wiped", message, key=key_of("wiped", snapshot))]


def open_losses(db: Database, project: Project, path: Path, text: bytes) -> Iterator[Finding]:
    """The recent losses of this file that nobody has made good."""
    for event in events.losses(db, path, _REPORTED_SECONDS):
        version = events.steps_of(db, event.id)[0].traces[0].old
        if event.kind == "conflict" or loses_most(version, text):
            message = (
                f"{event.summary.partition(';')[0]}; see that text with `memwatchd history {event.id}`, "
                f"or bring it back with `memwatchd undo {event.id}`"
            )
            yield Finding(project.name(path), 0, "wiped", message, key=key_of("wiped", version))


def _what_happened(data: bytes | None) -> str:
    return "was deleted" if data is None else "lost most of its text"


def _is_gits_doing(repository: Repository, path: Path, snapshot: bytes, data: bytes | None) -> bool:
    """After a checkout, a stash or a reset, the file is what git's index holds."""
    if data is None:
        return (
            not repository.is_tracked(path)
            and repository.has_blob(snapshot)
            and not repository.is_ignored(path)
        )
    return repository.is_committed(path, data, commit="")


def _is_expected(project: Project, path: Path, snapshot: bytes, data: bytes | None) -> bool:
    """A handoff is meant to be rewritten, and text that moved to another memory file is not lost."""
    return path.name.lower() == HANDOFF or is_mostly_in(
        snapshot, chain([data or b""], _other_texts(project, path))
    )


def _other_texts(project: Project, path: Path) -> Iterator[bytes]:
    for other in Listing(project).files:
        if other != path and not is_audit_log(other):
            with suppress(OSError, Busy, Refused):
                yield read_file(other).data
