"""List the code pages, say how likely each is, and name and decode them as Windows does.

Python's own codecs are stricter than Windows in a few places.
"""

import codecs
from collections.abc import Iterable, Sequence

# Each page with the bits against it: the more widely used, the fewer.
WIDELY_USED = {
    **dict.fromkeys(("cp1252", "cp936"), 0.0),
    **dict.fromkeys(("cp1251", "cp932", "cp949", "cp950", "cp1250", "cp850", "cp866"), 2.0),
    "cp437": 2.5,
    "cp852": 4.0,
}
CODEPAGES = {
    **WIDELY_USED,
    **dict.fromkeys(("cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258", "cp874"), 6.0),
    **dict.fromkeys(("cp720", "cp737", "cp775", "cp855", "cp857", "cp862"), 8.0),
    **dict.fromkeys(("koi8-r", "euc_jp", "gb18030"), 8.0),
    # Several of these differ from a page above in a few letters, and would be taken for it.
    **dict.fromkeys(("iso8859-2", "iso8859-5", "iso8859-6", "iso8859-7", "iso8859-15"), 12.0),
    **dict.fromkeys(("koi8-u", "mac-roman", "mac-cyrillic"), 12.0),
}
_NOT_HINTED = 9.0  # more bits against a page that the settings do not name, when they name some
_SECOND_HINT = 1.0  # more programs write the ANSI page, which comes first, than the OEM one

_CHARDET_NAMES = {"cp936": "gb18030", "cp950": "big5hkscs"}

# On Windows each of these names means a superset, or one byte order.
_WINDOWS_NAMES = {
    "gbk": "cp936",
    "gb2312": "cp936",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "utf-16": "utf-16-le",
    "utf-32": "utf-32-le",
}
_UNKNOWN_TO_PYTHON = {"31j": "cp932", "1200": "utf-16-le", "1201": "utf-16-be", "unicode": "utf-16-le"}
_ERROR_HANDLERS = {"cp1252": "memwatchd.cp1252", "cp936": "memwatchd.cp936"}  # registered at the end

# Python registers these as text codecs, but no file is written in them.
_NOT_ENCODINGS = ("charmap", "idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape")


def codec_name(name: str) -> str:
    """Return the canonical name of an encoding, or raise LookupError if `name` is not one."""
    typed = name.strip().lower()
    bare = typed.removeprefix("windows").removeprefix("cp").lstrip("-_ ")
    if bare in _UNKNOWN_TO_PYTHON:
        typed = _UNKNOWN_TO_PYTHON[bare]
    elif bare.isdigit():
        typed = f"cp{bare}"
    try:
        found = codecs.lookup(typed).name
        "".encode(found)  # refuses base64, rot13 and the like
    except (LookupError, ValueError):
        found = None
    if found is None or found in _NOT_ENCODINGS:
        raise LookupError(f"unknown encoding: {name}")
    return _WINDOWS_NAMES.get(found, found)


def decode_as(raw: bytes, encoding: str) -> str:
    """Decode as Windows would, without byte order marks, or raise UnicodeError."""
    encoding = codec_name(encoding)
    text = decode(raw, encoding)
    return without_byte_order_marks(text) if encoding.startswith("utf") else text


def without_byte_order_marks(text: str) -> str:
    """Drop the byte order mark that each append may have brought with it."""
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def decode(raw: bytes, codec: str) -> str:
    """Decode as Windows would, given a canonical name, or raise UnicodeError."""
    return raw.decode(codec, _ERROR_HANDLERS.get(codec, "strict"))


def page_rarities(hints: Sequence[str]) -> dict[str, float]:
    """Return the bits against every page, given those that the settings name. The hinted ones come first."""
    # A hint of UTF-8 or UTF-16, as from a locale, says nothing about code pages.
    hinted = [page for page in hints if not page.startswith("utf") and _extends_ascii(page)]
    if not hinted:
        return dict(CODEPAGES)
    rarities = dict.fromkeys(hinted, _SECOND_HINT)
    rarities[hinted[0]] = 0.0
    for page, rarity in CODEPAGES.items():
        rarities.setdefault(page, rarity + _NOT_HINTED)
    return rarities


def chardet_confidence(raw: bytes, pages: Iterable[str]) -> dict[str, float]:
    """Return chardet's confidence that `raw` is in each of `pages` that it knows."""
    # Its models take 30 MB, so they wait for the first line that needs them.
    import chardet
    from chardet.registry import lookup_encoding

    names = {page: name for page in pages if (name := lookup_encoding(_CHARDET_NAMES.get(page, page)))}
    if not names:
        return {}
    guesses = chardet.detect_all(
        raw,
        ignore_threshold=True,
        include_encodings=names.values(),
        no_match_encoding=None,
        compat_names=False,
    )
    by_name = {guess["encoding"]: guess["confidence"] for guess in guesses}
    return {page: by_name.get(name, 0.0) for page, name in names.items()}


def _extends_ascii(page: str) -> bool:
    try:
        return b"a\n".decode(page) == "a\n"
    except (LookupError, UnicodeError):
        return False


def _pass_through(error: UnicodeError) -> tuple[str, int]:
    """Read each of cp1252's five unassigned bytes as the control character of the same number."""
    assert isinstance(error, UnicodeDecodeError)
    return chr(error.object[error.start]), error.start + 1


def _read_euro(error: UnicodeError) -> tuple[str, int]:
    """Read the one-byte euro sign that Windows added to GBK."""
    assert isinstance(error, UnicodeDecodeError)
    if error.object[error.start] != 0x80:
        raise error
    return "€", error.start + 1


codecs.register_error(_ERROR_HANDLERS["cp1252"], _pass_through)
codecs.register_error(_ERROR_HANDLERS["cp936"], _read_euro)
