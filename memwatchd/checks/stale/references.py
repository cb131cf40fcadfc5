"""This module finds a note's references to other notes that lead nowhere.

They are an index's links, an instruction file's `@imports`, `[[wiki links]]`, and Serena's `mem:` names.
"""

import os
import posixpath
import re
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from memwatchd.checks.stale.cache import ScanCache
from memwatchd.checks.stale.claims import NameClaim
from memwatchd.checks.stale.git_history import GitHistory
from memwatchd.checks.stale.removals import NameRemoval
from memwatchd.memory.document import Document
from memwatchd.project.folders import read_head
from memwatchd.project.listing import Listing, MemoryFile

_HEAD_BYTES = 1000
_TYPE_PREFIX = r"^(?:feedback|project|reference|user)[-_]"  # Agents leave it out of a link.
_DIRECTION = (
    r"(?i)(?:\b(?:see|read|details|documented in|described in|follow)\b|见|参考|阅读)[^.。]{0,40}\[\["
)
_OWN_NAMES = r"(?m)^(?:name|title|permalink|aliases): *+(.*+(?:\n *+- .*+|(?!))*+)|^# (.++)"


class ReferenceFinder:
    """This follows the references of a project's notes."""

    def __init__(self, listing: Listing, history: GitHistory | None, cache: ScanCache) -> None:
        self._listing = listing
        self._root = listing.project.root
        self._history = history
        self._cache = cache

    def dead(self, document: Document, claims: list[NameClaim]) -> dict[NameClaim, NameRemoval | None]:
        """Return the references that lead nowhere, each with what became of its note if git knows."""
        file = document.file
        missing = {claim: target for claim in claims if (target := self._missing_target(file, claim))}
        dead = {}
        for claim in self._without_ignored(file, missing):
            removal = self._removal(claim, missing[claim])
            if removal or claim.kind != "wiki" or _sends_reader_there(document, claim):
                dead[claim] = removal
        return dead

    def _missing_target(self, file: MemoryFile, claim: NameClaim) -> Path | None:
        """Return where a reference's note would be, if it is neither there nor anywhere else that counts."""
        folder = file.path.parent
        if claim.is_note_name:
            if claim.kind == "mem" and file.memory_folder:
                folder = file.memory_folder.path
            return None if self._is_a_note(claim.name) else folder / f"{claim.name.removesuffix('.md')}.md"
        if not claim.is_index_entry and claim.kind != "import":
            return None
        name = unquote(claim.name)
        target = Path(os.path.normpath(folder / name))
        if os.path.lexists(target) or os.path.lexists(self._root / name):
            return None
        return target if target.is_relative_to(folder if claim.is_index_entry else self._root) else None

    def _without_ignored(self, file: MemoryFile, missing: dict[NameClaim, Path]) -> list[NameClaim]:
        """Leave out what git ignores, or cannot see. A shared file may name notes that each person keeps."""
        history = self._history
        if not missing or history is None or not file.path.is_relative_to(history.repository.top):
            return list(missing)
        top = history.repository.top
        names = {
            claim: history.repository.name(path)
            for claim, path in missing.items()
            if path.is_relative_to(top)
        }
        names = {claim: name for claim, name in names.items() if not history.head_tree.is_out_of_sight(name)}
        own_name = history.repository.name(file.path)
        ignored = history.ignored([own_name, *names.values()])
        return [claim for claim, name in names.items() if own_name in ignored or name not in ignored]

    def _removal(self, claim: NameClaim, target: Path) -> NameRemoval | None:
        """Return what became of the note that a wiki link or a `mem:` name led to."""
        history = self._history
        if history is None or not claim.is_note_name:
            return None
        removed = self._cache.removals(target.name)
        if len(removed) != 1:
            return None
        [(path, commit)] = removed.items()
        new_path = self._cache.answer(("renames", commit), lambda: history.renames(commit)).get(path)
        if new_path is None or history.repository.top / new_path not in self._listing.files:
            return NameRemoval(commit)
        if posixpath.dirname(new_path) != posixpath.dirname(path):
            return NameRemoval(commit, new_path)
        new_name = claim.name.replace(target.stem, Path(new_path).stem)
        return NameRemoval(commit, new_name, new_name if claim.name.count(target.stem) == 1 else None)

    def _is_a_note(self, name: str) -> bool:
        """Tell whether any note goes by a name: that of its file, its title, or one in its front matter."""
        wanted = _simplified(posixpath.basename(name).removesuffix(".md"))
        if wanted in self._file_names or wanted in self._own_names:
            return True
        return self._history is not None and bool(
            self._history.head_tree.named(f"{posixpath.basename(name)}.md")
        )

    @cached_property
    def _file_names(self) -> set[str]:
        stems = [path.stem for path in self._listing.files]
        return {_simplified(name) for stem in stems for name in (stem, re.sub(_TYPE_PREFIX, "", stem))}

    @cached_property
    def _own_names(self) -> set[str]:
        names: set[str] = set()
        for path in self._listing.files:
            head = read_head(path, _HEAD_BYTES).decode("utf-8-sig", "replace").replace("\r", "")
            for fields, title in re.findall(_OWN_NAMES, head):
                names.update(map(_simplified, [title, fields, *re.split(r"[,\n]", fields)]))
        return names


def _sends_reader_there(document: Document, claim: NameClaim) -> bool:
    """Tell whether a wiki link takes its note to exist. Many are written for a note that is yet to come.

    Claude Code's own notes, which have a name in their front matter, are meant to be linked in that way.
    """
    outline = document.outline
    if document.file.is_loaded_by_client or any(
        line.raw.startswith(b"name:") for line in outline.front_matter
    ):
        return False
    line = next(line for line in outline.lines if line.number == claim.line)
    return re.search(_DIRECTION + re.escape(claim.written), line.text) is not None


def _simplified(name: str) -> str:
    """Return a name without what people spell in several ways: its case, spaces, dashes and quotes."""
    return re.sub(r"[\W_]", "", name.lower())
