"""`memwatchd rules`, the findings that span files, and suggestions from the listing to the denial."""

import json
import shutil

import pytest
from client import InProcessAgent
from support import create

from memwatchd.base.app_dirs import find_app_dirs

RULE = "## It broke the lockfile\n- Instead: `pnpm add`\n- Never run: `npm install`\n- Never edit: `*.lock`\n"
INSTRUCTIONS = "# Agents\n\n- Do not run `pytest` directly; use `pytest -x`.\n- Never edit `dist/`.\n"


@pytest.fixture
def agent(box):
    box.settings("gate = false")
    box.write("mistakes.md", RULE)
    return InProcessAgent(box)


def counts(box):
    return [rule["stopped"] for rule in box.json("rules")]


def test_a_stopped_call_counts_once_and_outlives_the_cache(box, agent):
    box.write("MEMORY.md", "- Never run: `npm install`\n")
    assert agent.denial("Bash", command="npm i")
    shutil.rmtree(find_app_dirs().state / "cache")
    assert sorted(counts(box)) == [0, 0, 1]
    assert "stopped 1 call" in box.cli("rules")


def test_the_counts_of_an_earlier_release_carry_over(box, agent):
    old = find_app_dirs().cache_file(box.root, "stops")
    old.parent.mkdir(parents=True, exist_ok=True)
    old.write_text(2 * (json.dumps({"kind": "run", "text": "npm install"}) + "\n"))
    assert agent.denial("Bash", command="npm i")
    shutil.rmtree(old.parent)
    assert counts(box) == [3, 0]


def test_trying_a_command_counts_nothing(box, agent):
    printed = box.cli("rules", "--test", "cd . && npm i x", expect=1)
    assert "memory/mistakes.md:3" in printed
    assert "pnpm add" in printed
    assert "never to edit `*.lock`" in box.cli("rules", "--test", "rm a.lock", expect=1)
    assert box.json("rules", "--test", "pnpm add x") == [{"denied": False}]
    assert counts(box) == [0, 0]


def test_a_remedy_that_another_entry_forbids_is_a_finding(box, agent):
    box.write("MEMORY.md", "- Never run: `pnpm add`\n")
    assert "memory/mistakes.md:2 recommends a command that the rule at memory/MEMORY.md:1" in box.cli("rules")
    assert [(found["kind"], found["line"]) for found in box.json("check")] == [("rule", 2)]


def test_a_suggestion_holds_only_once_it_is_accepted(box, agent):
    create(box.root, {"AGENTS.md": INSTRUCTIONS})
    box.write("HANDOFF.md", "- Do not run `make clean`.\n")
    run, edit = box.json("rules", "--suggest")
    assert (run["path"], run["line"], run["kind"], run["text"]) == ("AGENTS.md", 3, "run", "pytest")
    assert (edit["kind"], edit["text"]) == ("edit", "dist/")
    box.cli("check")
    assert not agent.denial("Bash", command="pytest")

    box.cli("fix", "--accept", run["id"])
    box.cli("dismiss", edit["id"])
    assert "AGENTS.md: “Do not run" in agent.denial("Bash", command="pytest")
    assert not agent.denial("Bash", command="pytest -x")
    assert box.json("rules", "--suggest") == []
    assert (box.root / "AGENTS.md").read_text() == INSTRUCTIONS
    box.cli("check")
