"""Keep other people's text from acting as anything but text."""

import os
import re

from memwatchd.text.secrets import mask

# Terminal escapes, line breaks, bidirectional overrides, and the bytes of undecodable file names.
_UNPRINTABLE = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """One line that is safe for a terminal, a log or a notification, and holds no secret."""
    text = mask(text)
    return text if text.isprintable() else re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def without_controls(text: str) -> str:
    """Several lines, without what would drive a terminal. The length stays the same."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def excerpt(text: str, length: int) -> str:
    """The start of `text`. It is masked first, because half a secret is no longer recognised."""
    text = mask(text)
    return text if len(text) <= length else f"{text[:length]}..."


def quoted(path: str) -> str:
    """A path as one argument of a command that the person may paste into a shell."""
    import shlex

    if path.startswith("-"):
        path = f"./{path}"
    if re.fullmatch(r"[\w./:-]+", path):
        return path
    return "'" + path.replace("'", "''") + "'" if os.name == "nt" else shlex.quote(path)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
