"""`doctor`, and a daemon that hangs."""

import json
import os
import re
import subprocess
import sys

from support import Sandbox, linux_only, posix_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import read_report
from memwatchd.cli.doctor.agents import check_agent
from memwatchd.cli.doctor.command import _check_guarding, _check_notifications
from memwatchd.clients.connect import load_setup


def failures(box):
    return {check["check"].split()[0]: check for check in box.json("doctor") if not check["ok"]}


def test_the_canary_is_really_repaired_and_leaves_no_trace(box, start, db):
    box.cli("init")
    daemon = start()
    before = sorted(box.root.rglob("*"))
    assert {"check": "canary", "ok": True} in [
        {"check": c["check"], "ok": c["ok"]} for c in box.json("doctor")
    ]
    daemon.stop()
    assert sorted(box.root.rglob("*")) == before
    assert box.json("history") == []
    assert "canary" not in daemon.log.replace(str(box.root), "")
    assert not any(b"-canary-" in path for (path,) in db.execute("SELECT path FROM snapshots"))


def test_each_broken_link_comes_with_its_fix(box, tmp_path):
    gone = Sandbox(tmp_path / "gone")
    gone.cli("init", "--no-templates", ".")
    gone.root.rename(tmp_path / "moved")
    find_app_dirs().settings_file.write_text("colour = 1")
    printed = box.cli("doctor", expect=1)
    assert "FAIL  daemon: not running" in printed
    assert re.search("FAIL  project .*: its folder is gone\n .*memwatchd remove", printed)
    assert re.search("FAIL  settings: .*unknown key `colour`", printed)


def test_a_daemon_of_another_version_or_other_projects_is_noticed(box, start, tmp_path):
    daemon = start(Sandbox(tmp_path / "other").root)
    report = find_app_dirs().state / "daemon.json"
    wait_for(lambda: report.exists() and daemon.log)
    wait_for(lambda: json.loads(report.read_text())["notifications"] is None)
    dirs = find_app_dirs()
    running = read_report(dirs)
    assert "memwatchd init" in _check_guarding(dirs, box.load(), running).fix
    report.write_text(json.dumps(running | {"version": "0.0.0"}))
    assert "0.0.0 is running" in failures(box)["daemon"]["message"]


@linux_only
def test_with_a_desktop_and_a_daemon_all_is_well(box, desktop, start):
    desktop.start_server()
    box.commit()
    box.cli("init")
    start()
    assert "FAIL" not in box.cli("doctor")
    desktop.await_text("test notification")


@linux_only
def test_a_notification_that_is_not_shown_is_a_fault_only_on_a_desktop(monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")  # As in WSL, and under `ssh -X`.
    result = _check_notifications(find_app_dirs(), None)
    assert (result.fix, "no desktop here" in result.detail) == (None, True)
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "i3")
    assert "dunst" in _check_notifications(find_app_dirs(), None).fix


@linux_only
def test_a_daemon_whose_worker_hangs_exits_so_that_it_is_restarted(box):
    import fcntl
    import signal

    impatient = (
        "from memwatchd import cli; from memwatchd.daemon import run; run._HUNG_SECONDS = 3; cli.main()"
    )
    with open(box.write("diary.md", "mine\n"), "r+b") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)  # Blocks the worker's read for 45 s.
        done = subprocess.run(
            [sys.executable, "-c", impatient, "run", box.root], capture_output=True, timeout=40
        )
    assert (done.returncode, b"the worker has done nothing" in done.stdout) == (1, True)


@posix_only
def test_a_client_too_old_for_the_hooks_is_noticed(agent, tmp_path, monkeypatch):
    program = tmp_path / "claude"
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def fix_for(version):
        program.write_text(f"#!/bin/sh\necho '{version} (Claude Code)'\n")
        program.chmod(0o755)
        (result,) = check_agent(find_app_dirs(), load_setup(find_app_dirs(), "claude"))
        return result.fix

    assert "2.1.139 or later" in fix_for("2.1.117")
    assert "2.1.139 or later" in fix_for("1.9.999")
    assert fix_for("2.1.139") is None
    assert fix_for("") is None


def test_bad_project_settings_are_not_blamed_on_the_hooks(agent, box):
    box.settings("markers = 3")
    assert not [
        result for result in check_agent(find_app_dirs(), load_setup(find_app_dirs(), "claude")) if result.fix
    ]
