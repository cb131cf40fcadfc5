"""The three properties that carry the product, and the way back."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from memwatchd.memory.plan import RepairOptions, make_plan
from memwatchd.text.edits import apply, restore, reverse

RULES = RepairOptions(["[auto]"], ["cp936"])
NOTES = [
    *("", "# Title", "## 2026-03-04", "- an item", "  - nested", "    indented", "plain text", "> quote"),
    *(
        "```",
        "---",
        "| a | b |",
        "a | b",
        "--|--",
        "the [auto] tag",
        "`[auto]`",
        "café déjà vu",
        "缓存已经改好了",
    ),
]
MARKED = [
    "[auto] ran",
    "- [auto] ran",
    "  - [auto] nested",
    "    [auto] deep",
    "## [auto] report",
    "done [auto]",
]
FOREIGN = ["- 明天上线前不要改数据库配置。", "- [auto] 健康检查已经通过，磁盘正常。"]

ends = st.sampled_from(["\n", "\r\n"])
notes = st.builds(lambda line, end: (line + end, "utf-8"), st.sampled_from(NOTES), ends)
marked = st.builds(lambda line, end: (line + end, "utf-8"), st.sampled_from(MARKED), ends)
foreign = st.tuples(
    st.sampled_from([f"{line}\r\n" for line in FOREIGN]), st.sampled_from(["cp936", "utf-16-le"])
)
files = st.lists(notes | marked | foreign, max_size=14)


def encode(lines):
    return b"".join(text.encode(encoding) for text, encoding in lines)


@settings(max_examples=300)
@given(st.lists(notes, max_size=14), st.sampled_from([b"", b"\xef\xbb\xbf"]), st.booleans())
def test_a_clean_file_stays_byte_identical(lines, bom, cut):
    data = bom + (encode(lines).rstrip() if cut else encode(lines))
    assert make_plan("a.md", data, RULES).steps == []


@settings(max_examples=300)
@given(files)
def test_a_second_pass_changes_nothing(lines):
    once = make_plan("a.md", encode(lines), RULES).after
    assert make_plan("a.md", once, RULES).steps == []


@settings(max_examples=300)
@given(files)
def test_every_line_survives_somewhere(lines):
    plan = make_plan("a.md", encode(lines), RULES)
    written = Counter(text.rstrip("\r\n").encode() for text, _ in lines)
    assert Counter(plan.after.splitlines() + plan.moved_text) == written


@settings(max_examples=300)
@given(files, st.sampled_from([b"", b"written since\n"]))
def test_reversing_a_plan_restores_the_bytes_and_keeps_later_appends(lines, later):
    plan = make_plan("a.md", encode(lines), RULES)
    data = plan.after + later
    for step in reversed(plan.steps):
        data, _ = apply(data, "undo", reverse(data, step.traces))
    assert data == plan.before + later


@settings(max_examples=300)
@given(st.lists(notes | marked, max_size=14), st.lists(notes, max_size=14), st.booleans())
def test_moved_lines_come_back_whatever_the_file_has_become(lines, other, cut):
    plan = make_plan("a.md", encode(lines), RULES)
    start = data = encode(other).rstrip(b"\r\n") if cut else encode(other)
    for step in reversed(plan.steps):
        data, _ = apply(data, "undo", reverse(data, step.traces))
    assert Counter(filter(None, data.splitlines())) == Counter(
        filter(None, start.splitlines() + plan.moved_text)
    )


@given(st.lists(notes), st.lists(notes))
def test_restoring_a_saved_version_keeps_both(saved, current):
    result = restore(encode(saved), encode(current))
    remaining = iter(result.splitlines(keepends=True))
    assert all(line in remaining for line in encode(saved).splitlines(keepends=True))  # In their order.
    assert set(encode(current).splitlines()) - {b""} <= set(result.splitlines())
