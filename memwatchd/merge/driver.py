"""Run git's own merge on the three files that git hands over, and settle the conflicts that are certain.

The files are only read. The result goes in a fourth, and without one git merges the originals itself.
"""

import re
import sys
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error, describe
from memwatchd.base.language import translate
from memwatchd.base.messages import _
from memwatchd.base.programs import error_output, run_program
from memwatchd.memory.templates import is_unfilled
from memwatchd.merge.additions import join_additions
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.locate import find_root
from memwatchd.project.project import load_project
from memwatchd.project.settings import choose_language
from memwatchd.text.display import printable
from memwatchd.text.edits import is_terminated, line_end

# No failure of Python or of the shell ends with one of these, and nor does a program that does nothing.
CLEAN = 80
CONFLICTED = 81
RESULT_SUFFIX = ".merged"
_LEFT_TO_GIT = 1
_MAX_CONFLICT_STATUS = 127  # `git merge-file` exits with the number of conflicts, or above this on an error.

# Markers this long, with these labels, are in nobody's notes.
_OWN_MARKERS = ("--diff3", "--marker-size=61", "-L", "ours", "-L", "base", "-L", "theirs")
_CONFLICT = rb"(?ms)^<{61} ours\r?\n(.*?)^\|{61} base\r?\n(.*?)^={61}\r?\n(.*?)^>{61} theirs\r?\n"


class Versions(NamedTuple):
    """A file, or a part of one, in the order in which `git merge-file` takes them."""

    ours: bytes
    base: bytes
    theirs: bytes


class Merged(NamedTuple):
    """The result of a merge."""

    data: bytes
    is_clean: bool


def main(arguments: list[str]) -> int:
    """Merge one file, and return the exit status. Git runs this at the top of the working tree."""
    base, ours, theirs, size, name, base_label, our_label, their_label = arguments
    markers = [f"--marker-size={size}", "-L", our_label, "-L", base_label, "-L", their_label]
    try:
        file = _memory_file(Path.cwd().resolve() / name)
        if file is None or not file.policy.merged:
            return _LEFT_TO_GIT
        versions = Versions(*(Path(path).read_bytes() for path in (ours, base, theirs)))
        merged = merge(file, versions, markers)
        if merged is None:
            return _LEFT_TO_GIT
        Path(ours + RESULT_SUFFIX).write_bytes(merged.data)
    except Exception as error:  # noqa: BLE001 - Whatever went wrong, git can still merge.
        message = _(
            "memwatchd left {name} to git's own merge, after an error: {reason}",
            name=printable(name),
            reason=describe(error),
        )
        print(translate(message, choose_language(find_app_dirs(), Path.cwd())), file=sys.stderr)
        return _LEFT_TO_GIT
    return CLEAN if merged.is_clean else CONFLICTED


def merge(file: MemoryFile, versions: Versions, markers: Sequence[str] = ()) -> Merged | None:
    """Return the merged file, or None if we can do no better than git.

    `markers` are git's options for writing the conflicts that remain.
    """
    if any(b"\0" in data for data in versions):  # UTF-16, which git does not merge.
        return None
    gits = _merge_file(versions, markers)
    if gits.is_clean:
        return gits
    if file.policy.holds_state and is_unfilled(versions.base):  # Two first handoffs are two rival states.
        return None
    settled = _settle(_as_whole_lines(versions))
    if settled is None:
        return None
    bom = BOM_UTF8 if _is_kept(*(data.startswith(BOM_UTF8) for data in versions)) else b""
    if settled.ours != settled.theirs:
        rest = _merge_file(settled, markers)
        return None if rest.is_clean else Merged(bom + rest.data, is_clean=False)
    data = settled.ours
    if not _is_kept(*map(is_terminated, versions)):
        data = data.removesuffix(line_end(data))
    return Merged(bom + data, is_clean=True)


def _settle(versions: Versions) -> Versions | None:
    """Return the versions with all merged but the conflicts that need a person. None if all of them do."""
    first, *pieces = re.split(_CONFLICT, _merge_file(versions, _OWN_MARKERS).data)
    parts = [Versions(first, first, first)]
    left = 0
    for start in range(0, len(pieces), 4):
        ours, base, theirs, after = pieces[start : start + 4]
        before = parts[-1].base
        joined = None if base else join_additions(before, ours, theirs, after)
        if joined is None:
            parts.append(Versions(ours, base, theirs))
            left += 1
        else:
            parts.append(Versions(joined, joined, joined))
        parts.append(Versions(after, after, after))
    if left and left == len(pieces) // 4:
        return None
    return Versions(*map(b"".join, zip(*parts, strict=True)))


def _merge_file(versions: Versions, options: Sequence[str]) -> Merged:
    """Run `git merge-file`, which takes the style of a conflict from the repository's settings."""
    with TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in versions._fields]
        for path, data in zip(paths, versions, strict=True):
            path.write_bytes(data)
        done = run_program(["git", "merge-file", "--stdout", *options, *paths])
    if not 0 <= done.returncode <= _MAX_CONFLICT_STATUS:
        raise Error(error_output(done))
    return Merged(done.stdout, is_clean=done.returncode == 0)


def _as_whole_lines(versions: Versions) -> Versions:
    """Drop each BOM and end each last line. Otherwise adding a line at either end would change another."""
    texts = []
    for data in versions:
        text = data.removeprefix(BOM_UTF8)
        if not is_terminated(text):
            text += line_end(text if b"\n" in text else versions.ours + versions.theirs)
        texts.append(text)
    return Versions(*texts)


def _is_kept(ours: bool, base: bool, theirs: bool) -> bool:
    """Return whether the result has a trait, such as a BOM, given which of the versions have it."""
    return theirs if ours == base else ours


def _memory_file(path: Path) -> MemoryFile | None:
    dirs = find_app_dirs()
    if (root := find_root(dirs, path.parent)) is None:
        return None
    listing = Listing(load_project(dirs, root))
    return listing.files.get(path) or listing.would_be(path)
