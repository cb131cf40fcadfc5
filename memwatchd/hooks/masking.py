"""Keep the secrets in a memory file from an agent that reads it, and their masks out of the file."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path

from memwatchd.base.errors import Error, SettingsError
from memwatchd.checks import lines_for_agent
from memwatchd.clients import Reply
from memwatchd.hooks.call import Call
from memwatchd.hooks.handoff import overwritten_files
from memwatchd.memory.document import Document
from memwatchd.memory.templates import note_lines
from memwatchd.project.folders import read_head
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.locate import find_root
from memwatchd.project.project import load_project
from memwatchd.store.database import Database, open_database
from memwatchd.store.files import read
from memwatchd.store.secrets import learn_more_secrets, learn_secrets, values_in
from memwatchd.text.display import printable, without_controls
from memwatchd.text.secrets import mask, mask_bytes, secrets_in_use

_DATABASE_SECONDS = 0.5
_MAX_WRITTEN_BYTES = 200_000  # No agent writes more back in one call.

EDITING_ADVICE = (
    "Each [redacted] stands for a secret that is still in the file. Edit only the text around it: "
    "writing the whole file back would destroy the value."
)


def mask_output(call: Call, shown: list[Path], *, is_search: bool) -> Reply | None:
    """Return a reply that masks a tool's output, if it is a search or shows memory that has a secret."""
    if documents_with_secrets(call, shown):
        advice = "" if call.client.takes_context_before_tool else f"memwatchd: {EDITING_ADVICE}"
        return Reply(advice, mask_output=mask)
    return Reply(mask_output=_mask_found_lines) if is_search else None


def _mask_found_lines(text: str) -> str:
    """Mask the memory's known values, and nothing else, in what a search has found in any file."""
    masked = secrets_in_use().erase(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")
    return text if masked == text else f"{masked}\nmemwatchd: {EDITING_ADVICE}"


def check_write(call: Call) -> Reply | None:
    """Return a denial if a text that holds a mask would replace a file, and leave out a secret's line."""
    new_text = call.event.new_text or call.event.command
    paths = overwritten_files(call)
    memory = {document.file.path: document.text for document in documents_with_secrets(call, paths)}
    for path in paths:
        text = memory.get(path) or read_head(path, _MAX_WRITTEN_BYTES)
        # A search masks the memory's values in every file, such as `.env`.
        shown = mask_bytes(text) if path in memory else secrets_in_use().erase(text)
        pairs = zip(text.splitlines(), shown.splitlines(), strict=False)
        secret_lines = [line.decode("utf-8-sig", "replace") for line, masked in pairs if line != masked]
        if any(line.strip() not in new_text for line in secret_lines):
            name = printable(path.name)
            return Reply(
                denial=f"memwatchd: this would write [redacted] over a secret in {name}, so nothing in this "
                "call was run. The real value is still in the file. Edit only the lines that must change, "
                "or append, and leave those with [redacted] alone."
            )
    return None


def lines_as_shown(call: Call, path: Path, wanted: set[str]) -> str:
    """Return the wanted lines of a memory file, each after its number, as far as the agent may see them."""
    listing = Listing(load_project(call.dirs, find_root(call.dirs, path.parent) or call.root))
    with _history(call) as db:
        learn_secrets(db, listing)
        document = read(listing.project, listing.file_at(path), db)
    saved = document.data.decode("utf-8-sig", "replace").split("\n")
    numbers = {number for number, line in enumerate(saved, 1) if line.strip() in wanted}
    lines = [line for line in lines_for_agent(document, briefing=False) if line.number in numbers]
    numbered = [f"{line.number}: {line.text}" for line in lines if any(note_lines(line.raw))]
    return without_controls("\n".join(numbered))


def documents_with_secrets(call: Call, paths: Iterable[Path]) -> list[Document]:
    """Return the memory files among these that hold a secret or a copy of one, unless it is dismissed.

    The project's values are masked from then on, even if there are no paths.
    """
    documents = []
    with _history(call) as db:
        for listing, files in _by_memory(call, paths):
            learnt = learn_more_secrets(db, listing)
            for file in files if learnt.has_any else []:
                with suppress(Error, OSError):  # The guard reports it.
                    document = read(listing.project, file, db)
                    if values_in(document.data) - learnt.dismissed or learnt.known.find(document.text):
                        documents.append(document)
    return documents


def _by_memory(call: Call, paths: Iterable[Path]) -> Iterator[tuple[Listing, list[MemoryFile]]]:
    """Yield the project's listing with its files among these, and then any other memory's that has some."""
    left = list(paths)
    roots: list[Path | None] = [call.root]
    for path in left:
        is_personal = path == call.dirs.personal_file
        roots.append(path.parent if is_personal else find_root(call.dirs, path.parent, set_up_only=True))
    for root in filter(None, dict.fromkeys(roots)):
        with suppress(SettingsError):  # Another project's must not unmask this one's.
            listing = Listing(load_project(call.dirs, root).memory_owner)
            yield listing, [listing.files[path] for path in left if path in listing.files]
            left = [path for path in left if path not in listing.files]


def in_place_of_reads(call: Call, paths: Iterable[Path]) -> dict[Path, str]:
    """Return the masked text of each of these files that holds a secret, under a line that explains it."""
    texts = {}
    for document in documents_with_secrets(call, paths):
        texts[document.file.path] = (
            f"{printable(document.file.name)} holds a secret, so do not read it: here it is, masked. "
            f"If it is cut short, `recall` finds the rest. {EDITING_ADVICE}\n\n{text_for_agent(document)}"
        )
    return texts


def text_for_agent(document: Document) -> str:
    """Return all of a file that the agent may see."""
    return without_controls("\n".join(line.text for line in lines_for_agent(document, briefing=False)))


def _history(call: Call) -> AbstractContextManager[Database | None]:
    """Open the history if it works. The files themselves give most values away."""
    try:
        return closing(open_database(call.dirs.state, timeout=_DATABASE_SECONDS))
    except (Error, OSError, sqlite3.Error):
        return nullcontext()
