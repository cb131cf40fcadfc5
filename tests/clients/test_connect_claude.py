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


@pytest.mark.parametrize("instructions", [None, b"# Mine\n", b"\xef\xbb\xbf# Mine\r\n\r\nrule\r\n"])
def test_twice_changes_nothing_and_disconnect_restores(box, settings, instructions):
    claude_md = box.root / "CLAUDE.md"
    settings.write_text(json.dumps(THEIRS), encoding="utf-8-sig")
    if instructions:
        claude_md.write_bytes(instructions)
    box.cli("connect", "claude")
    assert THEIRS["hooks"]["PreToolUse"][0] in json.loads(settings.read_bytes())["hooks"]["PreToolUse"]
    assert claude_md.read_bytes().startswith(instructions or b"<!--")
    assert b"`memory/HANDOFF.md`" in claude_md.read_bytes()
    stamps = settings.stat().st_mtime_ns, claude_md.stat().st_mtime_ns
    box.cli("connect", "claude")
    assert stamps == (settings.stat().st_mtime_ns, claude_md.stat().st_mtime_ns)
    box.cli("disconnect", "claude")
    assert json.loads(settings.read_bytes()) == THEIRS
    assert (claude_md.read_bytes() if claude_md.exists() else None) == instructions


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": {"Stop": 3}}'])
def test_settings_that_are_not_understood_are_left_alone(box, settings, text):
    settings.write_text(text)
    assert "left alone" in box.cli("connect", "claude", expect=2)
    assert settings.read_text() == text


def test_a_block_with_no_end_swallows_nothing(box, settings):
    (box.root / "CLAUDE.md").write_text(text := "<!-- memwatchd:begin -->\nmine\n")
    assert "do not pair up" in box.cli("connect", "claude", expect=2)
    assert (box.root / "CLAUDE.md").read_text() == text


@posix_only
def test_linked_settings_stay_linked_and_a_link_out_of_the_project_is_refused(box, settings, tmp_path):
    (tmp_path / "dotfile.json").write_text("{}")
    settings.symlink_to(tmp_path / "dotfile.json")
    (box.root / "CLAUDE.md").symlink_to(tmp_path / "outside.md")
    assert "points outside" in box.cli("connect", "claude", expect=2)
    assert (settings.is_symlink(), (tmp_path / "outside.md").exists()) == (True, False)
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
