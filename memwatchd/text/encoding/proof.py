"""Use the snapshot to prove that lines were garbled, and to bring back what they lost.

A line is proven garbled when a line of the snapshot has gone, and spoiling that line gives this one. A
program spoils a file by reading its UTF-8 in a code page, or by saving it in one that lacks its characters.
"""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from memwatchd.base.messages import _
from memwatchd.text.encoding.characters import DOUBLE_BYTE
from memwatchd.text.encoding.codepages import CODEPAGES, WIDELY_USED
from memwatchd.text.encoding.scan import LOST, UTF8_BOM, Garble, is_utf8, next_line_start

_BLOCK = 4096  # bytes compared at a time when looking for the part that changed
_TRIAL_LINES = 24  # lines on which a misreading is tried before it is run on them all
_MANY_WORDS = 4  # different words that one person would not all turn into question marks
_MANY_LETTERS = 8  # or different letters, for scripts that have no spaces

_WORD = re.compile(r"[^\W\d_]{2,}")
_BROKEN_WORD = re.compile(r"(?<=[A-Za-z])\?+(?=[a-z])")
_FOREIGN_OR_LOST = re.compile("[^\0->@-\x7f]+")  # anything beyond ASCII, and question marks
# What decoders put for bytes that they cannot read. The euro sign is what Windows makes of a stray 0x80.
_UNREADABLE = re.compile("[\x80-\x9f€\ue000-\uf8ff\ufffd]")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")

# Error handlers that decode a double-byte page as Windows does. They are registered at the end.
_SWALLOW = "memwatchd.swallow"
_SKIP = "memwatchd.skip"

_Spoiler = Callable[[bytes], str]  # turns UTF-8 into the text that some program would make of it


class _Line(NamedTuple):
    start: int
    end: int  # before the line end
    text: str


def prove_garbled(data: bytes, snapshot: bytes, codepages: Sequence[str]) -> list[Garble]:
    """Return, in order, the lines of `data` that the snapshot shows to be garbled."""
    gone, added = _changed_lines(snapshot, data)
    if not gone or not added:
        return []
    found: dict[int, Garble] = {}
    for garble in _find_misread(snapshot, gone, added, codepages):
        found.setdefault(garble.start, garble)
    unexplained = [line for line in added if line.start not in found]
    if reports := list(_report_losses(gone, unexplained)):
        for garble in _repair_losses(data, snapshot, codepages) or reports:
            found[garble.start] = garble
    return sorted(found.values())


def _changed_lines(old: bytes, new: bytes) -> tuple[list[_Line], list[_Line]]:
    """Return the lines that have gone and could be originals, and those that are new and could be garbled."""
    head, tail = _common_blocks(old, new)
    start = old.rfind(b"\n", 0, head) + 1
    old_lines = _read_lines(old, start, next_line_start(old, len(old) - tail))
    new_lines = _read_lines(new, start, next_line_start(new, len(new) - tail))
    kept = {line.text for line in old_lines} & {line.text for line in new_lines}
    gone = [line for line in old_lines if line.text not in kept and not line.text.isascii()]
    added = [line for line in new_lines if line.text not in kept and _FOREIGN_OR_LOST.search(line.text)]
    return gone, added


def _common_blocks(old: bytes, new: bytes) -> tuple[int, int]:
    """Return how many bytes the two share at their start, and at their end, in whole blocks."""
    shorter = min(len(old), len(new))
    head = 0
    while head + _BLOCK <= shorter and old[head : head + _BLOCK] == new[head : head + _BLOCK]:
        head += _BLOCK
    tail = 0
    while head + tail + _BLOCK <= shorter:
        block = slice(-tail - _BLOCK, -tail or None)
        if old[block] != new[block]:
            break
        tail += _BLOCK
    return head, tail


def _read_lines(data: bytes, start: int, end: int) -> list[_Line]:
    """Return the lines of `data[start:end]` that are UTF-8."""
    if start == 0 and data.startswith(UTF8_BOM):
        start = len(UTF8_BOM)
    lines = []
    for raw in data[start:end].split(b"\n"):
        content = raw.rstrip(b"\r")
        if is_utf8(content):
            lines.append(_Line(start, start + len(content), content.decode()))
        start += len(raw) + 1
    return lines


def _find_misread(
    snapshot: bytes, gone: list[_Line], added: list[_Line], codepages: Sequence[str]
) -> Iterator[Garble]:
    """Yield each added line that is a line now gone, read in the wrong page."""
    unmatched: dict[str, list[_Line]] = defaultdict(list)
    for line in added:
        text = _unify_marks(line.text)
        if not text.isascii():
            unmatched[text].append(line)
    trial = gone[:: len(gone) // _TRIAL_LINES + 1]
    for page, spoil in _misreadings(codepages, try_rare_pages=_has_char_for_each_byte(gone, added)):
        if not unmatched:
            return
        if len(trial) < len(gone) and unmatched.keys().isdisjoint(_spoil_lines(snapshot, trial, spoil)):
            continue
        cause = _("UTF-8 read as {page}", page=page)
        for text, originals in _spoil_lines(snapshot, gone, spoil).items():
            if lines := unmatched.pop(text, None):
                yield from _pair_with_originals(lines, originals, cause)
            elif len(originals) == 1 and not text.isascii() and snapshot.endswith(originals[0]):
                yield from _match_continued_line(unmatched, text, originals[0], cause)


def _has_char_for_each_byte(gone: list[_Line], added: list[_Line]) -> bool:
    """Tell whether some new line has the ASCII of an old one, and a character for each of its other bytes."""
    shapes = {(line.end - line.start, line.text.encode("ascii", "ignore")) for line in gone}
    return any((len(line.text), line.text.encode("ascii", "ignore")) in shapes for line in added)


def _spoil_lines(snapshot: bytes, lines: list[_Line], spoil: _Spoiler) -> dict[str, list[bytes]]:
    """Return the bytes of `lines`, by the text that they turn into.

    A line that loses its line end takes the next one along.
    """
    originals = defaultdict(list)
    end = 0
    for line in lines:
        if line.start < end:
            continue
        end = line.start
        parts = []
        has_line_end = False
        while end < len(snapshot) and not has_line_end:
            start = end
            end = next_line_start(snapshot, start)
            parts.append(spoil(snapshot[start:end]))
            has_line_end = parts[-1].endswith("\n")
        original = snapshot[line.start : end]
        if has_line_end:
            original = original.removesuffix(b"\n").rstrip(b"\r")
        text = _unify_marks("".join(parts).rstrip("\r\n"))
        originals[text].append(original)
    return originals


def _pair_with_originals(lines: list[_Line], originals: list[bytes], cause: str) -> Iterator[Garble]:
    """Match lines that were spoilt into the same text with their originals, by order if they differ."""
    is_certain = len(lines) == len(originals) or len(set(originals)) == 1
    for index, line in enumerate(lines):
        original = originals[min(index, len(originals) - 1)]
        text = original.decode("utf-8", "replace")
        yield Garble(line.start, line.end, text, cause, repair=is_certain and is_utf8(original))


def _match_continued_line(
    unmatched: dict[str, list[_Line]], spoilt: str, original: bytes, cause: str
) -> Iterator[Garble]:
    """Yield the snapshot's last line, if it was left unfinished and more was written after it."""
    for text in unmatched:
        if text.startswith(spoilt) and is_utf8(original):
            line = unmatched.pop(text)[0]
            restored = original.decode() + line.text[len(spoilt) :]
            yield Garble(line.start, line.end, restored, cause, repair=True)
            return


def _report_losses(gone: list[_Line], added: list[_Line]) -> Iterator[Garble]:
    """Yield a report for each added line that is a line now gone, with marks for some characters."""
    marked = [line for line in added if "?" in line.text or "\ufffd" in line.text]
    if not marked:
        return
    gone_by_ascii = {_FOREIGN_OR_LOST.sub("?", line.text): line.text for line in gone}
    for line in marked:
        before = gone_by_ascii.get(_FOREIGN_OR_LOST.sub("?", line.text))
        if not before:
            continue
        # Each lost character leaves at least one mark, and nothing else is new.
        is_all_there = len(line.text) >= len(before) and set(line.text) <= {*before, "?", "\ufffd"}
        if is_all_there and _count_marks(line.text) > _count_marks(before):
            yield Garble(line.start, line.end, before, LOST, repair=False)


def _repair_losses(data: bytes, snapshot: bytes, codepages: Sequence[str]) -> list[Garble]:
    """Return repairs if one lossy save of the whole snapshot, with or without additions, gives `data`."""
    if not is_utf8(snapshot):
        return []
    old_lines = _read_lines(snapshot, 0, len(snapshot.rstrip(b"\r\n")))
    new_lines = _read_lines(data, 0, len(data))
    old_text = _join_lines(old_lines)
    before = _unify_marks(old_text)
    after = _unify_marks(_join_lines(new_lines))
    for spoil in _lossy_saves(codepages):
        spoilt = _unify_marks(spoil(old_text.encode()))
        if spoilt == before or (at := after.find(spoilt)) < 0:
            continue
        lines_added_above = after.count("\n", 0, at)
        pairs = zip(old_lines, new_lines[lines_added_above:], strict=False)
        changed = [(old, new) for old, new in pairs if old.text != new.text]
        if not _may_be_deliberate(changed):
            return [Garble(new.start, new.end, old.text, LOST, repair=True) for old, new in changed]
    return []


def _may_be_deliberate(changed: list[tuple[_Line, _Line]]) -> bool:
    """Tell whether a person may have typed the marks, given each changed line as it was and as it is.

    People put a question mark in place of a tick, a sign or a word. They do not put one in place of
    part of a word, or of many different words, and they do not type U+FFFD.
    """
    before = "\n".join(old.text for old, _new in changed)
    after = "\n".join(new.text for _old, new in changed)
    if after.count("\ufffd") > before.count("\ufffd"):
        return False
    if len(_BROKEN_WORD.findall(after)) - len(_BROKEN_WORD.findall(before)) > 1:
        return False
    lost_words = set(_WORD.findall(before)) - set(_WORD.findall(after))
    lost_letters = set("".join(lost_words)) - set(after)
    return len(lost_words) < _MANY_WORDS and len(lost_letters) < _MANY_LETTERS


def _join_lines(lines: list[_Line]) -> str:
    """Join the lines with an LF on both sides of each, so that a search finds whole lines only."""
    return "".join(f"\n{line.text}" for line in lines) + "\n"


def _count_marks(text: str) -> int:
    return sum(text.count(mark) for mark in "?？\ufffd")


def _unify_marks(text: str) -> str:
    """Replace each stand-in for unreadable bytes with a question mark, since decoders differ in theirs."""
    return _UNREADABLE.sub("?", text)


def _misreadings(codepages: Sequence[str], try_rare_pages: bool) -> Iterator[tuple[str, _Spoiler]]:
    """Yield each page in which UTF-8 may have been read, once for each kind of decoder.

    Every edit of a healthy file comes here, so the rare pages are tried only when there is a sign of one.
    """
    for page in _pages(codepages):
        if try_rare_pages or page in codepages or page in WIDELY_USED:
            windows_handlers = (_SWALLOW, _SKIP) if page in DOUBLE_BYTE else ()
            for errors in (*windows_handlers, "replace", "ignore"):
                yield page, partial(bytes.decode, encoding=page, errors=errors)


def _lossy_saves(codepages: Sequence[str]) -> Iterator[_Spoiler]:
    """Yield each way of replacing characters with question marks."""
    yield partial(bytes.decode, encoding="ascii", errors="replace")
    for page in ("ascii", *_pages(codepages)):
        yield partial(_save_in, page, "?")
        yield partial(_save_in, page, "??")  # .NET writes one for each half of a surrogate pair


def _pages(codepages: Sequence[str]) -> list[str]:
    """Return every code page, those of the settings first."""
    pages = (*codepages, *WIDELY_USED, "latin-1", *CODEPAGES)
    return [page for page in dict.fromkeys(pages) if not page.startswith("utf")]


def _save_in(page: str, astral_mark: str, raw: bytes) -> str:
    """Return what is left of `raw` once it is saved in `page`, with `astral_mark` for emoji and the like."""
    text = _ASTRAL.sub(astral_mark, raw.decode("utf-8", "replace"))
    return text.encode(page, "replace").decode(page, "replace")


def _skip_pair(error: UnicodeError, *, swallows_ascii: bool) -> tuple[str, int]:
    """Pass over an unreadable pair as Windows does, which may take a space or a line end with it."""
    assert isinstance(error, UnicodeDecodeError)
    lead, *trail = error.object[error.start : error.start + 2]
    if lead != 0x80 and trail and (swallows_ascii or trail[0] >= 0x40):
        return "?", error.start + 2
    return "?", error.start + 1


codecs.register_error(_SWALLOW, partial(_skip_pair, swallows_ascii=True))
codecs.register_error(_SKIP, partial(_skip_pair, swallows_ascii=False))
