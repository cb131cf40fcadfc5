"""`connect`, `disconnect` and `doctor`, for every client and for several at once."""

import json
import os
import subprocess
import sys

import pytest
from client import OTHERS
from support import create, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error
from memwatchd.cli.doctor.agents import check_agent, check_agents
from memwatchd.clients import NAMES, Inspection, claude, gemini
from memwatchd.clients import connect as steps
from memwatchd.clients.connect import all_setups, load_setup
from memwatchd.clients.settings_entries import installed_hooks
from memwatchd.clients.settings_files import read_settings
from memwatchd.project.registry import register

THEIR_HOOK = {"hooks": [{"type": "command", "command": "echo mine"}]}


@pytest.fixture(autouse=True)
def project(box, monkeypatch):
    """Registered, with no real client to be found."""
    box.write("HANDOFF.md", "- Never revert the scoring change.\n")
    register(find_app_dirs(), box.root)
    monkeypatch.setattr(steps.compileall, "compile_dir", lambda *_, **__: None)
    folders = os.environ["PATH"].split(os.pathsep)
    kept = (f for f in folders if not any(os.path.exists(os.path.join(f, name)) for name in NAMES))
    monkeypatch.setenv("PATH", os.pathsep.join(kept))


def setup_of(name):
    return load_setup(find_app_dirs(), name)


def connect(box, *names):
    dirs, setups = find_app_dirs(), list(map(setup_of, names))
    return "\n".join(line for setup in setups for line in steps.connect(dirs, setup))


def disconnect(*names):
    return [line for name in names for line in steps.disconnect(find_app_dirs(), setup_of(name))]


def snapshot(*folders):
    paths = (path for folder in folders for path in folder.rglob("*") if "state" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def failures(name):
    return [result for result in check_agent(find_app_dirs(), setup_of(name)) if result.fix]


@pytest.mark.parametrize("name", NAMES)
def test_twice_changes_nothing_and_disconnect_leaves_nothing(box, home, name):
    before = snapshot(home, box.root)
    connect(box, name)
    connected = snapshot(home, box.root)
    connect(box, name)
    assert snapshot(home, box.root) == connected != before
    disconnect(name)
    assert snapshot(home, box.root) == before


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("gemini", ".gemini/settings.json", '{\n  // Mine.\n  "a": 1\n  "b": 2\n}'),
        ("codex", ".codex/config.toml", "a = 1\n\n\n[b\n"),
        ("opencode", ".config/opencode/opencode.jsonc", "{\n/*\n*/\n?}"),
        ("copilot", ".copilot/mcp-config.json", '{\n\n\n"a": "\udcff"}'),
    ],
)
def test_settings_that_cannot_be_parsed_are_left_alone_and_the_line_is_named(box, home, name, file, text):
    create(home, [file])
    (home / file).write_bytes(text.encode(errors="surrogateescape"))
    before = snapshot(home)
    with pytest.raises(Error, match=r"line 4\b.*left alone"):
        connect(box, name)
    assert snapshot(home) == before
    assert "not connected" in disconnect(name)[0]


SECRET = "Hx7Rq2Vn9Kc4Wd"


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("codex", ".codex/config.toml", '[mcp_servers.crm]\ncommand = "crm"\nenv = { LOGIN = "@" }\n'),
        ("opencode", ".config/opencode/opencode.jsonc", '{"provider": {"key": "@"}} // Mine.\n'),
        ("gemini", ".gemini/settings.json", '{"mcpServers": {"memwatchd": {"command": "mine @"}}}'),
    ],
)
def test_no_copy_of_the_settings_is_kept(box, home, name, file, text):
    text = text.replace("@", SECRET)
    create(home, {file: text})
    connect(box, name)
    assert SECRET in (home / file).read_text()
    saved = [path for path in find_app_dirs().state.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in path.read_bytes() or "history" in path.name for path in saved)
    disconnect(name)
    assert (home / file).read_text() == text


def test_a_variable_that_they_add_to_our_server_survives_an_update(box, home):
    connect(box, "gemini")
    settings = json.loads((path := home / ".gemini/settings.json").read_bytes())
    settings["mcpServers"]["memwatchd"] |= {"command": "moved", "env": {"HF_TOKEN": "mine"}}
    path.write_text(json.dumps(settings))
    connect(box, "gemini")
    entry = json.loads(path.read_bytes())["mcpServers"]["memwatchd"]
    assert (entry["command"], entry["env"]["HF_TOKEN"]) == (sys.executable, "mine")


@posix_only
@pytest.mark.parametrize("is_linked", [False, True])
def test_settings_keep_their_mode_and_their_hard_links(box, home, is_linked):
    create(home, {".qwen/settings.json": "{}"})
    (path := home / ".qwen/settings.json").chmod(0o664)
    if is_linked:
        os.link(path, home / "dotfile")
    connect(box, "qwen")
    assert (path.stat().st_mode & 0o777, path.stat().st_nlink) == (0o664, 1 + is_linked)


def test_a_changed_hook_keeps_its_position_since_codex_ties_trust_to_it(box, home):
    connect(box, "codex")
    settings = json.loads((path := home / ".codex/hooks.json").read_bytes())
    (ours,) = settings["hooks"]["Stop"]
    settings["hooks"]["Stop"] = [{"hooks": [ours["hooks"][0] | {"timeout": 3}]}, THEIR_HOOK]
    path.write_text(json.dumps(settings))
    connect(box, "codex")
    assert json.loads(path.read_bytes())["hooks"]["Stop"] == [ours, THEIR_HOOK]


@pytest.mark.parametrize(("name_argument", "is_briefed"), [([], False), (["claude"], True)])
def test_hooks_of_an_earlier_release_block_nothing_and_are_replaced(box, home, name_argument, is_briefed):
    dirs, setup = find_app_dirs(), setup_of("claude")
    arguments = ["-P", "-m", "memwatchd.hooks", str(dirs.config), str(dirs.state), *name_argument]
    old = {"hooks": [{"type": "command", "command": sys.executable, "args": arguments}]}
    create(home, {".claude/settings.json": json.dumps({"hooks": {"SessionStart": [old], "Stop": []}})})
    create(dirs.state, {"before-claude.json": '{"hooks": {"Stop": []}}'})
    payload = json.dumps(setup.start_payload(box.root)).encode()
    output = subprocess.check_output([sys.executable, *arguments], input=payload)
    assert b"Never revert" in output if is_briefed else output == b""
    connect(box, "claude")
    assert len(json.loads(setup.hooks.path.read_bytes())["hooks"]["SessionStart"]) == 1
    assert "bash" in installed_hooks(setup.hooks)["SessionStart"]
    disconnect("claude")
    assert json.loads(setup.hooks.path.read_bytes()) == {"hooks": {"Stop": []}}


class TestDoctor:
    @pytest.mark.parametrize("name", OTHERS)
    def test_it_runs_the_installed_hook(self, box, home, monkeypatch, name):
        if sys.platform == "win32" and name in ("gemini", "copilot", "qwen") and "WINEPREFIX" in os.environ:
            pytest.skip("Wine has no PowerShell")
        monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
        create(home, {".codex/config.toml": "[hooks.state.'hooks.json:stop:0:0']\ntrusted_hash = 'x'\n"})
        connect(box, name)
        assert failures(name) == failures(name) == []
        path = setup_of(name).hooks.path
        path.write_bytes(path.read_bytes().replace(b"python", b"gone"))
        assert f"connect {name}" in failures(name)[0].fix

    @pytest.mark.parametrize(
        ("rules", "is_trusted"),
        [
            ({}, False),
            ({".": "TRUST_FOLDER"}, True),
            ({"memory": "TRUST_PARENT"}, True),
            ({"..": "TRUST_FOLDER", ".": "DO_NOT_TRUST"}, False),
        ],
    )
    def test_geminis_untrusted_folders(self, box, home, rules, is_trusted):
        assert "trust" in connect(box, "gemini")
        named = {os.path.normpath(box.root / name): level for name, level in rules.items()}
        create(home, {".gemini/trustedFolders.json": json.dumps(named)})
        assert any("does not trust" in result.detail for result in failures("gemini")) != is_trusted

    @pytest.mark.parametrize(
        ("statuses", "word"), [(["trusted", "modified"], "untrusted"), ([], "could not be asked")]
    )
    def test_codexs_untrusted_hooks(self, box, statuses, word):
        connect(box, "codex")
        assert "untrusted" in failures("codex")[0].detail
        ours = {"command": "-m memwatchd.hooks", "eventName": "stop", "enabled": True}
        listed = {"data": [{"hooks": [ours | {"trustStatus": status} for status in statuses]}]}
        inspection = Inspection([box.root], read_settings, is_on_path=True, ask_program=lambda *_: listed)
        (obstacle,) = setup_of("codex").obstacles(inspection)
        assert word in obstacle.problem

    @pytest.mark.parametrize(
        ("name", "file", "text"),
        [
            ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
            ("gemini", ".gemini/settings.json", '{"hooksConfig": {"disabled": ["memwatchd"]}}'),
            ("qwen", ".qwen/settings.json", '{"disableAllHooks": true}'),
            ("copilot", ".copilot/settings.json", '{"disableAllHooks": true}'),
        ],
    )
    def test_hooks_that_are_turned_off(self, box, home, name, file, text):
        create(home, {file: text})
        connect(box, name)
        assert str(home / file) in failures(name)[0].fix

    @pytest.mark.parametrize(
        ("name", "file", "text"),
        [
            ("claude", ".claude/settings.local.json", '{"disableAllHooks": true}'),
            ("claude", ".claude/settings.json", '{"disableAllHooks": true}'),
            ("claude", "managed-settings.json", '{"allowManagedHooksOnly": true}'),
            ("claude", "managed-settings.d/10.json", '{"disableAllHooks": true}'),
            ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
            ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
            ("qwen", ".qwen/settings.json", '{"disableAllHooks": true}'),
        ],
    )
    def test_hooks_that_a_project_or_an_administrator_turns_off(self, box, monkeypatch, name, file, text):
        monkeypatch.setattr(claude, "_MANAGED_FOLDER", box.root)
        create(box.root, {file: text})
        connect(box, name)
        assert str(box.root / file) in failures(name)[0].fix

    def test_local_settings_can_turn_the_hooks_on_again(self, box):
        create(box.root, {".claude/settings.json": '{"disableAllHooks": true}'})
        create(box.root, {".claude/settings.local.json": '{"disableAllHooks": false}'})
        assert steps.find_obstacles(setup_of("claude"), [box.root]) == []

    def test_gemini_saves_trusted_folders_in_lower_case_on_a_mac(self, home, monkeypatch):
        monkeypatch.setattr(gemini, "_IGNORES_CASE", True)
        create(
            home, {".gemini/trustedFolders.json": json.dumps({str(home / "code").lower(): "TRUST_FOLDER"})}
        )
        assert steps.find_obstacles(setup_of("gemini"), [home / "Code/App"]) == []

    def test_hooks_that_leave_out_a_tool_need_connecting_again(self, box):
        connect(box, "qwen")
        path = setup_of("qwen").hooks.path
        path.write_bytes(path.read_bytes().replace(b"|monitor", b""))
        assert "connect qwen" in failures("qwen")[0].fix

    @posix_only
    def test_qwen_on_windows_lets_a_profile_print_before_the_reply(self, box, tmp_path, monkeypatch):
        connect(box, "qwen")
        script = '#!/bin/sh\n[ "$1" = -NoProfile ] || echo Welcome\nexec sh -c "$2"\n'
        create(tmp_path, {"bin/powershell": script})
        (tmp_path / "bin/powershell").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
        (result,) = check_agent(find_app_dirs(), load_setup(find_app_dirs(), "qwen", windows=True))
        assert "profile" in result.fix

    def test_a_client_left_unconnected_is_a_fault_only_if_all_are(self, box, home):
        def fixes():
            return [result.fix for result in check_agents(find_app_dirs(), all_setups(find_app_dirs()))]

        (home / ".qwen").mkdir()
        assert fixes() == ["Run `memwatchd connect qwen`."]
        connect(box, "opencode")
        assert fixes() == [None, None]
