"""The stale check, against real git repositories."""

import shutil
import subprocess
import time
from contextlib import closing

import pytest
from support import Sandbox, create, posix_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Refused
from memwatchd.checks import describe_finding, remedy_edits
from memwatchd.checks.stale import StaleWarnings
from memwatchd.checks.stale.git_history import OutOfTime
from memwatchd.checks.stale.scan import find_stale, take_newly_stale, why_unchecked
from memwatchd.store.database import open_database
from memwatchd.store.files import open_findings_under, read
from memwatchd.text.edits import apply

CODE = {
    "src/billing/invoice.py": "class InvoiceMailer:\n    def send_reminder(self):\n        local_total = 1\n",
    "src/billing/tax.py": "from requests import HTTPAdapter\n\nTAX_RATE = 0.2\n",
    "src/app.py": "print('hello')\n",
    "docs/setup.md": "Install it.\n",
    "文档/部署.md": "先迁移数据库。\n",
    "package.json": '{"scripts": {"test:e2e": "playwright", "build": "tsc"}}',
    "Makefile": "deploy lint: build\n\techo\n",
}


@pytest.fixture
def repo(box):
    create(box.root, CODE)
    box.commit("start", when=time.time() - 10 * 86400)
    return box


def scan(box, **options):
    state = find_app_dirs().state
    with closing(open_database(state)) as db:
        return find_stale(db, state, box.listing(), **options)


def stored(box, kind="stale"):
    with closing(open_database(find_app_dirs().state)) as db:
        return [finding.quote for finding in open_findings_under(db, box.root) if finding.kind == kind]


def stale(box):
    return [finding.quote for finding in scan(box).findings]


def forget():
    shutil.rmtree(find_app_dirs().state / "stale", ignore_errors=True)


def note(box, text, name="MEMORY.md"):
    box.write(name, text)
    return box.commit("note")


def remove(box, *paths):
    box.git("rm", "-r", *paths)
    return box.commit("remove")


def move(box, old, new):
    (box.root / new).parent.mkdir(parents=True, exist_ok=True)
    box.git("mv", old, new)
    return box.commit("move")


def test_check_names_the_commit_and_the_new_name_and_changes_nothing(repo):
    note(repo, text := "# Facts\n\n- Invoices are made in `src/billing`.\n")
    assert repo.json("check", expect=0) == []
    commit = move(repo, "src/billing", "src/payments")
    [found] = repo.json("check", expect=1)
    assert (found["kind"], found["path"], found["line"]) == ("stale", "memory/MEMORY.md", 3)
    assert found["new_name"] == "src/payments"
    assert found["message"] == f"names a path that moved to src/payments in {commit}: src/billing"
    repo.cli("fix", expect=1)
    assert repo.read("MEMORY.md") == text


@pytest.mark.parametrize(
    ("line", "old", "new", "mended"),
    [
        ("See `src/billing/`.", "src/billing", "lib/pay", "See `lib/pay/`."),
        ("Run ./src/app.py.", "src/app.py", "bin/run.py", "Run ./bin/run.py."),
        ("See `billing/tax.py`.", "src/billing/tax.py", "src/vat/rates.py", "See `vat/rates.py`."),
        ("See `tax.py:12`.", "src/billing/tax.py", "src/billing/vat.py", "See `vat.py:12`."),
        ("See `src\\app.py`.", "src/app.py", "bin/run.py", "See `bin\\run.py`."),
        ("[How](../docs/setup.md#top)", "docs/setup.md", "a b/c.md", "[How](../a%20b/c.md#top)"),
        ("部署见 `文档/部署.md`。", "文档/部署.md", "文档/上线.md", "部署见 `文档/上线.md`。"),
        ("入口在src/app.py里。", "src/app.py", "src/入口.py", "入口在src/入口.py里。"),
        ("```\r\npython src/app.py\r\n```", "src/app.py", "run.py", "```\r\npython run.py\r\n```"),
    ],
)
def test_the_remedy_is_spelled_as_the_note_spells(repo, line, old, new, mended):
    text = "\ufeff# 事实\r\n\r\n{}\r\n"
    note(repo, text.format(line))
    move(repo, old, new)
    [finding] = scan(repo).findings
    data, (start, end) = text.format(line).encode(), finding.span
    repo.write("MEMORY.md", data[:start] + finding.remedy.encode() + data[end:])
    assert repo.read("MEMORY.md") == text.format(mended)
    assert stale(repo) == []


def test_a_note_is_dated_by_its_own_versions_though_another_had_the_same_text(repo):
    line = "- Mail goes out through `InvoiceMailer`.\n"
    note(repo, line, "facts.md")
    remove(repo, "src/billing/invoice.py")
    note(repo, line, "MEMORY.md")
    assert [finding.path for finding in scan(repo).findings] == ["memory/facts.md"]


def test_more_notes_about_removed_files_start_git_no_more_often(repo, monkeypatch):
    def count_starts():
        forget()
        starts.clear()
        found = len(stale(repo))
        return found, sum("cat-file" in command or "ls-tree" in command for command in starts)

    starts = []
    note(repo, "- Start at `src/app.py`.\n")
    remove(repo, "src/app.py")
    run = subprocess.run
    monkeypatch.setattr(
        subprocess, "run", lambda args, **options: starts.append(args) or run(args, **options)
    )
    found, for_one = count_starts()
    for topic in ("cats", "dogs", "fish"):
        note(repo, f"- All about {topic} is in `src/app.py`.\n", f"{topic}.md")
    assert (found, count_starts()) == (1, (4, for_one))


def test_the_remedy_finds_its_line_again_and_is_refused_once_that_has_changed(repo):
    def mended(text):
        listing = repo.listing()
        document = read(listing.project, listing.file_at(repo.write("MEMORY.md", text)))
        return apply(document.text, "", remedy_edits(document, finding))[0].decode()

    note(repo, line := "- Start at `src/app.py`.\n")
    move(repo, "src/app.py", "src/run.py")
    [finding] = scan(repo).findings
    assert mended(f"# Facts\n\n{line}") == "# Facts\n\n- Start at `src/run.py`.\n"
    with pytest.raises(Refused, match="has changed"):
        mended("- Do not start at `src/app.py`.\n")


def test_a_pass_and_a_scan_keep_each_others_findings_until_the_note_is_gone(repo):
    note(repo, "- Start at `src/app.py`.</content>\n")
    remove(repo, "src/app.py")
    scan(repo)
    repo.visit("MEMORY.md")
    scan(repo)
    assert (stored(repo), len(stored(repo, "debris"))) == (["src/app.py"], 1)
    (repo.memory / "MEMORY.md").unlink()
    scan(repo)
    assert stored(repo) == []


def test_a_path_is_followed_through_moves_until_it_is_deleted(repo):
    note(repo, "- Start at `src/app.py`.\n")
    move(repo, "src/app.py", "src/first.py")
    move(repo, "src/first.py", "src/second.py")
    assert [finding.remedy for finding in scan(repo).findings] == ["src/second.py"]
    remove(repo, "src/second.py")
    assert [(finding.code, finding.remedy) for finding in scan(repo).findings] == [("removed", None)]


@pytest.mark.parametrize("warm", [False, True])
def test_symbols_and_scripts_must_have_been_defined_here(repo, warm):
    ours = ["InvoiceMailer", "send_reminder", "TAX_RATE", "npm run test:e2e", "make lint"]
    others = ["HTTPAdapter", "local_total", "NeverOurs", "npm run build", "make deploy", "make coffee"]
    note(repo, "".join(f"- Use `{name}`.\n" for name in ours + others))
    if warm:
        assert stale(repo) == []
    create(repo.root, {"package.json": '{"scripts": {"build": "tsc"}}', "Makefile": "deploy:\n"})
    commit = remove(repo, "src/billing")
    repo.commit("later")
    assert [(f.quote, f.params["commit"]) for f in scan(repo).findings] == [(name, commit) for name in ours]


def test_a_symbol_is_stale_only_when_its_last_file_loses_it(repo):
    note(repo, "- Mail goes through `InvoiceMailer.send()`.\n")
    move(repo, "src/billing/invoice.py", "src/mail.py")
    assert stale(repo) == []
    commit = remove(repo, "src/mail.py")
    forget()
    [finding] = scan(repo).findings
    assert describe_finding(finding) == f"names a symbol that was removed in {commit}: InvoiceMailer"
    repo.git("revert", "HEAD")
    assert stale(repo) == []


def test_a_name_that_was_not_there_when_it_was_written_is_healthy(repo):
    remove(repo, "src/billing")
    note(repo, "- Their service has `tax.py`, `InvoiceMailer` and `lib/other.py`.\n")
    note(repo, "- Next comes `src/billing/tax.py`.\n", "HANDOFF.md")
    assert stale(repo) == []


def test_rewording_a_line_or_moving_its_note_does_not_hide_it(repo):
    note(repo, "- Use `InvoiceMailer`.\n", "mail.md")
    remove(repo, "src/billing")
    move(repo, "memory/mail.md", "memory/topics/mail.md")
    note(repo, "- Always send with `InvoiceMailer`.\n", "topics/mail.md")
    assert stale(repo) == ["InvoiceMailer"]


def test_what_is_still_on_disk_is_ignored_or_lies_deeper_is_healthy(repo):
    note(repo, "- `src/app.py`, `docs/`, `docs/setup.md`, `billing/tax.py` and `文档/部署.md`.\n")
    move(repo, "src/billing", "lib/billing")
    create(repo.root, {".gitignore": "docs/\r\n\r\n"})
    remove(repo, "src/app.py", "docs", "文档")
    create(repo.root, ["src/app.py"])
    assert stale(repo) == ["文档/部署.md"]


def test_a_line_that_gives_both_names_tells_of_the_move(repo):
    note(repo, "- `src/app.py` -> `src/run.py`\n")
    move(repo, "src/app.py", "src/run.py")
    assert stale(repo) == []


def test_a_removal_that_a_merge_made_itself_is_found(repo):
    note(repo, "- Start at `src/app.py`.\n")
    repo.git("switch", "-c", "side")
    remove(repo, "docs")
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--no-commit", "side")
    merge = remove(repo, "src/app.py")
    assert [finding.params["commit"] for finding in scan(repo).findings] == [merge]


@pytest.mark.parametrize("ignored", [False, True])
def test_an_uncommitted_line_is_dated_by_its_file(repo, ignored):
    create(repo.root, {".gitignore": "memory/\n" * ignored})
    repo.write("MEMORY.md", "# Facts\n")
    repo.commit(when=time.time() - 5 * 86400)
    repo.write("MEMORY.md", "# Facts\n\n- See `tax.py` and `InvoiceMailer`.\n")
    repo.git("rm", "-r", "src/billing")
    repo.git("commit", "-m", "remove")
    assert stale(repo) == ["tax.py", "InvoiceMailer"]
    repo.append("MEMORY.md", "- More.\n")
    assert stale(repo) == ["tax.py", "InvoiceMailer"]


def test_the_key_survives_new_lines_above_and_can_be_dismissed(repo):
    note(repo, line := "- Start at `src/app.py`.\n")
    remove(repo, "src/app.py")
    [first] = repo.json("check")
    repo.write("MEMORY.md", f"# Facts\n\n{line}{line}")
    moved, twin = repo.json("check")
    assert (moved["id"], moved["line"]) == (first["id"], 3)
    repo.settings(f'dismissed = ["{first["id"]}"]')
    del twin["chore"]
    assert repo.json("check") == [twin]


def test_a_note_that_needs_repair_gets_no_span(repo):
    note(repo, "- 今天修好了登录超时的问题，入口是 `src/app.py`。\n".encode("utf-16"))
    move(repo, "src/app.py", "src/run.py")
    assert [(f.params["new_name"], f.span, f.remedy) for f in scan(repo).findings] == [
        ("src/run.py", None, None)
    ]


def test_a_project_in_a_subfolder_minds_its_own_files(repo):
    inner = Sandbox(repo.root / "apps/web")
    inner.settings("")
    create(inner.root, {"src/app.py": "the web app\n"})
    inner.write("MEMORY.md", "- Start at `./web/src/app.py`, or `app.py`.\n")
    repo.commit()
    move(repo, "apps/web/src/app.py", "apps/web/src/run.py")
    assert [(f.quote, f.params["new_name"], f.remedy) for f in scan(inner).findings] == [
        ("./web/src/app.py", "src/run.py", "./web/src/run.py"),
        ("app.py", "src/run.py", "run.py"),
    ]


def test_each_worktree_and_branch_is_judged_by_its_own_head(repo, tmp_path):
    note(repo, "- Use `InvoiceMailer` in `src/billing`.\n")
    repo.git("worktree", "add", "-b", "side", tmp_path / "side")
    side = Sandbox(tmp_path.resolve() / "side")
    remove(side, "src/billing")
    assert (stale(side), stale(repo)) == (["InvoiceMailer", "src/billing"], [])
    side.git("switch", "--detach", "main")
    assert stale(side) == []


def test_an_index_needs_no_git_to_miss_a_note(box):
    box.write("deploys.md", "Ship it.\n")
    box.write(
        "MEMORY.md", "- [Deploys](deploys.md)\n- [Tests](tests.md)\n- `[A](a.md)` [B](https://b.org/b.md)\n"
    )
    assert [(found["line"], found["message"]) for found in box.json("check", expect=1)] == [
        (2, "links to a note that does not exist: tests.md")
    ]
    create(box.root, {".gitignore": "tests.md\n"})
    box.commit()
    assert stale(box) == []


def test_without_history_it_is_silent_and_can_say_why(repo, tmp_path):
    note(repo, "- Start at `src/app.py`.\n")
    remove(repo, "src/app.py")
    assert (stale(repo), why_unchecked(repo.load())) == (["src/app.py"], None)
    repo.git("clone", "--depth=2", repo.root.as_uri(), tmp_path / "shallow")
    clone = Sandbox(tmp_path.resolve() / "shallow")
    assert stale(clone) == []
    assert "shallow" in why_unchecked(clone.load())
    (clone.root / ".git").rename(tmp_path / "aside")
    assert stale(clone) == []
    assert "not in a git repository" in why_unchecked(clone.load())
    clone.git("init")
    assert stale(clone) == []
    assert "no commit" in why_unchecked(clone.load())


def test_a_partial_clone_fetches_nothing(repo, tmp_path):
    note(repo, "- Use `InvoiceMailer` and `src/app.py`.\n")
    remove(repo, "src/billing", "src/app.py")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", repo.root.as_uri(), tmp_path / "partial")
    clone = Sandbox(tmp_path.resolve() / "partial")
    before = clone.git("count-objects", "-v")
    assert stale(clone) == ["src/app.py"]
    assert clone.git("count-objects", "-v") == before


@posix_only
def test_the_repositorys_settings_run_nothing_and_change_nothing(repo, tmp_path):
    create(repo.root, {".gitattributes": "* diff=own filter=own\n"})
    note(repo, "- Use `InvoiceMailer` and `src/app.py`.\n")
    remove(repo, "src/billing")
    move(repo, "src/app.py", "src/run.py")
    helper = create(tmp_path, {"helper": f"#!/bin/sh\ntouch '{tmp_path}/ran'\n"}) / "helper"
    helper.chmod(0o755)
    programs = "diff.own.textconv diff.own.command diff.external filter.own.clean core.fsmonitor core.pager"
    habits = {
        "color.ui": "always",
        "log.follow": "true",
        "diff.renames": "copies",
        "log.diffMerges": "separate",
    }
    for name, value in (dict.fromkeys(programs.split(), helper) | habits).items():
        repo.git("config", name, value)
    assert stale(repo) == ["InvoiceMailer", "src/app.py"]
    assert not (tmp_path / "ran").exists()


def test_a_damaged_cache_or_a_lack_of_time_costs_no_finding(repo):
    note(repo, "- Use `InvoiceMailer`.\n")
    remove(repo, "src/billing")
    assert isinstance(scan(repo, patience=-1).unfinished, OutOfTime)
    assert stale(repo) == ["InvoiceMailer"]
    for path in (find_app_dirs().state / "stale").iterdir():
        path.write_bytes(b"damaged" * 1000)
    assert stored(repo) == ["InvoiceMailer"]
    assert stale(repo) == stale(repo) == ["InvoiceMailer"]


def test_the_agent_is_told_from_the_history_alone(repo, db, monkeypatch):
    note(repo, "- Bills are in `src/billing`.\n- Not in `lib/src/billing`, or `src/billing_v2`.\n")
    commit = move(repo, "src/billing", "src/payments")
    scan(repo)
    listing = repo.listing()
    document = read(listing.project, listing.file_at(repo.memory / "MEMORY.md"))
    monkeypatch.delattr(subprocess, "Popen")
    warnings = StaleWarnings(db, listing.project)
    first, second = (line.text for line in document.lines)
    told = [f"{first} (src/billing moved to src/payments in {commit})", second]
    assert [line.text for line in warnings.on_lines("memory/MEMORY.md", document.lines)] == told
    assert warnings.on_text("memory/MEMORY.md", f"{first}\n{second}").split("\n") == told
    assert warnings.on_text("memory/other.md", first) == first


def test_only_what_a_new_commit_causes_is_news_and_only_once(repo, db):
    def news():
        return [
            finding.quote for finding in take_newly_stale(db, find_app_dirs().state, repo.load(), scan(repo))
        ]

    note(repo, "- `src/app.py`\n- `docs/setup.md`\n")
    remove(repo, "src/app.py")
    assert news() == []
    remove(repo, "docs")
    assert news() == ["docs/setup.md"]
    repo.git("commit", "--amend", "-m", "other words")
    assert news() == []
    assert stale(repo) == ["src/app.py", "docs/setup.md"]


def test_the_daemon_notifies_once_for_a_commit_and_follows_a_correction(repo, desktop, start):
    note(repo, "- `src/app.py`\n- `src/billing/tax.py`\n")
    note(repo, "- Use `InvoiceMailer`.\n", "mail.md")
    remove(repo, "src/app.py")
    desktop.start_server()
    daemon = start(repo.root)
    daemon.await_log("1 stale reference")
    commit = remove(repo, "src/billing")
    shown = desktop.await_text("a commit has made a note untrue")
    assert f"{commit}: src/billing/tax.py" in shown
    assert f"{commit}: InvoiceMailer" in shown
    repo.write("MEMORY.md", "- Nothing here.\n")
    wait_for(lambda: stored(repo) == ["InvoiceMailer"])
    assert [text for text in desktop.shown() if "removed in" in text] == [shown]
    assert "src/app.py" not in shown


def test_a_symbol_in_a_file_that_has_grown_too_large_to_read_is_not_removed(repo):
    note(repo, "- Mail goes through `InvoiceMailer`.\n")
    create(repo.root, {"src/billing/invoice.py": CODE["src/billing/invoice.py"] + "# padding\n" * 110_000})
    repo.commit("grow")
    assert stale(repo) == []
