"""Find the copies of values that are known to be secrets, where no label gives them away."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from memwatchd.base.findings import key_of
from memwatchd.base.messages import _
from memwatchd.text.secrets.values import MASK, Span, is_generated, is_password, is_scrambled

COPY = _("a copy of a secret")

Keys = tuple[str, ...]
Fingerprint = tuple[int, str]

_SHORTEST = 6  # bytes of a value that is looked for
_SHORTEST_NUMBER = 8
_SHORTEST_PHRASE = 20
_PIECE = 8  # bytes in a row that identify a random value
_SHORTEST_AT_EDGE = 4  # or as few as this, where the text was cut
_WORD = rb"[!-~]{%d,}" % _SHORTEST


class KnownSecrets:
    """Holds values that were recognised as secrets, and finds them again: whole, cut short or in UTF-16.

    One that could also be an ordinary word or number is left out, since only a label makes it a secret.
    """

    def __init__(
        self,
        values: Iterable[bytes] = (),
        unreported: Mapping[bytes, Keys] = {},
        erased: Iterable[Fingerprint] = (),
    ) -> None:
        self.erased = frozenset(erased)
        """What is left of the values that `fix --redact` has erased. Git may still hold those."""
        self._erased_lengths = {length for length, _digest in self.erased}
        self.unreported = unreported
        """The values that no file gives away any longer, with the keys of the findings that they had."""
        self.values = frozenset(filter(_is_distinctive, values))
        self._phrases = {value for value in self.values if not re.fullmatch(_WORD, value)}
        self._lengths_by_start: dict[bytes, set[int]] = {}
        self._pieces: set[bytes] = set()
        for value in self.values - self._phrases:
            self._lengths_by_start.setdefault(value[:_SHORTEST], set()).add(len(value))
            if is_generated(value, _PIECE):
                self._pieces.update(value[at : at + _PIECE] for at in range(len(value) - _PIECE + 1))

    def find(self, text: bytes) -> list[Span]:
        """Return where the copies are, sorted and disjoint."""
        if not self.values and not self.erased:
            return []
        spans = []
        for phrase in self._phrases:
            spans += [match.span() for match in re.finditer(re.escape(phrase), text)]
        spans_by_word = {word: self._find_in_word(word) for word in set(re.findall(_WORD, text))}
        if any(spans_by_word.values()):
            for word in re.finditer(_WORD, text):
                spans += [(word.start() + start, word.start() + end) for start, end in spans_by_word[word[0]]]
        return _merge_touching(spans)

    def erased_values_in(self, text: bytes) -> set[bytes]:
        """Return the values that were erased before, and of which `text` has a copy."""
        copies = (text[start:end] for start, end in self.find(text))
        return {copy for copy in copies if fingerprint_of(copy) in self.erased}

    def erase(self, text: bytes) -> bytes:
        """Return `text` with a mask in place of each copy."""
        return _mask_at_any_width(text, self.find(text.replace(b"\0", b"")))

    def erase_fragment(self, text: bytes) -> bytes:
        """Erase the copies from a few bytes that were cut from a file, perhaps in the middle of one."""
        narrow = text.replace(b"\0", b"")
        return _mask_at_any_width(text, _merge_touching([*self.find(narrow), *self._find_at_edges(narrow)]))

    def _find_in_word(self, word: bytes) -> list[Span]:
        """Return the span of each whole value that stands apart, and of each random part of a value."""
        spans = []
        pieces = []
        for start in range(len(word) - _SHORTEST + 1):
            if word[start : start + _PIECE] in self._pieces:
                pieces.append((start, start + _PIECE))
            for length in self._lengths_by_start.get(word[start : start + _SHORTEST], ()):
                end = start + length
                if end <= len(word) and word[start:end] in self.values and _stands_apart(word, start, end):
                    spans.append((start, end))
        for length in self._erased_lengths:
            for start in range(len(word) - length + 1):
                end = start + length
                if _stands_apart(word, start, end) and fingerprint_of(word[start:end]) in self.erased:
                    spans.append((start, end))
        for start, end in _merge_touching(pieces):
            piece = word[start:end]
            if piece in self.values or is_scrambled(piece, 3):
                spans.append((start, end))
        return spans

    def _find_at_edges(self, text: bytes) -> Iterator[Span]:
        """Yield the end of a value that opens `text`, and the start of one that closes it."""
        for value in self.values:
            for length in range(_SHORTEST_AT_EDGE, min(len(value), len(text)) + 1):
                if text.startswith(value[-length:]):
                    yield 0, length
                if text.endswith(value[:length]):
                    yield len(text) - length, len(text)


def fingerprint_of(value: bytes) -> Fingerprint:
    """Return a value's length and a short hash, by which a whole copy can be found without keeping it."""
    return len(value), key_of("erased", value)


def _is_distinctive(value: bytes) -> bool:
    """Tell whether a value is unlikely to stand in a note for any other reason."""
    if len(value) < _SHORTEST or MASK in value or value.decode(errors="ignore").encode() != value:
        return False
    if value.isdigit():
        return len(value) >= _SHORTEST_NUMBER
    return len(value) >= _SHORTEST_PHRASE or is_password(value) or is_scrambled(value, 4)


def _stands_apart(word: bytes, start: int, end: int) -> bool:
    """Tell whether no letter or digit makes it part of something longer, as `admin1` is of `admin10`."""
    return not word[max(0, start - 1) : start].isalnum() and not word[end : end + 1].isalnum()


def _merge_touching(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _mask_at_any_width(text: bytes, spans: list[Span]) -> bytes:
    """Mask spans that are counted without zero bytes. In UTF-16 or UTF-32, the mask is widened to match."""
    if not spans:
        return text
    offsets: Sequence[int] = range(len(text))
    if b"\0" in text:
        offsets = [at for at, byte in enumerate(text) if byte]
    pieces = []
    position = 0
    for start, end in spans:
        first = offsets[start]
        last = offsets[end - 1]
        width = (last - first) // max(1, end - start - 1)  # bytes in each character
        padding = b"\0" * (width - 1)
        pieces += [text[position:first], padding.join(bytes([byte]) for byte in MASK)]
        position = last + 1
    return b"".join([*pieces, text[position:]])
