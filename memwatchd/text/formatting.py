"""Measure, cut, line up and quote text for a terminal or an agent's client.

Every hook loads this module, so whatever needs the patterns for secrets is in `display`.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from unicodedata import combining, east_asian_width

from memwatchd.base.messages import compose

# Inline code, a word or a wide character, with the Chinese punctuation that must stay beside it.
_UNBREAKABLE = r" *[（“]*(?:`[^`]*`|[!-~]+|.)[，。；：、？！）”]*"


def quoted(path: str) -> str:
    """Return a path as one argument of a command that the person may paste into a shell."""
    if path.startswith("-"):
        path = f"./{path}"
    if re.fullmatch(r"[\w./:-]+", path):
        return path
    if os.name != "nt":
        return shlex.quote(path)
    if re.search(r"[$`%“”„]|\\\\|\\$", path):  # A shell would act on these between double quotes.
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", path) + "'"  # PowerShell takes each for a quote.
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


def _cells(character: str) -> int:
    if combining(character):
        return 0
    return 2 if east_asian_width(character) in ("W", "F") else 1
