"""What a memory file is for, and what may be done with it. Other code asks this table."""

from typing import NamedTuple


class Policy(NamedTuple):
    """What follows from a file's role."""

    # Who reads it.
    read_by_agents: bool = True
    """An agent takes it for current, so it is checked for whatever could mislead one."""
    briefed: bool = True
    recalled: bool = True
    indexed: bool = True
    """It is in the search index, if only to show where a note contradicts it."""
    gated: bool = False
    """The agent must read one such file before it edits."""

    # What it holds.
    holds_state: bool = False
    """It says where the work stands, and is rewritten whole as a matter of course."""
    holds_lessons: bool = False
    """Each of its sections is one entry."""
    holds_days: bool = False
    """It is a dated record: true of its day, whatever has happened since."""
    holds_instructions: bool = False
    """The client loads it by itself, and a team shares it."""
    holds_script_output: bool = False
    is_journal: bool = False
    """New entries are added to it, so the newest matter most. Elsewhere the top does."""
    entry_kind: str = "other"
    """The kind of an entry that has no tag."""

    # What we do to it.
    moves_marked_lines: bool = True
    reports_wipes: bool = True
    reports_size: bool = False
    merged: bool = True
    """Our merge driver is registered for it."""
    changed_unasked: bool = True
    """It is repaired without a command, and `remember` may choose it."""

    @property
    def is_record(self) -> bool:
        """Whether the file is there to tell how the work goes, as a handoff or a diary is."""
        return self.holds_state or self.holds_days


_UNREAD = Policy(read_by_agents=False, briefed=False, recalled=False, indexed=False)

# In the order of the briefing.
ROLES = {
    "handoff": Policy(gated=True, holds_state=True, reports_wipes=False, reports_size=True),
    "lessons": Policy(gated=True, holds_lessons=True, is_journal=True, entry_kind="mistake"),
    "facts": Policy(gated=True, reports_size=True),
    "notes": Policy(is_journal=True),
    "diary": Policy(gated=True, holds_days=True, is_journal=True, entry_kind="diary"),
    "topic": Policy(),
    "instructions": Policy(
        briefed=False, recalled=False, holds_instructions=True, moves_marked_lines=False, merged=False
    ),
    "archive": _UNREAD,
    "log": _UNREAD._replace(holds_script_output=True, moves_marked_lines=False, reports_wipes=False),
}

# A file that we only guess to be memory may be a team's manual or a person's own list.
GUESSED_ROLES = {
    role: policy._replace(
        gated=False, moves_marked_lines=False, reports_size=False, merged=False, changed_unasked=False
    )
    for role, policy in ROLES.items()
}

# How a file stands among those of its role: it is the one meant, it supports that one, or it is one
# of many, such as a day's note.
MAIN, SECONDARY, SERIES = range(3)
