"""Hold a file on Linux: with a write lease, or else by swapping if others only read it."""

import errno
import fcntl
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

# mypy must learn the platform before the imports below.
# ruff: noqa: E402
assert sys.platform == "linux"

from memwatchd.base.errors import Busy
from memwatchd.base.messages import _
from memwatchd.store.rewrite.held import CannotHold, Held, HoldPolicy, InPlace, Swap, SwapSystem
from memwatchd.store.rewrite.posix import call_libc, opened

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
# Some of these grant leases, but a lease says nothing about writers on the other side.
_SHARED_FILE_SYSTEMS = re.compile(
    r"nfs4?|cifs|smb3|9p|drvfs|virtiofs|vboxsf|ceph|afs|fuse\.(sshfs|rclone|vmhgfs-fuse|grpcfuse)"
)


@contextmanager
def hold(path: Path, policy: HoldPolicy) -> Iterator[Held]:
    """Hold `path` for a change. Raises `Busy`, or `CannotHold`."""
    for _attempt in range(2):  # A writer may close it between the two questions, and is then no reader.
        with opened(path, os.O_RDWR) as fd:
            if _hold_in_place(path, fd, policy):
                yield InPlace(path, fd)
                return
        if has_writers(path):
            raise Busy(_("another program has it open for writing"))
    policy.require_quiet(path, _("another program has it open"))
    with opened(path, os.O_RDONLY) as fd, closing(Swap(path, fd, SYSTEM)) as swap:
        yield swap


def has_writers(path: Path) -> bool:
    """Tell whether any program has the file open for writing."""
    with opened(path, os.O_RDONLY) as fd:
        return not _lease(fd, fcntl.F_RDLCK)


def _hold_in_place(path: Path, fd: int, policy: HoldPolicy) -> bool:
    """Take a write lease, or go without where `policy` allows. Return False if someone has the file open."""
    try:
        if _is_shared(fd):
            raise CannotHold(_("it is on a shared drive"))
        return _lease(fd, fcntl.F_WRLCK)
    except CannotHold:
        if not policy.unprotected:
            raise
        policy._replace(overdue=False).require_quiet(path, _("it is still being written"))
        return True


def _lease(fd: int, kind: int) -> bool:
    """Take a lease that lasts until `fd` is closed. Return False if someone has the file open."""
    # The kernel signals when someone waits. SIGIO, the default, would kill us; SIGURG is ignored.
    fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGURG)
    try:
        fcntl.fcntl(fd, fcntl.F_SETLEASE, kind)
    except BlockingIOError:
        return False
    except PermissionError:
        raise CannotHold(_("it belongs to another user")) from None
    except OSError as error:
        if error.errno == errno.EINVAL:
            raise CannotHold(_("its file system has no leases")) from None
        raise
    return True


def _is_shared(fd: int) -> bool:
    """Tell whether the file is on a drive that another machine can write to."""
    device = os.fstat(fd).st_dev
    if os.major(device):  # Only local disks have a major number.
        return False
    with suppress(FileNotFoundError), open("/proc/self/mountinfo", errors="replace") as mounts:
        for mount in mounts:
            if mount.split()[2] == f"0:{os.minor(device)}":
                file_system = mount.split(" - ")[1].split()[0]
                return _SHARED_FILE_SYSTEMS.fullmatch(file_system) is not None
    return False


def _exchange(first: Path, second: Path) -> None:
    call_libc("renameat2", _AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE)


def _copy_attributes(old: Path, new: Path) -> None:
    from shutil import copystat  # Slow to import, for hooks that only read.

    copystat(old, new)


SYSTEM = SwapSystem(
    exchange=_exchange,
    has_writers=has_writers,
    keep_out=lambda fd: _lease(fd, fcntl.F_WRLCK),
    copy_attributes=_copy_attributes,
)
