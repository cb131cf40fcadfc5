"""Real PowerShell as the writer."""

import json
import os
import shlex
import sys

import pytest
from support import CHINESE, create, need, posix_only, run, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.desktop import TOAST_SCRIPT
from memwatchd.clients.connect import load_setup
from memwatchd.project.registry import register


def powershell(script, cwd=None, stdin=b"", **variables):
    need("pwsh")
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    return run(
        "pwsh",
        "-NoProfile",
        "-NonInteractive",
        "-Command",
        script,
        cwd=cwd,
        input=stdin,
        env=os.environ | quiet | variables,
    )


@pytest.mark.parametrize(
    "script",
    ["$env:LINE | Out-File -Append -Encoding unicode a.md", "Add-Content -Encoding 936 a.md $env:LINE"],
)
def test_its_appends_are_repaired(box, start, script):
    box.write("a.md", "# Diary\n")
    daemon = start(box.root)
    powershell(script, box.memory, LINE=CHINESE)
    daemon.await_log("repaired text")
    wait_for(lambda: box.read("a.md").splitlines() == ["# Diary", CHINESE])


@posix_only
@pytest.mark.parametrize(
    ("name", "key"),
    [("codex", "commandWindows"), ("gemini", "command"), ("qwen", "command"), ("copilot", "powershell")],
)
def test_the_windows_form_of_a_hook(box, tmp_path, monkeypatch, name, key):
    folder = tmp_path / "张三 O'Neil’s (x86) & co"
    create(folder, {"python": f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'})
    create(folder, {"cmd": '#!/bin/sh\nshift 3\nexec "$@"\n'})  # The real one is run under Wine.
    for program in folder.iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(sys, "executable", str(folder / "python"))
    monkeypatch.setenv("MEMWATCHD_HOME", str(folder / "状态"))
    box.write("HANDOFF.md", f"{CHINESE}\n")
    register(find_app_dirs(), box.root)
    setup = load_setup(find_app_dirs(), name, windows=True)
    if name == "copilot":
        line = json.loads(setup.hooks.text)["hooks"]["SessionStart"][0][key]
    else:
        line = setup.hooks.groups["SessionStart"]["hooks"][0][key]
    payload = json.dumps(setup.start_payload(box.root), ensure_ascii=False).encode()
    line = line.replace(r"C:\Windows\System32\cmd.exe", "cmd")
    assert CHINESE in str(json.loads(powershell(line, stdin=payload)))
    if name != "codex":  # Which lets a tool run when its hook fails.
        (folder / "python").unlink()
        assert powershell(line, stdin=payload) == ""


def test_the_toast_script_parses():
    parse = (
        "[System.Management.Automation.Language.Parser]::ParseInput($env:SCRIPT, [ref]$null, [ref]$faults)"
    )
    assert powershell(f"$faults = $null; $null = {parse}; $faults.Count", SCRIPT=TOAST_SCRIPT).strip() == "0"
