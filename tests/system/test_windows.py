"""What only Windows does. On Linux, `test_wine.py` runs these."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import CHINESE, MEMWATCHD, memwatchd, wait_for, windows_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import is_running, read_report
from memwatchd.base.desktop import NotShown, show
from memwatchd.base.programs import error_output, run_program
from memwatchd.daemon.login_entries import login_entry
from memwatchd.project.registry import register, registered
from memwatchd.project.settings import machine_codepages

pytestmark = windows_only


def cmd(box, line, *options):
    command = f"cmd {' '.join(options)} /c {line}"
    subprocess.run(command, cwd=box.memory, check=True, creationflags=subprocess.CREATE_NO_WINDOW)


def test_the_code_pages_come_from_the_system():
    assert f"cp{ctypes.windll.kernel32.GetOEMCP()}" in (*machine_codepages(), "cp65001")


def test_cmd_appends_are_repaired_and_moved(box, start):
    if "cp936" not in machine_codepages():
        pytest.skip("cmd writes Chinese only under code page 936")
    box.write("diary.md", "# Diary\r\n")
    daemon = start(box.root)
    cmd(box, "echo 中文>> diary.md")
    daemon.await_log("repaired text")
    assert box.read("diary.md") == "# Diary\r\n中文\r\n"
    cmd(box, "echo [auto] 检查通过>> diary.md")
    wait_for(lambda: box.logged() == ["[auto] 检查通过"] and box.read("diary.md") == "# Diary\r\n中文\r\n")


def test_cmd_unicode_appends_are_repaired(box, start):
    box.write("diary.md", "# Diary\r\n")
    start(box.root)
    cmd(box, f"echo {CHINESE}>> diary.md", "/u")
    wait_for(lambda: box.read("diary.md") == f"# Diary\r\n{CHINESE}\r\n")


def test_a_reader_that_shares_writing_does_not_block_a_repair(box):
    with open(box.write("a.md", "mine\n[auto] x\n"), "rb"):
        box.cli("fix")
    assert box.read("a.md") == "mine\n"


@pytest.mark.skipif(not os.environ.get("MEMWATCHD_TEST_DISPOSABLE"), reason="writes to the real registry")
def test_the_logon_entry_from_install_to_uninstall(box, home, monkeypatch):
    monkeypatch.setenv("MEMWATCHD_HOME", str(home / "状态 100%"))
    dirs = find_app_dirs()
    entry = login_entry(dirs)
    try:
        box.cli("setup")
        first = read_report(dirs)["pid"]
        assert str(first) in memwatchd("service", "install")
        os.kill(first, signal.SIGTERM)
        box.append("diary.md", "[auto] after a kill\n")
        wait_for(lambda: "[auto] after a kill" in box.logged(), seconds=60)
        memwatchd("service", "stop")
        assert not is_running(dirs)
        # A new logon: Wine's own start-up reads the Run key; elsewhere, run what it holds.
        bare = {name: value for name, value in os.environ.items() if name != "MEMWATCHD_HOME"}
        logon = subprocess.Popen("wineboot" if shutil.which("wineboot") else entry.installed(), env=bare)
        box.append("diary.md", "[auto] after a logon\n")
        wait_for(lambda: "[auto] after a logon" in box.logged(), seconds=60)
    finally:
        memwatchd("uninstall")
    logon.wait(30)
    assert (entry.installed(), is_running(dirs)) == (None, False)


@pytest.mark.parametrize("text", ["Read it from $DB_PASS or %DB_PASS%", "~/notes", "*"])
def test_a_note_is_stored_as_it_was_typed(box, monkeypatch, text):
    monkeypatch.setenv("DB_PASS", "hunter2")
    box.cli("remember", text)
    assert any(text in path.read_text("utf-8") for path in box.memory.rglob("*.md"))


def test_paths_take_wildcards_and_the_home_folder(box, home):
    for name in ("a.md", "b.md", "[ab].md"):
        box.write(name, "[auto] x\n")
    assert [found["path"] for found in box.json("check", "memory/[ab].md")] == ["memory/[ab].md"]
    assert "2 files" in box.cli("fix", "memory/?.md")
    (home / "work").mkdir()
    box.cli("init", "~/work")
    assert home / "work" in registered(find_app_dirs())


@pytest.mark.parametrize("reader", ["a file", "MSYSTEM", "CLAUDECODE", "a pipe"])
def test_output_is_utf8_except_in_a_pipe_to_windows_own_shells(box, tmp_path, monkeypatch, reader):
    box.write("HANDOFF.md", f"{CHINESE}\n")
    for name in ("PYTHONIOENCODING", "PYTHONUTF8", "MSYSTEM"):
        monkeypatch.delenv(name, raising=False)
    if reader.isupper():
        monkeypatch.setenv(reader, "1")
    with open(tmp_path / "out", "wb") as file:
        target = file if reader == "a file" else subprocess.PIPE
        done = subprocess.run([*MEMWATCHD, "context"], cwd=box.root, stdout=target, check=True)
    encoding = f"cp{ctypes.windll.kernel32.GetACP()}" if reader == "a pipe" else "utf-8"
    assert CHINESE.encode(encoding, "backslashreplace") in (done.stdout or (tmp_path / "out").read_bytes())


def test_a_programs_error_is_read_in_the_consoles_code_page():
    if "cp936" not in machine_codepages():
        pytest.skip("cmd writes Chinese only under code page 936")
    assert error_output(run_program(["cmd", "/c", "echo", "拒绝访问"])) == "拒绝访问"


@pytest.mark.parametrize("name", ["codex", "opencode"])
def test_a_hook_runs_from_a_path_with_spaces_and_chinese(box, home, monkeypatch, name):
    """These two need no PowerShell: the one runs under cmd, and the other with no shell."""
    import venv

    from memwatchd.clients.connect import load_setup
    from memwatchd.project.registry import register

    folder = home / "张三 的 Python"
    venv.create(folder)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, sys.path)))
    monkeypatch.setattr(sys, "executable", str(folder / "Scripts/python.exe"))
    monkeypatch.setenv("MEMWATCHD_HOME", str(home / "状态 one"))
    box.write("HANDOFF.md", f"{CHINESE}\n")
    register(find_app_dirs(), box.root)
    setup = load_setup(find_app_dirs(), name)
    handler = setup.hooks.groups["SessionStart"]["hooks"][0] if name == "codex" else {}
    payload = json.dumps(setup.start_payload(box.root), ensure_ascii=False).encode()
    done = run_program(setup.hook_program(handler), stdin=payload)
    assert CHINESE in str(json.loads(done.stdout or "0")), error_output(done)


def test_our_folders_inherit_their_access(monkeypatch, home):
    from memwatchd.hooks import call
    from memwatchd.store.database import open_database

    modes, mkdir = [], Path.mkdir
    monkeypatch.setattr(
        Path, "mkdir", lambda path, mode=0o777, **rest: modes.append(mode) or mkdir(path, **rest)
    )
    find_app_dirs().create()
    open_database(home / "other").close()
    call.add_record(home / "sessions/one", {})
    assert set(modes) == {0o777}


@pytest.mark.parametrize("sign", ["state", "python"])
def test_the_stores_python_is_refused_with_advice(box, home, monkeypatch, sign):
    package = "PythonSoftwareFoundation.Python.3.12_qbz5n2kfra8p0"
    if sign == "state":
        monkeypatch.setenv("MEMWATCHD_HOME", str(home / "Packages" / package / "LocalCache/Local/memwatchd"))
        assert "python.org" in memwatchd("service", "install", expect=2)
        assert "FAIL  service" in memwatchd("doctor", cwd=home, expect=None)
    else:
        monkeypatch.setattr(sys, "base_prefix", rf"C:\Program Files\WindowsApps\{package}")
    assert "Microsoft Store" in login_entry(find_app_dirs()).unavailable()
    with pytest.raises(NotShown, match="Store"):
        show("title", "body")


def test_only_a_command_rewrites_a_file_on_a_share(box, monkeypatch):
    from memwatchd.store.rewrite import win32

    for share in (r"\\server\share\a.md", r"\\wsl$\Ubuntu\a.md", r"\\?\UNC\server\share\a.md"):
        assert win32.is_remote(Path(share))
    path = box.write("a.md", "mine\n[auto] x\n")
    assert not win32.is_remote(path)
    assert not win32.is_remote(Path(rf"\\?\{path}"))
    monkeypatch.setattr(win32, "is_remote", lambda _: True)
    box.visit("a.md", mode="watch")
    assert box.read("a.md") == "mine\n[auto] x\n"
    box.visit("a.md", mode="fix")
    assert box.read("a.md") == "mine\n"


def test_a_granted_oplock_lasts_until_the_file_is_closed(box, monkeypatch):
    """Wine grants none, so a stand-in does, and sees whether the file is open when the request ends."""
    from memwatchd.store.rewrite import has_writers, hold, win32
    from memwatchd.store.rewrite.held import HoldPolicy

    path, open_at_the_end = box.write("a.md", "mine\n"), []

    def grant(*_):
        ctypes.set_last_error(997)

    for name in ("CancelIoEx", "WaitForSingleObject"):
        monkeypatch.setattr(win32._kernel, name, lambda *_: open_at_the_end.append(has_writers(path)))
    monkeypatch.setattr(win32._kernel, "DeviceIoControl", grant)
    with hold(path, HoldPolicy(unprotected=False)):
        assert has_writers(path)
    assert open_at_the_end == [False]


@pytest.mark.parametrize("command", ["echo x > {root}/app.py", "cd {root} && echo x > app.py"])
def test_the_gate_knows_git_bashs_drive_names(agent, box, command):
    root = f"'/{box.root.drive[0].lower()}{box.root.as_posix()[2:]}'"
    reply = agent.send("PreToolUse", tool_name="Bash", tool_input={"command": command.format(root=root)})
    assert reply["permissionDecision"] == "deny"


def test_registering_outlasts_a_reader_of_the_list(box, tmp_path, monkeypatch):
    dirs = find_app_dirs()
    register(dirs, box.root)
    with open(dirs.registry_file, "rb") as reader:
        monkeypatch.setattr("time.sleep", lambda _: reader.close())
        register(dirs, tmp_path)
    assert tmp_path in registered(dirs)
