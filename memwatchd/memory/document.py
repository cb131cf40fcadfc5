"""A memory file, parsed. Everything that reads memory reads it through here."""

import re
from functools import cached_property

from memwatchd.encoding import is_healthy
from memwatchd.errors import Refused
from memwatchd.memory.entries import Entry, read_entries, with_ids
from memwatchd.memory.plan import Plan, Rules, make_plan
from memwatchd.messages import _
from memwatchd.project.instructions_block import without_block
from memwatchd.project.listing import MemoryFile
from memwatchd.project.project import Project
from memwatchd.text.markdown import Line, read_lines
from memwatchd.text.secrets import mask_bytes

_MAX_OPEN_FENCES = 3


class Document:
    """One version of a file. Each view of it is worked out when it is first wanted."""

    def __init__(self, file: MemoryFile, data: bytes, rules: Rules, modified: float = 0) -> None:
        self.file = file
        self.data = data
        self.rules = rules
        self.modified = modified
        self._parsed = data
        """The text that the offsets in `lines` refer to."""

    @cached_property
    def plan(self) -> Plan:
        """What the guard would make of it."""
        return make_plan(self.file.name, self.data, self.rules)

    @property
    def text(self) -> bytes:
        """The bytes once they read right, with their secrets and marked lines."""
        return self.plan.repaired

    @cached_property
    def text_lines(self) -> list[Line]:
        """The lines of `text`, for the checks to share."""
        return read_lines(self.text)

    def after_repair(self) -> "Document":
        """The file once its plan has been carried out."""
        return Document(self.file, self.plan.after, self.rules).as_repaired()

    def excerpt(self, data: bytes) -> "Document":
        """A part of the file, read without its history."""
        return Document(
            self.file, data, Rules(self.rules.markers, self.rules.codepages, spared=self.rules.spared)
        )

    @property
    def has_own_offsets(self) -> bool:
        """Whether the offsets in `lines` are those of `text`, which a fence that never closes upsets."""
        return bool(self.lines) and self._parsed == self.text

    def as_repaired(self) -> "Document":
        """Take it as known that nothing is left to repair."""
        self.plan = Plan(self.file.name, self.data)
        return self

    @cached_property
    def lines(self) -> list[Line]:
        """What an agent may see: repaired and masked, without the marked and the undecodable lines."""
        plan = self.plan
        lines = read_lines(without_block(plan.repaired))
        for _fence in range(_MAX_OPEN_FENCES):
            opener = next((line for line in lines if line.syntax == "unclosed"), None)
            if opener is None:
                break
            # A fence that never closes would turn every newer entry into one block of code.
            escaped = re.sub(rb"```|~~~", rb"\\\g<0>", opener.raw, count=1)
            plan = make_plan(
                "", plan.repaired[: opener.start] + escaped + plan.repaired[opener.end :], self.rules
            )
            lines = read_lines(without_block(plan.repaired))
        self._parsed = plan.repaired
        moved, is_damaged = {line.start for line in plan.moved}, not is_healthy(plan.repaired)
        return [
            line
            for line in _masked(lines)
            if line.start not in moved and (not is_damaged or is_healthy(line.raw))
        ]

    @cached_property
    def entries(self) -> list[Entry]:
        """In the file's order, replaced ones included."""
        return with_ids(read_entries(self.file, self.lines))

    def spans(self, entry: Entry) -> list[tuple[int, int]]:
        """Where each line of an entry lies in `data`. Raises `Refused` if one of them needs repair."""
        if self._parsed == self.data:
            return [(line.start, line.end) for line in entry.lines]
        if not all(line.start in self._unrepaired_spans for line in entry.lines):
            raise Refused(_("the entry's text needs repair first; `memwatchd check` says how"))
        return [self._unrepaired_spans[line.start] for line in entry.lines]

    @cached_property
    def _unrepaired_spans(self) -> dict[int, tuple[int, int]]:
        pairs = zip(read_lines(self._parsed), read_lines(self.data), strict=False)
        return {read.start: (own.start, own.end) for read, own in pairs if read.raw == own.raw}


def _masked(lines: list[Line]) -> list[Line]:
    """Masked together, because a secret can span lines. Each keeps the offsets of its own bytes."""
    text = b"".join([line.raw for line in lines])
    if (masked := mask_bytes(text)) == text:
        return lines
    return [
        line._replace(raw=raw) for line, raw in zip(lines, masked.splitlines(keepends=True), strict=False)
    ]


def rules_for(project: Project, file: MemoryFile) -> Rules:
    return Rules(project.settings.markers if file.policy.moves_marked_lines else (), project.codepages)
