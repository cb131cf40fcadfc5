"""The diffs that `fix --accept --dry-run`, `review` and the page show."""

from difflib import unified_diff

from hypothesis import given
from hypothesis import strategies as st

from memwatchd.cli.diffs import lines_around, masked_lines, render_patch, unified_lines

PASSWORD = "Xk29vq7LmPz41"
LINES = st.lists(st.sampled_from(["", "- one", "+ two", "@@ -1 +1 @@", "三", *"abcdefgh"]), max_size=30)


def as_file(lines, end="\n"):
    return "".join(line + end for line in lines).encode()


@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_with_no_secret_it_is_an_ordinary_unified_diff(old, new, end):
    expected = list(unified_diff(old, new, "a.md", "a.md", n=2, lineterm=""))
    assert unified_lines("a.md", as_file(old, end), as_file(new, end)) == expected


def test_a_secret_is_masked_however_far_away_its_label_is():
    table = ["| host | password |", "|---|---|", *(f"| host{n} | {PASSWORD}{n} |" for n in range(90))]
    diff = unified_lines("a.md", as_file(table), as_file([*table, f"| last | {PASSWORD}x |"]))
    assert diff[-2:] == [" | host89 | [redacted] |", "+| last | [redacted] |"]
    assert lines_around(masked_lines(as_file(table)), 92)[-1] == (92, "| host89 | [redacted] |")


def test_a_secret_on_one_side_is_masked_on_both():
    diff = unified_lines("a.md", as_file([f"password: {PASSWORD}"]), as_file([f"it was {PASSWORD}"]))
    assert diff[-2:] == ["-password: [redacted]", "+it was [redacted]"]


def test_a_harmless_table_is_shown_though_git_left_out_its_header():
    patch = [b"@@ -70,1 +70,2 @@", b" | web | 8080 |", b"+- A note.", b"\\ No newline"]
    shown = [line.sign + line.text for line in render_patch(patch)]
    assert shown == ["@@ -70 +70,2 @@", " | web | 8080 |", "+- A note."]
