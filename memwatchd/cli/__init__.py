"""The `memwatchd` command finds the subcommand that was named, runs it, and reports its errors.

A subcommand's module is imported only when it runs, so that no command pays for another's imports.
"""

import gc
import glob
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from inspect import cleandoc
from typing import NamedTuple

import click
from click.shell_completion import CompletionItem

from memwatchd import __version__
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error, describe, is_expected
from memwatchd.base.language import load_catalog
from memwatchd.base.messages import _, labelled
from memwatchd.cli.output import UsageError, configure_streams, current_language, translated, warn
from memwatchd.project.registry import registry_warning
from memwatchd.text.formatting import wrap


class _Subcommand(NamedTuple):
    """Says which module of this package defines a command, and gives its line in the help."""

    module: str
    summary: str


_HELP_SECTIONS = {
    _("Every day"): {
        "setup": _Subcommand("first_run", _("Guard projects from now on, and connect the agents.")),
        "status": _Subcommand("status", _("Show how each project stands.")),
        "view": _Subcommand("page.view", _("Open a page that shows what the agent knows.")),
        "review": _Subcommand("fix", _("Go through the findings, with one key for each.")),
        "recall": _Subcommand("notes", _("Search the memory, or list its newest entries.")),
        "undo": _Subcommand("history", _("Reverse a change, or bring lost text back.")),
    },
    _("Set up"): {
        "demo": _Subcommand("demo", _("Watch it guard a throwaway project.")),
        "init": _Subcommand("setup", _("Find a project's memory, and register it.")),
        "connect": _Subcommand("setup", _("Have an agent read and obey the memory.")),
        "service": _Subcommand("daemon", _("Manage the service that starts at login.")),
    },
    _("Look"): {
        "context": _Subcommand("context", _("Print what the agent is given.")),
        "rules": _Subcommand("rules", _("List, try or suggest the rules that are enforced.")),
        "history": _Subcommand("history", _("List what was changed, noticed or removed.")),
        "doctor": _Subcommand(
            "doctor.command", _("Test each link, and give the fix for any that is broken.")
        ),
        "log": _Subcommand("daemon", _("Print the end of the daemon's log.")),
    },
    _("Check and mend"): {
        "check": _Subcommand("check", _("Report what is wrong; change nothing.")),
        "fix": _Subcommand("fix", _("Repair files, or apply the remedies of findings.")),
        "tidy": _Subcommand("tidy", _("List what may have expired, and retire it.")),
        "dismiss": _Subcommand("check", _("Stop reporting findings.")),
    },
    _("Keep notes"): {
        "remember": _Subcommand("notes", _("Store an entry.")),
        "forget": _Subcommand("notes", _("Remove an entry.")),
        "prune": _Subcommand("notes", _("Archive old progress notes, and what is replaced or retired.")),
        "export": _Subcommand("notes", _("Write a weekly decision record.")),
        "index": _Subcommand("notes", _("Bring the search index up to date.")),
    },
    _("Serve"): {
        "run": _Subcommand("daemon", _("Run the daemon in the foreground.")),
        "mcp": _Subcommand("notes", _("Serve the memory over MCP.")),
    },
    _("Leave"): {
        "remove": _Subcommand("setup", _("Stop guarding one project.")),
        "disconnect": _Subcommand("setup", _("In every project, remove what `connect` added.")),
        "uninstall": _Subcommand("setup", _("For every project, reverse `setup`.")),
    },
}
_LISTED = {name: command for section in _HELP_SECTIONS.values() for name, command in section.items()}
_HIDDEN = {"supervise": _Subcommand("daemon", ""), "download": _Subcommand("notes", "")}
_SYNONYMS = {"search": "recall", "list": "status", "add": "remember", "start": "service", "stop": "service"}


def main() -> None:
    """Run the command line. An expected error is printed without a traceback, and exits with status 2."""
    configure_streams()
    if current_language() != "en":
        _translate_click()
        _translate_help(memwatchd)
    try:
        # Click would expand every argument on Windows, and so put the value of `$DB_PASS` into a note.
        memwatchd(prog_name="memwatchd", windows_expand_args=False)
    except Exception as error:
        if not is_expected(error):
            raise
        message = describe(error)
        if isinstance(error, OSError) and error.filename:
            message = labelled(error.filename, message)
        warn("memwatchd: " + message)
        sys.exit(2)


class _LazyGroup(click.Group):
    """Lists and completes the subcommands from the table above, and imports only the one that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_LISTED)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        subcommand = _LISTED.get(cmd_name) or _HIDDEN.get(cmd_name)
        if subcommand is None:
            return None
        module = import_module(f"{__name__}.{subcommand.module}")
        gc.freeze()  # What was imported lives until the end, so the collector need never look at it.
        command: click.Command = getattr(module, cmd_name)
        if current_language() != "en":
            _translate_help(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            name, command, arguments = super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            typed = error.command_name
            if meant := _SYNONYMS.get(typed):
                message = _("No such command {typed!r}. Did you mean {meant!r}?", typed=typed, meant=meant)
                raise UsageError(message, ctx) from None
            raise click.NoSuchCommand(typed, possibilities=_LISTED, ctx=ctx) from None
        if sys.platform == "win32" and command:
            arguments = expand_paths(command, arguments)
        return name, command, arguments

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(len(name) for name in _LISTED)
        for title, section in _HELP_SECTIONS.items():
            rows = [(name.ljust(width), command.summary) for name, command in section.items()]
            with formatter.section(title):
                formatter.write_dl(rows)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [name for name in _LISTED if name.startswith(incomplete)]
        commands = [CompletionItem(name, help=translated(_LISTED[name].summary)) for name in names]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return commands + options


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="memwatchd %(version)s")
@click.pass_context
def memwatchd(ctx: click.Context) -> None:
    """Keep a coding agent's Markdown memory true. Start with `memwatchd demo`."""
    # `status`, `doctor` and `run` report a damaged registry themselves, and `demo` has its own registry.
    if ctx.invoked_subcommand not in ("status", "doctor", "run", "demo"):
        ctx.call_on_close(_warn_of_damaged_registry)  # Afterwards, since the command may mend it.


def _warn_of_damaged_registry() -> None:
    with suppress(Error):
        if warning := registry_warning(find_app_dirs()):
            warn("memwatchd: " + warning)


def expand_paths(command: click.Command, arguments: list[str]) -> list[str]:
    """Expand `~` and wildcards in the arguments that are paths, since Windows shells do not.

    Variables are never expanded: the shell has done that wherever the person meant it.
    """
    positionals = [param for param in command.params if isinstance(param, click.Argument)]
    positionals_are_paths = bool(positionals) and all(_takes_path(param) for param in positionals)
    option_takes_path: dict[str, bool] = {}
    for param in command.params:
        if isinstance(param, click.Option) and not param.is_flag:
            option_takes_path |= dict.fromkeys(param.opts, _takes_path(param))

    expanded = []
    previous = ""
    for argument in arguments:
        is_path = option_takes_path.get(previous, positionals_are_paths)
        if is_path and not argument.startswith("-"):
            expanded += _expand_path(argument)
        else:
            expanded.append(argument)
        previous = argument
    return expanded


def _takes_path(param: click.Parameter) -> bool:
    return isinstance(param.type, click.Path)


def _expand_path(argument: str) -> list[str]:
    """Return the paths that a pattern matches. A name that exists, such as `[draft].md`, is no pattern."""
    path = os.path.expanduser(argument)
    for literal in (argument, path):
        if os.path.lexists(literal):
            return [literal]
    return sorted(glob.glob(path, recursive=True)) or [path]


def _translate_click() -> None:
    """Have click print its own help and errors in the person's language.

    Its gettext obeys only the environment, and a change to that would reach git and editors too.
    """
    catalog = load_catalog(current_language())
    modules = (click.core, click.decorators, click.exceptions, click.formatting, click.parser, click.types)
    for module in modules:
        vars(module).update(_=catalog.gettext, ngettext=catalog.ngettext)
    click.Context.formatter_class = _WideTextFormatter


def _translate_help(command: click.Command) -> None:
    """Replace the help of a command and of its options with the translation."""
    catalog = load_catalog(current_language())
    for described in (command, *command.params):
        if isinstance(described, click.Command | click.Option) and described.help:
            described.help = catalog.gettext(cleandoc(described.help))


class _WideTextFormatter(click.HelpFormatter):
    """Lays out help in Chinese, whose characters take two columns and have no spaces to break at."""

    def write_heading(self, heading: str) -> None:
        self._write_line(translated(_("{heading}:", heading=heading)))

    def write_text(self, text: str) -> None:
        for paragraph in text.split("\n"):
            for line in wrap(paragraph, self.width - self.current_indent):
                self._write_line(line)

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        rows = list(rows)
        longest_term = max(len(term) for term, _text in rows)
        text_column = min(longest_term, col_max) + col_spacing
        for term, text in rows:
            lines = wrap(translated(text), self.width - self.current_indent - text_column)
            if len(term) + col_spacing > text_column:
                self._write_line(term)
            else:
                self._write_line(term.ljust(text_column) + lines.pop(0))
            for line in lines:
                self._write_line(" " * text_column + line)

    def _write_line(self, line: str) -> None:
        indented = " " * self.current_indent + line
        self.write(indented.rstrip() + "\n")
