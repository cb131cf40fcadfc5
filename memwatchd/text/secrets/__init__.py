"""Find credentials in text, and mask them.

A value gives itself away by its own form or its place in a command (`formats`), or by a word such as
"password" (`labels`) in the same phrase (`phrases`) or above it in a table. `values` judges whether
what stands there could be a secret. Once a value is `known`, it needs none of that. Hashes and
UUIDs without a telling label, placeholders, variables, names from code and well-known example
passwords are left alone.

All of it works on bytes, where only ASCII counts as a letter, so a key is found right next to
Chinese. Hooks pay for every pattern that is compiled, so plain searches come first, and a pattern
reads only a bounded stretch beside what they find. That also keeps the time linear.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable

from memwatchd.base.findings import key_of
from memwatchd.text.edits import line_at
from memwatchd.text.secrets.formats import find_by_format
from memwatchd.text.secrets.known import COPY, Keys, KnownSecrets
from memwatchd.text.secrets.labels import find_in_tables, find_labels
from memwatchd.text.secrets.phrases import find_in_phrases
from memwatchd.text.secrets.values import MASK, Secret

__all__ = [
    "MASK",
    "KnownSecrets",
    "Secret",
    "also_mask",
    "cover",
    "find_secrets",
    "keyed_secrets",
    "mask",
    "mask_bytes",
    "merge_overlapping",
    "secrets_in_use",
    "unreported_copies",
    "use_secrets",
]

_SHORTEST_REMEMBERED = 256  # bytes of a text
_MAX_REMEMBERED = 4096

# These belong to the process, as a log's filter does, so that no way out can forget to ask for them.
_known = KnownSecrets()
# What was found in each long text, by its length and hash. Learning, checking and masking ask in turn.
_found: dict[tuple[int, int], list[Secret]] = {}


def use_secrets(known: KnownSecrets) -> None:
    """Mask these values from now on, in place of any others. `store.secrets` knows a project's."""
    global _known
    _known = known


def secrets_in_use() -> KnownSecrets:
    """Return the values that are being masked."""
    return _known


def also_mask(values: Iterable[bytes]) -> None:
    """Mask these values too, until `use_secrets` is called again."""
    if new := KnownSecrets(set(values) - _known.values).values:
        use_secrets(KnownSecrets(_known.values | new, _known.unreported, _known.erased))


def mask(text: str) -> str:
    """Return `text` without its secrets. All that memwatchd prints or sends goes through here."""
    return mask_bytes(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")


def mask_bytes(data: bytes) -> bytes:
    """Return `data` without the secrets that it gives away itself, and without the known values."""
    return _known.erase(_masked(data, find_secrets(data)))


def find_secrets(data: bytes) -> list[Secret]:
    """Return where the secrets' values are, sorted and disjoint. Once they are masked, no more are found."""
    if len(data) < _SHORTEST_REMEMBERED:
        return _scan_until_settled(data)
    key = len(data), hash(data)
    secrets = _found.get(key)
    if secrets is None:
        if len(_found) >= _MAX_REMEMBERED:
            _found.clear()
        secrets = _found[key] = _scan_until_settled(data)
    return list(secrets)


def keyed_secrets(data: bytes) -> list[tuple[Secret, Keys]]:
    """Return each secret with the keys that dismiss it.

    A key is made of whole lines, so that a weak password cannot be guessed from it. A secret of several
    lines has a second one, of its first line alone, which is what earlier releases stored.
    """
    keyed = []
    line_key = ""
    last_start = 0
    for secret in find_secrets(data):
        if not line_key or data.find(b"\n", last_start, secret.start) >= 0:
            line_key = key_of("secret", line_at(data, secret.start))
        last_start = secret.start
        keys: Keys = (line_key,)
        if further_lines := data[secret.start : secret.end].splitlines()[1:]:
            keys = (key_of(line_key, *further_lines), line_key)
        keyed.append((secret, keys))
    return keyed


def unreported_copies(data: bytes) -> list[tuple[Secret, Keys]]:
    """Return the copies of the known values whose label is gone, each with the keys that dismiss it."""
    if not _known.unreported:
        return []
    copies = []
    for start, end in _known.find(data):
        if keys := _known.unreported.get(data[start:end]):
            copies.append((Secret(start, end, COPY), keys))
    return copies


def cover(value: bytes) -> bytes:
    """Return what stands in for a value. It has as many lines, so line numbers stay true."""
    return re.sub(rb"[^\r\n]+", MASK, value)


def _scan_until_settled(data: bytes) -> list[Secret]:
    secrets: list[Secret] = []
    found = _scan(data)
    # A mask is shorter than most values, so it can bring another value within reach of a label.
    while (more := merge_overlapping([*secrets, *found])) != secrets:
        secrets = more
        found = _move_to_original(data, secrets, _scan(_masked(data, secrets)))
    return secrets


def _scan(data: bytes) -> list[Secret]:
    """Return what each kind of evidence finds in one pass, in no order."""
    labels = find_labels(data)
    return [*find_by_format(data), *find_in_phrases(data, labels), *find_in_tables(data, labels)]


def merge_overlapping(secrets: list[Secret]) -> list[Secret]:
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
