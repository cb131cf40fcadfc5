"""The launchd agent and the notification, against stand-ins that record their arguments."""

import errno
import json
import os
import plistlib
import sys

import pytest
from support import CHECKOUT, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import is_running, request_stop
from memwatchd.base.desktop import show_with_osascript
from memwatchd.base.errors import describe
from memwatchd.daemon import login_entries, service

pytestmark = posix_only

# As launchctl it also runs the agent for real, and fails its first bootstrap as macOS sometimes does.
STAND_IN = """
import json, os, pathlib, plistlib, signal, subprocess, sys, time
here, (verb, *rest) = pathlib.Path(sys.argv[0]).parent, sys.argv[1:]
with open(here / "calls", "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
loaded, tried = here / "pid", here / "tried"
if verb == "print" and rest[0].endswith("memwatchd"):
    sys.exit(0 if loaded.exists() else 113)
if verb == "bootstrap":
    if not tried.exists():
        sys.exit(tried.touch() or 5)
    agent = plistlib.loads(pathlib.Path(rest[1]).read_bytes())
    environment = {"HOME": os.environ["HOME"], "PATH": str(here), **agent["EnvironmentVariables"]}
    with open(agent["StandardErrorPath"], "a") as log:
        daemon = subprocess.Popen(agent["ProgramArguments"], env=environment, stdout=log, stderr=log)
    loaded.write_text(str(daemon.pid))
if verb == "bootout":
    os.kill(int(loaded.read_text()), signal.SIGTERM)
    while os.path.exists(os.environ["MEMWATCHD_HOME"] + "/daemon.json"):
        time.sleep(0.05)
    loaded.unlink()
"""


@pytest.fixture
def calls(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("launchctl", "osascript"):
        (folder / name).write_text(f"#!{sys.executable}{STAND_IN}")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    yield lambda: [json.loads(line) for line in (folder / "calls").read_text().splitlines()]
    request_stop(find_app_dirs())


def test_the_shipped_plist_parses():
    agent = plistlib.loads((CHECKOUT / "launchd/local.memwatchd.plist").read_bytes())
    assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})
    assert agent["SoftResourceLimits"]["NumberOfFiles"] > 256


def test_the_agent_from_install_to_uninstall(calls, home, monkeypatch):
    monkeypatch.setenv("MEMWATCHD_HOME", str(home / "状态 <100%> & more"))
    dirs = find_app_dirs()
    agent, plist = login_entries.LaunchAgent(dirs), home / "Library/LaunchAgents/local.memwatchd.plist"
    first = list(service.install(dirs, agent))
    assert is_running(dirs)
    assert list(service.install(dirs, agent)) == first
    list(service.uninstall(dirs, agent))
    assert not is_running(dirs)
    assert not plist.exists()
    domain = f"gui/{os.getuid()}"
    enable, bootstrap = ["enable", f"{domain}/local.memwatchd"], ["bootstrap", domain, str(plist)]
    changes = [call for call in calls() if call[0] != "print"]
    assert changes == [enable, bootstrap, bootstrap, enable, ["bootout", f"{domain}/local.memwatchd"]]


def test_notification_text_is_an_argument_and_never_script(calls):
    title, body = "-e 标题", '" & (do shell script "x") & "\\\n'
    show_with_osascript(title, body)
    (call,) = calls()
    assert call[-3:] == ["memwatchd", title, body]
    assert "shell" not in " ".join(call[:-3])


def test_a_privacy_denial_is_explained(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "Full Disk Access" in describe(PermissionError(errno.EPERM, "Operation not permitted"))
    assert describe(PermissionError(errno.EACCES, "Permission denied")) == "Permission denied"
