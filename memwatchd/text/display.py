"""Show other people's text safely, and measure it as a terminal or an agent's client does."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from unicodedata import combining, east_asian_width

from memwatchd.messages import compose
from memwatchd.text.secrets import mask

# Terminal escapes; whatever reorders text; tag characters, which an agent reads and a person cannot see.
# Joiners and the marks of direction stay, because Persian, Hebrew and emoji need them.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u206f\ufff9-\ufffb\U000e0000-\U000e007f"
_UNDECODABLE = r"\ud800-\udfff"
# The flags of England, Scotland and Wales are spelled in tag characters.
_FLAG = r"\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"
# Inline code, a word or a wide character, with the Chinese punctuation that must stay beside it.
_UNBREAKABLE = r" *[（“]*(?:`[^`]*`|[!-~]+|.)[，。；：、？！）”]*"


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


def quoted(path: str) -> str:
    """Return a path as one argument of a command that the person may paste into a shell."""
    if path.startswith("-"):
        path = f"./{path}"
    if re.fullmatch(r"[\w./:-]+", path):
        return path
    if os.name != "nt":
        return shlex.quote(path)
    if re.search(r"[$`%]|\\\\|\\$", path):  # A shell would act on these between double quotes.
        return "'" + path.replace("'", "''") + "'"
    return f'"{path}"'  # cmd knows no other quotes.


def plural(count: int, noun: str) -> str:
    """Return a message such as "2 files". `noun` must be a literal, so that it can be translated."""
    return compose((f"{{count:,}} {noun}", f"{{count:,}} {noun}s"), {"count": count})


def units(text: str) -> int:
    """Return the length of `text` in UTF-16 units, which is how agent clients count it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def cut(text: str, room: int) -> str:
    """Return the start of `text` that fits in `room` UTF-16 units, ending with a whole line if it can."""
    encoded = text.encode("utf-16-le", "surrogatepass")
    start = encoded[: 2 * max(0, room)].decode("utf-16-le", "ignore")
    whole_lines = start.rpartition("\n")[0]
    if len(start) < len(text) and len(whole_lines) > len(start) / 2:
        return whole_lines
    return start


def width(text: str) -> int:
    """Return how many cells of a terminal `text` takes. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(map(_cells, text))


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield the rows as lines of text, with their columns lined up."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (room - width(cell)) for cell, room in zip(row, widths, strict=True))
        yield "  ".join(cells).rstrip()


def wrap(text: str, room: int) -> list[str]:
    """Break one line at spaces and between wide characters. Punctuation stays with its word."""
    lines = [""]
    for piece in re.findall(_UNBREAKABLE, text):
        if lines[-1] and width(lines[-1] + piece) > room:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines


def _escape(match: re.Match[str]) -> str:
    r"""Return a flag as it is, and a control character as an escape such as `\x1b`."""
    return match["flag"] or ascii(match[0]).strip("'")


def _cells(character: str) -> int:
    if combining(character):
        return 0
    return 2 if east_asian_width(character) in ("W", "F") else 1
