"""Our forward pass, against what sentence-transformers made of the same texts."""

import json
from pathlib import Path

import numpy as np
import pytest

from memwatchd.notes.encoder import Encoder
from memwatchd.notes.model import REPOSITORY, REVISION

REFERENCE = json.loads(Path(__file__).with_name("granite-reference.json").read_bytes())
TEXTS = [case["text"] for case in REFERENCE["texts"]]


@pytest.fixture(scope="module")
def encoder(model_folder):
    assert (REFERENCE["model"], REFERENCE["revision"]) == (REPOSITORY, REVISION)
    return Encoder(model_folder)


def test_the_token_ids_are_the_same(encoder):
    assert [encoder.tokens(text) for text in TEXTS] == [case["token_ids"] for case in REFERENCE["texts"]]


def test_the_vectors_agree_alone_and_in_a_batch(encoder):
    expected = np.array([case["vector"] for case in REFERENCE["texts"]])
    alone = np.concatenate([encoder.encode([text]) for text in TEXTS])
    for vectors in (alone, encoder.encode(TEXTS)):
        assert (vectors * expected).sum(axis=1) == pytest.approx(1, abs=2e-5)


def test_a_long_query_agrees_however_its_attention_is_divided(encoder, monkeypatch):
    text = " ".join(TEXTS)
    divided = encoder.encode([text])
    monkeypatch.setattr("memwatchd.notes.encoder._QUERIES_AT_ONCE", 512)
    assert divided == pytest.approx(encoder.encode([text]), abs=1e-5)


@pytest.mark.parametrize(
    ("entry", "read"),
    [
        ("**Never** edit `db/old-schema.sql` → ✅", "Never edit db old schema sql"),
        *[
            (text, text)
            for text in ("Don't use C#, C++ or 3.11: -1 fails.", "金额用整数，对吗？", "हिन्दी में लिखें")
        ],
        ("|---|", ""),
    ],
    ids=ascii,
)
def test_an_entry_is_read_without_its_symbols(encoder, entry, read):
    assert encoder.encode_entries([entry], 1) == pytest.approx(encoder.encode([read]), abs=1e-5)


def test_the_subject_at_the_end_of_a_long_entry_still_counts(encoder):
    opening = "We went over the work again today, and it is much as it was the day before. " * 8
    endings = ["Passwords are hashed with Argon2.", "Invoices are rounded to whole cents."]
    entries = encoder.encode_entries([opening + ending for ending in endings], 1)
    queries = encoder.encode(["How are credentials protected?", "How exact are the amounts on a bill?"])
    assert (queries @ entries.T).argmax(axis=1).tolist() == [0, 1]


def test_threads_give_the_same_vectors_in_the_same_order(encoder):
    assert np.array_equal(encoder.encode_entries(TEXTS * 3, 3), encoder.encode_entries(TEXTS * 3, 1))
