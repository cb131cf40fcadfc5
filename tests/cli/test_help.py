"""Help, suggestions and completion."""

import os
import sys
from pathlib import Path

import click
import pytest
from support import memwatchd, need, posix_only, run

from memwatchd.cli import memwatchd as group


def test_help_groups_the_commands_and_each_of_them_loads():
    text, context = memwatchd("--help"), click.Context(group)
    first_section = text.partition("Every day:\n")[2].partition("\n\n")[0]
    everyday = [line.split()[0] for line in first_section.splitlines()]
    assert everyday == ["setup", "status", "view", "review", "recall", "undo"]
    assert text.index("Every day:") < text.index("Set up:") < text.index("  init ") < text.index("Look:")
    assert all(group.get_command(context, name).name == name for name in group.list_commands(context))


@pytest.mark.parametrize(("typed", "meant"), [("stauts", "status"), ("search", "recall")])
def test_a_mistyped_command_gets_a_suggestion(typed, meant):
    assert f"Did you mean '{meant}'?" in memwatchd(typed, expect=2)


# Each loads the script as the manual says, and completes `memwatchd rem`. zsh completes only inside its
# line editor, so the function that would show the words is replaced.
SCRIPTS = {
    "bash": 'eval "$(_MEMWATCHD_COMPLETE=bash_source memwatchd)"; COMP_WORDS=(memwatchd rem); COMP_CWORD=1; '
    '_memwatchd_completion memwatchd; echo "${COMPREPLY[@]}"',
    "zsh": "compdef() { }; _describe() { print -l ${(P)3} }; "
    'eval "$(_MEMWATCHD_COMPLETE=zsh_source memwatchd)"; '
    "words=(memwatchd rem); CURRENT=2; _memwatchd_completion; true",
    "fish": "_MEMWATCHD_COMPLETE=fish_source memwatchd | source; complete -C 'memwatchd rem'",
}


@posix_only
@pytest.mark.parametrize("shell", SCRIPTS)
def test_each_shell_completes(shell, monkeypatch):
    need(shell)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    offered = run(shell, "-c", SCRIPTS[shell])
    assert ("remember" in offered, "remove" in offered, "recall" in offered) == (True, True, False)
