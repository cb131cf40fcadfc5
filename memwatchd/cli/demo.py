"""`demo` guards a throwaway project, damages it for real, and shows each response."""

import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

import click

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.daemon_status import request_stop
from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.base.programs import MEMWATCHD, run_program
from memwatchd.checks.stale.scan import has_first_scan
from memwatchd.cli.history import event_file_name
from memwatchd.cli.output import current_language, say, say_each, translated
from memwatchd.store import events
from memwatchd.store.database import open_database

_WAIT_SECONDS = 30


@click.command()
def demo() -> None:
    """Watch the guard at work in a throwaway project. Your own files are not touched."""
    scratch = Path(mkdtemp(prefix="memwatchd-")).resolve()
    try:
        _show_everything(_DemoProject(scratch))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)  # Windows keeps a file that anything still has open.
    _say_heading(_("To guard a project of your own, run `memwatchd setup` in it."))


class _DemoProject:
    """Runs memwatchd and git in a scratch project, away from the person's own settings and state."""

    def __init__(self, scratch: Path) -> None:
        self.root = scratch / "demo"
        self.root.mkdir()
        state = scratch / "state"
        self._dirs = AppDirs(config=state, state=state, logs=state)
        self._dirs.create()
        self._dirs.settings_file.write_text(f'language = "{current_language()}"', encoding="utf-8")
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self._environment |= {"MEMWATCHD_HOME": str(state), "GIT_CONFIG_GLOBAL": os.devnull}
        self._log_lines_shown = 0
        self._last_event_shown = 0

    def start_memwatchd(self, *arguments: str) -> subprocess.Popen[bytes]:
        return self._start(*MEMWATCHD, *arguments)

    def stop_daemon(self, daemon: subprocess.Popen[bytes]) -> None:
        """Ask the daemon to stop, so that it ends its children too. End one that is too young to hear."""
        request_stop(self._dirs)
        daemon.terminate()
        daemon.wait()

    def git(self, *arguments: str) -> None:
        self._start("git", "-c", "user.name=demo", "-c", "user.email=demo@localhost", *arguments).wait()

    def append(self, name: str, data: bytes) -> None:
        """Append to a file in the memory folder."""
        with open(self.root / "memory" / name, "ab") as file:
            file.write(data)

    def reason_for_denying(self, command: str) -> str:
        """Ask the hook about a shell command as an agent would, and return why it denies that command."""
        call = {
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "session_id": "demo",
            "cwd": str(self.root),
        }
        hook = [*MEMWATCHD[:-1], "memwatchd.hooks", str(self._dirs.config), str(self._dirs.state), "claude"]
        printed = run_program(hook, env=self._environment, stdin=json.dumps(call).encode()).stdout
        reply = json.loads(printed or "{}")
        if not reply:
            raise Error(_("The demo's hook let the command pass. Try `memwatchd doctor`."))
        return str(reply["hookSpecificOutput"]["permissionDecisionReason"])

    def wait_for_first_scan(self) -> None:
        """Wait until the daemon has scanned the notes. It notifies only of what goes stale after that."""
        _wait_for(lambda: has_first_scan(self._dirs.state, self.root))

    def show_command(self, command: str) -> None:
        """Run a memwatchd command, and print it with its output."""
        say("  $ " + shlex.join(["memwatchd", command]))
        environment = self._environment | {"PYTHONIOENCODING": "utf-8"}
        printed = run_program([*MEMWATCHD, command], env=environment, cwd=self.root).stdout
        say_each(f"  {line}" for line in printed.decode().splitlines())

    def show_last_line(self, name: str) -> None:
        lines = (self.root / "memory" / name).read_text(encoding="utf-8").splitlines()
        say(f"  {name}: {lines[-1]}", "green")

    def show_log_until(self, word: str) -> None:
        """Wait for a new log line that holds `word`, and print what the daemon has done."""
        _wait_for(lambda: any(word in line for line in self._new_log_lines()))
        lines = self._new_log_lines()
        self._log_lines_shown += len(lines)
        if current_language() != "en":  # The log is always in English, and the history tells the same story.
            self._show_new_events()
            return
        for line in lines:
            _date, _space, rest = line.partition(" ")
            say("  log: " + rest.replace(f"{self.root}: ", ""))

    def _new_log_lines(self) -> list[str]:
        if not self._dirs.log_file.exists():
            return []
        return self._dirs.log_file.read_text(encoding="utf-8").splitlines()[self._log_lines_shown :]

    def _show_new_events(self) -> None:
        with closing(open_database(self._dirs.state)) as db:
            for event in reversed(list(events.latest(db, self.root))):
                if event.id > self._last_event_shown:
                    self._last_event_shown = event.id
                    say(f"  memwatchd: {event_file_name(event)} " + event.summary)

    def _start(self, *command: str) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, cwd=self.root, env=self._environment, stdout=quiet, stderr=quiet)


def _show_everything(project: _DemoProject) -> None:
    has_git = shutil.which("git") is not None
    if has_git:
        project.git("init")
    project.start_memwatchd("init", "--lang", "en").wait()
    daemon = project.start_memwatchd("run")
    try:
        _say_heading(_("The daemon starts on a new project."))
        project.show_log_until("guarding")
        _show_repairs(project)
        _show_reroute(project)
        _show_rule(project)
        if has_git:
            _show_reminder(project)
            _show_stale_note(project)
        else:
            _say_heading(_("git is not installed, so the handoff reminder and a stale note cannot be shown."))
    finally:
        project.stop_daemon(daemon)


def _show_repairs(project: _DemoProject) -> None:
    line = "- 今天修好了登录超时的问题，原因是缓存没有清理。"
    _show_repair(project, _("cmd's `echo >>` on Chinese Windows"), "cp936", line)
    line = "- 明天上线前不要改数据库配置。"
    _show_repair(project, _("Windows PowerShell's `>>`"), "utf-16-le", line)


def _show_repair(project: _DemoProject, writer: str, encoding: str, line: str) -> None:
    data = f"{line}\r\n".encode(encoding)
    garbled = data.decode(errors="replace").rstrip()
    _say_heading(_("A line is appended to diary.md as {writer} would.", writer=writer))
    say("  " + _("an agent would read: {text}", text=garbled[:60]), "red")
    project.append("diary.md", data)
    project.show_log_until(encoding)
    project.show_last_line("diary.md")


def _show_reroute(project: _DemoProject) -> None:
    _say_heading(_("A script appends an [auto] line to mistakes.md."))
    project.append("mistakes.md", b"- [auto] health check failed: disk 91% full\n")
    project.show_log_until("moved")
    project.show_last_line("audit-log.md")


def _show_rule(project: _DemoProject) -> None:
    _say_heading(_("The memory gets a rule, and the agent tries to break it."))
    arguments = ("remember", "We install with pnpm.", "--instead", "pnpm add", "--never-run", "npm install")
    say("  $ " + shlex.join(["memwatchd", *arguments]))
    project.start_memwatchd(*arguments).wait()
    forbidden = "cd web && npm install left-pad"
    say("  " + _("the agent runs: {command}", command=forbidden), "red")
    for line in project.reason_for_denying(forbidden).splitlines():
        say(f"  | {line}", "green")


def _show_reminder(project: _DemoProject) -> None:
    _say_heading(_("A commit lands, and nobody has touched HANDOFF.md."))
    (project.root / "src").mkdir()
    (project.root / "src" / "login.py").write_bytes(b"TIMEOUT_SECONDS = 30\n")
    project.append("MEMORY.md", b"- The timeout is set in `src/login.py`.\n")
    project.git("add", ".")
    project.git("commit", "--message", "Fix the login timeout")
    project.show_log_until("HANDOFF.md")


def _show_stale_note(project: _DemoProject) -> None:
    _say_heading(_("A commit renames a file that MEMORY.md names."))
    project.wait_for_first_scan()
    project.git("mv", "src/login.py", "src/auth.py")
    project.git("commit", "--message", "Rename login.py")
    project.show_log_until("MEMORY.md")
    project.show_command("check")


def _say_heading(text: str) -> None:
    click.secho(f"\n{translated(text)}", bold=True)


def _wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            message = _("The demo's daemon did not respond within {wait_seconds} s. Try `memwatchd run`.")
            raise Error(message.format(wait_seconds=_WAIT_SECONDS))
        time.sleep(0.05)
