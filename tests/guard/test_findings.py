"""Mojibake, wipes, noise and secrets, through the commands and the daemon."""

import os
import shutil
import sys

import pytest
from support import CHINESE, YESTERDAY, linux_only, posix_only, run, wait_for

NOTES = f"# Notes\n\n- The payments team owns billing.\n{CHINESE}\n- Deploys go out on Tuesdays.\n"
VALUE = "Zq7Lm2Xc9Rv4Tb8Nw3Ky6Hd1Js5Fg0PaUe4Wo"
SECRET = f"- 令牌是ghp_{VALUE}，别外传\n"


def kinds(box, command="check"):
    # A deletion, or what git has done, counts only after a moment. Let that moment have passed.
    for path in (box.root, box.memory, box.root / ".git/index", *box.memory.glob("*.md")):
        if path.exists():
            os.utime(path, (YESTERDAY, YESTERDAY))
    return [finding["kind"] for finding in box.json(command)]


@pytest.fixture
def seen(box):
    """A project whose file memwatchd has seen healthy."""
    box.write("a.md", NOTES)
    box.visit("a.md")
    return box


class TestMojibake:
    def test_the_snapshot_restores_lost_characters_and_undo_sticks(self, seen):
        garbled = NOTES.encode().decode("cp936", "replace").replace("\ufffd", "?")
        seen.write("a.md", garbled)
        assert kinds(seen, "fix") == ["mojibake"]
        assert seen.read("a.md") == NOTES
        seen.cli("undo")
        seen.cli("fix")
        assert seen.read("a.md") == garbled

    def test_an_unexplained_loss_is_reported_until_it_is_corrected(self, seen):
        both = f"{NOTES}- 明天上线前不要改数据库配置。\n"
        seen.write("a.md", both)
        seen.cli("fix")
        seen.write("a.md", both.replace("登录超时", "????"))
        for _ in range(2):
            (finding,) = seen.json("fix", expect=1)
            assert (finding["kind"], finding["line"], CHINESE in finding["message"]) == ("mojibake", 4, True)
        seen.write("a.md", both)
        seen.cli("fix")


class TestWiped:
    @pytest.mark.parametrize("new", ["- one new line\n", None])
    def test_it_is_reported_not_restored_and_undo_keeps_the_new_text(self, seen, new):
        seen.write("a.md", new) if new else shutil.rmtree(seen.memory)
        assert kinds(seen) == kinds(seen, "fix") == kinds(seen) == ["wiped"]
        assert seen.read("a.md") == (new or "")
        seen.cli("undo")
        assert seen.read("a.md") == NOTES + (new or "")
        assert kinds(seen) == []

    def test_a_powershell_redirect_is_repaired_and_reported(self, seen):
        seen.write("a.md", "- one new line\r\n".encode("utf-16"))
        wiped = next(finding for finding in seen.json("fix") if finding["kind"] == "wiped")
        seen.cli(*wiped["message"].split("`memwatchd ")[-1].rstrip("`").split())
        assert seen.read("a.md") == NOTES + "- one new line\r\n"

    def test_a_rewritten_handoff_is_kept_without_a_word(self, box):
        for text in (NOTES, "All new today.\n"):
            box.write("handoff.md", text)
            assert kinds(box, "fix") == []
        assert CHINESE in box.cli("history", 1)

    @pytest.mark.parametrize("nothing", [b"", b"\n", "\r\n".encode("utf-16")])
    def test_an_emptied_handoff_is_reported_and_undo_brings_it_back(self, box, nothing):
        box.write("handoff.md", NOTES)
        box.cli("fix")
        box.write("handoff.md", nothing)
        assert "wiped" in kinds(box)
        assert "wiped" in kinds(box, "fix")
        box.cli("undo")
        assert box.read("handoff.md").strip() == NOTES.strip()

    @pytest.mark.parametrize("new", ["All new today.\n", None])
    def test_an_emptied_handoff_is_reported_only_while_it_is_empty(self, box, new):
        box.write("handoff.md", NOTES)
        box.cli("fix")
        path = box.write("handoff.md", "")
        assert kinds(box, "fix") == ["wiped"]
        box.write("handoff.md", new) if new else path.unlink()
        assert kinds(box) == kinds(box, "fix") == []

    def test_a_rename_and_a_new_marker_are_not_losses(self, seen):
        (seen.memory / "a.md").rename(seen.memory / "b.md")
        assert kinds(seen, "fix") == []
        seen.settings('markers = ["e"]')
        assert set(kinds(seen, "fix") + kinds(seen, "fix")) == {"marker"}

    @pytest.mark.parametrize("command", ["checkout other", "checkout HEAD~ -- .", "rm memory/a.md", "stash"])
    def test_what_git_does_is_not_a_loss(self, box, command):
        box.commit()
        box.git("branch", "other")
        box.write("a.md", "- short\n")
        box.commit()
        box.write("a.md", NOTES)
        if command != "stash":
            box.commit()
        box.cli("fix")
        box.git(*command.split())
        assert kinds(box) == kinds(box, "fix") == []

    def test_deleting_a_tracked_file_by_hand_is_one(self, seen):
        seen.commit(when=YESTERDAY)
        (seen.memory / "a.md").unlink()
        assert kinds(seen, "fix") == ["wiped"]

    def test_the_daemon_tells_a_wipe_from_a_slow_save(self, seen, start):
        for name in ("b.md", "c.md"):
            seen.write(name, "".join(f"- {name} {name} fact {n} is {n * n}\n" for n in range(4)))
        seen.cli("fix")
        (seen.memory / "c.md").unlink()
        daemon = start(seen.root)
        daemon.await_log("memory/c.md was deleted")
        seen.write("a.md", "", modified=None)
        seen.write("a.md", NOTES + "- more\n", modified=None)
        (seen.memory / "b.md").unlink()
        daemon.await_log("memory/b.md was deleted")
        assert "a.md" not in daemon.log
        wait_for(lambda: "b.md was deleted; see" in seen.cli("status", expect=1))


class TestSecrets:
    def test_nothing_printed_holds_the_value(self, box):
        box.write("a.md", SECRET.encode() + f"[auto] password={VALUE}\r\n".encode("utf-16-le"))
        printed = [
            box.cli(*command.split(), expect=None)
            for command in ("check --json", "fix", "history 1", "status")
        ]
        assert "memory/a.md:1 holds a GitHub token" in printed[1]
        assert not any(VALUE[:8] in text.replace("\\x00", "") for text in printed)

    def test_redact_masks_the_files_and_the_history(self, box, home):
        box.write(
            "a.md", SECRET.encode() + b"[auto] x\n" + f"[auto] password={VALUE}\r\n".encode("utf-16-le")
        )
        box.cli("fix", expect=1)
        box.cli("fix", "--redact", "--dry-run", expect=1)
        assert "git may still hold it" in box.cli("fix", "--redact")
        assert box.read("a.md") == "- 令牌是[redacted]，别外传\n"
        assert box.logged()[-1] == "[auto] password=[redacted]"
        stored = b"".join(path.read_bytes() for path in (home / "state").rglob("*") if path.is_file())
        assert not [
            n for n in range(len(VALUE) - 8) if VALUE[n : n + 8].encode() in stored.replace(b"\0", b"")
        ]
        assert kinds(box) == []

    @linux_only
    def test_each_finding_notifies_once_and_a_lesson_never(self, box, desktop, start):
        desktop.start_server()
        box.write("mistakes.md", f"## A\nMistake: used npm\n\n{SECRET}")
        daemon = start(box.root)
        assert VALUE not in desktop.await_text("a secret is in the memory")
        box.write("mistakes.md", f"above\n## A\nMistake: used npm\n\n{SECRET}")
        daemon.catch_up(box)
        desktop.await_text("canary.md")
        assert (
            sum("mistakes.md" in shown for shown in desktop.shown()) == daemon.log.count("mistakes.md") == 1
        )
        assert "what to do instead" in box.cli("status", expect=1)


def test_noise_is_never_moved_and_its_marker_stays_out_of_the_log(box, start):
    text = "".join(f"- 10:0{n} gateway probe failed\n" for n in range(6))
    box.write("a.md", text)
    daemon = start(box.root)
    daemon.await_log("repeats 6 times")
    assert '"gateway probe failed"' in box.cli("check", expect=1)
    assert ("gateway" in daemon.log, box.read("a.md")) == (False, text)


def test_a_dismissed_finding_stays_dismissed_when_it_moves(box):
    box.write("a.md", SECRET)
    (finding,) = box.json("check")
    box.cli("dismiss", "memory/a.md:1")
    box.write("a.md", f"above\n{SECRET}")
    box.cli("fix", "--redact")
    assert VALUE in box.read("a.md")
    box.cli("dismiss", "--undo", finding["id"])
    assert kinds(box) == ["secret"]
    box.settings(f'dismissed = ["{finding["id"]}"]')
    assert kinds(box) == []
    assert "not a finding" in box.cli("dismiss", "memory/a.md:9", expect=2)


@pytest.mark.slow
@posix_only
def test_the_pre_commit_hook_stops_a_commit(box, clone):
    revision = run("git", "-C", clone, "rev-parse", "HEAD").strip()
    config = f"repos: [{{repo: '{clone}', rev: '{revision}', hooks: [{{id: memwatchd}}]}}]"
    (box.root / ".pre-commit-config.yaml").write_text(config)
    box.write("a.md", NOTES)
    first = box.commit()
    run(sys.executable, "-m", "pre_commit", "install", cwd=box.root)
    box.append("a.md", SECRET)
    box.git("commit", "--all", "-m", "leak", check=False)
    assert box.git("rev-parse", "--short=7", "HEAD") == first
    box.cli("fix", "--redact")
    assert box.commit() != first
