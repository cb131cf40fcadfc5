"""Replay the history of memory files, with git's merge and with ours: `merge.py GIT-DIR...`.

A replay takes three successive versions of a file. *Appends* puts two successive appends on two branches, and
compares the merge with the real later version, byte for byte. *Revert* merges the undoing of one commit with
the next commit.
"""

import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import islice, pairwise
from pathlib import Path

from memwatchd.merge.driver import Versions, merge
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project

NAMES = ("base", "ours", "theirs")
MAX_CASES_A_FILE, MAX_CASES_A_REPOSITORY = 5, 60


def git(repository, *arguments):
    return subprocess.run(["git", "--git-dir", repository, *arguments], capture_output=True).stdout


def git_merge(folder, versions):
    for name, data in zip(NAMES, versions, strict=True):
        (folder / name).write_bytes(data)
    command = ["git", "merge-file", "-p", "ours", "base", "theirs"]
    return subprocess.run(command, cwd=folder, capture_output=True)


def cases(repository, listing):
    """Three versions of a file in a row. The middle is the base, and the sides undo one commit and make
    the next, as `git revert` would merge them."""
    log = git(repository, "log", "-400", "--raw", "--no-abbrev", "--no-renames", "--format=", "--", "*.md")
    changes = defaultdict(list)
    for line in log.decode(errors="replace").splitlines():
        fields, _, name = line.partition("\t")
        if fields.endswith(" M"):
            changes[name].append(fields.split()[2:4])
    for name, blobs in changes.items():
        file = listing.would_be(listing.project.root / name)
        if file and file.policy.merged:
            for (base, ours), (theirs, middle) in pairwise(blobs[: MAX_CASES_A_FILE + 1]):
                versions = [git(repository, "cat-file", "blob", b) for b in (base, ours, theirs)]
                if base == middle and all(versions):
                    yield file, versions


def outcome(folder, file, versions, right=None):
    """What git and we make of it. Without a `right` result, git's clean one is taken as that."""
    base, ours, theirs = versions
    gits, merged = git_merge(folder, versions), merge(file, Versions(ours, base, theirs))
    ours = "clean" if merged and merged.is_clean else "conflict"
    right = right or (None if gits.returncode else gits.stdout)
    if ours == "clean" and right and merged.data != right:
        ours = "clean, other bytes"
    return "conflict" if gits.returncode else "clean", ours


def replay(folder, repositories):
    listing, outcomes = Listing(Project(folder)), Counter()
    for repository in repositories:
        for file, versions in islice(cases(repository, listing), MAX_CASES_A_REPOSITORY):
            outcomes["revert", *outcome(folder, file, versions)] += 1
            middle, last, first = versions
            if last.startswith(middle) and middle.startswith(first):  # As if on two branches.
                branches = (first, middle, first + last[len(middle) :])
                outcomes["appends", *outcome(folder, file, branches, right=last)] += 1
    for (kind, gits, ours), count in sorted(outcomes.items()):
        print(f"{kind:<8} git: {gits:<9} ours: {ours:<19} {count}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        replay(Path(scratch), sys.argv[1:])
