"""When things happen: the agenda that the worker takes its tasks from, and the jobs that add to it."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from heapq import heappop, heappush
from itertools import count
from math import inf
from pathlib import Path

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

Task = Path | Callable[[], None]
"""A file that is due a pass, or a function for the worker to call."""


class Agenda:
    """A queue of tasks, in the order in which they come due. Any thread may add to it.

    A task is listed once however often it is added, so a burst of writes costs one pass. Setting the
    system's clock does not affect it.
    """

    def __init__(self) -> None:
        self._due: dict[Task, float] = {}
        self._heap: list[tuple[float, int, Task]] = []
        """The entries of `_due`, and earlier ones that no longer hold."""
        self._order = count()
        self._changed = threading.Condition()
        self._closed = False

    def add(self, task: Task, delay: float = 0) -> None:
        """List a task to be done after `delay` seconds, unless it is listed for sooner."""
        self._add(task, time.monotonic() + max(delay, 0))

    def add_first(self, task: Task) -> None:
        """List a task ahead of those that are waiting."""
        self._add(task, -inf)

    def take(self) -> Task | None:
        """Wait for the task that has been due longest. Returns None once the agenda is closed."""
        with self._changed:
            while not self._closed:
                if not self._heap:
                    self._changed.wait()
                    continue
                due, _order, task = self._heap[0]
                remaining = due - time.monotonic()
                if remaining > 0:
                    self._changed.wait(remaining)
                    continue
                heappop(self._heap)
                if self._due.get(task) == due:
                    del self._due[task]
                    return task
            return None

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _add(self, task: Task, due: float) -> None:
        with self._changed:
            if due < self._due.get(task, inf):
                self._due[task] = due
                heappush(self._heap, (due, next(self._order), task))
                self._changed.notify()


class Schedule:
    """Runs the periodic jobs, through APScheduler. A job does nothing but add a task to the agenda."""

    def __init__(self) -> None:
        self._scheduler = BackgroundScheduler(
            timezone=UTC,  # Otherwise it looks up the local zone, and fails on one that has no name.
            executors={"default": DebugExecutor()},  # It runs a job on the scheduler's thread, with no pool.
            job_defaults={"misfire_grace_time": None},  # However late a job is, it runs.
        )

    def every(self, seconds: float, add: Callable[[Task], None], task: Task) -> None:
        """Have `add(task)` called at this interval."""
        self._scheduler.add_job(add, _AfterPause(timedelta(seconds=seconds)), args=[task])

    def start(self) -> None:
        self._scheduler.start()

    def follow_clock(self) -> None:
        """Run now each job that a jump of the clock has put more than its interval away, either way.

        APScheduler goes by the wall clock, so after the clock is set back it would wait for it to catch
        up. No job could notice that, so another thread must call this regularly.
        """
        for job in self._scheduler.get_jobs():
            next_run = job.next_run_time  # First, because the scheduler may be about to move it on.
            now = datetime.now(UTC)
            if abs(next_run - now) > job.trigger.interval:
                job.modify(next_run_time=now)

    def close(self) -> None:
        self._scheduler.shutdown()


class _AfterPause(BaseTrigger):  # type: ignore[misc]  # APScheduler has no annotations.
    """A trigger that fires one interval after its job last ran.

    APScheduler's own counts from when the job should have run, and so lists every run that was missed:
    millions of them, when a clock that started in the wrong year is set.
    """

    def __init__(self, interval: timedelta) -> None:
        self.interval = interval

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.interval
