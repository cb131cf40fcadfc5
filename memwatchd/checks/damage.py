"""These checks tell of damaged and lost text. The guard finds it in its pass, so they only hold words."""

from memwatchd.base.messages import _
from memwatchd.checks.check import Check

# Bytes that are not UTF-8.
ENCODING = Check(
    "encoding",
    {
        "foreign": _("text in {encoding}, not UTF-8"),
        "close-call": _(
            "text that is probably {encoding}, but it is a close call; if it reads wrong, run: memwatchd "
            "fix --as {other} {path}"
        ),
        "reread": _("text in {encoding}, as asked"),
        "binary": _("binary data, not text; it was left alone, so delete it or move it to a file of its own"),
        "truncated": _(
            "UTF-8 that has lost bytes; it was left alone, so retype it or restore it from git or a backup"
        ),
    },
    is_repaired_unasked=True,
)

# Valid UTF-8 that is garbled. Only what is certain is repaired.
MOJIBAKE = Check(
    "mojibake",
    {
        "garbled": _("garbled text ({cause})"),
        "suspected": _("looks garbled ({cause}), and was left for you to correct"),
        "guessed": _("looks garbled ({cause}), and was left for you to correct; it may have read"),
        "lost": _("looks garbled ({cause}), and was left for you to correct; it used to read"),
    },
    is_repaired_unasked=True,
)

# Lines that a script has marked as its own. They are moved to the audit log.
MARKER = Check(
    "marker",
    {
        "marked": _("{lines} of automation, marked {marker}"),
        "open-fence": _("a code fence that never closes hides the marked lines after it; close the fence"),
    },
    is_repaired_unasked=True,
)

# A file that has vanished, or has lost most of its text.
WIPED = Check(
    "wiped",
    {
        "deleted": _(
            "was deleted; see that text with `memwatchd history {event}`, or bring it back with `memwatchd "
            "undo {event}`"
        ),
        "emptied": _(
            "lost most of its text; see that text with `memwatchd history {event}`, or bring it back with "
            "`memwatchd undo {event}`"
        ),
        "collision": _(
            "was saved by another program during a repair, and one version lost; see that text with "
            "`memwatchd history {event}`, or bring it back with `memwatchd undo {event}`"
        ),
        "just-deleted": _(
            "was deleted; run `memwatchd fix`, which keeps the old text and says how to bring it back"
        ),
        "just-emptied": _(
            "lost most of its text; run `memwatchd fix`, which keeps the old text and says how to "
            "bring it back"
        ),
    },
    title=_("memory was lost, but can be restored"),
    is_urgent=True,
    reports_loss=True,
)

# An entry that was meant to last, and has vanished.
DROPPED = Check(
    "dropped",
    {
        "entries": _("has lost {lines} meant to last; if that is wrong, run `memwatchd undo {event}`"),
        "rule": _("has lost a rule, which no longer holds; if that is wrong, run `memwatchd undo {event}`"),
        "worktree": _(
            "lacks {lines} that went with a removed worktree; to bring the text here, run `memwatchd undo "
            "{event}`"
        ),
        "lifted": _(
            "has lost a rule, which the agent lifted; if that is wrong, run `memwatchd undo {event}`"
        ),
    },
    title=_("an entry was dropped, but can be restored"),
    is_urgent=True,
    reports_loss=True,
)
