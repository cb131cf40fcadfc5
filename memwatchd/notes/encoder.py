"""Turn texts into vectors by running XLM-RoBERTa in numpy, which spares users a gigabyte of PyTorch."""

import json
import math
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from memwatchd.base.errors import Error
from memwatchd.base.messages import _

Floats = NDArray[np.float32]
_Number = TypeVar("_Number", bound=np.generic)

_VOCABULARY = "embeddings.word_embeddings.weight"
_START_TOKEN = 0
_END_TOKEN = 2
_UNKNOWN_TOKEN = 3
_FIRST_POSITION = 2
_MAX_TOKENS = 512
_MAX_CHARACTERS = 8000  # More than 512 tokens can cover.
_MAX_HEADER_BYTES = 1 << 20
_BATCH_TOKENS = 256  # More are no faster, and take more memory.
_ROWS_AT_ONCE = 4  # BLAS takes a third longer for 11 rows than for 12.
# A layer's matrix is kept in strips. BLAS copies a whole matrix before it multiplies, which is half of a
# query's time, but with AVX-512 it multiplies a small one where it lies.
_STRIP_COLUMNS = 64
_QUERIES_AT_ONCE = 64  # Attention's scores would otherwise take memory by the square of a text's length.

# An entry is abridged, since the time goes by its tokens. Its keywords are still indexed whole.
# Symbols are a fifth of real memory's tokens. With commits' subjects as queries for the entries that they
# added, R@5 by meaning alone is 57.0 abridged and 58.0 whole. An opening of 32 costs LoCoMo a point of R@5,
# and dropping or pooling tokens between the layers costs more.
_SYMBOLS = re.compile(
    r"""
    [*`_|~=<>()\[\]{}"/\\^@&]
    | [\u2013\u2014\u201c-\u2bff\ufe0f\U0001f300-\U0001faff]  # Dashes, arrows, boxes and emoji.
    | (?<![^\W\d])\# | -(?!\d) | \.(?=[^\W\d])  # But not in "C#", "-1" and "3.11", or to end a sentence.
    """,
    re.VERBOSE,
)
_OPENING_TOKENS = 48
_SHARE_OF_THE_REST = 1 / 4


class Encoder:
    """Holds the model's weights, except its vocabulary: that is nine tenths of it, and stays on disk."""

    def __init__(self, folder: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._path = folder / "model.safetensors"
        self._lock = threading.Lock()  # Two passes at once would only double the memory.
        try:
            self._config = json.loads((folder / "config.json").read_bytes())
            tokenizer_model = (folder / "sentencepiece.bpe.model").read_bytes()
            self._tokenizer = SentencePieceProcessor(model_proto=tokenizer_model)
            self._weights, self._vocabulary_offset = _read_weights(self._path)
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise Error(
                _(
                    "{folder} does not hold a usable copy of the model ({error}).",
                    folder=folder,
                    error=type(error).__name__,
                )
            ) from error

    def encode(self, texts: Sequence[str]) -> Floats:
        """Return one unit vector for each text."""
        with self._lock:
            return np.concatenate([self._encode_batch(batch) for batch in _batches(map(self.tokens, texts))])

    def encode_entries(self, texts: Sequence[str], threads: int) -> Floats:
        """Return one unit vector for each entry, abridged. It compares with those of whole texts."""
        abridged = (_abridge(self.tokens(_SYMBOLS.sub(" ", text))) for text in texts)
        with self._lock, ThreadPoolExecutor(threads) as pool:
            # A pool would refuse work from a background thread while its process is ending.
            run = pool.map if threads > 1 else map
            return np.concatenate(list(run(self._encode_batch, _batches(abridged))))

    def tokens(self, text: str) -> list[int]:
        """Return the token ids of as much of the text as the model can read."""
        without_surrogates = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
        pieces = self._tokenizer.encode(without_surrogates)[: _MAX_TOKENS - 2]
        # The model's ids are one higher than the tokenizer's, whose id for an unknown piece is 0.
        ids = [piece + 1 if piece else _UNKNOWN_TOKEN for piece in pieces]
        return [_START_TOKEN, *ids, _END_TOKEN]

    def _encode_batch(self, batch: list[list[int]]) -> Floats:
        """Run the model on texts that lie end to end. Only attention keeps them apart."""
        bounds = list(accumulate(map(len, batch), initial=0))
        texts = [slice(start, end) for start, end in pairwise(bounds)]
        *inner_layers, last_layer = (f"encoder.layer.{n}" for n in range(self._config["num_hidden_layers"]))
        filler = [_END_TOKEN] * (-bounds[-1] % _ROWS_AT_ONCE)
        states = self._embed([*batch, filler])
        for layer in inner_layers:
            states = self._run_layer(layer, states, texts, states, texts)
        # A text's vector is the state of its first token, so the last layer computes only those.
        first_tokens = [slice(at, at + 1) for at in range(len(batch))]
        vectors = self._run_layer(last_layer, states[bounds[:-1]], first_tokens, states, texts)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _embed(self, batch: list[list[int]]) -> Floats:
        """Return each token's state before the first layer."""
        positions = np.concatenate([np.arange(len(tokens)) + _FIRST_POSITION for tokens in batch])
        states = self._read_vocabulary([token for tokens in batch for token in tokens])
        states += self._weights["embeddings.position_embeddings.weight"][positions]
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        return self._normalise(states, "embeddings")

    def _read_vocabulary(self, tokens: list[int]) -> Floats:
        """Read these tokens' rows of the vocabulary from the disk."""
        row_bytes = 2 * self._config["hidden_size"]
        rows = []
        with open(self._path, "rb", buffering=0) as file:
            for token in tokens:
                file.seek(self._vocabulary_offset + token * row_bytes)
                rows.append(file.read(row_bytes))
        return _from_bfloat16(np.frombuffer(b"".join(rows), "<u2")).reshape(len(tokens), -1)

    def _run_layer(
        self, name: str, states: Floats, texts: list[slice], context: Floats, context_texts: list[slice]
    ) -> Floats:
        """Return the next states of some tokens, each of which attends to its own text in `context`."""
        queries = self._linear(states, f"{name}.attention.self.query")
        keys = self._linear(context, f"{name}.attention.self.key")
        values = self._linear(context, f"{name}.attention.self.value")
        attended = np.zeros_like(queries)
        for text, whole_text in zip(texts, context_texts, strict=True):
            for start in range(text.start, text.stop, _QUERIES_AT_ONCE):
                part = slice(start, min(start + _QUERIES_AT_ONCE, text.stop))
                attended[part] = self._attend(queries[part], keys[whole_text], values[whole_text])
        states = states + self._linear(attended, f"{name}.attention.output.dense")
        states = self._normalise(states, f"{name}.attention.output")
        hidden = _gelu(self._linear(states, f"{name}.intermediate.dense"))
        states = states + self._linear(hidden, f"{name}.output.dense")
        return self._normalise(states, f"{name}.output")

    def _attend(self, queries: Floats, keys: Floats, values: Floats) -> Floats:
        """Apply multi-head attention within one text."""
        head_count = self._config["num_attention_heads"]
        queries = _split_columns(queries, head_count)
        keys = _split_columns(keys, head_count)
        values = _split_columns(values, head_count)
        # The keys come first, because numpy sums over the first axis much faster than over a short last one.
        scores = np.empty((keys.shape[1], head_count, queries.shape[1]), np.float32)
        np.matmul(keys, queries.transpose(0, 2, 1) * keys.shape[-1] ** -0.5, out=scores.transpose(1, 0, 2))
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        attended: Floats = scores.transpose(1, 2, 0) @ values
        return attended.transpose(1, 0, 2).reshape(queries.shape[1], -1)

    def _linear(self, states: Floats, name: str) -> Floats:
        strips = self._weights[f"{name}.weight"]
        result = np.empty((len(states), len(strips) * _STRIP_COLUMNS), np.float32)
        np.matmul(states, strips, out=_split_columns(result, len(strips)))
        result += self._weights[f"{name}.bias"]
        return result

    def _normalise(self, states: Floats, name: str) -> Floats:
        """Apply layer normalisation, in place."""
        states -= states.mean(axis=-1, keepdims=True)
        variance = np.einsum("ij,ij->i", states, states) / states.shape[-1]
        states /= np.sqrt(variance + self._config["layer_norm_eps"]).reshape(-1, 1)
        states *= self._weights[f"{name}.LayerNorm.weight"]
        states += self._weights[f"{name}.LayerNorm.bias"]
        return states


def _abridge(tokens: list[int]) -> list[int]:
    """Return a text's opening tokens, and the rarest of the others. A higher id is a rarer token."""
    opening = tokens[:-1][:_OPENING_TOKENS]
    rest = [token for token in dict.fromkeys(tokens[_OPENING_TOKENS:-1]) if token not in opening]
    count = math.ceil((len(tokens) - 1 - len(opening)) * _SHARE_OF_THE_REST)
    rarest = sorted(rest, reverse=True)[:count]
    return [*opening, *sorted(rarest, key=rest.index), _END_TOKEN]


def _batches(texts: Iterable[list[int]]) -> Iterator[list[list[int]]]:
    """Group the texts' tokens, in their order, into batches that are each just full."""
    batch: list[list[int]] = []
    for tokens in texts:
        if sum(map(len, batch)) >= _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(tokens)
    yield batch


def _read_weights(path: Path) -> tuple[dict[str, Floats], int]:
    """Return a safetensors file's weights, without the vocabulary, and the offset at which that lies."""
    weights = {}
    with open(path, "rb") as file:
        header_length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(min(header_length, _MAX_HEADER_BYTES)))
        data_offset = file.tell()
        vocabulary_offset = data_offset + header.pop(_VOCABULARY)["data_offsets"][0]
        for name, tensor in header.items():
            if name.startswith(("embeddings.", "encoder.")):
                start, end = tensor["data_offsets"]
                file.seek(data_offset + start)
                halves = np.frombuffer(file.read(end - start), "<u2").reshape(tensor["shape"])
                if name.startswith("encoder.") and halves.ndim == 2:
                    halves = _split_columns(halves.T, len(halves) // _STRIP_COLUMNS)
                weights[name] = _from_bfloat16(halves)
    return weights, vocabulary_offset


def _from_bfloat16(halves: NDArray[np.uint16]) -> Floats:
    """Return bfloat16 numbers as float32, of which they are the upper half."""
    return np.left_shift(halves, 16, dtype=np.uint32, order="C").view(np.float32)


def _split_columns(matrix: NDArray[_Number], count: int) -> NDArray[_Number]:
    """Return a view of (row, column) as (part, row, column), with a part for each head or each strip."""
    return matrix.reshape(len(matrix), count, -1).transpose(1, 0, 2)


def _gelu(x: Floats) -> Floats:
    """Apply GELU in place, by its usual approximation, since numpy has no erf."""
    scale = math.sqrt(2 / math.pi)
    inner = x * x
    inner *= 0.044715 * scale
    inner += scale
    inner *= x
    np.tanh(inner, out=inner)
    inner += 1
    x *= inner
    x *= 0.5
    return x
