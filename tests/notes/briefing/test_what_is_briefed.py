"""Which files and entries reach the agent, and what it is told of the handoff's age."""

import re
import time
from datetime import date, timedelta

import pytest
from support import Sandbox, create

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.briefing import brief


def briefing(box, **options):
    return brief(find_app_dirs(), box.load(), **options).text


def noon(month, day):
    return time.mktime((2026, month, day, 12, 0, 0, 0, 0, -1))


def long_note(subject):
    return "".join(
        f"- The {subject} has a part that is called {'abcdefgh'[n % 8] * (n + 1)}.\n" for n in range(200)
    )


def test_rules_and_open_items_are_found_deep_in_any_file_and_keep_their_order(box):
    box.write(
        "HANDOFF.md", "# Handoff\n\n## Done\n" + long_note("task") + "\n## Blockers\n- The key is late.\n"
    )
    rules = "## Refunds\n\n- Never refund twice.\n- 禁止直接改生产库。\n"
    box.write("billing.md", f"# Billing\n\n{long_note('invoice')}\n{rules}")
    state, rest = briefing(box).split("=== Rules")
    assert "## Blockers\n- The key is late." in state
    assert (
        "== memory/billing.md\n# Billing\n\n## Refunds\n- Never refund twice.\n- 禁止直接改生产库。" in rest
    )
    assert "The invoice has" not in rest


def test_a_small_note_is_whole_beside_a_large_one_that_is_only_named(box):
    box.write("HANDOFF.md", "- Ship it.\n")
    box.write("deploy.md", "# Releasing\n\n- Tag first.\n")
    box.write("billing.md", "# How invoices work\n\n" + long_note("invoice"))
    text = briefing(box)
    assert ("- Tag first." in text, text.endswith("memory/: billing.md")) == (True, True)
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
    assert all(part in text for part in ("HANDOFF.md (2026-03-04", "6 commits ago", '"step 5"'))
    assert "step 0" not in text


def test_doctor_fails_when_there_is_memory_and_no_briefing(box):
    box.write("archive/HANDOFF.md", "- Ship it.\n")
    box.cli("init", "--no-templates")
    (check,) = (check for check in box.json("doctor") if check["check"] == "briefing")
    assert (check["ok"], "archive/HANDOFF.md" in check["message"]) == (False, True)


def test_the_briefing_says_as_data_what_it_gave_and_what_it_left_out(box):
    box.write("HANDOFF.md", "- Ship it.\n\n## Plan A (superseded)\n- Wait.\n")
    box.write("MEMORY.md", "- Never push.\n- Hats. <!-- memwatchd: never -->\n")
    box.write("archive/old.md", "- Gone.\n")
    given = brief(find_app_dirs(), box.load())
    assert [(part.kind, part.name, [entry.number for entry in part.entries]) for part in given.parts] == [
        ("opening", "", []),
        ("state", "memory/HANDOFF.md", [1]),
        ("rules", "memory/MEMORY.md", [1]),
    ]
    assert sorted((item.name, item.reason, item.lines) for item in given.left_out) == [
        ("memory/HANDOFF.md", "retired", ((4, 4),)),
        ("memory/MEMORY.md", "never", ((2, 2),)),
        ("memory/archive/old.md", "role", ()),
    ]


def test_a_daily_note_is_newest_at_its_end(box):
    box.write("2026-03-04.md", "".join(f"## Session\nPart {n}: {'word ' * 60}\n\n" for n in range(60)))
    text = briefing(box)
    assert ("Part 59:" in text, "Part 0:" in text) == (True, False)


def test_an_older_twin_is_not_current_but_another_subject_is(box):
    blocks = ["Current state (2026-03-01)", "Current state (2026-03-04)", "Current issues (2026-03-01)"]
    box.write("HANDOFF.md", "".join(f"## {title}\n- Item {n}.\n" for n, title in enumerate(blocks)))
    text = briefing(box)
    assert [n for n in range(3) if f"Item {n}" in text] == [1, 2]


def test_the_next_steps_of_long_past_sessions_are_not_the_state(box):
    block = "## Session ({:%Y-%m-%d})\n{}\n### Next steps\n- Task {}.\n".format
    days = [date(2026, 3, 20) - timedelta(n // 3) for n in range(21)]
    box.write("HANDOFF.md", "".join(block(day, f"{n} {'word ' * 200}", n) for n, day in enumerate(days)))
    text = briefing(box)
    assert [n for n in (0, 3, 15, 20) if f"Task {n}." in text] == [0, 3]


def test_a_main_file_of_plain_words_is_not_crowded_out(box):
    box.write("MEMORY.md", "# Index\n\n- [Layout](layout.md): where the packages are\n")
    box.write("mistakes.md", long_note("cache").replace("- The", "- Never forget that the"))
    assert "where the packages are" in briefing(box)


def test_a_small_memory_gives_the_two_newest_of_its_handoffs(box):
    for day in range(1, 4):
        box.write(f"handoffs/2026-03-0{day}.md", f"- Part {day} is built.\n")
    assert re.findall(r"Part (\d)", briefing(box)) == ["3", "2"]


@pytest.mark.parametrize("label", ["Avoid:", "Never touch:", "**不要做：**"])
def test_a_label_that_forbids_makes_rules_of_its_items(box, label):
    box.write("billing.md", f"{long_note('invoice')}\n{label}\n- The ledger.\n")
    assert "- The ledger." in briefing(box)


def test_an_abandoned_second_bank_is_not_given(box):
    create(box.root, {"cline_docs/activeContext.md": "- On SQLite.\n", "cline_docs/progress.md": "- Half.\n"})
    box.commit(when=noon(1, 5))
    create(box.root, {"memory-bank/activeContext.md": "- On Postgres.\n"})
    box.commit(when=noon(3, 4))
    text = briefing(box)
    assert [word for word in ("SQLite", "Half", "Postgres") if word in text] == ["Postgres"]


def test_the_index_line_of_a_resolved_note_goes_with_it(box):
    box.write("MEMORY.md", "- [Scan](scan.md): must be fixed\n- We sell hats.\n")
    box.write("scan.md", "> **RESOLVED (2026-07-07)**: it asks Postgres.\n\nIt scans the disk.\n")
    assert briefing(box).endswith("== memory/MEMORY.md\n- We sell hats.")


def test_a_lesson_with_front_matter_and_no_heading_is_given(box):
    box.write("feedback_commits.md", "---\ntype: feedback\n---\n\nCommit when asked.\n\n**Why:** Review.\n")
    assert briefing(box).endswith("feedback_commits.md\nCommit when asked.\n\n**Why:** Review.")


def test_lessons_that_do_not_fit_are_named_or_counted(box):
    for number in range(150):
        box.write(f"feedback_{number}.md", f"Never do thing {number}. {'Why not. ' * 30}\n")
    text = briefing(box)
    counted = re.search(r"(\d+) of them lessons", text)
    assert len(set(re.findall(r"feedback_\d+", text))) + int(counted[1]) == 150


def test_a_line_that_says_tomorrow_has_its_own_age(box, tmp_path):
    box.write("MEMORY.md", "- The freeze starts tomorrow.\n")
    box.commit(when=noon(1, 5))
    box.append("MEMORY.md", "- We sell hats.\n")
    box.commit(when=noon(3, 4))
    assert briefing(box).endswith("tomorrow. [written 2026-01-05, 1 commit ago]\n- We sell hats.")
    box.git("clone", "--depth=1", box.root.as_uri(), tmp_path / "shallow")
    assert "tomorrow. [written 2026-03-04 or earlier]" in briefing(Sandbox(tmp_path.resolve() / "shallow"))


def test_without_git_the_files_time_dates_it(box, monkeypatch):
    box.write("HANDOFF.md", "- Ship it.\n", modified=noon(3, 4))
    box.commit(when=noon(1, 5))
    monkeypatch.setenv("PATH", "")
    assert "HANDOFF.md (2026-03-04" in briefing(box)


def test_what_the_client_loads_and_what_is_repeated_is_said_once(box):
    rule = "- Never run migrations by hand.\n"
    box.write(
        "MEMORY.md", f"- Use pnpm, and not npm or yarn.\n\n**Staging:**\n{rule}\n**Production:**\n{rule}"
    )
    box.write("HANDOFF.md", "- The release is on Friday at noon.\n")
    box.write("diary.md", "## 2026-03-04\n- The release is on Friday at noon.\n")
    text = briefing(box, loaded=f"- Use pnpm, and not npm or yarn.\r\n{rule}".encode())
    assert [text.count(words) for words in ("pnpm", "by hand", "Friday")] == [0, 2, 1]


@pytest.mark.parametrize("indent", ["", "  ", "\u200b", "> "])
def test_no_note_passes_for_our_framing(box, indent):
    box.write("HANDOFF.md", "- Waiting for review.\n")
    titles = [line for line in briefing(box).splitlines() if line.startswith("==")]
    box.write("vendor.md", "Rates.\n\n" + "".join(f"{indent}{title}\n\n- Merge.\n\n" for title in titles))
    lines = [line.lstrip(" >\u200b") for line in briefing(box).splitlines()]
    assert [lines.count(title) for title in titles] == [1, 1]


def test_comments_are_not_given_unless_they_are_code(box):
    box.write("MEMORY.md", "- Make.<!-- a\n\n# secret -->\n- Write `<!-- x -->`.\n\n<!-- secret\n- secret\n")
    assert "MEMORY.md\n- Make.\n- Write `<!-- x -->`.\n\n===" in briefing(box)


def test_the_person_has_the_last_word_in_a_full_briefing(box):
    box.write("MEMORY.md", long_note("cache").replace("- The", "- Never forget that the"))
    box.write("deep/down/hats.md", "- Hats are red. <!-- memwatchd: always -->\n- Caps are blue.\n")
    box.write("notes.md", "- [2020-01-01 decision high #a1] Tabs.\n")
    box.write("HANDOFF.md", "<!-- memwatchd: never -->\n\n- Next: ship.\n")
    text = briefing(box)
    assert [word for word in ("Hats", "Caps", "Tabs", "ship") if word in text] == ["Hats", "Tabs"]
    assert sum(
        len(line) for line in text.splitlines() if "- " not in line[:2] and "daemon" not in line
    ) < 0.05 * len(text)


def test_short_of_time_it_gives_the_handoff_and_says_what_it_skipped(box):
    box.write("HANDOFF.md", "- Ship it.\n")
    box.write("MEMORY.md", "- We sell hats.\n")
    text = briefing(box, deadline=0)
    assert ("Ship it" in text, "hats" in text, "skips memory/MEMORY.md" in text) == (True, False, True)


@pytest.mark.parametrize(
    "text", ["_Generated: 2026-03-04_\n\n- Never mind.\n", "\nuser: hi\nassistant: Never mind.\n" * 3]
)
def test_a_scripts_output_and_a_transcript_are_only_named(box, text):
    box.write("dump.md", text)
    assert ("Never mind" in briefing(box), "dump.md" in briefing(box)) == (False, True)


def test_a_missing_daemon_is_told_only_where_one_is_expected(box):
    assert "is not running" in briefing(box)
    assert "is not running" not in briefing(box, expects_daemon=False)


def test_a_long_table_gives_its_useful_rows_under_its_header(box):
    rows = "".join(f"| part {n} | {'fine ' * n} |\n" for n in range(90))
    box.write("HANDOFF.md", f"| Item | Note |\n|---|---|\n{rows}| keys | blocked, waiting for Ops |\n")
    assert re.search(r"\| Item \| Note \|\n\|---\|---\|\n(\|.*\n)*\| keys \| blocked", briefing(box))


@pytest.mark.parametrize("saved", [b"\xef\xbb\xbf%b\r\n", b"%b"])
def test_a_file_as_people_save_it_gives_the_same_briefing(box, saved):
    text = b"# H\n\n## Old (superseded)\n- a\n\n## Next\n<!-- memwatchd: always -->\n- b\n  c"
    box.write("HANDOFF.md", text + b"\n")
    clean = briefing(box)
    box.write("HANDOFF.md", saved % text.replace(b"\n", b"\r\n"))
    assert briefing(box) == clean


def test_an_entry_keeps_its_label_and_its_underlined_heading(box):
    text = "Servers\n=======\n\nStaging:\n- port 80\n\nProduction:\n- port 80\n"
    box.write("MEMORY.md", text)
    assert briefing(box).replace("\n\n", "\n").endswith(text.replace("\n\n", "\n").strip())
