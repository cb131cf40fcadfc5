"""Keep other people's text from acting as anything but text."""

import os
import re
import shlex

# Terminal escapes, line breaks, bidirectional overrides, and the bytes of undecodable file names.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that is safe for a terminal, a log or a notification."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def quoted(path: str) -> str:
    """A path as one argument of a command that the person may paste into a shell."""
    if path.startswith("-"):
        path = f"./{path}"
    if re.fullmatch(r"[\w./:-]+", path):
        return path
    return "'" + path.replace("'", "''") + "'" if os.name == "nt" else shlex.quote(path)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
