"""Make a project's rulebook from its memory. Only the files that have changed are read again."""

import re
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs
from memwatchd.base.errors import Busy, Error, Refused
from memwatchd.checks import lines_for_agent
from memwatchd.hooks.call import read_records
from memwatchd.hooks.gate import Gate
from memwatchd.hooks.rulebook import (
    CompiledFile,
    CompiledRule,
    Rulebook,
    SourceState,
    is_unchanged,
    names_in,
    read_saved,
    save,
    stops_file,
)
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, newest_first
from memwatchd.memory.recommended import lines_of_lesson, recommended_commands
from memwatchd.memory.rules import (
    LABELS,
    MAX_FILE_BYTES,
    Rule,
    files_that_can_hold_rules,
    is_current,
    may_hold_rules,
    read_rules,
    words_of_command,
)
from memwatchd.memory.selection import main_file
from memwatchd.project.folders import signature, stable_signature
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.locate import main_twin
from memwatchd.project.names import MARKDOWN_SUFFIXES, PROJECT_FILE, is_audit_log
from memwatchd.project.project import Project, load_project
from memwatchd.project.roles import ROLES
from memwatchd.store.database import open_database
from memwatchd.store.files import read
from memwatchd.store.secrets import Learnt, learn_secrets
from memwatchd.text.command_pattern import key_of_rule, remedies_named
from memwatchd.text.display import excerpt, printable, without_controls
from memwatchd.text.markdown import Line
from memwatchd.text.shell import Command

_RULE_CHARACTERS = 4500  # All that `remember` can store.
_LESSON_CHARACTERS = 1200
_HISTORY_SECONDS = 0.2
_CODE_OR_WORD = r"`([^`\s]{1,200}+)`|(?<![A-Za-z0-9_./\\-])([A-Za-z0-9_./\\-]{3,200}+)"
_LIKE_A_FILE_NAME = r"[./\\][A-Za-z]|[a-z]file\.?$"
_DOT_FOLDER_OR_LINE_NUMBER = r"^\./|:[\d:-]+$"
_NOT_LITERAL_IN_GLOB = r"\[[^/]*\]|[*?/\\~]|^\.(?=[/\\]|$)"


class RuleStatus(NamedTuple):
    """This says of a rule that holds where it is written, and how many calls it has stopped."""

    kind: str
    text: str
    place: str
    entry: str
    stopped: int


def current_rulebook(dirs: AppDirs, root: Path) -> Rulebook:
    """Return a project's rulebook as its memory stands now, and save it. Raises `SettingsError`."""
    saved = read_saved(dirs, root)
    if saved and saved.is_current():
        return saved
    book = _compile(dirs, root, saved)
    save(dirs, root, book)
    _stops_files(dirs, book)  # The first compilation after an upgrade takes the counts to safety.
    return book


def rule_statuses(dirs: AppDirs, project: Project) -> list[RuleStatus]:
    """Return a project's rules from the rulebook that the hook uses, so that the two cannot disagree."""
    book = current_rulebook(dirs, project.root)
    stops = _count_stops(dirs, book)
    statuses = []
    for kind in LABELS:
        for _file, rule in book.rules(kind):
            stopped = stops.pop((kind, rule["text"]), 0)  # A denial names the first entry that has the rule.
            statuses.append(RuleStatus(kind, rule["text"], rule["place"], rule["entry"], stopped))
    return statuses


def _count_stops(dirs: AppDirs, book: Rulebook) -> Counter[tuple[str, str]]:
    """Return how many calls each rule has denied, by the rule's kind and text."""
    records = []
    for path in _stops_files(dirs, book):
        with suppress(OSError):
            records += read_records(path)
    return Counter((record["kind"], record["text"]) for record in records)


def _stops_files(dirs: AppDirs, book: Rulebook) -> list[Path]:
    """Return the files that hold a project's counts, after moving those of 0.2.0 out of the cache.

    They keep a file of their own, so that one rename is all it takes, whatever runs at the same time.
    """
    current = stops_file(dirs, book)
    in_cache = dirs.cache_file(book.roots[-1], "stops")
    moved = current.with_suffix(".0.jsonl")
    if in_cache.exists() and not moved.exists():
        with suppress(OSError):
            moved.parent.mkdir(mode=FOLDER_MODE, exist_ok=True)
            in_cache.rename(moved)
    return [in_cache, moved, current]


def _compile(dirs: AppDirs, root: Path, earlier: Rulebook | None) -> Rulebook:
    # The state of each source is taken before it is read, so that no change can slip in between.
    roots = list(dict.fromkeys([root, main_twin(root)]))
    settings_files = [dirs.settings_file, dirs.client_memory_file, *(top / PROJECT_FILE for top in roots)]
    sources = {str(path): _state_of_file(path) for path in settings_files}
    project = load_project(dirs, root)
    listing = Listing(project.memory_owner)
    sources |= _sources_of_listing(listing, root)
    for file in listing.files.values():
        if not is_audit_log(file.path.name):  # Even a file without rules may gain a secret.
            sources[str(file.path)] = _state_of_file(file.path)
    secrets = _learn_secrets(dirs, listing)
    files = {}
    for file in files_that_can_hold_rules(listing):
        path = str(file.path)
        if not project.settings.rules:
            continue
        try:
            files[path] = _compile_file(listing.project, file, secrets.digest, earlier)
        except (Busy, OSError):
            files[path] = CompiledFile(options="", rules=[], mentions={}, entries={})
            sources[path] = SourceState(signature=[], names=None)  # So the next call tries again.
    gate = _compile_gate(listing, secrets) if project.settings.gate else None
    memory = list(listing.files)
    if project.root != listing.project.root:
        memory += Listing(project).files
    return Rulebook(list(map(str, roots)), sources, files, gate, list(map(str, memory)), secrets.has_any)


def _learn_secrets(dirs: AppDirs, listing: Listing) -> Learnt:
    """Have the project's secrets masked in what is compiled, and return what is known of them."""
    try:
        db = open_database(dirs.state, timeout=_HISTORY_SECONDS)
    except (Error, OSError, sqlite3.Error):
        return learn_secrets(None, listing)
    with closing(db):
        return learn_secrets(db, listing)


def _state_of_file(path: Path) -> SourceState:
    return SourceState(signature=stable_signature(signature(path)), names=None)


def _sources_of_listing(listing: Listing, root: Path) -> dict[str, SourceState]:
    """Return the state of whatever could change the list of memory files, or their roles."""
    folders = listing.layout.folders
    folders.entries(root)  # A worktree can gain memory of its own.
    sources = {}
    for path, seen in list(folders.seen.items()):
        names = names_in(folders.entries(path)) if path.is_dir() else None
        sources[str(path)] = SourceState(signature=stable_signature(seen), names=names)
    return sources


def _compile_gate(listing: Listing, secrets: Learnt) -> Gate:
    """Require at most one file of each gated role to be read, and let the memory always be edited."""
    required = {}
    for role, policy in ROLES.items():
        file = main_file(listing, role) if policy.gated else None
        # Only the reads of Markdown files are recorded.
        if file and file.path.suffix.lower() in MARKDOWN_SUFFIXES:
            required[str(file.path)] = file.policy.holds_days
    folders = listing.walked | ({listing.layout.home} - {listing.project.root})
    is_memory = {str(folder): True for folder in folders}
    for path, file in listing.files.items():
        if file.policy.holds_instructions:
            is_memory[str(path)] = False
        elif path.parent not in folders:
            is_memory[str(path)] = True
    return Gate(required=required, is_memory=is_memory, has_secrets=secrets.has_any)


def _compile_file(project: Project, file: MemoryFile, secrets: str, earlier: Rulebook | None) -> CompiledFile:
    """Return a file's rules and the file names in its lessons, reusing what is known if it is unchanged."""
    path = str(file.path)
    options = f"{file.name} {file.role} {project.settings.markers} {project.settings.codepages} {secrets}"
    if earlier and path in earlier.files:
        known = earlier.files[path]
        if known["options"] == options and is_unchanged(path, earlier.sources[path]):
            return known
    compiled = CompiledFile(options=options, rules=[], mentions={}, entries={})
    if not file.path.is_file() or file.path.stat().st_size > MAX_FILE_BYTES:
        return compiled
    holds_advice = file.policy.is_journal and not file.policy.holds_days
    if not holds_advice and not may_hold_rules(file.path.read_bytes()):
        return compiled
    try:
        document = read(project, file)
    except Refused:
        return compiled  # The guard reports it.
    safe_lines = {line.start: line.text for line in lines_for_agent(document, briefing=False)}
    if holds_advice:
        _add_mentions(compiled, document, safe_lines)
    _add_rules(compiled, document, safe_lines)
    return compiled


def _add_mentions(compiled: CompiledFile, document: Document, safe_lines: dict[int, str]) -> None:
    """Add the file names that each current entry holds, the newest entry first."""
    for entry in newest_first(document.entries, "9999"):
        if entry.kind == "progress" or not is_current(entry):
            continue
        names = _file_names_in(entry)
        for name in names:
            compiled["mentions"].setdefault(name, []).append(entry.id)
        if names and entry.id not in compiled["entries"]:
            text = _safe_text(entry.lines, safe_lines, _LESSON_CHARACTERS)
            compiled["entries"][entry.id] = _with_place(document.file, entry, text)


def _add_rules(compiled: CompiledFile, document: Document, safe_lines: dict[int, str]) -> None:
    recommended: dict[str, list[Command]] = {}
    for entry, rule in read_rules(document):
        if rule.flaw:
            continue
        if entry.id not in recommended:
            lines = lines_of_lesson(document, entry)
            recommended[entry.id] = [command for _line, command in recommended_commands(lines)]
            text = _safe_text(lines, safe_lines, _RULE_CHARACTERS)
            compiled["entries"][entry.id] = _with_place(document.file, entry, text)
        compiled["rules"].append(_compile_rule(document.file, entry, rule, recommended[entry.id]))


def _compile_rule(file: MemoryFile, entry: Entry, rule: Rule, recommended: list[Command]) -> CompiledRule:
    place = f"{printable(file.name)}:{rule.line.number}"
    compiled = CompiledRule(kind=rule.kind, text=rule.text, place=place, entry=entry.id, key="")
    if rule.kind == "edit":
        compiled["key"] = max(re.split(_NOT_LITERAL_IN_GLOB, rule.text.lower()), key=len)
        return compiled
    words = words_of_command(rule.text)
    compiled["words"] = words
    compiled["key"] = key_of_rule(words)
    if remedies := remedies_named(words, recommended):
        compiled["remedies"] = remedies
    return compiled


def _file_names_in(entry: Entry) -> set[str]:
    """Return whatever is in backticks or has a dot or a slash. Most of it is no file, and never matches."""
    names = set()
    for code, word in re.findall(_CODE_OR_WORD, entry.text):
        if code or re.search(_LIKE_A_FILE_NAME, word):
            name = code or word.rstrip(".")
            names.add(re.sub(_DOT_FOLDER_OR_LINE_NUMBER, "", name.replace("\\", "/")))
    return names


def _safe_text(lines: list[Line], safe_lines: dict[int, str], max_characters: int) -> str:
    """Return lines as the agent may see them. `safe_lines` has them by offset, without secrets."""
    text = "\n".join(safe_lines[line.start] for line in lines if line.start in safe_lines)
    return without_controls(excerpt(text.rstrip(), max_characters))


def _with_place(file: MemoryFile, entry: Entry, text: str) -> str:
    return f"{printable(file.name)}:{entry.number} [#{entry.id}]\n{text}"
