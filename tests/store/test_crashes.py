"""A change survives a crash, or another writer, between any two of its steps."""

import itertools
import os
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress

import pytest
from support import CHINESE, MEMWATCHD, YESTERDAY, Sandbox, linux_only, missing, need, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Busy
from memwatchd.checks import describe_finding
from memwatchd.store import changes, events, texts
from memwatchd.store.database import open_database
from memwatchd.store.rewrite import hold
from memwatchd.store.rewrite.held import HoldPolicy, padding, progress

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

STEPPING = tuple(
    os.path.join(*parts) for parts in [("store", "changes.py"), ("guard", "audit.py"), ("rewrite", "")]
)
EFFECTS = {"open", "close", "write", "fsync", "ftruncate", "fcntl", "execute", "sleep", "readall", "utime"}
SHRINKS = b"one\n- [auto] job\ntwo\n", "one\ntwo\n"
GROWS = b"one\n[auto] x\n" + f"{CHINESE}\n".encode("cp936"), f"one\n{CHINESE}\n"
CRASHES = {
    "shrinks": (*SHRINKS, ""),
    "grows": (*GROWS, ""),
    "shrinks-then-written": (*SHRINKS, "written after the crash\n"),
    "grows-then-written": (*GROWS, "written after the crash\n"),
}


def at_step(number, action):
    """Call `action` just before the nth system call or statement of a rewrite."""
    steps = itertools.count()

    def profile(frame, event, function):
        ours = any(part in frame.f_code.co_filename for part in STEPPING)
        if event == "c_call" and ours and function.__name__ in EFFECTS and next(steps) == number:
            action()

    sys.setprofile(profile)


def crash_at(number, box, name):
    """Run a pass in a child that dies at that step. Returns whether it got so far."""
    if (child := os.fork()) == 0:
        try:
            at_step(number, lambda: os._exit(9))
            box.visit(name, overdue=True)
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9


def settle(box, name):
    os.utime(box.memory / name, (YESTERDAY, YESTERDAY))
    outcome = box.visit(name)
    assert not outcome.busy
    return outcome.findings


def each_way(cases, quick):
    """Pair each way of rewriting with each named case. A swap is a slow test unless `quick` names it."""
    for way, (name, values) in itertools.product(("usual", "swap", "macOS"), cases.items()):
        marks = [] if way == "usual" else [linux_only]
        if way != "usual" and f"{way}-{name}" not in quick:
            marks.append(pytest.mark.slow)
        yield pytest.param(way, *values, marks=marks, id=f"{way}-{name}")


@pytest.fixture(params=["usual", *(pytest.param(way, marks=linux_only) for way in ("swap", "macOS"))])
def read_along(request, monkeypatch):
    """Optionally keeps a file open, as `tail -f` does, which leaves only the swap."""
    if request.param == "macOS":  # Its own code and the real lsof, but Linux's two system calls.
        from memwatchd.store.rewrite import linux, macos

        need("lsof")
        monkeypatch.setattr(
            macos, "SYSTEM", linux.SYSTEM._replace(has_writers=macos.has_writers, keep_out=id)
        )
        monkeypatch.setattr(changes, "hold", macos.hold)
        monkeypatch.setattr(changes, "has_writers", macos.has_writers)
    with ExitStack() as stack:
        yield lambda path: request.param != "usual" and stack.enter_context(open(path, "rb"))


def skip_lsof(monkeypatch):
    """Spare the macOS code thousands of runs of lsof, in a test that has no writers for it to find."""
    from memwatchd.store.rewrite import macos

    if changes.hold is macos.hold:
        monkeypatch.setattr(macos, "has_writers", lambda path: False)
        monkeypatch.setattr(macos, "SYSTEM", macos.SYSTEM._replace(has_writers=macos.has_writers))
        monkeypatch.setattr(changes, "has_writers", macos.has_writers)


@posix_only
@pytest.mark.parametrize(
    ("read_along", "damaged", "healthy", "later"),
    list(each_way(CRASHES, quick=["swap-shrinks-then-written"])),
    indirect=["read_along"],
)
def test_a_crash_at_every_step_loses_nothing(box, read_along, monkeypatch, damaged, healthy, later):
    skip_lsof(monkeypatch)
    box.write("warm.md", damaged)
    box.visit("warm.md")  # Loads the encoding tables once, rather than in every child.
    for step in itertools.count():
        name = f"{step}.md"
        read_along(box.write(name, damaged))
        if not crash_at(step, box, name):
            break
        box.append(name, later)
        findings = settle(box, name)
        assert box.read(name) == healthy + later, step
        assert box.read("audit-log.md").count(f"/{name}: ") in (1, 2), step
        assert all(finding.fixed for finding in findings), step
    assert step > 15
    assert not list(box.memory.glob(".*.swap"))
    with closing(open_database(find_app_dirs().state)) as db:
        changed = [event.path.name for event in events.latest(db, box.root)]
    assert sorted(changed) == sorted(["warm.md", *(f"{n}.md" for n in range(step + 1))])


@linux_only
def test_a_second_crash_during_recovery_loses_nothing(box):
    damaged, healthy = SHRINKS
    for first in itertools.count():
        path = box.write(f"{first}.md", damaged)
        assert crash_at(first, box, path.name)
        if path.read_bytes() == healthy.encode() + padding(len(damaged) - len(healthy)):
            break
    for step in itertools.count():
        name = f"again-{step}.md"
        box.write(name, damaged)
        assert crash_at(first, box, name)
        box.append(name, "later\n")
        if not crash_at(step, box, name):
            break
        settle(box, name)
        assert box.read(name) == healthy + "later\n", step
    assert step > 10


def append(path):
    with open(path, "ab") as file:
        file.write(b"mine\n")


def rename_save(path):
    path.with_suffix(".tmp").write_bytes(b"mine\n" + path.read_bytes())
    path.with_suffix(".tmp").replace(path)


def truncate_save(path):
    path.write_bytes(b"mine\n" + path.read_bytes())


WRITERS = {writer.__name__: [writer] for writer in (append, rename_save, truncate_save)}


@posix_only
@pytest.mark.parametrize(
    ("read_along", "writer"),
    list(each_way(WRITERS, quick=["swap-append", "swap-rename_save", "swap-truncate_save"])),
    indirect=["read_along"],
)
def test_a_write_between_every_two_steps_survives(box, db, read_along, writer):
    damaged, healthy = SHRINKS
    for step in itertools.count():
        name = f"{step}.md"
        read_along(path := box.write(name, damaged))
        thread = threading.Thread(target=writer, args=[path])
        at_step(step, lambda thread=thread: (thread.start(), thread.join(0.05)))  # A lease makes it wait.
        try:
            findings = box.visit(name, overdue=True).findings
        finally:
            sys.setprofile(None)
        if thread.ident is None:
            break
        thread.join()
        findings += settle(box, name)
        if "mine" not in box.read(name):
            assert writer is not append
            assert {finding.kind for finding in findings if not finding.fixed} == {"wiped"}, step
            conflict = next(event for event in events.latest(db, None) if event.kind == "conflict")
            assert events.steps_of(db, conflict.id)[0].traces[0].old == b"mine\n" + damaged
        else:
            assert box.read(name) == (healthy + "mine\n" if writer is append else "mine\n" + healthy), step
        assert box.read("audit-log.md").count(f"/{name}: ") in ((1,) if writer is append else (1, 2)), step
    assert step > 15
    assert db.execute("SELECT path FROM journal").fetchall() == []


def test_a_torn_write_is_completed(box, db):
    before, after = b"[auto] x\n" + b"a line\n" * 400, b"a line\n" * 400
    torn = (after + padding(9))[:1024] + before[1024:]
    assert progress(torn, before, after) == ("torn", after)
    path = box.write("a.md", torn + b"later\n")
    texts.write_journal(db, texts.JournalEntry(path, 1, None, before, after))
    settle(box, "a.md")
    assert path.read_bytes() == after + b"later\n"


def test_a_file_that_matches_no_image_is_left_and_the_old_one_can_be_restored(box, db):
    path = box.write("a.md", "something else\n")
    texts.write_journal(db, texts.JournalEntry(path, None, None, b"old\n[auto] x\n", b"old\n"))
    assert "memwatchd undo" in box.cli("fix", expect=1)
    assert box.read("a.md") == "something else\n"
    box.cli("undo")
    assert box.read("a.md") == "old\n[auto] x\nsomething else\n"


@posix_only
def test_mode_and_owner_are_kept(box, read_along):
    path = box.write("a.md", SHRINKS[0])
    path.chmod(0o640)
    with suppress(PermissionError):
        os.chown(path, 1234, 5678)
    was, reader = path.stat(), read_along(path)
    settle(box, "a.md")
    now = path.stat()
    assert box.read("a.md") == SHRINKS[1]
    assert (now.st_mode, now.st_uid, now.st_gid) == (was.st_mode, was.st_uid, was.st_gid)
    assert (now.st_ino == was.st_ino) == (sys.platform == "linux" and not reader)


def test_a_file_that_is_open_for_writing_waits(box, read_along):
    with open(box.write("a.md", SHRINKS[0]), "ab"):
        assert "another program has" in str(box.visit("a.md").busy)
    assert box.read("a.md") == SHRINKS[0].decode()


@linux_only
def test_a_hard_link_is_not_broken_by_a_swap(box):
    path = box.write("a.md", SHRINKS[0])
    os.link(path, box.root / "twin")
    with open(path, "rb"):
        (finding,) = box.visit("a.md", "watch").findings
    assert "hard links" in describe_finding(finding)
    assert path.samefile(box.root / "twin")


@linux_only
@pytest.mark.parametrize("full", ["project", "state"])
def test_a_full_disk_changes_nothing_until_there_is_room(tmp_path, full):
    need("unshare")
    disk, notes = tmp_path / "disk", GROWS[0] + f"> {CHINESE}\n".encode("cp936") * 400
    disk.mkdir()
    (tmp_path / "notes").write_bytes(notes)
    root = disk if full == "project" else Sandbox(tmp_path / "project").root
    script = """set -e; mount -t tmpfs -o size=2m none disk; root=$1; shift
        mkdir -p "$root/memory"; echo fine > "$root/memory/a.md"; "$@" fix "$root"
        cp notes "$root/memory/a.md"; cat /dev/zero > disk/filler || true
        if "$@" fix "$root"; then exit 1; fi
        cmp notes "$root/memory/a.md"; test ! -s "$root/memory/audit-log.md"
        rm disk/filler; "$@" fix "$root"; cp "$root"/memory/*.md ."""
    if subprocess.run(
        ["unshare", "-rm", "mount", "-t", "tmpfs", "none", disk], capture_output=True
    ).returncode:
        missing("needs a mount namespace")
    environment = os.environ | ({"MEMWATCHD_HOME": str(disk / "state")} if full == "state" else {})
    command = ["unshare", "-rm", "sh", "-c", script, "-", root, *MEMWATCHD]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert (tmp_path / "a.md").read_text() == GROWS[1] + f"> {CHINESE}\n" * 400
    assert (tmp_path / "audit-log.md").read_text().count("[auto] x") == 1


@linux_only
def test_a_writer_that_closes_at_any_step_is_not_waited_for_as_if_it_were_a_reader(tmp_path):
    path = tmp_path / "diary.md"
    for step in range(12):
        with open(path, "ab", buffering=0) as writer:
            writer.write(b"one\n")
            at_step(step, writer.close)
            try:
                with hold(path, HoldPolicy(unprotected=False)):
                    assert writer.closed
            except Busy as busy:
                assert busy.retry_in is None, step  # noqa: PT017 - Some steps raise, and some do not.
            finally:
                sys.setprofile(None)
