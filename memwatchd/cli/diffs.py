"""Show a diff, or the lines around a finding, with the secrets masked. The terminal and the page share this.

A diff comes from git or from two texts. Either way it is read with far more context than is shown,
because what marks a value as a secret may be many lines away from it.
"""

import re
from collections.abc import Iterable, Iterator
from difflib import diff_bytes, unified_diff
from typing import NamedTuple

from memwatchd.store.secrets import values_in
from memwatchd.text.encoding import is_healthy
from memwatchd.text.secrets import MASK, also_mask, find_secrets, mask_bytes, secrets_in_use

MASKING_CONTEXT = 1000
"""How many unchanged lines to ask git for on each side of a change."""

_SHOWN_CONTEXT = 2
_SIGNS = {b"-": "-", b"+": "+"}
_HUNK_HEADER = re.compile(rb"@@ -(\d+)\S* \+(\d+)")


class DiffLine(NamedTuple):
    """Holds one line of a unified diff, split after its first character."""

    sign: str
    """It is "-" for a removed line, "+" for an added one, " " for context and "@" for a hunk's header."""
    text: str


class _Hunk(NamedTuple):
    """Holds a hunk's unmasked lines, each with its sign, and the line number where each side starts."""

    old_start: int
    new_start: int
    lines: list[bytes]


def unified_lines(name: str, before: bytes, after: bytes) -> list[str]:
    """Return the diff of two versions of a file, as `diff -u` prints it."""
    lines = [line.sign + line.text for line in diff_texts(before, after)]
    if not lines:
        return []
    return [f"--- {name}", f"+++ {name}", *lines]


def diff_texts(before: bytes, after: bytes) -> Iterator[DiffLine]:
    """Yield the masked diff of two texts. A difference in line ends alone is not shown."""
    old = _split_lines(before)
    new = _split_lines(after)
    whole_text = len(old) + len(new)
    return render_patch(diff_bytes(unified_diff, old, new, n=whole_text, lineterm=b""))


def render_patch(patch: Iterable[bytes]) -> Iterator[DiffLine]:
    """Yield the changes in one file's unified diff, masked, with a little context."""
    for hunk in _read_hunks(patch):
        # Each side is masked as the text that it was. What it gives away is masked from now on.
        old = b"\n".join([line[1:] for line in hunk.lines if not line.startswith(b"+")])
        new = b"\n".join([line[1:] for line in hunk.lines if not line.startswith(b"-")])
        also_mask(values_in(old) | values_in(new))
        old_lines = _without_own_secrets(old).split(b"\n")
        new_lines = _without_own_secrets(new).split(b"\n")
        old_at = new_at = position = 0
        for start, end in _ranges_to_show(hunk.lines):
            old_at += start - position
            new_at += start - position
            signs = [_SIGNS.get(line[:1], " ") for line in hunk.lines[start:end]]
            old_count = len(signs) - signs.count("+")
            new_count = len(signs) - signs.count("-")
            old_range = _format_range(max(hunk.old_start, 1) + old_at, old_count)
            new_range = _format_range(max(hunk.new_start, 1) + new_at, new_count)
            yield DiffLine("@", f"@ -{old_range} +{new_range} @@")
            shown_old = old_lines[old_at : old_at + old_count]
            yield from _interleave(signs, shown_old, new_lines[new_at : new_at + new_count])
            old_at += old_count
            new_at += new_count
            position = end


def masked_lines(data: bytes) -> list[bytes]:
    """Return the lines of a file, after masking it as a whole."""
    return _split_lines(mask_bytes(data))


def lines_around(lines: list[bytes], line_number: int, last_number: int = 0) -> list[tuple[int, str]]:
    """Return one line, or those up to `last_number`, and their neighbours, each with its number."""
    first = max(1, line_number - _SHOWN_CONTEXT)
    last = max(line_number, last_number) + _SHOWN_CONTEXT
    around = []
    for number, line in enumerate(lines[first - 1 : last], first):
        if b"\0" not in line:  # It may be UTF-16, in which no secret has been recognised.
            around.append((number, line.decode("utf-8-sig", "replace")))
    return around


def _split_lines(data: bytes) -> list[bytes]:
    if not data:
        return []
    return data.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n")


def _read_hunks(patch: Iterable[bytes]) -> list[_Hunk]:
    """Split a unified diff into hunks, leaving out its header and any "\\ No newline" remark."""
    hunks = []
    for line in patch:
        if header := _HUNK_HEADER.match(line):
            hunks.append(_Hunk(int(header[1]), int(header[2]), []))
        elif hunks and not line.startswith(b"\\"):
            hunks[-1].lines.append(line)
    return hunks


def _without_own_secrets(text: bytes) -> bytes:
    """Mask what a text gives away itself. Copies of known values are left to the few lines that are shown."""
    return mask_bytes(text) if find_secrets(text) else text


def _interleave(signs: list[str], old: list[bytes], new: list[bytes]) -> Iterator[DiffLine]:
    """Yield a line for each sign, from its side. One that is on both is masked if either has it so."""
    old_lines = iter(old)
    new_lines = iter(new)
    for sign in signs:
        as_old = next(old_lines, b"") if sign != "+" else b""
        as_new = next(new_lines, b"") if sign != "-" else b""
        line = as_old if sign == "-" or MASK in as_old else as_new
        yield DiffLine(sign, _decode(secrets_in_use().erase(line)))


def _decode(line: bytes) -> str:
    """Return a line as text. One in another encoding is not shown, since it could hide a secret."""
    if not is_healthy(line) or b"\0" in line:
        return "\ufffd"
    return line.decode("utf-8-sig", "replace").removesuffix("\r")


def _ranges_to_show(lines: list[bytes]) -> list[tuple[int, int]]:
    """Return the start and end of each run of lines that are changed or lie near a change."""
    ranges: list[tuple[int, int]] = []
    for index, line in enumerate(lines):
        if line[:1] not in _SIGNS:
            continue
        start = max(0, index - _SHOWN_CONTEXT)
        if ranges and start <= ranges[-1][1]:
            start, _end = ranges.pop()
        ranges.append((start, index + _SHOWN_CONTEXT + 1))
    return ranges


def _format_range(start: int, count: int) -> str:
    """Return one side of a hunk's header. By convention, an empty side names the line before it."""
    if count == 0:
        return f"{start - 1},0"
    if count == 1:
        return str(start)
    return f"{start},{count}"
