"""The agent is never told to read a secret, and its own read is masked. Every value is made up."""

import pytest
from client import FOUR, Conversation, InProcessAgent, converse, tool
from support import create, linux_only

from memwatchd.clients import NAMES, load_client
from memwatchd.hooks.masking import EDITING_ADVICE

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


def test_the_personal_memory_and_another_worktrees_are_masked_too(box, home):
    create(home, {"state/personal.md": FACTS})
    agent = InProcessAgent(box)
    assert VALUE not in after_read(agent, home / "state/personal.md")["updatedToolOutput"]["file"]["content"]
    box.write("MEMORY.md", FACTS)
    box.commit()
    box.git("worktree", "add", side := box.root.parent / "side")
    assert VALUE not in after_read(agent, side / "memory/MEMORY.md")["updatedToolOutput"]["file"]["content"]


@pytest.mark.parametrize(
    ("command", "is_masked"),
    [
        ("grep -rn password .", True),
        ("cd . && git -C . diff", True),
        ("cat .env", False),
        ("git status", False),
    ],
)
def test_a_search_loses_the_memorys_values_and_no_others(box, command, is_masked):
    box.write("MEMORY.md", FACTS)
    printed = f"a.md:3:{VALUE}\nb.py:1:password = '{VALUE[::-1]}'\n"
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": printed}}
    given = InProcessAgent(box).send("PostToolUse", **call).get("updatedToolOutput", {"stdout": printed})
    masked = f"{printed.replace(VALUE, '[redacted]')}\nmemwatchd: {EDITING_ADVICE}"
    assert given["stdout"] == (masked if is_masked else printed)


def test_a_mask_from_a_search_is_not_written_over_the_value_in_any_file(box):
    box.write("MEMORY.md", FACTS)
    create(box.root, {".env": f"PORT=1\nDB={VALUE}\n", "sample.env": f"password={VALUE[::-1]}\n"})
    agent = InProcessAgent(box)
    agent.read(*FOUR)
    assert "over a secret in .env" in agent.denial("Write", file_path=box.root / ".env", content="[redacted]")
    assert not agent.denial("Write", file_path=box.root / "sample.env", content="[redacted]")


@pytest.mark.parametrize("name", [name for name in NAMES if not load_client(name).replaces_output])
def test_a_client_whose_output_cannot_be_masked_is_given_the_text_in_a_denial(box, name):
    box.write("MEMORY.md", FACTS)
    talk = Conversation(box, name)
    denial = talk.denial(talk.says.before("read", str(box.memory / "MEMORY.md")))
    assert denial.endswith("password is [redacted]\n- We use pnpm.")
    assert not talk.denial(talk.says.before("read", str(box.memory / "HANDOFF.md")))
    assert not talk.denial(talk.says.before("edit", str(box.memory / "MEMORY.md")))


@linux_only
@pytest.mark.slow
def test_the_real_client_reads_masked_text_and_can_still_edit_the_file(agent):
    box = agent.box
    facts = box.write("MEMORY.md", FACTS)
    write = tool("Write", file_path=box.root / "app.py", content="pass\n")
    reads = [tool("Read", file_path=box.memory / name) for name in FOUR]
    cat = tool("Bash", command="cat memory/MEMORY.md")
    edit = tool("Edit", file_path=facts, old_string="We use pnpm.", new_string="We use bun.")
    search = tool("Grep", pattern="staging", output_mode="content")
    sent = converse(
        box.root, "Go.", [write, reads, cat, search, edit, write], "--arg=--tools=Read,Write,Edit,Bash,Grep"
    )
    assert VALUE not in "".join(sent)
    assert all("password is [redacted]" in text for text in sent[1:5])
    assert box.read("MEMORY.md") == FACTS.replace("pnpm", "bun")
    assert (box.root / "app.py").exists()
