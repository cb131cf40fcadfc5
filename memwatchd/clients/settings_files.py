"""Read and edit a client's settings files.

They may hold credentials, so an edit goes past the history and the journal, and no copy is kept.
"""

import errno
import json
import os
import stat
import sys
import tomllib
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path

import json5

from memwatchd.base.app_dirs import replace_bytes
from memwatchd.base.errors import Error, describe
from memwatchd.base.messages import _
from memwatchd.clients import Json, OwnFile, SettingsFile
from memwatchd.clients.common import parse_jsonc
from memwatchd.clients.editors import edit_jsonc, edit_toml


def read_settings(file: SettingsFile) -> Json:
    """Return a file's settings, which are empty if it is missing. Raise `Error` if it cannot be parsed."""
    return _parse(file, read_bytes(file.path))


def read_bytes(path: Path) -> bytes:
    """Return a file's content, which is empty if it is missing."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def edit_settings(file: SettingsFile, change: Callable[[Json], None]) -> bool:
    """Let `change` alter a file's parsed settings, save them, and return whether the file changed."""

    def edit(data: bytes) -> bytes:
        old = _parse(file, data)
        new = _parse(file, data)
        change(new)
        return data if new == old else _with_values(file, data, old, new)

    return _edit_file(file.path, edit)


def write_own_file(file: OwnFile) -> bool:
    """Write a file that is wholly ours, and return whether it changed."""
    return _edit_file(file.path, lambda _: file.text.encode())


def remove_own_file(file: OwnFile) -> bool:
    """Delete a file that is wholly ours, and return whether it was there."""
    was_there = os.path.lexists(file.path)
    file.path.unlink(missing_ok=True)
    return was_there


def unusual_shape(file: SettingsFile) -> Error:
    """Return the error for settings that parse, but that hold another type of value than we expect."""
    return Error(_("{path} is not settings of the usual shape, so it was left alone.", path=file.path))


def _edit_file(path: Path, edit: Callable[[bytes], bytes]) -> bool:
    """Replace a file's content, and return whether it changed."""
    real = Path(os.path.realpath(path))  # It is often a link into a dotfiles repository.
    try:
        before = read_bytes(real)
        after = edit(before)
        if after == before:
            return False
        if read_bytes(real) != before:
            reason = _("another program is saving it")
            raise Error(_("{name} was not changed: {reason}.", name=real, reason=reason))
        _save(real, after)
    except OSError as error:
        raise Error(_("{name} was not changed: {reason}.", name=real, reason=describe(error))) from error
    return True


def _save(path: Path, data: bytes) -> None:
    """Write a file in one step, unless putting a new file in its place would change more than its text."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_bytes(path, data)
        return
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    found = path.stat()
    has_other_owner = sys.platform != "win32" and found.st_uid != os.geteuid()
    if has_other_owner or found.st_nlink > 1 or os.path.ismount(path):  # Containers mount single files.
        with open(path, "r+b") as file:
            file.write(data)
            file.truncate()
    else:
        replace_bytes(path, data)
        path.chmod(stat.S_IMODE(found.st_mode))


def _parse(file: SettingsFile, data: bytes) -> Json:
    try:
        settings = _parse_text(file, data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = _(
            "{path} is not UTF-8 at line {line}, so it was left alone. Mend it, then try again.",
            path=file.path,
            line=line,
        )
        raise Error(message) from None
    except ValueError as error:
        message = _(
            "{path} cannot be parsed ({reason}), so it was left alone. Mend it, then try again.",
            path=file.path,
            reason=error,
        )
        raise Error(message) from None
    if not isinstance(settings, dict):
        raise unusual_shape(file)
    return settings


def _parse_text(file: SettingsFile, text: str) -> object:
    if file.syntax == "toml":
        return tomllib.loads(text)
    if not text.strip():
        return {}
    if file.syntax == "jsonc":
        return parse_jsonc(text)
    if file.syntax == "json5":
        return json5.loads(text)
    return json.loads(text)


def _with_values(file: SettingsFile, data: bytes, old: Json, new: Json) -> bytes:
    """Return a file's content with new values, in its own line ends and with its byte order mark."""
    bom = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    is_crlf = b"\r\n" in data and data.count(b"\r\n") == data.count(b"\n")
    line_end = "\r\n" if is_crlf else "\n"
    text = data.decode("utf-8-sig").replace(line_end, "\n")
    editor = edit_toml if file.syntax == "toml" else edit_jsonc
    try:
        edited = bom + editor(text, old, new).replace("\n", line_end).encode()
        if _parse(file, edited) != new:  # So that a slip in an editor cannot damage the file.
            raise ValueError(_("the result was not what was meant"))
    except (ValueError, Error) as error:
        message = _(
            "{path} could not be edited without harm ({reason}), so it was left alone.",
            path=file.path,
            reason=error,
        )
        raise Error(message) from None
    return edited
