"""Read and check `.memwatchd.toml` and the user's `config.toml`."""

import os
import re
import sys
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import SettingsError, describe
from memwatchd.base.language import LANGUAGES, system_language
from memwatchd.base.messages import _
from memwatchd.project.folders import Glob
from memwatchd.project.names import PROJECT_FILE, Rank, words_of
from memwatchd.project.roles import MAIN, ROLES
from memwatchd.text.encoding import codec_name

if sys.platform == "win32":
    from ctypes import windll

_MAX_BYTES = 64 * 1024
_UTF_8_PAGE = 65001
# ANSI, then OEM where it differs, as Windows pairs them for each language.
_CODEPAGES_BY_LOCALE = {
    "zh_tw zh_hk zh_mo": ("cp950",),
    "zh": ("cp936",),
    "ja": ("cp932",),
    "ko": ("cp949",),
    "th": ("cp874",),
    "vi": ("cp1258",),
    "ru uk be bg mk ky tt mn": ("cp1251", "cp866"),
    "sr": ("cp1251", "cp855"),
    "pl cs sk hu sl hr ro sq bs": ("cp1250", "cp852"),
    "el": ("cp1253", "cp737"),
    "tr az": ("cp1254", "cp857"),
    "he": ("cp1255", "cp862"),
    "ar fa ur": ("cp1256", "cp720"),
    "lt lv et": ("cp1257", "cp775"),
    "en_us": ("cp1252", "cp437"),
    "en de fr es it pt nl sv da nb nn fi ca is eu gl af id ms": ("cp1252", "cp850"),
}


class Settings(NamedTuple):
    """Every setting, with its default."""

    folder: str | None = None
    """None: whichever known layout the project has."""
    files: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    roles: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each role that is set, with its patterns."""
    markers: tuple[str, ...] = ("[auto]", "[auto-fix]", "[automated]", "[自动]", "[自动巡检]")
    codepages: tuple[str, ...] | None = None
    """None: this machine's."""
    remind_every_minutes: float = 60
    gate: bool | None = None
    """None: on, except in a client that leaves it off."""
    rules: bool = True
    capture: bool = True
    model: str | None = None
    """A folder that holds the embedding model. None: the Hugging Face cache."""
    language: str | None = None
    """As written. `choose_language` says which one is spoken."""
    dismissed: tuple[str, ...] = ()
    unknown: tuple[tuple[Path, str], ...] = ()
    """Each key that means nothing to us, after its file."""


# Each of these returns a setting's value in the form that we use, or raises `ValueError`.


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or any(c in value for c in "\0\r\n"):
        raise ValueError
    return value


def _path(value: object) -> str:
    return _text(value).replace("\\", "/")


def _marker(value: object) -> str:
    return _text(value).strip()


def _codepage(value: object) -> str:
    try:
        return codec_name(str(value) if isinstance(value, int) else _text(value))
    except LookupError:
        raise ValueError from None


def _language(value: object) -> object:
    if value not in LANGUAGES:
        raise ValueError
    return value


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError
    return value


def _minutes(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value >= 0:
        raise ValueError
    return value


def _list_of(check: Callable[[object], str]) -> Callable[[object], tuple[str, ...]]:
    def check_list(value: object) -> tuple[str, ...]:
        if not isinstance(value, list):
            raise ValueError
        return tuple(dict.fromkeys(map(check, value)))

    return check_list


def _roles(value: object) -> tuple[tuple[str, tuple[str, ...]], ...]:
    if not isinstance(value, dict):
        raise ValueError
    roles = []
    for role, names in value.items():
        if role.lower() in ROLES:
            patterns = [names] if isinstance(names, str) else names
            roles.append((role.lower(), _list_of(_path)(patterns)))
    return tuple(roles)


KEYS: dict[str, tuple[Callable[[object], object], str]] = {
    "folder": (_path, _('a path, such as "memory"')),
    "files": (_list_of(_path), _('a list of paths, such as ["CLAUDE.md"]')),
    "exclude": (_list_of(_path), _('a list of patterns, such as ["docs/memory/**"]')),
    "roles": (_roles, _('a table of roles and patterns, such as [roles] and then handoff = ["STATE.md"]')),
    "markers": (_list_of(_marker), _('a list of one-line texts that are not empty, such as ["[auto]"]')),
    "codepages": (_list_of(_codepage), _('a list of known code pages, such as ["cp936"]')),
    "remind_every_minutes": (_minutes, _("a number of minutes, such as 60")),
    "model": (_text, _("the path of a folder")),
    "gate": (_switch, _("true or false")),
    "rules": (_switch, _("true or false")),
    "capture": (_switch, _("true or false")),
    "language": (_language, _('"en" or "zh"')),
    "dismissed": (_list_of(_text), _('a list of the ids that `check` prints, such as ["3f2a9c1b07de"]')),
}


def read_settings(path: Path) -> dict[str, Any]:
    """Return the checked values that one file sets. A missing file sets none."""
    if not (table := read_table(path)):
        return {}
    values = {key: _checked(path, key, value) for key, value in table.items() if key in KEYS}
    unknown = [key for key in table if key not in KEYS]
    unknown += [f"roles.{role}" for role in table.get("roles", ()) if role.lower() not in ROLES]
    return values | {"unknown": tuple((path, key) for key in unknown)}


def read_table(path: Path) -> dict[str, Any]:
    """Return what a settings file says, unchecked."""
    try:
        if path.stat().st_size > _MAX_BYTES or not path.is_file():
            raise SettingsError(
                _("{path} is not a settings file: it must be a plain file of at most 64 KB.", path=path)
            )
        text = path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except UnicodeDecodeError:
        raise SettingsError(_("{path} is not UTF-8. Save it again as UTF-8.", path=path)) from None
    except OSError as error:
        raise SettingsError(
            _("{path} cannot be read: {reason}.", path=path, reason=describe(error))
        ) from error
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(_("{path} is not valid TOML: {reason}.", path=path, reason=error)) from None
    except RecursionError:
        raise SettingsError(_("{path} is nested too deeply to be a settings file.", path=path)) from None


def _checked(path: Path, key: str, value: object) -> object:
    check, expected = KEYS[key]
    try:
        return check(value)
    except ValueError:
        raise SettingsError(
            _("{path}: `{key}` must be {expected}.", path=path, key=key, expected=expected)
        ) from None


def choose_language(dirs: AppDirs, folder: Path) -> str:
    """Return the language of the user's settings, or else the project's, or else the system's.

    The user's come first, because a clone must not decide what its reader can read.
    """
    above = [place / PROJECT_FILE for place in (folder, *folder.parents)]
    project_files = [path for path in above if os.path.lexists(path)]
    for path in (dirs.settings_file, *project_files[:1]):
        with suppress(SettingsError):  # Whoever loads the settings reports it, in the language chosen here.
            if (language := read_table(path).get("language")) in LANGUAGES:
                return str(language)
    return system_language()


def machine_codepages() -> tuple[str, ...]:
    """Return Windows' own ANSI and OEM pages, or elsewhere those that it uses for the locale."""
    if sys.platform == "win32":
        numbers = dict.fromkeys([windll.kernel32.GetACP(), windll.kernel32.GetOEMCP()])
        return tuple(f"cp{number}" for number in numbers if number != _UTF_8_PAGE)
    locale = _locale()
    for locales, pages in _CODEPAGES_BY_LOCALE.items():
        if {locale, locale[:2]} & set(locales.split()):
            return pages
    return ()


def _locale() -> str:
    """Return the language and region, such as zh_cn. Python may have set LC_CTYPE to C.UTF-8: skip that."""
    for variable in ("LC_ALL", "LC_CTYPE", "LANG"):
        if match := re.match(r"[a-z]{2}_[a-z]{2}", os.environ.get(variable, "").lower()):
            return match[0]
    return ""


class Overrides:
    """Tells what `exclude` and `[roles]` say about a file, which is named as `Project.name` shows it."""

    def __init__(self, settings: Settings) -> None:
        self.excluded = [Glob(pattern) for pattern in settings.exclude]
        self.roles = [(role, Glob(pattern)) for role, patterns in settings.roles for pattern in patterns]

    def excludes(self, name: str) -> bool:
        return any(glob.matches(name) for glob in self.excluded)

    def rank(self, name: str) -> Rank | None:
        """Return the rank that the settings give. A file's exact name goes before a pattern."""
        matching = [(at, role, glob) for at, (role, glob) in enumerate(self.roles) if glob.matches(name)]
        for at, role, glob in matching:
            if words_of(glob.pattern) == words_of(name):
                return Rank(role, MAIN, at - len(self.roles))
        return Rank(matching[0][1], MAIN, -1) if matching else None
