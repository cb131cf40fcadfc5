"""Verdicts, `remember`, `prune` and merges, used together, hide and misplace nothing that is true."""

import pytest
from test_verdicts import MARK, briefed, judge

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.merge.additions import join_additions
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.prune import prune
from memwatchd.notes.remember import Note, store_note


@pytest.mark.parametrize("verdict", [("replace", "stays anew"), ("keep",)])
def test_a_batch_does_not_retire_what_it_keeps_or_corrects(box, verdict):
    box.write("MEMORY.md", "**Left:**\n- one\n- stays\n")
    assert "refused" in judge(box, ("section", "one", "retire", "shipped"), ("entry", "stays", *verdict))
    assert "stays" in briefed(box)


@pytest.mark.parametrize("word", ["a", "b", "c", "d"])
def test_a_file_and_its_first_entry_are_judged_in_one_batch(box, word):
    box.write("MEMORY.md", f"gone {word}\n\n- gone too\n")
    results = judge(box, ("entry", "gone", "replace", "fresh"), ("file", "gone", "retire", "shipped"))
    assert sorted(results) == ["replaced", "retired"]
    assert ("gone" in briefed(box), "fresh" in briefed(box)) == (False, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("MEMORY.md", f"**Never do:**\n- push\n\n{MARK} On Heroku.\n\n{MARK} On Fly.\n\n- use tabs\n"),
        ("mistakes.md", "## A\n- Fix: a\n\n## [replaced by #aa] B\n- Fix: b\n\n### Details\nOf B.\n"),
    ],
)
def test_prune_puts_no_text_under_another_title(box, name, text):
    box.write(name, f"- {MARK} gone\n{text}")
    with open_notebook(find_app_dirs(), box.load()) as book:
        list(prune(book, "0"))
    assert box.read(name) == text.replace(f"{MARK} On Heroku.\n", "")


@pytest.mark.parametrize(
    "last", ["## Old (superseded)\n- gone\n### More\n- gone too", f"{MARK} **Left:**\n- gone\n"]
)
def test_a_new_note_goes_above_a_last_section_that_is_retired(box, last):
    box.write("notes.md", f"# Notes\n\n- stays\n\n{last}")
    store_note(find_app_dirs(), box.load(), Note("fresh"))
    assert [word in briefed(box) for word in ("stays", "fresh", "gone")] == [True, True, False]


def test_a_superseded_entry_can_be_remembered_anew(box):
    box.write("notes.md", "## Old (superseded)\n- We use Redis.\n")
    stored = [store_note(find_app_dirs(), box.load(), Note("We use Redis.")) for _ in range(2)]
    assert [each.is_new for each in stored] == [True, False]
    assert "Redis" in briefed(box)


def test_a_new_handoff_entry_does_not_take_in_the_code_below_the_title(box):
    start = "# Handoff\n\n```\nbranch: main\n```\n\n"
    box.write("HANDOFF.md", f"{start}## Next\n- Ship\n")
    store_note(find_app_dirs(), box.load(), Note("fresh", kind="handoff"))
    assert box.read("HANDOFF.md").startswith(f"{start}- [")


def test_a_merge_keeps_one_branchs_entry_above_the_others_mark():
    mark, entry = f"> {MARK}\n\n".encode(), b"- fresh\n"
    for sides in ((mark, entry), (entry, mark)):
        assert join_additions(b"## Next\n\n", *sides, b"- old\n") == entry + mark
