"""Follow what a project's instructions say about where its memory is.

They also name manuals, skills and the memory features of the product, so a path counts only if its
name, or the sentence around it, says that the agent keeps it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from memwatchd.project.conventions import COMMON_NAMES, TELLING_NAMES
from memwatchd.project.names import Rank, is_markdown, key_of_name, words_of
from memwatchd.project.roles import SECONDARY, SERIES

BLOCK_BEGIN = b"<!-- memwatchd:begin -->"
BLOCK_END = b"<!-- memwatchd:end -->"

_PATH_ENDS = str.maketrans(dict.fromkeys("`'\"()|,;:，。；：、（）“”「」→", " "))
_MAX_LINE = 600
_CUES = {
    "handoff": ("handoff", "hand off", "handover", "left off", "current state", "交接", "现状"),
    "lessons": ("lesson", "learnings", "mistake", "gotcha", "教训", "错题", "踩坑"),
    "diary": ("diary", "journal", "work log", "session log", "日记"),
    "facts": ("memory", "memories", "remember", "记忆"),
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
    *(
        " implement",
        " feature",
        " module",
        " package",
        " api ",
        " architecture",
        " design",
        " spec ",
        " guide",
    ),
    *(
        " usage",
        " documentation",
        " subsystem",
        " management",
        " allocat",
        " example",
        " template",
        " release",
    ),
    *("功能", "模块", "架构", "设计", "实现", "模板"),
)
_PUNCTUATION = str.maketrans(dict.fromkeys("*_`|:;,.()[]-", " "))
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


@lru_cache(maxsize=64)
def read_pointers(data: bytes) -> dict[Parts, Rank | None]:
    """Return each path that is named as memory, which may not exist: a file with its rank, or a folder."""
    pointers: dict[Parts, Rank | None] = {}
    written: list[Parts] = []
    for path, sentence, is_alone in _mentions(data):
        parts = tuple(part for part in path.split("/") if part not in ("", "."))
        # People write `/docs/` for the project's own `docs/`. A true absolute path then names nothing.
        is_outside = path.startswith(("//", "~", "$")) or ".." in parts
        if not parts or is_outside or _NOT_MEMORY_FOLDERS & set(map(str.lower, parts)):
            continue
        pointers = dict(_judge(parts, path.endswith("/"), sentence, is_alone)) | pointers
        if key_of_name(parts[-1]) not in _NOT_MEMORY_FILES and any(word in sentence for word in _WRITING):
            written.append(parts)
    # What the agent is told to write beside its memory is memory too, except where all else lives.
    places = {parts[:-1] for parts, rank in pointers.items() if rank} - {(), ("docs",)}
    for parts in written:
        if parts[:-1] in places and is_markdown(parts[-1]) and not _is_placeholder(parts[-1]):
            pointers.setdefault(parts, Rank("topic", SERIES))
    return pointers


def _mentions(data: bytes) -> Iterator[tuple[str, str, bool]]:
    """Yield each path, the rest of its line, and whether it is the only path there."""
    for line in data.decode("utf-8-sig", "replace").splitlines():
        line = line[:_MAX_LINE].replace("\\", "/")
        if "/" in line or ".md" in line.lower():
            words = line.replace("](", " ").translate(_PATH_ENDS).split()
            paths = list(dict.fromkeys(filter(None, map(_as_path, words))))
            for path in paths:
                line = line.replace(path, " ")
            sentence = f" {line.lower().translate(_PUNCTUATION)} "
            for path in paths:
                yield path, sentence, len(paths) == 1


def _as_path(word: str) -> str:
    """Return the Markdown file or the folder that a word names, or else nothing."""
    word = word.strip("*[]@").rstrip(".!?")
    if (suffix := word.lower().rfind(".md")) > 0:
        end = suffix + len(".md")
        # Chinese runs on around a path without a space.
        return word[:end] if end == len(word) or not word[end].isascii() else ""
    return word if word.endswith("/") else ""


def _judge(
    parts: Parts, is_folder: bool, sentence: str, is_alone: bool
) -> Iterator[tuple[Parts, Rank | None]]:
    """Yield the file and the folder that one mention shows to be memory, if it does."""
    fixed = next((at for at, part in enumerate(parts) if _is_placeholder(part)), len(parts))
    is_file = fixed == len(parts) and not is_folder
    folder = parts[:-1] if is_file else parts[:fixed]
    is_kept = any(word in sentence for word in _KEEPING)
    is_ours = not any(word in sentence for word in _PRODUCT)
    cue = next((role for role, words in _CUES.items() if any(word in sentence for word in words)), None)
    described = cue if is_alone and is_kept and is_ours else None
    rank = _file_rank(parts[-1], is_kept, is_ours, described) if is_file else None
    if rank:
        yield parts, rank
    is_named_so = bool(folder) and key_of_name(folder[-1]).lstrip(".") in _MEMORY_FOLDERS
    by_name = is_named_so and is_ours and (rank if is_file else is_kept or cue)
    if by_name or (folder and folder != ("docs",) and not is_file and described):
        yield folder, None


def _file_rank(name: str, is_kept: bool, is_ours: bool, described: str | None) -> Rank | None:
    """Return a mentioned file's rank, from its name or from the role that the sentence has `described`."""
    key = key_of_name(name)
    rank = COMMON_NAMES.rank(words_of(name))
    if key in _NOT_MEMORY_FILES:
        return None
    if rank and rank.tier != SERIES:
        # Teams keep decision records and the like for people, whether or not an agent works there.
        if rank.role == "facts":
            return rank if described or (is_kept and is_ours and rank.tier != SECONDARY) else None
        return rank if key in TELLING_NAMES or (is_kept and is_ours) else None
    return Rank(described, SECONDARY) if described else None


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
