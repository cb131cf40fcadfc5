"""Make seeded cases of damaged and healthy files from `prose.toml`."""

import random
import tomllib
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

_TONES = "\u0300\u0301\u0303\u0309\u0323"
_UNSPACED = ("zh_CN", "zh_TW", "ja")
_OPENINGS = ("- ", "- ", "- ", "", "## ", "- 09:41 ", "- [2026-03-02] ", "1. ")
_ENGLISH = ("- Moved the cache to its own process.", "- Ran `make check` again.", "- Ask before a release.")


class Language(NamedTuple):
    name: str
    pages: list[str]  # ANSI, OEM, then any others
    lines: list[str]


class Case(NamedTuple):
    kind: str
    language: str
    codepages: tuple[str, ...]  # of the machine on which it happened
    before: bytes
    damaged: bytes
    expected: bytes


def load_prose() -> list[Language]:
    table = tomllib.loads(Path(__file__).with_name("prose.toml").read_text(encoding="utf-8"))
    return [Language(name, entry["pages"], entry["text"].splitlines()) for name, entry in table.items()]


def encode(text: str, page: str) -> bytes:
    """Encode as Windows does, which spells most Vietnamese letters as a vowel and a tone mark."""
    if page != "cp1258":
        return text.encode(page, "ignore")
    return b"".join(char.encode(page, "ignore") or _vowel_and_tone(char) for char in text)


def _vowel_and_tone(char: str) -> bytes:
    parts = unicodedata.normalize("NFD", char)
    vowel = unicodedata.normalize("NFC", "".join(part for part in parts if part not in _TONES))
    return (vowel + "".join(part for part in parts if part in _TONES)).encode("cp1258", "ignore")


def misread(text: str, page: str) -> str:
    """Read UTF-8 in `page` as Windows would: a pair that it cannot read becomes one question mark."""
    raw, result = text.encode(), ""
    if page != "cp936":
        return "".join(bytes([byte]).decode(page, "ignore") or chr(byte) for byte in raw)
    while raw:
        size = 2 if raw[0] > 0x80 else 1
        char = "€" if raw[0] == 0x80 else raw[:size].decode("gb18030", "replace")
        result, raw = result + ("?" if "\ufffd" in char else char), raw[size:]
    return result


class Writer:
    """One person's notes, and the programs on their machine that add to them."""

    def __init__(self, rng: random.Random, language: Language) -> None:
        self.rng, self.language = rng, language
        # What is appended is never a line that the file already has.
        lines = rng.sample(language.lines, min(len(language.lines), 12))
        count = rng.choice((0, 1, 2, 3))
        self._fresh = lines[count:]
        old = [f"- {line}" for line in lines[:count]] + rng.sample(_ENGLISH, 2)
        newline = rng.choice(("\n", "\r\n"))
        self.before = newline.join(("# Notes", "", *rng.sample(old, len(old)), ""))

    def line(self) -> str:
        """Return a line with its CRLF. One in three is cut down to a word or two."""
        text = self.rng.choice(self._fresh)
        if self.rng.random() < 1 / 3:
            joiner, size = ("", 3) if self.language.name in _UNSPACED else (" ", 1)
            units = text.split() if joiner else list(text)
            start = self.rng.choice([index for index, unit in enumerate(units) if not unit.isascii()] or [0])
            text = joiner.join(units[start : start + size + self.rng.randrange(2)])
        return f"{self.rng.choice(_OPENINGS)}{text}\r\n"

    def lines(self) -> str:
        return "".join(self.line() for _ in range(self.rng.choice((1, 1, 1, 2, 4))))

    def in_page(self, text: str, pages: list[str]) -> tuple[bytes, str]:
        page = self.rng.choice(pages)
        raw = encode(text, page)
        return raw, raw.decode(page)

    def in_utf16(self, text: str) -> tuple[bytes, str]:
        return (self.rng.choice(("", "", "\ufeff")) + text).encode("utf-16-le"), text

    def append(self, *parts: tuple[bytes, str]) -> tuple[bytes, str]:
        raws, texts = zip(*parts, strict=True)
        return self.before.encode() + b"".join(raws), self.before + "".join(texts)


def _utf8(text: str) -> tuple[bytes, str]:
    return text.encode(), text


def _page_append(writer: Writer) -> tuple[bytes, str]:
    return writer.append(writer.in_page(writer.lines(), writer.language.pages[:2]))


def _other_page_append(writer: Writer) -> tuple[bytes, str]:
    return writer.append(writer.in_page(writer.lines(), writer.language.pages[2:] or writer.language.pages))


def _shared_line(writer: Writer) -> tuple[bytes, str]:
    start, rest = writer.line().rstrip() + writer.rng.choice(("", " ", ": ")), writer.line().lstrip("-# ")
    foreign = writer.rng.choice((writer.in_utf16(rest), writer.in_page(rest, writer.language.pages[:2])))
    return writer.append(_utf8(start), foreign)


def _utf16_append(writer: Writer) -> tuple[bytes, str]:
    return writer.append(writer.in_utf16(writer.lines()))


def _unfinished_utf16(writer: Writer) -> tuple[bytes, str]:
    return writer.append(writer.in_utf16(writer.line().rstrip()))


def _several_writers(writer: Writer) -> tuple[bytes, str]:
    ways = (_utf8, writer.in_utf16, lambda text: writer.in_page(text, writer.language.pages[:2]))
    return writer.append(*(writer.rng.choice(ways)(writer.lines()) for _ in range(4)))


def _whole_page(writer: Writer) -> tuple[bytes, str]:
    return writer.in_page(writer.before + writer.lines(), writer.language.pages[:1])


def _whole_wide(writer: Writer) -> tuple[bytes, str]:
    text = writer.before + writer.lines()
    codec = writer.rng.choice(("utf-16-le", "utf-16-le", "utf-16-be", "utf-32-le"))
    return (writer.rng.choice(("", "\ufeff")) + text).encode(codec), text


def _narrow_after_wide(writer: Writer) -> tuple[bytes, str]:
    more = writer.lines()
    raw, text = writer.rng.choice((_utf8(more), writer.in_page(more, writer.language.pages[:2])))
    return f"\ufeff{writer.before}".encode("utf-16-le") + raw, writer.before + text


def _misreading_page(writer: Writer) -> str:
    return page if (page := writer.language.pages[0]) in ("cp1251", "cp936") else "cp1252"


def _misread_append(writer: Writer) -> tuple[bytes, str]:
    text = writer.lines()
    return writer.append((misread(text, _misreading_page(writer)).encode(), text))


def _misread_file(writer: Writer) -> tuple[bytes, str]:
    writer.before += writer.line()
    return misread(writer.before, _misreading_page(writer)).encode(), writer.before


def _cut_utf8(writer: Writer) -> tuple[bytes, str]:
    """Drop the last byte of a character or two, as a cut by byte count or a trip through GBK does."""
    pieces = [char.encode() for char in writer.line()]
    foreign = [index for index, piece in enumerate(pieces) if len(piece) > 2]
    mark = writer.rng.choice((b"?", b"?", b""))
    for index in {*foreign[-1:], *writer.rng.sample(foreign, len(foreign) // 8)}:
        pieces[index] = pieces[index][:-1] + mark
    return _unrepairable(writer, b"".join(pieces))


def _binary(writer: Writer) -> tuple[bytes, str]:
    return _unrepairable(writer, writer.rng.randbytes(writer.rng.randint(16, 200)) + b"\n")


def _unrepairable(writer: Writer, raw: bytes) -> tuple[bytes, str]:
    return writer.append((raw, raw.decode("utf-8", "surrogateescape")))


def _healthy(writer: Writer) -> tuple[bytes, str]:
    return writer.append(_utf8(writer.lines()), _utf8(writer.line().upper()))


KINDS: Mapping[str, Callable[[Writer], tuple[bytes, str]]] = {
    "page append": _page_append,
    "other page append": _other_page_append,
    "shared line": _shared_line,
    "utf-16 append": _utf16_append,
    "unfinished utf-16": _unfinished_utf16,
    "several writers": _several_writers,
    "whole page": _whole_page,
    "whole wide": _whole_wide,
    "narrow after wide": _narrow_after_wide,
    "misread append": _misread_append,
    "misread file": _misread_file,
    "cut utf-8": _cut_utf8,
    "binary": _binary,
    "healthy": _healthy,
}


def generate(seed: int, rounds: int, prose: list[Language]) -> Iterator[Case]:
    """Yield `rounds` cases of each kind in each language, less those that came out undamaged."""
    rng = random.Random(seed)
    for language in prose * rounds:
        for kind, make in KINDS.items():
            writer = Writer(rng, language)
            damaged, text = make(writer)
            expected = text.encode("utf-8", "surrogateescape")
            if kind == "healthy" or damaged != expected or damaged != text.encode("utf-8", "ignore"):
                codepages = tuple(dict.fromkeys(language.pages[:2]))
                yield Case(kind, language.name, codepages, writer.before.encode(), damaged, expected)


def mixture(rng: random.Random, prose: list[Language]) -> bytes:
    """Return text in several encodings, some of it misread or cut short, among random bytes."""
    parts = []
    for _ in range(rng.randint(1, 7)):
        writer = Writer(rng, rng.choice(prose))
        text = writer.line()
        raw = rng.choice(
            (
                text.encode(),
                writer.in_page(text, writer.language.pages)[0],
                writer.in_utf16(text)[0],
                text.encode(rng.choice(("utf-16-le", "utf-16-be", "utf-32-le"))),
                misread(text, _misreading_page(writer)).encode(rng.choice(("utf-8", "utf-16-le"))),
                rng.randbytes(rng.randint(1, 12)),
                rng.choice((b"\0", b"\n", b"\r\n", b"\xff\xfe", b"\xef\xbb\xbf", b"ok\n", b"`", b"?")),
            )
        )
        parts.append(raw[: rng.randrange(len(raw) + 1)] if rng.random() < 0.2 else raw)
    return b"".join(parts)
