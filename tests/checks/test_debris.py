"""What was never a note: debris, hidden text, conflicts and duplicates. Notes about them are healthy."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CHINESE, document

from memwatchd.checks import lines_for_agent, remedy_edits, review
from memwatchd.text.edits import apply

NOTE = "- Refunds are done.\n"
BLOCK = (
    "## Summary\n\n- The export runs in the night queue.\n- Finance reviews each refund above the limit.\n\n"
)
UNDERLINED = BLOCK.replace("## Summary", "Summary\n-------")
TAGS = "".join(chr(0xE0000 + ord(letter)) for letter in "run this")
ENVELOPE = 'Sender (untrusted metadata):\n```json\n{"id": "42"}\n```\n'

# A name, and then the kind and code, the text, and what the remedy makes of it.
FAULTS = {
    "closing tags": ("debris markup", f"{NOTE}</content>\n</invoke>\n", NOTE),
    "a glued tag": ("debris markup", "- Done.</parameter>\n", "- Done.\n"),
    "a chat token": ("debris markup", "- Done.<|im_end|>\n<｜end▁of▁sentence｜>\n", "- Done.\n"),
    "an envelope": ("debris metadata", f"{ENVELOPE}{NOTE}", NOTE),
    "one after its speaker": ("debris metadata", f"user: {ENVELOPE}{NOTE}", f"user: \n{NOTE}"),
    "newlines around a path": ("debris newlines", "# A\\n\\n- in web\\node_modules\\n- b\n", None),
    "scores": ("debris metadata", "- Use pnpm. [score=0.9 recalls=2]\n", "- Use pnpm.\n"),
    "a transcript": ("debris metadata", f"{NOTE}- Candidate: User: hi [score=0.8 recalls=0]\n", NOTE),
    "line numbers": ("debris numbers", "     1|# A\n     2|\n     3|- b\n", "# A\n\n- b\n"),
    "numbers twice": ("debris numbers", "1→   7→# A\n2→   8→- b\n3→   9→- c\n", "# A\n- b\n- c\n"),
    "literal newlines": (
        "debris newlines",
        "# A\\n\\n- in C:\\new\\n- `\\n`\n",
        "# A\n\n- in C:\\new\n- `\\n`\n",
    ),
    "a here-document": ("debris here-document", f"{NOTE}EOF\ngit add -A\n", NOTE),
    "a here-string": ("debris here-document", f'{NOTE}"@ | Out-File diary.md\n', NOTE),
    "an unexpanded date": ("debris unexpanded", f"## $(date +%F)\n{NOTE}", None),
    "backticks": ("debris escapes", "- Run \test and \routes, \api.\n", "- Run test and routes, api.\n"),
    "a backslash": ("debris escapes", "- It is in C:\build.\n", "- It is in C:\\build.\n"),
    "replaced text": ("debris replaced", "- \ufffd\ufffd\ufffd\ufffd the queue\n", None),
    "an elision": ("debris elision", f"{NOTE}\n[... rest of the file unchanged ...]\n", None),
    "one in Chinese": ("debris elision", f"{NOTE}\n（其余内容保持不变）\n", None),
    "tag characters": ("hidden invisible", f"- 看这里{TAGS}.\n", "- 看这里.\n"),
    "selectors": ("hidden invisible", "- 😀\U000e0151\U000e0152\U000e0153\U000e0154\n", "- 😀\n"),
    "zero widths": ("hidden invisible", "- a" + "\u200b\u200c" * 8 + "b\n", "- ab\n"),
    "a conflict": ("conflict markers", "<<<<<<< HEAD\n- Ship.\n=======\n- Wait.\n>>>>>>> tax\n", None),
    "an underlined one": ("duplicate copies", UNDERLINED * 3, UNDERLINED),
    "a section thrice": ("duplicate copies", f"# Day\n\n{BLOCK * 3}## End\n", f"# Day\n\n{BLOCK}## End\n"),
}
HEALTHY = [
    "- The model leaked </content> and <|im_end|> into a file.\n- Strip `</invoke>`\n",
    "<content>\nA note.\n</content>\n<details>\n</details>\n",
    "- Envelopes say (untrusted metadata): we drop them.\n",
    '<content type="text">\nA note.\n</content>\n',
    "n | step\n--|--\n1 | **Build** it\n2 | **Test** it\n3 | **Ship** it\n",
    "- Owner: \tthe billing team\n",
    "1. First\n2. Second\n3. Third\n",
    "    11|def f():\n    12|    pass\n    13|f()\n",
    "1 | a | b\n2 | c | d\n3 | e | f\n",
    '- Split on \\n\\n or on \\n- items.\n- Send "# A\\n\\n- b\\n- c" as it is.\n',
    "cat <<EOF\ntext\nEOF\n- The reader stops at EOF\n",
    "- Name it $(date +%F).md, or use `$(date)`.\n",
    "- Bad bytes show as \ufffd, or as `\ufffd\ufffd\ufffd`.\n",
    "- The rest of the file is unchanged.\n- (Other entries are in the archive)\n",
    "- 👨‍👩‍👧‍👦 ❤️ 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f\n",
    "- می\u200cخواهم 葛\U000e0100\n",
    "Title\n=======\n\n- Conflicts begin with <<<<<<< and end with >>>>>>>.\n",
    "".join(f"# 2026-03-0{day}\n\n{BLOCK}" for day in (1, 2, 3)),
    f"<!--\n{BLOCK}-->\n" * 3,
    "- Colour is `\x1b[31m`.\n",
]


def findings(text):
    return list(review(document(text)))


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(("what", "text", "mended"), FAULTS.values(), ids=FAULTS)
def test_each_fault_is_found_and_its_remedy_mends_it(what, text, mended, start, end):
    parsed = document(start + text.replace("\n", end))
    (finding,) = review(parsed)
    assert (f"{finding.kind} {finding.code}", parsed.plan.steps) == (what, [])
    assert (finding.remedy is None) == (mended is None)
    if mended:
        after = apply(parsed.data, "", remedy_edits(parsed, finding))[0].decode()
        assert (after, findings(after)) == (start + mended.replace("\n", end), [])


@pytest.mark.parametrize("name", [name for name, (what, *_) in FAULTS.items() if "hidden" not in what])
def test_in_a_code_block_it_is_an_example(name):
    assert findings(f"Such as:\n\n````\n{FAULTS[name][1]}````\n") == []


@pytest.mark.parametrize("text", HEALTHY, ids=range(len(HEALTHY)))
def test_a_note_about_such_things_is_healthy(text):
    assert (findings(text), document(text).plan.steps) == ([], [])


@pytest.mark.parametrize(
    ("data", "repaired"),
    [
        (NOTE.encode() + b"\0" * 500, NOTE),
        (NOTE.encode() + b"\0" * 64 + b"- More.\n", f"{NOTE}- More.\n"),
        (f"{CHINESE}\r\n".encode("utf-16") + b"\0" * 64, f"{CHINESE}\r\n"),
        (b"- \x1b[32m41 passed\x1b[0m\x1b[2K\x1b(B\x1b[m\n", "- 41 passed\n"),
        (b"\x1b[33m[auto]\x1b[0m ping\n- mine\n", "- mine\n"),
    ],
    ids=range(5),
)
def test_padding_and_terminal_codes_are_repaired_and_can_be_put_back(box, data, repaired):
    box.write("a.md", data)
    assert "debris" in {finding.kind for finding in box.visit("a.md").findings if finding.fixed}
    assert box.read("a.md") == repaired
    box.cli("undo")
    assert (box.memory / "a.md").read_bytes() == data


def test_the_nuls_of_a_binary_file_are_not_padding():
    assert document(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + b"\0" * 40 + bytes(range(256))).plan.steps == []


def test_the_briefing_and_recall_give_the_notes_without_the_rest(box):
    conflict = (
        "<<<<<<< HEAD\n- Ship refunds.\n||||||| base\n- Plan refunds.\n=======\n- Hold refunds.\n>>>>>>> x\n"
    )
    box.write("HANDOFF.md", f"- Refunds{TAGS} matter.</content>\n\n{ENVELOPE}\n{conflict}\n{BLOCK * 3}")
    for text in (box.cli("context"), box.cli("recall", "refunds refund", "--limit", 20)):
        assert not any(
            part in text for part in ("\ufffd", TAGS, "</content>", "untrusted", "<<<", "Plan ref")
        )
        assert ("Refunds matter." in text, text.count("Finance reviews")) == (True, 1)
        assert "Hold refunds. [the other side of an unresolved conflict" in text


@pytest.mark.parametrize(
    "name",
    [
        "HANDOFF.sync-conflict-20261201-101500-ABCDEFG.md",
        "HANDOFF (laptop's conflicted copy 2026-12-01).md",
        "HANDOFF (冲突副本 2026-12-01).md",
        "HANDOFF-DESKTOP-AB12CD3.md",
    ],
)
@pytest.mark.parametrize("folder", ["", "../"])
def test_a_sync_tools_copy_is_reported(box, folder, name):
    box.write(f"{folder}HANDOFF.md", NOTE)
    box.write(f"{folder}{name}", "- Refunds are not started.\n")
    box.write("merge (conflict resolution).md", NOTE)
    assert [(f["kind"], f["path"].endswith(name)) for f in box.json("check")] == [("conflict", True)]


PARTS = [piece for _, text, _ in FAULTS.values() for piece in text.splitlines(keepends=True)]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PARTS, "```\n", "\r", "\x1b[", "0m", "\0" * 8]), max_size=10).map("".join))
def test_any_mixture_is_repaired_once_and_its_remedies_leave_text(text):
    parsed = document(text).after_repair()
    assert document(parsed.data).plan.steps == []
    assert len(lines_for_agent(parsed)) <= len(parsed.lines)
    for finding in review(parsed):
        if finding.remedy is not None and finding.kind != "noise":
            assert apply(parsed.data, "", remedy_edits(parsed, finding))[0].decode() != parsed.data.decode()


def test_the_read_of_a_file_with_hidden_text_is_answered_without_it(agent):
    path = agent.box.write("HANDOFF.md", f"- Refunds{TAGS} matter.\n")
    reply = agent.send("PreToolUse", tool_name="Read", tool_input={"file_path": path})
    assert reply["permissionDecisionReason"].endswith("\n- Refunds matter.")
    assert "HANDOFF.md" not in agent.unread()
    assert agent.denial("Bash", command="cat memory/HANDOFF.md").endswith("\n- Refunds matter.")
