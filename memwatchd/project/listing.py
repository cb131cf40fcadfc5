"""List a project's memory files, each with its role. Nothing else decides a role."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.errors import Busy, Refused, describe
from memwatchd.base.findings import skipped
from memwatchd.project import instruction_files
from memwatchd.project.conventions import (
    MEMORY_FOLDER,
    POINTED_FOLDER,
    confirms_memory,
    is_copy,
    is_marked_as_lesson,
    is_script_log,
    rank_in,
)
from memwatchd.project.folders import read_head, signature
from memwatchd.project.git import Repository
from memwatchd.project.layout import Layout, MemoryFolder
from memwatchd.project.names import INSTRUCTION_FILES, Rank, is_audit_log, words_of
from memwatchd.project.project import Project
from memwatchd.project.roles import GUESSED_ROLES, MAIN, ROLES, SERIES, Policy
from memwatchd.project.settings import Overrides
from memwatchd.project.walk import Walk
from memwatchd.text.dates import find_date

_COMPARED_BYTES = 4_000_000
_MAX_PATHS_NAMED = 100  # A command line is short on Windows.
_INSTRUCTIONS = Rank("instructions", MAIN)
_ROLE_ORDER = {role: at for at, role in enumerate(ROLES)}


class MemoryFile(NamedTuple):
    """A file of memory, and its role."""

    path: Path
    """The real one."""
    name: str
    """How it is shown."""
    role: str
    memory_folder: MemoryFolder | None = None
    """None for a file that only the settings or the instructions name."""
    tier: int = SERIES
    date: str | None = None
    """The day in its name."""
    is_guess: bool = False
    """Neither its name, its place nor the settings prove that it is an agent's memory."""
    scopes: instruction_files.Scopes = instruction_files.EVERYWHERE
    """The folders under which it holds. Empty for instructions that a client loads only at times."""

    @property
    def policy(self) -> Policy:
        return GUESSED_ROLES[self.role] if self.is_guess else ROLES[self.role]

    @property
    def is_loaded_by_client(self) -> bool:
        return self.memory_folder is not None and self.memory_folder.loaded is not None

    @property
    def is_audit_log(self) -> bool:
        return self.role == "log" and is_audit_log(self.path.name)


class Listing:
    """A project's memory files.

    `files` are by real path, in the order of their roles and, within a role, the most wanted first.
    Without `packages`, git's index is not asked for the instructions below the root.
    """

    def __init__(self, project: Project, *, packages: bool = True) -> None:
        self.project = project
        self.layout = Layout(project.root, project.settings.folder)
        self.memory_folders = [*self.layout.memory_folders, *project.client_folders]
        self._folders = self.layout.folders
        self._overrides = Overrides(project.settings)
        self._user_overrides = Overrides(project.user_settings)
        self._pointed = {Path(os.path.realpath(path)): to for path, to in self.layout.pointed.items()}
        self._found: dict[Path, tuple[MemoryFile, int]] = {}
        self._instructions: list[MemoryFile] = []
        walk = Walk(project, self._folders, self._is_excluded)
        self.problems = walk.problems
        """What could not be reached."""
        self.walked = walk.walked
        """The real paths of the folders that were walked."""
        for folder in self.memory_folders:
            self._read_memory_folder(walk, folder)
        self._read_single_files()
        self.withheld = self._leave_out_doubtful(project.repository if packages else None)
        """Files that might be memory, but are left out because git ignores them."""
        self._read_instructions(project.repository if packages else None)
        self._leave_out_forbidden()
        if project.main and project.borrows_from_main:
            self._borrow(project.main)
        self.files = {file.path: file for file in _in_order(list(self._found.values()))}

    def of_role(self, role: str) -> list[MemoryFile]:
        """Return the project's own files of a role, without those that a client keeps."""
        return [file for file in self.files.values() if file.role == role and not file.is_loaded_by_client]

    def file_at(self, path: Path) -> MemoryFile:
        """Return the file at a real path, which need not exist or be memory."""
        return self.files.get(path) or self.would_be(path) or self._describe(path, path, None, None)[0]

    def is_forbidden(self, path: Path) -> bool:
        """Return whether the instructions of the root, or of a folder above a file, say not to read it."""
        root = self.project.root
        if not path.is_relative_to(root) or self._is_named_in_settings(path):
            return False
        name = self.project.name(path)
        for file in self._instructions:
            folder = instruction_files.folder_of(file.name) or ""
            if name.startswith(folder) and instruction_files.forbids(file.path, folder, name):
                return True
        return self.layout.is_forbidden(path)

    def would_be(self, path: Path) -> MemoryFile | None:
        """Return what a file at this real path would be, if it would be memory. Its folder may be gone."""
        if self._is_excluded(path) or path in self.withheld:
            return None
        for memory_folder in (*self.memory_folders, *self.layout.possible_folders(path)):
            folder = Path(os.path.realpath(memory_folder.path))
            if path.is_relative_to(folder) and (memory_folder.convention.whole or path.parent == folder):
                parts = path.relative_to(folder).parts
                if parts and (rank := rank_in(memory_folder.convention, parts, _date_in(parts))):
                    return self._describe(path, path, memory_folder, rank)[0]
        is_single = path in self.layout.pointed or path in self.project.extra_files
        if is_single or self._chosen_role(path):
            pointer = self._pointed.get(path)
            return self._describe(path, path, None, pointer.rank if pointer else None)[0]
        if instruction_files.belongs_at(self.project.root, path):
            return self._describe(path, path, None, _INSTRUCTIONS)[0]
        return None

    def _read_memory_folder(self, walk: Walk, memory_folder: MemoryFolder) -> None:
        for real, above, markdown in walk.through(memory_folder, len(self._found)):
            for entry in markdown:
                parts = (*above, entry.name)
                date = _date_in(parts) if memory_folder.convention.whole else None
                if rank := rank_in(memory_folder.convention, parts, date):
                    self._add(real / entry.name, memory_folder, rank, date, is_real=not entry.is_symlink())

    def _read_single_files(self) -> None:
        """Add the instructions, and the files that they or the settings name."""
        for path in self.layout.instructions:
            self._add(path, None, _INSTRUCTIONS)
        for path, (rank, *_doubts) in self.layout.pointed.items():
            known = self._found.get(path)
            if os.path.isfile(path) and (known is None or known[0].is_guess):
                # Clients load their own folders of rules.
                self._add(path, None, _INSTRUCTIONS if path.parent.name == "rules" else rank)
        for path in self.project.extra_files:
            self._folders.entries(path.parent)
            if os.path.lexists(path) and path not in self._found:
                self._add(path, None, None)
        for _role, glob in self._overrides.roles:
            try:
                for path in glob.expand(self._folders, self.project.root):
                    if path not in self._found:
                        self._add(path, None, None)
            except Refused as error:
                self.problems.append(skipped(glob.pattern, "wide-pattern", reason=str(error)))

    def _read_instructions(self, repository: Repository | None) -> None:
        """Add the instruction files beyond the root's own, and say where each holds.

        A file that is memory already keeps its role, though the instructions import it.
        """
        project = self.project
        paths = list(instruction_files.at_root(self._folders, project.root))
        try:
            if repository:
                paths += instruction_files.in_packages(self._folders, project.root, repository)
        except (Busy, Refused) as failure:
            self._problem(project.root / "**" / "AGENTS.md", failure)
        paths += [path for path, (file, _position) in self._found.items() if file.policy.holds_instructions]
        files = [
            (path, instruction_files.folder_of(project.name(path)) or "") for path in dict.fromkeys(paths)
        ]
        for path, scopes in instruction_files.with_imports(self._folders, files, self._readable).items():
            file, position = self._found.get(path) or self._describe(path, path, None, _INSTRUCTIONS)
            if file.policy.holds_instructions:
                file = file._replace(scopes=scopes)
                position = len(path.parts)  # The root's come first.
            self._found[path] = file, position

    def _readable(self, path: Path) -> Path | None:
        """Return the real path of an instruction file, unless it is missing or not ours to read."""
        if path in self._found:
            return path
        try:
            real = self.project.confine(path)
        except Refused:
            return None
        if real in self._found:
            return real
        if self._is_excluded(path) or self._is_excluded(real):
            return None
        is_import = instruction_files.folder_of(self.project.name(real)) is None
        is_forbidden = is_import and self.layout.is_forbidden(real) and not self._is_named_in_settings(real)
        if real in self.withheld or is_forbidden:
            return None
        self._folders.seen[real] = signature(real)  # It may yet be written, or checked out.
        return real if os.path.isfile(real) else None

    def _leave_out_doubtful(self, repository: Repository | None) -> list[Path]:
        """Drop the doubtful files that the instructions forbid or git ignores, and return the latter."""
        self._leave_out_forbidden()
        doubtful = [path for path, (file, _position) in self._found.items() if self._is_doubtful(file)]
        if doubtful and repository:
            with suppress(Busy):  # Git ignores no tracked file, and is asked for those in any case.
                tracked = instruction_files.tracked(self._folders, self.project.root, repository)
                doubtful = [path for path in doubtful if self.project.name(path) not in tracked]
        ignored = ignored_files(self.project.repository, doubtful)
        for path in ignored:
            del self._found[path]
        return ignored

    def _leave_out_forbidden(self) -> None:
        """Drop the doubtful files that any of the instructions found so far forbid."""
        self._instructions = [file for file, _at in self._found.values() if file.policy.holds_instructions]
        for path, (file, _position) in list(self._found.items()):
            is_pointed = file.memory_folder and file.memory_folder.convention.name == POINTED_FOLDER.name
            if (is_pointed or self._is_doubtful(file)) and self.is_forbidden(path):
                del self._found[path]

    def _borrow(self, main: Project) -> None:
        """Add the main worktree's notes that git ignores, unless copied here. A handoff is each one's own."""
        theirs = Listing(main, packages=False).files
        notes = [file for file in theirs.values() if file.policy.recalled and not file.policy.holds_state]
        lacking = [file.path for file in notes if file.path not in self._found]
        for path in ignored_files(main.repository, lacking):
            file = theirs[path]
            if read_head(path, _COMPARED_BYTES) != read_head(self.project.root / file.name, _COMPARED_BYTES):
                self._found[path] = file._replace(name=self.project.name(path)), len(self._found)
                is_in_own_folder = file.memory_folder and file.memory_folder.convention.whole
                self.project = self.project.granting(path.parent if is_in_own_folder else path)

    def _is_doubtful(self, file: MemoryFile) -> bool:
        """Return whether a file could be somebody's private one, for all that we know."""
        if file.memory_folder and not file.memory_folder.convention.may_be_private:
            return False
        pointer = self._pointed.get(file.path)
        may_be_private = pointer.may_be_private if pointer else file.memory_folder is not None
        return may_be_private and not self._is_named_in_settings(file.path)

    def _is_guess(self, path: Path, folder: MemoryFolder | None) -> bool:
        """Return whether nothing but a sentence, or a name that people use too, makes a file memory."""
        if folder is None:
            is_guess = path in self._pointed and self._pointed[path].is_guess
        elif folder.convention.name == POINTED_FOLDER.name:
            is_guess = folder.convention.is_guess and not confirms_memory(path.name)
        else:
            is_guess = folder.convention.is_guess
        return is_guess and not self._is_named_in_settings(path)

    def _is_named_in_settings(self, path: Path) -> bool:
        return path in self.project.extra_files or self._chosen_role(path) is not None

    def _add(
        self,
        path: Path,
        folder: MemoryFolder | None,
        rank: Rank | None,
        date: str | None = None,
        *,
        is_real: bool = False,
    ) -> None:
        if self._is_excluded(path):
            return
        try:
            real = path if is_real else self.project.confine(path)
        except Refused as error:
            self._problem(path, error)
            return
        if real != path:
            self._folders.entries(real.parent)
            if not os.path.lexists(real) or self._is_excluded(real):
                return
        found = self._describe(path, real, folder, rank, date)
        known = self._found.get(real)
        if known is None or _outranks(found[0], known[0]):
            self._found[real] = found

    def _describe(
        self, path: Path, real: Path, folder: MemoryFolder | None, rank: Rank | None, date: str | None = None
    ) -> tuple[MemoryFile, int]:
        """Return the file that `path` leads to, and its position in its tier."""
        if rank is None:
            date = _date_in((path.name,))
            rank = rank_in(MEMORY_FOLDER, (path.name,), date) or Rank("topic", SERIES)
        if real != path and not ROLES[rank.role].read_by_agents:
            rank = Rank("topic", SERIES)  # Pointing `audit-log.md` at a note must not make the note a log.
        if is_audit_log(real.name) or is_script_log(self._folders, real, rank):
            rank = Rank("log", MAIN)
        elif real == self.project.personal_file:
            rank = Rank("notes", MAIN)
        elif real.name in INSTRUCTION_FILES:
            rank = _INSTRUCTIONS
        elif is_copy(self._folders, real):
            rank = Rank("archive", SERIES)
        elif rank.role == "topic" and is_marked_as_lesson(real):
            rank = Rank("lessons", SERIES)
        if not is_audit_log(real.name) and (chosen := self._chosen_role(real, path)):
            rank = chosen
        is_guess = self._is_guess(real, folder) and not is_audit_log(real.name)
        tier = SERIES if date else rank.tier
        file = MemoryFile(real, self.project.name(real), rank.role, folder, tier, date, is_guess)
        return file, rank.position

    def _overrides_for(self, path: Path) -> Overrides:
        if self.project.own_keys.isdisjoint(("exclude", "roles")):  # The usual case, and much quicker.
            return self._overrides
        return self._user_overrides if self.project.is_clients_own(path) else self._overrides

    def _chosen_role(self, real: Path, link: Path | None = None) -> Rank | None:
        """Return the rank that the settings give a file, or a link to it."""
        overrides = self._overrides_for(real)
        if not overrides.roles:
            return None
        return overrides.rank(self.project.name(link or real)) or overrides.rank(self.project.name(real))

    def _is_excluded(self, path: Path) -> bool:
        if self.project.is_personal:
            return path not in self.project.extra_files
        if path == self.project.personal_file:  # The settings folder may lie in a project.
            return True
        overrides = self._overrides_for(path)
        return bool(overrides.excluded) and overrides.excludes(self.project.name(path))

    def _problem(self, path: Path, error: Exception) -> None:
        self.problems.append(skipped(self.project.name(path), "refused", reason=describe(error)))


def ignored_files(repository: Repository | None, paths: list[Path]) -> list[Path]:
    """Return those of the files that git ignores. If git cannot say, that may be any of them."""
    if repository is None or not paths:
        return []
    paths = [path for path in paths if path.is_relative_to(repository.top)]
    places = paths if len(paths) <= _MAX_PATHS_NAMED else {path.parent for path in paths}
    question = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
    try:
        answer = repository.run(*question, *map(repository.pathspec, places))
    except Busy:
        return paths
    if answer is None:
        return paths
    ignored = {repository.top / os.fsdecode(name) for name in answer.split(b"\0")}
    return [path for path in paths if path in ignored]


def _date_in(parts: tuple[str, ...]) -> str | None:
    """Return the day in a file's name, or in a path such as `2026/03/04.md`."""
    name = parts[-1]
    if len(name) <= len("03-04.md") and name[0].isdigit():
        name = "/".join(parts[-3:])
    return find_date(name)


def _outranks(file: MemoryFile, known: MemoryFile) -> bool:
    """Return whether this name for a file says more about its role than another that leads to it."""
    if known.role in ("instructions", "log"):
        return False
    if file.is_guess != known.is_guess:
        return known.is_guess
    return (file.tier, _ROLE_ORDER[file.role]) < (known.tier, _ROLE_ORDER[known.role])


def _in_order(found: list[tuple[MemoryFile, int]]) -> list[MemoryFile]:
    """Sort files by role, tier and position, and the newest first among equals."""
    today = time.strftime("%Y-%m-%d")

    def age(pair: tuple[MemoryFile, int]) -> tuple[object, ...]:
        file = pair[0]
        if file.date:
            # A day's own note goes before others that carry its date. One from the future is not the newest.
            return file.date <= today, file.date, is_days_own_note(file), file.path.stem
        numbers = re.findall(r"\d+", file.name) if file.policy.holds_days else []
        return True, "", False, "".join(number.zfill(6) for number in numbers)

    def standing(pair: tuple[MemoryFile, int]) -> tuple[object, ...]:
        file, position = pair
        return _ROLE_ORDER[file.role], file.tier, file.is_guess, file.date is None, position

    found.sort(key=age, reverse=True)
    found.sort(key=standing)
    return [file for file, _ in found]


def is_days_own_note(file: MemoryFile) -> bool:
    """Return whether a file's name is a date and nothing more, or just a letter more."""
    return file.date is not None and len("".join(words_of(file.path.name))) <= len("2026年03月04日")
