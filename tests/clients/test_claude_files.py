"""The files that Claude Code loads by itself: its instructions, and its own memory."""

import pytest
from client import Agent, converse
from support import CHINESE, Sandbox, linux_only

RULE = "Deploy only on Thursdays."


@linux_only
@pytest.mark.slow
def test_agents_md_still_reaches_the_model_after_connect(box):
    (box.root / "AGENTS.md").write_text(f"{RULE}\n")
    box.cli("init")
    box.cli("connect", "claude")
    (sent,) = converse(box.root, "Hello.")
    assert (RULE in sent, "Project memory" in sent) == (True, True)
    box.cli("disconnect", "claude")
    assert not (box.root / "CLAUDE.md").exists()


@pytest.mark.parametrize("by", ["connect", "hook"])
def test_a_claude_md_of_ours_that_hides_agents_md_is_mended(agent, by):
    (agent.box.root / "AGENTS.md").write_text(f"{RULE}\n")
    said = (
        agent.box.cli("connect", "claude") if by == "connect" else agent.send("SessionStart")["systemMessage"]
    )
    assert "AGENTS.md" in said
    assert (agent.box.root / "CLAUDE.md").read_text().startswith("@AGENTS.md\n<!--")


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("name", ["项目 😀 one", "long " * 40 + "name"], ids=["wide", "long"])
def test_we_look_for_its_memory_where_it_does(tmp_path, name):
    box = Sandbox(tmp_path.resolve() / name)
    box.commit()
    box.cli("init")
    box.cli("connect", "claude")
    (store,) = box.load().client_stores
    store.folder.mkdir(parents=True)
    (store.folder / "MEMORY.md").write_text(f"- {RULE}\n")
    assert RULE in converse(box.root, "Hello.")[0]
    assert RULE not in Agent(box).briefing()


def test_its_memory_is_guarded_searched_and_measured(agent):
    box, (store,) = agent.box, agent.box.load().client_stores
    store.folder.mkdir(parents=True)
    lines = "".join(f"- {'abcdefg'[number % 7] * number}\n" for number in range(1, 202))
    (store.folder / "MEMORY.md").write_bytes(f"{lines}{CHINESE}\n".encode("cp936"))
    assert [(f["kind"], f["fixed"]) for f in box.json("fix")] == [("encoding", True), ("size", False)]
    assert "登录超时" in box.json("recall", "登录超时")[0]["text"]
