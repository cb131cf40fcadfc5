"""This module reads a file of the repository for the symbols and scripts that it uses or defines.

A script's name begins with its runner and a space, as in "npm build". A symbol's name is one word.
"""

import json
import re

_CODE_SUFFIXES = """astro bash c cc cjs clj cpp cs cts cxx dart el erl ex exs fs gd go groovy h hpp hs java jl
    js jsx kt kts lua m mjs ml mm mts nim php pl pm proto ps1 psm1 py pyi r rake rb rs scala sh sol
    svelte swift tf ts tsx vb vue zig zsh"""
# A name that has left the code may live on in these, as a setting or a column.
_SETTINGS_SUFFIXES = (
    "cfg css erb example gradle graphql html ini prisma properties scss sql toml xml yaml yml"
)
_TYPE_OF_SUFFIX = (
    dict.fromkeys(_CODE_SUFFIXES.split(), "code")
    | dict.fromkeys(_SETTINGS_SUFFIXES.split(), "settings")
    | {"mk": "make"}
)
_RUNNER_OF_MANIFEST = {
    "makefile": "make",
    "gnumakefile": "make",
    "justfile": "just",
    ".justfile": "just",
    "package.json": "npm",
    "deno.json": "deno",
}
_NOT_OURS = r"(?:^|/)(?:node_modules|vendor|third_party|Pods|\.?venv|site-packages|dist)/|\.min\."
_TESTS = r"(?i)(?:^|/)(?:tests?|spec|__tests__|__mocks__|fixtures|examples?)/"
# A table for `bytes.translate`, which makes a space of every byte that is not part of a word.
_WORDS_ONLY = bytes(byte if bytes([byte]).isalnum() or byte == ord("_") else ord(" ") for byte in range(256))
_SEVERAL_WORDS = re.compile(rb"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z0-9]_[A-Za-z0-9]")
_TARGETS = rb"(?m)^@?(\w[\w. -]*+)[^:\n]*+:(?!=)"
_LONGEST_DEFINITION = 500
# NAME_0_0 takes the name's place in the text, so that one pattern serves for every name.
# A local variable, a parameter or an import defines nothing.
_DEFINITION = rb"""(?mx)
    ^[^\n"'`/\#*]*? \b(?:class|struct|enum|interface|trait|protocol|module|object|record|actor|typealias
        |def|defp|defmodule|fn|fun|func|function\*?) [ ]+ (?:\([^()\n]*\)[ ])? (?:\w+(?:\.|::))* NAME_0_0 \b
    | ^(?:export[ ]|pub(?:\(\w+\))?[ ])? (?:const|let|var|val|static|type|\#define) [ ]+ NAME_0_0 \b
        (?![ ]*=[ ]*require)
    | ^NAME_0_0 [ ]* (?::[^=\n]+)? =(?!=)
    | ^[ \t]* (?:(?:public|private|protected|internal|static)[ ])+ (?:[\w<>\[\],.?]+[ ])* NAME_0_0 [ ]* [(<{=]
    | ^[ \t]* (?:async[ ])? NAME_0_0 \([^()\n]*\) (?::[^={\n]+)? [ ]* \{
"""
# The name of a method that overrides another is its framework's.
_INHERITED = rb"(?:super(?:\(\))?\.|@Override\s++[^\n(]*|\boverride [^\n(]*)NAME_0_0\b"


def source_type(path: str) -> str | None:
    """Return "code", "settings", the runner whose scripts the file holds, or None for any other file."""
    name = path.rpartition("/")[2].lower()
    kind = _TYPE_OF_SUFFIX.get(name.rpartition(".")[2]) or _RUNNER_OF_MANIFEST.get(name)
    return None if kind is None or re.search(_NOT_OURS, path) else kind


def is_symbol(word: bytes) -> bool:
    """Tell whether a name is made of several words. `Client` or `run` could be anyone's."""
    return 5 <= len(word) <= 80 and not word[:1].isdigit() and _SEVERAL_WORDS.search(word) is not None


def names_in(path: str, content: bytes) -> list[bytes]:
    """Return every word in a file of code or settings, or every script in a manifest."""
    kind = source_type(path)
    if kind is None:
        return []
    if kind in ("code", "settings"):
        return content.translate(_WORDS_ONLY).split()
    return [kind.encode() + b" " + script for script in _scripts(kind, content)]


def can_define(path: str, name: str) -> bool:
    """Tell whether a file is of the type that would define a name, and is no test."""
    if re.search(_TESTS, path):  # A stand-in that a test defines often bears the name of a library's class.
        return False
    runner, is_script, _script = name.partition(" ")
    return source_type(path) == (runner if is_script else "code")


def defines(content: bytes, name: str) -> bool:
    """Tell whether a file defines a symbol or a script, rather than only using it."""
    runner, is_script, word = name.encode().rpartition(b" ")
    if word not in content:
        return False
    if is_script:
        return word in _scripts(runner.decode(), content)
    lines = [line for line in content.split(b"\n") if word in line and len(line) < _LONGEST_DEFINITION]
    if not re.search(_DEFINITION, b"\n".join(lines).replace(word, b"NAME_0_0")):
        return False
    return not re.search(_INHERITED, content.replace(word, b"NAME_0_0"))


def _scripts(runner: str, content: bytes) -> list[bytes]:
    """Return the scripts in a runner's manifest, or none if that cannot be read."""
    if runner == "make":
        return b" ".join(re.findall(_TARGETS, content)).split()
    if runner == "just":  # The words after a recipe's name are its parameters.
        return [words.split()[0] for words in re.findall(_TARGETS, content)]
    try:
        names = json.loads(content).get("scripts" if runner == "npm" else "tasks", ())
        return [str(name).encode(errors="replace") for name in names]
    except (ValueError, AttributeError, TypeError, RecursionError):
        return []
