"""A desktop that never shows anything."""

from pathlib import Path
from queue import Empty, SimpleQueue

from support import wait_for

from memwatchd.base.desktop import NotShown
from memwatchd.daemon import announcer


def test_a_failing_notification_is_tried_less_and_less_often_and_still_arrives(monkeypatch):
    pauses, shown = [], []

    class Impatient(SimpleQueue):
        """Records each pause instead of making it."""

        def get(self, timeout):
            if timeout is None or not self.empty():
                return super().get()
            pauses.append(timeout)
            raise Empty

    def show(title, body, buttons):
        if len(pauses) < 20:
            raise NotShown("powershell.exe failed")
        shown.append(body)

    monkeypatch.setattr(announcer, "SimpleQueue", Impatient)
    monkeypatch.setattr(announcer, "show", show)
    sender = announcer.Notifier(lambda _: None)
    sender.tell(announcer.Notice(Path("project"), "title", "line", "topic"))
    wait_for(lambda: shown)
    sender.close()
    assert shown == ["line"]
    assert sum(pauses) > 2 * 3600
    assert max(pauses) <= 900
