"""Every feature through each interface, as a multiple of `python -c "import json"`, on three sizes of memory.

--project DIR   time a copy of a real project in their place
--size NAME     only this size
--only TEXT     only the rows that hold this text
"""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from hooks import hook_command
from recall import DATA, OURS, fill_index, server
from rig import MEMWATCHD, await_rest, daemon, project, prose, scratch, time_to_clean

from memwatchd.merge.driver import CLEAN

ROUNDS = 7
SIZES = {"small": (6_000, 2), "usual": (100_000, 20), "10 times that": (1_000_000, 200)}
NUMBERS = itertools.count()
QUERIES = itertools.cycle(query["text"] for query in DATA["queries"])


def generated(root, size, days):
    shares = {"HANDOFF.md": 0.03, "MEMORY.md": 0.07, "mistakes.md": 0.15, "notes.md": 0.15, "diary.md": 0.4}
    files = {name: prose(int(size * share), seed=name) for name, share in shares.items()}
    files["MEMORY.md"] += b"- The entry point is `src/app.py`.\n- Never run: `git tag`\n"
    files |= {f"{date(2026, 6, 1) - timedelta(n)}.md": prose(size // 5 // days, seed=n) for n in range(days)}
    return project(root, files)


def run(command, root, stdin=b"", statuses=(0,)):
    done = subprocess.run(command, cwd=root, input=stdin, capture_output=True, check=False)
    assert done.returncode in statuses, (command, done.stderr)
    assert b"Traceback" not in done.stderr
    return done.stdout.decode()


def new_note():
    return f"Job {next(NUMBERS)} must wait for the queue to drain."


def commands(root):
    def cli(*arguments):
        finds = arguments[0] in ("status", "check", "fix", "doctor")
        return run([*MEMWATCHD, *arguments], root, statuses=(0, 1) if finds else (0,))

    def stored():
        return json.loads(cli("remember", "--json", new_note()))["id"]

    for line in (
        "--help",
        "status",
        "check",
        "context",
        "fix",
        "history",
        "export",
        "prune --dry-run",
        "doctor",
    ):
        yield line, lambda _, line=line: cli(*line.split()), None
    yield "view", lambda _: cli("view", "--out", root.parent / "page.html"), None
    yield "recall", lambda _: cli("recall", next(QUERIES)), None
    yield "remember", lambda _: cli("remember", new_note()), None
    yield "forget", lambda identity: cli("forget", identity), stored
    yield "undo", lambda _: cli("undo"), stored


def hooks(folder, root, notes):
    def hook(event, **fields):
        payload = {"hook_event_name": event, "session_id": str(next(NUMBERS)), "cwd": str(root), **fields}
        return run(hook_command(folder), root, json.dumps(payload).encode())

    def edit():
        with open(notes, "a") as file:
            file.write(f"- {new_note()}\n")
        time.sleep(0.2)

    def tool(name, **arguments):
        return lambda _: hook("PreToolUse", tool_name=name, tool_input=arguments)

    yield "briefing", lambda _: hook("SessionStart"), None
    yield "briefing, after an edit", lambda _: hook("SessionStart"), edit
    yield "prompt", lambda _: hook("UserPromptSubmit", prompt=next(QUERIES)), None
    yield "gate", tool("Edit", file_path="a.py"), None
    yield "rules", tool("Bash", command="git tag v1"), None
    yield "rules, after an edit", tool("Bash", command="git tag v1"), edit
    yield "before a read", tool("Read", file_path=str(notes)), None


def tools(call):
    def stored():
        return call("remember", text=new_note()).split("#")[1][:6]

    yield "recall", lambda _: call("recall", query=next(QUERIES)), None
    yield "remember", lambda _: stored(), None
    yield "forget", lambda identity: call("forget", id=identity), stored
    yield "briefing", lambda _: call("briefing"), None


def merging(folder, root, notes):
    def versions():
        for name in ("base", "ours", "theirs"):
            (folder / name).write_bytes(notes.read_bytes() + f"- {new_note()}\n".encode() * (name != "base"))

    sides = [folder / name for name in ("base", "ours", "theirs")]
    driver = [sys.executable, "-P", "-m", "memwatchd.merge", *sides, "7", notes.relative_to(root), *sides]
    yield "two appends", lambda _: run(driver, root, statuses=(CLEAN,)), versions


def measure(folder, root, only):
    run([*MEMWATCHD, "init", "--no-templates"], root)
    fill_index(root)
    files = json.loads(run([*MEMWATCHD, "status", "--json"], root, statuses=(0, 1)).splitlines()[-1])["roles"]
    moving = (name for role in ("diary", "facts", "handoff") for name in files.get(role, ()))
    notes = max((root / name for name in moving), key=lambda path: path.stat().st_size)
    with daemon() as process, server(OURS, root) as (call, _, _):
        call("recall", query="warm up")
        run([*MEMWATCHD, "recall", "warm up"], root)
        await_rest(process)
        interfaces = {
            "command": commands(root),
            "hook": hooks(folder, root, notes),
            "MCP": tools(call),
            "daemon": [("a marked line", lambda _: time_to_clean(notes, b"- [auto] ok\n", 0), None)],
            "merge driver": merging(folder, root, notes),
        }
        for interface, rows in interfaces.items():
            for name, action, prepare in rows:
                if only in (label := f"{interface} | {name}"):
                    yield label, ratio(action, prepare, root)


def ratio(action, prepare, root):
    ours, bare = [], []
    for _ in range(ROUNDS):
        prepared, start = prepare and prepare(), time.perf_counter()
        action(prepared)
        ours.append(time.perf_counter() - start)
        time.sleep(0.05)
        start = time.perf_counter()
        run([sys.executable, "-c", "import json"], root)
        bare.append(time.perf_counter() - start)
    return median(ours) / median(bare)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--project", type=Path, action="append")
    parser.add_argument("--only", default="")
    parser.add_argument("--size", choices=SIZES, action="append")
    options, table = parser.parse_args(), {}
    for column in (columns := options.project or options.size or SIZES):
        with scratch() as folder:
            if options.project:
                root = shutil.copytree(column, folder / "p", symlinks=True)
            else:
                root = generated(folder / "p", *SIZES[column])
            for label, figure in measure(folder, root, options.only):
                table.setdefault(label, []).append(f"{figure:.1f}")
                print(f"{column}: {label}: {figure:.1f}", file=sys.stderr)
    print("| Interface | Feature |", " | ".join(map(str, columns)), "|")
    for label, figures in table.items():
        print(f"| {label} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
