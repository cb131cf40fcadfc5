"""A known value is masked wherever it stands. Every value is made up."""

import random
import string

import pytest

from memwatchd.text.secrets import KnownSecrets

VALUE = b"Mm4Qz7Wm3Rt9Yp"


@pytest.mark.parametrize(
    ("value", "text", "erased"),
    [
        (VALUE, b"try Mm4Qz7Wm3Rt9Yp.", b"try [redacted]."),
        (VALUE, b"-pMm4Qz7Wm3Rt9Yp2", b"-p[redacted]2"),
        (VALUE, b"it starts Mm4Qz7Wm3R...", b"it starts [redacted]..."),
        (VALUE, "a Mm4Qz7Wm3Rt9Yp b".encode("utf-16-le"), "a [redacted] b".encode("utf-16-le")),
        (b"Winter2031!", "用Winter2031!登录".encode(), "用[redacted]登录".encode()),
        (b"correct horse battery staple", b"type correct horse battery staple", b"type [redacted]"),
    ],
)
def test_a_copy_is_masked(value, text, erased):
    assert KnownSecrets([value]).erase(text) == erased


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (b"sunshine", b"No sunshine today."),
        (b"postgres", b"We use postgres."),
        (b"202603", b"Release 202603"),
        (b"admin7", b"Ask admin70."),
        (b"shop_2031_prod", b"The database is shop_2031."),
        (b"sk-proj-Zq7Lm2Xc9Rv4Tb8Nw3Ky6Hd1", b"Keys start with sk-proj-."),
    ],
)
def test_what_could_stand_there_for_another_reason_stays(value, text):
    assert KnownSecrets([value]).erase(text) == text


def test_no_copy_is_left_and_nothing_else_changes():
    rng = random.Random(1)
    values = ["7".join(rng.choices(string.ascii_letters, k=9)).encode() for _ in range(50)]
    around = [b" ", b"\n", b"\r\n", b"`", b"|", b"=", "，密".encode(), b" word "]
    pairs = [(rng.choice(values), rng.choice(around)) for _ in range(500)]
    erased = KnownSecrets(values).erase(b"".join(value + gap for value, gap in pairs))
    assert erased == b"".join(b"[redacted]" + gap for _value, gap in pairs)
