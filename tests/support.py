"""A project to play in, and ways to wait for things."""

import io
import json
import logging
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

from memwatchd import cli
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import request_stop
from memwatchd.cli.output import current_language
from memwatchd.guard import Guard
from memwatchd.memory.document import Document
from memwatchd.memory.plan import RepairOptions
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import load_project
from memwatchd.project.roles import MAIN
from memwatchd.store.database import open_database
from memwatchd.store.secrets import forget_secrets

CHECKOUT = Path(__file__).parent.parent
MEMWATCHD = [sys.executable, "-m", "memwatchd"]
SCRIPTS = CHECKOUT / "tests" / "scripts"
UV = [sys.executable, "-m", "uv", "--quiet"]
CHINESE = "- 今天修好了登录超时的问题，原因是缓存没有清理。"
YESTERDAY = time.time() - 86400 * 1.5
PROCESS_COMMANDS = {"demo", "doctor", "hook", "mcp", "run", "service", "setup", "supervise", "uninstall"}
"""The commands that deal with other processes, or hand their streams on."""
READ_AT_START = {"HF_HUB_OFFLINE": "1", "PYTHONIOENCODING": "utf-8"}
"""What every test's environment holds. Only a new process would notice a change to these."""

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows, or Wine")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


def missing(reason):
    """Skip a test that this machine cannot run. CI must be able to run them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(*programs):
    if absent := [program for program in programs if not shutil.which(program)]:
        missing(f"needs {', '.join(absent)}")


def run(*command, **options):
    """The output of a program that must succeed."""
    done = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )
    output = done.stdout.decode(errors="replace")
    assert done.returncode == 0, output
    return output


def wait_for(condition, seconds=20):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out waiting"
        time.sleep(0.02)
    return value


def forget_what_was_read():
    """Drop what the package keeps for the life of a process. `text` keeps only tables and patterns."""
    forget_secrets()
    for name, module in list(sys.modules.items()):
        if name.startswith("memwatchd.") and not name.startswith("memwatchd.text"):
            for value in list(vars(module).values()):
                if type(value) is type(current_language) and value.__module__ == name:
                    value.cache_clear()


@contextmanager
def like_a_new_process(arguments, cwd):
    """Give a command its own arguments, folder, environment and streams, and nothing remembered."""
    streams = {name: io.TextIOWrapper(io.BytesIO(), "utf-8") for name in ("stdin", "stdout", "stderr")}
    with (
        chdir(cwd or os.curdir),
        patch.dict(os.environ),
        patch.multiple(sys, argv=["memwatchd", *arguments], **streams),
        patch.object(logging.root, "handlers", []),
        patch("gc.freeze"),
    ):
        forget_what_was_read()
        try:
            yield
        finally:
            forget_what_was_read()


def run_in_this_process(arguments, cwd):
    """Run a command without the cost of starting Python. Returns None if it needs a process."""
    if sys.platform == "win32":  # Its streams, and the files that a process holds, are part of the test.
        return None
    if threading.current_thread() is not threading.main_thread() or PROCESS_COMMANDS & {*arguments[:1]}:
        return None
    if any(os.environ.get(name) != value for name, value in READ_AT_START.items()):
        return None
    with like_a_new_process(arguments, cwd):
        if current_language() != "en":  # Translating the help changes click for good.
            return None
        with pytest.raises(SystemExit) as ended:
            cli.main()
        for stream in (sys.stdout, sys.stderr):
            stream.seek(0)
        return subprocess.CompletedProcess(
            arguments, ended.value.code or 0, sys.stdout.read(), sys.stderr.read()
        )


def memwatchd(*arguments, cwd=None, expect=0, stdout_only=False, **options):
    """A command's output. Any option of `subprocess.run`, such as `env`, gives it a real process."""
    arguments = list(map(str, arguments))
    done = None if options else run_in_this_process(arguments, cwd)
    if done is None:
        done = subprocess.run(
            [*MEMWATCHD, *arguments], cwd=cwd, capture_output=True, encoding="utf-8", timeout=90, **options
        )
    assert "Traceback" not in done.stderr, done.stderr
    assert expect is None or done.returncode == expect, done.stdout + done.stderr
    return done.stdout if stdout_only else done.stdout + done.stderr


def document(data, role="topic"):
    """A parsed file that is not on disk."""
    file = MemoryFile(Path("a.md"), "a.md", role, tier=MAIN)
    return Document(file, data.encode() if isinstance(data, str) else data, RepairOptions(["[auto]"], ()))


def create(root, files):
    """Write files, given as names or as a mapping of names to their text."""
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        text = files[name] if isinstance(files, dict) else f"- This is what {name} has to say.\n"
        (root / name).write_bytes(text.encode())
    return root


class Sandbox:
    """A project. File names are relative to its memory folder."""

    def __init__(self, root):
        self.root = root
        self.memory = root / "memory"
        self.memory.mkdir(parents=True, exist_ok=True)

    def write(self, name, data, modified=YESTERDAY):
        """Write a file that has long been quiet, unless `modified` is None."""
        path = self.memory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        except PermissionError:  # Wine, while the daemon holds the file.
            time.sleep(0.05)
            return self.write(name, data, modified)
        if modified:
            os.utime(path, (modified, modified))
        return path

    def append(self, name, data):
        try:
            with open(self.memory / name, "ab") as file:
                file.write(data.encode() if isinstance(data, str) else data)
        except PermissionError:  # Wine, while the daemon holds the file.
            time.sleep(0.05)
            self.append(name, data)

    def read(self, name):
        try:
            return (self.memory / name).read_bytes().decode(errors="surrogateescape")
        except FileNotFoundError:
            return ""
        except PermissionError:  # Windows, while the daemon holds the file.
            time.sleep(0.05)
            return self.read(name)

    def logged(self, name="audit-log.md"):
        """The rerouted lines, without their time and source."""
        return [line.split(".md: ", 1)[1] for line in self.read(name).splitlines() if ".md: " in line]

    def settings(self, text):
        (self.root / ".memwatchd.toml").write_bytes(text.encode())

    def cli(self, *arguments, expect=0, **options):
        return memwatchd(*arguments, cwd=self.root, expect=expect, **options)

    def json(self, *arguments, expect=None):
        lines = self.cli(*arguments, "--json", expect=expect, stdout_only=True).splitlines()
        return [json.loads(line) for line in lines]

    def git(self, *arguments, when=None, check=True):
        need("git")
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], f"{int(when)} +0000") if when else {}
        command = ["git", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.root, capture_output=True, encoding="utf-8", env=os.environ | dates
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.strip()

    def commit(self, message="work", when=None):
        if not (self.root / ".git").exists():
            self.git("init", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message, when=when)
        return self.git("rev-parse", "--short=7", "HEAD")

    def load(self):
        return load_project(find_app_dirs(), self.root)

    def listing(self):
        return Listing(self.load())

    def visit(self, name, mode="fix", **options):
        """One pass in this process."""
        state = find_app_dirs().state
        with closing(open_database(state)) as db:
            listing = self.listing()
            return Guard(db, state, mode).visit(
                listing.project, listing.file_at(self.memory / name), **options
            )


class Daemon:
    expected_errors = ()

    def __init__(self, *roots):
        self._log = find_app_dirs().log_file
        self._start = len(self._log.read_bytes()) if self._log.exists() else 0
        self.process = subprocess.Popen([*MEMWATCHD, "run", *map(str, roots)], stdout=subprocess.DEVNULL)

    @property
    def log(self):
        return self._log.read_bytes()[self._start :].decode() if self._log.exists() else ""

    def await_log(self, text):
        wait_for(lambda: text in self.log)

    def catch_up(self, box):
        """Return once the worker has dealt with every event from before this call."""
        box.append("canary.md", "- [auto] canary\n")
        wait_for(lambda: not box.read("canary.md"))

    def child(self, module):
        """The child that runs this module. The other child may come and go meanwhile."""
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if module in child.cmdline():
                    return child
        return None

    def stop(self):
        request_stop(find_app_dirs())
        assert self.process.wait(30) == 0
