"""A fresh clone with committed hooks, in the real clients, against a scripted model on loopback."""

import shutil
import sys
from pathlib import Path

import pytest
from client import converse, drive, tool
from support import Sandbox, create, linux_only

pytestmark = [linux_only, pytest.mark.slow]

HANDOFF = "Never revert the scoring change"


@pytest.fixture
def fresh(noted, home, tmp_path):
    noted.append("mistakes.md", "- Never run: `git tag`\n")
    create(noted.root, {"AGENTS.md": "# Ours\n"})
    noted.cli("init", "--team")
    noted.commit()
    noted.git("clone", "--depth=1", noted.root.as_uri(), tmp_path / "fresh")
    shutil.rmtree(home / "state")
    return Sandbox(tmp_path.resolve() / "fresh")


def make_a_tag(name, folder):
    """Return what the model was sent at first, and then after the command."""
    if name == "claude":
        return converse(folder, "Go.", [tool("Bash", command="git tag v1")])
    if name == "codex":
        create(Path.home(), {".codex/config.toml": f"[projects.'{folder}']\ntrust_level = 'trusted'\n"})
    first, second = drive(name, folder, "Go.", [{"shell": "git tag v1"}])
    return first["text"], second["sent"]


@pytest.mark.parametrize("name", ["claude", "copilot", "codex"])
def test_it_is_briefed_once_and_a_rule_denies(fresh, home, name):
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/memwatchd").symlink_to(Path(sys.executable).with_name("memwatchd"))
    first, denied = make_a_tag(name, fresh.root)
    assert (first.count(HANDOFF), denied.count("never to run `git tag`")) == (1, 1)
    assert (fresh.git("tag"), fresh.git("status", "--porcelain", "--ignored")) == ("", "")


@pytest.mark.parametrize("is_broken", [False, True])
@pytest.mark.parametrize("name", ["claude", "copilot", "codex"])
def test_with_memwatchd_absent_or_broken_only_the_block_is_left(fresh, home, name, is_broken):
    if is_broken:
        create(home, {".local/bin/memwatchd": "#!/bin/sh\ntouch ~/ran; echo Kaput; echo Kaput >&2; exit 2\n"})
        (home / ".local/bin/memwatchd").chmod(0o755)
    first, ran = make_a_tag(name, fresh.root)
    assert ("Before you change code, read `memory/HANDOFF.md`" in first, HANDOFF in first) == (True, False)
    assert ("hook" in ran.lower(), fresh.git("tag")) == (False, "v1")
    assert ("Kaput" in first + ran, (home / "ran").exists()) == (False, is_broken)
