"""Split a POSIX or PowerShell script into simple commands, in one pass. Nothing is expanded."""

_MAX_TEST_CHARACTERS = 400
_STREAM_NUMBERS = tuple("0123456789*")  # To PowerShell, `*` is every stream.


class SimpleCommand:
    """A simple command is what stands between two operators. A `$` in it stands for a substitution."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        """How many subshells it is in."""
        self.words: list[str] = []
        self.output_files: list[str] = []
        """The files that its output replaces."""
        self.appended_files: list[str] = []
        """The files that its output is added to."""
        self.input_texts: list[str] = []
        """The text of its here-documents and here-strings."""


def split_script(script: str, *, powershell: bool) -> list[SimpleCommand]:
    """Return a script's commands in the order in which they end, so a substitution comes before its user."""
    return _Scanner(script, powershell).scan()


class _Level:
    """A level holds the command that is being read in the script itself, or in one pair of brackets."""

    def __init__(self, depth: int, closer: str, *, is_array: bool = False) -> None:
        self.command = SimpleCommand(depth)
        self.closer = closer
        self.is_array = is_array
        self.is_quoted = False
        self.word: list[str] | None = None
        """The pieces of the word that is being read, or None between words."""
        self.destination = self.command.words
        """The list that takes that word. After a redirection it is not the command's words."""

    def add(self, text: str) -> None:
        if self.word is None:
            self.word = []
        self.word.append(text)

    def end_word(self) -> None:
        if self.word is not None:
            self.destination.append("".join(self.word))
            self.word = None
            self.destination = self.command.words


class _Scanner:
    """A scanner reads one script. Each `_read` method is called just past the character that it handles."""

    def __init__(self, script: str, powershell: bool) -> None:
        self._text = script.replace("\r\n", "\n")
        self._at = 0
        self._powershell = powershell
        self._escape = "`" if powershell else "\\"
        self._levels = [_Level(0, "")]
        self._commands: list[SimpleCommand] = []
        self._here_documents: list[tuple[list[str], SimpleCommand]] = []
        """For each that starts on the next line: the list that takes its closing word, and its command."""

    def scan(self) -> list[SimpleCommand]:
        while self._at < len(self._text):
            level = self._levels[-1]
            char = self._text[self._at]
            self._at += 1
            if char == self._escape:
                self._read_escaped(level)
            elif char == "`" or (char == "$" and self._take("(")):
                self._read_substitution(level, char)
            elif char == '"':
                level.is_quoted = not level.is_quoted
                level.add("")
            elif level.is_quoted or char.isalnum():
                level.add(char)
            elif not self._read_literal(level, char):
                self._read_operator(level, char)
        while self._levels:
            self._end_command(self._levels.pop())
        return self._commands

    def _take(self, text: str) -> bool:
        """Pass over `text` if it comes next, and return whether it did."""
        if not self._text.startswith(text, self._at):
            return False
        self._at += len(text)
        return True

    def _take_through(self, closer: str) -> str:
        """Pass over `closer` and return the text before it, or else all that is left."""
        start = self._at
        end = self._text.find(closer, start)
        if end < 0:
            end = len(self._text)
        self._at = end + len(closer)
        return self._text[start:end]

    def _skip_test(self, opener: str, closer: str) -> bool:
        """Pass over `[[ a > b ]]` or arithmetic, where `>` redirects nothing. Return whether it was one."""
        start = self._at + len(opener)
        end = self._text.find(closer, start, start + _MAX_TEST_CHARACTERS)
        if end < 0 or self._powershell or not self._take(opener):
            return False
        self._at = end + len(closer)
        return True

    def _read_escaped(self, level: _Level) -> None:
        char = self._text[self._at : self._at + 1]
        self._at += 1
        if char == "\n":
            return
        # Within double quotes, a backslash escapes only a few characters, and is otherwise itself.
        if level.is_quoted and not self._powershell and char not in '$`"\\':
            level.add("\\" + char)
        else:
            level.add(char)

    def _read_substitution(self, level: _Level, char: str) -> None:
        if char == level.closer:
            self._end_command(self._levels.pop())
            return
        level.add("$")
        if char == "`":
            self._levels.append(_Level(len(self._levels), "`"))
        elif not self._skip_test("(", "))"):
            self._levels.append(_Level(len(self._levels), ")"))

    def _read_literal(self, level: _Level, char: str) -> bool:
        """Read a string, a comment or a test, and return whether one begins with `char`."""
        if char == "'":
            level.add(self._take_through("'"))
        elif char == "$" and not self._powershell and self._take("'"):
            self._read_string_with_escapes(level)
        elif char == "@" and self._powershell and (self._take("'\n") or self._take('"\n')):
            quote = self._text[self._at - 2]
            level.add(self._take_through(f"\n{quote}@"))
        elif char == "<" and self._powershell and self._take("#"):
            self._take_through("#>")
        elif char == "#" and level.word is None:
            self._take_through("\n")
            self._end_line(level)
        elif char == "[":
            return self._skip_test("[ ", " ]]")
        elif char == "(":
            return self._skip_test("(", "))")
        else:
            return False
        return True

    def _read_string_with_escapes(self, level: _Level) -> None:
        """Read the rest of `$'...'`, in which a backslash can escape a quote."""
        piece = self._take_through("'")
        while piece.endswith("\\") and not piece.endswith("\\\\"):
            level.add(piece[:-1] + "'")
            piece = self._take_through("'")
        level.add(piece)

    def _read_operator(self, level: _Level, char: str) -> None:
        """Read a space, an operator or a bracket. Any other character is part of a word."""
        if char in " \t" or (char == "," and self._powershell):
            level.end_word()
        elif char == "\n":
            self._end_line(level)
        elif char in "<>" or (char == "&" and self._take(">")):
            self._read_redirection(level, char)
        elif char == "(":
            is_array = not self._powershell and level.word is not None and level.word[-1] == "="
            level.end_word()
            self._levels.append(_Level(len(self._levels), ")", is_array=is_array))
        elif char == level.closer:
            self._end_command(self._levels.pop())
            self._commands.append(SimpleCommand(len(self._levels) - 1))  # So that a `cd` in it ends here.
        elif char in ";|&)" or (char in "{}" and self._powershell):
            self._end_command(level)
        else:
            level.add(char)

    def _read_redirection(self, level: _Level, char: str) -> None:
        """Read a redirection's operator, and choose the list that takes the word after it."""
        if level.word and len(level.word) == 1 and level.word[0] in _STREAM_NUMBERS:
            level.word = None
        level.end_word()
        if self._text.startswith("(", self._at):  # A process substitution.
            return
        level.destination = []  # Unless it is one of the following, the word is of no interest.
        if char != "<":
            appends = self._take(">")
            self._take("|")
            if not self._take("&"):
                level.destination = level.command.appended_files if appends else level.command.output_files
        elif self._take("<<"):
            level.destination = level.command.input_texts
        elif self._take("<"):
            self._take("-")
            self._here_documents.append((level.destination, level.command))
        else:
            self._take("&")

    def _end_command(self, level: _Level) -> None:
        level.end_word()
        if not level.is_array:
            self._commands.append(level.command)
        level.command = SimpleCommand(level.command.depth)
        level.destination = level.command.words

    def _end_line(self, level: _Level) -> None:
        """End the command, and read the here-documents that were opened on its line."""
        self._end_command(level)
        for closing_word, command in self._here_documents:
            lines = []
            while closing_word and self._at < len(self._text):
                line = self._take_through("\n")
                if line.strip() == closing_word[0]:
                    break
                lines.append(line)
            command.input_texts.append("\n".join(lines))
        self._here_documents = []
