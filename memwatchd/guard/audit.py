"""Append marked lines to the audit log, keep the log out of commits, and start a new one when it is full.

The log is never de-duplicated, because jobs do repeat themselves.
"""

import os
import re
import sqlite3
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from memwatchd.base.errors import Refused
from memwatchd.base.messages import _
from memwatchd.project.folders import Signature, signature
from memwatchd.project.git import Repository, find_repository
from memwatchd.project.layout import Layout
from memwatchd.project.names import AUDIT_LOG, LOCAL_AUDIT_LOG, is_audit_log
from memwatchd.project.project import Project
from memwatchd.store import texts
from memwatchd.store.database import Database
from memwatchd.store.rewrite import open_to_append
from memwatchd.store.rewrite.held import sync
from memwatchd.text.display import printable
from memwatchd.text.edits import is_terminated, line_end
from memwatchd.text.secrets import find_secrets

_TAIL_BYTES = 4096
_ROTATE_BYTES = 1_000_000


class AuditLogs:
    """Appends to audit logs, and knows which of them need not be read again, however large they are."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._checked: dict[Path, Signature] = {}

    def choose(self, project: Project, source: Path) -> Path:
        """Return the real path of the log for lines from `source`. Raises `Refused` if none will do.

        The log is kept out of commits unless git tracks it. If git does, a private file gets another log.
        """
        log = _locate(project.main_or_self, AUDIT_LOG)
        if keep_private(log) or not is_private(project, source):
            return log
        log = _locate(project.main_or_self, LOCAL_AUDIT_LOG)
        if not keep_private(log):
            raise Refused(
                _(
                    "is ignored by git but {name} is not, so its marked lines were not moved there",
                    name=log.name,
                )
            )
        return log

    def append(self, log: Path, source: Path, name: str, lines: list[bytes]) -> bytes:
        """Add lines from the file `source`, which is known as `name`, durably. Returns the text added."""
        before = signature(log)
        if before and _size(before) >= _ROTATE_BYTES:
            with suppress(OSError):  # On Windows, while a script has it open.
                self._rotate(log)
        added = _append(log, source, name, lines)
        after = signature(log)
        is_all_checked = self.is_checked(log, before) and _has_grown_by(before, after, len(added))
        if is_all_checked and not find_secrets(b"\n".join(lines)):
            self.mark_checked(log, after)
        return added

    def keep_copy(self, log: Path, added: bytes) -> None:
        """Add text to the history's copy of the log, which git would overwrite or clean without a word."""
        with suppress(sqlite3.Error):
            texts.extend_snapshot(self._db, log, added)

    def mark_checked(self, log: Path, seen: Signature) -> None:
        """Note that the log needs no pass for as long as it has this signature."""
        self._checked[log] = seen

    def is_checked(self, log: Path, seen: Signature) -> bool:
        """Return whether the log is known to need no pass, given its signature."""
        return seen is not None and self._checked.get(log) == seen

    def _rotate(self, log: Path) -> None:
        """Give the log today's date for a name. A script that has it open goes on writing to it there."""
        dated = _dated_name(log)
        repository = find_repository(log.parent)
        if repository and repository.is_ignored(log) and not keep_private(dated):
            return
        _start_anew(log, dated)
        texts.move_snapshot(self._db, log, dated)


def is_private(project: Project, path: Path) -> bool:
    """Return whether the project's commits leave the file out."""
    if any(path.is_relative_to(folder.path) for folder in project.client_folders):
        return True
    repository = find_repository(path.parent)
    return repository is not None and repository.is_ignored(path)


def keep_private(path: Path) -> bool:
    """Keep a file out of commits, unless git tracks it. Returns whether no commit will pick it up."""
    repository = find_repository(path.parent)
    if repository is None or repository.is_ignored(path):
        return True
    if repository.is_tracked(path):
        return False
    _exclude(repository, path)
    return repository.is_ignored(path)


def _exclude(repository: Repository, path: Path) -> None:
    """Name a file in `.git/info/exclude`, unless that is a link."""
    escaped = re.sub(rb"[\\*?\[]", rb"\\\g<0>", os.fsencode(repository.name(path)))
    pattern = b"/" + escaped.replace(b"\n", b"?")
    exclude = repository.common / "info" / "exclude"
    if Path(os.path.realpath(exclude)) != exclude:
        return
    exclude.parent.mkdir(exist_ok=True)
    with open(exclude, "a+b") as file:
        file.seek(0)
        present = file.read()
        if pattern not in present.splitlines():
            separator = b"" if is_terminated(present) else b"\n"
            file.write(separator + pattern + b"\n")


def _locate(project: Project, name: str) -> Path:
    """Return the real path of the project's log of that name. Raises `Refused` if a link leads astray."""
    path = Layout(project.root, project.settings.folder).own_file(name)
    try:
        real = project.confine(path)
        if not is_audit_log(real.name):
            raise Refused(_("is a link to a file that is not an audit log"))
    except Refused as error:
        raise Refused(
            _("has marked lines that cannot be moved: {name} {reason}", name=project.name(path), reason=error)
        ) from None
    return real


def _size(found: tuple[int, int, int, int]) -> int:
    return found[1]


def _has_grown_by(before: Signature, after: Signature, length: int) -> bool:
    """Return whether two signatures are of the same file, and it has grown by just so many bytes."""
    if before is None or after is None:
        return False
    has_same_inode = before[0] == after[0]
    return has_same_inode and _size(after) == _size(before) + length


def _dated_name(log: Path) -> Path:
    """Return the first free path for a full log: its name, today's date and, if need be, a number."""
    stem = f"{log.stem}-{datetime.now():%Y-%m-%d}"
    dated = log.with_stem(stem)
    number = 1
    # A crash may have left the log under both names, and then that name will do.
    while os.path.lexists(dated) and not os.path.samestat(dated.lstat(), log.lstat()):
        number += 1
        dated = log.with_stem(f"{stem}-{number}")
    return dated


def _start_anew(log: Path, dated: Path) -> None:
    """Move the log to `dated` and leave an empty one, with no moment at which its name is missing."""
    try:
        with suppress(FileExistsError):
            os.link(log, dated)
    except OSError:  # Such as exFAT, which has no links.
        log.rename(dated)
        return
    empty = log.with_name(f".memwatchd-{log.stem}")
    try:
        empty.unlink(missing_ok=True)
        empty.touch(log.stat().st_mode & 0o666, exist_ok=False)
        empty.replace(log)
    except OSError:
        dated.unlink()
        empty.unlink(missing_ok=True)
        raise


def _append(log: Path, source: Path, name: str, lines: list[bytes]) -> bytes:
    """Write each line after the time and `name`, with the log's own line ends. Returns what was written."""
    prefix = f"- {datetime.now().astimezone():%Y-%m-%d %H:%M:%S %z} {printable(name)}: ".encode()
    log.parent.mkdir(parents=True, exist_ok=True)
    # A new log is no more readable than the file that its first lines come from.
    mode = (source.stat().st_mode & 0o666) | 0o600
    with open_to_append(log, mode=mode) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _TAIL_BYTES))
        tail = file.read(_TAIL_BYTES)
        end = line_end(tail)
        text = b"".join(prefix + line + end for line in lines)
        if not is_terminated(tail):
            text = end + text
        written = 0
        try:
            while written < len(text):
                written += file.write(text[written:])
            sync(file.fileno())
        except OSError:
            # The lines stay in their file, so take back the part that fitted, unless a script wrote too.
            with suppress(OSError):
                if os.fstat(file.fileno()).st_size == size + written:
                    file.truncate(size)
            raise
    return text
