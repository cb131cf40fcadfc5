"""Work out, from a suspect line alone, what it said before it was misread.

Either its UTF-8 was read in a code page and saved again, which `reverse` undoes; or it is GBK whose
bytes happen to be valid UTF-8, as those of "学习" are, which `is_likely_gbk` recognises.

Healthy writing can have the same bytes by chance, and is then called a lookalike. A letter followed by
a sign often is one: `AMANHÃ”` reverses to `AMANHÔ`, and `Ø±0.1` to an Arabic letter.
"""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from memwatchd.text.encoding.characters import ACCENTS, CYRILLIC, is_everyday, scripts_of
from memwatchd.text.encoding.scan import misread_class
from memwatchd.text.encoding.surprise import surprise

REPLACEMENT = "\ufffd"

_PAGES = ("cp1252", "cp1251", "cp936")
# Latin-1 reads as cp1252 does, except that it has control characters where that has signs.
_LATIN_1_AS_CP1252 = {byte: bytes([byte]).decode("cp1252", "ignore") or byte for byte in range(0x80, 0xA0)}
_MOST_LAYERS = 4  # each save through the wrong page adds one
_SAMPLE = 600  # characters of a line that are weighed: more would not change the verdict

# Lookalikes of misread UTF-8.
_JOINING = "’´–—…·\u00a0±µ°²³¹"  # these may have a letter straight after them
_TRAILING = "”“‘»«›‹†‡•™®©ºª¼½¾§¶¬€£¥¢"
_LETTER_AND_SIGNS = re.compile(f"(.)([{_JOINING}{_TRAILING}]+)")
_PUNCTUATION = "”’»“«…—–\u00a0"
_POWERS = "²³"
_LONGEST_LOOKALIKE = 4  # characters of letters and signs by turns, unless they give a size
_DIMENSIONS = re.compile("[Ø×¼½¾±”]+")
# Most misread characters start with one of these, and none is a word or a usual symbol.
_ONLY_IN_WORDS = "ÂÃÄÎÏÐÑâïð"

# Lookalikes of GBK.
_LONGEST_GBK = 12  # characters: the odds of more passing for UTF-8 on one line are nil
_BENEFIT_OF_DOUBT = 4.0  # bits, for a possible word that is alone on its line and out of place
_NON_ASCII_RUN = re.compile("[^\0-\x7f]+")
_ASCII_WORD = re.compile("[A-Za-z]{2}")
_PHONETIC = {"LATIN", "MODIFIER", "COMBINING"}
# The letters and signs that turn up in notes, formulas and names.
_LATIN_1 = "".join(map(chr, range(0xA0, 0x100)))
_GREEK = "αβγδεζηθικλμνξοπρςστυφχψωάέήίόύώ"
_LOWER_CASE = "".join(ACCENTS) + _GREEK + CYRILLIC
_SYMBOLS = "ϰϱϴϵ϶ħ"
_COMMONPLACE = frozenset(_LATIN_1 + _LOWER_CASE + _LOWER_CASE.upper() + _SYMBOLS)
# Signs, variables and units, each with any raised letters or marks that it carries.
_FORMULA = re.compile(f"(?:[\xa0-\xbf×÷ØøðΑ-Ωα-ωА-я{_SYMBOLS}][ʰʲʳʷʸˡˢˣ\u0323\u0332\u0338]*)+")
# Besides list markers, times and full stops, anything in ASCII may make a sign part of a statement.
_STATEMENT = re.compile(r"[A-Za-z=<>^/|(){}~]|\d[^\0-\x7f]|[^\0-\x7f] ?[\d*+]")
_ARCHAIC_GREEK = re.compile("[\u0370-\u0377]")
_LOOSE_MARK = re.compile(" [\u0363-\u036f]")  # a medieval accent with no letter under it
_HISTORIC_CYRILLIC = re.compile("[\u0460-\u0489]")


class Reversal(NamedTuple):
    """A reversal is a line with its misread runs put right. Reversals sort from worst to best."""

    gain: float  # bits by which it is less surprising than the line as it stands
    text: str
    page: str
    start: int  # where, in the line as it stands, the first run starts
    end: int  # and the last one ends
    reading: str  # how the stretch between the two should read
    is_whole: bool  # whether every character beyond ASCII was in a run, as one misreading would leave it
    is_lookalike: bool  # whether every run could have been written on purpose


class _Run(NamedTuple):
    """A run is a stretch of a line that may be misread UTF-8, with the text that it would have been."""

    start: int
    end: int
    original: str


def reverse(line: str) -> Reversal | None:
    """Return the best reversal of `line`, through as many layers of misreading as help, if any does."""
    best = _reverse_one_layer(line)
    if best is None:
        return None
    for _layer in range(_MOST_LAYERS - 1):
        inner = _reverse_one_layer(best.text)
        if inner is None or not inner.is_whole or inner.is_lookalike or inner.gain <= 0:
            break
        best = best._replace(gain=best.gain + inner.gain, text=inner.text)
    return best if best.gain > 0 else None


def with_holes_marked(guess: str) -> str:
    """Put REPLACEMENT for each Chinese character that could not be restored, having lost a byte."""
    if not re.search("[\u4e00-\u9fff]", guess):
        return guess
    rest = misread_class("cp1252", 0x80, 0xBF)
    return re.sub(f"[ã-éï](?: ?{rest}|[?{REPLACEMENT}]){{1,2}}", REPLACEMENT, guess)


def as_gbk(line: str) -> str:
    """Return `line` with its bytes read as GBK."""
    return line.encode().decode("gbk", "replace")


def is_likely_gbk(line: str, is_expected: bool, is_chinese: bool) -> bool:
    """Tell whether `line` makes more sense as GBK.

    `is_expected` says that it has just been appended on a machine that writes GBK, and `is_chinese`
    that the file or the machine is Chinese.
    """
    foreign = "".join(_NON_ASCII_RUN.findall(line))
    if len(foreign) > _LONGEST_GBK:
        return False
    # A sentence may name one phonetic sign, but has no use for an accent with no letter under it.
    if len(foreign) == 1 and _ASCII_WORD.search(line) and not unicodedata.combining(foreign):
        return False
    text = as_gbk(line)
    if not all(char.isascii() or is_everyday(char, "cp936") for char in text):
        return False
    if not _is_all_writing(line):
        return True
    is_out_of_place = is_chinese and not _COMMONPLACE.issuperset(foreign)
    if not (is_expected or is_out_of_place) or len(foreign) <= 1 or _STATEMENT.search(line):
        return False
    return surprise(text) < surprise(line) + _BENEFIT_OF_DOUBT


def is_certainly_gbk(line: str) -> bool:
    """Tell whether a line that is likely GBK cannot have been meant as it stands."""
    if _is_all_writing(line):
        return False
    runs = _NON_ASCII_RUN.findall(line)
    if max(map(len, runs)) == 1:
        return bool(_LOOSE_MARK.search(line))
    is_notation = _script_names("".join(runs)) <= {*_PHONETIC, "GREEK"} and not _ARCHAIC_GREEK.search(line)
    return not (is_notation and _STATEMENT.search(line))


def _reverse_one_layer(line: str) -> Reversal | None:
    reversals = [reversal for page in _PAGES if (reversal := _reverse_page(line, page))]
    return max(reversals, default=None)


def _reverse_page(line: str, page: str) -> Reversal | None:
    """Return `line` as it was before one misreading in `page`, if any part of it can have come from that."""
    if page == "cp1252":
        line = line.translate(_LATIN_1_AS_CP1252)
    runs = _find_runs(line, page)
    if not runs:
        return None
    start = runs[0].start
    end = runs[-1].end
    reading = _restore(line, runs)
    text = line[:start] + reading + line[end:]
    plainly_misread = [run for run in runs if page == "cp936" or not _is_lookalike(line, run.start, run.end)]
    is_whole = _is_ascii_outside(line, runs)
    if is_whole and plainly_misread:
        # A lookalike that would bring in a script of its own is healthy text beside the damage.
        is_whole = scripts_of(text) <= scripts_of("".join(run.original for run in plainly_misread))
    gain = _gain(line, runs)
    text = text.replace("\ufeff", "")
    return Reversal(gain, text, page, start, end, reading, is_whole, is_lookalike=not plainly_misread)


def _find_runs(line: str, page: str) -> list[_Run]:
    """Return the stretches of `line` whose bytes in `page` are valid UTF-8."""
    runs = []
    for match in _run_pattern(page).finditer(line):
        original = _reread_gbk(match[0]) if page == "cp936" else _reread_single_bytes(match[0], page)
        if original:
            runs.append(_Run(match.start(), match.end(), original))
    # GBK shows "é" and "·" as ordinary ideographs, so two-byte characters alone prove nothing.
    if page == "cp936" and all(max(run.original) < "\u0800" for run in runs):
        return []
    return runs


def _restore(line: str, runs: list[_Run]) -> str:
    """Return the stretch of `line` from the first run to the last, with each run put right."""
    pieces = []
    position = runs[0].start
    for run in runs:
        pieces += [line[position : run.start], run.original]
        position = run.end
    return "".join(pieces)


def _is_ascii_outside(line: str, runs: list[_Run]) -> bool:
    position = 0
    for run in runs:
        if not line[position : run.start].isascii():
            return False
        position = run.end
    return line[position:].isascii()


def _gain(line: str, runs: list[_Run]) -> float:
    """Return the bits saved by putting the first few runs right, with a character of context on each side."""
    start = runs[0].start
    weighed = [run for run in runs if run.start < start + _SAMPLE]
    end = weighed[-1].end
    before = line[max(start - 1, 0) : start]
    after = line[end : end + 1]

    def bits(stretch: str) -> float:
        return surprise((before + stretch + after).replace(REPLACEMENT, "").replace("\ufeff", ""))

    return bits(line[start:end]) - bits(_restore(line, weighed))


def _reread_single_bytes(run: str, page: str) -> str | None:
    """Return what `run` was before it was misread in a single-byte page, if it was."""
    try:
        return run.translate(_bytes_of_characters(page)).encode("latin-1").decode()
    except UnicodeError:
        return None


def _reread_gbk(run: str) -> str | None:
    """Return what `run` was before it was misread as GBK, with REPLACEMENT for a last character cut short."""
    body = run.rstrip("?" + REPLACEMENT)
    marks = run[len(body) :]
    try:
        # GB18030 has the private-use characters that Windows adds to GBK, but not its one-byte euro.
        raw = b"\x80".join(part.encode("gb18030") for part in body.split("€"))
    except UnicodeEncodeError:
        return None
    try:
        return raw.decode() + marks
    except UnicodeDecodeError as error:
        if marks and error.reason == "unexpected end of data":
            return raw[: error.start].decode() + REPLACEMENT
        return None


@cache
def _bytes_of_characters(page: str) -> dict[int, int]:
    """Return a table for `str.translate` from each character of `page` to the number of its byte."""
    return {ord(char): byte for byte in range(0x80, 0x100) if (char := bytes([byte]).decode(page, "ignore"))}


@cache
def _run_pattern(page: str) -> re.Pattern[str]:
    """Return a pattern for a stretch that may be UTF-8 misread in `page`."""
    if page == "cp936":
        return re.compile(f"[^\0-\x7f{REPLACEMENT}]++[?{REPLACEMENT}]?")
    # These are the first byte of a character of two, three and four bytes, and any later byte.
    two = misread_class(page, 0xC2, 0xDF)
    three = misread_class(page, 0xE0, 0xEF)
    four = misread_class(page, 0xF0, 0xF4)
    rest = misread_class(page, 0x80, 0xBF)
    return re.compile(f"(?:{two}{rest}|{three}{rest}{{2}}|{four}{rest}{{3}}|(?!))++")


def _is_lookalike(line: str, start: int, end: int) -> bool:
    """Tell whether `line[start:end]` is words or symbols with the signs that may follow them."""
    if end - start > _LONGEST_LOOKALIKE and not _DIMENSIONS.fullmatch(line, start, end):
        return False
    while start < end:
        match = _LETTER_AND_SIGNS.match(line, start, end)
        if not match:
            return False
        before = line[max(start - 2, 0) : start]
        after = line[match.end() : match.end() + 1]
        if not _signs_may_follow(before, match[1], match[2], after):
            return False
        start = match.end()
    return True


def _signs_may_follow(before: str, letter: str, signs: str, after: str) -> bool:
    """Tell whether a person may write `letter` and `signs`, given two characters before and one after."""
    if letter in "Ø×":  # signs themselves, which may stand anywhere
        return True
    if letter.isupper() and before[-1:].islower():
        return False
    is_word = before[-1:].isalpha() or (letter in "àèé" and not signs.strip(_PUNCTUATION))
    if letter.islower() and len(signs) > 1 and not is_word:
        return False
    if letter in _ONLY_IN_WORDS:
        return _ends_word_or_is_variable(before, letter, signs, after)
    # In a misread word, a capital and a sign stand for its first letter, and small letters follow.
    return not after.isalpha() or signs[-1] in _JOINING


def _ends_word_or_is_variable(before: str, letter: str, signs: str, after: str) -> bool:
    """Tell whether a letter that is no word by itself ends one, or is a variable raised to a power."""
    breaks = "’—…\u00a0" if after.isupper() else "’–—…\u00a0"  # "Ã–" among capitals is "Ö"
    if after.isalpha() and signs[-1] not in breaks:
        return False
    if signs in _POWERS and not before[-1:].isalnum():
        return True
    # Few words end in "â", and no word of two letters in "Â".
    if letter == "â":
        return False
    return before.isalpha() if letter == "Â" else before[-1:].isalpha()


def _is_all_writing(line: str) -> bool:
    """Tell whether every run beyond ASCII could be a word, a formula, or part of one."""
    for match in _NON_ASCII_RUN.finditer(line):
        start, end = match.span()
        if not _is_writing(match[0], beside=line[max(start - 1, 0) : start] + line[end : end + 1]):
            return False
    return True


def _is_writing(run: str, beside: str) -> bool:
    """Tell whether `run` could be a word or a formula, given the characters on both sides of it."""
    if any(unicodedata.category(char) == "Cn" for char in run):
        return False
    if _FORMULA.fullmatch(run):
        return True
    scripts = _script_names(run)
    if scripts <= _PHONETIC:
        # Phonetic spellings, and Vietnamese, mix these with plain letters or put them between slashes.
        return _COMMONPLACE.issuperset(run) or any(char.isalpha() or char in "/[" for char in beside)
    return _is_word(run, scripts)


def _is_word(run: str, scripts: set[str]) -> bool:
    """Tell whether `run` could be a word in an alphabet other than Latin."""
    has_small_letters_only = run[1:] == run[1:].lower()  # after the first
    is_cased_as_a_word = has_small_letters_only or run.isupper()
    if scripts == {"CYRILLIC"}:
        # Kazakh, Mongolian and others add letters of their own to the Russian ones.
        return _COMMONPLACE.issuperset(run) or (is_cased_as_a_word and not _HISTORIC_CYRILLIC.search(run))
    if scripts == {"CYRILLIC", "LATIN"}:  # a Latin letter may stand in for an accented Cyrillic one
        return set(run.lower()) <= set(CYRILLIC + _LATIN_1) and has_small_letters_only
    if scripts == {"GREEK"}:
        return _COMMONPLACE.issuperset(run)
    return len(scripts) == 1 and not unicodedata.combining(run[0]) and is_cased_as_a_word


def _script_names(run: str) -> set[str]:
    """Return the first word of the Unicode name of each letter or mark in `run`."""
    letters = (char for char in run if char > "\xbf" and char not in "×÷")
    return {unicodedata.name(char, "").partition(" ")[0] for char in letters}
