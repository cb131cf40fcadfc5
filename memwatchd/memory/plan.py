"""Work out what a file's bytes should become, without touching the file.

A plan takes out NUL padding, repairs foreign encodings, takes out terminal codes, repairs garbled text and
then takes out marked lines, in that order. Each step works on what the one before it left.
"""

import re
from bisect import bisect_left, bisect_right
from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import NamedTuple

from memwatchd.base.findings import Finding, key_of
from memwatchd.memory.markers import MarkedBlock, PendingItem, find_glued, find_marked, without_earlier_lines
from memwatchd.text.display import excerpt
from memwatchd.text.edits import Edit, Step, apply, is_terminated, line_at, line_numbers
from memwatchd.text.encoding import BINARY, LOST, find_damage, find_mojibake, is_healthy
from memwatchd.text.markdown import Line, code_ranges, read_lines

# Taking text out can bring more to light: indented code turns into prose, or two halves of a code meet.
_MAX_ROUNDS = 8
# UTF-32 can have six NULs in a row, so a shorter run counts only after the last line of plain text.
_PADDING = rb"\0{8,}+|(?<=[^\0]\n)(?<!\0.\n)\0{4,}+\Z"
# Colour and cursor codes; `tput sgr0`; and a window's title or a shell's prompt mark.
_TERMINAL_CODES = (
    rb"(?:(?:\x1b\(B)?\x1b\[[0-9;:?]{0,40}+[A-HJKSTfhlmsu]"
    rb"|\x1b\](?:0|2|133);[^\a\x1b\r\n]{0,200}+(?:\a|\x1b\\)|(?!))++"
)
_FEW_SPARED_TEXTS = 16

Spared = Sequence[tuple[str, bytes]]
"""Texts that must be left as they are, each after the kind of repair that would change it."""


class RepairOptions(NamedTuple):
    """Everything besides a file's bytes that decides its plan."""

    markers: Sequence[str]
    codepages: Sequence[str]
    snapshot: bytes | None = None
    """The text that the last complete pass left."""
    spared: Spared = ()
    after_pending_repair: bytes | None = None
    """The text that the last pass would have left, if its repair has had to wait."""
    pending_item: PendingItem | None = None
    quiet: bool = True
    """False while the writer may still be at work. A marked block that could grow then stays for now."""
    earlier_reports: Sequence[Finding] = ()
    """What the last pass reported. Some of it took a snapshot to find, which has since been replaced."""


class Plan:
    """The steps from `before` to `after`, and the findings behind them."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.before = data
        self.repaired = data
        """The text once it reads right, with its marked lines still in it."""
        self.after = data
        self.steps: list[Step] = []
        self.repairs: list[Finding] = []
        """What the steps put right, by line of the file as it was."""
        self.reports: list[Finding] = []
        """What they leave to a person, by line of the file as it was."""
        self.moved: list[Line] = []
        """The lines of `repaired` that go to the audit log."""
        self.glued: bytes | None = None
        """A person's line, to which a script has added marked text. It must be spared from now on."""
        self.held_back = False
        """Whether a marked block stays for now, because it may still be growing."""
        self.pending_item: PendingItem | None = None

    @property
    def repair_steps(self) -> list[Step]:
        """The steps that lead to `repaired`."""
        return [step for step in self.steps if step.kind != "marker"]

    @property
    def moved_text(self) -> list[bytes]:
        """The moved lines, without their line ends."""
        return [line.raw.rstrip(b"\r\n") for line in self.moved]

    def reports_after(self) -> list[Finding]:
        """Return the reports, by line of the file once the plan is carried out."""
        removed = sorted(line.number for line in self.moved if line.raw.endswith(b"\n"))
        return [
            report._replace(line=report.line - bisect_left(removed, report.line)) for report in self.reports
        ]

    def add_step(self, kind: str, edits: Sequence[Edit]) -> None:
        """Make these edits to `after`, if there are any."""
        if edits:
            self.after, step = apply(self.after, kind, edits)
            self.steps.append(step)

    def add_repair(self, line: int, kind: str, code: str, *, sure: bool = True, **params: str | int) -> None:
        """Note something that a step puts right."""
        self.repairs.append(Finding(self.name, line, kind, code, params, sure=sure))

    def add_report(
        self, line: int, kind: str, code: str, content: bytes, quote: str = "", **params: str
    ) -> None:
        """Note something that is left to a person. Its `content` gives it the key that dismisses it."""
        key = key_of(kind, content)
        self.reports.append(Finding(self.name, line, kind, code, params, excerpt(quote, 200), key))


def make_plan(name: str, data: bytes, options: RepairOptions) -> Plan:
    """Return the plan for the file that the person knows as `name`. Planning its result changes nothing."""
    plan = Plan(name, data)
    _remove_debris(plan, "padding", _find_padding(_hide_spared(plan.after, options.spared)))
    _repair_encodings(plan, options)
    for _round in range(_MAX_ROUNDS):
        codes = _find_terminal_codes(_hide_spared(plan.after, options.spared))
        if not codes:
            break
        _remove_debris(plan, "terminal", codes)
    _repair_mojibake(plan, options)
    plan.repaired = plan.after
    _remove_marked_lines(plan, options)
    return plan


def _remove_debris(plan: Plan, code: str, edits: list[Edit]) -> None:
    lines = line_numbers(plan.after, (edit.start for edit in edits))
    for line in sorted(set(lines)):
        plan.add_repair(line, "debris", code)
    plan.add_step("debris", edits)


def _find_padding(data: bytes) -> list[Edit]:
    """Return edits that remove the runs of NULs that a crash leaves. In a binary file they are data."""
    if b"\0\0\0\0" not in data:
        return []
    edits = []
    for run in re.finditer(_PADDING, data):
        start = run.start() + _nuls_ending_a_character(data, run.start())
        end = run.end()
        if data[end + 1 : end + 2] == b"\0" and data.endswith(b"\0\n"):
            end -= 1  # Big-endian UTF-16 follows, and the run's last NUL is its first byte.
        edits.append(Edit(start, end, b""))
    unpadded, _step = apply(data, "debris", edits)
    if any(damage.encoding == BINARY for damage in find_damage(unpadded)):
        return []
    return edits


def _nuls_ending_a_character(data: bytes, start: int) -> int:
    """Return how many NULs of the run at `start` complete a character of little-endian UTF-16 or UTF-32."""
    if start >= 2 and data[start - 2] == 0:
        return 3 if data.endswith(b"\0\0\0", 0, start - 1) else 1
    if data.startswith(b"\xff\xfe") and start % 2 == 1:
        return 1
    return 0


def _find_terminal_codes(data: bytes) -> list[Edit]:
    """Return edits that remove terminal codes, except from code, which may be there to show them."""
    if b"\x1b" not in data:
        return []
    code = code_ranges(data)
    edits = []
    for match in re.finditer(_TERMINAL_CODES, data):
        ranges_begun = bisect_right(code, (match.start(), len(data)))
        is_in_code = ranges_begun > 0 and match.start() < code[ranges_begun - 1][1]
        if not is_in_code:
            edits.append(Edit(match.start(), match.end(), b""))
    return edits


def _repair_encodings(plan: Plan, options: RepairOptions) -> None:
    data = plan.after
    found = find_damage(_hide_spared(data, options.spared), options.codepages, options.snapshot)
    edits = []
    # A UTF-16 character can hold a newline's byte, so lines are counted in the repaired text.
    repaired_offsets = []
    growth = 0
    for damage in found:
        repaired_offsets.append(damage.start + growth)
        if damage.text is not None:
            text = damage.text.encode()
            edits.append(Edit(damage.start, damage.end, text, damage.encoding, damage.sure))
            growth += len(text) - (damage.end - damage.start)
    plan.add_step("encoding", edits)

    for damage, line in zip(found, line_numbers(plan.after, repaired_offsets), strict=True):
        if damage.text is None:
            code = "binary" if damage.encoding == BINARY else "truncated"
            damaged = data[damage.start : damage.end]
            content = line_at(data, damage.start) + damaged
            plan.add_report(line, "encoding", code, content, former_key=key_of("encoding", damaged))
        elif damage.sure:
            plan.add_repair(line, "encoding", "foreign", encoding=damage.encoding)
        else:
            other = damage.runner_up or "ENCODING"
            plan.add_repair(line, "encoding", "close-call", sure=False, encoding=damage.encoding, other=other)


def _repair_mojibake(plan: Plan, options: RepairOptions) -> None:
    data = plan.after
    found = find_mojibake(_hide_spared(data, options.spared), options.codepages, options.snapshot)
    edits = []
    for garble, line in zip(found, line_numbers(data, (garble.start for garble in found)), strict=True):
        if garble.repair and garble.text is not None:
            edits.append(Edit(garble.start, garble.end, garble.text.encode()))
            plan.add_repair(line, "mojibake", "garbled", cause=garble.cause)
            continue
        if garble.cause == LOST:
            code = "lost"
        elif garble.text:
            code = "guessed"
        else:
            code = "suspected"
        content = line_at(data, garble.start)
        plan.add_report(line, "mojibake", code, content, garble.text or "", cause=garble.cause)
    _report_lost_characters_again(plan, options.earlier_reports)
    plan.add_step("mojibake", edits)


def _report_lost_characters_again(plan: Plan, earlier_reports: Sequence[Finding]) -> None:
    """Keep up each earlier report of lost characters, for as long as its line stays as it is."""
    unrepeated = {report.key: report for report in earlier_reports if report.code == "lost"}
    for report in plan.reports:
        unrepeated.pop(report.key, None)
    if not unrepeated:
        return
    for number, line in enumerate(plan.after.split(b"\n"), 1):
        if b"?" in line or "\ufffd".encode() in line:
            key = key_of("mojibake", line_at(line, 0))
            if key in unrepeated:
                plan.reports.append(unrepeated.pop(key)._replace(line=number))


def _remove_marked_lines(plan: Plan, options: RepairOptions) -> None:
    earlier_text = options.after_pending_repair or options.snapshot or b""
    pending_item = options.pending_item
    spared = list(options.spared)
    for round_number in range(_MAX_ROUNDS):
        blocks, open_fence = find_marked(_hide_spared(plan.after, spared), options.markers, pending_item)
        if glued := find_glued(blocks, earlier_text):
            plan.glued = glued.lines[0].raw
            spared.append(("marker", plan.glued))
            blocks.remove(glued)
        blocks = without_earlier_lines(blocks, plan.after, earlier_text, options.markers)
        if open_fence and round_number == 0:
            opening = plan.after[open_fence.start :].splitlines(keepends=True)[:2]
            former_key = key_of("marker", open_fence.raw)
            plan.add_report(
                open_fence.number, "marker", "open-fence", b"".join(opening), former_key=former_key
            )
        if blocks and blocks[-1].may_grow and not options.quiet:
            plan.held_back = True
            blocks.pop()
        if not blocks:
            return
        reaches_the_end = blocks[-1].lines[-1].end == len(plan.after)
        _remove_blocks(plan, blocks)
        if reaches_the_end:
            _note_pending_item(plan, blocks[-1], pending_item)
        pending_item = None  # Its offset was in the text of the first round.


def _remove_blocks(plan: Plan, blocks: list[MarkedBlock]) -> None:
    """Take these blocks out of `plan.after`, and note where their lines stood in `plan.repaired`."""
    originals = _original_lines(plan)
    for block in blocks:
        lines = [originals.get(line.start, line)._replace(raw=line.raw) for line in block.lines]
        plan.add_repair(lines[0].number, "marker", "marked", lines=len(lines), marker=block.marker)
        plan.moved += lines
    plan.add_step("marker", [Edit(block.lines[0].start, block.lines[-1].end, b"") for block in blocks])


def _original_lines(plan: Plan) -> dict[int, Line]:
    """Return the lines of `plan.repaired` by their offset in `plan.after`, if any line has moved yet."""
    if not plan.moved:
        return {}
    gone = {line.start for line in plan.moved}
    kept = [line for line in read_lines(plan.repaired) if line.start not in gone]
    return {line.start: original for line, original in zip(read_lines(plan.after), kept, strict=False)}


def _note_pending_item(plan: Plan, last: MarkedBlock, earlier: PendingItem | None) -> None:
    """Note that the block just taken from the file's end is a list item, or more of the `earlier` one."""
    first = last.lines[0]
    if earlier and first.start == earlier.offset and first.indent > earlier.indent:
        plan.pending_item = earlier._replace(offset=len(plan.after))
    elif first.syntax == "item":
        plan.pending_item = PendingItem(len(plan.after), first.indent, last.marker)


def _hide_spared(data: bytes, spared: Spared) -> bytes:
    """Return `data` with one occurrence of each spared text covered by an empty heading of the same length.

    Offsets stay valid, and a heading ends whatever block comes before it. A marked line matches
    only as a whole line, and only once: a job that writes it again is still rerouted.
    """
    if len(spared) > _FEW_SPARED_TEXTS:
        spared = _possibly_present(data, spared)
    if not spared:
        return data
    covered = bytearray(data)
    position = 0
    for kind, text in spared:
        whole_lines = kind == "marker"
        if whole_lines:
            text = text.strip(b"\r\n")
        # Texts come in file order, so searching on from the last one keeps this linear.
        at = _find(covered, text, position, whole_lines)
        if at < 0:
            at = _find(covered, text, 0, whole_lines)
        if at < 0:
            continue
        start = covered.rfind(b"\n", 0, at) + 1
        end = at + len(text)
        if not is_terminated(text):
            end = covered.find(b"\n", end) + 1 or len(covered)
        width = end - start - 1
        covered[start:end] = b"#".ljust(width)[:width] + b"\n"
        position = end
    return bytes(covered)


def _possibly_present(data: bytes, spared: Spared) -> Spared:
    """Drop the spared texts that the file plainly no longer holds. Each would cost a search of all of it."""
    lines = set(data.replace(BOM_UTF8, b"\n").splitlines())
    is_file_healthy = is_healthy(data)
    possible = []
    for kind, text in spared:
        if kind == "marker":
            own_lines = text.replace(BOM_UTF8, b"\n").strip(b"\r\n").splitlines()
            if own_lines and own_lines[0] not in lines:
                continue
        if kind == "encoding" and is_file_healthy and not is_healthy(text):
            continue
        possible.append((kind, text))
    return possible


def _find(data: bytearray, text: bytes, position: int, whole_lines: bool) -> int:
    """Return the first offset of `text` from `position` on, or -1. It may have to fill `whole_lines`."""
    at = data.find(text, position)
    while whole_lines and at >= 0:
        starts_line = at == 0 or data.endswith((b"\n", b"\r", BOM_UTF8), 0, at)
        following = bytes(data[at + len(text) : at + len(text) + 1])
        if starts_line and following in (b"", b"\r", b"\n"):
            break
        at = data.find(text, at + 1)
    return at
