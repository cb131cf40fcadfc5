"""Search over real MCP: start-up, latency, memory and quality, and recall that nobody asked for.

--peer COMMAND   also measure mcp-memory-service, started by this shell command
--others FILE    lines of unrelated text, to measure unprompted recall in a large memory
--prompts FILE   a JSON list of unrelated prompts, in place of those in prompts.json
"""

import argparse
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from hooks import compare, hook_command
from rig import MEMWATCHD, daemon, megabytes, percentiles, project, scratch

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.index import index_path

DATA = json.loads(Path(__file__).with_name("devnotes.json").read_bytes())
PROMPTS = json.loads(Path(__file__).with_name("prompts.json").read_bytes())
NOTES = [note["text"] for note in DATA["notes"]]
TEXT_OF = {note["id"]: note["text"] for note in DATA["notes"]}
OURS = [*MEMWATCHD, "mcp"]
EMPTY = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"]


@contextmanager
def server(command, root):
    """Yields a function that calls a tool, the seconds until `initialize` was answered, and the process."""
    start, pipe = time.perf_counter(), subprocess.PIPE
    with psutil.Popen(command, cwd=root, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:

        def send(method, params, **number):
            process.stdin.write(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | number).encode()
            )
            process.stdin.write(b"\n")
            process.stdin.flush()
            while number:
                line = process.stdout.readline()
                if not line or (line.startswith(b"{") and "id" in json.loads(line)):
                    return json.loads(line)["result"]
            return None

        def call(name, **arguments):
            return send("tools/call", {"name": name, "arguments": arguments}, id=1)["content"][0]["text"]

        client = {"name": "benchmark", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=0)
        ready = time.perf_counter() - start
        send("notifications/initialized", {})
        call.schemas = len(json.dumps(send("tools/list", {}, id=1)))
        yield call, ready, process


def indexed(root, texts):
    days = (
        f"## 2026-03-{at // 10 % 28 + 1:02}\n\n" * (at % 10 == 0) + f"- {text}\n"
        for at, text in enumerate(texts)
    )
    project(root, {"diary.md": "".join(days).encode()})
    subprocess.run([*MEMWATCHD, "init"], cwd=root, check=True, capture_output=True)
    return root


def quality(label, search, process):
    search("warm up")
    ranks, seconds = [], []
    for query in DATA["queries"]:
        start = time.perf_counter()
        reply = search(query["text"])
        seconds.append(time.perf_counter() - start)
        found = sorted((text for text in NOTES if text in reply), key=reply.index)
        ranks.append(min((found.index(TEXT_OF[g]) for g in query["gold"] if TEXT_OF[g] in found), default=99))
    recall = " / ".join(f"{statistics.mean(rank < k for rank in ranks):.1%}" for k in (1, 5))
    print(f"{label}: R@1 / R@5 {recall}; {percentiles(seconds)}; {megabytes(process)}")


def side_by_side(root, peer):
    commands = {"memwatchd": OURS, "empty server": EMPTY} | (
        {"peer": ["sh", "-c", f"exec {peer}"]} if peer else {}
    )
    starts = {label: [] for label in commands}
    for _ in range(7):
        for label, command in commands.items():
            with server(command, root) as (_, ready, _):
                starts[label].append(ready)
    print(
        "To initialize:",
        *(f"{label} {statistics.median(seconds):.2f} s;" for label, seconds in starts.items()),
    )
    with server(OURS, root) as (call, _, process):
        quality(
            f"memwatchd ({call.schemas} bytes of schemas)", lambda text: call("recall", query=text), process
        )
    if peer:
        with server(commands["peer"], root) as (call, _, process):
            for text in NOTES:
                call("memory_store", content=text)
            label = f"peer ({call.schemas} bytes of schemas)"
            quality(label, lambda text: call("memory_search", query=text, limit=5), process)


def unprompted(folder, root, label, unrelated):
    def added(number, prompt):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": f"{label}{number}", "prompt": prompt}
        stdin = json.dumps(event | {"cwd": str(root)}).encode()
        output = subprocess.run(hook_command(folder), input=stdin, capture_output=True, check=True).stdout
        context = json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""
        return context if context.startswith("Entries") else ""  # A hint to keep a correction is no note.

    added("warm", "warm up")
    time.sleep(5)
    served = [
        any(TEXT_OF[g] in added(f"{n}{g}", q["text"]) for g in q["gold"])
        for n, q in enumerate(DATA["queries"])
    ]
    print(f"Unprompted, {label}: {statistics.mean(served):.1%} of the queries get their note")
    for kind, prompts in {"unrelated": unrelated, "bare": PROMPTS["bare"]}.items():
        quiet = statistics.mean(not added(f"{kind}{n}", prompt) for n, prompt in enumerate(prompts))
        print(f"    {quiet:.1%} of {len(prompts)} {kind} prompts get nothing")


def fill_index(root):
    """Index the keywords, and repeat the vectors of a few entries for the rest."""
    words = random.Random(0)
    with server(OURS, root) as (call, _, _):
        call("recall", query="build the keywords, and a few vectors")
    with closing(sqlite3.connect(index_path(find_app_dirs(), root))) as db, db:
        vectors = db.execute("SELECT vector FROM vectors").fetchall()
        meanings = db.execute("SELECT meaning FROM entries").fetchall()
        db.executemany(
            "INSERT OR IGNORE INTO vectors VALUES (?, ?)", [m + words.choice(vectors) for m in meanings]
        )


def at_scale(folder, count):
    """Distinct texts, so that keywords are realistic."""
    words = random.Random(count)
    root = indexed(folder / str(count), [f"{words.choice(NOTES)} (case {n})" for n in range(count)])
    fill_index(root)
    with server(OURS, root) as (call, _, process):
        seconds = []
        for query in DATA["queries"] * 5:
            start = time.perf_counter()
            assert "keyword only" not in call("recall", query=query["text"], limit=10)
            seconds.append(time.perf_counter() - start)
        print(f"{count:,} entries: {percentiles(seconds[1:])}; {megabytes(process)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer")
    parser.add_argument("--others", type=Path)
    parser.add_argument("--prompts", type=Path)
    options = parser.parse_args()
    unrelated = json.loads(options.prompts.read_bytes()) if options.prompts else PROMPTS["unrelated"]
    with scratch() as folder:
        memories = {"120 notes": NOTES}
        if options.others:
            memories["with the others"] = [*options.others.read_text("utf-8").splitlines(), *NOTES]
        roots = {label: indexed(folder / label, texts) for label, texts in memories.items()}
        for root in roots.values():
            subprocess.run([*MEMWATCHD, "index"], cwd=root, check=True, stdout=subprocess.DEVNULL)
        side_by_side(roots["120 notes"], options.peer)
        with daemon():
            for label, root in roots.items():
                unprompted(folder, root, label, unrelated)
            prompt = {"hook_event_name": "UserPromptSubmit", "prompt": DATA["queries"][0]["text"]}
            compare("Prompt hook, warm", folder, roots["120 notes"], b"pnpm", **prompt)
        for count in (10_000, 100_000):
            at_scale(folder, count)


if __name__ == "__main__":
    main()
