"""Measure search over real MCP, the rate of indexing, and recall that nobody asked for.

Search is timed on `devnotes.json` and on a copy of each REPOSITORY, with a client that has roots, as Claude
Code does. The peer is given the same entries, and the two take turns at the same questions. No question is
asked twice, since a server may keep its vector. For a repository they are the first words of its entries.
The documented peer is mcp-memory-service 12.4.0 with its default model, which knows only English.

Indexing is the whole `index` command from empty state, so start-up weighs heavily in a small repository.

`devnotes.json` has 120 notes in English and Chinese, and 40 questions that share few words with them. It is
model-labelled, as are the prompts of `prompts.json`. The documented 300 unrelated prompts are real ones from
published chat histories, and are not in this repository.
"""

import argparse
import json
import os
import random
import shlex
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil
from rig import (
    MEMWATCHD,
    await_rest,
    compare,
    daemon,
    hook_command,
    megabytes,
    percentiles,
    project,
    scratch,
)

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.index import INSTRUCTIONS, index_path

DATA = json.loads(Path(__file__).with_name("devnotes.json").read_bytes())
PROMPTS = json.loads(Path(__file__).with_name("prompts.json").read_bytes())
NOTES = [note["text"] for note in DATA["notes"]]
TEXT_OF = {note["id"]: note["text"] for note in DATA["notes"]}
OURS = [*MEMWATCHD, "mcp"]
EMPTY = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"]
QUESTIONS = 120
TURN = 20  # Questions in a row, after which the server's threads are left to stop spinning.


@contextmanager
def server(command, root):
    """Yields a function that calls a tool, the seconds until `initialize` was answered, and the process."""
    start, pipe = time.perf_counter(), subprocess.PIPE
    with psutil.Popen(command, cwd=root, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:

        def write(**message):
            process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            process.stdin.flush()

        def send(method, params):
            write(id=1, method=method, params=params)
            for line in process.stdout:
                message = json.loads(line) if line.startswith(b"{") else {}
                if message.get("method") == "roots/list":
                    write(id=message["id"], result={"roots": [{"uri": root.as_uri()}]})
                elif "id" in message:
                    assert not message["result"].get("isError"), message
                    return message["result"]
            raise EOFError(command)

        def call(name, **arguments):
            return send("tools/call", {"name": name, "arguments": arguments})["content"][0]["text"]

        client = {"name": "benchmark", "version": "1"}
        has = {"roots": {}}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": has, "clientInfo": client})
        ready = time.perf_counter() - start
        write(method="notifications/initialized")
        call.schemas = len(json.dumps(send("tools/list", {})))
        yield call, ready, process


def indexed(root, texts):
    days = (
        f"## 2026-03-{at // 10 % 28 + 1:02}\n\n" * (at % 10 == 0) + f"- {text}\n"
        for at, text in enumerate(texts)
    )
    project(root, {"diary.md": "".join(days).encode()})
    subprocess.run([*MEMWATCHD, "init"], cwd=root, check=True, capture_output=True)
    return root


def entry_texts(root):
    """Without those that differ only in letter case, which the peer refuses."""
    with closing(sqlite3.connect(index_path(find_app_dirs(), root))) as db:
        query = "SELECT text FROM entries WHERE kind != ? ORDER BY row"
        return list({text.lower(): text for (text,) in db.execute(query, (INSTRUCTIONS,))}.values())


def seconds_to_index(command, root, state):
    """From empty state, which stays in the folder `state`."""
    options = {"cwd": root, "env": os.environ | {"MEMWATCHD_HOME": str(state)}, "capture_output": True}
    subprocess.run([*command, "init", "--no-templates"], check=True, **options)
    start = time.perf_counter()
    said = subprocess.run([*command, "index"], check=True, **options).stdout
    seconds = time.perf_counter() - start
    assert b"by meaning" in said, said
    return seconds, int(said.split()[-1].replace(b",", b""))


def indexing(root, before):
    seconds, count = seconds_to_index(MEMWATCHD, root, os.environ["MEMWATCHD_HOME"])
    print(f"{root.name}: {count:,} entries indexed in {seconds:.1f} s, {count / seconds:.0f} a second")
    if before:
        old_seconds, old_count = seconds_to_index(before, root, tempfile.mkdtemp(dir=root.parent))
        ratio = (count / seconds) / (old_count / old_seconds)
        print(f"    before: {old_count:,} in {old_seconds:.1f} s")
        print(f"    INDEXING at {ratio:.2f} times the rate")


def searching(root, questions, peer):
    """Print each server's latency, and return its replies."""
    with ExitStack() as stack:
        ours, _, process = stack.enter_context(server(OURS, root))
        servers = {"memwatchd": (lambda text: ours("recall", query=text), process)}
        if peer:
            theirs, _, process = stack.enter_context(server(peer, root))
            for text in entry_texts(root):
                theirs("memory_store", content=text)
            servers["peer"] = (lambda text: theirs("memory_search", query=text, limit=5), process)
        seconds, replies = defaultdict(list), defaultdict(list)
        for first in range(0, len(questions), TURN):
            for label, (search, process) in servers.items():
                search(f"warm up {first}")
                for question in questions[first : first + TURN]:
                    start = time.perf_counter()
                    replies[label].append(search(question))
                    seconds[label].append(time.perf_counter() - start)
                await_rest(process, 0.2)
        for label, (_, process) in servers.items():
            print(f"    {label}: {percentiles(seconds[label])}; {megabytes(process)}")
    if peer:
        own, other = (statistics.quantiles(each, n=20, method="inclusive")[-1] for each in seconds.values())
        print(f"    SEARCH p95 at {own / other:.2f} of the peer's")
    return replies


def first_words(texts):
    """As long as the questions of devnotes.json, in bytes, since Chinese is denser."""
    starts = {" ".join(text.split()).encode()[:50].decode(errors="ignore") for text in texts}
    return random.Random(0).sample(sorted(starts), min(QUESTIONS, len(starts)))


def quality(label, replies):
    ranks = []
    for query, reply in zip(DATA["queries"], replies, strict=True):
        found = sorted((text for text in NOTES if text in reply), key=reply.index)
        ranks.append(min((found.index(TEXT_OF[g]) for g in query["gold"] if TEXT_OF[g] in found), default=99))
    recall = " / ".join(f"{statistics.mean(rank < k for rank in ranks):.1%}" for k in (1, 5))
    print(f"    {label}: R@1 / R@5 {recall}")


def starting(root, peer):
    commands = {"memwatchd": OURS, "empty server": EMPTY} | ({"peer": peer} if peer else {})
    starts, schemas = defaultdict(list), {}
    for _ in range(7):
        for label, command in commands.items():
            with server(command, root) as (call, ready, _):
                starts[label].append(ready)
                schemas[label] = call.schemas
    for label, seconds in starts.items():
        print(f"{label}: {statistics.median(seconds):.2f} s to initialize; {schemas[label]} bytes of schemas")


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


def the_rest(folder, notes, options):
    starting(notes, options.peer)
    unrelated = json.loads(options.prompts.read_bytes()) if options.prompts else PROMPTS["unrelated"]
    roots = {"120 notes": notes}
    if options.others:
        others = options.others.read_text("utf-8").splitlines()
        roots["with the others"] = indexed(folder / "others", [*others, *NOTES])
        indexing(roots["with the others"], None)
    with daemon():
        for label, root in roots.items():
            unprompted(folder, root, label, unrelated)
        prompt = {"hook_event_name": "UserPromptSubmit", "prompt": DATA["queries"][0]["text"]}
        compare("Prompt hook, warm", folder, notes, b"pnpm", **prompt)
    for count in (10_000, 100_000):
        at_scale(folder, count)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repositories", nargs="*", type=Path, metavar="REPOSITORY")
    parser.add_argument("--peer", type=shlex.split, help="the command that starts the peer, with no memories")
    parser.add_argument("--before", type=shlex.split, help="an older memwatchd, to compare indexing with")
    parser.add_argument("--all", action="store_true", help="also start-up, unprompted recall and scale")
    parser.add_argument("--others", type=Path, help="lines of unrelated text, for a large memory")
    parser.add_argument("--prompts", type=Path, help="a JSON list of unrelated prompts")
    options = parser.parse_args()
    with scratch() as folder:
        notes = indexed(folder / "devnotes", NOTES)
        indexing(notes, None)
        for label, replies in searching(notes, [q["text"] for q in DATA["queries"]], options.peer).items():
            quality(label, replies)
        for repository in options.repositories:
            root = Path(tempfile.mkdtemp(dir=folder), repository.resolve().name)
            shutil.copytree(repository, root, symlinks=True)
            indexing(root, options.before)
            searching(root, first_words(entry_texts(root)), options.peer)
        if options.all:
            the_rest(folder, notes, options)


if __name__ == "__main__":
    main()
