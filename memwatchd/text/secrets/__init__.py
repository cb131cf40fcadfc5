"""Find credentials in text, and mask them.

A value gives itself away by its own form or its place in a command (`formats`), or by a word such as
"password" (`labels`) in the same phrase (`phrases`) or above it in a table. `values` judges whether
what stands there could be a secret.

All of it works on bytes, where only ASCII counts as a letter, so a key is found right next to
Chinese. Hooks pay for every pattern that is compiled, so plain searches come first, and a pattern
reads only a bounded stretch beside what they find. That also keeps the time linear.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from memwatchd.text.secrets.formats import find_by_format
from memwatchd.text.secrets.labels import find_in_tables, find_labels
from memwatchd.text.secrets.phrases import find_in_phrases
from memwatchd.text.secrets.values import MASK, Secret, Span, is_password, is_scrambled

__all__ = ["MASK", "Eraser", "Secret", "cover", "find_secrets", "mask", "mask_bytes"]

_SHORTEST_ERASED = 6  # bytes of a known value
_PIECE = 8  # bytes in a row that identify a known value
_SHORTEST_AT_EDGE = 4  # or as few as this, where the text was cut


def mask(text: str) -> str:
    """Return `text` without its secrets. All that memwatchd prints or sends goes through here."""
    return mask_bytes(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")


def mask_bytes(data: bytes) -> bytes:
    """Return `data` without its secrets."""
    return _masked(data, find_secrets(data))


def find_secrets(data: bytes) -> list[Secret]:
    """Return where the secrets' values are, sorted and disjoint. Once they are masked, no more are found."""
    secrets: list[Secret] = []
    found = _scan(data)
    # A mask is shorter than most values, so it can bring another value within reach of a label.
    while (more := _merge_overlapping([*secrets, *found])) != secrets:
        secrets = more
        found = _move_to_original(data, secrets, _scan(_masked(data, secrets)))
    return secrets


def cover(value: bytes) -> bytes:
    """Return what stands in for a value. It has as many lines, so line numbers stay true."""
    return re.sub(rb"[^\r\n]+", MASK, value)


class Eraser:
    """An eraser masks known values where no label gives them away: garbled, cut short, or in UTF-16.

    It also masks any piece of one that is not an ordinary word.
    """

    def __init__(self, values: Iterable[bytes]) -> None:
        self._values = {value for value in values if len(value) >= _SHORTEST_ERASED}
        self._pieces: set[bytes] = set()
        for value in self._values:
            self._pieces.update(value[at : at + _PIECE] for at in range(len(value) - _PIECE + 1))

    def erase(self, text: bytes) -> bytes:
        """Return `text` without the known values and their pieces."""
        narrow = text.replace(b"\0", b"")
        return _mask_at_any_width(text, self._find(narrow))

    def erase_fragment(self, text: bytes) -> bytes:
        """Erase from a few bytes cut from a file all that could be a secret, as its label may be cut off."""
        narrow = text.replace(b"\0", b"")
        spans = [*_find_random_words(narrow), *self._find(narrow), *self._find_at_edges(narrow)]
        return _mask_at_any_width(text, spans)

    def _find(self, text: bytes) -> Iterator[Span]:
        """Yield the span of each whole value, and of each piece."""
        for value in self._values:
            at = text.find(value)
            while at >= 0:
                yield at, at + len(value)
                at = text.find(value, at + len(value))
        if not self._pieces:
            return
        pieces_by_word: dict[bytes, list[Span]] = {}
        for word in re.finditer(rb"[!-~]{%d,}" % _PIECE, text):
            if word[0] not in pieces_by_word:
                pieces_by_word[word[0]] = self._find_pieces(word[0])
            for start, end in pieces_by_word[word[0]]:
                yield word.start() + start, word.start() + end

    def _find_pieces(self, word: bytes) -> list[Span]:
        """Return the parts of `word` that a known value has too, and that look random."""
        starts = (at for at in range(len(word) - _PIECE + 1) if word[at : at + _PIECE] in self._pieces)
        spans = []
        for start, end in _merge_touching((at, at + _PIECE) for at in starts):
            piece = word[start:end]
            if is_password(piece) or is_scrambled(piece, 3):
                spans.append((start, end))
        return spans

    def _find_at_edges(self, text: bytes) -> Iterator[Span]:
        """Yield the end of a value that opens `text`, and the start of one that closes it."""
        for value in self._values:
            for length in range(_SHORTEST_AT_EDGE, min(len(value), len(text)) + 1):
                if text.startswith(value[-length:]):
                    yield 0, length
                if text.endswith(value[:length]):
                    yield len(text) - length, len(text)


def _scan(data: bytes) -> list[Secret]:
    """Return what each kind of evidence finds in one pass, in no order."""
    labels = find_labels(data)
    return [*find_by_format(data), *find_in_phrases(data, labels), *find_in_tables(data, labels)]


def _merge_overlapping(secrets: list[Secret]) -> list[Secret]:
    """Sort the secrets, and make one of those that overlap. It keeps the first one's description."""
    kept: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if kept and secret.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(secret.end, kept[-1].end))
        else:
            kept.append(secret)
    return kept


def _masked(data: bytes, secrets: list[Secret]) -> bytes:
    pieces = []
    position = 0
    for secret in secrets:
        pieces += [data[position : secret.start], cover(data[secret.start : secret.end])]
        position = secret.end
    return b"".join([*pieces, data[position:]])


def _move_to_original(data: bytes, masked: list[Secret], found: list[Secret]) -> list[Secret]:
    """Move what was `found` in the masked text to its place in `data`."""
    mask_ends = []  # in the masked text
    shifts = [0]  # the bytes lost to the first so many masks
    for secret in masked:
        value = data[secret.start : secret.end]
        shifts.append(shifts[-1] + len(value) - len(cover(value)))
        mask_ends.append(secret.end - shifts[-1])

    def move(offset: int) -> int:
        index = bisect_right(mask_ends, offset)
        moved = offset + shifts[index]
        return min(moved, masked[index].end) if index < len(masked) else moved

    return [Secret(move(start), move(end), what) for start, end, what in found]


def _find_random_words(text: bytes) -> Iterator[Span]:
    """Yield each word that could be a password, or what the edge of `text` has left of one."""
    for match in re.finditer(rb"[!#-&(-<>-_a-~]+", text):
        word = match[0]
        if MASK in word or not re.search(rb"[A-Za-z]", word):
            continue
        is_cut = match.start() == 0 or match.end() == len(text)
        if is_password(word.strip(b".,;:")) or (is_cut and is_scrambled(word, 2)):
            yield match.span()


def _merge_touching(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _mask_at_any_width(text: bytes, spans: Iterable[Span]) -> bytes:
    """Mask spans that are counted without zero bytes. In UTF-16 or UTF-32, the mask is widened to match."""
    merged = _merge_touching(spans)
    if not merged:
        return text
    offsets: Sequence[int] = range(len(text))
    if b"\0" in text:
        offsets = [at for at, byte in enumerate(text) if byte]
    pieces = []
    position = 0
    for start, end in merged:
        first = offsets[start]
        last = offsets[end - 1]
        width = (last - first) // max(1, end - start - 1)  # bytes in each character
        padding = b"\0" * (width - 1)
        pieces += [text[position:first], padding.join(bytes([byte]) for byte in MASK)]
        position = last + 1
    return b"".join([*pieces, text[position:]])
