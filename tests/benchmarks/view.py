"""How long the page takes to write with 10,000 entries, and how long a key in its search box takes."""

import resource
import subprocess
import sys
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "cli" / "page"))

from chromium import launch
from rig import daemon, project, scratch

from memwatchd.base.programs import MEMWATCHD

ENTRIES, COMMITS, RUNS = 10_000, 30, 3
KEYS = "retry logic of job 4 数据库迁移"
# Half are in Chinese, a quarter hold code, and a quarter need the Markdown parser.
SHAPES = (
    "- Moved the retry logic of job {n} into `worker.py`, as the scheduler lost it on restart.\n",
    "- 第 {n} 次发布之前，先确认数据库迁移已经跑完，再切换流量。\n",
    "- **Decided** to keep report {n} weekly, since *nobody* read the daily one.\n  - Ask again in May.\n",
    "- 客户 {n} 的对账单改为每月一日生成，时区以上海为准。\n",
)


def diary():
    for n in range(ENTRIES):
        day, place = divmod(n, 8)
        if not place:
            yield f"\n## {2020 + day // 336}-{day // 28 % 12 + 1:02}-{day % 28 + 1:02}\n\n"
        yield SHAPES[n % len(SHAPES)].format(n=n)


def grown_project(root):
    """The last entries arrive one commit at a time, so that the timeline is full of diffs."""
    pieces = [piece.encode() for piece in diary()]
    project(root, {"diary.md": b"".join(pieces[:-COMMITS])})
    git = ["git", "-C", root, "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
    for piece in pieces[-COMMITS:]:
        with open(root / "memory/diary.md", "ab") as file:
            file.write(piece)
        subprocess.run([*git, "commit", "-qam", "work"], check=True)
    return root


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_writing(label, root, out):
    times = [cpu_seconds([*MEMWATCHD, "view", root, "--out", out]) for _ in range(RUNS)]
    print(f"written {label}: {median(times):.2f} s of CPU, {out.stat().st_size / 1e6:.1f} MB")


def time_typing(out):
    with launch() as browser:
        page = browser.new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy_ms():
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            metrics = session.send("Performance.getMetrics")["metrics"]
            return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        page.goto(out.as_uri())
        page.keyboard.press("/")
        print(f"opened, with {page.inner_text('#count')} entries: {busy_ms():.0f} ms of CPU")
        times = []
        for key in KEYS:
            before = busy_ms()
            page.keyboard.type(key)
            times.append(busy_ms() - before)
        print(f"a key, until drawn: median {median(times):.0f} ms of CPU, at most {max(times):.0f} ms")


with scratch() as folder:
    root, out = grown_project(folder / "project"), folder / "page.html"
    time_writing("with no daemon", root, out)
    with daemon(root):
        time_writing("with the daemon", root, out)
    time_typing(out)
