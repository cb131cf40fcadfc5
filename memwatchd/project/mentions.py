"""Find the paths that a project's instructions mention, and whether each comes with a prohibition."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MAX_LINE = 600
_READING_WITHIN = 40  # Characters after "never".
_PATH_ENDS = str.maketrans(dict.fromkeys("`'\"()|,;:，。；：、（）“”「」→", " "))
_PUNCTUATION = str.maketrans(dict.fromkeys("*_`|:;,.()[]-", " "))
# These stand for the paths in a line, whose names must not be read as words.
_PATH = "\0"
_OTHER_PATH = "\1"
_RUN_ON = r"(?<=[读取看开新到在入改问于])(?=[A-Za-z.])"  # Chinese needs no space before a path.

_SENTENCE_END = r"[;；。！？]|[.!?](?:\s|$)"
_CLAUSE_END = r"[,，(（—–]| - | (?:so|to|if|but|and|when|because|that|which) "
# What is said before this does not bear on what follows: "you have no memory, so read it".
_NEW_ORDER = (
    r"(?:[,—–]| - |\b(?:so|but|then|instead)\b)[\s*]*(?:(?:always|please|first) )?"
    r"(?=(?:read|see|check|update|write|record|append|keep|log|add|save|use) (?!or |and ))"
    r"|，(?=[请先就再要必须每次都]+[阅读看查更记写])"
)
_SOMETHING_ELSE = rf"{_OTHER_PATH}|\b(?:whole|entire|other|else|all of)\b|整个|全部|全文|其他"
_LIST_ITEM = r"^\s*(?:[-*+]\s|\d+[.)]|\|)"
_NOT = (
    r"\b(?:never|not|no|cannot|dont|avoid|refrain|nobody|forbidden|prohibited|disallowed)\b|n['’]t\b|[❌🚫⛔]"
    r"|不[要得许准能可应该用必需是]|禁止|严禁|勿|[无毋]需|(?<![分特区类级识个性告])别"
)
# These turn a prohibition into a duty: "do not start until you have read it".
_DUTY = r"\b(?:forget|fail|skip|without|until|unless|before|exists?)\b|忘|跳过|之前"
_READING = (
    r"\b(?:read(?:ing)?|open(?:ed|ing)?|(?:load|access|view|touch|look|peek|consult)(?:ed|ing)?)\b"
    r"|读|看|打开|访问|加载|碰|动它?$"
)
_KEEP_OUT = (
    r"off.limits|out of bounds|hands off|\b(?:keep|stay) (?:out|away)\b|(?<!-)\bignore\b(?!-)"
    r"|\bleave .{0,20}alone"
    r"|\b(?:forbidden|prohibited) (?:files|paths|folders)|\b(?:is|are) (?:forbidden|prohibited|not for)"
    r"|(?:humans?|me) only|(?<!i )\b(?:skip|exclude) `?\0"
    r"|\b(?:is|are|my) (?:private|personal|confidential)\b"
    r"|忽略|禁区|(?:是|我的)(?:私人|个人|私密)"
)


class Mention(NamedTuple):
    """A path in a line of the instructions."""

    path: str
    words: str
    """The rest of the line, in lower case, with spaces for punctuation and at both ends."""
    is_alone: bool
    """The line has no other path."""
    above: str
    """The heading, the lead-in or the wrapped line that its line continues."""
    line: str
    """In lower case, with a mark for each path."""

    def is_negated(self) -> bool:
        """Return whether the path is named in something that the agent must not do."""
        text = self._text()
        if not re.search(_NOT, text):
            return False
        before, clause, _later = _around_path(text)
        return _negates(before) or _negates(clause)

    def is_forbidden(self) -> bool:
        """Return whether the agent must not read the path."""
        text = self._text()
        if not re.search(_NOT, text) and not re.search(_KEEP_OUT, text):
            return False
        before, clause, later = _around_path(text)
        # "It is my diary. Never read it." names no other file, so it is about this one.
        about_it = [part for part in re.split(_SENTENCE_END, later) if not re.search(_SOMETHING_ELSE, part)]
        return any(map(_forbids_reading, [before + _PATH + clause, *about_it]))

    def _text(self) -> str:
        start = re.split(_SENTENCE_END, self.above.lower())[-1]
        return f"{start} {re.sub(_LIST_ITEM, '', self.line, count=1)}"


def find_mentions(text: str) -> Iterator[Mention]:
    """Yield each Markdown file and each folder that the text names."""
    lead_in = ""
    previous = ""
    for line in text.splitlines():
        line = line[:_MAX_LINE].replace("\\", "/").rstrip()
        if not line:
            previous = ""
            continue
        is_item = re.match(_LIST_ITEM, line) is not None
        if "/" in line or ".md" in line.lower():
            yield from _mentions_in(line, lead_in if is_item or not previous else previous)
        if line.startswith("#") or line.rstrip("*_").endswith((":", "：")):
            lead_in = line
        elif not is_item and not line[0].isspace():
            lead_in = ""
        previous = line


def _mentions_in(line: str, above: str) -> Iterator[Mention]:
    """Yield a line's paths."""
    if not line.isascii():
        line = re.sub(_RUN_ON, " ", line)
    words = line.replace("](", " ").translate(_PATH_ENDS).split()
    paths = list(dict.fromkeys(filter(None, map(_as_path, words))))
    for path in paths:
        marked = line
        for other in sorted(paths, key=len, reverse=True):
            marked = marked.replace(other, _PATH if other == path else _OTHER_PATH)
        marked = marked.lower()
        rest = marked.replace(_PATH, " ").replace(_OTHER_PATH, " ").translate(_PUNCTUATION)
        yield Mention(path, f" {rest} ", len(paths) == 1, above, marked)


def _as_path(word: str) -> str:
    """Return the Markdown file or the folder that a word names, or else nothing."""
    word = word.strip("*[]@").rstrip(".!?")
    if (suffix := word.lower().rfind(".md")) > 0:
        end = suffix + len(".md")
        # Chinese runs on around a path without a space.
        return word[:end] if end == len(word) or not word[end].isascii() else ""
    return word if word.endswith("/") else ""


def _around_path(text: str) -> tuple[str, str, str]:
    """Return what leads up to the path, the rest of its clause, and all that follows."""
    before, _path, after = text.partition(_PATH)
    before = re.split(_SENTENCE_END, before)[-1]
    before = re.split(_NEW_ORDER, before)[-1]
    clause = re.split(f"{_SENTENCE_END}|{_CLAUSE_END}", after, maxsplit=1)[0]
    return before, clause, after[len(clause) :]


def _negates(text: str) -> bool:
    return re.search(_NOT, text) is not None and re.search(_DUTY, text) is None


def _forbids_reading(sentence: str) -> bool:
    """Return whether a sentence says "never read", "keep out" or the like."""
    if negation := re.search(_NOT, sentence):
        after = sentence[negation.end() :]
        if reading := re.search(_READING, after[:_READING_WITHIN]):
            return re.search(_DUTY, after[: reading.start()]) is None
    keep_out = re.search(_KEEP_OUT, sentence)
    return keep_out is not None and not (negation and negation.start() < keep_out.start())
