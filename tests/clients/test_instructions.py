"""The agent gets our instructions once, and a project's own instruction files are left alone."""

import shutil

import pytest
from payloads import PLAYERS
from support import create, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients import NAMES, load_client
from memwatchd.clients import connect as steps
from memwatchd.clients.instructions import hidden_instructions, how_to_use_memory, loaded_text
from memwatchd.hooks import start as starting
from memwatchd.hooks.dispatch import answer
from memwatchd.project.listing import Listing
from memwatchd.project.registry import register

BLOCK = "<!-- memwatchd:begin -->\n## Project memory\n\nRead it.\n<!-- memwatchd:end -->\n"
RULE = "Deploy only on Thursdays.\n"
OURS = "Read the memory before you change code"
FALLBACK = {".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]\n'}


@pytest.fixture(autouse=True)
def project(box, monkeypatch):
    box.write("HANDOFF.md", "- Never revert the scoring change.\n")
    register(find_app_dirs(), box.root)
    monkeypatch.setattr(steps.compileall, "compile_dir", lambda *_, **__: None)
    monkeypatch.setattr(
        shutil, "which", lambda name, which=shutil.which: None if name in NAMES else which(name)
    )


def run(step, name):
    return "\n".join(step(find_app_dirs(), steps.load_setup(find_app_dirs(), name)))


def start(folder, name):
    dirs = find_app_dirs()
    reply = answer(PLAYERS[name](folder).start(), str(dirs.config), str(dirs.state), name)
    reply.pop("additionalContext", None)  # Copilot's reply has it in two places, and each reader takes one.
    return str(reply)


def files(box):
    return {path: path.read_bytes() for path in box.root.rglob("*.md")}


@pytest.mark.parametrize("name", NAMES)
def test_connect_writes_nothing_into_a_project_and_the_briefing_has_the_instructions(box, name):
    create(box.root, {"AGENTS.md": RULE})
    before = files(box)
    run(steps.connect, name)
    assert start(box.root, name).count(OURS) == 1
    assert files(box) == before


def test_they_name_the_files_to_keep_up_and_stay_short(box):
    create(box.memory, {"mistakes.md": "", "diary.md": ""})
    text = how_to_use_memory(box.load(), Listing(box.load()), b"")
    assert text.endswith("memory/HANDOFF.md, memory/mistakes.md, memory/diary.md.")
    assert len(text) < 170


@pytest.mark.parametrize(
    ("name", "present", "folder", "is_loaded"),
    [
        ("claude", {"CLAUDE.md": BLOCK}, "pkg", True),
        ("claude", {"AGENTS.md": BLOCK}, ".", True),
        ("claude", {"AGENTS.md": BLOCK, "../home/.claude/CLAUDE.md": RULE}, ".", True),
        ("claude", {"AGENTS.md": BLOCK, ".claude/CLAUDE.md": RULE}, ".", False),
        ("claude", {"AGENTS.md": BLOCK, "CLAUDE.local.md": RULE}, ".", False),
        ("claude", {"AGENTS.md": BLOCK, "../CLAUDE.md": RULE}, ".", False),
        ("claude", {"AGENTS.md": BLOCK, "pkg/CLAUDE.md": RULE}, "pkg", False),
        ("claude", {"AGENTS.md": BLOCK, ".claude/CLAUDE.md": "See @../AGENTS.md."}, ".", True),
        ("claude", {"AGENTS.md": BLOCK, "CLAUDE.md": "@AGENTS.md\n"}, "pkg", False),
        ("claude", {"AGENTS.md": BLOCK, "CLAUDE.md": "```\n@AGENTS.md\n```\n"}, ".", False),
        ("codex", {"AGENTS.md": BLOCK}, ".", True),
        ("codex", {"AGENTS.md": RULE * 2000 + BLOCK}, ".", False),
        ("codex", {"AGENTS.md": BLOCK, "AGENTS.override.md": RULE}, ".", False),
        ("codex", {"CLAUDE.md": BLOCK}, ".", False),
        ("codex", {"TEAM.md": BLOCK}, ".", True),
        ("gemini", {"GEMINI.md": BLOCK}, ".", True),
        (
            "gemini",
            {"GEMINI.md": BLOCK, ".gemini/settings.json": '{"context":{"fileName":"A.md"}}'},
            ".",
            False,
        ),
        ("opencode", {"CLAUDE.md": BLOCK}, ".", True),
        ("opencode", {"CLAUDE.md": BLOCK, "AGENTS.md": RULE}, ".", False),
        ("copilot", {"CLAUDE.md": BLOCK, "AGENTS.md": RULE}, ".", True),
        ("qwen", {"AGENTS.md": BLOCK}, ".", True),
    ],
)
def test_a_block_takes_their_place_only_if_it_is_loaded(box, home, name, present, folder, is_loaded):
    create(home, FALLBACK)
    create(box.root, {"pkg/app.py": "", **present})
    before = files(box)
    assert (OURS in start(box.root / folder, name)) != is_loaded
    assert files(box) == before


def test_imports_end_at_a_circle_and_at_the_edge_of_the_project(box):
    create(
        box.root, {"CLAUDE.md": "@a/b.md @../out.md", "a/b.md": f"{RULE}@../CLAUDE.md", "../out.md": "Far."}
    )
    loaded = loaded_text(box.load(), load_client("claude")).decode()
    assert (loaded.count("Thursdays"), "Far." in loaded) == (1, False)


HIDING = [
    ("claude", "CLAUDE.md", BLOCK, "AGENTS.md"),
    ("claude", "CLAUDE.md", "@AGENTS.md\n" + BLOCK, "a/b/c/AGENTS.md"),
    ("codex", "AGENTS.md", BLOCK.replace("\n", "\r\n"), "TEAM.md"),
    ("opencode", "AGENTS.md", BLOCK, "CLAUDE.md"),
]


@pytest.mark.parametrize("by", ["connect", "hook"])
@pytest.mark.parametrize(("name", "ours", "text", "theirs"), HIDING)
def test_an_untracked_file_of_ours_that_hides_theirs_is_removed(box, home, by, name, ours, text, theirs):
    create(home, FALLBACK)
    create(box.root, {theirs: RULE})
    (box.root / ours).write_bytes(text.encode())
    said = run(steps.connect, name) if by == "connect" else start(box.root, name)
    assert f"was hiding {theirs}" in said
    assert ((box.root / ours).exists(), (box.root / theirs).read_text()) == (False, RULE)
    assert OURS in (said if by == "hook" else start(box.root, name))


def test_a_tracked_one_stays_and_a_conversation_says_so_once(box):
    create(box.root, {"CLAUDE.md": BLOCK, "pkg/AGENTS.md": RULE})
    box.commit()
    assert "hides pkg/AGENTS.md" in run(steps.connect, "claude")
    assert ["hides pkg/AGENTS.md" in start(box.root, "claude") for _ in range(2)] == [True, False]
    assert box.git("status", "--porcelain") == ""


def test_a_git_that_fails_does_not_make_it_untracked(box):
    create(box.root, {"CLAUDE.md": BLOCK, "AGENTS.md": RULE})
    box.commit()
    (box.root / ".git/index").write_bytes(b"damaged")
    run(steps.connect, "claude")
    run(steps.disconnect, "claude")
    assert (box.root / "CLAUDE.md").read_text() == BLOCK


@pytest.mark.parametrize("text", [BLOCK + RULE, RULE + BLOCK, "@docs.md\n\n" + BLOCK])
def test_a_file_that_the_person_has_written_in_is_theirs(box, text):
    create(box.root, {"CLAUDE.md": text, "AGENTS.md": RULE})
    run(steps.connect, "claude")
    assert (box.root / "CLAUDE.md").read_text() == text
    assert hidden_instructions(box.load(), load_client("claude")) is None


def test_the_last_disconnect_takes_the_block_out_of_untracked_files_only(box):
    create(box.root, {"AGENTS.md": f"{RULE}\n{BLOCK}"})
    box.commit()
    create(box.root, {"CLAUDE.md": f"{RULE}\n{BLOCK}", "GEMINI.md": BLOCK})
    run(steps.connect, "codex")
    run(steps.connect, "gemini")
    before = files(box)
    run(steps.disconnect, "codex")
    assert files(box) == before
    assert "AGENTS.md may be committed" in run(steps.disconnect, "gemini")
    assert box.git("status", "--porcelain").split() == ["??", "CLAUDE.md"]
    assert (box.root / "CLAUDE.md").read_text() == RULE


@posix_only
def test_an_untracked_link_to_a_committed_file_changes_nothing(box):
    create(box.root, {"AGENTS.md": f"{RULE}\n{BLOCK}"})
    box.commit()
    (box.root / "CLAUDE.md").symlink_to("AGENTS.md")
    run(steps.connect, "claude")
    run(steps.disconnect, "claude")
    assert (box.root / "CLAUDE.md").read_text() == f"{RULE}\n{BLOCK}"


def test_a_note_that_the_client_loads_is_not_briefed(box):
    box.write("MEMORY.md", "- The database is Postgres, on the zanzibar host.\n")
    create(box.root, {"CLAUDE.md": "@memory/MEMORY.md\n"})
    assert ["zanzibar" in start(box.root, name) for name in ("claude", "codex")] == [False, True]


def test_a_hook_that_is_short_of_time_gives_the_handoff_and_the_instructions(box, monkeypatch):
    monkeypatch.setattr(starting, "_BRIEFING_SECONDS", -1)
    box.write("MEMORY.md", "- The database is Postgres.\n")
    said = start(box.root, "claude")
    assert ("Never revert" in said, OURS in said, "Postgres" in said) == (True, True, False)
