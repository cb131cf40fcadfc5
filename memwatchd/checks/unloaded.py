"""This check tells of text that a client will silently not give to its agent.

A file may be past the client's limit, a note missing from the index that leads to it, or one of two copies
of the instructions left behind.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from memwatchd.base.errors import SettingsError
from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.check import Check
from memwatchd.memory.document import Document
from memwatchd.project.folders import read_head
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.project.settings import read_table
from memwatchd.text.formatting import units

_CODEX_BYTES = 32 * 1024
_CODEX_FILES = ("AGENTS.override.md", "AGENTS.md")  # It loads the first that a folder has.
_OPENCLAW_CHARACTERS = 20_000
_OPENCLAW_FILES = ("AGENTS.md", "SOUL.md", "TOOLS.md", "IDENTITY.md", "USER.md", "MEMORY.md")
_OPENCLAW_SETTING = rb"(?m)^(?:(?!//).)*?\bbootstrapMaxChars[\"']?\s*:\s*(\d{1,9})"  # The file is JSON5.
_INDEX = "MEMORY.md"
_MAX_BYTES = 1_000_000


def _find_past_limit(document: Document, project: Project | None) -> Iterator[Finding]:
    """Yield a finding if Codex or OpenClaw cuts this file short."""
    if project is None or len(document.data) <= _OPENCLAW_CHARACTERS:
        return
    file = document.file
    if _is_openclaw_workspace(project.root):
        size = units(document.text.decode(errors="replace").rstrip())
        if file.name in _OPENCLAW_FILES and size > (limit := _openclaw_limit()):
            yield _past_limit(file, 0, "openclaw", size, limit)
    elif file.path == _codex_file(file.path.parent) or file.path == _codex_file(project.root):
        limit = _codex_limit(project)
        if len(document.data.rstrip()) > limit:
            line = document.data.count(b"\n", 0, limit) + 1
            yield _past_limit(file, line, "codex", len(document.data), limit)


def _past_limit(file: MemoryFile, line: int, code: str, size: int, limit: int) -> Finding:
    """Return a finding whose dismissal holds until the size passes the next doubling of the limit."""
    key = key_of("unloaded", code, file.name, str((size // limit).bit_length()))
    return Finding(file.name, line, "unloaded", code, {"size": size, "limit": limit}, key=key)


def _is_openclaw_workspace(root: Path) -> bool:
    has_company = os.path.isfile(root / "IDENTITY.md") or os.path.isfile(root / "USER.md")
    return has_company and os.path.isfile(root / "SOUL.md")


def _openclaw_limit() -> int:
    """Return the most that the person's settings allow any agent, or else the default."""
    folder = Path(os.environ.get("OPENCLAW_STATE_DIR") or Path.home() / ".openclaw")
    limits = re.findall(_OPENCLAW_SETTING, read_head(folder / "openclaw.json", _MAX_BYTES))
    return max(map(int, limits), default=0) or _OPENCLAW_CHARACTERS


def _codex_file(folder: Path) -> Path | None:
    """Return the real path of the instructions that Codex takes from a folder."""
    paths = (folder / name for name in _CODEX_FILES)
    return next((Path(os.path.realpath(path)) for path in paths if os.path.isfile(path)), None)


def _codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _codex_limit(project: Project) -> int:
    """Return the limit in the project's settings for Codex, or else the person's, or else the default."""
    for folder in (project.root / ".codex", _codex_home()):
        try:
            limit = read_table(folder / "config.toml").get("project_doc_max_bytes")
        except SettingsError:
            continue
        if isinstance(limit, int) and limit > 0:
            return limit
    return _CODEX_BYTES


def find_crowded_out(listing: Listing) -> Iterator[Finding]:
    """Yield each package's `AGENTS.md` that fits Codex's limit alone, but not after those above it.

    That happens only in a conversation that starts in the package, so it is told only where Codex is used.
    """
    project = listing.project
    nested = [file for file in listing.of_role("instructions") if file.path.parent != project.root]
    if not nested or not (os.path.isdir(_codex_home()) or os.path.isdir(project.root / ".codex")):
        return
    limit = _codex_limit(project)
    for file in nested:
        if file.path != _codex_file(file.path.parent):
            continue
        folders = [folder for folder in file.path.parents[1:] if folder.is_relative_to(project.root)]
        above = sum(len(read_head(path, _MAX_BYTES)) for path in map(_codex_file, folders) if path)
        data = read_head(file.path, _MAX_BYTES).rstrip()
        if max(above, len(data)) <= limit < above + len(data):  # Otherwise one file is at fault by itself.
            line = data.count(b"\n", 0, limit - above) + 1
            yield _past_limit(file, line, "codex-together", above + len(data), limit)


def find_unindexed(listing: Listing) -> Iterator[Finding]:
    """Yield each note of a client's own memory to which its index leads neither directly nor by another."""
    for folder in listing.project.client_folders:
        if folder.loaded is None or folder.loaded.name != _INDEX:
            continue
        index = folder.path / _INDEX
        files = (
            file for file in listing.files.values() if file.memory_folder == folder and file.path != index
        )
        unreached = {file.path: file for file in files if file.policy.recalled}
        reached = [index]
        for path in reached:
            text = unquote(read_head(path, _MAX_BYTES).decode(errors="replace")).lower()
            named = [note for note in unreached if _is_named(note, folder.path, text)]
            reached += [unreached.pop(note).path for note in named]
        for file in unreached.values():
            if not file.date:  # A day's log is not meant for the index.
                params = {"client": folder.loaded.client}
                yield Finding(file.name, 0, "unloaded", "unindexed", params, key=key_of("index", file.name))


def _is_named(note: Path, folder: Path, text: str) -> bool:
    """Tell whether a text in lower case names a note, as a file or a wiki link, or names its subfolder."""
    stem = note.stem.lower()
    if stem in text and re.search(rf"(?<![\w-]){re.escape(stem)}(?:\.md|\]\]|[|#])", text):
        return True
    subfolder = note.parent.name.lower()
    return note.parent != folder and re.search(rf"{re.escape(subfolder)}/(?![\w.-])", text) is not None


UNLOADED = Check(
    "unloaded",
    {
        "codex": _(
            "has {size:,} bytes, and Codex loads only the first {limit:,}, which end at this line; shorten "
            "it, or raise `project_doc_max_bytes` in .codex/config.toml"
        ),
        "codex-together": _(
            "has {size:,} bytes with the AGENTS.md files above it, and Codex started here loads only the "
            "first {limit:,}, which end at this line; shorten one, or raise `project_doc_max_bytes` in "
            ".codex/config.toml"
        ),
        "openclaw": _(
            "has {size:,} characters, and OpenClaw leaves out the middle of a file with more than "
            "{limit:,}; move the detail to memory/"
        ),
        "unindexed": _(
            "has no line in the MEMORY.md of its folder, so {client} starts without knowing of it; add one"
        ),
        "copy": _(
            "was the same as {other} until that changed ({lines} now different), so agents get different "
            "orders; copy it again, or keep one and link to it"
        ),
    },
    find_in_project=_find_past_limit,
    title=_("an agent is not given all of a file"),
)
