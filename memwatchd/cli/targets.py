"""Find the project and the files that a command is about, from its arguments or the working folder."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import click

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Busy, Error, Refused
from memwatchd.base.findings import Finding, skipped
from memwatchd.base.messages import _
from memwatchd.checks.rules import find_in_rules
from memwatchd.checks.setting import find_in_settings
from memwatchd.cli.output import warn
from memwatchd.guard.worktrees import keep_removed_worktrees
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.locate import find_root, is_registered, real_path, refuse_home, require_root
from memwatchd.project.project import Project, load_project, personal_project
from memwatchd.store.database import Database, open_database
from memwatchd.store.files import undismissed, vanished_files
from memwatchd.store.moves import follow_move
from memwatchd.store.secrets import learn_secrets

_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)

directory_argument = click.argument("directory", metavar="[DIR]", required=False, type=_DIRECTORY)
directories_argument = click.argument("directories", metavar="[DIR]...", nargs=-1, type=_DIRECTORY)


def require_project(dirs: AppDirs, directory: Path | None = None) -> Project:
    """Return the project of `directory`, or else of the working folder. Raise `Error` if there is none."""
    return open_project(dirs, _require_root(dirs, directory))


def project_here(dirs: AppDirs) -> Project | None:
    """Return the project around the working folder, if there is one."""
    root = _find_root(dirs, Path.cwd().resolve())
    return open_project(dirs, root) if root else None


def project_or_personal(dirs: AppDirs) -> Project:
    """Return the project around the working folder or, outside any, the personal memory if there is one."""
    if dirs.personal_file.exists():
        return project_here(dirs) or personal_project(dirs)
    return require_project(dirs)


def refuse_to_share_personal(project: Project | None) -> None:
    """Raise `Error` if a command that writes something for others to read is aimed at the personal memory."""
    if project and project.is_personal:
        raise Error(_("Your personal memory is never exported or shared. Run this in a project."))


def _find_root(dirs: AppDirs, folder: Path) -> Path | None:
    """Return the project around a folder. To a person's command, the settings folder is one."""
    return folder if folder == dirs.personal_file.parent else find_root(dirs, folder)


def _require_root(dirs: AppDirs, directory: Path | None) -> Path:
    folder = real_path(directory or Path.cwd())
    return folder if folder == dirs.personal_file.parent else require_root(dirs, directory)


def open_project(dirs: AppDirs, root: Path) -> Project:
    """Load a project, first bringing its history along if its folder has moved."""
    notice_move(dirs, root)
    return load_project(dirs, root)


def notice_move(dirs: AppDirs, root: Path) -> None:
    """If `root` is a registered project that has moved, move its history too and tell the person."""
    if not os.path.isdir(dirs.state) or is_registered(dirs, root) or root == dirs.personal_file.parent:
        return
    with closing(open_database(dirs.state)) as db:
        if former := follow_move(db, dirs, root):
            warn(_("This project has moved from {former}. Its history has followed.", former=former))
            from memwatchd.clients.stranded import note_stranded_memory  # It loads every client's adapter.

            for warning in note_stranded_memory(db, dirs, former, root):
                warn(warning)


class Targets:
    """Collects the memory files that the paths on a command line stand for.

    A path is a project, a folder in one, or a file. No path means the project around the working folder.
    """

    def __init__(self, db: Database, dirs: AppDirs, paths: tuple[Path, ...] = ()) -> None:
        self.findings: list[Finding] = []
        """What could not be reached, and what is wrong with the settings or among the rules."""
        self.listings: dict[Path, Listing] = {}
        """The listing of each project that is involved, by its root."""
        self._files: dict[Path, tuple[Project, MemoryFile]] = {}
        self._db = db
        self._dirs = dirs
        for path in paths or [_require_root(dirs, None)]:
            if path.is_dir():
                self._add_folder(path)
            else:
                self._add_file(path)

    @property
    def files(self) -> list[tuple[Project, MemoryFile]]:
        """Return each file once, with its project."""
        return list(self._files.values())

    def files_in(self, root: Path) -> list[MemoryFile]:
        """Return those of the files that belong to one project."""
        return [file for project, file in self.files if project.root == root]

    def _add_folder(self, given: Path) -> None:
        """Add the memory files in a folder or, if it holds none, all of its project's."""
        folder = real_path(given)
        root = _find_root(self._dirs, folder)
        if root is None:
            refuse_home(folder)
            raise Error(
                _("{given} holds no memory and no .memwatchd.toml. Run `memwatchd init` there.", given=given)
            )
        project = open_project(self._dirs, root)
        listing = self._listing_of(project.memory_owner if folder == root else project)
        with suppress(Busy, OSError, sqlite3.Error):  # The daemon does this too.
            keep_removed_worktrees(self._db, self._dirs.state, listing)
        files = [*listing.files.values(), *vanished_files(self._db, listing)]
        if folder != root:
            files = [file for file in files if file.path.is_relative_to(folder)] or files
        for file in files:
            self._files[file.path] = (listing.project, file)
        self.findings += listing.problems
        self.findings += undismissed(self._db, project, [*find_in_settings(listing), *find_in_rules(listing)])

    def _add_file(self, given: Path) -> None:
        """Add one file. Outside any project, its folder serves as one."""
        # The last part is not resolved here, so that a link is judged by the project that holds it.
        path = real_path(given.absolute().parent) / given.name
        if root := _find_root(self._dirs, path.parent):
            project = open_project(self._dirs, root)
        else:
            project = load_project(self._dirs, path.parent)
            project = project._replace(settings=project.settings._replace(folder="."))
        listing = self._listing_of(project)
        project = project.granting(path)
        try:
            real = project.confine(path)
        except Refused as error:
            self.findings.append(skipped(project.name(path), "refused", reason=str(error)))
        else:
            self._files[real] = (project, listing.file_at(real))

    def _listing_of(self, project: Project) -> Listing:
        if project.root not in self.listings:
            self.listings[project.root] = Listing(project)
            learn_secrets(self._db, self.listings[project.root])
        return self.listings[project.root]
