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
from memwatchd.memory.retired import retired_lines
from memwatchd.memory.tags import read_tags
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.text.markdown import LEAD, PROSE, Line
from memwatchd.text.shell import program_name

MAX_FILE_BYTES = 4_000_000
"""A larger file could not be read before a hook gives up."""
LABELS = {"run": ("Never run", "禁止运行"), "edit": ("Never edit", "禁止修改")}
"""How each kind of rule is labelled, in English and in Chinese."""

CODE = r"(?P<ticks>`++)(?P<code>.+?)(?P=ticks)"
"""A pattern for a piece of code in a line."""
PRAISE = (
    r"(?i)[*_ ]*+(?:(?:is|are) (?:what|the (?:replacement|way|one|right)|fine|ok|safe|allowed|preferred)"
    r"|instead(?! of)|works|replaces|才是|即可|代替|可以)"
)
"""A pattern for the words after a piece of code that recommend it."""

_MAX_CHARACTERS = 300
_MAX_BARE_WORDS = 4
_LABEL = r"(?:(?P<run>never[ -]++run|禁止运行|禁止運行)|never[ -]++edit|禁止修改)[*_]*+ *+[:：]"
# Emphasis, or a sign such as ⛔, may come first. Code, a quotation or struck-out text may not.
_LABELLED = rf"""(?i)[^\w`~"'“‘「<(（\[]*+_*+{_LABEL}(?:[*_]++(?=[\s`]|$)|\*\*(?=\w))?"""
# Before code, further into a line, and outside code, quotations and struck-out text.
_MISPLACED = rf"""(?i)(?:[^`~"“「]|`[^`]*+`)*?(?<![a-z]){_LABEL}[*_|\s]*+(?=`)"""
_UNLESS_ALLOWED = (
    r"(?i)(?:without|unless|until|before)\b[^.;`]{0,40}?\b(?:ask|told|permi|approv|confirm|consent|request|say)"
    r"|(?:未经|除非|没有)[^。；`]{0,12}?(?:同意|允许|确认|批准|要求|授权)"
)
_CLAUSE_OF_CONDITION = (
    r"(?i)(?:without|unless|except|if(?! you do)|when|whenever|while|until|only (?:if|when|on|in|for))\b"
    r"|除非|除了|如果|不带|不加|仅在|只在"
)
_CONDITION = (
    rf"{_CLAUSE_OF_CONDITION}|(?:with|before|after|during|on|in|inside|outside|against|from|to|as|for|at"
    r"|other than|more than|twice)\b|[在当][^，。；]*[时上中下里]|[^，。；]{0,12}(?:时|之前|以外|除外)(?!\w)"
)
_NO_CONDITION = (
    r"(?i)(?:in|for|on|at|from) (?:this (?:repo|project|codebase)|any (?:reason|case|time)|all\b|now on)"
    r"|without exception|as (?:it|they|this|that)\b|to (?:avoid|prevent|keep)"
)
# After these, a `*` is the shell's own, and stands for files.
_TAKES_FILES = r"(?:sudo )?(?:rm|cp|mv|cat|chmod|chown|git (?:add|rm|checkout|restore))\s"
_ANY_ARGUMENTS = r"(?<=\S)\s++(?:\*|\.\.\.|…)$"
_EXAMPLE_OR_SUBJECT = r"(?i)\W*+(?:examples|templates?|示例|范例|模板)\W*+"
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
    is_stricter: bool = False
    """It is written to hold only until the person agrees, but holds always."""


def may_hold_rules(data: bytes) -> bool:
    """Return False for text that need not be parsed. Text in another encoding must be repaired to tell."""
    text = data.lower().decode(errors="replace")
    if "\ufffd" in text or "\0" in text:
        return True
    return ("never" in text or "禁止" in text) and re.search(_LABEL, text) is not None


def files_that_can_hold_rules(listing: Listing) -> list[MemoryFile]:
    """Return the files that are recalled, and the instructions that a client always loads in some folder."""
    return [file for file in listing.files.values() if file.policy.indexed and file.scopes]


def read_rules(document: Document) -> Iterator[tuple[Entry, Rule]]:
    """Yield the rules of a file's current entries, flawed ones included."""
    outline = document.agent_outline
    inactive = inactive_lines(outline)
    retired = retired_lines(outline)
    doubtful = inactive - retired - outline.lines_under(_is_surely_no_subject) if inactive else set()
    labels = {section.title.start: section for section in outline.sections if section.is_label}
    for entry in document.entries:
        # The items under a label are entries of their own, though they may hold what it forbids.
        label = labels.get(entry.lines[-1].start)
        items = [item.lines[0] for item in label.children] if label else []
        current_items = [
            line for line in items if line.start not in retired and not read_tags(line.text).replaced_by
        ]
        for rule in _rules_in(entry, current_items):
            if rule.line.start not in inactive:
                yield entry, rule
            elif rule.line.start in doubtful and not outline.is_commented(rule.line):
                yield entry, rule._replace(flaw="example")


def inactive_lines(outline: Outline) -> set[int]:
    """Return the offsets of the retired and commented lines, and those under a title such as "Example"."""
    commented = {line.start for line in outline.lines if outline.is_commented(line)}
    return commented | retired_lines(outline) | outline.lines_under(_is_example_or_archive)


def rule_texts(entry: Entry) -> set[str]:
    """Return the commands and globs that an entry forbids."""
    rules = [rule for rule in _rules_in(entry, []) if not rule.flaw]
    if not rules:
        return set()
    inactive = inactive_lines(outline_of([*entry.titles, *entry.lines]))
    return {rule.text for rule in rules if rule.line.start not in inactive}


def carries_rule(entry: Entry) -> bool:
    """Return whether an entry has a rule that can be enforced, and has not been replaced."""
    return bool(rule_texts(entry))


def is_current(entry: Entry) -> bool:
    """Return whether neither the entry nor a heading above it is tagged as replaced."""
    return not any(read_tags(line.text).replaced_by for line in (*entry.headings, entry.lines[0]))


def words_of_command(text: str) -> list[str]:
    """Split a command into words. Quotes hold a word together, and a backslash escapes nothing."""
    if not re.match(_TAKES_FILES, text):
        text = re.sub(_ANY_ARGUMENTS, "", text)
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
    if re.search(_NOT_PLAIN_WORDS, unquoted) or not program_name(words_of_command(text)[0]).strip():
        return "not-words"
    words = " ".join(words_of_command(unquoted))
    if re.search(r"[{\[]|…", words) or ("*" in words and not re.match(_TAKES_FILES, text)):
        return "wildcard"
    return None


def write_rules(kind: str, texts: list[str], *, in_chinese: bool) -> str:
    """Return the line that forbids these commands or globs."""
    english, chinese = LABELS[kind]
    label = f"{chinese}：" if in_chinese else f"{english}: "
    return label + ", ".join(f"`` {text} ``" if "`" in text else f"`{text}`" for text in texts)


def _rules_in(entry: Entry, items_below: list[Line]) -> Iterator[Rule]:
    """Yield the rules that are labelled in an entry. Its last label may have its list in `items_below`."""
    for kind, line, value, is_misplaced in _labelled_values(entry, items_below):
        if not is_current(entry):
            return
        for text, flaw in _split_value(kind, value):
            if is_misplaced:
                yield Rule(kind, text, line, "misplaced")
            elif flaw == "stricter":
                yield Rule(kind, text, line, find_flaw(kind, text), is_stricter=True)
            else:
                yield Rule(kind, text, line, flaw or find_flaw(kind, text))


def _labelled_values(entry: Entry, items_below: list[Line]) -> Iterator[tuple[str, Line, str, bool]]:
    """Yield the kind, line and text of each value, and whether its label stands where none is read."""
    lines = entry.lines + items_below
    heading = entry.headings[-1] if entry.headings else None
    if heading and lines[0].syntax == "item" and (label := re.fullmatch(_LABELLED + r"\s*+", heading.text)):
        for line, value in _listed_values([heading, *entry.lines], 0):
            yield _kind_of(label), line, value, False
    for index, line in enumerate(entry.lines):
        if line.syntax not in (*PROSE, "quote", "table"):
            continue
        body = read_tags(line.text).body
        label = re.match(_LABELLED, body) if line.syntax in PROSE else None
        if label is None:
            if misplaced := re.match(_MISPLACED, body):
                yield _kind_of(misplaced), line, body[misplaced.end() :], True
            continue
        if value := body[label.end() :].strip():
            values = _continued_values(lines, index, value)
        else:
            values = _listed_values(lines, index)
        for value_line, value in values:
            yield _kind_of(label), value_line, value, False


def _kind_of(label: re.Match[str]) -> str:
    return "run" if label["run"] else "edit"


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
    indent = None
    for index in range(label + 1, len(lines)):
        line = lines[index]
        if line.syntax == "blank" or (indent is not None and line.syntax != "item" and line.indent > indent):
            continue
        if line.syntax != "item" or (label_line.syntax == "item" and line.indent <= label_line.indent):
            break
        if indent is None or line.indent <= indent:  # An item under an item is a remark on it.
            indent = line.indent
            yield line, re.sub(f"^{LEAD}", "", line.text)
    if indent is None:
        yield label_line, ""


def _split_value(kind: str, value: str) -> Iterator[tuple[str, str | None]]:
    """Yield each command or glob in a label's value, with any flaw that the words around it give it.

    Only the code that leads counts, so that "`npm i`; use `pnpm add`" does not forbid the remedy.
    """
    if codes := _leading_code(value):
        on_all = _flaw_of_condition(value[codes[-1].end() :])
        for code in codes:
            yield code["code"].strip(), _flaw_of_condition(value[code.end() :]) or on_all
        return
    if "`" in value:
        yield value, "prose"
        return
    without_full_stop = re.sub(r"(?<=\w)[.。]$|[,，、]$", "", value.strip())
    for text in re.split("[,，、]", without_full_stop):
        words = text.split()
        is_plain = len(words) <= 1 if kind == "edit" else len(words) <= _MAX_BARE_WORDS and text.isascii()
        is_sentence = any(re.fullmatch(_CONDITION, word) for word in words[1:])
        yield text.strip(), None if is_plain and not is_sentence else "prose"


def _leading_code(value: str) -> list[re.Match[str]]:
    """Return the pieces of code with which a value begins, up to any that begins a remark."""
    pattern = re.compile(f"(?P<between>{_BETWEEN_CODE}){CODE}")
    codes: list[re.Match[str]] = []
    position = 0
    while code := pattern.match(value, position, position + 4 * _MAX_CHARACTERS):
        position = code.end()
        after = value[position : position + _MAX_CHARACTERS]
        begins_clause = re.search("[;；]", code["between"]) and re.match(r" *+\w", after)
        if codes and (re.match(PRAISE, after) or (begins_clause and not _flaw_of_condition(after))):
            break
        codes.append(code)
    return codes


def _flaw_of_condition(after: str) -> str | None:
    """Return the flaw of a rule that these words follow, if they begin with a condition."""
    attached = after[:_MAX_CHARACTERS].lstrip(" *_(（")
    words = attached.lstrip(" *_,，;；—–-")
    if re.match(_UNLESS_ALLOWED, words):
        return "stricter"
    # After a dash or a comma, "in the past" or "on Monday" more likely begins the reason.
    condition = _CONDITION if words == attached else _CLAUSE_OF_CONDITION
    if re.match(condition, words) and not re.match(_NO_CONDITION, words):
        return "condition"
    return None


def _is_example_or_archive(title: Line) -> bool:
    if not re.match(_EXAMPLE_OR_ARCHIVE, title.text):
        return False
    return title.syntax == "heading" or is_label(title)


def _is_surely_no_subject(title: Line) -> bool:
    """Return whether a title marks examples or an archive, and could not name a part of the project."""
    return _is_example_or_archive(title) and not re.fullmatch(_EXAMPLE_OR_SUBJECT, title.text)
