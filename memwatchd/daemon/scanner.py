"""Slow scans, in a child process: the search for stale notes, and the review of a large file.

A thread would share the interpreter's lock with the worker, and would keep the memory that it took. The
child reads a list of jobs, stores what it finds in the history, writes a line of JSON for each job, and ends.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Container
from contextlib import closing
from math import inf
from pathlib import Path
from typing import IO, NamedTuple

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.errors import Busy, Refused, SettingsError, describe_fault
from memwatchd.base.findings import Finding, dump_findings, load_findings
from memwatchd.base.installation import carried_variables
from memwatchd.base.programs import NO_WINDOW
from memwatchd.checks.stale.scan import find_stale, take_newly_stale
from memwatchd.guard import Guard
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project, load_project
from memwatchd.store.database import Database, open_database

REVIEW_SECONDS = 60
"""A large file is reviewed at most this often, so that a growing log costs little."""
_SHIFT_SECONDS = 30  # After this the child begins no more jobs, and the next one gets the rest.
_STUCK_SECONDS = 600  # Many times what the largest job takes.
_FIRST_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 600


class ScanJob(NamedTuple):
    """The review of one of a project's files or, with no file, the search for its stale notes."""

    root: Path
    file: Path | None = None


class ScanResult(NamedTuple):
    """How a job ended."""

    findings: list[Finding]
    """A review's open findings, or the notes that a new commit has made stale."""
    stale_count: int = 0
    """How many stale references the project has in all."""
    try_again: bool = False
    fault: str | None = None
    """What went wrong, for the log."""


# The daemon's side.


class _Child(NamedTuple):
    process: "subprocess.Popen[bytes]"
    output: IO[bytes]
    jobs: list[ScanJob]
    started: float


class Scanner:
    """Keeps the jobs that are wanted, and runs one child at a time on them. No method waits for it."""

    def __init__(self, dirs: AppDirs) -> None:
        self._dirs = dirs
        self._child: _Child | None = None
        self._due: dict[ScanJob, float] = {}
        self._last_review: dict[ScanJob, float] = {}
        self._retry_pauses: dict[ScanJob, float] = {}

    @property
    def is_running(self) -> bool:
        """Return whether there is a child whose results have yet to be collected."""
        return self._child is not None

    def request(self, job: ScanJob) -> None:
        """Have a job done by the next child, or by a later one if the file has only just been reviewed."""
        self._due[job] = self._last_review.get(job, -inf) + REVIEW_SECONDS

    def start(self, roots: Container[Path]) -> None:
        """Start a child on the jobs that are due, unless one is running. Only jobs in `roots` are kept."""
        now = time.monotonic()
        self._due = {job: due for job, due in self._due.items() if job.root in roots}
        jobs = [job for job, due in self._due.items() if due <= now]
        if self._child or not jobs:
            return
        self._child = _start_child(self._dirs, jobs)
        for job in jobs:
            del self._due[job]

    def collect(self) -> dict[ScanJob, ScanResult]:
        """Return the finished jobs, if the child has ended. Those that it did not finish are due again."""
        child = self._child
        if child is None:
            return {}
        if time.monotonic() - child.started > _STUCK_SECONDS:
            child.process.kill()
        if child.process.poll() is None:
            return {}
        self._child = None
        results = _read_results(child)
        for job in child.jobs[len(results) :]:
            self.request(job)
        finished = {}
        for job, result in zip(child.jobs, results, strict=False):
            if result.try_again:
                self._retry_later(job)
            else:
                self._note_finished(job)
                finished[job] = result
        return finished

    def close(self) -> None:
        if self._child:
            self._child.process.terminate()
            self._child.output.close()

    def _retry_later(self, job: ScanJob) -> None:
        """Put off a job for longer each time, since a project may be left half way through a rebase."""
        pause = self._retry_pauses.get(job, _FIRST_PAUSE_SECONDS)
        self._retry_pauses[job] = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        self._due.setdefault(job, time.monotonic() + pause)

    def _note_finished(self, job: ScanJob) -> None:
        self._retry_pauses.pop(job, None)
        if job.file:
            self._last_review[job] = time.monotonic()
            if job in self._due:  # The file changed while it was being reviewed.
                self.request(job)


def _start_child(dirs: AppDirs, jobs: list[ScanJob]) -> _Child:
    """Start the child. Its streams are nameless files: a pipe that filled up would block one of us."""
    output = tempfile.TemporaryFile(dir=dirs.state)  # noqa: SIM115 - It is closed when it has been read.
    with tempfile.TemporaryFile(dir=dirs.state) as job_list:
        job_list.write(json.dumps(jobs, default=str).encode())
        job_list.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "memwatchd.daemon.scanner"],
            stdin=job_list,
            stdout=output,
            stderr=subprocess.DEVNULL,
            cwd=dirs.state,
            env=os.environ | carried_variables(dirs),
            creationflags=NO_WINDOW,
        )
    return _Child(process, output, jobs, time.monotonic())


def _read_results(child: _Child) -> list[ScanResult]:
    """Return the results of a child that has ended, in the order of its jobs."""
    with child.output as output:
        output.seek(0)
        whole_lines = [line for line in output if line.endswith(b"\n")]
    results = []
    for line in whole_lines:
        findings, *other_fields = json.loads(line)
        results.append(ScanResult(load_findings(findings), *other_fields))
    if status := child.process.returncode:  # The job that it was on may have taken too much memory or time.
        results.append(ScanResult([], fault=f"its process ended with status {status}"))
    return results


# The child's side.


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)  # Repairs come first.
    dirs = find_app_dirs()
    shift_ends = time.monotonic() + _SHIFT_SECONDS
    with closing(open_database(dirs.state)) as db:
        for root, file in json.load(sys.stdin):
            findings, *other_fields = _run(dirs, db, ScanJob(Path(root), Path(file) if file else None))
            print(json.dumps([dump_findings(findings), *other_fields]), flush=True)
            if time.monotonic() > shift_ends:
                break


def _run(dirs: AppDirs, db: Database, job: ScanJob) -> ScanResult:
    try:
        listing = Listing(load_project(dirs, job.root))
        if job.file is None:
            return _scan_for_stale(dirs, db, listing)
        if job.file not in listing.files:
            return ScanResult([])
        return _review(dirs, db, listing.project, listing.files[job.file])
    except (Busy, SettingsError):
        return ScanResult([], try_again=True)
    except Exception as error:  # noqa: BLE001 - One file or project must never stop the rest.
        return ScanResult([], fault=describe_fault(error))


def _review(dirs: AppDirs, db: Database, project: Project, file: MemoryFile) -> ScanResult:
    try:
        return ScanResult(Guard(db, dirs.state, "watch").review(project, file))
    except (Refused, OSError, sqlite3.Error):  # If it lasts, the file's pass meets it too, and reports it.
        return ScanResult([], try_again=True)


def _scan_for_stale(dirs: AppDirs, db: Database, listing: Listing) -> ScanResult:
    project = listing.project
    if project.repository:
        project.repository.require_idle()  # Half way through a rebase, anything may be missing.
    scan = find_stale(db, dirs.state, listing)
    if scan.unfinished:
        return ScanResult([], try_again=True)
    return ScanResult(take_newly_stale(db, dirs.state, project, scan), stale_count=len(scan.findings))


if __name__ == "__main__":
    main()
