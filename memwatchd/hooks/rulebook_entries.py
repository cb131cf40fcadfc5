"""Compile one memory file for a rulebook: its rules, and the files that its lessons name."""

import re

from memwatchd.checks import lines_for_agent
from memwatchd.hooks.rulebook import (
    CompiledFile,
    CompiledRule,
)
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, newest_first
from memwatchd.memory.recommended import lines_of_lesson, recommended_commands
from memwatchd.memory.rules import (
    Rule,
    is_current,
    read_rules,
    words_of_command,
)
from memwatchd.project.listing import MemoryFile
from memwatchd.text.command_pattern import key_of_rule, remedies_named
from memwatchd.text.display import excerpt, printable, without_controls
from memwatchd.text.markdown import Line
from memwatchd.text.shell import Command

_RULE_CHARACTERS = 4500  # All that `remember` can store.
_LESSON_CHARACTERS = 1200
_CODE_OR_WORD = r"`([^`\s]{1,200}+)`|(?<![A-Za-z0-9_./\\-])([A-Za-z0-9_./\\-]{3,200}+)"
_LIKE_A_FILE_NAME = r"[./\\][A-Za-z]|[a-z]file\.?$"
_DOT_FOLDER_OR_LINE_NUMBER = r"^\./|:[\d:-]+$"
_NOT_LITERAL_IN_GLOB = r"\[[^/]*\]|[*?/\\~]|^\.(?=[/\\]|$)"


def empty_file(file: MemoryFile, owner: str) -> CompiledFile:
    """Return what a file without rules or lessons adds to a rulebook."""
    scopes = list(file.scopes)
    return CompiledFile(options="", owner=owner, scopes=scopes, rules=[], mentions={}, entries={})


def compile_document(document: Document, owner: str, name: str, *, with_mentions: bool) -> CompiledFile:
    """Return a file's rules and, if asked, the file names in its entries. It is cited as `name`."""
    compiled = empty_file(document.file, owner)
    safe_lines = {line.start: line.text for line in lines_for_agent(document, briefing=False)}
    if with_mentions:
        _add_mentions(compiled, document, name, safe_lines)
    _add_rules(compiled, document, name, safe_lines)
    return compiled


def _add_mentions(compiled: CompiledFile, document: Document, cited: str, safe_lines: dict[int, str]) -> None:
    """Add the file names that each current entry holds, the newest entry first."""
    for entry in newest_first(document.entries, "9999"):
        if entry.kind == "progress" or not is_current(entry):
            continue
        names = _file_names_in(entry)
        for name in names:
            compiled["mentions"].setdefault(name, []).append(entry.id)
        if names and entry.id not in compiled["entries"]:
            text = _safe_text(entry.lines, safe_lines, _LESSON_CHARACTERS)
            compiled["entries"][entry.id] = _with_place(cited, entry, text)


def _add_rules(compiled: CompiledFile, document: Document, cited: str, safe_lines: dict[int, str]) -> None:
    recommended: dict[str, list[Command]] = {}
    for entry, rule in read_rules(document):
        if rule.flaw:
            continue
        if entry.id not in recommended:
            lines = lines_of_lesson(document, entry)
            recommended[entry.id] = [command for _line, command in recommended_commands(lines)]
            text = _safe_text(lines, safe_lines, _RULE_CHARACTERS)
            compiled["entries"][entry.id] = _with_place(cited, entry, text)
        compiled["rules"].append(_compile_rule(cited, entry, rule, recommended[entry.id]))


def _compile_rule(cited: str, entry: Entry, rule: Rule, recommended: list[Command]) -> CompiledRule:
    place = f"{printable(cited)}:{rule.line.number}"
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


def _with_place(cited: str, entry: Entry, text: str) -> str:
    return f"{printable(cited)}:{entry.number} [#{entry.id}]\n{text}"
