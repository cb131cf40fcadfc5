"""A project: its root, its settings, and the places that it lets us touch."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Refused, SettingsError
from memwatchd.base.messages import _
from memwatchd.project.client_memory import client_folders
from memwatchd.project.git import Repository, find_repository
from memwatchd.project.layout import Layout, MemoryFolder
from memwatchd.project.names import AUDIT_LOG, MARKDOWN_SUFFIXES, PROJECT_FILE
from memwatchd.project.settings import Settings, machine_codepages, read_settings


class Project(NamedTuple):
    """A folder whose memory we look after."""

    root: Path
    settings: Settings = Settings()
    repository: Repository | None = None
    own_keys: frozenset[str] = frozenset()
    """The settings that come from the project's file, rather than the user's."""
    granted: tuple[Path, ...] = ()
    """Real paths that the user has named, which may lie outside the root, or not be Markdown."""
    client_folders: tuple[MemoryFolder, ...] = ()
    main: "Project | None" = None
    """For a linked git worktree, the same project in the main one."""
    user_settings: Settings = Settings()
    """The settings without those of the project's file."""
    personal_file: Path | None = None
    """The person's own memory, which no project but the personal one may touch."""
    borrows_from_main: bool = False
    """Its listing also has the main worktree's notes that git ignores, and so does not carry here."""

    @property
    def is_personal(self) -> bool:
        """Whether this is the person's own memory, which is kept as a project of one file."""
        return self.personal_file is not None and self.personal_file.parts[:-1] == self.root.parts

    @property
    def main_or_self(self) -> "Project":
        """The project that owns the audit log and the history, which outlive a worktree."""
        return self.main or self

    @property
    def memory_owner(self) -> "Project":
        """The project whose memory this one uses: a worktree without its own uses the main one's."""
        if self.main is None:
            return self
        theirs = Layout(self.main.root, self.main.settings.folder).memory_folders
        ours = Layout(self.root, self.settings.folder).memory_folders
        if not theirs:
            return self
        twin = self.root / self.main.name(theirs[0].path)
        has_its_own = twin.is_dir() and (twin != self.root or ours)
        return self._replace(borrows_from_main=True) if has_its_own else self.main

    @property
    def codepages(self) -> tuple[str, ...]:
        return machine_codepages() if self.settings.codepages is None else self.settings.codepages

    @property
    def extra_files(self) -> list[Path]:
        return [self.root / os.path.expanduser(name) for name in self.settings.files]

    def is_clients_own(self, path: Path) -> bool:
        """Return whether a real path is in a client's own memory, and that lies outside the project."""
        is_in_one = any(path.is_relative_to(folder.path) for folder in self.client_folders)
        return is_in_one and not path.is_relative_to(self.root)

    def governing(self, path: Path) -> "Project":
        """Return the project with the settings that hold for a real path.

        Anyone may have written a project's settings, so only the user's reach a client's own memory.
        """
        return self._replace(settings=self.user_settings) if self.is_clients_own(path) else self

    def name(self, path: Path) -> str:
        """Return how a file is shown: relative to the root where it can be."""
        text = str(path)
        if self.is_personal:  # It is shown in every project.
            return text
        prefix = os.path.join(self.root, "")
        if text.startswith(prefix):  # The same answer as below, many times sooner.
            return text[len(prefix) :].replace(os.sep, "/")
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else text

    def confine(self, path: Path) -> Path:
        """Return the real path of a folder or Markdown file in the project, or raise `Refused`."""
        real = Path(os.path.realpath(path))
        if str(real).lower() == str(self.personal_file).lower() and not self.is_personal:
            raise Refused(_("is your personal memory, which is no part of any project"))
        bases = (self.root, *self.granted, *(folder.path for folder in self.client_folders))
        base = next((base for base in bases if real.is_relative_to(base)), None)
        if base is None:
            raise Refused(_("points outside the project, so it was not followed"))
        if any(part.lower().rstrip(". ") == ".git" for part in real.relative_to(base).parts):
            raise Refused(_("points into git's own folder, so it was not followed"))
        if real.suffix.lower() not in MARKDOWN_SUFFIXES and not (real == path and real in self.granted):
            if path.suffix.lower() in MARKDOWN_SUFFIXES:
                raise Refused(_("is a link to something other than a Markdown file, so it was not followed"))
            if os.path.isfile(real):
                raise Refused(_("is not a Markdown file, and only your own config.toml can name such a file"))
        return real

    def granting(self, path: Path) -> "Project":
        """Return the project, allowed one more file, which a person has named in a command."""
        return self._replace(granted=(*self.granted, path))


def personal_project(dirs: AppDirs) -> Project:
    """Load the person's own memory, which only their own settings govern. Raises `SettingsError`."""
    file = dirs.personal_file
    user = Settings(**read_settings(dirs.settings_file))
    settings = user._replace(folder=".", files=(file.name, AUDIT_LOG), exclude=(), roles=(), unknown=())
    return Project(file.parent, settings, user_settings=settings, personal_file=file)


def load_project(dirs: AppDirs, root: Path) -> Project:
    """Load the project at the real path `root`. Raises `SettingsError`."""
    personal_file = dirs.personal_file
    if root == personal_file.parent:
        return personal_project(dirs)
    repository = find_repository(root)
    main = None
    if repository and repository.main_top != repository.top:
        twin = repository.main_top / root.relative_to(repository.top)
        main = load_project(dirs, twin) if twin.is_dir() else None
    # The settings file need not be committed, and a worktree then has none of its own.
    source = main.root if main and not os.path.lexists(root / PROJECT_FILE) else root
    if not Path(os.path.realpath(source / PROJECT_FILE)).is_relative_to(source):
        raise SettingsError(
            _("{path} is a link that points outside the project. Replace it.", path=source / PROJECT_FILE)
        )
    user = read_settings(dirs.settings_file)
    own = read_settings(source / PROJECT_FILE)
    if "model" in own:
        raise SettingsError(
            _(
                "{path}: `model` belongs in your own {settings_file}.",
                path=source / PROJECT_FILE,
                settings_file=dirs.settings_file,
            )
        )
    folders = main.client_folders if main else client_folders(dirs, root)
    own = _without_client_memory(own, root, folders)
    settings = Settings(**{**user, **own, "unknown": user.get("unknown", ()) + own.get("unknown", ())})
    user_settings = Settings(**user)
    granted = _granted(root, user_settings)
    return Project(
        root, settings, repository, frozenset(own), granted, folders, main, user_settings, personal_file
    )


def _without_client_memory(
    own: dict[str, Any], root: Path, folders: tuple[MemoryFolder, ...]
) -> dict[str, Any]:
    """Return a project's settings without a `folder` or `files` that would claim a client's own memory."""

    def is_allowed(name: str) -> bool:
        path = Path(os.path.normpath(root / os.path.expanduser(name)))
        real = Path(os.path.realpath(path))
        return path.is_relative_to(root) or not any(real.is_relative_to(folder.path) for folder in folders)

    allowed = {key: value for key, value in own.items() if key != "folder" or is_allowed(value)}
    if "files" in own:
        allowed["files"] = tuple(filter(is_allowed, own["files"]))
    return allowed


def _granted(root: Path, user: Settings) -> tuple[Path, ...]:
    """Return the real paths that the user's own settings name."""
    names = filter(None, (user.folder, *user.files))
    named = (Path(os.path.normpath(root / os.path.expanduser(name))) for name in names)
    # Under the root a name is not followed, because the repository could make it a link.
    return tuple(path if path.is_relative_to(root) else Path(os.path.realpath(path)) for path in named)
