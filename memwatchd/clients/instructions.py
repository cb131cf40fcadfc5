"""Tell the agent how to use the memory, in the briefing or in a marked block of an instruction file.

Only `init --team` writes a block, as earlier releases' `connect` did. A block takes the place of the
briefing's instructions, if the client is sure to load it.
"""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Busy, Refused
from memwatchd.base.messages import _
from memwatchd.clients import NAMES, Client, Obstacle, load_client
from memwatchd.memory.selection import find_handoff, main_file
from memwatchd.project.folders import read_head
from memwatchd.project.instruction_files import MAX_IMPORT_DEPTH, imports_in
from memwatchd.project.listing import Listing, MemoryFile, ignored_files
from memwatchd.project.names import INSTRUCTION_FILES, SHARED_INSTRUCTION_FILES
from memwatchd.project.pointers import BLOCK_BEGIN, BLOCK_END, find_block, without_block
from memwatchd.project.project import Project
from memwatchd.project.roles import MAIN, ROLES
from memwatchd.store.changes import Target, rewrite
from memwatchd.store.database import open_database
from memwatchd.text.display import printable
from memwatchd.text.edits import Edit, line_end

_HOW_TO_USE = "Read the memory before you change code. Edit it with file tools, not shell redirects."
_KEPT_UP_CHARACTERS = 80
_HEAD_BYTES = 200_000
_MAX_LOADED_FILES = 20
_MAX_SEARCHED_FOLDERS = 1000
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
        if client.follows_imports and depth < MAX_IMPORT_DEPTH:
            # An import from outside the folder in which it was started needs the person's approval.
            imported = imports_in(path, texts[real])[:_MAX_LOADED_FILES]
            waiting += [(it, depth + 1) for it in imported if it.is_relative_to(start)]
    return b"\n".join(texts.values())


def how_to_use_memory(project: Project, listing: Listing, loaded: bytes) -> str:
    """Return our instructions, or nothing if the text that the client has `loaded` holds a block of them."""
    if BLOCK_BEGIN in loaded and BLOCK_END in loaded:
        return ""
    names = ""
    for file in _files_to_keep_up(listing):
        longer = f"{names} {_shown_name(project, file)},"
        if len(longer) <= _KEPT_UP_CHARACTERS:
            names = longer
    if not names:
        return _HOW_TO_USE
    return f"{_HOW_TO_USE} Keep up to date:{names.removesuffix(',')}."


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


# The team's block


def files_for_team_block(project: Project) -> list[Path]:
    """Return the shared instruction files that exist, except a link to another or one that imports another.

    No one file will do, because each client loads only its own.
    """
    texts = _shared_texts(project)
    for path in ignored_files(project.repository, list(texts)):
        del texts[path]
    for path, text in list(texts.items()):
        if BLOCK_BEGIN not in text and any(it in texts and it != path for it in imports_in(path, text)):
            del texts[path]
    return list(texts)


def write_team_block(dirs: AppDirs, project: Project, path: Path) -> None:
    """Put the block at the end of an instruction file, or in the place of an earlier one."""
    lines = [BLOCK_BEGIN, *(line.encode() for line in _team_instructions(project)), BLOCK_END]

    def edits(data: bytes) -> list[Edit]:
        if b"\0" in data:
            raise Refused(_("it is not UTF-8; run `memwatchd fix` first"))
        end = line_end(data)
        block = end.join(lines)
        if span := _find_block(data):
            return [Edit(*span, block)]
        addition = end + block + end if data.endswith(b"\n") else end + end + block
        return [Edit(len(data), len(data), addition)]

    _rewrite(dirs, project, path, _("wrote the memory instructions"), edits)


def remove_team_blocks(dirs: AppDirs, project: Project) -> Iterator[str]:
    """Remove our block from each shared instruction file, and yield what was done."""
    for path, text in _shared_texts(project).items():
        if BLOCK_BEGIN in text and _remove_block(dirs, project, path):
            yield _("Removed the memory instructions from {path}", path=project.name(path))


def _shared_texts(project: Project) -> dict[Path, bytes]:
    """Return the text of each shared instruction file that has any, by its real path."""
    texts = {}
    for name in SHARED_INSTRUCTION_FILES:
        text = _read(project, project.root / name)
        if text.strip():
            real = project.confine(project.root / name)
            if real.is_relative_to(project.root):
                texts[real] = text
    return texts


def _team_instructions(project: Project) -> list[str]:
    """Return the lines of the block. They name only files that every clone has, and need no memwatchd."""
    listing = Listing(project)
    handoff = find_handoff(listing)
    files = [handoff]
    for role, policy in ROLES.items():
        if policy.gated and not policy.holds_state:
            empty = next((file for file in listing.of_role(role) if file.tier == MAIN), None)
            files.append(main_file(listing, role) or empty)
    ours = {file.path: file for file in files if file and file.path.is_relative_to(project.root)}
    for path in ignored_files(project.repository, list(ours)):
        del ours[path]
    names = {path: f"`{_shown_name(project, file)}`" for path, file in ours.items()}

    lines = ["## Project memory", ""]
    lines.append(
        f"- Before you change code, read {', '.join(names.values()) or 'the notes in this project'}."
    )
    if any("YYYY-MM-DD" in name for name in names.values()):
        lines[-1] += " Of dated notes, the newest is enough."
    target = names.get(handoff.path) if handoff else None
    lines.append(f"- After a commit, update {target or 'the notes'} with what is done and what comes next.")
    lines.append("- Obey any `Never run:` or `Never edit:` line in them.")
    lines.append("- Edit them with file tools, not shell redirects.")
    return lines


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
    is_changed = _rewrite(dirs, project, path, _("removed the memory instructions"), _block_removal)
    if is_changed and not path.stat().st_size:
        path.unlink()
    return is_changed


def _rewrite(
    dirs: AppDirs, project: Project, path: Path, summary: str, edits: Callable[[bytes], list[Edit]]
) -> bool:
    """Edit an instruction file as a change that can be undone, and return whether it changed."""
    project = project._replace(main=None)  # A worktree's instructions are its own, whoever's memory it uses.
    with closing(open_database(dirs.state)) as db:
        target = Target(db, dirs.state, project, Listing(project).file_at(path))
        return rewrite(target, "connect", summary, edits) is not None


def _find_block(data: bytes) -> tuple[int, int] | None:
    try:
        return find_block(data)
    except ValueError:
        reason = _("its memwatchd:begin and memwatchd:end lines do not pair up; delete them first")
        raise Refused(reason) from None


def _block_removal(data: bytes) -> list[Edit]:
    """Return the edit that takes out our block, with the blank line that we put before it."""
    span = _find_block(data)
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
    elif data.endswith(end, 0, start):  # The file had no final newline.
        start -= len(end)
    return [Edit(start, stop, b"")]


def _read(project: Project, path: Path) -> bytes:
    """Return a file's content, which is empty if it is missing or leads out of the project."""
    try:
        return read_head(project.confine(path), _HEAD_BYTES).removeprefix(BOM_UTF8)
    except Refused:
        return b""
