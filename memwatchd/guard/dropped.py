"""Compare two versions of a file, and tell text that was lost from text that was reworded or reordered.

Even where most of a file is still there, a person should hear of three sorts of removal: an entry under a
title such as "Never revert", an entry that carried a rule, and text that a placeholder such as
"[rest unchanged]" has replaced. Each becomes a step whose traces say where in the new text the lost text
belongs, so that `undo` can put it there.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from memwatchd.base.findings import Finding, key_of
from memwatchd.checks.debris import elision_key, find_elisions, may_have_elisions
from memwatchd.checks.finished import LASTING_TITLE
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry, entries_of
from memwatchd.memory.outline import Outline, Section, is_label, read_outline
from memwatchd.memory.plan import RepairOptions
from memwatchd.memory.rules import may_hold_rules, read_rules
from memwatchd.memory.templates import is_mostly_in, note_lines
from memwatchd.project.listing import MemoryFile
from memwatchd.store.events import HistoryEvent
from memwatchd.text.display import excerpt
from memwatchd.text.edits import Step, Trace, is_terminated, line_end, line_numbers, removal_traces, trace_at
from memwatchd.text.markdown import Line, read_lines
from memwatchd.text.removals import Removal, find_changes, find_removals

_MIN_LOST_WORDS = 6  # Fewer are a correction, not a loss.
_SAMPLE_BYTES = 400_000
_MAX_ENTRIES = 100  # Of one edit. Any more are kept with the other lines that it removed.
_LONGEST_TITLE = 80
_WORD = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"  # In Chinese and Japanese, each character counts as one.


def loses_most(before: bytes, after: bytes) -> bool:
    """Return whether most of the notes in `before` are not in `after`."""
    if is_mostly_in(before, after):
        return False
    if len(before) > _SAMPLE_BYTES:  # Reflowing keeps a file's size and order, so its start can speak for it.
        if 2 * len(after) < len(before):
            return True
        before = before[: _SAMPLE_BYTES // 2]
        after = after[:_SAMPLE_BYTES]
    # Pairs of words survive a new line width or bullet, as whole lines do not.
    pairs = _word_pairs(note_lines(before))
    lost = pairs - _word_pairs(note_lines(after))
    return len(lost) > len(pairs) / 2 and len(lost) >= _MIN_LOST_WORDS - 1


def find_dropped(file: MemoryFile, before: bytes, now: bytes) -> list[Step]:
    """Return a step for each sort of removal that lies between `before` and `now`."""
    if not file.policy.read_by_agents:
        return []
    candidates = [
        Step("elided", _elided_text(before, now)),
        Step("rule", _lost_rules(file, before, now)),
        Step("entries", _lost_lasting_entries(file, before, now)),
    ]
    steps = []
    covered = b""  # Text that is missing for two reasons must come back only once.
    for step in candidates:
        traces = [trace for trace in step.traces if not (covered and is_mostly_in(trace.old, covered))]
        if traces:
            steps.append(Step(step.kind, traces))
            covered += b"".join(trace.old for trace in traces)
    return steps


def dropped_finding(name: str, event: HistoryEvent, step: Step, text: bytes) -> Finding | None:
    """Return the finding for a `dropped` event and its step, unless the file's `text` has it all back."""
    if step.kind == "dropped":  # One of our own changes, by which the agent lifted a rule.
        key = key_of("lifted", event.summary)
        quote = event.summary.partition(": ")[2]
        return Finding(name, 0, "dropped", "lifted", {"event": event.id}, quote, key, remedy="")

    missing = _still_missing(step, text)
    if not missing:
        return None
    lost: list[bytes] = []
    for trace in missing:
        lost += [line for line in trace.old.splitlines() if line.strip()]
    notes = [line for line in lost if not line.startswith(b"#")] or lost[:1]
    params: dict[str, str | int] = {"event": event.id, "lines": len(notes)}
    first = missing[0]
    offset = max(0, text.find(first.left + first.new)) + len(first.left)
    (number,) = line_numbers(text, [offset])

    if step.kind == "elided":
        params["placeholder"] = params["former_key"] = elision_key(read_lines(first.new)[0])
        return Finding(name, number, "debris", "elided", params, key=key_of("elided", *lost), remedy="")
    quote = excerpt(notes[0].decode(errors="replace"), 100)
    return Finding(name, number, "dropped", step.kind, params, quote, key_of("dropped", *lost), remedy="")


def _still_missing(step: Step, text: bytes) -> list[Trace]:
    """Return the traces whose placeholder is still in `text`, or whose lines are not all back in it."""
    if step.kind == "elided":
        return [trace for trace in step.traces if trace.new.strip() in text]
    present = _stripped_lines(text) | {b""}
    return [trace for trace in step.traces if not _stripped_lines(trace.old) <= present]


def _elided_text(before: bytes, now: bytes) -> list[Trace]:
    """Return what each new placeholder has replaced: all that lay between the nearest lines that are left."""
    if not may_have_elisions(now):
        return []
    lines = read_outline(now).lines
    placeholders = [found.line for found in find_elisions(lines) if found.line.raw.strip() not in before]
    if not placeholders:
        return []
    old_lines = read_lines(before)
    changes = find_changes([line.raw.strip() for line in old_lines], [line.raw.strip() for line in lines])
    unused = {placeholder.start for placeholder in placeholders[:_MAX_ENTRIES]}

    traces = []
    for change in changes:
        placeholder = next((lines[index] for index in change.new if lines[index].start in unused), None)
        text = _joined(old_lines[change.old.start : change.old.stop])
        if placeholder and text.strip():
            if len(change.new) > 1:  # The edit has set the placeholder off in its own way.
                text = text.strip(b"\r\n") + line_end(now)
            traces.append(trace_at(now, placeholder.start, old=text, new=placeholder.raw))
    return traces


def _lost_rules(file: MemoryFile, before: bytes, now: bytes) -> list[Trace]:
    """Return what is missing of each entry whose rule no longer holds."""
    if not may_hold_rules(before):
        return []
    options = RepairOptions(markers=(), codepages=())
    old = Document(file, before, options)
    new = Document(file, now, options)
    holding = {(rule.kind, rule.text) for _entry, rule in read_rules(new)}
    lost = {}
    for entry, rule in read_rules(old):
        if not rule.flaw and (rule.kind, rule.text) not in holding:
            lost[entry.start] = entry
    if not lost:
        return []

    removals = find_removals(before, now)
    blocks = []
    for entry in islice(lost.values(), _MAX_ENTRIES):
        blocks += _removals_of(entry, removals)
    return removal_traces(now, sorted(set(blocks)))


def _removals_of(entry: Entry, removals: list[Removal]) -> list[Removal]:
    """Return the removed blocks that are part of an entry, or that it is part of."""
    return [
        block for block in removals if block.start < entry.end and entry.start < block.start + len(block.text)
    ]


def _lost_lasting_entries(file: MemoryFile, before: bytes, now: bytes) -> list[Trace]:
    """Return the entries that stood under a title such as "Never revert", and that `now` has lost."""
    gone = list(_lasting_entries_gone(file, before, now))
    if not gone:
        return []

    outline = read_outline(now)
    added = _AddedText(before, now)
    newline = line_end(now)
    restored_titles = set()
    deletions = [removal for removal in find_removals(before, now) if not removal.is_replaced]
    deleted: set[Removal] = set()
    traces: list[Trace] = []
    for section, entry in gone[:_MAX_ENTRIES]:
        text = _joined(entry.lines)
        if added.rewords(text):
            continue
        blocks = _removals_of(entry, deletions)
        if blocks and blocks[0].start <= entry.start:
            deleted.update(blocks)
            continue
        # The text around it has been rewritten, so it goes back under its title.
        at = _end_of_text_under(outline, section.title)
        if at is None and section.title.raw not in restored_titles:
            restored_titles.add(section.title.raw)
            head = section.title.raw if section.is_label else _joined(section.head.lines)
            text = newline + head.rstrip() + newline + newline + text
        elif entry.lines[0].syntax != "item":
            text = newline + text
        if at is None:
            at = len(now)
        traces.append(_insertion(now, at, text, follows_another=any(trace.at == at for trace in traces)))
    return removal_traces(now, sorted(deleted)) + traces


def _lasting_entries_gone(file: MemoryFile, before: bytes, now: bytes) -> Iterator[tuple[Section, Entry]]:
    """Yield each lost entry that was meant to last, after the innermost section whose title says so."""
    possible_titles = (line for line in before.splitlines() if not line.startswith(b"- "))
    if not any(_is_lasting_title(line.decode(errors="replace")) for line in possible_titles):
        return
    present = _stripped_lines(now)
    for entry in entries_of(file, read_outline(before)):
        sections = [section for section in entry.sections if _is_lasting_title(section.title.text)]
        if not sections or entry.lines[0].syntax == "heading" or entry.tags.replaced_by:
            continue
        last = entry.lines[-1]
        is_title_itself = last.syntax == "text" and is_label(last) and _is_lasting_title(last.text)
        if not is_title_itself and entry.lines[0].raw.strip() not in present:
            yield sections[-1], entry


def _is_lasting_title(text: str) -> bool:
    """Return whether a line could be a title such as "Never revert"."""
    return len(text) < _LONGEST_TITLE and re.search(LASTING_TITLE, text) is not None


def _end_of_text_under(outline: Outline, title: Line) -> int | None:
    """Return the offset just past the text under a title and above any subheading, if the title is there."""
    wanted = title.raw.strip()
    for section in outline.sections:
        if section.title.raw.strip() == wanted:
            return _end_of_own_text(section)
    for block in outline.blocks:  # A label that has lost all of its list heads no section.
        if block.lines[-1].raw.strip() == wanted:
            return block.end
    return None


def _end_of_own_text(section: Section) -> int:
    end = section.head.end
    for child in section.children:
        if not isinstance(child, Section):
            end = child.end
        elif child.is_label:
            end = child.text_end
    return end


def _insertion(now: bytes, at: int, text: bytes, *, follows_another: bool = False) -> Trace:
    """Return a trace whose undoing puts `text` into `now` at offset `at`, as whole lines."""
    newline = line_end(now)
    if not follows_another and not is_terminated(now[:at]):
        text = newline + text
    if not is_terminated(text):
        text += newline
    return trace_at(now, at, old=text)


def _stripped_lines(data: bytes) -> set[bytes]:
    return {line.strip() for line in data.removeprefix(BOM_UTF8).splitlines()}


def _joined(lines: list[Line]) -> bytes:
    return b"".join(line.raw for line in lines)


class _AddedText:
    """The lines that an edit has added, in which an entry that it removed may live on."""

    def __init__(self, before: bytes, now: bytes) -> None:
        old = set(note_lines(before))
        lines = [line for line in note_lines(now) if line not in old]
        self._pairs = _word_pairs(lines)
        self._words_by_line = [set(_words([line])) for line in lines]

    def rewords(self, entry: bytes) -> bool:
        """Return whether they hold the entry, wrapped anew or with a few of its words changed."""
        pairs = _word_pairs(note_lines(entry))
        if len(pairs & self._pairs) > len(pairs) / 2:
            return True
        words = set(_words(note_lines(entry)))
        return any(len(words & line) >= len(words) * 2 / 3 for line in self._words_by_line)


def _word_pairs(lines: Iterable[str]) -> set[tuple[str, str]]:
    return set(pairwise(_words(lines)))


def _words(lines: Iterable[str]) -> list[str]:
    return re.findall(_WORD, " ".join(lines).lower())
