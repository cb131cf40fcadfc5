"""The projects being guarded, kept in step with the registry, their settings and their folders."""

import os
import sys
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from queue import SimpleQueue

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import SettingsError, describe
from memwatchd.base.findings import Finding, skipped
from memwatchd.checks.setting import find_in_settings
from memwatchd.daemon.announcer import Announcer, log
from memwatchd.daemon.watcher import LastSeen, Watch
from memwatchd.memory.selection import handoff_candidates
from memwatchd.project.folders import signature
from memwatchd.project.git import find_repository
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project, load_project
from memwatchd.project.registry import Projects, describe_damage, read_registry, refresh_spare


class Roster:
    """The working trees of the guarded projects, by their roots."""

    def __init__(self, dirs: AppDirs) -> None:
        self.trees: dict[Path, WatchedTree] = {}
        self._dirs = dirs
        self._suspects: SimpleQueue[Path] = SimpleQueue()

    def suspect(self, folder: Path) -> None:
        """Have the next `refresh` read this folder's names, whatever `stat` says. Any thread may call it.

        On exFAT and some shares a folder's size and times never change.
        """
        self._suspects.put(folder)

    def suspect_all(self) -> None:
        """Have the next `refresh` read the names in every folder."""
        for tree in self.trees.values():
            for folder in tree.folders:
                self.suspect(folder)

    def refresh(self, roots: Iterable[Path]) -> bool:
        """Follow these projects and their worktrees. Returns whether any came, went or was reloaded."""
        suspects = set()
        while not self._suspects.empty():
            suspects.add(self._suspects.get())
        trees: dict[Path, WatchedTree] = {}
        reloaded = False
        pending = list(roots)
        for root in pending:
            if root in trees:
                continue
            tree = trees[root] = self.trees.get(root) or WatchedTree(self._dirs, root)
            if tree.needs_reload(suspects):
                tree.reload()
                reloaded = True
            pending += filter(os.path.isdir, tree.worktrees)
        changed = reloaded or trees.keys() != self.trees.keys()
        self.trees = trees
        return changed


class WatchedTree:
    """One working tree of a project, and what the daemon last saw of it."""

    def __init__(self, dirs: AppDirs, root: Path) -> None:
        self.root = root
        self.project: Project | None = None
        """With the last good settings, if there ever were any."""
        self.listing: Listing | None = None
        self.files: Mapping[Path, MemoryFile] = {}
        self.handoffs: set[Path] = set()
        """The files that could be the handoff."""
        self.folders: dict[Path, int] = {}
        """Each folder that the listing read, with a hash of the names in it."""
        self.problems: list[Finding] = []
        self.setting_findings: list[Finding] = []
        self.watches: list[Watch] = []
        self.worktrees: list[Path] = []

        self.seen_by_guard = LastSeen()
        self.seen_by_index = LastSeen()
        self.seen_by_reminder = LastSeen()
        self.seen_by_stale_scan = LastSeen()
        self._seen_by_listing = LastSeen()
        self._dirs = dirs

    def needs_reload(self, suspects: Container[Path]) -> bool:
        """Return whether settings, or the names in a folder, have changed since `reload`."""
        if self._seen_by_listing.is_outdated():
            return True
        return any(
            _hash_names_in(folder) != names for folder, names in self.folders.items() if folder in suspects
        )

    def reload(self) -> None:
        """Read the settings and list the files anew. What goes wrong ends up in `problems`."""
        try:
            self._reload()
        except OSError as error:  # One project must never stop the rest.
            self._seen_by_listing = LastSeen()
            self.problems = [skipped(str(self.root), "unreadable", reason=describe(error))]

    def _reload(self) -> None:
        self.worktrees = []
        self.folders = {}
        sources = [
            self.root,
            self.root / PROJECT_FILE,
            self._dirs.settings_file,
            self._dirs.client_memory_file,
        ]
        is_personal = self.root == self._dirs.personal_file.parent  # It may lie in a repository of settings.
        if not is_personal and (repository := find_repository(self.root)):
            worktrees = repository.common / "worktrees"
            inside = self.root.relative_to(repository.top)
            sources += [worktrees, *worktrees.glob("*"), repository.main_top / inside / PROJECT_FILE]
            self.worktrees = [top / inside for top in repository.linked_worktrees()]
        # Before they are read, so that a change made meanwhile causes another reload.
        signatures = {path: signature(path) for path in sources}
        previous = self.project
        self._load_settings()
        if self.project:
            listing = Listing(self.project)
            self._take_listing(listing, settings_changed=self.project != previous)
            signatures = listing.layout.folders.forget() | signatures
        self._seen_by_listing = LastSeen(signatures)

    def _load_settings(self) -> None:
        self.problems = []
        try:
            self.project = load_project(self._dirs, self.root)
        except SettingsError as error:
            code = "kept-settings" if self.project else "bad-settings"
            self.problems = [skipped(PROJECT_FILE, code, reason=str(error))]
        if not os.path.isdir(self.root):
            self.problems = [skipped(str(self.root), "gone")]

    def _take_listing(self, listing: Listing, *, settings_changed: bool) -> None:
        for path, before in self.files.items():
            now = listing.files.get(path)
            if settings_changed or now is None or (now.role, now.is_guess) != (before.role, before.is_guess):
                self.seen_by_guard.forget(path)  # It is due another pass.
        if listing.files.keys() != self.files.keys():
            self.seen_by_stale_scan = LastSeen()  # A note that lists the others may have a dead link now.
        self.listing = listing
        self.files = listing.files
        self.handoffs = {file.path for file in handoff_candidates(listing)}
        self.problems += listing.problems
        self.setting_findings = list(find_in_settings(listing)) if os.path.isdir(self.root) else []
        folders = listing.layout.folders
        for folder in filter(os.path.isdir, list(folders.seen)):
            self.folders[folder] = hash(frozenset(entry.name for entry in folders.entries(folder)))
        # On Windows a watch keeps its folder alive, so one that is being deleted must be let go.
        emptied = sys.platform == "win32" and not self.files
        self.watches = [] if emptied else list(_watches_for(listing))


class RegistryWatch:
    """Follows the list of registered projects, and tells the person when it is damaged."""

    def __init__(self, dirs: AppDirs, announcer: Announcer) -> None:
        self._dirs = dirs
        self._announcer = announcer
        self._projects: Projects = {}
        self._seen = LastSeen()
        self._is_damaged = False

    def projects(self) -> Projects:
        """Return the last good list. The file is read only if it has changed, or was damaged."""
        path = self._dirs.registry_file
        if self._is_damaged or self._seen.has_changed(path):
            seen = LastSeen.now([path])
            # Damage that has appeared only just now may be a file that is being saved.
            self._read(believe_damage=self._is_damaged or path not in self._seen)
            self._seen = seen
        return self._projects

    def _read(self, *, believe_damage: bool) -> None:
        path = self._dirs.registry_file
        problems = []
        try:
            projects, damage = read_registry(self._dirs)
            if damage and believe_damage and (warning := describe_damage(self._dirs)):
                problems.append(skipped(str(path), "refused", reason=warning))
        except SettingsError as error:
            projects = {}
            damage = str(error)
            code = "kept-settings" if self._projects else "bad-settings"
            problems.append(skipped(path.name, code, reason=damage))
        self._announcer.announce_problems(path.parent, path, problems)
        self._is_damaged = damage is not None
        if damage:
            self._projects = projects or self._projects
            return
        self._projects = projects
        refresh_spare(self._dirs)
        if not projects:
            log("WARNING", "no project is registered; run `memwatchd init` in one")


def _hash_names_in(folder: Path) -> int:
    try:
        return hash(frozenset(os.listdir(folder)))
    except OSError:
        return hash(frozenset())


def _watches_for(listing: Listing) -> Iterator[Watch]:
    """Yield watches for each memory folder with all that is under it, and for each other file's folder."""
    root = listing.project.root
    memory = {Path(os.path.realpath(folder.path)) for folder in listing.memory_folders}
    whole_folders = [folder for folder in listing.memory_folders if folder.convention.whole]
    whole = {Path(os.path.realpath(folder.path)) for folder in whole_folders}
    whole = {folder for folder in whole & listing.walked if not root.is_relative_to(folder)}
    # A monorepo has instructions in hundreds of folders of code. The poll sees to those.
    single = {path.parent for path, file in listing.files.items() if "" in file.scopes}
    if sys.platform == "linux":
        # It has no recursive watch. Watchdog would imitate one by walking the tree without the listing's
        # limits, and a very deep folder would end the events of every project.
        single |= {folder for folder in listing.walked if not whole.isdisjoint([folder, *folder.parents])}
        whole = set()
    elif sys.platform == "darwin":
        # It has only recursive watches, so one on a folder of code would hear of every file that a build
        # writes. The poll sees to the files in such a folder.
        single &= memory - {root, *root.parents}
    for folder in whole | single:
        if whole.isdisjoint(folder.parents) and (watch := Watch.of(folder, recursive=folder in whole)):
            yield watch
