"""Find what a shell or a viewer leaves when it takes a note in another way than was meant.

An escape, a variable or a here-document's end stays as text; or text is taken for an escape; or what was
only there for the screen is saved. None counts in code or between quotation marks, where it is an example.
"""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest

from memwatchd.checks.check import Fault
from memwatchd.text.markdown import PROSE, Line, outside_code

# Marks around a whole line quote nothing: cmd's `echo` keeps them.
_QUOTED_OR_PATH = (
    r"""(?!^"[^"]*+"\s*+$)"[^"]*+"|(?<=[ (=])'[^']*+'|“.{0,80}?”|「.{0,80}?」"""
    r"|\b[A-Za-z]:\\(?:(?!\\n[\\#*-])\S|(?!))*+"
).encode()

_BLOCK = rb"(?:(?:  ++)?(?:[-*+]|\d{1,3}\.) |#{1,6} |\*\*[^\s*]|---|> )"
_NEWLINE = rb"(?<!\\)(?:(?:\\{1,2}r)?\\{1,2}n|(?i:(?:%0d)?%0a|\\(?:x|u00)0a|(?:&#13;)?&#(?:10|x0?a);))"
# PowerShell escapes with a backtick, which may also open code that starts with an n.
_BACKTICK_ESCAPE = rb"`(?=r`n|n%b|n(?![^`]*+(?<!\s)`(?![rn])))" % _BLOCK
_BREAK = rb"(?:%b|(?!))++" % _NEWLINE
_ABOUT_NEWLINES = r"(?i)new ?line|line (?:end|break|feed)|escape|literal|换行|转义|分隔".encode()

_END_WORD = r"'?(?:\w{0,12}(?:EO[FLT]|HEREDOC)(?:_\w++|\d)?|END_?OF\w++)'?(?:\)\"?| *+(?:[<>;]|&&|2>).*)?"
_HERE_STRING_END = r"""["']@(?: *+(?:\| *+\w++-\w++|>|-[A-Z]).*|\))?"""
_HERE_DOCUMENT_END = rf"(?:{_END_WORD}|{_HERE_STRING_END})\s*+$".encode()
_HERE_DOCUMENT_START = rb"<<-? ?['\"\\]?[A-Z_]|@['\"]\s*+$"
_COMMAND = (
    rb"(?:git (?:add|commit|push|status)|echo|cat|wc -|tail -|ls -|cd"
    rb"|(?:Add|Set|Get)-Content|Write-(?:Host|Output)) |\)\"?\s*+$"
)
_ECHO = r"-n?e (?=#{1,6} |[-*] |\s*+$)|ECHO (?:is o(?:n|ff)\.|处于(?:打开|关闭)状态。)(?=\s*+$)".encode()

_DATE = (
    r"(?:\$\(++ ?(?:date|get-date)\b[^)]{0,80}+\)(?:\.ToString)?|\$\(\[datetime\]::|%date(?::[^%]*+)?%"
    r"|\$\{?+(?:current_?)?(?:date|today|now|timestamp)\b\}?+)"
)
_UNEXPANDED = rf"(?i)(?:#.*|[\s*\[-]*+|[\s*_-]*+[^:]{{1,30}}(?::|：)[\s*_]*+){_DATE}(?![./\w])".encode()
_UNEXPANDED_HEADING = rb"#{1,6} ++[`(]date \+[^`)]++[`)]\s*+$"

_LETTERS = {b"\a": b"a", b"\b": b"b", b"\x1b": b"e", b"\f": b"f", b"\v": b"v", b"\t": b"t", b"\r": b"r"}
_EATEN_ESCAPE = rb"[\a\x08\v](?=[a-z\d])|(?:[\f\x1b]|(?<=\S )[\t\r])(?=[a-z][a-z_.\W])"
_TABS_THAT_LINE_UP = rb"\t\s|\s\s\t|(?::|^\s*+[-*+]|\d\.) \t"

_COLOUR_CODE = r"(?:\\(?:e|0?33|x1[bB]|u001[bB])|\^\[|←|␛)?\[\d{1,2}(?:;\d{1,3}){0,9}m".encode()
_COLOURED_TEXT = rb"\[[\d;]{1,20}m\S[^\[]{0,200}?(?<!\s)%b(?<=\[0m|39m|22m)" % _COLOUR_CODE

NUMBER = r" {0,7}+L?(\d{1,6}+)(?: ?(?:\||│)|→|\t|:(?!\d))".encode()
# A file that was read and written back twice has two numbers a line.
_NUMBERS = rb"%b(?:%b(?<!:)|(?!))*+" % (NUMBER, NUMBER)
_NUMBERED_MARKDOWN = _NUMBERS + rb"(?: ?(?:#{1,6}|[-*]) |(?<!:) ?\*\*)"
_MIN_NUMBERED = 3


def _unquoted(raw: bytes) -> bytes:
    """Return a line with its code, quotations and Windows paths blanked, so that the rest keeps its place."""
    return re.sub(_QUOTED_OR_PATH, lambda match: b"`" * len(match[0]), outside_code(raw))


def find_escaped_line_ends(lines: list[Line]) -> Iterator[Fault]:
    r"""Yield each escape for a line end, such as \n or PowerShell's `n, in a line that should be several."""
    for line in lines:
        if line.syntax not in PROSE or not re.search(rb"\\[nxu]|`n|%0|&#", line.raw):
            continue
        prose = _unquoted(re.sub(_BACKTICK_ESCAPE, rb"\\", line.raw)).rstrip()
        prose = re.sub(rb"://\S++", lambda match: match[0].replace(b"%", b"_"), prose)
        if not _is_several_lines(prose):
            continue
        line_end = b"\r\n" if line.raw.endswith(b"\r\n") else b"\n"
        for match in re.finditer(_NEWLINE, prose):
            may_be_a_path = prose[match.end() : match.end() + 1].islower()  # As in web\node_modules.
            yield Fault(line, *match.span(), None if may_be_a_path else line_end)


def _is_several_lines(prose: bytes) -> bool:
    """Tell whether a line's escapes stand where lines would end: after a sentence, or before Markdown.

    Each sign of that is a point. Two are enough, and it takes more in a line that speaks of escapes.
    """
    points = 0
    is_spoken_of = re.search(_ABOUT_NEWLINES, prose) is not None
    for match in re.finditer(_BREAK, prose):
        before = prose[max(match.start() - 3, 0) : match.start()]
        after = prose[match.end() : match.end() + 12]
        if before.endswith(b" `"):  # It opens code that was never closed.
            is_spoken_of = True
        elif re.match(_BLOCK, after):
            points += 1 if before.endswith((b" ", b"(")) else 2
        elif before[-1:] in b" (" and after[:1] in b" ,.)":
            is_spoken_of = True
        elif not after[:1].islower():
            points += len(re.findall(r"(?:[.!?]|。|！|？)$".encode(), before))
            points += len(re.findall(rb"^(?:[A-Z\xe4-\xe9]|$)", after))
    return points >= (6 if is_spoken_of else 2)


def find_here_document_ends(lines: list[Line]) -> Iterator[Fault]:
    """Yield the word that closes a here-document, and the commands that were meant to run after it."""
    is_open = False  # A note that shows how one opens may show how it closes.
    is_debris = False
    for line in lines:
        is_text = line.syntax == "text"
        if is_text and re.match(_HERE_DOCUMENT_END, line.raw.lstrip()):
            is_debris = not is_open
            is_open = False
        else:
            is_debris = is_debris and is_text and re.match(_COMMAND, line.raw.lstrip()) is not None
            if line.syntax != "fence" and re.search(_HERE_DOCUMENT_START, outside_code(line.raw)):
                is_open = True
        if is_debris:
            yield Fault.whole_line(line)


def find_echoes(lines: list[Line]) -> Iterator[Fault]:
    """Yield the `-e` that sh's `echo` prints, and what cmd's says when it is given nothing."""
    for line in lines:
        if line.syntax == "text" and (match := re.match(_ECHO, line.raw)):
            yield Fault(line, *match.span())


def find_unexpanded_dates(lines: list[Line]) -> Iterator[Fault]:
    """Yield each line that has a command or a variable where its date should be."""
    for line in lines:
        if line.syntax not in PROSE:
            continue
        has_variable = b"$" in line.raw or b"%" in line.raw
        if has_variable and (
            re.match(_UNEXPANDED, outside_code(line.raw)) or re.match(_UNEXPANDED_HEADING, line.raw)
        ):
            yield Fault.whole_line(line, None)


def find_eaten_escapes(lines: list[Line]) -> Iterator[Fault]:
    r"""Yield each control character that a shell has made of a letter.

    PowerShell makes a backspace of the start of `build`, as `echo -e` does of the \b in C:\build.
    """
    for line, following in zip_longest(lines, lines[1:]):
        if line.syntax not in PROSE:
            continue
        text = line.raw
        if following and text.endswith(b" \r"):  # A lone CR has ended the line in the middle of a word.
            text += following.raw[:2]
        if re.search(_TABS_THAT_LINE_UP, text):
            text = text.replace(b"\t", b" ")
        for match in re.finditer(_EATEN_ESCAPE, text):
            if letter := _eaten_letter(line.raw, match):
                yield Fault(line, *match.span(), letter)


def _eaten_letter(raw: bytes, control: re.Match[bytes]) -> bytes | None:
    """Return what was written in place of a control character, or None if that was meant as it is."""
    before = raw[max(0, control.start() - 1) : control.start()]
    after = raw[control.end() : control.end() + 1]
    if control[0] == b"\b" and before in (b"_", after):  # A manual page underlines and emboldens so.
        return None
    is_in_path = before.isalnum() or before in (b":", b".")
    letter = _LETTERS[control[0]]
    return b"\\" + letter if is_in_path else letter


def find_spelt_colours(lines: list[Line]) -> Iterator[Fault]:
    """Yield the colour codes around some text, whose escape character has been spelt out or lost."""
    for line in lines:
        if line.syntax not in PROSE or b"\x1b" in line.raw:
            continue
        if re.search(rb"\[\d++m", line.raw) and re.search(_COLOURED_TEXT, prose := _unquoted(line.raw)):
            for match in re.finditer(_COLOUR_CODE, prose):
                yield Fault(line, *match.span())


def find_line_numbers(lines: list[Line]) -> Iterator[Fault]:
    """Yield consecutive numbers in front of Markdown. In front of anything else they may be a listing."""
    numbered = []
    for index, line in enumerate(lines):
        if line.syntax not in ("fence", "table") and (match := re.match(NUMBER, line.raw)):
            # Consecutive numbers on consecutive lines all differ from their index by the same amount.
            numbered.append((index - int(match[1]), line))
    for _difference, pairs in groupby(numbered, key=lambda pair: pair[0]):
        run = [line for _same, line in pairs]
        marked_up = [line for line in run if re.match(_NUMBERED_MARKDOWN, line.raw)]
        if len(run) < _MIN_NUMBERED or 4 * len(marked_up) < len(run):
            continue
        texts = [re.sub(b"^" + _NUMBERS, b"", line.raw) for line in run]
        if all(text[:1] in b" \r\n" for text in texts):  # This viewer sets the text off with a space.
            texts = [text.removeprefix(b" ") for text in texts]
        for line, text in zip(run, texts, strict=True):
            yield Fault(line, 0, len(line.raw) - len(text))
