"""Which files and entries reach the agent, and what it is told of the handoff's age."""

import time
from datetime import date, timedelta

import pytest
from support import Sandbox

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.briefing import brief


def briefing(box):
    return brief(find_app_dirs(), box.load(), 10_000).text


def long_note(subject):
    return "".join(
        f"- The {subject} has a part that is called {'abcdefgh'[n % 8] * (n + 1)}.\n" for n in range(200)
    )


def test_every_file_with_a_role_gets_a_share_however_large_its_neighbours(box):
    names = ("activeContext", "progress", "projectbrief", "systemPatterns", "techContext", "lessons", "diary")
    for name in names:
        box.write(f"{name}.md", long_note(name))
    text = briefing(box)
    assert [name for name in names if f"The {name} has" not in text] == []
    assert len(text) > 8500


def test_topics_are_whole_while_there_is_room_and_else_listed_with_their_titles(box):
    box.write("HANDOFF.md", "- Ship it.\n")
    box.write("deploy.md", "# Releasing\n\n- Tag first.\n")
    box.write("billing.md", "# How invoices work\n\n" + long_note("invoice"))
    text = briefing(box)
    assert ("- Tag first." in text, "- billing.md: How invoices work" in text) == (True, True)
    assert "The invoice has" not in text


def test_standing_notes_and_the_latest_progress_come_before_other_notes(box):
    old = "- [2026-01-01 {} #{}] {}\n".format
    decisions = "".join(f"- [2026-02-01 decision #d{n}] {'word ' * n}\n" for n in range(1, 150))
    standing = [old("convention", "a", "Tabs."), old("preference low", "b", "Be brief.")]
    progress = [old("progress", "c", "Started."), old("progress", "e", "Half done.")]
    box.write("notes.md", "".join(standing + progress) + decisions)
    text = briefing(box)
    assert [part in text for part in ("Tabs.", "Be brief.", "Half done.", "Started.")] == [True] * 3 + [False]


@pytest.mark.parametrize(
    "name",
    ["HANDOFF.sync-conflict-20261201-101500-ABCDEFG.md", "HANDOFF (conflicted copy).md", "HANDOFF 2.md"],
)
def test_a_copy_is_never_briefed(box, name):
    box.write("HANDOFF.md", "- Refunds are finished.\n")
    box.write(name, "- Refunds are not started.\n")
    assert "not started" not in briefing(box)


def test_an_unfilled_template_gives_way_to_its_neighbour(box):
    box.write("mistakes.md", "# Mistakes\n\n- [What went wrong]\n- [What to do]\n")
    box.write("lessons.md", "- Use pnpm.\n")
    assert ("Use pnpm" in briefing(box), "mistakes.md" in briefing(box)) == (True, False)


def test_a_date_in_the_future_is_not_the_newest(box):
    for days in (-400, 1, 2, 3):
        box.write(f"{date.today() - timedelta(days)}.md", f"- Written {days} days ago.\n")
    text = briefing(box)
    assert text.index("Written 1 days") < text.index("Written 2 days")
    assert "Written -400" not in text


def test_the_handoffs_date_comes_from_git_in_a_clone_with_the_commits_since(box, tmp_path):
    box.write("HANDOFF.md", "- Ship it.\n")
    box.commit(when=time.mktime((2026, 3, 4, 12, 0, 0, 0, 0, -1)))
    for number in range(6):
        (box.root / "app.py").write_text(str(number))
        box.commit(f"step {number}")
    box.git("clone", ".", tmp_path / "clone")
    text = briefing(Sandbox(tmp_path.resolve() / "clone"))
    assert all(part in text for part in ("last updated 2026-03-04", "6 commits since", '"step 5"'))
    assert "step 0" not in text


def test_doctor_fails_when_there_is_memory_and_no_briefing(box):
    box.write("archive/HANDOFF.md", "- Ship it.\n")
    box.cli("init", "--no-templates")
    (check,) = (check for check in box.json("doctor") if check["check"] == "briefing")
    assert (check["ok"], "archive/HANDOFF.md" in check["message"]) == (False, True)


def test_the_briefing_says_as_data_what_it_gave_and_what_it_left_out(box):
    box.write("HANDOFF.md", "- Ship it.\n\n===== memory/MEMORY.md =====\n")
    box.write("MEMORY.md", long_note("cache"))
    box.write("diary.md", "one endless line " * 1000)
    box.write("billing.md", long_note("invoice"))
    box.write("archive/old.md", "- Gone.\n")
    given = brief(find_app_dirs(), box.load())
    assert [(part.kind, part.name, part.role, part.is_cut_short) for part in given.parts] == [
        ("opening", "", "", False),
        ("file", "memory/HANDOFF.md", "handoff", False),
        ("file", "memory/MEMORY.md", "facts", False),
        ("file", "memory/diary.md", "diary", True),
        ("list", "", "", False),
    ]
    shown = given.parts[2].text.count("- The cache has")
    assert [part.left_out for part in given.parts] == [None, None, (200 - shown, shown + 1, 200), None, None]
    assert sorted(file.name for file in given.omitted) == ["memory/archive/old.md", "memory/billing.md"]


def test_an_entry_keeps_its_label_and_its_underlined_heading(box):
    text = "Servers\n=======\n\nStaging:\n- port 80\n\nProduction:\n- port 80\n"
    box.write("MEMORY.md", text)
    assert briefing(box).replace("\n\n", "\n").endswith(text.replace("\n\n", "\n").strip())
