"""Open memory files on Linux and macOS.

Paths are already resolved, so a link was put there since, and is never followed.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from memwatchd.store.rewrite.held import FileContent, check_plain, check_size, read_all

assert sys.platform != "win32"


@contextmanager
def opened(path: Path, flags: int) -> Iterator[int]:
    """Open a regular file that is small enough to guard, and yield its descriptor."""
    found = os.lstat(path)
    check_plain(found)  # Opening a named pipe would block.
    check_size(found)
    fd = os.open(path, flags | os.O_NOFOLLOW)
    try:
        yield fd
    finally:
        os.close(fd)


def read_file(path: Path) -> FileContent:
    """Read a whole file. Raises `Refused` if it is not a regular file, or is too large."""
    with opened(path, os.O_RDONLY) as fd:
        return FileContent(read_all(fd), os.fstat(fd).st_mtime)


def open_to_append(path: Path, mode: int) -> FileIO:
    """Open a file of any size for appending and reading. `mode` applies if it is new."""
    with suppress(FileNotFoundError):
        check_plain(os.lstat(path))
    return FileIO(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, mode), "a+")


def call_libc(name: str, *arguments: bytes | int | None) -> None:
    """Call a function that Python does not wrap, and that returns 0 unless it fails."""
    import ctypes

    function = getattr(ctypes.CDLL(None, use_errno=True), name, None)
    if function is None:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    if function(*arguments):
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
