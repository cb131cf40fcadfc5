"""Turn a stream of findings into few notifications, on a thread of their own."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from memwatchd.findings import Finding
from memwatchd.notify.desktop import NoAnswer, NotShown, show
from memwatchd.text.display import printable

_GATHER_SECONDS = 0.5
_REPEAT_SECONDS = 3600
_REPORTS_AN_HOUR = 4
_RETRY_SECONDS = 3
_BACKLOG = 10
_LINES = 3


class Notifier:
    """`tell` never blocks. `on_trouble` hears why notifications do not arrive, and None once they do."""

    def __init__(self, on_trouble: Callable[[str | None], None]) -> None:
        self._on_trouble = on_trouble
        self._inbox: SimpleQueue[tuple[Path, Finding] | None] = SimpleQueue()
        self._outbox: deque[tuple[str, str]] = deque(maxlen=_BACKLOG)
        self._told: dict[object, list[float]] = {}
        self._thread = threading.Thread(target=self._run, name="notifier", daemon=True)
        self._thread.start()

    def tell(self, root: Path, finding: Finding) -> None:
        """Notify, unless the same kind of thing was said about this file within the hour.

        What needs a person may be said a few times. Reminders have a limit of their own.
        """
        now, topic = time.time(), (root, finding.path, finding.kind, finding.fixed, finding.sure)
        recent = [when for when in self._told.get(topic, ()) if 0 <= now - when < _REPEAT_SECONDS]
        if finding.kind == "handoff" or len(recent) < (1 if finding.fixed else _REPORTS_AN_HOUR):
            self._told[topic] = [*recent, now]
            self._inbox.put((root, finding))

    def close(self) -> None:
        """Send what is left, if that is quick."""
        self._inbox.put(None)
        self._thread.join(timeout=1)

    def _run(self) -> None:
        running = True
        while running:
            gathered: dict[tuple[Path, bool], list[Finding]] = {}
            deadline = time.monotonic() + _RETRY_SECONDS if self._outbox else None
            with suppress(Empty):
                while item := self._inbox.get(timeout=deadline and max(0, deadline - time.monotonic())):
                    deadline = deadline if gathered else time.monotonic() + _GATHER_SECONDS
                    gathered.setdefault((item[0], item[1].kind == "handoff"), []).append(item[1])
                running = False
            self._outbox.extend(compose(root, findings) for (root, _), findings in gathered.items())
            self._deliver()

    def _deliver(self) -> None:
        while self._outbox:
            try:
                with suppress(NoAnswer):
                    show(*self._outbox[0])
            except NotShown as error:
                self._on_trouble(str(error))
                return
            self._outbox.popleft()
            self._on_trouble(None)


def compose(root: Path, findings: list[Finding]) -> tuple[str, str]:
    """The title and body of one notification, with what needs a person first."""
    findings = sorted(findings, key=lambda finding: (finding.fixed, finding.sure))
    lines = [printable(f"{finding.place} {finding.text}") for finding in findings[:_LINES]]
    if len(findings) > _LINES:
        lines.append(f"And {len(findings) - _LINES} more: see `memwatchd status`.")
    if any(finding.fixed for finding in findings):
        lines.append("`memwatchd undo` reverses the last change.")
    return printable(f"{root.name}: {_title(findings[0])}"), "\n".join(lines)


def _title(finding: Finding) -> str:
    if finding.kind == "handoff":
        return "update the handoff"
    if finding.kind == "skipped":
        return "memory is not guarded"
    if finding.kind == "wiped":
        return "memory was lost, but can be restored"
    if finding.kind == "secret":
        return "a secret is in the memory"
    if not finding.fixed:
        return "memory needs a look"
    return "memory repaired" if finding.sure else "memory repaired, but unsure"
