"""Read each project's new commits on a thread of their own, so that a slow git delays no repair."""

import sqlite3
import threading
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from memwatchd.base.errors import Busy
from memwatchd.base.findings import Finding, skipped
from memwatchd.daemon.announcer import Announcer, log_fault
from memwatchd.daemon.roster import Roster, WatchedTree
from memwatchd.daemon.schedule import Agenda
from memwatchd.daemon.watcher import LastSeen
from memwatchd.guard.handoff import Commit, recent_commits, remind, start_guarding
from memwatchd.project.git import GitFailed
from memwatchd.project.project import Project
from memwatchd.store.database import Database
from memwatchd.store.secrets import use_stored_secrets


class Reminders:
    """Finds new commits, and has the worker judge them. Only the worker reads memory or the history."""

    def __init__(
        self,
        db: Database,
        roster: Roster,
        announcer: Announcer,
        worker: Agenda,
        guarded_since: Callable[[Path], float | None],
    ) -> None:
        self.problems: dict[Path, list[Finding]] = {}
        """Why git cannot be asked, by the project's root."""
        self._agenda = Agenda()
        self._db = db
        self._roster = roster
        self._announcer = announcer
        self._worker = worker
        self._guarded_since = guarded_since

    def start(self) -> None:
        threading.Thread(target=self._run, name="reminders", daemon=True).start()

    def look_soon(self) -> None:
        """Have the thread look at every project. One in which git has done nothing costs a `stat` or two."""
        self._agenda.add(self._look_for_commits)

    def close(self) -> None:
        self._agenda.close()

    def _run(self) -> None:
        while self._agenda.take():
            self._look_for_commits()

    def _look_for_commits(self) -> None:
        for tree in self._roster.trees.values():
            project = tree.project
            if project is None or not tree.seen_by_reminder.is_outdated():
                continue
            repository = project.repository
            seen = LastSeen.now(repository.traces_of_commits() if repository else [tree.root / ".git"])
            try:
                commits = recent_commits(project, datetime.now())
            except GitFailed as error:
                self._note_failure(tree.root, error)
            except Exception as error:  # noqa: BLE001 - One project must never stop the rest.
                log_fault(f"looking for commits in {tree.root}", error)
                tree.seen_by_reminder = seen
            else:
                self.problems.pop(tree.root, None)
                tree.seen_by_reminder = seen
                self._worker.add(partial(self._judge, tree, project, commits))

    def _note_failure(self, root: Path, error: GitFailed) -> None:
        problems = [skipped(".git", "refused", reason=str(error))]
        if root not in self.problems:
            self._announcer.announce(root, problems)
        self.problems[root] = problems

    def _judge(self, tree: WatchedTree, project: Project, commits: list[Commit]) -> None:
        """Remind the person of the handoff if these commits call for it. This runs on the worker's thread."""
        try:
            use_stored_secrets(self._db, project)  # A reminder quotes a commit's subject.
            if since := self._guarded_since(tree.root):
                start_guarding(self._db, project, since, commits)
            if reminder := remind(self._db, project, datetime.now(), commits):
                self._announcer.announce(tree.root, [reminder])
        except (Busy, sqlite3.OperationalError):
            tree.seen_by_reminder = LastSeen()  # The next look tries again.
        except Exception as error:  # noqa: BLE001 - One project must never stop the rest.
            log_fault(f"judging the commits in {tree.root}", error)
