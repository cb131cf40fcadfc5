"""From an append to a clean file, beside a bare watchdog callback with one synced rewrite.

The baseline has no journal, audit log, git or Markdown. Each line is appended once the work on the last one
has ended. The CPU time includes that work, such as the checks that follow a repair.
"""

import sys
import time
from statistics import median

from rig import (
    GBK_LINE,
    MARKED,
    bytes_written,
    cpu_clock,
    daemon,
    notes,
    percentiles,
    project,
    running,
    scratch,
    time_to_clean,
)

BARE = """
import os, sys, time
from watchdog.events import FileModifiedEvent, FileSystemEventHandler
from watchdog.observers import Observer

class Handler(FileSystemEventHandler):
    def on_modified(self, event):
        with open(event.src_path, "r+b") as file:
            kept, marker, _ = file.read().rpartition(b"- [auto]")
            if marker:
                file.seek(0), file.write(kept), file.flush(), os.fsync(file.fileno()), file.truncate()

observer = Observer()
observer.schedule(Handler(), sys.argv[1], event_filter=[FileModifiedEvent])
observer.start()
observer.join()
"""


def await_sleep(process):
    """Wait until it has used next to no CPU for 20 ms."""
    while True:
        spent = cpu_clock(process)
        time.sleep(0.02)
        if cpu_clock(process) - spent < 0.001:
            return


def sample(process, path, line, growth, count):
    """Returns the times, and the CPU time and the bytes written for each line."""
    seconds, spent, written = [], cpu_clock(process), bytes_written(process)
    for _ in range(count):
        seconds.append(time_to_clean(path, line, growth))
        await_sleep(process)
    return seconds, (cpu_clock(process) - spent) / count, (bytes_written(process) - written) / count


for label, size, log_size, count in [
    ("100 KB", 100_000, 0, 100),
    ("100 KB, 50 MB audit log", 100_000, 50_000_000, 100),
    ("1 MB", 1_000_000, 0, 50),
    ("10 MB", 10_000_000, 0, 10),
]:
    with scratch() as folder:
        root = project(folder / "p", {"diary.md": notes(size)})
        diary = root / "memory/diary.md"
        with running([sys.executable, "-c", BARE, root / "memory"]) as bare:
            baseline, _, _ = sample(bare, diary, MARKED, 0, count)
        print(f"{label}, bare watchdog: {percentiles(baseline)}")
        (root / "memory/audit-log.md").write_bytes(notes(log_size))
        with daemon(root) as process:
            for name, line, growth in [
                ("marked", MARKED, 0),
                ("GBK", GBK_LINE, len(GBK_LINE.decode("cp936").encode())),
            ]:
                seconds, spent, written = sample(process, diary, line, growth, count)
                ratio = median(seconds) / median(baseline)
                cost = f"{spent * 1000:.0f} ms of CPU and {written / 1e6:.2f} MB written"
                print(f"{label}, {name}: {percentiles(seconds)}; {ratio:.1f}x; {cost}", flush=True)
