"""`check` and `fix`, as a person runs them."""

import os
import re

import pytest
from support import CHINESE, Sandbox, linux_only, memwatchd, posix_only


def test_check_reports_and_fix_repairs(box):
    box.write("diary.md", b"# Diary\r\n" + f"{CHINESE}\r\n".encode("cp936"))
    box.write("daily/MISTAKES.MD", "mine\n- [auto] disk full\n")
    for command in (["check"], ["fix", "--dry-run"]):
        found = [(f["path"], f["line"], f["kind"], f["fixed"]) for f in box.json(*command, expect=1)]
        assert found == [
            ("memory/daily/MISTAKES.MD", 2, "marker", False),
            ("memory/diary.md", 2, "encoding", False),
        ]
    assert [finding["fixed"] for finding in box.json("fix", expect=0)] == [True, True]
    assert box.read("diary.md") == f"# Diary\r\n{CHINESE}\r\n"
    entry = r"- \d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4} memory/daily/MISTAKES.MD: - \[auto\] disk full\n"
    assert re.fullmatch(entry, box.read("audit-log.md"))
    assert box.json("check", expect=0) == []


def test_a_healthy_file_is_not_touched(box):
    path = box.write("a.md", f"\ufeff{CHINESE}\r\nthe [auto] tag\nno final newline")
    before = path.stat()
    box.cli("fix")
    assert (path.stat().st_mtime_ns, path.stat().st_ctime_ns) == (before.st_mtime_ns, before.st_ctime_ns)


@pytest.mark.parametrize("encoding", ["cp936", "utf-16-le"])
def test_a_marker_in_a_foreign_append_is_repaired_and_moved_in_one_change(box, encoding):
    box.write("a.md", b"mine\n" + "[自动巡检] 磁盘空间正常，服务运行正常\r\n".encode(encoding))
    box.cli("fix")
    assert (box.read("a.md"), box.logged()) == ("mine\n", ["[自动巡检] 磁盘空间正常，服务运行正常"])
    assert len(box.json("history")) == 1


def test_a_fresh_unterminated_line_is_repaired_once_it_is_quiet(box):
    box.write("a.md", CHINESE.encode("cp936"), modified=None)
    box.cli("fix")
    assert box.read("a.md") == CHINESE


def test_the_audit_log_is_repaired_but_its_lines_stay(box):
    box.write("Audit-Log.md", b"[auto] old\r\n" + CHINESE.encode("cp936"))
    box.write("a.md", "[auto] new\n[auto] new\n")
    box.cli("fix")
    assert box.read("Audit-Log.md").startswith(f"[auto] old\r\n{CHINESE}\r\n- ")
    assert box.logged("Audit-Log.md") == ["[auto] new", "[auto] new"]


@pytest.mark.parametrize(
    ("damage", "advice"),
    [
        (bytes(range(256)) * 8, "binary"),
        (CHINESE.encode().replace("题".encode(), b"\xe9\xa2?"), "lost bytes"),
    ],
)
def test_what_cannot_be_repaired_is_reported_and_left(box, damage, advice):
    path = box.write("a.md", b"[auto] x\nmine\n" + damage + b"\n")
    report = box.json("fix", expect=1)[1]
    assert (report["line"], report["fixed"]) == (2, False)
    assert advice in report["message"]
    assert path.read_bytes() == b"mine\n" + damage + b"\n"


def test_a_file_over_the_limit_is_skipped_and_the_rest_go_on(box):
    os.truncate(box.write("a.md", ""), 64 * 1024 * 1024 + 1)
    box.write("b.md", "[auto] x\n")
    assert "a.md is larger than 64 MB" in box.cli("fix", expect=1)
    assert box.logged() == ["[auto] x"]


def test_paths_narrow_the_pass(box):
    for name in ("a.md", "b.md", "sub/c.md"):
        box.write(name, f"[auto] {name}\n")
    memwatchd("fix", box.memory / "a.md", box.memory / "sub")
    assert box.logged() == ["[auto] a.md", "[auto] sub/c.md"]


def test_a_file_outside_any_project_gets_a_log_beside_it(tmp_path):
    (tmp_path / "loose.md").write_text("[auto] x\n")
    memwatchd("fix", "loose.md", cwd=tmp_path)
    assert "[auto] x" in (tmp_path / "audit-log.md").read_text()


def test_no_project_is_a_usage_error(tmp_path):
    (empty := tmp_path / "empty").mkdir()
    assert "memwatchd init" in memwatchd("check", cwd=empty, expect=2)
    assert "memwatchd init" in memwatchd("check", empty, expect=2)
    assert "whole home folder" in memwatchd("check", tmp_path, expect=2)


class TestGit:
    def test_the_log_stays_out_of_commits(self, box):
        box.commit()
        for _ in range(2):
            box.write("a.md", "[auto] x\n")
            box.cli("fix")
        assert box.git("status", "--porcelain", "-uall") == "?? memory/a.md"
        assert (box.root / ".git/info/exclude").read_text().count("audit-log") == 1

    def test_ignored_lines_never_reach_a_tracked_log(self, box):
        (box.root / ".gitignore").write_text("private.md\n")
        box.write("audit-log.md", "")
        box.commit()
        box.write("private.md", "[auto] private\n")
        box.write("public.md", "[auto] public\n")
        box.cli("fix")
        assert (box.logged(), box.logged("audit-log.local.md")) == (["[auto] public"], ["[auto] private"])
        assert "local" not in box.git("status", "--porcelain", "-uall")

    def test_fix_repairs_a_committed_file(self, box):
        box.write("a.md", "[auto] x\n")
        box.commit()
        box.cli("fix")
        assert box.logged() == ["[auto] x"]

    @pytest.mark.parametrize("state", ["index.lock", "MERGE_HEAD", "rebase-merge", "sequencer", "BISECT_LOG"])
    def test_nothing_changes_while_git_is_at_work(self, box, state):
        box.commit()
        box.write("a.md", "[auto] x\n")
        (box.root / ".git" / state).touch()
        assert str(box.visit("a.md").busy).startswith("git is")
        assert box.read("a.md") == "[auto] x\n"

    def test_a_worktree_logs_to_the_main_one(self, box, tmp_path):
        box.write("a.md", "mine\n")
        box.commit()
        box.git("worktree", "add", tmp_path / "tree")
        tree = Sandbox(tmp_path.resolve() / "tree")
        tree.write("a.md", "mine\n[auto] x\n")
        tree.cli("fix")
        assert (box.logged(), tree.logged()) == (["[auto] x"], [])
        box.cli("undo")
        assert tree.read("a.md") == "mine\n[auto] x\n"

    def test_a_worktree_with_no_memory_of_its_own_uses_the_main_one(self, box, tmp_path):
        (box.root / ".gitignore").write_text("memory/\n.memwatchd.toml\n")
        box.write("a.md", "[auto] x\n")
        box.commit()
        box.git("worktree", "add", tmp_path / "tree")
        memwatchd("fix", cwd=tmp_path / "tree")
        assert box.logged() == ["[auto] x"]


class TestUntrustedProject:
    @pytest.fixture
    def outside(self, tmp_path):
        path = Sandbox(tmp_path / "outside").write("audit-log-x.md", b"caf\xe9 d\xe9j\xe0 ferm\xe9\n")
        yield path
        assert path.read_bytes() == b"caf\xe9 d\xe9j\xe0 ferm\xe9\n"

    @posix_only
    @pytest.mark.parametrize("link", ["link.md", "folder"])
    def test_a_link_out_is_reported_and_not_followed(self, box, outside, link):
        (box.memory / link).symlink_to(outside if link == "link.md" else outside.parent)
        assert f"memory/{link} points outside" in box.cli("fix", expect=1)

    @posix_only
    def test_a_linked_audit_log_takes_no_lines(self, box, outside):
        (box.memory / "audit-log.md").symlink_to(outside)
        box.write("a.md", "[auto] x\n")
        assert "cannot be moved" in box.cli("fix", expect=1)
        assert box.read("a.md") == "[auto] x\n"

    @pytest.mark.parametrize(
        "setting", ['folder = "../outside/memory"', 'files = ["../outside/memory/audit-log-x.md"]']
    )
    def test_a_setting_cannot_point_out(self, box, outside, setting):
        box.settings(setting)
        assert "points outside" in box.cli("fix", expect=1)

    @posix_only
    @pytest.mark.parametrize("target", [".git/config", "run.sh", "memory/a.md"])
    def test_the_audit_log_cannot_be_aimed_at_another_file_in_the_project(self, box, target):
        (box.root / "run.sh").touch()
        box.write("a.md", "[auto] x\n")
        box.commit()
        (box.memory / "audit-log.md").symlink_to(box.root / target)
        before = (box.root / target).read_bytes()
        box.cli("fix", expect=1)
        assert (box.root / target).read_bytes() == before

    def test_the_users_own_settings_can_point_out(self, box, home, tmp_path):
        other = Sandbox(tmp_path.resolve() / "vault")
        other.write("a.md", "[auto] x\n")
        (home / "state").mkdir()
        (home / "state/config.toml").write_text(f"folder = '{other.memory}'")
        box.cli("fix")
        assert other.logged() == ["[auto] x"]

    @posix_only
    def test_a_pipe_and_a_link_loop_do_not_hang_the_pass(self, box):
        os.mkfifo(box.memory / "pipe.md")
        (box.memory / "loop").symlink_to(box.memory)
        assert "pipe.md is not a plain file" in box.cli("fix", expect=1)

    @linux_only
    def test_a_file_name_cannot_drive_the_terminal(self, box):
        box.write(os.fsdecode(b"\x1b[2J\xd6\xd0.md"), "[auto] x\n")
        assert "\x1b" not in box.cli("fix") + box.cli("history") + box.read("audit-log.md")
        assert box.logged() == ["[auto] x"]
