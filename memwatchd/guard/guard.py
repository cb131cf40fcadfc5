"""The pass that the daemon, `check` and `fix` all run on a file."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Literal, NamedTuple

from memwatchd.change.changer import Changer
from memwatchd.change.target import Target
from memwatchd.checks import review
from memwatchd.errors import Busy, Refused, describe
from memwatchd.findings import Finding, skipped
from memwatchd.guard.audit import AuditLogs
from memwatchd.guard.losses import Losses, open_losses
from memwatchd.guard.repair import carry_out
from memwatchd.history import files, snapshots, texts
from memwatchd.history.database import Database
from memwatchd.history.files import undismissed
from memwatchd.memory.document import Document, rules_for
from memwatchd.memory.markers import PendingItem
from memwatchd.memory.plan import Plan, Rules
from memwatchd.messages import _
from memwatchd.project.folders import Signature, signature
from memwatchd.project.listing import MemoryFile
from memwatchd.project.project import Project
from memwatchd.rewrite import read_file
from memwatchd.rewrite.held import QUIET_SECONDS, Content, seconds_until_quiet
from memwatchd.store.reading import with_history
from memwatchd.text.edits import is_terminated

Mode = Literal["check", "fix", "hook", "watch"]
"""`check` changes nothing, and `fix` was asked for. Of the other two, only the daemon (`watch`) leaves
a file alone for being committed as it is.
"""


LARGE_BYTES = 1_000_000


class Outcome(NamedTuple):
    findings: list[Finding]
    busy: Busy | None = None
    """Set when some of the work has to wait."""
    failed: bool = False
    """The system refused, as a full disk does. Trying again later may work."""
    review_due: bool = False
    unreviewed: None = None


class Guard:
    """Runs passes. It remembers a little between them, which spares the daemon work."""

    def __init__(
        self, db: Database, state: Path, mode: Mode, *, max_reviewed: float = inf, max_read: float = inf
    ) -> None:
        """A file over `max_reviewed` is not reviewed. Having to read over `max_read` raises `TooLarge`."""
        self._db = db
        self._state = state
        self._mode = mode
        self._logs = AuditLogs(db)
        self._losses = Losses(preview=mode == "check")
        self._pending_items: dict[Path, tuple[PendingItem | None, float]] = {}
        self._settled: dict[Path, tuple[bytes, object]] = {}
        """Each file as its last complete pass left it. Our own writes raise events too."""

    def visit(self, project: Project, file: MemoryFile, *, overdue: bool = False) -> Outcome:
        """One pass over a file. Trouble with it comes back as a finding.

        `overdue` gives up waiting for a quiet moment, where that risks nothing.
        """
        target, path = Target(self._db, self._state, project, file), file.path
        changer = Changer(target, asked=self._mode == "fix")
        try:
            if self._mode != "check" and changer.recover():  # It may have had to keep a version.
                self._settled.pop(path, None)
                self._logs.mark_checked(path, None)
            outcome: Outcome | None
            if os.path.lexists(path):
                outcome = self._visit(changer, overdue)
            else:
                self._settled.pop(path, None)
                outcome = Outcome(self._losses.record_deletion(target))
                if self._mode != "check":
                    files.save_open_findings(self._db, path, outcome.findings)
                    files.save_open_findings(self._db, path, [], "review")
                    files.save_open_findings(self._db, path, [], "scan")
            if outcome is None:
                outcome = Outcome(self._stored(path))
            return outcome._replace(findings=undismissed(self._db, project, outcome.findings))
        except Busy as busy:
            return Outcome([], busy)
        except FileNotFoundError:
            return Outcome([], Busy(_("it is being replaced")))
        except (Refused, OSError, sqlite3.Error) as error:
            code = "refused" if isinstance(error, Refused) else "failed"
            return Outcome([skipped(file.name, code, reason=describe(error))], failed=code == "failed")

    def visit_all(
        self, targets: Iterable[tuple[Project, MemoryFile]], patience: float = 5
    ) -> Iterator[Finding]:
        """Visit each file, giving those in use a few seconds to come free."""
        waiting, deadline = list(targets), None
        while waiting:
            last_try = deadline is not None and time.monotonic() > deadline
            this_round, waiting = waiting, []
            for project, file in this_round:
                findings, busy = self.visit(project, file, overdue=last_try)[:2]
                if busy and not last_try:
                    waiting.append((project, file))
                    findings = [finding for finding in findings if finding.fixed]
                elif busy:
                    findings.append(skipped(file.name, "busy", reason=str(busy)))
                yield from findings
            deadline = deadline or time.monotonic() + patience
            time.sleep(0.2 if waiting else 0)

    def _visit(self, changer: Changer, overdue: bool) -> Outcome | None:
        """None if nothing has changed since the last pass."""
        target, path, seen = changer.target, changer.path, signature(changer.path)
        if self._logs.is_checked(path, seen):
            return None
        if target.project.confine(path) != path:
            raise Refused(_("was replaced by a link while it was being guarded"))
        content = read_file(path)
        recipe = texts.recipe_of(content.data)
        if self._settled.get(path) == (recipe, circumstances(target)) and (
            snapshots.is_last_seen(self._db, path, recipe)  # Another process may have seen more.
        ):
            return None
        self._settled.pop(path, None)
        until_quiet = 0 if self._mode == "check" else seconds_until_quiet(content.modified)
        rules = self._rules(target, content, quiet=not until_quiet)
        document = Document(target.file, content.data, rules, content.modified)
        plan = document.plan
        if until_quiet and not is_terminated(content.data) and (plan.steps or plan.reports):
            self._keep_whole_lines(target, plan)
            raise Busy(_("its last line may be half written"), retry_in=until_quiet)
        losses = self._losses.record_loss(target, rules, plan, content.modified)
        if self._mode == "check":
            return Outcome(
                losses
                + plan.repairs
                + plan.reports
                + self._checked(target, document)
                + list(open_losses(target, document.text))
            )
        repairs = self._repair(changer, document, overdue)
        if repairs and not repairs[0].fixed:
            return self._reviewed(target, document, Outcome(repairs + plan.reports), document)
        self._note_result(target, document, seen)
        busy = (
            Busy(_("a marked block may still be growing"), retry_in=until_quiet) if plan.held_back else None
        )
        outcome = Outcome(repairs + plan.reports_after(), busy)
        return self._reviewed(target, document, outcome, document.after_repair())

    def _reviewed(self, target: Target, planned: Document, outcome: Outcome, now: Document) -> Outcome:
        losses = list(open_losses(target, now.text))
        left = [finding for finding in outcome.findings if not finding.fixed]
        files.save_open_findings(self._db, target.path, left + losses)
        due = self._mode == "watch" and len(now.data) > LARGE_BYTES
        if not due:
            files.save_open_findings(self._db, target.path, self._checked(target, now), "review")
        reviewed = files.open_findings(self._db, target.path, "review")
        return outcome._replace(findings=outcome.findings + reviewed + losses, review_due=due)

    def _checked(self, target: Target, document: Document) -> list[Finding]:
        known = {loss.key for loss in open_losses(target, document.text)}
        return [finding for finding in review(document) if finding.key not in known]

    def _stored(self, path: Path) -> list[Finding]:
        return files.open_findings(self._db, path, "pass") + files.open_findings(self._db, path, "review")

    def review(self, project: Project, file: MemoryFile) -> list[Finding]:
        """Run the checks that a pass has put off, store what they find, and return the open findings."""
        target, content = Target(self._db, self._state, project, file), read_file(file.path)
        document = Document(file, content.data, self._rules(target, content, quiet=True))
        files.save_open_findings(self._db, file.path, self._checked(target, document), "review")
        return undismissed(self._db, project, self._stored(file.path))

    def take_review(self, project: Project, file: MemoryFile, found: list[Finding]) -> list[Finding]:
        return found

    def _repair(self, changer: Changer, document: Document, overdue: bool) -> list[Finding]:
        """Carry out the plan. If that cannot be done now, keep the text, which may be wiped meanwhile."""
        plan, repairs = document.plan, None
        if plan.glued:
            files.spare(self._db, changer.path, plan.glued)
        try:
            repairs = carry_out(
                changer, self._logs, document, overdue=overdue, spare_committed=self._mode == "watch"
            )
        finally:
            if repairs is None or (repairs and not repairs[0].fixed):
                with suppress(sqlite3.Error):
                    snapshots.save_waiting(
                        self._db, changer.path, snapshots.Waiting(plan.repaired, plan.after)
                    )
        return repairs

    def _keep_whole_lines(self, target: Target, plan: Plan) -> None:
        """Keep what has been appended, though a writer that never ends its last line puts off the pass."""
        text, staying = (data[: data.rfind(b"\n") + 1] for data in (plan.repaired, plan.after))
        if self._mode != "check" and text.startswith(snapshots.last_seen(self._db, target.path, text) or b""):
            snapshots.save_waiting(self._db, target.path, snapshots.Waiting(text, staying))

    def _note_result(self, target: Target, document: Document, seen: Signature) -> None:
        path, plan, rules = target.path, document.plan, document.rules
        if plan.steps:  # A change saves its own snapshot.
            self._pending_items[path] = plan.pending_item, time.time() + QUIET_SECONDS
        elif plan.after != rules.snapshot or rules.staying is not None:
            snapshots.save(self._db, path, plan.after)
        if target.file.is_audit_log:
            self._logs.mark_checked(path, seen)
        elif not plan.held_back:
            self._settled[path] = texts.recipe_of(plan.after), circumstances(target)

    def _rules(self, target: Target, content: Content, *, quiet: bool) -> Rules:
        path, spared = target.path, files.spared(self._db, target.path)
        if self._mode in ("check", "fix"):  # Bytes that `undo` put back are still damage, if a person asks.
            spared = [(kind, text) for kind, text in spared if kind != "encoding"]
        rules = with_history(rules_for(target.project, target.file), self._db, target.file, content.data)
        pending, until = self._pending_items.get(path, (None, 0))
        if content.modified > until or not content.data.startswith(rules.snapshot or b""):
            self._pending_items.pop(path, None)
            pending = None
        earlier = files.open_findings(self._db, path, "pass")
        return rules._replace(spared=spared, pending_item=pending, quiet=quiet, earlier=earlier)


def circumstances(target: Target) -> object:
    """All that a pass depends on, apart from the file and its history."""
    return target.project.settings, target.file.role, target.file.tier
