"""What reaches a real notification server."""

import os
import signal

from support import CHINESE, create, linux_only, memwatchd, wait_for

pytestmark = linux_only


def test_the_demo_does_the_main_job_and_notifies(desktop, home):
    desktop.start_server()
    output = memwatchd("demo")
    assert f"diary.md: {CHINESE}" in output
    assert "audit-log.md: - " in output
    assert "cp936" in desktop.await_text("demo: memory repaired")
    assert "Fix the login timeout" in desktop.await_text("demo: update the handoff")
    assert "never to run `npm install`" in output
    assert "MEMORY.md:" in output.partition("A commit renames")[2]
    assert "moved to src/auth.py" in desktop.await_text("demo: a commit has made a note untrue")
    assert not (home / "state").exists()


def test_a_noisy_job_makes_one_notification(box, desktop, start):
    desktop.start_server()
    daemon = start(box.root)
    for number in range(500):
        box.append("a.md", f"[auto] line {number}\n")
    assert "memwatchd undo" in desktop.await_text("memory/a.md")
    box.append("a.md", "[auto] the next run\n")
    wait_for(lambda: len(box.logged()) == 501)
    daemon.catch_up(box)
    desktop.await_text("canary.md")
    assert sum("memory/a.md" in shown for shown in desktop.shown()) == 1


def test_markup_in_a_name_stays_text(box, desktop, start):
    desktop.start_server()
    box.write("<b>&\\n.md", "[auto] x\n")
    start(box.root)
    assert "&lt;b&gt;&amp;\\n.md" in desktop.await_text("项目 one: memory repaired")


def test_a_late_or_frozen_server_delays_no_repair_and_misses_nothing(box, desktop, start):
    daemon = start(box.root)
    box.append("early.md", "[auto] x\n")
    daemon.await_log("no notification server")
    server = desktop.start_server()
    desktop.await_text("early.md")
    server.send_signal(signal.SIGSTOP)
    box.append("frozen.md", "[auto] x\n")
    daemon.await_log("not answering")
    daemon.catch_up(box)
    server.send_signal(signal.SIGCONT)
    desktop.await_text("canary.md")
    assert sum("frozen.md" in shown for shown in desktop.shown()) == 1


def test_the_buttons_undo_a_change_and_open_its_file(box, desktop, start, tmp_path, monkeypatch):
    opener = (
        create(tmp_path, {"bin/xdg-open": f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n'}) / "bin/xdg-open"
    )
    opener.chmod(0o755)
    monkeypatch.setenv("PATH", f"{opener.parent}:{os.environ['PATH']}")
    desktop.start_server()
    start(box.root)
    box.append("a.md", text := "- mine\n- [auto] ping\n")
    wait_for(lambda: box.logged())
    desktop.press("Undo 1")
    wait_for(lambda: box.read("a.md") == text)
    desktop.await_text("Undid change 1")
    assert "`memwatchd undo 1`" in desktop.await_text("memory repaired")
    box.append("b.md", "- mine\n</content>\n")
    desktop.press("Open")
    wait_for(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
    assert (tmp_path / "opened").read_text().strip() == (box.memory / "b.md").as_uri()
