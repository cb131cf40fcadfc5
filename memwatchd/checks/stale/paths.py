"""This module tells whether a path or a link still leads anywhere and, if not, what became of it."""

import os
import posixpath
import re
from collections import Counter
from functools import partial
from urllib.parse import quote, unquote

from memwatchd.checks.stale.cache import ScanCache
from memwatchd.checks.stale.claims import NameClaim, is_file_in_folder
from memwatchd.checks.stale.git_history import GitHistory

_MAX_MOVES = 5
# Any folder may have one, so the bare name means no file in particular.
_GENERIC_NAME = r"[A-Za-z]+\.md|(?:index|main|mod|page|route|layout|types|utils|config|__init__)\.\w+"
_NEEDS_NO_QUOTES = r"[\w./+@\[\]-]++"
_UNSAFE_IN_LINK = r"[ ()<>#?%]"


class PathTracer:
    """This works out which removed path a claim meant, and follows that path through its moves.

    Paths here are from the top of the repository. `root` is the project's, and `folder` is a note's.
    """

    def __init__(self, history: GitHistory, cache: ScanCache, root: str) -> None:
        self._history = history
        self._tree = history.head_tree
        self._cache = cache
        self._root = root
        self._candidates: dict[tuple[str, str], list[str]] = {}

    def candidates(self, claim: NameClaim, folder: str) -> list[str]:
        """Return the removed paths that a claim could mean, likeliest first, or none if it may be true."""
        if (claim.subject, folder) not in self._candidates:
            self._candidates[claim.subject, folder] = self._find_candidates(claim, folder)
        return self._candidates[claim.subject, folder]

    def meant_when_written(self, claim: NameClaim, folder: str, written_at: list[str]) -> str | None:
        """Return the candidate that existed at one of the commits `written_at`."""
        candidates = self.candidates(claim, folder)
        exact = self._exact_paths(claim, folder)
        for commit in written_at:
            ask_git = partial(self._history.existing, commit, candidates)
            existing = self._cache.answer(("existing", commit, *candidates), ask_git)
            # A name that fitted several files, and none of them exactly, stood for a kind of file.
            if existing and (len(existing) == 1 or existing[0] in exact):
                return existing[0]
        return None

    def named_in_full(self, claim: NameClaim, folder: str) -> str | None:
        """Return the candidate that a claim spells out whole, as a link or as a file in a folder."""
        if claim.kind != "link" and not is_file_in_folder(_normalised(claim)):
            return None
        likeliest = self.candidates(claim, folder)[0]
        return likeliest if likeliest in self._exact_paths(claim, folder) else None

    def removing_commit(self, path: str) -> str | None:
        """Return the last commit to remove a path."""
        return self._cache.removals(posixpath.basename(path)).get(path)

    def current_path(self, path: str) -> str | None:
        """Return where a removed path's content is now, or None if it was deleted in the end."""
        for _move in range(_MAX_MOVES):
            commit = self.removing_commit(path)
            if commit is None:
                return None
            moved_to = self._cache.answer(("moved", commit, path), partial(self._moved_to, commit, path))
            if not moved_to or self._tree.may_have(moved_to):
                return moved_to
            path = moved_to
        return None

    def from_root(self, path: str) -> str:
        """Return a path as it is shown: relative to the project's root."""
        return _relative(path, self._root)

    def respelled(self, claim: NameClaim, folder: str, old: str, new: str) -> str | None:
        """Return the new path, written in the way that the claim writes the old one, if it can be."""
        name = _normalised(claim)
        base = self._base_of(name, folder, old)
        if claim.kind == "link":
            return _in_style_of(claim, _relative(new, base))
        if claim.kind == "path" and not name.startswith("..") and _relative(new, base).startswith(".."):
            if base not in (folder, self._root):  # The text around it says or implies where it starts from.
                return None
            base = self._root
        path = _relative(new, base)
        return _in_style_of(claim, path) if re.fullmatch(_NEEDS_NO_QUOTES, path) else None

    def _find_candidates(self, claim: NameClaim, folder: str) -> list[str]:
        name = _normalised(claim)
        last_part = posixpath.basename(name)
        if claim.kind == "path" and any(self._ends_with(path, name) for path in self._tree.named(last_part)):
            return []
        removed = self._cache.removals(last_part)
        if not removed:
            return []
        exact = self._exact_paths(claim, folder)
        candidates = [path for path in exact if path in removed]
        if claim.kind == "path" and not re.fullmatch(_GENERIC_NAME, name):
            candidates += [path for path in removed if path not in exact and self._ends_with(path, name)]
        if any(map(self._may_exist, exact + candidates)):
            return []
        return candidates

    def _may_exist(self, path: str) -> bool:
        return self._tree.may_have(path) or os.path.lexists(self._history.repository.top / path)

    def _exact_paths(self, claim: NameClaim, folder: str) -> list[str]:
        """Return what a claim names from the note's folder, the project's root and the repository's top."""
        paths = [_joined(base, _normalised(claim)) for base in (folder, self._root, "")]
        return [path for path in dict.fromkeys(paths) if not path.startswith("..")]

    def _ends_with(self, path: str, name: str) -> bool:
        """Tell whether a path is in the project and ends in `name`. People leave out the first folders."""
        is_in_project = not self._root or path.startswith(f"{self._root}/")
        return is_in_project and f"/{path}".endswith(f"/{name}")

    def _base_of(self, name: str, folder: str, path: str) -> str:
        """Return the folder from which `name` leads to `path`."""
        for base in (folder, self._root, ""):
            if _joined(base, name) == path:
                return base
        return path.removesuffix(name).rstrip("/")

    def _moved_to(self, commit: str, path: str) -> str | None:
        """Return where a commit moved a file or folder. A folder has gone where most of its files went."""
        renames = self._cache.answer(("renames", commit), partial(self._history.renames, commit))
        if path in renames:
            return renames[path]
        destinations: Counter[str] = Counter()
        for old, new in renames.items():
            below = old.removeprefix(path)
            if old.startswith(f"{path}/") and new.endswith(below):
                destinations[new.removesuffix(below)] += 1
        if not destinations:
            return None
        destination, count = destinations.most_common(1)[0]
        changes = self._history.difference(f"{commit}^", commit)
        its_files = [change for change in changes if change.path.startswith(f"{path}/")]
        return destination if 2 * count > len(its_files) else None


def _in_style_of(claim: NameClaim, path: str) -> str:
    """Return a path with the claim's leading dot, closing slash, separators and escapes."""
    written = claim.written
    if written.startswith(("./", ".\\")) and not path.startswith("../"):
        path = f"./{path}"
    if written.endswith(("/", "\\")):
        path += "/"
    if claim.kind != "link":
        return path.replace("/", "\\") if "\\" in written else path
    if "%" in written:
        return quote(path)
    return re.sub(_UNSAFE_IN_LINK, lambda match: quote(match[0]), path)


def _normalised(claim: NameClaim) -> str:
    """Return a claim's path as git would spell it."""
    name = unquote(claim.name) if claim.kind == "link" else claim.name.replace("\\", "/")
    return posixpath.normpath(name)


def _joined(base: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(base, name))


def _relative(path: str, base: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{base}")
