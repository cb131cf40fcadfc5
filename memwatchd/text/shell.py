"""Work out which programs a shell script plainly runs, and where.

This serves checks against habit, not against malice, so whatever is unclear is left out. File names are
relative to the folder in which the script starts.
"""

import os
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from memwatchd.text.shell_syntax import SimpleCommand, split_script

# These bound the work, which would otherwise grow with the square of a script's length.
_MAX_WRAPPERS = 8
_MAX_NESTING = 4
_MAX_PATH = 4096

_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "{", "!")
# Each with the options that take a value. Runners such as `npx` are in `programs`.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "time": "-f -o",
    "timeout": "-k -s --signal --kill-after",
    "stdbuf": "-i -o -e",
    "xargs": "-a -d -E -I -L -n -P -s",
    "watch": "-n --interval",
    "exec": "-a",
    "wsl": "-d -u --distribution --user",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "caffeinate", "source", "."), ""),
}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
_SHELL_OPTIONS_WITH_VALUE = "-o -O"
_POWERSHELLS = ("pwsh", "powershell")
_CHANGING_FOLDER = ("cd", "pushd", "chdir", "set-location", "sl")
_FOLDER_VARIABLES = {"$PWD": ".", "${PWD}": ".", "$HOME": "~", "${HOME}": "~"}


class Command:
    """A command is one program that a script runs, with its arguments."""

    def __init__(
        self, words: list[str], simple: SimpleCommand, is_wrapped: bool, folder: str, powershell: bool
    ) -> None:
        self.words = words
        self.typed = simple.words
        """Its words, with the wrappers and assignments that stand before them."""
        self.program = program_name(words[0]) if words else ""
        self.arguments = words[1:]
        self.output_files = [] if is_wrapped else simple.output_files + simple.appended_files
        """The files that its output is redirected to. Those of a wrapped command are its wrapper's."""
        self.emptied_files = [] if is_wrapped else simple.output_files
        """Those of them that it does not merely append to."""
        self.folder = folder
        """Where it runs, relative to where the script starts."""
        self.powershell = powershell

    def path(self, name: str) -> str:
        """Return the path of a file that it names, relative to where the script starts."""
        for variable, value in _FOLDER_VARIABLES.items():
            if name == variable or name.startswith((f"{variable}/", f"{variable}\\")):
                name = value + name.removeprefix(variable)
        if "\0" not in name:  # Looking up such a user would raise.
            name = os.path.expanduser(name)
        return os.path.join(self.folder, name)

    def argument_paths(self) -> list[str]:
        """Return each of its arguments as a path, whether or not it is meant as one."""
        return [self.path(word) for word in self.arguments if word and "\0" not in word]

    def fold_case(self, word: str) -> str:
        """Return a word in lower case if its shell ignores letter case, and else as it is."""
        return word.lower() if self.powershell else word


def commands_in(script: str, *, powershell: bool) -> list[Command]:
    """Return the commands that a script runs, including those behind `sudo` or inside `sh -c`.

    A wrapper is a command too, so `sudo git tag` gives both itself and `git tag`.
    """
    return list(_commands(script, powershell, start_folder="", nesting=0))


def program_name(word: str) -> str:
    """Return the same name for `git`, `/usr/bin/git` and `C:\\Git\\GIT.exe`."""
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    if name.endswith((".exe", ".cmd", ".bat")):
        return name.rpartition(".")[0]
    return name


def _commands(script: str, powershell: bool, start_folder: str, nesting: int) -> Iterator[Command]:
    if nesting == _MAX_NESTING:
        return
    folders = [start_folder]  # The working folder of the script, and of each subshell that is open.
    for simple in split_script(script, powershell=powershell):
        del folders[simple.depth + 1 :]
        while len(folders) <= simple.depth:
            folders.append(folders[-1])
        for command in _unwrapped(simple, folders[-1], powershell):
            yield command
            if inner := _inner_script(command, simple.input_texts):
                inner_script, is_powershell = inner
                yield from _commands(inner_script, is_powershell, command.folder, nesting + 1)
                break
            if command.program in _CHANGING_FOLDER and command.arguments:
                folder = command.path(command.arguments[-1])
                folders[-1] = folder if len(folder) < _MAX_PATH else "$"  # Unknown, as a variable is.


def _unwrapped(simple: SimpleCommand, folder: str, powershell: bool) -> Iterator[Command]:
    """Yield a command, then the one that it wraps, and so on."""
    words = simple.words
    if powershell and words[1:2] == ["="]:
        words = words[2:]
    for wrappers in range(_MAX_WRAPPERS):
        words = list(dropwhile(_is_keyword_or_assignment, words))
        command = Command(words, simple, wrappers > 0, folder, powershell)
        if not words and not command.output_files:
            return
        yield command
        words = _wrapped_words(command)


def _is_keyword_or_assignment(word: str) -> bool:
    name, equals, _value = word.partition("=")
    return word in _KEYWORDS or (equals == "=" and name.isidentifier())


def _wrapped_words(command: Command) -> list[str]:
    """Return the words of the command that this one runs, if any."""
    program = command.program
    arguments = command.arguments
    if program == "find":
        words = _after_option(arguments, ("-exec", "-execdir"))
        return list(takewhile(lambda word: word not in (";", "+"), words))
    if program in ("start-process", "start"):
        words = [word for word in arguments if word.lower() not in ("-filepath", "-argumentlist", "-wait")]
        return words[:1] + " ".join(words[1:]).split()
    if program in _POWERSHELLS:
        return _after_option(arguments, ("-file", "-f"))
    if program in _SHELLS:
        only_checks_syntax = arguments[:1] == ["-n"]
        return [] if only_checks_syntax else _past_options(arguments, _SHELL_OPTIONS_WITH_VALUE)
    only_looks_up = program == "command" and arguments[:1] in (["-v"], ["-V"])
    if program not in _WRAPPERS or only_looks_up:
        return []
    words = _past_options(arguments, _WRAPPERS[program])
    if program == "timeout":
        return words[1:]  # The duration comes first.
    return words


def _inner_script(command: Command, input_texts: list[str]) -> tuple[str, bool] | None:
    """Return the script that a command hands to a shell, and whether that is PowerShell."""
    program = command.program
    arguments = command.arguments
    if program == "eval":
        return " ".join(arguments), False
    if program in ("invoke-expression", "iex"):
        return " ".join(arguments), True
    if program in (*_POWERSHELLS, "cmd"):  # To `cmd` too, a backslash is no escape.
        words = _after_option(arguments, ("-c", "-command", "/c", "/k"))
        return (" ".join(words), True) if words else None
    if program not in _SHELLS:
        return None
    for at, word in enumerate(arguments):
        if "c" in option_letters(word):
            words = _past_options(arguments[at + 1 :], _SHELL_OPTIONS_WITH_VALUE)
            return (words[0] if words else ""), False
    if input_texts and not _past_options(arguments, _SHELL_OPTIONS_WITH_VALUE):
        return "\n".join(input_texts), False
    return None


def _past_options(arguments: list[str], options_with_value: str) -> list[str]:
    """Return the arguments from the first that is neither an option nor an option's value."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in options_with_value.split() else 1
    return arguments[at:]


def _after_option(arguments: list[str], options: tuple[str, ...]) -> list[str]:
    """Return the arguments after the first of these options, or none if none is there."""
    for at, word in enumerate(arguments):
        if word.lower() in options:
            return arguments[at + 1 :]
    return []


def option_letters(word: str) -> str:
    """Return the letters of short options such as `-lc`, or nothing for any other word."""
    return word[1:] if word.startswith("-") and word[1:].isalpha() else ""
