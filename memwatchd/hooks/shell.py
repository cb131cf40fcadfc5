"""Work out which files a shell command plainly prints, writes, replaces or removes.

This serves checks against habit, not against malice, so whatever is unclear is left out. File names are
relative to the folder in which the script starts.
"""

import os
from collections.abc import Iterable
from itertools import pairwise

from memwatchd.text.shell import Command, option_letters, program_name

_PRINTING_ALL = ("cat", "type", "gc", "get-content", "nl")
PRINTING = (*_PRINTING_ALL, "head", "tail", "sed", "less", "more")
_NOT_FILTERING = ("cd", "echo", "printf")
_REMOVING = ("rm", "rmdir", "unlink", "shred", "trash", "remove-item", "ri", "del", "erase", "rd", "git rm")
_MOVING = ("mv", "move-item", "mi", "move", "rename-item", "ren", "git mv")
_COPYING = ("cp", "install", "ln", "rsync", "copy-item", "cpi", "copy")
_RESETTING = ("touch", "truncate", "new-item", "ni", "clear-content")
_WRITING_CMDLETS = ("set-content", "add-content", "out-file", "tee-object")
_CMDLET_SWITCHES = ("-append", "-force", "-nonewline", "-noclobber", "-passthru", "-recurse")
_CMDLET_PATH_OPTIONS = ("-path", "-filepath", "-literalpath")
_CMDLET_PART_OPTIONS = ("-totalcount", "-head", "-first", "-tail", "-last")


def printed_by(command: Command) -> list[str]:
    """Return the files whose text a command may print. Any argument may be one, so the caller must pick."""
    if command.program not in PRINTING or _edited_in_place(command):
        return []
    return command.argument_paths()


def prints_whole_files(commands: list[Command]) -> bool:
    """Return whether nothing in a script could keep part of a file from the output."""
    for command in commands:
        if command.program not in _PRINTING_ALL + _NOT_FILTERING or command.output_files:
            return False
        if any(word.lower() in _CMDLET_PART_OPTIONS for word in command.arguments):
            return False
    return True


def written_by(command: Command) -> list[str]:
    """Return the files into which a command puts text of its own."""
    names = _written_as_arguments(command) + _edited_in_place(command)
    return _known_paths(command, command.output_files + names)


def replaced_by(command: Command) -> list[str]:
    """Return the files that a command creates or overwrites whole, as a copy does."""
    verb, operands = _verb_and_operands(command)
    if verb == "dd":
        return _known_paths(
            command, [word.removeprefix("of=") for word in operands if word.startswith("of=")]
        )
    if verb in _RESETTING:
        values = _option_values(command, ("-r", "-s", "-d", "-t"))
        return _known_paths(command, [word for word in operands if word not in values])
    if verb not in _COPYING + _MOVING:
        return []
    sources, destination = _sources_and_destination(command, operands)
    if not sources or not destination:
        return []
    # Whether it is a folder is not known here, and a name under a file matches nothing new.
    inside = [os.path.join(destination, os.path.basename(name.rstrip("/\\"))) for name in sources]
    return _known_paths(command, [destination, *inside])


def removed_by(command: Command) -> list[str]:
    """Return the files and whole folders that a command deletes or moves away."""
    verb, operands = _verb_and_operands(command)
    if verb in _MOVING:
        sources, _destination = _sources_and_destination(command, operands)
        return _known_paths(command, sources)
    if verb in _REMOVING and "--cached" not in command.arguments:
        return _known_paths(command, operands)
    return []


def overwritten_by(commands: list[Command]) -> list[str]:
    """Return the files whose whole text a script replaces or removes, without having passed it on."""
    overwritten = []
    passed_on: set[str] = set()
    writes_a_file = any(command.output_files for command in commands)
    for command in commands:
        overwritten += _emptied_by(command)
        if command.program != "touch":
            # `cat new old > both && mv both old` only adds to the file.
            overwritten += [name for name in replaced_by(command) if name not in passed_on]
        overwritten += removed_by(command)
        if writes_a_file:
            passed_on.update(printed_by(command))
    return overwritten


def _emptied_by(command: Command) -> list[str]:
    """Return those of the files in `written_by` that are emptied first."""
    options = {command.fold_case(word) for word in command.arguments}
    appends = command.program == "add-content" or not options.isdisjoint(("-a", "--append", "-append"))
    names = [] if appends else _written_as_arguments(command)
    return _known_paths(command, command.emptied_files + names)


def _written_as_arguments(command: Command) -> list[str]:
    """Return the files that `tee` or one of PowerShell's writing commands is given."""
    if command.program == "tee":
        return _operands(command)
    if command.program in _WRITING_CMDLETS:
        return _option_values(command, _CMDLET_PATH_OPTIONS) or _operands(command)[:1]
    return []


def _verb_and_operands(command: Command) -> tuple[str, list[str]]:
    """Return what a command does, such as `rm` or `git rm`, and the names that it does it to."""
    operands = _option_values(command, _CMDLET_PATH_OPTIONS) + _operands(command)
    if command.program != "git" or not operands:
        return command.program, operands
    folders = _option_values(command, ("-C",)) if command.arguments[0] == "-C" else []
    subcommand, *names = operands[len(folders) :] or [""]
    return f"git {subcommand}", [os.path.join(*folders, name) for name in names]


def _sources_and_destination(command: Command, operands: list[str]) -> tuple[list[str], str]:
    """Divide the operands of a copy or a move."""
    options = ("-destination", "-newname") if command.powershell else ("-t", "--target-directory")
    if command.program != "rsync" and (named := _option_values(command, options)):
        return [word for word in operands if word != named[0]], named[0]
    if not operands:
        return [], ""
    return operands[:-1], operands[-1]


def _known_paths(command: Command, names: Iterable[str]) -> list[str]:
    """Return the paths of these files, without those that depend on a variable, or Windows's null device."""
    paths = [command.path(name) for name in names if name and program_name(name) != "nul"]
    return [path for path in paths if set(path).isdisjoint("$`\0")]


def _option_values(command: Command, options: tuple[str, ...]) -> list[str]:
    return [word for before, word in pairwise(command.arguments) if command.fold_case(before) in options]


def _operands(command: Command) -> list[str]:
    """Return the arguments that are not options. In PowerShell, leave out the options' values too."""
    operands = []
    for before, word in pairwise(["", *command.arguments]):
        follows_long_option = before.startswith("-") and len(before) > 3
        is_value = command.powershell and follows_long_option and before.lower() not in _CMDLET_SWITCHES
        if not word.startswith("-") and not is_value:
            operands.append(word)
    return operands


def _edited_in_place(command: Command) -> list[str]:
    """Return the files that `sed -i` or `perl -i` edits."""
    if command.program not in ("sed", "gsed", "perl") or not any(map(_is_in_place_option, command.arguments)):
        return []
    names = [
        word
        for before, word in pairwise(["", *command.arguments])
        if word and not word.startswith("-") and not _is_script_option(before)
    ]
    if any(map(_is_script_option, command.arguments)):
        return names
    return names[1:]  # The first is the script.


def _is_in_place_option(word: str) -> bool:
    """Return whether a word is `--in-place` or `-i`, which may follow other letters, as in `-pi`."""
    return word.startswith("--in-place") or (
        word.startswith("-") and word[1:].lstrip("nrEpl0").startswith("i")
    )


def _is_script_option(word: str) -> bool:
    return word in ("--expression", "--file") or option_letters(word).endswith(("e", "f"))
