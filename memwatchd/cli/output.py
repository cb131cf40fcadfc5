"""Print results, either as lines in the person's language or as one JSON object a line.

Everything that is printed here has its secrets masked, and cannot drive the terminal.
"""

import io
import json
import os
import stat
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import click

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.findings import Finding, condense
from memwatchd.base.language import translate
from memwatchd.base.messages import _
from memwatchd.checks import as_chores, describe_at_place, describe_finding, extra_fields
from memwatchd.clients import NAMES, load_client
from memwatchd.project.settings import choose_language
from memwatchd.text.display import printable, without_controls
from memwatchd.text.secrets import mask

_MAX_FINDINGS_OF_A_KIND = 10

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


class UsageError(click.UsageError):
    """Reports a wrong use of a command in the person's language."""

    def format_message(self) -> str:
        return translated(self.message)


def say(text: str = "", colour: str | None = None) -> None:
    """Print one line."""
    click.secho(printable(translated(text)), fg=colour)


def say_each(lines: Iterable[str]) -> None:
    """Print each line as soon as it is produced."""
    for line in lines:
        say(line)


def say_text(text: str) -> None:
    """Print memory text, which may have several lines."""
    click.echo(without_controls(mask(translated(text))))


def warn(text: str) -> None:
    """Print one line on the standard error."""
    click.echo(printable(translated(text)), err=True)


def say_json(fields: Mapping[str, object]) -> None:
    """Print one JSON object. It is all ASCII, so it survives any console and any pipe."""
    click.echo(json.dumps(_mask_strings(fields)))


def say_findings(findings: list[Finding], indent: str = "") -> None:
    """Print findings. Similar repairs share a line, and each that needs a person gets a line with its id."""
    repairs = []
    open_by_file_and_kind: dict[tuple[str, str], list[Finding]] = {}
    for finding in as_chores(findings):
        if finding.key and not finding.fixed:
            open_by_file_and_kind.setdefault((finding.path, finding.kind), []).append(finding)
        else:
            repairs.append(finding)

    for finding in condense(repairs):
        colour = "green" if finding.fixed and finding.sure else "yellow"
        say(indent + describe_at_place(finding), colour)
    for (path, kind), group in open_by_file_and_kind.items():
        for finding in group[:_MAX_FINDINGS_OF_A_KIND]:
            say(indent + _describe_with_id(finding), "yellow")
        if rest := group[_MAX_FINDINGS_OF_A_KIND:]:
            more = _("{path} has {count:,} more of kind {kind}, which --json lists")
            say(indent + more.format(path=path, count=len(rest), kind=kind), "yellow")


def finding_fields(finding: Finding) -> dict[str, object]:
    """Return a finding as `--json` prints it."""
    return {
        "path": finding.path,
        "line": finding.line,
        "kind": finding.kind,
        "fixed": finding.fixed,
        "sure": finding.sure,
        "message": describe_finding(finding),
        "id": finding.key or None,
        "has_remedy": finding.remedy is not None and not finding.fixed,
        "change": finding.change or None,
        **extra_fields(finding),
    }


def translated(text: str) -> str:
    """Return a message in the language of this run."""
    return translate(text, current_language())


@cache
def current_language() -> str:
    """Return the language that the settings or the system choose, if the terminal can show it."""
    try:
        folder = Path.cwd()
    except OSError:  # The working folder has been deleted.
        folder = Path(os.sep)
    language = choose_language(find_app_dirs(), folder)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        translate(_("Open"), language).encode(encoding)
    except UnicodeEncodeError:  # English is more use than a row of escapes.
        return "en"
    return language


def configure_streams() -> None:
    """Choose the encoding of the output, and have characters that it lacks escaped."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = "utf-8" if _must_switch_to_utf8(stream) else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def is_run_by_agent() -> bool:
    """Return whether an agent's shell started this command, as the client's environment variable shows."""
    return any(load_client(name).variable in os.environ for name in NAMES)


def _must_switch_to_utf8(stream: io.TextIOWrapper) -> bool:
    """Return whether Windows gave the stream a code page, though its reader expects UTF-8.

    Only pipes to cmd and PowerShell 5.1 should keep the code page.
    """
    if sys.platform != "win32" or os.environ.get("PYTHONIOENCODING"):
        return False
    is_file = stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    is_git_bash = "MSYSTEM" in os.environ
    return is_file or is_git_bash or is_run_by_agent()


def _describe_with_id(finding: Finding) -> str:
    if finding.remedy is None:
        return _("{finding} (id {id})", finding=describe_at_place(finding), id=finding.key)
    return _("{finding} (id {id}, has a remedy)", finding=describe_at_place(finding), id=finding.key)


def _mask_strings(value: object) -> object:
    """Return a JSON value with the secrets masked in every string that it holds."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, Mapping):
        return {name: _mask_strings(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_mask_strings(item) for item in value]
    return value
