"""A damaged list of projects turns nothing off."""

import json
import re
import shlex

import pytest
from support import Sandbox, memwatchd, posix_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import SettingsError
from memwatchd.project.registry import read_registry, register, registered, registry_warning

DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut off": lambda path: path.write_bytes(path.read_bytes()[:40]),
    "zeroed": lambda path: path.write_bytes(bytes(200)),
    "a list": lambda path: path.write_text("[]"),
    "a relative path": lambda path: path.write_text('{"format": 1, "projects": {"": 1}}'),
    "nested": lambda path: path.write_text("[" * 100_000),
    "deleted": lambda path: path.unlink(),
    "a folder": lambda path: (path.unlink(), path.mkdir()),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_last_good_list_stands_in_until_an_edit_restores_it(box, tmp_path, damage):
    dirs = find_app_dirs()
    register(dirs, box.root)
    good = registered(dirs)
    DAMAGE[damage](dirs.registry_file)
    assert registered(dirs) == good
    assert "last good list of 1 project" in registry_warning(dirs)
    register(dirs, tmp_path)
    assert list(registered(dirs)) == [box.root, tmp_path]
    assert registry_warning(dirs) is None
    assert (dirs.state / "projects.damaged.json").exists() == (damage != "deleted")


@posix_only
def test_guarding_and_hooks_go_on_and_the_advice_mends_it(agent, box, start, tmp_path):
    other = Sandbox(tmp_path.resolve() / "other")
    other.cli("init", ".")
    dirs = find_app_dirs()
    dirs.registry_file.write_text("{")
    daemon = start()
    daemon.catch_up(other)
    assert daemon.log.count("projects.json is damaged") == 1
    assert "no project is registered" not in daemon.log
    assert "Never revert the scoring change" in agent.briefing()
    assert agent.unread()
    assert "projects.json is damaged" in box.cli("check", expect=None)
    assert "projects.json is damaged" in box.cli("doctor", expect=1)
    advice = re.search(r"run `memwatchd (.*)`", box.cli("status", expect=1))[1]
    assert "damaged" not in memwatchd(*shlex.split(advice), cwd=tmp_path)
    assert list(read_registry(dirs).projects) == [box.root, other.root]
    assert "damaged" not in box.cli("status", expect=None)


def test_the_daemon_makes_the_spare_and_keeps_its_list_when_both_are_lost(box, start):
    box.cli("init")
    dirs = find_app_dirs()
    dirs.spare_registry_file.unlink()
    daemon = start()
    wait_for(dirs.spare_registry_file.exists)
    for path in (dirs.spare_registry_file, dirs.registry_file):
        path.write_text("{")
    daemon.await_log("Run `memwatchd init` in each project")
    daemon.catch_up(box)
    box.cli("init")
    assert registry_warning(dirs) is None


def test_a_newer_format_is_not_damage_and_is_not_overwritten(box):
    dirs = find_app_dirs()
    register(dirs, box.root)
    dirs.registry_file.write_text(json.dumps({"format": 99}))
    with pytest.raises(SettingsError, match="newer"):
        register(dirs, box.root)
    assert "99" in dirs.registry_file.read_text()
