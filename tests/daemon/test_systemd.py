"""The installed wheel under a real `systemd --user`, in a folder with an awkward name."""

import os
import tempfile
from pathlib import Path

import pytest
from support import CHINESE, SCRIPTS, UV, linux_only, memwatchd, missing, need, run

pytestmark = linux_only

PRELUDE = """set -eux
export MEMWATCHD_HOME="$HOME/状态 100%" PATH="$1:$PATH"
export HF_HUB_OFFLINE=1 DBUS_SESSION_BUS_ADDRESS=unix:path=$XDG_RUNTIME_DIR/bus
unit=~/.config/systemd/user/memwatchd.service
await() { for _ in $(seq 300); do eval "$1" && return; sleep 0.1; done 2>/dev/null; exit 1; }
pid() { systemctl --user show memwatchd -P MainPID; }
repairs() {
    echo "[auto] $1" >>~/project/memory/mistakes.md
    await "grep -q '$1' ~/project/memory/audit-log.md"
}
"""
FIRST_LOGIN = f"""
Xvfb -displayfd 3 -nolisten tcp -nolisten unix 3>display 2>/dev/null &
await "test -s display"
DISPLAY=:$(cat display) dunst 2>/dev/null &
await "busctl --user status org.freedesktop.Notifications"
git init -q project; cd project
memwatchd setup --yes | tee ~/said; grep 'at every login' ~/said
if grep 'There is no' ~/said; then exit 1; fi
systemd-analyze --user verify --recursive-errors=no $unit 2>&1 | tee ~/verified; test ! -s ~/verified
first=$(pid); memwatchd service install; test $(pid) = $first
echo '{CHINESE}' | iconv -t GBK >>memory/diary.md
await "grep -q '登录超时' memory/diary.md"
await "dunstctl close-all; dunstctl history | grep -q 'memory repaired'"
memwatchd doctor
kill -9 $first; repairs 'after a kill'
memwatchd service stop; test $(pid) = 0
mkdir $unit.d; printf '[Service]\\nWatchdogSec=8\\nTimeoutAbortSec=1\\n' >$unit.d/quick.conf
systemctl --user daemon-reload; memwatchd service restart
kill -STOP $(pid); repairs 'after a freeze'
rm -r $unit.d
"""
SECOND_LOGIN = """
repairs 'after a new login'
memwatchd uninstall
test -z "$(find ~/.config -name 'memwatchd*')$(systemctl --user list-units --all --plain -q 'memwatchd*')"
memwatchd status | grep 'not running'
grep '登录超时' project/memory/diary.md
"""


@pytest.fixture
def scratch():
    need("/lib/systemd/systemd", "/usr/bin/python3", "busctl", "dunst", "Xvfb", "git", "unshare", "setpriv")
    if os.geteuid():
        missing("needs root, to give a private systemd its cgroup")
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.mark.slow
def test_the_service_from_install_to_uninstall(scratch, wheel):
    venv = scratch / "环境 50%"
    run(*UV, "venv", "--python", "/usr/bin/python3", venv)
    run(*UV, "pip", "install", "--compile-bytecode", "--python", venv, wheel)
    for login in (FIRST_LOGIN, SECOND_LOGIN):
        run(
            "bash",
            SCRIPTS / "user-systemd.sh",
            scratch,
            "bash",
            "-c",
            PRELUDE + login,
            "-",
            venv / "bin",
            timeout=300,
        )


def test_without_systemd_it_says_how_to_run_instead():
    assert "memwatchd run" in memwatchd("service", "install", expect=2)


def test_a_dry_run_prints_the_unit_and_writes_nothing(home):
    assert f'Environment="MEMWATCHD_HOME={home}/state"' in memwatchd("service", "install", "--dry-run")
    assert not (home / ".config").exists()
