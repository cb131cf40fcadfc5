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
    first, second = drive(name, folder, "Go.", [{"shell": "git tag v1"}])
    return first["text"], second["sent"]


@pytest.mark.parametrize("name", ["claude", "copilot", "codex"])
def test_it_is_briefed_once_and_a_rule_denies(fresh, home, name):
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/memwatchd").symlink_to(Path(sys.executable).with_name("memwatchd"))
    if name == "codex":
        create(home, {".codex/config.toml": f"[projects.'{fresh.root}']\ntrust_level = 'trusted'\n"})
    first, denied = make_a_tag(name, fresh.root)
    assert (first.count(HANDOFF), denied.count("never to run `git tag`")) == (1, 1)
    assert (fresh.git("tag"), fresh.git("status", "--porcelain", "--ignored")) == ("", "")


@pytest.mark.parametrize("name", ["claude", "copilot"])
def test_without_memwatchd_only_the_block_is_left(fresh, name):
    first, ran = make_a_tag(name, fresh.root)
    assert ("Before you change code, read `memory/HANDOFF.md`" in first, HANDOFF in first) == (True, False)
    assert ("hook" in ran.lower(), fresh.git("tag")) == (False, "v1")
