"""Which files a shell command plainly writes. It is a habit's check, so what is unclear passes."""

import os
import re
from collections.abc import Iterator

_CLUES = (">", "tee", "sed", "perl", "-content", "out-file")
_HEREDOC = r"(?<!<)<<-?[ \t]*+['\"\\]?(\w++)"
_TOKEN = (
    r"""(?s)(?<!\S)#[^\n]*+|\[\[ .{0,400}? \]\]|\$?\(\(.{0,400}?\)\)"""
    r"""|(?P<to>(?:\d|&|\*)?>[>|]?+(?![&(]))|\d?[<>]++&?+|(?P<end>[;|&()\n])"""
    r"""|(?P<word>(?:[^\s;|&()<>'"ESCAPE]++|ESCAPE.|'[^']*+'|"(?:[^"ESCAPE]++|ESCAPE.)*+")++)"""
)
_WRAPPERS = ("sudo", "env", "command", "time", "then", "do", "else", "{", "!")
_CMDLETS = ("set-content", "add-content", "out-file", "tee-object")
_CMDLET_SWITCHES = ("-append", "-force", "-nonewline", "-noclobber", "-passthru")


def written_files(command: str, *, powershell: bool) -> list[str]:
    """Their names, relative to the folder in which the command starts."""
    if not any(clue in command.lower() for clue in _CLUES):
        return []
    written, folder = [], ""
    for words, redirected in _simple_commands(_without_heredocs(command), "`" if powershell else "\\"):
        while words and (words[0] in _WRAPPERS or re.match(r"\w+=", words[0])):
            words = words[1:]
        written += [os.path.join(folder, _expanded(name)) for name in redirected + _written_by(words)]
        if len(words) > 1 and words[0].lower() in ("cd", "pushd", "set-location"):
            folder = os.path.join(folder, _expanded(words[-1]))
    return [name for name in written if not re.search(r"[$`]|(?i:(?:^|[/\\])nul$)", name)]


def _expanded(name: str) -> str:
    return os.path.expanduser(re.sub(r"^\$(?:PWD\b|\{PWD\})", ".", name))


def _without_heredocs(command: str) -> str:
    kept, closer = [], None
    for line in command.split("\n"):
        if closer is None:
            kept.append(line)
            closer = (match := re.search(_HEREDOC, line)) and match[1]
        elif line.strip() == closer:
            closer = None
    return "\n".join(kept)


def _simple_commands(command: str, escape: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each command's words, and the files that it redirects to."""
    words: list[str] = []
    redirected: list[str] = []
    destination = words
    for token in re.finditer(_TOKEN.replace("ESCAPE", re.escape(escape)), command + "\n"):
        if token["word"]:
            destination.append(re.sub(rf"{re.escape(escape)}(.)|['\"]", r"\1", token["word"]))
        elif token["end"]:
            yield words, redirected
            words, redirected = [], []
        # What follows any other operator, such as `<` or `2>&`, is neither.
        destination = (
            redirected if token["to"] else [] if token[0][-1] in "<&" and not token["end"] else words
        )


def _written_by(words: list[str]) -> list[str]:
    program, arguments = os.path.basename(words[0]).lower() if words else "", words[1:]
    if program == "tee":
        return [word for word in arguments if not word.startswith("-")]
    if program in ("sed", "gsed", "perl") and any(
        re.match(r"-[nrEpl0]*i|--in-place", word) for word in arguments
    ):
        return _edited_in_place(arguments)
    return _cmdlet_path(arguments) if program in _CMDLETS else []


def _edited_in_place(arguments: list[str]) -> list[str]:
    takes_script = r"-[a-zA-Z]*[ef]|--expression|--file"
    pairs = zip(["", *arguments], arguments, strict=False)
    plain = [
        word for before, word in pairs if word and word[0] != "-" and not re.fullmatch(takes_script, before)
    ]
    return plain if any(re.fullmatch(takes_script, word) for word in arguments) else plain[1:]


def _cmdlet_path(arguments: list[str]) -> list[str]:
    pairs = list(zip(["", *map(str.lower, arguments)], arguments, strict=False))
    named = [word for before, word in pairs if before in ("-path", "-filepath", "-literalpath")]
    free = [
        word
        for before, word in pairs
        if word[:1] != "-" and (before[:1] != "-" or before in _CMDLET_SWITCHES)
    ]
    return named or free[:1]
