"""This module holds notes' claims against the repository. A claim is stale if it was true, and is not now.

Many names were never the project's own, so being absent is not enough. For each absent name it finds the
commits at which the note came to say it, and asks whether the thing existed then. Three are tried:
the first that had the line, the first that had the name in that note, and the last at which a scan found
the name true. An uncommitted line is dated by its file's mtime.
"""

import posixpath
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from memwatchd.base.findings import key_of
from memwatchd.checks.stale.cache import ScanCache
from memwatchd.checks.stale.claims import NameClaim, claims_in
from memwatchd.checks.stale.git_history import FileChange, GitHistory, HeadTree
from memwatchd.checks.stale.paths import PathTracer
from memwatchd.checks.stale.present import Present
from memwatchd.checks.stale.sentences import Sentences, read_sentences
from memwatchd.checks.stale.symbols import DefinitionTracer, NameIndex
from memwatchd.memory.document import Document
from memwatchd.project.names import INSTRUCTION_FILES
from memwatchd.project.project import Project

_MAX_EARLIER_PATHS = 4
_LINES_OF_A_COMMAND = 100
# In another folder, on another machine, or at another commit.
_RUNS_ELSEWHERE = (
    r"(?a)(?<![\w/.-])(?:cd|pushd|Set-Location|ssh|scp|-C|--cwd|--prefix"
    r"|(?:docker|kubectl)(?: compose)? (?:exec|run)|git (?:show|checkout|restore|log|diff|mv))[ =]"
)


class ScannedNote:
    """This is a note with its claims, and with what the last scan learned about them."""

    def __init__(self, cache: ScanCache, document: Document) -> None:
        """The note is parsed only if it has changed since the cache last saw it."""
        self.document = document
        self._cache = cache
        file = document.file
        last_head, written_at = cache.get("written", file.name) or (None, {})
        self.last_head: str | None = last_head
        """The commit of the last scan."""
        self.written_at: dict[str, list[str] | None] = written_at
        """For the subject of each claim of the last scan, commits at which the note made that claim.
        None stands for `last_head`, if the claim was true there.
        """
        version = key_of(document.data, repr((file.role, file.tier, document.options.markers)))
        known_version, claims, sentences = cache.get("note", file.name) or (None, [], [])
        if known_version == version:
            self.claims = [NameClaim(*fields) for fields in claims]
            self.sentences = Sentences.load(sentences)
        else:
            present = Present(document)
            self.claims = claims_in(document, present)
            self.sentences = read_sentences(present)
            cache.put("note", file.name, (version, self.claims, self.sentences))

    def record_scan(self, head: str, written_at: dict[str, list[str] | None]) -> None:
        """Store when the note came to make its claims, as known at the commit `head`."""
        if (head, written_at) != (self.last_head, self.written_at):
            self._cache.put("written", self.document.file.name, (head, written_at))
        self.last_head = head
        self.written_at = written_at


class NameRemoval(NamedTuple):
    """This says what became of the thing that a stale claim names."""

    commit: str
    new_name: str | None = None
    """Where it has moved to, from the project's root."""
    remedy: str | None = None
    """The new name as the note would write it, if that is certain to be right there."""


class _NoteText(NamedTuple):
    """This is a line or a name in the note at `tracked_path`."""

    tracked_path: str | None
    raw: bytes


class _UntrueClaims(NamedTuple):
    """These are the claims of one note that are not true of the newest commit."""

    note: ScannedNote
    claims: list[NameClaim]
    tracked_path: str | None
    """The note's path in the repository, or None if git does not track it."""
    folder: str
    """The folder of the repository from which the note's relative paths start."""

    def unseen_texts(self) -> list[tuple[NameClaim, _NoteText]]:
        """Return each claim that the note did not make at the last scan, with its line and with its name.

        Both count, because a line may be reworded long after it was written.
        """
        unseen = [claim for claim in self.claims if claim.subject not in self.note.written_at]
        lines = self.note.document.text.split(b"\n") if unseen else []
        return [
            (claim, _NoteText(self.tracked_path, raw))
            for claim in unseen
            for raw in (lines[claim.line - 1].strip(), claim.written.encode())
        ]


class RemovalFinder:
    """This finds the stale claims in a project's notes."""

    def __init__(self, project: Project, history: GitHistory, cache: ScanCache) -> None:
        self._history = history
        self._cache = cache
        self._root = "" if project.root == history.repository.top else history.repository.name(project.root)
        self._paths = PathTracer(history, cache, self._root)
        self._names = NameIndex(history, cache)

    def find(self, notes: list[ScannedNote]) -> Iterator[tuple[ScannedNote, dict[NameClaim, NameRemoval]]]:
        """Yield each note with its stale claims. Raises `OutOfTime`, but what was learned is kept."""
        self._cache_removed_paths()
        all_untrue = [self._untrue_claims(note) for note in notes]
        names = {claim.name for untrue in all_untrue for claim in untrue.claims if not claim.is_path}
        definitions = DefinitionTracer(self._history, self._cache, names)
        first_commits = _first_commits(self._history, self._cache, all_untrue)
        ignored = self._ignored_candidates(all_untrue)

        for untrue in all_untrue:
            _update_written_at(self._history, untrue, first_commits)
            removals = {}
            for claim in untrue.claims:
                written_at = untrue.note.written_at[claim.subject] or []
                if claim.is_path:
                    path = self._path_meant(untrue, claim, written_at)
                    if path and path not in ignored and (removal := self._path_removal(untrue, claim, path)):
                        removals[claim] = removal
                elif commit := definitions.removing_commit(claim.name, written_at):
                    removals[claim] = NameRemoval(commit)
            yield untrue.note, removals

    def _cache_removed_paths(self) -> None:
        """Bring the cache's list of removed paths up to the head."""
        history = self._history
        cache = self._cache
        with cache.transaction():
            last = cache.get("head", "removals")
            if last == history.head:
                return
            if last and not history.follows(last):
                cache.forget_history()
                last = None
            cache.add_removals((change.path, change.commit) for change in reversed(history.removals(last)))
            cache.put("head", "removals", history.head)

    def _untrue_claims(self, note: ScannedNote) -> _UntrueClaims:
        repository = self._history.repository
        path = None
        folder = self._root
        if note.document.file.path.is_relative_to(repository.top):
            path = repository.name(note.document.file.path)
            folder = posixpath.dirname(path)
        claims = [claim for claim in note.claims if self._is_untrue(claim, folder)]
        return _UntrueClaims(note, claims, path if path in self._history.head_tree.blobs else None, folder)

    def _is_untrue(self, claim: NameClaim, folder: str) -> bool:
        if claim.is_path:
            return bool(self._paths.candidates(claim, folder))
        return not claim.is_note_name and self._names.lacks(claim.name)

    def _ignored_candidates(self, all_untrue: list[_UntrueClaims]) -> set[str]:
        """Return the removed paths that git now ignores. They have left the repository, not the project."""
        paths: set[str] = set()
        for untrue in all_untrue:
            for claim in untrue.claims:
                if claim.is_path:
                    paths.update(self._paths.candidates(claim, untrue.folder))
        # Git cannot tell that a missing path was a folder, so it is asked about a file inside.
        folder_of = {f"{path}/any": path for path in paths if not posixpath.splitext(path)[1]}
        return {folder_of.get(path, path) for path in self._history.ignored([*paths, *folder_of])}

    def _path_meant(self, untrue: _UntrueClaims, claim: NameClaim, written_at: list[str]) -> str | None:
        """Return the removed path that a claim meant, if that is certain."""
        # A name in full may be copied from an older note. A handoff, though, runs ahead of the commits, so
        # it may name what is to be made anew.
        runs_ahead = untrue.tracked_path and untrue.note.document.file.policy.holds_state
        in_full = None if runs_ahead else self._paths.named_in_full(claim, untrue.folder)
        if [in_full] == self._paths.candidates(claim, untrue.folder):  # Git could name no other.
            return in_full
        return self._paths.meant_when_written(claim, untrue.folder, written_at) or in_full

    def _path_removal(self, untrue: _UntrueClaims, claim: NameClaim, path: str) -> NameRemoval | None:
        """Return what became of a path, or None if the line tells of the move by giving both names."""
        commit = self._paths.removing_commit(path)
        assert commit  # Every candidate has been removed.
        new_path = self._paths.current_path(path)
        if new_path is None:
            return NameRemoval(commit)
        new_name = self._paths.from_root(new_path)
        remedy = self._paths.respelled(claim, untrue.folder, path, new_path)
        in_same_line = {other.name.rstrip("/") for other in untrue.note.claims if other.line == claim.line}
        if new_name in in_same_line or (remedy or "").rstrip("/") in in_same_line:
            return None
        if claim.kind == "path" and _is_used_unlike(untrue.note.document, claim, path, new_path):
            remedy = None
        return NameRemoval(commit, new_name, remedy)


def _first_commits(history: GitHistory, cache: ScanCache, notes: list[_UntrueClaims]) -> dict[_NoteText, str]:
    """Return the commit at which each note first held each text of its unseen claims, if one has.

    Only the commits since a note's last scan are searched, and one reading of them serves every note.
    """
    wanted: dict[str | None, dict[str, set[_NoteText]]] = defaultdict(lambda: defaultdict(set))
    for untrue in notes:
        if untrue.tracked_path and (texts := {text for _claim, text in untrue.unseen_texts()}):
            for path in _paths_over_time(untrue.tracked_path, history.head_tree, cache):
                wanted[untrue.note.last_head][path] |= texts
    commits: dict[_NoteText, str] = {}
    for since, by_path in wanted.items():
        commits |= _search_versions(history, by_path, since if since and history.follows(since) else None)
    return commits


def _search_versions(
    history: GitHistory, by_path: dict[str, set[_NoteText]], since: str | None
) -> dict[_NoteText, str]:
    """Return, for each text, the commit of the first version of its paths that holds it."""
    # Files may share a blob, which is read only once, and so not always in its turn.
    with_blob: dict[str, list[tuple[int, FileChange]]] = defaultdict(list)
    for order, version in enumerate(history.versions(sorted(by_path), since)):
        if version.new and version.path in by_path:
            with_blob[version.new].append((order, version))
    first: dict[_NoteText, tuple[int, str]] = {}
    for blob, content in history.read(with_blob):
        for order, version in with_blob[blob]:
            for text in by_path[version.path]:
                if (text not in first or order < first[text][0]) and text.raw in content:
                    first[text] = order, version.commit
    return {text: commit for text, (_order, commit) in first.items()}


def _update_written_at(
    history: GitHistory, untrue: _UntrueClaims, first_commits: dict[_NoteText, str]
) -> None:
    """Bring a note's `written_at` up to the head, and store it."""
    note = untrue.note
    texts = untrue.unseen_texts()
    last_saved = None
    if any(text not in first_commits for _claim, text in texts):
        # All that is known of a text that is not committed is that it was written by the last save.
        last_saved = history.head_at(note.document.modified)
    found: dict[str, list[str]] = {claim.subject: [] for claim, _text in texts}
    for claim, text in texts:
        commit = first_commits.get(text, last_saved)
        if commit and commit not in found[claim.subject]:
            found[claim.subject].append(commit)
    known = note.written_at | found
    written_at: dict[str, list[str] | None] = dict.fromkeys(claim.subject for claim in note.claims)
    for claim in untrue.claims:
        commits = known[claim.subject]
        written_at[claim.subject] = [str(note.last_head)] if commits is None else commits
    note.record_scan(history.head, written_at)


def _is_used_unlike(document: Document, claim: NameClaim, old: str, new: str) -> bool:
    """Tell whether the new path may be wrong where the note has the old one.

    The program that runs one type of file may not run another, and after `cd` a path starts elsewhere.
    """
    if claim.start is None:
        return True
    lines = document.outline.lines
    line = lines[bisect_right(lines, claim.start, key=attrgetter("start")) - 1]
    stands_alone = f"`{claim.written}`" in line.text
    if posixpath.splitext(old)[1] != posixpath.splitext(new)[1] and not stands_alone:
        return True
    above = [other.text for other in document.outline.block_at(line).lines if other.start <= line.start]
    return re.search(_RUNS_ELSEWHERE, "\n".join(above[-_LINES_OF_A_COMMAND:])) is not None


def _paths_over_time(path: str, tree: HeadTree, cache: ScanCache) -> set[str]:
    """Return a note's path, and those that it may have had before."""
    folder, name = posixpath.split(path)
    paths = {path}
    if name in INSTRUCTION_FILES:  # A CLAUDE.md often becomes an AGENTS.md.
        paths.update(posixpath.join(folder, other) for other in INSTRUCTION_FILES)
    namesakes = [other for other in cache.removals(name) if other not in tree.blobs]
    if len(namesakes) <= _MAX_EARLIER_PATHS:
        paths.update(namesakes)
    return paths
