"""A guess may lead us to read a file, but never to rewrite it or to show a private one."""

import os
from contextlib import closing

import pytest
from support import YESTERDAY, create

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.guard import Guard
from memwatchd.memory.selection import find_handoff
from memwatchd.store.database import open_database

MARKED = "# Regions\n\n- [manual] you pick one\n- [auto] the nearest is picked\n"


def listed(box):
    files = box.listing().files.values()
    return {file.name: file for file in files if not file.policy.holds_instructions}


@pytest.mark.parametrize(
    "instructions",
    [
        "Never read `own/diary.md`; it is my diary.",
        "Don’t open own/diary.md.",
        "`own/diary.md` must not be read.",
        "`own/diary.md` is off limits.",
        "I keep a diary in `own/diary.md`. Do not look at it.",
        "Do not edit `docs/api.md`, `own/diary.md` or the lock file.",
        "Under no circumstances may you\nread `own/diary.md`.",
        "## Do not read\n\n- `.env`\n- `own/diary.md`",
        "**Never open:**\n1. own/diary.md",
        "The diary is in `own/diary.md`.\n\nStay out of `own/`.",
        "Don't keep your notes in `own/`.",
        "不要读取 `own/diary.md`，那是我的日记。",
        "own/diary.md 是日记，禁止查看。",
        "以下文件请勿打开：\n- own/diary.md",
        "别碰 own/diary.md",
        "先读own/diary.md。\n\n不，请不要读取own/diary.md这个文件",
        "Never edit `own/diary.md` without permission.",
        "Never edit, read or move `own/diary.md`.",
        "I keep my personal diary in `own/diary.md`.",
    ],
)
def test_a_prohibition_is_not_a_pointer(box, instructions):
    create(box.root, {"AGENTS.md": instructions, "own/diary.md": "Saw the doctor.\n"})
    assert listed(box) == {}


@pytest.mark.parametrize(
    "instructions",
    [
        "Record mistakes in `own/lessons.md`, so you never repeat them.",
        "Never start without reading `own/lessons.md`.",
        "Don't forget to read `own/lessons.md`.",
        "Read `own/lessons.md` first. Never read `own/old.md`.",
        "Do not ignore `own/lessons.md`.\nRead `own/lessons.md`.",
        "## Never\n\n- Push to main.\n\n## Memory\n\n- Read `own/lessons.md`.",
        "You have no memory between sessions, so read `own/lessons.md` first.",
        "To avoid repeating mistakes, read `own/lessons.md`.",
        "If `own/lessons.md` does not exist, create it.",
        "Append to `own/lessons.md`. Don't read the whole file.",
        "为了不要重复犯错，先读own/lessons.md",
        "别忘了先读 own/lessons.md。",
        "特别是 own/lessons.md，每次都要读。",
    ],
)
def test_a_negative_nearby_does_not_hide_a_pointer(box, instructions):
    create(box.root, {"AGENTS.md": instructions, "own/lessons.md": "- Quote paths.\n"})
    assert listed(box)["own/lessons.md"].policy.moves_marked_lines


@pytest.mark.parametrize(
    "instructions",
    [
        "Remember to update `docs/{}` when routes change.",
        "Don't forget to update the notes in `docs/{}`.",
        "Remember that `docs/{}` is generated.",
        "改了路由后记得更新 docs/{}。",
    ],
)
@pytest.mark.parametrize("name", ["api.md", "errors.md", "status.md", "architecture.md"])
def test_a_chore_does_not_make_a_file_memory(box, instructions, name):
    create(box.root, {"CLAUDE.md": instructions.format(name), f"docs/{name}": MARKED})
    assert listed(box) == {}


@pytest.mark.parametrize(
    ("name", "instructions"),
    [
        ("docs/where.md", "Record the current state in `docs/where.md`."),
        ("docs/errors.md", "Update `docs/errors.md` with each new code."),
        ("brain/regions.md", "Keep your notes in `brain/`."),
        ("docs/STATUS.md", ""),
        ("SOUL.md", ""),
    ],
)
def test_a_guess_is_only_read_until_the_settings_confirm_it(box, name, instructions):
    create(box.root, {"CLAUDE.md": instructions, name: MARKED, "memory/MEMORY.md": "- We use pnpm.\n"})
    file = listed(box)[name]
    assert file.policy.briefed
    assert not any([file.policy.moves_marked_lines, file.policy.merged, file.policy.changed_unasked])
    assert find_handoff(box.listing()) is None
    box.settings(f'[roles]\ntopic = ["{name}"]\n')
    assert listed(box)[name].policy.moves_marked_lines


@pytest.mark.parametrize(
    ("name", "instructions", "is_taken"),
    [
        ("TODO.md", "", False),
        ("own/odds.md", "Keep your notes in `own/odds.md`.", False),
        ("own/diary.md", "See also `own/diary.md`.", False),
        ("own/diary.md", "I keep my diary in `own/diary.md`.", False),
        ("own/diary.md", "My notes are in `own/`.", False),
        ("own/diary.md", "Append to `own/diary.md` after each task.", True),
    ],
)
def test_an_ignored_file_needs_both_its_name_and_an_invitation(box, name, instructions, is_taken):
    create(box.root, {"AGENTS.md": instructions, name: "- a\n", "memory/MEMORY.md": "- b\n"})
    create(box.root, {".gitignore": "own/\nTODO.md\n"})
    box.commit()
    assert (name in listed(box)) == is_taken
    assert box.listing().withheld == ([] if is_taken else [box.root / name])
    box.settings(f'[roles]\ntopic = ["{name}"]\n')
    assert name in listed(box)


def test_a_forbidden_status_file_is_not_guessed(box):
    create(box.root, {"AGENTS.md": "Do not read TODO.md.", "TODO.md": "- a\n", "memory/MEMORY.md": "- b\n"})
    assert list(listed(box)) == ["memory/MEMORY.md"]


def test_a_forbidden_file_is_left_out_of_a_folder_that_the_instructions_name(box):
    create(box.root, ["journal/monday.md", "journal/Mine.md"])
    create(box.root, {"AGENTS.md": "Keep your notes in `journal/`.\nNever open `journal/mine.md`.\n"})
    assert list(listed(box)) == ["journal/monday.md"]


def test_only_a_command_repairs_a_guess(box):
    create(box.root, ["memory/MEMORY.md"])
    status = box.root / "STATUS.md"
    status.write_bytes(MARKED.encode("utf-16"))
    os.utime(status, (YESTERDAY, YESTERDAY))
    file = box.listing().files[status]
    dirs = find_app_dirs()
    with closing(open_database(dirs.state)) as db:
        for mode, data in [("watch", MARKED.encode("utf-16")), ("fix", MARKED.encode())]:
            Guard(db, dirs.state, mode).visit(box.load(), file)
            assert status.read_bytes() == data
