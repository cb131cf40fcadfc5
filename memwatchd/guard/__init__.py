"""Take a file through the pass that the daemon, `check`, `fix` and the hooks all run.

A pass finishes any change that a crash cut short, reads the file, keeps in the history what it has lost
(`losses`), repairs it and moves its marked lines (`repair`), and last of all *reviews* it, which is to run
the checks on it. What is left for a person is stored as the file's open findings.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from memwatchd import checks
from memwatchd.base.errors import Busy, Refused, describe
from memwatchd.base.findings import Finding, skipped
from memwatchd.base.messages import _
from memwatchd.guard.audit import AuditLogs
from memwatchd.guard.losses import Losses, open_losses
from memwatchd.guard.repair import carry_out
from memwatchd.guard.worktrees import note_worktree
from memwatchd.memory.document import Document
from memwatchd.memory.markers import PendingItem
from memwatchd.memory.plan import Plan, RepairOptions
from memwatchd.project.folders import signature
from memwatchd.project.listing import MemoryFile
from memwatchd.project.project import Project
from memwatchd.store import files, texts
from memwatchd.store.changes import PATIENCE_SECONDS, RETRY_SECONDS, Changer, Target
from memwatchd.store.database import Database
from memwatchd.store.rewrite import read_file
from memwatchd.store.rewrite.held import QUIET_SECONDS, FileContent, seconds_until_quiet
from memwatchd.store.secrets import note_secrets, use_stored_secrets
from memwatchd.text.edits import is_terminated

Mode = Literal["check", "fix", "hook", "watch"]
"""Who runs the pass. `check` changes nothing, and `fix` was asked for by a person. Only the daemon (`watch`)
leaves a file alone for being committed as it is, or puts off the review of a large one.
"""

LARGE_BYTES = 1_000_000
"""The review of a larger file would keep the daemon's other repairs waiting."""
REST_SECONDS = 2
"""The daemon reviews a sizeable file at most this often, so that a script that logs to it costs little."""
_SIZEABLE_BYTES = 50_000


class Outcome(NamedTuple):
    """What came of a pass."""

    findings: list[Finding]
    busy: Busy | None = None
    """Set when some of the work has to wait."""
    failed: bool = False
    """The system refused, as a full disk does. Trying again later may work."""
    review_due: bool = False
    """The file is large, so the findings are partly those of its last review. Call `Guard.review`."""
    pass_due: bool = False
    """The file was reviewed a moment ago, and not again. Visit it after `REST_SECONDS`."""


class _Version(NamedTuple):
    """All that a pass depends on, apart from the history."""

    recipe: bytes
    settings: object
    role: str
    tier: int
    is_guess: bool


class Guard:
    """Runs passes. It remembers a little between them, which spares the daemon work."""

    def __init__(self, db: Database, state: Path, mode: Mode) -> None:
        self._db = db
        self._state = state
        self._mode = mode
        self._logs = AuditLogs(db)
        self._losses = Losses()
        self._pending_items: dict[Path, tuple[PendingItem | None, float]] = {}
        """The marked item last taken from the end of each file, and until when lines can still join it."""
        self._settled: dict[Path, _Version] = {}
        """Each file as its last complete pass left it. Our own writes raise events too."""
        self._next_review: dict[Path, float] = {}

    def visit(self, project: Project, file: MemoryFile, *, overdue: bool = False) -> Outcome:
        """Run one pass over a file. Trouble with it comes back as a finding.

        `overdue` gives up waiting for a quiet moment, where that risks nothing.
        """
        target = Target(self._db, self._state, project, file)
        try:
            use_stored_secrets(self._db, project)
            outcome = Outcome(self._preview(target)) if self._mode == "check" else self._pass(target, overdue)
            return outcome._replace(findings=files.undismissed(self._db, project, outcome.findings))
        except Busy as busy:
            return Outcome([], busy)
        except FileNotFoundError:
            return Outcome([], Busy(_("it is being replaced")))
        except Refused as error:
            return Outcome([skipped(file.name, "refused", reason=describe(error))])
        except (OSError, sqlite3.Error) as error:
            return Outcome([skipped(file.name, "failed", reason=describe(error))], failed=True)

    def visit_all(
        self, targets: Iterable[tuple[Project, MemoryFile]], patience: float = PATIENCE_SECONDS
    ) -> Iterator[Finding]:
        """Visit each file and yield its findings, giving those in use `patience` seconds to come free."""
        waiting = list(targets)
        deadline = None
        while waiting:
            is_last_try = deadline is not None and time.monotonic() > deadline
            still_busy = []
            for project, file in waiting:
                outcome = self.visit(project, file, overdue=is_last_try)
                if outcome.busy and not is_last_try:
                    still_busy.append((project, file))
                    # The next try reports the rest again.
                    yield from (finding for finding in outcome.findings if finding.fixed)
                    continue
                yield from outcome.findings
                if outcome.busy:
                    yield skipped(file.name, "busy", reason=str(outcome.busy))
            waiting = still_busy
            if deadline is None:
                deadline = time.monotonic() + patience
            if waiting:
                time.sleep(RETRY_SECONDS)

    def review(self, project: Project, file: MemoryFile) -> list[Finding]:
        """Run the checks that a pass has put off, store what they find, and return the open findings.

        It may run in another process than the passes. Raises `Busy`, `Refused`, `OSError` or `sqlite3.Error`.
        """
        target = Target(self._db, self._state, project, file)
        use_stored_secrets(self._db, project)
        document = self._document(target, _read(target), quiet=True)
        note_secrets(self._db, project, document)
        findings = _run_checks(project, document, open_losses(target, document.text))
        # A pass has the last word on a file that has shrunk or vanished meanwhile.
        if len(document.data) <= LARGE_BYTES or file.path.stat().st_size > LARGE_BYTES:
            files.save_open_findings(self._db, file.path, findings, "review")
        return files.undismissed(self._db, project, self._stored_findings(file.path))

    def _preview(self, target: Target) -> list[Finding]:
        """Return what a pass would repair and report, and change nothing."""
        if not os.path.lexists(target.path):
            return self._losses.preview_deletion(target)
        document = self._document(target, _read(target), quiet=True)
        plan = document.plan
        new_losses = self._losses.preview(target, plan)
        known_losses = open_losses(target, document.text)
        return (
            new_losses
            + plan.repairs
            + plan.reports
            + _run_checks(target.project, document, known_losses)
            + known_losses
        )

    def _pass(self, target: Target, overdue: bool) -> Outcome:
        path = target.path
        note_worktree(self._db, target.project)
        changer = Changer(target, asked=self._mode == "fix")
        if changer.recover():  # It may have had to keep a version, which this pass must report.
            self._settled.pop(path, None)
            self._logs.mark_checked(path, None)
        if not os.path.lexists(path):
            return self._note_deletion(target)

        signature_before_read = signature(path)
        if self._logs.is_checked(path, signature_before_read):
            return Outcome(self._stored_findings(path))
        content = _read(target)
        if self._is_settled(target, content.data):
            return Outcome(self._stored_findings(path))

        outcome, is_complete = self._repair_and_review(changer, content, overdue)
        if is_complete and target.file.is_audit_log:
            self._logs.mark_checked(path, signature_before_read)
        return outcome

    def _is_settled(self, target: Target, data: bytes) -> bool:
        """Return whether the file is as our last pass left it, and no other process has seen more since."""
        version = _version_of(target, data)
        if self._settled.get(target.path) != version:
            return False
        return texts.is_last_seen(self._db, target.path, version.recipe)

    def _repair_and_review(
        self, changer: Changer, content: FileContent, overdue: bool
    ) -> tuple[Outcome, bool]:
        """Deal with a file that has changed. Returns the outcome, and whether its plan was carried out."""
        target = changer.target
        last_version = self._settled.pop(target.path, None)
        until_quiet = seconds_until_quiet(content.modified)
        document = self._document(target, content, quiet=not until_quiet)
        plan = document.plan
        if until_quiet and not is_terminated(content.data) and (plan.steps or plan.reports):
            self._keep_whole_lines(target.path, plan)
            raise Busy(_("its last line may be half written"), retry_in=until_quiet)

        self._losses.record(target, plan, content.modified)
        repairs = self._repair(changer, document, overdue)
        if not _are_made(repairs):
            return self._conclude(target, document, repairs + plan.reports, needs_review=True), False

        version = _version_of(target, plan.after)
        # A routine reroute leaves the very text that was reviewed last time, by us and by any other process.
        is_reviewed = version == last_version and plan.after == document.options.snapshot
        findings = repairs + plan.reports_after()
        is_resting = not is_reviewed and not self._take_turn(target.path, len(plan.after))
        needs_review = not is_reviewed and not is_resting
        outcome = self._conclude(target, document.after_repair(), findings, needs_review=needs_review)
        if plan.held_back:
            busy = Busy(_("a marked block may still be growing"), retry_in=until_quiet)
            return outcome._replace(busy=busy), True
        if is_resting:
            return outcome._replace(pass_due=True), False
        if not target.file.is_audit_log:
            self._settled[target.path] = version
        return outcome, True

    def _take_turn(self, path: Path, size: int) -> bool:
        """Return whether a file may be reviewed now and, if it may, start its rest."""
        if self._mode != "watch" or not _SIZEABLE_BYTES < size <= LARGE_BYTES:
            return True
        if time.monotonic() < self._next_review.get(path, 0):
            return False
        self._next_review[path] = time.monotonic() + REST_SECONDS
        return True

    def _document(self, target: Target, content: FileContent, *, quiet: bool) -> Document:
        """Return the file with all that decides its plan."""
        # Bytes that `undo` has put back are still damage, if a person asks.
        is_unasked = self._mode in ("hook", "watch")
        options = files.repair_options(self._db, target.project, target.file, spare_bad_bytes=is_unasked)
        options = options._replace(
            quiet=quiet,
            pending_item=self._pending_item(target.path, content, options),
            earlier_reports=files.open_findings(self._db, target.path, "pass"),
        )
        return Document(target.file, content.data, options, content.modified)

    def _pending_item(self, path: Path, content: FileContent, options: RepairOptions) -> PendingItem | None:
        """Return the marked item that the last pass took out, if the file was appended to just after it."""
        item, deadline = self._pending_items.get(path, (None, 0))
        if content.modified <= deadline and content.data.startswith(options.snapshot or b""):
            return item
        self._pending_items.pop(path, None)
        return None

    def _keep_whole_lines(self, path: Path, plan: Plan) -> None:
        """Keep what has been appended, though a writer that never ends its last line puts off the pass."""
        text = _whole_lines(plan.repaired)
        if text.startswith(texts.last_seen(self._db, path) or b""):
            texts.save_waiting(self._db, path, text, _whole_lines(plan.after))

    def _repair(self, changer: Changer, document: Document, overdue: bool) -> list[Finding]:
        """Carry out the plan, and return its repairs. Whatever happens, the history gets the file's text."""
        plan = document.plan
        path = changer.path
        if plan.glued:
            files.spare_marked_line(self._db, path, plan.glued)
        if not plan.steps:
            options = document.options
            if plan.after != options.snapshot or options.after_pending_repair is not None:
                texts.save_snapshot(self._db, path, plan.after)
            return []

        is_made = False
        try:
            spare_committed = self._mode == "watch"
            repairs = carry_out(
                changer, self._logs, document, overdue=overdue, spare_committed=spare_committed
            )
            is_made = _are_made(repairs)
        finally:
            if is_made:  # The change has saved its own snapshot.
                self._pending_items[path] = plan.pending_item, time.time() + QUIET_SECONDS
            else:  # The file could be wiped before the next try.
                with suppress(sqlite3.Error):
                    texts.save_waiting(self._db, path, plan.repaired, plan.after)
        return repairs

    def _conclude(
        self, target: Target, document: Document, findings: list[Finding], *, needs_review: bool
    ) -> Outcome:
        """Add the file's losses and its review to the plan's findings, and store those that stay open."""
        losses = open_losses(target, document.text)
        unfixed = [finding for finding in findings if not finding.fixed]
        files.save_open_findings(self._db, target.path, unfixed + losses, "pass")

        is_put_off = needs_review and self._mode == "watch" and len(document.data) > LARGE_BYTES
        if needs_review and not is_put_off:
            note_secrets(self._db, target.project, document)
            reviewed = _run_checks(target.project, document, losses)
            files.save_open_findings(self._db, target.path, reviewed, "review")
        else:
            reviewed = files.open_findings(self._db, target.path, "review")
        return Outcome(findings + reviewed + losses, review_due=is_put_off)

    def _note_deletion(self, target: Target) -> Outcome:
        """Keep the text of a file that is gone, and close every finding but that of its loss."""
        self._settled.pop(target.path, None)
        losses = self._losses.record_deletion(target)
        files.save_open_findings(self._db, target.path, losses, "pass")
        files.save_open_findings(self._db, target.path, [], "review")
        files.save_open_findings(self._db, target.path, [], "scan")
        return Outcome(losses)

    def _stored_findings(self, path: Path) -> list[Finding]:
        return files.open_findings(self._db, path, "pass") + files.open_findings(self._db, path, "review")


def _read(target: Target) -> FileContent:
    if target.project.confine(target.path) != target.path:
        raise Refused(_("was replaced by a link while it was being guarded"))
    return read_file(target.path)


def _run_checks(project: Project, document: Document, losses: list[Finding]) -> list[Finding]:
    """Return what the checks find, except a placeholder that `losses` already reports with its lost text."""
    known = {loss.params.get("placeholder") for loss in losses}
    return [finding for finding in checks.review(document, project) if finding.key not in known]


def _version_of(target: Target, data: bytes) -> _Version:
    file = target.file
    return _Version(texts.recipe_of(data), target.project.settings, file.role, file.tier, file.is_guess)


def _are_made(repairs: list[Finding]) -> bool:
    return all(repair.fixed for repair in repairs)


def _whole_lines(data: bytes) -> bytes:
    return data[: data.rfind(b"\n") + 1]
