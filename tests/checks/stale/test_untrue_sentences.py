"""Claims about git, last days, contradictions and dead references, against real repositories."""

import time
from contextlib import closing

import pytest
from support import create, document, posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.checks import remedy_edits
from memwatchd.checks.stale import StaleWarnings
from memwatchd.checks.stale.present import Present
from memwatchd.checks.stale.scan import find_stale
from memwatchd.checks.stale.sentences import read_sentences
from memwatchd.store.database import open_database
from memwatchd.store.files import read
from memwatchd.text.edits import apply


@pytest.fixture
def repo(box):
    create(box.root, {"app.py": "one\n"})
    box.commit("start", when=time.time() - 10 * 86400)
    return box


def scan(box, files=None):
    state = find_app_dirs().state
    with closing(open_database(state)) as db:
        result = find_stale(db, state, box.listing(), files)
    assert result.unfinished is None
    return result.findings


def codes(box):
    return [finding.code for finding in scan(box)]


def warned(box, name):
    with closing(open_database(find_app_dirs().state)) as db:
        listing = box.listing()
        note = read(listing.project, listing.file_at(box.memory / name))
        return [line.text for line in StaleWarnings(db, listing.project).on_lines(note.file.name, note.lines)]


@pytest.mark.parametrize(
    ("line", "states"),
    [
        ("- The retry fix is not committed yet.", ["committed"]),
        ("- Done, but **not pushed** to origin.", ["pushed"]),
        ("- It hasn't been merged into main.", ["merged"]),
        ("- There are 3 unpushed commits.", ["pushed"]),
        ("## 登录（未合并/未推送）", ["merged", "pushed"]),
        ("- 待提交。", ["committed"]),
        ("- If the tests fail, the\n  work is not pushed.", []),
        ("- Events are not pushed\n  to the queue.", []),
        ("- Never leave work uncommitted.", []),
        ("- If it is not pushed, push it.", []),
        ("- The fix was not merged.", []),
        ("- No uncommitted changes.", []),
        ("## Uncommitted work", []),
        ("- Events are not pushed to the queue.", []),
        ("- These are not yet committed to a milestone.", []),
        ('- The badge says "not pushed".', []),
        ("- 未提交的表单会保存。", []),
        ("- ~~Not pushed yet.~~", []),
        ("## State (superseded)\n- Not pushed yet.", []),
        ("- [retired 2026-03-04: it is] Not pushed yet.", []),
        ("<!--\n- Not pushed yet.\n-->", []),
        ("```\nnot pushed\n```", []),
    ],
)
def test_only_a_report_is_a_claim_about_git(line, states):
    found = read_sentences(Present(document(f"# Handoff\n\n{line}\n", "handoff"))).about_git
    assert [claim.state for claim in found] == states


def test_uncommitted_holds_until_the_work_is_committed_and_does_not_come_back(repo):
    create(repo.root, {"app.py": "two\n"})
    repo.write("HANDOFF.md", "# Handoff\n\n- The retry fix is not committed yet.\n")
    assert codes(repo) == []
    repo.git("add", "memory")
    repo.git("commit", "-m", "note")
    assert codes(repo) == []
    repo.git("stash")
    assert codes(repo) == []
    repo.git("stash", "pop")
    commit = repo.commit("retry")
    assert codes(repo) == ["committed"]
    assert warned(repo, "HANDOFF.md")[2].endswith(f"(since committed, as of {commit})")
    create(repo.root, {"app.py": "three\n"})
    assert codes(repo) == ["committed"]


def test_a_commit_of_other_work_disproves_nothing(repo):
    repo.write(
        "HANDOFF.md", "# Handoff\n\n- The retry fix is not committed yet.\n- `app.py` is uncommitted.\n"
    )
    create(repo.root, {"other.py": "one\n"})
    repo.commit("other")
    create(repo.root, {"retry.py": "new\n"})
    assert codes(repo) == []
    (repo.root / "retry.py").unlink()
    assert [finding.line for finding in scan(repo)] == [3]


def test_another_clone_cannot_tell_what_became_of_work_that_a_note_left_out(repo):
    repo.write("HANDOFF.md", "# Handoff\n\n- The retry fix is not committed yet.\n")
    repo.commit("note")
    create(repo.root, {"other.py": "one\n"})
    repo.commit("other")
    repo.git("reflog", "expire", "--expire=all", "--all")
    assert codes(repo) == []


def test_a_fresh_twin_of_an_untrue_line_gets_no_warning(repo):
    repo.write("HANDOFF.md", old := "## One\n- 待提交。\n")
    create(repo.root, {"app.py": "two\n"})
    repo.commit("one", when=time.time() - 5 * 86400)
    repo.write("HANDOFF.md", old + "## Two\n- 待提交。\n")
    assert [finding.line for finding in scan(repo)] == [2]
    assert ["since" in line for line in warned(repo, "HANDOFF.md")] == [False, True, False, False]


@pytest.mark.parametrize("is_tracked", [True, False])
def test_unpushed_holds_until_the_remote_has_it(repo, tmp_path, is_tracked):
    create(repo.root, {"app.py": "two\n", ".gitignore": "" if is_tracked else "memory\n"})
    repo.write("HANDOFF.md", "# Handoff\n\n- The retry fix is not pushed yet.\n")
    repo.commit("retry", when=time.time() - 5 * 86400)
    assert codes(repo) == []
    repo.git("init", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.git("push", "origin", "main~:refs/heads/main")
    assert codes(repo) == []
    repo.git("branch", "side", "main~")
    repo.git("switch", "side")
    repo.git("commit", "--allow-empty", "-m", "side", when=time.time() - 6 * 86400)
    repo.git("switch", "main")
    repo.git("push", "origin", "main")
    assert codes(repo) == []
    repo.git("push", "origin", "side")
    assert codes(repo) == ["pushed"]


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff"])
@pytest.mark.parametrize("is_deleted", [True, False])
def test_unmerged_holds_until_the_branch_is_merged(repo, how, is_deleted):
    repo.git("switch", "-c", "retry")
    repo.write("HANDOFF.md", "# Handoff\n\n- Branch `retry` is not merged.\n- `feat/other` is not merged.\n")
    repo.commit("retry")
    assert codes(repo) == []
    repo.git("switch", "main")
    repo.git("merge", how, "--no-edit", "retry")
    if is_deleted:
        repo.git("branch", "-d", "retry")
    assert [(finding.line, finding.code) for finding in scan(repo)] == [(3, "merged")]


def test_a_branch_that_was_merged_before_the_note_or_has_gone_on_is_unmerged(repo):
    repo.git("switch", "-c", "retry")
    repo.commit("first part")
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--no-edit", "retry")
    repo.write("HANDOFF.md", "# Handoff\n\n- Branch `retry` is not merged.\n")
    repo.commit("note")
    assert codes(repo) == []


def test_a_pull_request_is_merged_by_its_number(repo):
    repo.write("HANDOFF.md", "# Handoff\n\n- PR #12 is not merged yet.\n- PR #1 is not merged yet.\n")
    repo.commit("note")
    repo.commit("Add retries (#12)")
    assert [(finding.line, finding.code) for finding in scan(repo)] == [(3, "merged")]


@posix_only
def test_no_filter_runs_and_a_failing_git_is_unknown(repo):
    repo.write("HANDOFF.md", "# Handoff\n\n- The fix is not committed yet.\n")
    create(repo.root, {"app.py": "two\n", ".gitattributes": "* filter=mark\n"})
    repo.commit("fix")
    repo.git("config", "filter.mark.clean", "touch .git/ran; cat")
    repo.git("config", "filter.mark.required", "true")
    create(repo.root, {"app.py": "two\n"})
    index = (repo.root / ".git/index").read_bytes()
    (repo.root / ".git/index").write_bytes(b"broken" * 20)
    with closing(open_database(find_app_dirs().state)) as db:
        result = find_stale(db, find_app_dirs().state, repo.listing())
    assert result.unfinished
    assert not result.findings
    (repo.root / ".git/index").write_bytes(index)
    assert codes(repo) == ["committed"]
    assert not (repo.root / ".git/ran").exists()


@pytest.mark.parametrize(
    ("line", "has_lapsed"),
    [
        ("- Do not merge anything until 2020-03-04, because of the audit.", True),
        ("- The freeze is valid through March 4, 2020.", True),
        ("- [2020-02-01 decision #3f2a9c] Deploys are paused until 4 March 2020.", True),
        ("- 2020年3月4日前不要发布。", True),
        ("- 临时令牌有效期至 2020-03-04。", True),
        (f"- Do not merge until {time.strftime('%Y-%m-%d')}.", False),
        ("- Do not merge until 2020-03-04. Extended to 2099-01-01.", False),
        ("- We used Redis until 2020-03-04.", False),
        ("- Use v1 until 2020-03-04, then v2.", False),
        ("## 2020-02-01\n- Do not merge until 2020-03-04.", False),
    ],
)
def test_a_note_lapses_after_its_own_last_day(box, line, has_lapsed):
    box.write("MEMORY.md", f"\ufeff# Facts\r\n\r\n{line}")
    assert codes(box) == ["lapsed"] * has_lapsed


def test_a_whole_note_lapses_by_its_front_matter(box):
    box.write("freeze.md", "---\nexpires: 2020-03-04\n---\n# Freeze\n\nDo not merge.\n")
    assert codes(box) == ["lapsed"]
    assert warned(box, "freeze.md")[-1] == "Do not merge. (held only until 2020-03-04)"


@pytest.mark.parametrize(
    ("text", "contradicts"),
    [
        ("- Staging listens on port 3000.\n- Logs are JSON.\n- Staging listens on port 4100", True),
        ("- The database is Postgres.\n- The database is SQLite.", True),
        ("- Request timeout: 30s\n- Request timeout: 60s", True),
        ("- Always squash commits.\n- **Never** squash commits.", True),
        ("- 测试服务器端口是 3000。\n- 测试服务器端口是 4100。", True),
        ("- 必须使用制表符缩进。\n- 禁止使用制表符缩进。", True),
        ("- We support Python 3.11.\n- We support Python 3.12.", False),
        ("- Never edit `a.py`.\n- Never edit `b.py`.", False),
        ("- Worker 1 is on port 80.\n- Worker 2 is on port 81.", False),
        ("## Staging\n- The port is 3000.\n## Production\n- The port is 80.", False),
        ("- 2026-01-02: The port is 3000.\n- 2026-01-03: The port is 80.", False),
        ("- [replaced by #b71e04] The port is 3000.\n- The port is 80.", False),
        ("- [2026-01-02 decision #a1] The port is 30.\n- [2026-01-03 decision #a2] The port is 80.", True),
        ("- The port is 1.\n- The port is 2.\n- The port is 3.", False),
    ],
)
def test_two_entries_contradict_if_only_a_value_differs(box, text, contradicts):
    box.write("MEMORY.md", f"# Facts\n\n{text}\n")
    assert codes(box) == ["contradicts"] * 2 * contradicts


def test_a_contradiction_in_another_file_is_seen_when_one_file_is_checked(box):
    path = box.write("MEMORY.md", "# Facts\n\n- Never squash commits.\n")
    create(box.root, {"CLAUDE.md": "# App\n\n## Rules\n\n- Always squash commits.\n"})
    [finding] = scan(box, [box.listing().file_at(path)])
    assert finding.params["other"] == "CLAUDE.md:5"


def test_an_import_must_lead_to_a_file(repo):
    text = "@docs/a.md\n@docs/b.md\n`@docs/c.md` @~/d.md @mine.md me@e.md @types/node\n<!-- @f.md -->\n"
    create(repo.root, {"CLAUDE.md": text, "docs/a.md": "A\n", ".gitignore": "mine.md\n"})
    assert [finding.quote for finding in scan(repo)] == ["docs/b.md"]


def test_a_wiki_link_leads_to_a_note_by_any_of_its_names(repo):
    repo.write("feedback_deploy_steps.md", "Migrate first.\n")
    repo.write("db.md", "---\nname: storage\n---\nSee [[to-be-written]].\n")
    repo.write(
        "MEMORY.md", "- See [[deploy-steps]], [[Storage|it]] and [[lost#Top]].\n- Add a `[[bin]]` table.\n"
    )
    assert [finding.quote for finding in scan(repo)] == ["lost"]


@pytest.mark.parametrize("form", ["`mem:{}`", "[[{}]]"])
def test_a_renamed_note_gets_its_new_name(repo, form):
    folder = ".serena/memories"
    line = f"Logins: {form}.\n"
    create(
        repo.root, {f"{folder}/overview.md": line.format("auth_flow"), f"{folder}/auth_flow.md": "Tokens.\n"}
    )
    repo.commit("notes")
    assert codes(repo) == []
    repo.git("mv", f"{folder}/auth_flow.md", f"{folder}/sessions.md")
    repo.commit("rename")
    [finding] = scan(repo)
    listing = repo.listing()
    note = read(listing.project, listing.file_at(repo.root / finding.path))
    assert apply(note.text, "", remedy_edits(note, finding))[0].decode() == line.format("sessions")
