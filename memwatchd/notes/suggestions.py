"""Suggest rules for the prohibitions that are written in prose, and store those that the person accepts.

A suggestion has the form of a finding, so that it can be reviewed and dismissed. But nothing is wrong, so
neither `check` nor the daemon looks for any.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Busy, Refused
from memwatchd.base.findings import Finding, key_of
from memwatchd.memory.document import Document
from memwatchd.memory.prohibitions import Prohibition, find_prohibitions
from memwatchd.memory.rules import MAX_FILE_BYTES, read_rules, write_rules
from memwatchd.notes.index import is_unspaced
from memwatchd.notes.remember import Note, Remembered, store_note
from memwatchd.project.listing import Listing, MemoryFile, ignored_files
from memwatchd.project.project import Project
from memwatchd.store.database import Database
from memwatchd.store.files import read, undismissed
from memwatchd.text.display import excerpt

_CODE_PREFIX = "suggested-"
_MAX_QUOTED = 600
_NAME_OF_A_TASK = r"(?i)(?<![a-z])(?:plans?|specs?|phases?|todo|research|summary)(?![a-z])|\d{4}-\d\d-\d\d"


def find_suggestions(db: Database | None, listing: Listing) -> list[Finding]:
    """Return one suggestion for each command or path that prose forbids and no rule does."""
    if not listing.project.settings.rules:
        return []
    written = set()
    found: dict[tuple[str, str], Finding] = {}
    for document in _documents(db, listing):
        written |= {(rule.kind, rule.text) for _entry, rule in read_rules(document)}
        if _is_about_one_task(document.file):
            continue
        for prohibition in find_prohibitions(document):
            found.setdefault((prohibition.kind, prohibition.text), _suggestion(document, prohibition))
    return undismissed(db, listing.project, [found[rule] for rule in found if rule not in written])


def is_suggestion(finding: Finding) -> bool:
    """Return whether a finding is one that `find_suggestions` made."""
    return finding.code.startswith(_CODE_PREFIX)


def kind_of(suggestion: Finding) -> str:
    """Return "run" or "edit"."""
    return suggestion.code.removeprefix(_CODE_PREFIX)


def sentence_of(suggestion: Finding) -> str:
    """Return the words that a suggestion was taken from."""
    return str(suggestion.params["sentence"])


def rule_line(suggestion: Finding) -> str:
    """Return the line that accepting a suggestion would store."""
    in_chinese = is_unspaced(sentence_of(suggestion))
    return write_rules(kind_of(suggestion), [str(suggestion.remedy)], in_chinese=in_chinese)


def accept_suggestion(dirs: AppDirs, project: Project, suggestion: Finding) -> Remembered:
    """Store a suggested rule in an entry that cites its sentence. The sentence's own file is not changed.

    The notes may be committed, so only the name is given of a file that the team does not have.
    """
    path = project.memory_owner.root / suggestion.path
    is_private = Path(suggestion.path).is_absolute() or ignored_files(project.memory_owner.repository, [path])
    citation = (
        f"{path.name}:{suggestion.line}" if is_private else f"{suggestion.path}: “{sentence_of(suggestion)}”"
    )
    note = Note(citation, kind="convention")
    if kind_of(suggestion) == "run":
        return store_note(dirs, project, note._replace(never_run=(str(suggestion.remedy),)))
    return store_note(dirs, project, note._replace(never_edit=(str(suggestion.remedy),)))


def _documents(db: Database | None, listing: Listing) -> Iterator[Document]:
    """Yield the files that speak for the whole project, the instructions first."""
    for file in sorted(listing.files.values(), key=lambda file: not file.policy.holds_instructions):
        if not file.policy.indexed or "" not in file.scopes:
            continue
        with suppress(OSError, Busy, Refused):  # The guard reports it.
            if file.path.stat().st_size > MAX_FILE_BYTES:
                continue
            yield read(listing.project, file, db)


def _is_about_one_task(file: MemoryFile) -> bool:
    """Return whether what a file forbids may be meant only for its day, as in a handoff or a plan."""
    return file.policy.is_record or bool(re.search(_NAME_OF_A_TASK, file.name))


def _suggestion(document: Document, prohibition: Prohibition) -> Finding:
    """Return a prohibition as a finding. It is never logged, so its values can hold memory text."""
    return Finding(
        document.file.name,
        prohibition.line.number,
        "rule",
        _CODE_PREFIX + prohibition.kind,
        {"sentence": excerpt(prohibition.paragraph, _MAX_QUOTED)},
        quote=prohibition.text,
        key=key_of("suggestion", prohibition.kind, prohibition.text),
        remedy=prohibition.text,
    )
