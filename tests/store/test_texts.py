"""Versions that share their parts."""

import random
from pathlib import Path

from memwatchd.store import texts

PATH = Path("a.md").absolute()


def stored_bytes(db):
    return db.execute("SELECT total(length(data)) FROM part_data").fetchone()[0]


def test_any_series_of_versions_reads_back_and_leaves_nothing_behind(db):
    rng, data = random.Random(1), b""
    for _ in range(60):
        before, cut = data, rng.choice([len(data), len(data), rng.randint(0, len(data)), 16384])
        data = data[:cut] + rng.choice([rng.randbytes(rng.choice([0, 5, 16384, 50_000])), b"\n" * 40_000])
        texts.write_journal(db, texts.JournalEntry(PATH, None, None, before, data))
        texts.save_snapshot(db, PATH, data)
        texts.save_waiting(db, PATH, data + b"late", before)
        assert texts.read_journal(db, PATH)[3:] == (before, data)
        texts.drop_journal(db, PATH)
        assert texts.snapshot(db, PATH) == data
        assert texts.text_after_pending_repair(db, PATH) == before
        texts.extend_snapshot(db, PATH, b"r")
        data += b"later"
        assert texts.last_seen(db, PATH) == data
        assert stored_bytes(db) <= len(data)
    texts.drop_snapshot(db, PATH)
    assert stored_bytes(db) == 0
