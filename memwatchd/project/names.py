"""What a file's name says. Names are compared by their words, in any letter case."""

import re
from typing import NamedTuple

PROJECT_FILE = ".memwatchd.toml"
AUDIT_LOG = "audit-log.md"
LOCAL_AUDIT_LOG = "audit-log.local.md"
ARCHIVE = "notes-archive.md"
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc")
"""Those that a setting may name. Only the first is looked for."""
INSTRUCTION_FILES = ("CLAUDE.md", "AGENTS.md", "GEMINI.md", "QWEN.md")
SHARED_INSTRUCTION_FILES = (*INSTRUCTION_FILES, ".claude/CLAUDE.md", ".github/copilot-instructions.md")
"""Those that a team commits for its whole project, by their names from the root."""
CANARY_PREFIX = ".memwatchd-canary-"
"""`doctor` has the daemon repair a file with such a name, and no record is kept of it."""

_SEPARATORS = str.maketrans(dict.fromkeys("-_.()（）[]", " "))
# Syncthing; ownCloud; Dropbox, Nextcloud and Obsidian, also in Chinese; OneDrive.
_CONFLICT_COPY = (
    r"(.+?)(?:\.sync-conflict-|_conflict-\d| ?[(（][^()]*?(?:[Cc]onflict(?:ed|\W*+\d|\))|冲突副本|的冲突)"
    r"|-(?:DESKTOP|LAPTOP)-[A-Z\d]{7})"
)


class Rank(NamedTuple):
    """A file's role, and how it stands among the files of that role."""

    role: str
    tier: int
    position: int = 0
    """Within the tier, the lower comes first."""


class Names:
    """Rows of a role, a tier and names. `word*` and `*word` match a name's first and last word."""

    def __init__(self, *rows: tuple[str, int, str]) -> None:
        listed = [(role, tier, name) for role, tier, names in rows for name in names.split()]
        self._ranks = {name: Rank(role, tier, position) for position, (role, tier, name) in enumerate(listed)}

    def rank(self, words: list[str]) -> Rank | None:
        """Return the rank of the name with these words, if a row has it."""
        for pattern in name_patterns(words):
            if pattern in self._ranks:
                return self._ranks[pattern]
        return None


def name_patterns(words: list[str]) -> tuple[str, ...]:
    """Return the entries of a list of names that would match these words, the most exact first."""
    return ("".join(words), f"{words[0]}*", f"*{words[-1]}") if words else ()


def words_of(name: str) -> list[str]:
    """Return the words of a file's or folder's name, without `.md` or a number that only orders it."""
    words = name.lower().removesuffix(".md").translate(_SEPARATORS).split()
    is_numbered = len(words) > 1 and len(words[0]) <= 2 and words[0].isdigit() and not words[1].isdigit()
    return words[1:] if is_numbered else words


def key_of_name(name: str) -> str:
    """Return a key that is the same for `memory-bank` and `Memory_Bank`, but not for `.memory-bank`."""
    key = "".join(words_of(name))
    return f".{key}" if name.startswith(".") else key


def is_markdown(name: str) -> bool:
    """Return whether this names a note. Emacs's lock links and macOS's resource files only borrow one."""
    return name.lower().endswith(".md") and not name.startswith((".#", "._"))


def original_of_conflict_copy(name: str) -> str | None:
    """Return the name of the file that a sync tool could not merge this one with."""
    match = re.match(_CONFLICT_COPY, name)
    return f"{match[1]}.md" if match else None


def is_audit_log(name: str) -> bool:
    """Return whether this names the audit log or an older part of it, such as `audit-log-2025.md`."""
    words = words_of(name) if "audit" in name.lower() else []
    return words[:2] == ["audit", "log"] and all(word == "local" or word.isdigit() for word in words[2:])
