"""Read the value at a place in the text, and judge whether it could be a password or a key.

There are three tests, for ever weaker evidence beside the value: `is_password` where it is plainly
given as one, `is_password_in_prose` where a sentence suggests it, and `is_generated` anywhere near a label.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from memwatchd.base.messages import _

MASK = b"[redacted]"
PASSWORD = _("a password")
KEY = _("a key or token")

DIGITS = b"0123456789"
CAPITALS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
SMALL_LETTERS = CAPITALS.lower()
LETTERS = CAPITALS + SMALL_LETTERS
ALPHANUMERIC = DIGITS + LETTERS

Span = tuple[int, int]


class Secret(NamedTuple):
    """A secret is the span of its value, and a description such as "a password"."""

    start: int
    end: int
    what: str


class Value(NamedTuple):
    """A value is what stands at some place in the text, without its quotes. It may be no secret."""

    start: int
    end: int
    text: bytes
    quote: bytes = b""  # the opening one, if the value is in quotes


def keep_only(kept: bytes) -> bytes:
    """Return a table for `bytes.translate` that turns every byte but these into a space."""
    others = bytes(range(256)).translate(None, kept)
    return bytes.maketrans(others, b" " * len(others))


_LONGEST_JUDGED = 200  # bytes of a value that are read
_SAMPLE = 64  # and that are tested for randomness

_ONLY_VISIBLE = keep_only(bytes(range(0x21, 0x7F)).replace(b"`", b""))
_ONLY_ALPHANUMERIC = keep_only(ALPHANUMERIC)
_ONLY_DIGITS = keep_only(DIGITS)
_ONLY_SMALL_LETTERS = keep_only(SMALL_LETTERS)
_ONLY_CASE = bytes.maketrans(LETTERS, b"A" * 26 + b"a" * 26)

_CLOSING_QUOTES = {b'"': b'"', b"'": b"'", b"`": b"`", b'\\"': b'\\"'} | {
    pair[0].encode(): pair[1].encode() for pair in ("“”", "‘’", "「」", "『』", "【】")
}
_OPENING_QUOTES = tuple(_CLOSING_QUOTES)
_NAME_CHARACTERS = ALPHANUMERIC + b"-_./:"

_PLACEHOLDER_PARTS = (
    b"example your *** ... changeme change_me change-me placeholder redacted dummy sample replace "
    b"fake_ fake- _here -here 1234567890a abcdefgh abc123def abc123xyz xyz789 _abc123 a1b2c3d4 senha"
).split()
_PLACEHOLDER_WORDS = (b"password", b"passwd", b"passphrase", b"pass", b"pwd", b"secret", b"token", b"key")
_ALGORITHMS = tuple(
    b"sha1 sha2 sha3 sha5 sha- md5 aes- aes1 aes2 rsa- rsa2 rsa4 argon2 pbkdf bcrypt scrypt base32 base64 "
    b"utf- utf8 oauth ed25519 hmac- wpa2 wpa3 chacha20 xchacha20".split()
)
_EXTENSIONS = tuple(b".md .txt .json .yml .yaml .toml .sql .csv .pem .key .env .py .js .ts .sh .ps1".split())
_WORD_ENDINGS = tuple(
    b"ted zed sed tion tions ing lly ity ities ble ment ments ness ive ous ance ence".split()
)
_STOCK_PASSWORDS = (b"postgres", b"minioadmin", b"localhost")  # The defaults that manuals give.
_NAME_PARTS = rb"[A-Z]?[a-z]++|[A-Z]++(?![a-z])|[A-Z]+(?=[A-Z][a-z])|\d++"
_UUID = rb"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_NOT_ASCII = bytes(range(0x80, 0x100))
# Parts of regular expressions, templates and markup, whose symbols make them look random.
_CODE_PARTS = rb"[a-z [A-Z 0-9] \s+ \s* \s] \w+ \d+ |\. <br> <br/> ()} (). (?! (?: \| .*= .*[".split()
_CODE_PARTS += rb"]). ]|[ [0-9 \033[ \x1b[ \e[".split()
# Code, a variable, a path, an address or a date: it stands for a value, or merely follows the label.
_REFERENCES = (
    rb"[!&*@$]?(?=[\w.:?>-]*(?:[a-z]{3}|ENV|\.))[a-zA-Z_][\w.:?>-]{2,}[(\[<].*",  # get_key(...), ENV["KEY"]
    rb"[$@]?[A-Za-z_][\w-]*(?:(?:[?!]?\.|::|->)[A-Za-z_][\w-]*)+!?",  # settings.key
    rb"[.~]*/[\w./-]*|[A-Z]:\\.*",  # a path
    rb"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[$%:]\w+%?|\$env:\w+",  # a variable
    rb"[<\[{(].*[>\]})]|<[\w-]+",  # anything in brackets
    rb"[\w.+-]+@[\w-]+(?:\.[a-z]+)+",  # a mailbox
    rb"v?\d+(?:[-.:/~]\d+)+\w*",  # a version, a date or a time
    rb"[\w.@/-]+\.[a-z]{1,4}(?::[\d-]+)?",  # a file or a host
    rb"[&*][a-z_.]+",  # a pointer, or a YAML anchor
    rb"[A-Z]{2,10}-\d{1,6}|CVE-[\d-]+|@[a-z]+|[a-z]+\]",  # a ticket, an advisory, a mention
    rb"[A-Z]{2,}(?:-[A-Z][A-Z\d]+){2,}|[A-Z]+(?:_[A-Z]+)+=[<%$].*|i18n\w*",  # other names from code
    rb"L\d+-L?\d+",  # a range of lines
    rb"/[a-z:-]+",  # a slash command
    rb"\{[a-z_]+|@\{[a-z_]+=.*|[\w-]*\$\{[A-Za-z_.]{3}.*",  # the start of a template
)
_REFERENCE = b"|".join(_REFERENCES)

# The letters that usually follow each of a to z. These 250 pairs are 95% of those in English words.
_FOLLOWERS = (
    b"bcdgiklmnprstuvy,aeilorsuy,acehiklortu,adeilorsu,abcdefgilmnpqrstvwxy,aefilortu,aehinrsu,aeiot,"
    b"abcdefglmnoprstvxz,,eis,adeilostuy,abeimopsu,acdefgilnostuv,abcdfgiklmnoprstuvw,aehiloprstu,u,"
    b"acdegiklmnoprstuvy,acehiklopstuwy,acehilorstuy,abcdegilmnprst,aei,aehinor,ceipt,npst,e"
)


def read_value(data: bytes, at: int) -> Value:
    """Return the value at `at`: what is in the quotes that open there, or else one word."""
    if data.startswith(_OPENING_QUOTES, at):
        quote = next(quote for quote in _OPENING_QUOTES if data.startswith(quote, at))
        at += len(quote)
        end = data.find(_CLOSING_QUOTES[quote], at, at + _LONGEST_JUDGED)
        if end >= 0 and len(data[at:end].splitlines()) <= 1 and data[end - 1] not in b"\r\n":
            return Value(at, end, data[at:end], quote)
    word = _read_word(data, at)
    return Value(at, at + len(word), word)


def whole_secret(data: bytes, start: int, end: int, what: str) -> Secret:
    """Return the secret that begins with a value which `read_value` may have cut short."""
    if end - start >= _LONGEST_JUDGED:
        rest = re.compile(rb"[!#-&(-_a-~]*+").match(data, end)
        assert rest is not None
        end = rest.end()
    return Secret(start, end, what)


def is_password(value: bytes) -> bool:
    """Tell whether a person or a generator could have made it, and it is not a plain word."""
    if len(value) < 6 or b" " in value:
        return False
    has_letters = value.lower() != value.upper()
    if (not has_letters and not value.isdigit()) or _is_joined_words(value):
        return False
    odd_pairs = 4 if len(value) > 8 else 3
    is_odd = _is_run_together(value) or is_scrambled(value, odd_pairs) or _is_unspeakable(value)
    return (is_odd or not is_words(value.strip(b"*()[]?!"))) and is_literal(value)


def is_password_in_prose(value: bytes) -> bool:
    """Tell whether it looks like a password even in a sentence, where `oauth2-proxy` and `30min` do not."""
    if len(value) < 8 or not is_password(value):
        return False
    if is_generated(value, 8) or (value.isalpha() and value.islower()):
        return True
    symbols = set(value.translate(None, _NAME_CHARACTERS + b"()[]{}<>,;='\""))
    if len(symbols) >= 2 and not value.islower():
        return True
    if len(value) >= 10 and value.isalnum() and not value.isdigit() and is_scrambled(value, 3, share=0.3):
        return not is_hex(value) and not value.isalpha()
    return _is_decorated_word(value)


def is_generated(value: bytes, shortest: int) -> bool:
    """Tell whether it has at least `shortest` bytes, and is random enough to need little other evidence."""
    if len(value) < shortest or b" " in value or _is_joined_words(value):
        return False
    if is_hex(value):
        return len(value) >= 12 and not value.isdigit() and not _is_placeholder(value)
    symbols = len(value.translate(None, _NAME_CHARACTERS))
    odd_pairs = max(2, shortest // 3 + 1 - symbols)
    is_random = (
        is_scrambled(value, odd_pairs)
        or _has_random_part(value)
        or _is_unspeakable(value)
        or _is_mostly_symbols(value)
    )
    return is_random and is_literal(value)


def is_literal(value: bytes) -> bool:
    """Tell whether it is not a placeholder, code, a name, or a reference to a value kept elsewhere."""
    if _is_placeholder(value) or b"://" in value or max(value) >= 0xE0:  # Chinese is prose.
        return False
    if holds_any(value, _CODE_PARTS) or _is_name(value):
        return False
    odd_pairs = max(5, min(len(value) // 4, 12))
    return is_scrambled(value, odd_pairs) or not re.fullmatch(_REFERENCE, value)


def is_scrambled(value: bytes, odd_pairs: int, share: float = 0.42) -> bool:
    """Tell whether at least `odd_pairs` pairs of neighbours, and that `share` of all, are unlike a word's.

    Only pairs of letters, or of a letter and a digit, are counted.
    """
    sample = value[:_SAMPLE]
    total = _count_pairs(sample, _ONLY_ALPHANUMERIC) - _count_pairs(sample, _ONLY_DIGITS)
    odd = total - sum(map(_usual_pairs().__contains__, pairwise(sample)))
    return odd >= odd_pairs and odd >= share * total


def is_words(value: bytes) -> bool:
    """Tell whether it is made only of letters and the marks that join words."""
    return value.translate(None, b"-_/ '" + _NOT_ASCII).isalpha()


def is_hex(value: bytes) -> bool:
    return not value.lower().strip(b"0123456789abcdef")


def is_uuid(value: bytes) -> bool:
    return len(value) == 36 and holds_uuid(value)


def holds_uuid(value: bytes) -> bool:
    """Tell whether it is a UUID, or an id made of one, such as `job:` and a UUID."""
    return value.count(b"-") >= 4 and re.search(_UUID, value) is not None


def holds_any(text: bytes, parts: Iterable[bytes]) -> bool:
    """Tell whether any of `parts` occurs in `text`."""
    return max(map(text.find, parts)) >= 0


def _read_word(data: bytes, at: int) -> bytes:
    """Return the visible ASCII at `at`, without the syntax or punctuation that follows a value."""
    word = data[at : at + _LONGEST_JUDGED].translate(_ONLY_VISIBLE).partition(b" ")[0]
    if holds_any(word, (b'"', b"'")):
        word = re.split(rb"""["'](?!\w)""", word)[0]
    if word.find(b"=") > 0 or word.find(b"</") > 0:
        # The next parameter of a URL or a connection string, or a closing tag.
        word = re.split(rb"[&;,][A-Za-z][a-z_]+[A-Za-z]*=|</\w+>", word)[0]
    if len(word) == _LONGEST_JUDGED:  # It goes on, so what ends it here is not punctuation.
        return word
    if data.startswith((b" Id=", b" ID="), at + len(word)):  # Password=...;User Id=...
        word = word.partition(b";")[0]
    word = word.rstrip(b".,;:|\\")
    if not word.startswith((b"[", b"{", b"(")):
        word = word.rstrip(b")]}")
    if word.count(b"**") == 1:
        word = word.removesuffix(b"**")
    return word


def _is_placeholder(value: bytes) -> bool:
    """Tell whether it only shows where a value goes, as `your-key`, `xxxx` and `${KEY}` do."""
    lowered = value.lower()
    stem = lowered.removesuffix(b"!").rstrip(b"123")  # A manual's "SecurePass123!", a form's "password2".
    return (
        holds_any(lowered, _PLACEHOLDER_PARTS)
        or holds_any(value, (b"xxxx", b"XXXX", b"-xxx", b"_xxx", b"-aaa"))
        or len(set(value)) <= 2
        or value.lstrip(b"\\").startswith((b"${", b"$(", b"{{", b"#{", b".{", b"*.{"))
        or (stem.endswith(_PLACEHOLDER_WORDS) and stem.translate(None, b"-_ $").isalpha())
        or lowered.endswith((b"_password", b"-password", b"_value", b"-value"))
        or lowered in _STOCK_PASSWORDS
    )


def _is_name(value: bytes) -> bool:
    """Tell whether it is a name that only looks random: `Argon2id`, `PostgreSQL`, `js/ts/py/go`, a file's."""
    if (
        value.startswith(b"GHSA-")
        or value.endswith(_EXTENSIONS)
        or (value.endswith(b"'s") and value[:-2].isalpha())
    ):
        return True
    if len(value) <= 32 and value.lower().startswith(_ALGORITHMS):
        return b"-" in value or not is_scrambled(value, 7)
    if len(value) <= 12 and value.isalpha():
        return value[:4].istitle() and value[-2:].isupper() and not is_scrambled(value[:5], 2)
    return value.count(b"/") >= 3 and max(map(len, value.split(b"/"))) <= 7


def _is_joined_words(value: bytes) -> bool:
    """Tell whether it is a name from code or a product's, such as `Show/HideIcon` or `Uint8Array`.

    Their changes of case would otherwise pass for randomness. A password that is made of words ends
    in digits or has symbols.
    """
    letters = value.translate(None, b"-_/.:(")
    if not letters.isalnum() or letters[-1:].isdigit() or letters.islower() or len(letters) > _SAMPLE:
        return False
    parts = re.findall(_NAME_PARTS, value)
    words = [part for part in parts if part == b"Id" or _is_speakable(part)]
    others = len(parts) - len(words)
    return others <= (len(words) + 1) // 2 and sum(map(len, words)) >= max(6, 0.6 * len(letters))


def _is_speakable(part: bytes) -> bool:
    """Tell whether these letters could be a word: most pairs are usual ones, and it has a vowel."""
    has_vowel = part.lower().translate(None, b"aeiouy") != part.lower()
    return len(part) >= 3 and not part.isupper() and has_vowel and not is_scrambled(part, 2, share=0.3)


def _is_run_together(value: bytes) -> bool:
    """Tell whether it is several words with nothing between them, as in `correcthorsebattery`."""
    return len(value) >= 15 and value.isalpha() and value.islower() and not value.endswith(_WORD_ENDINGS)


def _is_decorated_word(value: bytes) -> bool:
    """Tell whether it is a word with digits or symbols added, as in `Winter2031!`."""
    word = value.translate(None, DIGITS + b"!@#$%^&*+?")
    ends_in_number = value.rstrip(b"!")[-3:].isdigit()
    if value.islower() and not word.isalpha() and not ends_in_number:
        return False
    most_dashes = 0 if value.islower() else 1
    if value.count(b"-") > most_dashes:
        return False
    return value[:1].isalpha() and word != value and word.translate(None, b"-_").isalpha()


def _has_random_part(value: bytes) -> bool:
    """Tell whether a long random part follows a prefix, which may be in words."""
    _prefix, *parts = value.replace(b"-", b"_").replace(b"=", b"_").split(b"_")
    return any(len(part) >= 16 and is_scrambled(part, 8) for part in parts)


def _is_unspeakable(value: bytes) -> bool:
    """Tell whether it has too few vowels for a word, or too many capitals for a name in camel case."""
    if value.isalpha() and value.islower():
        consonants = len(value.translate(None, b"aeiouy"))
        return len(value) >= 10 and consonants >= 0.81 * len(value)
    cases = value[:_SAMPLE].translate(_ONLY_CASE)
    has_many_capitals = cases.count(b"A") * 3 >= len(cases)
    changes_case_often = cases.count(b"aA") * 6 >= max(12, len(cases))
    return has_many_capitals and changes_case_often and value.isalnum() and not cases.startswith(b"Aaaa")


def _is_mostly_symbols(value: bytes) -> bool:
    """Tell whether it has so many symbols that few pairs of letters are left to judge by.

    Code has symbols too, but also words.
    """
    symbols = set(value.translate(None, _NAME_CHARACTERS))
    if len(symbols) < 3 or value in (value.lower(), value.upper()):
        return False
    return all(len(run) < 4 for run in value.translate(_ONLY_SMALL_LETTERS).split())


def _count_pairs(sample: bytes, table: bytes) -> int:
    """Count the pairs of neighbours of which `table` keeps both."""
    runs = sample.translate(table).split()
    return sum(map(len, runs)) - len(runs)


@cache
def _usual_pairs() -> frozenset[tuple[int, int]]:
    """Return the pairs of letters that words have: in lower case, capitalised, and in upper case."""
    pairs: set[tuple[int, int]] = set()
    for first, followers in zip(SMALL_LETTERS, _FOLLOWERS.split(b","), strict=True):
        for second in followers:
            pair = bytes([first, second])
            for spelling in (pair, pair.title(), pair.upper()):
                pairs.add((spelling[0], spelling[1]))
    return frozenset(pairs)
