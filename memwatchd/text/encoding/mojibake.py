"""Decide whether each suspect line is repaired, reported or left in peace.

What the snapshot proves comes first. Without proof, a note about mojibake must be told from a note that
has become mojibake: sure signs of a quotation keep a line out of the findings, and weaker ones turn a
repair into a report. Last, whatever a second pass would repair is added to the first.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from enum import Enum, auto

from memwatchd.base.messages import _
from memwatchd.text.encoding.damage import apply_repairs, read_damaged_file
from memwatchd.text.encoding.proof import prove_garbled
from memwatchd.text.encoding.reversal import (
    REPLACEMENT,
    Reversal,
    as_gbk,
    is_certainly_gbk,
    is_likely_gbk,
    reverse,
    with_holes_marked,
)
from memwatchd.text.encoding.scan import Garble, SuspectLine, find_suspects, is_healthy
from memwatchd.text.markdown import code_ranges

# Bits that a reversal must gain: to be reported, to be reported from a line that also has healthy
# characters, and to be repaired on that alone.
_NOTABLE = 4.0
_NOTABLE_IN_PART = 14.0
_STRONG = {"cp1252": 30.0, "cp1251": 30.0, "cp936": 14.0}

_MOST_ROUNDS = 8  # of looking ahead; each takes off at least one layer of misreading

_PASSES_AS_UTF8 = _("cp936 that passes as UTF-8")
_HAN = re.compile(rb"[\xe4-\xe9][\x80-\xbf]{2}")
_CODE = "\0"  # stands for a piece of code; no suspect line has a real one

_PARAGRAPH = 400  # bytes on each side in which a word about encodings bears on a line
_SECTION = 2000  # and a word for mojibake itself
_SENTENCE = 4  # words before a colon that make it the introduction to a specimen, not a label

# These two run on lower-cased text, which is several times faster than ignoring case.
_TOPIC = re.compile(
    r"mojibake|garbl|doubl[ey][- ]encod|encoded twice|mis-?(?:en|de)cod"
    r"|乱码|亂碼|文字化け|кракозябр|zeichensalat"
)
_ENCODINGS = re.compile(
    r"utf-?8|cp-?(?:125|93)|windows-125|latin-?1|8859|gbk|unicode|charset|code ?page|encod|decod"
    r"|编码|編碼|кодировк|kodier|codific"
)
_COMPARISON = re.compile(
    r"[-=]>|→|\b(?:instead|became|becomes?|turn(?:s|ed)? into|should (?:be|read)|means?|replace[ds]?"
    r"|such as|like|saw|sees?|seeing|(?:show|display|appear|render|print)(?:s|n|ed|ing)?|c[ao]mes? out"
    r"|grep|search|example)\b|\be\.g\.",
    re.IGNORECASE,
)
# After one of these a lone mark is a noun, as in "watch for X"; a real dash follows other words.
_WANTS_A_NOUN = re.compile(r"\b(?:an?|any|as|contains?|for|gets?|got|ha[sd]|into|is|of|the|to|was|with) $")
_LONE_MARKS = "—–→←…·•àè"  # and emoji: what prose really does set between spaces
_OPENING_MARK = re.compile(r"(?<!\w)['\"]|[“‘«„「]")
_CLOSING_MARK = re.compile(r"['\"](?!\w)|[”’»“」]")

_Spans = list[tuple[int, int]]


class _Quoted(Enum):
    """This says how plainly a garbled stretch is there on purpose."""

    NO = auto()
    PERHAPS = auto()
    YES = auto()


def find_garbles(
    data: bytes, suspects: list[SuspectLine], codepages: Sequence[str], snapshot: bytes | None
) -> list[Garble]:
    """Return, in order, the lines that the snapshot proves garbled, and the suspects that probably are."""
    proven = []
    if snapshot and not data.startswith(snapshot):
        proven = prove_garbled(data, snapshot, codepages)
    proven_starts = {garble.start for garble in proven}
    unproven = [line for line in suspects if line.start not in proven_starts]
    garbles = sorted(proven + _judge_suspects(data, unproven, codepages, snapshot))
    if any(garble.repair for garble in garbles):
        return _add_second_pass(data, garbles, codepages)
    return garbles


def _judge_suspects(
    data: bytes, lines: list[SuspectLine], codepages: Sequence[str], snapshot: bytes | None
) -> list[Garble]:
    """Return a verdict on each of `lines` that is probably garbled, without proof."""
    misread = [line for line in lines if _may_be_misread(line.text)]
    gbk_lines = [line for line in lines if line.may_be_gbk]
    writes_gbk = "cp936" in codepages
    is_chinese = writes_gbk or bool(gbk_lines and _HAN.search(data))
    expected_from = len(data)
    if writes_gbk and snapshot and data.startswith(snapshot):
        expected_from = len(snapshot)
    gbk_lines = [
        line for line in gbk_lines if is_likely_gbk(line.text, line.start >= expected_from, is_chinese)
    ]
    if not misread and not gbk_lines:
        return []  # Finding the code means parsing the whole file, which near misses should not cause.
    code = code_ranges(data)
    found = _judge_misread_lines(data, misread, code)
    for line in gbk_lines:
        if line.start not in found and (garble := _judge_gbk_line(data, line, code, is_chinese)):
            found[line.start] = garble
    return list(found.values())


def _may_be_misread(text: str) -> bool:
    """Tell whether a line has a notable reversal, or might have one once its code is left out."""
    reversal = reverse(text)
    return reversal is not None and (_is_notable(reversal) or "`" in text)


def _is_notable(reversal: Reversal) -> bool:
    return reversal.gain >= (_NOTABLE if reversal.is_whole else _NOTABLE_IN_PART)


def _judge_misread_lines(data: bytes, lines: list[SuspectLine], code: _Spans) -> dict[int, Garble]:
    """Return verdicts by offset. A lookalike is reported only in a file with plainer signs of misreading."""
    found = {}
    has_plain_signs = False
    for line in lines:
        prose, code_pieces = _take_out_code(data, line, code)
        reversal = reverse(prose)
        if reversal is None or not _is_notable(reversal):
            continue
        if garble := _judge_misread_line(data, line, prose, code_pieces, reversal):
            found[line.start] = garble
            has_plain_signs = has_plain_signs or not reversal.is_lookalike
    return found if has_plain_signs else {}


def _judge_misread_line(
    data: bytes, line: SuspectLine, prose: str, code_pieces: list[str], reversal: Reversal
) -> Garble | None:
    """Return a repair or a report for a line whose `prose` has this reversal, unless it is a quotation."""
    quoted = _how_quoted(data, line._replace(text=prose), reversal.start, reversal.end, reversal.reading)
    if quoted is _Quoted.YES:
        return None
    # Half a repair would leave a line that looks like a quotation, and is never mentioned again.
    is_complete = reversal.is_whole and REPLACEMENT not in reversal.reading and "".join(code_pieces).isascii()
    repair = (
        is_complete and quoted is _Quoted.NO and not reversal.is_lookalike and _is_strong(prose, reversal)
    )
    text = _put_back_code(reversal.text, code_pieces)
    if not is_complete:  # It is only a guess, so it may as well take in the code.
        with_code = reverse(line.text)
        text = with_holes_marked(with_code.text if with_code else text)
    return Garble(line.start, line.end, text, _("UTF-8 read as {page}", page=reversal.page), repair)


def _is_strong(prose: str, reversal: Reversal) -> bool:
    """Tell whether a reversal gains enough by itself, or ftfy, which knows the near misses, agrees."""
    if reversal.gain >= _STRONG[reversal.page]:
        return True
    if reversal.page == "cp936":
        return False
    from ftfy.badness import is_bad  # 10 MB, so only for a close call

    return is_bad(prose) and not is_bad(reversal.text)


def _judge_gbk_line(data: bytes, line: SuspectLine, code: _Spans, is_chinese: bool) -> Garble | None:
    """Return a repair or a report for a line that is likely GBK, unless it has code or is a quotation."""
    _prose, code_pieces = _take_out_code(data, line, code)
    if code_pieces:
        return None
    foreign = [index for index, char in enumerate(line.text) if not char.isascii()]
    start = foreign[0]
    end = foreign[-1] + 1
    quoted = _how_quoted(data, line, start, end, as_gbk(line.text[start:end]))
    if quoted is _Quoted.YES or (len(foreign) == 1 and not is_chinese):
        return None
    repair = is_chinese and quoted is _Quoted.NO and is_certainly_gbk(line.text)
    return Garble(line.start, line.end, as_gbk(line.text), _PASSES_AS_UTF8, repair)


def _take_out_code(data: bytes, line: SuspectLine, code: _Spans) -> tuple[str, list[str]]:
    """Return the line with _CODE for each piece of code in it, and those pieces."""
    prose = []
    code_pieces = []
    position = line.start
    index = bisect_right(code, line.start, key=lambda span: span[1])
    while index < len(code) and code[index][0] < line.end:
        start = max(code[index][0], line.start)
        end = min(code[index][1], line.end)
        prose.append(data[position:start].decode())
        code_pieces.append(data[start:end].decode())
        position = end
        index += 1
    prose.append(data[position : line.end].decode())
    return _CODE.join(prose), code_pieces


def _put_back_code(prose: str, code_pieces: list[str]) -> str:
    pairs = zip(prose.split(_CODE), [*code_pieces, ""], strict=True)
    return "".join(text + code for text, code in pairs)


def _how_quoted(data: bytes, line: SuspectLine, start: int, end: int, reading: str) -> _Quoted:
    """Judge whether `line.text[start:end]`, which should read as `reading`, is garbled on purpose."""
    before = line.text[:start]
    after = line.text[end:]
    if _TOPIC.search(line.text.lower()) or _is_specimen(before, reading, after):
        return _Quoted.YES
    paragraph = _text_around(data, line, _PARAGRAPH)
    if _is_set_apart(before, reading, after):
        # One misreading garbles a whole line, so a specimen among healthy characters was put there.
        has_healthy_characters = not (before + after).isascii()
        return _Quoted.YES if has_healthy_characters or _TOPIC.search(paragraph) else _Quoted.PERHAPS
    if _TOPIC.search(_text_around(data, line, _SECTION)) or _ENCODINGS.search(paragraph):
        return _Quoted.PERHAPS
    return _Quoted.NO


def _text_around(data: bytes, line: SuspectLine, reach: int) -> str:
    """Return the line with `reach` bytes on each side, in lower case."""
    before = data[max(line.start - reach, 0) : line.start]
    after = data[line.end : line.end + reach]
    return (before + line.text.encode() + after).decode("utf-8", "ignore").lower()


def _is_specimen(before: str, reading: str, after: str) -> bool:
    """Tell whether a line is a sentence, a colon and one garbled word, or a colon and no word at all."""
    sentence, colon, start_of_word = before.rpartition(": ")
    specimen = (start_of_word + reading + after).split()
    if not colon or len(specimen) != 1:
        return False
    is_punctuation = not any(char.isalnum() or _is_pictograph(char) for char in specimen[0])
    words = [word for word in sentence.split() if word[-1].isalpha()]
    return is_punctuation or len(words) >= _SENTENCE


def _is_set_apart(before: str, reading: str, after: str) -> bool:
    """Tell whether the garbled stretch is quoted, labelled, tabled, compared or spoken of."""
    if before.lstrip().startswith(("|", ">")) or ": " in before or "：" in before:
        return True
    if _OPENING_MARK.search(before) and _CLOSING_MARK.search(after):
        return True
    if _COMPARISON.search(f"{before} {after}"):
        return True
    is_lone = len(reading) == 1 and not before[-1:].isalnum() and not after[:1].isalnum()
    may_stand_alone = reading in _LONE_MARKS or _is_pictograph(reading) or reading >= "\u4e00"
    return is_lone and (not may_stand_alone or bool(_WANTS_A_NOUN.search(before[-_PARAGRAPH:])))


def _is_pictograph(char: str) -> bool:
    return "\u2600" <= char <= "\u27bf" or char >= "\U0001f000"


def _add_second_pass(data: bytes, garbles: list[Garble], codepages: Sequence[str]) -> list[Garble]:
    """Return `garbles` with the repairs that they make possible, or as reports if that has no end.

    The snapshot may give back a line that was garbled already, and restored text is evidence about
    the lines near it. It also sways the reading of bytes that were left as binary, which must stay.
    """
    merged = garbles
    for _round in range(_MOST_ROUNDS):
        repairs = [garble for garble in merged if garble.repair]
        repaired, places = apply_repairs(data, repairs)
        verdicts = _judge_suspects(repaired, find_suspects(repaired), codepages, None)
        later_repairs = [garble for garble in verdicts if garble.repair]
        if not later_repairs:
            if _has_damage_to_repair(repaired, codepages):
                break
            return merged
        by_start = {garble.start: garble for garble in merged}
        for later in reversed(later_repairs):
            _merge_later_repair(by_start, later, repairs, places)
        merged = sorted(by_start.values())
    return [garble._replace(repair=False) for garble in garbles]


def _has_damage_to_repair(data: bytes, codepages: Sequence[str]) -> bool:
    if is_healthy(data):
        return False
    return any(damage.text is not None for damage in read_damaged_file(data, codepages, None))


def _merge_later_repair(
    by_start: dict[int, Garble], later: Garble, repairs: list[Garble], places: list[range]
) -> None:
    """Add `later` to `by_start`, by its place in the original bytes.

    It was found in the result of `repairs`, which lie at `places` in that result.
    """
    index = bisect_right(places, later.start, key=lambda place: place.start) - 1
    shift = 0
    if index >= 0:
        earlier = repairs[index]
        place = places[index]
        if later.start in place:  # It repairs more of the same line.
            text = by_start[earlier.start].text or ""
            within = later._replace(start=later.start - place.start, end=later.end - place.start)
            raw, _places = apply_repairs(text.encode(), [within])
            by_start[earlier.start] = earlier._replace(text=raw.decode())
            return
        shift = earlier.end - place.stop
    by_start[later.start + shift] = later._replace(start=later.start + shift, end=later.end + shift)
