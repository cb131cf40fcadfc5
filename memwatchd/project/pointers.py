"""Follow what a project's instructions say about where its memory is.

They also name manuals, skills and the memory features of the product, so a path counts only if its
name, or the sentence around it, says that the agent keeps it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from memwatchd.project.conventions import COMMON_NAMES, TELLING_NAMES, confirms_memory
from memwatchd.project.mentions import Mention, find_mentions
from memwatchd.project.names import Rank, is_markdown, key_of_name, words_of
from memwatchd.project.roles import SECONDARY, SERIES

BLOCK_BEGIN = b"<!-- memwatchd:begin -->"
BLOCK_END = b"<!-- memwatchd:end -->"

_CUES = {
    "handoff": ("handoff", "hand off", "handover", "left off", "current state", "交接", "现状"),
    "lessons": ("lesson", "learnings", "mistake", "gotcha", "教训", "错题", "踩坑"),
    "diary": ("diary", "journal", "work log", "session log", "日记"),
    "facts": ("memory", "memories", "to remember", " remembered", "记忆"),
    "topic": ("notes", "笔记"),
}
_WRITING = (
    *(" update", " append", " record", " writ", " keep", " kept", " log ", " add ", " save", " maintain"),
    *("更新", "记录", "写", "保存"),
)
_KEEPING = (
    *(*_WRITING, " read ", " store", " live", " go in", " go to", " goes ", " is in", " are in", " session"),
    *("读", "放在", "存放", "位于"),
)
_PRODUCT = (
    *(" implement", " feature", " module", " package", " api ", " architecture", " design", " spec "),
    *(" guide", " usage", " documentation", " subsystem", " management", " allocat", " example"),
    *(" template", " release", "功能", "模块", "架构", "设计", "实现", "模板"),
)
_REMINDERS = (
    *(" remember to update", " remember to keep", " forget to update", " forget to keep"),
    *("记得更新", "记得同步", "记得要更新", "忘了更新", "忘记更新"),
)
_PERSONAL = (" personal", " private", " confidential", " my ", " mine ", "私", "个人", "我的", "机密")
_NOT_MEMORY_FOLDERS = frozenset(
    """skills commands agents prompts templates template examples example samples tests test fixtures
    node_modules vendor src lib packages plugins""".split()  # noqa: SIM905
)
_NOT_MEMORY_FILES = frozenset(
    """readme changelog contributing license security skill claude agents gemini claudelocal tools soul
    identity user bootstrap heartbeat""".split()  # noqa: SIM905
)
_MEMORY_FOLDERS = (
    *("memory", "memories", "memorybank", "agentmemory", "projectmemory", "journal", "diary", "handoffs"),
    *("learnings", "记忆", "笔记", "日记"),
)


Parts = tuple[str, ...]


class Pointer(NamedTuple):
    """What the instructions say about a place that they name as memory."""

    rank: Rank | None
    """None for a folder."""
    is_guess: bool
    """Only the sentence says that it is memory, and its name does not."""
    is_invited: bool
    """The agent is told to read or keep it, and it is not called personal."""

    @property
    def may_be_private(self) -> bool:
        """Whether the place is left out if git ignores it."""
        return self.is_guess or not self.is_invited


class Pointers(NamedTuple):
    """The places that some instructions name, from the project's root. They may not exist."""

    memory: dict[Parts, Pointer]
    mentions: dict[Parts, list[Mention]]
    """Of every path, in lower case."""

    def forbids(self, parts: Parts) -> bool:
        """Return whether the agent is told not to read a path, or a folder that it is in."""
        places = [_in_lower_case(parts[: depth + 1]) for depth in range(len(parts))]
        return any(mention.is_forbidden() for place in places for mention in self.mentions.get(place, ()))


class _Sentence(NamedTuple):
    """What the words around a path say about it."""

    is_kept: bool
    is_about_product: bool
    cue: str | None
    """The role that they bring to mind."""
    described: str | None
    """The role that they give to this very path."""


@lru_cache(maxsize=64)
def read_pointers(data: bytes) -> Pointers:
    """Return what some instructions name, as memory or otherwise."""
    memory: dict[Parts, Pointer] = {}
    mentions: dict[Parts, list[Mention]] = {}
    written: list[tuple[Parts, Mention]] = []
    for mention in find_mentions(data.decode("utf-8-sig", "replace")):
        if not (parts := _parts_of(mention.path)):
            continue
        mentions.setdefault(_in_lower_case(_fixed(parts)), []).append(mention)
        if not _NOT_MEMORY_FOLDERS.isdisjoint(_in_lower_case(parts)):
            continue
        for place, pointer in _pointers_in(mention, parts):
            if not mention.is_negated():
                memory[place] = _surer(memory.get(place, pointer), pointer)
        if _has(mention.words, _WRITING) and not _has(mention.words, _REMINDERS):
            written.append((parts, mention))
    return Pointers(_beside_memory(written, memory) | memory, mentions)


def _in_lower_case(parts: Parts) -> Parts:
    return tuple(part.lower() for part in parts)


def _parts_of(path: str) -> Parts:
    """Return the names that lead to a path from the root, or none if it lies outside."""
    parts = tuple(part for part in path.split("/") if part not in ("", "."))
    # People write `/docs/` for the project's own `docs/`. A true absolute path then names nothing.
    is_outside = path.startswith(("//", "~", "$")) or ".." in parts
    return () if is_outside else parts


def _fixed(parts: Parts) -> Parts:
    """Return the start of a path, up to a name such as `*.md` or `YYYY-MM-DD.md`."""
    return tuple(takewhile(lambda part: not _is_placeholder(part), parts))


def _surer(first: Pointer, second: Pointer) -> Pointer:
    """Join two mentions of one place. The first gives the role."""
    return Pointer(first.rank, first.is_guess and second.is_guess, first.is_invited or second.is_invited)


def _beside_memory(
    written: list[tuple[Parts, Mention]], memory: dict[Parts, Pointer]
) -> dict[Parts, Pointer]:
    """Guess that what the agent writes beside its memory is memory too, except where all else lives."""
    places = {parts[:-1] for parts, pointer in memory.items() if pointer.rank} - {(), ("docs",)}
    found = {}
    for (*folder, name), mention in written:
        is_note = (
            is_markdown(name) and not _is_placeholder(name) and key_of_name(name) not in _NOT_MEMORY_FILES
        )
        if is_note and tuple(folder) in places and not mention.is_negated():
            found[(*folder, name)] = Pointer(Rank("topic", SERIES), is_guess=True, is_invited=True)
    return found


def _has(words: str, wanted: tuple[str, ...]) -> bool:
    return any(word in words for word in wanted)


def _read_sentence(mention: Mention) -> _Sentence:
    """Return what a mention's line says. "Remember to update it" is a chore, and says nothing of memory."""
    is_about_product = _has(mention.words, _PRODUCT)
    if _has(mention.words, _REMINDERS):
        return _Sentence(False, is_about_product, None, None)
    is_kept = _has(mention.words, _KEEPING)
    cue = next((role for role, words in _CUES.items() if _has(mention.words, words)), None)
    described = cue if mention.is_alone and is_kept and not is_about_product else None
    return _Sentence(is_kept, is_about_product, cue, described)


def _pointers_in(mention: Mention, parts: Parts) -> Iterator[tuple[Parts, Pointer]]:
    """Yield the file and the folder that one mention shows to be memory, if it does."""
    sentence = _read_sentence(mention)
    is_invited = sentence.is_kept and not _has(mention.words, _PERSONAL)
    folder = _fixed(parts)
    if folder == parts and not mention.path.endswith("/"):
        if rank := _file_rank(parts[-1], sentence):
            yield parts, Pointer(rank, not confirms_memory(parts[-1]), is_invited)
            if _is_named_for_memory(parts[:-1]) and not sentence.is_about_product:
                yield parts[:-1], Pointer(None, False, is_invited)
    elif _is_named_for_memory(folder):
        if (sentence.is_kept or sentence.cue) and not sentence.is_about_product:
            yield folder, Pointer(None, False, is_invited)
    elif sentence.described and folder not in ((), ("docs",)):
        yield folder, Pointer(None, True, is_invited)


def _is_named_for_memory(folder: Parts) -> bool:
    return bool(folder) and key_of_name(folder[-1]).lstrip(".") in _MEMORY_FOLDERS


def _file_rank(name: str, sentence: _Sentence) -> Rank | None:
    """Return a mentioned file's rank, from its name or else from the sentence."""
    key = key_of_name(name)
    rank = COMMON_NAMES.rank(words_of(name))
    is_agents = sentence.is_kept and not sentence.is_about_product
    if name == "SOUL.md" and not sentence.is_about_product:
        return Rank("facts", SECONDARY)
    if key in _NOT_MEMORY_FILES:
        return None
    if rank is None or rank.tier == SERIES:
        return Rank(sentence.described, SECONDARY) if sentence.described else None
    # Teams keep decision records and the like for people, whether or not an agent works there.
    if rank.role == "facts":
        return rank if sentence.described or (is_agents and rank.tier != SECONDARY) else None
    return rank if key in TELLING_NAMES or is_agents else None


def _is_placeholder(part: str) -> bool:
    return "YYYY" in part.upper() or any(mark in part for mark in "*<[{")


def find_block(data: bytes) -> tuple[int, int] | None:
    """Return the range of our own block in some instructions. Raises `ValueError` if a mark is missing."""
    if BLOCK_BEGIN not in data and BLOCK_END not in data:
        return None
    marks = list(re.finditer(rb"(?m)^(?:\xef\xbb\xbf)?(%b|%b)" % (BLOCK_BEGIN, BLOCK_END), data))
    if not marks:
        return None
    if [mark[1] for mark in marks] != [BLOCK_BEGIN, BLOCK_END]:
        raise ValueError
    return marks[0].start(1), marks[1].end()


def without_block(data: bytes) -> bytes:
    """Blank out our own block, so that every other line keeps its number and its offset."""
    try:
        block = find_block(data)
    except ValueError:
        return data
    if block is None:
        return data
    start, end = block
    return data[:start] + re.sub(rb"[^\r\n]", b" ", data[start:end]) + data[end:]
