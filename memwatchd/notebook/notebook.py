"""Find an entry in a project's files, and change a file beside the guard and other writers."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from memwatchd.change.requested import rewrite
from memwatchd.change.target import Target
from memwatchd.errors import Error, Refused
from memwatchd.findings import Finding
from memwatchd.guard.guard import LARGE_BYTES, Guard
from memwatchd.history.database import Database, open_database
from memwatchd.history.events import EventKind
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry
from memwatchd.messages import _
from memwatchd.project.app_dirs import AppDirs
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.reading import read
from memwatchd.text.edits import Edit

LOCK_SECONDS = 60


class Notebook:
    def __init__(self, db: Database, dirs: AppDirs, project: Project) -> None:
        self.project = project.memory_owner
        self.listing = Listing(self.project)
        self._db = db
        self._dirs = dirs

    def file_at(self, path: Path) -> MemoryFile:
        """A memory file, which need not exist."""
        try:
            return self.listing.file_at(self.project.confine(path))
        except Refused as error:
            raise Error(_("{name} {reason}.", name=self.project.name(path), reason=error)) from None

    def read(self, file: MemoryFile, data: bytes | None = None) -> Document:
        return read(self.project, file, self._db, data)

    def entries(self) -> Iterator[Entry]:
        """Every entry that could be recalled, replaced ones included."""
        for file in self.listing.files.values():
            with suppress(OSError, Refused):  # The guard reports it.
                yield from self.read(file).entries if file.policy.recalled else ()

    def find(self, identity: str) -> Entry:
        wanted = identity.strip().removeprefix("#").lower()
        if found := next((entry for entry in self.entries() if entry.id == wanted), None):
            return found
        raise Error(
            _("No entry has the id {wanted}. `memwatchd recall` shows each entry's id.", wanted=wanted)
        )

    def target(self, file: MemoryFile) -> Target:
        return Target(self._db, self._dirs.state, self.project, file)

    def guard(self, file: MemoryFile) -> list[Finding]:
        """Run the guard's pass on a file."""
        guard = Guard(self._db, self._dirs.state, "hook", max_reviewed=LARGE_BYTES)
        return list(guard.visit_all([(self.project, file)], patience=2.5))

    def change(
        self,
        file: MemoryFile,
        kind: EventKind,
        summary: str,
        edits: Callable[[Document], list[Edit]],
        log: Callable[[], None] = lambda: None,
    ) -> int | None:
        """Returns the id of the change, if there was one."""
        # The guard goes first, so that this is an edit of clean text and hides no earlier loss.
        self.guard(file)
        return rewrite(self.target(file), kind, summary, lambda data: edits(self.read(file, data)), log)

    def change_other_file(
        self, path: Path, kind: EventKind, summary: str, edits: Callable[[bytes], list[Edit]]
    ) -> int | None:
        """Change a file, at a real path that a person has named, which need not be memory."""
        target = self.target(self.listing.file_at(path))._replace(project=self.project.granting(path))
        return rewrite(target, kind, summary, edits)


def as_event(kind: EventKind, summary: str, lifted: set[str]) -> tuple[EventKind, str]:
    """A change by which the agent lifts rules goes down as a loss, so that the person is told."""
    rules = ", ".join(f"`{text}`" for text in sorted(lifted))
    return (
        ("dropped", _("{summary}, and so lifted a rule: {rules}", summary=summary, rules=rules))
        if lifted
        else (kind, summary)
    )


@contextmanager
def open_notebook(dirs: AppDirs, project: Project, patience: float = LOCK_SECONDS) -> Iterator[Notebook]:
    """One writer at a time, so that two never both decide that an entry is new."""
    from filelock import FileLock, Timeout

    with closing(open_database(dirs.state)) as db:
        try:
            turn = FileLock(dirs.state / "notebook.lock", mode=0o600).acquire(timeout=patience)
        except Timeout:
            raise Error(_("Another memwatchd process is writing entries. Try again in a moment.")) from None
        with turn:
            yield Notebook(db, dirs, project)
