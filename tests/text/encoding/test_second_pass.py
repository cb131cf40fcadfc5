"""A second pass changes nothing, whatever the bytes. `fuzz_repairs.py` runs a longer search."""

from contextlib import suppress

import pytest
from damage_generator import misread
from fuzz_repairs import Trial, fault, trials
from hypothesis import given
from hypothesis import strategies as st
from repair_scores import repair

from memwatchd.text.encoding import codec_name, decode_as
from memwatchd.text.encoding.codepages import CODEPAGES

GARBLED = misread("- La tâche a échoué\n", "cp1252")
FOUND_BY_FUZZING = {
    "the snapshot hides a wide run": Trial(
        b"J\x12\xf3\xde\x00s\x00i\x00o\x00 \x00p- ", ("cp1250", "cp852"), b"J\x12\xf3"
    ),
    "the snapshot ends among stray bytes": Trial(b"\xaa\x05\x9f.", ("cp1251",), b"\xaa\x05"),
    "the snapshot ends inside a line end": Trial(
        b"\xa8\xb9\x06- \xd9\x88\xd8\xb3\r\n\x00\r\x00\n", (), b"\xa8\xb9\x06- \xd9\x88\xd8\xb3\r"
    ),
    "the snapshot ends after a wide run": Trial(
        b"-\x00 \x00v\n- [2026-03-02] Vi ar p\xe5 svar fr\xe5n leverant\xf6ren\r\n\xed\x01",
        ("cp932",),
        b"-\x00 \x00v\n- [2026-03-02] V",
    ),
    "a repair joins a stray byte": Trial(b"\r\x00\n\x00\x00H\x00\xc6\x00\xb0\x00\r\x00\n\x00"),
    "a repair frees its neighbour": Trial(b" \xc3\xc9\xc1\r\n\xa6\xa2\xa9\r\n-\x00"),
    "a withdrawal frees its neighbour": Trial(b"\x93\xce`'1\x91k\r\x00\n\x00\xeb\xeb\xa7\xa7\x9f\r\n\x00"),
    "mojibake hides the language of a line beside binary data": Trial(
        misread("- Kön töms långsamt när databasen är upptagen\n", "cp1252").encode()
        + "- väntar\r\n".encode("cp1252")
        + b"\x01\xff\x02\x80\n"
    ),
    "the snapshot was garbled too": Trial(misread(GARBLED, "cp1251").encode(), (), GARBLED.encode()),
    "restored Chinese vouches for GBK": Trial(
        (misread("- 缓存已经改好了\n", "cp437") + "- ѧϰ\n").encode(), (), "- 缓存已经改好了\n- ѧϰ\n".encode()
    ),
    "marked text holds NULs": Trial("\ufeff- one\r\n-\0 \0x\0".encode("utf-16-le")),
}


@pytest.mark.parametrize("name", FOUND_BY_FUZZING)
def test_a_case_found_by_fuzzing(name):
    assert fault(FOUND_BY_FUZZING[name]) is None


def test_a_line_that_the_snapshot_had_garbled_is_restored_all_the_way():
    before = f"# Notes\n{GARBLED}- déjà vu\n"
    result = repair(misread(before, "cp1251").encode(), (), before.encode())
    assert result == ("# Notes\n- La tâche a échoué\n- déjà vu\n".encode(), False)


def test_seeded_mixtures_break_no_promise():
    assert [trial for trial in trials(seed=3, count=400) if fault(trial)] == []


@given(st.text(max_size=12) | st.sampled_from(list(CODEPAGES)), st.binary(max_size=12))
def test_any_name_is_refused_or_names_a_codec_that_is_strict(typed, raw):
    try:
        name = codec_name(typed)
    except LookupError:
        return
    assert codec_name(name) == name
    with suppress(UnicodeError):
        decode_as(raw, name).encode()
