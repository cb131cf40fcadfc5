"""Decide what one file's bytes should become."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from memwatchd.encoding import find_damage
from memwatchd.encoding.damage import BINARY
from memwatchd.encoding.mojibake import LOST, find_mojibake
from memwatchd.findings import Finding, key_of
from memwatchd.memory.earlier import find_glued, without_earlier
from memwatchd.memory.markers import Block, PendingItem, find_marked
from memwatchd.memory.padding import find_padding, find_terminal_codes
from memwatchd.memory.spared import hide
from memwatchd.text.display import excerpt
from memwatchd.text.edits import Edit, Step, apply, line_at, line_numbers
from memwatchd.text.markdown import Line, read_lines

# Taking a line out can turn indented code below it into prose, which a second round then sees.
_MAX_ROUNDS = 8


class RepairOptions(NamedTuple):
    """Everything besides a file's bytes that decides its plan."""

    markers: Sequence[str]
    codepages: Sequence[str]
    snapshot: bytes | None = None
    spared: Sequence[tuple[str, bytes]] = ()
    staying: bytes | None = None
    """What the last pass would have left in the file, if that pass has had to wait."""
    pending_item: PendingItem | None = None
    quiet: bool = True
    """False while the writer may still be at work: a block that is open then stays for now."""
    earlier: Sequence[Finding] = ()
    """The last pass's reports. The snapshot behind some of them is gone by now."""


class Plan:
    """The steps from `before` to `after`, and the findings behind them."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.before = self.after = data
        self.repaired = data
        """The text once it reads right, with its marked lines still in it."""
        self.steps: list[Step] = []
        self.repair_steps = 0
        """How many of them lead to `repaired`."""
        self.repairs: list[Finding] = []
        """What the steps put right, by line of the file as it was."""
        self.reports: list[Finding] = []
        """What they leave to a person, by line of the file as it was."""
        self.moved: list[Line] = []
        """The lines of `repaired` that go to the audit log."""
        self.glued: bytes | None = None
        """A person's line, to which a script has added marked text. It must be spared from now on."""
        self.held_back = False
        self.pending_item: PendingItem | None = None
        self.head = None

    def edit(self, kind: str, edits: Sequence[Edit]) -> None:
        if edits:
            self.after, step = apply(self.after, kind, edits)
            self.steps.append(step)

    def repair(self, line: int, kind: str, code: str, *, sure: bool = True, **params: str | int) -> None:
        self.repairs.append(Finding(self.name, line, kind, code, params, sure=sure))

    def report(self, line: int, kind: str, code: str, content: bytes, quote: str = "", **params: str) -> None:
        key = key_of(kind, content)
        self.reports.append(Finding(self.name, line, kind, code, params, excerpt(quote, 200), key))

    def move(self, blocks: list[Block]) -> None:
        """Take out these blocks of `after`."""
        original: dict[int, Line] = {}
        if self.moved:
            gone = {line.start for line in self.moved}
            kept = (line for line in read_lines(self.repaired) if line.start not in gone)
            original = {now.start: was for now, was in zip(read_lines(self.after), kept, strict=False)}
        for block in blocks:
            lines = [original.get(line.start, line) for line in block.lines]
            self.repair(lines[0].number, "marker", "marked", lines=len(lines), marker=block.marker)
            self.moved += [was._replace(raw=now.raw) for was, now in zip(lines, block.lines, strict=True)]
        self.edit("marker", [Edit(block.lines[0].start, block.lines[-1].end, b"") for block in blocks])

    @property
    def moved_text(self) -> list[bytes]:
        """The moved lines, without their line ends."""
        return [line.raw.rstrip(b"\r\n") for line in self.moved]

    def reports_after(self) -> list[Finding]:
        """The reports, by line of the file once the plan is carried out."""
        removed = sorted(line.number for line in self.moved if line.raw.endswith(b"\n"))
        return [
            report._replace(line=report.line - bisect_left(removed, report.line)) for report in self.reports
        ]


def make_plan(name: str, data: bytes, rules: RepairOptions) -> Plan:
    """Plan for the file that the person knows as `name`. Planning the result again changes nothing."""
    plan = Plan(name, data)
    _remove_debris(plan, "padding", find_padding(hide(plan.after, rules.spared)))
    _repair_encodings(plan, rules)
    for _ in range(_MAX_ROUNDS):  # One code can lie in the middle of another.
        if not _remove_debris(plan, "terminal", find_terminal_codes(hide(plan.after, rules.spared))):
            break
    _repair_mojibake(plan, rules)
    plan.repaired, plan.repair_steps = plan.after, len(plan.steps)
    _reroute(plan, rules)
    return plan


def _remove_debris(plan: Plan, code: str, edits: list[Edit]) -> bool:
    for line in dict.fromkeys(line_numbers(plan.after, (edit.start for edit in edits))):
        plan.repair(line, "debris", code)
    plan.edit("debris", edits)
    return bool(edits)


def _repair_encodings(plan: Plan, rules: RepairOptions) -> None:
    data = plan.after
    found = find_damage(hide(data, rules.spared), rules.codepages, rules.snapshot)
    # A UTF-16 character can hold a newline's byte, so lines are counted in the repaired text.
    edits = [
        Edit(damage.start, damage.end, damage.text.encode(), damage.encoding, damage.sure)
        for damage in found
        if damage.text is not None
    ]
    offsets, growth = [], 0
    for damage in found:
        offsets.append(damage.start + growth)
        growth += 0 if damage.text is None else len(damage.text.encode()) - (damage.end - damage.start)
    plan.edit("encoding", edits)
    for damage, line in zip(found, line_numbers(plan.after, offsets), strict=True):
        if damage.text is None:
            code = "binary" if damage.encoding == BINARY else "truncated"
            plan.report(line, "encoding", code, data[damage.start : damage.end])
        elif damage.sure:
            plan.repair(line, "encoding", "foreign", encoding=damage.encoding)
        else:
            runner_up = damage.runner_up or "ENCODING"
            plan.repair(line, "encoding", "close-call", sure=False, encoding=damage.encoding, other=runner_up)


def _repair_mojibake(plan: Plan, rules: RepairOptions) -> None:
    data, edits = plan.after, []
    found = find_mojibake(hide(data, rules.spared), rules.codepages, rules.snapshot)
    for garble, line in zip(found, line_numbers(data, (garble.start for garble in found)), strict=True):
        if garble.repair and garble.text is not None:
            edits.append(Edit(garble.start, garble.end, garble.text.encode()))
            plan.repair(line, "mojibake", "garbled", cause=garble.cause)
            continue
        code = "lost" if garble.cause == LOST else "guessed" if garble.text else "suspected"
        plan.report(
            line, "mojibake", code, line_at(data, garble.start), garble.text or "", cause=garble.cause
        )
    _repeat_losses(plan, rules)
    plan.edit("mojibake", edits)


def _repeat_losses(plan: Plan, rules: RepairOptions) -> None:
    """Report lost characters for as long as their line stays as it is."""
    earlier = {report.key: report for report in rules.earlier if report.code == "lost"}
    for key in (report.key for report in plan.reports):
        earlier.pop(key, None)
    for number, line in enumerate(plan.after.split(b"\n") if earlier else (), 1):
        suspect = b"?" in line or "\ufffd".encode() in line
        if suspect and (report := earlier.pop(key_of("mojibake", line_at(line, 0)), None)):
            plan.reports.append(report._replace(line=number))


def _reroute(plan: Plan, rules: RepairOptions) -> None:
    pending_item, spared = rules.pending_item, rules.spared
    earlier = rules.staying or rules.snapshot or b""
    for attempt in range(_MAX_ROUNDS):
        blocks, trapped = find_marked(hide(plan.after, spared), rules.markers, pending_item)
        if glued := find_glued(blocks, earlier):
            plan.glued = glued.lines[0].raw
            spared = [*spared, ("marker", plan.glued)]
            blocks.remove(glued)
        blocks = without_earlier(blocks, plan.after, earlier, rules.markers)
        if trapped and attempt == 0:
            plan.report(trapped.number, "marker", "open-fence", trapped.raw)
        if blocks and blocks[-1].open and not rules.quiet:
            plan.held_back = True
            blocks.pop()
        if not blocks:
            return
        last, first = blocks[-1], blocks[-1].lines[0]
        at_end = last.lines[-1].end == len(plan.after)
        plan.move(blocks)
        if (
            at_end
            and pending_item
            and first.start == pending_item.offset
            and first.indent > pending_item.indent
        ):
            plan.pending_item = pending_item._replace(offset=len(plan.after))
        elif at_end and first.syntax == "item":
            plan.pending_item = PendingItem(len(plan.after), first.indent, last.marker)
        pending_item = None


Rules = RepairOptions  # MOVED
