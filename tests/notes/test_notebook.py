"""`remember`, `forget`, `prune` and `export`. None of it needs the model."""

import re
import subprocess
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CHINESE, MEMWATCHD, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error
from memwatchd.notes import notebook
from memwatchd.notes.model import FILES
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.prune import prune
from memwatchd.notes.remember import Note, store_note

TODAY = date.today()


def store(box, text, **fields):
    return store_note(find_app_dirs(), box.load(), Note(text, **fields))


def entries(box):
    with open_notebook(find_app_dirs(), box.load()) as book:
        return list(book.entries())


def test_each_kind_goes_to_its_file_readably(box):
    (note,) = box.json("remember", "We use pnpm.", "--importance", "HIGH")
    entry = store(box, "修好了登录", kind="diary")
    lesson = store(box, "Ran npm", kind="mistake", why="habit", instead="use pnpm")
    assert box.read("notes.md") == f"- [{TODAY} decision high #{note['id']}] We use pnpm.\n"
    assert box.read("diary.md") == f"## {TODAY}\n\n- [{TODAY} diary #{entry.id}] 修好了登录\n"
    assert box.read("mistakes.md") == (
        f"## [{TODAY} mistake #{lesson.id}]\n\n"
        "- What went wrong: Ran npm\n- Why: habit\n- Do instead: use pnpm\n"
    )
    assert box.json("check") == []
    assert "We use pnpm." in box.cli("context")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("## 2026-01-01\r\n- a", "## 2026-01-01\r\n- a\r\n\r\n## {today}\r\n\r\n{entry}\r\n"),
        (
            "# D\n\n## {today}\n- a\n\n## 2026-01-01\n- b\n",
            "# D\n\n## {today}\n- a\n{entry}\n\n## 2026-01-01\n- b\n",
        ),
        (
            "# 2026-01-02\n- a\n# 2026-01-01\n- b\n",
            "# {today}\n\n{entry}\n\n# 2026-01-02\n- a\n# 2026-01-01\n- b\n",
        ),
        ("\ufeff## {today}", "\ufeff## {today}\n\n{entry}\n"),
    ],
    ids=range(4),
)
def test_a_diary_entry_goes_under_today_in_the_files_own_order(box, before, after):
    box.write("Diary.md", before.format(today=TODAY))
    done = store(box, "new", kind="diary")
    assert box.read("Diary.md") == after.format(today=TODAY, entry=f"- [{TODAY} diary #{done.id}] new")


@pytest.mark.parametrize(
    ("text", "fields", "message"),
    [
        (" ", {}, "no text"),
        ("x" * 5000, {}, "at most"),
        ("Ran npm", {"kind": "mistake", "why": "habit"}, "what to do instead"),
        ("[auto] ran", {}, "backticks"),
        ("a\n```\nb", {}, "code fence"),
        ("a", {"replaces": "nothing"}, "No entry"),
    ],
    ids=range(6),
)
def test_what_is_refused_writes_nothing(box, text, fields, message):
    with pytest.raises(Error, match=message):
        store(box, text, **fields)
    assert list(box.memory.iterdir()) == []


def test_a_repeat_is_not_stored_but_a_correction_is_and_shows_what_it_contradicts(box):
    (box.root / "CLAUDE.md").write_text("- The request timeout is 10 seconds.\n")
    first = store(box, "The request timeout is 30 seconds")
    assert store(box, "The request  timeout is 30 seconds\n")[:4] == (first.id, "memory/notes.md", 1, False)
    reply = box.cli("remember", "The request timeout is 60 seconds")
    assert all(part in reply for part in ("memory/notes.md:2", f"#{first.id}", "CLAUDE.md:1"))
    assert "CLAUDE.md" not in box.cli("recall", "timeout")


def test_secrets_are_masked_and_a_damaged_file_is_repaired_first(box):
    box.write("notes.md", f"{CHINESE}\r\n".encode("utf-16"))
    assert store(box, "The password=Zq7Lm2Xc9Rv4 opens it").masked
    assert re.fullmatch(
        rf"{CHINESE}\r\n- \[.*\] The password=\[redacted\] opens it\r\n", box.read("notes.md")
    )


FORGERIES = [
    "\n",
    "\r",
    "- ",
    "## ",
    "[replaced by #abc123] ",
    f"[{TODAY} decision high #abc123] ",
    "Mistake: ",
    "x",
    "```",
]


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(FORGERIES), max_size=8).map("".join),
    st.sampled_from(["decision", "diary", "mistake"]),
)
def test_text_cannot_forge_an_entry_or_its_tags(box, text, kind):
    before = entries(box)
    try:
        done = store(box, f"{text}.", kind=kind, why="w", instead="i")
    except Error:
        assert entries(box) == before
        return
    added = [
        (r.id, r.kind, r.tags.importance, r.tags.replaced_by)
        for r in entries(box)
        if r.id not in {b.id for b in before}
    ]
    assert added == [(done.id, kind, "normal", None)] * done.is_new


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_replaced_entry_stays_marked_and_is_not_recalled_or_briefed(box, by_hand):
    if by_hand:
        box.write("MEMORY.md", "- We install with npm\n")
    else:
        store(box, "We install with npm", importance="high")
    (old,) = box.json("recall", "npm")
    new = store(box, "We install with pnpm", replaces=f"#{old['id']}")
    assert f"- [replaced by #{new.id}] " in (box.root / old["path"]).read_text()
    assert [hit["id"] for hit in box.json("recall", "install")] == [new.id]
    assert "with npm" not in box.cli("context")
    assert "already replaced" in box.cli("remember", "yarn", "--replaces", old["id"], expect=2)


def test_forget_removes_only_that_entry_and_can_be_undone(box):
    text = "\ufeff- first secret password=Zq7Lm2Xc9Rv4\r\n  detail\r\n- second\r\n"
    box.write("notes.md", text)
    assert "Zq7" not in box.cli("forget", entries(box)[0].id)
    assert box.read("notes.md") == "\ufeff- second\r\n"
    assert box.json("check") == []
    box.cli("undo")
    assert box.read("notes.md") == text


def test_many_writers_and_the_guard_lose_nothing(box, start):
    start(box.root)
    commands = [[*MEMWATCHD, "remember", f"Choice {chr(65 + n % 6)}"] for n in range(8)]
    writers = [subprocess.Popen(command, cwd=box.root, stdout=subprocess.DEVNULL) for command in commands]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert sorted(record.tags.body for record in entries(box)) == [f"Choice {letter}" for letter in "ABCDEF"]


@pytest.fixture
def aged(box):
    days = [TODAY - timedelta(age) for age in (60, 60, 1, 1)]
    box.write(
        "notes.md",
        f"- [{days[0]} progress #a1] old work\n- [{days[1]} decision #a2] old choice\n"
        f"- [{days[2]} Progress #a3] new work\n- [replaced by #a2] [{days[3]} decision #a4] dead choice\n",
    )
    return box


def test_prune_archives_what_is_old_undoably(aged):
    before = aged.read("notes.md")
    assert "old work" in aged.cli("prune", "--dry-run")
    assert aged.read("notes.md") == before
    aged.cli("prune")
    assert [record.id for record in entries(aged)] == ["a2", "a3"]
    assert re.findall(r"#(a\d)\] [od]", aged.read("notes-archive.md")) == ["a1", "a4"]
    assert [hit["id"] for hit in aged.json("recall", "work")] == ["a3"]
    archived = aged.read("notes-archive.md")
    change = []
    for _round in range(2):
        redo = aged.cli("undo", *change).split()[-1]
        assert aged.read("notes.md") == before
        assert aged.read("notes-archive.md") == ""
        change = aged.cli("undo", redo).split()[-1:]
        assert (aged.read("notes-archive.md"), len(entries(aged))) == (archived, 2)
    assert aged.json("check") == []


def test_the_archive_keeps_its_copy_if_the_text_cannot_go_back(aged):
    aged.cli("prune")
    (aged.root / "memory/notes.md").unlink()
    assert "was not changed" in aged.cli("undo", expect=1)
    assert "old work" in aged.read("notes-archive.md")


def test_a_move_that_fails_leaves_no_copy(aged, monkeypatch):
    change = notebook.Notebook.change

    def edit_meanwhile(book, file, *arguments):
        aged.write("notes.md", "- [2020-01-01 progress #a1] other work\n")
        return change(book, file, *arguments)

    aged.write("notes-archive.md", "- Mine")
    monkeypatch.setattr(notebook.Notebook, "change", edit_meanwhile)
    with open_notebook(find_app_dirs(), aged.load()) as book, pytest.raises(Error, match="was not changed"):
        list(prune(book, "2021-01-01"))
    assert (aged.read("notes-archive.md"), "other work" in aged.read("notes.md")) == ("- Mine", True)


def test_a_cut_that_left_a_blank_line_is_undone_even_in_a_rewritten_file(box):
    box.write("notes.md", "- stays\n\nA paragraph.\n- [2020-01-01 progress] old work\n---\n")
    box.cli("prune")
    assert box.read("notes.md") == "- stays\n\nA paragraph.\n\n---\n"
    box.write("notes.md", "- all\n- new\n")
    box.cli("undo")
    assert box.read("notes.md") == "- all\n- new\n- [2020-01-01 progress] old work\n"


def test_export_filters_and_only_ever_adds_to_a_weeks_file(aged):
    assert [hit["id"] for hit in aged.json("export")] == ["a3"]
    assert [hit["id"] for hit in aged.json("export", "--since", "10w", "--kind", "decision")] == ["a2"]
    aged.cli("export", "--out", "docs")
    (week,) = (aged.root / "docs").iterdir()
    week.write_bytes(edited := week.read_bytes() + b"A teammate's remark.\n")
    aged.cli("export", "--out", "docs")
    assert (week.name, week.read_bytes()) == (f"decisions-{TODAY - timedelta(1):%G-W%V}.md", edited)
    assert "not a day" in aged.cli("export", "--since", "03/04", expect=2)


@pytest.mark.parametrize("pruned", [False, True])
def test_an_exported_decision_says_when_it_has_been_replaced(aged, pruned):
    aged.cli("export", "--since", "10w", "--out", "docs")
    new = store(aged, "new choice", replaces="a2")
    if pruned:
        aged.cli("prune")
    for _ in range(2):
        aged.cli("export", "--out", "docs")
        text = "".join(path.read_text() for path in (aged.root / "docs").iterdir())
        assert text.count(f"(#a2, replaced by #{new.id}): old choice") == text.count("new choice") == 1


@posix_only
def test_export_does_not_follow_a_link_out_of_the_project(aged, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (aged.root / "docs").symlink_to(outside)
    assert "points outside" in aged.cli("export", "--out", "docs/weeks", expect=2)
    assert not any(outside.iterdir())
    aged.cli("export", "--out", outside)
    assert any(outside.iterdir())


@pytest.mark.parametrize(
    "entry",
    [
        "[2020-01-01 progress] Left to do:\n- tests\n  - unit\n- docs\n",
        "[2020-01-01 progress] 还要做：\n\n1. tests\n2. docs\n",
        "- [2020-01-01 progress] Left to do:\n- tests\n- docs\n",
    ],
    ids=range(3),
)
def test_prune_takes_the_list_that_an_entry_introduces(box, entry):
    box.write("notes.md", f"{entry}- [2020-01-02 decision] stays\n- so does this\n")
    box.cli("prune")
    assert box.read("notes.md") == "- [2020-01-02 decision] stays\n- so does this\n"
    assert box.read("notes-archive.md") == f"{entry}\n"


def test_a_replacement_is_of_the_same_kind_and_importance_unless_told_otherwise(box):
    old = store(box, "We indent with tabs", kind="convention", importance="high")
    new = store(box, "We indent with spaces", replaces=old.id)
    store(box, "We indent as the file does", importance="low", replaces=new.id)
    assert [(e.kind, e.tags.importance) for e in entries(box)[1:]] == [
        ("convention", "high"),
        ("convention", "low"),
    ]


def test_forget_removes_the_one_of_two_equal_lines_that_was_named(box):
    box.write("MEMORY.md", "## Staging\n- uses port 80\n\n## Production\n- uses port 80\n")
    box.cli("forget", entries(box)[1].id)
    assert box.read("MEMORY.md") == "## Staging\n- uses port 80\n\n## Production\n"


@pytest.mark.parametrize("script", ["## [auto] nightly\n- backup ok\n", f"## [auto] {TODAY}\n"])
@pytest.mark.parametrize(("kind", "name"), [("decision", "notes.md"), ("diary", "diary.md")])
def test_an_entry_is_never_put_under_a_scripts_heading(box, monkeypatch, script, kind, name):
    monkeypatch.setattr(notebook, "GUARD_SECONDS", 0)
    box.commit()
    (box.root / ".git/MERGE_HEAD").touch()
    box.write(name, f"- first\n\n{script}")
    store(box, "We regenerate the lock file", kind=kind)
    (box.root / ".git/MERGE_HEAD").unlink()
    box.write(name, box.read(name))  # As if long ago, so that `fix` does not wait for the writer.
    box.cli("fix")
    assert ("regenerate" in box.read(name), box.logged()) == (True, script.splitlines())


@pytest.mark.parametrize(
    ("earlier", "spelling"),
    [
        ("2026-03-04.md", "{:%Y-%m-%d}.md"),
        ("daily/20260304-billing.md", "daily/{:%Y%m%d}.md"),
        ("logs/2026/03/2026-03-04.md", "logs/{0:%Y}/{0:%m}/{0:%Y-%m-%d}.md"),
    ],
)
def test_a_diary_kept_by_the_day_gets_todays_file(box, earlier, spelling):
    box.write(earlier, "- Shipped the page.\n")
    assert store(box, "Fixed the login", kind="diary").path == f"memory/{spelling.format(TODAY)}"


def test_an_entry_is_written_even_if_the_model_is_damaged(box, home):
    (folder := home / "damaged").mkdir()
    for name in FILES:
        (folder / name).write_text("nonsense")
    (home / "state").mkdir(mode=0o700, exist_ok=True)
    (home / "state/config.toml").write_text(f"model = '{folder}'", encoding="utf-8")
    assert "Remembered as" in box.cli("remember", "We use pnpm.")
    assert "We use pnpm." in box.read("notes.md")
    assert "usable copy of the model" in box.cli("recall", "pnpm", expect=2)


@pytest.mark.parametrize("title", ["# Handoff\n", "Handoff\n=======\n", "---\na: b\n---\n# Handoff\n"])
def test_a_handoff_entry_goes_under_the_title(box, title):
    box.write("HANDOFF.md", f"{title}\n- old\n")
    done = store(box, "new", kind="handoff")
    assert box.read("HANDOFF.md") == f"{title}\n- [{TODAY} handoff #{done.id}] new\n- old\n"


def test_export_leaves_out_what_is_retired(box):
    box.write(
        "notes.md",
        f"- [{TODAY} decision #a1] [retired {TODAY}: wrong] Use npm.\n- [{TODAY} decision #a2] Use pnpm.\n",
    )
    assert [hit["id"] for hit in box.json("export")] == ["a2"]
