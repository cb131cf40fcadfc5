"""Tell the findings that a new commit has caused from those that were there already."""

from pathlib import Path

from memwatchd.base.findings import Finding, key_of
from memwatchd.checks.stale.cache import Cache, with_cache
from memwatchd.checks.stale.git_history import SHORT, GitHistory
from memwatchd.checks.stale.scan import Scan
from memwatchd.history import files
from memwatchd.history.database import Database, transaction
from memwatchd.project.project import Project


def take_news(db: Database, state: Path, project: Project, scan: Scan) -> list[Finding]:
    """The findings whose commit has landed since the last call. The first call has none.

    A name is news once for each note, however often its commit is amended, rebased or checked out.
    """
    head, findings = scan.head, scan.findings
    if head is None or project.repository is None:
        return []
    last = with_cache(state, project.root, lambda cache: _swap_head(cache, head))
    if last is None or last == head or not findings:
        return []
    commits = GitHistory(project.repository, head, float("inf")).commits_since(last)
    landed = {commit[:SHORT] for commit in commits}
    caused = [finding for finding in findings if finding.params.get("commit") in landed]
    root = project.main_or_self.root
    with transaction(db):
        subjects = {(finding.path, finding.quote) for finding in caused}
        fresh = {
            (path, name) for path, name in subjects if files.is_news(db, root / path, key_of("stale", name))
        }
    return [finding for finding in caused if (finding.path, finding.quote) in fresh]


def has_looked(state: Path, root: Path) -> bool:
    """Whether `take_news` has had its first call."""
    return with_cache(state, root, lambda cache: cache.get("head", "announced")) is not None


def _swap_head(cache: Cache, head: str) -> str | None:
    last: str | None = cache.get("head", "announced")
    cache.put("head", "announced", head)
    return last
