"""Advice about the daemon works where it is given."""

import re
import signal
import subprocess
import sys

import pytest
from support import YESTERDAY, Sandbox, linux_only, memwatchd, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import is_running
from memwatchd.daemon.login_entries import SystemdUnit
from memwatchd.daemon.service import restart_advice, start_command

pytestmark = linux_only


@pytest.mark.parametrize("command", ["init", "status", "doctor", "service start", "service restart"])
def test_with_no_service_manager_the_advice_is_to_run_it(box, command):
    output = box.cli(*command.split(), expect=None)
    assert "memwatchd run" in output
    assert "memwatchd service" not in output


def test_with_a_service_manager_it_is_the_service_unless_this_copy_is_a_cache(tmp_path, monkeypatch):
    dirs = find_app_dirs()
    monkeypatch.setattr(SystemdUnit, "unavailable", lambda _: None)
    assert start_command(dirs) == "memwatchd service install"
    assert "service restart" not in restart_advice(dirs, 7)
    monkeypatch.setattr(SystemdUnit, "installed", lambda _: "a unit")
    assert "service restart" in restart_advice(dirs, 7)
    (tmp_path / "CACHEDIR.TAG").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "environment"))
    assert start_command(dirs) == "memwatchd run"


def test_the_advice_ends_a_frozen_daemon_that_was_started_by_hand(box, start):
    daemon, report = start(box.root), find_app_dirs().state / "daemon.json"
    wait_for(report.exists)
    daemon.process.send_signal(signal.SIGSTOP)
    subprocess.run(["touch", "-d", f"@{YESTERDAY}", report], check=True)
    for command in ("status", "doctor"):
        advice = re.search(r"End it with `(.*)`, then run `memwatchd run`", box.cli(command, expect=1))
        assert advice[1] == f"kill -9 {daemon.process.pid}"
    subprocess.run(["sh", "-c", advice[1]], check=True)
    daemon.process.wait(30)
    assert not is_running(find_app_dirs())


def test_a_daemon_on_other_projects_is_replaced_as_doctor_advises(box, start, tmp_path):
    box.cli("init")
    daemon = start(Sandbox(tmp_path / "other").root)
    wait_for((find_app_dirs().state / "daemon.json").exists)
    assert "`memwatchd service stop`, then `memwatchd run`" in box.cli("doctor", expect=1)
    memwatchd("service", "restart", expect=2)
    assert daemon.process.poll() is None
    memwatchd("service", "stop")
    assert daemon.process.wait(30) == 0
    start().catch_up(box)
