"""Keep other people's text from leaking a secret, or acting as anything but text."""

import re

from memwatchd.text.secrets import mask

# Terminal escapes; whatever reorders text; tag characters, which an agent reads and a person cannot see.
# Joiners and the marks of direction stay, because Persian, Hebrew and emoji need them.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u206f\ufff9-\ufffb\U000e0000-\U000e007f"
_UNDECODABLE = r"\ud800-\udfff"
# The flags of England, Scotland and Wales are spelled in tag characters.
_FLAG = r"\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"


def printable(text: str) -> str:
    """Return one line that is safe for a terminal, a log or a notification, and holds no secret."""
    text = mask(text)
    if text.isprintable():
        return text
    return re.sub(rf"(?P<flag>{_FLAG})|[\n{_CONTROLS}{_UNDECODABLE}]", _escape, text)


def without_controls(text: str) -> str:
    """Replace each character that would drive a terminal, or reorder or hide text. The length stays."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return re.sub(rf"(?P<flag>{_FLAG})|[{_CONTROLS}]", lambda match: match["flag"] or "\ufffd", text)


def excerpt(text: str, length: int) -> str:
    """Return the start of `text`. It is masked first, because half a secret is no longer recognised."""
    text = mask(text)
    return text if len(text) <= length else f"{text[:length]}..."


def _escape(match: re.Match[str]) -> str:
    r"""Return a flag as it is, and a control character as an escape such as `\x1b`."""
    return match["flag"] or ascii(match[0]).strip("'")
