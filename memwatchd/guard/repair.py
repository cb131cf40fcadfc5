"""Make the guard's changes to a file: the repairs that its plan calls for, and the masking of secrets."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

from memwatchd.base.app_dirs import name_for, replace_bytes
from memwatchd.base.errors import Refused
from memwatchd.base.findings import Finding, condense, key_of
from memwatchd.base.messages import _, join
from memwatchd.checks import as_left_for_fix, as_repaired, describe_at_line
from memwatchd.checks.stale.cache import ScanCache, with_cache
from memwatchd.guard.audit import AuditLogs
from memwatchd.memory.document import Document
from memwatchd.memory.plan import Plan
from memwatchd.project.git import Repository, find_repository
from memwatchd.project.listing import Listing
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project
from memwatchd.project.worktrees import other_roots
from memwatchd.store import files
from memwatchd.store.changes import Changer, Target, retry_while_busy
from memwatchd.store.database import Database
from memwatchd.store.erasing import scrub
from memwatchd.store.events import EventKind
from memwatchd.store.rewrite import read_file
from memwatchd.store.rewrite.held import CannotHold
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.edits import Edit, apply, line_numbers
from memwatchd.text.formatting import plural
from memwatchd.text.secrets import KnownSecrets, Secret, cover, keyed_secrets, merge_overlapping
from memwatchd.text.secrets.known import COPY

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


def redact(db: Database, project: Project, targets: list[Target]) -> Iterator[Finding]:
    """Mask every copy of the project's secrets in these files, in its markers, and then in its history.

    Dismissed ones stay. This is the one change that cannot be undone, as the history forgets them too.
    """
    listing = Listing(project)
    learnt = learn_secrets(db, listing)
    values = set(learnt.known.values)

    def attempt(changer: Changer) -> list[Finding]:
        target = changer.target
        data = read_file(target.path).data
        dismissed = files.dismissed(db, project.governing(target.path))
        secrets = _secrets_and_copies(data, learnt.known, dismissed)
        values.update(learnt.known.erased_values_in(data))  # Git can bring a copy back.
        if not secrets:
            return []
        edits = [Edit(start, end, cover(data[start:end])) for start, end, _what in secrets]
        masked, _step = apply(data, "secret", edits)
        summary = _("masked {secrets}", secrets=plural(len(secrets), "secret"))
        changer.change(data, masked, lambda: target.record("secret", summary))
        numbers = line_numbers(data, (secret.start for secret in secrets))
        return [
            Finding(target.file.name, number, "secret", "masked", {"what": secret.what}, fixed=True)
            for secret, number in zip(secrets, numbers, strict=True)
        ]

    try:
        for target in [*targets, *_settings_with_secrets(listing, targets, learnt.known)]:
            yield from retry_while_busy(target, attempt)
    finally:
        paths = [target.path for target in targets]
        scrub(db, project.main_or_self.root, paths, values, learnt.dismissed)
        if targets:
            _erase_quotations(targets[0].state, project, KnownSecrets(values))


def _erase_quotations(state: Path, project: Project, known: KnownSecrets) -> None:
    """Erase the values from the stale scan's caches, and from the counts of what each rule has stopped."""
    for root in (project.root, *other_roots(project)):
        with_cache(state, root, ScanCache.erase)
    for path in state.glob(f"stops/{name_for(project.main_or_self.root)}.*"):
        records = path.read_bytes()
        if known.find(records):
            replace_bytes(path, known.erase(records))


def _secrets_and_copies(data: bytes, known: KnownSecrets, dismissed: set[str]) -> list[Secret]:
    """Return the secrets in a text that are not dismissed, and the copies of known ones, in order."""
    secrets = [secret for secret, keys in keyed_secrets(data) if dismissed.isdisjoint(keys)]
    copies = [Secret(start, end, COPY) for start, end in known.find(data)]
    return merge_overlapping(secrets + copies)


def _settings_with_secrets(listing: Listing, targets: list[Target], known: KnownSecrets) -> list[Target]:
    """Return the project's settings, if a marker in them was made from a line that held a secret."""
    path = listing.project.root / PROJECT_FILE
    markers = "\n".join(listing.project.settings.markers)
    if not targets or not path.is_file() or not _secrets_and_copies(markers.encode(), known, set()):
        return []
    real = path.resolve()
    return [targets[0]._replace(project=listing.project.granting(real), file=listing.file_at(real))]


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
