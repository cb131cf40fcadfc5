"""This check tells of a rule that does not hold as it is written, or that forbids another entry's remedy."""

from collections.abc import Iterator
from contextlib import suppress
from stat import S_ISREG

from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.check import Check
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, label_of
from memwatchd.memory.recommended import lines_of_lesson, recommended_commands
from memwatchd.memory.rules import (
    MAX_FILE_BYTES,
    Rule,
    files_that_can_hold_rules,
    inactive_lines,
    is_current,
    may_hold_rules,
    read_rules,
    words_of_command,
)
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.store.files import read
from memwatchd.text.command_pattern import follows, is_named, key_of_rule, keys_of, remedies_named
from memwatchd.text.display import excerpt
from memwatchd.text.markdown import Line
from memwatchd.text.shell import Command

RULE_ADVICE = {
    "empty": _("name a command or a file"),
    "prose": _("put each command or file in backticks, directly after the colon"),
    "long": _("keep each command or file to one short line"),
    "not-words": _("give one program and its words, with no pipe, variable or regular expression"),
    "wildcard": _("spell out each command, with no wildcard or placeholder"),
    "not-a-glob": _("give a path from the project's root, with only *, ** and ? as wildcards"),
    "condition": _(
        'its condition cannot be checked, so drop that, and put what is allowed in a line "Instead:"'
    ),
    "example": _("it reads as an example, so rename the title above it, or move it"),
    "misplaced": _("begin a line or an item with its label, outside any quote or table"),
    "elsewhere": _("move it to the memory, or to instructions that are always loaded"),
    "large": _("move it to a file of less than {size} MB", size=MAX_FILE_BYTES // 10**6),
}
"""How to mend a rule, by its flaw."""

_Holder = tuple[Document, Entry, Rule]


def _find_flawed_rules(document: Document) -> Iterator[Finding]:
    if not may_hold_rules(document.text):
        return
    for _entry, rule in read_rules(document):
        if len(document.data) > MAX_FILE_BYTES:
            yield _finding(document, rule, "large")
        elif rule.flaw:
            yield _finding(document, rule, rule.flaw)
        elif rule.is_stricter:
            yield _finding(document, rule, "stricter")


def _finding(document: Document, rule: Rule, code: str) -> Finding:
    return Finding(
        document.file.name,
        rule.line.number,
        "rule",
        code,
        {"advice": RULE_ADVICE[code]} if code in RULE_ADVICE else {},
        quote=excerpt(rule.text, 80),
        key=key_of("rule", rule.kind, rule.text),
        span=(rule.line.start, rule.line.end),
    )


def find_in_rules(listing: Listing) -> Iterator[Finding]:
    """Yield what only the whole project shows: rules in a file that holds none, and forbidden remedies."""
    if not listing.project.settings.rules:
        return
    contents = _contents(listing)
    holding = {file.path for file in files_that_can_hold_rules(listing)}
    documents = {}
    by_key: dict[str, list[_Holder]] = {}
    for file, data in contents:
        if not may_hold_rules(data):
            continue
        document = documents[file.path] = read(listing.project, file, data=data)
        for entry, rule in read_rules(document):
            if not rule.flaw and file.path not in holding:
                yield _finding(document, rule, "elsewhere")
            elif not rule.flaw and rule.kind == "run":
                key = key_of_rule(words_of_command(rule.text))
                by_key.setdefault(key, []).append((document, entry, rule))
    if not by_key:
        return
    programs = {key.split()[0].encode() for key in by_key}
    for file, data in contents:
        if file.path in holding and not file.policy.holds_days and any(name in data for name in programs):
            document = documents.get(file.path) or read(listing.project, file, data=data)
            yield from _find_forbidden_remedies(document, by_key)


def find_unenforced(listing: Listing) -> Iterator[Finding]:
    """Yield all of a project's findings about rules."""
    for file, data in _contents(listing):
        if may_hold_rules(data):
            yield from _find_flawed_rules(read(listing.project, file, data=data))
    yield from find_in_rules(listing)


def _contents(listing: Listing) -> list[tuple[MemoryFile, bytes]]:
    """Return the files that agents read, each with its bytes. The guard reports any that cannot be read."""
    contents = []
    for file in listing.files.values():
        with suppress(OSError):
            status = file.path.stat()
            if file.policy.read_by_agents and S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES:
                contents.append((file, file.path.read_bytes()))
    return contents


def _find_forbidden_remedies(document: Document, by_key: dict[str, list[_Holder]]) -> Iterator[Finding]:
    """Yield a finding for each command that an entry gives as its remedy, and that a rule would deny."""
    inactive = inactive_lines(document.agent_outline)
    for entry in filter(is_current, document.entries):
        if not any(map(label_of, entry.lines)) and not may_hold_rules(entry.text.encode()):
            continue
        lines = [line for line in entry.lines if line.start not in inactive]
        for line, command in recommended_commands(lines):
            holders = [holder for key in sorted(keys_of(command)) for holder in by_key.get(key, ())]
            if holder := next((holder for holder in holders if _denies(holder, command)), None):
                yield _forbidden_remedy(document, line, command, holder)


def _denies(holder: _Holder, command: Command) -> bool:
    document, entry, rule = holder
    words = words_of_command(rule.text)
    if not is_named(words, command):
        return False
    own = [own for _line, own in recommended_commands(lines_of_lesson(document, entry))]
    return not any(follows(remedy, command) for remedy in remedies_named(words, own))


def _forbidden_remedy(document: Document, line: Line, command: Command, holder: _Holder) -> Finding:
    rule_document, _entry, rule = holder
    text = " ".join(command.words)
    return Finding(
        document.file.name,
        line.number,
        "rule",
        "forbidden-remedy",
        {"rule": f"{rule_document.file.name}:{rule.line.number}"},
        quote=excerpt(text, 80),
        key=key_of("rule", "remedy", text, rule.text),
        span=(line.start, line.end),
    )


RULE = Check(
    "rule",
    {
        **dict.fromkeys(RULE_ADVICE, _("has a rule that stops nothing; {advice}")),
        "stricter": _("has a rule that holds even once you have agreed, since that cannot be checked"),
        "forbidden-remedy": _("recommends a command that the rule at {rule} denies"),
        # Only `notes.suggestions` makes these, when the person asks.
        "suggested-run": _("could be a rule, never to run"),
        "suggested-edit": _("could be a rule, never to edit"),
    },
    find=_find_flawed_rules,
    title=_("a rule does not hold as written"),
)
