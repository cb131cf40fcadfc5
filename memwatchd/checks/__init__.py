"""Each kind of finding has one check, and the rest of the program asks this module about it.

To add a kind, write a module that makes a `Check`, and add that to `CHECKS`.
"""

from collections.abc import Iterable, Iterator

from memwatchd.base.errors import Refused
from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _, labelled
from memwatchd.checks.check import AddMarker as AddMarker
from memwatchd.checks.check import Check as Check
from memwatchd.checks.check import EditText as EditText
from memwatchd.checks.check import MoveToArchive as MoveToArchive
from memwatchd.checks.check import RemedyAction
from memwatchd.checks.check import UndoEvent as UndoEvent
from memwatchd.checks.conflict import CONFLICT
from memwatchd.checks.damage import DROPPED, ENCODING, MARKER, MOJIBAKE, WIPED
from memwatchd.checks.debris import DEBRIS
from memwatchd.checks.duplicate import DUPLICATE
from memwatchd.checks.noise import NOISE
from memwatchd.checks.rules import RULE
from memwatchd.checks.setting import SETTING, SKIPPED
from memwatchd.checks.stale import STALE
from memwatchd.checks.unloaded import UNLOADED
from memwatchd.checks.unsafe_text import HIDDEN, SECRET
from memwatchd.checks.upkeep import HANDOFF, LESSON, SIZE
from memwatchd.memory.document import Document
from memwatchd.project.names import is_audit_log
from memwatchd.project.project import Project
from memwatchd.text.edits import Edit
from memwatchd.text.formatting import plural, quoted
from memwatchd.text.markdown import Line

_LINES_LISTED = 8

# They search and filter a file in this order.
CHECKS = {
    check.kind: check
    for check in (
        ENCODING,
        MOJIBAKE,
        MARKER,
        WIPED,
        DROPPED,
        SECRET,
        HIDDEN,
        CONFLICT,
        DEBRIS,
        DUPLICATE,
        NOISE,
        SIZE,
        UNLOADED,
        LESSON,
        STALE,
        HANDOFF,
        RULE,
        SETTING,
        SKIPPED,
    )
}


def check_of(finding: Finding) -> Check:
    """Return the check that a finding belongs to."""
    return CHECKS[finding.kind]


def review(document: Document, project: Project | None = None) -> Iterator[Finding]:
    """Yield what a person should look at in a file that has changed. With no project, it stands alone."""
    for check in CHECKS.values():
        if not check.applies_to(document.file.policy):
            continue
        if check.find:
            yield from check.find(document)
        if check.find_in_project:
            yield from check.find_in_project(document, project)


def lines_for_agent(document: Document, *, briefing: bool = True) -> list[Line]:
    """Return the lines that the agent is given: `document.lines` itself, if no check changes any."""
    lines = document.lines
    for check in CHECKS.values():
        if not check.applies_to(document.file.policy):
            continue
        if check.for_agent:
            lines = check.for_agent(document, lines)
        if briefing and check.for_briefing:
            lines = check.for_briefing(document, lines)
    return lines


def caution_for(finding: Finding) -> str | None:
    """Return what the briefing says of an open finding, if the agent should know of it."""
    if is_audit_log(finding.path.rpartition("/")[2]):
        return None
    check = check_of(finding)
    if check.reports_loss or finding.event is not None:
        return f"{finding.path} has lately lost text. Tell the person, who can have it restored."
    if caution := check.cautions.get(finding.code):
        return caution.format(path=finding.path)
    return None


def as_chores(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings, with the open ones that have one cause in one file folded into a chore.

    A chore's id stands for all its members, so it never comes to cover one that the person has not seen.
    """
    groups: dict[object, list[Finding]] = {}
    for place, finding in enumerate(findings):
        cause = None if finding.fixed else check_of(finding).cause(finding)
        subject = (finding.path, finding.kind, cause, finding.remedy is None) if cause else place
        groups.setdefault(subject, []).append(finding)
    chores = []
    for group in groups.values():
        keys = sorted({finding.key for finding in group})
        if len(keys) > 1:
            chores.append(group[0]._replace(key=key_of("chore", *keys), members=tuple(group)))
        else:
            chores += group
    return chores


def remedy_of(finding: Finding) -> RemedyAction | None:
    """Return what `fix --accept` does about a finding, or None if no remedy is certain."""
    if finding.remedy is None:
        return None
    if finding.event is not None:
        return UndoEvent(finding.event)
    return check_of(finding).remedy(finding)


def remedy_edits(document: Document, finding: Finding) -> list[Edit]:
    """Return the edits of `document.text` that mend a finding. Raises `Refused` if its text has changed."""
    edits = check_of(finding).mend(document, finding)
    if not edits:
        raise Refused(_("line {line} has changed since it was checked", line=finding.line))
    return edits


def mending_command(finding: Finding) -> tuple[str, ...]:
    """Return the command to offer for a finding: its words after `memwatchd`, and then any arguments."""
    check = check_of(finding)
    if check.command:
        return (check.command,)
    if "left_because" in finding.params:
        return ("fix",)
    if finding.remedy is not None or check.reports_loss:
        return "fix --accept", finding.key
    return ("review",) if finding.key else ("fix",)


def as_repaired(finding: Finding, log_name: str | None) -> Finding:
    """Return a planned repair as done. `log_name` is the audit log that took any marked lines."""
    repaired = finding._replace(fixed=True)
    if log_name and check_of(finding) is MARKER:
        return repaired.with_params(log=log_name)
    return repaired


def as_left_for_fix(finding: Finding, key: str, reason: str) -> Finding:
    """Return a planned repair as an open finding, which says why only `fix` will make it."""
    return finding._replace(key=key).with_params(left_because=reason)


def describe_finding(finding: Finding, *, quoting: bool = True) -> str:
    """Put a finding into words that can follow its place. Without `quoting` they hold no memory text."""
    check = check_of(finding)
    params = finding.params
    # The first format of the history kept a finding's words, and not its code.
    template = "{message}" if finding.code == "recorded" else check.messages[finding.code]
    lines = plural(int(params.get("lines", 0)), "line")
    text = template.format(**{**params, "lines": lines, "path": quoted(finding.path)})
    if "log" in params:
        text = _("moved to {log}: {finding}", log=params["log"], finding=text)
    elif finding.fixed and check.is_repaired_unasked:
        text = _("repaired {finding}", finding=text)
    if reason := params.get("left_because"):
        text = _(
            "{finding}; left alone because {reason}, so run `memwatchd fix`", finding=text, reason=reason
        )
    if "more" in params:
        text = _("(and {count} more) {finding}", count=params["more"], finding=text)
    if quoting and finding.quote:
        text = labelled(text, finding.quote)
    if others := finding.members[1:]:
        places = list(dict.fromkeys(str(other.line) for other in others))
        numbers = ", ".join(places[:_LINES_LISTED])
        if len(places) > _LINES_LISTED:
            numbers += ", ..."
        chore = _("{finding}; and {count:,} more with the same cause, at line {numbers}")
        text = chore.format(finding=text, count=len(others), numbers=numbers)
    return text


def describe_at_place(finding: Finding) -> str:
    """Put a finding into words, after its file and line."""
    return f"{finding.place} " + describe_finding(finding)


def describe_at_line(finding: Finding) -> str:
    """Put a finding into words after its line only, for the history, which names the file itself."""
    return _("line {line}: {finding}", line=finding.line, finding=describe_finding(finding))


def extra_fields(finding: Finding) -> dict[str, str | int]:
    """Return the fields of the JSON output that only some kinds of finding have."""
    return {name: finding.params[name] for name in check_of(finding).json_params if name in finding.params}
