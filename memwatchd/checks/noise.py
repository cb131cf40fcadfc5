"""This check finds unmarked automation: a line or block that repeats with only numbers and times changing.

Lines are compared by their shape: the line with each number, time, hash and day's name replaced by 0.
The briefing gives the latest line of each set, and says how many there were.
"""

import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby

from memwatchd.base.errors import Busy, Refused
from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.check import AddMarker, Check
from memwatchd.memory.document import Document
from memwatchd.memory.entries import is_newest_first, read_entries
from memwatchd.memory.markers import find_marked, is_marked
from memwatchd.memory.outline import Outline, Section, outline_of
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.files import read
from memwatchd.text.dates import MONTHS
from memwatchd.text.markdown import LEAD, PROSE, Line, prose_of

_MIN_REPEATS = 5
_MAX_LINE = 1000
_SAMPLED = 200  # Lines of one shape are too alike for more of them to rule a marker out.
_MAX_SUGGESTED = 20  # Checking a marker reads every file, so the rest wait until these are gone.

_VARYING = (
    r"(?=[0-9a-fA-Z\xe5\xe6])(?:"  # Most bytes begin none of these, and are passed over in one test.
    r"\d[0-9a-f]*+(?:[-:.,/T_+][0-9a-f]*+\d?(?<=\d)|(?!))*+|\b[a-f]{1,8}+\d[0-9a-f]{5,}+"
    rf"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|{'|'.join(MONTHS).title()}|AM|PM)\b"
    r"|\b(?:Asia|Europe|America)/\w++|(?:周|星期)(?:一|二|三|四|五|六|日|天))"
).encode()
# A checkbox, HTML, or a link's definition.
_STRUCTURE = rb"\s*+(?:\S++\s++\[[ xX]\]|<|\[[^\]]*+\]: \S++\s*+$)"
_CLOCK = rb"(?<![\d.:])(?:[01]?\d|2[0-3]):[0-5]\d(?!\d)"
_LEADING_DATE = r"\W*+(?!\d\d?/\d++ )\d{2,4}[-/.:年]\d"  # But "25/25 done" is a count.
_DATE = rb"\d{4}(?:[-/.]|\xe5\xb9\xb4)\d\d?(?:[-/.]|\xe6\x9c\x88)\d"
# Versions, hashes, issue numbers and names such as "V8" change in what people write, too.
_UNIT = r" ?(?:%|(?i:m?s|sec(?:ond)?s?|min(?:ute)?s?|[kmgt]i?b)\b|[秒次条个])"
_CITATION = rf"(?a)[A-Za-z#][\w.-]*+|\b(?=[0-9a-f]{{7}})\d++[a-f]\w*+|\b\d++(?:\.\d++|(?!))++(?!{_UNIT})"
_MEASURE = rf"(?a)\d{_UNIT}"
_WORD = r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\W\d_]{2,}+"
_TITLE = r"[:：][*_]*+$|^[\W\d]*?(\*\*|__)[^*]+?\1[\W\d_]*+$"  # What follows it is the content.
_LABEL = r"[^:：]{1,40}+[:：]\W*+(?:(?:at|on|[A-Z]{1,4})\W*+|(?!))*+$"
_ANY_STAMP = rb"\d(?::|[-/.]\d\d?[-/.]|\xe5\xb9\xb4)\d"
_TAG = r"\[[^\W\d][\w -]++\]"
_LOG_LEVEL = r"(?i)\[(?:info|debug|warn\w*|error)\]"
# What is left at either end of a phrase once the numbers beside it are cut away, as the "th" of "4th".
_RAGGED_ENDS = r"^(?:[A-Za-z]{1,2}\b)?\W*+|(?<=\w)\W++$"
_SHORTEST_MARKER = 6

_LinesByShape = dict[bytes, list[Line]]


def _find(document: Document, project: Project | None) -> Iterator[Finding]:
    shapes = _shapes(document.text.removeprefix(BOM_UTF8))
    if not _repeated(shapes):  # The usual case, settled without reading the Markdown.
        return
    already_marked = {line.start for line in document.plan.moved}
    groups = _group_by_shape(document.outline.lines, shapes, already_marked)
    blocks = _noisy_blocks(document.outline, groups)
    if not blocks:
        return
    noise: set[bytes] = set().union(*blocks.values())
    reached = _files_in_reach(document, project)
    for shape in list(blocks)[:_MAX_SUGGESTED]:
        marker = _marker_for(document, groups[shape][-_SAMPLED:], noise, reached) if reached else None
        yield _finding(document, shape, groups[shape], marker)


def _finding(document: Document, shape: bytes, group: list[Line], marker: str | None) -> Finding:
    """Return the finding for the lines of one shape, with the marker as its remedy if there is one."""
    first = group[0]
    finding = Finding(
        document.file.name,
        first.number,
        "noise",
        "unmarkable",
        {"count": len(group)},
        key=key_of(shape),  # What is dismissed is the script's line, whatever its next time and count.
        span=(first.start, first.end),
    )
    if not document.file.policy.moves_marked_lines:
        return finding._replace(code="unmovable")
    if marker:
        return finding._replace(code="markable", quote=f'"{marker}"', remedy=marker)
    return finding


def _with_latest_only(document: Document, lines: list[Line]) -> list[Line]:
    """Return the lines with each set of log lines reduced to its latest."""
    groups = _log_lines(lines)
    if not groups:
        return lines
    newest_first = is_newest_first(read_entries(document.file, lines))
    changed: dict[int, Line] = {}
    left_out: set[int] = set()
    for group in groups:
        latest = group[0] if newest_first else group[-1]
        changed[latest.start] = latest.noted(f"the latest of {len(group):,} like it")
        left_out.update(line.start for line in group if line is not latest)
    return [changed.get(line.start, line) for line in lines if line.start not in left_out]


def _log_lines(lines: list[Line]) -> list[list[Line]]:
    """Return the sets in which the newest line stands for the rest: those with times, and identical ones.

    Five lines that differ only in a port number are five facts.
    """
    raws = [line.raw.rstrip() for line in lines]
    stamped = b"\n".join(filter(re.compile(_ANY_STAMP).search, raws))
    body = [line.raw for line in lines if line.syntax in ("item", "text")]
    if not _repeated(_shapes(stamped)) and not _repeated(body):
        return []
    groups = _group_by_shape(lines, _shapes(b"\n".join(raws) + b"\n"))
    found = []
    for shapes in _noisy_blocks(outline_of(lines), groups).values():
        block = [groups[shape] for shape in shapes]
        if any(_is_stamped(group[0]) for group in block) or not any(map(_varies, block)):
            found += block
    return found


def _shapes(data: bytes) -> list[bytes]:
    """Return the shape of each line."""
    return [b" ".join(line.split()) for line in re.sub(_VARYING, b"0", data).splitlines()]


def _repeated(shapes: list[bytes]) -> set[bytes]:
    """Return the shapes that occur often enough to be noise, and are more than punctuation."""
    counts = Counter(shapes)
    return {shape for shape, count in counts.items() if count >= _MIN_REPEATS and _has_letters(shape)}


def _group_by_shape(lines: list[Line], shapes: list[bytes], exempt: Collection[int] = ()) -> _LinesByShape:
    """Return the prose lines of each frequent shape, less those that start at an offset in `exempt`."""
    frequent = {
        shape
        for shape, count in Counter(shapes).items()
        if count >= _MIN_REPEATS and len(shape) < _MAX_LINE and not re.match(_STRUCTURE, shape)
    }
    groups: _LinesByShape = defaultdict(list)
    for line, shape in zip(lines, shapes, strict=True):
        if shape in frequent and line.syntax in PROSE and line.start not in exempt:
            groups[shape].append(line)
    return groups


def _noisy_blocks(outline: Outline, groups: _LinesByShape) -> dict[bytes, set[bytes]]:
    """Return the shapes in each piece of automation, by the shape of the line that a marker must move."""
    shape_at: dict[int, bytes] = {}
    for shape, group in groups.items():
        shape_at.update((line.start, shape) for line in group)
    in_a_row = _most_in_a_row(outline.lines, shape_at)
    heading_at = _report_headings(outline, shape_at, groups)

    blocks: dict[bytes, set[bytes]] = defaultdict(set)
    for shape, group in groups.items():
        if len(group) < _MIN_REPEATS or not _has_letters(shape) or group[0].syntax == "heading":
            continue
        headings = Counter(heading_at[line.start] for line in group if line.start in heading_at)
        heading, count = headings.most_common(1)[0] if headings else (b"", 0)
        if count >= _MIN_REPEATS:
            # A marked heading takes its block along, so one marker does for all of it.
            leader = heading if _has_letters(heading) else shape
            blocks[leader].update((shape, heading))
        elif _is_log_line(group, in_a_row[shape]):
            blocks[shape].add(shape)
    return blocks


def _most_in_a_row(lines: list[Line], shape_at: dict[int, bytes]) -> Counter[bytes]:
    """Return the most times that each shape occurs with nothing but repeating lines in between."""

    def repeats(line: Line) -> bool:
        return line.start in shape_at and line.syntax != "heading"

    most: Counter[bytes] = Counter()
    written = [line for line in lines if line.syntax != "blank"]
    for is_repeating, run in groupby(written, key=repeats):
        if is_repeating:
            for shape, count in Counter(shape_at[line.start] for line in run).items():
                most[shape] = max(most[shape], count)
    return most


def _report_headings(outline: Outline, shape_at: dict[int, bytes], groups: _LinesByShape) -> dict[int, bytes]:
    """Return the heading's shape for each line of a report: a block that repeats whole, with a timestamp."""
    if not any(group[0].level for group in groups.values()):
        return {}
    varying = {shape for shape, group in groups.items() if _varies(group)}
    timed = {shape for shape, group in groups.items() if re.search(_CLOCK, group[0].raw)}
    heading_at: dict[int, bytes] = {}
    for heading, body in _innermost_blocks(outline):
        if not all(line.start in shape_at for line in (heading, *body)):
            continue
        title = shape_at[heading.start]
        shapes = {shape_at[line.start] for line in body}
        has_counts = bool(shapes & varying)
        has_name = _count_words(title) > 1
        if title in timed or shapes & timed:
            is_report = has_counts or has_name
        else:
            is_report = has_counts and has_name and re.search(_DATE, heading.raw) is not None
        if is_report:
            heading_at.update((line.start, title) for line in body)
    return heading_at


def _innermost_blocks(outline: Outline) -> Iterator[tuple[Line, list[Line]]]:
    """Yield each heading that could be a report's, with the lines under it that are not blank."""
    for section in outline.sections:
        # With subheadings it is a record's header.
        if section.is_label or any(isinstance(child, Section) and child.level for child in section.children):
            continue
        body = [line for line in section.lines[len(section.head.lines) :] if line.syntax != "blank"]
        is_field = len(body) == 1 and not re.search(rb"\d", section.title.raw)
        if body and not is_field:
            yield section.title, body


def _is_log_line(group: list[Line], in_a_row: int) -> bool:
    """Tell whether a line is automation in itself. A template's label is short, and has notes around it."""
    prose = _prose(group[0])
    constant = re.sub(_VARYING, b"", prose.encode())
    words = _count_words(constant)
    has_time = re.search(_CLOCK, group[0].raw) is not None
    if not _varies(group):
        are_identical = len({line.raw.strip() for line in group}) == 1
        return in_a_row >= _MIN_REPEATS and words >= 2 and are_identical
    if in_a_row >= _MIN_REPEATS:
        return words >= (1 if has_time else 2)
    if re.search(_TITLE, prose):
        return False
    starts_with_date = re.match(_LEADING_DATE, prose) is not None
    if re.match(_LABEL, constant.decode()) and words < 4 and not starts_with_date:
        return False
    if has_time:
        return words >= 2
    return words >= 3 and (starts_with_date or re.search(_MEASURE, prose) is not None)


def _files_in_reach(document: Document, project: Project | None) -> list[Document]:
    """Return the files that a new marker would apply to: none if one is unreadable, or this is not one."""
    if not _takes_markers(document.file, project):
        return []
    if project is None:
        return [document]
    others = [file for file in Listing(project).files.values() if file.path != document.file.path]
    try:
        return [document, *(read(project, file) for file in others if _takes_markers(file, project))]
    except (OSError, Busy, Refused):
        return []


def _takes_markers(file: MemoryFile, project: Project | None) -> bool:
    """Tell whether the markers in a project's settings apply to a file."""
    return file.policy.moves_marked_lines and not (project and project.is_clients_own(file.path))


def _marker_for(
    document: Document, group: list[Line], noise: set[bytes], reached: list[Document]
) -> str | None:
    """Return a marker that would move every line of the group, and only lines with a shape in `noise`."""
    # A marker is written to the settings, which are committed. Part of a secret would not be masked there.
    if not set(group) <= set(document.lines):
        return None
    for marker in _possible_markers(group[0]):
        if len(marker.encode()) < _SHORTEST_MARKER or re.fullmatch(_LOG_LEVEL, marker):
            continue
        if not all(is_marked(prose_of(line.raw), marker) for line in group):
            continue
        if all(_moves_only(noise, marker, other) for other in reached):
            return marker
    return None


def _moves_only(noise: set[bytes], marker: str, document: Document) -> bool:
    """Tell whether each line that a marker would take from a file, nested ones too, has one of the shapes."""
    moved = []
    for block in find_marked(document.plan.after, [marker]).blocks:
        moved += [line.raw.rstrip() for line in block.lines if line.syntax != "blank"]
    return noise.issuperset(_shapes(b"\n".join(moved)))


def _possible_markers(line: Line) -> list[str]:
    """Return any tags that the script already writes, and then the longest phrases between its numbers."""
    prose = _prose(line)
    constant = re.sub(_VARYING, b"\0", prose.encode()).decode()
    phrases = [re.sub(_RAGGED_ENDS, "", fragment) for fragment in re.split(r'[\0"\\]', constant)]
    phrases.sort(key=len, reverse=True)
    return re.findall(_TAG, prose) + phrases[:3]


def _varies(group: list[Line]) -> bool:
    """Tell whether a count or a time differs between the lines."""
    first = _numbers_in(group[0])
    return any(_numbers_in(line) != first for line in group)


def _numbers_in(line: Line) -> list[str]:
    return re.findall(r"\d++", re.sub(_CITATION, "", _prose(line)))


def _is_stamped(line: Line) -> bool:
    """Tell whether a line has a time of day, or starts with a date."""
    return bool(re.search(_CLOCK, line.raw) or re.match(_LEADING_DATE, _prose(line)))


def _has_letters(raw: bytes) -> bool:
    """Tell whether there are at least two letters."""
    return len(list(filter(str.isalpha, raw.decode(errors="replace")))) > 1


def _count_words(raw: bytes) -> int:
    return len(re.findall(_WORD, raw[:_MAX_LINE].decode(errors="replace")))


def _prose(line: Line) -> str:
    """Return a line's prose, without its bullet."""
    return prose_of(re.sub(LEAD.encode(), b"", line.raw, count=1))


NOISE = Check(
    "noise",
    {
        "markable": _(
            "repeats {count} times with only numbers and times changing; if a script writes it, add this to "
            "`markers` in .memwatchd.toml"
        ),
        "unmarkable": _(
            "repeats {count} times with only numbers and times changing; no marker would move only these "
            "lines, so have the script begin them with [auto]"
        ),
        "unmovable": _(
            "repeats {count} times with only numbers and times changing; have the script write to another "
            "file, as no line is moved out of this one"
        ),
    },
    find_in_project=_find,
    remedy=lambda finding: AddMarker(str(finding.remedy)),
    for_briefing=_with_latest_only,
)
