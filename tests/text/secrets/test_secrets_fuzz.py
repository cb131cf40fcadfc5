"""Seeded mixtures of labels, signs, values and stray bytes."""

import random
from itertools import pairwise

import pytest

from memwatchd.text.secrets import find_secrets, mask_bytes

VOCABULARY = """
    password DB_PASSWORD pass pwd token apiKey key secret Bearer login credentials auth cookie user
    密码 密钥 账号 登录 用 是 作为 is as the for with and now value: admin root db.internal
    mysql curl -p -u --user sshpass echo chpasswd https:// redis:// sk- ghp_ AKIA eyJ .eyJ :AA sig= tcp(
    [redacted] ${X} hunter2! Maple2031 12345678
"""
WORDS = VOCABULARY.split()
SIGNS = [
    *" \t\n\r\0\"'`=:;,.|/\\@*()[]{}<>&?-_：，。“”「」（",
    *["\r\n", "\n\n", "**", "```", '\\"', "\\n", " | ", ": ", " = ", " / ", '", "', "\n|---|---|\n", "</a>"],
    *(f"-----{edge} PRIVATE KEY-----\n" for edge in ("BEGIN", "END")),
]
ALPHABETS = [
    "0123456789abcdef",
    "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz0123456789",
    "aZ9qX!#$%+/=",
]


def mixture(rng):
    def piece():
        chance = rng.random()
        if chance < 0.4:
            return (rng.choice(WORDS) + rng.choice(["", " ", " "])).encode()
        if chance < 0.8:
            return rng.choice(SIGNS).encode()
        if chance < 0.98:
            return "".join(rng.choices(rng.choice(ALPHABETS), k=rng.choice([6, 12, 20, 40, 250]))).encode()
        return rng.randbytes(3)

    return b"".join(piece() for _ in range(rng.randint(1, 30)))


def is_utf8(data):
    return data.decode(errors="ignore").encode() == data


def check(data):
    edges = [0, *(edge for secret in find_secrets(data) for edge in secret[:2]), len(data)]
    assert all(first <= second for first, second in pairwise(edges)), data
    masked = mask_bytes(data)
    assert mask_bytes(masked) == masked, data
    assert len(masked.splitlines()) == len(data.splitlines()), data
    assert is_utf8(masked) or not is_utf8(data), data
    return masked != data


@pytest.mark.parametrize("seed", range(4))
def test_masking_is_complete_after_one_pass_and_keeps_lines_and_characters_whole(seed):
    rng = random.Random(seed)
    assert sum(check(mixture(rng)) for _ in range(3000)) > 300
