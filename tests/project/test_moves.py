"""A project that has been moved, and a clone that nobody has turned on."""

import shutil

from client import Agent
from support import Sandbox

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.project.registry import registered


def test_a_moved_project_keeps_its_history_and_undo(box):
    box.write("diary.md", text := "- The ledger export is nightly.\n- [auto] ping\n")
    box.cli("init", "--no-templates")
    box.cli("fix")
    moved = Sandbox(box.root.rename(box.root.with_name("elsewhere")))
    assert "has moved" in moved.cli("undo")
    assert moved.read("diary.md") == text
    assert list(registered(find_app_dirs())) == [moved.root]


def test_the_hooks_follow_a_move(agent):
    moved = Sandbox(agent.box.root.rename(agent.box.root.with_name("elsewhere")))
    assert "Never revert" in Agent(moved).briefing()


def test_in_a_fresh_clone_the_person_is_told_once_and_nothing_else_happens(agent):
    clone = Agent(Sandbox(shutil.copytree(agent.box.root, agent.box.root.with_name("clone"))))
    first = clone.send("SessionStart")
    assert ("memwatchd init" in first["systemMessage"], "additionalContext" in first) == (True, False)
    assert (clone.send("SessionStart"), clone.unread()) == ({}, [])
