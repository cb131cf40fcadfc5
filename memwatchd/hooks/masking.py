"""Keep the secrets in a memory file from an agent that reads it, or that the gate would tell to."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, nullcontext, suppress
from pathlib import Path

from memwatchd.base.errors import Error
from memwatchd.checks import lines_for_agent
from memwatchd.clients import Reply
from memwatchd.hooks.call import Call
from memwatchd.memory.document import Document
from memwatchd.project.listing import Listing
from memwatchd.project.project import load_project
from memwatchd.store.database import open_database
from memwatchd.store.files import read
from memwatchd.store.secrets import learn_secrets, values_in
from memwatchd.text.display import printable, without_controls
from memwatchd.text.secrets import mask

_DATABASE_SECONDS = 0.5

EDITING_ADVICE = (
    "Each [redacted] stands for a secret that is still in the file. Edit only the text around it: "
    "writing the whole file back would destroy the value."
)


def mask_read(call: Call) -> Reply | None:
    """Return a reply that masks what a tool has read, if that was a memory file with a secret."""
    if documents_with_secrets(call, call.read_files):
        advice = "" if call.client.takes_context_before_tool else f"memwatchd: {EDITING_ADVICE}"
        return Reply(advice, mask_output=mask)
    return None


def documents_with_secrets(call: Call, paths: Iterable[Path]) -> list[Document]:
    """Return the memory files among these that hold a secret or a copy of one, unless it is dismissed."""
    project = load_project(call.dirs, call.root)
    listing = Listing(project.memory_owner)
    try:
        db = open_database(call.dirs.state, timeout=_DATABASE_SECONDS)
    except (Error, OSError, sqlite3.Error):
        db = None  # The files themselves give most values away.
    documents = []
    with closing(db) if db else nullcontext():
        learnt = learn_secrets(db, listing)
        if not learnt.has_any:
            return []
        for file in filter(None, map(listing.files.get, paths)):
            with suppress(Error, OSError):  # The guard reports it.
                document = read(listing.project, file, db)
                if values_in(document.data) - learnt.dismissed or learnt.known.find(document.text):
                    documents.append(document)
    return documents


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
