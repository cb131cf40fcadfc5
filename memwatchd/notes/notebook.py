"""Find, change and remove a project's entries, in turn with the guard and with other writers."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error, Refused
from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.guard import Guard
from memwatchd.guard.audit import keep_private
from memwatchd.memory.cutting import harmless_cuts
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry
from memwatchd.memory.rules import rule_texts
from memwatchd.memory.selection import would_be_private
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.changes import Target, rewrite
from memwatchd.store.database import Database, open_database
from memwatchd.store.events import EventKind
from memwatchd.store.files import read
from memwatchd.text.display import excerpt
from memwatchd.text.edits import Edit

LOCK_SECONDS = 60  # How long to wait for another writer of entries.
GUARD_SECONDS = 2.5  # How long to wait for a repair that cannot be made yet.


class Notebook:
    """Reads and changes one project's memory. Every change goes into the history, and can be undone."""

    def __init__(self, db: Database, dirs: AppDirs, project: Project) -> None:
        self.listing = Listing(project.memory_owner)
        self.project = self.listing.project
        self.db = db
        self.dirs = dirs

    def file_at(self, path: Path) -> MemoryFile:
        """Return the memory file at a path, which need not exist. Raises `Error` if it is out of bounds."""
        try:
            return self.listing.file_at(self.project.confine(path))
        except Refused as error:
            raise Error(_("{name} {reason}.", name=self.project.name(path), reason=error)) from None

    def read(self, file: MemoryFile, data: bytes | None = None) -> Document:
        """Parse a file as it is on disk, or as `data`."""
        return read(self.project, file, self.db, data)

    def documents(self) -> Iterator[Document]:
        """Yield each file that is recalled."""
        for file in self.listing.files.values():
            if file.policy.recalled:
                with suppress(OSError, Refused):  # The guard reports it.
                    yield self.read(file)

    def entries(self) -> Iterator[Entry]:
        """Yield every entry of the files that are recalled, replaced ones included."""
        for document in self.documents():
            yield from document.entries

    def find(self, entry_id: str) -> Entry:
        """Return the entry with this id. Raises `Error` if there is none."""
        wanted = entry_id.strip().removeprefix("#").lower()
        for entry in self.entries():
            if entry.id == wanted:
                return entry
        raise Error(
            _("No entry has the id {wanted}. `memwatchd recall` shows each entry's id.", wanted=wanted)
        )

    def target(self, file: MemoryFile) -> Target:
        """Return a file together with all that the store needs to change it."""
        return Target(self.db, self.dirs.state, self.project, file)

    def guard(self, file: MemoryFile) -> list[Finding]:
        """Run the guard's pass on a file, and return what it found."""
        guard = Guard(self.db, self.dirs.state, "hook")
        return list(guard.visit_all([(self.project, file)], patience=GUARD_SECONDS))

    def change(
        self, file: MemoryFile, kind: EventKind, summary: str, edits: Callable[[Document], list[Edit]]
    ) -> int | None:
        """Edit a memory file, and return the change's id in the history, or None if nothing changed.

        `edits` is given the file as it is once held.
        """
        # The guard goes first, so that this is an edit of clean text and hides no earlier loss.
        self.guard(file)
        self.match_privacy(file.path)
        return rewrite(self.target(file), kind, summary, lambda data: edits(self.read(file, data)))

    def match_privacy(self, path: Path) -> None:
        """Have git ignore a file that is about to be created, if it ignores the memory beside it."""
        if not path.exists() and would_be_private(self.listing, path):
            keep_private(path)

    def change_other_file(
        self, path: Path, kind: EventKind, summary: str, edits: Callable[[bytes], list[Edit]]
    ) -> int | None:
        """Edit a file that need not be memory, at a real path that a person has named."""
        target = self.target(self.listing.file_at(path))._replace(project=self.project.granting(path))
        return rewrite(target, kind, summary, edits)


@contextmanager
def open_notebook(dirs: AppDirs, project: Project, patience: float = LOCK_SECONDS) -> Iterator[Notebook]:
    """Open a project's notebook for one writer at a time, so that two never both find an entry new."""
    from filelock import FileLock, Timeout  # It loads asyncio, which a hook that writes nothing can spare.

    with closing(open_database(dirs.state)) as db:
        try:
            turn = FileLock(dirs.state / "notebook.lock", mode=0o600).acquire(timeout=patience)
        except Timeout:
            raise Error(_("Another memwatchd process is writing entries. Try again in a moment.")) from None
        with turn:
            yield Notebook(db, dirs, project)


def describe_change(kind: EventKind, summary: str, lifted_rules: set[str]) -> tuple[EventKind, str]:
    """Return the kind and summary under which the history should record a change.

    One by which the agent lifts rules goes down as a loss, so that the person is told.
    """
    if not lifted_rules:
        return kind, summary
    rules = ", ".join(f"`{text}`" for text in sorted(lifted_rules))
    return "dropped", _("{summary}, and so lifted a rule: {rules}", summary=summary, rules=rules)


def forget(book: Notebook, entry_id: str, *, by_agent: bool = False) -> str:
    """Remove an entry, and return what to tell whoever asked."""
    entry = book.find(entry_id)
    place = f"{entry.file.name}:{entry.number}"
    lifted_rules = rule_texts(entry) if by_agent else set()
    kind, summary = describe_change("forget", _("forgot #{id}", id=entry.id), lifted_rules)

    def edits(document: Document) -> list[Edit]:
        same = [other for other in document.entries if other.id == entry.id]
        cuts, removable = removal_edits(document, same)
        if removable != same:
            message = _(
                "#{id} was not removed: the text below it would get another heading, label or meaning. "
                "Edit {place} instead."
            )
            raise Error(message.format(id=entry.id, place=place))
        return cuts

    change = book.change(entry.file, kind, summary, edits)
    if change is None:
        raise Error(_("#{id} has just been edited, so it was not removed.", id=entry.id))
    return _(
        "Forgot {place}: {text} (`memwatchd undo {change}` brings it back)",
        place=place,
        text=excerpt(entry.tags.body, 100),
        change=change,
    )


def removal_edits(document: Document, entries: list[Entry]) -> tuple[list[Edit], list[Entry]]:
    """Return the edits that remove entries, and those entries, leaving any that the text below it needs."""
    while True:
        cuts = _cuts(document, entries)
        harmless = harmless_cuts(document.data, cuts)
        needed = {cut.end for cut in cuts} - {cut.end for cut in harmless}
        if not needed:
            return harmless, entries
        entries = [each for each in entries if needed.isdisjoint(end for _start, end in document.spans(each))]


def _cuts(document: Document, entries: list[Entry]) -> list[Edit]:
    """Return one removal for each run of the entries' lines.

    They are not `sure`, so that the history keeps the text for 90 days whatever else happens.
    """
    edits: list[Edit] = []
    for start, end in sorted(span for entry in entries for span in document.spans(entry)):
        if edits and edits[-1].end == start:
            edits[-1] = edits[-1]._replace(end=end)
        else:
            edits.append(Edit(start, end, b"", sure=False))
    return edits
