"""Find the paths that a project's instructions mention, and whether each comes with a prohibition."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MAX_LINE = 600
_READING_WITHIN = 40  # Characters after "never".
_PATH_ENDS = str.maketrans(dict.fromkeys("`'\"()|,;:，。；：、（）“”「」→", " "))
_PUNCTUATION = str.maketrans(dict.fromkeys("*_`|:;,.()[]-", " "))
_PATH = "\0"  # Stands for a path in a line, whose name must not be read as words.

_SENTENCE_END = r"[;；。！？]|[.!?](?:\s|$)"
_CLAUSE_END = r"[,，(（—–]| - | (?:so|to|if|but|and|when|because|that|which) "
_LIST_ITEM = r"\s*(?:[-*+]\s|\d+[.)]|\|)"
_NOT = (
    r"\b(?:never|not|no|cannot|dont|avoid|nobody|forbidden|prohibited|disallowed)\b|n['’]t\b|[❌🚫⛔]"
    r"|不[要得许准能可应该用必需是]|禁止|严禁|勿|[无毋]需|(?<![分特区类级识个性告])别"
)
# These turn a prohibition into a duty: "do not start until you have read it".
_DUTY = r"\b(?:forget|fail|skip|without|until|unless|before)\b|忘|跳过|之前"
_READING = (
    r"\b(?:read(?:ing)?|open(?:ed|ing)?|(?:load|access|view|touch|look|peek|consult)(?:ed|ing)?)\b"
    r"|读|看|打开|访问|加载|碰"
)
_KEEP_OUT = (
    r"off.limits|out of bounds|hands off|\b(?:keep|stay) (?:out|away)\b|\bignore\b|\bleave .{0,20}alone"
    r"|\b(?:forbidden|prohibited) (?:files|paths|folders)|\b(?:is|are) (?:forbidden|prohibited|not for)"
    r"|(?:humans?|me) only|忽略|禁区"
)


class Mention(NamedTuple):
    """A path in a line of the instructions."""

    path: str
    words: str
    """The rest of the line, in lower case, with spaces for punctuation and at both ends."""
    is_alone: bool
    """The line has no other path."""
    is_negated: bool
    """It is named in something that the agent must not do."""
    is_forbidden: bool
    """The agent must not read it."""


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
    """Yield a line's paths. `above` is the heading, the lead-in or the wrapped line that it continues."""
    words = line.replace("](", " ").translate(_PATH_ENDS).split()
    paths = list(dict.fromkeys(filter(None, map(_as_path, words))))
    start = re.split(_SENTENCE_END, above.lower())[-1] if paths else ""
    for path in paths:
        marked = line
        for other in sorted(paths, key=len, reverse=True):
            marked = marked.replace(other, _PATH if other == path else "\1")
        marked = marked.lower()
        rest = re.sub("[\0\1]", " ", marked).translate(_PUNCTUATION)
        sentences = re.split(_SENTENCE_END, marked)
        own = [sentence for sentence in sentences if _PATH in sentence]
        # "It is my diary. Never read it." names no other file, so it is about this one.
        about_it = [sentence for sentence in sentences if _PATH in sentence or "\1" not in sentence]
        is_negated = any(_negates(_up_to_end_of_clause(sentence)) for sentence in own)
        is_negated = is_negated or _negates(start)
        is_forbidden = any(map(_forbids_reading, [f"{start} {sentences[0]}", *about_it]))
        yield Mention(path, f" {rest} ", len(paths) == 1, is_negated, is_forbidden)


def _as_path(word: str) -> str:
    """Return the Markdown file or the folder that a word names, or else nothing."""
    word = word.strip("*[]@").rstrip(".!?")
    if (suffix := word.lower().rfind(".md")) > 0:
        end = suffix + len(".md")
        # Chinese runs on around a path without a space.
        return word[:end] if end == len(word) or not word[end].isascii() else ""
    return word if word.endswith("/") else ""


def _up_to_end_of_clause(sentence: str) -> str:
    """Cut a sentence after its path's clause, since "so you never repeat them" prohibits something else."""
    before, _path, after = sentence.partition(_PATH)
    return f"{before} {re.split(_CLAUSE_END, after, maxsplit=1)[0]}"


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
