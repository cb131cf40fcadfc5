"""A claim is a name that a note says is there now: a path, a link, a script, a symbol or a note.

Names are picked out generously, so "and/or" passes for a path. Only git's history makes a finding of one.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memwatchd.base.findings import key_of
from memwatchd.checks.stale.present import Present, describes_present, is_asserted, is_example
from memwatchd.checks.stale.sources import is_symbol, source_type
from memwatchd.memory.document import Document
from memwatchd.memory.retired import retired_lines
from memwatchd.project.listing import MemoryFile
from memwatchd.project.names import key_of_name
from memwatchd.text.markdown import CODE, Line, code_spans

ClaimKind = Literal["link", "path", "script", "symbol", "import", "wiki", "mem"]

_LONGEST_LINE = 4000
_MOST_IN_A_LINE = 40
_LINK = r"\[[^\[\]]*+\]\((?:<([^<>#?]++)[^<>]*+>|([^\s()<>#?]++)[^()]*+)\)|^ {0,3}\[[^\]^]++\]: ++([^\s#?]++)"
_SIGN_OF_A_NAME = rb"[`/\\]|\.\w|\][(:]|\[\[|mem:"
_SIGN_OF_A_PATH = r"[/\\]|\.[A-Za-z]"
_IMPORT = r"@(?<!\S@)([\w.][\w./-]*\.(?:mdc?|txt))(?![\w/-]|\.\w)"
_WIKI_LINK = r"\[\[([^\s\[\]|#<{*][^\[\]|#<{*]*+)(?:[|#][^\[\]]*+)?\]\]"
_SERENA_NAME = r"(?a)mem:(?<![\w:/-]mem:)([A-Za-z][\w/-]*+(?:\.\w++|(?!))*+)(?![<{*:])"
_OUTSIDE_THE_PROJECT = r"[/~$]|\w+:"
_ADDRESS = r"\b[a-z][a-z+]{1,9}://\S++|\bmailto:\S++|\[\[[^\[\]]*+\]\]"
# Placeholders, patterns and variables belong to the word, so that no part of it passes for a path.
_IN_A_WORD = r"\w@~$%*{}<>\[\]+\-"
_WORD_WITH_DOT_OR_SLASH = rf"(?<![{_IN_A_WORD}])[{_IN_A_WORD}]*+[./\\][{_IN_A_WORD}./\\]*+"
_PATH = r"(?:\.{1,2}[/\\]|(?!))*+[\w.+-]++(?:[/\\][\w.+@\[\]-]++|(?!))*+[/\\]?"
_FILE_SUFFIX = r"\.[A-Za-z]\w{0,11}$"
_SCRIPT = (
    r"(?a)(?<![\w./-])(?P<runner>(?:npm|pnpm|yarn|bun) run|pnpm|yarn|npm(?= test| start)|deno task|make|just)"
    r" ++(?P<name>\w[\w:.-]*+)(?![*<{=/])"
)
_RUNNERS = {"deno task": "deno", "make": "make", "just": "just"}  # The rest all run npm's scripts.
_EXPRESSION = r"(?a)[<@#.]?(\w++(?:(?:\.|::|#|->)\w++|(?!))*+)[?!]?(?:\(.*\)| ?/?>)?"
# As in `changes/<id>/` and `specs/2026-03-04-login/`, or on the next line of a drawn tree.
_FOLDER_BEFORE_PLACEHOLDER = (
    r"(?<![\w.-])([\w.-]++)/(?:(?: [^\n]*+)?\r?\n[ │|]*+[├└]─++ )?(?:[<{\[]|YYYY|NNN|20\d\d-)"
)
_NUMBERED_FOLDER = r"/\d++/"  # One of a series, which stands in for any of them.


class NameClaim(NamedTuple):
    """This is one name in one line of a note."""

    kind: ClaimKind
    name: str
    """As written, except that a script's begins with its runner, as in "npm build"."""
    written: str
    """The note's own spelling."""
    line: int
    start: int | None
    """The offset of `written` in the file. None if the file needs repair there first."""
    key: str
    is_index_entry: bool
    """It is a link from an index, such as MEMORY.md, to another note."""

    @property
    def subject(self) -> str:
        """Return a name that is the same for every claim about one thing."""
        return f"{self.kind} {self.name}"

    @property
    def is_path(self) -> bool:
        """Tell whether it names a file or folder, and not a symbol or script."""
        return self.kind in ("path", "link", "import")

    @property
    def is_note_name(self) -> bool:
        """Tell whether it names a note by something other than its path."""
        return self.kind in ("wiki", "mem")


class _Mention(NamedTuple):
    """This is a name in a line, which may or may not be a claim. The offsets are in the line's bytes."""

    kind: ClaimKind
    name: str
    start: int
    end: int


def can_be_stale(file: MemoryFile) -> bool:
    """Tell by a file's role and name whether a scan should read it."""
    return describes_present(file) or _is_index(file)


def claims_in(document: Document, present: Present | None = None) -> list[NameClaim]:
    """Return a note's claims, in the order of the file. Whoever has its `present` can share that."""
    claims = []
    seen: Counter[tuple[str, str]] = Counter()
    for line, mention, is_index_entry in _claimed_mentions(document, present or Present(document)):
        text = line.text.strip()
        seen[mention.name, text] += 1  # Identical lines must not share a key.
        key = key_of("stale", document.file.name, mention.name, text, str(seen[mention.name, text]))
        written = line.raw[mention.start : mention.end].decode(errors="replace")
        is_in_place = document.data.startswith(line.raw[: mention.end], line.start)
        start = line.start + mention.start if is_in_place else None
        claims.append(NameClaim(mention.kind, mention.name, written, line.number, start, key, is_index_entry))
    return claims


def is_file_in_folder(name: str) -> bool:
    """Tell whether a name has both a folder and a file's suffix, and so can mean only one thing."""
    return "/" in name.removeprefix("./") and re.search(_FILE_SUFFIX, name) is not None


def _is_index(file: MemoryFile) -> bool:
    return file.policy.read_by_agents and key_of_name(file.path.name) in ("memory", "index")


def _claimed_mentions(document: Document, present: Present) -> Iterator[tuple[Line, _Mention, bool]]:
    """Yield each mention that is a claim, with its line and whether it is an entry of an index."""
    file = document.file
    is_index = _is_index(file)
    lines = document.lines
    if not is_index and not file.policy.holds_instructions:
        lines = list(filter(present.by_its_place, lines))
    if not lines:
        return
    retired = retired_lines(document.outline)
    # A folder that the note fills with files yet to be named is empty between uses.
    containers = set(re.findall(_FOLDER_BEFORE_PLACEHOLDER, document.text.decode(errors="replace")))
    for line in lines:
        found = _mentions_in(line)
        if not found or line.start in retired:
            continue
        is_present = present.by_titles_and_words(line)
        for mention in found:
            # An index lists its notes whatever it says of them, and whatever their dates.
            if is_index and _is_link_to_note(mention) and b"~~" not in line.raw:
                yield line, mention, True
            elif mention.kind == "import" and _is_followed(document, line):
                yield line, mention, False
            elif is_present and _is_meant_literally(file, line, mention, containers):
                if mention.kind == "import":
                    mention = mention._replace(kind="path")
                yield line, mention, False


def _is_followed(document: Document, line: Line) -> bool:
    """Tell whether the client would load what a line imports, as it does whatever the words around it say."""
    return document.file.policy.holds_instructions and not document.agent_outline.is_commented(line)


def _is_link_to_note(mention: _Mention) -> bool:
    return mention.kind == "link" and mention.name.lower().endswith(".md")


def _is_meant_literally(file: MemoryFile, line: Line, mention: _Mention, containers: set[str]) -> bool:
    """Tell whether the note takes this very thing to exist, as it does not a pattern or an example."""
    name = mention.name
    if name.rstrip("/").rpartition("/")[2] in containers or re.search(_NUMBERED_FOLDER, name):
        return False
    if mention.kind == "mem" and ".serena" not in file.path.parts and not file.policy.holds_instructions:
        return False
    is_exact = mention.kind in ("link", "script", "wiki", "mem") or is_file_in_folder(name)
    if file.policy.holds_lessons and not is_exact:  # A lesson tells a story, with names in passing.
        return False
    if mention.kind != "link" and is_example(line, mention.start):
        return False
    return is_asserted(line, mention.start, mention.end)


def _mentions_in(line: Line) -> list[_Mention]:
    """Return the names in a line, in order and each once."""
    if len(line.raw) > _LONGEST_LINE or (
        line.syntax not in CODE and not re.search(_SIGN_OF_A_NAME, line.raw)
    ):
        return []
    found = _in_code_block(line) if line.syntax in CODE else _in_prose(line)
    first: dict[str, _Mention] = {}
    for mention in found:
        first.setdefault(mention.name, mention)
    return sorted(first.values(), key=lambda mention: mention.start)[:_MOST_IN_A_LINE]


def _in_code_block(line: Line) -> Iterator[_Mention]:
    code = _without_addresses(line.raw.rstrip(b"\r\n"))
    yield from _scripts(code, 0)
    yield from _paths(code, 0, re.UNICODE)


def _in_prose(line: Line) -> Iterator[_Mention]:
    """Yield a line's references and links, the names in its inline code, and the paths among its words."""
    spans = list(code_spans(line.raw))
    prose = line.raw
    for start, end in spans:
        prose = prose[:start] + b" " * (end - start) + prose[end:]
    text = _without_addresses(prose)
    for match in re.finditer(_IMPORT, text):
        yield _mention("import", match, 1, 0)
    for match in re.finditer(_WIKI_LINK, line.text):
        yield _mention("wiki", match, 1, 0)
    for match in re.finditer(_SERENA_NAME, line.text):
        yield _mention("mem", match, 1, 0)
    link_labels = []
    links = list(re.finditer(_LINK, text)) if "]" in text else []
    for link in links:
        target = _mention("link", link, link.lastindex or 0, 0)
        link_labels.append(range(len(text[: link.start()].encode()), target.start))
        is_as_written = line.raw[target.start : target.end] == target.name.encode()
        if is_as_written and not re.match(_OUTSIDE_THE_PROJECT, target.name):
            yield target
    for start, end in spans:
        if not any(start in label for label in link_labels):
            yield from _in_code_span(line.raw, start, end)
    if links:
        text = _blanked(_LINK, text)
    # Chinese and Japanese put no space around a path, so outside code a path is ASCII.
    yield from _paths(text.replace("**", "  "), 0, re.ASCII)


def _in_code_span(raw: bytes, start: int, end: int) -> Iterator[_Mention]:
    inner = raw[start:end].strip(b"` ")
    offset = raw.index(inner, start)
    code = _without_addresses(inner)
    yield from _scripts(code, offset)
    expression = re.fullmatch(_EXPRESSION, code)
    # `UserStore.shared` is code, and `UserStore.swift` is a file.
    if expression and not source_type(code) and not code.endswith((".md", ".json", ".txt")):
        for word in re.finditer(r"\w++", code[: expression.end(1)]):
            if is_symbol(word[0].encode()):
                yield _mention("symbol", word, 0, offset)
    yield from _paths(code, offset, re.UNICODE)


def _scripts(code: str, offset: int) -> Iterator[_Mention]:
    for match in re.finditer(_SCRIPT, code):
        runner = _RUNNERS.get(match["runner"], "npm")
        yield _mention("script", match, 0, offset)._replace(name=f"{runner} {match['name']}")


def _paths(text: str, offset: int, flags: int) -> Iterator[_Mention]:
    if not re.search(_SIGN_OF_A_PATH, text):
        return
    for word in re.finditer(_WORD_WITH_DOT_OR_SLASH, text, flags):
        start = word.start()
        if word[0].startswith("@"):  # An import in an instruction file.
            start += 1
        end = word.start() + len(word[0].rstrip("."))
        path = re.compile(_PATH).fullmatch(text, start, end)
        if path and (re.search(_FILE_SUFFIX, path[0]) or re.search(r"\w[/\\]", path[0])):
            yield _mention("path", path, 0, offset)


def _mention(kind: ClaimKind, match: re.Match[str], group: int, offset: int) -> _Mention:
    """Return the mention for a group of a match, in text that starts `offset` bytes into the line."""
    start = offset + len(match.string[: match.start(group)].encode())
    return _Mention(kind, match[group], start, start + len(match[group].encode()))


def _without_addresses(raw: bytes) -> str:
    """Return the text with its URLs and wiki links blanked."""
    text = raw.decode(errors="replace")
    return _blanked(_ADDRESS, text) if "://" in text or "mailto:" in text or "[[" in text else text


def _blanked(pattern: str, text: str) -> str:
    """Return the text with spaces for each match, so that the rest keeps its place in bytes."""
    return re.sub(pattern, lambda match: " " * len(match[0].encode()), text)
