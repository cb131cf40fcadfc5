"""This check finds two versions of a note that disagree: git's conflict markers, or a sync tool's copy."""

from collections.abc import Iterator

from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.check import Check
from memwatchd.memory.document import Document
from memwatchd.project.names import original_of_conflict_copy
from memwatchd.text.markdown import Line, find_conflicts, may_have_conflicts

# What the agent is told of the lines after each marker. It is not given their common base.
_SIDE_AFTER = {b"<<<<<<<": "one side", b"|||||||": None, b"=======": "the other side", b">>>>>>>": None}


def _find(document: Document) -> Iterator[Finding]:
    file = document.file
    if original := original_of_conflict_copy(file.path.name):
        params = {"original": original, "former_key": key_of("copy", file.name)}
        key = key_of("copy", file.name, *document.text.split())
        yield Finding(file.name, 0, "conflict", "copy", params, key=key)
    elif file.policy.read_by_agents and may_have_conflicts(document.text):
        for lines in find_conflicts(document.outline.lines):
            key = key_of("conflict", *(line.raw.strip() for line in lines))
            span = lines[0].start, lines[-1].end
            yield Finding(file.name, lines[0].number, "conflict", "markers", key=key, span=span)


def _with_sides_named(document: Document, lines: list[Line]) -> list[Line]:
    """Have each entry in a conflict say so itself, because it may be given without its neighbours."""
    if not may_have_conflicts(document.text):
        return lines
    changed: dict[int, Line] = {}
    left_out: set[int] = set()
    for conflict in find_conflicts(lines):
        side: str | None = "one side"
        for line in conflict:
            if line.raw[:7] in _SIDE_AFTER:
                side = _SIDE_AFTER[line.raw[:7]]
                changed[line.start] = line._replace(raw=b"\n", syntax="blank")
            elif side is None:
                left_out.add(line.start)
            elif line.syntax in ("item", "text") and not line.indent:
                changed[line.start] = line.noted(f"{side} of an unresolved conflict; the two disagree")
    return [changed.get(line.start, line) for line in lines if line.start not in left_out]


CONFLICT = Check(
    "conflict",
    {
        "markers": _(
            "holds an unresolved conflict; keep the side that is right, and delete the marker lines"
        ),
        "copy": _(
            "is a sync tool's conflict copy of {original}, and the agent is not given it; move what matters "
            "into {original}, and delete the copy"
        ),
    },
    find=_find,
    # A sync tool's copy is filed as an archive, so archives are looked at too.
    applies_to=lambda policy: not policy.holds_script_output,
    title=_("two versions disagree"),
    for_agent=_with_sides_named,
    cautions={"markers": "{path} holds an unresolved conflict, whose two sides disagree."},
)
