"""Change a file that is being held: in place, or by swapping it with a rewritten copy.

Nothing here depends on the platform. The platform's own `hold` chooses between the two methods.
"""

import errno
import os
import stat
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from memwatchd.base.errors import Busy, Refused
from memwatchd.base.messages import _

MAX_BYTES = 64 * 1024 * 1024
QUIET_SECONDS = 2.0  # A file is quiet once nobody has written to it for this long.

# Linux takes a lease back 45 s after someone asks, which a suspended laptop easily outlasts.
_HOLD_SECONDS = 20
# Time for a writer that had looked the name up, but not yet opened it, to show itself.
_GRACE_SECONDS = 0.1
_SECTOR_BYTES = 512  # A crash leaves each sector either old or new.
_COMPARED_BYTES = 16 * 1024

Progress = Literal["untouched", "torn", "written", "done", "unknown"]
"""How far a rewrite in place got. A `torn` file is part old and part new; a `written` one is all new,
but may still end in padding.
"""


class FileContent(NamedTuple):
    """This is what a file held when it was read, and its mtime then."""

    data: bytes
    modified: float


class CannotHold(Refused):
    """Writers cannot be kept out of this file, so only an explicit command changes it."""


class HoldPolicy(NamedTuple):
    """A policy says how far a caller will go when the safest hold is not to be had."""

    unprotected: bool
    """A person asked, so go ahead even where writers cannot be kept out."""
    overdue: bool = False
    """Quiet has not come for a while, so stop waiting for it where nothing can be lost."""

    def require_quiet(self, path: Path, reason: str) -> None:
        """Raise `Busy` if the file has just been written, even since its plan was made."""
        found = os.stat(path)
        if not found.st_size or self.overdue:
            return
        if seconds := seconds_until_quiet(found.st_mtime):
            raise Busy(reason, retry_in=seconds)


class Held(ABC):
    """A held file is open, and is changed by `prepare`, then `commit`.

    The journal covers a crash in either.
    """

    sibling: Path | None = None
    """The temporary file beside this one, if the method uses one."""

    def __init__(self, path: Path, fd: int) -> None:
        self.path = path
        self.fd = fd

    def read(self) -> bytes:
        return read_all(self.fd)

    @abstractmethod
    def prepare(self, before: bytes, after: bytes) -> None:
        """Do all that can fail for lack of room, while the text is still as it was."""

    @abstractmethod
    def commit(self, before: bytes, after: bytes) -> None:
        """Make the file hold `after` in place of `before`."""

    def require_same_file(self) -> None:
        """Raise `Busy` if the path now names another file, as it does after an editor's save."""
        if not os.path.samestat(os.fstat(self.fd), os.stat(self.path)):
            raise Busy(_("another program is saving it"))


class InPlace(Held):
    """Rewrite a file where it is, so that nobody who has it open, or is about to, is left behind."""

    def __init__(self, path: Path, fd: int) -> None:
        super().__init__(path, fd)
        self._held_since = time.time()

    def prepare(self, before: bytes, after: bytes) -> None:
        """Pad the file to its new length, if that is greater."""
        self._require_held(len(before))
        self.require_same_file()
        try:
            self._write_at(len(before), padding(len(after) - len(before)))
        except OSError:
            self._resize(len(before))
            raise

    def commit(self, before: bytes, after: bytes) -> None:
        """Write the new text, then cut off any padding after it."""
        length = max(len(before), len(after))
        self._require_held(length)
        self.overwrite(before, after)
        if len(after) < length:
            self._require_held(length)
            self._resize(len(after))
            sync(self.fd)

    def overwrite(self, before: bytes, after: bytes) -> None:
        """Write `after`, padded to the old length so that the file reads well at every instant."""
        start = _start_of_first_changed_block(before, after)
        self._write_at(start, after[start:] + padding(len(before) - len(after)))
        sync(self.fd)

    def _write_at(self, offset: int, data: bytes) -> None:
        write_at(self.fd, offset, data)

    def _resize(self, length: int) -> None:
        os.ftruncate(self.fd, length)

    def _require_held(self, length: int) -> None:
        """Raise `Busy` if the hold may have lapsed, or the file no longer has this length."""
        if time.time() - self._held_since > _HOLD_SECONDS or os.fstat(self.fd).st_size != length:
            raise Busy(_("the change was interrupted"))


class SwapSystem(NamedTuple):
    """These are the calls that a swap needs from the operating system."""

    exchange: Callable[[Path, Path], None]
    has_writers: Callable[[Path], bool]
    keep_out: Callable[[int], object]
    """Makes those who open this new file wait until it is closed, where that can be done."""
    copy_attributes: Callable[[Path, Path], object]


class Swap(Held):
    """Exchange a file with a rewritten sibling, for when writers cannot be made to wait for it.

    After `commit`, the displaced file is at `sibling`, and may have gained a late write.
    """

    sibling: Path

    def __init__(self, path: Path, fd: int, system: SwapSystem) -> None:
        super().__init__(path, fd)
        self.sibling = path.with_name(f".memwatchd-{os.urandom(6).hex()}.swap")
        self._system = system
        self._new_fd: int | None = None
        if os.fstat(fd).st_nlink > 1:
            raise CannotHold(_("it is open elsewhere and has hard links, which a swap would break"))
        if not _can_exchange(system, path.parent):
            raise CannotHold(_("its file system cannot swap two files"))

    def prepare(self, before: bytes, after: bytes) -> None:
        """Write the sibling, with the file's owner and attributes, and check that the file is unchanged."""
        fd = os.open(self.sibling, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
        self._new_fd = fd
        has_same_group = _copy_owner(os.fstat(self.fd), fd)
        self._system.copy_attributes(self.path, self.sibling)
        if not has_same_group:  # The new group gets no more than everyone had.
            mode = stat.S_IMODE(os.fstat(fd).st_mode)
            others = mode & stat.S_IRWXO
            os.chmod(self.sibling, mode & ~stat.S_IRWXG | mode & others << 3)
        write_at(fd, 0, after)
        os.utime(self.sibling)
        sync(fd)
        self._system.keep_out(fd)
        self.require_same_file()
        if self._system.has_writers(self.path) or self.read() != before:
            raise Busy(_("another program is writing to it"))

    def commit(self, before: bytes, after: bytes) -> None:
        """Exchange the file and its sibling in one step."""
        self.require_same_file()
        self._system.exchange(self.sibling, self.path)
        time.sleep(_GRACE_SECONDS)

    def append(self, data: bytes) -> None:
        """Add to the new file, ahead of anyone who is waiting to open it."""
        assert self._new_fd is not None
        write_at(self._new_fd, 0, data)  # O_APPEND overrides the offset.
        sync(self._new_fd)

    def close(self) -> None:
        if self._new_fd is not None:
            os.close(self._new_fd)


def progress(data: bytes, before: bytes, after: bytes) -> tuple[Progress, bytes]:
    """Return how far an interrupted rewrite in place got, and what the file should hold.

    `data` is what it holds now. Whatever was appended since the interruption is kept.
    """
    length = max(len(before), len(after))
    old = before + padding(length - len(before))
    new = after + padding(length - len(after))
    if data.startswith(new):
        return "written", after + data[length:]
    if data.startswith(old):
        return "untouched", before + data[length:]
    if data.startswith(before):
        return "untouched", data
    sectors = (slice(at, min(at + _SECTOR_BYTES, length)) for at in range(0, length, _SECTOR_BYTES))
    if all(data[sector] in (old[sector], new[sector]) for sector in sectors):
        return "torn", after + data[length:]
    if data.startswith(after):
        return "done", data
    return "unknown", data


def padding(length: int) -> bytes:
    """Return one blank line of this many bytes, or nothing if `length` is not positive."""
    return b"\n".rjust(length) if length > 0 else b""


def seconds_until_quiet(modified: float) -> float:
    """Return the seconds until a file with this mtime is quiet. An mtime in the future adds none."""
    age = time.time() - modified
    return QUIET_SECONDS - age if -0.1 < age < QUIET_SECONDS else 0


def check_plain(found: os.stat_result) -> None:
    """Refuse a link, a pipe, a folder or anything else that is not a regular file."""
    if not stat.S_ISREG(found.st_mode):
        raise Refused(_("is not a plain file, so it was not opened"))


def check_size(found: os.stat_result) -> None:
    """Refuse a file that is too large to guard."""
    if found.st_size > MAX_BYTES:
        raise Refused(_("is larger than 64 MB, so it is not guarded; move its older part to another file"))


def read_all(fd: int) -> bytes:
    """Read an open file from its start."""
    with open(fd, "rb", buffering=0, closefd=False) as file:
        file.seek(0)
        return file.readall()


def write_at(fd: int, offset: int, data: bytes) -> None:
    """Write all of `data` at `offset`."""
    os.lseek(fd, offset, os.SEEK_SET)
    rest = memoryview(data)
    while rest:  # One call, unless the disk is filling up.
        written = os.write(fd, rest)
        rest = rest[written:]


def sync(fd: int) -> None:
    """Wait until the file is on the disk. On macOS, `fsync` stops at the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Some network drives have only `fsync`.
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
    os.fsync(fd)


def _copy_owner(old: os.stat_result, fd: int) -> bool:
    """Give a new file the old one's owner and group. Returns False if only the group could not be given.

    A file that was moved from macOS's /tmp has a group that its owner is not in.
    """
    if sys.platform != "win32":
        try:
            os.fchown(fd, old.st_uid, old.st_gid)
        except PermissionError:
            os.fchown(fd, old.st_uid, -1)
            return False
    return True


def _start_of_first_changed_block(before: bytes, after: bytes) -> int:
    """Return an offset up to which the two agree, so that those bytes need not be written again."""
    start = 0
    for start in range(0, min(len(before), len(after)), _COMPARED_BYTES):
        end = start + _COMPARED_BYTES
        if before[start:end] != after[start:end]:
            break
    return start


@cache
def _can_exchange(system: SwapSystem, folder: Path) -> bool:
    """Tell whether files in `folder` can be exchanged, by trying it on two empty ones.

    This must be known beforehand: by the time of the real exchange, the audit log has its lines.
    """
    from tempfile import TemporaryDirectory  # Slow to import, for hooks that only read.

    with TemporaryDirectory(dir=folder, prefix=".memwatchd-") as scratch:
        first = Path(scratch, "first")
        second = Path(scratch, "second")
        first.touch()
        second.touch()
        try:
            system.exchange(first, second)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
                raise
            return False
        return first.exists()  # It is gone if the flag was ignored and that was a plain rename.
