"""Say how surprising a text is, in bits: the one scale on which rival readings are compared.

A misreading gives itself away by rare characters, and by neighbours that do not belong together,
such as a capital or a box corner in the middle of a word.
"""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from memwatchd.text.encoding import characters
from memwatchd.text.encoding.characters import (
    ACCENTS,
    ALPHABETIC,
    CACHED_CHARACTERS,
    DOUBLE_BYTE,
    EASTERN,
    CharKind,
    clash_bits,
    count_misspellings,
    count_paired_marks,
    is_everyday,
    kind_of,
    scripts_of,
)
from memwatchd.text.encoding.codepages import CODEPAGES, decode

SAMPLE = 400  # bytes of a line that are weighed: more would not change the verdict

# Bits for one character.
IMPOSSIBLE = 26.0  # controls, private use and unassigned codes
RARE = 19.0  # an ideograph or syllable that most writers never use
UNUSUAL = 14.0  # a letter or sign that is on none of the lists
EVERYDAY = 12.5  # one of a few thousand ideographs or syllables
_REPEAT = 3.0  # a sign that repeats, as in a drawn line
_SAME_ALPHABET = 6.0  # a letter of an unlisted alphabet, after another of it
_ACCENT = 7.5  # a frequent accented letter
_CAPITAL = 3.0  # more, if it is a capital
_POINT = 8.0  # a vowel mark of Hebrew or Arabic

# Bits for a whole text.
_NEW_SCRIPT = 5.0  # each script other than Latin, unless the file already uses it
_LESS_FREQUENT = 2.0  # each accented letter that its language uses less
_STRAY = 7.0  # or that the best fitting language lacks
_MISSPELLING = 7.0
_PAIR = 5.0  # taken off for marks that answer each other
_FAMILIAR_DISCOUNT = 0.3  # the share taken off a character that the file already uses

_RARE_SHARE = 3  # writing has fewer than one rare ideograph or syllable in this many
_WORD_BREAKING = 8.0  # bits: the clash of two scripts in one word, or of a capital after a small letter
_NOT_IN_WORDS = (CharKind.SIGN, CharKind.OPENER, CharKind.CLOSER, *EASTERN)

_LINE_SIGNS = "─═━█░…—"
_DRAWN_LINE = re.compile(f"([{_LINE_SIGNS}])\\1+")
_NON_ASCII = re.compile("[^\0-\x7f]")


def _by_rank(alphabet: str, places: int) -> dict[str, float]:
    """Give the first letter 4 bits, and the others one more for every so many places down the list."""
    return {letter: 4.0 + rank / places for rank, letter in enumerate(alphabet)}


_RANKED_LETTERS = (
    _by_rank(characters.CYRILLIC, 6)
    | _by_rank(characters.GREEK, 6)
    | _by_rank(characters.HEBREW, 6)
    | _by_rank(characters.ARABIC, 6)
    | _by_rank(characters.THAI, 10)
)
# For each language: the bits against it, and what each of its accented letters adds to _ACCENT.
_LANGUAGES = [
    (rarity, dict.fromkeys(rest, _LESS_FREQUENT) | dict.fromkeys(frequent, 0.0))
    for frequent, rest, rarity in characters.LATIN_ALPHABETS.values()
]
_LATIN_ALPHABETS = [frequent + rest for frequent, rest, _rarity in characters.LATIN_ALPHABETS.values()]


class Familiar(NamedTuple):
    """These are the characters and scripts that the healthy text of a file already uses."""

    characters: frozenset[str]
    scripts: set[CharKind]

    @classmethod
    def from_text(cls, text: str) -> "Familiar":
        used = frozenset(text)
        return cls(used, scripts_of(used))

    def discount(self, text: str) -> float:
        """Return the bits by which `text` is less surprising in this file."""
        bits = sum(char_surprise(char) for char in text if char in self.characters and not char.isascii())
        return _FAMILIAR_DISCOUNT * bits + _NEW_SCRIPT * len(scripts_of(text) & self.scripts)


def surprise(text: str, page: str | None = None) -> float:
    """Return the bits needed to spell `text`, given the code page it came from, if any."""
    bits = rough_surprise(text, page)
    if text.isascii():
        return bits
    scripts = scripts_of(text)
    if CharKind.OTHER_LETTER in scripts:
        for before, char in pairwise(text):
            if kind_of(char) is CharKind.OTHER_LETTER:
                bits -= max(char_surprise(char, page) - surprise_after(before, char), 0.0)
    flaws = clash_bits(text) + _MISSPELLING * count_misspellings(text, scripts) + _language_bits(text)
    return bits + _NEW_SCRIPT * len(scripts) + flaws - _PAIR * count_paired_marks(text)


def rough_surprise(text: str, page: str | None) -> float:
    """Return the bits for the characters alone: a quick estimate, seldom much above `surprise`."""
    shortened = _DRAWN_LINE.sub(lambda match: match[1], text)
    repeats = len(text) - len(shortened)
    return sum(char_surprise(char, page) for char in shortened) + _REPEAT * repeats


@lru_cache(CACHED_CHARACTERS)
def char_surprise(char: str, page: str | None = None) -> float:
    """Return the bits for one character, whatever its neighbours."""
    if char.isascii():
        return _ascii_surprise(char)
    if unicodedata.category(char) in ("Cc", "Co", "Cs", "Cn") and not _is_emoji(char):
        return IMPOSSIBLE
    if kind_of(char) in EASTERN:
        return _eastern_surprise(char, page)
    if kind_of(char) in ALPHABETIC:
        # The double-byte pages carry these alphabets, but nobody picks them to write one.
        return RARE if page in DOUBLE_BYTE else _letter_surprise(char)
    return _sign_surprise(char)


def surprise_after(before: str, char: str) -> float:
    """Return what `char` costs at most after `before`: drawn lines and unlisted alphabets come in runs."""
    if kind_of(char) is CharKind.OTHER_LETTER and kind_of(before) is CharKind.OTHER_LETTER:
        is_same_block = ord(char) // 128 == ord(before) // 128
        return _SAME_ALPHABET if is_same_block and char < "\u2000" else IMPOSSIBLE
    return _REPEAT if char == before and char in _LINE_SIGNS else IMPOSSIBLE


def best_narrow_reading(raw: bytes) -> tuple[float, str]:
    """Return the bits and the name of the best reading of all of `raw` in UTF-8 or one code page."""
    found = []
    for page, rarity in {"utf-8": 0.0, **CODEPAGES}.items():
        with suppress(UnicodeError):
            text = compose_letters(decode(raw, page), page)
            found.append((surprise(text, page) + rarity, page))
    return min(found)


def compose_letters(text: str, page: str) -> str:
    """Return `text` as it is weighed: cp1258 spells most Vietnamese letters as a vowel and a tone mark."""
    return unicodedata.normalize("NFC", text) if page == "cp1258" else text


def looks_like_writing(line: str, page: str) -> bool:
    """Tell whether a line that was read in `page` is free of the marks of a wrong page.

    Being the best reading is not enough: text in a page that is not tried has one too, often with only
    a few letters wrong.
    """
    first = _NON_ASCII.search(line)
    start = max(first.start() - SAMPLE // 10, 0) if first else 0
    text = compose_letters(line[start : start + SAMPLE], page)
    return not (
        _has_odd_characters(text, page)
        or _has_broken_word(text)
        or _mixes_alphabets(text, _LATIN_ALPHABETS)
        or _mixes_alphabets(text, characters.CYRILLIC_ALPHABETS)
        or count_misspellings(text, scripts_of(text))
    )


def _language_bits(text: str) -> float:
    """Return the bits for the accented letters of `text` together, in the language that fits them best."""
    accents = ACCENTS.intersection(text.lower()) | ACCENTS.intersection(text)
    if not accents:
        return 0.0
    totals = []
    for rarity, extra_bits in _LANGUAGES:
        totals.append(rarity + sum(extra_bits.get(accent, _STRAY) for accent in accents))
    return min(totals)


def _ascii_surprise(char: str) -> float:
    if char in " \r\n":
        return 3.0
    if char.islower():
        return 8.0 if char in "jqxz" else 4.5
    if char.isdigit() or char in "-.,:#":
        return 6.0
    if char.isupper() or char in "\t'\"()[]/*_`|!?":
        return 7.5
    return 10.0 if char.isprintable() or char == "\x1b" else IMPOSSIBLE


def _letter_surprise(char: str) -> float:
    lower = char.lower()[0]  # "İ" becomes two characters
    if lower in _RANKED_LETTERS:
        return _RANKED_LETTERS[lower]
    if kind_of(char) in (CharKind.HEBREW, CharKind.ARABIC) and unicodedata.combining(char):
        return _POINT
    if lower in ACCENTS or char in ACCENTS:
        return _ACCENT + _CAPITAL if char.isupper() else _ACCENT
    return UNUSUAL if char < "\u2000" else RARE


def _eastern_surprise(char: str, page: str | None) -> float:
    if kind_of(char) is CharKind.KANA:
        return 7.0 if page in (None, "cp932", "euc_jp") and char <= "ー" else UNUSUAL
    pages = (page,) if page in DOUBLE_BYTE else DOUBLE_BYTE
    if not any(is_everyday(char, each) for each in pages):
        return RARE
    return 9.0 if char in characters.FREQUENT_HAN or char in characters.FREQUENT_HANGUL else EVERYDAY


def _sign_surprise(char: str) -> float:
    if char in characters.FREQUENT_WIDE_SIGNS:
        return 7.0
    if char in characters.FREQUENT_SIGNS:
        return 8.5
    if char in characters.OCCASIONAL_SIGNS or _is_emoji(char):
        return 11.5
    is_widespread = char <= "\xff" or "\u2010" <= char <= "\u27bf" or kind_of(char) is CharKind.SPACE
    return UNUSUAL if is_widespread else RARE


def _is_emoji(char: str) -> bool:
    # By block, since emoji are added faster than Python's tables.
    return "\U0001f000" <= char <= "\U0001faff" or char in "✅❌⚠⭐✨❤"


def _has_odd_characters(text: str, page: str) -> bool:
    """Tell whether `text` has an unusual letter or sign, or in a double-byte page many rare characters."""
    bits = [char_surprise(char, page) for char in text if not char.isascii()]
    if page not in DOUBLE_BYTE:
        return any(each >= UNUSUAL for each in bits)
    rare = [each for each in bits if each >= RARE]
    return len(rare) * _RARE_SHARE > len(bits)


def _has_broken_word(text: str) -> bool:
    """Tell whether some word has a sign, a second script or a stray capital inside it."""
    for before, char, after in zip(text, text[1:], text[2:], strict=False):
        are_letters = kind_of(before) in ALPHABETIC and kind_of(char) in ALPHABETIC
        if are_letters and clash_bits(before + char) >= _WORD_BREAKING:
            return True
        if before.islower() and after.islower() and kind_of(char) in _NOT_IN_WORDS:
            return True
    return False


def _mixes_alphabets(text: str, alphabets: Sequence[str]) -> bool:
    """Tell whether `text` has letters of `alphabets` that no one of them has together."""
    used = set("".join(alphabets)).intersection(text.lower())
    return not any(used.issubset(alphabet) for alphabet in alphabets)
