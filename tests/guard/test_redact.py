"""`fix --redact` leaves no copy of a secret, and `history ID` shows none. Every value is made up."""

import base64
import random
import sqlite3
from contextlib import closing

import pytest
from support import Sandbox, create, memwatchd

from memwatchd.base.errors import Error
from memwatchd.store import events, texts
from memwatchd.store.erasing import scrub
from memwatchd.text.edits import Edit, apply

VALUE = "Zq7Lm2Xc9Rv4Tb8Nw3Ky6Hd1Js5Fg0PaUe4W"
NOTES = "# Diary\n\n- The build cache lives on the second disk.\n- Releases leave on Mondays, after review.\n"
BODY = base64.encodebytes(random.Random(1).randbytes(400)).decode()


def armoured(kind):
    return f"-----BEGIN {kind}-----\n{BODY}-----END {kind}-----\n"


def holds(data, value):
    """Whether any eight characters of the value are there, in any case and any width."""
    data, value = data.replace(b"\0", b"").lower(), value.lower().encode()
    return any(value[at : at + 8] in data for at in range(len(value) - 7))


def copies(folder, value=VALUE):
    return [path.name for path in folder.rglob("*") if path.is_file() and holds(path.read_bytes(), value)]


def record_removal(db, box, text, removed):
    start = text.encode().index(removed.encode())
    _, step = apply(text.encode(), "marker", [Edit(start, start + len(removed.encode()), b"")])
    return events.record(db, box.root, box.root / "memory/a.md", "marker", "moved a line", [step])


@pytest.mark.parametrize("line", [f"- ci uses ghp_{VALUE}", f"- the password for ci is {VALUE} until May"])
@pytest.mark.parametrize("deleted_by_hand", [False, True])
def test_a_secret_beside_a_moved_line_leaves_the_history(box, home, line, deleted_by_hand):
    box.write("diary.md", f"{NOTES}{line}\n- [auto] ping ok\n{line}\n")
    box.cli("fix", expect=1)
    assert copies(home / "state")
    if deleted_by_hand:
        box.write("diary.md", NOTES)
    box.cli("fix", "--redact")
    assert copies(home / "state") == copies(box.root) == []


def test_a_private_key_leaves_the_audit_log(box, home):
    box.write(
        "diary.md", f"{NOTES}\n## [auto] deploy failed\n{armoured('RSA PRIVATE KEY')}\n- Another note.\n"
    )
    box.cli("fix", "--redact")
    for line in BODY.split():
        assert copies(home / "state", line) == copies(box.root, line) == []
    assert "[redacted]" in box.read("audit-log.md")


def test_a_value_indexed_before_it_had_a_label_leaves_the_index(box, home):
    box.write("a.md", f"{NOTES}- staging takes {VALUE}\n")
    assert VALUE in box.cli("recall", "staging")
    box.write("a.md", f"{NOTES}- the staging password is {VALUE}\n")
    box.cli("fix", "--redact")
    assert copies(home / "state") == []
    assert "the staging password is [redacted]" in box.cli("recall", "staging")


def test_a_garbled_label_does_not_let_history_show_the_password(box, home):
    note = f"# 事实\n\n- 生产数据库的密码：{VALUE}\n- 每周一发布新版本。\n".encode()
    box.write("a.md", "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in note))
    box.cli("fix", expect=1)
    shown = box.cli("history", "1")
    assert "生产数据库" in shown
    assert not holds(shown.encode(), VALUE)
    box.cli("fix", "--redact")
    assert copies(home / "state") == []


@pytest.mark.parametrize(
    ("text", "removed"),
    [
        (f"{NOTES}password:\n  {VALUE}\n{NOTES}", f"  {VALUE}\n"),
        (NOTES + armoured("PRIVATE KEY"), BODY.splitlines(keepends=True)[3]),
    ],
    ids=["under its label", "inside a key"],
)
def test_a_removed_line_is_a_secret_by_what_stood_around_it(box, db, home, text, removed):
    event = record_removal(db, box, text, removed)
    assert not holds(box.cli("history", str(event)).encode(), removed.strip())
    scrub(db, box.root, [], set())
    db.close()  # Reading a database's file would drop this process's locks on it.
    assert copies(home / "state", removed.strip()) == []


def test_a_saved_version_keeps_all_but_its_secrets(box, db):
    commit = "9fceb02d0ae598e95dc970b74767f19372d61af8"
    text = f"{NOTES}{armoured('CERTIFICATE')}- fixed in {commit}\n- token: {{}}\n"
    saved = events.saved_version(text.format(VALUE).encode())
    event = events.record(db, box.root, box.root / "memory/a.md", "wiped", "was emptied", saved)
    scrub(db, box.root, [], set())
    assert events.steps_of(db, event)[0].traces[0].old == text.format("[redacted]").encode()


def test_a_file_outside_the_folder_is_scrubbed_only_if_it_is_the_project_s(box, db, tmp_path):
    ours, theirs, text = tmp_path / "store/a.md", tmp_path / "other/a.md", f"token: {VALUE}\n".encode()
    for path in (ours, theirs):
        texts.save_snapshot(db, path, text)
    scrub(db, box.root, [ours], set())
    assert [texts.snapshot(db, path) for path in (ours, theirs)] == [b"token: [redacted]\n", text]


def test_a_reader_that_keeps_old_pages_is_reported(box, db, home):
    texts.save_snapshot(db, box.root / "memory/a.md", f"token: {VALUE}\n".encode())
    db.execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(home / "state/history.sqlite3")) as reader:
        reader.executescript("BEGIN; SELECT * FROM snapshots")
        with pytest.raises(Error, match="still hold copies"):
            scrub(db, box.root, [], set())


@pytest.mark.parametrize("start_in_main", [True, False])
def test_every_worktree_loses_its_copies_and_nothing_else(box, home, start_in_main):
    box.write("diary.md", f"{NOTES}- the staging password is {VALUE}\n")
    box.commit()
    box.git("worktree", "add", box.root.parent / "side")
    side = Sandbox(box.root.parent / "side")
    side.write("login.md", f"- Log in with {VALUE}.\n".encode("utf-16"))
    side.write("own.md", f"- the password for ci is {VALUE[::-1]}\n")
    box.write("main.md", f"- [auto] tried {VALUE}\n")
    (box if start_in_main else side).cli("fix", "--redact")
    for folder in (home / "state", box.memory, side.memory):
        assert copies(folder) == copies(folder, VALUE[::-1]) == []
    assert side.read("diary.md") == f"{NOTES}- the staging password is [redacted]\n"


def test_the_personal_memory_loses_the_projects_secret_and_keeps_its_own(box, home):
    own = f"- my vault password is {VALUE[::-1]}\n"
    create(home, {"state/personal.md": f"- I log in with {VALUE}.\n{own}"})
    memwatchd("fix", cwd=home / "state", expect=1)
    box.write("diary.md", f"{NOTES}- the staging password is {VALUE}\n")
    assert "has a secret of its own" in box.cli("fix", "--redact")
    assert (home / "state/personal.md").read_text() == f"- I log in with [redacted].\n{own}"
    assert copies(home / "state") == []


def test_a_named_file_is_the_only_one_that_changes(box, home):
    create(home, {"state/personal.md": f"- I log in with {VALUE}.\n"})
    for name in ("a.md", "b.md"):
        box.write(name, f"{NOTES}- the staging password is {VALUE}\n")
    box.cli("fix", "--redact", "memory/a.md")
    assert (copies(box.root), copies(home / "state")) == (["b.md"], ["personal.md"])


def test_naming_a_projects_only_file_changes_no_other_memory(box, home):
    for path in box.memory.glob("*.md"):
        path.unlink()
    create(home, {"state/personal.md": f"- I log in with {VALUE}.\n"})
    box.write("MEMORY.md", f"- the staging password is {VALUE}\n")
    box.cli("fix", "--redact", "memory/MEMORY.md")
    assert (copies(box.root), copies(home / "state")) == ([], ["personal.md"])


def test_the_personal_history_can_still_bring_back_a_secret_of_its_own(box, home):
    before = f"- I like tea.\n- my vault password is {VALUE[::-1]}\n"
    for text in (before, "- I like tea.\n"):
        create(home, {"state/personal.md": text})
        memwatchd("fix", cwd=home / "state", expect=1)
    box.write("diary.md", f"{NOTES}- the staging password is {VALUE}\n")
    box.cli("fix", "--redact")
    memwatchd("undo", "1", cwd=home / "state")
    assert (home / "state/personal.md").read_text() == before
