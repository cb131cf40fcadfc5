"""What one memory file adds to the rulebook."""

import re
from bisect import bisect_left
from itertools import takewhile

from memwatchd.checks import lines_for_agent
from memwatchd.clients.contract import Json
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, newest_first
from memwatchd.memory.lessons import label_of
from memwatchd.memory.rule_labels import may_hold_rules
from memwatchd.memory.rules import Rule, is_current, read_rules, words_of_command
from memwatchd.project.listing import MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.reading import read
from memwatchd.text.display import excerpt, printable, without_controls
from memwatchd.text.markdown import Line

_RULE_CHARACTERS = 4500  # All that `remember` can store.
_LESSON_CHARACTERS = 1200
_NEIGHBOURS = 6
_FILE_NAME = r"`([^`\s]{1,200}+)`|(?<![A-Za-z0-9_./\\-])([A-Za-z0-9_./\\-]{3,200}+)"


def read_for_rulebook(project: Project, file: MemoryFile, *, mentions: bool) -> tuple[Json, dict[str, str]]:
    """Its part of the index, and the text of each entry that the part refers to."""
    part: Json = {}
    texts: dict[str, str] = {}
    document = read(project, file)
    given = {line.start: line.text for line in lines_for_agent(document, briefing=False)}

    def shown(entry: Entry, lines: list[Line], length: int) -> str:
        text = "\n".join(given[line.start] for line in lines if line.start in given).rstrip()
        place = f"{printable(file.name)}:{entry.number}"
        return f"{place} [#{entry.id}]\n{without_controls(excerpt(text, length))}"

    for entry in newest_first(document.entries, "9999") if mentions else ():
        for name in _named_files(entry) if entry.kind != "progress" and is_current(entry) else ():
            part.setdefault("mentions", {}).setdefault(name, []).append(entry.id)
            texts[entry.id] = texts.get(entry.id) or shown(entry, entry.lines, _LESSON_CHARACTERS)
    for entry, rule in read_rules(document) if may_hold_rules(document.data) else ():
        if not rule.flaw:
            place = f"{printable(file.name)}:{rule.line.number}"
            compiled = {"text": rule.text, "place": place, "entry": entry.id, **_for_matching(rule)}
            part.setdefault(rule.kind, []).append(compiled)
            texts[entry.id] = shown(entry, _with_remedy(document, entry), _RULE_CHARACTERS)
    return part, texts


def _for_matching(rule: Rule) -> Json:
    if rule.kind == "run":
        return {"words": words_of_command(rule.text)}
    # A path that lacks the longest plain piece cannot match, which saves compiling most globs.
    return {"clue": max(re.split(r"\[[^/]*\]|[*?/\\~]|^\.(?=[/\\]|$)", rule.text.lower()), key=len)}


def _named_files(entry: Entry) -> set[str]:
    """Whatever is in backticks or has a dot or a slash. Most of it is no file, and so never matches."""
    names = (
        code or word.rstrip(".")
        for code, word in re.findall(_FILE_NAME, entry.text)
        if code or re.search(r"[./\\][A-Za-z]|[a-z]file\.?$", word)
    )
    return {re.sub(r"^\./|:[\d:-]+$", "", name.replace("\\", "/")) for name in names}


def _with_remedy(document: Document, entry: Entry) -> list[Line]:
    """Where each item is an entry, a rule's remedy is in the labelled ones beside it."""
    if entry.lines[0].syntax == "heading" or entry.tags.kind:
        return entry.lines

    def is_part(other: Entry) -> bool:
        is_labelled = label_of(other.lines[0]) or may_hold_rules(other.lines[0].raw)
        return bool(is_labelled) and other.headings == entry.headings and is_current(other)

    entries, at = document.entries, bisect_left(document.entries, entry.start, key=lambda other: other.start)
    above = list(takewhile(is_part, reversed(entries[max(0, at - _NEIGHBOURS) : at])))[::-1]
    below = takewhile(is_part, entries[at + 1 : at + 1 + _NEIGHBOURS])
    return [*entry.headings[-1:], *(line for other in (*above, entry, *below) for line in other.lines)]
