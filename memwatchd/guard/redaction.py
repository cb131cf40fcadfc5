"""Erase a project's secrets for `fix --redact`: the one change that cannot be undone.

They go from its files in every worktree, from its markers and from the history. Of the personal memory, which
is not the project's, only the copies of the project's values go. Dismissed ones stay everywhere.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs, name_for, replace_bytes
from memwatchd.base.errors import Refused
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks.stale.cache import ScanCache, with_cache
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project, personal_project
from memwatchd.project.worktrees import other_roots, other_worktrees
from memwatchd.store import files
from memwatchd.store.changes import Changer, Target, retry_while_busy
from memwatchd.store.database import Database
from memwatchd.store.erasing import scrub
from memwatchd.store.rewrite import read_file
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.edits import Edit, apply, line_numbers
from memwatchd.text.formatting import plural
from memwatchd.text.secrets import KnownSecrets, Secret, cover, keyed_secrets, merge_overlapping
from memwatchd.text.secrets.known import COPY


class Redaction:
    """Erases one project's secrets. Unless it `is_whole`, only the files that `run` is given are changed."""

    def __init__(self, db: Database, dirs: AppDirs, project: Project, *, is_whole: bool) -> None:
        self._db = db
        self._dirs = dirs
        self._project = project
        others = other_worktrees(dirs, project) if is_whole else []
        self.listings = [Listing(each) for each in (project, *others)]
        """The project's own, and then each other memory that is searched."""
        learnt = [learn_secrets(db, listing) for listing in self.listings]
        self._values = {value for each in learnt for value in each.known.values}
        self._harmless = {value for each in learnt for value in each.dismissed} - self._values
        erased = {fingerprint for each in learnt for fingerprint in each.known.erased}
        self._known = KnownSecrets(self._values, erased=erased)
        has_any = self._values or erased
        if is_whole and has_any and not project.is_personal and dirs.personal_file.exists():
            self.listings.append(Listing(personal_project(dirs)))

    def run(self, own: list[MemoryFile]) -> Iterator[Finding]:
        """Mask these files of the project and the copies elsewhere, and then erase the history's."""
        targets = [Target(self._db, self._dirs.state, self._project, file) for file in own]
        try:
            for target in [*targets, *self._copies_elsewhere(), *self._settings_with_secrets()]:
                yield from retry_while_busy(target, self._mask)
        finally:
            self._erase_state([file.path for file in own])

    def _mask(self, changer: Changer) -> list[Finding]:
        target = changer.target
        data = read_file(target.path).data
        owner = target.project.governing(target.path)
        narrow = data.replace(b"\0", b"")  # Another worktree's file is not repaired first, and may be UTF-16.
        secrets = self._secrets_in(narrow, owner)
        self._values.update(self._known.erased_values_in(narrow))  # Git can bring a copy back.
        if not secrets:
            return []
        plain = secrets if narrow == data else self._secrets_in(data, owner)
        edits = [Edit(start, end, cover(data[start:end])) for start, end, _what in plain]
        masked = self._known.erase(apply(data, "secret", edits)[0])
        summary = _("masked {secrets}", secrets=plural(len(secrets), "secret"))
        changer.change(data, masked, lambda: target.record("secret", summary))
        numbers = line_numbers(narrow, (secret.start for secret in secrets))
        name = self._project.name(target.path)
        return [
            Finding(name, number, "secret", "masked", {"what": secret.what}, fixed=True)
            for secret, number in zip(secrets, numbers, strict=True)
        ]

    def _secrets_in(self, data: bytes, owner: Project) -> list[Secret]:
        """Return what is to be masked in a text, in order."""
        secrets = [Secret(start, end, COPY) for start, end in self._known.find(data)]
        if owner.is_personal == self._project.is_personal:
            dismissed = files.dismissed(self._db, owner)
            labelled = [secret for secret, keys in keyed_secrets(data) if dismissed.isdisjoint(keys)]
            secrets = labelled + secrets
        return merge_overlapping(secrets)

    def _settings_with_secrets(self) -> Iterator[Target]:
        """Yield each worktree's settings, if a marker in them was made from a line that held a secret."""
        for listing in self.listings:
            project = listing.project
            path = project.root / PROJECT_FILE
            if path.is_file() and self._secrets_in("\n".join(project.settings.markers).encode(), project):
                real = path.resolve()
                yield Target(self._db, self._dirs.state, project.granting(real), listing.file_at(real))

    def _copies_elsewhere(self) -> Iterator[Target]:
        """Yield each file of the other memories that holds a secret."""
        for listing in self.listings[1:]:
            for file in listing.files.values():
                with suppress(OSError, Refused):  # The guard reports it there.
                    if self._secrets_in(read_file(file.path).data.replace(b"\0", b""), listing.project):
                        yield Target(self._db, self._dirs.state, listing.project, file)

    def _erase_state(self, paths: list[Path]) -> None:
        """Erase the values from the history, the stale scan's caches and the counts of what rules stopped."""
        state = self._dirs.state
        known = KnownSecrets(self._values)
        for root in {listing.project.main_or_self.root for listing in self.listings}:
            if root == self._project.main_or_self.root or root != self._dirs.personal_file.parent:
                scrub(self._db, root, paths, self._values, self._harmless)
            else:
                scrub(self._db, root, [], self._values, only_known=True)
            for path in state.glob(f"stops/{name_for(root)}.*"):
                records = path.read_bytes()
                if known.find(records):
                    replace_bytes(path, known.erase(records))
        for root in (self._project.root, *other_roots(self._project)):
            with_cache(state, root, ScanCache.erase)
