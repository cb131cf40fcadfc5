"""`fix` repairs files and applies the remedies of findings, and `review` offers those one at a time."""

import os
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.errors import Busy, Error
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _, join, labelled
from memwatchd.checks import MoveToArchive, check_of, describe_at_place, remedy_of
from memwatchd.cli.check import (
    Pass,
    PassResult,
    all_option,
    check_paths,
    distinct_findings,
    findings_named,
    run_pass,
    stale_findings,
    suggestions,
)
from memwatchd.cli.diffs import lines_around, masked_lines, unified_lines
from memwatchd.cli.output import (
    UsageError,
    finding_fields,
    json_option,
    say,
    say_findings,
    say_json,
    say_text,
    translated,
    warn,
)
from memwatchd.cli.page import delete_pages
from memwatchd.cli.targets import Targets, require_project
from memwatchd.guard import Guard
from memwatchd.guard.handoff import observe
from memwatchd.guard.redaction import Redaction
from memwatchd.notes.index import purge_index
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.remedies import find_remedy, record_loss, settle
from memwatchd.notes.remember import describe_remembered
from memwatchd.notes.suggestions import accept_suggestion, is_suggestion, rule_line
from memwatchd.project.names import PROJECT_FILE
from memwatchd.store import events, files
from memwatchd.store.changes import Target
from memwatchd.store.database import Database, open_database
from memwatchd.store.rewrite import read_file
from memwatchd.store.secrets import values_in
from memwatchd.store.undo import reread
from memwatchd.text.display import excerpt
from memwatchd.text.encoding import codec_name
from memwatchd.text.formatting import plural

_DIFF_COLOURS = {"-": "red", "+": "green", "@": "cyan"}
_MAX_DIFF_LINES = 40
_MAX_LINE_LENGTH = 300
_EDITORS_THAT_TAKE_A_LINE = ("vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak")

# What a person can do in `review`: how it is offered, and how it is echoed once chosen.
# Its key is the first letter.
_ACTIONS = {
    "accept": (_("[a]ccept"), _("accept")),
    "edit": (_("[e]dit"), _("edit")),
    "dismiss": (_("[d]ismiss"), _("dismiss")),
    "retire": (_("[r]etire"), _("retire")),
    "correct": (_("[c]orrect"), _("correct")),
    "keep": (_("[k]eep"), _("keep")),
    "skip": (_("[s]kip"), _("skip")),
    "quit": (_("[q]uit"), _("quit")),
}


class _PathOrId(click.Path):
    """Requires a path that exists, except with --accept, whose arguments are ids."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if ctx and ctx.params.get("accepting"):
            return Path(value)
        return super().convert(value, param, ctx)


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=_PathOrId(exists=True, path_type=Path))
@all_option
@click.option("--dry-run", is_flag=True, help="Report what would be done.")
@click.option("--as", "encoding", metavar="ENCODING", help="Redo a file's repair, reading its bytes as this.")
@click.option(
    "--redact", "redacting", is_flag=True, help="Also mask secrets, in the history too. Cannot be undone."
)
@click.option(
    "--accept", "accepting", is_flag=True, is_eager=True, help="Apply the remedies of the findings named."
)
@json_option
def fix(
    paths: tuple[Path, ...],
    everywhere: bool,
    dry_run: bool,
    encoding: str | None,
    redacting: bool,
    accepting: bool,
    as_json: bool,
) -> None:
    """Repair encodings and move automation lines to the audit log.

    A PATH is a project, a folder in one, or a file. The default is the project around this folder.
    With --accept, give the ids that `check` prints in place of paths.
    """
    if accepting:
        if encoding or redacting or everywhere or not paths:
            raise UsageError(
                _("--accept takes the ids of findings, and goes only with --dry-run and --json.")
            )
        names = [str(path) for path in paths]
        is_complete = _accept_all(names, dry_run=dry_run, as_json=as_json)
        sys.exit(0 if is_complete else 1)

    work: Pass
    if encoding is not None:
        if dry_run or redacting or not paths or not all(path.is_file() for path in paths):
            raise UsageError(_("--as takes the files to redo, and does not go with --dry-run or --redact."))
        work = partial(_redo_repairs, encoding=_require_codec(encoding))
    elif dry_run:
        work = check_paths
    else:
        work = partial(_fix_paths, redacting=redacting)
    run_pass(work, paths, everywhere=everywhere, as_json=as_json)


@click.command()
def review() -> None:
    """Go through the open findings, and then the claims that may have expired, with one key for each."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Error(
            _(
                "`review` needs a terminal. Without one, `memwatchd check` lists the findings, "
                "`memwatchd fix --accept ID...` mends them, and `memwatchd dismiss ID...` silences them."
            )
        )
    session = _ReviewSession()
    findings = session.findings
    queue = distinct_findings(findings)
    chosen = Counter[str]()
    action = ""
    for number, finding in enumerate(queue, 1):
        action = session.ask(finding, f"[{number}/{len(queue)}]")
        if action == "quit":
            break
        chosen[action] += 1

    mended = chosen["accept"] + chosen["edit"]
    left = len(queue) - mended - chosen["dismiss"]
    if queue:
        summary = _("{mended} mended, {dismissed} dismissed, {left} left.")
        summary = summary.format(mended=mended, dismissed=chosen["dismiss"], left=left)
        say(labelled(plural(len(queue), "finding"), summary))
    has_claims = action != "quit" and session.review_claims()
    if not queue and not has_claims:
        say(_("There is nothing to review."))
    left_for_fix = [finding for finding in findings if not finding.key]
    if left_for_fix:
        say(_("`memwatchd fix` sees to {others:,} more.", others=len(left_for_fix)))
    sys.exit(0 if all(map(is_suggestion, session.findings)) else 1)


def _fix_paths(db: Database, dirs: AppDirs, paths: tuple[Path, ...], *, redacting: bool) -> PassResult:
    """Repair the files that `paths` stand for, and report what is left."""
    targets = Targets(db, dirs, paths)
    for listing in targets.listings.values():
        with suppress(Busy):
            observe(db, listing)
    findings = list(targets.findings)
    findings += Guard(db, dirs.state, "fix").visit_all(targets.files)
    if redacting:
        targets = Targets(db, dirs, paths)  # The pass may have created the audit log.
        unreadable = {finding.path for finding in findings if check_of(finding).means_unguarded}
        findings = [finding for finding in findings if not check_of(finding).is_redacted]
        findings += _redact(db, dirs, targets, unreadable, names_files=not all(map(Path.is_dir, paths)))
    findings += stale_findings(db, dirs, targets)  # Last, because a repair moves the lines.
    if any(finding.fixed for finding in findings):
        events.drop_expired(db)
    return PassResult(findings, len(targets.files))


def _redact(
    db: Database, dirs: AppDirs, targets: Targets, unreadable: set[str], *, names_files: bool
) -> list[Finding]:
    """Mask the secrets in the files and the history, and delete whatever else holds their text."""
    readable = []
    for project, file in targets.files:
        if file.path.exists() and file.name not in unreadable:
            readable.append((project, file))
    findings: list[Finding] = []
    for root, listing in targets.listings.items():
        is_whole = not names_files and set(listing.files.values()) <= set(targets.files_in(root))
        redaction = Redaction(db, dirs, listing.project, is_whole=is_whole)
        findings += redaction.run([file for project, file in readable if project.root == root])
        for searched in redaction.listings:
            purge_index(dirs, searched.project.root)
            if searched.project.is_personal and searched.project.root != root:
                _warn_of_personal_secrets(dirs)
    delete_pages(dirs)
    dirs.drop_cached_text()
    # Another pass updates the open findings that `status` shows.
    list(Guard(db, dirs.state, "fix").visit_all(readable))
    return findings


def _warn_of_personal_secrets(dirs: AppDirs) -> None:
    if values_in(read_file(dirs.personal_file).data):
        message = _(
            "{path} has a secret of its own. To erase it, run `memwatchd fix --redact` in that folder."
        )
        warn(message.format(path=dirs.personal_file))


def _redo_repairs(db: Database, dirs: AppDirs, paths: tuple[Path, ...], *, encoding: str) -> PassResult:
    """Repair each file again, reading its original bytes as `encoding`."""
    targets = Targets(db, dirs, paths)
    findings = list(targets.findings)
    for project, file in targets.files:
        findings += reread(Target(db, dirs.state, project, file), encoding)
    return PassResult(findings, len(targets.files))


def _require_codec(encoding: str) -> str:
    try:
        return codec_name(encoding)
    except LookupError:
        message = _("{encoding} is not a known encoding. Try one such as cp936, big5 or utf-16.")
        raise Error(message.format(encoding=encoding)) from None


def _accept_all(names: list[str], *, dry_run: bool, as_json: bool) -> bool:
    """Apply or show the remedy of each finding named, even if another is refused. Return whether none was."""
    dirs = find_app_dirs()
    db = open_database(dirs.state)
    findings = check_paths(db, dirs).findings
    if not all(findings_named(findings, name) for name in names):
        findings += suggestions(db, dirs)
    is_complete = True
    for name in dict.fromkeys(names):
        try:
            for finding in _require_open(findings, name):
                if dry_run:
                    _preview(dirs, finding, as_json)
                else:
                    _accept(dirs, finding, as_json)
        except Error as error:
            warn("memwatchd: " + str(error))
            is_complete = False
    return is_complete


def _require_open(findings: list[Finding], name: str) -> list[Finding]:
    if matches := findings_named(findings, name):
        return matches
    message = _(
        "{name} is not an open finding: its line has changed since, or it has been "
        "mended or dismissed. `memwatchd check` lists those that are."
    )
    raise Error(message.format(name=name))


def _accept(dirs: AppDirs, finding: Finding, as_json: bool = False) -> None:
    """Apply a finding's remedy, and print it with the repairs that follow from it."""
    if is_suggestion(finding):
        stored = accept_suggestion(dirs, require_project(dirs), finding)
        if as_json:
            say_json(finding_fields(finding._replace(fixed=True)))
        else:
            say_text(describe_remembered(stored))
        return
    with open_notebook(dirs, require_project(dirs)) as book:
        if _is_unrecorded_loss(finding):
            finding = record_loss(book, finding)
        remedy = find_remedy(book, finding)
        change = remedy.accept()
    with open_notebook(dirs, require_project(dirs)) as book:  # The settings may have changed.
        repairs = settle(book, finding)
    if as_json:
        for mended in (finding._replace(fixed=True, change=change or 0), *repairs):
            say_json(finding_fields(mended))
        return
    if not change:
        done = _("It was mended already.")
    elif isinstance(remedy_of(finding), MoveToArchive):
        done = _("Moved text from {place} to notes-archive.md. To reverse it, run: memwatchd undo {change}")
    elif remedy.name == PROJECT_FILE:
        done = _("Added the marker to {settings}. To reverse it, run: memwatchd undo {change}")
    else:
        done = _("Mended {place}. To reverse it, run: memwatchd undo {change}")
    say(done.format(settings=PROJECT_FILE, place=finding.place, change=change), "green")
    say_findings(repairs)


def _preview(dirs: AppDirs, finding: Finding, as_json: bool) -> None:
    """Print a finding with the diff of its remedy."""
    diff = _remedy_diff(dirs, finding)
    if as_json:
        say_json(finding_fields(finding) | {"diff": "\n".join(diff)})
    else:
        say(describe_at_place(finding), "yellow")
        _say_diff(diff)


def _is_unrecorded_loss(finding: Finding) -> bool:
    return check_of(finding).reports_loss and finding.event is None


def _remedy_diff(dirs: AppDirs, finding: Finding) -> list[str]:
    if is_suggestion(finding):
        return [f"+{rule_line(finding)}"]
    if _is_unrecorded_loss(finding):  # Its remedy is known once it is recorded, which a preview must not do.
        return []
    with open_notebook(dirs, require_project(dirs)) as book:
        remedy = find_remedy(book, finding)
    return unified_lines(remedy.name, remedy.before, remedy.after)


def _say_diff(lines: Iterable[str]) -> None:
    for line in lines:
        say(line, _DIFF_COLOURS.get(line[:1]))


class _ReviewSession:
    """Asks the person about findings, and checks the project again after each change."""

    def __init__(self) -> None:
        self._dirs = find_app_dirs()
        self._db = open_database(self._dirs.state)
        self._project = require_project(self._dirs).memory_owner
        self._check()

    def _check(self) -> None:
        """Set `findings` to those that are open now, and then the suggested rules."""
        self.findings = check_paths(self._db, self._dirs).findings + suggestions(self._db, self._dirs)

    def ask(self, finding: Finding, progress: str) -> str:
        """Ask about a finding for as long as it stays open, and return the last action chosen."""
        path = self._project.root / finding.path
        action = "edit"  # If it is gone already, an earlier change has mended it.
        while still_open := self._current(finding):
            finding = still_open
            action = _read_action(self._show(finding, path, progress))
            if action == "dismiss":
                for key in finding.keys:
                    files.dismiss(self._db, self._project.main_or_self.root, key)
                self.findings = [other for other in self.findings if other.key not in finding.keys]
            if action in ("dismiss", "skip", "quit"):
                break
            try:
                if action == "accept":
                    _accept(self._dirs, finding)
                else:
                    _open_in_editor(path, finding.line)
            except (Error, click.ClickException) as error:
                say(str(error), "red")
            self._check()
        return action

    def review_claims(self) -> bool:
        """Ask about the claims, and return whether there were any."""
        from memwatchd.cli.review_claims import ClaimReview  # `fix` has no use for all that it loads.

        return ClaimReview(self._db, self._dirs, self._project, _read_action).run()

    def _current(self, finding: Finding) -> Finding | None:
        """Return a finding as it stands now, or None if it is gone."""
        same = findings_named(self.findings, finding.key)
        return next((other for other in same if other.path == finding.path), None)

    def _show(self, finding: Finding, path: Path, progress: str) -> list[str]:
        """Print a finding with its lines and its remedy, and return the actions that apply to it."""
        say()
        say(f"{progress} " + describe_at_place(finding), "yellow")
        if finding.line:
            with suppress(OSError, Error):
                _say_lines_around(path, finding)
        actions = ["dismiss", "skip", "quit"]
        if path.is_file():
            actions.insert(0, "edit")
        if finding.remedy is None and not _is_unrecorded_loss(finding):
            return actions
        try:
            diff = _remedy_diff(self._dirs, finding)
        except Error as error:
            say(str(error), "red")
            return actions
        _say_diff(excerpt(line, _MAX_LINE_LENGTH) for line in diff[:_MAX_DIFF_LINES])
        if rest := diff[_MAX_DIFF_LINES:]:
            more = _("And {lines}: memwatchd fix --accept {key} --dry-run")
            say(more.format(lines=plural(len(rest), "more line"), key=finding.key))
        return ["accept", *actions]


def _say_lines_around(path: Path, finding: Finding) -> None:
    """Print the lines of a finding, such as both sides of a conflict, with their neighbours."""
    data = read_file(path).data
    start, end = finding.span or (0, 0)
    last = finding.line + min(data[start:end].rstrip().count(b"\n"), _MAX_DIFF_LINES)
    for number, line in lines_around(masked_lines(data), finding.line, last):
        pointer = ">" if finding.line <= number <= last else " "
        say(f"{pointer} {number:>5} | {excerpt(line, _MAX_LINE_LENGTH)}")


def _read_action(actions: list[str]) -> str:
    """Offer some actions, wait for the key of one, and return that action."""
    by_key = {action[0]: action for action in actions}
    offers = join(_(", "), [_ACTIONS[action][0] for action in actions])
    click.echo(translated(_("{choices}? ", choices=offers)), nl=False)
    while True:
        if action := by_key.get(click.getchar().lower()):
            _offer, echo = _ACTIONS[action]
            say(echo)
            return action


def _open_in_editor(path: Path, line: int) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if editor and line and Path(editor.split()[0]).name in _EDITORS_THAT_TAKE_A_LINE:
        editor += f" +{line}"
    click.edit(filename=str(path), editor=editor)
