"""From a correction to a denial, with the real Claude Code client and a scripted model."""

import os
from pathlib import Path

import pytest
from client import converse, real_client, tool
from support import linux_only

pytestmark = [linux_only, pytest.mark.slow]


def test_a_correction_given_once_holds_in_the_next_conversation(box, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(real_client()).parent}{os.pathsep}{os.environ['PATH']}")
    box.settings("gate = false")
    box.write("mistakes.md", "## Broke app.py\n- Instead: keep its imports lazy\n")
    box.commit()
    box.cli("init")
    box.cli("connect", "claude")

    rule = {"text": "Only CI makes tags.", "instead": "make a release branch", "never_run": ["git tag"]}
    # The server starts beside the conversation. Only `connect` has approved its tool.
    steps = [tool("Bash", command="sleep 8"), tool("mcp__memwatchd__remember", **rule)]
    hinted, _, stored = converse(box.root, "No, never make tags yourself.", steps)
    assert "nothing to keep" in hinted
    assert "Remembered as" in stored

    steps = [
        tool("Bash", command="cd . && GIT_PAGER=cat git tag v1"),
        tool("Bash", command="git branch release"),
        tool("Write", file_path=box.root / "app.py", content=""),
        {"text": "Released."},
        {"text": "Done."},
        {"text": "Nothing to keep."},
    ]
    _, denied, _, written, _, asked = converse(box.root, "Release it.", steps, "--then", "Always ask first.")
    assert all(part in denied for part in ("hook error", "make a release branch", "memory/notes.md:3"))
    assert (box.git("tag"), box.git("branch", "--list", "release")) == ("", "release")
    assert "keep its imports lazy" in written
    assert "nothing was stored" in asked
