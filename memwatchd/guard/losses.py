"""Keep the text that leaves a file, and notice when that is all or most of it."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from memwatchd.change.removed import keep_removed
from memwatchd.change.target import Target
from memwatchd.errors import Busy
from memwatchd.findings import Finding, key_of
from memwatchd.guard.dropped import find_dropped, open_drops
from memwatchd.guard.elsewhere import Elsewhere, Scope
from memwatchd.history import events, snapshots
from memwatchd.history.database import transaction
from memwatchd.memory.overlap import is_mostly_in, loses_most
from memwatchd.memory.plan import Plan, Rules
from memwatchd.messages import _
from memwatchd.project.git import Repository, find_repository
from memwatchd.project.names import CANARY_PREFIX
from memwatchd.project.roles import ROLES
from memwatchd.rewrite.held import QUIET_SECONDS, seconds_until_quiet
from memwatchd.text.edits import Step

# The version is kept for 90 days, but a deletion that nobody minds should not fail `check` for so long.
_REPORTED_SECONDS = 7 * 86400
_LIVE_ROLES = frozenset(ROLES) - {"archive", "log"}


def open_losses(target: Target, text: bytes | None) -> Iterator[Finding]:
    """The file's recent losses that nobody has made good. `text` is None if the file is gone."""
    for event in events.losses(target.db, target.path, _REPORTED_SECONDS):
        if event.kind == "dropped":
            yield from open_drops(target, event, text) if text is not None else ()
            continue
        version = events.steps_of(target.db, event.id)[0].traces[0].old
        if event.kind == "conflict" or loses_most(version, text or b""):
            code = "collision" if event.kind == "conflict" else "deleted" if text is None else "emptied"
            key = key_of("wiped", version)
            yield Finding(target.file.name, 0, "wiped", code, {"event": event.id}, key=key, remedy="")


class Losses:
    """Keeps in the history the text that we have seen in a file and that is now gone.

    With `preview` it keeps nothing, and reports what it would. If `patient`, it sleeps where it would
    raise `Busy`, since a large file would have to be compared again.
    """

    def __init__(self, *, preview: bool) -> None:
        self._preview = preview
        self._elsewhere: Elsewhere | None = None
        self._suspected: dict[Path, float] = {}

    def record_loss(self, target: Target, rules: Rules, plan: Plan, modified: float) -> list[Finding]:
        """Keep whatever the file, which still exists, has lost since it was last seen."""
        seen = rules.snapshot
        if rules.staying is not None:
            seen = snapshots.last_seen(target.db, target.path, plan.repaired)
        is_edited = bool(seen) and not plan.repaired.startswith(seen or b"")
        wiped = is_edited and loses_most(seen or b"", plan.repaired)
        if self._preview or not seen:
            return self._previewed(target, seen, plan.before) if seen and wiped else []
        if wiped:
            self._await_save(target.path, target.path, modified)
        is_reported = wiped and self._keep_wiped(target, seen, plan.before, plan.repaired)
        dropped = find_dropped(target.file, seen, plan.repaired) if is_edited and not is_reported else []
        if dropped and not wiped:
            self._await_save(target.path, target.path, modified)
        self._suspected.pop(target.path, None)
        for step in dropped:
            self._keep_dropped(target, seen, plan.before, step)
        if wiped or keep_removed(target, seen, plan.repaired):
            # Should the rest of this pass fail, the next one must not find the same loss.
            snapshots.save_waiting(target.db, target.path, snapshots.Waiting(plan.repaired, plan.after))
        return []

    def record_deletion(self, target: Target) -> list[Finding]:
        """Keep the text of a file that is gone."""
        if not target.project.root.is_dir():  # An unplugged drive has deleted nothing.
            return []
        seen = snapshots.last_seen(target.db, target.path)
        if seen and loses_most(seen, b""):
            if self._preview:
                return [*self._previewed(target, seen, None), *open_losses(target, None)]
            folder = next(folder for folder in target.path.parents if folder.exists())
            self._await_save(target.path, folder, folder.stat().st_mtime)
            self._keep_wiped(target, seen, None, b"")
        elif not self._preview and not target.path.name.startswith(CANARY_PREFIX):
            keep_removed(target, seen, b"")
        if not self._preview:
            snapshots.drop(target.db, target.path)
        return list(open_losses(target, None))

    def _await_save(self, path: Path, stamped: Path, modified: float) -> None:
        """Editors empty or move a file before they write it, so a loss must last a moment to count.

        `stamped` is the file or its folder, and had the mtime `modified` when the loss was seen.
        """
        now = time.monotonic()
        left = self._suspected.setdefault(path, now) + QUIET_SECONDS - now
        left = min(left, seconds_until_quiet(modified) if stamped.stat().st_mtime == modified else 0.1)
        if left > 0:
            raise Busy(_("it may be in the middle of a save"), retry_in=left)
        del self._suspected[path]

    def _keep_wiped(self, target: Target, seen: bytes, data: bytes | None, text: bytes) -> bool:
        """Record the old version as wiped, unless git or a move explains it. Returns whether it did."""
        by_git = _git_that_replaced(target, seen, data)
        if not by_git and not self._is_expected(target, seen, text):
            _keep(target, seen, "wiped", _("was deleted") if data is None else _("lost most of its text"))
            return True
        if not (by_git and by_git.has_blob(seen)):
            _keep(target, seen, "saved", _("was replaced"))
        return False

    def _keep_dropped(self, target: Target, seen: bytes, data: bytes, step: Step) -> None:
        """Record the entries as dropped, unless git took them out or they have moved to another file."""
        if _git_that_replaced(target, seen, data):
            return
        others = self._lines(target, Scope(target.project, _LIVE_ROLES, target.path))
        if traces := [trace for trace in step.traces if not is_mostly_in(trace.old, elsewhere=others)]:
            if step.kind == "elided":
                summary = _("lost text behind a placeholder; the text is kept here")
            else:
                summary = _("lost entries that were meant to last; the text is kept here")
            with transaction(target.db, durable=True):
                target.record("dropped", summary, [step._replace(traces=traces)])

    def _previewed(self, target: Target, seen: bytes, data: bytes | None) -> list[Finding]:
        repository = find_repository(target.path.parent)
        if repository and (_is_writing(repository) or _is_gits_doing(repository, target.path, seen, data)):
            return []
        if self._is_expected(target, seen, data or b""):
            return []
        code = "just-deleted" if data is None else "just-emptied"
        return [Finding(target.file.name, 0, "wiped", code, key=key_of("wiped", seen))]

    def _is_expected(self, target: Target, seen: bytes, text: bytes) -> bool:
        """A handoff is meant to be rewritten, and text that moved to another memory file is not lost."""
        if not target.file.policy.reports_wipes and not target.file.is_audit_log:
            return True
        roles = frozenset({"log"}) if target.file.role == "log" else frozenset(ROLES) - {"log"}
        return is_mostly_in(seen, text, self._lines(target, Scope(target.project, roles)))

    def _lines(self, target: Target, scope: Scope) -> Elsewhere:
        if not (self._elsewhere and self._elsewhere.serves(scope, target.path)):
            self._elsewhere = Elsewhere(scope)
        return self._elsewhere


def _git_that_replaced(target: Target, seen: bytes, data: bytes | None) -> Repository | None:
    """Raises `Busy` while git may be about to explain the change."""
    repository = find_repository(target.path.parent)
    if repository is None:
        return None
    if _is_writing(repository):
        raise Busy(_("git is at work"))
    repository.require_settled(0)
    return repository if _is_gits_doing(repository, target.path, seen, data) else None


def _keep(target: Target, version: bytes, kind: events.EventKind, what: str) -> None:
    with transaction(target.db, durable=True):
        target.record(
            kind, _("{what}; the previous version is kept here", what=what), events.saved_version(version)
        )


def _is_writing(repository: Repository) -> bool:
    return os.path.lexists(repository.private / "index.lock")


def _is_gits_doing(repository: Repository, path: Path, seen: bytes, data: bytes | None) -> bool:
    """Whether someone had git replace the file, as a checkout, a stash or a reset does."""
    name = repository.name(path)
    if data is None:
        return (
            not repository.is_tracked(path) and repository.has_blob(seen) and not repository.is_ignored(path)
        )
    # A pull overwrites an ignored file without a word, and nobody meant that.
    if repository.run("check-ignore", "--quiet", "--no-index", "--", f"./{name}") is not None:
        return repository.has_blob(seen) and repository.is_committed(path, data, commit="")
    # The index, each side of a conflict, and the last merge's result, which `stash pop` does not stage.
    return any(repository.is_committed(path, data, commit=stage) for stage in ("", ":2", ":3", "AUTO_MERGE"))
