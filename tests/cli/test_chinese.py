"""The product as a reader of Chinese meets it."""

import json
import re
import sys

import click
import pytest
from support import CHINESE, linux_only, memwatchd, run, wait_for

from memwatchd.base.language import translate
from memwatchd.base.messages import _
from memwatchd.cli import memwatchd as group
from memwatchd.store import events
from memwatchd.store.erasing import scrub
from memwatchd.text.formatting import width, wrap

TOKEN = "ghp_" + "Zx81QwLm02PvTr93KdYs74HbNc65JfGa56Ue"
# Code in backticks, a command to paste, a usage line, a path, and our own name.
NOT_PROSE = r"`[^`\n]*`|'[^'\n]*'|memwatchd[ -~]*|\S*[/\\]\S*( one\S*)?"
RUN_EACH = """
import sys
from memwatchd.cli import main
for command in sys.argv[1:]:
    sys.argv[1:] = command.split()
    try:
        main()
    except SystemExit as exit:
        print(f"\\0{exit.code}", end="\\0", flush=True)
"""


def outputs_of(commands, expect):
    """What each command prints. They share one process, which is enough for help and usage errors."""
    *printed, _end = run(sys.executable, "-c", RUN_EACH, *commands).split("\0")
    assert printed[1::2] == [str(expect)] * len(commands)
    return dict(zip(commands, printed[::2], strict=True))


def english_in(output):
    """Runs of English words. The notes in these tests are all in Chinese."""
    return re.findall(r"\b[A-Za-z][a-z]*,? [a-z]{2,}\b.*", re.sub(NOT_PROSE, "…", output))


@pytest.fixture(autouse=True)
def chinese(home, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh_CN")


@pytest.fixture
def damaged(box):
    box.settings("gaet = false")
    box.write("diary.md", f"{CHINESE}\r\n".encode("cp936"))
    box.write("MEMORY.md", f"- 部署用 {TOKEN}\n- [auto] 巡检正常\n- 端口是 8080\n</content>\n")
    box.write("mistakes.md", "## 锁文件\n- 错误：用错了包管理器\n- 禁止运行：`a | b`\n")
    return box


def test_the_main_commands_say_nothing_in_english(damaged):
    commands = [
        *("init", "check", "fix", "status", "history", "history 1", "undo", "undo 99", "history --removed"),
        *("remember 金额一律用整数", "recall 金额", "recall", "forget 000000", "prune", "index", "review"),
        *("dismiss 无", "fix --accept 无", "fix --redact", "check --all", "log", "connect claude", "doctor"),
        *("disconnect claude", "remove", "remove", "uninstall"),
    ]
    for command in commands:
        output = damaged.cli(*command.split(), expect=None)
        assert re.search("[一-鿿]", output), command
        assert english_in(output) == [], command


def test_help_is_in_chinese_and_fits_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    names = ["", *group.list_commands(click.Context(group))]
    for command, output in outputs_of([f"{name} --help" for name in names], expect=0).items():
        assert output.startswith("用法：")
        assert english_in(output) == [], command
        assert max(width(line) for line in output.splitlines()[1:] if not line.isascii()) <= 60, command


def test_usage_errors():
    commands = [
        *("stauts", "search", "check --jsno", "check 无", "undo x", "undo 1 2"),
        *("recall --limit", "service", "fix --accept"),
    ]
    for command, output in outputs_of(commands, expect=2).items():
        assert "错误：" in output, command
        assert english_in(output) == [], command


def test_json_and_the_agent_get_english(damaged, monkeypatch):
    damaged.cli("init")
    damaged.cli("fix", expect=1)
    commands = ("check --json", "history --json", "status --json", "context")
    in_chinese = [damaged.cli(*command.split(), expect=None) for command in commands]
    monkeypatch.delenv("LANGUAGE")
    assert in_chinese == [damaged.cli(*command.split(), expect=None) for command in commands]


def test_what_was_stored_in_english_is_shown_in_chinese(damaged, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "en")
    damaged.cli("fix", expect=1)
    monkeypatch.setenv("LANGUAGE", "zh")
    status = damaged.cli("status", expect=1)
    assert "GitHub 令牌" in status
    assert "已修复：文本的编码是 cp936" in status


def test_the_columns_of_the_overview_line_up(box, tmp_path, start):
    (other := tmp_path / "two").mkdir()
    memwatchd("init", box.root, other)
    start(box.root)
    wait_for(lambda: "守护中" in box.cli("status", expect=None))
    lines = box.cli("status", expect=None).splitlines()[:2]
    assert len({width(re.split(r"\d+ 个文件", line)[0]) for line in lines}) == 1


def test_the_daemons_report_is_shown_in_chinese(box, start):
    daemon = start(box.root)
    box.settings("gate = 3")
    daemon.await_log("the last good settings stay in force")
    wait_for(lambda: "继续使用上一份有效的设置" in box.cli("status", expect=1))


@linux_only
def test_the_daemon_notifies_in_a_projects_language_and_logs_in_english(box, desktop, start, monkeypatch):
    monkeypatch.delenv("LANGUAGE")
    box.settings('language = "zh"')
    desktop.start_server()
    daemon = start(box.root)
    box.append("a.md", text := "- 我的\n- [auto] 巡检\n")
    wait_for(box.logged)
    desktop.press("撤销 1")
    wait_for(lambda: box.read("a.md") == text)
    assert "自动化输出（1 行）" in desktop.await_text("记忆已修复")
    assert "1 line of automation" in daemon.log
    desktop.await_text("已撤销 memory/a.md 中的更改 1")


def test_the_pages(damaged, tmp_path):
    damaged.cli("init")
    damaged.cli("fix", expect=1)
    for folder in (damaged.root, tmp_path):
        memwatchd("view", "--out", out := tmp_path / "page.html", cwd=folder)
        page = out.read_text("utf-8")
        assert '<html lang="zh-Hans">' in page
        assert "含有敏感信息（GitHub 令牌）" in page
        # The briefing is shown as the agent gets it, and the lines of a file as they are.
        words = re.sub(r"(?s)<(script|style|pre|code)\b.*?</\1>|<.*?>", "…", page)
        assert english_in(words) == []


def test_a_hook_tells_the_person_in_chinese_and_the_agent_in_english(agent):
    payload = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(agent.box.root)}
    reply = json.loads(run(*agent.command, input=json.dumps(payload | {"source": "startup"}).encode()))
    assert "守护进程没有运行" in reply["systemMessage"]
    assert "daemon is not running" in reply["hookSpecificOutput"]["additionalContext"]


def test_the_demo():
    output = memwatchd("demo")
    assert "已修复：文本的编码是 cp936" in output
    assert (
        english_in(re.sub(r"Fix the login timeout|health check.*|  [|$] .*|cd web.*", "", output)) == []
    )  # What it writes.


def test_a_note_is_never_a_template_or_looked_up():
    assert (
        translate(_("Updated {path}", path="{0} {path.__class__} %s"), "zh")
        == "已更新 {0} {path.__class__} %s"
    )
    assert translate(_("Updated {path}", path="Open"), "zh") == "已更新 Open"


def test_the_history_keeps_no_secret_among_a_summarys_values(box, db):
    def record(text, **unused):
        summary = _("Updated {path}").format(path=text, **unused)
        return events.record(db, box.root, box.memory / "a.md", "notice", summary)

    record(TOKEN)
    record("a.md", unused=TOKEN)
    plain = record("plum-harbour-42")
    assert TOKEN not in "".join(db.iterdump())
    assert translate(events.get(db, plain).summary, "zh") == "已更新 plum-harbour-42"
    scrub(db, box.root, [], {b"plum-harbour-42"})
    assert "plum-harbour-42" not in "".join(db.iterdump())


def test_wrapping_counts_cells_and_begins_no_line_with_punctuation():
    assert wrap("修复编码，再运行 `memwatchd fix`。", 8) == ["修复编", "码，再运", "行", "`memwatchd fix`。"]
