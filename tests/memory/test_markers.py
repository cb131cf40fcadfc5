import pytest

from memwatchd.memory.plan import RepairOptions, make_plan
from memwatchd.project.settings import Settings

DEFAULTS = Settings().markers


def plan(text, markers=DEFAULTS, **rules):
    return make_plan("notes.md", text.encode(), RepairOptions(markers, (), **rules))


@pytest.mark.parametrize(
    "line",
    [
        "[auto] backup done",
        "- [AUTO] backup done",
        "  * [Auto-Fix] lint",
        "12. [automated] sync",
        "- [ ] [auto] rotate keys",
        "+ [自动巡检] 磁盘正常",
        "[自动]磁盘正常",
        "1、[自动] 磁盘正常",
        "[2026-03-04 10:00:00] [AUTO-FIX] restarted",
        "[2026-03-04][INFO][auto] restarted",
        "2026-03-04T10:00:00.123+08:00 [auto] ok",
        "2026-03-04 10:00:00,123 | WARNING | [auto] ok",
        "- **2026-03-04 10:00** [auto] ok",
        "- (10:00) [auto] ok",
        "Wed Mar  4 10:00:00 UTC 2026 [auto] ok",
        "2026/03/04 周三 10:00:00.12 [auto] ok",
        "Wed 03/04/2026 10:00 AM [auto] ok",
        "2026年3月4日 10时30分 [自动] 正常",
        "1772618400 [auto] ok",
        "INFO:root:[auto] ok",
        "✅ [auto] deployed",
        "[auto]: restarted",
        "\ufeff[auto] appended with a BOM",
        "10:00 backup done [auto]",
        "INFO backup of `db` done [auto]  ",
        "- [auto] see [the run](https://example.com/1) | ok",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_tag_counts_at_the_start_or_the_end(line, end):
    result = plan(f"above{end}{end}{line}{end}{end}below{end}")
    assert result.moved_text == [line.encode()]
    assert result.after == f"above{end}{end}{end}below{end}".encode()


@pytest.mark.parametrize(
    "text",
    [
        "The [auto] tag marks script output.",
        "- 带 [自动] 的行会被移走",
        "- 3 [auto] lines were moved",
        "May [auto] lines stay?",
        "2026-03-04 cut [auto] noise by half",
        '- "[auto]" lines are moved',
        "- **[auto]** is our tag",
        "[AUTO_ROUTE] is a setting",
        "[automatic] is no marker",
        "`[auto] x` is an example",
        "write ``a ` [auto]``",
        "\\[auto] is escaped",
        "escaped \\[auto]",
        "[auto](https://example.com) is a link",
        "[[auto]] is a wiki link",
        "see [docs][auto]\n\n[auto]: https://example.com",
        "> [auto] quoted",
        "- > quoted [auto]",
        "| [auto] | tag |",
        "tag | meaning\n--- | ---\n[auto] | script",
        "```\n[auto] fenced\n\n[auto] still\n```",
        "~~~~\n~~~\n[auto] fenced\n~~~~",
        "- item\n  ```sh\n  [auto] fenced\n  ```",
        "- ```\n  [auto] fenced\n  ```",
        "Example:\n\n    [auto] indented code",
        "---\ntags: [auto]\n---\ntext",
        "\ufeff---\r\ntags: [auto]\r\n---\r\ntext",
    ],
)
def test_writing_about_a_tag_stays(text):
    assert plan(text + "\n").steps == []


@pytest.mark.parametrize(
    ("marker", "line", "moves"),
    [
        ("health check passed", "At noon the Health Check PASSED again", True),
        ("health check passed", "it prints `health check passed`", False),
        ("heartbeat", "see https://example.com/heartbeat and [heartbeat](a.md)", False),
        ("a.*b", "a to b", False),
        ("a.*b", "literally a.*b here", True),
        ("[авто]", "- [АВТО] готово", True),
        ("prüfung", "PRÜFUNG bestanden", True),
    ],
)
def test_other_markers_are_plain_text_anywhere(marker, line, moves):
    assert bool(plan(line + "\n", [marker]).moved_text) == moves


def test_an_item_takes_its_indented_lines():
    result = plan("- mine\n  - [auto] job\n    detail\n\n    more\n  - sibling\n- [auto] last\n\nmine too\n")
    assert result.after == b"- mine\n  - sibling\n\nmine too\n"
    assert result.moved_text == [b"  - [auto] job", b"    detail", b"", b"    more", b"- [auto] last"]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("## [auto] report\ncpu 3%\ndisk 9%\n\nmine\n", "\nmine\n"),
        ("## [auto] report\n\ncpu 3%\n\nmine\n", "\nmine\n"),
        ("## [auto] report\ncpu 3%\n### Mine\ntext\n", "### Mine\ntext\n"),
        ("## [auto] report\n\n## Mine\n", "\n## Mine\n"),
        ("## [auto] report\n```\n# a\n\nb\n```\n\nmine\n", "\nmine\n"),
    ],
)
def test_a_heading_takes_its_block(text, left):
    assert plan(text).after == left.encode()


def test_a_block_that_may_still_grow_waits_but_the_others_go():
    result = plan("[auto] one\n## [auto] report\ncpu 3%\n", quiet=False)
    assert (result.moved_text, result.held_back) == ([b"[auto] one"], True)


def test_indented_lines_follow_an_item_that_has_just_gone():
    first = plan("- mine\n- [auto] job\n")
    second = plan("- mine\n  detail\n", pending_item=first.pending_item)
    third = plan("- mine\n  more\n- also mine\n", pending_item=second.pending_item)
    assert (second.moved_text, third.moved_text, third.pending_item) == ([b"  detail"], [b"  more"], None)


def test_a_script_line_right_under_a_table_or_quote_counts():
    assert plan("a | b\n--|--\n1 | 2\n[auto] x\n> quote\n[auto] y\n").moved_text == [b"[auto] x", b"[auto] y"]


def test_the_bom_stays_when_the_first_line_goes():
    assert plan("\ufeff[auto] x\nmine").after == "\ufeffmine".encode()


def test_marked_lines_inside_a_fence_that_never_closes_are_reported():
    result = plan("[auto] before\n```\ncode\n[auto] after\n")
    assert result.moved_text == [b"[auto] before"]
    assert [(report.line, report.kind) for report in result.reports_after()] == [(1, "marker")]


@pytest.mark.parametrize(
    "piece", ["[", "[a](", "`", "` ``", "[]", "1.", "10:", "- ", "|", "-|", "*", "[a]: "]
)
def test_a_hostile_long_line_is_planned(piece):
    # Any quadratic pattern would take many minutes here.
    line = piece * (400_000 // len(piece))
    assert plan(f"a|b\n{line}x` [auto] x\n\n[auto] real\n").moved_text == [b"[auto] real"]
