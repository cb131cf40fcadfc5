"""How long the page takes to open with 10,000 entries, and how long a key in its search box takes.

Times are the CPU time of Chromium's main thread. `features.py` times the writing of the page.
"""

import subprocess
import sys
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "cli" / "page"))

from chromium import launch
from rig import MEMWATCHD, project, scratch

ENTRIES = 10_000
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
    root, out = project(folder / "p", {"diary.md": "".join(diary()).encode()}), folder / "page.html"
    subprocess.run([*MEMWATCHD, "view", root, "--out", out], check=True, capture_output=True)
    time_typing(out)
