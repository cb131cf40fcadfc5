"""Errors that are meant for people: each says what happened and what to do next."""

import errno
import os
import sys

from memwatchd.base.messages import _

_PRIVACY = _(
    "{reason}. macOS keeps background programs out of Documents, Desktop, Downloads, iCloud Drive and other "
    "volumes. Give {python} Full Disk Access in System Settings > Privacy & Security, or move the project"
)
# Python leaves the C library's words in English, whatever the locale.
_SYSTEM_REASONS = (
    _("Permission denied"),
    _("Operation not permitted"),
    _("No such file or directory"),
    _("Not a directory"),
    _("Is a directory"),
    _("No space left on device"),
    _("Read-only file system"),
)
# The errors of these modules explain themselves and quote no file. Most commands need not import them.
_SELF_EXPLAINING = ("sqlite3", "subprocess")


class Error(Exception):
    """The command cannot go on. Nothing was changed unless the message says so."""


class SettingsError(Error):
    """A settings file is unreadable or holds a bad key or value."""


class Refused(Error):
    """This file is not safe to read or change, and trying again soon will not help."""


class Busy(Error):
    """Someone else is using the file. The message is the reason; try again later."""

    def __init__(self, reason: str, retry_in: float | None = None) -> None:
        super().__init__(reason)
        self.retry_in = retry_in


def is_expected(error: Exception) -> bool:
    """Return whether the error is not a bug of ours, so that `describe` says all there is to say."""
    return isinstance(error, Error | OSError) or type(error).__module__ in _SELF_EXPLAINING


def describe_fault(error: Exception) -> str:
    """Say where an unexpected error came from, but not its message, which may quote a file."""
    innermost = error.__traceback__
    assert innermost
    while innermost.tb_next:
        innermost = innermost.tb_next
    file = os.path.basename(innermost.tb_frame.f_code.co_filename)
    return f"{describe(error)} at {file}:{innermost.tb_lineno}"


def describe(error: Exception) -> str:
    """Say what went wrong without quoting a file: the repr of a decoding error holds its bytes."""
    if isinstance(error, Error) or type(error).__module__ in _SELF_EXPLAINING:
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        reason = next((known for known in _SYSTEM_REASONS if known == error.strerror), error.strerror)
        if sys.platform == "darwin" and error.errno == errno.EPERM:
            # A virtual environment's Python is a link, and the permission belongs to its target.
            return _PRIVACY.format(reason=reason, python=os.path.realpath(sys.executable))
        return reason
    return type(error).__name__
