"""The daemon with large files, many files and many projects. Name some of the cases to run only those."""

import os
import random
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from statistics import median

import psutil
from rig import (
    MARKED,
    MEMWATCHD,
    await_rest,
    bytes_written,
    cpu_seconds,
    daemon,
    family,
    megabytes,
    notes,
    project,
    prose,
    scratch,
    time_to_clean,
)


@contextmanager
def peak_memory(process):
    """Yields a list, to which the most that the process and its children held at once is added, in MB."""
    peak, done = [0], threading.Event()

    def sample():
        while not done.wait(0.02):
            with suppress(psutil.Error):
                peak[0] = max(peak[0], sum(member.memory_info().rss for member in family(process)) / 1e6)

    (thread := threading.Thread(target=sample)).start()
    yield peak
    done.set()
    thread.join()


def command(root, *arguments):
    """Its CPU seconds, and its peak memory in MB."""
    child = subprocess.Popen([*MEMWATCHD, *arguments], cwd=root, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) < 2
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3


def replaced(folder):
    root = project(folder / "p", {"diary.md": prose(2_000_000, seed=1)})
    other, new = project(folder / "other", {"diary.md": notes(5000)}), prose(2_000_000, seed=2)
    with daemon(root, other) as process, peak_memory(process) as peak:
        spent, waits = [cpu_seconds(process)], []
        (root / "memory/diary.md").write_bytes(new)
        while len(spent) < 8 or spent[-1] - spent[-7] > 0.2:
            time.sleep(0.5)
            waits.append(time_to_clean(other / "memory/diary.md", MARKED, 0))
            spent.append(cpu_seconds(process))
    print(f"2 MB replaced whole: {spent[-1] - spent[0]:.1f} s of CPU; {peak[0]:.0f} MB at most")
    print(f"    another project's repairs meanwhile: {max(waits) * 1000:.0f} ms at worst")
    (root / "memory/diary.md").write_bytes(prose(2_000_000, seed=3))
    time.sleep(2)
    print("    by `fix`: {:.1f} s of CPU; {:.0f} MB".format(*command(root, "fix")))


def logging(folder):
    """A script that adds five lines a second, none of them marked."""
    root = project(folder / "p", {"diary.md": prose(1_000_000, seed=1)})
    with daemon(root) as process:
        spent, written = cpu_seconds(process), bytes_written(process)
        for number in range(150):
            with open(root / "memory/diary.md", "a") as file:
                file.write(f"10:00:{number % 60:02} heartbeat {number} ok\n")
            time.sleep(0.2)
        spent, written = cpu_seconds(process) - spent, bytes_written(process) - written
    print(f"150 lines logged to 1 MB: {spent / 0.15:.0f} ms of CPU and {written / 150e6:.2f} MB a line")


def deleted(folder):
    for count in (500, 2000):
        days = {f"{date(2015, 1, 1) + timedelta(n)}.md": prose(1000, seed=n) for n in range(count)}
        root = project(folder / str(count), days)
        with daemon(root) as process:
            spent, names = cpu_seconds(process), iter(days)
            (root / "memory/archive").mkdir()
            for gone, archived in zip(names, names, strict=True):
                (root / "memory" / gone).unlink()
                (root / "memory" / archived).rename(root / "memory/archive" / archived)
            await_rest(process, 3)
            print(f"{count} dated files deleted or archived: {cpu_seconds(process) - spent:.1f} s of CPU")


def undone(folder):
    """Every other line is moved, and then every line that stayed is edited, so that no neighbour is left."""
    for count in (5000, 20_000):
        words = random.Random(count)
        lines = [f"- note {words.randbytes(20).hex()}\n- [auto] job {n}\n" for n in range(count)]
        root = project(folder / f"u{count}", {"diary.md": "".join(lines).encode()})
        diary, seconds = root / "memory/diary.md", []
        for edit in (bytes, bytes.upper):
            os.environ["MEMWATCHD_HOME"] = str(folder / f"state{count}{len(seconds)}")
            diary.write_text("".join(lines))
            command(root, "fix")
            diary.write_bytes(edit(diary.read_bytes()))
            seconds.append(command(root, "undo")[0] + command(root, "check")[0])
            assert diary.read_bytes().count(b"[auto]") == count
        print(f"Undoing {count:,} moves, then `check`: {seconds[0]:.1f} s; after an edit {seconds[1]:.1f} s")


def threads(folder):
    roots = [folder / f"t{number}" for number in range(50)]
    for root in roots:
        (root / "memory").mkdir(parents=True)
        (root / "memory/HANDOFF.md").write_bytes(notes(2000))
    for count in (4, 50):
        with daemon(*roots[:count]) as process:
            seconds = median(time_to_clean(roots[0] / "memory/HANDOFF.md", MARKED, 0) for _ in range(9))
            print(f"{count} projects: {process.num_threads()} threads; a repair in {seconds * 1000:.0f} ms")


def idle(folder):
    """A minute in which nothing happens in 50 git projects."""
    files = dict.fromkeys(["HANDOFF.md", "mistakes.md", "MEMORY.md", "diary.md"], notes(20_000))
    roots = [project(folder / str(number), files) for number in range(50)]
    with daemon(*roots) as process:
        time.sleep(10)
        spent = cpu_seconds(process)
        time.sleep(60)
        print(f"50 projects, idle: {(cpu_seconds(process) - spent) / 60:.2%} of a core; {megabytes(process)}")
        with open(roots[0] / "memory/diary.md", "ab") as file:  # Close calls, which load the models.
            file.write(b"- voil\x85\n" + "- café déjà fermé\n".encode().decode("cp1252").encode())
        time.sleep(5)
        assert any("chardet" in area.path for area in process.memory_maps())
        print(f"    after a close call and mojibake: {megabytes(process)}")


def endurance(folder):
    """Memory and state over 10,000 separate moves from a 1 MB file. It takes several minutes."""
    root = project(folder / "p", {"diary.md": notes(1_000_000)})
    with daemon(root) as process:
        for number in range(1, 10_001):
            time_to_clean(root / "memory/diary.md", b"- [auto] health check %d passed\n" % number, 0)
            if number in (100, 1000, 10_000):
                state = sum(path.stat().st_size for path in (folder / "state").iterdir())
                print(f"{number:,} moves: {megabytes(process)}; {state / 1e6:.1f} MB of state", flush=True)


for case in (replaced, logging, deleted, undone, threads, idle, endurance):
    if case.__name__ in sys.argv or len(sys.argv) == 1:
        with scratch() as scratch_folder:
            case(scratch_folder)
