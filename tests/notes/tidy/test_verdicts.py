"""What a verdict does to the files, to the briefing and to recall, and what the agent may not do."""

import os
import random
import re
import select
import subprocess
from contextlib import closing
from datetime import date

import pytest
from support import MEMWATCHD, create, document, posix_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.cli.review_claims import ClaimReview
from memwatchd.memory.rules import read_rules
from memwatchd.notes.briefing import brief
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.prune import prune
from memwatchd.notes.queries import Filters
from memwatchd.notes.remember import Note, store_note
from memwatchd.notes.search import Searcher
from memwatchd.notes.tidy.verdicts import Bench
from memwatchd.store.verdicts import Verdict, waiting_verdicts

MARK = f"[retired {date.today()}: shipped]"
# Each has the word "gone" in the claim to judge, and "stays" around it.
SHAPES = {
    "item": ("entry", "- stays a\n- [ ] gone\n  - gone too\n- stays b\n"),
    "numbered": ("entry", "9. stays a\n10. gone\n11. stays b"),
    "first and last": ("entry", "gone"),
    "paragraph": ("entry", "# T\nIt is gone\nfor good.\n\nThis stays.\n"),
    "dated lines": ("entry", "2026-01-01 stays a\n2026-01-02 gone\n2026-01-03 stays b\n"),
    "tagged": ("entry", "- [2026-01-01 decision high #aa] 中文 gone\n- stays\n"),
    "quotation": ("entry", "## A\n> gone\n\nstays\n"),
    "code": ("entry", "stays a\n## A\n```\ngone\n```\n\nstays b\n"),
    "row": ("row", "| K | V |\n|---|---|\n| stays | 1 |\n| gone | 2 |\n| stays b | 3 |\n"),
    "label": ("section", "**Left:**\n- gone a\n- gone b\n\nThis stays.\n"),
    "section": ("section", "## A\nStatus: active\n- gone a\n### B\n- gone b\n## C\n- stays\n"),
    "underlined": ("section", "A\n===\n- gone\n\nB\n===\n- stays\n"),
}


def judge(box, *wanted, by_agent=True):
    """Give verdicts as (extent, words, action, text), each on the first such claim that has the words."""
    with open_notebook(find_app_dirs(), box.load()) as book:
        bench = Bench(book, by_agent=by_agent)
        verdicts = []
        for extent, words, *verdict in wanted:
            claims = (each for each in bench.claims.values() if each.extent == extent and words in each.text)
            verdicts.append(Verdict(next(claims).id, *verdict))
        return [outcome.result for outcome in bench.judge(verdicts)]


def briefed(box):
    return brief(find_app_dirs(), box.load()).text


def recalled(box, query):
    with closing(Searcher(find_app_dirs(), box.load())) as searcher:
        return " ".join(hit.text for hit in searcher.search(query, 20, Filters()).hits)


def only_adds(before, after):
    rest = iter(after)
    return all(character in rest for character in before)


@pytest.mark.parametrize("action", ["retire", "replace"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_claim_leaves_the_briefing_and_recall_and_its_neighbours_stay(box, shape, action):
    extent, text = SHAPES[shape]
    results = []
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        box.write("MEMORY.md", saved)
        assert judge(box, (extent, "gone", action, "fresh")) == [f"{action}d"]
        results.append(box.read("MEMORY.md"))
        assert only_adds(saved, results[-1])
        for given in (briefed(box), recalled(box, "gone stays fresh")):
            assert ("gone" in given, "fresh" in given) == (False, action == "replace")
            assert given.count("stays") == text.count("stays")
    assert results[1].startswith("\ufeff")
    assert results[1].count("\n") == results[0].count("\n")
    assert "\n" not in text or results[1].count("\r\n") == results[1].count("\n")


def test_the_marks_are_plain_markdown(box):
    box.write("MEMORY.md", "- One\n\n## Old\n- Two\n")
    box.write("topic.md", "---\nname: t\n---\n# Topic\nThree\n")
    judge(
        box,
        *(
            (extent, words, "retire", "shipped")
            for extent, words in [("entry", "One"), ("section", "Two"), ("file", "Three")]
        ),
    )
    memory, topic = (re.sub(" <!-- covers.*-->", "", box.read(name)) for name in ("MEMORY.md", "topic.md"))
    assert memory == f"- {MARK} One\n\n## Old\n\n> {MARK}\n\n- Two\n"
    assert topic == f"---\nname: t\n---\n\n> {MARK}\n\n# Topic\nThree\n"
    assert "Three" not in briefed(box)


def test_a_lesson_is_retired_whole(box):
    box.write(
        "mistakes.md", "## A\n- Mistake: gone\n- Instead: gone\n\n## B\n- Mistake: stays\n- Instead: x\n"
    )
    judge(box, ("section", "gone", "replace", "fresh"))
    assert [word in briefed(box) for word in ("gone", "stays", "fresh")] == [False, True, True]


def test_what_is_remembered_in_a_retired_file_is_current_even_in_the_same_words(box):
    box.write("notes.md", "# Notes\n\n- We use pnpm.\n- gone\n")
    judge(box, ("file", "gone", "retire", "shipped"))
    assert store_note(find_app_dirs(), box.load(), Note("We use pnpm.")).is_new
    with open_notebook(find_app_dirs(), box.load()) as book:
        assert ("pnpm" in briefed(box), "gone" in briefed(box)) == (True, False)
        list(prune(book, "0"))
    assert ("pnpm" in briefed(box), "gone" in box.read("notes.md")) == (True, False)


def test_any_batch_hides_just_its_claims_and_prune_loses_no_line(box):
    for seed in range(12):
        chance = random.Random(seed)
        shapes = [chance.choice(list(SHAPES.values())) for _ in range(4)]
        parts = [
            text.replace("gone", f"gone{seed}x{at}").replace("#aa", f"#a{at}")
            for at, (_, text) in enumerate(shapes)
        ]
        box.write("MEMORY.md", "".join(f"# Part {at}\n\n{part}\n\n" for at, part in enumerate(parts)))
        wanted = [
            (extent, f"gone{seed}x{at}", chance.choice(["retire", "replace"]), "fresh")
            for at, (extent, _) in enumerate(shapes)
            if extent != "section"
        ]
        assert set(judge(box, *wanted)) <= {"retired", "replaced"}
        marked = box.read("MEMORY.md")
        with open_notebook(find_app_dirs(), box.load()) as book:
            list(prune(book, "0"))
        left = box.read("MEMORY.md")
        assert not any(words in left for _, words, *_ in wanted)
        assert left.count("stays") == marked.count("stays")
        assert set(marked.split("\n")) <= set((left + box.read("notes-archive.md")).split("\n"))


@pytest.mark.parametrize(
    ("action", "text"),
    [
        ("retire", ""),
        ("retire", "x" * 301),
        ("replace", "new <!-- open"),
        ("replace", "[auto] new"),
        ("replace", "```\nopen"),
    ],
)
def test_a_text_that_would_do_harm_is_refused(box, action, text):
    box.write("MEMORY.md", before := "- gone\n- stays\n")
    assert judge(box, ("entry", "gone", action, text)) == ["refused"]
    assert box.read("MEMORY.md") == before


def test_a_reason_stays_on_its_line_and_loses_its_secret(box):
    token = "ghp_" + "Zq8vT3nKw0LxR7bYd2MfH9sUe5JcA1gPo6Vi"
    box.write("MEMORY.md", "- gone\n- stays\n")
    judge(box, ("entry", "gone", "retire", f"a]\n## b <!-- {token}"))
    assert (box.read("MEMORY.md").count("\n"), token in box.read("MEMORY.md")) == (2, False)
    assert ("gone" in briefed(box), "stays" in briefed(box)) == (False, True)


@pytest.mark.parametrize(
    ("name", "extent", "text"),
    [
        ("memory/MEMORY.md", "entry", "- gone\n  Never run: `git tag`\n"),
        ("memory/MEMORY.md", "entry", "Never run:\n- `git gone`\n"),
        ("memory/MEMORY.md", "file", "- gone\n- Never run: `git tag`\n"),
        ("memory/HANDOFF.md", "entry", "## 不要回退\n### Scoring\n- gone\n"),
        ("memory/HANDOFF.md", "entry", "- Never revert the gone change.\n"),
        ("memory/MEMORY.md", "entry", "- Do not deploy the gone app on a Friday.\n"),
        ("CLAUDE.md", "entry", "- gone\n"),
    ],
)
@pytest.mark.parametrize("action", ["retire", "replace"])
def test_what_the_agent_may_not_retire_waits_for_the_person(box, db, name, extent, text, action):
    action = "retire" if extent == "file" else action
    create(box.root, {"memory/diary.md": "- A day.\n", name: text})
    verdict = (extent, "gone", action, "shipped")
    assert judge(box, verdict) == ["waiting"]
    assert (box.root / name).read_bytes() == text.encode()
    assert [each[1:] for each in waiting_verdicts(db, box.root)] == [(action, "shipped")]
    assert judge(box, verdict, by_agent=False) == [f"{action}d"]
    assert not waiting_verdicts(db, box.root)
    assert not [rule for _, rule in read_rules(document((box.root / name).read_bytes())) if not rule.flaw]


def test_a_batch_is_refused_in_part_and_undone_and_redone_whole(box):
    files = {"HANDOFF.md": "## Next\n- Ship a\n- Ship b\n- Ship c\n", "MEMORY.md": "- TODO: d\n"}
    for name, text in files.items():
        box.write(name, text)
    ids = {claim["text"][-1]: claim["id"] for claim in box.json("tidy")}
    box.write("HANDOFF.md", edited := files["HANDOFF.md"].replace("Ship b", "Ship b twice"))
    retiring = ["--retire", f"{ids['a']},{ids['b']}", "--why", "shipped", "--keep", ids["c"]]
    said = box.cli("tidy", *retiring, "--replace", ids["d"], "It is half done.", expect=1)
    assert f"#{ids['b']} was refused" in said
    judged = [box.read(name) for name in files]
    assert (judged[0].count(MARK), "half done" in judged[1]) == (1, True)
    box.cli("view", "--out", page := box.root.parent / "page.html")
    assert "<del>- Ship a</del><br>shipped" in page.read_text(encoding="utf-8")

    redo = box.cli("undo").split()[-1]
    assert [box.read(name) for name in files] == [edited, files["MEMORY.md"]]
    assert ids["c"] in [claim["id"] for claim in box.json("tidy")]
    box.cli("undo", redo)
    assert [box.read(name) for name in files] == judged


def test_each_call_goes_on_from_the_last(box):
    box.write("HANDOFF.md", "".join(f"- [ ] Task {number} {'is long ' * 20}\n" for number in range(150)))
    first, second = box.cli("tidy"), box.cli("tidy")
    assert len(first) <= 12_000
    claims = box.json("tidy")
    assert all(claim["text"] in first and claim["text"] not in second for claim in claims)
    assert box.cli("tidy", "--restart") == first


@posix_only
def test_review_takes_waiting_verdicts_and_claims_by_key(box):
    import pty
    import termios

    box.write("HANDOFF.md", "## Next\n- Ship a\n- Ship b\n- Ship c\n")
    create(box.root, {"CLAUDE.md": "- We are in phase 2.\n"})
    judge(box, ("entry", "phase", "retire", "shipped"))
    terminal, its_end = pty.openpty()
    process = subprocess.Popen(
        [*MEMWATCHD, "review"],
        cwd=box.root,
        stdin=its_end,
        stdout=its_end,
        stderr=its_end,
        start_new_session=True,
    )
    screen = bytearray()

    def shows(text, count=1):
        while select.select([terminal], [], [], 0)[0]:
            screen.extend(os.read(terminal, 4096))
        return screen.count(text) >= count

    for asked, key in enumerate((b"a", b"r", b"k", b"c"), 1):
        wait_for(lambda n=asked: shows(b"[q]uit? ", n) and not termios.tcgetattr(its_end)[3] & termios.ICANON)
        os.write(terminal, key)
    wait_for(lambda: shows(b"What is true now"))
    os.write(terminal, b"Half of c is left.\n")
    wait_for(lambda: shows(b"memwatchd undo"))
    assert process.wait(20) == 0
    assert all(map(shows, (b"wait for you: 1", b"[1/1] CLAUDE.md", b"may have expired: 3", b"[3/3] memory/")))
    assert MARK in (box.root / "CLAUDE.md").read_text(encoding="utf-8")
    assert [words in briefed(box) for words in ("Ship a", "Ship b", "Ship c", "Half of c")] == [
        False,
        True,
    ] * 2


def test_ctrl_c_in_review_still_says_how_to_undo(box, db, capsys):
    box.write("HANDOFF.md", "## Next\n- Ship a\n- Ship b\n")
    keys = ["retire"]

    def read_action(_actions):
        if not keys:
            raise KeyboardInterrupt
        return keys.pop()

    with pytest.raises(KeyboardInterrupt):
        ClaimReview(db, find_app_dirs(), box.load(), read_action).run()
    assert "memwatchd undo" in capsys.readouterr().out.splitlines()[-1]


@pytest.mark.parametrize("extent", ["section", "file"])
def test_an_entry_that_a_merge_or_an_append_puts_under_a_mark_is_current(box, extent):
    before = "## Next\n\n- gone a\n- gone b\n- gone c\n- gone d\n"
    box.write("HANDOFF.md", before)
    box.commit()
    box.git("switch", "-c", "side")
    box.write("HANDOFF.md", before.replace("- gone d", "- merged in\n- gone d"))
    box.commit()
    box.git("switch", "main")
    assert judge(box, (extent, "gone", "retire", "shipped")) == ["retired"]
    box.commit()
    box.git("merge", "side")
    box.append("HANDOFF.md", "- appended\n")
    for given in (briefed(box), recalled(box, "gone merged appended")):
        assert [words in given for words in ("gone", "merged in", "appended")] == [False, True, True]
    with open_notebook(find_app_dirs(), box.load()) as book:
        list(prune(book, "0"))
    assert box.read("HANDOFF.md") == "## Next\n\n- merged in\n- appended\n"
