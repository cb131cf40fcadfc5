"""File events and polling, when the system or watchdog lets them down."""

import errno
import os
import queue
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import Sandbox, linux_only, wait_for
from watchdog import events
from watchdog.observers.api import BaseObserver

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.daemon import roster, watcher
from memwatchd.daemon.roster import Roster
from memwatchd.daemon.watcher import Watch, Watcher
from memwatchd.project import folders

# With no polling to speak of, only an event can lead to a repair.
EVENTS_ONLY = (
    "from memwatchd import cli; from memwatchd.daemon import worker; worker.POLL_SECONDS = 9999; cli.main()"
)


@pytest.fixture
def deep(box):
    """Makes a folder too deep for a recursive walk, which pytest could not delete either."""
    top = box.memory / "d"
    yield lambda under=top: subprocess.run(["mkdir", "-p", str(under) + "/d" * 1100], check=True)
    subprocess.run(["rm", "-rf", box.memory], check=True)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(watcher, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def watching():
    seen = []
    with closing(Watcher(seen.append, lambda _: None)) as watching:
        watching.seen = seen
        yield watching


def repairs(box, name):
    box.append(name, f"[auto] in {name}\n")
    wait_for(lambda: f"[auto] in {name}" in box.logged())


@linux_only
@pytest.mark.parametrize("when", ["before the start", "while running"])
def test_a_very_deep_folder_ends_no_events(box, deep, tmp_path, when):
    other = Sandbox(tmp_path.resolve() / "other")
    other.write("a.md", "mine\n")
    box.write("a.md", "mine\n")
    if when == "before the start":
        deep()
    command = [sys.executable, "-c", EVENTS_ONLY, "run", box.root, other.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as daemon:
        try:
            repairs(box, "a.md")
            deep()
            wait_for(lambda: "folders deep" in box.cli("status", expect=None))
            repairs(box, "d/d/b.md")
            repairs(other, "c.md")
            assert "polling" not in box.cli("status", expect=None)
        finally:
            daemon.terminate()
        assert "Traceback" not in daemon.stdout.read()


@linux_only
def test_all_projects_share_one_inotify_instance(start, tmp_path):
    boxes = [Sandbox(tmp_path.resolve() / f"p{number}") for number in range(10)]
    for box in boxes:
        box.write("topics/a.md", "mine\n")
    daemon = start(*(box.root for box in boxes))
    repairs(boxes[-1], "topics/a.md")
    targets = [os.path.realpath(link) for link in Path(f"/proc/{daemon.process.pid}/fd").iterdir()]
    assert sum(target.endswith("anon_inode:inotify") for target in targets) == 1


@linux_only
@pytest.mark.parametrize(
    ("call", "number", "limit"),
    [
        ("inotify_init", errno.EMFILE, "max_user_instances"),
        ("inotify_add_watch", errno.ENOSPC, "max_user_watches"),
    ],
)
def test_at_the_systems_limit_the_poll_guards_and_the_person_is_told_once(
    box, desktop, tmp_path, call, number, limit
):
    desktop.start_server()
    other = Sandbox(tmp_path.resolve() / "other")
    for project in (box, other):
        project.write("a.md", "mine\n")
    exhausted = f"""
import ctypes
from watchdog.observers import inotify_c
from memwatchd import cli
from memwatchd.daemon import worker

def refuse(*arguments):
    ctypes.set_errno({number})
    return -1

inotify_c.{call} = refuse
worker.POLL_SECONDS = 0.5
cli.main()
"""
    command = [sys.executable, "-c", exhausted, "run", box.root, other.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as daemon:
        try:
            assert limit in desktop.await_text("memory is guarded by polling")
            repairs(other, "a.md")
            assert "by polling" in box.cli("status", expect=None)
        finally:
            daemon.terminate()
        assert daemon.stdout.read().count(limit) == 1


def test_of_too_many_folders_the_deepest_are_polled(box, watching, monkeypatch):
    monkeypatch.setattr(watcher, "_MAX_WATCHES", 2)
    deepest = Watch.of(box.write("topics/a.md", "mine\n").parent)
    others = [Watch.of(box.memory), Watch.of(box.root)]
    watching.watch([deepest, *others])
    assert watching.covers(others)
    assert watching.refusal(others) is None
    assert watching.refusal([deepest]) == "there are more than 2 folders"


@linux_only
def test_a_folder_that_is_made_anew_is_watched_anew(tmp_path):
    folder, seen, ended = tmp_path.resolve() / "notes", [], []
    wanted = [Watch(folder, False, 1)]
    with closing(Watcher(seen.append, ended.append)) as watching:
        for name in ("a.md", "b.md"):
            folder.mkdir(exist_ok=True)
            wait_for(lambda: watching.watch(wanted))
            (path := folder / name).touch()
            wait_for(lambda path=path: path in seen)
            path.unlink()
            folder.rmdir()
            wait_for(lambda: folder in ended)


def test_events_come_again_after_a_thread_of_watchdog_crashes(box, watching, monkeypatch):
    wanted = [Watch(box.memory, False, 1)]
    watching.watch(wanted)
    with monkeypatch.context() as patch:
        patch.setattr(watching, "dispatch", lambda _: 1 / 0)
        box.write("a.md", "one\n")
        wait_for(lambda: watching.watch(wanted))
    path = box.write("b.md", "two\n")
    wait_for(lambda: path in watching.seen)
    assert watching.covers(wanted)


def test_the_crash_of_another_thread_is_passed_on(monkeypatch):
    crashes = []
    monkeypatch.setattr(threading, "excepthook", crashes.append)
    with closing(Watcher(print, print)):
        thread = threading.Thread(target=lambda: 1 / 0)
        thread.start()
        thread.join()
    assert [crash.exc_type for crash in crashes] == [ZeroDivisionError]


@pytest.mark.parametrize("fault", ["cannot be opened", "is reported as deleted"])
def test_a_folder_that_keeps_failing_is_polled_and_tried_less_often(box, watching, clock, monkeypatch, fault):
    good, bad = Watch(box.root, False, 1), Watch(box.memory, False, 2)
    attempts, schedule = [], BaseObserver.schedule

    def failing(observer, handler, path, **options):
        if Path(path) == bad.folder:
            attempts.append(clock.now)
            if fault == "cannot be opened":
                raise queue.Empty
            handler.dispatch(events.DirDeletedEvent(path))
        return schedule(observer, handler, path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(BaseObserver, "schedule", failing)
        for clock.now in range(0, 400, 4):
            watching.watch([good, bad])
    assert 3 < len(attempts) < 10
    assert (watching.covers([good]), watching.covers([bad])) == (True, False)
    clock.now += 600
    watching.watch([good, bad])
    assert watching.covers([bad])


def test_new_files_are_found_where_a_folders_stat_never_changes(box, monkeypatch):
    real = folders.signature
    for module in (folders, roster, watcher):
        monkeypatch.setattr(module, "signature", lambda p: (1, 0, 0, 0) if os.path.isdir(p) else real(p))
    box.write("a.md", "mine\n")
    projects = Roster(find_app_dirs())
    projects.refresh([box.root])

    with_event = box.write("b.md", "mine\n")
    assert not projects.refresh([box.root])
    projects.suspect(box.memory)
    assert projects.refresh([box.root])
    assert with_event in projects.trees[box.root].files

    without_event = box.write("new/c.md", "mine\n")
    projects.suspect_all()
    assert projects.refresh([box.root])
    assert without_event in projects.trees[box.root].files
    projects.suspect_all()
    assert not projects.refresh([box.root])
