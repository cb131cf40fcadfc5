"""What the daemon's pass puts off, does not do twice, and leaves to git."""

import os
import time

import pytest
from support import CHINESE, YESTERDAY

from memwatchd import guard
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.findings import Finding
from memwatchd.store.files import open_findings, save_open_findings

NOTES = "".join(f"- The {word} team owns its own deploys.\n" for word in ("payments", "search", "mobile"))
SECRET = "- The token is ghp_Zq7Lm2Xc9Rv4Tb8Nw3Ky6Hd1Js5Fg0PaUe4Wo\n"


class Watched:
    """One file under a guard that lasts, as the daemon's does."""

    def __init__(self, box, db):
        self.box = box
        self.path = box.write("a.md", NOTES + SECRET)
        self.target = box.load(), box.listing().files[self.path]
        self.guard = guard.Guard(db, find_app_dirs().state, "watch")

    def visit(self, text=None):
        """Run a pass, on new text if there is any. Returns the kinds found, and whether a review is due."""
        if text is not None:
            self.box.write("a.md", text)
        outcome = self.guard.visit(*self.target)
        assert not outcome.busy
        return [finding.kind for finding in outcome.findings], outcome.review_due

    def review(self):
        return [finding.kind for finding in self.guard.review(*self.target)]


@pytest.fixture
def large(box, db, monkeypatch):
    monkeypatch.setattr(guard, "LARGE_BYTES", 100)
    return Watched(box, db)


def test_a_large_file_is_repaired_at_once_and_keeps_its_findings_until_its_review(large):
    assert large.visit() == ([], True)
    assert large.review() == ["secret"]
    assert large.visit() == (["secret"], False)
    assert large.visit(NOTES.encode() + f"{CHINESE}\n".encode("cp936")) == (["encoding", "secret"], True)
    assert large.box.read("a.md") == f"{NOTES}{CHINESE}\n"
    assert large.review() == []
    assert large.visit() == ([], False)


def test_a_large_file_that_is_wiped_is_reported_at_once(large):
    large.visit()
    assert large.visit("- Something else altogether, at some length.\n" * 3) == (["wiped"], True)
    assert "wiped" in large.review()


def test_a_reroute_that_leaves_the_same_text_needs_no_review(large):
    large.visit()
    large.review()
    assert large.visit(f"{NOTES}{SECRET}- [auto] passed\n") == (["marker", "secret"], False)


def test_a_command_reviews_a_large_file_itself(large):
    outcome = large.box.visit("a.md")
    assert ([finding.kind for finding in outcome.findings], outcome.review_due) == (["secret"], False)


def test_text_that_returns_after_another_process_has_seen_other_text_is_reviewed_again(box, db):
    watched = Watched(box, db)
    assert watched.visit() == (["secret"], False)
    box.write("a.md", NOTES)
    assert box.visit("a.md").findings == []
    assert watched.visit(NOTES + SECRET) == (["secret"], False)


def test_a_pass_leaves_the_stale_findings_alone_until_the_file_is_gone(box, db):
    watched = Watched(box, db)
    stale = Finding("memory/a.md", 1, "stale", "deleted", key="abc")
    save_open_findings(db, watched.path, [stale], "scan")
    assert watched.visit() == (["secret"], False)
    assert [finding.kind for finding in open_findings(db, watched.path)] == ["secret", "stale"]
    watched.path.unlink()
    os.utime(box.memory, (YESTERDAY, YESTERDAY))
    watched.visit()
    assert [finding.kind for finding in open_findings(db, watched.path)] == ["wiped"]


def test_a_line_that_a_checkout_appends_stays_even_if_the_file_is_touched(box, db):
    box.write("a.md", f"{NOTES}- [auto] committed\n")
    box.commit()
    watched = Watched(box, db)
    watched.visit(NOTES)
    box.git("checkout", "--", ".")
    checked_out = time.time() - 60
    os.utime(box.root / ".git/index", (checked_out, checked_out))
    for modified in (checked_out, checked_out + 10):
        os.utime(watched.path, (modified, modified))
        assert watched.visit() == (["marker"], False)
        assert box.read("a.md") == f"{NOTES}- [auto] committed\n"
