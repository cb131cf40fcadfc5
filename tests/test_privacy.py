"""A known value and a forbidden file stay private across worktrees, packages and stored copies."""

from contextlib import closing

import pytest
from click.testing import CliRunner
from support import Sandbox, create

from memwatchd.base.app_dirs import find_app_dirs, name_for
from memwatchd.cli.fix import fix
from memwatchd.cli.setup import init
from memwatchd.cli.status import status
from memwatchd.hooks.rulebook_compiler import current_rulebook
from memwatchd.notes.briefing import brief
from memwatchd.notes.suggestions import accept_suggestion, find_suggestions
from memwatchd.project.registry import register
from memwatchd.store.database import open_database
from memwatchd.store.secrets import forget_secrets, learn_secrets

VALUE = "Uq7vT2mXp9Lk4RbW"
LABELLED = f"- Staging password: {VALUE}\n"
DEAD_LINK = f"- See [the login](login-{VALUE}.md).\n"


def run(box, command, *arguments):
    forget_secrets()
    result = CliRunner().invoke(command, [*arguments, str(box.root)], catch_exceptions=False)
    return result.output


def state_files_with_value():
    files = filter(lambda path: path.is_file(), find_app_dirs().state.rglob("*"))
    return [path.name for path in files if VALUE.encode() in path.read_bytes()]


@pytest.fixture
def pair(box):
    """Two registered worktrees of a bare repository. The first has the value under its label."""
    box.write("HANDOFF.md", "# Handoff\n\n- TODO: finish the billing exporter.\n")
    box.commit(when=1_700_000_000)
    bare = box.root.with_name("bare")
    box.git("clone", "--bare", ".", bare)
    for name in ("one", "two"):
        box.git("-C", bare, "worktree", "add", bare.with_name(name), "-b", name)
        register(find_app_dirs(), bare.with_name(name))
    one, two = Sandbox(bare.with_name("one")), Sandbox(bare.with_name("two"))
    one.write("MEMORY.md", LABELLED)
    return one, two


def test_init_masks_a_copy_in_what_it_finds(box):
    box.write("MEMORY.md", LABELLED + DEAD_LINK)
    output = run(box, init, "--no-templates")
    assert "login-[redacted].md" in output
    assert VALUE not in output


def test_another_worktrees_rule_is_masked_with_our_values(pair):
    one, two = pair
    two.write("notes.md", f"- Trying {VALUE} breaks in a stash.\n  Never run: `git stash`\n")
    files = str(current_rulebook(find_app_dirs(), one.root).files)
    assert "Trying [redacted] breaks" in files
    assert VALUE not in files


def test_redacting_erases_what_was_cached_before_the_value_was_known(box):
    box.write("MEMORY.md", DEAD_LINK)
    run(box, init, "--no-templates")
    stops = f"stops/{name_for(box.root)}.jsonl"
    create(find_app_dirs().state, {stops: f'{{"format": 1, "kind": "run", "text": "deploy {VALUE}"}}\n'})
    assert len(state_files_with_value()) >= 2
    box.write("MEMORY.md", DEAD_LINK + LABELLED)
    run(box, fix, "--redact")
    assert state_files_with_value() == []
    assert '"deploy [redacted]"' in (find_app_dirs().state / stops).read_text()


def test_redacting_a_copy_that_has_come_back_stores_none(box):
    box.write("MEMORY.md", LABELLED)
    run(box, fix, "--redact")
    box.write("HANDOFF.md", f"- Try {VALUE} again.\n")
    run(box, fix, "--redact")
    assert box.read("HANDOFF.md") == "- Try [redacted] again.\n"
    assert state_files_with_value() == []
    with closing(open_database(find_app_dirs().state)) as db:
        assert not learn_secrets(db, box.listing()).known.values


def test_news_of_another_worktree_leaves_our_values_masked(pair):
    one, two = pair
    one.git("commit", "--allow-empty", "-m", f"Rotate {VALUE}")
    two.write("HANDOFF.md", f"- Trying {VALUE}.\n")
    text = brief(find_app_dirs(), one.load()).text
    assert "Rotate [redacted]" in text
    assert "Trying [redacted]" in text


def test_a_personal_rule_is_masked_with_the_projects_values(box):
    dirs = find_app_dirs()
    create(dirs.config, {"personal.md": f"- Trying {VALUE} breaks in a stash.\n  Never run: `git stash`\n"})
    assert VALUE in str(current_rulebook(dirs, box.root).files)
    box.write("MEMORY.md", LABELLED)
    assert "Trying [redacted] breaks" in str(current_rulebook(dirs, box.root).files)


def test_a_rule_from_an_ignored_file_quotes_none_of_it(box):
    private = "- Never run `make deploy`. My boss watches.\n- Never run `make seed`. It is slow.\n"
    create(box.root, {".gitignore": "CLAUDE.local.md\n", "CLAUDE.local.md": private})
    box.commit()
    for suggestion in find_suggestions(None, box.listing()):
        accept_suggestion(find_app_dirs(), box.load(), suggestion)
    notes = box.read("notes.md")
    assert "CLAUDE.local.md:1\n  Never run: `make deploy`" in notes
    assert "CLAUDE.local.md:2\n  Never run: `make seed`" in notes
    assert "boss" not in notes


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_status_masks_a_finding_that_is_older_than_the_label(box, options):
    box.write("MEMORY.md", DEAD_LINK)
    run(box, init, "--no-templates")
    box.write("HANDOFF.md", LABELLED)
    current_rulebook(find_app_dirs(), box.root)
    forget_secrets()
    assert "login-[redacted].md" in CliRunner().invoke(status, options).output
