"""`history`, `undo`, `fix --as`, and what is kept for how long."""

import sqlite3
import stat
from pathlib import Path

import pytest
from support import CHINESE, posix_only

from memwatchd.store import events
from memwatchd.text.edits import Step, Trace


def test_undo_keeps_what_was_written_since_and_is_not_redone(box):
    box.write("a.md", "one\n- [auto] mine really\ntwo\n")
    box.cli("fix")
    box.write("a.md", "zero\none\ntwo\nthree\n")
    box.cli("undo")
    restored = "zero\none\n- [auto] mine really\ntwo\nthree\n"
    assert box.read("a.md") == restored
    box.write("a.md", restored + "- [auto] mine really\n")
    box.visit("a.md", "watch")
    assert box.read("a.md") == restored
    assert len(box.logged()) == 2


def test_an_undone_repair_is_left_by_the_daemon_but_not_by_fix(box):
    damaged = b"one\n" + f"{CHINESE}\r\n[auto] 检查通过\r\n".encode("cp936")
    path = box.write("a.md", damaged)
    box.cli("fix")
    box.cli("undo")
    box.write("a.md", damaged + "- 明天上线前不要改数据库配置。\r\n".encode("cp936"))
    box.visit("a.md", "watch")
    assert path.read_bytes() == damaged + "- 明天上线前不要改数据库配置。\r\n".encode()
    box.cli("fix")
    assert box.read("a.md") == f"one\n{CHINESE}\r\n[auto] 检查通过\r\n- 明天上线前不要改数据库配置。\r\n"


def test_undo_walks_back_and_can_itself_be_undone(box):
    for line in ("first", "second"):
        box.append("a.md", f"{line}\n[auto] {line}\n")
        box.cli("fix")
    box.cli("undo")
    box.cli("undo")
    assert box.read("a.md") == "first\n[auto] first\nsecond\n[auto] second\n"
    assert "no change to undo" in box.cli("undo", expect=2)
    assert "already undone" in box.cli("undo", 1, expect=2)
    box.cli("undo", 4)
    assert box.read("a.md") == "first\nsecond\n[auto] second\n"
    assert [event["undone_by"] for event in box.json("history")] == [None, 3, None, 5, None]


def test_undo_refuses_when_the_repaired_text_is_gone(box):
    box.write("a.md", f"{CHINESE}\n".encode("cp936"))
    box.cli("fix")
    box.write("a.md", "rewritten\n")
    assert "edited since" in box.cli("undo", expect=2)
    assert box.read("a.md") == "rewritten\n"
    assert f"+ {CHINESE}" in box.cli("history", 1)
    assert "no change 7" in box.cli("undo", 7, expect=2)


def test_fix_as_redoes_a_repair_from_the_saved_bytes(box):
    raw = b"- na\xefve r\xe9sum\xe9\n"
    box.write("a.md", "café\n".encode() + raw)
    box.cli("fix")
    box.append("a.md", "later\n")
    for encoding in ("cp850", "CP866", "windows-1252"):
        box.cli("fix", "--as", encoding, "memory/a.md")
        assert box.read("a.md") == f"café\n{raw.decode(encoding)}later\n"
    assert "Nothing was changed" in box.cli("fix", "--as", "ascii", "memory/a.md", expect=2)
    assert "not a known encoding" in box.cli("fix", "--as", "klingon", "memory/a.md", expect=2)


def test_fix_as_takes_a_close_call_and_leaves_binary_data_alone(box):
    tail = b"plain\n" * 200 + bytes(range(256)) + b"\n"
    path = box.write("a.md", b"- voil\x85\n" + tail)
    assert not box.json("fix")[0]["sure"]
    box.cli("fix", "--as", "cp866", "memory/a.md")
    assert path.read_bytes() == "- voilЕ\n".encode() + tail


def test_fix_as_reads_damage_that_is_still_there(box):
    box.write("a.md", "ok\n- καλημέρα κόσμε\n".encode("cp1253"))
    box.cli("fix", "--as", "cp1253", "memory/a.md")
    assert box.read("a.md") == "ok\n- καλημέρα κόσμε\n"


def record(db, kind, size=1, sure=True, days_ago=0):
    event = events.record(
        db, Path("p"), Path("a.md"), kind, "", [Step(kind, [Trace(0, b"x" * size, b"", sure=sure)])]
    )
    db.execute("UPDATE events SET time = time - ? WHERE id = ?", (days_ago * 86400, event))
    return event


def test_routine_reroutes_never_push_out_the_only_copy(db):
    kept = [record(db, "encoding", sure=False, days_ago=89), record(db, "encoding", days_ago=89)]
    expired = [record(db, "encoding", sure=False, days_ago=91), record(db, "marker", days_ago=31)]
    routine = [record(db, "marker", size=1_000_000) for _ in range(40)]
    events.drop_expired(db)
    left = {event.id for event in events.latest(db, None)}
    assert left == {*kept, *routine[-16:]}
    assert not any(events.steps_of(db, event) for event in expired)


@posix_only
def test_state_is_for_its_owner_only(box, home):
    box.write("a.md", "[auto] x\n")
    box.cli("init")
    box.cli("fix")
    assert not [
        path
        for path in [home / "state", *(home / "state").iterdir()]
        if stat.S_IMODE(path.stat().st_mode) & 0o77
    ]


@pytest.mark.parametrize("state", ["newer", "garbage"])
def test_a_database_that_cannot_be_used_stops_fix_before_any_change(box, home, state):
    box.write("a.md", "[auto] x\n")
    (home / "state").mkdir()
    path = home / "state/history.sqlite3"
    if state == "newer":
        sqlite3.connect(path).execute("PRAGMA user_version = 999").connection.close()
    else:
        path.write_text("not a database" * 99)
    assert "history.sqlite3" in box.cli("fix", expect=2)
    assert box.read("a.md") == "[auto] x\n"
