"""Read and edit a client's settings files. An edit is made as safely as one of a memory file."""

import json
import os
import tomllib
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.clients import Json, OwnFile, SettingsFile
from memwatchd.clients.common import parse_jsonc
from memwatchd.clients.editors import edit_jsonc, edit_toml
from memwatchd.project.listing import MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.changes import Target, rewrite
from memwatchd.store.database import open_database
from memwatchd.text.edits import difference


def read_settings(file: SettingsFile) -> Json:
    """Return a file's settings, which are empty if it is missing. Raise `Error` if it cannot be parsed."""
    return _parse(file, read_bytes(file.path))


def read_bytes(path: Path) -> bytes:
    """Return a file's content, which is empty if it is missing."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def edit_settings(dirs: AppDirs, file: SettingsFile, summary: str, change: Callable[[Json], None]) -> bool:
    """Let `change` alter a file's parsed settings, save them, and return whether the file changed."""

    def edit(data: bytes) -> bytes:
        old = _parse(file, data)
        new = _parse(file, data)
        change(new)
        return data if new == old else _with_values(file, data, old, new)

    return _edit_file(dirs, file.path, summary, edit)


def write_own_file(dirs: AppDirs, file: OwnFile, summary: str) -> bool:
    """Write a file that is wholly ours, and return whether it changed."""
    return _edit_file(dirs, file.path, summary, lambda _: file.text.encode())


def remove_own_file(dirs: AppDirs, file: OwnFile, summary: str) -> bool:
    """Delete a file that is wholly ours, and return whether it was there."""
    was_there = _edit_file(dirs, file.path, summary, lambda _: b"")
    if was_there:
        file.path.unlink()
    return was_there


def unusual_shape(file: SettingsFile) -> Error:
    """Return the error for settings that parse, but that hold another type of value than we expect."""
    return Error(_("{path} is not settings of the usual shape, so it was left alone.", path=file.path))


def _edit_file(dirs: AppDirs, path: Path, summary: str, edit: Callable[[bytes], bytes]) -> bool:
    """Replace a file's content as a change that can be undone, and return whether it changed."""
    real = Path(os.path.realpath(path))  # It is often a link into a dotfiles repository.
    if not real.exists():
        if not edit(b""):
            return False
        real.parent.mkdir(parents=True, exist_ok=True)
        real.touch(mode=0o600)
    project = Project(real.parent).granting(real)
    with closing(open_database(dirs.state)) as db:
        target = Target(db, dirs.state, project, MemoryFile(real, str(real), "log"))
        change = rewrite(target, "connect", summary, lambda data: difference(data, edit(data)))
    return change is not None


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
