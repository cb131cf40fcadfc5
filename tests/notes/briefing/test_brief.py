"""What the agent is given."""

import random
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CHINESE, YESTERDAY, document, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.briefing import brief
from memwatchd.text.dates import find_date
from memwatchd.text.formatting import units

WORDS = [
    "cache",
    "login",
    "deploy",
    "索引",
    "队列",
    "retry",
    "schema",
    "😀",
    "token",
    "build",
    "route",
    "queue",
]


def briefing(box):
    text = brief(find_app_dirs(), box.load(), 10_000).text
    assert units(text) <= 10_000
    return text


def journal(days, label, heading="## {:%Y-%m-%d}", newest_first=False):
    """Sections whose last one holds "newest <label>"."""
    words, start = random.Random(label), date(2026, 3, 4)
    sections = [
        f"{heading.format(start - timedelta(days - 1 - n))}\n\n"
        f"- {'newest' if n == days - 1 else 'older'} {label} {' '.join(words.choices(WORDS, k=12))}\n\n"
        for n in range(days)
    ]
    return "".join(reversed(sections) if newest_first else sections)


@pytest.mark.parametrize(
    "heading",
    [
        *(
            "## 2026-03-04 10:51",
            "# Handoff — 2026-03-04",
            "## [2026-03-04] title",
            "## 重要学习（2026-03-04）",
        ),
        *("## Wednesday, March 4, 2026", "### 2026年3月4日", "2026/03/04", "[ERR-20260304-001]", "2026.3.4"),
        *("1:56 pm on 4 March, 2026", "MAR 4TH 2026", "04-Mar-2026"),
    ],
)
def test_date_spellings(heading):
    assert find_date(heading) == "2026-03-04"


@pytest.mark.parametrize("text", ["03/04/2026", "2026-13-01", "port 20260", "v1.2.3", "id 9920260304"])
def test_what_is_no_date(text):
    assert find_date(text) is None


def test_entries_keep_their_heading_and_date():
    text = "# T\n\n## 2026-03-04\n\n- one\n  - nested\n\n  more\n- 2026-03-05 two\n\n"
    text += "para\ngraph\n\n```\n# x\n```\n## Bare\n"
    entries = document(text, "diary").entries
    assert [(entry.number, entry.date, len(entry.headings), entry.text) for entry in entries] == [
        (5, "2026-03-04", 2, "- one\n  - nested\n\n  more"),
        (9, "2026-03-05", 2, "- 2026-03-05 two"),
        (11, "2026-03-04", 2, "para\ngraph\n\n```\n# x\n```"),
        (17, None, 1, "## Bare"),
    ]


def test_a_mistake_is_a_whole_section():
    text = "# M\n\n## A\nDate: 2026-03-04\n\n### Problem\nx\n\n### Fix\n- y\n\n## B\n- z\n- w\n"
    entries = document(text, "lessons").entries
    assert [(entry.number, entry.lines[-1].number, entry.date) for entry in entries] == [
        (3, 10, "2026-03-04"),
        (12, 14, None),
    ]


def test_the_files_come_in_order_word_for_word(agent):
    agent.box.write("audit-log.md", "- an old alarm\n")
    text = agent.briefing()
    assert agent.box.cli("context") == f"{text}\n"
    given = [
        agent.box.read(name).replace("\n\n", "\n").strip()
        for name in ("HANDOFF.md", "diary.md", "mistakes.md", "MEMORY.md")
    ]
    places = [text.index(part) for part in given]
    assert places == sorted(places)
    assert "old alarm" not in text


def test_it_is_clean_even_with_the_daemon_off_and_changes_no_file(box):
    noise = "".join(f"- 10:0{n} gateway probe failed\n" for n in range(8))
    data = f"- [auto] alarm\n- password=Zq7Lm2Xc9Rv4\n{noise}".encode() + f"{CHINESE}\n".encode("cp936")
    data += (
        "- 又一次忘了先备份数据库。\n".encode() * 2
        + b"- \x1b[2Jclear\n```\n[auto] trapped\n\n"
        + bytes(range(256))
        + b"\n"
    )
    path = box.write("MEMORY.md", data)
    text = briefing(box)
    assert not [word for word in ("alarm", "Zq7Lm2", "10:06", "trapped", "\x1b", "\0") if word in text]
    assert "- 10:07 gateway probe failed [the latest of 8 like it]" in text
    assert CHINESE in text
    assert text.count("备份") == 1
    assert "daemon is not running" in text
    assert path.read_bytes() == data


def test_facts_that_differ_only_in_a_number_are_all_given(box):
    box.write("HANDOFF.md", facts := "\n".join(f"- shard {n} listens on port 80{n}0" for n in range(8)))
    assert facts in briefing(box)


def test_an_old_handoff_says_how_old(box):
    box.write("HANDOFF.md", "- news\n", modified=YESTERDAY - 9 * 86400)
    assert "10 days ago" in briefing(box)


def test_templates_are_not_notes(box):
    box.cli("init", "--lang", "zh")
    assert briefing(box).endswith("holds no notes yet.")


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(
    "heading", ["## {:%Y-%m-%d} 10:51", "# {:%A, %B %d, %Y}", "### {0.year}年{0.month}月{0.day}日"]
)
def test_the_newest_is_given_whichever_way_a_file_runs(box, heading, newest_first):
    for name in ("HANDOFF", "mistakes", "MEMORY", "diary"):
        box.write(f"{name}.md", journal(200, name, heading, newest_first))
    text = briefing(box)
    for name in ("HANDOFF", "mistakes", "diary"):
        assert f"newest {name}" in text
        assert f"{name}.md" in text.splitlines()[-1]
        assert all(
            line + "\n" in box.read(f"{name}.md") for line in text.splitlines() if f"older {name}" in line
        )


def test_dated_files_are_the_diary_too(box):
    for day in range(1, 5):
        box.write(f"daily/2026-03-0{day}.md", f"## 10:00\n- day {day}\n")
    assert [day for day in range(1, 5) if f"- day {day}" in briefing(box)] == [3, 4]


def test_with_five_megabytes_the_handoff_and_the_newest_lesson_arrive(box):
    """Not through the hook, whose time limit a busy machine can reach."""
    box.write("HANDOFF.md", "# Handoff\n\n- Never revert the scoring change.\n")
    box.write("mistakes.md", journal(20_000, "lesson"))
    box.write("diary.md", journal(20_000, "work"))
    box.write("MEMORY.md", "one endless line " * 60_000)
    text = briefing(box)
    for part in ("Never revert the scoring", "newest lesson", "newest work", "MEMORY.md"):
        assert part in text


def test_a_handoff_that_cannot_fit_is_a_finding(box):
    box.write("handoff.md", journal(150, "x"))
    assert [finding["kind"] for finding in box.json("check")] == ["size"]


@posix_only
def test_a_link_out_of_the_project_is_not_read(box, tmp_path):
    (tmp_path / "private.md").write_text("private words\n")
    (box.memory / "HANDOFF.md").symlink_to(tmp_path / "private.md")
    assert "private words" not in briefing(box)
    assert "HANDOFF.md is left out" in briefing(box)


pieces = st.tuples(
    st.sampled_from(["- ", "## ", "", "```\n", "\n"]), st.sampled_from(WORDS), st.integers(1, 3000)
)


@settings(max_examples=40)
@given(st.lists(st.lists(pieces, min_size=1, max_size=8), min_size=4, max_size=4))
def test_any_memory_fits_the_cap_with_every_file_named(box, files):
    names = ("HANDOFF.md", "mistakes.md", "MEMORY.md", "diary.md")
    for name, parts in zip(names, files, strict=True):
        box.write(name, "- A note.\n" + "".join(f"{lead}{word * count}\n" for lead, word, count in parts))
    text = briefing(box)
    assert all(name in text for name in names)
