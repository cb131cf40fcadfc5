"""Find the places in which a project keeps memory. Only a few named folders are ever read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memwatchd.project.conventions import (
    CONVENTIONS,
    FOLDER_NAMES,
    MEMORY_FOLDER,
    POINTED_FOLDER,
    ROOT_FILES,
    TELLING_NAMES,
    Convention,
    rank_in,
)
from memwatchd.project.folders import Folders
from memwatchd.project.names import INSTRUCTION_FILES, key_of_name, name_patterns, words_of
from memwatchd.project.pointers import Parts, Pointer, Pointers, read_pointers, without_block

_NEW_FOLDERS = ("memory", "memory-bank", ".agents/memory")
_INSTRUCTION_BYTES = 200_000

# Signs that a folder named `memory` is source code or a manual about memory, and not an agent's notes.
_SOURCE_SUFFIXES = (
    *(".py", ".js", ".jsx", ".mjs", ".ts", ".tsx", ".go", ".rs", ".c", ".cc", ".cpp", ".h", ".hpp"),
    *(".java", ".kt", ".cs", ".swift", ".rb", ".php", ".scala", ".zig", ".dart", ".lua", ".ipynb"),
    *(".ex", ".erl", ".hs", ".ml", ".v", ".sv", ".vhd", ".asm", ".s", ".cu"),
)
_SITE_FILES = (
    *("mkdocs.", "docusaurus.", "_sidebar.md", "summary.md", "book.toml", "book.json", "_config.yml"),
    *(".vitepress", ".vuepress", ".gitbook", "mint.json", "docs.json", "index.md"),
)
_FIRST_PAGES = ("readme", "index", "overview", "intro", "introduction")
_SUBJECT = (
    r"\b(?:[mc]?alloc\w*|heap|ram|dram|sram|garbage|leaks?|0x[0-9a-f]+|paging|mmap|[kmg]i?b|bytes|oom"
    r"|memory (?:usage|map|layout|management|model|backends?|providers?|stores?|api|module|architecture))\b"
    r"|内存|記憶體"
)
_FOLDERS_SEARCHED = 30
_FILES_SAMPLED = 3


class LoadLimit(NamedTuple):
    """How much of one file a client loads by itself."""

    client: str
    name: str
    lines: int | None = None
    characters: int | None = None
    in_bytes: bool = False
    """It counts bytes of UTF-8 as characters."""
    only: tuple[str, ...] = ()
    """The files in its folder that are memory, if not all are."""
    spans_projects: bool = False
    """The client keeps one memory for all projects."""


class MemoryFolder(NamedTuple):
    """A folder that holds memory."""

    path: Path
    """As named, so it may be missing, or a link."""
    convention: Convention
    loaded: LoadLimit | None = None
    """Set for a client's own memory, which the client gives to the agent itself."""


class Layout:
    """The folders that hold a project's memory. `folder` is the setting of that name."""

    def __init__(self, root: Path, folder: str | None = None, folders: Folders | None = None) -> None:
        self.root = root
        self.folders = folders or Folders()
        self.memory_folders: list[MemoryFolder] = []
        self.instructions = [path for name in INSTRUCTION_FILES if (path := self.folders.child(root, name))]
        self.pointed: dict[Path, Pointer] = {}
        """Single files that the instructions name as memory. They may be missing."""
        self._pointers = Pointers({}, {})
        self._chosen = root / os.path.expanduser(folder) if folder else None
        pointed_folders = self._follow_instructions() if self.instructions else []
        for convention in CONVENTIONS:
            for place in self._places(convention):
                if not self._is_claimed(place) and self._is_in_use(convention, place):
                    self.memory_folders.append(MemoryFolder(place, convention))
        self.memory_folders += [folder for folder in pointed_folders if not self._is_claimed(folder.path)]
        if self._chosen:
            self._put_first(self._chosen)

    @property
    def home(self) -> Path:
        """The folder for the files that we create. It is never another tool's, and may be missing."""
        if self._chosen:
            return self._chosen
        for folder in self.memory_folders:
            if folder.convention.shared:
                return folder.path
        for name in _NEW_FOLDERS:
            path = self.folders.child(self.root, name) or self.root / name
            if not os.path.lexists(path) or (path.is_dir() and not self.folders.entries(path)):
                break
        return path

    def own_file(self, name: str) -> Path:
        """Return the file of this name that we have made before, or else the place for it."""
        places = [self.home, *(folder.path for folder in self.memory_folders if folder.convention.whole)]
        for place in places:
            if found := self.folders.child(place, name):
                return found
        return self.home / name

    def is_forbidden(self, path: Path) -> bool:
        """Return whether the instructions tell the agent not to read a file, or a folder that it is in."""
        return path.is_relative_to(self.root) and self._pointers.forbids(path.relative_to(self.root).parts)

    def possible_folders(self, path: Path) -> list[MemoryFolder]:
        """Return the memory folders that would hold this path, if their conventions were in use."""
        root = self.root
        above = path.parent.relative_to(root).parts if path.is_relative_to(root) else ("..",)
        keys = [key_of_name(part) for part in above]
        memory_folders = []
        for convention in CONVENTIONS:
            if convention.is_guess:
                continue
            for pattern in convention.folders.split():
                parts = pattern_parts(pattern)
                if len(parts) <= len(keys) and all(map(matches_folder, parts, keys)):
                    memory_folders.append(MemoryFolder(root.joinpath(*above[: len(parts)]), convention))
        return memory_folders

    def _put_first(self, folder: Path) -> None:
        """Make the folder that the settings name the first memory folder."""
        # The root, or a link to it, holds much that is not memory.
        is_root = self.root.is_relative_to(os.path.realpath(folder))
        known = (other for other in self.memory_folders if other.path == folder and other.convention.whole)
        first = next(known, MemoryFolder(folder, MEMORY_FOLDER))
        if is_root:
            first = MemoryFolder(folder, ROOT_FILES)
        others = [other for other in self.memory_folders if other != first]
        certain = first.convention._replace(is_guess=False, may_be_private=False)
        self.memory_folders = [MemoryFolder(folder, certain), *others]

    def _is_claimed(self, folder: Path) -> bool:
        """Return whether the folder lies in one that is all memory."""
        return any(s.convention.whole and folder.is_relative_to(s.path) for s in self.memory_folders)

    def _places(self, convention: Convention) -> Iterator[Path]:
        """Yield the existing folders in which a convention is looked for."""
        for pattern in convention.folders.split():
            found = [self.root]
            for part in pattern_parts(pattern):
                found = [child for parent in found for child in self._matching_subfolders(parent, part)]
            yield from found

    def _matching_subfolders(self, parent: Path, part: str) -> list[Path]:
        subfolders = self.folders.subfolders(parent)
        return [parent / name for name, key in subfolders.items() if matches_folder(part, key)]

    def _is_in_use(self, convention: Convention, folder: Path) -> bool:
        """Return whether the folder holds memory that follows the convention."""
        if convention.needs_company and not self.memory_folders:
            return False
        names = self.folders.markdown(folder)
        proofs = [name for name in names if convention.proof.intersection(name_patterns(words_of(name)))]
        if not convention.whole:
            return any(self._is_notes(folder / name) for name in proofs if rank_in(convention, (name,), None))
        if convention.without_proof == "take if dated":
            from memwatchd.text.dates import find_date  # The hook before a tool call can spare `datetime`.

            return any(map(find_date, names)) or self._has_daily_notes(folder)
        if proofs or convention.without_proof == "take":
            return True
        if convention.proof is TELLING_NAMES and ("MEMORY.md" in names or self._has_daily_notes(folder)):
            return True
        if convention.without_proof == "leave" or self._chosen:
            return False
        return not _is_lookalike(self.folders, folder)

    def _is_notes(self, path: Path) -> bool:
        """Return whether a lone file with a telling name is what its name suggests."""
        key = key_of_name(path.name)
        could_be_a_page = key == "memory" or (key == "handoff" and path.parent.name in ("doc", "docs"))
        if path in self.pointed or not could_be_a_page:
            return True
        if not path.stem.isupper() and _is_manual_site(self.folders, self.root):
            return False
        return key != "memory" or bool(self.memory_folders) or not _is_about_memory(self.folders, path)

    def _has_daily_notes(self, folder: Path) -> bool:
        """Return whether the folder, a diary in it, or a year's or month's subfolder has dated notes."""
        diaries = [name for name in self.folders.subfolders(folder) if FOLDER_NAMES.rank(words_of(name))]
        places = [folder, *(folder / name for name in diaries)]
        for _level in ("year", "month"):
            inner = [place / name for place in places for name in self.folders.subfolders(place)]
            places += [place for place in inner if place.name.isdigit()][-1:]
        names = (name for place in places for name in self.folders.markdown(place))
        return any(name.startswith("20") and name[:4].isdigit() for name in names)

    def _follow_instructions(self) -> list[MemoryFolder]:
        """Note the files that the instructions name as memory, and return the folders."""
        readable = (
            path for path in self.instructions if Path(os.path.realpath(path)).is_relative_to(self.root)
        )
        text = b"\n".join(without_block(self.folders.head(path, _INSTRUCTION_BYTES)) for path in readable)
        self._pointers = read_pointers(text)
        memory_folders = []
        for parts, pointer in self._pointers.memory.items():
            if self._pointers.forbids(parts):
                continue
            path = self._as_on_disk(parts)
            if pointer.rank:
                self.pointed[path] = pointer
            elif self.folders.markdown(path):
                memory_folders.append(
                    MemoryFolder(
                        path,
                        POINTED_FOLDER._replace(
                            is_guess=pointer.is_guess, may_be_private=pointer.may_be_private
                        ),
                    )
                )
        # Agents keep scripts beside their notes, but then the instructions name a note too.
        has_notes = any(map(os.path.isfile, self.pointed))
        return [
            folder for folder in memory_folders if has_notes or not _holds_code(self.folders, folder.path)
        ]

    def _as_on_disk(self, parts: Parts) -> Path:
        """Return the path that some names lead to from the root, in the letter case that it has there."""
        path = self.root
        for part in parts:
            path = self.folders.child(path, part) or path / part
        return path


def pattern_parts(pattern: str) -> list[str]:
    """Return the names that lead from the root to one of a convention's `folders`."""
    return [part for part in pattern.split("/") if part != "."]


def matches_folder(pattern: str, key: str) -> bool:
    """Return whether one part of a convention's `folders` takes the folder with this `key_of_name`."""
    if pattern[-1] == "*":
        return key.startswith(pattern[:-1])
    return key == pattern.replace("-", "").replace("_", "")


def _is_lookalike(folders: Folders, folder: Path) -> bool:
    """Return whether a folder named `memory` is empty, a source package, or a chapter of a manual."""
    is_empty = not folders.markdown(folder) and not folders.subfolders(folder)
    return is_empty or _holds_code(folders, folder) or _is_chapter(folders, folder)


def _holds_code(folders: Folders, folder: Path) -> bool:
    """Return whether there is source code in the first few folders, where a source tree would show it."""
    pending = [folder]
    for current in pending:
        if any(entry.name.lower().endswith(_SOURCE_SUFFIXES) for entry in folders.entries(current)):
            return True
        inner = [current / name for name in folders.subfolders(current)]
        pending += inner[: _FOLDERS_SEARCHED - len(pending)]
    return False


def _is_manual_site(folders: Folders, root: Path) -> bool:
    return any(entry.name.lower().startswith(_SITE_FILES) for entry in folders.entries(root))


def _is_chapter(folders: Folders, folder: Path) -> bool:
    """Return whether a folder of Markdown reads as part of a manual."""
    names = folders.markdown(folder)
    return bool(names) and (
        _is_manual_site(folders, folder.parent)
        or any(key_of_name(name) in _FIRST_PAGES for name in names)
        or _count_other_chapters(folders, folder) >= 3
        or all(_is_about_memory(folders, folder / name) for name in names[:_FILES_SAMPLED])
    )


def _is_about_memory(folders: Folders, path: Path) -> bool:
    """Return whether a file's subject is a computer's memory, or a product's memory feature."""
    text = folders.head(path).decode(errors="ignore").lower()
    mentions = text.count("memory") + text.count("内存")
    return mentions >= 3 and len(re.findall(_SUBJECT, text)) >= 3


def _count_other_chapters(folders: Folders, folder: Path) -> int:
    """Count the folders beside this one that hold mostly Markdown."""
    names = [name for name in folders.subfolders(folder.parent) if name != folder.name and name[0] != "."]
    beside = [folder.parent / name for name in names[:_FOLDERS_SEARCHED]]
    return sum(2 * len(folders.markdown(place)) > len(folders.entries(place)) for place in beside)
