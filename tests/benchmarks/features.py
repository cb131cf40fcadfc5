"""Time every feature through each interface on real memory, as a multiple of `python -c "import json"`.

Each repository is cloned into a scratch folder, and is one column of the table. Nothing of its own is run.
A figure is the median of 2 to 15 runs, with the daemon running and the search model loaded, so that must
have been downloaded. Only the committed hook includes the shell that a client starts. `--cpu` counts children
too, but not what the daemon does for a command or a hook. Commands and edits are held to 200 rules.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from recall import DATA, OURS, fill_index, server
from rig import (
    GBK_LINE,
    MARKED,
    MEMWATCHD,
    await_rest,
    cpu_clock,
    daemon,
    git,
    hook_command,
    scratch,
    time_to_clean,
)

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients.committed import posix_line
from memwatchd.merge.driver import CLEAN
from memwatchd.project.listing import Listing
from memwatchd.project.project import load_project

MIN_ROUNDS, MAX_ROUNDS = 2, 15
SECONDS_A_ROW = 0.6
NUMBERS = itertools.count()
QUERIES = itertools.cycle(query["text"] for query in DATA["queries"])
SUMMARY = (
    "Hook: Before a command",
    "Hook: A command denied by a committed hook",
    "Hook: A prompt",
    "Hook: The briefing",
    "MCP: `recall`",
    "MCP: `remember`",
    "Daemon: A marked line moved",
    "Merge driver: Two appends",
    "Command: `status`",
    "Command: `check`",
    "Command: `check`, the first time",
    "Command: `tidy`",
    "Command: `view`",
)


class Row(NamedTuple):
    """A feature. What `prepare` returns is passed to `action`, and only that is timed."""

    name: str
    action: Callable
    prepare: Callable = lambda: None


class Clone:
    """A throwaway clone, and the ways to drive memwatchd in it."""

    def __init__(self, repository, folder):
        self.folder, self.root = folder, folder / "clone"
        git(folder, "clone", "--shared", repository, self.root)
        files = Listing(load_project(find_app_dirs(), self.root)).files.values()
        sizes = {file: file.path.stat().st_size for file in files}
        self.title = f"{sum(sizes.values()) / 1000:,.0f} KB, {len(sizes)} files"
        self.notes = max((file for file in files if file.policy.gated), key=sizes.get).path
        """The file that is appended to, which is the largest of those that an agent must read."""

    def run(self, command, *, stdin=b"", statuses=(0,), expect="", cwd=None, **variables):
        done = subprocess.run(
            command, cwd=cwd or self.root, env=os.environ | variables, input=stdin, capture_output=True
        )
        assert done.returncode in statuses, (command, done.stderr)
        assert b"Traceback" not in done.stderr, done.stderr
        assert b"hook was skipped" not in done.stderr, done.stderr
        assert expect in done.stdout.decode(), (command, done.stdout)
        return done.stdout.decode()

    def cli(self, *arguments, **options):
        finds = arguments[0] in ("status", "check", "fix", "doctor")
        return self.run([*MEMWATCHD, *arguments], statuses=(0, 1) if finds else (0,), **options)

    def hook(self, event, *, command=None, cwd=None, expect="", **fields):
        """Send Claude Code's event, in a new conversation."""
        payload = {"hook_event_name": event, "session_id": str(next(NUMBERS)), "cwd": str(cwd or self.root)}
        stdin = json.dumps(payload | fields).encode()
        return self.run(command or hook_command(self.folder), stdin=stdin, expect=expect)

    def compile_rules(self, cwd=None):
        """Do what the first tool call after a change does, which has a row of its own."""
        time.sleep(0.1)
        self.cli("rules", cwd=cwd)

    def edit(self):
        with open(self.notes, "a") as file:
            file.write(f"\n- {new_note()}\n")
        time.sleep(0.1)


def new_note():
    return f"Job {next(NUMBERS)} must wait for the queue to drain."


def new_clone(clone):
    """Yield what runs before `init`, with no state to start from."""

    def no_state():
        return tempfile.mkdtemp(dir=clone.folder)

    for line in ("check", "check --since HEAD~10", "init --no-templates"):
        yield Row(
            f"`{line.removesuffix(' --no-templates')}`, the first time",
            lambda home, line=line: clone.cli(*line.split(), MEMWATCHD_HOME=home),
            no_state,
        )


def commands(clone):
    def stored():
        return json.loads(clone.cli("remember", "--json", new_note()))["id"]

    reading = ["--help", "status", "check", "context", "history", "export", "prune --dry-run", "doctor"]
    for line in [*reading, "fix", "rules", "rules --suggest", "rules --test ls"]:
        yield Row(f"`{line}`", lambda _, line=line: clone.cli(*line.split()))
    yield Row("`setup --dry-run`", lambda _: clone.cli("setup", "--dry-run"))
    yield Row("`tidy`", lambda _: clone.cli("tidy", "--restart"))
    yield Row("`tidy --keep`", lambda claim: clone.cli("tidy", "--keep", claim), stored)
    yield Row("`view`", lambda _: clone.cli("view", "--out", clone.folder / "page.html"))
    yield Row("`recall`", lambda _: clone.cli("recall", next(QUERIES)))
    yield Row("`remember`", lambda _: stored())
    yield Row("`remember --personal`", lambda _: clone.cli("remember", "--personal", new_note()))
    yield Row("`forget`", lambda entry: clone.cli("forget", entry), stored)
    yield Row("`undo`", lambda _: clone.cli("undo"), stored)


def tools(clone, call):
    def start(_):
        with server(OURS, clone.root):
            pass

    def stored():
        return re.search(r"#(\w{6})", call("remember", text=new_note()))[1]

    yield Row("Starting and stopping the server", start)
    yield Row("`recall`", lambda _: call("recall", query=next(QUERIES)))
    yield Row("`briefing`", lambda _: call("briefing"))
    yield Row("`tidy`", lambda _: call("tidy"))
    yield Row("`remember`", lambda _: stored())
    yield Row("`remember_personal`", lambda _: call("remember_personal", text=new_note()))
    yield Row("`forget`", lambda entry: call("forget", id=entry), stored)


def repairs(clone):
    growth = len(GBK_LINE.decode("cp936").encode())
    yield Row("A marked line moved", lambda _: time_to_clean(clone.notes, MARKED, 0))
    yield Row("A GBK line repaired", lambda _: time_to_clean(clone.notes, GBK_LINE, growth))


def merging(clone):
    sides = [clone.folder / name for name in ("base", "ours", "theirs")]
    name = clone.notes.relative_to(clone.root)
    driver = [sys.executable, "-P", "-m", "memwatchd.merge", *sides, "7", name, *sides]

    def write_sides():
        for side in sides:
            added = "" if side.name == "base" else f"- {new_note()}\n"
            side.write_bytes(clone.notes.read_bytes() + added.encode())

    yield Row("Two appends", lambda _: clone.run(driver, statuses=(CLEAN,)), write_sides)


def hooks(clone):
    def briefing(**options):
        return lambda _: clone.hook("SessionStart", expect="additionalContext", **options)

    def shell(line, **options):
        return lambda _: clone.hook("PreToolUse", tool_name="Bash", tool_input={"command": line}, **options)

    def on_file(event, tool, path):
        given = {"file_path": str(path)}
        return lambda _: clone.hook(event, tool_name=tool, tool_input=given, tool_response={})

    def order(_):
        clone.hook("UserPromptSubmit", prompt=f"remember: {new_note()}", expect="notes.md")

    yield Row("The briefing", briefing())
    yield Row("A prompt", lambda _: clone.hook("UserPromptSubmit", prompt=next(QUERIES)))
    yield Row("A `remember:` prompt", order)
    yield Row("The end of a turn", lambda _: clone.hook("Stop"))
    yield Row("Before reading memory", on_file("PreToolUse", "Read", clone.notes))
    clone.compile_rules()
    yield Row("After reading memory", on_file("PostToolUse", "Read", clone.notes))

    rules = (f"- Part {n} is shared.\n  Never run: `git task{n} --force`\n" for n in range(200))
    with open(clone.notes, "a") as file:
        file.writelines(["\n## Rules\n\n", *rules, "\n## Notes\n"])
    denied = {"line": "git task199 --force", "expect": "Part 199"}
    clone.cli("init", "--team", "--no-templates")
    clone.compile_rules()
    yield Row("An edit, which the read gate denies", on_file("PreToolUse", "Edit", "a.py"))
    yield Row("Before a command", shell("git status --short | head"))
    yield Row("A command denied", shell(**denied))
    for place in (".config", ".local/state"):  # It must find our folders itself, as it does for most people.
        (clone.folder / place).mkdir(parents=True, exist_ok=True)
        (clone.folder / place / "memwatchd").symlink_to(clone.folder / "state")
    committed = ["sh", "-c", "unset MEMWATCHD_HOME; " + posix_line("claude")]
    yield Row("A command denied by a committed hook", shell(**denied, command=committed))
    yield Row("A command denied, just after an edit of the memory", shell(**denied), clone.edit)

    worktree = clone.folder / "worktree"
    git(clone.root, "worktree", "add", worktree)
    clone.compile_rules(worktree)
    yield Row("A command denied in a second worktree", shell(**denied, cwd=worktree))
    yield Row("The briefing in a second worktree", briefing(cwd=worktree))


def interfaces(clone):
    """Yield each interface's name, its rows, and the process that serves them if one stays running."""
    yield "Command", new_clone(clone), None
    (clone.folder / "state").mkdir(exist_ok=True)
    find_app_dirs().settings_file.write_text('codepages = ["cp936"]\n')
    clone.cli("init", "--no-templates")
    clone.edit()
    fill_index(clone.root)
    with daemon() as guard:
        for _ in range(2):  # The first prompt loads the model, and the second what prompts are compared with.
            clone.hook("UserPromptSubmit", prompt=next(QUERIES))
            await_rest(guard)
        yield "Command", commands(clone), None
        with server(OURS, clone.root) as (call, _, process):
            call("recall", query="load the model")
            await_rest(process)
            yield "MCP", tools(clone, call), process
        await_rest(guard)
        yield "Daemon", repairs(clone), guard
        yield "Merge driver", merging(clone), None
        yield "Hook", hooks(clone), None


def ratio(row, clock):
    """Return a row's median time over that of Python, which runs in turn with it."""
    ours, bare, deadline = [], [], time.monotonic() + SECONDS_A_ROW
    while len(ours) < MIN_ROUNDS or (len(ours) < MAX_ROUNDS and time.monotonic() < deadline):
        prepared = row.prepare()
        start = clock()
        row.action(prepared)
        ours.append(clock() - start)
        time.sleep(0.02)
        for _ in range(2):
            start = clock()
            subprocess.run([sys.executable, "-c", "import json"], check=True)
            bare.append(clock() - start)
    return median_low(ours) / median_low(bare)


def measure(clone, options):
    for interface, rows, serving in interfaces(clone):
        clock = partial(cpu_clock, serving) if options.cpu else time.perf_counter
        for row in rows:
            if re.search(options.only, label := f"{interface}: {row.name}"):
                yield label, ratio(row, clock)


def print_table(titles, rows):
    print("\n| Feature |", " | ".join(titles), "|")
    print("|---" * (1 + len(titles)) + "|")
    for label, figures in rows:
        print(f"| {label} | {' | '.join(figures)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="git repositories that keep memory")
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the rows that match")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options, titles, table = parser.parse_args(), [], {}
    os.environ["PATH"] = str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"]
    for repository in options.repositories:
        with scratch() as folder:
            clone = Clone(repository.resolve(), folder)
            titles.append(clone.title)
            for label, figure in measure(clone, options):
                table.setdefault(label, []).append(f"{figure:.1f}" if figure < 10 else f"{figure:.0f}")
                print(f"{clone.title}: {label}: {table[label][-1]}", file=sys.stderr)
    print_table(titles, table.items())
    if not options.only:
        print_table(titles, [(label, table[label]) for label in SUMMARY])


if __name__ == "__main__":
    main()
