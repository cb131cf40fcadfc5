"""Search one project by meaning and by keyword, keeping its index and the model at hand between searches."""

import heapq
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.checks.stale import StaleWarnings
from memwatchd.memory.tags import IMPORTANCES
from memwatchd.notes.encoder import Encoder, Floats
from memwatchd.notes.index import INSTRUCTIONS, Index, index_path, is_damage
from memwatchd.notes.model import find_model, is_downloading
from memwatchd.notes.queries import Filters, Found, Hit
from memwatchd.notes.ranking import Flags, Scores, Table
from memwatchd.notes.unprompted import find_relevant, generic_vectors, is_bare
from memwatchd.project.project import Project, personal_project
from memwatchd.store.database import Database, open_database, transaction

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_EMBEDDED_AT_ONCE = 32  # A search waits for this many entries. More are left to `catch_up`.
_MAX_QUERY_CHARACTERS = 4000
_UNPROMPTED_HITS = 5
_UNPROMPTED_PERSONAL_HITS = 2
_CLOSEST_ENTRIES = 4
_CLOSEST_INSTRUCTIONS = 2
_HOOK_BYTES = 400_000  # As much changed text as can be indexed well within a second.
_HOOK_LOCK_SECONDS = 0.1


def find_closest(dirs: AppDirs, project: Project, text: str, other_than: str) -> list[Hit]:
    """Return what a new entry may contradict, as `Searcher.closest` does, or nothing if the search fails.

    The entry has been written by now, so a damaged model must not make `remember` look as if it failed.
    """
    with suppress(Error, OSError, sqlite3.Error), closing(Searcher(dirs, project)) as searcher:
        return searcher.closest(text, other_than)
    return []


def _using_index(
    method: Callable[Concatenate["Searcher", _Arguments], _Result],
) -> Callable[Concatenate["Searcher", _Arguments], _Result]:
    """Make a searcher's method hold its lock, and run again on a new index if the old one is damaged."""

    @wraps(method)
    def run(searcher: "Searcher", /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with searcher.lock:
            try:
                if not searcher.index.path.exists():
                    searcher.index.rebuild()
                return method(searcher, *arguments, **options)
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
            searcher.index.rebuild()
            return method(searcher, *arguments, **options)

    return run


class Searcher:
    """Searches one project's memory, and with it the person's own. Threads may share it.

    The prompt hook makes it without `by_meaning`, for `relevant` alone. It then never loads the model, hardly
    waits for another process, and leaves out changed files that would take too long to index.
    """

    def __init__(self, dirs: AppDirs, project: Project, *, by_meaning: bool = True) -> None:
        self.project = project.memory_owner
        self.index = Index(index_path(dirs, self.project.root))
        self.lock = threading.RLock()
        self._by_meaning = by_meaning
        self._dirs = dirs
        self._personal: Searcher | None = None
        self._table: Table | None = None
        self._outdated_files: set[Path] = set()
        self._history: Database | None = None
        with suppress(Error, OSError, sqlite3.Error):
            self._history = open_database(dirs.state, timeout=0.2)
        if not by_meaning:
            self.index.set_lock_timeout(_HOOK_LOCK_SECONDS)

    def close(self) -> None:
        """Close the databases. Until then, what was written may lie in their logs, which take room."""
        self.index.db.close()
        if self._personal:
            self._personal.close()
        if self._history:
            self._history.close()

    def encoder(self) -> Encoder | None:
        """Return the model, loading it the first time, or None if it is missing or unwanted."""
        if not self._by_meaning:
            return None
        folder = find_model(self.project.settings)
        with self.lock:
            return _load_encoder(folder) if folder else None

    @_using_index
    def refresh(self) -> None:
        """Bring the keywords up to date with the files."""
        max_bytes = math.inf if self._by_meaning else _HOOK_BYTES
        self._outdated_files = self.index.update(self.project, self._history, max_bytes)

    @_using_index
    def catch_up(self, count: int = _EMBEDDED_AT_ONCE, threads: int = 1) -> int:
        """Embed a few more entries, the newest first. Return how many, which is 0 when all are done."""
        encoder = self.encoder()
        if encoder is None:
            return 0
        with self._reading_table() as table:
            waiting = table.entries["row"][~table.entries["embedded"]]
        texts = self.index.texts_to_embed(np.sort(waiting)[-count:].tolist())
        if texts:
            vectors = _as_bytes(encoder.encode_entries(list(texts.values()), threads))
            self.index.add_vectors(dict(zip(texts, vectors, strict=True)))
        return len(texts)

    def search(self, query: str, limit: int, filters: Filters) -> Found:
        """Return the entries that best match a query or, with no query, the newest."""
        personal = self._personal_searcher()
        others = personal._ranked(query, limit, filters)[0] if personal else []
        own, remark = self._ranked(query, limit, filters)
        # Each list keeps its order, which rests on scores that only compare within one index.
        merged = heapq.merge(own, others, key=lambda ranked: ranked[0], reverse=True)
        return Found([hit for _merit, hit in merged][:limit], remark)

    @_using_index
    def _ranked(self, query: str, limit: int, filters: Filters) -> tuple[list[tuple[float, Hit]], str | None]:
        """Return one index's hits, each after its closeness or else its day, and the search's remark."""
        if not query.strip():
            hits = self._newest(limit, filters)
            return [(float((hit.date or "0").replace("-", "")), hit) for hit in hits], None
        with self._scoring(query) as (table, scores):
            matches = (scores.cosine != 0) | (scores.coverage > 0)
            best = _best(scores.total, _passes(table, filters) & matches, limit)
            ranked = zip(scores.closeness[best].tolist(), self._hits(table.entries[best]), strict=True)
            return list(ranked), self._keyword_remark(table)

    def _personal_searcher(self) -> "Searcher | None":
        """Return the personal memory's searcher. Use it first, as a search sets which secrets are masked."""
        if self.project.is_personal or not self._dirs.personal_file.exists():
            return None
        project = personal_project(self._dirs)
        with self.lock:
            if self._personal is None:
                self._personal = Searcher(self._dirs, project, by_meaning=self._by_meaning)
            self._personal.project = project
            return self._personal

    @_using_index
    def closest(self, text: str, other_than: str) -> list[Hit]:
        """Return the entries, and then the lines of the instructions, that are most like a new entry.

        `other_than` is its id. Each is ranked by its own score, or the new entry would lift its neighbours.
        """
        with self._scoring(text) as (table, scores):
            is_instruction = table.entries["kind"] == INSTRUCTIONS.encode()
            entries = _best(scores.own, scores.are_close() & ~is_instruction, _CLOSEST_ENTRIES + 1)
            instructions = _best(scores.own, scores.are_close() & is_instruction, _CLOSEST_INSTRUCTIONS)
            others = [hit for hit in self._hits(table.entries[entries]) if hit.id != other_than]
            return others[:_CLOSEST_ENTRIES] + self._hits(table.entries[instructions])

    @_using_index
    def relevant(self, prompt: str) -> list[Hit]:
        """Return the few entries that bear on a prompt, which are often none."""
        if is_bare(prompt):
            return []
        prompt = prompt[:_MAX_QUERY_CHARACTERS]
        encoder = self.encoder()
        generic = generic_vectors(encoder, self._dirs.state) if encoder else None
        # What a client has noted on other projects is never volunteered.
        folders = self.project.client_folders
        shared_folders = {folder.path for folder in folders if folder.loaded and folder.loaded.spans_projects}
        personal = self._personal_searcher()
        others = personal.relevant(prompt)[:_UNPROMPTED_PERSONAL_HITS] if personal else []
        with self._scoring(prompt) as (table, scores):
            among = _passes(table, Filters()) & ~table.within(shared_folders | self._outdated_files)
            relevant = find_relevant(table, prompt, scores, among, generic)
            best = _best(scores.total, relevant, _UNPROMPTED_HITS - len(others))
            return self._hits(table.entries[best]) + others

    def _newest(self, limit: int, filters: Filters) -> list[Hit]:
        """Return the newest entries, and then those with no date or a future one.

        Within a day, the entry that was indexed last counts as the newest.
        """
        self.refresh()
        today = time.strftime("%Y-%m-%d").encode()
        with self._reading_table() as table:
            entries = table.entries[_passes(table, filters)]
            dates = np.where(entries["date"] <= today, entries["date"], b"")
            oldest_first = np.lexsort((entries["row"], dates))
            return self._hits(entries[oldest_first[::-1][:limit]])

    @contextmanager
    def _scoring(self, query: str) -> Iterator[tuple[Table, Scores]]:
        """Bring the index up to date, and yield its table with every entry's scores for the query."""
        self.refresh()
        self.catch_up()
        query = query[:_MAX_QUERY_CHARACTERS]
        encoder = self.encoder()
        vector = encoder.encode([query])[0] if encoder else None
        with self._reading_table() as table:
            yield table, table.score(query, vector)

    @contextmanager
    def _reading_table(self) -> Iterator[Table]:
        """Yield the table, in a transaction that keeps the index in step with it."""
        db = self.index.db
        with transaction(db, writes=False):
            if self._table is None or self._table.db is not db or not self._table.catch_up():
                self._table = None  # Free the old one first.
                self._table = Table(db)
            yield self._table

    def _hits(self, entries: NDArray[np.void]) -> list[Hit]:
        """Return some of the table's entries as hits, with a warning on each line that is stale."""
        warnings = StaleWarnings(self._history, self.project)
        hits = []
        for row in entries["row"].tolist():
            path, line, content = self.index.entry(row)
            name = self.project.name(path)
            importance = IMPORTANCES[content.importance]
            text = warnings.on_text(name, content.text)
            hit = Hit(name, line, content.date, content.id, content.kind, importance, content.title, text)
            hits.append(hit)
        return hits

    def _keyword_remark(self, table: Table) -> str | None:
        """Return what to say if some or all of the entries could be searched by keyword only."""
        if len(table.entries) and not self.encoder():
            if is_downloading(self._dirs):
                return _("Searched by keyword only, while the model is being downloaded.")
            return _("Searched by keyword only, because the model is missing: run `memwatchd index`.")
        waiting = int(np.count_nonzero(~table.entries["embedded"]))
        if not waiting:
            return None
        return _(
            "{waiting:,} new entries can be found by keyword only until they are embedded.", waiting=waiting
        )


@cache
def _load_encoder(folder: Path) -> Encoder:
    """Load the model once for all of a process's projects."""
    return Encoder(folder)


def _as_bytes(vectors: Floats) -> list[bytes]:
    """Return each vector with one signed byte for each number, as the index stores it."""
    scaled = vectors * (127 / abs(vectors).max(axis=1, keepdims=True))
    return [bytes(vector) for vector in scaled.round().astype("int8")]


def _passes(table: Table, filters: Filters) -> Flags:
    """Return whether each entry passes the filters. A line of the instructions never does."""
    entries = table.entries
    passes: Flags = entries["kind"] != INSTRUCTIONS.encode()
    passes &= entries["importance"] >= IMPORTANCES.index(filters.importance)
    if filters.kinds:
        passes &= np.isin(entries["kind"], [kind.encode() for kind in filters.kinds])
    if filters.since or filters.until:
        passes &= entries["date"] != b""
    if filters.since:
        passes &= entries["date"] >= filters.since.encode()
    if filters.until:
        passes &= entries["date"] <= filters.until.encode()
    return passes


def _best(score: Floats, among: Flags, limit: int) -> NDArray[np.intp]:
    """Return the positions of the entries that score highest, the best first."""
    positions = np.flatnonzero(among)
    return positions[np.argsort(-score[positions], kind="stable")[:limit]]
