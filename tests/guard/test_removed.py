"""Every line that we have seen can be brought back, whoever removed it."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CHINESE, YESTERDAY, linux_only

from memwatchd.guard import audit
from memwatchd.store import events

WORDS = ("ledger", "cache", "tenant", "billing", "search", "export", "queue", "schema")
FACTS = [f"- The {word} service is restarted after each {word} change.\n" for word in WORDS]


def commit_long_ago(box):
    box.commit(when=YESTERDAY)
    os.utime(box.root / ".git/index", (YESTERDAY, YESTERDAY))


def kept(db):
    listed = [*events.latest(db, None), *events.latest(db, None, edits=True)]
    steps = (step for event in listed for step in events.steps_of(db, event.id))
    return b"".join(trace.old for step in steps for trace in step.traces).decode()


@pytest.mark.parametrize("name", ["MEMORY.md", "HANDOFF.md", "../CLAUDE.md"])
def test_a_stale_buffer_loses_nothing_and_bothers_nobody(box, name):
    box.write(name, whole := "".join(FACTS))
    box.cli("fix")
    box.write(name, "".join(FACTS[:2] + FACTS[4:]))
    assert box.json("fix", expect=0) == box.json("history") == []
    assert "no change to undo" in box.cli("undo", expect=2)
    (event,) = box.json("history", "--removed")
    assert FACTS[3].strip() in box.cli("history", event["id"])
    assert FACTS[3].strip() in box.cli("history", "--removed")
    box.cli("undo", event["id"])
    assert box.read(name) == whole


def test_a_rewritten_handoff_is_an_ordinary_edit(box, db):
    box.write("HANDOFF.md", "".join(FACTS))
    box.cli("fix")
    box.write("HANDOFF.md", "- All done.\n")
    assert box.json("fix") == box.json("history") == []
    assert "".join(FACTS) in kept(db)


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from([*FACTS, "\n", "- [auto] ping\n"]), max_size=9), max_size=4))
def test_after_any_series_of_saves_each_line_is_in_the_file_or_the_history(box, db, versions):
    for lines in versions:
        box.write("MEMORY.md", "".join(lines))
        box.visit("MEMORY.md")
    everything = box.read("MEMORY.md") + kept(db)
    assert all(line in everything for lines in versions for line in lines if line in FACTS)


@pytest.mark.parametrize("wait", ["merge", "committed", pytest.param("writer", marks=linux_only)])
def test_what_is_written_while_a_repair_waits_survives_a_wipe(box, wait):
    path = box.write("diary.md", "- [auto] job started\n" if wait == "committed" else FACTS[0])
    commit_long_ago(box)
    box.visit("diary.md", "watch")
    box.write("diary.md", "- [auto] job started\n" + "".join(FACTS))
    if wait == "committed":
        commit_long_ago(box)
    elif wait == "merge":
        (box.root / ".git/MERGE_HEAD").touch()
    with open(path, "ab" if wait == "writer" else "rb"):
        box.visit("diary.md", "watch")
    assert "[auto]" in box.read("diary.md")
    box.write("diary.md", "- oops\n")
    assert [finding.kind for finding in box.visit("diary.md", "watch").findings] == ["wiped"]
    (box.root / ".git/MERGE_HEAD").unlink(missing_ok=True)
    box.cli("undo")
    assert "".join(FACTS) + "- oops\n" in box.read("diary.md")


@pytest.mark.parametrize("repaired_first", [True, False])
def test_one_undo_mends_a_wipe_by_powershell(box, repaired_first):
    box.write("diary.md", "".join(FACTS))
    commit_long_ago(box)
    box.visit("diary.md")
    box.write("diary.md", f"{CHINESE}\r\n".encode("utf-16"))
    lock = box.root / ".git/MERGE_HEAD"
    if not repaired_first:
        lock.touch()
    box.visit("diary.md")
    lock.unlink(missing_ok=True)
    box.cli("undo")
    assert box.read("diary.md") == "".join(FACTS) + f"{CHINESE}\r\n"
    assert box.json("check") == []


@pytest.fixture
def logged(box):
    box.commit()
    box.write("diary.md", "".join(f"- [auto] the {word} batch has settled\n" for word in WORDS))
    box.cli("fix")
    return box.logged()


@pytest.mark.parametrize("accident", ["clean", "checkout"])
def test_an_audit_log_that_git_destroys_is_reported_and_restored(box, logged, accident):
    if accident == "clean":
        box.git("clean", "-fX")
    else:
        box.write("audit-log.md", "- a teammate's line\n")
        box.git("add", "--force", "memory/audit-log.md")
    os.utime(box.memory, (YESTERDAY, YESTERDAY))
    assert [(f["path"], f["kind"]) for f in box.json("fix")] == [("memory/audit-log.md", "wiped")]
    box.cli("undo")
    assert box.logged() == logged


def test_the_audit_log_is_rotated_and_its_parts_stay_out_of_commits(box, logged, monkeypatch):
    monkeypatch.setattr(audit, "_ROTATE_BYTES", 20)
    for number in range(3):
        box.write("diary.md", f"- [auto] round {number}\n")
        box.visit("diary.md")
    parts = [file.path.name for file in box.listing().of_role("log")]
    lines = [line for name in parts for line in box.logged(name)]
    assert (len(parts), box.logged()) == (4, ["- [auto] round 2"])
    assert sorted(lines) == sorted([*logged, *(f"- [auto] round {number}" for number in range(3))])
    assert "audit" not in box.git("status", "--short", "--untracked-files=all")
    assert box.json("check") == []
