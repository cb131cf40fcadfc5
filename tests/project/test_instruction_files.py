"""Which instruction files are found, where each holds, and which memory is a package's own."""

import os

import pytest
from support import create, missing

from memwatchd.notes.briefing.package import package_memory
from memwatchd.project.git import GitFailed, Repository
from memwatchd.project.instruction_files import globs_of
from memwatchd.project.listing import Listing

SCOPED = '---\npaths:\n  - "src/**"\n---\n- Round once.\n'


def scopes(box):
    return {file.name: file.scopes for file in box.listing().of_role("instructions")}


def test_every_client_s_files_are_found_with_their_folders(box):
    expected = {
        "CLAUDE.local.md": ("",),
        ".claude/CLAUDE.md": ("",),
        ".claude/rules/deep/style.md": ("",),
        ".github/copilot-instructions.md": ("",),
        ".cursor/rules/on-request.mdc": (),
        "packages/接口 one/AGENTS.md": ("packages/接口 one/",),
        "packages/web/.claude/CLAUDE.md": ("packages/web/",),
        "packages/web/.claude/rules/forms.md": ("packages/web/",),
        "src/com/example/GEMINI.md": ("src/com/example/",),
        "tests/AGENTS.md": ("tests/",),
    }
    create(box.root, list(expected))
    always = "\ufeff---\r\nglobs: src/**\r\nalwaysApply: true\r\n---\r\n- Be brief.\r\n"
    create(box.root, {".claude/rules/money.md": SCOPED, ".cursor/rules/all.mdc": always})
    box.commit()
    assert scopes(box) == expected | {".claude/rules/money.md": (), ".cursor/rules/all.mdc": ("",)}


def test_the_root_s_files_need_no_git(box):
    create(box.root, [".claude/rules/style.md", "CLAUDE.local.md", "packages/api/AGENTS.md"])
    assert set(scopes(box)) == {".claude/rules/style.md", "CLAUDE.local.md"}


def test_what_is_not_the_project_s_own_is_left_out(box):
    folders = """vendor/x a/node_modules/x third_party/x examples/x a/__fixtures__ a/test-fixtures/x testdata
        templates/app .agents/skills/react old own own/inner gone"""
    create(box.root, [f"{folder}/AGENTS.md" for folder in folders.split()] + ["a/MY-AGENTS.md"])
    create(box.root, {"own/.memwatchd.toml": ""})
    box.settings('exclude = ["old"]')
    box.commit()
    (box.root / "gone/AGENTS.md").unlink()
    create(box.root, ["untracked/AGENTS.md"])
    assert scopes(box) == {}


def test_a_project_inside_a_repository_takes_only_what_lies_under_it(box):
    create(box.root, ["app/api/AGENTS.md", "other/AGENTS.md"])
    box.commit()
    listing = Listing(box.load()._replace(root=box.root / "app"))
    assert [(file.name, file.scopes) for file in listing.files.values()] == [("api/AGENTS.md", ("api/",))]


def test_an_import_holds_where_its_importers_do(box):
    create(box.root.parent, ["outside.md"])
    create(box.root, ["docs/shared.md", "docs/quoted.md", "docs/all.md", "memory/HANDOFF.md"])
    files = {
        "CLAUDE.md": "@docs/loop.md @memory/HANDOFF.md @../outside.md @missing.md `@docs/quoted.md`\n",
        "docs/loop.md": "@../CLAUDE.md and @all.md\n",
        "a/CLAUDE.md": "@../docs/shared.md @../docs/all.md\n",
        "b/CLAUDE.md": "\ufeff@../docs/shared.md\n",
    }
    create(box.root, files)
    box.commit()
    found = {name: set(folders) for name, folders in scopes(box).items()}
    assert found.keys() == {*files, "docs/shared.md", "docs/all.md"}
    assert found["docs/shared.md"] == {"a/", "b/"}
    assert "" in found["docs/all.md"]
    assert [file.name for file in box.listing().of_role("handoff")] == ["memory/HANDOFF.md"]


def test_a_link_is_one_file_and_never_leads_out(box):
    create(box.root.parent, ["outside.md"])
    create(box.root, ["a/AGENTS.md", "b/keep.txt"])
    try:
        os.symlink("AGENTS.md", box.root / "a/CLAUDE.md")
        os.symlink("../../outside.md", box.root / "b/AGENTS.md")
    except OSError:
        missing("needs symbolic links")
    box.commit()
    assert scopes(box) == {"a/AGENTS.md": ("a/",)}


def test_a_nested_file_is_repaired_but_never_rerouted(box):
    path = create(box.root, ["a/AGENTS.md"]) / "a/AGENTS.md"
    box.commit()
    box.write("../a/AGENTS.md", b"- [auto] Stays here.\n- \x1b[31mRed\x1b[0m text.\n")
    box.cli("fix", expect=None)
    assert path.read_bytes() == b"- [auto] Stays here.\n- Red text.\n"


def test_a_failing_git_is_reported_and_the_rest_stays_guarded(box, monkeypatch):
    def fail(*_arguments, **_options):
        raise GitFailed("broken")

    create(box.root, ["AGENTS.md", "a/AGENTS.md"])
    box.commit()
    monkeypatch.setattr(Repository, "run", fail)
    listing = box.listing()
    assert [file.name for file in listing.files.values()] == ["AGENTS.md"]
    assert [problem.path for problem in listing.problems] == ["**/AGENTS.md"]


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ('paths:\n  - "a/**"  # why\n\n  - b/*.{ts,tsx}\nother: x', [(3, "a/**"), (5, "b/*.{ts,tsx}")]),
        ("paths:\r\n- 'my app/**'\r", [(3, "my app/**")]),
        ('globs: ["a/**", "app/[id]/*"]', [(2, "a/**"), (2, "app/[id]/*")]),
        ("globs: [a/**, app/[id]/*]", [(2, "a/**"), (2, "app/[id]/*")]),
        ("globs: *.py, a/**,b-c/*", [(2, "*.py"), (2, "a/**"), (2, "b-c/*")]),
        ('applyTo: "a/**,b/**"', [(2, "a/**"), (2, "b/**")]),
        ("globs:\nalwaysApply: false", []),
        ("globs: a/**\nalwaysApply: true", []),
    ],
)
def test_globs_are_read_as_each_client_writes_them(box, field, expected):
    assert globs_of(box.write("rule.md", f"---\n{field}\n---\npaths: not/this\n")) == expected


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("packages/api/src", ("packages/api", ["packages/api/memory/HANDOFF.md"])),
        ("packages/web", ("packages/web", ["packages/web/HANDOFF.md"])),
        ("packages/secret", None),
        ("packages/old", None),
        ("examples/app", None),
        ("docs", None),
        ("memory", None),
        (".", None),
        ("..", None),
    ],
)
def test_a_package_s_memory_is_the_nearest_that_is_not_the_project_s(box, start, expected):
    places = "packages/api/memory packages/web packages/secret packages/old examples/app docs memory"
    create(box.root, [f"{place}/HANDOFF.md" for place in places.split()])
    create(box.root, {"AGENTS.md": "Never read `packages/secret/`.\n"})
    box.settings('exclude = ["packages/old"]\n[roles]\nhandoff = ["packages/web/HANDOFF.md"]')
    found = package_memory(box.load(), box.listing(), (box.root / start).resolve())
    assert (found and (found[0], [file.name for file in found[1]])) == expected
