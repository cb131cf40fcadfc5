"""The Claude Code plugin: its manifests, its two launchers, and the real client."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from client import converse, real_client, tool
from payloads import Claude
from support import CHECKOUT, create, linux_only, need, posix_only, run, wait_for

from memwatchd import __version__
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients.connect import load_setup

HANDOFF = "Never revert the scoring change"
HOOKS = json.loads((CHECKOUT / "plugin/hooks.json").read_bytes())["hooks"]
SCRIPTS = Path(sys.executable).parent
# It stands in for uv, and installs a memwatchd that prints the version that it was installed from.
UV = """
[ "$1" = pip ] || exit 0
echo >>"$HOME/installs"
until [ -e "$HOME/go" ]; do sleep 0.05; done
[ -e "$HOME/offline" ] && echo no network && exit 1
mkdir -p "$CLAUDE_PLUGIN_DATA/venv/bin" && cd "$CLAUDE_PLUGIN_DATA/venv/bin"
printf '#!/bin/sh\necho %s' "$(cat "$CLAUDE_PLUGIN_ROOT/memwatchd/__init__.py")" >new
chmod +x new && mv new memwatchd
"""


def program(folder, name, text):
    create(folder, {name: f"#!/bin/sh\n{text}\n"}).joinpath(name).chmod(0o755)


def test_the_plugin_has_our_version_and_the_hooks_that_connect_writes():
    assert json.loads((CHECKOUT / ".claude-plugin/plugin.json").read_bytes())["version"] == __version__
    named = [path for folder in (".claude-plugin", "plugin") for path in (CHECKOUT / folder).rglob("*.*")]
    for path in [*named, CHECKOUT / "docs/team.md", CHECKOUT / "action.yml"]:
        assert set(re.findall(r"\b0\.\d+\.\d+\b", path.read_text("utf-8"))) <= {__version__}, path
    connected = load_setup(find_app_dirs(), "claude").hooks.groups
    assert {event: group.get("matcher") for event, (group,) in HOOKS.items()} == {
        event: group.get("matcher") for event, group in connected.items()
    }


@pytest.fixture(params=["sh", pytest.param("pwsh", marks=[linux_only, pytest.mark.slow])])
def launch(request, box, home, tmp_path):
    """Runs the plugin's hook for an event, in a project that would like its own programs to be run."""
    need(request.param)
    root = tmp_path / "plug in"
    shutil.copytree(CHECKOUT / "plugin", root / "plugin")
    create(root, {"memwatchd/__init__.py": "one"})
    for name in ("memwatchd", "uv", "cat"):
        for folder in (box.root, box.root / "bin"):
            program(folder, name, f": >'{home}/hijacked'")
    (box.root / ".git").mkdir()
    variables = {"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_PLUGIN_DATA": home / "data"}
    variables |= {"CLAUDE_PROJECT_DIR": box.memory, "PATH": f".:{box.root}/bin:{home}/bin:/usr/bin:/bin"}

    def launch(event, *messages):
        if event == "mcp":
            arguments = [root / "plugin" / ("launch" if request.param == "sh" else "launch.ps1"), event]
        else:
            arguments = ["-c", HOOKS[event][0]["hooks"][0]["command"]]
        done = subprocess.run(
            [shutil.which(request.param), *arguments],
            input="".join(f"{json.dumps(it)}\n" for it in messages or [Claude(box.root).start()]).encode(),
            cwd=box.root,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    yield launch
    (home / "go").touch()
    assert not (home / "hijacked").exists()


@posix_only
def test_it_installs_in_the_background_retries_and_updates(launch, home, tmp_path):
    program(home / "bin", "uv", UV)
    data = home / "data"
    (home / "offline").touch()
    assert launch("PreToolUse") == launch("SessionStart", {"cursor_version": "2"}) == ""
    assert not data.exists()
    assert "in the background" in json.loads(launch("SessionStart"))["systemMessage"]
    (home / "go").touch()
    wait_for(lambda: (data / "failed").exists() and "no network" in (data / "failed").read_text())
    wait_for(lambda: not (data / "installing").exists() or not (data / "installing").read_text())

    (home / "offline").unlink()
    (home / "go").unlink()
    assert str(data / "failed") in json.loads(launch("SessionStart"))["systemMessage"]
    launch("SessionStart")
    (home / "go").touch()
    wait_for(lambda: launch("PreToolUse") == "one")
    assert (launch("SessionStart"), (home / "installs").read_text()) == ("one", "\n\n")

    (home / "go").unlink()
    create(tmp_path / "plug in", {"memwatchd/__init__.py": "two"})
    assert launch("SessionStart") == "one"
    (home / "go").touch()
    wait_for(lambda: launch("PreToolUse") == "two")


@posix_only
def test_until_it_is_installed_the_server_answers_at_once_and_offers_nothing(launch):
    messages = [{"method": "server/discover", "id": "a"}, {"id": 0, "method": "initialize"}]
    refusal, greeting = map(json.loads, launch("mcp", *messages, {"method": "initialized"}).splitlines())
    assert (refusal["id"], refusal["error"]["code"]) == ("a", -32601)
    assert (greeting["id"], greeting["result"]["capabilities"]) == (0, {})


@posix_only
def test_an_installed_memwatchd_is_used_and_named_if_it_fails(launch, home):
    program(home / "bin", "memwatchd", 'echo "$@"; grep -c SessionStart')
    assert launch("SessionStart").splitlines() == ["hook claude --plugin", "1"]
    assert launch("mcp").startswith("mcp --plugin /")
    program(home / "bin", "memwatchd", "echo Usage; exit 2")
    assert str(home / "bin/memwatchd") in json.loads(launch("SessionStart"))["systemMessage"]
    assert (launch("PreToolUse"), (home / "data").exists()) == ("", False)


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("manifest", ["marketplace.json", "plugin.json"])
def test_the_client_finds_it_valid(manifest):
    checked = CHECKOUT / ".claude-plugin" / manifest
    assert "Validation passed" in run(real_client(), "plugin", "validate", "--strict", checked)


@linux_only
@pytest.mark.slow
def test_installed_into_an_empty_home_it_briefs_and_answers_and_with_connect_only_once(
    box, home, clone, monkeypatch
):
    monkeypatch.delenv("MEMWATCHD_HOME")
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    box.write("HANDOFF.md", f"- {HANDOFF}.\n")
    box.write("MEMORY.md", "- The database is Postgres.\n")
    run(real_client(), "plugin", "marketplace", "add", clone)
    run(real_client(), "plugin", "install", "memwatchd@memwatchd")

    # The client runs offline, so its install fails, which must not be in the way. Then we let one succeed.
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/uv").symlink_to(SCRIPTS / "uv")
    create(home, {".config/uv/uv.toml": "offline = true\n"})
    assert HANDOFF not in converse(box.root, "Go.")[0]
    (data,) = home.glob(".claude/plugins/data/*")
    wait_for(lambda: (data / "failed").exists() and not (data / "installing").exists(), 60)
    shutil.rmtree(home / ".config/uv")
    variables = {"CLAUDE_PLUGIN_ROOT": str(clone), "CLAUDE_PLUGIN_DATA": str(data), "PATH": "/usr/bin:/bin"}
    run(clone / "plugin/launch", "start", env=os.environ | variables, cwd=box.root)
    wait_for(lambda: not (data / "installing").exists(), 200)
    assert (data / "installed").exists(), (data / "install.log").read_text()

    converse(box.root, "Go.", [tool("Bash", command="memwatchd init")])
    recall = "mcp__plugin_memwatchd_memwatchd__recall"
    steps = [tool("Bash", command="sleep 5"), tool(recall, query="Postgres")]
    allow = ["--allow", f"Bash,{recall}"]
    first, _, recalled = converse(box.root, "/memwatchd:tidy", steps, *allow)
    assert (first.count(HANDOFF), "Run `memwatchd tidy`" in first) == (1, True)
    assert "The database is Postgres" in recalled

    monkeypatch.setenv("PATH", f"{Path(real_client()).parent}{os.pathsep}{os.environ['PATH']}")
    run(data / "venv/bin/memwatchd", "connect", "claude")
    first, _, refused = converse(box.root, "Go.", steps, *allow)
    assert (first.count(HANDOFF), "No such tool" in refused) == (1, True)
