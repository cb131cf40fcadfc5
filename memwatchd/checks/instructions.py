"""These searches hold a project's instruction files against git's history, as part of a stale scan.

They find a rule file whose glob has lost its files, and a copy of the instructions that was left behind.
"""

import posixpath
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import combinations, takewhile

from memwatchd.base.findings import Finding, key_of
from memwatchd.checks.stale.git_history import MAX_FILE_BYTES, SHORT_ID, GitHistory
from memwatchd.checks.unloaded import find_crowded_out, find_unindexed
from memwatchd.project.folders import Glob, read_head
from memwatchd.project.git import split_fields
from memwatchd.project.instruction_files import folder_of, globs_of
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.names import SHARED_INSTRUCTION_FILES
from memwatchd.project.pointers import without_block

_NAMES_A_CLIENT = rb"(?i)claude|codex|gemini|qwen|copilot|agents\.md"
_WILDCARD = r"\[[^/]*\]|[*?/]"
_MAX_ALTERNATIVES = 64


def find_among_files(listing: Listing, history: GitHistory | None) -> Iterator[Finding]:
    """Yield what is wrong between files, and so can change while the file at fault does not."""
    yield from find_unindexed(listing)
    yield from find_crowded_out(listing)
    if history:
        yield from _find_dead_globs(listing, history)
        yield from _find_copies_left_behind(listing, history)


# Globs


def _find_dead_globs(listing: Listing, history: GitHistory) -> Iterator[Finding]:
    """Yield each glob of a rule file that once matched a file, and now matches none.

    Beside a glob that still matches, one such as `**/*.js` only provides for the future, and is left alone.
    """
    repository = history.repository
    scoped = [(file, globs_of(file.path)) for file in listing.of_role("instructions") if not file.scopes]
    scoped = [(file, globs) for file, globs in scoped if globs and file.path.is_relative_to(repository.top)]
    if not scoped:
        return
    tracked = [path.lower() for path in split_fields(repository.run("ls-files", "-z"))]
    for file, globs in scoped:
        base = folder_of(repository.name(file.path)) or ""
        patterns = {(line, glob): _patterns(base, glob) for line, glob in globs if not glob.startswith("!")}
        dead = [place for place in patterns if not _matches_any(patterns[place], tracked)]
        for line, glob in dead:
            if len(dead) < len(patterns) and (glob.startswith("*") or "/" not in glob):
                continue
            if commit := _last_removal(history, patterns[line, glob]):
                params = {"commit": commit[:SHORT_ID]}
                key = key_of("stale", file.name, glob)
                yield Finding(file.name, line, "stale", "unmatched", params, quote=glob, key=key)


def _patterns(base: str, glob: str) -> list[str]:
    """Return all that a client might take a glob to mean, from the top of the repository."""
    patterns = []
    for alternative in _without_braces(glob):
        name = posixpath.normpath(alternative).lstrip("/")
        name = name if "/" in name else f"**/{name}"
        patterns += [base + name, name] if base else [name]
    return [pattern for pattern in patterns if ".." not in pattern.split("/")]


def _without_braces(glob: str) -> list[str]:
    """Return `a.ts` and `a.tsx` for `a.{ts,tsx}`, or a glob for anything if there are too many."""
    pending = [glob]
    globs = []
    for current in pending:
        if len(pending) > _MAX_ALTERNATIVES:
            return ["*"]
        if braces := re.search(r"\{([^{}]*)\}", current):
            before, after = current[: braces.start()], current[braces.end() :]
            pending += [before + choice.strip() + after for choice in braces[1].split(",")]
        else:
            globs.append(current)
    return globs


def _matches_any(patterns: list[str], paths: list[str]) -> bool:
    """Tell whether a pattern matches one of some paths in lower case. Brackets may be part of a name."""
    for pattern in patterns:
        literal = max(re.split(_WILDCARD, pattern.lower()), key=len)
        likely = [path for path in paths if literal in path]
        for spelling in {pattern, pattern.replace("[", "[[]")}:
            if any(map(Glob(spelling).matches, likely)):
                return True
    return False


def _last_removal(history: GitHistory, patterns: list[str]) -> str | None:
    """Return the commit that took the last matching file away, unless an untracked file matches."""
    if not patterns:
        return None
    run = history.repository.run
    names = [f":(glob){pattern}{inside}" for pattern in patterns for inside in ("", "/**")]
    options = ("-1", "--format=%H", "--no-renames", "--no-follow", "--no-patch", "--diff-filter=D")
    commit = run("log", *options, history.head, "--", *names)
    if not commit or run("ls-files", "--others", "--exclude=node_modules", "--", *names):
        return None
    return commit.decode().strip()


# Copies


def _find_copies_left_behind(listing: Listing, history: GitHistory) -> Iterator[Finding]:
    """Yield a finding for each of the root's instruction files that was once the same as another."""
    files = [file for file in listing.of_role("instructions") if file.name in SHARED_INSTRUCTION_FILES]
    orders = {file: _orders_in(read_head(file.path, MAX_FILE_BYTES)) for file in files}
    found: dict[str, Finding] = {}
    for first, second in combinations(files, 2):
        is_copy = _lives_on_in(orders[first], orders[second]) or _lives_on_in(orders[second], orders[first])
        if is_copy and (finding := _left_behind(history, first, second, orders)):
            found.setdefault(finding.path, finding)
    yield from found.values()


def _lives_on_in(old: set[bytes], new: set[bytes]) -> bool:
    """Tell whether a file has changed but kept half its lines, as a pointer or a new text has not."""
    return bool(old) and old != new and 2 * len(old & new) >= len(old)


def _orders_in(data: bytes) -> set[bytes]:
    """Return a file's lines, without our block and those that name a client, in which copies may differ."""
    lines = without_block(data.removeprefix(BOM_UTF8)).splitlines()
    return {
        b" ".join(line.split()) for line in lines if line.strip() and not re.search(_NAMES_A_CLIENT, line)
    }


def _left_behind(
    history: GitHistory, first: MemoryFile, second: MemoryFile, orders: dict[MemoryFile, set[bytes]]
) -> Finding | None:
    """Return a finding if two files were once the same, and only one has since been changed on its own."""
    shared, commits = _since_last_the_same(history, first, second)
    if shared is None:
        return None
    for file in (first, second):
        if _orders_in(history.repository.content(file.path, history.head) or b"") != orders[file]:
            commits[file].append("")  # It has been changed since the last commit.
    for behind, ahead in ((first, second), (second, first)):
        if set(commits[behind]) < set(commits[ahead]) and _lives_on_in(orders[behind], orders[ahead]):
            missed = next(commit for commit in commits[ahead] if commit not in commits[behind])
            lines = max(len(orders[ahead] - orders[behind]), len(orders[behind] - orders[ahead]))
            params: dict[str, str | int] = {"other": ahead.name, "lines": lines, "commit": missed[:SHORT_ID]}
            return Finding(behind.name, 0, "unloaded", "copy", params, key=key_of(behind.name, shared))
    return None


def _since_last_the_same(
    history: GitHistory, first: MemoryFile, second: MemoryFile
) -> tuple[str | None, dict[MemoryFile, list[str]]]:
    """Return the last blob that both files have had, if any, and the commits that changed each after it."""
    names = {history.repository.name(file.path): file for file in (first, second)}
    versions = [version for version in history.versions(list(names), None) if version.new]
    own = {file: [version for version in versions if version.path == name] for name, file in names.items()}
    blobs_of_first = {version.new for version in own[first]}
    shared = next((version.new for version in reversed(own[second]) if version.new in blobs_of_first), None)
    commits = {}
    for file, changes in own.items():
        later = takewhile(lambda change: change.new != shared, reversed(changes))
        commits[file] = [change.commit for change in later][::-1]
    return shared, commits
