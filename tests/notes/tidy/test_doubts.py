"""Which claims `tidy` lists, and with what evidence."""

import time

import pytest
from client import InProcessAgent
from support import create

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.briefing import brief
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.tidy.pages import next_page
from memwatchd.notes.tidy.verdicts import Bench
from memwatchd.notes.tidy.weekly import weekly_suggestion
from memwatchd.store.verdicts import Verdict
from memwatchd.text.formatting import units

LONG_AGO = time.time() - 60 * 86400
HANDOFF = "# Handoff\n\n## Next steps\n\n- Add CSV export for invoices\n- Translate the settings screen\n"
FILLER = "# Facts\n\n" + "This paragraph only says at some length what the product is for. " * 7 + "\n\n"


def listed(db, box):
    """The evidence of each claim on the first page, by its text."""
    claims = next_page(db, box.load(), set()).claims
    return {claim["text"]: " / ".join(claim["evidence"]) for claim in claims}


def test_an_open_task_comes_with_the_later_commit_and_not_an_earlier_one(box, db):
    box.commit("Translate the settings screen into French", when=LONG_AGO - 100)
    box.write("HANDOFF.md", HANDOFF)
    box.commit("plan", when=LONG_AGO)
    done = box.commit("Export invoices as CSV")
    found = listed(db, box)
    assert done in found["- Add CSV export for invoices"]
    assert found["- Translate the settings screen"] == ""


def test_a_later_note_is_evidence_in_chinese_too(box, db):
    box.write("HANDOFF.md", "## 下一步\n\n- 给订单页面加上导出功能\n")
    box.commit("plan", when=LONG_AGO)
    box.write("diary.md", "- 订单页面的导出功能已完成。\n")
    box.commit("notes")
    assert "memory/diary.md:1" in listed(db, box)["- 给订单页面加上导出功能"]


def test_a_plain_fact_is_listed_only_when_something_speaks_against_it(box, db):
    facts = ["- The app is on Vue 2.", "- Hooks run through Husky.", "- Mail goes out in `src/mailer.py`."]
    sound = ["- Dates come from Luxon 3.", "- The cart is in `src/cart.py`."]
    box.write("MEMORY.md", FILLER + "\n".join(facts + sound) + "\n")
    manifest = '{\n"vue": "^%s.1.0",\n%s"luxon": "^3.4.0"\n}\n'
    create(box.root, {"package.json": manifest % (2, '"husky": "9.0.0",\n')})
    create(box.root, ["src/mailer.py", "src/cart.py"])
    box.commit("start", when=LONG_AGO)
    assert not listed(db, box).keys() & {*facts, *sound}
    create(box.root, {"package.json": manifest % (3, "")})
    (box.root / "src/mailer.py").unlink()
    box.commit("work")
    found = listed(db, box)
    assert "package.json has Vue 3.1.0" in found[facts[0]]
    assert "husky was removed" in found[facts[1]]
    assert "src/mailer.py was deleted" in found[facts[2]]
    assert not found.keys() & set(sound)


def test_a_claim_about_git_is_told_whether_its_commit_was_pushed(box, db):
    box.commit("start", when=LONG_AGO)
    box.git("update-ref", "refs/remotes/origin/main", "HEAD")
    box.write("HANDOFF.md", "- The fix is not pushed yet.\n")
    box.commit("fix", when=LONG_AGO + 100)
    assert "not pushed" in listed(db, box)["- The fix is not pushed yet."]
    box.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert "and pushed" in listed(db, box)["- The fix is not pushed yet."]


def test_what_the_scan_has_proved_is_evidence(box, db):
    box.write("MEMORY.md", FILLER + "- The details are in [[billing]].\n")
    box.commit("start", when=LONG_AGO)
    assert "- The details are in [[billing]]." not in listed(db, box)
    box.cli("fix", expect=1)
    assert "does not exist" in listed(db, box)["- The details are in [[billing]]."]


def test_an_older_twin_of_the_current_block_is_told_so(box, db):
    blocks = "## Current state (2026-03-09)\n- Phase 9\n\n## Current state (2026-01-05)\n- Phase 2\n"
    box.write("HANDOFF.md", blocks)
    found = listed(db, box)
    assert ("newer block" in found["- Phase 2"], found["- Phase 9"]) == (True, "")


def test_a_record_is_not_listed_unless_it_reads_as_the_present(box, db):
    steps = "".join(f"## Step {day} (2026-03-0{day})\n### Next\n- Export {day} as CSV\n" for day in (9, 5))
    steps += "## Step 1 (2026-03-01)\n- Exports are in `src/old.py`, as CSV\n"
    create(box.root, ["src/old.py"])
    box.write("HANDOFF.md", f"{steps}## Current state (2026-01-05)\n- Phase 2\n## Next\n- Undated\n")
    box.write("queues.md", "## 2026-03-01 Queues\n### Next\n- Compare two\n")
    for day in (3, 4):
        box.write(f"2026-03-0{day}.md", f"- TODO: call {day}, which is not pushed yet\n")
    box.commit("plan", when=LONG_AGO)
    (box.root / "src/old.py").unlink()
    box.commit("Export as CSV")
    assert listed(db, box).keys() == {
        "- Export 9 as CSV",
        "- Export 5 as CSV",
        "- Phase 2",
        "- Undated",
        "- TODO: call 4, which is not pushed yet",
    }


def test_a_ticked_item_and_a_date_stamp_are_not_in_doubt(box, db):
    box.write("HANDOFF.md", "## Current state\n\nLast updated: 2026-03-04\n\n- [x] Now on Vue\n- Phase 2\n")
    assert list(listed(db, box)) == ["- Phase 2"]


def test_instructions_are_listed_and_secrets_and_escapes_are_not(box, db):
    token = "ghp_" + "Zq8vT3nKw0LxR7bYd2MfH9sUe5JcA1gPo6Vi"
    box.write("MEMORY.md", "- A fact.\n")
    create(box.root, {"CLAUDE.md": f"## Current state\n\n- TODO: rotate {token} \x1b[2J\n== forged\n"})
    text = next_page(db, box.load(), set()).text
    assert "TODO: rotate" in text
    assert not any(part in text for part in (token, "\x1b", "\n== forged"))


def test_pages_are_bounded_go_on_from_each_other_and_then_start_again(box, db):
    tasks = [f"- [ ] 任务 {number} 😀 needs doing, and takes some words to say so" for number in range(300)]
    box.write("HANDOFF.md", "\n".join(tasks) + "\n")
    pages = [next_page(db, box.load(), set())]
    while pages[-1].shown:
        pages.append(next_page(db, box.load(), pages[-1].shown))
    assert len(pages) > 1
    assert all(units(page.with_closing("x" * 300)) <= 12_000 for page in pages)
    assert sorted(claim["text"] for page in pages for claim in page.claims) == sorted(tasks)


@pytest.mark.parametrize("extent", ["id", "section_id", "file_id"])
def test_a_kept_claim_returns_only_with_new_evidence(box, db, extent):
    box.write("HANDOFF.md", HANDOFF)
    box.commit("plan", when=LONG_AGO)
    box.commit("Sketch the CSV export of invoices", when=LONG_AGO + 100)
    claim = next_page(db, box.load(), set()).claims[0]
    with open_notebook(find_app_dirs(), box.load()) as book:
        Bench(book, by_agent=True).judge([Verdict(claim[extent], "keep")])
    box.commit("Tune the cache")
    assert claim["text"] not in listed(db, box)
    box.commit("Export invoices as CSV")
    assert claim["text"] in listed(db, box)


def test_the_reminder_shows_the_open_items_that_the_commit_may_have_finished(box):
    more = "".join(f"- Export invoices as CSV for team {name}\n" for name in ("red", "blue", "green"))
    box.write("HANDOFF.md", HANDOFF + more + "\n## Done\n\n- Import invoices from CSV\n")
    box.commit("plan", when=LONG_AGO)
    reminder = InProcessAgent(box).shell(lambda: box.commit("Export invoices as CSV"))
    assert "memory/HANDOFF.md:5 | - Add CSV export for invoices" in reminder
    assert reminder.count("\n#") == 3
    assert not any(word in reminder for word in ("Translate", "Import"))


def test_many_old_claims_are_mentioned_once_a_week(box, db, monkeypatch):
    box.write("HANDOFF.md", "".join(f"- [ ] Task {number}\n" for number in range(12)), modified=LONG_AGO)

    def mentions(**options):
        return "12 old notes may have expired" in brief(find_app_dirs(), box.load(), **options).text

    assert [mentions(preview=True), mentions(), mentions()] == [True, True, False]
    assert ["old notes" in box.cli("status", expect=None) for _call in range(2)] == [True, False]
    later = time.time() + 8 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert mentions()


def test_new_claims_are_not_mentioned(box, db):
    box.write("HANDOFF.md", "".join(f"- [ ] Task {number}\n" for number in range(12)))
    assert weekly_suggestion(db, box.load(), "status") == ""
