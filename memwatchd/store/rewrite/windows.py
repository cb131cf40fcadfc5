"""Hold a file on Windows: with an oplock, or else exclusively once it is quiet.

A file is never swapped here, because renaming overwrites editors' saves.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path

from memwatchd.base.errors import Busy
from memwatchd.base.messages import _
from memwatchd.store.rewrite import win32
from memwatchd.store.rewrite.held import (
    CannotHold,
    FileContent,
    Held,
    HoldPolicy,
    InPlace,
    check_plain,
    check_size,
)

assert sys.platform == "win32"

_READ_WRITE = win32.GENERIC_READ | win32.GENERIC_WRITE


def read_file(path: Path) -> FileContent:
    """Read without getting in a writer's way: with the oplock, even one that shares nothing just waits."""
    with ExitStack() as stack:
        fd = stack.enter_context(_oplocked(path, win32.GENERIC_READ, win32.OPLOCK_READ_HANDLE))
        if fd is None:
            fd = stack.enter_context(_opened(path, win32.GENERIC_READ, win32.SHARE_ALL))
        return FileContent(win32.read_all(fd), os.fstat(fd).st_mtime)


@contextmanager
def hold(path: Path, policy: HoldPolicy) -> Iterator[Held]:
    """Hold `path` for a change. Raises `Busy`, or `CannotHold`."""
    is_shared = win32.is_remote(path)  # A hold there says nothing about writers on the other side.
    if is_shared and not policy.unprotected:
        raise CannotHold(_("it is on a shared drive"))
    with ExitStack() as stack:
        fd = None
        if not is_shared:
            fd = stack.enter_context(_oplocked(path, _READ_WRITE, win32.OPLOCK_READ_WRITE_HANDLE))
        if fd is None:
            # A writer that comes now gets an error, so this waits for real quiet, however long.
            policy._replace(overdue=False).require_quiet(path, _("it is still being written"))
            fd = stack.enter_context(_opened(path, _READ_WRITE, win32.SHARE_READ))
        yield _OverlappedInPlace(path, fd)


def has_writers(path: Path) -> bool:
    """Tell whether any program has the file open for writing."""
    try:
        with _opened(path, win32.GENERIC_READ, win32.SHARE_READ):
            return False
    except Busy:
        return True


def open_to_append(path: Path, mode: int) -> FileIO:
    """Open a file of any size for appending and reading. A new one inherits its folder's access."""
    fd = _create(path, win32.GENERIC_READ | win32.APPEND_ONLY, win32.SHARE_ALL, 0, win32.OPEN_ALWAYS)
    return FileIO(fd, "a+")


class _OverlappedInPlace(InPlace):
    """Rewrite in place through an overlapped handle, which oplocks need and Python cannot read or write."""

    def read(self) -> bytes:
        return win32.read_all(self.fd)

    def _write_at(self, offset: int, data: bytes) -> None:
        win32.write_at(self.fd, offset, data)

    def _resize(self, length: int) -> None:
        win32.resize(self.fd, length)


def _create(path: Path, access: int, share: int, flags: int, disposition: int = win32.OPEN_EXISTING) -> int:
    """Open a file, as a descriptor. Raises `Busy` if another program's handle forbids it."""
    try:
        return win32.create(path, access, share, flags, disposition)
    except OSError as error:
        if error.winerror in (win32.ERROR_SHARING_VIOLATION, win32.ERROR_CANNOT_BREAK_OPLOCK):
            raise Busy(_("another program has {name} open", name=path.name)) from None
        raise


@contextmanager
def _opened(path: Path, access: int, share: int, flags: int = 0) -> Iterator[int]:
    """Open a regular file that is small enough to guard, and yield its overlapped descriptor."""
    found = os.lstat(path)
    check_plain(found)
    check_size(found)
    fd = _create(path, access, share, flags | win32.FLAG_OVERLAPPED)
    try:
        yield fd
    finally:
        os.close(fd)


@contextmanager
def _oplocked(path: Path, access: int, level: int) -> Iterator[int | None]:
    """Yield the file's descriptor under an oplock, or None, with nothing left open, if that is refused."""
    with ExitStack() as file, ExitStack() as lock:
        try:
            fd = file.enter_context(_opened(path, access, win32.SHARE_ALL, win32.FLAG_OPEN_REQUIRING_OPLOCK))
            granted = lock.enter_context(win32.oplock(fd, level, file.close))
        except (Busy, OSError):
            granted = False  # If the trouble is real, opening it plainly will meet it again.
        if not granted:
            file.close()
        yield fd if granted else None
