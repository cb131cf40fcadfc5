"""Tell the agent how to use the memory, and see to the blocks that earlier releases wrote for that.

Our instructions go with the briefing, and nothing is ever added to a project's instruction files. A marked
block that is already in one takes their place, if the client is sure to load it.
"""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Busy, Refused
from memwatchd.base.messages import _
from memwatchd.clients import NAMES, Client, Obstacle, load_client
from memwatchd.memory.selection import find_handoff
from memwatchd.project.folders import read_head
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.names import INSTRUCTION_FILES
from memwatchd.project.pointers import BLOCK_BEGIN, BLOCK_END, find_block, without_block
from memwatchd.project.project import Project
from memwatchd.project.roles import MAIN
from memwatchd.store.changes import Target, rewrite
from memwatchd.store.database import open_database
from memwatchd.text.display import printable
from memwatchd.text.edits import Edit, line_end

_HOW_TO_USE = "Read the memory before you change code. Edit it with file tools, not shell redirects."
_KEPT_UP_CHARACTERS = 80
_HEAD_BYTES = 200_000
_MAX_LOADED_FILES = 20
_MAX_SEARCHED_FOLDERS = 1000
_MAX_IMPORT_DEPTH = 4
_IMPORT = rb"(?<!\S)@([\w./-]+\.md)(?![\w/-])"
_CODE_OR_COMMENT = rb"(?s)```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|<!--.*?(?:-->|\Z)|`[^`\n]*`"
_OUR_IMPORT_LINE = rb"(?i)\A@[\w.-]+\.md\r?\n(?=<!--)"


# What the agent is told


def loaded_text(project: Project, client: Client, start: Path | None = None) -> bytes:
    """Return the project's instructions that a client is sure to load, when started in `start` or the root.

    In doubt a file is left out, since saying a thing twice does less harm than never saying it.
    """
    start = start or project.root
    if not start.is_relative_to(project.root):
        return b""
    texts: dict[str, bytes] = {}
    waiting = [(project.root / name, 0) for name in client.instructions(project.root, start)]
    while waiting and len(texts) < _MAX_LOADED_FILES:
        path, depth = waiting.pop(0)
        real = os.path.realpath(path)
        if real in texts:
            continue
        texts[real] = _read(project, path)[: client.instruction_bytes]
        if client.follows_imports and depth < _MAX_IMPORT_DEPTH:
            # An import from outside the folder in which it was started needs the person's approval.
            waiting += [(it, depth + 1) for it in _imports(path, texts[real]) if it.is_relative_to(start)]
    return b"\n".join(texts.values())


def how_to_use_memory(project: Project, loaded: bytes) -> str:
    """Return our instructions, or nothing if the text that the client has `loaded` holds a block of them."""
    if BLOCK_BEGIN in loaded and BLOCK_END in loaded:
        return ""
    names = ""
    for file in _files_to_keep_up(Listing(project.memory_owner)):
        longer = f"{names} {_shown_name(project, file)},"
        if len(longer) <= _KEPT_UP_CHARACTERS:
            names = longer
    if not names:
        return _HOW_TO_USE
    return f"{_HOW_TO_USE} Keep up to date:{names.removesuffix(',')}."


def _imports(path: Path, text: bytes) -> list[Path]:
    """Return the Markdown files that a text imports with `@name`."""
    names = re.findall(_IMPORT, re.sub(_CODE_OR_COMMENT, b" ", text))
    return [Path(os.path.normpath(path.parent / name.decode())) for name in names[:_MAX_LOADED_FILES]]


def _files_to_keep_up(listing: Listing) -> list[MemoryFile]:
    """Return the handoff, and the main files for lessons and the diary. An empty one is in no briefing."""
    files = [find_handoff(listing)]
    for role in ("lessons", "diary"):
        files.append(next((file for file in listing.of_role(role) if file.tier == MAIN), None))
    return [file for file in dict.fromkeys(files) if file and not file.is_loaded_by_client]


def _shown_name(project: Project, file: MemoryFile) -> str:
    """Return a file's name from where the agent is. A day's note stands for the note of any day."""
    name = project.name(file.path)
    if file.date and file.policy.holds_days:
        name = name.removesuffix(file.path.name) + "YYYY-MM-DD.md"
    return printable(name)


# Blocks that are already there


def remove_hiding_file(dirs: AppDirs, project: Project, client: Client) -> str | None:
    """Delete an untracked file of ours that hides the person's instructions, and return what to tell them."""
    hiding = _find_hiding(project, client)
    if hiding is None:
        return None
    path, hidden = hiding
    if not _is_untracked(project, path) or not _remove_block(dirs, project, path):
        return None
    return _(
        "Removed {path}, which `connect` had made, as it was hiding {hidden} from {title}.",
        path=path,
        hidden=printable(project.name(hidden)),
        title=client.title,
    )


def hidden_instructions(project: Project, client: Client) -> Obstacle | None:
    """Return what to tell the person, if a file of ours hides their own instructions from a client."""
    hiding = _find_hiding(project, client)
    if hiding is None:
        return None
    path, hidden = hiding
    problem = _(
        "{path}, which `connect` made, hides {hidden} from {title}",
        path=path,
        hidden=printable(project.name(hidden)),
        title=client.title,
    )
    return Obstacle(problem, _("Delete it, and commit that. The briefing carries what it says."))


def remove_blocks(dirs: AppDirs, project: Project) -> Iterator[str]:
    """Remove our block from each file that git does not track, and name the others. Yield what was done."""
    names = list(INSTRUCTION_FILES)
    for client in map(load_client, NAMES):
        names += client.instructions(project.root, project.root)
    paths = [project.root / name for name in names]
    holders = [project.confine(path) for path in paths if BLOCK_BEGIN in _read(project, path)]
    for path in dict.fromkeys(holders):
        if not _is_untracked(project, path):
            yield _(
                "{path} may be committed, so memwatchd's block stays in it until you delete that.", path=path
            )
        elif _remove_block(dirs, project, path):
            yield _("Removed the memory instructions from {path}", path=path)


def _find_hiding(project: Project, client: Client) -> tuple[Path, Path] | None:
    """Return a file that holds only what we wrote, and one of the person's that it hides from a client."""
    for name, patterns in client.hidden_by().items():
        path = project.root / name
        text = _read(project, path)
        if BLOCK_BEGIN not in text or _own_text(text) or path.is_symlink():
            continue
        for pattern in patterns:
            for other in _matching_files(project, pattern):
                if _own_text(_read(project, other)):
                    return path, other
    return None


def _matching_files(project: Project, pattern: str) -> list[Path]:
    """Return the file with this name at the root or, if `**/` comes before the name, in any folder."""
    name = pattern.removeprefix("**/")
    paths = [project.root / name]
    if name == pattern:
        return paths
    if project.repository is None:
        folders = islice(os.walk(project.root), _MAX_SEARCHED_FOLDERS)
        return [Path(folder, name) for folder, _subfolders, files in folders if name in files]
    question = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", f":(glob){pattern}"]
    try:
        listed = project.repository.run(*question) or b""
    except Busy:
        return paths
    return paths + [project.repository.top / os.fsdecode(found) for found in listed.split(b"\0") if found]


def _own_text(text: bytes) -> bytes:
    """Return what a file holds apart from our block, and the import that we put right above it."""
    if BLOCK_BEGIN in text:
        text = re.sub(_OUR_IMPORT_LINE, b"", text)
    return without_block(text).strip()


def _is_untracked(project: Project, path: Path) -> bool:
    """Return whether git is known not to track a file. A git that fails leaves that unknown."""
    repository = project.repository
    if repository is None:
        return True
    with suppress(Busy):
        return repository.run("ls-files", "--", f":(literal,icase){repository.name(path)}") == b""
    return False


def _remove_block(dirs: AppDirs, project: Project, path: Path) -> bool:
    """Remove the block as a change that can be undone, and return whether there was one.

    A file that held nothing else is deleted.
    """
    project = project._replace(main=None)  # A worktree's instructions are its own, whoever's memory it uses.
    with closing(open_database(dirs.state)) as db:
        target = Target(db, dirs.state, project, Listing(project).file_at(path))
        change = rewrite(target, "connect", _("removed the memory instructions"), _block_removal)
    if change is not None and not path.stat().st_size:
        path.unlink()
    return change is not None


def _block_removal(data: bytes) -> list[Edit]:
    """Return the edit that takes out our block, with the blank line that we put before it."""
    try:
        span = find_block(data)
    except ValueError:
        reason = _("its memwatchd:begin and memwatchd:end lines do not pair up; delete them first")
        raise Refused(reason) from None
    if span is None:
        return []
    if not _own_text(data.removeprefix(BOM_UTF8)):
        return [Edit(0, len(data), b"")]
    start, stop = span
    end = line_end(data)
    if data.endswith(end * 2, 0, start):
        start -= len(end)
    if data.startswith(end, stop):
        stop += len(end)
    return [Edit(start, stop, b"")]


def _read(project: Project, path: Path) -> bytes:
    """Return a file's content, which is empty if it is missing or leads out of the project."""
    try:
        return read_head(project.confine(path), _HEAD_BYTES).removeprefix(BOM_UTF8)
    except Refused:
        return b""
