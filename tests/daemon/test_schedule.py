"""The agenda's order, and periodic jobs under a clock that jumps or a time zone without a name."""

import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from apscheduler.schedulers import base
from support import YESTERDAY, Sandbox, linux_only, missing, wait_for

from memwatchd.daemon import schedule
from memwatchd.daemon.schedule import Agenda, Schedule


def test_each_task_comes_once_and_in_the_order_in_which_it_is_due():
    agenda = Agenda()
    agenda.add("brought forward", delay=3600)
    agenda.add("never", delay=3600)
    for task in ("first", "second", "first", "brought forward"):
        agenda.add(task)
    agenda.add("second", delay=3600)
    agenda.add("soon", delay=0.01)
    agenda.add_first("heartbeat")
    assert [agenda.take() for _ in range(5)] == ["heartbeat", "first", "second", "brought forward", "soon"]
    agenda.close()
    assert agenda.take() is None


@pytest.mark.parametrize("days", [-20_000, -1, 1, 20_000])
def test_after_a_jump_of_the_clock_a_job_runs_once_and_keeps_its_interval(monkeypatch, days):
    class Jumped(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.now(zone) + timedelta(days)

    often, hourly = [], []
    with closing(Schedule()) as jobs:
        jobs.every(0.02, often.append, "task")
        jobs.every(3600, hourly.append, "task")
        jobs.start()
        wait_for(lambda: often)
        for module in (base, schedule):
            monkeypatch.setattr(module, "datetime", Jumped)
        often.clear()
        wait_for(lambda: jobs.follow_clock() or (hourly and len(often) > 3))
    assert hourly == ["task"]


@pytest.mark.parametrize("zone", ["CST-8", "Nowhere/Missing", ":/no/such/file"])
def test_jobs_run_whatever_the_time_zone_is_called(monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    script = """
import queue
from memwatchd.daemon.schedule import Schedule
jobs, tasks = Schedule(), queue.SimpleQueue()
jobs.every(0.01, tasks.put, "ran")
jobs.start()
print(tasks.get(timeout=60))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("ran", "")


@linux_only
def test_polling_and_reminders_go_on_when_the_clock_is_set_back(box, start, tmp_path, monkeypatch):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        missing("needs libfaketime")
    box.write("HANDOFF.md", "old news\n", modified=YESTERDAY - 86400)
    box.commit(when=YESTERDAY - 86400)
    box.cli("init")
    offset = tmp_path / "offset"
    offset.write_text("+0")
    # libfaketime 0.9.10 makes `time.sleep` fail with EINVAL.
    (tmp_path / "sitecustomize.py").write_text(
        "import select, time; time.sleep = lambda seconds: select.select([], [], [], seconds)"
    )
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path))
        patch.setenv("LD_PRELOAD", str(library))
        patch.setenv("FAKETIME_TIMESTAMP_FILE", str(offset))
        for name in ("FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"):
            patch.setenv(name, "1")
        daemon = start()
    daemon.catch_up(box)
    offset.write_text("-1h")
    for name in ("first", "second"):  # One round may have been under way.
        other = Sandbox(tmp_path.resolve() / name)
        other.cli("init", ".")
        daemon.await_log(f"{other.root}: guarding")
    daemon.await_log(box.commit("after the jump"))
