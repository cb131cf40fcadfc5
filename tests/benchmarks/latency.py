"""From an append to a clean file, beside a bare watchdog callback with one synced rewrite."""

import sys
import time

from rig import GBK_LINE, daemon, notes, percentiles, project, running, scratch, time_to_clean

MARKED = b"- [auto] health check passed\n"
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


def sample(path, line, growth, count):
    seconds = []
    for _ in range(count):
        seconds.append(time_to_clean(path, line, growth))
        time.sleep(0.02 + seconds[-1])
    return percentiles(seconds)


for label, size, log_size, count in [
    ("100 KB", 100_000, 0, 200),
    ("100 KB, 50 MB audit log", 100_000, 50_000_000, 200),
    ("1 MB", 1_000_000, 0, 50),
    ("10 MB", 10_000_000, 0, 10),
]:
    with scratch() as folder:
        root = project(folder / "p", {"diary.md": notes(size)})
        diary = root / "memory/diary.md"
        (root / "memory/audit-log.md").write_bytes(notes(log_size))
        with daemon(root):
            print(f"{label}, marked line: {sample(diary, MARKED, 0, count)}")
            print(
                f"{label}, GBK line: {sample(diary, GBK_LINE, len(GBK_LINE.decode('cp936').encode()), count)}"
            )
        if not log_size:
            with running([sys.executable, "-c", BARE, root / "memory"]):
                print(f"{label}, bare watchdog: {sample(diary, MARKED, 0, count)}")
