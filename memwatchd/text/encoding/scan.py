"""Pick out the lines that may be damaged or garbled, quickly enough to run on every pass.

The rest of the package looks closely at those lines, and answers with the types defined here.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memwatchd.base.messages import _

UTF8_BOM = b"\xef\xbb\xbf"
# Terminal output pasted into a note brings bell, backspace, form feed and escape with it.
CONTROLS = bytes(byte for byte in range(0x20) if byte not in b"\a\b\t\n\f\r\x1b")

# The `encoding` of damage that has no reading.
BINARY = "binary"
TRUNCATED = "truncated-utf-8"
# The `cause` of a garbled line that was saved in a page which lacks its characters.
LOST = _("characters replaced by ?")

_TAIL = 16  # bytes at a file's end: enough for a few characters of UTF-16

# Two bytes of everyday GBK, when they happen to be valid UTF-8 too.
_GBK = rb"[\xc2-\xd7][\xa1-\xbf]"
# Alone, such a character is suspect only where no living alphabet has it: among the phonetic and
# combining signs, or the historic letters of Cyrillic.
_ODD_GBK = rb"[\xc7\xc9-\xcd\xd1\xd3\xd4][\xa1-\xbf]"
# A whole line of ASCII and these, with the line end before it.
_GBK_LINE = rb"\n[\t\r -~]*+(?:%b%b|%b)(?:%b|[\t\r -~]|(?!))*+(?![^\n])" % (_GBK, _GBK, _ODD_GBK, _GBK)


class Damage(NamedTuple):
    """Damage is a span of bytes that is not UTF-8 text."""

    start: int
    end: int
    text: str | None  # how the span should read; None if it can only be reported
    encoding: str  # a codec's name, or BINARY or TRUNCATED when there is no text
    sure: bool = True  # False for a close call
    runner_up: str | None = None  # the next best encoding of a close call


class Garble(NamedTuple):
    """A garble is a line, without its line end, that decodes but does not say what its writer meant."""

    start: int
    end: int
    text: str | None  # the restored or suggested reading, if there is one
    cause: str  # a phrase for a message; it holds no memory text
    repair: bool  # True on proof or strong evidence; False to report only


class SuspectLine(NamedTuple):
    """A suspect line is valid UTF-8 that could be mojibake. Its span leaves out the line end."""

    start: int
    end: int
    text: str
    may_be_gbk: bool  # whether its bytes could be GBK as they stand


def is_healthy(data: bytes) -> bool:
    """Tell whether `data` is UTF-8 that shows no sign of UTF-16 or binary data."""
    # A Russian word in UTF-16 has no NUL if it has no line end, and is valid UTF-8. It has control bytes.
    ends_like_utf16 = not data.endswith(b"\n") and count_controls(data[-_TAIL:]) > 0
    return _is_text(data) and not ends_like_utf16


def damaged_lines(data: bytes, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and bytes of each line in `data[start:end]` that has a NUL or is not UTF-8."""
    # Damage is mostly appended, and one call clears all the lines before it.
    healthy = data[start:end].partition(b"\0")[0]
    start += healthy[: first_invalid(healthy)].rfind(b"\n") + 1
    for line in data[start:end].splitlines(keepends=True):
        if not _is_text(line):
            yield start, line
        start += len(line)


def find_suspects(data: bytes) -> list[SuspectLine]:
    """Return, in order, the lines that deserve a closer look for mojibake."""
    body = data.removeprefix(UTF8_BOM)
    if body.isascii():
        return []
    body_start = len(data) - len(body)
    gbk_lines = {match.start() for match in re.finditer(_GBK_LINE, b"\n" + body)}
    suspects = []
    for offset in sorted(gbk_lines.union(_misread_lines(body))):
        raw = body[offset : next_line_start(body, offset)].rstrip(b"\r\n")
        if _is_text(raw):
            start = body_start + offset
            suspects.append(SuspectLine(start, start + len(raw), raw.decode(), offset in gbk_lines))
    return suspects


def is_utf8(raw: bytes) -> bool:
    return first_invalid(raw) is None


def first_invalid(raw: bytes) -> int | None:
    """Return the offset at which `raw` stops being UTF-8, or None if it never does."""
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        return error.start
    return None


def count_controls(raw: bytes) -> int:
    """Count the bytes that text does not hold in UTF-8 or in any code page."""
    return len(raw) - len(raw.translate(None, CONTROLS))


def next_line_start(data: bytes, offset: int) -> int:
    """Return the offset just past the first LF at or after `offset`, or else the end of `data`."""
    line_feed = data.find(b"\n", offset)
    return len(data) if line_feed < 0 else line_feed + 1


def misread_class(page: str, first: int, last: int) -> str:
    """Return a pattern for the characters that a range of bytes turns into in a single-byte page."""
    characters = (bytes([byte]).decode(page, "ignore") or chr(byte) for byte in range(first, last + 1))
    return f"[{''.join(characters)}]"


def _is_text(raw: bytes) -> bool:
    return b"\0" not in raw and is_utf8(raw)


def _misread_lines(data: bytes) -> Iterator[int]:
    """Yield the offset of each line that may hold UTF-8 read in a code page."""
    text = data.decode("utf-8", "surrogateescape")
    # A pattern is neither compiled nor run unless some character starts with a byte of its script.
    for lead_bytes, pattern in (
        (b"\xc3", _western_pattern),
        (b"\xd0\xd1", _cyrillic_pattern),
        (b"\xe5\xe6\xe7\xe8\xe9", _chinese_pattern),
    ):
        if not any(byte in data for byte in lead_bytes):
            continue
        position = 0  # in `text`
        offset = 0  # the same place in `data`
        while match := pattern().search(text, position):
            line_start = text.rfind("\n", 0, match.start()) + 1
            offset += len(text[position:line_start].encode("utf-8", "surrogateescape"))
            yield offset
            position = text.find("\n", match.start()) + 1 or len(text)
            offset = next_line_start(data, offset)


@cache
def _western_pattern() -> re.Pattern[str]:
    """Return a pattern for the start of a UTF-8 character as cp1252 or Latin-1 shows it."""
    rest = misread_class("cp1252", 0x80, 0xBF).replace("[", "[\x80-\x9f")
    return re.compile(f"{rest}(?:(?<=[Â-ß].)|(?<=[à-ô].){rest})")


@cache
def _cyrillic_pattern() -> re.Pattern[str]:
    """Return a pattern for the start of a word of UTF-8 as cp1251 shows it."""
    # Healthy Ukrainian is full of near misses, in which one of its own vowels follows a letter.
    rest = misread_class("cp1251", 0x80, 0xBF)
    vowel = "[іїєё]"
    two_bytes = f"(?<=[В-Я].)(?:(?<!{vowel})(?![г-я])|[В-Я]{rest})"
    more_bytes = f"(?<=[а-ф].)(?!(?<={vowel}){vowel}){rest}"
    return re.compile(f"{rest}(?<![Ѐ-ӿ]..)(?:{two_bytes}|{more_bytes})")


@cache
def _chinese_pattern() -> re.Pattern[str]:
    """Return a pattern for a run that opens with two bytes of a longer UTF-8 character, as GBK shows them."""
    pairs = (bytes([lead, second]) for lead in range(0xE2, 0xF1) for second in range(0x80, 0xC0))
    return re.compile(f"[{b''.join(pairs).decode('gbk')}](?<![^\0-\x7f].)")
