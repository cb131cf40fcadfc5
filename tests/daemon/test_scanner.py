"""Slow scans: the child process, and the large files whose reviews it does."""

import signal
from contextlib import closing

import psutil
import pytest
from support import CHINESE, YESTERDAY, Sandbox, linux_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.daemon import scanner as scanner_module
from memwatchd.daemon.scanner import ScanJob, Scanner
from memwatchd.guard import LARGE_BYTES
from memwatchd.store.files import open_findings

MODULE = scanner_module.__name__
TOKEN = "ghp_" + "q7Lm2ZxV9cRt4KbN8wYd3HsJ6fPg1AeU5oTi"


def diary(word):
    """A file that is just too large to be reviewed in its pass."""
    letters = str.maketrans("0123456789", "ghjkmpqrst")  # Lines that differ only in a number are noise.
    lines = (f"- {word} {str(n).translate(letters)} went well\n" for n in range(LARGE_BYTES // 500))
    return "".join(line.replace("went", "went very " * 50) for line in lines)


@pytest.fixture
def scanner(db):
    with closing(Scanner(find_app_dirs())) as scanner:
        yield scanner


def run_due(scanner, *roots):
    """The results of one child, on the jobs that are due."""
    scanner.start(roots)
    results = {}
    wait_for(lambda: results.update(scanner.collect()) or not scanner.is_running, seconds=60)
    return results


def test_a_large_file_is_repaired_reviewed_and_can_be_restored(box, start, db):
    path = box.write("diary.md", diary("deploy"))
    box.append("diary.md", f"{CHINESE}\n[auto] first\n- token: {TOKEN}\n".encode("cp936"))
    daemon = start(box.root)
    whole = f"{diary('deploy')}{CHINESE}\n- token: {TOKEN}\n"
    wait_for(lambda: box.read("diary.md") == whole)
    daemon.await_log(" holds ")
    assert [(found.kind, found.line) for found in open_findings(db, path)] == [("secret", whole.count("\n"))]
    box.write("diary.md", "- all that is left\n", modified=None)
    daemon.await_log("memwatchd undo")
    box.cli("undo")
    assert box.read("diary.md") == whole + "- all that is left\n"


def test_an_editors_old_buffer_saved_over_a_large_file_loses_nothing(box, start):
    box.write("diary.md", diary("deploy") + "- [auto] first\n")
    start(box.root)
    wait_for(box.logged)
    box.append("diary.md", "- written since\n[auto] second\n")
    wait_for(lambda: len(box.logged()) == 2)
    box.write("diary.md", diary("deploy"), modified=None)
    (removal,) = wait_for(lambda: box.json("history", "--removed"))
    assert "written since" in box.cli("history", removal["id"])


@linux_only
def test_no_repair_waits_for_the_child_and_its_death_is_reported(box, start, tmp_path):
    other = Sandbox(tmp_path.resolve() / "other")
    other.write("a.md", "mine\n")
    box.write("diary.md", diary("deploy"))
    daemon = start(box.root, other.root)
    daemon.expected_errors = ("its process ended with status -9",)
    process = psutil.Process(daemon.process.pid)
    child = wait_for(lambda: daemon.child(MODULE))
    child.send_signal(signal.SIGSTOP)
    try:
        daemon.catch_up(other)
        written = process.io_counters().write_chars
        box.append("diary.md", "- [auto] does not wait\n")
        wait_for(lambda: box.read("diary.md") == diary("deploy"))
        assert process.io_counters().write_chars - written < LARGE_BYTES / 4
    finally:
        child.kill()
    daemon.await_log("hit a fault")


def test_a_file_is_reviewed_at_most_once_a_minute(box, scanner, monkeypatch):
    job = ScanJob(box.root, box.write("diary.md", f"- token: {TOKEN}\n"))
    scanner.request(job)
    assert [finding.kind for finding in run_due(scanner, box.root)[job].findings] == ["secret"]
    scanner.request(job)
    assert run_due(scanner, box.root) == {}
    monkeypatch.setattr(scanner_module, "REVIEW_SECONDS", 0)
    scanner.request(job)
    assert job in run_due(scanner, box.root)


def test_a_stuck_child_is_ended_and_the_next_one_gets_the_other_jobs(box, scanner, monkeypatch):
    box.write("MEMORY.md", "- [Deploys](deploys.md)\n")
    review, stale_scan = ScanJob(box.root, box.memory / "MEMORY.md"), ScanJob(box.root)
    scanner.request(review)
    scanner.request(stale_scan)
    with monkeypatch.context() as patch:
        patch.setattr(scanner_module, "_STUCK_SECONDS", -1)
        assert "its process ended" in run_due(scanner, box.root)[review].fault
    results = run_due(scanner, box.root)
    assert list(results) == [stale_scan]
    assert results[stale_scan].fault is None


def test_a_stale_scan_waits_for_git_and_is_dropped_with_its_project(box, scanner, monkeypatch):
    monkeypatch.setattr(scanner_module, "_FIRST_PAUSE_SECONDS", 0)
    (box.root / "billing.py").write_text("pass\n")
    box.write("MEMORY.md", "- Invoices are made in `billing.py`.\n")
    box.commit(when=YESTERDAY)
    (box.root / "billing.py").unlink()
    box.commit()
    job = ScanJob(box.root)
    scanner.request(job)
    (box.root / ".git/rebase-merge").mkdir()
    assert run_due(scanner, box.root) == {}
    (box.root / ".git/rebase-merge").rmdir()
    assert run_due(scanner, box.root)[job].stale_count == 1
    scanner.request(job)
    assert run_due(scanner) == {}
    assert run_due(scanner, box.root) == {}
