"""Start the daemon's parts, watch over them, and stop them in order."""

import os
import signal
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from memwatchd import __version__
from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.daemon_status import stop_requested
from memwatchd.daemon.announcer import Announcer, log, start_log
from memwatchd.daemon.schedule import Schedule
from memwatchd.daemon.worker import Worker

_HUNG_SECONDS = 120


def run(dirs: AppDirs, roots: list[Path]) -> None:
    """Guard `roots`, or else the registered projects, until SIGTERM, Ctrl-C or `service stop`."""
    signals: SimpleQueue[int] = SimpleQueue()  # Unlike an Event, safe to use from a signal handler.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.put(received))
    start_log(dirs)
    log("INFO", f"memwatchd {__version__} started")
    announcer = Announcer()
    worker = Worker(dirs, roots, announcer)
    thread = threading.Thread(target=worker.run, name="worker", daemon=True)
    thread.start()
    schedule = Schedule()
    worker.add_periodic_jobs(schedule)
    schedule.start()

    was_asked = _wait_for_stop(dirs, signals, worker, schedule)

    schedule.close()
    worker.agenda.close()
    thread.join(timeout=10 if was_asked else 0)  # If it is stuck in a change, the journal has that covered.
    announcer.close()
    log("INFO", "stopped")
    if not was_asked:
        os._exit(1)  # A thread that hangs would hang the interpreter's exit too.


def _wait_for_stop(dirs: AppDirs, signals: SimpleQueue[int], worker: Worker, schedule: Schedule) -> bool:
    """Return True once a stop is asked for, or False if the worker hangs.

    This is the main thread, which checks what the schedule and the worker cannot check for themselves.
    """
    tasks_done = 0
    # Counting waits, rather than reading a clock, leaves out the time that the machine slept.
    silent_seconds = 0
    while silent_seconds < _HUNG_SECONDS:
        with suppress(Empty):
            signals.get(timeout=1)
            return True
        if stop_requested(dirs):
            return True
        schedule.follow_clock()
        silent_seconds += 1
        if worker.tasks_done > tasks_done:
            tasks_done = worker.tasks_done
            silent_seconds = 0
    log(
        "ERROR", f"the worker has done nothing for {_HUNG_SECONDS} s; exiting so that the service restarts it"
    )
    return False
