"""How long the stale check takes in a repository of 5,000 files, and what it costs a repair.

The repository has 5,000 commits, and ten notes that make 1,200 references. The scan that the daemon runs is
timed once with no cache, and 20 times for each kind of commit. CPU time includes git's.
"""

import os
import shutil
import subprocess
import time

from rig import MEMWATCHD, percentiles, project, scratch, time_to_clean

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.checks.stale.scan import find_stale, has_first_scan
from memwatchd.project.listing import Listing
from memwatchd.project.project import load_project
from memwatchd.store.database import open_database

FILES, COMMITS, NOTES, ROUNDS = 5000, 5000, 10, 20


def path(n):
    return f"src/area{n % 50}/module{n}.py"


def source(n, version=0):
    methods = (
        f"    def handle_{n}_{k}(self, request_body):\n        return {version}\n\n" for k in range(70)
    )
    return f"class ServiceNumber{n}:\n{''.join(methods)}"


def note(k):
    lines = (
        f"- `ServiceNumber{n}` lives in `{path(n)}`, and uses `LibraryThing{n}`.\n"
        for n in range(k, 400, NOTES)
    )
    return f"# Area {k}\n\n{''.join(lines)}".encode()


def git(root, *arguments, stdin=None):
    command = [
        "git",
        "-C",
        root,
        "-c",
        "user.name=bench",
        "-c",
        "user.email=bench@localhost",
        "-c",
        "gc.auto=0",
    ]
    subprocess.run([*command, *arguments], input=stdin, check=True, capture_output=True)


def add_history(root):
    """One commit with every file and every note, then many that change one file each."""

    def commit(files, first=False):
        head = f"commit refs/heads/long\ncommitter b <b@localhost> {int(time.time())} +0000\ndata 0\n"
        changes = (f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items())
        return head + "from HEAD\n" * first + "".join(changes)

    files = {path(n): source(n) for n in range(FILES)} | {
        f"memory/area{k}.md": note(k).decode() for k in range(NOTES)
    }
    stream = [
        commit(files, first=True),
        *(commit({path(n % FILES): source(n % FILES, 1)}) for n in range(COMMITS)),
    ]
    git(root, "fast-import", stdin="".join(stream).encode())
    git(root, "checkout", "long")


def measure(root):
    """Seconds by the clock, seconds of CPU with git's, and the number of findings."""
    listing, clock, cpu = Listing(load_project(dirs, root)), time.perf_counter(), cpu_time()
    scan = find_stale(db, dirs.state, listing)
    assert not scan.unfinished
    return time.perf_counter() - clock, cpu_time() - cpu, len(scan.findings)


def cpu_time():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def edit_code(root, n):
    (root / path(1000 + n)).write_text(source(1000 + n, 2))


def edit_note(root, n):
    with open(root / "memory/area0.md", "a") as file:
        file.write(f"- `AnotherLibrary{n}` is configured in `{path(2000 + n)}`.\n")


def move_file(root, n):
    (root / path(n)).rename(root / f"src/moved{n}.py")


def remove_class(root, n):
    (root / path(100 + n)).write_text("")


def repairs(root, while_true):
    seconds = []
    while while_true(seconds):
        seconds.append(time_to_clean(root / "memory/diary.md", b"- [auto] tick\n", 0))
        time.sleep(0.05)
    return percentiles(seconds)


with scratch() as folder:
    root = project(folder / "large", {"diary.md": b"# Diary\n\n"})
    add_history(root)
    dirs = find_app_dirs()
    db = open_database(dirs.state)
    print("Cold: {:.2f} s, {:.2f} s of CPU, {} findings".format(*measure(root)))
    for change in (edit_code, edit_note, move_file, remove_class):
        results = []
        for n in range(ROUNDS):
            change(root, n)
            git(root, "add", "--all")
            git(root, "commit", "-m", "change")
            results.append(measure(root))
        clock, cpu, found = zip(*results, strict=True)
        mean = f"mean CPU {sum(cpu) / ROUNDS * 1000:.0f} ms"
        print(f"{change.__name__}: {percentiles(clock)}; {mean}; {found[-1]} findings")

    shutil.rmtree(dirs.state / "stale")
    with subprocess.Popen([*MEMWATCHD, "run", root], stdout=subprocess.DEVNULL) as daemon:
        try:
            while not (dirs.state / "stale").exists():
                time.sleep(0.01)
            print(
                "Repairs during a cold scan:", repairs(root, lambda _: not has_first_scan(dirs.state, root))
            )
            print("Repairs after it:", repairs(root, lambda seconds: len(seconds) < 50))
        finally:
            daemon.terminate()
