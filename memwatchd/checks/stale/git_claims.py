"""This module finds a note's claims that work is uncommitted, unpushed or unmerged, and has git test them.

A claim is reported only on proof. Where the work that it means may still be waiting, in the working tree,
a stash or another branch, nothing is said.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from memwatchd.base.findings import key_of
from memwatchd.checks.stale.cache import ScanCache
from memwatchd.checks.stale.git_history import GitHistory
from memwatchd.checks.stale.present import SENTENCE_END
from memwatchd.memory.document import Document
from memwatchd.text.markdown import Line

_VERB = r"(?:commit+ed|pushed|merged)"
_CHINESE_VERB = r"(?:提交|推送|合并|合併|合入|commit|push|merge)"
MENTIONS_GIT_STATE = (
    rf"(?i)(?:\bun-?|(?:\bnot|n['’]t) (?:yet |been ){{0,2}}){_VERB}(?:(?:,| or|/) ?{_VERB}|(?!))*+"
    r"|\b(?:awaiting|pending|ready to|waiting to be|needs? to be) (?:commit|push|merge)(?:t?ed|d)?\b"
    rf"|(?:未|待|还没有?|還沒有?) ?(?:git )?{_CHINESE_VERB}(?: ?[或、/和] ?{_CHINESE_VERB}|(?!))*+"
)
"""A pattern for words which may say that some work has not reached a commit, the remote or the main line."""

_STATES = {"committed": "commit|提交", "pushed": "push|推送", "merged": "merg|合"}
_SIGN_OF_A_STATE = "|".join(_STATES.values())  # It is much quicker to look for.
# The words must end their clause: "not pushed to the queue" and "未提交的表单" are not about git.
_ENDING = (
    r"(?i)(?: (?:yet|local(?:ly)?|upstream|in the working (?:tree|copy)|as of \S+"
    r"|(?:(?:in)?to|on) (?:the )?(?:git|github|origin\S*|remote|main|master|branch|`[^`]++`))"
    r"| ?[到至入] ?(?:远[程端]|主[干线]|主分支"
    r"|git|github|origin\S*|main|master|`[^`]++`)|(?!))*+"
    r"[*_ ]*+(?:$|[.,;()|+/&—–。，；、（）]|- |and\b)"
)
_THERE_IS_WORK = r"(?i)\b(?:has|have|there (?:is|are)|\d++) (?:\w++ )?$"
_WORK = r"(?i) (?:local )?(?:changes?|commits?|work|edits?|files?)\b"
# The sentence is a rule, a condition or a story, or says that nothing is waiting.
_NO_REPORT = (
    r"(?i)\b(?:if|when(?:ever)?|while|unless|whether|never|always|must|should|may|might|can|could|would|any"
    r"|was|were|had|nothing|none|no|do not|don't|ensure|check|verify|(?:git-?)?ignored?|untracked|stays?"
    r"|intentional\w*|deliberate\w*|on purpose|by design|local[- ]only|scratch|secrets?"
    r"|repo(?:sitory)?|upstream)\b"
    r"|\?|？|如果|若|是否|不要|不得|禁止|必须|避免|当时|此前|曾|[没沒]有[未待]|无[未待]|忽略|检查|仓库"
)
_OPENS_QUOTATION = r'(?:[^"“”「」`]|"[^"]*+"|`[^`]*+`|[“「][^”」]*+[”」]|(?!))*+["“「`]'
_BRANCH = (
    r"(?a)(?i:branch|分支)\W{0,4}`([\w./-]++)`|`([\w./-]++)` ?(?:branch|分支)"
    r"|(?<![\w./-])((?:feat|feature|fix|bugfix|hotfix|chore|refactor|release|claude|codex)/[\w./-]*\w)"
)
_PULL_REQUEST = r"(?a)\b(?:PR|MR|[Pp]ull request)s? ?[*\[]*+#?(\d++)"
_COMMIT = r"(?a)(?<![\w/-])(?=[a-f]*+\d)(?=\d*+[a-f])[0-9a-f]{7,40}(?![\w/-])"
_PATH = r"`([\w./-]*[./][\w./-]+)`"
_MERGE_SUBJECT = r"^Merge (?:(?:remote-tracking )?branch '(?:origin/)?NAME'|pull request .* [^/]+/NAME$)"
_MAIN_LINES = ("main", "master", "trunk")
_MOST_IN_A_NOTE = 40


class GitClaim(NamedTuple):
    """This is a line's claim that some work is not yet in a state, with what the sentence names."""

    line: int
    state: str
    """One of "committed", "pushed" and "merged"."""
    quote: str
    branches: list[str]
    requests: list[str]
    """The numbers of pull requests."""
    commits: list[str]
    paths: list[str]


def git_claims_in(lines: list[Line]) -> list[GitClaim]:
    """Return the claims that these lines make. A sentence may be wrapped over several."""
    claims: dict[tuple[int, str], GitClaim] = {}
    for index, line in enumerate(lines):
        if len(claims) >= _MOST_IN_A_NOTE:
            break
        if not re.search(_SIGN_OF_A_STATE, line.text.lower()):
            continue
        for match in islice(re.finditer(MENTIONS_GIT_STATE, line.text), _MOST_IN_A_NOTE):
            before = re.split(SENTENCE_END, _wrapped(lines, index, -1) + " " + line.text[: match.start()])[-1]
            after = re.split(SENTENCE_END, line.text[match.end() :] + " " + _wrapped(lines, index, 1))[0]
            if not _is_report(before, after):
                continue
            for state, word in _STATES.items():
                if re.search(word, match[0].lower()):
                    claims.setdefault((line.number, state), _claim(line, before + match[0] + after, state))
    return list(claims.values())


def _wrapped(lines: list[Line], index: int, step: int) -> str:
    """Return the line before or after this one, if the two are parts of one paragraph."""
    first, second = sorted((index, index + step))
    if first < 0 or second == len(lines) or lines[first].end != lines[second].start:
        return ""
    is_one_paragraph = lines[first].syntax in ("item", "text") and lines[second].syntax == "text"
    is_field = lines[second].text.lstrip().startswith("**")
    return lines[index + step].text.strip() if is_one_paragraph and not is_field else ""


def _is_report(before: str, after: str) -> bool:
    """Tell by the rest of their sentence whether words such as "not pushed" say how some work stands."""
    if re.match(_OPENS_QUOTATION, before) or re.search(_NO_REPORT, re.sub(r"`[^`]*+`", "", before + after)):
        return False
    if re.match(_ENDING, re.sub(r"[*_]{2}", "", after)):
        return True
    return bool(re.search(_THERE_IS_WORK, before) and re.match(_WORK, after))


def _claim(line: Line, sentence: str, state: str) -> GitClaim:
    """Return a claim with the names in its sentence or, if that has none, in its line."""
    has_names = re.search(_BRANCH, sentence) or re.search(_PULL_REQUEST, sentence)
    text = sentence if has_names else line.text
    named = [match[match.lastindex or 0] for match in re.finditer(_BRANCH, text)]
    branches = [name for name in named if name.removeprefix("origin/") not in _MAIN_LINES]
    paths = [path for path in re.findall(_PATH, sentence) if path not in named and "origin/" not in path]
    quote = sentence.strip().lstrip("-*+#> ")
    requests = re.findall(_PULL_REQUEST, text)
    return GitClaim(line.number, state, quote, branches, requests, re.findall(_COMMIT, text), paths)


class _Origin(NamedTuple):
    """This says when a line was written."""

    commit: str
    """The commit that added the line or, if none has, the head when its file was last saved."""
    saved: float | None = None
    """When its file was last saved, if the line is not committed."""

    @property
    def earlier(self) -> str:
        """Return git's name for the commits that were there before the line."""
        return f"{self.commit}^@" if self.saved is None else self.commit


class GitWitness:
    """This tests claims against one repository. Git is asked nothing until there is a claim."""

    def __init__(self, history: GitHistory, cache: ScanCache) -> None:
        self._history = history
        self._cache = cache
        self._subjects: dict[_Origin, list[tuple[str, str]]] = {}

    def disproved(self, document: Document, claims: list[GitClaim]) -> Iterator[tuple[GitClaim, str]]:
        """Yield the first untrue claim of each line, with the commit that shows it."""
        if not claims:
            return
        origins = self._origins(document, sorted({claim.line for claim in claims}))
        settled = set()
        for claim in claims:
            origin = origins.get(claim.line)
            if origin and claim.line not in settled and (commit := self._proof(claim, origin)):
                settled.add(claim.line)
                yield claim, commit

    def _origins(self, document: Document, numbers: list[int]) -> dict[int, _Origin]:
        """Return when each of these lines was written."""
        history = self._history
        path = document.file.path
        commits: list[tuple[int, str]] = []
        if path.is_relative_to(history.repository.top):
            name = history.repository.name(path)
            question = ("blame", name, history.head_tree.blobs.get(name, ""), key_of(document.data))
            commits = self._cache.answer(question, lambda: history.blame(name, document.data, numbers))
        origins = {number: _Origin(commit) for number, commit in commits}
        if len(origins) < len(numbers) and (head := history.head_at(document.modified)):
            return dict.fromkeys(numbers, _Origin(head, document.modified)) | origins
        return origins

    def _proof(self, claim: GitClaim, origin: _Origin) -> str | None:
        """Return the commit that disproves a claim. It is kept: later work does not revive the claim."""
        name = repr((claim[1:], origin.earlier))
        commit: str | None = self._cache.get("answer", name)
        if commit:
            return commit
        test = {"committed": self._committed, "pushed": self._pushed, "merged": self._merged}[claim.state]
        commit = test(claim, origin)
        if commit:
            self._cache.put("answer", name, commit)
        return commit

    def _committed(self, claim: GitClaim, origin: _Origin) -> str | None:
        """Return a commit that has the work, if all that the claim names has been committed since."""
        history = self._history
        if self._has_loose_work or not all(map(self._is_here, claim.branches)):
            return None
        changes = {history.first_change(origin.earlier, path) for path in claim.paths}
        changes = changes or {history.first_change(origin.earlier, None)}
        if None in changes:
            return None
        if changes == {origin.commit}:
            return origin.commit
        # Later commits may be of other work. Only the clone that had the work can show that none is left.
        is_written_here = origin.saved is not None or history.was_made_here(origin.commit)
        return history.head if claim.paths or is_written_here else None

    def _pushed(self, claim: GitClaim, origin: _Origin) -> str | None:
        """Return a commit that the remote has, if it also has all that the claim can mean."""
        history = self._history
        if not any(ref.startswith("refs/remotes/") for ref in self._refs) or self._has_loose_work:
            return None
        meant = [self._tip(branch) or self._merge_of(branch, origin) for branch in claim.branches]
        meant += [history.commit_named(name) for name in claim.commits]
        meant.append(origin.commit)
        commits = [commit for commit in meant if commit]
        if len(commits) < len(meant) or history.has_unpushed(commits, origin.commit):
            return None
        if origin.saved is None or claim.branches or claim.commits:
            return commits[0]
        # The note may be newer than every commit, and then it tells of work that git has never seen.
        return origin.commit if history.was_pushed_since(origin.saved) else None

    def _merged(self, claim: GitClaim, origin: _Origin) -> str | None:
        """Return the commit by which the work reached the main line."""
        if self._main is None:
            return None
        merges = [self._merge_of_request(number, origin) for number in claim.requests]
        if not merges:
            merges = [self._merge_of(branch, origin) for branch in claim.branches]
        return merges[0] if merges and all(merges) else None

    def _merge_of_request(self, number: str, origin: _Origin) -> str | None:
        subject = rf"^Merge pull request #{number} |\(#{number}\)$"
        return next((commit for commit, text in self._landed(origin) if re.search(subject, text)), None)

    def _merge_of(self, branch: str, origin: _Origin) -> str | None:
        """Return the commit that has brought a branch into the main line since the line was written."""
        main = self._main
        tip = self._tip(branch)
        if main is None or (tip and not self._history.is_ancestor(tip, main)):
            return None
        subject = _MERGE_SUBJECT.replace("NAME", re.escape(branch))
        forwards = self._history.fast_forwards(branch)
        for commit, text in self._landed(origin):
            if commit in forwards or re.search(subject, text):
                return commit
        # A note that is not committed may have been written on the branch, after its last commit.
        if origin.commit in forwards and self._history.is_ancestor(origin.commit, main):
            return origin.commit
        return None

    def _landed(self, origin: _Origin) -> list[tuple[str, str]]:
        """Return the commits that the main line has gained since a line was written, with their subjects."""
        if self._main and origin not in self._subjects:
            self._subjects[origin] = self._history.subjects(origin.earlier, self._main)
        return self._subjects.get(origin, [])

    def _is_here(self, branch: str) -> bool:
        """Tell whether a branch is gone, or has nothing that the head lacks."""
        tip = self._tip(branch)
        return tip is None or self._history.follows(tip)

    def _tip(self, branch: str) -> str | None:
        return self._first_ref([f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"])

    @cached_property
    def _refs(self) -> dict[str, str]:
        return self._history.refs()

    @cached_property
    def _main(self) -> str | None:
        """The newest commit of the main line, which may be ahead on the remote or here."""
        local = self._first_ref(f"refs/heads/{name}" for name in _MAIN_LINES)
        remote = self._first_ref(f"refs/remotes/origin/{name}" for name in ("HEAD", *_MAIN_LINES))
        if local and remote and not self._history.is_ancestor(local, remote):
            return local
        return remote or local

    def _first_ref(self, names: Iterable[str]) -> str | None:
        return next((self._refs[name] for name in names if name in self._refs), None)

    @cached_property
    def _has_loose_work(self) -> bool:
        """Whether a stash or any working tree holds changes to more than Markdown and agents' settings."""
        return "refs/stash" in self._refs or self._history.has_uncommitted_work()
