"""This module tells whether the code has lost a symbol or a script, and which commit took it away.

A symbol that survives anywhere, even in a comment, is not lost. Symbols and scripts get no new name.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property, partial

from memwatchd.checks.stale.cache import ScanCache
from memwatchd.checks.stale.git_history import FileChange, GitHistory
from memwatchd.checks.stale.sources import can_define, defines, is_symbol, names_in, source_type

_MAX_SOURCES = 20_000
_FILES_A_BATCH = 500
_MAX_MOVES = 5


class NameIndex:
    """This knows which symbols and scripts occur anywhere in the newest commit.

    The cache counts the files that hold each name, so a new commit costs only the files that it changes.
    """

    def __init__(self, history: GitHistory, cache: ScanCache) -> None:
        self._history = history
        self._tree = history.head_tree
        self._cache = cache

    def lacks(self, name: str) -> bool:
        """Tell whether no source file has the name at all. In too large a repository, none is missing."""
        if not self._is_complete or self._cache.has_word(name.encode()):
            return False
        return name not in self._file_stems  # A component is named by its file.

    @cached_property
    def _file_stems(self) -> set[str]:
        return {path.rpartition("/")[2].partition(".")[0] for path in self._tree.blobs}

    @cached_property
    def _is_complete(self) -> bool:
        """Bring the counts up to the head when they are first needed, and tell whether that can be done."""
        with self._cache.transaction():
            if self._cache.get("head", "words") != self._history.head and not self._queue_changed_files():
                return False
        while self._count_next_batch():  # In batches, so that running out of time loses little.
            pass
        return True

    def _queue_changed_files(self) -> bool:
        """Queue each source that has changed since the last count. Returns False if there are too many."""
        history = self._history
        cache = self._cache
        last = cache.get("head", "words")
        if last and history.has(last):
            queue = cache.get("queue", "words")
            for change in history.difference(last, history.head):
                if source_type(change.path):
                    queue.append((change.path, change.old, change.new))
        else:
            queue = [(path, None, blob) for path, blob in self._tree.blobs.items() if source_type(path)]
            if len(queue) > _MAX_SOURCES:
                return False
            cache.forget_words()
        cache.put("queue", "words", queue)
        cache.put("head", "words", history.head)
        return True

    def _count_next_batch(self) -> bool:
        """Count the names that some queued files have gained and lost. Returns False if none was queued."""
        with self._cache.transaction():
            queue = self._cache.get("queue", "words")
            if not queue:
                return False
            batch = queue[:_FILES_A_BATCH]
            counts = self._count_names((path, new) for path, _old, new in batch)
            counts.subtract(self._count_names((path, old) for path, old, _new in batch))
            self._cache.count_words(counts)
            self._cache.put("queue", "words", queue[_FILES_A_BATCH:])
        return True

    def _count_names(self, files: Iterable[tuple[str, str | None]]) -> Counter[bytes]:
        """Return how many of the files, each a path and a blob, hold each symbol or script."""
        paths_by_blob: dict[str, list[str]] = {}
        for path, blob in files:
            if blob:
                paths_by_blob.setdefault(blob, []).append(path)
        counts: Counter[bytes] = Counter()
        for blob, content in self._history.read(paths_by_blob):
            for path in paths_by_blob[blob]:
                counts.update(set(names_in(path, content)))
        return Counter({name: count for name, count in counts.items() if b" " in name or is_symbol(name)})


class DefinitionTracer:
    """This finds the commit that removed the definition of a name that the code no longer has."""

    def __init__(self, history: GitHistory, cache: ScanCache, names: Collection[str]) -> None:
        """`names` are all that it will be asked about, so that one reading of a file serves them all."""
        self._history = history
        self._cache = cache
        self._names = {name.encode() for name in names}
        self._defined_by: dict[str, set[str]] = {}
        self._compared_commit = ""
        self._compared_changes: list[FileChange] = []

    def removing_commit(self, name: str, written_at: list[str]) -> str | None:
        """Return the commit that removed a name, if one of the commits `written_at` defined it."""
        for start in written_at:
            if commit := self._cache.answer(("defined", name, start), partial(self._trace, name, start)):
                return commit
        return None

    def _trace(self, name: str, start: str) -> str | None:
        """Follow a definition from the commit `start`, through any moves, to the commit that removed it."""
        # The name is in no file now, so only one that has changed since can have defined it.
        path = self._defining_file(name, [(change.path, change.old) for change in self._changes_since(start)])
        if path is None:
            return None
        for _move in range(_MAX_MOVES):
            commit = self._last_loss(name, path, start)
            if commit is None:
                return None
            changes = self._history.difference(f"{commit}^", commit)
            path = self._defining_file(name, [(change.path, change.new) for change in changes])
            if path is None:
                return commit
            start = commit
        return None

    def _changes_since(self, commit: str) -> list[FileChange]:
        """Return the commit's sources that differ at the head. Neighbouring claims often share a commit."""
        if commit != self._compared_commit:
            changes = self._history.difference(commit, self._history.head)
            self._compared_changes = [change for change in changes if change.old and source_type(change.path)]
            self._compared_commit = commit
        return self._compared_changes

    def _defining_file(self, name: str, files: list[tuple[str, str | None]]) -> str | None:
        """Return the path of the first of the files, each a path and a blob, that defines the name."""
        paths = {blob: path for path, blob in files if blob and can_define(path, name)}
        unread = [blob for blob in paths if blob not in self._defined_by]
        self._defined_by.update((blob, set()) for blob in unread)  # Some are too large to be read.
        for blob, content in self._history.read(unread):
            mentioned = map(bytes.decode, self._names.intersection(names_in(paths[blob], content)))
            self._defined_by[blob] = {other for other in mentioned if defines(content, other)}
        return next((path for blob, path in paths.items() if name in self._defined_by[blob]), None)

    def _last_loss(self, name: str, path: str, since: str) -> str | None:
        """Return the commit from which on the file has not defined the name."""
        versions = self._history.versions([path], since)
        blobs: list[str] = []
        for version in versions:
            blobs += filter(None, (version.old, version.new))
        # A blob that is too large to read, or that the clone lacks, may well define the name.
        defining = {blob: defines(content, name) for blob, content in self._history.read(blobs)}
        for version in reversed(versions):
            is_lost = version.new is None or defining.get(version.new) is False
            if is_lost and defining.get(version.old or ""):
                return version.commit
        return None
