"""Telling a bare prompt from one with a subject, and saving the generic prompts' vectors."""

import numpy as np
import pytest

from memwatchd.notes.unprompted import generic_vectors, is_bare


@pytest.mark.parametrize(
    "prompt",
    ["", "👍", "2", "ＯＫ", "okkk", "Option B, please.", "tests still failing", "继续", "好的，提交并推送"],
    ids=ascii,
)
def test_a_bare_prompt(prompt):
    assert is_bare(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "pnpm",
        "E4012",
        "fix the checkout test",
        "how do we deploy?",
        "release 0.5.3",
        "怎么部署？",
        "继续改退款",
    ],
    ids=ascii,
)
def test_a_prompt_with_a_subject(prompt):
    assert not is_bare(prompt)


class CountingEncoder:
    calls = 0

    def encode(self, texts):
        self.calls += 1
        return np.array([[len(text), 1] for text in texts], np.float32)


def test_the_next_process_reads_the_generic_vectors(tmp_path):
    first, second = CountingEncoder(), CountingEncoder()
    assert np.array_equal(generic_vectors(first, tmp_path), generic_vectors(second, tmp_path))
    assert (first.calls, second.calls) == (1, 0)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: b"\xff" + data])
def test_a_damaged_file_is_made_again(tmp_path, damage):
    expected, file = generic_vectors(CountingEncoder(), tmp_path), tmp_path / "generic-vectors"
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    assert np.array_equal(generic_vectors(CountingEncoder(), tmp_path), expected)
    assert file.read_bytes() == whole
