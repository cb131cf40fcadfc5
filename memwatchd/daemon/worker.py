"""The daemon's one worker: it polls projects, changes files and starts scans."""

import os
import re
import shutil
import socket
import sqlite3
import sys
import time
from contextlib import suppress
from datetime import date
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.daemon_status import ProjectReport, Publisher
from memwatchd.base.errors import Busy, describe
from memwatchd.checks import describe_at_place
from memwatchd.checks.stale.claims import can_be_stale
from memwatchd.daemon.announcer import Announcer, log, log_fault
from memwatchd.daemon.model_holder import ModelHolder
from memwatchd.daemon.reminders import Reminders
from memwatchd.daemon.roster import RegistryWatch, Roster, WatchedTree
from memwatchd.daemon.scanner import ScanJob, Scanner, ScanResult
from memwatchd.daemon.schedule import Agenda, Schedule
from memwatchd.daemon.visits import Visits
from memwatchd.daemon.watcher import LastSeen, Watch, Watcher
from memwatchd.guard.worktrees import keep_removed_worktrees
from memwatchd.project.listing import Listing
from memwatchd.project.names import PROJECT_FILE, is_markdown
from memwatchd.store import texts
from memwatchd.store.database import open_database
from memwatchd.store.files import undismissed, vanished_files
from memwatchd.store.moves import note_fingerprint
from memwatchd.text.formatting import plural

POLL_SECONDS = 4
_READ_FOLDERS_SECONDS = 30
_PRUNE_SECONDS = 3600
_SETTLE_SECONDS = 0.02  # New names come in bursts.
_COLLECT_SECONDS = 0.25


class Worker:
    """Does the agenda's tasks one at a time. Each is kept short, because a repair may be next."""

    def __init__(self, dirs: AppDirs, roots: list[Path], announcer: Announcer) -> None:
        """Guard `roots`, or the registered projects if there are none."""
        self.agenda = Agenda()
        self.tasks_done = 0
        self._roots = dict.fromkeys(roots, time.time())
        """Each project, and since when it has been guarded."""
        self._registry = None if roots else RegistryWatch(dirs, announcer)
        self._roster = Roster(dirs)
        self._announcer = announcer
        self._state = dirs.state
        self._db = open_database(dirs.state)
        self._publisher = Publisher(dirs, named_only=bool(roots), git=shutil.which("git"))
        self._model_holder = ModelHolder(dirs)
        self._scanner = Scanner(dirs)
        self._visits = Visits(dirs, self._db, self.agenda, announcer, self._scanner)
        self._watcher = Watcher(self._on_file_event, self._on_new_name)
        self._reminders = Reminders(
            self._db, self._roster, announcer, self.agenda, lambda root: self._roots.get(root)
        )
        self._scanned: set[Path] = set()
        self._day_of_scans = date.today()
        self._personal_file = dirs.personal_file
        self._has_personal = texts.snapshot(self._db, self._personal_file) is not None

    def add_periodic_jobs(self, schedule: Schedule) -> None:
        schedule.every(POLL_SECONDS, self.agenda.add_first, self._send_heartbeat)
        schedule.every(POLL_SECONDS, self.agenda.add, self._poll)
        schedule.every(POLL_SECONDS, self.agenda.add, self._reminders.look_soon)
        schedule.every(POLL_SECONDS, self.agenda.add, self._start_scans)
        schedule.every(_READ_FOLDERS_SECONDS, self.agenda.add, self._roster.suspect_all)
        schedule.every(_PRUNE_SECONDS, self.agenda.add, self._visits.prune_history)

    def run(self) -> None:
        """Work until the agenda is closed."""
        self._reminders.start()
        self.agenda.add(self._poll)
        self.agenda.add(self._send_heartbeat)
        self.agenda.add(self._visits.prune_history, POLL_SECONDS)
        while task := self.agenda.take():
            try:
                if isinstance(task, Path):
                    self._visits.visit(task)
                else:
                    task()
            except Exception as error:  # noqa: BLE001 - One file or project must never stop the rest.
                if isinstance(task, Path):
                    log_fault(f"the pass over {task}", error)
                    self._visits.report_fault(task)
                else:
                    log_fault(task.__name__.lstrip("_"), error)
            self.tasks_done += 1
        self._reminders.close()
        self._scanner.close()
        self._model_holder.close()
        self._watcher.close()
        self._db.close()

    def _send_heartbeat(self) -> None:
        """Show `status`, and systemd if it runs us, that tasks are still being done."""
        self._publisher.beat()
        if sys.platform == "linux" and (address := os.environ.get("NOTIFY_SOCKET")):
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, re.sub("^@", "\0", address))

    # File events. These two run on watchdog's thread.

    def _on_file_event(self, path: Path) -> None:
        if path in self._visits.owners:
            self._visits.note_event(path)
        elif path.parent == self._model_holder.requests:
            self.agenda.add(self._poll, _SETTLE_SECONDS)  # `setup` may have just registered the project.
        elif is_markdown(path.name):
            self._on_new_name(path)

    def _on_new_name(self, path: Path | None) -> None:
        if path:
            self._roster.suspect(path.parent)
        self.agenda.add(self._poll, _SETTLE_SECONDS)

    # The poll.

    def _poll(self) -> None:
        """Catch up with the registry, settings, folders and files, and publish the daemon's report."""
        if self._registry:
            self._roots = self._registry.projects()
        listings_before = {root: tree.listing for root, tree in self._roster.trees.items()}
        if self._roster.refresh([*self._roots, *self._personal_roots()]):
            self._note_reloads(listings_before)
            self._reminders.look_soon()
        self._model_holder.start_if_requested()
        self._renew_watches()
        self._announce_removed_worktrees()
        for path, tree in self._visits.owners.items():
            if tree.seen_by_guard.has_changed(path):
                self.agenda.add(path)
        reports = {str(root): self._report_on(tree) for root, tree in self._roster.trees.items()}
        self._publisher.publish(reports, self._announcer.trouble)

    def _personal_roots(self) -> list[Path]:
        """Return the personal memory's folder if there is such a memory, or was: its loss is reported too."""
        if os.path.lexists(self._personal_file):
            self._has_personal = True
        if self._has_personal and os.path.isdir(self._personal_file.parent):
            return [self._personal_file.parent]
        return []

    def _note_reloads(self, listings_before: dict[Path, Listing | None]) -> None:
        """Act on the projects that have come, gone or been listed anew."""
        trees = self._roster.trees
        owners: dict[Path, WatchedTree] = {}
        for tree in trees.values():
            owners |= dict.fromkeys(tree.files, tree)
        self._visits.owners = owners  # Replaced whole, because watchdog's thread reads it.
        for root in listings_before.keys() - trees.keys():
            log("INFO", f"{root}: no longer guarded")
        for root, tree in trees.items():
            previous = listings_before.get(root)
            if tree.listing and tree.listing is not previous:
                with suppress(Busy, sqlite3.Error):
                    self._note_new_listing(tree, tree.listing, previous)
                if root not in listings_before:
                    log("INFO", f"{root}: guarding {plural(len(tree.files), 'file')}")
            self._announcer.announce_problems(root, root, tree.problems)

    def _note_new_listing(self, tree: WatchedTree, listing: Listing, previous: Listing | None) -> None:
        """Let go of the files that have left the listing, and announce what is wrong with the settings."""
        earlier_files = previous.files.values() if previous else vanished_files(self._db, listing)
        for file in earlier_files:
            if file.path not in self._visits.owners:
                self._visits.note_unlisted(tree, file)
        project = listing.project
        findings = undismissed(self._db, project, tree.setting_findings)
        self._announcer.announce_pass(self._db, project, project.root / PROJECT_FILE, findings)
        if tree.root in self._roots:
            note_fingerprint(self._db, tree.root)

    def _announce_removed_worktrees(self) -> None:
        """Keep the memory that has gone with a worktree, and tell the person."""
        for tree in self._roster.trees.values():
            if tree.listing:
                with suppress(Busy, OSError, sqlite3.Error):  # The next poll tries again.
                    for path, lost in keep_removed_worktrees(self._db, self._state, tree.listing).items():
                        self._announcer.announce_pass(self._db, tree.listing.project, path, lost)

    def _renew_watches(self) -> None:
        """Watch the folders that are listed now, and tell the person if the system refuses."""
        watches = []
        for tree in self._roster.trees.values():
            watches += tree.watches
        if requests := Watch.of(self._model_holder.requests):
            watches.append(requests)
        if self._watcher.watch(watches):  # A name may have come between the listing and the watch.
            self.agenda.add(self._poll, _SETTLE_SECONDS)
        for tree in self._roster.trees.values():
            if refusal := self._watcher.refusal(tree.watches):
                self._announcer.announce_polling(tree.root, refusal)

    def _report_on(self, tree: WatchedTree) -> ProjectReport:
        problems = tree.problems + self._announcer.problems_among(tree.files)
        problems += self._reminders.problems.get(tree.root, [])
        waits = self._visits.waits
        return ProjectReport(
            polled=not self._watcher.covers(tree.watches),
            problems=[describe_at_place(problem) for problem in problems],
            waiting={str(path): wait.reason for path, wait in waits.items() if path in tree.files},
        )

    # Slow scans.

    def _start_scans(self) -> None:
        """Ask for a stale scan wherever HEAD or a note has changed, and start the scans that are due."""
        is_new_day = self._day_of_scans != date.today()  # A note's last day may have passed.
        self._day_of_scans = date.today()
        for root, tree in self._roster.trees.items():
            if root == self._personal_file.parent:  # What it names lies in other projects.
                continue
            if tree.listing and (is_new_day or tree.seen_by_stale_scan.is_outdated()):
                tree.seen_by_stale_scan = LastSeen.now(_read_by_stale_scan(tree.listing))
                self._scanner.request(ScanJob(root))
        try:
            self._scanner.start(self._roster.trees)
        except OSError as error:  # The system refused a process. The jobs stay due.
            log("WARNING", f"a scan could not be started, and will be tried again: {describe(error)}")
        self._collect_scans()

    def _collect_scans(self) -> None:
        """Announce the scanner's results if it has finished, or else look again shortly."""
        for job, result in self._scanner.collect().items():
            if job.file:
                self._announce_review(job.file, result)
            else:
                self._announce_stale_scan(job.root, result)
        if self._scanner.is_running:
            self.agenda.add(self._collect_scans, _COLLECT_SECONDS)

    def _announce_review(self, path: Path, result: ScanResult) -> None:
        tree = self._visits.owners.get(path)
        if result.fault:
            log("ERROR", f"the review of {path} failed: {result.fault}")
            self._visits.report_fault(path)
        elif tree and tree.project:
            self._announcer.announce_pass(self._db, tree.project, path, result.findings)

    def _announce_stale_scan(self, root: Path, result: ScanResult) -> None:
        if result.fault:
            log("ERROR", f"looking for stale notes in {root} failed: {result.fault}")
        self._announcer.announce(root, result.findings)
        if result.stale_count and root not in self._scanned:
            count = plural(result.stale_count, "stale reference")
            log("INFO", f"{root}: the notes have {count}; `memwatchd check` lists them")
        self._scanned.add(root)


def _read_by_stale_scan(listing: Listing) -> list[Path]:
    """Return paths of which one changes whenever a stale scan could come out differently."""
    paths = [listing.project.root / PROJECT_FILE]
    paths += [file.path for file in listing.files.values() if can_be_stale(file)]
    if repository := listing.project.repository:
        paths += [*repository.traces_of_commits(), repository.common / "shallow"]
        paths += [repository.common / "FETCH_HEAD", *(repository.common / "refs" / "remotes").glob("*")]
    return paths
