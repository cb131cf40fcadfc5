"""The reminder's rule, on real repositories."""

import os
import time
from datetime import datetime, timedelta

import pytest
from support import CHINESE, YESTERDAY, Sandbox, wait_for

from memwatchd.base.errors import Busy
from memwatchd.checks import describe_finding
from memwatchd.guard import handoff
from memwatchd.guard.handoff import remind, start_guarding
from memwatchd.memory.templates import TEMPLATES


@pytest.fixture
def judge(db, box):
    """Runs the job once on a project that has been guarded for days. Returns the reminder's text."""
    handoff.mark_guarded(db, box.root, YESTERDAY - 86400)

    def judge(where=box, now=None):
        def attempt():
            try:
                return [remind(db, where.load(), now or datetime.now())]
            except Busy:  # Git has only just written its index. Let a moment have passed.
                earlier = time.time() - 2
                os.utime(where.load().repository.private / "index", (earlier, earlier))
                return None

        (finding,) = wait_for(attempt)
        return finding and f"{finding.path} {describe_finding(finding)}"

    return judge


@pytest.fixture
def old(box, judge):
    """A project whose handoff was last written, and committed, before today."""
    box.write("handoff.md", "old news\n")
    box.commit(when=YESTERDAY)
    assert judge() is None
    return box


def test_a_commit_is_reminded_once_and_then_not_for_an_hour(old, judge):
    commit = old.commit("Fix the login")
    assert f'memory/handoff.md was not updated today, and commit {commit} "Fix the login"' in judge()
    assert judge() is None
    old.commit()
    assert judge() is None
    old.settings("remind_every_minutes = 0")
    assert judge() is None
    assert old.commit() in judge()


@pytest.mark.parametrize("how", ["committed", "uncommitted", "ignored"])
def test_an_edit_counts(old, judge, how):
    if how == "ignored":
        (old.root / ".gitignore").write_text("memory/\n")
        old.git("rm", "--cached", "-r", "memory")
    old.append("handoff.md", "new news\n")
    old.commit() if how == "committed" else old.git("commit", "--allow-empty", "-m", "work")
    assert judge() is None


@pytest.mark.parametrize("how", ["touch", "line ends", "automation", "repair", "checkout", "stash"])
def test_these_are_not_updates(old, judge, how):
    if how == "touch":
        os.utime(old.memory / "handoff.md")
    elif how == "line ends":
        old.write("handoff.md", "\ufeffold news\r\n", modified=None)
    elif how == "automation":
        old.append("handoff.md", "[auto] ran\n")
    elif how == "repair":
        old.write("handoff.md", f"{CHINESE}\n".encode("cp936"))
        old.cli("fix")
    elif how == "checkout":
        old.write("handoff.md", "other news\n")
        old.commit(when=YESTERDAY)
        old.git("checkout", "HEAD~")
        old.git("checkout", "main")
    else:
        old.write("handoff.md", "yesterday's draft\n")
        judge()
        old.git("stash")
        old.git("stash", "pop")
    assert old.commit() in judge()


def test_a_clone_is_not_an_update_and_a_pull_is_not_a_commit(old, judge, db, tmp_path):
    old.git("clone", old.root, tmp_path / "clone")
    clone = Sandbox(tmp_path.resolve() / "clone")
    handoff.mark_guarded(db, clone.root, YESTERDAY)
    old.commit()
    clone.git("pull")
    assert judge(clone) is None
    assert clone.commit() in judge(clone)


def test_checkouts_rebases_and_fast_forwards_are_not_commits(old, judge):
    old.git("checkout", "-b", "topic")
    old.write("topic.md", "x\n")
    old.commit("topic", when=YESTERDAY)
    old.git("checkout", "main")
    old.commit("main", when=YESTERDAY)
    old.git("rebase", "--exec", "git commit --amend -m reworded", "main", "topic")
    old.git("checkout", "main")
    old.git("merge", "topic")
    old.git("reset", "--hard", "HEAD~")
    assert judge() is None


def test_a_commit_made_with_plumbing_counts(old, judge):
    commit = old.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "by a tool")
    old.git("update-ref", "HEAD", commit)
    assert commit[:7] in judge()


def test_a_repository_without_reflogs_is_reminded(box, judge):
    box.git("init")
    box.git("config", "core.logAllRefUpdates", "false")
    assert box.commit() in judge()


def test_an_untouched_template_is_not_an_update(box, judge):
    box.write("HANDOFF.md", TEMPLATES["zh"]["HANDOFF.md"].replace("\n", "\r\n"), modified=None)
    assert box.commit() in judge()


def test_with_no_handoff_file_it_is_once_a_day(box, judge):
    box.settings("remind_every_minutes = 0")
    box.commit()
    assert "does not exist" in judge()
    box.commit()
    assert judge() is None
    box.commit(when=time.time() + 86400)
    assert "does not exist" in judge(now=datetime.now() + timedelta(days=1))


def test_commits_from_before_the_guarding_are_not_reminded(old, judge, db):
    old.commit(when=time.time() - 5)
    handoff.stop_guarding(db, old.root)
    handoff.mark_guarded(db, old.root, time.time())
    assert judge() is None


@pytest.mark.parametrize(("committed", "reminded"), [(-2, False), (2, True)])
def test_a_commit_near_midnight_is_judged_by_its_own_day(box, judge, committed, reminded):
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
    box.write("HANDOFF.md", "evening notes\n", modified=midnight.timestamp() - 3600)
    box.commit(when=midnight.timestamp() + committed)
    assert bool(judge(now=midnight + timedelta(seconds=4))) == reminded


def test_a_worktree_without_memory_uses_the_main_handoff(box, judge, tmp_path):
    box.settings("remind_every_minutes = 0")
    (box.root / ".gitignore").write_text("memory/\n")
    box.write("HANDOFF.md", "old news\n")
    box.commit(when=YESTERDAY)
    box.git("worktree", "add", tmp_path / "tree")
    tree = Sandbox(tmp_path.resolve() / "tree")
    tree.memory.rmdir()
    assert tree.commit() in judge(tree)
    box.append("HANDOFF.md", "new news\n")
    tree.commit()
    assert judge(tree) is None


def test_a_project_inside_a_larger_repository_hears_only_of_its_own_commits(box, judge, db):
    inner = Sandbox(box.root / "inner")
    inner.write("HANDOFF.md", "old news\n")
    box.commit(when=YESTERDAY)
    handoff.mark_guarded(db, inner.root, YESTERDAY)
    box.write("outer.md", "x\n")
    box.commit()
    assert judge(inner) is None
    inner.write("inner.md", "x\n")
    assert box.commit() in judge(inner)


def test_no_git_and_no_commits_are_quiet(box, judge):
    assert judge() is None
    box.git("init")
    assert judge() is None


def test_a_commit_in_the_very_second_before_init_is_not_reminded(box, db):
    now = time.time()
    box.commit(when=now)
    start_guarding(db, box.load(), now)
    assert remind(db, box.load(), datetime.now()) is None


def test_times_from_a_clock_that_ran_ahead_do_not_silence_it(old, judge, db):
    ahead = time.time() + 3 * 86400
    handoff.stop_guarding(db, old.root)
    handoff.mark_guarded(db, old.root, ahead)
    handoff.add_handoff_version(db, old.root, "an earlier text", ahead)
    assert old.commit() in judge()
