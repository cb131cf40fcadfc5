"""What the benchmarks share: throwaway projects, a real daemon, and a way to print figures.

The packages need their bytecode before anything is timed: after uv, run `python -m compileall .venv`.
"""

import compileall
import json
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path

import psutil

import memwatchd

MEMWATCHD = [sys.executable, "-m", "memwatchd"]
MARKED = b"- [auto] health check passed\n"
GBK_LINE = "- 今天修好了登录超时的问题，原因是缓存没有清理。\r\n".encode("cp936")
_TEXTS = Path(__file__).with_name("devnotes.json").read_text("utf-8")
ENGLISH = sorted(set(re.findall(r"(?<= )[a-z]{2,}(?= )", _TEXTS)))
CHINESE = sorted(set(re.findall(r"[\u4e00-\u9fff]{2}", _TEXTS)))


@contextmanager
def scratch():
    compileall.compile_dir(Path(memwatchd.__file__).parent, quiet=2)  # As `connect claude` does.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        os.environ["MEMWATCHD_HOME"] = str(folder / "state")
        os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
        os.environ["HOME"] = str(folder)  # So that no client's real settings or memory are read.
        for variable in [name for name in os.environ if name.startswith("XDG_")]:
            del os.environ[variable]
        os.environ["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={folder}/no-bus"
        yield folder


def notes(size):
    """About `size` bytes of a diary in two languages."""
    days, length = [], 0
    while length < size:
        n = len(days)
        days.append(
            f"## {2000 + n // 336}-{n // 28 % 12 + 1:02}-{n % 28 + 1:02}\n\n"
            f"- Moved the retry logic of job {n} into `worker.py`, as the scheduler lost it on restart.\n"
            f"- 第 {n} 次发布之前，先确认数据库迁移已经跑完，再切换流量。\n\n".encode()
        )
        length += len(days[-1])
    return b"".join(days)


def prose(size, seed):
    """About `size` bytes of a diary in which no two lines are alike, made of the words of devnotes.json."""
    rng, days, length = random.Random(seed), [], 0
    while length < size:
        lines = (
            gap.join(rng.choices(words, k=rng.randint(8, 20)))
            + f" (case {rng.randrange(10**6)}, {rng.choice(ENGLISH)})"
            for gap, words in rng.choices([(" ", ENGLISH), ("", CHINESE)], [2, 1], k=rng.randint(3, 9))
        )
        day = date(2026, 6, 1) - timedelta((size - length) * 3000 // max(size, 2_000_000))
        days.append((f"## {day}\n\n" + "".join(f"- {line}\n" for line in lines) + "\n").encode())
        length += len(days[-1])
    return b"".join(days)


def git(root, *arguments):
    settings = ("-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0")
    subprocess.run(["git", "-C", root, *settings, *arguments], check=True, capture_output=True)


def project(root, files):
    """A git repository with these memory files committed."""
    (root / "memory").mkdir(parents=True)
    (root / ".memwatchd.toml").write_text('codepages = ["cp936"]\n')
    for name, data in files.items():
        (root / "memory" / name).write_bytes(data)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "start"]):
        git(root, *arguments)
    return root


def family(process):
    return [process, *process.children(recursive=True)]


def cpu_seconds(process):
    """With that of its children, living or not."""
    total = 0
    for member in family(process):
        with suppress(psutil.Error):
            total += sum(member.cpu_times()[:4])
    return total


def cpu_clock(serving=None):
    """The CPU seconds of our children that have ended, and of one that is `serving`. It needs Linux."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = used.ru_utime + used.ru_stime
    if serving:
        seconds += time.clock_gettime(~serving.pid << 3 | 2)  # As clock_getcpuclockid(3) numbers it.
        seconds += sum(serving.cpu_times()[2:4])
    return seconds


def bytes_written(process):
    """What it and its children have passed to `write`, or made the system write, whichever is more."""
    counters = [member.io_counters() for member in family(process)]
    return max(sum(each.write_chars for each in counters), sum(each.write_bytes for each in counters))


def await_rest(process, seconds=1):
    spent = -1
    while (now := cpu_seconds(process)) - spent > 0.02:
        spent = now
        time.sleep(seconds)


@contextmanager
def running(command):
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    try:
        time.sleep(1)
        await_rest(process)  # Until the first pass over everything is done.
        yield process
    finally:
        process.terminate()
        process.wait()


def daemon(*roots):
    return running([*MEMWATCHD, "run", *roots])


def time_to_clean(path, line, growth):
    """Seconds from appending `line` until the file has its final size. Uses stat, which breaks no lease."""
    wanted = path.stat().st_size + growth
    start = time.perf_counter()
    with open(path, "ab") as file:
        file.write(line)
    while path.stat().st_size != wanted:
        assert time.perf_counter() - start < 60, "the daemon did not respond"
        time.sleep(0.0005)
    with open(path, "rb"):  # Waits for the hold to end.
        return time.perf_counter() - start


def hook_command(folder):
    state = folder / "state"
    return [sys.executable, "-P", "-X", "utf8", "-m", "memwatchd.hooks", state, state, "claude"]


def compare(label, folder, root, expect, before=lambda: None, **event):
    """Print the median of 60 runs of a hook, beside Python's. With `--cpu` it is CPU time."""
    clock = cpu_clock if "--cpu" in sys.argv else time.perf_counter
    ours, bare = [], []
    for number in range(60):
        payload = json.dumps({"session_id": str(number), "cwd": str(root)} | event).encode()
        before()
        start = clock()
        output = subprocess.run(hook_command(folder), input=payload, capture_output=True, check=True).stdout
        middle = clock()
        subprocess.run([sys.executable, "-c", "import json"], check=True)
        bare.append(clock() - middle)
        ours.append(middle - start)
        assert expect in output if expect else not output, output
    ours, bare = statistics.median(ours), statistics.median(bare)
    print(f"{label}: {ours * 1000:.1f} ms, {ours / bare:.2f} times {bare * 1000:.1f} ms")


def percentiles(seconds):
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return f"p50 {cuts[49] * 1000:.1f} ms, p95 {cuts[94] * 1000:.1f} ms, p99 {cuts[98] * 1000:.1f} ms"


def megabytes(process):
    return f"{process.memory_info().rss / 1e6:.1f} MB"
