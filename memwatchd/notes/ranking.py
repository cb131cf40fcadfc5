"""Score every entry of an index against a query.

The weights were chosen on LoCoMo (Maharana et al., ACL 2024; categories 1 to 4, a turn an entry), CMRC 2018
(Cui et al., EMNLP-IJCNLP 2019; a sentence an entry) and `tests/benchmarks/devnotes.json`. Each part was taken
out in turn. Keywords add 15 points to LoCoMo's R@5, and each of the others 1 to 7 to one of the measures.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memwatchd.notes.encoder import Floats
from memwatchd.notes.index import query_terms
from memwatchd.store.database import Database, to_path

Flags = NDArray[np.bool_]

# An entry's score is its cosine to the query, plus these. Unlike rank fusion, a weak match stays weak.
_KEYWORDS_WEIGHT = 0.2  # Times the share of the query's terms that it has.
_ALL_KEYWORDS_BONUS = 0.1
_ONE_CHARACTER_WEIGHT = 0.5  # One Chinese character says less than a pair.
_ENTRY_BEFORE_WEIGHT = 0.3  # For a term that only the entry before it has: a subject is often named once.
_SECTION_WEIGHT = 0.4  # Times the best score in its section: neighbours share a topic.
_ANSWER_WEIGHT = 0.6  # Times the lead of a question just before it: an answer rarely repeats its question.

_CLOSE_SCORE = 0.73  # Unrelated notes have cosines of up to 0.7.
_MIN_CLOSE_COSINE = 0.62  # Any long entry may have all of a short note's words.
_MIN_SHARED_TERMS = 3
_UNKNOWN_COSINE = 0.7  # For an entry with no vector yet, so that no unrelated one counts as closer.

_DIMENSIONS = 384
_SPARE_SLOTS = 2048
_VECTORS_AT_ONCE = 512  # As floats they take four times the memory, so only these many are converted.
_COLUMNS = [
    ("slot", "i4"),  # Where its vector is kept.
    ("path", "i4"),  # The number that the table has given its file.
    ("row", "i4"),  # Its key in the index.
    ("line", "i4"),
    ("section", "i4"),
    ("importance", "i1"),
    ("date", "S10"),
    ("kind", "S12"),
    ("unspaced", "?"),
    ("asks", "?"),
    ("embedded", "?"),
]


class Scores(NamedTuple):
    """Holds how well each of a table's entries matches a query."""

    total: Floats
    own: Floats
    """The score before the entry's section, or a question before it, has lifted it."""
    cosine: Floats
    """0 where there is no vector."""
    coverage: Floats
    """The share of the query's terms, weighted by rarity, that the entry or its heading has."""
    has_every_term: Flags
    has_most_terms: Flags
    """It has at least half of them and at least three, however common they are."""

    @property
    def closeness(self) -> Floats:
        """A score that does not depend on the other entries, so that two tables can be compared by it."""
        cosine = np.where(self.cosine != 0, self.cosine, _UNKNOWN_COSINE)
        closeness: Floats = cosine + _KEYWORDS_WEIGHT * self.coverage
        return closeness

    def are_close(self) -> Flags:
        """Return whether each entry is about the same thing as the query, so that it may contradict it."""
        by_meaning = (self.closeness >= _CLOSE_SCORE) & (self.cosine >= _MIN_CLOSE_COSINE)
        close: Flags = np.where(self.cosine != 0, by_meaning, self.has_most_terms)
        return close


class Table:
    """Holds an index's entries in arrays, in the order of their files and lines.

    Use it within one transaction of `db`, and call `catch_up` at the start of each later one.
    """

    def __init__(self, db: Database) -> None:
        self.db = db
        self.entries = np.zeros(0, _COLUMNS)
        count = db.execute("SELECT count(*) FROM entries").fetchone()[0]
        # Vectors are kept in the order of their arrival, so that a change moves none of them.
        self._vectors = np.zeros((count + _SPARE_SLOTS, _DIMENSIONS), np.int8)
        self._norms = np.ones(count + _SPARE_SLOTS, np.float32)
        self._slots_used = 0
        self._path_numbers: dict[bytes, int] = {}
        self._last_change = db.execute("SELECT ifnull(max(id), 0) FROM changes").fetchone()[0]
        self._load("true", count)

    def catch_up(self) -> bool:
        """Take in the index's changes. Return False if there are so many that a new table is needed."""
        query = "SELECT id, row FROM changes WHERE id > ? ORDER BY id"
        changes = dict(self.db.execute(query, (self._last_change,)))
        if not changes:
            return True
        rows = list(set(changes.values()))
        were_some_trimmed = min(changes) != self._last_change + 1
        if were_some_trimmed or self._slots_used + len(rows) > len(self._vectors):
            return False
        self.entries = self.entries[~np.isin(self.entries["row"], rows)]
        self._load(f"row IN (SELECT row FROM changes WHERE id > {self._last_change})", len(rows))
        self._last_change = max(changes)
        return True

    def score(self, query: str, vector: Floats | None) -> Scores:
        """Score every entry against a query, by keyword only if the query has no vector."""
        having = {term: self.having(term) for term in query_terms(query)}
        coverage, coverage_before = self._keyword_coverage(having)
        has_most_terms = (sum(having.values()) >= max(len(having) / 2, _MIN_SHARED_TERMS)) & (coverage > 0)
        has_every_term = coverage > 0.999
        cosine = np.zeros_like(coverage)
        # An entry with no vector yet is taken to be as close in meaning as it is in words.
        score = _KEYWORDS_WEIGHT * coverage
        if vector is not None:
            cosine = self.cosines(vector)
            embedded = self.entries["embedded"]
            unspaced = self.entries["unspaced"]
            # Texts in one language resemble each other, so each is measured against its own language.
            for language in (embedded & unspaced, embedded & ~unspaced):
                if language.any():
                    score[language] = cosine[language] - _smoothed_mean(cosine[language], cosine[embedded])
        score += _KEYWORDS_WEIGHT * (coverage + _ENTRY_BEFORE_WEIGHT * coverage_before)
        score[has_every_term] += _ALL_KEYWORDS_BONUS
        return Scores(
            self._lift_by_neighbours(score), score, cosine, coverage, has_every_term, has_most_terms
        )

    def vectors(self, positions: NDArray[np.intp]) -> Floats:
        """Return the unit vectors of the entries at these positions."""
        slots = self.entries["slot"][positions]
        vectors: Floats = self._vectors[slots].astype(np.float32)
        vectors /= self._norms[slots].reshape(-1, 1)
        return vectors

    def cosines(self, vectors: Floats) -> Floats:
        """Return every entry's cosine to a unit vector, or a row of them for each of several."""
        stored = self._vectors[: self._slots_used]
        by_slot = np.empty((*vectors.shape[:-1], len(stored)), np.float32)
        for start in range(0, len(stored), _VECTORS_AT_ONCE):
            slots = slice(start, start + _VECTORS_AT_ONCE)
            by_slot[..., slots] = vectors @ stored[slots].astype(np.float32).T
        by_slot /= self._norms[: len(stored)]
        by_position: Floats = by_slot.take(self.entries["slot"], axis=-1)
        return by_position

    def within(self, places: set[Path]) -> Flags:
        """Return whether each entry's file is one of these places, or lies in one."""
        numbers = []
        for stored, number in self._path_numbers.items():
            path = to_path(stored)
            if places and not places.isdisjoint([path, *path.parents]):
                numbers.append(number)
        return np.isin(self.entries["path"], numbers)

    def having(self, term: str) -> Flags:
        """Return whether each entry, or its heading, has the term."""
        query = "SELECT group_concat(rowid) FROM terms WHERE terms MATCH ?"
        (listed,) = self.db.execute(query, (f'"{term}"',)).fetchone()
        rows = np.fromstring(listed or "", np.int32, sep=",")
        return np.isin(self.entries["row"], rows)

    def _load(self, condition: str, at_most: int) -> None:
        """Add the index's entries that meet an SQL condition."""
        query = f"""
            SELECT vector, path, row, line, section, importance, ifnull(date, ''), kind, unspaced, asks,
                vector NOT NULL
            FROM entries LEFT JOIN vectors USING (meaning) WHERE {condition}"""
        added = np.zeros(at_most, _COLUMNS)
        first_slot = self._slots_used
        for vector, path, *fields in self.db.execute(query):
            slot = self._slots_used
            self._slots_used += 1
            path_number = self._path_numbers.setdefault(path, len(self._path_numbers))
            added[slot - first_slot] = (slot, path_number, *fields)
            if vector:
                self._vectors[slot] = np.frombuffer(vector, np.int8)
        vectors = self._vectors[first_slot : self._slots_used]
        squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32)
        self._norms[first_slot : self._slots_used] = np.sqrt(squares).clip(1)
        self.entries = self._in_file_order(np.concatenate([self.entries, added[: len(vectors)]]))

    def _in_file_order(self, entries: NDArray[np.void]) -> NDArray[np.void]:
        """Return the entries sorted by the name of their file, and then by line."""
        ranks = np.zeros(len(self._path_numbers), np.int64)
        for rank, path in enumerate(sorted(self._path_numbers)):
            ranks[self._path_numbers[path]] = rank
        return entries.take(np.lexsort((entries["line"], ranks[entries["path"]])))

    def _continues_section(self) -> Flags:
        """Return whether each entry is in the same section as the one before it."""
        continues = np.zeros(len(self.entries), bool)
        continues[1:] = (np.diff(self.entries["path"]) == 0) & (np.diff(self.entries["section"]) == 0)
        return continues

    def _keyword_coverage(self, having: dict[str, Flags]) -> tuple[Floats, Floats]:
        """Return the share of the query that each entry has, and the share that only the one before has."""
        count = len(self.entries)
        coverage = np.zeros(count, np.float32)
        coverage_before = np.zeros(count, np.float32)
        continues = self._continues_section()
        total_weight = 0.0
        for term, has in having.items():
            found = np.count_nonzero(has)
            weight = math.log(1 + (count - found + 0.5) / (found + 0.5))  # BM25's weight for rarity.
            if len(term) == 1 and not term.isascii():
                weight *= _ONE_CHARACTER_WEIGHT
            coverage[has] += weight
            only_the_one_before_has = has[:-1] & ~has[1:] & continues[1:]
            coverage_before[1:][only_the_one_before_has] += weight
            total_weight += weight
        if total_weight:
            coverage /= total_weight
            coverage_before /= total_weight
        return coverage, coverage_before

    def _lift_by_neighbours(self, score: Floats) -> Floats:
        """Let a good match lift the rest of its section, and a question lift the entry that answers it."""
        continues = self._continues_section()
        best_of_section = np.maximum.reduceat(score, np.flatnonzero(~continues))
        section_numbers = np.cumsum(~continues) - 1
        lifted: Floats = score + _SECTION_WEIGHT * best_of_section[section_numbers]
        is_answer = continues[1:] & self.entries["asks"][:-1]
        lead_of_question = (score[:-1] - score[1:]).clip(0)
        lifted[1:][is_answer] += _ANSWER_WEIGHT * lead_of_question[is_answer]
        return lifted


def _smoothed_mean(group: Floats, everything: Floats) -> float:
    """Return a group's mean, pulled towards everyone's while it is too small to have one of its own."""
    prior = 5
    return float((group.sum() + prior * everything.mean()) / (len(group) + prior))
