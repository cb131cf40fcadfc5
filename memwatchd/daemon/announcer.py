"""Tell the person: pass findings on to the log, the history and the desktop, each of them once."""

import os
import sqlite3
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import TimeoutExpired
from typing import NamedTuple

from loguru import logger

from memwatchd.base.app_dirs import AppDirs, find_app_dirs, private
from memwatchd.base.desktop import Buttons, NoAnswer, NotShown, show
from memwatchd.base.errors import describe, describe_fault
from memwatchd.base.findings import Finding, condense
from memwatchd.base.language import translate
from memwatchd.base.messages import _, join, labelled
from memwatchd.base.programs import MEMWATCHD, error_output, run_program, start_detached
from memwatchd.checks import check_of, describe_at_line, describe_at_place, describe_finding
from memwatchd.notes.personal import notify_of_additions
from memwatchd.project.project import Project
from memwatchd.project.settings import choose_language
from memwatchd.store import events, files
from memwatchd.store.database import Database, transaction
from memwatchd.text.display import printable

_LOG_FORMAT = "{time:YYYY-MM-DD HH:mm:ss} {level: <7} {message}"
_GATHER_SECONDS = 0.5
_REPEAT_SECONDS = 3600
_REPORTS_AN_HOUR = 4
_FIRST_RETRY_SECONDS = 3
_LONGEST_RETRY_SECONDS = 900
_BACKLOG = 10
_LINES_SHOWN = 3


def start_log(dirs: AppDirs) -> None:
    """Log to the file and the console. Only the daemon does, or rotating the file would lose lines."""
    logger.remove()
    if sys.stdout:
        logger.add(sys.stdout, format=_LOG_FORMAT, colorize=False, diagnose=False)
    logger.add(
        dirs.log_file,
        format=_LOG_FORMAT,
        rotation="1 MB",
        retention=5,
        encoding="utf-8",
        diagnose=False,
        opener=private,
    )


def log(level: str, message: str) -> None:
    logger.log(level, "{}", printable(message))


def log_fault(doing: str, error: Exception) -> None:
    """Log an unexpected error by where it came from, since its message may quote a file."""
    log("ERROR", f"{doing} failed: {describe_fault(error)}")


class Announcer:
    """Decides which findings are news, logs them, and hands them to the notifier."""

    def __init__(self) -> None:
        self.trouble: str | None = None
        """Why notifications are not arriving."""
        self._notifier = Notifier(self._note_trouble)
        self._problems: dict[Path, list[Finding]] = {}
        self._reasons_for_polling: set[str] = set()
        self._telling_additions = threading.Lock()

    def announce(self, root: Path, findings: list[Finding]) -> None:
        """Log these findings and notify of them, news or not."""
        for finding in condense(findings):
            level = "INFO" if finding.fixed and finding.sure else "WARNING"
            log(level, f"{root}: {finding.place} {describe_finding(finding, quoting=False)}")
            self._notifier.tell(_notice_of(root, finding))

    def announce_pass(self, db: Database, project: Project, path: Path, findings: list[Finding]) -> None:
        """Announce every repair of a pass, and each other finding that the person has not heard of."""
        problems = [finding for finding in findings if check_of(finding).means_unguarded]
        self.announce_problems(project.root, path, problems)
        news = [finding for finding in findings if finding.fixed]
        reports = [finding for finding in findings if finding.key and check_of(finding).title]
        if reports:
            with suppress(sqlite3.Error):  # On a full disk, they stay news until later.
                news += _record_news(db, project, path, reports)
        self.announce(project.root, news)

    def announce_problems(self, root: Path, source: Path, problems: list[Finding]) -> None:
        """Announce what keeps `source` from being guarded, when that begins.

        This is remembered only for the run, so each start repeats it and it needs no disk.
        """
        known = self._problems.pop(source, [])
        if problems:
            self._problems[source] = problems
        self.announce(root, [problem for problem in problems if problem not in known])

    def announce_polling(self, root: Path, reason: str) -> None:
        """Say that the system will not watch a project. A reason is given once a run, for all projects."""
        if reason in self._reasons_for_polling:
            return
        self._reasons_for_polling.add(reason)
        line = _(
            "Some folders cannot be watched, so repairs there take a few seconds: {reason}.", reason=reason
        )
        log("WARNING", f"{root}: {line}")
        self._notifier.tell(Notice(root, _("memory is guarded by polling"), line, topic=reason))

    def announce_additions(self, dirs: AppDirs) -> None:
        """Notify of what has been added to the personal memory, on a thread, since a desktop can be slow."""

        def notify() -> None:
            with self._telling_additions:
                notify_of_additions(dirs, _undo_button)

        threading.Thread(target=notify, name="additions", daemon=True).start()

    def problems_among(self, sources: Container[Path]) -> list[Finding]:
        """Return what is known to keep any of these files from being guarded."""
        found = []
        for source, problems in self._problems.items():
            if source in sources:
                found += problems
        return found

    def close(self) -> None:
        self._notifier.close()

    def _note_trouble(self, trouble: str | None) -> None:
        if trouble and not self.trouble:
            log("WARNING", f"notifications are held back: {trouble}")
        self.trouble = trouble


def _record_news(db: Database, project: Project, path: Path, findings: list[Finding]) -> list[Finding]:
    """Return the findings that the person has not heard of, and enter them in the history."""
    with transaction(db):
        keys = {finding.key for finding in findings}
        new_keys = {key for key in keys if files.mark_notified(db, path, key)}
        news = [finding for finding in findings if finding.key in new_keys]
        for finding in condense(news):
            if finding.event is None:  # Otherwise it is in the history already, with the lost text.
                events.record(db, project.main_or_self.root, path, "notice", describe_at_line(finding))
    return news


class Notice(NamedTuple):
    """One line for a notification."""

    root: Path
    title: str
    line: str
    topic: object
    """Notices with the same topic say the same kind of thing about the same file."""
    is_repair: bool = False
    is_sure: bool = True
    is_reminder: bool = False
    """It gets a notification of its own, and has a limit of its own."""
    change: int | None = None
    """The id that `undo` takes, if there is something to reverse or restore."""
    path: Path | None = None
    """The file that the Open button opens."""


def _notice_of(root: Path, finding: Finding) -> Notice:
    check = check_of(finding)
    title = str(check.title)
    if finding.fixed:
        title = _("memory repaired") if finding.sure else _("memory repaired, but unsure")
    return Notice(
        root,
        title,
        describe_at_place(finding),
        topic=(finding.path, finding.kind, finding.fixed, finding.sure),
        is_repair=finding.fixed,
        is_sure=finding.sure,
        is_reminder=check.is_reminder,
        change=finding.change or finding.event,
        path=None if check.means_unguarded else root / finding.path,
    )


class _Notification(NamedTuple):
    title: str
    body: str
    buttons: Buttons


class Notifier:
    """Turns a stream of notices into few notifications, on its own thread, since a desktop can be slow."""

    def __init__(self, on_trouble: Callable[[str | None], None]) -> None:
        """`on_trouble` hears why notifications do not arrive, and None once they do."""
        self._on_trouble = on_trouble
        self._inbox: SimpleQueue[Notice | None] = SimpleQueue()
        self._outbox: deque[_Notification] = deque(maxlen=_BACKLOG)
        self._retry_in: float = 0
        self._times_told: dict[object, list[float]] = {}
        self._is_closed = False
        self._thread = threading.Thread(target=self._run, name="notifier", daemon=True)
        self._thread.start()

    def tell(self, notice: Notice) -> None:
        """Notify, unless the topic came up within the hour. What needs a person may be said a few times."""
        now = time.time()
        topic = notice.root, notice.topic
        recent = [when for when in self._times_told.get(topic, ()) if 0 <= now - when < _REPEAT_SECONDS]
        limit = 1 if notice.is_repair else _REPORTS_AN_HOUR
        if notice.is_reminder or len(recent) < limit:
            self._times_told[topic] = [*recent, now]
            self._inbox.put(notice)

    def close(self) -> None:
        """Send what is left, if that is quick."""
        self._inbox.put(None)
        self._thread.join(timeout=1)

    def _run(self) -> None:
        while not self._is_closed:
            groups: dict[tuple[Path, bool], list[Notice]] = {}
            for notice in self._gather():
                groups.setdefault((notice.root, notice.is_reminder), []).append(notice)
            self._outbox.extend(map(_compose, groups.values()))
            self._deliver()

    def _gather(self) -> list[Notice]:
        """Wait for a notice, or until a retry is due. Returns it with those that follow closely."""
        notices = []
        with suppress(Empty):
            notice = self._inbox.get(timeout=self._retry_in if self._outbox else None)
            deadline = time.monotonic() + _GATHER_SECONDS
            while notice:
                notices.append(notice)
                notice = self._inbox.get(timeout=max(0, deadline - time.monotonic()))
            self._is_closed = True
        return notices

    def _deliver(self) -> None:
        """Show the waiting notifications in order, until one fails."""
        while self._outbox:
            try:
                with suppress(NoAnswer):
                    show(*self._outbox[0])
            except NotShown as error:
                # Each attempt may start PowerShell, and some desktops never show anything.
                self._retry_in = min(max(2 * self._retry_in, _FIRST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS)
                self._on_trouble(str(error))
                return
            self._outbox.popleft()
            self._retry_in = 0
            self._on_trouble(None)


def _compose(notices: list[Notice]) -> _Notification:
    """Make one notification of a project's notices. What needs a person comes first, and gives the title."""
    notices = sorted(notices, key=lambda notice: (notice.is_repair, notice.is_sure))
    shown = notices[:_LINES_SHOWN]
    lines = [notice.line for notice in shown]
    if len(notices) > len(shown):
        lines.append(_("And {count} more: see `memwatchd status`.", count=len(notices) - len(shown)))
    if repairs := dict.fromkeys(notice.change for notice in shown if notice.is_repair and notice.change):
        commands = join(_(", "), (f"`memwatchd undo {change}`" for change in repairs))
        lines.append(_("To reverse: {commands}", commands=commands))
    first = notices[0]
    language = choose_language(find_app_dirs(), first.root)
    title = printable(translate(labelled(first.root.name, first.title), language))
    body = "\n".join(printable(translate(line, language)) for line in lines)
    return _Notification(title, body, _buttons_for(first, language))


def _buttons_for(notice: Notice, language: str) -> Buttons:
    buttons = {}
    if notice.change and notice.is_repair:
        buttons = dict(_undo_button(notice.change, language))
    elif notice.change:
        buttons[translate(_("Restore"), language)] = partial(_undo, notice.change, language)
    if notice.path and notice.path.is_file():
        buttons[translate(_("Open"), language)] = partial(_open_file, notice.path, language)
    return buttons


def _undo_button(change: int, language: str) -> Buttons:
    return {translate(_("Undo {change}", change=change), language): partial(_undo, change, language)}


def _undo(change: int, language: str) -> None:
    """Run the very command that the notification names, and show what it says."""
    command = [*MEMWATCHD, "undo", str(change)]
    try:
        said = error_output(run_program(command, env=os.environ | {"LANGUAGE": language}, cwd=Path("/")))
    except (OSError, TimeoutExpired) as error:
        said = _("Change {change} was not undone: {reason}.", change=change, reason=describe(error))
    _show_answer(said, language)


def _open_file(path: Path, language: str) -> None:
    command = ["xdg-open", path.as_uri()]
    if "NOTIFY_SOCKET" in os.environ:  # An editor must not inherit the service's sandbox, or stop with it.
        command = ["systemd-run", "--user", "--quiet", "--collect", "--property=KillMode=process", *command]
    try:
        start_detached(command, cwd=Path("/")).wait()
    except OSError as error:
        failure = _(
            "The file was not opened, because {command} cannot be run: {reason}.",
            command=command[0],
            reason=describe(error),
        )
        _show_answer(failure, language)


def _show_answer(text: str, language: str) -> None:
    """Tell the person what came of pressing a button."""
    with suppress(NotShown):
        show("memwatchd", translate(text, language))
