"""Hold a tool call to the rules in the memory, and show the lessons that name a file that it changes.

Reading the memory before every tool call would be too slow, so `rulebook_compiler` makes a rulebook of it.
That is saved in a cache file, which can be deleted at any time. A rule can deny a call, and do nothing else.
"""

import json
import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypedDict

from memwatchd import __version__
from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs, replace_text
from memwatchd.clients import Reply
from memwatchd.hooks.call import Call, add_record, read_records
from memwatchd.hooks.gate import Gate
from memwatchd.hooks.shell import PRINTING, Command, program_name, removed_by, replaced_by, written_by
from memwatchd.project.folders import NEVER_ENTERED, Glob, signature
from memwatchd.text.formatting import cut

_FORMAT = f"5 {__version__}"
_MAX_LESSONS_SHOWN = 5
_MAX_CHANGED_FILES = 20_000
_MAX_JOINED_LETTERS = 4  # A longer word after one dash is one option, as `-delete` is.
_SEARCHING = ("grep", "rg", "ls")
# These options often stand before a subcommand, and take the next word as their value.
_OPTIONS_WITH_VALUE = frozenset(
    """-C -c -f -F -H -n -p -R -w --config --context --cwd --dir --directory --file --filter --git-dir --host
    --kubeconfig --namespace --prefix --profile --project --project-name --region --repo --work-tree
    --workspace""".split()  # noqa: SIM905
)


class CompiledRule(TypedDict):
    """A compiled rule is one command or glob that an entry forbids, ready to be matched."""

    kind: str
    text: str
    place: str
    """The file's name and the line's number."""
    entry: str
    """The entry's id."""
    words: list[str]
    """For a command: its words."""
    literal: str
    """For a glob: its longest piece without a wildcard, in lower case. Every path that matches holds it."""


class CompiledFile(TypedDict):
    """A compiled file is what one memory file adds to the rulebook."""

    options: str
    """Everything besides its content that the result depends on."""
    rules: list[CompiledRule]
    mentions: dict[str, list[str]]
    """For each file name that its lessons hold, their ids."""
    entries: dict[str, str]
    """What the agent is shown of each entry, by its id."""


class SourceState(TypedDict):
    """This is how a file or a folder stood when the rulebook was made from it."""

    signature: list[int] | None
    names: str | None
    """For a folder, what `names_in` gave."""


class Rulebook(NamedTuple):
    """A rulebook holds all that the hook before a tool call needs to know of a project's memory."""

    roots: list[str]
    """The project's root and, in a linked worktree, the main one's."""
    sources: dict[str, SourceState]
    files: dict[str, CompiledFile]
    gate: Gate | None
    """It is None if the gate is turned off."""
    memory: list[str]
    """The path of every memory file, whatever the settings."""

    def is_current(self) -> bool:
        return all(is_unchanged(path, state) for path, state in self.sources.items())

    def rules(self, kind: str) -> list[tuple[CompiledFile, CompiledRule]]:
        """Return the rules of one kind, each with its file."""
        rules = []
        for file in self.files.values():
            rules += [(file, rule) for rule in file["rules"] if rule["kind"] == kind]
        return rules


def check_call(call: Call, book: Rulebook) -> Reply | None:
    """Return a denial if a tool call breaks a rule, and count it."""
    broken = _broken_run_rule(call, book) or _broken_edit_rule(call, book)
    if broken is None:
        return None
    file, rule = broken
    with suppress(OSError):  # Only the count is lost.
        add_record(_stops_file(call.dirs, book), {"kind": rule["kind"], "text": rule["text"]})
    return Reply(
        denial=f"memwatchd: this project's memory says never to {rule['kind']} `{rule['text']}` "
        f"({rule['place']}), so nothing in this call was run. Do as the entry says, or ask the "
        f"person; do not work around it.\n\n{file['entries'][rule['entry']]}"
    )


def count_stops(dirs: AppDirs, book: Rulebook) -> Counter[tuple[str, str]]:
    """Return how many calls each rule has denied, by the rule's kind and text."""
    return Counter((record["kind"], record["text"]) for record in read_records(_stops_file(dirs, book)))


def lessons_to_show(call: Call, book: Rulebook) -> str:
    """Return the lessons and decisions that name a file that a tool writes, each once in a conversation."""
    entries = _entries_naming(book, [path.relative_to(call.root) for path in call.written_files])
    if not entries:
        return ""
    for record in read_records(call.session_file("lessons")):
        if record["agent"] == call.event.agent:
            for entry_id in record["ids"]:
                entries.pop(entry_id, None)
    if not entries:
        return ""
    add_record(call.session_file("lessons"), {"agent": call.event.agent, "ids": list(entries)})
    paragraphs = ["memwatchd: these entries in this project's memory name a file that this call changes."]
    paragraphs += islice(entries.values(), _MAX_LESSONS_SHOWN)
    if len(entries) > _MAX_LESSONS_SHOWN:
        paragraphs.append(f"Recall the file's name for {len(entries) - _MAX_LESSONS_SHOWN:,} more.")
    return cut("\n\n".join(paragraphs), call.client.context_limit)


def _stops_file(dirs: AppDirs, book: Rulebook) -> Path:
    return dirs.cache_file(book.roots[-1], "stops")


def _entries_naming(book: Rulebook, paths: list[Path]) -> dict[str, str]:
    """Return the text of each entry that names one of these files, by its whole path or only its end."""
    endings = []
    for path in paths:
        endings += ["/".join(path.parts[at:]) for at in range(len(path.parts))]
    entries = {}
    for ending in endings:
        for file in book.files.values():
            for entry_id in file["mentions"].get(ending, ()):
                entries[entry_id] = file["entries"][entry_id]
    return entries


# The cache


def read_saved(dirs: AppDirs, root: Path) -> Rulebook | None:
    """Return a project's saved rulebook, current or not, or None if there is none that can be read."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads(dirs.cache_file(root, "rules").read_bytes())
        if saved["format"] == _FORMAT and saved["book"]["roots"][0] == str(root):
            return Rulebook(**saved["book"])
    return None


def save(dirs: AppDirs, root: Path, book: Rulebook) -> None:
    path = dirs.cache_file(root, "rules")
    with suppress(OSError):  # The rules hold on a full disk too.
        path.parent.mkdir(mode=FOLDER_MODE, exist_ok=True)
        replace_text(path, json.dumps({"format": _FORMAT, "book": book._asdict()}), durable=False)


def is_unchanged(path: str, state: SourceState) -> bool:
    """Return whether a file is as it was, or a folder holds the same names."""
    now = signature(path)
    if now is None:
        return state["signature"] is None
    if list(now) == state["signature"]:
        return True
    # Saving any file changes its folder's signature, so the names have the last word.
    if state["names"] is not None:
        with suppress(OSError), os.scandir(path) as scan:
            return names_in(scan) == state["names"]
    return False


def names_in(entries: Iterable[os.DirEntry[str]]) -> str:
    """Return the names in a folder, with the targets of its links, as one text."""
    names = [f"{entry.name}>{os.readlink(entry)}" if entry.is_symlink() else entry.name for entry in entries]
    return "/".join(sorted(names))


# "Never run"


def is_named(words: list[str], command: Command) -> bool:
    """Return whether a rule's words name a command.

    It must be the same program, with the rule's subcommands first, and its options and paths anywhere.
    """
    if program_name(words[0]) != command.program or not _is_in_named_folder(words[0], command):
        return False
    wanted = _Arguments(map(command.fold_case, words[1:]))
    given = _Arguments(map(command.fold_case, command.arguments))
    if not all(map(given.has_option, wanted.options)):
        return False
    wanted_paths = {word for _option, word in wanted.operands if _is_path(word)}
    given_paths = {_plain_path(word) for _option, word in given.operands if word}
    if not given_paths.issuperset(map(_plain_path, wanted_paths)):
        return False
    # After an option, a word is either a subcommand like any other, or that option's value.
    others = [(option, word) for option, word in wanted.operands if word not in wanted_paths]
    all_words = [word for _option, word in others]
    without_values = [word for option, word in others if not option or (option, word) not in given.operands]
    return given.begins_with(all_words, wanted_paths) or given.begins_with(without_values, wanted_paths)


class _Arguments:
    """This sorts the words after a program's name into options and operands."""

    def __init__(self, words: Iterable[str]) -> None:
        self.options: set[str] = set()
        self.operands: list[tuple[str, str]] = []
        """Each is paired with the option just before it, if there is one."""
        option_before = ""
        for word in words:
            name, equals, value = word.partition("=")
            is_option = word.startswith("-") and word != "-" and " " not in name
            if not is_option or "--" in self.options:
                self.operands.append((option_before, word))
                option_before = ""
            elif equals:
                self.options.add(name)
                self.operands.append((name, value))
                option_before = ""
            else:
                self.options.add(name)
                option_before = name
        self._letters = set("".join(map(_joined_letters, self.options)))

    def has_option(self, option: str) -> bool:
        """Return whether an option is given, where `-rf` is also `-fr` and `-r -f`."""
        letters = _joined_letters(option)
        return option in self.options or (letters != "" and self._letters.issuperset(letters))

    def begins_with(self, words: list[str], ignored: set[str]) -> bool:
        """Return whether these words are the first operands, apart from `ignored` and options' values."""
        matched = 0
        for option, word in self.operands:
            if matched == len(words):
                break
            if word == words[matched]:
                matched += 1
            elif word not in ignored and not _is_value_of(option, word):
                return False
        return matched == len(words)


def _broken_run_rule(call: Call, book: Rulebook) -> tuple[CompiledFile, CompiledRule] | None:
    by_program: dict[str, list[tuple[CompiledFile, CompiledRule]]] = {}
    for file, rule in book.rules("run"):
        by_program.setdefault(program_name(rule["words"][0]), []).append((file, rule))
    for command in call.commands:
        for file, rule in by_program.get(command.program, ()):
            if is_named(rule["words"], command) and not _only_reads_memory(call, book, command):
                return file, rule
    return None


def _only_reads_memory(call: Call, book: Rulebook, command: Command) -> bool:
    """Return whether a command does nothing but read the memory. Some clients have no other way to read."""
    if command.program == "memwatchd":
        return command.arguments[:1] in (["recall"], ["context"])
    writes = any(name != os.devnull for name in written_by(command))
    if writes or command.program not in PRINTING + _SEARCHING:
        return False
    named = {str(call.resolve(name)) for name in call.expand(command.argument_paths())}
    existing = set(filter(os.path.exists, named))
    memory_folders = set(map(os.path.dirname, book.files)) - set(book.roots)
    return bool(existing) and existing <= book.files.keys() | memory_folders


def _is_in_named_folder(program: str, command: Command) -> bool:
    """Return whether a command's program is in the folder that a rule's first word names, if it names one.

    So a rule against `/usr/bin/python` leaves `.venv/bin/python` alone.
    """
    named = posixpath.dirname(_plain_path(program)).lower().lstrip("/")
    used = posixpath.dirname(_plain_path(command.path(command.words[0]))).lower()
    return not named or f"/{used}".endswith(f"/{named.removeprefix('~/')}")


def _joined_letters(option: str) -> str:
    letters = option[1:]
    return letters if letters.isalpha() and len(letters) <= _MAX_JOINED_LETTERS else ""


def _is_value_of(option: str, word: str) -> bool:
    """Return whether a word seems to be the value of the option before it, and so no subcommand."""
    if not option:
        return False
    return option in _OPTIONS_WITH_VALUE or _is_path(word) or "=" in word or word.isdigit()


def _is_path(word: str) -> bool:
    return any(char in word for char in "/\\.~*")


def _plain_path(word: str) -> str:
    return posixpath.normpath(word.replace("\\", "/"))


# "Never edit"


def _broken_edit_rule(call: Call, book: Rulebook) -> tuple[CompiledFile, CompiledRule] | None:
    rules = book.rules("edit")
    if not rules:
        return None
    for path in islice(_changed_paths(call), _MAX_CHANGED_FILES):
        lowered = path.lower()
        for file, rule in rules:
            # The first test spares compiling most globs.
            if rule["literal"] in lowered and _is_covered(rule["text"], path, book.roots):
                return file, rule
    return None


def _changed_paths(call: Call) -> Iterator[str]:
    """Yield the absolute paths that a tool would change, including the files in a folder that it removes."""
    for name in call.event.paths:
        yield from _spellings(call, name)
    overwritten = []
    removed = []
    for command in call.commands:
        overwritten += written_by(command) + replaced_by(command)
        removed += removed_by(command)
    for name in call.expand(overwritten):
        yield from _spellings(call, name)
    for name in call.expand(removed):
        yield from _spellings(call, name)
        yield from _files_under(call, name)


def _spellings(call: Call, name: str) -> set[str]:
    """Return a file's absolute path as it is named, and as the links on the way to it lead."""
    folder, last = os.path.split(name)
    paths = (call.resolve(".") / name, call.resolve(folder) / last, call.resolve(name))
    return set(map(os.path.normpath, paths))


def _files_under(call: Call, name: str) -> Iterator[str]:
    """Yield the files in a folder, but not those that tools install, which are not the project's."""
    if os.path.islink(call.resolve(".") / name) or not NEVER_ENTERED.isdisjoint(name.split("/")):
        return
    for folder, subfolders, files in os.walk(call.resolve(name)):
        subfolders[:] = [subfolder for subfolder in subfolders if subfolder not in NEVER_ENTERED]
        for file in files:
            yield os.path.join(folder, file)


def _is_covered(pattern: str, path: str, roots: list[str]) -> bool:
    """Return whether a rule's glob covers a path. As in `.gitignore`, a bare name holds at any depth."""
    pattern = os.path.expanduser(pattern).replace("\\", "/")
    path = path.replace("\\", "/")
    glob = Glob(pattern if "/" in pattern.rstrip("/") else f"**/{pattern}")
    is_absolute = pattern.startswith("/") or pattern[1:3] == ":/"
    if is_absolute and glob.matches(path):
        return True
    # A worktree may lie inside the main one, so the first root that holds the file is the one meant.
    for root in roots:
        prefix = os.path.join(root, "").replace("\\", "/")
        if path.startswith(prefix):
            return glob.matches(path.removeprefix(prefix))
    return False
