"""A real daemon, real files and real git."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from support import CHINESE, MEMWATCHD, YESTERDAY, Sandbox, linux_only, memwatchd, posix_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs


def await_logged(box, line):
    wait_for(lambda: line in box.logged())


def delete(folder):
    """Windows keeps a folder for as long as the daemon has anything in it open."""
    wait_for(lambda: shutil.rmtree(folder, ignore_errors=True) or not folder.exists())


def test_it_repairs_what_happened_while_it_was_off_and_what_happens_now(box, start):
    box.write("a.md", f"{CHINESE}\r\n".encode("utf-16"))
    daemon = start(box.root)
    wait_for(lambda: box.read("a.md") == f"{CHINESE}\r\n")
    box.append("a.md", "- [auto] 私密的内容\n")
    daemon.await_log("memory/a.md:2 moved to audit-log.md")
    assert box.logged() == ["- [auto] 私密的内容"]
    assert "私密" not in daemon.log
    assert "登录" not in daemon.log


def test_it_catches_saves_new_folders_and_a_recreated_memory_folder(box, start):
    box.write("a.md", "mine\n")
    start(box.root).catch_up(box)  # Windows cannot rename over a file that is being read.
    box.write("a.md.tmp.1", "mine\n[auto] renamed\n").replace(box.memory / "a.md")
    await_logged(box, "[auto] renamed")
    box.write("new/deep/b.md", "[auto] deep\n")
    await_logged(box, "[auto] deep")
    wait_for(lambda: not box.read("new/deep/b.md"))
    for attempt in range(2):
        delete(box.memory)
        box.write("c.md", f"[auto] again {attempt}\n")
        wait_for(lambda: not box.read("c.md"))
        assert box.logged() == [f"[auto] again {attempt}"]


@linux_only
def test_it_polls_for_a_write_that_raises_no_event(box, start, tmp_path):
    os.link(box.write("a.md", "mine\n"), tmp_path / "twin")
    start(box.root).catch_up(box)
    (tmp_path / "twin").write_text("mine\n[auto] unseen\n")
    await_logged(box, "[auto] unseen")


@linux_only
def test_it_catches_up_after_a_freeze_that_overflows_the_event_queue(box, start):
    daemon = start(box.root)
    daemon.process.send_signal(signal.SIGSTOP)
    with open("/proc/sys/fs/inotify/max_queued_events") as limit:
        for number in range(min(int(limit.read()), 100_000) + 10):
            box.append(f"{number % 2}.txt", "x")
    box.write("late/a.md", "[auto] late\n")
    daemon.process.send_signal(signal.SIGCONT)
    await_logged(box, "[auto] late")


def test_half_a_line_is_not_repaired(box, start):
    box.write("a.md", "")
    start(box.root).catch_up(box)
    data = f"[auto] {CHINESE}\n".encode()
    box.append("a.md", data[:13])
    time.sleep(0.3)  # A slow writer.
    box.append("a.md", data[13:])
    await_logged(box, f"[auto] {CHINESE}")


@pytest.mark.parametrize(
    "lines", [["## [auto] report", "cpu 3%", "disk 9%"], ["- [auto] job", "  cpu", "  disk"]]
)
def test_a_block_written_by_quick_echoes_moves_whole(box, start, lines):
    box.write("a.md", "- mine\n")
    start(box.root).catch_up(box)
    for line in lines:
        box.append("a.md", f"{line}\n")
        time.sleep(0.1)
    wait_for(lambda: box.logged()[1:] == lines and box.read("a.md") == "- mine\n")


@posix_only
def test_a_reader_only_delays_the_repair_even_if_writes_never_pause(box, start):
    with open(box.write("a.md", "mine\n"), "rb"):
        start(box.root)
        box.append("a.md", "[auto] x\n")
        wait_for(lambda: box.append("a.md", "more\n") or "[auto]" not in box.read("a.md"))
    assert box.logged() == ["[auto] x"]


def test_status_says_what_is_guarded_and_what_waits(box, start):
    box.cli("init")
    assert "not running" in box.cli("status", expect=1)
    daemon = start()
    with open(box.memory / "diary.md", "ab", buffering=0) as writer:
        writer.write(b"[auto] x\n")
        wait_for(lambda: "memory/diary.md is waiting: another program has" in box.cli("status", expect=None))
    daemon.await_log("moved to")
    alive, project = box.json("status", expect=0)
    assert alive["running"]
    assert "memory/HANDOFF.md" in project["files"]
    assert "moved to audit-log.md" in project["latest"][-1]["message"]


def test_it_follows_registrations_and_settings_and_keeps_the_last_good_ones(box, start):
    daemon = start(ready="no project is registered")
    box.write("a.md", "[bot] one\n")
    box.cli("init")
    daemon.await_log("guarding")
    box.settings('markers = ["[bot]"]')
    await_logged(box, "[bot] one")
    box.settings("markers = 3")
    daemon.await_log("`markers` must be")
    box.append("a.md", "[bot] two\n")
    await_logged(box, "[bot] two")
    box.cli("remove")
    daemon.await_log("no longer guarded")


def test_a_vanished_project_and_a_bad_file_do_not_stop_the_rest(box, start, tmp_path):
    other = Sandbox(tmp_path.resolve() / "other")
    other.write("a.md", "mine\n")
    os.truncate(box.write("huge.md", ""), 65 * 1024 * 1024)
    daemon = start(box.root, other.root)
    daemon.await_log("huge.md is larger")
    delete(other.root)
    daemon.await_log("is gone")
    daemon.catch_up(box)
    other.write("a.md", "[auto] back\n")
    await_logged(other, "[auto] back")
    assert daemon.log.count("huge.md is larger") == 1


def test_of_many_daemons_one_stays(box):
    command = [*MEMWATCHD, "run", box.root]
    crowd = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) for _ in range(8)]
    try:
        wait_for(lambda: sum(process.poll() is None for process in crowd) <= 1, seconds=180)
        assert sum(process.poll() is None for process in crowd) == 1
    finally:
        for process in crowd:
            process.kill()
    assert sum(b"already running" in process.communicate()[1] for process in crowd) == 7


@posix_only
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_stops_cleanly_and_prints_what_it_logs(box, number):
    process = subprocess.Popen(
        [*MEMWATCHD, "run", box.root], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output = process.stdout.readline() + process.stdout.readline()
    process.send_signal(number)
    output += process.communicate(timeout=30)[0]
    assert process.returncode == 0
    assert output.endswith(b"stopped\n")
    assert output.decode() == memwatchd("log")


def test_log_follows_across_rotation():
    dirs = find_app_dirs()
    dirs.create()
    dirs.log_file.write_text("zero\none\n")
    with subprocess.Popen([*MEMWATCHD, "log", "-f", "-n", "1"], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "one\n"
            with open(dirs.log_file, "a") as file:
                file.write("two\n")
            dirs.log_file.rename(dirs.logs / "memwatchd.2026-03-04_10-00-00.log")
            dirs.log_file.write_text("three\n")
            assert [process.stdout.readline(), process.stdout.readline()] == ["two\n", "three\n"]
        finally:
            process.kill()


def test_a_committed_file_is_left_and_reported_once_across_restarts(box, start):
    box.write("a.md", "[auto] committed\n")
    box.commit(when=YESTERDAY)
    first = start(box.root)
    first.await_log("run `memwatchd fix`")
    first.stop()
    second = start(box.root)
    second.catch_up(box)
    assert "a.md" not in second.log
    assert box.read("a.md") == "[auto] committed\n"


def test_git_behaves_as_with_no_daemon(box, start, tmp_path):
    def history(where):
        where.write("a.md", "base\n")
        where.commit(when=YESTERDAY)
        for branch in ("one", "two"):
            where.git("checkout", "-b", branch, "main")
            for number in range(5):
                where.append(f"{branch}.md", f"[auto] {number}\n".encode() + f"{CHINESE}\n".encode("cp936"))
                where.commit(when=YESTERDAY)

    def exercise(where):
        for _ in range(10):
            where.git("checkout", "one")
            where.git("checkout", "two")
        where.append("a.md", "draft\n")
        where.git("stash")
        where.git("rebase", "--exec", "sleep 0.2", "one")
        where.git("checkout", "main")
        where.git("merge", "--no-ff", "two", "-m", "merge")
        where.git("stash", "pop")
        return where.git("rev-parse", "HEAD:memory"), where.git("diff")

    control = Sandbox(tmp_path / "control")
    history(control)
    history(box)
    start(box.root)
    assert exercise(box) == exercise(control)
    assert box.logged() == []


def test_commits_are_reminded_live_in_worktrees_and_after_a_restart(box, start, tmp_path):
    box.settings("remind_every_minutes = 0")
    box.write("HANDOFF.md", "old news\n")
    box.commit(when=YESTERDAY)
    first = start(box.root)
    live = box.commit("live")
    first.await_log(live)
    box.git("worktree", "add", tmp_path / "tree")
    tree = Sandbox(tmp_path.resolve() / "tree")
    first.await_log(tree.commit("in a worktree"))
    tree.append("a.md", "[auto] from the worktree\n")
    await_logged(box, "[auto] from the worktree")
    first.stop()
    missed = box.commit("while it was off")
    second = start(box.root)
    second.await_log(missed)
    assert live not in second.log
    assert not [hook for hook in (box.root / ".git/hooks").iterdir() if hook.suffix != ".sample"]
