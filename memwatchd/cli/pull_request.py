"""Serve `check` in a pull request: leave out what an earlier commit had too, and write annotations."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.errors import Error, SettingsError
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks import describe_at_place
from memwatchd.cli.check import PassResult, check_paths, run_pass
from memwatchd.cli.output import UsageError, say, translated
from memwatchd.cli.targets import Targets
from memwatchd.project.git import Repository
from memwatchd.project.locate import find_root, real_path
from memwatchd.project.project import Project
from memwatchd.store.database import Database, open_database
from memwatchd.text.display import printable

_CHECKOUT_SECONDS = 600
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


def check_pull_request(
    paths: tuple[Path, ...], since: str | None, *, annotate: bool, everywhere: bool, as_json: bool
) -> NoReturn:
    """Do what `check` does with `--since` or `--format github`."""
    work = check_paths if since is None else partial(_check_since, since)
    if not annotate:
        run_pass(work, paths, everywhere=everywhere, as_json=as_json)
    if everywhere or as_json:
        raise UsageError(_("--format github goes with neither --all nor --json."))
    dirs = find_app_dirs()
    db = open_database(dirs.state)
    project = _one_project(db, dirs, paths)
    findings = work(db, dirs, paths).findings
    for finding in findings:
        say(_annotation(project, finding))
    sys.exit(1 if findings else 0)


def _one_project(db: Database, dirs: AppDirs, paths: tuple[Path, ...]) -> Project:
    listing, *others = Targets(db, dirs, paths).listings.values()
    if others:
        raise UsageError(_("--since and --format github take the paths of one project at a time."))
    return listing.project


def _check_since(ref: str, db: Database, dirs: AppDirs, paths: tuple[Path, ...]) -> PassResult:
    """Check the files, and keep only the findings that are new since the current branch left `ref`."""
    project = _one_project(db, dirs, paths)
    earlier = _findings_at(dirs, project, ref, [real_path(path) for path in paths if path.is_file()])
    result = check_paths(db, dirs, paths)
    return result._replace(findings=_new_findings(project.root, result.findings, earlier))


def _findings_at(dirs: AppDirs, project: Project, ref: str, files: list[Path]) -> Counter[tuple[str, str]]:
    """Count an earlier commit's findings, in the project and in these files, by their `_identities`.

    It is checked out and checked in a temporary folder, so nothing of the person's changes.
    """
    repository = project.repository
    if repository is None:
        raise Error(_("--since needs a git repository, and {root} is not in one.", root=project.root))
    with _checked_out(repository, _fork_point(repository, ref)) as top:
        root = top / project.root.relative_to(repository.top)
        scratch = dirs._replace(state=top.with_name("state"))
        paths = [root / project.name(file) for file in files if file.is_relative_to(project.root)]
        paths = [path for path in paths if path.is_file()]
        if find_root(scratch, root) == root:
            paths.append(root)
        if not paths:
            return Counter()
        with closing(open_database(scratch.state)) as db:
            try:
                return Counter(_identities(root, check_paths(db, scratch, tuple(paths)).findings))
            except SettingsError:  # The change may be what mends them.
                return Counter()


def _new_findings(root: Path, findings: list[Finding], earlier: Counter[tuple[str, str]]) -> list[Finding]:
    """Return the findings that are not among the earlier ones, wherever their text has moved since."""
    unmatched = earlier.copy()
    candidates = []
    for finding, identity in zip(findings, _identities(root, findings), strict=True):
        if unmatched[identity]:
            unmatched[identity] -= 1
        elif not Path(finding.path).is_absolute():  # No commit holds a file outside the project.
            candidates.append((finding, identity[1]))
    gone_from_their_files = Counter(fault for _path, fault in unmatched.elements())
    new = []
    for finding, fault in candidates:
        if gone_from_their_files[fault]:
            gone_from_their_files[fault] -= 1
        else:
            new.append(finding)
    return new


def _annotation(project: Project, finding: Finding) -> str:
    """Return the workflow command with which GitHub shows a finding on its line."""
    top = project.repository.top if project.repository else project.root
    path = project.root / finding.path
    properties = {"file": path.relative_to(top).as_posix() if path.is_relative_to(top) else str(path)}
    if finding.line:
        properties["line"] = str(finding.line)
    properties["title"] = f"memwatchd: {finding.kind}"
    listed = ",".join(f"{name}={_as_property(value)}" for name, value in properties.items())
    message = describe_at_place(finding)  # The job's log shows only this.
    if finding.key:
        message = _("{finding} (id {id})", finding=message, id=finding.key)
    return f"::error {listed}::{_as_message(translated(message))}"


def _as_message(text: str) -> str:
    """Escape text for a workflow command. `printable` leaves no line end, after which another could begin."""
    return printable(text).replace("%", "%25")


def _as_property(text: str) -> str:
    return _as_message(text).replace(":", "%3A").replace(",", "%2C")


def _identities(root: Path, findings: list[Finding]) -> Iterator[tuple[str, str]]:
    """Yield each finding's file and what is at fault there: its id or, if it has none, its line."""

    @cache
    def lines_of(name: str) -> dict[int, bytes]:
        return dict(enumerate((root / name).read_bytes().split(b"\n"), 1))

    for finding in findings:
        line = b""
        if finding.line and not finding.key:
            line = lines_of(finding.path).get(finding.line, b"").strip()
        yield finding.path, f"{finding.kind} {finding.key or finding.code} {line!r}"


def _fork_point(repository: Repository, ref: str) -> str:
    """Return the newest commit that HEAD shares with `ref`, or `ref` itself if the history does not say."""
    commit = repository.commit_of(ref)
    if commit is None:
        message = _("{ref} is not a commit here. In a shallow clone, run `git fetch --unshallow` first.")
        raise Error(message.format(ref=ref))
    shared = repository.run("merge-base", commit, "HEAD")
    return shared.decode().strip() if shared else commit


@contextmanager
def _checked_out(repository: Repository, commit: str) -> Iterator[Path]:
    """Yield the top of a temporary repository that is at a commit, and borrows this one's history."""
    with TemporaryDirectory(prefix="memwatchd-", ignore_cleanup_errors=True) as folder:
        top = Path(folder).resolve() / "earlier"
        top.mkdir()
        copy = Repository(top, top / ".git", top / ".git")
        is_sha256 = len(commit) == 64
        copy.run("init", "--quiet", "--template=", *(["--object-format=sha256"] if is_sha256 else []))
        (copy.common / "objects/info/alternates").write_bytes(bytes(repository.common / "objects") + b"\n")
        if repository.is_shallow:
            shutil.copy(repository.common / "shallow", copy.common)
        refs = repository.run("for-each-ref", "--format=update %(refname) %(objectname)") or b""
        copy.run(*_NO_HOOKS, "update-ref", "--stdin", stdin=refs)
        copy.run(*_NO_HOOKS, "update-ref", "--no-deref", "HEAD", commit)
        no_downloads = ("-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=")
        checkout = (*_NO_HOOKS, *no_downloads, "read-tree", "--reset", "-u", commit)
        if copy.run(*checkout, timeout=_CHECKOUT_SECONDS) is None:
            raise Error(_("The files of commit {commit} could not be read.", commit=commit))
        yield top
