"""Keep in the history all text that leaves a file, and report a loss that nobody is likely to have meant.

A file is *wiped* when it is deleted or loses most of its text. Short of that, it can have *dropped* an entry
that was meant to last. Neither is reported if git did it, or if the text has moved to another memory file.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.errors import Busy, Refused
from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.guard.dropped import dropped_finding, find_dropped, loses_most
from memwatchd.memory.plan import Plan
from memwatchd.memory.templates import is_mostly_in, note_lines
from memwatchd.project.git import Repository, find_repository
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.names import CANARY_PREFIX
from memwatchd.project.project import Project
from memwatchd.store import events, texts
from memwatchd.store.changes import Target, last_changed
from memwatchd.store.events import EventKind, HistoryEvent
from memwatchd.store.rewrite import read_file
from memwatchd.store.rewrite.held import QUIET_SECONDS, seconds_until_quiet
from memwatchd.store.undo import keep_removed_lines
from memwatchd.text.edits import Step

# The version is kept for 90 days, but a deletion that nobody minds should not fail `check` for so long.
_REPORTED_SECONDS = 7 * 86400


def open_losses(target: Target, text: bytes | None) -> list[Finding]:
    """Return the file's recent losses that nobody has made good. `text` is None if the file is gone."""
    findings = []
    for event in events.losses(target.db, target.path, _REPORTED_SECONDS):
        if finding := _finding_for(target, event, text):
            findings.append(finding)
    return findings


class Losses:
    """Compares each file with what we last saw in it, and keeps whatever is gone."""

    def __init__(self) -> None:
        self._elsewhere: Elsewhere | None = None
        self._suspected: dict[Path, float] = {}
        """When each loss was first seen that may yet turn out to be a save in progress."""

    def record(self, target: Target, plan: Plan, modified: float) -> None:
        """Keep whatever a file that still exists has lost. Raises `Busy` while it is too early to tell."""
        path = target.path
        seen = texts.last_seen(target.db, path)
        if not seen or plan.repaired.startswith(seen):
            self._suspected.pop(path, None)
            return

        is_wiped = loses_most(seen, plan.repaired)
        is_reported = False
        if is_wiped:
            self._wait_out_save(path, path, modified)
            is_reported = self._keep_wiped(target, seen, plan.before, plan.repaired)
        dropped = [] if is_reported else find_dropped(target.file, seen, plan.repaired)
        if dropped and not is_wiped:
            self._wait_out_save(path, path, modified)
        self._suspected.pop(path, None)
        for step in dropped:
            self._keep_dropped(target, seen, plan.before, step)
        if is_wiped or keep_removed_lines(target, seen, plan.repaired):
            # Should the rest of this pass fail, the next one must not find the same loss.
            texts.save_waiting(target.db, path, plan.repaired, plan.after)

    def record_deletion(self, target: Target) -> list[Finding]:
        """Keep the text of a file that is gone, and return its open losses. It too can raise `Busy`."""
        if not target.project.root.is_dir():  # An unplugged drive has deleted nothing.
            return []
        seen = texts.last_seen(target.db, target.path)
        if seen and loses_most(seen, b""):
            folder = next(folder for folder in target.path.parents if folder.exists())
            self._wait_out_save(target.path, folder, folder.stat().st_mtime)
            self._keep_wiped(target, seen, None, b"")
        elif not target.path.name.startswith(CANARY_PREFIX):
            keep_removed_lines(target, seen, b"")
        texts.drop_snapshot(target.db, target.path)
        return open_losses(target, None)

    def preview(self, target: Target, plan: Plan) -> list[Finding]:
        """Return the wipe that `record` would report, if any, and keep nothing."""
        return self._preview_wipe(target, plan.before, plan.repaired)

    def preview_deletion(self, target: Target) -> list[Finding]:
        """Return what `record_deletion` would report, and keep nothing."""
        if not target.project.root.is_dir():
            return []
        return self._preview_wipe(target, None, b"") + open_losses(target, None)

    def _preview_wipe(self, target: Target, data: bytes | None, text: bytes) -> list[Finding]:
        """Report a wipe that is not recorded yet. `data` is the file's bytes, and `text` those repaired."""
        seen = texts.last_seen(target.db, target.path)
        if not seen or text.startswith(seen) or not loses_most(seen, text):
            return []
        repository = find_repository(target.path.parent)
        if repository and (_is_writing(repository) or _is_gits_doing(repository, target.path, seen, data)):
            return []
        if self._is_expected(target, seen, None if data is None else text):
            return []
        code = "just-deleted" if data is None else "just-emptied"
        return [Finding(target.file.name, 0, "wiped", code, key=key_of("wiped", seen))]

    def _wait_out_save(self, path: Path, stamped: Path, modified: float) -> None:
        """Raise `Busy` until a loss has lasted a moment, since editors empty or move a file to save it.

        `stamped` is the file or its folder, and had the mtime `modified` when the loss was seen.
        """
        now = time.monotonic()
        first_seen = self._suspected.setdefault(path, now)
        is_unchanged = stamped.stat().st_mtime == modified
        until_quiet = seconds_until_quiet(modified) if is_unchanged else 0.1
        left = min(until_quiet, first_seen + QUIET_SECONDS - now)
        if left > 0:
            raise Busy(_("it may be in the middle of a save"), retry_in=left)
        del self._suspected[path]

    def _keep_wiped(self, target: Target, seen: bytes, data: bytes | None, text: bytes) -> bool:
        """Keep the old version, and return whether it counts as wiped: git or a move may explain it."""
        repository = _repository_that_replaced(target, seen, data)
        if not repository and not self._is_expected(target, seen, None if data is None else text):
            what = _("was deleted") if data is None else _("lost most of its text")
            _keep_version(target, seen, "wiped", what)
            return True
        if not (repository and repository.has_blob(seen)):
            _keep_version(target, seen, "saved", _("was replaced"))
        return False

    def _keep_dropped(self, target: Target, seen: bytes, data: bytes, step: Step) -> None:
        """Record the entries as dropped, unless git took them out or they have moved to another file."""
        if _repository_that_replaced(target, seen, data):
            return
        others = self._lines_in(_Scope(target.project, _is_read_by_agents, without=target.path), target.path)
        traces = [trace for trace in step.traces if not is_mostly_in(trace.old, elsewhere=others)]
        if not traces:
            return
        if step.kind == "elided":
            summary = _("lost text behind a placeholder; the text is kept here")
        else:
            summary = _("lost entries that were meant to last; the text is kept here")
        target.record_loss("dropped", summary, [step._replace(traces=traces)])

    def _is_expected(self, target: Target, seen: bytes, text: bytes | None) -> bool:
        """Return whether the file is meant to be replaced like this, or its text has only moved."""
        if _is_routine(target.file, text):
            return True
        alike = _is_log if _is_log(target.file) else _is_not_log
        return is_mostly_in(seen, text or b"", self._lines_in(_Scope(target.project, alike), target.path))

    def _lines_in(self, scope: "_Scope", loser: Path) -> "Elsewhere":
        """Return the lines of some files, as they have stood since the file `loser` lost its text."""
        if self._elsewhere is None or not self._elsewhere.is_fresh_for(scope, loser):
            self._elsewhere = Elsewhere(scope)
        return self._elsewhere


class _Scope(NamedTuple):
    """The files of a project to which lost text could have moved."""

    project: Project
    includes: Callable[[MemoryFile], bool]
    without: Path | None = None


class Elsewhere:
    """The lines that some memory files hold. One reading serves for many losses, which often come at once."""

    def __init__(self, scope: _Scope) -> None:
        self._scope = scope
        self._started = time.time()
        self._hashes: set[int] = set()
        for file in Listing(scope.project).files.values():
            if scope.includes(file) and file.path != scope.without:
                with suppress(OSError, Busy, Refused):
                    self._hashes.update(map(hash, note_lines(read_file(file.path).data)))
        # However many files are lost at once, reading the others takes a tenth of the time at most.
        finished = time.time()
        self._expires = finished + 10 * (finished - self._started)

    def __contains__(self, line: object) -> bool:
        return hash(line) in self._hashes

    def is_fresh_for(self, scope: _Scope, path: Path) -> bool:
        """Return whether this is a recent reading of `scope`, made after `path` lost its text."""
        return scope == self._scope and last_changed(path) < self._started <= time.time() < self._expires


def _is_routine(file: MemoryFile, text: bytes | None) -> bool:
    """Return whether such a file is replaced by `text`, or deleted if that is None, as a matter of course.

    A handoff is rewritten, or deleted once read. An empty one is what a write that failed leaves.
    """
    if file.policy.holds_state and text is not None:
        return any(note_lines(text))
    return not file.policy.reports_wipes and not file.is_audit_log


def _is_read_by_agents(file: MemoryFile) -> bool:
    return file.policy.read_by_agents


def _is_log(file: MemoryFile) -> bool:
    return file.policy.holds_script_output


def _is_not_log(file: MemoryFile) -> bool:
    return not _is_log(file)


def _finding_for(target: Target, event: HistoryEvent, text: bytes | None) -> Finding | None:
    """Return the finding for a recorded loss, unless its text has come back."""
    steps = events.steps_of(target.db, event.id)
    if event.kind == "dropped" and steps[0].kind == "worktree":  # The file need never have been here.
        return dropped_finding(target.file.name, event, steps[0], text or b"")
    if event.kind == "dropped":
        return None if text is None else dropped_finding(target.file.name, event, steps[0], text)
    version = events.version_in(steps)
    if event.kind == "conflict":
        code = "collision"
    elif _is_routine(target.file, text) or not loses_most(version, text or b""):
        return None
    elif text is None:
        code = "deleted"
    else:
        code = "emptied"
    key = key_of("wiped", version)
    return Finding(target.file.name, 0, "wiped", code, {"event": event.id}, key=key, remedy="")


def _keep_version(target: Target, version: bytes, kind: EventKind, what: str) -> None:
    summary = _("{what}; the previous version is kept here", what=what)
    target.record_loss(kind, summary, events.saved_version(version))


def _repository_that_replaced(target: Target, seen: bytes, data: bytes | None) -> Repository | None:
    """Return the file's repository if git made the change. Raises `Busy` while git may yet explain it."""
    repository = find_repository(target.path.parent)
    if repository is None:
        return None
    if _is_writing(repository):
        raise Busy(_("git is at work"))
    repository.require_settled(0)
    return repository if _is_gits_doing(repository, target.path, seen, data) else None


def _is_writing(repository: Repository) -> bool:
    return os.path.lexists(repository.private / "index.lock")


def _is_gits_doing(repository: Repository, path: Path, seen: bytes, data: bytes | None) -> bool:
    """Return whether someone had git replace the file, as a checkout, a stash or a reset does."""
    if data is None:
        return (
            not repository.is_tracked(path) and repository.has_blob(seen) and not repository.is_ignored(path)
        )
    # A pull overwrites an ignored file without a word, and nobody meant that.
    name = repository.name(path)
    if repository.run("check-ignore", "--quiet", "--no-index", "--", f"./{name}") is not None:
        return repository.has_blob(seen) and repository.is_committed(path, data, commit="")
    # The index, each side of a conflict, and the last merge's result, which `stash pop` does not stage.
    return any(repository.is_committed(path, data, commit=stage) for stage in ("", ":2", ":3", "AUTO_MERGE"))
