"""Keep a marked block about the memory in the instruction files, such as `AGENTS.md`, that clients load.

Each client is to be given the block once, and no file that we create may hide one of the project's own. A
client that is left with no file of its own gets the block from another, with its briefing.
"""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error, Refused
from memwatchd.base.messages import _
from memwatchd.clients import NAMES, Client, load_client
from memwatchd.guard import Guard
from memwatchd.memory.selection import find_handoff, holds_notes
from memwatchd.project.folders import Folders, read_head
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.names import AUDIT_LOG, INSTRUCTION_FILES
from memwatchd.project.pointers import BLOCK_BEGIN, BLOCK_END, find_block, without_block
from memwatchd.project.project import Project
from memwatchd.project.roles import MAIN, SECONDARY, SERIES
from memwatchd.store.changes import Target, rewrite
from memwatchd.store.database import open_database
from memwatchd.store.files import read
from memwatchd.text.display import printable
from memwatchd.text.edits import Edit, is_terminated, line_end
from memwatchd.text.encoding import is_healthy

_HEAD_BYTES = 200_000
_GUARD_SECONDS = 2.5
_IMPORT = rb"(?m)^@(?:\./)?([\w.-]+\.[mM][dD])[ \t\r]*$"
_MOST_LOADED = "AGENTS.md"
_OPENING = """
## Project memory

Read the memory before you change code. Write to it with the file tools, never with shell redirects,
which can garble the text.

"""
_PURPOSES = {
    "handoff": "what the next conversation must know: running jobs, changes never to revert,\n"
    "  open decisions. Update it before you commit or stop",
    "lessons": "each error that a person points out: what went wrong, why, and what to do instead",
    "facts": "facts that do not change",
    "diary": "under today's date, what you did, why, and the result",
}


class Instructions:
    """This reads the instruction files at a project's root, by their usual names."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._folders = Folders()

    def path(self, name: str) -> Path:
        return self._folders.child(self.project.root, name) or self.project.root / name

    def real_path(self, name: str) -> str:
        """Return where a name leads, since one instruction file is often a link to another."""
        return os.path.realpath(self.path(name))

    def text(self, name: str) -> bytes:
        """Return a file's content, which is empty if it is missing or leads out of the project."""
        try:
            return read_head(self.project.confine(self.path(name)), _HEAD_BYTES).removeprefix(BOM_UTF8)
        except Refused:
            return b""

    def has_block(self, name: str) -> bool:
        return BLOCK_BEGIN in self.text(name)

    def has_own_text(self, name: str) -> bool:
        """Return whether a file holds more than our block and imports."""
        return bool(re.sub(_IMPORT, b"", without_block(self.text(name))).strip())

    def loaded_by(self, client: Client, created: tuple[str, ...] = ()) -> list[str]:
        """Return the files that a client loads, or would load once those in `created` exist."""
        names = [name for name in client.instructions() if name in created or self.path(name).is_file()]
        if not client.loads_all_instructions:
            names = names[:1]
        if client.follows_imports:
            text = b"\n".join(map(self.text, names))
            imported = {name.decode().lower() for name in re.findall(_IMPORT, text)}
            names += [name for name in INSTRUCTION_FILES if name.lower() in imported]
        return list(dict.fromkeys(names))

    def block_source(self, client: Client) -> str | None:
        """Return the file whose block a client is given, whether it loads it or the briefing has it."""
        return next(filter(self.has_block, [*self.loaded_by(client), *INSTRUCTION_FILES]), None)

    def unloaded_block(self, client: Client) -> str:
        """Return the text of a block that the project has, if the client does not load it."""
        source = self.block_source(client)
        if source is None:
            return ""
        data = self.text(source)
        try:
            span = find_block(data)
            if span is None:
                return ""
            start, end = span
            if source in self.loaded_by(client) and end <= client.instruction_bytes:
                return ""
            return data[start + len(BLOCK_BEGIN) : end - len(BLOCK_END)].decode().replace("\r", "").strip()
        except ValueError:  # The marks do not pair up, or the text is not UTF-8.
            return ""

    def hidden_from(self, client: Client) -> tuple[str, str] | None:
        """Return a file that we created, and the project's own that it keeps the client from loading."""
        first, *others = client.instructions()
        if self.path(first).is_symlink() or not self.text(first).startswith(BLOCK_BEGIN):
            return None
        if not client.follows_imports and self.has_own_text(first):
            return None  # The person has made it theirs.
        loaded = self.loaded_by(client)
        for other in others:
            if other not in loaded and self.has_own_text(other):
                return first, other
        return None


def place_blocks(
    dirs: AppDirs, project: Project, clients: Sequence[Client], connected: Sequence[Client]
) -> Iterator[str]:
    """Give each of `clients` the block, and none of `connected` two. Yield what was done."""
    # The file that most clients load goes first, since it may serve the others too.
    for client in sorted(clients, key=lambda client: _rank(_choose_file(Instructions(project), client)[0])):
        files = Instructions(project)
        name, imported = _choose_file(files, client)
        if not _is_repeat(files, name, connected) and _add_block(dirs, files, name, imported):
            yield _("Added the memory instructions to {path}", path=files.path(name))
    for name in INSTRUCTION_FILES:
        files = Instructions(project)
        if _is_repeat(files, name, connected) and _remove_block(dirs, files, name):
            yield _(
                "Removed the memory instructions from {path}, as they were loaded twice.",
                path=files.path(name),
            )
    files = Instructions(project)
    for client in clients:
        if (source := files.block_source(client)) and files.unloaded_block(client):
            yield _(
                "{title} gets the memory instructions in {path} with its briefing.",
                title=client.title,
                path=files.path(source),
            )


def remove_blocks(
    dirs: AppDirs, project: Project, client: Client, staying: Sequence[Client]
) -> Iterator[str]:
    """Remove the blocks that a client is given, unless one that stays needs them. Yield what was done."""
    files = Instructions(project)
    needed = {files.real_path(name) for name in map(files.block_source, staying) if name}
    for name in dict.fromkeys([*files.loaded_by(client), files.block_source(client)]):
        if name and files.real_path(name) not in needed and _remove_block(dirs, files, name):
            yield _("Removed the memory instructions from {path}", path=files.path(name))


def unhide(dirs: AppDirs, files: Instructions, client: Client) -> str | None:
    """Mend a file of ours that hides the project's own instructions, and return what to tell the person."""
    hiding = files.hidden_from(client)
    if hiding is None:
        return None
    name, hidden = hiding

    def add_import(_listing: Listing, data: bytes) -> list[Edit]:
        at = len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0
        return [Edit(at, at, _import_line(files, hidden) + line_end(data))]

    if client.follows_imports:
        _change(dirs, files, name, _("imported {name}", name=hidden), add_import)
    else:
        _add_block(dirs, files, hidden, None)
    if files.has_block(hidden):
        _remove_block(dirs, files, name)
    return _(
        "The {path} that `connect` made was hiding {hidden}. New conversations load that file.",
        path=files.path(name),
        hidden=hidden,
    )


def _choose_file(files: Instructions, client: Client) -> tuple[str, str | None]:
    """Return the file for a client's block, and the one that it must import if it is to hide nothing."""
    loaded = files.loaded_by(client)
    if holder := min(filter(files.has_block, loaded), key=_rank, default=None):
        return holder, None
    if loaded and client.loads_all_instructions:
        return loaded[0], None
    name = client.new_instructions or client.instructions()[0]
    for other in map(load_client, NAMES):
        afterwards = files.loaded_by(other, created=(name,))
        for hidden in files.loaded_by(other):
            if hidden not in afterwards and files.has_own_text(hidden):
                return (name, hidden) if other.follows_imports else (hidden, None)
    return name, None


def _is_repeat(files: Instructions, name: str, connected: Sequence[Client]) -> bool:
    """Return whether a client would load a block in this file beside one in a file that ranks higher."""
    for client in connected:
        loaded = files.loaded_by(client, created=(name,))
        if name not in loaded:
            continue
        for other in filter(files.has_block, loaded):
            if _rank(other) < _rank(name) and files.real_path(other) != files.real_path(name):
                return True
    return False


def _rank(name: str) -> tuple[bool, str]:
    return name != _MOST_LOADED, name


def _add_block(dirs: AppDirs, files: Instructions, name: str, imported: str | None) -> bool:
    """Add or update the block, and return whether the file changed. A new file first imports `imported`."""

    def edits(listing: Listing, data: bytes) -> list[Edit]:
        end = line_end(data)
        block = BLOCK_BEGIN + _block_text(listing).encode().replace(b"\n", end) + BLOCK_END
        if span := _find_block(data):
            return [Edit(*span, block)]
        if data:
            lead = end if is_terminated(data) else end * 2
        elif imported and not files.path(name).is_symlink():
            lead = _import_line(files, imported) + end
        else:
            lead = b""
        return [Edit(len(data), len(data), lead + block + end)]

    return _change(dirs, files, name, _("added the memory instructions"), edits)


def _remove_block(dirs: AppDirs, files: Instructions, name: str) -> bool:
    """Remove the block, and return whether the file changed. A file that held nothing else is deleted."""

    def edits(_listing: Listing, data: bytes) -> list[Edit]:
        span = _find_block(data)
        if span is None:
            return []
        start, stop = span
        end = line_end(data)
        # A person's own import has a blank line between it and the block.
        is_our_import = re.fullmatch(rb"(?i)@[\w.-]+\.md\r?\n", data[:start])
        if is_our_import and not data[stop:].strip():
            return [Edit(0, len(data), b"")]
        if data.endswith(end * 2, 0, start):
            start -= len(end)
        if data.startswith(end, stop):
            stop += len(end)
        return [Edit(start, stop, b"")]

    path = files.path(name)
    if not path.is_file() or BLOCK_BEGIN not in path.read_bytes():
        return False
    changed = _change(dirs, files, name, _("removed the memory instructions"), edits)
    if changed and not path.is_symlink() and not path.stat().st_size:
        path.unlink()
    return changed


def _block_text(listing: Listing) -> str:
    """Return the block's text, which names the project's own memory files."""
    files = {
        "handoff": find_handoff(listing),
        "lessons": _single_file(listing, "lessons"),
        "facts": next((file for file in listing.of_role("facts") if file.tier != SERIES), None),
        "diary": _diary_file(listing),
    }
    log = printable(listing.project.name(listing.layout.own_file(AUDIT_LOG)))
    lines = [f"- `{_shown_name(file)}`: {_PURPOSES[role]}.\n" for role, file in files.items() if file]
    lines += [
        "- Decisions, preferences and conventions: the `remember` tool. Find earlier ones with `recall`.\n",
        f"- `{log}` is for scripts. Do not read it as memory.\n",
    ]
    return _OPENING + "".join(lines)


def _single_file(listing: Listing, role: str) -> MemoryFile | None:
    """Return the one file to which entries of a role are added, if the project has it."""
    files = [
        file
        for file in listing.of_role(role)
        if file.tier == MAIN or (file.tier == SECONDARY and file.path.parent == listing.layout.home)
    ]
    return next(filter(holds_notes, files), files[0] if files else None)


def _diary_file(listing: Listing) -> MemoryFile | None:
    """Return the single diary or the newest day's note, whichever has been kept up more recently."""
    single = _single_file(listing, "diary")
    daily = next((file for file in listing.of_role("diary") if file.date), None)
    if not (single and daily):
        return single or daily
    dates = [entry.date or "" for entry in read(listing.project, single).entries]
    return single if max(dates, default="") > str(daily.date) else daily


def _shown_name(file: MemoryFile) -> str:
    """Return a file's name for the block, where a day's note stands for the note of any day."""
    if file.date and file.policy.holds_days:
        return printable(file.name.removesuffix(file.path.name) + "YYYY-MM-DD.md")
    return printable(file.name)


def _import_line(files: Instructions, name: str) -> bytes:
    return f"@{files.path(name).name}".encode()


def _find_block(data: bytes) -> tuple[int, int] | None:
    """Return the block's range. Raise `Refused` if the file is not safe to edit."""
    if not is_healthy(data):
        raise Refused(_("it is not UTF-8; `memwatchd check` says what to do"))
    try:
        return find_block(data)
    except ValueError:
        raise Refused(
            _("its memwatchd:begin and memwatchd:end lines do not pair up; delete them first")
        ) from None


def _change(
    dirs: AppDirs,
    files: Instructions,
    name: str,
    summary: str,
    edits: Callable[[Listing, bytes], list[Edit]],
) -> bool:
    """Edit an instruction file as a change that can be undone, and return whether it changed."""
    # A worktree's instructions are its own, whoever's memory it uses.
    project = files.project._replace(main=None)
    listing = Listing(project)
    try:
        file = listing.file_at(project.confine(files.path(name)))
    except Refused as error:
        raise Error(_("{name} {reason}.", name=project.name(files.path(name)), reason=error)) from None
    with closing(open_database(dirs.state)) as db:
        # The guard goes first, so that this is an edit of clean text and hides no earlier loss.
        list(Guard(db, dirs.state, "hook").visit_all([(project, file)], _GUARD_SECONDS))
        target = Target(db, dirs.state, project, file)
        return rewrite(target, "connect", summary, lambda data: edits(listing, data)) is not None
