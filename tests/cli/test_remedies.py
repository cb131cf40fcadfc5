"""`fix --accept`, `dismiss` and `review`."""

import os
import select
import subprocess
import sys

import pytest
from support import MEMWATCHD, YESTERDAY, create, posix_only, wait_for

NOTE = "- Refunds are done.\n"
NOISE = "".join(f"- 2026-03-04 10:0{minute} health check passed\n" for minute in range(6))


def ids(box):
    return {finding["kind"]: finding["id"] for finding in box.json("check")}


def test_several_remedies_in_one_file_are_shown_applied_and_undone(box):
    box.write("HANDOFF.md", text := "- password=Zq7Lm2Xc9Rv4\r\n- a" + "\u200b" * 8 + "b\r\n</content>\r\n")
    found = ids(box)
    shown = box.cli("fix", "--accept", found["debris"], found["hidden"], "--dry-run")
    assert ("\n-</content>" in shown, "Zq7" in shown, box.read("HANDOFF.md")) == (True, False, text)
    mended = box.json("fix", "--accept", found["debris"], found["hidden"], expect=0)
    assert box.read("HANDOFF.md") == "- password=Zq7Lm2Xc9Rv4\r\n- ab\r\n"
    assert [finding["kind"] for finding in box.json("status")[1]["findings"]] == ["secret"]
    for finding in reversed(mended):
        box.cli("undo", finding["change"])
    assert box.read("HANDOFF.md") == text


def test_a_changed_line_or_a_finding_with_no_remedy_is_refused_and_the_rest_go_on(box):
    box.write("a.md", "- Done.</content>\n")
    changed = ids(box)["debris"]
    box.write("a.md", "- Not done.</content>\n")
    box.write("b.md", f"{NOTE}<<<<<<< a\n=======\n>>>>>>> b\n")
    box.write("c.md", f"{NOTE}EOF\n")
    said = box.cli("fix", "--accept", changed, ids(box)["conflict"], "memory/c.md:2", expect=1)
    assert ("has changed since" in said, "no remedy" in said) == (True, True)
    assert (box.read("a.md"), box.read("c.md")) == ("- Not done.</content>\n", NOTE)


@pytest.mark.parametrize(
    "settings", ["", '# Ours.\r\nmarkers = ["[bot]"]\r\n', '[roles]\nfacts = "memory/a.md"\n']
)
def test_the_remedy_for_noise_is_a_marker(box, settings):
    box.settings(settings)
    box.write("a.md", NOTE + NOISE)
    markers = box.load().settings.markers
    box.cli("fix", "--accept", ids(box)["noise"])
    assert (box.read("a.md"), len(box.logged()), box.json("check")) == (NOTE, 6, [])
    assert box.load().settings.markers == (*markers, "health check passed")
    assert settings[:9].encode() in (box.root / ".memwatchd.toml").read_bytes()


def test_the_remedy_for_a_dropped_entry_puts_it_back(box):
    box.write("HANDOFF.md", text := f"## Never revert\n\n{NOTE}- The scoring change stays.\n")
    box.cli("fix")
    box.write("HANDOFF.md", f"## Never revert\n\n{NOTE}")
    box.cli("fix", expect=1)
    box.cli("fix", "--accept", ids(box)["dropped"])
    assert box.read("HANDOFF.md") == text


def test_the_remedy_for_a_moved_path_is_its_new_name(box):
    create(box.root, {"src/billing/tax.py": "RATE = 7\n"})
    box.write("MEMORY.md", "- 税率在 `src/billing/tax.py` 里。\n")
    box.commit(when=YESTERDAY)
    box.git("mv", "src/billing", "src/payments")
    commit = box.commit()
    found = ids(box)["stale"]
    for text in (box.cli("context"), box.cli("recall", "税率")):
        assert f"moved to src/payments/tax.py in {commit})" in text
    assert [finding["id"] for finding in box.json("status")[1]["findings"]] == [found]
    box.cli("fix", "--accept", found)
    assert box.read("MEMORY.md") == "- 税率在 `src/payments/tax.py` 里。\n"
    assert box.json("status")[1]["findings"] == []


def test_several_are_dismissed_together_or_not_at_all(box):
    box.write("a.md", f"{NOTE}EOF\n<<<<<<< a\n")
    both = list(ids(box).values())
    assert "none was" in box.cli("dismiss", *both, "nothing", expect=2)
    box.cli("dismiss", *both)
    assert ids(box) == {}
    box.cli("dismiss", "--undo", *both)
    assert list(ids(box).values()) == both


def test_without_a_terminal_review_says_what_to_use(box):
    assert "fix --accept" in box.cli("review", expect=2)


@posix_only
def test_review_takes_one_key_for_each_finding(box, monkeypatch):
    import pty

    for name in "abcde":
        box.write(f"{name}.md", f"- Note {name}.\x1b]52;c;x\a\n- Of {name}.</content>\n")
    monkeypatch.setenv(
        "VISUAL", f"{sys.executable} -c \"import sys; open(sys.argv[1], 'w').write('- Mine.')\""
    )
    terminal, its_end = pty.openpty()
    process = subprocess.Popen(
        [*MEMWATCHD, "review"], cwd=box.root, stdin=its_end, stdout=its_end, start_new_session=True
    )
    screen = bytearray()

    def shows(text, count=1):
        while select.select([terminal], [], [], 0)[0]:
            screen.extend(os.read(terminal, 4096))
        return screen.count(text) >= count

    def is_reading_keys():
        import termios

        return not termios.tcgetattr(its_end)[3] & termios.ICANON

    for asked, key in enumerate((b"a", b"e", b"d", b"S", b"q"), 1):
        wait_for(lambda asked=asked: shows(b"[q]uit? ", asked) and is_reading_keys())
        os.write(terminal, key)
    wait_for(lambda: shows(b"5 findings: 2 mended, 1 dismissed, 2 left."))
    assert process.wait(20) == 1
    assert (b">     2 | - Of " in screen, b"+- Of " in screen, b"\x1b]52" in screen) == (True, True, False)
    left = [finding["path"][-4:] for finding in box.json("check")]
    assert len(left) == 2
    assert sorted(box.read(f"{name}.md").count("</content>") for name in "abcde") == [0, 0, 1, 1, 1]


def test_an_id_is_mended_in_each_file_that_has_it_and_a_loss_needs_no_fix_first(box):
    box.write(
        "MEMORY.md", text := "".join(f"- Fact {name} is worth keeping for long.\n" for name in "abcdef")
    )
    box.visit("MEMORY.md")
    box.write("MEMORY.md", "")
    for name in ("a.md", "b.md"):
        box.write(name, f"{NOTE}</content>\n")
    box.cli("fix", "--accept", *ids(box).values())
    assert (box.read("MEMORY.md"), box.read("a.md"), box.read("b.md")) == (text, NOTE, NOTE)


def test_a_suggested_rule_is_accepted_or_dismissed_and_fails_no_check(box):
    box.write("MEMORY.md", "- Never run `git stash`.\n- Never run `npm install`.\n")
    box.cli("check")
    stash, install = (suggestion["id"] for suggestion in box.json("rules", "--suggest"))
    box.cli("fix", "--accept", stash)
    box.cli("dismiss", install)
    assert ("Never run: `git stash`" in box.read("notes.md"), box.json("rules", "--suggest")) == (True, [])
