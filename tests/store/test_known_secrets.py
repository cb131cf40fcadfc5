"""A value that was recognised once is masked at every exit, until it is erased. Every value is made up."""

import os
import sqlite3
from contextlib import closing

from support import posix_only
from test_upgrade import load_state

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.briefing import brief
from memwatchd.store import events, files, texts
from memwatchd.store.database import open_database
from memwatchd.store.secrets import learn_secrets
from memwatchd.text import secrets
from memwatchd.text.edits import Edit, apply
from memwatchd.text.secrets import mask

VALUE = "Pj2gF6hYd9Lc4SaE"
LABELLED = f"# Staging\n\n- The staging password is {VALUE}\n"
COPY = f"# Facts\n\n- If login fails, try {VALUE} again.\n"


def test_the_briefing_masks_a_copy_from_another_file_before_anything_else_has_run(box):
    box.write("archive/old.md", LABELLED)
    box.write("MEMORY.md", COPY)
    assert "try [redacted] again" in brief(find_app_dirs(), box.load()).text


def test_values_are_learnt_without_a_history(box):
    box.write("staging.md", LABELLED)
    learn_secrets(None, box.listing())
    assert mask(f"Rotate {VALUE}") == "Rotate [redacted]"


def test_a_garbled_label_gives_its_value_away(box):
    box.write("MEMORY.md", f"- 鏁版嵁搴撶殑瀵嗙爜鏄? {VALUE}\n")
    assert learn_secrets(None, box.listing()).known.values == {VALUE.encode()}


def test_a_file_is_searched_once_by_learning_checking_and_masking_together(box, db, monkeypatch):
    text = "# Facts\n\n" + "".join(f"- Service {n} of {box.root} is on disk {n}.\n" for n in range(20))
    box.write("MEMORY.md", text)
    searched = []
    scan = secrets._scan
    monkeypatch.setattr(secrets, "_scan", lambda data: searched.append(data) or scan(data))
    learn_secrets(db, box.listing())
    box.visit("MEMORY.md", mode="check")
    brief(find_app_dirs(), box.load())
    assert searched.count(text.encode()) == 1


def test_a_deleted_row_is_masked_in_the_history_and_then_erased(box, home):
    rows = "".join(f"| host{n} | app | Qa4nV8cXe2Rk7Tm{n} |\n" for n in range(9))
    table = f"# Facts\n\n| Host | User | Password |\n|---|---|---|\n{rows}"
    box.write("MEMORY.md", f"{table}| prod | app | {VALUE} |\n")
    box.visit("MEMORY.md")
    box.write("MEMORY.md", table)
    box.visit("MEMORY.md")
    assert "- | prod | app | [redacted] |" in box.cli("history", "--removed")
    box.cli("fix", "--redact")
    assert not any(VALUE.encode() in path.read_bytes() for path in (home / "state").glob("history*"))


def test_a_row_that_was_deleted_before_values_were_kept_is_read_under_its_header(box, db):
    rows = "".join(f"| host{n} | app | Qa4nV8cXe2Rk7Tm{n} |\n" for n in range(9))
    table = f"# Facts\n\n| Host | User | Password |\n|---|---|---|\n{rows}".encode()
    before = table + f"| prod | app | {VALUE} |\n".encode()
    _, step = apply(before, "saved", [Edit(len(table), len(before), b"", sure=False)])
    path = box.write("MEMORY.md", table)
    texts.save_snapshot(db, path, table)
    events.record(db, box.root, path, "saved", "an edit removed a line", [step])
    assert VALUE.encode() in learn_secrets(db, box.listing()).known.values


def test_a_copy_is_reported_once_its_label_is_gone_and_can_be_dismissed(box, db):
    box.write("MEMORY.md", COPY)
    label = box.write("staging.md", LABELLED)
    learn_secrets(db, box.listing())
    assert box.visit("MEMORY.md", mode="check").findings == []
    label.unlink()
    learn_secrets(db, box.listing())
    (finding,) = box.visit("MEMORY.md", mode="check").findings
    assert (finding.kind, finding.line) == ("secret", 3)
    assert mask(COPY) != COPY
    files.dismiss(db, box.root, finding.key)
    learn_secrets(db, box.listing())
    assert mask(COPY) == COPY


def test_a_dismissed_value_stays_known_while_another_line_is_reported_for_it(box, db):
    box.write("staging.md", LABELLED)
    (finding,) = box.visit("staging.md", mode="check").findings
    files.dismiss(db, box.root, finding.key)
    assert not learn_secrets(db, box.listing()).known.values
    box.write("production.md", f"- DB_PASSWORD={VALUE}\n")
    assert learn_secrets(db, box.listing()).known.values == {VALUE.encode()}


def test_redacting_erases_every_copy_but_leaves_words_and_dismissed_values(box, db, home):
    box.write("staging.md", f'{LABELLED}- DB_PASSWORD="sunshine"\n')
    box.write("MEMORY.md", f"{COPY}- We need sunshine, and Wb5pL3sDf9Gh2JkN.\n")
    box.write("test.md", "- The test password is Wb5pL3sDf9Gh2JkN\n")
    files.dismiss(db, box.root, box.visit("test.md", mode="check").findings[0].key)
    db.close()
    box.settings(f'markers = ["[auto]", "sync with {VALUE[:-1]}"]\n')
    assert "try [redacted] again" in box.cli("recall", "login")
    box.cli("fix", "--redact")
    assert box.read("MEMORY.md").endswith(
        "try [redacted] again.\n- We need sunshine, and Wb5pL3sDf9Gh2JkN.\n"
    )
    assert box.load().settings.markers == ("[auto]", "sync with [redacted]")
    everything = [path for path in (*home.rglob("*"), *box.root.rglob("*")) if path.is_file()]
    assert [path for path in everything if VALUE[:8].encode() in path.read_bytes()] == []
    with closing(open_database(find_app_dirs().state)) as reopened:
        learn_secrets(reopened, box.listing())
    assert mask(f"Rotate `{VALUE}`") == "Rotate `[redacted]`"  # As the subject of a commit might say.


@posix_only
def test_the_upgrade_leaves_no_trace_of_a_client_s_settings_or_of_old_caches(box):
    load_state(box, "format-2")
    state = find_app_dirs().state
    cache = state / "cache/1.briefing"
    cache.parent.mkdir()
    cache.write_text(VALUE)
    path = os.fsencode(box.root / "config.toml")
    text = f'LOGIN = "{VALUE}"\n'.encode() * 500
    with closing(sqlite3.connect(state / "history.sqlite3")) as old, old:
        old.execute(
            "INSERT INTO events VALUES (99, 0, ?1, ?1, 'connect', '', 'repair', 0, NULL, NULL)", (path,)
        )
        old.execute("INSERT INTO traces VALUES (99, 0, 'connect', 0, x'', x'', ?, x'', '', 1)", (text,))
        old.execute("INSERT INTO parts VALUES (99, ?, x'00')", (path,))
        old.execute("INSERT INTO part_data VALUES (99, ?)", (text,))
    open_database(state).close()
    assert not any(VALUE.encode() in path.read_bytes() for path in state.rglob("*") if path.is_file())
