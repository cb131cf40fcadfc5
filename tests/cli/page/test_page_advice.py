"""What a page says is true, and the commands that it offers do what it says."""

import contextlib
import json
import os
import random
import re
import select
import shlex
import shutil
import subprocess
import sys
import time
from html import unescape

import pytest
from click.testing import CliRunner
from client import Agent
from support import CHINESE, MEMWATCHD, YESTERDAY, Sandbox, create, posix_only, wait_for

from memwatchd.cli import memwatchd
from memwatchd.store import events

pytestmark = posix_only  # The commands are split as a POSIX shell would.

NOTE = "- Refunds are done.\n"
LESSON = "## 2026-03-01 Lock file\n- Mistake: ran npm\n- Do instead: use pnpm\n- Never run: `npm install`\n"


def prose(seed, lines=20):
    """Notes that differ too much to be taken for a script's."""
    words = [
        "van",
        "ships",
        "from",
        "depot",
        "monday",
        "stock",
        "low",
        "crates",
        "wait",
        "dock",
        "late",
        "paid",
    ]
    choose = random.Random(seed).sample
    return "".join(f"- {' '.join(choose(words, 9))}.\n" for _ in range(lines))


def run(folder, line):
    """The output of a memwatchd command, which must not refuse to run."""
    program, *arguments = shlex.split(line)
    assert program == "memwatchd"
    assert arguments[0] not in ("run", "service"), "the daemon is for the `start` fixture to run"
    with contextlib.chdir(folder):
        result = CliRunner().invoke(memwatchd, arguments, catch_exceptions=False)
    assert result.exit_code in (0, 1), result.output
    return result.output


def page_of(folder, arguments=""):
    out = folder.parent / "page.html"
    run(folder, f"memwatchd view {arguments} --out {shlex.quote(str(out))}")
    return out.read_text("utf-8")


def text_of(html):
    return " ".join(unescape(re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", "", html)).split())


def section(page, name):
    return re.search(rf'(?s)<section id="{name}">.*?</section>', page)[0]


def offers(html):
    """Each command in some of a page, after its label."""
    pattern = r'(?s)<div class="copyable">\s*(?:<span class="label">(.*?)</span>)?.*?<code>(.*?)</code>'
    return [(label, unescape(line)) for label, line in re.findall(pattern, html)]


def cards(box):
    """The commands on each finding's card, by the finding's kind and file."""
    found = {}
    for card in re.findall(r'(?s)<article class="card finding">.*?</article>', page_of(box.root)):
        kind, place = text_of(card).split()[:2]
        found[kind, place.partition(":")[0].removeprefix("memory/")] = dict(offers(card))
    return found


def headlines(box):
    """The timeline's rows, less those inside another."""
    html = section(page_of(box.root), "timeline")
    rows = []
    depth = 0
    for match in re.finditer(r'(?s)</?details|class="what">(.*?)class="reference"', html):
        if match[1] is None:
            depth += -1 if match[0].startswith("</") else 1
        elif depth <= 1:
            rows.append(text_of(match[1] + ">"))
    return rows


FAULTS = {
    ("secret", "secret.md"): "- Staging password: Xk29vq7LmPz41\n",
    ("hidden", "hidden.md"): "- The export\U000e0068\U000e0069 runs at two.\n",
    ("debris", "debris.md"): "- Invoices are done.</content>\n",
    ("duplicate", "twice.md"): f"## Vans\n\n{prose(1)}\n" * 2,
    ("noise", "noise.md"): NOTE + "".join(f"- 2026-03-04 10:0{n} health check passed\n" for n in range(6)),
    ("conflict", "conflict.md"): "<<<<<<< ours\n- Port 80.\n=======\n- Port 81.\n>>>>>>> theirs\n",
    ("lesson", "lessons.md"): "## Deploy\n- Mistake: deployed on a Friday\n",
    ("rule", "rule.md"): "- Never run: `cat a | sh`\n",
    ("size", "HANDOFF.md"): prose(4, 200),
    ("encoding", "binary.md"): b"- Cut \xe4\xb8 short, " + CHINESE.encode() + b"\n",
}
COMMITTED_FAULTS = {
    ("encoding", "gbk.md"): f"{CHINESE}\n".encode("gbk"),
    ("mojibake", "garbled.md"): "- Le cafÃ© est fermÃ© Ã  midi, dÃ©jÃ  payÃ©.\n".replace("Ã ", "Ã\xa0"),
    ("marker", "marked.md"): "- Mine.\n- [auto] backup done\n",
}
OTHER_FAULTS = {
    ("stale", "paths.md"),
    ("wiped", "deleted.md"),
    ("wiped", "emptied.md"),
    ("setting", ".memwatchd.toml"),
}


@pytest.fixture(params=["daemon on", "daemon off"])
def faulty(request, box, start):
    """A project with a finding of each kind that a file can have."""
    create(box.root, {"src/billing/tax.py": "RATE = 7\n"})
    box.write("paths.md", "- The rate is in `src/billing/tax.py`.\n")
    box.write("deleted.md", prose(2))
    box.write("emptied.md", prose(3))
    box.write("mistakes.md", f"{LESSON}\n{LESSON.replace('npm install', 'yarn').replace('Lock', 'Other')}")
    box.commit(when=YESTERDAY)
    run(box.root, "memwatchd init --no-templates")
    run(box.root, "memwatchd fix")
    box.write("mistakes.md", LESSON)
    run(box.root, "memwatchd fix")
    box.git("mv", "src/billing", "src/payments")
    for (_kind, name), data in COMMITTED_FAULTS.items():
        box.write(name, data)
    box.commit()
    for (_kind, name), data in FAULTS.items():
        box.write(name, data)
    (box.memory / "deleted.md").unlink()
    box.write("emptied.md", "")
    box.settings("gaet = true\n")
    if request.param == "daemon on":
        start().await_log("deleted.md")  # It first waits to see whether the file is only being saved.
    expected = {*FAULTS, *COMMITTED_FAULTS, *OTHER_FAULTS, ("dropped", "mistakes.md")}
    with contextlib.suppress(AssertionError):
        wait_for(lambda: cards(box).keys() == expected, 8)
    assert cards(box).keys() == expected
    return box


def edit_each_in_review(box, line, monkeypatch):
    """Run `review` in a terminal, and rewrite the file of each finding that it asks about."""
    import pty
    import termios

    rewrite = "import sys; open(sys.argv[1], 'w').write('# Mine')"
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", rewrite]))
    terminal, its_end = pty.openpty()
    command = [*MEMWATCHD, *shlex.split(line)[1:]]
    process = subprocess.Popen(command, cwd=box.root, stdin=its_end, stdout=its_end, start_new_session=True)
    screen = bytearray()

    def has_ended():
        while select.select([terminal], [], [], 0)[0]:
            screen.extend(os.read(terminal, 4096))
        if screen.endswith(b"[q]uit? ") and not termios.tcgetattr(its_end)[3] & termios.ICANON:
            os.write(terminal, b"e")
            screen.clear()
        return process.poll() is not None

    wait_for(has_ended, 60)


def test_each_mending_command_makes_its_finding_go(faulty, monkeypatch):
    first = cards(faulty)
    # Each is mended by its own card's command, so the one that repairs every file comes last.
    for finding, commands in sorted(first.items(), key=lambda card: "--accept" not in str(card[1])):
        if "Mend" in commands and "--redact" not in commands["Mend"]:
            run(faulty.root, commands["Mend"])
            wait_for(lambda finding=finding: finding not in cards(faulty))
    run(faulty.root, first["secret", "secret.md"]["Mend"])
    assert all("Mend" in first[finding] for finding in COMMITTED_FAULTS)

    to_edit = {finding: commands["Edit"] for finding, commands in first.items() if "Edit" in commands}
    wait_for(lambda: cards(faulty).keys() == to_edit.keys())
    (review,) = set(to_edit.values())
    edit_each_in_review(faulty, review, monkeypatch)
    wait_for(lambda: to_edit.keys().isdisjoint(cards(faulty)))


def test_each_dismissal_makes_its_finding_go(faulty):
    first = cards(faulty)
    for commands in first.values():
        if "Dismiss" in commands:
            run(faulty.root, commands["Dismiss"])
    left = {finding for finding, commands in first.items() if "Dismiss" not in commands}
    assert cards(faulty).keys() == left
    assert left <= COMMITTED_FAULTS.keys()


def test_the_advice_for_an_empty_folder_works_and_stores_no_note(tmp_path, home, start):
    (folder := tmp_path.resolve() / "新\u3000项目").mkdir()
    (home / ".claude").mkdir()
    arguments = shlex.quote(str(folder))
    said = text_of(page_of(home, arguments))
    assert ("No memory was found" in said, "No agent is connected" in said) == (True, True)
    assert ("Each conversation starts" in said, "Nothing needs you" in said) == (False, False)
    start(ready="no project is registered")
    for _ in range(2):
        for _label, line in offers(page_of(home, arguments)):
            run(home, line)
    page = page_of(home, arguments)
    assert "Each conversation starts with this briefing. Connected: Claude Code." in text_of(page)
    assert "There are no entries yet" in page


def test_a_project_is_not_called_guarded_once_it_or_its_memory_is_gone(tmp_path, home, start):
    gone, bare = (Sandbox(tmp_path.resolve() / name) for name in ("was\u3000here", "bare"))
    for box in (gone, bare):
        run(box.root, "memwatchd init --no-templates")
    start()
    shutil.rmtree(gone.root)
    page = page_of(home)
    assert re.findall(r'class="state \w+">(.*?)<', page) == ["Folder is gone", "No memory"]
    for _label, line in offers(page):
        run(home, line)
    wait_for(lambda: re.findall(r'class="state \w+">(.*?)<', page_of(home)) == ["Guarded"])


def test_the_rules_are_counted_once_and_said_to_hold_only_while_they_do(box, home):
    box.write("mistakes.md", LESSON)
    box.write("MEMORY.md", "- Never run: `npm install`\n")

    def rules():
        return text_of(section(page_of(box.root), "rules"))

    run(box.root, "memwatchd init")
    assert "No agent is held to these" in rules()
    run(box.root, "memwatchd connect claude")
    Agent(box).denial("Bash", command="npm install")
    assert rules().endswith(
        "these. Never run npm install memory/mistakes.md:4memory/MEMORY.md:1 Stopped 1 call"
    )
    settings = home / ".claude/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"disableAllHooks": True}))
    assert "No agent is held to these" in rules()
    assert "settings.json" in page_of(box.root)
    box.settings("rules = false\n")
    assert "delete rules = false from .memwatchd.toml" in rules()


@pytest.mark.parametrize("length", [1, 100])
def test_a_conflict_shows_both_sides(box, length):
    ours, theirs = ("".join(f"- {side} {n}.\n" for n in range(length)) for side in ("Ours", "Theirs"))
    box.write("a.md", f"<<<<<<< a\n{ours}=======\n{theirs}>>>>>>> b\n")
    card = text_of(section(page_of(box.root), "findings"))
    assert re.search("- Ours 0.*=======.*- Theirs 0.*>>>>>>> b", card)
    assert "Theirs 60" not in card


def test_a_cherry_pick_is_listed_when_it_was_picked(box):
    box.write("a.md", NOTE)
    box.commit("Start", when=1.7e9)
    box.git("switch", "-c", "side")
    box.write("b.md", NOTE)
    old = box.commit("Old", when=1.7e9 + 100)
    box.git("switch", "main")
    box.commit("Newer", when=1.7e9 + 200)
    box.git("cherry-pick", old)
    assert headlines(box) == ["Old", "Newer", "Start"]
    assert time.strftime(">%Y-%m-%d<") in section(page_of(box.root), "timeline")


def test_an_edit_is_listed_before_the_commit_that_followed_it_at_once(box, start):
    box.write("mistakes.md", f"{LESSON}\n{LESSON.replace('npm install', 'yarn').replace('Lock', 'Other')}")
    box.commit("Start")
    start(box.root).catch_up(box)
    box.write("mistakes.md", LESSON, modified=None)
    time.sleep(0.02)  # A tick of the file system's clock.
    box.commit("Drop it")
    wait_for(lambda: any(row.startswith("memory/mistakes.md") for row in headlines(box)), 10)
    reminder = "memory/HANDOFF.md does not exist"  # It follows the commit, and may have come already.
    assert next(row for row in headlines(box) if not row.startswith(reminder)) == "Drop it"


def test_a_flood_of_changes_pushes_nothing_else_off_and_each_undo_works(box, db):
    box.write("mistakes.md", text := f"- [2026-03-01 mistake #abc123] Ran npm.\n{NOTE}")
    run(box.root, "memwatchd forget abc123")
    for number in range(52):
        box.write("diary.md", f"- Mine.\n- [auto] backup {number}\n")
        box.visit("diary.md")
        if number == 20:
            events.record(db, box.root, box.memory / "diary.md", "notice", "is written by a script")
    moves, _notice, forgotten = headlines(box)
    assert ("52 moves" in moves, "abc123" in forgotten) == (True, True)
    timeline = section(page_of(box.root), "timeline")
    assert "42 older changes are not shown" in timeline
    *undos, (_label, history) = offers(timeline)
    assert len(run(box.root, history).splitlines()) == 54
    for _label, line in undos:
        assert "Undid change" in run(box.root, line)
    assert box.read("mistakes.md") == text
