"""`setup`: its plan, its question, what it leaves running, and its ending.

The tests' environment has no login service, desktop or network, like a bare container.
"""

import os
import subprocess

import psutil
import pytest
from click.testing import CliRunner
from support import MEMWATCHD, Sandbox, create, linux_only, memwatchd, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import is_running, read_report, request_stop
from memwatchd.base.errors import Error
from memwatchd.cli import first_run
from memwatchd.clients import NAMES
from memwatchd.clients import connect as connecting
from memwatchd.clients.settings_entries import is_connected
from memwatchd.project.registry import registered

pytestmark = linux_only  # Elsewhere it would install a real login service.


@pytest.fixture(autouse=True)
def machine(home, monkeypatch):
    """No real client is to be found, and no daemon outlives the test."""
    folders = os.environ["PATH"].split(os.pathsep)
    kept = (f for f in folders if not any(os.path.exists(os.path.join(f, name)) for name in NAMES))
    monkeypatch.setenv("PATH", os.pathsep.join(kept))
    yield
    request_stop(find_app_dirs())


@pytest.fixture
def run_setup(box, monkeypatch):
    """Runs it in this process, with no daemon, no download, and all the time that it wants."""
    find_app_dirs().create()
    find_app_dirs().settings_file.write_text("model = 'nowhere'")
    monkeypatch.setattr(connecting.compileall, "compile_dir", lambda *_, **__: None)
    monkeypatch.setattr(first_run, "_start_daemon", lambda *_: None)
    monkeypatch.setattr(first_run, "_CHECK_SECONDS", 600)
    monkeypatch.setattr(first_run, "_SUGGEST_SECONDS", 600)

    def run(*arguments, expect=0):
        result = CliRunner().invoke(first_run.setup, [str(box.root), *arguments], catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result.output

    return run


def everything_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def in_a_terminal(box, keys, *options):
    """Run `setup` on a terminal of its own, and type `keys` at its question. Return its status and output."""
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    # Tests that run in the background would pass on an order to ignore Ctrl-C.
    command = ["env", "--default-signal=INT", "setsid", "--ctty", *MEMWATCHD, "setup", *options]
    process = subprocess.Popen(command, cwd=box.root, **streams)
    os.close(theirs)
    shown = b""
    with open(ours, "r+b", buffering=0) as terminal:
        while True:
            try:
                shown += terminal.read(4096)
            except OSError:  # It has ended.
                return process.wait(), shown.decode()
            if shown.endswith(b"[Y/n] "):
                # Python does not notice a Ctrl-C that comes after the prompt but before the read.
                wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
                terminal.write(keys)


def test_a_dry_run_shows_the_plan_and_changes_nothing_at_all(box, home, tmp_path):
    (box.root / ".memwatchd.toml").unlink()
    box.commit()
    (home / ".qwen").mkdir()
    before = everything_in(tmp_path)
    plan = box.cli("setup", "--dry-run")
    assert everything_in(tmp_path) == before
    for step in ("Create HANDOFF.md", "Create .memwatchd.toml", "merge driver", "Connect Qwen", "220 MB"):
        assert step in plan


@pytest.mark.parametrize("keys", [b"n\n", b"\x03", b"\x04"], ids=["no", "Ctrl-C", "end of input"])
def test_whoever_does_not_agree_has_nothing_changed(box, tmp_path, keys):
    before = everything_in(tmp_path)
    status, shown = in_a_terminal(box, keys)
    assert (status, shown.count("[Y/n]"), "Nothing was changed." in shown) == (1, 1, True)
    assert everything_in(tmp_path) == before


def test_in_a_container_it_leaves_a_daemon_that_indexes_and_passes_doctor(box, model, tmp_path):
    box.write("MEMORY.md", "- The database is Postgres.\n")
    status, shown = in_a_terminal(box, b"\n")
    assert (status, "no systemd user session" in shown, "no desktop" in shown) == (0, True, True)

    def is_embedded():
        index = box.json("status")[1]["search"]
        return index and (index["entries"], index["waiting"]) == (1, 0)

    wait_for(is_embedded, seconds=60)  # The terminal has been closed by now.
    assert "FAIL" not in box.cli("doctor")
    imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    said = box.cli("remember", "The database is MySQL.", env=imports)
    assert ("is Postgres" in said, "numpy" in said) == (True, False)  # The daemon's model was used.

    dirs, other = find_app_dirs(), Sandbox(tmp_path / "other")
    daemon = psutil.Process(read_report(dirs)["pid"])
    status, shown = in_a_terminal(other, b"n\n", "--yes")
    assert (status, "[Y/n]" in shown, read_report(dirs)["pid"]) == (0, False, daemon.pid)
    wait_for(lambda: str(other.root) in read_report(dirs)["projects"])
    memwatchd("uninstall")
    assert not is_running(dirs)


def test_it_ends_with_what_was_gained_and_the_next_step(box, home, run_setup):
    (home / ".codex").mkdir()
    create(box.root, {"AGENTS.md": "- Never run `npm publish`.\n"})
    box.write("HANDOFF.md", "# Handoff\n\n## 2020-01-05\n\n- [ ] Finish the login page.\n")
    box.write("mistakes.md", "- We use pnpm.\n  - Never run: `npm install`\n")
    box.write("MEMORY.md", "- [auto] a script's line\n<<<<<<< ours\n- a\n=======\n- b\n>>>>>>> theirs\n")
    ending = run_setup().partition(f"In {box.root}:")[2]
    for words in (
        "where the work stands: memory/HANDOFF.md",
        "Rules that are enforced: 1",
        "could become rules: 1",
        "may have expired: 1",
        "can be repaired: 1",
        "Findings that need you: 1",
        "memory/MEMORY.md:2",
        "Left for you to do:\n  Codex skips hooks",
    ):
        assert words in ending
    assert ending.splitlines()[-1].startswith("Next: start a new conversation in Codex.")


def test_the_plan_does_not_promise_again_what_is_done(box, home, start):
    create(home, {".qwen/settings.json": "{}", ".gemini/settings.json": "{}"})
    box.cli("connect", "qwen")
    start(box.root)
    plan = box.cli("setup", "--dry-run")
    assert [step in plan for step in ("Connect Gemini", "Connect Qwen", "Start a")] == [True, False, False]
    assert "set up already: Qwen Code, the daemon" in plan


def test_with_no_time_to_check_it_does_not_call_the_notes_sound(box, run_setup, monkeypatch):
    box.write("MEMORY.md", "- The database is Postgres.\n")
    assert "Nothing in the notes needs you." in run_setup()
    monkeypatch.setattr(first_run, "_CHECK_SECONDS", 0)
    said = run_setup()
    assert ("is checking the rest" in said, "Nothing in the notes" in said) == (True, False)


def test_a_step_that_fails_is_told_and_stops_no_other(box, home, run_setup, monkeypatch):
    def fail(*_):
        raise Error("no daemon today")

    monkeypatch.setattr(first_run, "_start_daemon", fail)
    create(home, {".gemini/settings.json": "{ broken", ".qwen/settings.json": "{}"})
    said = run_setup(expect=1)
    assert (said.count("Failed: "), "no daemon today" in said) == (2, True)
    assert is_connected(connecting.load_setup(find_app_dirs(), "qwen"))
    assert box.root in registered(find_app_dirs())


def test_it_connects_what_it_finds_and_uninstall_reverses_it(box, home, run_setup):
    theirs = {".codex/config.toml": "# Mine.\n", ".qwen/settings.json": "{}"}
    create(home, theirs)
    run_setup()
    connected = [agent.client.name for agent in connecting.all_setups(find_app_dirs()) if is_connected(agent)]
    assert connected == ["codex", "qwen"]
    memwatchd("uninstall")
    left = [path for folder in (".codex", ".qwen") for path in (home / folder).rglob("*")]
    assert {path.relative_to(home).as_posix(): path.read_text() for path in left} == theirs
    assert list(box.root.glob("*.md")) == []


@pytest.mark.parametrize("command", ["check", "check .", "fix .", "context", "context .", "rules", "init"])
def test_nothing_advises_init_in_the_home_folder(home, command):
    said = memwatchd(*command.split(), cwd=home, expect=2)
    assert ("whole home folder" in said, "memwatchd init" in said) == (True, False)


def test_the_page_for_the_home_folder_is_the_overview(box, home, tmp_path):
    box.cli("init")
    memwatchd("view", home, "--out", tmp_path / "page.html", cwd=tmp_path)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert (box.root.name in page, "memwatchd init" in page) == (True, False)
