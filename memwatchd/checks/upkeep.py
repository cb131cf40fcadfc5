"""These checks ask the writer to keep the memory useful.

They tell of a handoff that lags behind the commits, a file too long to reach the agent, and a lesson that
gives no advice.
"""

import re
from collections import Counter
from collections.abc import Iterator

from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.check import Check, MoveToArchive
from memwatchd.checks.finished import archiving_edits
from memwatchd.memory.cutting import harmless_cuts
from memwatchd.memory.document import Document
from memwatchd.memory.entries import label_of, split_lessons
from memwatchd.memory.outline import Outline, Section
from memwatchd.project.roles import MAIN, SERIES
from memwatchd.text.edits import apply
from memwatchd.text.formatting import units
from memwatchd.text.markdown import PROSE, Line

# A commit on a day when nobody updated the handoff. The guard's reminder finds it.
HANDOFF = Check(
    "handoff",
    {
        "stale": _(
            'was not updated today, and commit {commit} "{subject}" landed; write down what the next '
            "conversation must know"
        ),
        "no-note": _(
            'has not been written, and commit {commit} "{subject}" landed; write down what the next '
            "conversation must know"
        ),
        "missing": _(
            'does not exist, and commit {commit} "{subject}" landed; `memwatchd remember --kind '
            "handoff TEXT` creates it"
        ),
    },
    title=_("update the handoff"),
    is_reminder=True,
)

_HANDOFF_ROOM = 9_000  # What is left of a briefing once its text is framed.
_MOST_LEFT_BY_REMEDY = 0.8


def _find_too_long(document: Document) -> Iterator[Finding]:
    """Yield a finding if a file that is meant to reach the agent whole has grown too long for that."""
    file = document.file
    if excess := _over_client_limit(document) or _over_briefing_room(document):
        code, params = excess
        # Such a file is edited daily, so a dismissal holds for its size: until that passes the next doubling.
        doublings = (int(params["size"]) // int(params["limit"])).bit_length() - 1
        key = key_of("size", file.name, str(doublings)) if doublings > 0 else key_of("size", file.name)
        finding = Finding(file.name, 0, "size", code, params, key=key)
        if code == "handoff" and _is_worth_archiving(document, int(params["size"])):
            finding = finding._replace(code="archivable", remedy="")
        yield finding


def _is_worth_archiving(document: Document, size: int) -> bool:
    """Tell whether the remedy would make a handoff of this size fit, or at least a good deal shorter."""
    cuts = harmless_cuts(document.text, archiving_edits(document))
    left, _lines = _size_and_lines(apply(document.text, "", cuts)[0])
    return left <= max(_HANDOFF_ROOM, size * _MOST_LEFT_BY_REMEDY)


def _over_client_limit(document: Document) -> tuple[str, dict[str, str | int]] | None:
    """Return the code and values of a message, if the client cuts this file short when it loads it."""
    folder = document.file.memory_folder
    if folder is None or folder.loaded is None:
        return None
    loaded = folder.loaded
    limit = loaded.characters
    if document.file.path != folder.path / loaded.name or not limit:
        return None
    if loaded.in_bytes and len(document.text) > limit:
        return "client-bytes", {"size": len(document.text), "client": loaded.client, "limit": limit}
    size, lines = _size_and_lines(document.text)
    if loaded.lines and (lines > loaded.lines or size > limit):
        limits = {"line_limit": loaded.lines, "limit": limit}
        return "client", {"size": size, "lines": lines, "client": loaded.client, **limits}
    return None


def _over_briefing_room(document: Document) -> tuple[str, dict[str, str | int]] | None:
    """Return the code and values of a message, if this is the handoff and no briefing can hold it."""
    file = document.file
    if not file.policy.holds_state or file.tier != MAIN or file.is_loaded_by_client:
        return None
    size, _lines = _size_and_lines(document.text)
    if size <= _HANDOFF_ROOM:
        return None
    return "handoff", {"size": size, "limit": _HANDOFF_ROOM}


def _size_and_lines(data: bytes) -> tuple[int, int]:
    text = data.decode(errors="replace").replace("\r", "")
    return units(text), text.strip().count("\n") + 1


SIZE = Check(
    "size",
    {
        "handoff": _(
            "has {size:,} characters, and the agent is given at most {limit:,} of them; shorten it, or "
            "move the detail to another file"
        ),
        "archivable": _(
            "has {size:,} characters, and the agent is given at most {limit:,} of them; its finished and "
            "older blocks can move to the archive"
        ),
        "client": _(
            "has {lines} and {size:,} characters, and {client} loads at most {line_limit} lines or "
            "{limit:,} characters; move the detail to topic files beside it"
        ),
        "client-bytes": _("has {size:,} bytes, and {client} loads at most {limit:,}; shorten it"),
    },
    find=_find_too_long,
    applies_to=lambda policy: policy.reports_size,
    remedy=lambda _finding: MoveToArchive(),
    mend=lambda document, _finding: archiving_edits(document),
)

_ADVICE_IN_PROSE = (
    r"(?i)\b(?:instead,|next time|from now on|in future|should(?! have))"
    r"|(?:^|[.;] )(?:always|never|use|do not|don't)\b"
    r"|\b(?:fix|rule|prevention|solution|do instead)\**:"
    r"|正确做法|预防措施|解决[方办:：]|以后|下次|今后|务必|应改"
)
_TITLE = r"#.*|[\W\d]*?\*\*[^*]++\*\*"
_ADVICE_IN_TITLE = (
    r"(?i)fix|solution|resol[uv]|insight|differently|prevent|avoid|action|lesson|rule|how to"
    r"|解决|修复|建议|避免"
)


def _find_lessons_without_advice(document: Document) -> Iterator[Finding]:
    """Yield a finding for each lesson that says what went wrong, but not what to do instead."""
    if document.file.tier == SERIES:  # Such a file is one lesson, whose advice may be in any section.
        return
    lessons = [[line for line in lines if line.syntax != "blank"] for lines in _lessons(document.outline)]
    titles = Counter(lines[0].raw.strip() for lines in lessons if lines)
    for lines in lessons:
        parts = _filled_parts(lines)
        if not parts or "remedy" in parts or _advises_without_label(lines):
            continue
        title = lines[0].raw.strip()
        params = {"former_key": key_of("lesson", title)} if titles[title] == 1 else {}
        key = key_of("lesson", *(line.raw.strip() for line in lines))
        span = lines[0].start, lines[-1].end
        yield Finding(document.file.name, lines[0].number, "lesson", "no-remedy", params, key=key, span=span)


def _filled_parts(lines: list[Line]) -> set[str]:
    """Return which of the problem, the cause and the remedy have a label with some text after it."""
    filled = set()
    part = None
    for line in lines:
        if label := label_of(line):
            part = label.part
        if part and _text_after_label(line):
            filled.add(part)
    return filled


def _advises_without_label(lines: list[Line]) -> bool:
    """Tell whether a sentence of a lesson, or a title inside it, says what to do."""
    for line in lines:
        if line.syntax in PROSE and re.search(_ADVICE_IN_PROSE, _text_after_label(line)):
            return True
    for line in lines[1:]:
        title = re.match(_TITLE, line.text)
        if title and not label_of(line) and re.search(_ADVICE_IN_TITLE, title[0]):
            return True
    return False


def _text_after_label(line: Line) -> str:
    """Return what a line says, apart from any label. A heading says nothing."""
    if label := label_of(line):
        return label.rest
    return "" if line.syntax in ("heading", "underline") else line.text.strip()


def _lessons(outline: Outline) -> Iterator[list[Line]]:
    """Yield the lines of each lesson.

    Where a label is a heading, such as "### Error", the headings beside it are parts of the same lesson.
    """
    whole = {section.start: section for section in outline.sections if _has_labelled_headings(section)}
    covered_until = 0
    for lines in split_lessons(outline.lines):
        if lines[0].start < covered_until:
            continue
        if section := whole.get(lines[0].start):
            covered_until = section.end
            yield section.lines
        else:
            yield lines


def _has_labelled_headings(section: Section) -> bool:
    """Tell whether a section below the file's title has a subheading that is a label."""
    if section.level < 2:
        return False
    subsections = [child for child in section.children if isinstance(child, Section)]
    return any(child.level == section.level + 1 and label_of(child.title) for child in subsections)


LESSON = Check(
    "lesson",
    {
        "no-remedy": _(
            'says what went wrong but not what to do instead; add a line "Do instead:" or "正确做法："'
        )
    },
    find=_find_lessons_without_advice,
    applies_to=lambda policy: policy.holds_lessons,
    title=None,
)
