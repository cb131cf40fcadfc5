"""Floors under the repair scores, a little below what `repair_scores.py` measures."""

from functools import cache

import pytest
from damage_generator import generate, load_prose
from repair_scores import percent, score


@cache
def scores(is_informed):
    return score(generate(seed=1, rounds=4, prose=load_prose()), is_informed)


@pytest.mark.parametrize(
    ("group", "is_informed", "least_exact", "most_silent", "most_warned"),
    [
        ("foreign bytes", True, 97.5, 0.7, 5.5),
        ("foreign bytes", False, 97.0, 0.7, 8.0),
        ("mojibake", True, 95.0, 0.5, 5.0),
        ("mojibake", False, 90.0, 1.0, 10.0),
        ("beyond repair", True, 97.0, 0.0, 100.0),
        ("beyond repair", False, 97.0, 0.0, 100.0),
        ("healthy", True, 100.0, 0.0, 0.0),
        ("healthy", False, 100.0, 0.0, 0.0),
    ],
)
def test_scores_keep_to_their_floors(group, is_informed, least_exact, most_silent, most_warned):
    counts = scores(is_informed)[group]
    assert percent(counts, "exact", "unsure") >= least_exact
    assert percent(counts, "silent") <= most_silent
    assert percent(counts, "unsure", "warned") <= most_warned
