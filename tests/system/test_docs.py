"""The READMEs and the manual."""

import re

import pytest
from support import CHECKOUT, memwatchd

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def commands(name):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (CHECKOUT / name).read_text("utf-8"))
    return [line.partition("#")[0].strip() for block in blocks for line in block.splitlines()]


def test_the_chinese_readme_has_the_very_commands_that_are_tested_in_the_english_one():
    assert commands("README.zh-CN.md") == commands("README.md") != []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_command_is_in_the_manual():
    manual = (CHECKOUT / "docs/commands.md").read_text("utf-8")
    commands = re.findall(r"(?m)^  (\w+)  ", memwatchd("--help"))
    assert len(commands) > 10
    assert [command for command in commands if f"`{command}" not in manual] == []
