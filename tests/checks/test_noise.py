"""Unmarked automation, and what people repeat on purpose."""

import pytest
from support import document

from memwatchd.checks import describe_finding, review
from memwatchd.memory.plan import RepairOptions, make_plan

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
    assert make_plan("a.md", data, RepairOptions([marker], ())).after.split() == diary("").split()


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
        "- 2{n}/2{n} requirements delivered, in {n} plans across 3 phases",
        "Run the tests before you commit anything.",
        "> 10:0{n} the monitor said that all is well",
        "- 2026-03-0{n} 10:00 talked about {topic} with the team",
    ],
)
def test_what_people_repeat_is_not_noise(block):
    assert found(diary(block), "noise") == []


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
