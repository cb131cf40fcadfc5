"""Damage that shows in the bytes: UTF-16, UTF-32, code pages, binary data and holes."""

import random
import struct
import subprocess
import sys
from codecs import BOM_UTF8, BOM_UTF16_LE

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memwatchd.text.encoding import Damage, codec_name, decode_as, find_damage

DIARY = "# Diary\n\n- Moved the cache to Redis.\n- 缓存已经改好了。\n".encode()
CHINESE = "- 上午把登录超时的问题修好了，不要回滚"
SENTENCES = [
    ("cp936", CHINESE),
    ("cp950", "- 部署之前請先備份資料庫"),
    ("cp932", "- 明日の朝までにテストを直しておく"),
    ("cp949", "- 배포 전에 데이터베이스를 백업하세요"),
    ("cp1250", "- Kopia zapasowa zakończyła się błędem"),
    ("cp852", "- Kopia zapasowa zakończyła się błędem"),
    ("cp1251", "- Не удалять старые записи без копии"),
    ("cp866", "- Не удалять старые записи без копии"),
    ("cp1252", "- La tâche a échoué après la mise à jour"),
    ("cp850", "- La configuração não está na versão nova"),
    ("cp437", "- Die Prüfung läuft später weiter"),
]
WIDE_LINES = [
    "- plain English, nothing else",
    "中文",
    "上不上",  # holds the bytes of LF and CR
    "一切正常",  # starts with a NUL byte
    "Готово",
    "- done 😊",  # the second half of the pair holds the byte of LF
    "ทดสอบเสร็จแล้ว",
    "ગુજરાતી લખાણ",  # every letter holds the byte of LF
]
quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def repaired(data: bytes, codepages: tuple[str, ...] = (), snapshot: bytes | None = None) -> bytes:
    for damage in reversed(find_damage(data, codepages, snapshot)):
        if damage.text is not None:
            data = data[: damage.start] + damage.text.encode() + data[damage.end :]
    return data


def verdicts(data: bytes, codepages: tuple[str, ...] = ()) -> list[tuple[str | None, str]]:
    return [(damage.text, damage.encoding) for damage in find_damage(data, codepages)]


@pytest.mark.parametrize(
    "data", [b"", DIARY, BOM_UTF8 + DIARY, DIARY.rstrip(), b"\x1b[31mred\x1b[0m", b"a\x01b"]
)
def test_a_healthy_file_has_no_damage(data):
    assert find_damage(data, ["cp936"], DIARY) == []


def test_a_healthy_file_does_not_load_chardet():
    script = (
        "import sys; from memwatchd.text.encoding import find_damage;"
        f"find_damage({DIARY!r}); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "chardet" not in loaded.split()


@pytest.mark.parametrize("line", WIDE_LINES)
@pytest.mark.parametrize("mark", [b"", BOM_UTF16_LE])
@pytest.mark.parametrize("before", [DIARY, DIARY + b"\n"], ids=["one parity", "the other"])
@pytest.mark.parametrize("after", [b"", "- 之后又写了一行\n".encode()])
def test_a_utf16_append_is_one_exact_span(line, mark, before, after):
    raw = mark + f"{line}\r\n".encode("utf-16-le")
    span = Damage(len(before), len(before) + len(raw), f"{line}\r\n", "utf-16-le", True, None)
    assert find_damage(before + raw + after) == [span]


@pytest.mark.parametrize("text", ["- no line end", "测试通过", "Готово"])
def test_a_utf16_append_needs_no_line_end(text):
    assert repaired(DIARY + text.encode("utf-16-le")) == DIARY + text.encode()


@pytest.mark.parametrize("healthy", ["ok\r\n", "ok\n", "\n", "好\n"])
@pytest.mark.parametrize("repeats", [1, 2000])
def test_a_short_healthy_line_between_utf16_lines_is_in_no_span(healthy, repeats):
    wide = f"{CHINESE}\r\n" * repeats
    data = wide.encode("utf-16-le") + healthy.encode() + wide.encode("utf-16-le")
    assert verdicts(data) == [(wide, "utf-16-le")] * 2
    assert repaired(data) == (wide + healthy + wide).encode()


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("repeats", [1, 500])
def test_a_whole_wide_file_is_one_span(codec, mark, repeats):
    text = ("# Notes\r\n\r\n" + "".join(f"{line}\r\n" for line in WIDE_LINES[:6])) * repeats
    assert verdicts((mark + text).encode(codec)) == [(text, codec)]


def test_a_very_long_utf16_line_is_one_span():
    text = "all on one line, " * 5000 + "\r\n"
    assert verdicts(DIARY + text.encode("utf-16-le") + DIARY) == [(text, "utf-16-le")]


def test_an_empty_utf16_file_becomes_empty():
    assert repaired(BOM_UTF16_LE) == b""


def test_utf16_is_read_after_git_put_a_return_before_every_line_feed():
    text = f"{CHINESE}\r\n- second line\r\n"
    data = (DIARY + text.encode("utf-16-le")).replace(b"\n", b"\r\n")
    assert repaired(data) == DIARY.replace(b"\n", b"\r\n") + text.encode()


@pytest.mark.parametrize(("page", "line"), SENTENCES)
@pytest.mark.parametrize("hint", ["none", "right", "wrong"])
def test_a_code_page_append_is_read_whatever_the_hint(page, line, hint):
    codepages = {"none": (), "right": (page,), "wrong": ("cp1251" if page == "cp936" else "cp936",)}[hint]
    data = DIARY + f"{line}\r\n".encode(page) + DIARY
    assert repaired(data, codepages) == DIARY + f"{line}\r\n".encode() + DIARY


@pytest.mark.parametrize("codepages", [(), ("cp936",), ("utf-8",)])
def test_two_characters_of_gbk_are_enough(codepages):
    assert verdicts(b"# Diary\n" + "中文 \r\n".encode("gbk"), codepages) == [("中文 \r\n", "cp936")]


def test_a_hint_may_name_a_page_that_is_not_tried_otherwise():
    line = "- Η δοκιμή πέρασε χωρίς λάθη\n"
    assert verdicts(DIARY + line.encode("cp869"), ("cp869",)) == [(line, "cp869")]


def test_neighbouring_lines_share_a_span_and_healthy_ones_stay_out():
    block = f"{CHINESE}\n\n{CHINESE}\n"
    assert verdicts(block.encode("gbk") + b"- fine\n" + block.encode("gbk")) == [(block, "cp936")] * 2


def test_several_encodings_in_one_file():
    parts = [(line + "\r\n", page) for page, line in SENTENCES[::2]]
    parts.insert(2, ("- from PowerShell\r\n", "utf-16-le"))
    data = b"".join(text.encode(page) for text, page in parts)
    assert repaired(data) == "".join(text for text, _ in parts).encode()


@pytest.mark.parametrize("start", ["- 12:00 日记.md: ", "- café: ", "- 还没写完", "- é" + " and so on" * 80])
@pytest.mark.parametrize(
    ("page", "rest"), [("cp936", CHINESE), ("utf-16-le", CHINESE), ("cp1252", " déjà vu")]
)
def test_an_append_may_continue_a_utf8_line(start, page, rest):
    before = DIARY + start.encode()
    for snapshot in (None, before):
        assert repaired(before + f"{rest}\r\n".encode(page), (), snapshot) == before + f"{rest}\r\n".encode()


def test_utf8_may_continue_a_code_page_line():
    data = CHINESE.encode("gbk") + " 然后继续写下去\n".encode()
    assert repaired(data) == f"{CHINESE} 然后继续写下去\n".encode()


def test_a_snapshot_that_ends_inside_a_character_does_not_split_it():
    start = "- 还没写完".encode()
    assert repaired(start + CHINESE.encode("gbk"), (), start[:-1]) == start + CHINESE.encode()


def test_a_utf8_mark_is_kept():
    assert repaired(BOM_UTF8 + CHINESE.encode("gbk")) == BOM_UTF8 + CHINESE.encode()


def test_a_thousand_interleaved_lines_come_out_exact():
    lines = [("- 缓存已经改好了\n", "utf-8"), ("- le café était déjà fermé à côté\n", "cp1252")] * 500
    lines += [(f"{CHINESE}\n", "cp936")] * 70
    data = b"".join(line.encode(page) for line, page in lines)
    assert repaired(data + "- é: ".encode() + CHINESE.encode("gbk"), ("cp1252",)).decode() == (
        "".join(line for line, _ in lines) + f"- é: {CHINESE}"
    )


def test_a_close_call_is_repaired_and_names_the_runner_up():
    raw = b"- volont\x85\n"  # an ellipsis in cp1252, "à" in cp850
    [damage] = find_damage(raw, ["cp1252", "cp850"])
    assert not damage.sure
    assert {damage.text, decode_as(raw, damage.runner_up)} == {"- volont…\n", "- volontà\n"}


@pytest.mark.parametrize(
    "line",
    [
        "- 今天把缓存改好了。".encode()[:-1] + b"?",
        "- 先备份".encode()[:-1] + b"? " + "再部署。".encode()[:-1] + b"?",
        "- 写到一半".encode()[:-1],
        "- 写到一半".encode()[:-2],
        b"- deployed \xe2\x80? see the log",
    ],
)
def test_utf8_that_lost_bytes_is_only_reported(line):
    assert verdicts(DIARY + line + b"\n" + DIARY, ("cp936",)) == [(None, "truncated-utf-8")]


def noise(size: int) -> bytes:
    return random.Random(size).randbytes(size)


def audio(loudness: int) -> bytes:
    rng = random.Random(loudness)
    return b"".join(struct.pack("<h", int(rng.gauss(0, loudness))) for _ in range(20_000))


@pytest.mark.parametrize(
    "blob",
    [bytes(1), bytes(4096), b"name\0", b"a.txt\0b.txt\0", noise(300), noise(200_000), audio(40), audio(3000)],
    ids=len,
)
def test_binary_data_is_only_reported(blob):
    assert set(verdicts(DIARY + blob + b"\n" + DIARY)) == {(None, "binary")}


@pytest.mark.parametrize("page", ["cp936", "utf-16-le"])
def test_text_appended_after_binary_data_is_still_repaired(page):
    before = DIARY + bytes(100) + b"\n"
    assert repaired(before + f"{CHINESE}\r\n".encode(page)) == before + f"{CHINESE}\r\n".encode()


def test_a_repair_that_would_change_how_its_neighbour_reads_is_withdrawn():
    tangle = "- one\r\n".encode("utf-16-le") + b"\0" + "- two 😊\r\n".encode("utf-16-le")
    result = repaired(f"{CHINESE}\r\n".encode("gbk") + DIARY * 20 + tangle)
    assert result.startswith(f"{CHINESE}\r\n".encode())
    assert repaired(result) == result


def test_decode_as_accepts_what_windows_accepts():
    assert decode_as(b"5\x80", "GBK") == "5€"
    assert decode_as(b"\x81\x8d\x8f\x90\x9d", "cp1252") == "\x81\x8d\x8f\x90\x9d"
    assert decode_as("\ufeffone\r\n\ufefftwo".encode("utf-16-le"), "utf-16") == "one\r\ntwo"


@pytest.mark.parametrize(("raw", "encoding"), [(b"\xd6", "cp936"), (b"\xff\xff", "cp936"), (b"a", "utf-16")])
def test_decode_as_is_strict(raw, encoding):
    with pytest.raises(UnicodeError):
        decode_as(raw, encoding)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *[(typed, "cp936") for typed in ("GBK", "936", "gb2312", " CP936 ", "windows-936")],
        ("Big5", "cp950"),
        ("shift_jis", "cp932"),
        ("Windows-31J", "cp932"),
        ("euc-kr", "cp949"),
        ("windows-1252", "cp1252"),
        ("utf-16", "utf-16-le"),
        ("UTF-16BE", "utf-16-be"),
        ("65001", "utf-8"),
        ("KOI8-R", "koi8-r"),
    ],
)
def test_codec_name_knows_what_people_type(typed, name):
    assert codec_name(typed) == name


@pytest.mark.parametrize("typed", ["", "klingon", "base64", "rot13", "unicode_escape", "99999", "a\0b"])
def test_codec_name_refuses_the_rest(typed):
    with pytest.raises(LookupError):
        codec_name(typed)


appends = st.one_of(
    st.sampled_from([f"{line}\r\n".encode(page) for page, line in SENTENCES]),
    st.sampled_from([f"{line}\r\n".encode("utf-16-le") for line in WIDE_LINES]),
    st.sampled_from([DIARY, b"\n", b"ok\r\n"]),
)


@quick
@given(st.text(st.characters(exclude_categories=("Cc", "Cs")) | st.sampled_from("\t\r\n")))
def test_any_clean_text_has_no_damage(text):
    assert find_damage(text.encode()) == []


@quick
@given(st.lists(appends, max_size=8))
def test_healthy_lines_survive_and_a_second_pass_finds_nothing(parts):
    result = repaired(b"".join(parts))
    assert result.count(DIARY) == parts.count(DIARY)
    assert result.decode().count("\n") == sum(
        part.decode("utf-16-le" if b"\0" in part else "latin-1").count("\n") for part in parts
    )
    assert find_damage(result) == []


@quick
@given(st.lists(appends | st.binary(max_size=12), max_size=6).map(b"".join))
def test_any_bytes_give_ordered_spans_and_a_stable_result(data):
    spans = find_damage(data)
    offsets = [0, *(offset for span in spans for offset in span[:2]), len(data)]
    assert offsets == sorted(offsets)
    for start, end in zip(offsets[::2], offsets[1::2], strict=True):
        assert "\0" not in data[start:end].decode()
    result = repaired(data)
    assert repaired(result) == result
