"""Tell from a claim's words and titles how soon it expires: work in hand does, and a rule does not."""

import re
from typing import NamedTuple

from memwatchd.checks.stale.git_claims import MENTIONS_GIT_STATE
from memwatchd.memory.entries import Entry
from memwatchd.notes.briefing.cues import cues_in_text, cues_in_title

_GIT_STATE = re.compile(
    rf"{MENTIONS_GIT_STATE}"
    r"|\b(?:pr|pull request) #?\d+\W+(?:is )?(?:open|draft|await|pending|in review)|\bopen pr\b"
    r"|\bcommits? ahead\b|\b(?:current|on|working) branch\b|\bworking tree\b"
    r"|当前分支|分支为|工作区|工作树"
)
_UNFINISHED = re.compile(
    r"\b(?:not|no|n't)\b[^.;\n]{0,40}\byet\b|\bnot (?:built|implemented|started|done|deployed|wired|tested)\b"
    r"|\b(?:planned|needed|needs|missing|placeholder|stub|for now|temporary|temporarily|tbd|broken)\b"
    r"|\b(?:when ready|coming soon|under way|underway|will be)\b|\bnext(?:[:)]|\*\*| is\b| up\b)"
    r"|缺失|缺少|暂时|暂未|暂不|临时|还没|还未|未实现|未开始|计划|待[^\W\d]"
)
_PRESENT = re.compile(r"\b(?:current|active|latest)\b")
_TICKED_CELL = re.compile(r"\| *+(?:✅|✓|✔)")
_CHECKLIST = re.compile(r"(?i)checklist|检查清单|自检")
_RULE_CUES = ("ban", "order", "prohibition", "obligation", "person")


class Wording(NamedTuple):
    """Says what sort of thing a claim asserts."""

    doubt: float
    """About 1 for a plain statement, and up to 10 for one that is bound to expire."""
    is_open: bool
    """It names work that is still to be done."""
    is_current: bool
    """It speaks of the present, or stands under a title such as "Current state"."""
    is_about_git: bool
    is_finished: bool


def read_wording(entry: Entry) -> Wording:
    """Weigh the words of an entry, and those of its two nearest titles."""
    text = entry.text
    lowered = text.lower()
    cues = cues_in_text(text)
    names = [section.name for section in entry.sections if section.level != 1 or len(entry.sections) == 1]
    titles = [_cues_of_title(name) for name in names[-2:]]
    nearest = titles[-1] if titles else frozenset()
    near = frozenset().union(*titles)
    is_finished = _is_finished(text, cues, near)
    is_rule = "rules" in nearest or entry.file.policy.holds_lessons or "ban" in cues
    is_about_git = not is_rule and any(_GIT_STATE.search(each.lower()) for each in (text, *names[-1:]))
    unfinished = max(
        2.5 * ("open" in cues),
        _weight_of("open", nearest, near),
        1.5 * bool(_UNFINISHED.search(lowered)),
    )
    says_now = "ages" in cues or _PRESENT.search(lowered) is not None

    doubt = 1.0
    doubt += 5 * is_about_git
    doubt += 0.7 * _weight_of("current", nearest, near)
    doubt += unfinished
    doubt += 1.2 * says_now
    if is_rule:  # Rules mostly stay true.
        doubt *= 0.4
    elif any(cue in cues for cue in _RULE_CUES):
        doubt *= 0.7
    is_open = unfinished > 0 and not is_finished and not is_rule
    return Wording(doubt, is_open, "current" in nearest or says_now, is_about_git, is_finished)


def _cues_of_title(name: str) -> frozenset[str]:
    """Return a title's cues. "Active decisions" and "Current rules" are not about the state of the work."""
    cues = cues_in_title(name)
    if _CHECKLIST.search(name):  # Its boxes are ticked afresh each time.
        cues |= {"rules"}
    return cues - {"current"} if cues & {"decisions", "rules"} else cues


def _weight_of(cue: str, nearest: frozenset[str], near: frozenset[str]) -> float:
    if cue in nearest:
        return 2.5
    return 1.2 if cue in near else 0


def _is_finished(text: str, cues: list[str], titles: frozenset[str]) -> bool:
    """Return whether an entry only records what was done, which stays true."""
    if "open" in cues:
        return False
    if "ticked" in cues or _TICKED_CELL.search(text):
        return True
    return "finished" in titles and not titles & {"open", "current"}
