"""List what has been retired, and why."""

from collections.abc import Iterable
from typing import NamedTuple

from memwatchd.memory.document import Document
from memwatchd.memory.retired import MARK, read_retirements
from memwatchd.text.display import excerpt

_SHOWN_CHARACTERS = 300


class RetiredRow(NamedTuple):
    """Holds one mark, and the start of what it retires."""

    day: str
    place: str
    why: str
    text: str


def retired_rows(documents: Iterable[Document]) -> list[RetiredRow]:
    """Return a row for each mark, those in the archive too, the newest first."""
    rows = []
    for document in documents:
        for retirement in read_retirements(document.agent_outline):
            text = MARK.sub("", " ".join(line.text.strip("> \t") for line in retirement.lines))
            words = excerpt(" ".join(text.split()), _SHOWN_CHARACTERS)
            place = f"{document.file.name}:{retirement.lines[0].number}"
            rows.append(RetiredRow(retirement.day, place, retirement.why, words))
    return sorted(rows, key=lambda row: row.day, reverse=True)
