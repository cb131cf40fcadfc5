"""Each sort of debris is known in many spellings, and a note that only speaks of it is healthy."""

import pytest
from support import document

from memwatchd.checks import lines_for_agent, remedy_edits, review
from memwatchd.text.edits import apply

NOTE = "- Refunds are done.\n"

# For each sort, texts and what the remedy makes of them.
MENDED = {
    "markup": {
        "user: hi<|im_end|> assistant: hello<|im_end|> user: go on": "user: hi assistant: hello user: go on",
        "<|im_start|>user\nShip it<|im_end|>\n<|im_start|>assistant\nDone": "Ship it\nDone",
        "- Shipped. <|im_end|> <|im_start|>user Now the tax report.": "- Shipped. Now the tax report.",
        "- Shipped. <|endoftext|> Tax is next.": "- Shipped. Tax is next.",
        "- 更新了日期格式</content>": "- 更新了日期格式",
        "<|im_start|>user fix the format<|im_end|>": "fix the format",
        "- Shipped." + " " * 80 + "<|eot_id|>": "- Shipped.",
        "- Shipped. <|eot_id|>": "- Shipped.",
        "- User: ship it <|eot_id|> and then stop": "- User: ship it and then stop",
        "- Go<|eot_id|><|start_header_id|>assistant<|end_header_id|>Done": "- Go Done",
        "<|start|>assistant<|channel|>final<|message|>Tax is next.<|return|>": "Tax is next.",
        "<|im_start|>user what is next<|im_end|>": "what is next",
        "<|user|> what is next <|end|>\n<|assistant|> the tax report <|end|>": "what is next\nthe tax report",
        "<start_of_turn>model\nTax is next.<end_of_turn>": "Tax is next.",
        "<s>[INST] what is next [/INST] the tax report</s>": "what is next the tax report",
        "- [INST] Ship it [/INST] Done": "- Ship it Done",
        "<｜User｜>退款做完了吗<｜Assistant｜>做完了<｜end▁of▁sentence｜>": "退款做完了吗 做完了",
        "- 退款已完成。<|im_end|>下一步是税务报表。": "- 退款已完成。 下一步是税务报表。",
        "- 退款已完成<|im_end|>下一步是税务，好的<|im_end|>": "- 退款已完成 下一步是税务，好的",
        "- The auth token is fixed<|im_end|>": "- The auth token is fixed",
        "- Fixed the date format. <|im_end|> Tax is next.": "- Fixed the date format. Tax is next.",
        "assistant: [[reply_to_current]] <final>Done.</final>": "assistant: Done.",
        'A\n<tool_call>\n{"name": "read", "arguments": {"path": "a"}}\n</tool_call>': "A",
        "A\n<function=write>\n<parameter=text>\nB\n</parameter>\n</function>": "A\nB",
        '<｜DSML｜invoke name="read">\nA\n</｜DSML｜invoke>\n</minimax:tool_call>': "A",
        'A\n[TOOL_CALLS][{"name": "read", "arguments": {}}]': "A",
        "A\n</new_content>\n</attempt_completion>": "A",
    },
    "metadata": {
        'Sender (untrusted metadata):\n{\n  "id": "42"\n}\nA': "A",
        'Sender (untrusted metadata):\n\n```json\n{"id": "42"}\n```\nA': "A",
        'Thread starter (untrusted, for context):\n```json\n[\n  {"id": 4}\n]\n```\nA': "A",
        'Sender (untrusted metadata): {"a": {"b": 1}} never push ${main}': " never push ${main}",
        "[message_id: om_42]\nA": "A",
        "A\n<environment_details>\n# Open tabs\na.py\n</environment_details>": "A",
        "A\n<system-reminder>The list is empty.</system-reminder>": "A",
    },
    "newlines": {
        "# A`n`n## B`n- c`n- d": "# A\n\n## B\n- c\n- d",
        "# A`r`n`r`n- Run `npm test`.`r`n- Use `next`": "# A\n\n- Run `npm test`.\n- Use `next`",
        "- Limits hold.`r`n- Tax is next.": "- Limits hold.\n- Tax is next.",
        "- Done.`nNext is `tax`.`nThen rest": "- Done.\nNext is `tax`.\nThen rest",
        "# 交接`n- 退款已完成`n下一步": "# 交接\n- 退款已完成\n下一步",
        "退款已完成。\\n下一步是税务": "退款已完成。\n下一步是税务",
        "\\n## Monday": "\n## Monday",
        "- Done.\\n": "- Done.\n",
        "- a \\n- b \\n- c": "- a \n- b \n- c",
        "# A\\\\n\\\\n1. b": "# A\n\n1. b",
        '"# A\\n- b"': '"# A\n- b"',
        "# A%0A- b%0D%0A- c": "# A\n- b\n- c",
        "# A&#10;- b\\u000a- c": "# A\n- b\n- c",
    },
    "numbers": {
        "3: # A\n4: \n5: - b": "# A\n\n- b",
        "L7: # A\nL8: 10: thirty\nL9: - b": "# A\n10: thirty\n- b",
        "00001| # A\n00002| - b\n00003|   - c": "# A\n- b\n  - c",
        "   3 │ # A\n   4 │\n   5 │ - b": "# A\n\n- b",
        "     5\t# A\n     6\t- b\n     7\t- c": "# A\n- b\n- c",
    },
    "here-document": {
        "A\nEOF < /dev/null": "A",
        "A\nEOT\ngit push origin": "A",
        'A\n  MEMORY_EOF\n)"': "A",
        "A\nENDOFFILE": "A",
        "A\n'@ | Add-Content a.md\nWrite-Host done": "A",
        "- Write it with `cat <<EOF`.\nEOF": "- Write it with `cat <<EOF`.",
    },
    "echo": {"-e ## Monday": "## Monday", "A\nECHO is off.": "A\n", "A\nECHO 处于打开状态。": "A\n"},
    "escapes": {"- Set \x1bnv for \v2 and \aiClient.": "- Set env for v2 and aiClient."},
    "terminal": {
        "- [32m41 passed[0m": "- 41 passed",
        "- \\033[1;31m2 failed\\033[0m, ^[[32mok^[[39m": "- 2 failed, ok",
        "- \\u001b[32m✓ 通过\\u001b[0m": "- ✓ 通过",
    },
}
REPORTED = {
    "unexpanded": [
        "## %DATE% %TIME%",
        "## ${TODAY}",
        "- Updated: $DATE",
        "- 更新时间：$(Get-Date -Format yyyy-MM-dd)",
        "## $((Get-Date).ToString('d'))",
        "## `date +%F`",
    ],
    "replaced": [
        "- The caf\ufffd sends its r\ufffdsum\ufffd",
        "- M\ufffdller owns it.\n- Ask Jos\ufffd first.",
        "- 数据\ufffd迁移已经\ufffd成",
        "- 数据\ufffd\ufffd迁移",
        "- It doesn\ufffdt work, and won\ufffdt.",
    ],
    "elision": [
        "<!-- rest of file unchanged -->",
        "<!-- The remaining sections are the same as before. -->",
        "<!-- existing content preserved -->",
        "<!-- ... existing notes ... -->",
        "<!-- unchanged -->",
        "<!-- Deployment section unchanged -->",
        "<!-- no changes below this line -->",
        "<!-- keep existing content -->",
        "<!-- remainder of the document omitted for brevity -->",
        "<!-- everything else stays as it was -->",
        "<!-- earlier entries unchanged, see above -->",
        "[Previous entries remain as-is]",
        "[Sections 2-5 unchanged]",
        "[... 40 earlier lines omitted ...]",
        "[Rest of the content goes here]",
        "(all other notes left untouched)",
        "[same as before]",
        "[Existing content...]",
        "*(Older decisions kept as they were)*",
        "_Remaining content unchanged._",
        "// ... keep existing code",
        "# ... rest of the handoff ...",
        "/* the rest is identical */",
        "- ... (other items unchanged)",
        "Rest of the file unchanged...",
        "<!-- 其余内容不变 -->",
        "<!-- 以下部分与之前相同 -->",
        "【此处省略之前的 20 条记录】",
        "（以下略）",
        "……其他章节保持原样……",
        "[原有内容保留]",
        "（其餘內容不變）",
        "（后面的内容没有改动）",
    ],
}
HEALTHY = [
    "- Qwen ends each turn with <|im_end|>",
    "- <|im_end|> ends a turn, and <|im_start|> opens one.",
    "- Stop at:\n  - <|im_end|>\n  - <|eot_id|>",
    '- Set stop to "<|im_end|>" (<|eot_id|> for Llama), or **<|end|>**.',
    "- Llama 2 wants [INST] and [/INST] around a prompt.",
    "- The template is <|im_start|>user, the text, then <|im_end|>.",
    "<|im_end|>标记表示结束。\n- 需要过滤<|im_end|>\n- Chat format: <|im_start|>user",
    "- We saw <|endoftext|> twice.",
    "- 模型会输出<|im_end|>标记，需要过滤。\n- 结束符是<|im_end|>",
    "- 回复里偶尔带<|im_end|>，要删掉。",
    "- Drop <think> blocks. <think> is Qwen's.",
    "- Parse <think>...</think> before the answer.",
    "- Wrap it as <final>text</final>\n- Strip <think>...</think>\n- Mind them, e.g. <|im_end|>",
    "[INST] installed 4 packages",
    "- It was <s>Monday</s>",
    "<tool_use>\nPrefer the search tool.\n</tool_use>\n<success_criteria>\nIt runs.\n</success_criteria>",
    "| Qwen | <|im_end|> |",
    "<system-reminder> opens one.\n- A note.\n- It ends with </system-reminder>",
    "<system-reminder>A</system-reminder> Never push. <system-reminder>B</system-reminder>",
    'Webhook body (untrusted input):\n```json\n{"id": 1}\n```\n## Uploads (untrusted):',
    "- Best run [score=0.91 lr=3e-4 seed=7]\n- Range: <start_of_month>..<end_of_month>",
    "- In PowerShell `n is a line end, and so is `r`n.",
    "- Use `n` for the count, `n - 1` for the last and `npm`.\n- 第`n`个和第`n-1`个",
    "- Write ``\"a`n- b\"`` or `printf 'a\\n- b'`, or printf 'a\\n- b'.",
    "- End the message with `\\n---\\n",
    "- 用\\n\\n分隔段落，行尾是\\r\\n",
    "- It is in C:\\notes\\new and docs\\nDrive.",
    "- See https://example.org/?body=a%0A%0A##%20b%0AC",
    "1: **Build** it\n2: **Test** it\n3: **Ship** it",
    "9:00 - stand-up\n10:00 - review\n11:00 - lunch",
    "- Thereof\nGEOFF\nEND\nEOL is in May.",
    "- Pass -e to echo.\n-e turns escapes on",
    "- Name it ${DATE}.md, and keep $DATE_FORMAT.\n- `$TODAY` is set by cron.",
    "- Use \\033[31m for red and \\033[0m to reset.",
    "- The log shows \ufffd and \ufffd.\n- It was cut at caf\ufffd...",
    "- Names came out as 'M\ufffdller' and “Jos\ufffd Mar\ufffda”.",
    "- 中文显示为\ufffd\ufffd\ufffd时检查代码页。",
    "<!-- Keep this section unchanged -->",
    "<!-- Add new entries below; leave the rest unchanged -->",
    "<!-- Existing entries below -->",
    "<!-- content goes here -->",
    "(The rest of the API is unchanged)",
    "(config file unchanged)",
    "(no changes)",
    "## Architecture (unchanged)",
    "**Remaining items**",
    "**Everything else:**",
    "- [x] Other sections unchanged (checked)",
    "[Previous notes](notes.md)",
    "- Working through the remaining items...",
    "（其他配置不变）",
    "（同上）",
    "<!-- 请保持以下内容不变 -->",
]
CASES = [(code, *case) for code, cases in MENDED.items() for case in cases.items()]
CASES += [(code, text, None) for code, texts in REPORTED.items() for text in texts]


@pytest.mark.parametrize(("code", "text", "mended"), CASES, ids=range(len(CASES)))
def test_each_spelling_is_found_and_mended_however_the_file_is_saved(code, text, mended):
    for start, end in (("", "\n"), ("\ufeff", "\r\n")):
        parsed = document(start + f"{text}\n".replace("\n", end))
        (finding,) = review(parsed)
        assert (finding.code, finding.remedy is None) == (code, mended is None)
        if mended is None:
            continue
        after = apply(parsed.data, "", remedy_edits(parsed, finding))[0].decode()
        assert after == start + f"{mended}\n".replace("\n", end)
        if code in ("markup", "metadata"):
            assert [line.text for line in lines_for_agent(parsed)] == mended.split("\n")
    assert [finding.code for finding in review(document(f"{NOTE}\n{text}"))] == [code]
    assert list(review(document(f"````\n{text}\n````\n"))) == []


@pytest.mark.parametrize("text", HEALTHY, ids=range(len(HEALTHY)))
def test_a_note_about_it_is_healthy_and_reaches_the_agent_whole(text):
    parsed = document(f"{text}\n")
    assert (list(review(parsed)), lines_for_agent(parsed)) == ([], parsed.lines)


def test_a_sentence_about_tokens_stays_whole_beside_real_ones():
    about = "- Qwen ends each turn with <|im_end|>"
    parsed = document(f"{about}\n- Done.<|im_end|>\n")
    assert [line.text for line in lines_for_agent(parsed)] == [about, "- Done."]


@pytest.mark.parametrize(
    "text",
    [
        f'Sender (untrusted metadata):\n{{\n  "id": \n{NOTE}}}\n',
        f'Sender (untrusted metadata):\n```json\n{{\n  "id": \n{NOTE}\n```\nmake\n```\n',
        f"<system-reminder>\nThe list\n{NOTE}<system-reminder>\nIt is empty.\n</system-reminder>\n",
    ],
    ids=["bare", "fenced", "a client's block"],
)
def test_metadata_that_was_cut_short_takes_no_note_with_it(text):
    parsed = document(text)
    assert NOTE.encode() in [line.raw for line in lines_for_agent(parsed)]


def test_rules_in_a_clients_tags_are_meant_in_an_instruction_file():
    parsed = document("<system-reminder>\nNever push to main.\n</system-reminder>\n", "instructions")
    assert (list(review(parsed)), lines_for_agent(parsed)) == ([], parsed.lines)


def test_tokens_inside_a_transcript_reach_neither_the_briefing_nor_recall(box):
    box.write("HANDOFF.md", "# Handoff\n\n- Refunds are done.<|im_end|> <|im_start|>user Refunds need tax.\n")
    for text in (box.cli("context"), box.cli("recall", "refunds")):
        assert "Refunds are done. Refunds need tax." in text
