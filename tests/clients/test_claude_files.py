"""The files that Claude Code loads by itself: its instructions, and its own memory."""

import pytest
from client import Agent, converse
from support import CHINESE, Sandbox, create, linux_only

RULE = "Deploy only on Thursdays."


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("other", [None, ".claude/CLAUDE.md", "CLAUDE.local.md", "../CLAUDE.md"])
def test_the_model_gets_a_block_or_our_instructions_and_never_both(home, other):
    box = Sandbox(home / "work/project")
    block = "<!-- memwatchd:begin -->\nThe old block.\n<!-- memwatchd:end -->\n"
    create(home, {".claude/CLAUDE.md": "Be brief.\n"})
    create(box.root, {"AGENTS.md": f"{RULE}\n\n{block}", other or "README": "Use tabs.\n"})
    box.cli("init")
    box.cli("connect", "claude")
    (sent,) = converse(box.root, "Hello.")
    assert sent.count("The old block.") + sent.count("Read the memory before") == 1
    assert (RULE in sent) == (other is None)


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("name", ["项目 😀 one", "long " * 40 + "name"], ids=["wide", "long"])
def test_we_look_for_its_memory_where_it_does(tmp_path, name):
    box = Sandbox(tmp_path.resolve() / name)
    box.commit()
    box.cli("init")
    box.cli("connect", "claude")
    (folder,) = box.load().client_folders
    folder.path.mkdir(parents=True)
    (folder.path / "MEMORY.md").write_text(f"- {RULE}\n")
    assert RULE in converse(box.root, "Hello.")[0]
    assert RULE not in Agent(box).briefing()


def test_its_memory_is_guarded_searched_and_measured(agent):
    box, (folder,) = agent.box, agent.box.load().client_folders
    folder.path.mkdir(parents=True)
    lines = "".join(f"- {'abcdefg'[number % 7] * number}\n" for number in range(1, 202))
    (folder.path / "MEMORY.md").write_bytes(f"{lines}{CHINESE}\n".encode("cp936"))
    assert [(f["kind"], f["fixed"]) for f in box.json("fix")] == [("encoding", True), ("size", False)]
    assert "登录超时" in box.json("recall", "登录超时")[0]["text"]
