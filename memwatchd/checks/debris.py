"""This check finds what was never a note: the leavings of an agent's tools, a shell or a failed write.

Each sort of debris is a function here, and a row of `_SORTS`. Two more sorts, NUL bytes and terminal
codes, are found and repaired by the guard.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks.check import (
    Check,
    Fault,
    edits_for_faults,
    finding_for_faults,
    findings_by_line,
    key_for_lines,
    without_faults,
)
from memwatchd.memory.document import Document
from memwatchd.text.edits import Edit
from memwatchd.text.markdown import PROSE, Line, outside_code

# What an agent's tools and chat transport leave.
_TOOL_TAGS = (
    rb"content|invoke|parameter|function_calls|function|tool_call|tool_use|arg_value|write_to_file|"
    rb"replace_in_file|file_content|final_file_content|file_text|new_string|new_str|line_count|think|diff"
)
_TAG = rb"</(?:\w++:)?(?P<tag>%b)>|<(?:\w++:)?(?:parameter|invoke) name=\"\w++\">" % _TOOL_TAGS
_OPENING_TAG = rb"<(?:\w++:)?(?!(?:parameter|invoke) name=)(%b)[\s>]" % _TOOL_TAGS
_TOKEN = r"<(?:\||｜)(?:[a-z_]|▁|(?!)){3,30}+(?:\||｜)>".encode()
# Alone on a line, or stuck to the end of one. After a space, a sentence is speaking of it.
_MARKUP = rb"(?:^[ \t]*+|(?<=[^\s>]))(?:(?:%b|%b)[ \t]*+|(?!)){1,20}+(?![^\r\n])" % (_TAG, _TOKEN)

_ENVELOPE = rb"(?:\b[A-Z][\w ]{2,30} )?\(untrusted[\w ,]{0,30}+\):(?= *+(?:```|\{|\r?$))"
_FRAGMENT = rb"\s*+- Candidate: .{0,60}?(?i:\b(?:user|assistant|system): |\(untrusted)"
_SCORES = rb" ?\[score=[\d.]++ (?:\w++=[^\s\]]++ ?|(?!))++\]"

_NUMBERS = r" {0,7}+(\d{1,6}+)(?: \| ?|\||→|\t)".encode()
_MARKDOWN = rb"#{1,6} |[-*] |\*\*"
_MIN_NUMBERED = 3

# What a shell leaves when it reads a note in another way than was meant.
_NEWLINE = rb"(?<!\\)(?:\\r)?\\n"
_BEFORE_MARKDOWN = _NEWLINE + rb"(?=\\[rn]|[-*] |#{1,6} |\d\. )"
_QUOTED_OR_PATH = rb'"[^"]*+"|\b[A-Za-z]:\\(?:(?!\\n[\\#*-])\S|(?!))*+'

_HERE_DOCUMENT_END = (
    rb"""(?:'?\w{0,8}EO[FL]\d?'?|HEREDOC|["']@(?: *+\| *+(?:Out-File|Set-Content|Add-Content)\b.*)?)\s*+$"""
)
_HERE_DOCUMENT_START = rb"<<-? ?['\"]?[A-Z]|@['\"]\s*+$"
_COMMAND = rb"(?:git (?:add|commit|push|status)|echo|cat|wc -|tail -|ls -|cd) "

_UNEXPANDED = (
    rb"(?i)(?:^#.*|^[\s*\[-]*+|^[\s*_-]*+[^:]{1,30}:[\s*_]*+)\$\((?:date|get-date)\b[^)]*+\)(?![./\w])"
)

_LETTERS = {b"\a": b"a", b"\b": b"b", b"\f": b"f", b"\v": b"v", b"\t": b"t", b"\r": b"r"}
_EATEN_ESCAPE = rb"(?:[\a\x08\f\v]|(?<=\S )[\t\r])(?=[a-z][a-z_.\W])"

# What stands where text used to be.
_REPLACEMENT_CHARACTER = "\ufffd".encode()
_SHORT_QUOTATION = rb'"[^"]{0,30}+"|\xe2\x80\x9c.{0,30}?\xe2\x80\x9d'
_ABOUT_ENCODINGS = "(?i)fffd|replacement char|mojibake|乱码".encode()

_LONGEST_ELISION = 160
_ELISION_CLUES = (
    *(b"unchanged", b"the same", b"existing ", b"rest of ", b"as before", b"previous "),
    *(word.encode() for word in ("不变", "省略", "同前", "原有")),
)

_TEXT = r"(?:file|document|contents?|text|notes|entries|sections?|memory|lines|items|code)"
_SAYS_SO = (
    rf"(?:the )?(?:(?:rest|remainder) of (?:the |this )?(?:\w++ )?{_TEXT}"
    rf"|(?:keep )?(?:all )?(?:previous|existing|other|remaining|earlier|original) (?:\w++ )?{_TEXT}|rest)"
    r"(?P<same>(?: (?:is|are|remains?|stays?|left|kept))?"
    r" (?:unchanged|the same|as before|as is|omitted|preserved|here)(?: \w++){0,3})?"
    r"|(?:其余|其他|以下|以上|后续|之前|前面|原有|保留原有)的?(?:内容|部分|章节|记录)"
    r"(?P<same_zh>均?(?:保持)?(?:不变|省略|同前))?"
)
# The whole line, in brackets or between dots. Without them it is a sentence.
_ELISION = (
    rf"(?i)(?:- )?[*_]*+(?P<frame>(?:<!--|//|[\[(（【]|\.\.\.|…| |(?!))++)(?:{_SAYS_SO})[-\])）】>.…。*_ ]*+"
)
_FRAMED = r"[ \t]*+(?:- )?[*_]*+(?:<!--|//|[\[( ]|（|【|\.\.\.|…)".encode()


def may_have_elisions(data: bytes) -> bool:
    """Tell, without reading the Markdown, whether `find_elisions` could find anything."""
    return _SORTS["elision"].may_be_in(data.lower())


def find_elisions(lines: list[Line]) -> Iterator[Fault]:
    """Yield each line like "[rest unchanged]", which an agent writes in place of text it means to keep."""
    for line in lines:
        if line.syntax not in PROSE or len(line.raw) >= _LONGEST_ELISION or not re.match(_FRAMED, line.raw):
            continue
        match = re.fullmatch(_ELISION, line.text.strip())
        if match and (match["same"] or match["same_zh"] or re.search(r"\.\.\.|…", match["frame"])):
            yield Fault.whole_line(line, None)


def elision_key(line: Line) -> str:
    """Return the key of the finding for the elision in this line."""
    return key_for_lines("debris", "elision", [line])


def _find_markup(lines: list[Line]) -> Iterator[Fault]:
    """Yield a tool's tags and chat tokens. A closing tag is healthy if the note has opened it."""
    opened: set[bytes] = set()
    for line in lines:
        if line.syntax in ("fence", "code") or b"<" not in line.raw:
            continue
        prose = outside_code(line.raw)
        opened.update(re.findall(_OPENING_TAG, prose))
        match = re.search(_MARKUP, prose)
        if match and match["tag"] not in opened:
            yield Fault(line, *match.span()) if match.start() else Fault.whole_line(line)


def _find_metadata(lines: list[Line]) -> Iterator[Fault]:
    """Yield messages' envelopes, and scraps of a transcript that were kept with their search scores."""
    in_envelope = False
    for line in lines:
        if in_envelope and line.syntax == "fence":
            in_envelope = line.raw.strip() != b"```"
            yield Fault.whole_line(line)
            continue
        prose = outside_code(line.raw) if line.syntax in PROSE else b""
        envelope = re.search(_ENVELOPE, prose) if b"(untrusted" in prose else None
        in_envelope = envelope is not None and not line.raw[envelope.end() :].strip()
        if scores := re.search(_SCORES, prose):
            yield Fault.whole_line(line) if re.match(_FRAGMENT, prose) else Fault(line, *scores.span())
        elif envelope and in_envelope:
            yield _envelope_fault(line, envelope.start(), len(line.raw.rstrip()))
        elif envelope and b"}" in prose:
            yield _envelope_fault(line, envelope.start(), _end_of_json(line.raw))


def _envelope_fault(line: Line, start: int, end: int) -> Fault:
    """Return the fault for an envelope: the whole line, unless the rest says something, such as who spoke."""
    rest = line.raw[:start] + line.raw[end:]
    if re.sub(rb"(?i)[\s*:-]++|candidate(?:: user)?", b"", rest):
        return Fault(line, start, end)
    return Fault.whole_line(line)


def _end_of_json(raw: bytes) -> int:
    """Return the offset past a line's last brace, and past any fence that closes there."""
    end = raw.rindex(b"}") + 1
    if fence := re.match(rb" *+```", raw[end:]):
        end += fence.end()
    return end


def _find_line_numbers(lines: list[Line]) -> Iterator[Fault]:
    """Yield consecutive numbers in front of Markdown. In front of anything else they may be a listing."""
    numbered = []
    for index, line in enumerate(lines):
        if line.syntax not in ("fence", "table") and (match := re.match(_NUMBERS, line.raw)):
            # Consecutive numbers on consecutive lines all differ from their index by the same amount.
            numbered.append((index - int(match[1]), line))
    for _difference, run in groupby(numbered, key=lambda pair: pair[0]):
        faults = [Fault(line, 0, _end_of_numbers(line.raw)) for _same, line in run]
        marked_up = [fault for fault in faults if re.match(_MARKDOWN, fault.line.raw[fault.end :])]
        if len(faults) >= _MIN_NUMBERED and 4 * len(marked_up) >= len(faults):
            yield from faults


def _end_of_numbers(raw: bytes) -> int:
    """Return where a line's own text starts. A file read and written back twice has two numbers a line."""
    match = re.match(rb"(?:%b|(?!))++" % _NUMBERS, raw)
    return match.end() if match else 0


def _find_literal_newlines(lines: list[Line]) -> Iterator[Fault]:
    r"""Yield each \n that `echo` without `-e` has left, or that was escaped twice."""
    for line in lines:
        if line.syntax not in PROSE or b"\\n" not in line.raw:
            continue
        prose = re.sub(_QUOTED_OR_PATH, lambda match: b" " * len(match[0]), outside_code(line.raw))
        is_spoken_of = re.search(rb"(?:^|[ (])\\n(?:\\n|(?!))*+(?:[ ,.)]|$)", prose)
        if is_spoken_of or len(re.findall(_BEFORE_MARKDOWN, prose)) < 2:
            continue
        line_end = b"\r\n" if line.raw.endswith(b"\r\n") else b"\n"
        for match in re.finditer(_NEWLINE, prose):
            may_be_a_path = prose[match.end() : match.end() + 1].islower()  # As in web\node_modules.
            yield Fault(line, *match.span(), None if may_be_a_path else line_end)


def _find_here_document_ends(lines: list[Line]) -> Iterator[Fault]:
    """Yield the word that closes a here-document, and the commands that were meant to run after it."""
    is_open = False  # A note that shows how one opens may show how it closes.
    is_debris = False
    for line in lines:
        is_text = line.syntax == "text"
        if is_text and re.match(_HERE_DOCUMENT_END, line.raw):
            is_debris = not is_open
            is_open = False
        else:
            is_debris = is_debris and is_text and re.match(_COMMAND, line.raw) is not None
            if line.syntax != "fence" and re.search(_HERE_DOCUMENT_START, line.raw):
                is_open = True
        if is_debris:
            yield Fault.whole_line(line)


def _find_unexpanded_dates(lines: list[Line]) -> Iterator[Fault]:
    """Yield each line with a `$(date)` that a quoted here-document has left as it was."""
    for line in lines:
        if line.syntax in PROSE and b"$(" in line.raw and re.match(_UNEXPANDED, outside_code(line.raw)):
            yield Fault.whole_line(line, None)


def _find_eaten_escapes(lines: list[Line]) -> Iterator[Fault]:
    r"""Yield each control character that a shell has made of a letter.

    PowerShell makes a backspace of the start of `build`, as `echo -e` does of the \b in C:\build.
    """
    for line, following in zip_longest(lines, lines[1:]):
        if line.syntax not in PROSE:
            continue
        text = line.raw
        if following and text.endswith(b" \r"):  # A lone CR has ended the line in the middle of a word.
            text += following.raw[:2]
        for match in re.finditer(_EATEN_ESCAPE, text):
            if letter := _eaten_letter(line.raw, match):
                yield Fault(line, *match.span(), letter)


def _eaten_letter(raw: bytes, control: re.Match[bytes]) -> bytes | None:
    """Return what was written in place of a control character, or None if that was meant as it is."""
    before = raw[max(0, control.start() - 1) : control.start()]
    after = raw[control.end() : control.end() + 1]
    if control[0] == b"\b" and before in (b"_", after):  # A manual page underlines and emboldens so.
        return None
    if control[0] == b"\t" and re.search(rb"\t\s|\s\s\t|(?::|^\s*+[-*+]|\d\.) \t", raw):  # It lines up text.
        return None
    is_in_path = before.isalnum() or before in (b":", b".")
    letter = _LETTERS[control[0]]
    return b"\\" + letter if is_in_path else letter


def _find_replacement_characters(lines: list[Line]) -> Iterator[Fault]:
    """Yield each line with three U+FFFD in a row. One is only a character that was cut in half."""
    run = _REPLACEMENT_CHARACTER * 3
    for line in lines:
        if line.syntax in (*PROSE, "table", "quote") and run in line.raw:
            unquoted = re.sub(_SHORT_QUOTATION, b"", outside_code(line.raw))
            if run in unquoted and not re.search(_ABOUT_ENCODINGS, unquoted):
                yield Fault.whole_line(line, None)


class _Sort(NamedTuple):
    """This is one sort of debris."""

    find: Callable[[list[Line]], Iterator[Fault]]
    clues: tuple[bytes, ...]
    """A file is searched only if, in lower case, it holds one of these."""
    is_kept_from_agent: bool = False
    opening: bytes = b""
    """A pattern for how the line with the clue must begin."""

    def may_be_in(self, lowered: bytes) -> bool:
        """Tell, without reading the Markdown, whether a text in lower case could hold this sort."""
        clues = [clue for clue in self.clues if clue in lowered]
        if not clues or not self.opening:
            return bool(clues)
        lines = filter(re.compile(self.opening).match, lowered.removeprefix(BOM_UTF8).splitlines())
        return any(clue in line for line in lines for clue in clues)


_SORTS = {
    "markup": _Sort(
        _find_markup, (b"</", b"<|", "<｜".encode(), b"<parameter ", b"<invoke "), is_kept_from_agent=True
    ),
    "metadata": _Sort(_find_metadata, (b"untrusted", b"[score="), is_kept_from_agent=True),
    "numbers": _Sort(_find_line_numbers, (b"2|", b"2 |", "2→".encode(), b"2\t"), opening=_NUMBERS),
    "newlines": _Sort(_find_literal_newlines, (b"\\n",)),
    "here-document": _Sort(_find_here_document_ends, (b"eof", b"eol", b"heredoc", b'"@', b"'@")),
    "unexpanded": _Sort(_find_unexpanded_dates, (b"$(date", b"$(get-date")),
    "escapes": _Sort(_find_eaten_escapes, (b"\a", b"\b", b"\f", b"\v", b" \t", b" \r")),
    "replaced": _Sort(_find_replacement_characters, (_REPLACEMENT_CHARACTER,)),
    "elision": _Sort(find_elisions, _ELISION_CLUES, opening=_FRAMED),
}


def _find(document: Document) -> Iterator[Finding]:
    lowered = document.text.lower()
    for code, sort in _SORTS.items():
        if not sort.may_be_in(lowered):
            continue
        faults = list(sort.find(document.outline.lines))
        if code == "elision":  # Each stands for other text, which the guard may report as lost.
            yield from findings_by_line(document.file.name, "debris", code, faults)
        elif faults:
            yield finding_for_faults(document.file.name, "debris", code, faults)


def _mend(document: Document, finding: Finding) -> list[Edit]:
    return edits_for_faults(finding, list(_SORTS[finding.code].find(document.outline.lines)))


def _without_debris(document: Document, lines: list[Line]) -> list[Line]:
    lowered = document.text.lower()
    for sort in _SORTS.values():
        if sort.is_kept_from_agent and sort.may_be_in(lowered):
            lines = without_faults(lines, sort.find(lines))
    return lines


DEBRIS = Check(
    "debris",
    {
        "padding": _(
            "NUL bytes, which a crash leaves; if text is missing there, see `memwatchd history --removed`"
        ),
        "terminal": _("terminal colour or cursor codes"),
        "markup": _("has a tool's tags or chat tokens on {lines}; they are kept from the agent"),
        "metadata": _("has a chat's transport metadata on {lines}; it is kept from the agent"),
        "numbers": _("has {lines} with a viewer's line number in front"),
        "newlines": _("has \\n in place of line ends on {lines}"),
        "here-document": _("has the end of a here-document, which the shell took for text"),
        "unexpanded": _("has a shell's $(date) in place of a date on {lines}; write the date in"),
        "escapes": _(
            "has control characters in place of letters on {lines}, because a shell took ` or \\ for "
            "an escape"
        ),
        "replaced": _(
            "has runs of U+FFFD on {lines}, where a wrong encoding destroyed the text; retype it or restore "
            "it from git"
        ),
        "elision": _(
            "says that text is unchanged in place of the text itself; restore it from git or from "
            "`memwatchd history --removed`"
        ),
        "elided": _(
            "says that text is unchanged in place of {lines} that it removed; `memwatchd undo {event}` puts "
            "them back"
        ),
    },
    find=_find,
    is_repaired_unasked=True,
    mend=_mend,
    for_agent=_without_debris,
)
