"""Text that only looks like damage, and edits that only look like loss."""

import pytest
from damage_generator import misread
from repair_scores import repair

from memwatchd.text.encoding import find_mojibake

NOTES = "# 笔记\n\n- 缓存已经改好了。\n"
LOOKALIKES = [
    "- the error is below ϵ² after ten steps",
    "- keep the drift within ±ϵ",
    "- ±ϵ",
    "- ϱ·ϰ³ = 1",
    "- the photon carries ħν",
    "- growth is λˣ, or eˣʸ at worst",
    "| ɪ | ɾ | ʔ |",
    "- 5 μм",
    "  DE MANHÃ” no cartaz",
    "- A MINHA IRMÃ…",
    "- ATÉ… logo",
    "- o nome é…”",
    "  est fermé\u00a0»",
    "- CAFÉ® is a brand",
    "- zu Fuß“ steht da",
    "- bore Ø±0.05",
    "- pipe Ø½×¾",
    "- a Ø½in hose",
    "- scale by ×½",
    "- the area is 12 Å²",
    "- the estimator Â² is biased",
    "- 220 В±10%",
]


@pytest.mark.parametrize("line", LOOKALIKES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("codepages", [(), ("cp936",), ("cp1252", "cp850")])
def test_formulas_and_capitals_are_never_repaired(line, newline, codepages):
    data = f"{NOTES}{line}{newline}".encode()
    assert repair(data, codepages, NOTES.encode())[0] == data


@pytest.mark.parametrize("line", ["- bore Ø±0.05", "  DE MANHÃ” no cartaz", "- keep the drift within ±ϵ"])
def test_a_lookalike_in_a_healthy_file_is_no_finding(line):
    assert find_mojibake(f"{NOTES}{line}\r\n".encode(), ("cp936",), NOTES.encode()) == []


def test_a_lookalike_among_misread_lines_is_reported_and_kept():
    garbled = misread("- La tâche a échoué\n", "cp1252")
    assert repair(f"{garbled}- bore Ø±0.05\n".encode()) == (
        "- La tâche a échoué\n- bore Ø±0.05\n".encode(),
        True,
    )


def test_a_lookalike_on_a_misread_line_keeps_the_line_from_repair():
    data = (misread("- La tâche a échoué", "cp1252") + " Ø±0.05\n").encode()
    assert repair(data) == (data, True)


@pytest.mark.parametrize("line", ["- 20 °C", "- 3×4", "- costs £5", "- może", "- AMANHÃ cedo", "- Ø±0.05"])
def test_signs_that_were_really_misread_are_repaired(line):
    assert repair(misread(f"{line}\n", "cp1252").encode())[0] == f"{line}\n".encode()


@pytest.mark.parametrize("rest", ["", "- 缓存已经改好了\n", "- déjà vu\n"])
@pytest.mark.parametrize(
    ("was", "now"),
    [("✅", "?"), ("🚀", "??"), ("⚠️", "??"), ("是", "?"), ("да", "??"), ("→", "?"), ("×", "€")],
)
def test_a_mark_that_a_person_typed_is_not_reverted(was, now, rest):
    before, after = ("".join(f"- step {n}: {mark}\n" for n in range(9)) + rest for mark in (was, now))
    assert repair(after.encode(), (), before.encode())[0] == after.encode()


def test_several_kinds_of_tick_turned_into_question_marks_are_only_reported():
    after = b"- build ?\n- tests ?\n- docs ?\n"
    assert repair(after, (), "- build ✅\n- tests ❌\n- docs ⏳\n".encode()) == (after, True)


@pytest.mark.parametrize(
    "before",
    [
        "- it doesn’t retry ✅\n- a naïve join\n",
        "- Не удалять старые записи ✅\n",
        "- 月底之前不要删除旧的记录\n",
    ],
)
def test_a_save_that_destroyed_words_is_still_undone(before):
    assert repair(before.encode("ascii", "replace"), (), before.encode()) == (before.encode(), False)
