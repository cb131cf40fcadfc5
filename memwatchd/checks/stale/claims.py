"""What a note says is there now."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from memwatchd.base.findings import key_of
from memwatchd.checks.stale.references import Kind, Reference, is_file_in_folder, references_in
from memwatchd.checks.stale.tense import describes_present, is_asserted, is_example, present_lines
from memwatchd.memory.document import Document
from memwatchd.project.listing import MemoryFile
from memwatchd.project.names import key_of_name
from memwatchd.text.markdown import Line

# As in `changes/<id>/` and `specs/2026-03-04-login/`, or on the next line of a drawn tree.
_BEFORE_PLACEHOLDER = re.compile(
    r"(?<![\w.-])([\w.-]++)/(?:(?: [^\n]*+)?\r?\n[ │|]*+[├└]─++ )?(?:[<{\[]|YYYY|NNN|20\d\d-)"
)
_NUMBERED_FOLDER = re.compile(r"/\d++/")  # One of a series, which stands in for any of them.


class Claim(NamedTuple):
    kind: Kind
    name: str
    written: str
    """The note's own spelling."""
    line: int
    start: int | None
    """Of `written` in the file. None if the file needs repair there first."""
    key: str
    is_index_entry: bool

    @property
    def subject(self) -> str:
        """The same for every claim in a note about one thing."""
        return f"{self.kind} {self.name}"


def is_index(file: MemoryFile) -> bool:
    return file.role not in ("archive", "log") and key_of_name(file.path.name) in ("memory", "index")


def can_be_stale(file: MemoryFile) -> bool:
    return describes_present(file) or is_index(file)


def claims_in(document: Document) -> list[Claim]:
    claims, repeats = [], Counter[tuple[str, str]]()
    for line, reference, is_entry in _claimed(document):
        repeats[place := (reference.name, line.text.strip())] += 1
        key = key_of("stale", document.file.name, *place, str(repeats[place]))
        claims.append(_claim(document, line, reference, key, is_entry))
    return claims


def _claimed(document: Document) -> Iterator[tuple[Line, Reference, bool]]:
    file, is_an_index = document.file, is_index(document.file)
    present = set(present_lines(file, document.lines))
    # A folder that the note fills with files yet to be named is empty between uses.
    containers = set(_BEFORE_PLACEHOLDER.findall(document.text.decode(errors="replace")))
    for line in document.lines if is_an_index else sorted(present):
        for reference in references_in(line):
            # An index lists its notes whatever it says of them, and whatever their dates.
            if is_an_index and _is_link_to_note(reference) and b"~~" not in line.raw:
                yield line, reference, True
            elif line in present and _is_meant(file, line, reference, containers):
                yield line, reference, False


def _is_meant(file: MemoryFile, line: Line, reference: Reference, containers: set[str]) -> bool:
    name = reference.name
    if name.rstrip("/").rpartition("/")[2] in containers or _NUMBERED_FOLDER.search(name):
        return False
    # A lesson tells a story, so there only an exact name is meant for use.
    is_exact = reference.kind in ("link", "script") or is_file_in_folder(reference.name)
    if (file.role == "lessons" and not is_exact) or (
        reference.kind != "link" and is_example(line, reference.start)
    ):
        return False
    return is_asserted(line, reference.start, reference.end)


def _is_link_to_note(reference: Reference) -> bool:
    return reference.kind == "link" and reference.name.lower().endswith(".md")


def _claim(document: Document, line: Line, reference: Reference, key: str, is_entry: bool) -> Claim:
    written = line.raw[reference.start : reference.end].decode(errors="replace")
    is_in_place = document.data.startswith(line.raw[: reference.end], line.start)
    start = line.start + reference.start if is_in_place else None
    return Claim(reference.kind, reference.name, written, line.number, start, key, is_entry)
