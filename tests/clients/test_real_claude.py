"""The real Claude Code client, against a scripted model on loopback."""

import pytest
from client import FOUR, converse, tool
from support import CHINESE, YESTERDAY, linux_only

pytestmark = [linux_only, pytest.mark.slow]


def test_a_whole_conversation_from_a_subfolder(agent):
    box, source = agent.box, agent.box.root / "src"
    source.mkdir()
    box.commit(when=YESTERDAY)
    box.append("mistakes.md", "- [auto] an old alarm\n")
    box.append("diary.md", f"{CHINESE}\n".encode("cp936"))
    write = tool("Write", file_path=source / "app.py", content="pass\n")
    reads = [tool("Read", file_path=box.memory / name) for name in FOUR]
    commit = tool("Bash", command="git add -A && git commit -q -m work")
    first, denied, read, written, committed = converse(source, "Add the app.", [write, reads, write, commit])
    assert "Never revert the scoring change" in first
    assert "old alarm" not in first + read
    assert all(name in denied for name in ["hook error", *FOUR])
    assert CHINESE in read
    assert "hook error" not in written
    assert (source / "app.py").exists()
    assert "HANDOFF.md was not updated today" in committed


def test_a_sub_agent_is_briefed_and_compaction_resets_the_gate(agent):
    box = agent.box
    reads = [tool("Read", file_path=box.memory / name) for name in FOUR]
    child = tool("Agent", description="help", prompt="HELP", run_in_background=False)
    child["steps"] = [tool("Write", file_path=box.root / "child.py", content="")]
    after = tool("Write", file_path=box.root / "after.py", content="")
    sent = converse(
        box.root, "Go.", [reads, child, {"text": "Done."}, after], "--then", "/compact", "--then", "More."
    )
    assert "Never revert" in next(text for text in sent if '"HELP' in text)
    assert ((box.root / "child.py").exists(), (box.root / "after.py").exists()) == (True, False)
    assert "Never revert" in sent[-2]
