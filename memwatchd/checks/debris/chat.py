"""Find what a chat leaves in a note: a model's tokens, its tool calls' tags, and the transport's metadata.

Markup is what a model writes for its client and not for a reader. It is debris where it stands between
sentences or is stuck to one, and healthy where it is a word of a sentence, which then speaks of it.
Metadata is what a client wraps around a message, or adds to it.
"""

import re
from collections.abc import Iterator
from typing import Literal

from memwatchd.checks.check import Fault
from memwatchd.text.markdown import LEAD, PROSE, Line, outside_code

_ROLE = "(?:system|developer|user|human|assistant|model|tool|ipython|analysis|commentary|final|用户|助手)"
# Any name between bars is a token. The other families have no such mark, and are known by name.
_TOKEN = (
    r"</?(?:\||｜)[A-Za-z](?:[\w:-]|▁|(?!)){1,40}+(?:(?:\||｜)(?:\w++(?: [^<>]*+)?)?)?>|<\w{3,30}+\|>"
    r"|<(?:(?:start|end)_of_(?:turn|text|image|audio|thought)|[be]os)>|<</?SYS>>|◁/?think▷"
    r"|<s> ?\[INST\]|\[/?(?:INST|TOOL_(?:CALL|RESULT)S?)\]"
    r"|</?(?:\w++:)?(?:think|final|tool_(?:calls?|response)|function_(?:calls|results)|arg_(?:key|value))>"
    r"|<(?:\w++:)?(?:invoke|parameter|function|tool_call)(?: name=\"[\w.-]++\"[^<>]*+|=[\w.-]++)>"
    r"|\[\[reply_to(?:_current|: ?[\w-]++)\]\]"
)
# The role belongs to the token before it, unless it is the first word of a sentence.
_PIECE = (
    rf"(?:{_TOKEN})(?:{_ROLE}(?![^<\s])(?! [a-z]))?|(?:(?<=start\|>)|(?<=turn>)){_ROLE}\b"
    r"|\[?\{\"name\": ?\"[\w.-]++\", ?\"(?:arguments|parameters)\":[^<\r\n]{1,2000}\}\]?(?= ?<|$)"
    r"|</(?:\w++:)?(?P<closed>[a-z][\w-]*+)>"
).encode()
_OPENING_TAG = rb"<(?:\w++:)?(?!(?:parameter|invoke|function) name=|s> ?\[INST)([a-z][\w-]*+)(?![^\s>])"
# A closing tag that nothing opened is a tool's if it has one of these names, or an underscore in its name.
_TOOL_TAGS = (b"content", b"invoke", b"parameter", b"function", b"thinking", b"diff", b"result", b"s")
SIGNS_OF_MARKUP = (
    r"<(?:[/|<]|｜|\w++[|=:]|[a-z]++_|[be]os>|think>|final>|\w++ name=)".encode(),
    rb"\[(?:/INST|/?TOOL_|\[reply_to)",
    "◁".encode(),
)
"""A file with markup matches one of these."""

_REACH = 60  # bytes on each side of some markup that tell what it is doing there
_SENTENCE_END = r"(?:(?<!e\.g|i\.e|>\.\.)[.!?]|。|！|？) *$".encode()
_SPEAKER = rf"(?i)[\s>*-]*+{_ROLE}\**+(?::|：)".encode()
_ABOUT_MARKUP = (
    r"(?i)\b(?:(?:chat|stop|special|end|eos|control) (?:token|sequence)|tag|marker|delimiter|template|format"
    r"|chatml|tokeni[sz]er|leak|strip|emit|wrap)|标记|标签|模板|格式|符号|(?:分隔|结束|停止|终止)符|过滤|去掉"
).encode()
_BEFORE_A_NOUN = (
    r"(?i)(?:\b(?:an?|and|as|at|by|for|from|in|is|like|of|on|or|the|to|uses?|with) "
    r"|(?:是|为|用|以|和|或|把|出|滤|掉|、) ?|e\.g\. |>\.\.\.|[(\[/=]|（|“|「|(?<!\S)(?:[\"']|\*++))$"
).encode()
_AFTER_A_NOUN = (
    r"[,.:;)/]|，|。|：|）|、|”|」| (?:is|are|means|marks|ends|opens|closes|starts)\b| ?(?:是|表示|和)"
).encode()

# "Uploads (untrusted input):" is a person's own warning.
_ENVELOPE = rb"(?:\b[A-Z][\w ]{2,30} )?\(untrusted[\w ,]{1,20}(?:metadata|context)[\w ,]{0,20}+\):"
_JSON_IN_LINE = rb" *+(?:```\w*+ *+)?\{(?:[^{}]|\{[^{}]*+\})*?\}(?: *+```)?"
# Each of these must be whole, since the notes below one that was cut short would be taken for its rest.
_JSON_BELOW = (
    rb'\s*+(?:```\w*+\s++(?:[\[\]{}"][^\n]*+\s++)+?```|\{[^\n]*\}|\{\s*?\n(?:[ \t"][^\n]*+\n)*?\})[ \t\r]*+$'
)
_CLIENT_TAG = rb"\s*+<(system[-_]reminder|environment_(?:details|context)|relevant[-_]memories)>"
_CLIENT_BLOCK = _CLIENT_TAG + rb"(?=\s*?\n|.*</\1>)(?s:(?!</?\1>).)*?</\1>[ \t\r]*+$"
_LONGEST_BLOCK = 200  # lines
_FRAGMENT = rb"\s*+- Candidate: .{0,60}?(?i:\b(?:user|assistant|system): |\(untrusted)"
_STAMP = rb" ?\[score=(?=[^\[\]]*? (?:recalls|source)=)[^\[\]]*+\]|^\[message_id: [\w-]++\]\s*+"


def find_markup(lines: list[Line]) -> Iterator[Fault]:
    """Yield chat tokens and the tags of tool calls. Doubtful ones count only in a file with sure ones."""
    may_have_markup = re.compile(r'<|\[[A-Z/\[]|\{"|◁'.encode()).search
    opened: set[bytes] = set()
    faults = []
    is_any_sure = False
    for line in lines:
        if line.syntax in ("fence", "code") or not may_have_markup(line.raw):
            continue
        prose = outside_code(line.raw).rstrip()
        opened.update(re.findall(_OPENING_TAG, prose))
        has_speaker = re.match(_SPEAKER, prose) is not None
        is_spoken_of = False
        for start, end in _runs_of_markup(prose, opened):
            before = prose[max(start - _REACH, 0) : start]
            after = prose[end : end + _REACH]
            closes_example = is_spoken_of and prose.startswith(b"</", start)
            standing = "word" if closes_example else _standing(before, prose[start:end], after)
            is_spoken_of = standing == "word"
            if not is_spoken_of:
                is_any_sure = is_any_sure or has_speaker or standing == "sure"
                faults.append(_markup_fault(line, start, end))
    if is_any_sure:
        yield from faults


def _runs_of_markup(prose: bytes, opened: set[bytes]) -> list[tuple[int, int]]:
    """Return the spans of a line's markup, joining those that have only spaces between them."""
    runs: list[tuple[int, int]] = []
    for piece in re.finditer(_PIECE, prose):
        tag = piece["closed"]
        if tag and (tag in opened or not (tag in _TOOL_TAGS or b"_" in tag)):
            continue
        start = piece.start()
        if runs and not prose[runs[-1][1] : start].strip():
            start = runs.pop()[0]
        runs.append((start, piece.end()))
    return runs


def _standing(before: bytes, markup: bytes, after: bytes) -> Literal["word", "doubtful", "sure"]:
    """Tell, by the text on its two sides, whether markup is a word of a sentence or stands outside any."""
    if before[-1:].isalnum():
        return "sure"
    opens_line = re.fullmatch(LEAD.encode(), before) is not None
    is_list_item = opens_line and before.strip() and not after
    has_noun_signs = re.search(_BEFORE_A_NOUN, before) or re.match(_AFTER_A_NOUN, after)
    if is_list_item or has_noun_signs or re.match(_ABOUT_MARKUP, after.lstrip()):
        return "word"
    if re.fullmatch(rb"\[INST\]|\[?\{.*", markup):  # A log's label and an example of JSON look the same.
        return "doubtful"
    is_turn = b"[/INST]" in markup or re.search(rb"[|>]%b" % _ROLE.encode(), markup.lower())
    if (opens_line or re.search(_SENTENCE_END, before)) and (is_turn or not re.match(rb" [a-z]", after)):
        return "sure"
    if before[-1:].strip() and not after:
        return "sure"
    if re.search(_ABOUT_MARKUP, before + b" " + after):
        return "word"
    return "sure" if is_turn or after[:1].isalnum() else "doubtful"


def _markup_fault(line: Line, start: int, end: int) -> Fault:
    """Return the fault that takes markup out of a line, and leaves one space between the words around it."""
    if end == len(line.raw.rstrip()):
        kept = len(line.raw[:start].rstrip())
        return Fault(line, kept, end) if kept else Fault.whole_line(line)
    has_space_after = line.raw[end : end + 1] == b" "
    if start == 0 or line.raw[start - 1 : start].isspace():
        return Fault(line, start, end + 1 if has_space_after else end)
    return Fault(line, start, end, b"" if has_space_after else b" ")


def find_metadata(lines: list[Line]) -> Iterator[Fault]:
    """Yield messages' envelopes and ids, a client's own blocks, and scraps kept with their search scores."""
    end = 0
    for index, line in enumerate(lines):
        if index < end or line.syntax not in PROSE:
            continue
        prose = outside_code(line.raw)
        envelope = re.search(_ENVELOPE, prose) if b"(untrusted" in prose else None
        if stamp := re.search(_STAMP, prose):
            yield Fault.whole_line(line) if re.match(_FRAGMENT, prose) else Fault(line, *stamp.span())
        elif envelope and not line.raw[envelope.end() :].strip():
            yield _envelope_fault(line, envelope.start(), len(line.raw.rstrip()))
            end = _end_of_block(lines, index + 1, _JSON_BELOW)
            yield from map(Fault.whole_line, lines[index + 1 : end])
        elif envelope and (fields := re.match(_JSON_IN_LINE, line.raw[envelope.end() :])):
            yield _envelope_fault(line, envelope.start(), envelope.end() + fields.end())
        elif re.match(_CLIENT_TAG, prose):
            end = _end_of_block(lines, index, _CLIENT_BLOCK)
            yield from map(Fault.whole_line, lines[index:end])


def _end_of_block(lines: list[Line], start: int, pattern: bytes) -> int:
    """Return the index past the lines from `start` on that match a pattern, or else `start`."""
    text = b"".join([line.raw for line in lines[start : start + _LONGEST_BLOCK]])
    block = re.match(pattern, text, re.MULTILINE)
    return start + len(block[0].splitlines()) if block else start


def _envelope_fault(line: Line, start: int, end: int) -> Fault:
    """Return the fault for an envelope: the whole line, unless the rest says something, such as who spoke."""
    rest = line.raw[:start] + line.raw[end:]
    if re.sub(rb"(?i)[\s*:-]++|candidate(?:: user)?", b"", rest):
        return Fault(line, start, end)
    return Fault.whole_line(line)
