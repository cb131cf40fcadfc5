"""Tell whether the words of a rule name a command, however that is spelled."""

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath

from memwatchd.text import programs
from memwatchd.text.shell import Command, program_name

_MAX_JOINED_LETTERS = 4  # A longer word after one dash is one option, as `-delete` is.
_MAX_RUNNERS = 3
_ALL_RUNNERS = programs.RUNNERS + programs.ENVIRONMENT_RUNNERS

Remedy = list[str]
"""The folder in which a recommended command runs, and then all its words."""


class Invocation:
    """An invocation is a program with its options and operands, each in its usual spelling."""

    def __init__(self, words: list[str], *, fold_case: bool = False, in_environment: bool = False) -> None:
        self.words = words
        self.in_environment = in_environment
        """It is run by one of `programs.ENVIRONMENT_RUNNERS`."""
        self.options: set[str] = set()
        self.values: set[tuple[str, str]] = set()
        """The options that certainly have a value, each with that."""
        self.operands: list[tuple[str, str]] = []
        """The other words, each after the option whose value it may be, if there is one."""
        self.runner = ""
        self.inner_words: list[str] = []
        """What it runs, if it is a runner."""
        self._fold_case = fold_case
        self._command = ""  # The program and its subcommands, as far as they have been read.
        self._is_named = False
        self._known: dict[str, tuple[str, str]] = {}
        self._enter("_".join(program_name(words[0]).split()))
        self.program = self.operands.pop(0)[1]
        self._read_arguments()

    def _enter(self, word: str) -> None:
        """Add a word to the command's name, and learn the options that come with it."""
        typed = f"{self._command} {word}".lstrip()
        for usual in programs.SYNONYMS.get(typed, typed).split(" ")[len(self._command.split()) :]:
            self.operands.append(("", _plain_path(usual)))
            self._command = f"{self._command} {usual}".lstrip()
            for option in filter(None, programs.OPTIONS.get(self._command, "").split(", ")):
                spellings = option.rstrip("=?").split()
                self._known |= dict.fromkeys(spellings, (spellings[0], option[-1]))

    def _read_arguments(self) -> None:
        option = ""
        takes_value = False
        for at, word in enumerate(self.words[1:], 1):
            if takes_value:
                self.values.add((option, self._plain(word)))
                option, takes_value = "", False
            elif word.startswith("-") and word != "-" and "--" not in self.options:
                option, takes_value = self._read_option(word)
            else:
                self._read_operand(option, at)
                option = ""

    def _read_option(self, word: str) -> tuple[str, bool]:
        """Return the option whose value the next word may be, if any, and whether it certainly is."""
        name, equals, value = word.partition("=")
        if self._fold_case and not self._known:
            name = name.lower()
        if name in self._known or not self._is_joined(name):
            names = [name]
        else:
            names = [f"-{letter}" for letter in name[1:]]
        for at, spelling in enumerate(names, 2):
            option, mark = self._known.get(spelling, (spelling, ""))
            self.options.add(option)
            if mark in ("=", "?") and len(names) > 1 and word[at:]:
                equals, value = "=", word[at:].removeprefix("=")
                break
        if equals:
            self.values.add((option, self._plain(value)))
            return "", False
        if mark == "=":
            return option, True
        is_switch = mark or option in programs.SWITCHES or option.startswith("--no-") or option == "--"
        return "" if is_switch else option, False

    def _is_joined(self, name: str) -> bool:
        """Return whether an option is several short ones, as `-rf` is."""
        if name[:2] in self._known:
            return True
        return name[1:].isalpha() and len(name) <= _MAX_JOINED_LETTERS + 1

    def _read_operand(self, option: str, at: int) -> None:
        word = self._plain(self.words[at])
        if self._is_named:
            self.operands.append((option, word))
            return
        if runner := self._runner_before(option, word):
            self.runner = runner
            self.inner_words = self.words[at:]
            self._is_named = True
            if runner in programs.OWN_SUBCOMMANDS:
                self._enter("run")
                self._enter(word)
            else:
                self.operands.append((option, word))
        elif option and word not in programs.SUBCOMMANDS and not self._is_known_subcommand(word):
            self.operands.append((option, word))
        elif word.isidentifier() or self._is_known_subcommand(word):
            self._enter(word)
            self._is_named = self._command.count(" ") > 2
        elif not (self.program == "cargo" and word.startswith("+")):  # That only chooses a toolchain.
            self.operands.append(("", word))
            self._is_named = True

    def _is_known_subcommand(self, word: str) -> bool:
        command = f"{self._command} {word}"
        return command in programs.SYNONYMS or command in programs.OPTIONS

    def _runner_before(self, option: str, word: str) -> str:
        """Return the runner that has been read, if this word begins the command that it runs."""
        for runner in (f"{self._command} {option}", self._command):
            if runner in _ALL_RUNNERS:
                return runner
        own = programs.OWN_SUBCOMMANDS.get(self._command)
        if own and not option and word not in own.split() and not self._is_known_subcommand(word):
            return self._command
        return ""

    def _plain(self, word: str) -> str:
        return _plain_path(word.lower() if self._fold_case else word)


def invocations_of(command: Command) -> Iterator[Invocation]:
    """Yield what a command runs: itself and, if it is a runner such as `npx`, what that runs."""
    words = command.words
    in_environment = False
    for _ in range(_MAX_RUNNERS):
        if not words or not program_name(words[0]).strip():
            return
        invocation = Invocation(words, fold_case=command.powershell, in_environment=in_environment)
        yield invocation
        words = _without_version(invocation.inner_words)
        # pip is pip however it is started.
        in_environment = invocation.runner in programs.ENVIRONMENT_RUNNERS and words[:1] != ["pip"]


def keys_of(command: Command) -> set[str]:
    """Return the `key_of_rule` of every rule that could name a command."""
    keys = set()
    for given in invocations_of(command):
        words = [word for _option, word in (*given.operands, *given.values)]
        keys |= {given.program, *(f"{given.program} {word.lower()}" for word in words)}
    return keys


def key_of_rule(words: list[str]) -> str:
    """Return a rule's program with its first operand. This spares matching most rules."""
    wanted = _wanted(words, fold_case=False)
    operands = [word.lower() for _option, word in wanted.operands[:1] if not _is_glob(word)]
    return " ".join([wanted.program, *operands])


def is_named(words: list[str], command: Command) -> bool:
    """Return whether a rule's words name a command.

    It must be the same program, with the rule's subcommands first, and its options and paths anywhere.
    """
    wanted = _wanted(words, fold_case=command.powershell)
    for given in invocations_of(command):
        if _is_same_program(wanted, given, command) and _has_arguments(wanted, given):
            return True
    return False


def remedies_named(words: list[str], recommended: list[Command]) -> list[Remedy]:
    """Return those of the recommended commands that a rule must be kept from denying.

    One that only repeats the rule is left out, or else the rule would stop nothing.
    """
    remedies = [[command.folder, *command.typed] for command in recommended if is_named(words, command)]
    return [remedy for remedy in remedies if remedy != ["", *words]]


def follows(remedy: Remedy, command: Command) -> bool:
    """Return whether a command has all the words of a remedy, as they are spelled and in their order."""
    folder, *words = remedy
    if folder and not f"/{_plain_path(command.folder)}".endswith(f"/{_plain_path(folder)}"):
        return False
    typed = iter(command.typed)
    return all(word in typed for word in words)


def _wanted(words: list[str], *, fold_case: bool) -> Invocation:
    """Read a rule. In `npx prisma db push` the runner is beside the point, but in `npx tsc` it may not be."""
    wanted = Invocation(words, fold_case=fold_case)
    inner = _without_version(wanted.inner_words)
    if wanted.runner in _ALL_RUNNERS and len(inner) > 1 and inner[0].isidentifier() and inner[1].isalpha():
        return Invocation(inner, fold_case=fold_case)
    return wanted


def _without_version(words: list[str]) -> list[str]:
    """Return a runner's command with `prisma` in place of `prisma@latest`."""
    if not words:
        return []
    return [words[0].rpartition("@")[0] or words[0], *words[1:]]


def _is_same_program(wanted: Invocation, given: Invocation, command: Command) -> bool:
    if wanted.program != given.program:
        return False
    name = program_name(wanted.words[0])
    is_alone = len(wanted.words) == 1
    if is_alone and given.in_environment:
        return False
    # Whoever forbids one of these means that the other spelling should be used.
    is_about_spelling = name == "docker-compose" or (is_alone and wanted.program == "python")
    if is_about_spelling and name != program_name(given.words[0]):
        return False
    # A rule against `/usr/bin/python` leaves `.venv/bin/python` alone.
    named = posixpath.dirname(_plain_path(wanted.words[0])).lower().lstrip("/")
    used = posixpath.dirname(_plain_path(command.path(given.words[0]))).lower()
    return not named or f"/{used}".endswith(f"/{named.removeprefix('~/')}")


def _has_arguments(wanted: Invocation, given: Invocation) -> bool:
    pairs = {*given.values, *given.operands}
    if not wanted.options <= given.options or not wanted.values <= pairs:
        return False
    if _only_looks(wanted, given):
        return False
    anywhere = {word for _option, word in wanted.operands if _is_path(word) or "=" in word}
    if wanted.program in programs.UNORDERED:
        anywhere = {word for _option, word in wanted.operands}
    typed = {word for _option, word in given.operands + _values_in(wanted, given)}
    if not all(word in typed or _matches_any(word, typed) for word in anywhere):
        return False
    # After an option, a word is either a subcommand like any other, or that option's value.
    others = [(option, word) for option, word in wanted.operands if word not in anywhere]
    all_words = [word for _option, word in others]
    without_values = [word for option, word in others if not option or (option, word) not in pairs]
    return _begins_with(given, all_words, anywhere) or _begins_with(given, without_values, anywhere)


def _only_looks(wanted: Invocation, given: Invocation) -> bool:
    """Return whether a command goes on from a rule's words to a subcommand that changes nothing."""
    words = [word for _option, word in wanted.operands]
    harmless = programs.ONLY_LOOKING.get(" ".join([wanted.program, *words]), "").split()
    return "--" not in given.options and any(_begins_with(given, [*words, word], set()) for word in harmless)


def _values_in(wanted: Invocation, given: Invocation) -> list[tuple[str, str]]:
    """Return the values that a command gives as `--file=x` and a rule as `--file x`."""
    return [pair for pair in wanted.operands if pair in given.values]


def _begins_with(given: Invocation, words: list[str], ignored: set[str]) -> bool:
    """Return whether these words are the first operands, apart from `ignored` and options' values."""
    matched = 0
    for option, word in given.operands:
        if matched == len(words):
            break
        if word == words[matched]:
            matched += 1
        elif not option and word not in ignored and "=" not in word:
            return False
    return matched == len(words)


def _is_path(word: str) -> bool:
    return any(char in word for char in "/.~*")


def _is_glob(word: str) -> bool:
    """Return whether a rule's word stands for some files, as `*.db` does. `*` and `/*` mean themselves."""
    return "*" in word and any(map(str.isalnum, word))


def _matches_any(word: str, paths: set[str]) -> bool:
    return _is_glob(word) and any(PurePosixPath(path).match(word) for path in paths)


def _plain_path(word: str) -> str:
    return posixpath.normpath(word.replace("\\", "/")) if word else word
