"""One version of a memory file, parsed. Everything that reads memory reads it through here."""

import re
from functools import cached_property

from memwatchd.base.errors import Refused
from memwatchd.base.messages import _
from memwatchd.memory.entries import Entry, entries_of, with_ids
from memwatchd.memory.outline import Outline, outline_of, read_outline
from memwatchd.memory.plan import Plan, RepairOptions, make_plan
from memwatchd.project.listing import MemoryFile
from memwatchd.project.pointers import without_block
from memwatchd.project.project import Project
from memwatchd.text.encoding import is_healthy
from memwatchd.text.markdown import Line, read_lines
from memwatchd.text.secrets import mask_bytes


class Document:
    """One version of a file. Each view of it is worked out when it is first wanted.

    `data` is what is on disk, `text` and `outline` are that once it is repaired, and `lines`,
    `agent_outline` and `entries` are the part of `text` that an agent may see.
    """

    def __init__(self, file: MemoryFile, data: bytes, options: RepairOptions, modified: float = 0) -> None:
        self.file = file
        self.data = data
        self.options = options
        self.modified = modified

    @cached_property
    def plan(self) -> Plan:
        """The repairs and moves that the guard would make."""
        return make_plan(self.file.name, self.data, self.options)

    @property
    def text(self) -> bytes:
        """The repaired bytes, which still hold their secrets and marked lines."""
        return self.plan.repaired

    @cached_property
    def outline(self) -> Outline:
        """The structure of `text`."""
        return read_outline(self.text)

    @cached_property
    def lines(self) -> list[Line]:
        """The lines that an agent may see: masked, and without those that are marked or undecodable.

        Each has the offsets that it has in `text`, though its own bytes may differ.
        """
        lines, marked = self._lines_and_marked()
        lines = _masked(_without_instructions_block(lines))
        if not is_healthy(self.text):
            lines = [line for line in lines if is_healthy(line.raw)]
        return [line for line in lines if line.start not in marked]

    @cached_property
    def agent_outline(self) -> Outline:
        """The structure of `lines`."""
        if self.lines == self.outline.lines:
            return self.outline
        return outline_of(self.lines)

    @cached_property
    def entries(self) -> list[Entry]:
        """The entries of `lines` with their ids, in the file's order, replaced ones included."""
        return with_ids(entries_of(self.file, self.agent_outline))

    def after_repair(self) -> "Document":
        """Return the file as it will be once its plan has been carried out."""
        return Document(self.file, self.plan.after, self.options).as_repaired()

    def as_repaired(self) -> "Document":
        """Record that nothing is left to repair, so that no plan is made, and return this document."""
        self.plan = Plan(self.file.name, self.data)
        return self

    def spans(self, entry: Entry) -> list[tuple[int, int]]:
        """Return where each line of an entry lies in `data`. Raises `Refused` if one needs repair."""
        if self.text == self.data:
            return [(line.start, line.end) for line in entry.lines]
        if not all(line.start in self._spans_in_data for line in entry.lines):
            raise Refused(_("the entry's text needs repair first; `memwatchd check` says how"))
        return [self._spans_in_data[line.start] for line in entry.lines]

    @cached_property
    def _spans_in_data(self) -> dict[int, tuple[int, int]]:
        """The span in `data` of each line that needs no repair, by its offset in `text`."""
        pairs = zip(self.outline.lines, read_lines(self.data), strict=False)
        return {line.start: (saved.start, saved.end) for line, saved in pairs if line.raw == saved.raw}

    def _lines_and_marked(self) -> tuple[list[Line], set[int]]:
        """Return the lines of `text`, and the offsets of those that belong in the audit log.

        The guard touches nothing below a fence that never closes. An agent is given that text as if
        the fence were escaped, so that it is repaired too, and cannot swallow what is printed after it.
        """
        lines = self.outline.lines
        if not self.outline.open_fences:
            return lines, {line.start for line in self.plan.moved}
        escaped = self.text
        for opener in reversed(self.outline.open_fences):
            raw = re.sub(rb"```|~~~", rb"\\\g<0>", opener.raw, count=1)
            escaped = escaped[: opener.start] + raw + escaped[opener.end :]
        plan = make_plan("", escaped, self.options)
        moved = {line.start for line in plan.moved}
        pairs = list(zip(lines, read_lines(plan.repaired), strict=False))
        marked = {line.start for line, repaired in pairs if repaired.start in moved}
        return [line._replace(raw=repaired.raw) for line, repaired in pairs], marked


def repair_options_for(project: Project, file: MemoryFile) -> RepairOptions:
    """Return the options for repairing a file, as far as its project's settings decide them."""
    project = project.governing(file.path)
    markers = project.settings.markers if file.policy.moves_marked_lines else ()
    return RepairOptions(markers, project.codepages)


def _without_instructions_block(lines: list[Line]) -> list[Line]:
    """Blank the block of our own instructions, which is not part of the memory."""
    text = b"".join([line.raw for line in lines])
    blanked = without_block(text)
    if blanked == text:
        return lines
    lines = _with_text(lines, blanked)
    return [line if line.raw.strip() else line._replace(syntax="blank", level=0) for line in lines]


def _masked(lines: list[Line]) -> list[Line]:
    """Mask the secrets in the lines. They are masked together, because a secret can span several."""
    text = b"".join([line.raw for line in lines])
    masked = mask_bytes(text)
    return lines if masked == text else _with_text(lines, masked)


def _with_text(lines: list[Line], text: bytes) -> list[Line]:
    """Give the lines the bytes of `text`, line for line. Each keeps its offsets."""
    raws = text.splitlines(keepends=True)
    return [line._replace(raw=raw) for line, raw in zip(lines, raws, strict=False)]
