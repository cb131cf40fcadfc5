"""Read what a repository can say for or against a claim: its commits, branches, files and manifests."""

import re
import time
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from memwatchd.project.folders import read_head
from memwatchd.project.project import Project
from memwatchd.text.dates import day_of

_MAX_COMMITS = 1500
_MAX_MANIFESTS = 12
_MAX_MANIFEST_COMMITS = 200
_MANIFEST_BYTES = 100_000
_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "Cargo.toml", "go.mod", "pubspec.yaml")
# As in `"next": "^16.1"`, `django>=5.1`, `serde = { version = "1.0" }` and `github.com/a/gin v1.9`.
_DEPENDENCY = (
    r"(?m)^[ \t\"']*+([@\w./-]++)(?:\[[\w,]*+\])?[ :=<>~^\"']++"
    r"(?:\{ *version *= *\"|v)?(\d++(?:\.\d++|(?!))++)"
)
_LOG = ("log", "--no-merges", "--no-renames", "--root", "--encoding=UTF-8", "--name-status", "-z")


class LoggedCommit(NamedTuple):
    """Holds a commit, with what it did to each path: A for added, D for deleted, or M."""

    id: str
    time: int
    subject: str
    changes: dict[str, str]

    @property
    def day(self) -> str:
        return day_of(self.time)


class RepositoryFacts:
    """Asks git each question once. Paths are from the project's root. Without git, nothing is known.

    Raises `GitFailed`, since a judge must not take missing evidence for none.
    """

    def __init__(self, project: Project) -> None:
        self._root = project.root
        self._repository = project.repository
        self._prefix = ""
        if project.repository and project.root != project.repository.top:
            self._prefix = project.repository.name(project.root) + "/"

    @cached_property
    def commits(self) -> list[LoggedCommit]:
        """The project's latest commits, newest first."""
        return self.log(f"-{_MAX_COMMITS}")

    def log(self, *revisions: str) -> list[LoggedCommit]:
        """Return the commits of the project that these arguments of `git log` select."""
        scope = [f":(literal){self._prefix}"] if self._prefix else []
        output = self._git(*_LOG, "--format=%x01%H %at %s", *revisions, "--", *scope)
        commits = []
        for record in output.split("\x01"):
            header, *fields = record.split("\0")
            if match := re.fullmatch(r"(\w{40,}) (\d+) (.*)", header, re.DOTALL):
                pairs = zip(fields[::2], fields[1::2], strict=False)
                changes = {path.removeprefix(self._prefix): status.strip() for status, path in pairs}
                commits.append(
                    LoggedCommit(match[1], min(int(match[2]), int(time.time())), match[3], changes)
                )
        return commits

    @cached_property
    def unpushed(self) -> set[str] | None:
        """The ids of the commits that no remote is known to have, or None if no remote branch is known."""
        if not self._git("for-each-ref", "--count=1", "refs/remotes"):
            return None
        return set(self._git("rev-list", f"-{_MAX_COMMITS}", "HEAD", "--not", "--remotes", "--").split())

    @cached_property
    def branch(self) -> str:
        """The name of the branch that is checked out."""
        return self._git("symbolic-ref", "--quiet", "--short", "HEAD").strip() or "HEAD"

    @cached_property
    def unmerged_branches(self) -> list[str]:
        """The branches, here or on a remote, that have commits which HEAD lacks."""
        options = ("--no-merged=HEAD", "--format=%(refname:short)", "refs/heads", "refs/remotes")
        return self._git("for-each-ref", *options).split() if self.commits else []

    @cached_property
    def latest_tags(self) -> list[str]:
        """The three newest tags."""
        options = ("--count=3", "--sort=-creatordate", "--format=%(refname:short)", "refs/tags")
        return self._git("for-each-ref", *options).split()

    @cached_property
    def paths_by_name(self) -> dict[str, list[str]]:
        """The files and folders that git tracks, by the last part of their path."""
        paths = set()
        for name in self._git("ls-files", "-z", "--", f":(literal){self._prefix or '.'}").split("\0"):
            path = name.removeprefix(self._prefix)
            while path and path not in paths:
                paths.add(path)
                path = path.rpartition("/")[0]
        by_name = defaultdict(list)
        for path in sorted(paths):
            by_name[path.rpartition("/")[2]].append(path)
        return dict(by_name)

    @cached_property
    def changes_by_name(self) -> dict[str, list[tuple[str, LoggedCommit]]]:
        """Each path that a commit added or deleted, with that commit, by its file name and newest first."""
        by_name = defaultdict(list)
        for commit in self.commits:
            for path, status in commit.changes.items():
                if status in ("A", "D"):
                    by_name[path.rpartition("/")[2]].append((path, commit))
        return dict(by_name)

    @cached_property
    def versions(self) -> dict[str, list[tuple[str, str]]]:
        """Each manifest that has a dependency, and the version there, by the dependency's lower-case name."""
        versions = defaultdict(list)
        for path in self._manifests:
            for name, version in re.findall(_DEPENDENCY, self.read(path, _MANIFEST_BYTES)):
                versions[name.lower()].append((path, version))
        return dict(versions)

    @cached_property
    def dropped_dependencies(self) -> dict[str, LoggedCommit]:
        """The commit that removed each dependency which no manifest has now, by its lower-case name."""
        paths = [f":(literal){self._prefix}{path}" for path in self._manifests]
        options = (f"-{_MAX_MANIFEST_COMMITS}", "--format=%x01%H", "-U0", "--no-ext-diff", "--no-textconv")
        commits = {commit.id: commit for commit in self.commits}
        present = " ".join(self.read(path, _MANIFEST_BYTES) for path in self._manifests).lower()
        dropped: dict[str, LoggedCommit] = {}
        for record in self._git("log", "--no-color", *options, "--", *paths).split("\x01"):
            commit = commits.get(record.partition("\n")[0])
            removed = "\n".join(re.findall(r"(?m)^-(.*)", record)).lower()
            for name, _version in re.findall(_DEPENDENCY, removed):
                if commit and name not in present:
                    dropped.setdefault(name, commit)
        return dropped

    @cached_property
    def _manifests(self) -> list[str]:
        """The manifests at the root, whether or not they exist, and the tracked ones nearest to it."""
        tracked = [path for name in _MANIFESTS for path in self.paths_by_name.get(name, [])]
        paths = sorted({*_MANIFESTS, *tracked}, key=lambda path: (path.count("/"), path))
        return paths[: len(_MANIFESTS) + _MAX_MANIFESTS]

    def read(self, name: str, size: int) -> str:
        """Return the start of a file of the project, or nothing if it is missing or behind a link."""
        path = self._root / name
        return read_head(path, size).decode(errors="replace") if path.resolve() == path else ""

    def _git(self, *arguments: str) -> str:
        output = self._repository.run(*arguments) if self._repository else None
        return (output or b"").decode(errors="replace")
