"""Which lines a mark covers."""

import pytest

from memwatchd.memory.marks import read_marks
from memwatchd.memory.outline import read_outline


def covered(text, *kinds):
    """The letters of the items "- a", "- b" and so on that have a mark of one of these kinds."""
    outline = read_outline(text.encode())
    marks = read_marks(outline)
    starts = set().union(*(getattr(marks, kind) for kind in kinds))
    return "".join(line.text[2] for line in outline.lines if line.start in starts and line.syntax == "item")


@pytest.mark.parametrize(
    "opening",
    [
        "## Queues (superseded)",
        "## NEXT SESSION (old snapshot — superseded by the block above)",
        "## [DEPRECATED] Queues",
        "## Resolved issues",
        "## Slow list - RESOLVED 2026-03-04",
        "## 队列方案（已废弃）",
        "## Queues\n> **RESOLVED (2026-07-07)**: it asks Postgres.\n",
        "## Queues\nDate: 2026-03-04\n**Status:** Superseded by ADR 7\n",
        "## Queues\n<!-- memwatchd: retired -->",
    ],
)
def test_a_retired_section(opening):
    assert covered(f"# T\n- a\n\n{opening}\n- b\n\n## Other\n- c\n", "retired", "resolved") == "b"


@pytest.mark.parametrize(
    "opening",
    [
        "## How imports are resolved",
        "## Unresolved",
        "## Slow list (not resolved)",
        "## Deprecated APIs to avoid",
        "## Historical data import",
        "## Queues\nResolved paths are cached.\n",
        "## Queues\nStatus: active, and the old one is deprecated\n",
        "## Queues\nWrite `<!-- memwatchd: retired -->` there.\n",
        "---\nsuperseded_by: null\ndeprecated: false\n---",
    ],
)
def test_a_word_in_a_sentence_retires_nothing(opening):
    assert covered(f"{opening}\n- b\n", "retired", "resolved") == ""


@pytest.mark.parametrize(
    ("text", "retired"),
    [
        ("---\nstatus: superseded\n---\n# T\n- a\n", "a"),
        ("---\nsuperseded_by: jobs.md\n---\n- a\n", "a"),
        ("# T\n- a\n\n> Sections below are historical.\n\n## U\n- b\n", "b"),
        ("## T\n- [retired 2026-03-04: it moved] a\n- b\n", "["),
        ("## T\n- Deprecated: the old flag\n- b\n", "D"),
    ],
)
def test_how_far_retirement_reaches(text, retired):
    assert covered(text, "retired") == retired


@pytest.mark.parametrize(
    ("text", "never"),
    [
        ("@\n\n# T\n- a\n# U\n- b\n", "ab"),
        ("# T @\n- a\n# U\n- b\n", "a"),
        ("# T\n@\n- a\n- b\n# U\n- c\n", "ab"),
        ("# T\n\n@\n- a\n- b\n", "a"),
        ("- a\n- b @\n- c\n", "b"),
        ("- a\n  @\n- b\n", "a"),
        ("- a\n\n@\n## U\n- b\n", "b"),
        ("@\n- a\n- b <!-- memwatchd: always -->\n", "a"),
    ],
)
def test_what_a_comment_is_about(text, never):
    assert covered(text.replace("@", "<!-- memwatchd: never -->"), "never") == never
