"""Start the daemon's parts, and stop them in order."""

import signal
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from memwatchd import __version__
from memwatchd.daemon.announcer import Announcer, log, start_log
from memwatchd.daemon.commit_watch import CommitWatch
from memwatchd.daemon.worker import Worker
from memwatchd.history.database import open_database
from memwatchd.project.places import Places

_POLL_SECONDS = 3
_PRUNE_SECONDS = 3600


def run(places: Places, roots: list[Path]) -> None:
    """Guard `roots`, or else the registered projects, until SIGTERM or Ctrl-C."""
    stops: SimpleQueue[int] = SimpleQueue()  # Unlike an Event, safe to use from a signal handler.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: stops.put(received))
    start_log(places)
    log("INFO", f"memwatchd {__version__} started")
    announcer = Announcer()
    worker = Worker(places, roots, announcer)
    commits = CommitWatch(open_database(places.state), worker.roster, announcer)

    # Short intervals and no grace limit, because the scheduler is not told when the machine wakes.
    scheduler = BackgroundScheduler(
        timezone="UTC",
        executors={"default": ThreadPoolExecutor(2)},
        job_defaults={"misfire_grace_time": None, "coalesce": True},
    )
    scheduler.add_job(commits.look, "interval", seconds=_POLL_SECONDS)
    scheduler.add_job(worker.agenda.add, "interval", ["survey"], seconds=_POLL_SECONDS)
    scheduler.add_job(worker.agenda.add, "interval", ["prune"], seconds=_PRUNE_SECONDS)
    worker.agenda.add("prune", delay=_POLL_SECONDS)
    thread = threading.Thread(target=worker.run, name="worker", daemon=True)
    thread.start()
    scheduler.start()

    while thread.is_alive():
        with suppress(Empty):  # Windows delivers Ctrl-C only between waits.
            stops.get(timeout=1)
            break
    scheduler.shutdown(wait=False)
    worker.agenda.close()
    thread.join(timeout=10)  # If it is stuck in a change, the journal has that covered.
    announcer.close()
    log("INFO", "stopped")
