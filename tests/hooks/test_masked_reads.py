"""The agent is never told to read a secret, and its own read is masked. Every value is made up."""

import pytest
from client import FOUR, InProcessAgent, converse, tool
from support import linux_only

VALUE = "Uq7vT2mXp9Lk4RbW"
FACTS = f"# Facts\n\n- The staging password is {VALUE}\n- We use pnpm.\n"


def after_read(agent, path):
    response = {"type": "text", "file": {"filePath": str(path), "content": path.read_text(), "numLines": 9}}
    return agent.send("PostToolUse", tool_name="Read", tool_input={"file_path": path}, tool_response=response)


def test_the_gate_gives_the_masked_text_in_place_of_ordering_a_read(box):
    box.write("MEMORY.md", FACTS)
    box.write("HANDOFF.md", "# Handoff\n\n- The login page is half done.\n")
    agent = InProcessAgent(box)
    order, _blank, given = agent.denial("Write", file_path=box.root / "app.py").partition("\n\n")
    assert order.splitlines()[1:] == [f"- {box.memory / 'HANDOFF.md'}"]
    assert given.endswith("- The staging password is [redacted]\n- We use pnpm.")
    agent.read("HANDOFF.md")
    assert agent.unread() == []


def test_long_files_with_secrets_share_the_denial(box):
    filler = "".join(f"- Service {number} runs on its own host.\n" for number in range(500))
    box.write("MEMORY.md", FACTS + filler)
    box.write("HANDOFF.md", f"# Handoff\n\n- Log in with {VALUE}.\n{filler}")
    denial = InProcessAgent(box).denial("Write", file_path=box.root / "app.py")
    assert len(denial) <= 10_000
    assert "Log in with [redacted]" in denial
    assert "password is [redacted]" in denial


def test_only_a_read_of_a_secret_is_changed(box):
    box.write("MEMORY.md", FACTS)
    copy = box.write("login.md", f"- Try {VALUE}.\n")
    harmless = box.write("build.md", "- We use make.\n")
    agent = InProcessAgent(box)
    assert after_read(agent, copy)["updatedToolOutput"]["file"]["content"] == "- Try [redacted].\n"
    assert after_read(agent, harmless) == {}


@linux_only
@pytest.mark.slow
def test_the_real_client_reads_masked_text_and_can_still_edit_the_file(agent):
    box = agent.box
    facts = box.write("MEMORY.md", FACTS)
    write = tool("Write", file_path=box.root / "app.py", content="pass\n")
    reads = [tool("Read", file_path=box.memory / name) for name in FOUR]
    cat = tool("Bash", command="cat memory/MEMORY.md")
    edit = tool("Edit", file_path=facts, old_string="We use pnpm.", new_string="We use bun.")
    sent = converse(box.root, "Go.", [write, reads, cat, edit, write])
    assert VALUE not in "".join(sent)
    assert all("password is [redacted]" in text for text in sent[1:4])
    assert box.read("MEMORY.md") == FACTS.replace("pnpm", "bun")
    assert (box.root / "app.py").exists()
