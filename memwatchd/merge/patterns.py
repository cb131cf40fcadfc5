"""Describe a project's memory, with the files that it may come to have, in git's attribute patterns."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memwatchd.memory.templates import FILE_NAMES
from memwatchd.project.git import Repository
from memwatchd.project.listing import Listing
from memwatchd.project.names import INSTRUCTION_FILES, MARKDOWN_SUFFIXES
from memwatchd.project.roles import ROLES

_ATTRIBUTE_LINE = re.compile(r'\s*+("(?:\\.|[^"\\]|(?!))*+"|[^#\s]\S*+)\s++(.*)')
_MD = ".[mM][dD]"
_MAX_ATTRIBUTE_BYTES = 1_000_000


def covered(listing: Listing, repository: Repository) -> list[str]:
    """Return the patterns of the files that the driver merges."""
    root = listing.project.root
    layout = listing.layout
    folders = _folders(listing, repository)
    patterns = [f"{_literal(repository, folder)}/**/*{_MD}" for folder in folders]
    expected = [*layout.pointed, *(layout.own_file(name) for name in (*FILE_NAMES.values(), "notes.md"))]
    for file in [*listing.files.values(), *filter(None, map(listing.would_be, expected))]:
        is_single = file.path.is_relative_to(root) and not any(map(file.path.is_relative_to, folders))
        if is_single and file.policy.merged and _names_markdown(file.path.name):
            patterns.append(_literal(repository, file.path))
    for role, globs in listing.project.settings.roles:
        for glob in globs if ROLES[role].merged else ():
            patterns += _from_setting(_literal(repository, root), glob)
    return sorted(set(map(_quoted, patterns)))


def spared(listing: Listing, repository: Repository) -> list[str]:
    """Return the exceptions: instructions, what is excluded, and what has a merge strategy already."""
    project = listing.project
    root = _literal(repository, project.root)
    patterns = [f"{root}/**/{name}" for name in INSTRUCTION_FILES]
    for file in listing.files.values():
        # The driver itself leaves a guess to git, so a new `TODO.md` does not outdate these patterns.
        # It does the same with instructions that lie outside the memory.
        is_named = file.path.name in INSTRUCTION_FILES or (
            file.policy.holds_instructions and not file.memory_folder
        )
        if not ROLES[file.role].merged and not is_named and file.path.is_relative_to(project.root):
            patterns.append(_literal(repository, file.path))
    unmerged = [glob for role, globs in project.settings.roles if not ROLES[role].merged for glob in globs]
    for glob in (*project.settings.exclude, *unmerged):
        patterns += _from_setting(root, glob)
    return sorted({*map(_quoted, [*patterns, *_with_a_strategy(listing, repository)])})


def _folders(listing: Listing, repository: Repository) -> list[Path]:
    """Return the folders in which every Markdown file is memory, or will be once `remember` makes one."""
    layout = listing.layout
    named = [
        folder.path
        for folder in layout.memory_folders
        if folder.convention.whole and not folder.convention.is_guess
    ]
    if not layout.home.exists():
        named.append(layout.home)
    real = {*(Path(os.path.realpath(folder)) for folder in named), *listing.walked}
    inside = {f for f in real if f.is_relative_to(repository.top) and not layout.root.is_relative_to(f)}
    return [folder for folder in inside if inside.isdisjoint(folder.parents)]


def _names_markdown(name: str) -> bool:
    return name.lower().endswith(MARKDOWN_SUFFIXES)


def _from_setting(root: str, glob: str) -> list[str]:
    """Turn a pattern of the settings into git's: in any letter case, and with all that is under a folder."""
    parts = [_in_any_case(part) for part in glob.split("/") if part not in ("", ".")]
    pattern = "/".join([root, *parts])
    if _names_markdown(glob):
        return [pattern]
    patterns = [f"{pattern}/**/*{_MD}"]
    if glob.endswith("*") and parts[-1] != "**":  # It also matches files.
        patterns.append(pattern + _MD)
    return patterns


def _in_any_case(pattern: str) -> str:
    def either(match: re.Match[str]) -> str:
        return match[0] if len(match[0]) > 1 else f"[{match[0].lower()}{match[0].upper()}]"

    return re.sub(r"\[[^\]]++\]|[A-Za-z]", either, pattern)


def _with_a_strategy(listing: Listing, repository: Repository) -> Iterator[str]:
    """Yield, as from the top, the patterns to which a `.gitattributes` gives a way to merge."""
    places = {*listing.walked, listing.layout.home, *(path.parent for path in listing.files)}
    folders = {f for place in places for f in (place, *place.parents) if f.is_relative_to(repository.top)}
    strategies = {"merge", "binary"}
    for folder in sorted(folders):
        for pattern, attributes in _attribute_lines(folder / ".gitattributes"):
            if strategies.isdisjoint(word.removeprefix("-").partition("=")[0] for word in attributes):
                continue
            if pattern.startswith("[attr]"):
                strategies.add(pattern.removeprefix("[attr]"))
            elif not pattern.startswith("!"):  # Git ignores such a line.
                below = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
                yield f"{_literal(repository, folder)}/{below}"


def _attribute_lines(path: Path) -> Iterator[tuple[str, list[str]]]:
    if path.is_symlink() or not path.is_file():  # Git does not follow a link here either.
        return
    with path.open("rb") as file:
        text = file.read(_MAX_ATTRIBUTE_BYTES).decode("utf-8-sig", "surrogateescape")
    for match in filter(None, map(_ATTRIBUTE_LINE.match, text.split("\n"))):
        with suppress(UnicodeError):
            yield _unquoted(match[1]), match[2].split()


def _literal(repository: Repository, path: Path) -> str:
    """Return a pattern for this path alone. It is empty for the top."""
    return "".join("/" + re.sub(r"[*?\[\\]", r"\\\g<0>", p) for p in path.relative_to(repository.top).parts)


def _quoted(pattern: str) -> str:
    """Quote a pattern in C's style where needed, so that no name can end the pattern or the line."""
    if not re.search(r'[\0- "]', pattern):
        return pattern
    return '"' + re.sub(r'[\0-\x1f"\\]', lambda match: f"\\{ord(match[0]):03o}", pattern) + '"'


def _unquoted(pattern: str) -> str:
    if not pattern.startswith('"'):
        return pattern
    escaped = pattern[1:-1].encode(errors="surrogateescape")
    return escaped.decode("unicode_escape").encode("latin-1").decode(errors="surrogateescape")
