"""`connect claude` and `disconnect claude` touch only what is ours."""

import json

import pytest
from support import posix_only

THEIRS = {
    "model": "模型",
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo memwatchd.hooks"}]}
        ],
        "Stop": [],
    },
}


@pytest.fixture
def settings(box, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    (tmp_path / "claude").mkdir()
    box.cli("init")
    return tmp_path / "claude/settings.json"


def test_twice_changes_nothing_and_disconnect_restores(box, settings):
    settings.write_text(json.dumps(THEIRS), encoding="utf-8-sig")
    box.cli("connect", "claude")
    assert THEIRS["hooks"]["PreToolUse"][0] in json.loads(settings.read_bytes())["hooks"]["PreToolUse"]
    stamp = settings.stat().st_mtime_ns
    box.cli("connect", "claude")
    assert settings.stat().st_mtime_ns == stamp
    box.cli("disconnect", "claude")
    assert json.loads(settings.read_bytes()) == THEIRS


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": {"Stop": 3}}'])
def test_settings_that_are_not_understood_are_left_alone(box, settings, text):
    settings.write_text(text)
    assert "left alone" in box.cli("connect", "claude", expect=2)
    assert settings.read_text() == text


@posix_only
def test_linked_settings_stay_linked(box, settings, tmp_path):
    (tmp_path / "dotfile.json").write_text("{}")
    settings.symlink_to(tmp_path / "dotfile.json")
    box.cli("connect", "claude")
    assert settings.is_symlink()
    assert "hooks" in (tmp_path / "dotfile.json").read_text()


def test_doctor_runs_the_installed_hook(box, settings):
    def hook_check():
        return next(check for check in box.json("doctor") if check["check"] == "hooks")

    assert "connect claude" in hook_check()["fix"]
    box.cli("connect", "claude")
    assert hook_check()["ok"]
    settings.write_text(settings.read_text("utf-8").replace('"-P"', '"-S", "-I"'), "utf-8")
    assert "no briefing" in hook_check()["message"]
    box.cli("connect", "claude")
    assert hook_check()["ok"]


@pytest.mark.parametrize(
    "theirs",
    [{}, {"permissions": {"allow": []}}, {"permissions": {"allow": ["Bash(ls)", "mcp__memwatchd__recall"]}}],
)
def test_three_tools_are_approved_until_disconnect(box, settings, theirs):
    settings.write_text(json.dumps(theirs))
    assert "tools recall, briefing, remember" in box.cli("connect", "claude")
    allowed = json.loads(settings.read_bytes())["permissions"]["allow"]
    ours = sorted(name.removeprefix("mcp__memwatchd__") for name in allowed if name != "Bash(ls)")
    assert ours == ["briefing", "recall", "remember"]
    box.cli("disconnect", "claude")
    assert json.loads(settings.read_bytes()) == theirs
