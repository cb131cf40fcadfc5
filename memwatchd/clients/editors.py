"""Change the values in a JSON or TOML text, and keep its comments, order and spacing."""

import json
import re
import tomllib
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from json5.dumper import ModelDumper, dumps
from json5.model import Comment, Identifier, JSONArray, JSONObject, Node, String
from json5.parser import parse_source
from json5.tokenizer import tokenize

from memwatchd.clients import Json

_COMMENT_TOKENS = ("LINE_COMMENT", "BLOCK_COMMENT")


def edit_jsonc(text: str, old: Json, new: Json) -> str:
    """Return a JSON text that holds the values `old`, edited to hold `new`."""
    if not old and "{" not in text:  # It is empty, or only comments.
        text += "{}\n"
    first_indent = re.search(r'(?m)^([ \t]+)"', text)
    step = first_indent[1] if first_indent else "  "
    top = parse_source(text)
    before = _take_gap(top.wsc_before) + _take_gap(top.value.wsc_before)
    after = _take_gap(top.value.wsc_after) + _take_gap(top.wsc_after)
    return before + _edit_value(top.value, old, new, "", step) + after


def edit_toml(text: str, old: Json, new: Json) -> str:
    """Return a TOML text that holds the values `old`, edited to hold `new`."""
    # tomlkit would put a new table beside its like, which can part a comment from the table below it.
    gap = "\n" if text else ""
    appended = text + gap + tomlkit.dumps(_new_tables(old, new))
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(appended) == new:
            return appended
    document = tomlkit.parse(text)
    _edit_table(document, old, new)
    edited = _restore_comments(text, document.as_string())
    if text.endswith("\n\n"):
        return edited
    # A new table is set off by a blank line, which would outlast it.
    edited = edited.rstrip("\n")
    return f"{edited}\n" if edited.strip() else edited


# JSON. In json5's syntax tree, `wsc` is a gap of white space and comments.


@dataclass
class _Member:
    """A member is the text of one item of an array, or of one key and value of an object."""

    gap_before: str
    label: str
    """In an object, everything from the key up to the value."""
    value: str
    gap_after: str = ""


class _Container:
    """A container is an object or an array, as text that can be added to and taken from."""

    def __init__(self, node: JSONObject | JSONArray, outer_indent: str, step: str) -> None:
        self.step = step
        """What each level adds to the indentation."""
        self.members = [_take_member(node, at) for at in range(len(node.values))]
        self._brackets = "{}" if isinstance(node, JSONObject) else "[]"
        self._outer_indent = outer_indent
        self._has_trailing_comma = bool(node.trailing_comma)
        if node.trailing_comma:
            self._closing_gap = _take_gap(node.trailing_comma.wsc_after)
        elif self.members:
            self._closing_gap = self.members[-1].gap_after
            self.members[-1].gap_after = ""
        else:
            self._closing_gap = _take_gap(node.leading_wsc)
        self.indent = outer_indent + step
        if self.members:
            _, line_end, indent = self.members[-1].gap_before.rpartition("\n")
            if line_end and not indent.strip():
                self.indent = indent

    def insert(self, at: int, label: str, value: Any) -> None:
        """Add a member, on a line of its own unless the container is written on one line."""
        is_inline = bool(self.members) and "\n" not in self._closing_gap + self.members[0].gap_before
        if is_inline:
            member = _Member(" ", label, _new_text(value, self.indent, None))
        else:
            member = _Member(f"\n{self.indent}", label, _new_text(value, self.indent, self.step))
        if at == len(self.members):  # A comment stays beside what it is about.
            comments = self._closing_gap.rstrip()
            if self.members:
                self._closing_gap = self._closing_gap.removeprefix(comments)
            else:
                self._closing_gap = f"\n{self._outer_indent}"
            if is_inline and "//" in comments:
                comments += "\n"
            member.gap_before = comments + member.gap_before
        self.members.insert(at, member)

    def remove(self, at: int) -> None:
        """Remove a member, and keep the comments in it and around it."""
        member = self.members.pop(at)
        comments = member.gap_before.rstrip()
        for token in tokenize(member.label + member.value):
            if token.type in _COMMENT_TOKENS:
                comments += f"\n{self.indent}{token.value.rstrip()}"
        comments += member.gap_after.rstrip()

        was_last = at == len(self.members)
        next_gap = self._closing_gap if was_last else self.members[at].gap_before
        ends_in_line_comment = "//" in comments.rpartition("\n")[2]
        if ends_in_line_comment and not next_gap.lstrip(" \t").startswith(("\n", "//")):
            comments += "\n"
        gap = comments + next_gap
        if not was_last:
            self.members[at].gap_before = gap
        elif self.members or gap.strip():
            self._closing_gap = gap
        else:
            self._closing_gap = ""

    def text(self) -> str:
        inside = ",".join(m.gap_before + m.label + m.value + m.gap_after for m in self.members)
        if self.members and self._has_trailing_comma:
            inside += ","
        return self._brackets[0] + inside + self._closing_gap + self._brackets[1]


def _take_member(node: JSONObject | JSONArray, at: int) -> _Member:
    """Return the text of a node's member, and take the gaps around it out of the syntax tree."""
    value = node.values[at]
    gap_before = _take_gap(node.leading_wsc)
    label = ""
    if isinstance(node, JSONObject):
        key: Node = node.keys[at]
        gap_before += _take_gap(key.wsc_before)
        label = f"{_text(key)}:{_take_gap(value.wsc_before)}"
    else:
        gap_before += _take_gap(value.wsc_before)
    gap_after = _take_gap(value.wsc_after)
    return _Member(gap_before, label, _text(value), gap_after)


def _edit_value(node: Node, old: Any, new: Any, indent: str, step: str) -> str:
    """Return the text of a node that holds `old`, edited to hold `new`."""
    if old == new:
        return _text(node)
    if isinstance(node, JSONObject) and isinstance(new, dict):
        return _edit_object(node, old, new, _Container(node, indent, step))
    if isinstance(node, JSONArray) and isinstance(new, list):
        return _edit_array(node, old, new, _Container(node, indent, step))
    return _new_text(new, indent, step)


def _edit_object(node: JSONObject, old: Json, new: Json, container: _Container) -> str:
    keys = list(map(_key_name, node.keys))
    for at, key in reversed(list(enumerate(keys))):
        if key not in new:
            container.remove(at)
        elif key not in keys[at + 1 :]:  # Of two alike, the last counts.
            edited = _edit_value(node.values[at], old[key], new[key], container.indent, container.step)
            container.members[at].value = edited
    for key, value in new.items():
        if key not in old:
            container.insert(len(container.members), f"{json.dumps(key, ensure_ascii=False)}: ", value)
    return container.text()


def _key_name(key: Node) -> str:
    """Return what a key says. JSON5 allows one without quotes."""
    assert isinstance(key, Identifier | String)
    return key.name if isinstance(key, Identifier) else key.characters


def _edit_array(node: JSONArray, old: list[Any], new: list[Any], container: _Container) -> str:
    old_texts = [json.dumps(item, sort_keys=True) for item in old]
    new_texts = [json.dumps(item, sort_keys=True) for item in new]
    runs = SequenceMatcher(None, old_texts, new_texts, autojunk=False).get_opcodes()
    for _, start, end, new_start, new_end in reversed(runs):
        # As many items as both sides have are edited in place. The rest are removed, or inserted.
        wanted = new[new_start:new_end]
        paired = min(end - start, len(wanted))
        for at, value in enumerate(wanted[:paired], start):
            edited = _edit_value(node.values[at], old[at], value, container.indent, container.step)
            container.members[at].value = edited
        for at in reversed(range(start + paired, end)):
            container.remove(at)
        for at, value in enumerate(wanted[paired:], start + paired):
            container.insert(at, "", value)
    return container.text()


def _new_text(value: Any, indent: str, step: str | None) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", f"\n{indent}")


def _text(node: Node) -> str:
    return dumps(node, dumper=ModelDumper())  # type: ignore[arg-type]  # The library's annotation is too narrow.


def _take_gap(gap: list[str | Comment]) -> str:
    """Return the text of a gap, and empty the gap, so that its node no longer prints it."""
    text = "".join(part if isinstance(part, str) else _text(part) for part in gap)
    gap.clear()
    return text


# TOML


def _new_tables(old: Json, new: Json) -> Json:
    """Return the tables of `new` that `old` lacks, each under the keys that lead to it."""
    tables = {}
    for key, value in new.items():
        if not isinstance(value, dict) or value == old.get(key):
            continue
        if isinstance(old.get(key), dict):
            tables[key] = _new_tables(old[key], value)
        else:
            tables[key] = value
    return tables


def _edit_table(table: MutableMapping[str, Any], old: Json, new: Json) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _edit_table(table[key], old[key], value)
        elif key not in old or old[key] != value:
            table[key] = value


def _restore_comments(original: str, edited: str) -> str:
    """Put back the comment lines that an edit lost.

    To tomlkit, a comment above a table is part of the table before, and is deleted with that.
    """
    old = original.splitlines(keepends=True)
    new = edited.splitlines(keepends=True)
    lines = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        kept = new[new_start:new_end]
        lines += kept
        lines += [line for line in old[start:end] if line.lstrip().startswith("#") and line not in kept]
    return "".join(lines)
