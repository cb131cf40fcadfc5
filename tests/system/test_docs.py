"""The READMEs and the manual: their examples run as shown, and what they name is real and complete."""

import re
import shlex

import click
import pytest
from support import CHECKOUT, memwatchd, need, posix_only, run

from memwatchd import cli
from memwatchd.checks import CHECKS
from memwatchd.clients import NAMES
from memwatchd.project.roles import ROLES
from memwatchd.project.settings import Settings

MANUAL = sorted(CHECKOUT.glob("docs/*.md"))
PAGES = sorted(CHECKOUT.glob("*.md")) + MANUAL
CONTEXT = click.Context(cli.memwatchd)
COMMANDS = cli.memwatchd.list_commands(CONTEXT)
# Dates, times, commits and new entries' ids differ from run to run.
VARYING = r"\d{4}-\d\d-\d\d(?: \d\d:\d\d)?|\b[0-9a-f]{6,7}\b"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def read(page):
    return (CHECKOUT / page).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", read(page))


def code_spans(page):
    return re.findall(r"`([^`\n]+)`", re.sub(r"(?s)```.*?```", "", read(page)))


def steps(page):
    """Each command of a page's examples, with the output that is shown under it."""
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")))


def is_shown_as(output, shown):
    """Whether the lines are the same, where a line of `...` stands for any number of them."""
    lines = re.sub(VARYING, "?", shown).splitlines()
    pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(line) + r"\n" for line in lines)
    return bool(re.fullmatch(pattern, re.sub(VARYING, "?", output)))


@pytest.fixture
def practice_project(tmp_path):
    """The project that the manual has its reader make, and then check."""
    need("git")
    run("sh", "-ec", blocks("docs/getting-started.md", "sh")[0], cwd=tmp_path)
    memwatchd("check", cwd=tmp_path / "shop", expect=1)
    return tmp_path / "shop"


@posix_only
@each([page for page in PAGES if steps(page)])
def test_the_examples_print_what_is_shown(page, practice_project):
    for command, shown in steps(page):
        program, *arguments = shlex.split(command)
        if program == "memwatchd":
            output = memwatchd(*arguments, cwd=practice_project, expect=None, stdout_only=True)
        else:
            output = run("sh", "-ec", command, cwd=practice_project)
        assert is_shown_as(output, shown), f"$ {command}\n{output}"


@each(MANUAL)
def test_a_page_of_the_manual_starts_with_an_example(page):
    assert "\n$ " in "\n## ".join(read(page).split("\n## ")[:2])


@pytest.mark.parametrize("language", ["sh", "console"])
def test_the_chinese_readme_has_the_very_commands_that_are_tested_in_the_english_one(language):
    assert blocks("README.zh-CN.md", language) == blocks("README.md", language) != []


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_the_readme_lists_every_page(readme):
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in read(readme)] == []


@each(PAGES)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", read(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@each(PAGES)
def test_every_command_and_option_that_is_named_exists(page):
    options = {
        name: {option for param in cli.memwatchd.get_command(CONTEXT, name).params for option in param.opts}
        for name in COMMANDS
    }
    any_option = set().union(*options.values(), ["--help", "--slow"])
    for span in code_spans(page):
        name = span.removeprefix("memwatchd ").split()[0]
        named = set(re.findall(r"(?<!\S)--[a-z-]+", span))
        if name.startswith("--"):
            assert named <= any_option, span
        elif span.startswith("memwatchd ") or name in COMMANDS:
            assert name in COMMANDS, span
            assert named <= options[name], span


def test_every_script_and_module_that_is_named_exists():
    named = [span for span in code_spans("docs/development.md") if span.endswith(".py")]
    folders = [CHECKOUT, CHECKOUT / "memwatchd", CHECKOUT / "tests/benchmarks"]
    assert named
    assert [name for name in named if not any((folder / name).exists() for folder in folders)] == []


@pytest.mark.parametrize(
    ("page", "header", "names"),
    [
        ("reference.md", "| To |", COMMANDS),
        ("reference.md", "| Key |", set(Settings._fields) - {"unknown"}),
        ("briefing.md", "| Role |", ROLES),
        ("agents.md", "| Agent |", NAMES),
    ],
    ids=["commands", "settings", "roles", "agents"],
)
def test_a_table_lists_all_that_there_are_and_no_others(page, header, names):
    table = read(f"docs/{page}").partition(header)[2].partition("\n\n")[0]
    column = 2 if names is COMMANDS else 1
    cells = [row.split("|")[column] for row in table.splitlines()[2:]]
    assert sorted(re.findall(r"`(\w+)`", " ".join(cells))) == sorted(names)


def test_every_kind_of_finding_is_explained():
    assert set(CHECKS) <= set(code_spans("docs/findings.md"))
    listed = re.findall(r"(?m)^- `(\w+)`:", read("docs/findings.md"))
    assert set() < set(listed) <= set(CHECKS)


def test_every_name_that_the_code_gives_a_file_of_ours_is_in_the_reference():
    source = "".join(map(read, CHECKOUT.glob("memwatchd/**/*.py")))
    names = set(re.findall(r'\b(?:state|logs) / "([\w.-]+)"', source))
    listed = {span.rstrip("/") for span in code_spans("docs/reference.md")}
    assert "history.sqlite3" in names
    assert {name for name in names - listed if not name.endswith(".lock")} == set()
