"""The catalog agrees with the source, and the source says nothing that the catalog cannot reach."""

import ast
import re
import symtable
import zipfile
from gettext import GNUTranslations
from io import BytesIO
from string import Formatter

import pytest
from babel.messages.mofile import write_mo
from update_catalog import (
    MO,
    PACKAGE,
    called,
    clicks_messages,
    nodes_under,
    our_messages,
    read_catalog,
    translation_of,
)

from memwatchd.text.secrets import mask

MESSAGES = [message for message in read_catalog() if message.id]
SPEAKERS = {
    "say",
    "say_each",
    "warn",
    "Result",
    "UsageError",
    "click.UsageError",
    "click.echo",
    "click.secho",
}
ERRORS = {
    "Error",
    "SettingsError",
    "Refused",
    "Busy",
    "OutOfTime",
    "CannotHold",
    "NotShown",
    "NoAnswer",
    "AlreadyRunning",
}
FOR_THE_AGENT = ("notes/briefing", "hooks/mcp_server.py")


def english_of(message):
    return message.id[0] if message.pluralizable else message.id


def placeholders(template):
    fields = {tuple(field) for _, *field in Formatter().parse(template) if field[0] is not None}
    return fields | set(re.findall(r"%\(\w+\)\w", template))


def test_every_message_has_a_translation():
    translated = {message.id for message in MESSAGES if translation_of(message) and not message.fuzzy}
    assert our_messages().keys() - translated == set()


def test_the_catalog_has_no_unused_entry():
    assert {message.id for message in MESSAGES} - our_messages().keys() - clicks_messages() == set()


def test_a_translation_keeps_the_placeholders_and_the_commands():
    for message in MESSAGES:
        english, chinese = english_of(message), translation_of(message)
        # Click's name for a type of number is English, and all of ours are whole numbers.
        assert placeholders(chinese) == placeholders(english.replace("{number_type}", "")), english
        assert re.findall("</?[a-z]+>", chinese) == re.findall("</?[a-z]+>", english), english
        assert all(command in chinese for command in re.findall(r"`[^` ][^`]*`", english)), english


def test_no_translation_makes_what_follows_it_look_like_a_secret():
    """All output is masked, and "密码：" is among the labels that give a secret away."""
    for message in MESSAGES:
        text = re.sub(r"\{.*?\}", "3f2a9c1b07de", translation_of(message))
        assert mask(text) == text


def test_the_compiled_catalog_is_current():
    write_mo(fresh := BytesIO(), read_catalog())
    compiled, wanted = (
        GNUTranslations(BytesIO(data))._catalog for data in (MO.read_bytes(), fresh.getvalue())
    )
    assert compiled | {"": ""} == wanted | {"": ""}  # The header names the version of Babel.


@pytest.mark.slow
def test_the_wheel_has_the_catalog(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert archive.read("memwatchd/base/zh.mo") == MO.read_bytes()


def test_a_message_is_given_the_values_that_it_names():
    for name, node in nodes_under(PACKAGE):
        if called(node) == "_" and node.keywords:
            named = {field[0] for field in placeholders(node.args[0].value)}
            assert named == {keyword.arg for keyword in node.keywords}, f"{name}:{node.lineno}"


def bare_text(node):
    """The literal text that an expression may yield, other than through a message."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.JoinedStr(values=parts) | ast.List(elts=parts) | ast.BoolOp(values=parts):
            return [text for part in parts for text in bare_text(part)]
        case ast.IfExp(body=one, orelse=other) | ast.BinOp(left=one, right=other):
            return bare_text(one) + bare_text(other)
        case ast.GeneratorExp(elt=each) | ast.ListComp(elt=each):
            return bare_text(each)
    return []


def test_nothing_is_said_or_raised_in_bare_english():
    bare = [
        f"{name}:{node.lineno} {text}"
        for name, node in nodes_under(PACKAGE)
        if called(node) in SPEAKERS | ERRORS and not name.startswith(FOR_THE_AGENT)
        for argument in (node.args[1:] if called(node) == "Result" else node.args[:1])
        for text in bare_text(argument)
        if re.search(r"[A-Za-z]{2}", re.sub(r"memwatchd:|log:", "", text))
    ]
    assert bare == []


def test_no_function_that_makes_a_message_also_uses_the_underscore_as_a_variable():
    for path in PACKAGE.rglob("*.py"):
        scopes = symtable.symtable(path.read_text("utf-8"), path.name, "exec").get_children()
        for scope in scopes:
            scopes += scope.get_children()
            for symbol in scope.get_symbols():
                is_shadow = symbol.get_name() == "_" and not symbol.is_global() and symbol.is_referenced()
                assert not is_shadow, f"{path}: {scope.get_name()}"
