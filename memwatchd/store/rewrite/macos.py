"""Hold a file on macOS, where leases need a private entitlement, by swapping it."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

# mypy must learn the platform before the imports below.
# ruff: noqa: E402
assert sys.platform != "win32"

from memwatchd.base.errors import Busy
from memwatchd.base.messages import _
from memwatchd.store.rewrite.held import CannotHold, Held, HoldPolicy, InPlace, Swap, SwapSystem
from memwatchd.store.rewrite.posix import call_libc, opened

_RENAME_SWAP = 0x2
_COPYFILE_METADATA = 0x7  # The access control list, the mode and the extended attributes.


@contextmanager
def hold(path: Path, policy: HoldPolicy) -> Iterator[Held]:
    """Hold `path` for a change. Raises `Busy`, or `CannotHold`."""
    policy.require_quiet(path, _("it is still being written"))
    os.close(os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK))  # A swap would ignore "read-only".
    if has_writers(path):
        raise Busy(_("another program has it open for writing"))
    with opened(path, os.O_RDONLY) as fd:
        try:
            swap = Swap(path, fd, SYSTEM)
        except CannotHold:
            if not policy.unprotected:
                raise
        else:
            with closing(swap):
                yield swap
            return
    with opened(path, os.O_RDWR) as fd:
        yield InPlace(path, fd)


def has_writers(path: Path) -> bool:
    """Tell whether one of this user's programs has the file open for writing."""
    # These are slow to import, for hooks that only read.
    from subprocess import TimeoutExpired

    from memwatchd.base.programs import run_program

    lsof = shutil.which("lsof") or "/usr/sbin/lsof"
    try:
        listed = run_program([lsof, "-w", "-n", "-P", "-F", "a", "--", path])
    except TimeoutExpired:
        return True
    # Each opener has a field "a", with "r" for reading, "w" for writing or "u" for both.
    return any(access in (b"aw", b"au") for access in listed.stdout.split())


SYSTEM = SwapSystem(
    exchange=lambda first, second: call_libc("renamex_np", bytes(first), bytes(second), _RENAME_SWAP),
    has_writers=has_writers,
    keep_out=lambda fd: None,
    copy_attributes=lambda old, new: call_libc("copyfile", bytes(old), bytes(new), None, _COPYFILE_METADATA),
)
