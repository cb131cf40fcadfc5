"""Words for a person: English text that remembers how it was made, so that it can be translated later.

The log, JSON and the agent use a message as the `str` that it is. `+`, `join` and `str(error)` keep
what it remembers; an f-string, like any other operation on text, leaves plain English.
"""

from collections.abc import Iterable, Mapping
from typing import Any


class Message(str):
    """English text, with the template and the values that it was made from."""

    forms: tuple[str, ...]
    """Its template, or a singular and a plural one, between which the value `count` chooses."""
    values: Mapping[str, Any]

    def format(self, /, **values: object) -> "Message":  # type: ignore[override]
        """Fill in a template that was written ahead of its values, as in a table."""
        return compose(self.forms, values)

    def __add__(self, other: str) -> str:
        return join("", [self, other])

    def __radd__(self, other: str) -> str:
        return join("", [other, self])

    def __str__(self) -> str:
        return self


def _(template: str, /, **values: object) -> Message:
    """Make a message. `template` is always a literal: other people's text is only ever a value."""
    return compose((template,), values)


def compose(forms: tuple[str, ...], values: Mapping[str, object]) -> Message:
    """Make a message from one template, or from a singular and a plural one."""
    plain = {name: value if isinstance(value, int | float) else str(value) for name, value in values.items()}
    template = forms[0] if plain.get("count") == 1 else forms[-1]
    message = Message(template.format_map(plain) if plain else template)
    message.forms = forms
    message.values = plain
    return message


def join(separator: str, parts: Iterable[str]) -> str:
    """Join texts as `str.join` does, so that the messages among them can still be translated."""
    values = {f"part{number}": part for number, part in enumerate(parts)}
    template = "{separator}".join(f"{{{name}}}" for name in values)
    return compose((template,), values | {"separator": separator}) if values else ""


def labelled(label: object, text: str) -> str:
    """Return "label: text", with the colon of the reader's language."""
    return _("{label}: {text}", label=label, text=text)


def pack(data: object) -> object:
    """Make `data` ready for `json.dumps`. A message keeps only the values that its text shows."""
    if isinstance(data, Message):
        used = {name: value for name, value in data.values.items() if f"{{{name}" in data.forms[-1]}
        return {"$forms": data.forms, "values": pack(used)}
    if isinstance(data, Mapping):
        return {name: pack(item) for name, item in data.items()}
    if isinstance(data, list | tuple):
        return [pack(item) for item in data]
    return data


def unpack(fields: dict[str, Any]) -> object:
    """Reverse `pack`, as the `object_hook` of `json.loads`."""
    return compose(tuple(fields["$forms"]), fields["values"]) if "$forms" in fields else fields
