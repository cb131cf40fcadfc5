"""Keep the memory that goes with a worktree when that is removed, and report it in the main one.

Git removes a worktree's ignored files without a word. What they held, and no other worktree does, is
recorded as dropped from the main worktree's file of the same name, so `undo` puts it there.
"""

import os
import time
from pathlib import Path

from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.guard.losses import open_losses
from memwatchd.memory.templates import HEAD_BYTES, is_unfilled, note_lines
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project
from memwatchd.project.worktrees import other_roots
from memwatchd.store import events, files, texts
from memwatchd.store.changes import Target
from memwatchd.store.database import Database, to_path, transaction
from memwatchd.store.rewrite import read_file
from memwatchd.text.edits import Step, removal_traces
from memwatchd.text.removals import find_removals

_REMOVAL_SECONDS = 600  # How long git may take to delete a worktree, file by file.


def note_worktree(db: Database, project: Project) -> None:
    """Record whose worktree a project is, if it is a linked one. Git forgets that when it removes it."""
    if project.main:
        db.execute("INSERT OR IGNORE INTO worktrees VALUES (?, ?)", (project.root, project.main.root))


def keep_removed_worktrees(db: Database, state: Path, listing: Listing) -> dict[Path, list[Finding]]:
    """Record what a project has lost with its worktrees, and return the new findings by file.

    It changes no file. Raises `Busy` or `sqlite3.Error`, and can then be tried again.
    """
    project = listing.project
    rows = db.execute("SELECT root FROM worktrees WHERE project = ?", (project.root,)).fetchall()
    findings: dict[Path, list[Finding]] = {}
    for root in (to_path(stored) for (stored,) in rows):
        if os.path.lexists(root) or not project.root.is_dir():
            continue
        with transaction(db, durable=True):
            for path, text in _last_texts(db, project, root).items():
                twin = project.root / path.relative_to(root)
                target = Target(db, state, project, listing.file_at(twin))
                if found := _keep(target, root, text):
                    findings.setdefault(twin, []).extend(found)
            for path in files.known_paths(db, root):
                texts.drop_snapshot(db, path)
                db.execute("DELETE FROM standing WHERE path = ?", (path,))
            db.execute("DELETE FROM worktrees WHERE root = ?", (root,))
    return findings


def _last_texts(db: Database, project: Project, root: Path) -> dict[Path, bytes]:
    """Return the text of each file of a removed worktree, even if a pass has seen it go just before."""
    found = {}
    query = """SELECT id, path FROM events
        WHERE project = ? AND kind IN ('wiped', 'saved') AND undone_by IS NULL AND time > ? ORDER BY id"""
    for event, stored in db.execute(query, (project.root, time.time() - _REMOVAL_SECONDS)).fetchall():
        if to_path(stored).is_relative_to(root):
            found[to_path(stored)] = b"".join(trace.old for trace in events.steps_of(db, event)[0].traces)
    for path in files.known_paths(db, root):
        if (text := texts.last_seen(db, path)) is not None:
            found[path] = text
    return found


def _keep(target: Target, root: Path, text: bytes) -> list[Finding]:
    """Record the blocks of a text that no worktree's file of that name has. Report them unless git does."""
    project = target.project
    if target.file.policy.holds_script_output or is_unfilled(text[:HEAD_BYTES]):
        return []
    present = _content(target.path)
    kept = set(note_lines(present))
    for other in other_roots(project):  # The worktree may only have been moved.
        kept.update(note_lines(_content(other / target.path.relative_to(project.root))))
    removals = [each for each in find_removals(text, present) if not kept.issuperset(note_lines(each.text))]
    if not removals:
        return []
    steps = [Step("worktree", removal_traces(present, removals))]
    summary = _("had more text in the worktree {root}, which is gone; the text is kept here", root=root)
    if project.repository and project.repository.has_blob(text):
        target.record("saved", summary, steps)
        return []
    event = target.record("dropped", summary, steps)
    findings = [finding for finding in open_losses(target, present) if finding.event == event]
    earlier = files.open_findings(target.db, target.path, "pass")
    files.save_open_findings(target.db, target.path, earlier + findings)
    return findings


def _content(path: Path) -> bytes:
    return read_file(path).data if path.is_file() else b""
