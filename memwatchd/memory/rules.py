"""Read and write the rules that entries carry, which the hooks enforce.

- **Never run**: `npm install`, `npm i`
- 禁止修改：`db/migrations/applied/*`
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry
from memwatchd.memory.outline import Outline, is_label, outline_of
from memwatchd.memory.tags import read_tags
from memwatchd.text.markdown import LEAD, Line

MAX_FILE_BYTES = 4_000_000
"""A larger file could not be read before a hook gives up."""
LABELS = {"run": ("Never run", "禁止运行"), "edit": ("Never edit", "禁止修改")}
"""How each kind of rule is labelled, in English and in Chinese."""

_MAX_CHARACTERS = 300
_MAX_BARE_WORDS = 4
_LABEL = r"(?:(?P<run>never[ -]++run|禁止运行|禁止運行)|never[ -]++edit|禁止修改)[*_]*+ *+[:：]"
# Emphasis, or a sign such as ⛔, may come first. Code, a quotation or struck-out text may not.
_LABELLED = rf"""(?i)[^\w`~"'“‘「<(（\[]*+_*+{_LABEL}(?:[*_]++(?=[\s`]|$)|\*\*(?=\w))?"""
_CODE = r"(?P<ticks>`++)(?P<code>.+?)(?P=ticks)"
_BETWEEN_CODE = r"(?:[\s,，、;；/*_]|\b(?:or|and)\b|或者?|和|[(（][^()（）]*+[)）]|(?!))*+"
_WORD = r"""(?:[^\s'"]++|'[^']*+'|"[^"]*+"|(?!))++"""
_QUOTED = r"""'[^']*+'|"[^"]*+\""""
# A negation, a regular expression, a brace list, or a path that climbs out of the project.
_NOT_A_GLOB = r"^[!^]|\$$|[|<>]|\{.*,|(?:^|[/\\])\.\.(?:[/\\]|$)"
# A leading option or assignment, the shell's own syntax, or a regular expression.
_NOT_PLAIN_WORDS = r"""^(?:[-^]|\w+=)|[|&;<>()`'"]|\w[.:]\*|\\s[+*]|\$$"""
_EXAMPLE_OR_ARCHIVE = (
    r"(?i)\W*+(?:(?:(?:an?|for|entry|rule|lesson) )?(?:example|template)s?(?: (?:entry|entries|rules?))?"
    r"|(?:entry|rule|lesson) format|archived?|e\.g|示例|例子|例如|范例|模板|已?归档)"
    r"(?:\W*+$|(?<=example):|：)"
)


class Rule(NamedTuple):
    """One command that must not be run, or one glob of files that must not be edited."""

    kind: str
    """A key of `LABELS`."""
    text: str
    """A command's words, or a glob."""
    line: Line
    flaw: str | None = None
    """Why it cannot be enforced: a code of the check on rules."""


def may_hold_rules(data: bytes) -> bool:
    """Return False for text that need not be parsed. Text in another encoding must be repaired to tell."""
    text = data.lower().decode(errors="replace")
    if "\ufffd" in text or "\0" in text:
        return True
    return ("never" in text or "禁止" in text) and re.search(_LABEL, text) is not None


def read_rules(document: Document) -> Iterator[tuple[Entry, Rule]]:
    """Yield the rules of a file's current entries, flawed ones included."""
    outline = document.agent_outline
    inactive = _inactive_lines(outline)
    labels = {section.title.start: section for section in outline.sections if section.is_label}
    for entry in document.entries:
        # The items under a label are entries of their own, though they may hold what it forbids.
        label = labels.get(entry.lines[-1].start)
        items = [item.lines[0] for item in label.children] if label else []
        current_items = [line for line in items if not read_tags(line.text).replaced_by]
        for rule in _rules_in(entry, current_items):
            if rule.line.start not in inactive:
                yield entry, rule


def rule_texts(entry: Entry) -> set[str]:
    """Return the commands and globs that an entry forbids."""
    rules = [rule for rule in _rules_in(entry, []) if not rule.flaw]
    if not rules:
        return set()
    inactive = _inactive_lines(outline_of([*entry.titles, *entry.lines]))
    return {rule.text for rule in rules if rule.line.start not in inactive}


def carries_rule(entry: Entry) -> bool:
    """Return whether an entry has a rule that can be enforced, and has not been replaced."""
    return bool(rule_texts(entry))


def is_current(entry: Entry) -> bool:
    """Return whether neither the entry nor a heading above it is tagged as replaced."""
    return not any(read_tags(line.text).replaced_by for line in (*entry.headings, entry.lines[0]))


def words_of_command(text: str) -> list[str]:
    """Split a command into words. Quotes hold a word together, and a backslash escapes nothing."""
    return [re.sub(r"""(['"])(.*?)\1""", r"\2", word) for word in re.findall(_WORD, text)]


def find_flaw(kind: str, text: str) -> str | None:
    """Return why a rule with this text could not be enforced, or None if it can."""
    if not text.strip():
        return "empty"
    if len(text) > _MAX_CHARACTERS or not text.isprintable():
        return "long"
    if kind == "edit":
        return "not-a-glob" if re.search(_NOT_A_GLOB, text) else None
    unquoted = re.sub(_QUOTED, "x", text)
    if re.search(_NOT_PLAIN_WORDS, unquoted) or not words_of_command(text)[0]:
        return "not-words"
    return None


def write_rules(kind: str, texts: list[str], *, in_chinese: bool) -> str:
    """Return the line that forbids these commands or globs."""
    english, chinese = LABELS[kind]
    label = f"{chinese}：" if in_chinese else f"{english}: "
    return label + ", ".join(f"`` {text} ``" if "`" in text else f"`{text}`" for text in texts)


def _rules_in(entry: Entry, items_below: list[Line]) -> Iterator[Rule]:
    """Yield the rules that are labelled in an entry. Its last label may have its list in `items_below`."""
    lines = entry.lines + items_below
    for index, line in enumerate(entry.lines):
        if line.syntax not in ("item", "text"):
            continue
        body = read_tags(line.text).body
        label = re.match(_LABELLED, body)
        if not label or not is_current(entry):
            continue
        kind = "run" if label["run"] else "edit"
        if value := body[label.end() :].strip():
            values = _continued_values(lines, index, value)
        else:
            values = _listed_values(lines, index)
        for value_line, value in values:
            for text, flaw in _split_value(kind, value):
                yield Rule(kind, text, value_line, flaw or find_flaw(kind, text))


def _continued_values(lines: list[Line], label: int, value: str) -> Iterator[tuple[Line, str]]:
    """Yield what follows the label at index `label`, and each line that continues it after a comma."""
    yield lines[label], value
    for index in range(label + 1, len(lines)):
        if not value.endswith((",", "，", "、")) or lines[index].syntax != "text":
            break
        value = lines[index].text.strip()
        yield lines[index], value


def _listed_values(lines: list[Line], label: int) -> Iterator[tuple[Line, str]]:
    """Yield each item of the list under the label at index `label`, or one empty value if it has none."""
    label_line = lines[label]
    is_empty = True
    for index in range(label + 1, len(lines)):
        line = lines[index]
        if line.syntax == "blank":
            continue
        if line.syntax != "item" or (label_line.syntax == "item" and line.indent <= label_line.indent):
            break
        is_empty = False
        yield line, re.sub(f"^{LEAD}", "", line.text)
    if is_empty:
        yield label_line, ""


def _split_value(kind: str, value: str) -> Iterator[tuple[str, str | None]]:
    """Yield each command or glob in a label's value, with the flaw "prose" if it reads as a sentence.

    Only the code that leads counts, so that "`npm i`; use `pnpm add`" does not forbid the remedy.
    """
    code = re.compile(_BETWEEN_CODE + _CODE)
    position = 0
    while match := code.match(value, position, position + 4 * _MAX_CHARACTERS):
        yield match["code"].strip(), None
        position = match.end()
    if position:
        return
    if "`" in value:
        yield value, "prose"
        return
    without_full_stop = re.sub(r"(?<=\w)[.。]$|[,，、]$", "", value.strip())
    for text in re.split("[,，、]", without_full_stop):
        words = text.split()
        is_plain = len(words) <= 1 if kind == "edit" else len(words) <= _MAX_BARE_WORDS and text.isascii()
        yield text.strip(), None if is_plain else "prose"


def _inactive_lines(outline: Outline) -> set[int]:
    """Return the offsets of the lines in comments, and under a title such as "Example" or "Archive"."""
    commented = {line.start for line in outline.lines if outline.is_commented(line)}
    return commented | outline.lines_under(_is_example_or_archive)


def _is_example_or_archive(title: Line) -> bool:
    if not re.match(_EXAMPLE_OR_ARCHIVE, title.text):
        return False
    return title.syntax == "heading" or is_label(title)
