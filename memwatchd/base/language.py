"""Translate messages, and find the language that the system is set to."""

import gettext
import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from memwatchd.base.messages import Message

if sys.platform == "win32":
    from ctypes import windll

LANGUAGES = ("en", "zh")
_WINDOWS_CHINESE = 0x04
_WITHOUT_REGION = 0x3FF  # The low ten bits of a Windows language id.


@cache
def load_catalog(language: str) -> gettext.NullTranslations:
    """Return the translations of a language. English needs none."""
    if language == "en":
        return gettext.NullTranslations()
    with open(Path(__file__).with_name(f"{language}.mo"), "rb") as file:
        return gettext.GNUTranslations(file)


def translate(text: str, language: str) -> str:
    """Return a message in a language. Other text, such as a note or a path, is never looked up."""
    if language == "en" or not isinstance(text, Message):
        return text
    catalog = load_catalog(language)
    if len(text.forms) == 1:
        template = catalog.gettext(text.forms[0])
    else:
        template = catalog.ngettext(text.forms[0], text.forms[1], text.values["count"])
    values = {name: translate(value, language) for name, value in text.values.items()}
    return template.format_map(values) if values else template


def system_language() -> str:
    """Return the first of the person's preferred languages that we speak, or else English."""
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG") or ""
    if locale in ("C", "POSIX"):  # This is how a script asks for untranslated output, whatever else is set.
        return "en"
    preferred = [name for name in (*os.environ.get("LANGUAGE", "").split(":"), locale) if name]
    for name in preferred or _desktop_languages():
        code = re.split(r"[-_.@]", name.lower())[0]
        if code in LANGUAGES:
            return code
    return "en"


def _desktop_languages() -> list[str]:
    """Ask Windows or macOS, where a program that no terminal has started gets no locale variables."""
    if sys.platform == "win32":
        if windll.kernel32.GetUserDefaultUILanguage() & _WITHOUT_REGION == _WINDOWS_CHINESE:
            return ["zh"]
    elif sys.platform == "darwin":
        import plistlib  # Slow to import, and of use on one platform.

        with suppress(OSError, ValueError, KeyError):
            preferences = (Path.home() / "Library/Preferences/.GlobalPreferences.plist").read_bytes()
            return list(plistlib.loads(preferences, fmt=plistlib.FMT_BINARY)["AppleLanguages"])
    return []
