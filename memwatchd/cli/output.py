"""Print results: readable lines, or one JSON object a line."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import click

from memwatchd.findings import Finding, condense
from memwatchd.text.display import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


def say(text: str = "", colour: str | None = None) -> None:
    click.secho(printable(text), fg=colour)


def say_json(fields: Mapping[str, object]) -> None:
    click.echo(json.dumps(fields))  # ASCII, so it survives any console and any pipe.


def say_findings(findings: Iterable[Finding], indent: str = "") -> None:
    for finding in condense(list(findings)):
        say(
            f"{indent}{finding.place} {finding.message}",
            "green" if finding.fixed and finding.sure else "yellow",
        )
