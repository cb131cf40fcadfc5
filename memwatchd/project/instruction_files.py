"""Find the instruction files that clients load, and the folder under which each of them holds.

Those of the root are read from a few named folders. Those of packages come from git's index, so the
source tree is never walked.
"""

import os
import re
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from memwatchd.base.errors import Busy, Refused
from memwatchd.base.messages import _
from memwatchd.project.folders import Folders, read_head, signature, stable_state
from memwatchd.project.git import Repository
from memwatchd.project.names import INSTRUCTION_FILES, PROJECT_FILE
from memwatchd.project.pointers import read_pointers, without_block

Scopes = tuple[str, ...]
"""Folders from the project's root, each with a closing slash. The root itself is the empty text."""

EVERYWHERE: Scopes = ("",)
MAX_IMPORT_DEPTH = 4
_FILES = (
    *INSTRUCTION_FILES,
    *("CLAUDE.local.md", "AGENTS.override.md", ".claude/CLAUDE.md", ".github/copilot-instructions.md"),
)
_RULE_FOLDERS = (".claude/rules", ".cursor/rules", ".github/instructions")
_RULE_SUFFIXES = (".md", ".mdc")
# The group is the folder that the file speaks for.
_INSTRUCTION_PATH = (
    rf"(?s)((?:[^/]+/)*?)(?:{'|'.join(map(re.escape, _FILES))}"
    rf"|(?:{'|'.join(map(re.escape, _RULE_FOLDERS))})/.*\.mdc?)"
)
# What lies in these was written for another project, or is data.
_FOREIGN_FOLDER = (
    r"(?i)(?:^|/)[._]*(?:node_modules|vendor(?:ed|s)?|(?:third|3rd)[-_]?party|site-packages|venv|pods"
    r"|(?<!com/)(?<!org/)examples?|samples?|(?:[\w-]+[-_])?(?:fixtures?|templates?)|test[-_]?data|snapshots"
    r"|skills?|archived?)_*/"
)
_HEAD_BYTES = 200_000
_MAX_RULE_FOLDERS = 100
_MAX_NESTED_FILES = 3_000
_GIT_SECONDS = 3  # A hook may be waiting.
_IMPORT = rb"(?<!\S)@([\w./-]+\.md)(?![\w/-])"
_CODE_OR_COMMENT = rb"(?s)```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|<!--.*?(?:-->|\Z)|`[^`\n]*`"
_FRONT_MATTER = r"(?s)\ufeff?---[ \t]*\r?\n(.*?\n)---"
_GLOBS_FIELD = r"(?m)^(?:paths|globs|applyTo):(.*(?:\n(?:[ \t#-].*|\r?))*)"
_GLOB = r"""#.*|"([^"\n]*)"|'([^'\n]*)'|(?!-\s)((?:\{[^{}\n]*\}|\[[^\s"',\[\]]*\](?=\S)|[^\s,\[\]"'])+)"""
_GLOB_IN_LIST = r"(?:\{[^{}]*\}|[^,])+"
_ALWAYS_APPLIES = r"(?m)^alwaysApply:\s*true\b"


def folder_of(name: str) -> str | None:
    """Return the folder that a file speaks for, if its path from the root is that of an instruction file."""
    match = re.fullmatch(_INSTRUCTION_PATH, name)
    return match[1] if match else None


def is_foreign(folder: str) -> bool:
    """Return whether a folder, with its closing slash, lies in vendored code, an example or a fixture."""
    return re.search(_FOREIGN_FOLDER, folder) is not None


def belongs_at(root: Path, path: Path) -> bool:
    """Return whether a file at this path would be instructions. None is missed in a package that is gone."""
    folder = folder_of(path.relative_to(root).as_posix()) if path.is_relative_to(root) else None
    return folder is not None and not is_foreign(folder) and (root / folder).is_dir()


def at_root(folders: Folders, root: Path) -> Iterator[Path]:
    """Yield the instruction files of the root and its rule folders, whether or not git tracks them."""
    yield from filter(None, (_descend(folders, root, name) for name in _FILES))
    pending = [folder for name in _RULE_FOLDERS if (folder := _descend(folders, root, name))]
    for folder in pending:
        if not Path(os.path.realpath(folder)).is_relative_to(root):  # People link to rules that they share.
            continue
        inner = folders.subfolders(folder)
        pending += [folder / name for name in inner][: _MAX_RULE_FOLDERS - len(pending)]
        for entry in folders.entries(folder):
            if entry.name.endswith(_RULE_SUFFIXES) and entry.name[0] != "." and entry.name not in inner:
                yield folder / entry.name


def _descend(folders: Folders, folder: Path, name: str) -> Path | None:
    first, _slash, rest = name.partition("/")
    child = folders.child(folder, first)
    return _descend(folders, child, rest) if child and rest else child


def in_packages(folders: Folders, root: Path, repository: Repository) -> list[Path]:
    """Return the tracked instruction files below the root. Raises `Busy` or `Refused`.

    Those of a package that is a project of its own are left to it.
    """
    likely = (name for name in tracked(folders, root, repository) if name.endswith(_FILES) or "/." in name)
    names = [name for name in likely if (folder := folder_of(name)) and not is_foreign(folder)]
    above = {name[: at + 1] for name in names for at, character in enumerate(name) if character == "/"}
    projects = tuple(folder for folder in above if os.path.lexists(f"{root}/{folder}{PROJECT_FILE}"))
    own = [root / name for name in names if not name.startswith(projects)]
    if len(own) > _MAX_NESTED_FILES:
        raise Refused(_("names more than {count:,} files, so they are not guarded", count=_MAX_NESTED_FILES))
    return own


def tracked(folders: Folders, root: Path, repository: Repository) -> Collection[str]:
    """Return the names, from the root, of the Markdown files that git tracks. Raises `Busy`."""
    index = repository.private / "index"
    folders.seen[index] = signature(index)
    if folders.seen[index] is None:
        return []
    state = stable_state([index]) or time.monotonic()
    names = _tracked_names(repository, root, state, time.monotonic() // 60)
    if isinstance(names, Busy):
        folders.seen[index] = None  # So that whoever keeps this listing makes another.
        raise names
    return names


@lru_cache(maxsize=16)
def _tracked_names(repository: Repository, root: Path, *_state: object) -> Collection[str] | Busy:
    """Ask git's index. A failure is returned, so that it too is remembered for a while."""
    try:
        answer = repository.run("-C", root, "ls-files", "-z", "--", "*.md", "*.mdc", timeout=_GIT_SECONDS)
    except Busy as failure:
        return failure
    return dict.fromkeys(os.fsdecode(answer or b"").split("\0"))  # A conflict lists a name three times.


def with_imports(
    folders: Folders, files: Iterable[tuple[Path, str]], confine: Callable[[Path], Path | None]
) -> dict[Path, Scopes]:
    """Return where each of some files holds, and each file that they import, by real path.

    A file comes with the folder that it speaks for, and what it imports holds there too. One that a
    client loads only for some files, or on request, has no folder. `confine` gives a file's real path, or
    None if it is not to be read.
    """
    scopes: dict[Path, Scopes] = {}
    pending: deque[tuple[Path, str | None, int]] = deque((path, folder, 0) for path, folder in files)
    while pending:
        path, folder, depth = pending.popleft()
        real = confine(path)
        if real is None:
            continue
        text = folders.head(real, _HEAD_BYTES)
        if depth == 0 and _is_conditional(path, text):
            folder = None
        if real in scopes and (folder is None or folder.startswith(scopes[real])):
            continue
        scopes[real] = scopes.get(real, ()) + (() if folder is None else (folder,))
        if depth < MAX_IMPORT_DEPTH:
            pending += [(imported, folder, depth + 1) for imported in imports_in(path, text)]
    return scopes


def imports_in(path: Path, text: bytes) -> list[Path]:
    """Return the files that some instructions import with `@name.md`. They may not exist."""
    if not re.search(rb"@[\w./-]+\.md", text):  # Most have none, and finding their code is slow.
        return []
    names = re.findall(_IMPORT, re.sub(_CODE_OR_COMMENT, b" ", text.removeprefix(b"\xef\xbb\xbf")))
    return [Path(os.path.normpath(path.parent / name.decode())) for name in names]


def forbids(instructions: Path, folder: str, name: str) -> bool:
    """Return whether the instructions of a folder say not to read a file, named from there or the root."""
    text = read_head(instructions, _HEAD_BYTES)
    *folders, last = name.lower().split("/")
    named = "|".join([re.escape(last), *(rf"{re.escape(each)}/(?!\w)" for each in folders)])
    if not re.search(named.encode(errors="replace"), text.lower()):  # Parsing is slow.
        return False
    pointers = read_pointers(without_block(text))
    return any(pointers.forbids(tuple(each.split("/"))) for each in (name, name.removeprefix(folder)))


def _is_conditional(path: Path, text: bytes) -> bool:
    """Return whether a client loads a rule file only beside certain files, or when it is asked for."""
    if path.name in _FILES:
        return False
    front_matter = _front_matter(text)
    if ".cursor" in path.parts[-4:]:
        return re.search(_ALWAYS_APPLIES, front_matter) is None
    globs = {glob for _line, glob in _globs_in(front_matter)}
    return bool(globs) and globs.isdisjoint(("**", "**/*"))


def globs_of(path: Path) -> list[tuple[int, str]]:
    """Return the globs that decide when a rule file is loaded, each after the number of its line."""
    front_matter = _front_matter(read_head(path, _HEAD_BYTES))
    return [] if re.search(_ALWAYS_APPLIES, front_matter) else list(_globs_in(front_matter))


def _front_matter(text: bytes) -> str:
    match = re.match(_FRONT_MATTER, text.decode(errors="replace"))
    return match[1] if match else ""


def _globs_in(front_matter: str) -> Iterator[tuple[int, str]]:
    """Yield the globs of a list in either of YAML's styles, or between commas, as Cursor writes them."""
    for field in re.finditer(_GLOBS_FIELD, front_matter):
        for value in re.finditer(_GLOB, field[1]):
            line = front_matter.count("\n", 0, field.start(1) + value.start()) + 2
            for glob in re.findall(_GLOB_IN_LIST, value[value.lastindex] if value.lastindex else ""):
                yield line, glob.strip()
