"""The templates that `init` writes, and how to tell a file's notes from a template's lines.

A line that leaves a template must stay known to `is_boilerplate`, or the untouched files that people
already have would start to count as notes.
"""

from codecs import BOM_UTF8
from collections.abc import Container, Iterator

from memwatchd.memory.outline import read_outline

FILE_NAMES = {"handoff": "HANDOFF.md", "lessons": "mistakes.md", "facts": "MEMORY.md", "diary": "diary.md"}
TEMPLATES = {
    "en": {
        "HANDOFF.md": """\
# Handoff

<!-- What the next conversation must know. Rewrite it before you stop for the day. -->

## Running now

## Never revert

## Open decisions
""",
        "mistakes.md": """\
# Mistakes

<!-- One section for each error that a person pointed out, under a dated heading, with three
labelled lines: "What went wrong:", "Why:" and "Do instead:". -->
""",
        "MEMORY.md": """\
# Memory

<!-- Facts that do not change: how to build and test, where things live, who decides what. -->
""",
        "diary.md": """\
# Diary

<!-- One heading a day, such as "## 2026-03-04". Under it: what was done, why, and the result. -->
""",
    },
    "zh": {
        "HANDOFF.md": """\
# 交接

<!-- 下一次对话必须知道的事。每天收工前重写一遍。 -->

## 正在运行

## 不要回退

## 待定事项
""",
        "mistakes.md": """\
# 错题本

<!-- 每个被人指出的错误写一节，标题带日期，下面三行：“错误：”“原因：”“正确做法：”。 -->
""",
        "MEMORY.md": """\
# 长期记忆

<!-- 不会变的事实：怎么构建和测试，东西放在哪里，什么事由谁决定。 -->
""",
        "diary.md": """\
# 工作日记

<!-- 每天一个标题，例如“## 2026-03-04”。下面写做了什么、为什么、结果如何。 -->
""",
    },
}

HEAD_BYTES = 8192
"""How much of a file `is_unfilled` needs, which is far more than any template."""
_LONGEST_TITLE = 40
_NOTHING_YET = (
    "tbd",
    "todo",
    "to be filled",
    "none yet",
    "nothing yet",
    "no entries yet",
    "待填写",
    "待补充",
    "暂无",
)


def _template_lines() -> set[str]:
    lines: set[str] = set()
    for files in TEMPLATES.values():
        for text in files.values():
            lines.update(text.split("\n"))
    return lines


_BOILERPLATE = _template_lines()


def is_boilerplate(line: str) -> bool:
    """Return whether a stripped line is empty, or stands in one of our templates."""
    return line in _BOILERPLATE


def note_lines(data: bytes) -> Iterator[str]:
    """Yield the lines that are not blank and not a template's, stripped."""
    for line in data.removeprefix(BOM_UTF8).decode(errors="replace").splitlines():
        if (stripped := line.strip()) not in _BOILERPLATE:
            yield stripped


def is_mostly_in(data: bytes, other: bytes = b"", elsewhere: Container[str] = ()) -> bool:
    """Return whether most of the notes in `data` stand, line for line, in `other` or `elsewhere`."""
    notes = set(note_lines(data))
    missing = notes.difference(note_lines(other))
    missing_size = sum(len(line) for line in missing if line not in elsewhere)
    return missing_size <= sum(map(len, notes)) / 2


def is_unfilled(head: bytes) -> bool:
    """Return whether the file that begins so is empty, or still a template, ours or another tool's."""
    if len(head) >= HEAD_BYTES:
        return False
    outline = read_outline(head)
    lines = list(note_lines(b"".join(line.raw for line in outline.lines if not outline.is_commented(line))))
    headings = [line for line in lines if line.startswith("#")]
    body = [line for line in lines if not line.startswith(("#", "```")) and line.strip("-*_=|:`~ ")]
    # `<next>` with its `</next>` marks a part of the file, as a heading does. Alone, it is a placeholder.
    end_tags = {line for line in body if line.startswith("</")}
    body = [line for line in body if line not in end_tags and line.replace("<", "</", 1) not in end_tags]
    # A long heading says something by itself.
    statements = len(body) + sum(len(heading.encode()) > _LONGEST_TITLE for heading in headings)
    placeholders = sum(map(_is_placeholder, body))
    if not statements or placeholders > statements / 2:
        return True
    # A title and a word of explanation, above the divider or comment under which entries are to go.
    has_items = any(line.startswith(("- ", "* ")) for line in body)
    return len(headings) == 1 and not has_items and head.rstrip().endswith((b"\n---", b"-->"))


def _is_placeholder(line: str) -> bool:
    """Return whether a line is like `[NAME]`, `- <what is in hand>`, `**Goal**: {goal}` or `- TBD`."""
    after_label = line.replace("：", ": ").rpartition(": ")[2]
    value = after_label.removeprefix("- [ ]").strip("-*_`.0123456789 ")
    if value.lower().strip("()（）") in _NOTHING_YET:
        return True
    is_link = value[1:2] == "[" or "://" in value
    if is_link or value[:1] + value[-1:] not in ("[]", "<>", "{}"):
        return False
    return value.count(value[0]) == 1 or value.startswith("{{")
