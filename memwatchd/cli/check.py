"""`check` reports what is wrong with the memory, and `dismiss` silences a finding."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.errors import Error, describe
from memwatchd.base.findings import Finding, skipped
from memwatchd.base.messages import _
from memwatchd.checks import as_chores
from memwatchd.checks.stale.scan import find_stale
from memwatchd.cli.output import UsageError, finding_fields, json_option, say, say_findings, say_json, warn
from memwatchd.cli.targets import Targets, require_project
from memwatchd.guard import Guard
from memwatchd.project.listing import Listing
from memwatchd.project.registry import registered
from memwatchd.store import files
from memwatchd.store.database import Database, open_database, transaction
from memwatchd.text.formatting import plural


class PassResult(NamedTuple):
    """Holds what one pass of `check` or `fix` found, and how many files it covered."""

    findings: list[Finding]
    file_count: int


Pass = Callable[[Database, AppDirs, tuple[Path, ...]], PassResult]
"""A function that checks or fixes the files that some paths stand for."""

all_option = click.option("--all", "everywhere", is_flag=True, help="Cover every registered project.")


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@all_option
@json_option
@click.option("--since", metavar="REF", help="Report only what is new since this commit.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "github"]),
    default="text",
    help="With github, print annotations for a pull request.",
)
def check(paths: tuple[Path, ...], everywhere: bool, as_json: bool, since: str | None, form: str) -> None:
    """Report damage, automation lines and stale notes; change nothing.

    A PATH is a project, a folder in one, or a file. The default is the project around this folder.
    """
    if since is None and form == "text":
        run_pass(check_paths, paths, everywhere=everywhere, as_json=as_json)
    from memwatchd.cli.pull_request import check_pull_request  # A plain `check` can spare it.

    check_pull_request(paths, since, annotate=form == "github", everywhere=everywhere, as_json=as_json)


@click.command()
@click.argument("names", metavar="ID|PATH:LINE...", nargs=-1, required=True)
@click.option("--undo", "undoing", is_flag=True, help="Have dismissed IDs reported again.")
def dismiss(names: tuple[str, ...], undoing: bool) -> None:
    """Stop reporting these findings, for good."""
    dirs = find_app_dirs()
    db = open_database(dirs.state)
    project = require_project(dirs)
    root = project.main_or_self.root
    if undoing:
        _undismiss(db, root, names)
        return
    chosen = _findings_to_dismiss(db, dirs, names)
    for key, finding in chosen.items():
        files.dismiss(db, root, key)
        say(_("Dismissed the {kind} finding at {place}.", kind=finding.kind, place=finding.place))
    shared = [
        key for key, finding in chosen.items() if not project.is_clients_own(project.root / finding.path)
    ]
    if shared:  # A project's settings do not apply to a client's own memory.
        keys = ", ".join(f'"{key}"' for key in shared)
        say(_("For other machines too, add {keys} to `dismissed` in .memwatchd.toml.", keys=keys))


def check_paths(db: Database, dirs: AppDirs, paths: tuple[Path, ...] = ()) -> PassResult:
    """Read and check the files that `paths` stand for. No memory file is changed."""
    targets = Targets(db, dirs, paths)
    findings = list(targets.findings)
    findings += Guard(db, dirs.state, "check").visit_all(targets.files)
    findings += stale_findings(db, dirs, targets)
    return PassResult(findings, len(targets.files))


def stale_findings(db: Database, dirs: AppDirs, targets: Targets) -> list[Finding]:
    """Check the files against their repositories. If that is cut short, the person is told."""
    findings = []
    for root, listing in targets.listings.items():
        scan = find_stale(db, dirs.state, listing, targets.files_in(root))
        findings += scan.findings
        if scan.unfinished:
            warning = _("Some notes were not checked against the code: {reason}. Run this again.")
            warn(warning.format(reason=scan.unfinished))
    return findings


def suggestions(db: Database, dirs: AppDirs) -> list[Finding]:
    """Return the rules that the project's prose suggests. They are no faults, so `check` leaves them out."""
    from memwatchd.notes.suggestions import find_suggestions  # `check` itself can spare it.

    return find_suggestions(db, Listing(require_project(dirs).memory_owner))


def findings_named(findings: list[Finding], name: str) -> list[Finding]:
    """Return the findings that have `name` as their id or their PATH:LINE, or the chore with that id."""
    name = name.replace("\\", "/")
    named = _first_of_each(finding for finding in findings if name in (finding.key, finding.place))
    return named or [chore for chore in distinct_findings(findings) if chore.key == name]


def distinct_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Return what a person has to decide on: each finding once, and those with one cause as one chore."""
    return as_chores(_first_of_each(findings))


def _first_of_each(findings: Iterable[Finding]) -> list[Finding]:
    """Return the first finding with each id in each file. The same text has the same id in any file."""
    first: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        if finding.key:
            first.setdefault((finding.path, finding.key), finding)
    return list(first.values())


def run_pass(work: Pass, paths: tuple[Path, ...], *, everywhere: bool, as_json: bool) -> NoReturn:
    """Run a pass on the paths or on every registered project, and print its findings.

    The exit status is 1 if any finding is left.
    """
    if everywhere and paths:
        raise UsageError(_("--all covers every registered project, and takes no PATH."))
    dirs = find_app_dirs()
    db = open_database(dirs.state)
    if everywhere:
        result = _run_in_each_project(work, db, dirs, as_json)
    else:
        result = work(db, dirs, paths)
        _say_pass(result.findings, as_json)
    if not as_json:
        _say_total(result)
    sys.exit(0 if all(finding.fixed for finding in result.findings) else 1)


def _run_in_each_project(work: Pass, db: Database, dirs: AppDirs, as_json: bool) -> PassResult:
    """Run a pass on each registered project, printing its findings as it ends, and return the sum."""
    roots = registered(dirs)
    if not roots:
        raise Error(_("No project is registered. Run `memwatchd init` in one."))
    findings = []
    file_count = 0
    for root in roots:
        result = _run_in_project(work, db, dirs, root)
        _say_pass(result.findings, as_json, root)
        findings += result.findings
        file_count += result.file_count
    return PassResult(findings, file_count)


def _run_in_project(work: Pass, db: Database, dirs: AppDirs, root: Path) -> PassResult:
    """Run a pass on one project. An error becomes a finding, so that the other projects go on."""
    try:
        if not root.is_dir():
            return PassResult([skipped(str(root), "gone")], 0)
        return work(db, dirs, (root,))
    except (Error, OSError) as error:
        return PassResult([skipped(str(root), "unreadable", reason=describe(error))], 0)


def _say_pass(findings: list[Finding], as_json: bool, root: Path | None = None) -> None:
    """Print the findings of a pass. `root` is given where they are those of one project among several."""
    if as_json:
        for fields in _json_lines(findings):
            say_json(fields | {"project": str(root)} if root else fields)
    elif root is None:
        say_findings(findings)
    elif findings:
        say(str(root))
        say_findings(findings, indent="  ")


def _json_lines(findings: list[Finding]) -> Iterator[dict[str, object]]:
    """Yield the fields of each finding, with the id of its chore if it is part of one."""
    chores = {(chore.path, each.key): chore.key for chore in as_chores(findings) for each in chore.members}
    for finding in findings:
        fields = finding_fields(finding)
        if chore := chores.get((finding.path, finding.key)):
            fields["chore"] = chore
        yield fields


def _say_total(result: PassResult) -> None:
    fixed = [finding for finding in result.findings if finding.fixed]
    left = _("nothing to do")
    if left_count := len(result.findings) - len(fixed):
        left = _("{findings} left", findings=plural(left_count, "finding"))
    total = _("{files}: {left}.")
    if fixed:
        total = _("{files}: {fixed:,} fixed (see `memwatchd history`), {left}.")
    say(total.format(files=plural(result.file_count, "file"), fixed=len(fixed), left=left))
    if any(finding.remedy is not None for finding in result.findings):
        say(_("To apply remedies, run `memwatchd review` or `memwatchd fix --accept ID...` in the project."))


def _findings_to_dismiss(db: Database, dirs: AppDirs, names: tuple[str, ...]) -> dict[str, Finding]:
    """Return the findings that `names` name, by id. Raise `Error` if any name matches none."""
    findings = []
    for _project, file in Targets(db, dirs).files:
        findings += files.open_findings(db, file.path)
    findings += check_paths(db, dirs).findings
    if not all(findings_named(findings, name) for name in names):
        findings += suggestions(db, dirs)

    chosen: dict[str, Finding] = {}
    for name in names:
        matches = findings_named(findings, name)
        if not matches:
            message = _(
                "{unknown} is not a finding that can be dismissed, so none was. `memwatchd check` "
                "prints their ids."
            )
            raise Error(message.format(unknown=name))
        for match in matches:
            chosen.update((finding.key, finding) for finding in match.members or (match,))
    return chosen


def _undismiss(db: Database, root: Path, keys: tuple[str, ...]) -> None:
    """Have all of these findings reported again or, if one is not dismissed, none."""
    with transaction(db):
        for key in dict.fromkeys(keys):
            if not files.undismiss(db, root, key):
                raise Error(_("{unknown} is not dismissed here. Nothing was changed.", unknown=key))
    say(_("{names} will be reported again.", names=", ".join(keys)))
