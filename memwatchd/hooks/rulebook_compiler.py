"""Make a project's rulebook from its memory, the person's own, and what its other worktrees have added.

Of the first two, only the files that have changed are read again.
"""

import sqlite3
from collections import Counter
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs
from memwatchd.base.errors import Busy, Error, Refused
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
from memwatchd.hooks.rulebook_entries import compile_document, empty_file
from memwatchd.memory.rules import (
    LABELS,
    MAX_FILE_BYTES,
    files_that_can_hold_rules,
    may_hold_rules,
    read_rules,
)
from memwatchd.memory.selection import handoff_candidates, main_file
from memwatchd.project.folders import read_head, signature, stable_signature
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.locate import main_twin
from memwatchd.project.names import MARKDOWN_SUFFIXES, PROJECT_FILE, is_audit_log
from memwatchd.project.project import Project, load_project, personal_project
from memwatchd.project.roles import ROLES
from memwatchd.project.worktrees import other_roots, other_worktrees, text_in_common
from memwatchd.store.database import Database, open_database
from memwatchd.store.files import read
from memwatchd.store.secrets import Learnt, learn_more_secrets, learn_secrets

_OWN = "this project's memory"
_IN_ANOTHER_WORKTREE = "this project's memory in another worktree"
_PERSONAL = "the person's own memory"
_HISTORY_SECONDS = 0.2


class RuleStatus(NamedTuple):
    """This says of a rule that holds where it is written, and how many calls it has stopped."""

    kind: str
    text: str
    place: str
    entry: str
    stopped: int
    folders: list[str]
    """Those under which it holds. There are none if it holds in the whole project."""
    is_personal: bool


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
        for file, rule in book.rules(kind):
            stopped = stops.pop((kind, rule["text"]), 0)  # A denial names the first entry that has the rule.
            folders = [] if "" in file["scopes"] else file["scopes"]
            where = rule["place"], rule["entry"]
            statuses.append(
                RuleStatus(kind, rule["text"], *where, stopped, folders, file["owner"] == _PERSONAL)
            )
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
    roots = [str(path) for path in dict.fromkeys([root, main_twin(root)])]
    settings_files = [
        dirs.settings_file,
        dirs.client_memory_file,
        *(Path(top, PROJECT_FILE) for top in roots),
    ]
    sources = {str(path): _state_of_file(path) for path in settings_files}
    project = load_project(dirs, root)
    if project.is_personal:
        personal = _compile_personal(dirs, sources, earlier)
        return Rulebook(roots, [], sources, "", personal, None, memory=[], handoffs=[], has_secrets=False)
    sources |= _sources_of_worktrees(project)
    listing = Listing(project.memory_owner)
    sources |= _sources_of_listing(listing)
    for file in listing.files.values():
        if not is_audit_log(file.path.name):  # Even a file without rules may gain a secret.
            sources[str(file.path)] = _state_of_file(file.path)
    repository = listing.project.repository
    secrets = _learn_secrets(dirs, listing)
    personal = _compile_personal(dirs, sources, earlier)
    if dirs.personal_file.exists():  # Its values have just been learnt, and are none of the project's.
        _learn_secrets(dirs, listing)
    book = Rulebook(
        roots=roots,
        worktrees=sorted(map(str, [root, *other_roots(project)]), key=len, reverse=True),
        sources=sources,
        git_index=str(repository.private / "index") if repository else "",
        files=_compile_files(listing, _OWN, secrets, sources, earlier),
        gate=_compile_gate(listing, secrets, project.settings.gate),
        memory=list(map(str, listing.files)),
        handoffs=[str(file.path) for file in handoff_candidates(listing)],
        has_secrets=secrets.has_any,
    )
    others = other_worktrees(dirs, project)
    if root != listing.project.root:  # It uses the main one's memory, but has instructions of its own.
        others.insert(0, project)
        book.memory.extend(map(str, Listing(project).files))
    for other in others:
        _add_worktree(dirs, book, listing.project, other)
    book.files.update(personal)
    return book


def _compile_personal(
    dirs: AppDirs, sources: dict[str, SourceState], earlier: Rulebook | None
) -> dict[str, CompiledFile]:
    """Compile the person's own rules. Their folder is no source, since the state may be kept there too."""
    sources[str(dirs.personal_file)] = _state_of_file(dirs.personal_file)
    if not dirs.personal_file.exists():
        return {}
    listing = Listing(personal_project(dirs), packages=False)
    with _history(dirs) as db:
        secrets = learn_more_secrets(db, listing)
    files = _compile_files(listing, _PERSONAL, secrets, sources, earlier)
    return {path: file | {"mentions": {}} for path, file in files.items()}


def _compile_files(
    listing: Listing, owner: str, secrets: Learnt, sources: dict[str, SourceState], earlier: Rulebook | None
) -> dict[str, CompiledFile]:
    """Return what each file adds to the rulebook, reusing what is known of those that are unchanged."""
    settings = listing.project.settings
    files = {}
    for file in files_that_can_hold_rules(listing) if settings.rules else []:
        path = str(file.path)
        options = (
            f"{file.name} {file.role} {file.scopes} {settings.markers} {settings.codepages} {secrets.digest}"
        )
        known = earlier.files.get(path) if earlier else None
        if earlier and known and known["options"] == options and is_unchanged(path, earlier.sources[path]):
            files[path] = known
            continue
        try:
            compiled = _compile_file(listing.project, file, owner)
        except (Busy, OSError):
            sources[path] = SourceState(signature=[], names=None)  # So the next call tries again.
            continue
        if compiled["rules"] or file.policy.recalled:  # There can be hundreds of instruction files.
            files[path] = compiled | {"options": options}
    return files


def _compile_file(project: Project, file: MemoryFile, owner: str) -> CompiledFile:
    if not file.path.is_file() or file.path.stat().st_size > MAX_FILE_BYTES:
        return empty_file(file, owner)
    holds_advice = file.policy.is_journal and not file.policy.holds_days
    if holds_advice or may_hold_rules(file.path.read_bytes()):
        with suppress(Refused):  # The guard reports it.
            return compile_document(read(project, file), owner, file.name, with_mentions=holds_advice)
    return empty_file(file, owner)


def _add_worktree(dirs: AppDirs, book: Rulebook, project: Project, other: Project) -> None:
    """Add another worktree's handoffs to a rulebook, and the rules that it has and this one never had."""
    listing = Listing(other, packages=False)
    for path, state in _sources_of_listing(listing).items():
        book.sources.setdefault(path, state)
    book.handoffs.extend({str(file.path) for file in handoff_candidates(listing)}.difference(book.handoffs))
    if not project.settings.rules or not other.settings.rules:
        return
    owner = _OWN if str(other.root) == book.roots[0] else _IN_ANOTHER_WORKTREE
    for file in files_that_can_hold_rules(listing):
        path = str(file.path)
        if path in book.files or not file.path.is_relative_to(other.root):
            continue
        book.sources.setdefault(path, _state_of_file(file.path))
        data = read_head(file.path, MAX_FILE_BYTES + 1)
        is_ours_too = data == read_head(project.root / file.name, len(data) + 1)
        if is_ours_too or len(data) > MAX_FILE_BYTES or not may_hold_rules(data):
            continue
        with _history(dirs) as db:
            learn_more_secrets(db, listing)
        compiled = compile_document(read(other, file, data=data), owner, path, with_mentions=False)
        compiled["rules"] = _rules_not_in(book, compiled)
        if compiled["rules"]:
            # A rule that both once had was lifted here on purpose, and an old branch must not bring it back.
            common = read(other, file, data=text_in_common(project, other, file.path))
            lifted = {(entry.id, rule.text) for entry, rule in read_rules(common)}
            compiled["rules"] = [
                rule for rule in compiled["rules"] if (rule["entry"], rule["text"]) not in lifted
            ]
            book.files[path] = compiled


def _rules_not_in(book: Rulebook, compiled: CompiledFile) -> list[CompiledRule]:
    """Return those of a file's rules that do not hold in the same folders already."""
    held: set[tuple[str, str]] = set()
    for file in book.files.values():
        if file["scopes"] == compiled["scopes"]:
            held.update((rule["kind"], rule["text"]) for rule in file["rules"])
    return [rule for rule in compiled["rules"] if (rule["kind"], rule["text"]) not in held]


def _sources_of_worktrees(project: Project) -> dict[str, SourceState]:
    """Return the state of what changes when a worktree is added, moved or removed."""
    if project.repository is None:
        return {}
    folder = project.repository.common / "worktrees"
    sources = {str(folder): _state_of_file(folder)}
    for path in folder.glob("*"):
        sources[str(path / "gitdir")] = _state_of_file(path / "gitdir")
    for root in other_roots(project):
        sources[str(root / PROJECT_FILE)] = _state_of_file(root / PROJECT_FILE)
        if not root.is_dir():
            sources[str(root)] = _state_of_file(root)
    return sources


def _learn_secrets(dirs: AppDirs, listing: Listing) -> Learnt:
    """Have the project's secrets masked in what is compiled, and return what is known of them."""
    with _history(dirs) as db:
        return learn_secrets(db, listing)


def _history(dirs: AppDirs) -> AbstractContextManager[Database | None]:
    """Open the history if it works."""
    try:
        return closing(open_database(dirs.state, timeout=_HISTORY_SECONDS))
    except (Error, OSError, sqlite3.Error):
        return nullcontext()


def _state_of_file(path: Path) -> SourceState:
    return SourceState(signature=stable_signature(signature(path)), names=None)


def _sources_of_listing(listing: Listing) -> dict[str, SourceState]:
    """Return the state of whatever could change the list of memory files, or their roles."""
    folders = listing.layout.folders
    sources = {}
    for path, seen in list(folders.seen.items()):
        names = names_in(folders.entries(path)) if path.is_dir() else None
        sources[str(path)] = SourceState(signature=stable_signature(seen), names=names)
    return sources


def _compile_gate(listing: Listing, secrets: Learnt, setting: bool | None) -> Gate | None:
    """Require at most one file of each gated role to be read, and let the memory always be edited."""
    if setting is False:
        return None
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
    return Gate(required=required, is_memory=is_memory, has_secrets=secrets.has_any, is_chosen=bool(setting))
