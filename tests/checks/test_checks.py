"""Noise, unfinished lessons and lost text, as pure functions."""

import textwrap

import pytest
from support import document

from memwatchd.checks import describe_finding, review
from memwatchd.memory.overlap import loses_most
from memwatchd.memory.plan import Rules, make_plan

TOPICS = ["login", "cache", "deploy", "schema", "billing", "search", "export", "upload"]


def diary(block):
    """Eight days of real notes, each followed by `block` with that day's numbers in it."""
    days = (
        f"## On {topic}\n\n- Reworked the {topic} code.\n\n{block.format(n=n + 1, day=day, topic=topic)}\n\n"
        for n, (topic, day) in enumerate(zip(TOPICS, ["Mon", "Tue", "Wed", "Thu"] * 2, strict=True))
    )
    return "".join(days).encode()


def found(data, kind, role="lessons"):
    return [finding for finding in review(document(data, role)) if finding.kind == kind]


@pytest.mark.parametrize(
    ("block", "marker"),
    [
        ("- 2026-03-0{n} 10:0{n} gateway probe failed, retry {n}", "gateway probe failed, retry"),
        ("{day} Mar {n} 10:00:0{n} 2026 [monitor] disk {n}%", "[monitor]"),
        ("- 2026-03-0{n} 03:00 磁盘使用率 9{n}%，请尽快清理日志", "请尽快清理日志"),
        ("- Nightly backup finished in {n}4 seconds", "Nightly backup finished in"),
        ("## 2026-03-0{n} 10:00 Health report\n- cpu: {n}%\n- disk: 9{n}%", "Health report"),
        ("HEARTBEAT_OK\n" * 5, "HEARTBEAT_OK"),
    ],
)
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_noise_comes_with_a_marker_that_moves_it_and_nothing_else(block, marker, end):
    data = diary(block).replace(b"\n", end)
    (finding,) = found(data, "noise")
    assert (finding.line, finding.quote) == (5, f'"{marker}"')
    assert marker not in describe_finding(finding, quoting=False)
    assert make_plan("a.md", data, Rules([marker], ())).after.split() == diary("").split()


def test_no_marker_is_offered_that_would_take_a_note():
    data = diary("- 10:0{n} gateway probe failed") + b"The gateway probe failed because of DNS.\n"
    (finding,) = found(data, "noise")
    assert (finding.quote, "[auto]" in describe_finding(finding)) == ("", True)


@pytest.mark.parametrize(
    "block",
    [
        "| 2026-03-0{n} 10:00 | backup finished without errors | {n} |",
        "- [ ] Review chapter {n} of the guide before 10:00",
        "```\n10:0{n} INFO server started on port 80{n}\n```",
        "**Logged**: 2026-03-0{n}T10:00:00Z\n**Priority**: high\n**Last updated**: 2026-03-0{n} 10:00",
        "### Metadata\n- Source: conversation\n- Times seen: {n}",
        "### 2026-03-0{n}\n- Status: done",
        "- Bump the parser library from 1.{n}.0 to 1.{n}.1 (#10{n})",
        "- [`{n}a2b3c4d5e`](https://example.com/{n}) deps: update V8 to 1{n}.2 for the runtime",
        '<a href="#v{n}">part {n} of the long guide</a>\n' * 5,
        "See section {n} of the language specification.",
        "Run the tests before you commit anything.",
        "> 10:0{n} the monitor said that all is well",
        "- 2026-03-0{n} 10:00 talked about {topic} with the team",
    ],
)
def test_what_people_repeat_is_not_noise(block):
    assert found(diary(block), "noise") == []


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


NOTES = "".join(
    f"- The {topic} service is owned by team {n} and ships on its own.\n" for n, topic in enumerate(TOPICS)
)


@pytest.mark.parametrize(
    ("after", "lost"),
    [
        ("", True),
        ("- one new line\n", True),
        (NOTES[:60], True),
        (NOTES[120:], False),
        (textwrap.fill(NOTES, 30), False),
        (NOTES.replace("- ", "* ").replace("\n", "\r\n"), False),
        ("".join(reversed(NOTES.splitlines(keepends=True))), False),
    ],
    ids=range(7),
)
def test_losing_most_of_the_text_is_not_editing_it(after, lost):
    assert loses_most(NOTES.encode(), after.encode()) == lost


@pytest.mark.parametrize(
    "piece",
    [
        *(
            "sk-",
            "-sk-a",
            "eyJ-",
            "password:",
            "password=a1",
            "key=",
            "://a:",
            "://a:b@",
            "bearer ",
            "密码是",
        ),
        *(
            "PRIVATE KEY----- ",
            "BEGIN PRIVATE KEY-----Aa: ",
            "1",
            "1.",
            "1a",
            "a",
            "10:00 ",
            " ",
            "*",
            "](",
            "Ã©",
        ),
        *("Mistake: x\n", "10:00 a b c\n", "# 10:00 a b\n- x y 1\n", "\n", "```\n", "a|b\n"),
    ],
)
@pytest.mark.timeout(60)
def test_hostile_text_is_reviewed(piece):
    # Any quadratic pattern would run past the time limit.
    data = (piece * (250_000 // len(piece.encode()))).encode() + b"\n\npassword=Zq7Lm2Xc9Rv4\n"
    plan = make_plan("mistakes.md", data, Rules(["[auto]"], ["cp936"], snapshot=data[1:]))
    assert found(plan.after, "secret")[-1].line == plan.after.count(b"\n")


@pytest.mark.parametrize(
    "text",
    [
        "".join(
            f"**Latest change to the map** (2026-12-10 1{n}:05):\n- {'abcde'[n] * 9}\n\n" for n in range(5)
        ),
        "".join(
            f"## [LRN-0{n}] fix\n\n**Logged**: 2026-03-17 1{n}:55\n\n### Summary\n{'abcde'[n] * 9}\n"
            for n in range(5)
        ),
        "".join(f"- Built {'abcde'[n] * 9}\n- Commit: `28114f{n}` at 10:1{n} GMT\n" for n in range(5)),
    ],
    ids=["a bold label", "a record's header", "a field"],
)
def test_a_label_over_different_content_is_not_noise(text):
    assert list(review(document(text))) == []


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("## 锁文件\n- 出了什么错：用了 npm\n- 为什么错：习惯\n", 1),
        ("## Lock\n### Summary\nnpm\n### Error\nbroke\n### Context\nCI\n", 1),
        ("## Lock\n### Summary\nnpm\n### Error\nbroke\n### Context\nCI\n### Suggested Fix\npnpm\n", 0),
        ("## Lock\n**What happened:** npm\n\n**What to do differently:**\n- pnpm\n", 0),
    ],
    ids=range(4),
)
def test_a_lesson_is_judged_whole(text, count):
    assert len(list(review(document(text, "lessons")))) == count
