"""Hold a tool call to the rules in the memory, and show the lessons that name a file that it changes.

Reading the memory before every tool call would be too slow, so `rulebook_compiler` makes a rulebook of it.
That is saved in a cache file, which can be deleted at any time. A rule can deny a call, and do nothing else.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

from memwatchd import __version__
from memwatchd.base.app_dirs import FOLDER_MODE, PERSONAL_FILE, AppDirs, name_for, replace_text
from memwatchd.clients import Reply
from memwatchd.hooks.call import Call, add_record, read_records
from memwatchd.hooks.gate import Gate
from memwatchd.hooks.shell import PRINTING, removed_by, replaced_by, written_by
from memwatchd.project.folders import NEVER_ENTERED, Glob, signature
from memwatchd.project.names import INSTRUCTION_FILES
from memwatchd.text.command_pattern import Remedy, follows, is_named, keys_of
from memwatchd.text.formatting import cut
from memwatchd.text.shell import Command

_FORMAT = f"8 {__version__}"
_MAX_LESSONS_SHOWN = 5
_MAX_CHANGED_FILES = 20_000
_SEARCHING = ("grep", "rg", "ls")


class CompiledRule(TypedDict):
    """A compiled rule is one command or glob that an entry forbids, ready to be matched."""

    kind: str
    text: str
    place: str
    """The file's name and the line's number."""
    entry: str
    """The entry's id."""
    key: str
    """For a command: its `key_of_rule`. For a glob: its longest piece without a wildcard, in lower case."""
    words: NotRequired[list[str]]
    remedies: NotRequired[list[Remedy]]
    """What the entry recommends, if the words would name that too."""


class CompiledFile(TypedDict):
    """A compiled file is what one memory file adds to the rulebook."""

    options: str
    """Everything besides its content that the result depends on."""
    owner: str
    """Whose memory it is, in the words of a denial."""
    scopes: list[str]
    """The folders under which its rules hold, as in `MemoryFile.scopes`."""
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
    worktrees: list[str]
    """The project's root in each worktree, the innermost first, since one may lie inside another."""
    sources: dict[str, SourceState]
    git_index: str
    """The path of git's index. It is among the sources because it names the packages' instructions."""
    files: dict[str, CompiledFile]
    gate: Gate | None
    """It is None if the gate is turned off."""
    memory: list[str]
    """The path of every memory file, whatever the settings."""
    handoffs: list[str]
    """The path of each file that could be the handoff, in any worktree."""
    has_secrets: bool
    """Some memory file holds a secret."""

    def is_current(self, call: Call | None = None) -> bool:
        """Return whether nothing has changed that bears on the rules or, if one is given, on a call.

        Git's index changes all the time, and matters to a call only if that enters a package that is new.
        """
        for path, state in self.sources.items():
            if is_unchanged(path, state):
                continue
            if call is None or path != self.git_index or _meets_new_instructions(call, self):
                return False
        return True

    def rules(self, kind: str) -> list[tuple[CompiledFile, CompiledRule]]:
        """Return the rules of one kind, each with its file."""
        rules = []
        for file in self.files.values():
            rules += [(file, rule) for rule in file["rules"] if rule["kind"] == kind]
        return rules


def check_call(call: Call, book: Rulebook) -> Reply | None:
    """Return a denial if a tool call breaks a rule, and count it."""
    if _changes_personal_memory(call):
        return Reply(
            denial="memwatchd: that file is the person's own memory, which reaches every project, so "
            "nothing in this call was run. Add to it with the `remember_personal` tool, which they approve, "
            "or ask them to edit it."
        )
    broken = find_broken_rule(call, book)
    if broken is None:
        return None
    file, rule = broken
    with suppress(OSError):  # Only the count is lost.
        add_record(stops_file(call.dirs, book), {"format": 1, "kind": rule["kind"], "text": rule["text"]})
    return Reply(
        denial=f"memwatchd: {file['owner']} says never to {rule['kind']} `{rule['text']}` "
        f"({rule['place']}), so nothing in this call was run. Do as the entry says, or ask the "
        f"person; do not work around it.\n\n{file['entries'][rule['entry']]}"
    )


def find_broken_rule(call: Call, book: Rulebook) -> tuple[CompiledFile, CompiledRule] | None:
    """Return the first rule that a tool call breaks, with its file."""
    return _broken_run_rule(call, book) or _broken_edit_rule(call, book)


def stops_file(dirs: AppDirs, book: Rulebook) -> Path:
    """Return the file that has a record of each call that was denied. Worktrees share one."""
    return dirs.state / "stops" / f"{name_for(book.roots[-1])}.jsonl"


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


def _meets_new_instructions(call: Call, book: Rulebook) -> bool:
    """Return whether a call works under an instruction file that the rulebook does not know."""
    places = {call.resolve(command.folder) for command in call.commands}
    places.update(call.resolve(name).parent for name in call.event.paths)
    folders = {
        folder for place in places for folder in (place, *place.parents) if call.root in folder.parents
    }
    paths = [folder / name for folder in folders for name in INSTRUCTION_FILES]
    return any(os.path.isfile(path) and os.path.realpath(path) not in book.memory for path in paths)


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


def _broken_run_rule(call: Call, book: Rulebook) -> tuple[CompiledFile, CompiledRule] | None:
    rules = book.rules("run")
    if not rules:
        return None
    by_key: dict[str, list[int]] = {}
    for index, (_file, rule) in enumerate(rules):
        by_key.setdefault(rule["key"], []).append(index)
    for command in call.commands:
        candidates = [index for key in keys_of(command) for index in by_key.get(key, ())]
        broken = [rules[index] for index in sorted(candidates) if _breaks(rules[index][1], command)]
        broken = [(file, rule) for file, rule in broken if _runs_under(call, book, command, file["scopes"])]
        if broken and not _only_reads_memory(call, book, command):
            # Of `npm install` and `npm i`, the one that is spelled as the command is the one to cite.
            return max(broken, key=lambda found: set(found[1]["words"]) <= set(command.words))
    return None


def _breaks(rule: CompiledRule, command: Command) -> bool:
    if any(follows(remedy, command) for remedy in rule.get("remedies", ())):
        return False
    return is_named(rule["words"], command)


def _runs_under(call: Call, book: Rulebook, command: Command, scopes: list[str]) -> bool:
    """Return whether a command runs under one of these folders, or an argument names something there."""
    if "" in scopes:
        return True
    values = [word.rpartition("=")[2] for word in command.arguments if "\0" not in word]
    for path in (command.folder, *map(command.path, values)):
        name = _name_in_project(str(call.resolve(path)), book)
        if name is not None and f"{name}/".startswith(tuple(scopes)):
            return True
    return False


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


# "Never edit"


def _broken_edit_rule(call: Call, book: Rulebook) -> tuple[CompiledFile, CompiledRule] | None:
    rules = book.rules("edit")
    if not rules:
        return None
    for path in islice(_changed_paths(call), _MAX_CHANGED_FILES):
        lowered = path.lower()
        for file, rule in rules:
            # The first test spares compiling most globs.
            if rule["key"] in lowered and _is_covered(rule["text"], file["scopes"], path, book):
                return file, rule
    return None


def _changes_personal_memory(call: Call) -> bool:
    if PERSONAL_FILE not in " ".join([*call.event.paths, call.event.command]).lower():
        return False
    personal = str(call.dirs.personal_file).lower()
    return any(path.lower() == personal for path in islice(_changed_paths(call), _MAX_CHANGED_FILES))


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


def _is_covered(pattern: str, scopes: list[str], path: str, book: Rulebook) -> bool:
    """Return whether a rule's glob covers a path. As in `.gitignore`, a bare name holds at any depth."""
    pattern = os.path.expanduser(pattern).replace("\\", "/")
    path = path.replace("\\", "/")
    glob = Glob(pattern if "/" in pattern.rstrip("/") else f"**/{pattern}")
    is_absolute = pattern.startswith("/") or pattern[1:3] == ":/"
    if is_absolute and glob.matches(path):
        return True
    name = _name_in_project(path, book)
    if name is None:
        return False
    # In a package's file, people write paths both from the package and from the root.
    folders = [folder for folder in scopes if name.startswith(folder)]
    return any(glob.matches(name) or glob.matches(name.removeprefix(folder)) for folder in folders)


def _name_in_project(path: str, book: Rulebook) -> str | None:
    """Return a path from the project's root in whichever worktree holds it, or None if none does."""
    path = path.replace("\\", "/")
    for root in book.worktrees:
        prefix = os.path.join(root, "").replace("\\", "/")
        if f"{path}/".startswith(prefix):
            return path[len(prefix) :]
    return None
