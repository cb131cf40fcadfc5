"""Files that open with the byte order mark of UTF-16."""

import random

import pytest
from damage_generator import load_prose
from repair_scores import repair

from memwatchd.text.encoding import find_damage

CHINESE = [line for language in load_prose() if language.name.startswith("zh") for line in language.lines]
ODD_LINES = {
    "misread as GBK": [line.encode().decode("gb18030", "ignore") for line in CHINESE],
    "private use": ["\ue0b0 main \ue0a0\uf013", "\ue812\ue4c1\uf2aa\ue903"],
    "rare ideographs": ["龘靐齉爩", "𠮷𩸽𡈽"],
    "other scripts": ["ጤና ይስጥልኝ", "ਸਤਿ ਸ੍ਰੀ ਅਕਾਲ", "ᏣᎳᎩ", "ഊണ് കഴിഞ്ഞു", "⠓⠑⠇⠇⠕"],
    "controls": ["a\x01\x02\x03 b", "\x1b[0m\x0e\x0f done, and on to the next"],
}


@pytest.mark.parametrize("kind", ODD_LINES)
@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_valid_utf16_is_one_span_however_odd_its_text(kind, codec):
    rng = random.Random(1)
    for _ in range(30):
        newline = rng.choice(("\n", "\r\n"))
        lines = rng.choices(ODD_LINES[kind], k=rng.randint(1, 5))
        text = newline.join(lines) + (newline if kind == "controls" else rng.choice((newline, "")))
        data = f"\ufeff{text}".encode(codec)
        assert [damage[:4] for damage in find_damage(data)] == [(0, len(data), text, codec)]


@pytest.mark.parametrize(
    ("tail", "page"),
    [
        ("- ok\r\n", "ascii"),
        ("- yes\n", "ascii"),
        ("- no line end here", "ascii"),
        ("- 改好了\n", "utf-8"),
        ("- 今天不要发布\r\n", "cp936"),
    ],
)
def test_a_narrow_append_that_is_valid_utf16_is_not_swallowed(tail, page):
    data = "\ufeff# Notes\r\n".encode("utf-16-le") + tail.encode(page)
    assert data.decode("utf-16")
    assert repair(data)[0] == f"# Notes\r\n{tail}".encode()


def test_an_ending_too_short_to_tell_is_a_close_call():
    [damage] = find_damage("\ufeff# Notes\r\n".encode("utf-16-le") + b"ok")
    assert not damage.sure
