"""Retiring a finished task, with the real Claude Code client and a scripted model."""

import os
import time
from pathlib import Path

import pytest
from client import converse, real_client, tool
from support import linux_only

pytestmark = [linux_only, pytest.mark.slow]

TASK = "Add CSV export for invoices"


def test_a_finished_task_is_listed_retired_missing_from_the_briefing_and_back_after_undo(box, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(real_client()).parent}{os.pathsep}{os.environ['PATH']}")
    box.settings("gate = false")
    box.write("HANDOFF.md", f"# Handoff\n\n## Next steps\n\n- {TASK}\n- Translate the settings screen\n")
    box.commit("Plan", when=time.time() - 30 * 86400)
    done = box.commit("Export invoices as CSV")
    box.cli("init")
    box.cli("connect", "claude")
    # A script cannot read the list, so it is given the id.
    (claim_id,) = (claim["id"] for claim in box.json("tidy") if TASK in claim["text"])

    steps = [
        tool("Bash", command="sleep 8"),  # The server starts beside the conversation.
        tool("mcp__memwatchd__tidy"),
        tool("mcp__memwatchd__tidy", retire={claim_id: f"shipped in {done}"}),
    ]
    allowed = ["--allow", "Bash,mcp__memwatchd__tidy"]  # The person approves it, as `connect` does not.
    briefing, _, listed, retired = converse(box.root, "Tidy the memory.", steps, *allowed)
    assert TASK in briefing
    assert all(part in listed for part in (f"#{claim_id}", TASK, f"commit {done}"))
    assert f"Retired #{claim_id}" in retired

    (briefing,) = converse(box.root, "Go on.")
    assert (TASK in briefing, "Translate the settings screen" in briefing) == (False, True)
    box.cli("undo")
    (briefing,) = converse(box.root, "Go on.")
    assert TASK in briefing
