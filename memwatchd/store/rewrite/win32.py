"""Make the Windows calls that Python does not wrap. Names and values are those of the SDK's headers."""

import ctypes
import msvcrt
import os
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, wintypes
from pathlib import Path

assert sys.platform == "win32"

GENERIC_READ = 0x80000000
GENERIC_WRITE = 0x40000000
APPEND_ONLY = 0x120114  # FILE_GENERIC_WRITE without FILE_WRITE_DATA: every write lands at the end.
SHARE_READ = 0x1
SHARE_ALL = 0x7
OPEN_EXISTING = 3
OPEN_ALWAYS = 4
FLAG_OVERLAPPED = 0x40000000
FLAG_OPEN_REQUIRING_OPLOCK = 0x00040000
OPLOCK_READ_HANDLE = 0x3
OPLOCK_READ_WRITE_HANDLE = 0x7
ERROR_SHARING_VIOLATION = 32
ERROR_CANNOT_BREAK_OPLOCK = 802

_ATTRIBUTE_NORMAL = 0x80
_FSCTL_REQUEST_OPLOCK = 0x00090240
_OPLOCK_VERSION = 1
_OPLOCK_FLAG_REQUEST = 1
_OPLOCK_INPUT_BYTES = 12
_OPLOCK_OUTPUT_BYTES = 24
_FILE_END_OF_FILE_INFO = 6
_ERROR_HANDLE_EOF = 38
_ERROR_IO_PENDING = 997
_DRIVE_REMOTE = 4
_COMPLETION_MILLISECONDS = 1000


class _Overlapped(ctypes.Structure):
    """This is the SDK's OVERLAPPED."""

    _fields_ = (
        ("internal", ctypes.c_size_t),
        ("internal_high", ctypes.c_size_t),
        ("offset", ctypes.c_uint64),
        ("event", wintypes.HANDLE),
    )


class _CreateParameters(ctypes.Structure):
    """This is the SDK's CREATEFILE2_EXTENDED_PARAMETERS."""

    _fields_ = (
        ("size", wintypes.DWORD),
        ("attributes", wintypes.DWORD),
        ("flags", wintypes.DWORD),
        ("security_flags", wintypes.DWORD),
        ("security_attributes", wintypes.LPVOID),
        ("template", wintypes.HANDLE),
    )


_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFile2.restype = wintypes.HANDLE
_kernel.CreateEventW.restype = wintypes.HANDLE

_unfinished: list[object] = []
"""Buffers that the kernel may yet write to, and so must never be freed."""


def _error() -> OSError:
    return ctypes.WinError(ctypes.get_last_error())


def _handle(fd: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(msvcrt.get_osfhandle(fd))


def is_remote(path: Path) -> bool:
    """Tell whether a real path is on a network share, a mapped drive or a WSL distribution."""
    drive = path.drive.removeprefix("\\\\?\\")
    if drive.startswith("\\\\") or drive.upper().startswith("UNC"):
        return True
    return bool(_kernel.GetDriveTypeW(f"{path.drive}\\") == _DRIVE_REMOTE)


def create(path: Path, access: int, share: int, flags: int = 0, disposition: int = OPEN_EXISTING) -> int:
    """Open a file, as a descriptor. This uses CreateFile2, because CreateFile cannot reserve an oplock."""
    parameters = _CreateParameters(ctypes.sizeof(_CreateParameters), _ATTRIBUTE_NORMAL, flags)
    handle = _kernel.CreateFile2(str(path), wintypes.DWORD(access), share, disposition, byref(parameters))
    if handle == wintypes.HANDLE(-1).value:
        raise _error()
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


@contextmanager
def _overlapped(offset: int = 0) -> Iterator[_Overlapped]:
    """Yield the record of one request, with an event that is set when the request is over."""
    event = _kernel.CreateEventW(None, True, False, None)
    if not event:
        raise _error()
    try:
        yield _Overlapped(offset=offset, event=event)
    finally:
        _kernel.CloseHandle(wintypes.HANDLE(event))


@contextmanager
def oplock(fd: int, level: int, close: Callable[[], None]) -> Iterator[bool]:
    """Ask for an oplock, which makes other openers wait for us. Yields whether it was granted.

    A granted one is ended by `close`, which must close `fd`. Cancelling it instead would let an
    opener in while our handle is still open, and one that shares nothing, such as `>>`, would fail.
    """
    fields = struct.pack("<HHII", _OPLOCK_VERSION, _OPLOCK_INPUT_BYTES, level, _OPLOCK_FLAG_REQUEST)
    request = ctypes.create_string_buffer(fields, _OPLOCK_INPUT_BYTES)
    reply = ctypes.create_string_buffer(_OPLOCK_OUTPUT_BYTES)
    with _overlapped() as pending:
        finished = _kernel.DeviceIoControl(
            _handle(fd), _FSCTL_REQUEST_OPLOCK, request, len(request), reply, len(reply), None, byref(pending)
        )
        # A granted request stays pending until someone breaks the oplock.
        granted = not finished and ctypes.get_last_error() == _ERROR_IO_PENDING
        try:
            yield granted
        finally:
            if granted:
                try:
                    close()
                finally:  # The kernel writes to `reply` and `pending` until the request is over.
                    if _kernel.WaitForSingleObject(wintypes.HANDLE(pending.event), _COMPLETION_MILLISECONDS):
                        _unfinished.append((reply, pending))


def _transfer(function: str, fd: int, offset: int, buffer: "bytes | ctypes.Array[ctypes.c_char]") -> int:
    """Call ReadFile or WriteFile at `offset`, wait for it, and return how many bytes it moved."""
    count = wintypes.DWORD()
    with _overlapped(offset) as pending:
        started = getattr(_kernel, function)(_handle(fd), buffer, len(buffer), None, byref(pending))
        started = started or ctypes.get_last_error() == _ERROR_IO_PENDING
        done = started and _kernel.GetOverlappedResult(_handle(fd), byref(pending), byref(count), True)
        if not done and ctypes.get_last_error() != _ERROR_HANDLE_EOF:
            raise _error()
    return count.value


def read_all(fd: int) -> bytes:
    """Read an overlapped descriptor, which has no position of its own, from its start."""
    data = b""
    buffer = ctypes.create_string_buffer(os.fstat(fd).st_size + 4096)
    while count := _transfer("ReadFile", fd, len(data), buffer):
        data += ctypes.string_at(buffer, count)
    return data


def write_at(fd: int, offset: int, data: bytes) -> None:
    """Write all of `data` at `offset` of an overlapped descriptor."""
    written = 0
    while written < len(data):
        written += _transfer("WriteFile", fd, offset + written, data[written:])


def resize(fd: int, length: int) -> None:
    """Cut or extend a file to `length` bytes."""
    if not _kernel.SetFileInformationByHandle(
        _handle(fd), _FILE_END_OF_FILE_INFO, byref(ctypes.c_int64(length)), 8
    ):
        raise _error()
