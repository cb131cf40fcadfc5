"""`check` and `fix`: one pass, now."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from memwatchd.cli.output import json_option, say, say_findings, say_json
from memwatchd.errors import Busy, Error, Refused
from memwatchd.findings import Finding
from memwatchd.guard.guard import Guard, Mode
from memwatchd.guard.undo import reread
from memwatchd.handoff.updates import observe
from memwatchd.history import events
from memwatchd.history.database import open_database
from memwatchd.project.layout import find_root, require_root
from memwatchd.project.listing import Listing
from memwatchd.project.places import Places, find_places
from memwatchd.project.project import Project, load_project
from memwatchd.text.display import plural
from memwatchd.text.encoding import codec_name

_paths_argument = click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path)
)


@click.command()
@_paths_argument
@json_option
def check(paths: tuple[Path, ...], as_json: bool) -> None:
    """Report damage and automation lines; change nothing.

    A PATH is a project, a folder in one, or a file. The default is the project around this folder.
    """
    _one_pass(paths, "check", as_json)


@click.command()
@_paths_argument
@click.option("--dry-run", is_flag=True, help="Report what would be done.")
@click.option("--as", "encoding", metavar="ENCODING", help="Redo a file's repair, reading its bytes as this.")
@json_option
def fix(paths: tuple[Path, ...], dry_run: bool, encoding: str | None, as_json: bool) -> None:
    """Repair encodings and move automation lines to the audit log.

    A PATH is a project, a folder in one, or a file. The default is the project around this folder.
    """
    if encoding is None:
        _one_pass(paths, "check" if dry_run else "fix", as_json)
        return
    if dry_run or not paths or not all(path.is_file() for path in paths):
        raise click.UsageError("--as takes the files to redo, and does not go with --dry-run.")
    try:
        encoding = codec_name(encoding)
    except LookupError:
        raise Error(f"{encoding} is not a known encoding. Try one such as cp936, big5 or utf-16.") from None
    places = find_places()
    db = open_database(places.state)
    targets, findings = find_targets(places, paths)
    for path, project in targets.items():
        findings += reread(db, places.state, project, path, encoding)
    _finish(findings, len(targets), as_json)


def _one_pass(paths: tuple[Path, ...], mode: Mode, as_json: bool) -> None:
    places = find_places()
    db = open_database(places.state)
    targets, findings = find_targets(places, paths)
    if mode == "fix":
        for project in set(targets.values()):
            with suppress(Busy):
                observe(db, project)
    findings += Guard(db, places.state, mode).visit_all((project, path) for path, project in targets.items())
    if any(finding.fixed for finding in findings):
        events.prune(db)
    _finish(findings, len(targets), as_json)


def _finish(findings: list[Finding], file_count: int, as_json: bool) -> None:
    fixed = sum(finding.fixed for finding in findings)
    if as_json:
        for finding in findings:
            say_json(finding._asdict())
    else:
        say_findings(findings)
        done = f"{fixed:,} fixed (`memwatchd undo` reverses the last change), " if fixed else ""
        left = (
            f"{plural(len(findings) - fixed, 'finding')} left" if len(findings) > fixed else "nothing to do"
        )
        say(f"{plural(file_count, 'file')}: {done}{left}.")
    sys.exit(1 if len(findings) > fixed else 0)


def find_targets(places: Places, paths: tuple[Path, ...]) -> tuple[dict[Path, Project], list[Finding]]:
    """The real paths of the files that `paths` stand for, and what could not be reached."""
    targets: dict[Path, Project] = {}
    problems: list[Finding] = []
    for given in paths or [require_root(None)]:
        # The last part is not resolved here, so that a link is judged by the project that holds it.
        path = given.resolve() if given.is_dir() else given.absolute().parent.resolve() / given.name
        folder = path if path.is_dir() else path.parent
        root = find_root(folder)
        project = load_project(places, root or folder)
        if path.is_dir():
            project = project.memory if path == project.root else project
            listing = Listing(project)
            inside = [file for file in listing.files if file.is_relative_to(path)]
            if root is None and not inside:
                raise Error(
                    f"{given} holds no memory folder and no .memwatchd.toml. Run `memwatchd init` there."
                )
            targets |= dict.fromkeys(inside if inside and path != project.root else listing.files, project)
            problems += listing.problems
            continue
        try:
            targets[project.confine(path)] = project if root else project._replace(folder=folder)
        except Refused as error:
            problems.append(Finding(project.name(path), 0, "skipped", str(error)))
    return targets, problems
