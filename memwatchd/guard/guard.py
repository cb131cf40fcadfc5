"""The pass that the daemon, `check` and `fix` all run on a file."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from memwatchd.errors import Busy, Refused, describe
from memwatchd.findings import Finding, condense, key_of
from memwatchd.guard import audit
from memwatchd.guard.change import Changer, unrest
from memwatchd.history import events, files
from memwatchd.history.database import Database
from memwatchd.project.git import find_repository
from memwatchd.project.listing import Signature, signature
from memwatchd.project.project import Project, is_audit_log
from memwatchd.rewrite import read_file
from memwatchd.rewrite.held import QUIET_SECONDS, CannotHold, Content
from memwatchd.text.edits import is_terminated
from memwatchd.text.markers import Sequel
from memwatchd.text.plan import Plan, Rules, make_plan

Mode = Literal["check", "fix", "watch"]
"""`check` changes nothing, `fix` was asked for by a person, and `watch` is the daemon."""

_PATIENCE_SECONDS = 5


class Outcome(NamedTuple):
    findings: list[Finding]
    busy: Busy | None = None
    """Set when some of the work has to wait."""
    failed: bool = False
    """The system refused, as a full disk does. Trying again later may work."""


class Guard:
    """Runs passes. It remembers a little between them, which spares the daemon work."""

    def __init__(self, db: Database, state: Path, mode: Mode) -> None:
        self._db = db
        self._state = state
        self._mode = mode
        self._sequels: dict[Path, tuple[Sequel, float]] = {}
        self._clean_logs: dict[Path, Signature] = {}

    def visit(self, project: Project, path: Path, *, overdue: bool = False) -> Outcome:
        """One pass over the file at the real path `path`. Trouble with it comes back as a finding.

        `overdue` gives up waiting for a quiet moment where that is only a courtesy to readers.
        """
        changer = Changer(self._db, self._state, project, path, asked=self._mode == "fix")
        try:
            if self._mode != "check":
                changer.recover()
            outcome = self._visit(project, path, changer, overdue)
        except Busy as busy:
            outcome = Outcome([], busy)
        except FileNotFoundError:
            outcome = Outcome([])
        except (Refused, OSError, sqlite3.Error) as error:
            refused = isinstance(error, Refused)
            reason = describe(error)
            message = reason if refused else f"cannot be guarded for now ({reason}); no text was lost"
            outcome = Outcome([Finding(project.name(path), 0, "skipped", message)], failed=not refused)
        return outcome._replace(findings=changer.conflicts + outcome.findings)

    def visit_all(self, targets: Iterable[tuple[Project, Path]]) -> Iterator[Finding]:
        """Visit each file, giving those in use a few seconds to come free."""
        waiting, deadline = list(targets), None
        while waiting:
            last_try = deadline is not None and time.monotonic() > deadline
            outcomes = ((target, self.visit(*target, overdue=last_try)) for target in waiting)
            waiting = []
            for (project, path), outcome in outcomes:
                if outcome.busy and not last_try:
                    waiting.append((project, path))
                    yield from (
                        finding for finding in outcome.findings if finding.fixed or finding.kind == "wiped"
                    )
                    continue
                yield from outcome.findings
                if outcome.busy:
                    yield Finding(
                        project.name(path), 0, "skipped", f"was not changed: {outcome.busy}; try again"
                    )
            deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
            time.sleep(0.2 if waiting else 0)

    def _visit(self, project: Project, path: Path, changer: Changer, overdue: bool) -> Outcome:
        found = signature(path)
        if found and self._clean_logs.get(path) == found:
            return Outcome(files.standing(self._db, path))
        if project.confine(path) != path:
            raise Refused("was replaced by a link while it was being guarded")
        content = read_file(path)
        restless = 0 if self._mode == "check" else unrest(content.modified)
        rules = self._rules(project, path, content, quiet=not restless)
        plan = make_plan(project.name(path), content.data, rules)
        if self._mode == "check":
            return Outcome(plan.repairs + plan.reports)
        if restless and not is_terminated(content.data) and (plan.steps or plan.reports):
            raise Busy("its last line may be half written", retry_in=restless)
        findings, done = plan.reports, not plan.steps
        if plan.steps:
            findings, done = self._apply(project, path, changer, plan, content, overdue)
        if done and is_audit_log(path):
            self._clean_logs[path] = found
        elif done and plan.after != rules.snapshot:
            files.save_snapshot(self._db, path, plan.after)
        files.save_standing(self._db, path, [finding for finding in findings if not finding.fixed])
        busy = Busy("a marked block may still be growing", retry_in=restless) if plan.held_back else None
        return Outcome(findings, busy)

    def _rules(self, project: Project, path: Path, content: Content, *, quiet: bool) -> Rules:
        spared = events.spared(self._db, path)
        if self._mode != "watch":  # Bytes that `undo` put back are still damage, if a person asks.
            spared = [(kind, text) for kind, text in spared if kind != "encoding"]
        if is_audit_log(path):
            return Rules((), project.codepages, spared=spared)
        snapshot = files.snapshot(self._db, path)
        sequel, until = self._sequels.get(path, (None, 0))
        if content.modified > until or snapshot is None or not content.data.startswith(snapshot):
            self._sequels.pop(path, None)
            sequel = None
        return Rules(project.settings.markers, project.codepages, snapshot, spared, sequel, quiet)

    def _apply(
        self, project: Project, path: Path, changer: Changer, plan: Plan, content: Content, overdue: bool
    ) -> tuple[list[Finding], bool]:
        """Make the change if it is ours to make. Returns the findings, and whether it was made."""
        if repository := find_repository(path.parent):
            repository.require_idle()
            if self._mode == "watch":
                repository.require_settled(content.modified)
                if repository.is_committed(path, content.data):
                    return _left_for_fix(plan, "it is committed like this"), False
        log = audit.choose_log(project, path) if plan.moved else None
        fixed = [_as_fixed(finding, log) for finding in plan.repairs]
        summary = "; ".join(f"line {finding.line}: {finding.message}" for finding in condense(fixed)[:5])

        def record() -> int:
            return events.record(self._db, project.home.root, path, plan.steps[0].kind, summary, plan.steps)

        def log_lines() -> None:
            if log:
                self._log(log, path, project.home.name(path), plan.moved)

        try:
            changer.change(
                plan.before, plan.after, record, log_lines, unrest=unrest(content.modified), overdue=overdue
            )
        except CannotHold as error:
            if self._mode != "watch":
                raise Refused(f"was not changed: {error}") from None
            return _left_for_fix(plan, str(error)), False
        self._sequels.pop(path, None)
        if plan.sequel:
            self._sequels[path] = plan.sequel, time.time() + QUIET_SECONDS
        return fixed + plan.reports_after(), True

    def _log(self, log: Path, source: Path, name: str, lines: list[bytes]) -> None:
        """Append to the audit log. If only we wrote to it since its last pass, it need not be read again."""
        before = signature(log)
        added = audit.append(log, source, name, lines)
        after = signature(log)
        ours = before and after and after[:2] == (before[0], before[1] + added)
        if ours and self._clean_logs.get(log) == before:
            self._clean_logs[log] = after


def _as_fixed(finding: Finding, log: Path | None) -> Finding:
    action = f"moved to {log.name}:" if log and finding.kind == "marker" else "repaired"
    return finding._replace(fixed=True, message=f"{action} {finding.message}")


def _left_for_fix(plan: Plan, reason: str) -> list[Finding]:
    key = key_of(*(trace.old for step in plan.steps for trace in step.traces))
    advice = f"left alone because {reason}, so run `memwatchd fix`"
    return [f._replace(message=f"{f.message}; {advice}", key=key) for f in plan.repairs] + plan.reports
