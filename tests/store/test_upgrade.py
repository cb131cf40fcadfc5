"""What earlier releases stored opens whole. Each `format-N/` holds the state that one wrote for a project."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import CHINESE, create, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.store import texts
from memwatchd.store.database import open_database, to_path

pytestmark = posix_only


def load_state(box, folder):
    stored = Path(__file__).parent / folder
    create(box.root, json.loads((stored / "project.json").read_bytes()))
    dirs = find_app_dirs()
    dirs.create()
    dirs.registry_file.write_text(json.dumps({"format": 1, "projects": {str(box.root): 1798779837.07}}))
    with closing(sqlite3.connect(dirs.state / "history.sqlite3")) as db:
        script = (stored / "history.sql").read_text("utf-8")
        db.executescript(script.replace("<ROOT>", os.fsencode(box.root).hex()))
        db.execute("UPDATE events SET time = strftime('%s')")
        db.commit()
    return box


@pytest.fixture
def old(box):
    return load_state(box, "format-1")


@pytest.fixture
def format_2(box):
    return load_state(box, "format-2")


def test_the_registry_the_findings_and_the_dismissals(old):
    _, project = old.json("status")
    assert project["root"] == str(old.root)
    stored = {finding["id"]: finding["message"] for finding in project["findings"]}
    assert "memwatchd undo 3" in stored["cdbf880041f2"]
    # A third finding, on line 1 of mistakes.md, was dismissed.
    assert set(stored) == {"cdbf880041f2", "dfa97202f8a1"}
    # A lesson's key now covers its text, and not only its title.
    assert {finding["id"] for finding in old.json("check")} == {"cdbf880041f2", "eb3e2e1e156e"}


def test_each_change_can_be_undone(old):
    assert [event["kind"] for event in old.json("history")][:3] == ["marker", "remember", "wiped"]
    for change in (1, 2, 3):
        old.cli("undo", change)
    assert "- [auto] disk check passed" in old.read("HANDOFF.md")
    assert "pnpm" not in old.read("notes.md")
    assert "The ledger export" in old.read("diary.md")


def test_the_snapshots_and_a_change_that_was_cut_short(old):
    path = old.write("cut.md", "- kept\n" + " " * 8 + "\n")
    with closing(sqlite3.connect(find_app_dirs().state / "history.sqlite3")) as db, db:
        images = b"[auto] x\n- kept\n", b"- kept\n"
        db.execute("INSERT INTO journal VALUES (?, 1, NULL, ?, ?)", (os.fsencode(path), *images))
        stored = dict(db.execute("SELECT path, data FROM snapshots"))
    with closing(open_database(find_app_dirs().state)) as db:
        assert {name: texts.snapshot(db, to_path(name)) for name in stored} == stored != {}
    old.cli("fix", expect=1)
    assert old.read("cut.md") == "- kept\n"


def test_entries_keep_their_ids(old):
    assert {hit["id"] for hit in old.json("recall", "postgres pnpm")} == {"b2f0f7c9", "c9acd8"}


def test_format_2_keeps_its_findings_its_dismissal_and_its_spared_line(format_2):
    _, project = format_2.json("status")
    still_open = ["c378ffc2f778", "cdbf880041f2", "dfa97202f8a1"]
    assert sorted(finding["id"] for finding in project["findings"]) == still_open
    # A pass repairs nothing, and stores no finding a second time. A lesson's key now covers its text.
    still_open[-1] = "eb3e2e1e156e"
    assert sorted(finding["id"] for finding in format_2.json("fix")) == still_open
    _, project = format_2.json("status")
    assert sorted(finding["id"] for finding in project["findings"]) == still_open
    assert format_2.read("kept.md") == "- [auto] a line that a person wants to keep\n"


def test_format_2_keeps_what_undoes_each_change(format_2):
    for change in (1, 2, 4, 5, 7):
        format_2.cli("undo", change)
    assert "- [auto] disk check passed" in format_2.read("HANDOFF.md")
    assert "its rounding.\n- 缓存键必须包含租户编号。\n" in format_2.read("HANDOFF.md")
    assert CHINESE.encode("cp936") in (format_2.memory / "MEMORY.md").read_bytes()
    assert "pnpm" not in format_2.read("notes.md")
    assert "The ledger export" in format_2.read("diary.md")


def test_format_2_keeps_its_snapshots_and_ends_with_the_tables_of_a_new_history(format_2, tmp_path):
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    with closing(open_database(find_app_dirs().state)) as db, closing(open_database(tmp_path / "new")) as new:
        assert db.execute(schema).fetchall() == new.execute(schema).fetchall()
        paths = list(format_2.memory.iterdir())
        assert len(paths) == 7
        assert [texts.snapshot(db, path) for path in paths] == [path.read_bytes() for path in paths]
