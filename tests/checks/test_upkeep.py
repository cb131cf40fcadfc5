"""Lessons that do not say what to do instead."""

import pytest
from support import document

from memwatchd.checks import review


def found(data, kind, role="lessons"):
    return [finding for finding in review(document(data, role)) if finding.kind == kind]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("## A\n- What went wrong: used npm\n- Why: habit\n\n## B\n- Mistake: x\n- Do instead: y\n", [1]),
        (
            "## 甲\n**错误**：用了 npm\n**正确做法**：用 pnpm\n## 乙\n**错误：** 删了表\n**原因：** 没备份\n",
            [4],
        ),
        ("## A\n### Problem\nx\n### Fix\ny\n## B\n### Problem\nx\n### Fix\n\n", [6]),
        ("- Mistake: a\n- Mistake: b\n  Rule: c\n", [1]),
        ("## A\nPROBLEM: x\nError: y\nPrevention:\n- check first\n", []),
        ("## A\n- 错误：用了 npm。正确做法：用 pnpm\n", []),
        ("## A\nMistake: used npm. Always use pnpm.\n", []),
        ("## A\nMistake: used npm instead of pnpm\n", [1]),
        ("## A\nI used npm, and it broke the lock file.\n", []),
        ("## A\n```\nError: boom\n```\n", []),
    ],
)
def test_a_lesson_must_say_what_to_do_instead(text, lines):
    for data in (text.encode(), b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode().rstrip()):
        assert [finding.line for finding in found(data, "lesson")] == lines
    assert found(text.encode(), "lesson", "diary") == []


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("## 锁文件\n- 出了什么错：用了 npm\n- 为什么错：习惯\n", 1),
        ("## Lock\n### Summary\nnpm\n### Error\nbroke\n### Context\nCI\n", 1),
        ("## Lock\n### Summary\nnpm\n### Error\nbroke\n### Context\nCI\n### Suggested Fix\npnpm\n", 0),
        ("## Lock\n**What happened:** npm\n\n**What to do differently:**\n- pnpm\n", 0),
        ("Lock\n----\nMistake: npm\nFix: pnpm\n\nPort\n----\nMistake: took 80\n", 1),
    ],
    ids=range(5),
)
def test_a_lesson_is_judged_whole(text, count):
    assert len(list(review(document(text, "lessons")))) == count
