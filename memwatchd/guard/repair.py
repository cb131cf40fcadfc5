"""Make the repairs that a file's plan calls for, unless they must be left to `memwatchd fix`."""

from typing import cast

from memwatchd.base.errors import Refused
from memwatchd.base.findings import Finding, condense, key_of
from memwatchd.base.messages import _, join
from memwatchd.checks import as_left_for_fix, as_repaired, describe_at_line
from memwatchd.guard.audit import AuditLogs
from memwatchd.memory.document import Document
from memwatchd.memory.plan import Plan
from memwatchd.project.git import Repository, find_repository
from memwatchd.store.changes import Changer
from memwatchd.store.events import EventKind
from memwatchd.store.rewrite.held import CannotHold

_FINDINGS_IN_A_SUMMARY = 5


def carry_out(
    changer: Changer, logs: AuditLogs, document: Document, *, overdue: bool, spare_committed: bool
) -> list[Finding]:
    """Change the file as its plan says, and append its marked lines to the audit log.

    Returns the plan's repairs: all fixed or, where they must be left to `memwatchd fix`, none.
    `spare_committed` leaves a file that is exactly what HEAD holds. Raises `Busy` while git is at work.
    """
    plan = document.plan
    project = changer.target.project
    path = changer.path
    if reason := _reason_to_leave(changer, document, spare_committed):
        return _left_for_fix(plan, reason)

    log = logs.choose(project, path) if plan.moved else None
    fixed = [as_repaired(finding, log.name if log else None) for finding in plan.repairs]
    summary = join(_("; "), map(describe_at_line, condense(fixed)[:_FINDINGS_IN_A_SUMMARY]))
    logged = b""

    def record() -> int:
        return changer.target.record(cast(EventKind, plan.steps[0].kind), summary, plan.steps)

    def log_lines() -> None:
        nonlocal logged
        if log:
            logged = logs.append(log, path, project.main_or_self.name(path), plan.moved_text)

    try:
        change = changer.change(plan.before, plan.after, record, log_lines, overdue=overdue)
    except CannotHold as error:
        if changer.asked:
            raise Refused(_("was not changed: {reason}", reason=error)) from None
        return _left_for_fix(plan, str(error))
    if log:
        logs.keep_copy(log, logged)
    return [finding._replace(change=change) for finding in fixed]


def _reason_to_leave(changer: Changer, document: Document, spare_committed: bool) -> str | None:
    """Return why only `fix` may repair the file, if that is so. Raises `Busy` while git is at work."""
    if not changer.asked and not document.file.policy.changed_unasked:
        return _("it may not be memory")
    repository = find_repository(changer.path.parent)
    if repository is None:
        return None
    repository.require_idle()
    if not spare_committed:
        return None
    repository.require_settled(document.modified)
    if not _is_fresh_append(repository, document) and repository.is_committed(changer.path, document.data):
        return _("it is committed like this")
    return None


def _is_fresh_append(repository: Repository, document: Document) -> bool:
    """Return whether someone other than git has just appended to a file that needed no repair.

    That is the usual case, and it takes no git process to tell: git writes its index after any file.
    """
    options = document.options
    if not options.snapshot or options.after_pending_repair is not None:
        return False
    if document.data == options.snapshot or not document.data.startswith(options.snapshot):
        return False
    index = repository.private / "index"
    return index.exists() and index.stat().st_mtime < document.modified


def _left_for_fix(plan: Plan, reason: str) -> list[Finding]:
    """Return the plan's repairs as open findings. They share one key, so the person is told once."""
    damaged: list[bytes] = []
    for step in plan.steps:
        damaged += [trace.old for trace in step.traces]
    key = key_of(*damaged)
    return [as_left_for_fix(repair, key, reason) for repair in plan.repairs]
