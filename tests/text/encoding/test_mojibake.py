"""Damage that valid UTF-8 hides, and notes that only look like it."""

import subprocess
import sys

import pytest
from damage_generator import misread
from hypothesis import given, settings
from hypothesis import strategies as st

from memwatchd.text.encoding import find_mojibake

DIARY = "# Diary\n\n- 缓存已经改好了。\n"
NOTES = (
    "# 笔记\n\n- 不要回滚迁移。\n- 先备份，再部署\n- plain line\n\n```\necho 完成\n```\n- Le café est fermé\n"
)
HEALTHY = [
    "- Le café est fermé : « à côté », dit-il\u00a0; c'est l'été\u00a0»",
    "- NÃO apagar a CONFIGURAÇÃO",
    "- Größe: 5 µm ± ½, 20 °C",
    "- Не удалять старые записи",
    "- да",
    "- Ні",
    "- дії",
    "- Хүү 5%, interest",
    "- İç",
    "- Δλ",
    "- the vowel ɪ is short",
    "- Hawaiʻi",
    "- 開啟錯誤記錄",
    "- 鍵を開ける",
    "- API路径",
    "- 배포 완료 ✅",
]
quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def found(text: str, codepages: tuple[str, ...] = (), snapshot: str | None = None):
    return find_mojibake(text.encode(), codepages, None if snapshot is None else snapshot.encode())


def repaired(text: str, codepages: tuple[str, ...] = (), snapshot: str | None = None) -> str:
    data = text.encode()
    for garble in reversed(found(text, codepages, snapshot)):
        if garble.repair:
            data = data[: garble.start] + garble.text.encode() + data[garble.end :]
    return data.decode()


@pytest.mark.parametrize("line", HEALTHY)
def test_healthy_text_is_not_even_reported(line):
    assert found(f"{DIARY}{line}\r\n", ("cp936",)) == []


def test_a_healthy_file_loads_neither_ftfy_nor_chardet():
    data = "\n".join(HEALTHY).encode()
    script = (
        "import sys; from memwatchd.text.encoding import find_mojibake;"
        f"find_mojibake({data!r}); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"ftfy", "chardet"} & set(loaded.split())


@pytest.mark.parametrize(
    ("page", "line"),
    [
        ("cp1252", "- La tâche a échoué"),
        ("cp1252", "- the job doesn’t retry"),
        ("cp1252", "- deployed — all green"),
        ("cp1252", "- 先备份再部署 🚀"),
        ("cp1251", "- Не удалять старые записи"),
        ("cp936", "- 数据库已经备份完成了"),
    ],
)
def test_a_misread_line_is_repaired_on_its_own_evidence(page, line):
    [garble] = found(f"{DIARY}{misread(line, page)}\r\n")
    assert garble[2:] == (line, f"UTF-8 read as {page}", True)
    assert repaired(f"{DIARY}{misread(line, page)}\r\n") == f"{DIARY}{line}\r\n"


def test_every_layer_is_undone_in_one_pass():
    line = "- La tâche a échoué\n"
    assert repaired(misread(misread(line, "cp1252"), "cp1252")) == line


def test_a_line_that_lost_bytes_is_reported_with_what_is_left():
    [garble] = found(misread("- 不要回滚迁移。", "cp936") + "\n")
    assert (garble.text, garble.repair) == ("- 不要回滚迁移\ufffd", False)


def test_a_partly_garbled_line_is_reported():
    [garble] = found("- 部署完成 â€” 明天继续\n")
    assert (garble.text, garble.repair) == ("- 部署完成 — 明天继续", False)


@pytest.mark.parametrize(
    "note",
    [
        "- The title had `cafÃ©` in it",
        "```\ncafÃ© â€” fermÃ©\n```",
        "- Mojibake such as cafÃ© comes from PowerShell",
        "- 乱码的样子 鏁版嵁搴撳凡缁忓浠",
        "- 日志里出现了: ѧϰ",
        "- This is what the export wrote: cafÃ©",
        "- café → cafÃ©",
        "| é | Ã© |",
    ],
)
def test_a_plain_quotation_is_not_even_reported(note):
    assert found(f"{DIARY}{note}\r\n", ("cp936",), DIARY) == []


@pytest.mark.parametrize(
    "note",
    [
        '- The title was "cafÃ©" again',
        "- The name shows up as JosÃ© in the report",
        "- Watch for â€” in the export",
        "- A stray Ã© broke the import",
        "- Reading UTF-8 wrongly gives\n  - cafÃ©",
        "> cafÃ© fermÃ©",
        "- owner: JosÃ©",
        "- fermÃ© `cafÃ©`",
    ],
)
def test_a_possible_quotation_is_reported_and_left_alone(note):
    assert [garble.repair for garble in found(f"{DIARY}{note}\r\n", ("cp1252",), DIARY)] == [False]


@pytest.mark.parametrize("word", ["学习", "目录", "模式", "一些", "系统状态"])
def test_gbk_that_passes_as_utf8_is_repaired_among_chinese(word):
    line = f"- {word}\r\n"
    assert repaired(DIARY + line.encode("gbk").decode()) == DIARY + line


def test_gbk_that_passes_as_utf8_is_only_reported_with_no_sign_of_chinese():
    text = "# Diary\n" + "- 学习\r\n".encode("gbk").decode()
    assert [garble[2:] for garble in found(text)] == [("- 学习", "cp936 that passes as UTF-8", False)]
    assert repaired(text, ("cp936",)) == "# Diary\n- 学习\r\n"


@pytest.mark.parametrize("page", ["cp1252", "cp1251", "cp936"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("filler", ["", "- an old entry\n" * 1000])
def test_the_snapshot_restores_a_misread_file_with_its_code_and_lost_bytes(page, newline, filler):
    before = (filler + NOTES + filler).replace("\n", newline)
    result = repaired(f"\ufeff{misread(before, page)}- new\r\n", (), before)
    assert result.replace("\r\n", "\n") == f"\ufeff{filler}{NOTES}{filler}- new\n"


def test_the_snapshot_restores_a_last_line_that_ran_into_the_next_append():
    before = "- 不要回滚迁移。\n"
    assert repaired(misread(before, "cp936") + "- new\n", (), before) == before + "- new\n"


def test_quoting_a_line_that_is_still_there_proves_nothing():
    before = "- café\n- end\n"
    assert found("- café\n```\n- cafÃ©\n```\n- end\n", (), before) == []


@pytest.mark.parametrize(
    "saved",
    [
        NOTES.encode("ascii", "replace").decode(),
        NOTES.encode("cp1252", "replace").decode("cp1252"),
        NOTES.encode().decode("ascii", "replace"),
    ],
)
def test_one_lossy_save_of_the_whole_file_is_undone(saved):
    assert repaired(f"{saved}- new\n", (), NOTES) == f"{NOTES}- new\n"


def test_a_loss_that_no_single_save_explains_is_reported():
    [garble] = found(NOTES.replace("先备份", "???"), (), NOTES)
    assert garble[2:] == ("- 先备份，再部署", "characters replaced by ?", False)


def test_one_tick_turned_into_a_question_mark_is_not_put_back():
    assert repaired("- tests ?\n", (), "- tests ✅\n") == "- tests ?\n"


@pytest.mark.parametrize("edit", ["- 要不要回滚?", "- 不要回滚迁移", "- do not roll back"])
def test_an_ordinary_edit_is_no_finding(edit):
    assert found(NOTES.replace("- 不要回滚迁移。", edit), (), NOTES) == []


def test_lines_that_are_not_utf8_are_passed_over():
    line = "- La tâche a échoué"
    data = b"\xff\0 caf\xc3\x83\xc2\xa9\n" + misread(line, "cp1252").encode()
    assert [(garble.start, garble.text) for garble in find_mojibake(data)] == [(data.index(b"- La"), line)]


healthy_files = st.lists(st.sampled_from(HEALTHY), max_size=8).map("\n".join)
any_lines = st.sampled_from(HEALTHY) | st.builds(
    misread, st.sampled_from(HEALTHY), st.sampled_from(["cp1252", "cp1251", "cp936"])
)


@quick
@given(healthy_files, healthy_files)
def test_no_edit_of_healthy_text_is_a_finding(before, after):
    assert found(after, (), before) == []
    assert repaired(after, ("cp936",), before) == after


@quick
@given(st.lists(any_lines, min_size=1, max_size=8))
def test_healthy_lines_survive_and_a_second_pass_changes_nothing(lines):
    result = repaired("\n".join(lines))
    assert all(new == old for old, new in zip(lines, result.split("\n"), strict=True) if old in HEALTHY)
    assert repaired(result) == result


@quick
@given(st.lists(any_lines.map(str.encode) | st.binary(max_size=8), max_size=8).map(b"\n".join), healthy_files)
def test_any_bytes_give_ordered_spans(data, snapshot):
    offsets = [offset for garble in find_mojibake(data, (), snapshot.encode()) for offset in garble[:2]]
    assert [0, *offsets, len(data)] == sorted([0, *offsets, len(data)])


@pytest.mark.parametrize("line", ["- 今天修好了登录超时的问题。", "## 下一步", "- Größe — “fertig” ✅"])
def test_utf8_that_was_read_as_latin_1_is_repaired(line):
    assert repaired(f"{DIARY}{line.encode().decode('latin-1')}\r\n") == f"{DIARY}{line}\r\n"


def test_the_snapshot_proves_latin_1_in_code_and_tables_too():
    notes = f"{NOTES}| 任务 | 完成 |\n"
    assert repaired(notes.encode().decode("latin-1"), snapshot=notes) == notes


def test_cp1252_that_was_read_as_latin_1_is_not_taken_for_utf8():
    assert found("- the CAFÉ’S menu\n".encode("cp1252").decode("latin-1")) == []


@pytest.mark.parametrize("errors", ["replace", "ignore"])
def test_a_guess_marks_the_characters_that_lost_a_byte_and_restores_the_rest(errors):
    (garble,) = found("- 直接修改 `配置.md` 文件之前\n".encode().decode("cp1252", errors))
    assert (garble.text, garble.repair) == ("- 直接修改 `\ufffd置.md` 文件之\ufffd", False)
