"""A sizeable file that keeps changing is repaired each time, and reviewed only now and then."""

from types import SimpleNamespace

from support import CHINESE, wait_for

from memwatchd import guard
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.store.files import open_findings

LETTERS = str.maketrans("0123456789", "ghjkmpqrst")  # Lines that differ only in a number are noise.
DIARY = "".join(f"- deploy {str(n).translate(LETTERS)} {'went very ' * 50}well\n" for n in range(120))
SECRET = "- token: ghp_" + "q7Lm2ZxV9cRt4KbN8wYd3HsJ6fPg1AeU5oTi\n"


def test_a_repair_does_not_wait_for_the_rest_and_the_review_follows_it(box, db, monkeypatch):
    path = box.write("diary.md", DIARY)
    target = box.load(), box.listing().files[path]
    watching = guard.Guard(db, find_app_dirs().state, "watch")
    monkeypatch.setattr(guard, "REST_SECONDS", 3600)
    assert not watching.visit(*target).pass_due

    box.write("diary.md", f"{DIARY}{CHINESE}\n{SECRET}".encode("cp936"))
    outcome = watching.visit(*target)
    assert ([finding.kind for finding in outcome.findings], outcome.pass_due) == (["encoding"], True)
    assert box.read("diary.md") == f"{DIARY}{CHINESE}\n{SECRET}"

    later = guard.time.monotonic() + 3600
    monkeypatch.setattr(guard, "time", SimpleNamespace(monotonic=lambda: later, time=guard.time.time))
    outcome = watching.visit(*target)
    assert ([finding.kind for finding in outcome.findings], outcome.pass_due) == (["secret"], False)


def test_the_daemon_comes_back_for_the_last_write_of_a_burst(box, start, db):
    path = box.write("diary.md", f"{DIARY}- [auto] first\n")
    start(box.root)
    wait_for(lambda: box.read("diary.md") == DIARY)
    box.append("diary.md", SECRET)
    wait_for(lambda: [finding.kind for finding in open_findings(db, path)] == ["secret"])
