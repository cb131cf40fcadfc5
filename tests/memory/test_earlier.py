"""A person's lines stay, whatever a script writes beside them."""

import pytest

from memwatchd.memory.plan import RepairOptions, make_plan


def after(data, earlier="", markers=("[auto]", "[自动]")):
    return make_plan("a.md", data.encode(), RepairOptions(markers, (), earlier.encode())).after.decode()


@pytest.mark.parametrize(
    "line",
    [
        "- The margin must stay [auto]",
        "## Why scaling is [auto]",
        "- 空调模式必须设为[自动]",
        "- 2026-03-04 We set the mode to [auto]",
        "- Error handling stays [auto]",
        "Warning: never choose [auto]",
        "- 16:9 needs a width of [auto]",
        "- From 10:30 the mode is [auto]",
    ],
)
def test_a_tag_that_ends_a_sentence_is_not_a_marker(line):
    assert after(f"{line}\n") == f"{line}\n"


@pytest.mark.parametrize(
    "opening",
    [
        "10:30",
        "- 2026-03-04 10:30:00",
        "2026-03-04T10:30:00Z",
        "[10:30:01]",
        "INFO",
        "[warn]",
        "error:",
        "9时05分",
    ],
)
def test_a_tag_that_ends_a_log_line_is(opening):
    assert after(f"{opening} backup finished [auto]\n") == ""


@pytest.mark.parametrize(
    ("mine", "now", "left"),
    [
        ("- mine\n", "## [auto] ok\n\n- mine\n", "\n- mine\n"),
        ("- mine\r\n", "## [auto] ok\r\n- its own\r\n- mine\r\n", "- mine\r\n"),
        ("- a\n  - detail\n", "- a\n- [auto] ok\n  - detail\n", "- a\n  - detail\n"),
        ("- done\n", "- done\n\n## [auto] ok\n- done\n", "- done\n\n"),
        ("## [auto] ok\n- its own\n", "## [auto] ok\n- its own\n", ""),
    ],
    ids=["under a heading", "after its body", "indented", "an equal line", "a new marker"],
)
def test_a_line_that_was_there_first_stays(mine, now, left):
    assert after(now, mine) == left


def test_a_line_that_a_script_has_appended_to_stays_for_good(box):
    box.settings('markers = ["health check"]')
    box.write("MEMORY.md", "- Keep the tenant id.")
    box.visit("MEMORY.md")
    box.write("MEMORY.md", "- Keep the tenant id.health check ok\nhealth check ok\n")
    for _ in range(2):
        box.visit("MEMORY.md")
        assert box.read("MEMORY.md") == "- Keep the tenant id.health check ok\n"
    assert "tenant id" in box.cli("context")


def test_a_line_written_while_a_repair_waits_stays_too(box):
    box.commit()
    (box.root / ".git/MERGE_HEAD").touch()
    for text in ("- [auto] a\n\n- mine\n", "- [auto] a\n\n## [auto] b\n- mine\n", "## [auto] b\n- mine\n"):
        box.write("diary.md", text)
        assert box.visit("diary.md", "watch").busy
    (box.root / ".git/MERGE_HEAD").unlink()
    box.visit("diary.md")
    assert box.read("diary.md") == "- mine\n"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_nothing_in_a_conflict_moves(end):
    conflict = "<<<<<<< ours\n## [auto] release\n- built\n=======\n- mine\n- [auto] x\n>>>>>>> theirs\n"
    conflict = conflict.replace("\n", end)
    assert after(f"## [auto] above{end}{conflict}- [auto] below{end}") == conflict
    assert after(f"## [auto] above{end}>>>>>>> theirs{end}") == f">>>>>>> theirs{end}"
