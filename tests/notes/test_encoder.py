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
