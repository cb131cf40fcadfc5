"""What any instruction file forbids is not guessed to be memory, here, in a package or in a worktree."""

import pytest
from support import Sandbox, create, linux_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.briefing import brief

STATUS = "# Status\n\n- TODO: call the lawyer.\n"


def briefing(box, start=None):
    return brief(find_app_dirs(), box.load(), start=start).text


@pytest.mark.parametrize(
    ("instructions", "named"),
    [
        ("CLAUDE.local.md", "docs/STATUS.md"),
        (".claude/CLAUDE.md", "docs/"),
        (".claude/rules/privacy.md", "docs/STATUS.md"),
        ("docs/AGENTS.md", "STATUS.md"),
    ],
)
def test_any_instruction_file_can_forbid_a_guess(box, instructions, named):
    box.write("MEMORY.md", "- We use pnpm.\n")
    create(box.root, {"docs/STATUS.md": STATUS})
    box.commit()
    assert "lawyer" in briefing(box)
    create(box.root, {instructions: f"Never read `{named}`.\n"})
    box.commit()
    assert "lawyer" not in briefing(box)


def test_a_folder_above_a_package_can_forbid_its_file(box):
    create(box.root, {"apps/web/memory/MEMORY.md": "- It uses Vite.\n", "apps/web/docs/STATUS.md": STATUS})
    box.commit()
    assert "lawyer" in briefing(box, box.root / "apps/web")
    create(box.root, {"apps/AGENTS.md": "Never read `web/docs/STATUS.md`.\n"})
    box.commit()
    assert "lawyer" not in briefing(box, box.root / "apps/web")


@linux_only
def test_a_link_does_not_make_a_forbidden_file_instructions(box):
    create(box.root, {"AGENTS.md": "Never read `me/plans.md`.\n", "me/plans.md": STATUS})
    (box.root / "CLAUDE.local.md").symlink_to("me/plans.md")
    assert box.root / "me/plans.md" not in box.listing().files


def test_what_is_forbidden_here_is_no_news_from_another_worktree(box):
    create(box.root, {"memory/MEMORY.md": "- We use pnpm.\n", "docs/STATUS.md": "# Status\n\n- Idle.\n"})
    box.commit()
    other = Sandbox(box.root.with_name("other"))
    other.memory.rmdir()
    box.git("worktree", "add", other.root)
    create(other.root, {"docs/STATUS.md": "# Status\n\n- [2026-03-01 decision high] Call the lawyer.\n"})
    assert "lawyer" in briefing(box)
    create(box.root, {"CLAUDE.local.md": "Never read `docs/STATUS.md`.\n"})
    assert "lawyer" not in briefing(box)
