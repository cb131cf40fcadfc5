"""Find what has happened since a claim was written. Evidence is laid before the judge, and proves nothing."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from memwatchd.base.findings import key_of
from memwatchd.notes.ages import Age
from memwatchd.notes.tidy.claims import Claim
from memwatchd.notes.tidy.keywords import KeywordIndex, keywords_in
from memwatchd.notes.tidy.repository import LoggedCommit, RepositoryFacts
from memwatchd.notes.tidy.wording import Wording
from memwatchd.text.display import excerpt
from memwatchd.text.formatting import plural

_MIN_LIKENESS = 0.33
_RARE = 0.55
_FEW_COMMITS = 8
_MATCHES_KEPT = 4
_QUOTED_CHARACTERS = 90
_SUBJECT_CHARACTERS = 72
_MAX_NAMES = 12
_PATHS_A_COMMIT = 8
_FILE = r"(?a)(?<![\w./:~$*<>{}-])(?:[\w.@-]++/|(?!))*+[\w-][\w.-]*\.[A-Za-z]\w{0,5}(?![\w/(*])"
_NAME = r"`[^`]++`|\b[A-Z][A-Za-z-]++"
_PACKAGE = r"[@\w][\w./-]*+"
_COMMIT_ID = r"(?a)\b(?=[a-f]*\d)[0-9a-f]{7,40}\b"
_VERSION = (
    r"(?ai)(?<![\w./-])(@?[a-z][\w./-]*+)[*`| (:@]{1,6}+[v^~]?(\d++(?:\.\d++|(?!))*+)"
    r"(?![\w%/-]| [个项条]| [a-z]+s\b)"  # "Vitest 17 files" is a count.
)
_REVERSAL = re.compile(
    r"(?i)\b(?:remov|delet|retir|replac|migrat|deprecat|abandon|revert|renam|disabl|supersed|decommission)"
    r"|\b(?:drop(?:s|ped)?|no longer|instead of|switch(?:ed)? (?:to|from)|moved? (?:to|off)|archived?)\b"
    r"|删除|移除|废弃|弃用|改为|改用|替换|迁移|不再|放弃|停用|更正|回滚|下线"
)
_COMPLETION = re.compile(
    r"(?i)\b(?:done|completed?|finished|shipped|implemented|fixed|built|resolved|merged)\b|\[x\]|✅|完成|已"
)


class Evidence(NamedTuple):
    """Holds one later fact that bears on a claim."""

    text: str
    strength: float
    """From 0 to 1."""
    key: str
    """It stays the same for as long as the fact does, wherever its line moves."""


class WeighedNote(NamedTuple):
    """Holds an entry of the memory, which may be in doubt itself or be evidence about another."""

    claim: Claim
    wording: Wording
    age: Age
    warnings: list[str]
    """What the briefing, or the last scan for stale notes, has against it."""
    is_record: bool
    """It tells of a day gone by or of finished work, so it is only evidence."""
    reach: float
    """How surely an agent reads it, from 0 to about 1."""


class Witness:
    """Answers for a project's notes and its repository."""

    def __init__(self, facts: RepositoryFacts, notes: list[WeighedNote], memory_names: set[str]) -> None:
        self._facts = facts
        self._notes = notes
        self._memory_names = memory_names

    def evidence_about(self, note: WeighedNote) -> list[Evidence]:
        """Return all the evidence that was found, the strongest first."""
        text = note.claim.text
        keywords = keywords_in(text)
        found = [
            *(_fact(warning, 0.7) for warning in note.warnings),
            *(self._in_git(note) if note.wording.is_about_git and not note.warnings else ()),
            *self._about_files(note),
            *self._in_manifests(note),
            *islice(self._later_commits(note, keywords), _MATCHES_KEPT),
            *islice(self._removals(note), _MATCHES_KEPT),
            *islice(self._later_notes(note, keywords), _MATCHES_KEPT),
        ]
        found.sort(key=lambda each: -each.strength)
        unique: dict[str, Evidence] = {}
        for each in found:
            unique.setdefault(each.key, each)
        return list(unique.values())

    def _in_git(self, note: WeighedNote) -> Iterator[Evidence]:
        """Yield where the commits and branches that a claim names are now, and the commit that wrote it."""
        facts = self._facts
        text = note.claim.text
        for branch in facts.unmerged_branches:
            if "/" in branch and branch.removeprefix("origin/") in text:
                yield _fact(f"branch {branch} is not merged into {facts.branch}", 0.9)
        for name in re.findall(_COMMIT_ID, text)[:2]:
            if commit := next((each for each in facts.commits if each.id.startswith(name)), None):
                yield _fact(f"{commit.id[:7]} is {self._whereabouts(commit)}", 0.8)
        for commit in self._commits_by_time.get(int(note.age.written), []):
            if note.claim.path in commit.changes:
                others = len(commit.changes.keys() - self._memory_names)
                company = plural(others, "other file") if others else "notes only"
                yield _fact(f"committed in {commit.id[:7]} with {company}; {self._whereabouts(commit)}", 0.7)

    def _whereabouts(self, commit: LoggedCommit) -> str:
        place = f"on {self._facts.branch}"
        if self._facts.unpushed is None:
            return place
        return f"{place}, not pushed" if commit.id in self._facts.unpushed else f"{place} and pushed"

    def _about_files(self, note: WeighedNote) -> Iterator[Evidence]:
        """Yield each file that a claim names, and that has since been added, moved or deleted."""
        for written in list(dict.fromkeys(re.findall(_FILE, note.claim.text)))[:_MAX_NAMES]:
            name = written.rpartition("/")[2]
            if any(name in warning for warning in note.warnings):
                continue
            ending = "/" + written.lstrip("./")
            present = self._facts.paths_by_name.get(name, [])
            changes = [
                (path, commit)
                for path, commit in self._facts.changes_by_name.get(name, [])
                if ending.removeprefix("/") in path and commit.time > note.age.written
            ]
            if not changes:
                continue
            path, commit = changes[0]
            when = f"{commit.day} in {commit.id[:7]}"
            if any(f"/{each}".endswith(ending) for each in present):
                if len(present) == len(changes) == 1:
                    yield _fact(f"{path} exists, added {when}", 0.6 if note.wording.is_open else 0.2)
            elif present:
                yield _fact(f"{path} is gone since {when}; there is {present[0]}", 0.3)
            else:
                yield _fact(f"{path} was deleted {when}", 0.6)

    def _in_manifests(self, note: WeighedNote) -> Iterator[Evidence]:
        """Yield each dependency that a claim names, and that the manifests have lost or have another of."""
        text = note.claim.text
        dropped = self._facts.dropped_dependencies
        for name in sorted(dropped.keys() & re.findall(_PACKAGE, " ".join(re.findall(_NAME, text)).lower())):
            if dropped[name].time > note.age.written:
                yield _fact(
                    f"the dependency {name} was removed {dropped[name].day} in {dropped[name].id[:7]}", 0.8
                )
        for written, version in re.findall(_VERSION, text):
            name = written.lower()
            listed = self._facts.versions.get(name) or self._facts.versions.get(name.removesuffix(".js"))
            if (
                listed
                and name != "version"
                and not any(f"{had}.".startswith(f"{version}.") for _, had in listed)
            ):
                yield _fact(f"{listed[0][0]} has {written} {listed[0][1]}", 1)

    def _later_commits(self, note: WeighedNote, keywords: frozenset[str]) -> Iterator[Evidence]:
        for likeness, position in self._commit_index.matches(keywords):
            commit = self._facts.commits[position]
            if likeness < _MIN_LIKENESS:
                return
            if commit.time > note.age.written and (note.wording.is_open or _reverses(commit.subject, note)):
                yield _cited(commit, likeness)

    def _removals(self, note: WeighedNote) -> Iterator[Evidence]:
        """Yield each later commit that says it removes or replaces something that the claim names."""
        titles = [section.name for section in note.claim.sections[-1:]]
        names = keywords_in(" ".join(re.findall(_NAME, " ".join([*titles, note.claim.text]))))
        for name in sorted(names & self._removed_names.keys()):
            if (
                self._note_index.rarity(name) > _RARE
                and len(self._commit_index.holders(name)) <= _FEW_COMMITS
            ):
                commit = self._removed_names[name]
                if commit.time > note.age.written:
                    yield _cited(commit, 0.65)

    def _later_notes(self, note: WeighedNote, keywords: frozenset[str]) -> Iterator[Evidence]:
        for likeness, position in self._note_index.matches(keywords):
            other = self._notes[position]
            if likeness < _MIN_LIKENESS:
                return
            is_copy = other.wording.is_open and note.wording.is_open  # It is no more done there than here.
            if not _is_later(other, note) or is_copy or other.claim.text == note.claim.text:
                continue
            number, words = _closest_passage(other.claim, keywords)
            is_done = other.wording.is_finished or _COMPLETION.search(words)
            text = f"{other.claim.path}:{number} {other.age.day}: {words}"
            if _reverses(words, note) or (is_done and note.wording.is_open):
                yield Evidence(text, likeness, key_of(words))
            elif is_done and note.wording.is_current:
                yield Evidence(text, likeness / 2, key_of(words))

    @cached_property
    def _removed_names(self) -> dict[str, LoggedCommit]:
        """The newest commit that has each keyword just after a word such as "remove"."""
        removed: dict[str, LoggedCommit] = {}
        for commit in self._facts.commits:
            for match in _REVERSAL.finditer(commit.subject):
                following = re.match(r"[a-z]*+(.{0,30}\w*)", commit.subject[match.end() :])
                assert following
                for keyword in keywords_in(re.split(r"[,;，；]| (?:with|to|from|in|for) ", following[1])[0]):
                    removed.setdefault(keyword, commit)
        return removed

    @cached_property
    def _commits_by_time(self) -> dict[int, list[LoggedCommit]]:
        by_time: dict[int, list[LoggedCommit]] = {}
        for commit in self._facts.commits:
            by_time.setdefault(commit.time, []).append(commit)
        return by_time

    @cached_property
    def _commit_index(self) -> KeywordIndex:
        return KeywordIndex([keywords_of_commit(commit) for commit in self._facts.commits])

    @cached_property
    def _note_index(self) -> KeywordIndex:
        return KeywordIndex([keywords_in(note.claim.text) for note in self._notes])


def keywords_of_commit(commit: LoggedCommit) -> frozenset[str]:
    """Return the keywords of a commit's subject, and of the names of the files that it added or deleted."""
    paths = [path for path, status in commit.changes.items() if status != "M"][:_PATHS_A_COMMIT]
    names = [path.rpartition("/")[2].partition(".")[0] for path in paths]
    return keywords_in(" ".join([commit.subject, *names]))


def _is_later(other: WeighedNote, note: WeighedNote) -> bool:
    """Return whether one note was written after another. A day's record is often the source of the other."""
    is_record = other.claim.document.file.policy.holds_days and other.claim.path != note.claim.path
    return other.age.day > note.age.day if is_record else other.age.written > note.age.written


def _reverses(words: str, note: WeighedNote) -> bool:
    """Return whether some words tell of a removal or a change that the note does not tell of itself."""
    text = note.claim.text.lower()
    return any(match[0].lower() not in text for match in _REVERSAL.finditer(words))


def _cited(commit: LoggedCommit, strength: float) -> Evidence:
    text = f"commit {commit.id[:7]} {commit.day}: {excerpt(commit.subject, _SUBJECT_CHARACTERS)}"
    return Evidence(text, strength, commit.id[:12])


def _fact(text: str, strength: float) -> Evidence:
    return Evidence(text, strength, key_of(text))


def _closest_passage(claim: Claim, keywords: frozenset[str]) -> tuple[int, str]:
    """Return the sentence of a claim that has most of the keywords, after the number of its line."""
    sentences = [
        (line.number, sentence)
        for line in claim.lines[:40]
        for sentence in re.split(r"(?<=[a-z)][.;]) |(?<=[。；])", line.text)
    ]
    number, best = max(sentences, key=lambda pair: len(keywords & keywords_in(pair[1])))
    return number, excerpt(" ".join(best.replace("**", "").lstrip("-*# \t").split()), _QUOTED_CHARACTERS)
