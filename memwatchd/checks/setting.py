"""These checks tell of a project's set-up: a setting that has no effect, and memory that is not guarded."""

import os
from collections.abc import Iterator
from difflib import get_close_matches

from memwatchd.base.errors import Refused
from memwatchd.base.findings import Finding, key_of
from memwatchd.base.messages import _
from memwatchd.checks.check import Check
from memwatchd.project.folders import Glob
from memwatchd.project.listing import Listing
from memwatchd.project.names import PROJECT_FILE
from memwatchd.project.project import Project
from memwatchd.project.roles import ROLES
from memwatchd.project.settings import KEYS

# A setting that means nothing, or names nothing. The other settings still apply.
SETTING = Check(
    "setting",
    {
        "misspelt": _("has the unknown key `{name}`, which is ignored. Did you mean `{guess}`?"),
        "unknown": _("has the unknown key `{name}`, which is ignored. The keys are {keys}"),
        "misplaced": _("has `{name}` under [roles], where it is ignored. Move it above that line"),
        "names-nothing": _('has "{value}" in `{name}`, which names nothing. Correct it or remove it'),
    },
    title=_("a setting needs a look"),
)

# Whoever has to pass something over makes one of these, with `findings.skipped`.
SKIPPED = Check(
    "skipped",
    {
        "refused": _("{reason}"),
        "failed": _("cannot be guarded for now ({reason}); no text was lost"),
        "busy": _("was not changed: {reason}"),
        "stuck": _("cannot be repaired yet: {reason}"),
        "fault": _("hit a fault; see `memwatchd log`"),
        "unreadable": _("cannot be read: {reason}"),
        "gone": _("is gone; if it has moved, run `memwatchd init` there, or else `memwatchd remove {path}`"),
        "wide-pattern": _(
            "in [roles] {reason}, so the rest were not searched; begin it with a folder's name"
        ),
        "too-many": _(
            "is not guarded, because a project can have at most {files:,} memory files; move the old ones out"
        ),
        "too-many-inside": _(
            "has subfolders that are not guarded, because a project can have at most {files:,} memory "
            "files in {folders:,} folders; move some out, or name them in `exclude`"
        ),
        "bad-settings": _("was not loaded, so nothing is guarded until it is mended: {reason}"),
        "kept-settings": _("was not loaded, so the last good settings stay in force: {reason}"),
    },
    title=_("memory is not guarded"),
    means_unguarded=True,
    command="doctor",
)


def find_in_settings(listing: Listing) -> Iterator[Finding]:
    """Yield a finding for each of a project's settings that has no effect."""
    project = listing.project
    yield from _unknown_keys(project)
    if project.main is not None:  # A worktree lacks the files that git ignores.
        return
    for name, value in _values_that_name_nothing(listing):
        if name.partition(".")[0] in project.own_keys:  # The user's own settings serve every project.
            params = {"name": name, "value": value}
            yield Finding(PROJECT_FILE, 0, "setting", "names-nothing", params, key=key_of(name, value))


def _unknown_keys(project: Project) -> Iterator[Finding]:
    for path, name in project.settings.unknown:
        code, params = _explain_unknown_key(name)
        yield Finding(project.name(path), 0, "setting", code, params, key=key_of("setting", name))


def _explain_unknown_key(name: str) -> tuple[str, dict[str, str]]:
    """Return the code and the values of the message that helps most."""
    if name.removeprefix("roles.") in KEYS:
        return "misplaced", {"name": name.removeprefix("roles.")}
    keys = [f"roles.{role}" for role in ROLES] if name.startswith("roles.") else list(KEYS)
    if guesses := get_close_matches(name.lower(), keys, n=1, cutoff=0.75):
        return "misspelt", {"name": name, "guess": guesses[0]}
    return "unknown", {"name": name, "keys": ", ".join(keys)}


def _values_that_name_nothing(listing: Listing) -> Iterator[tuple[str, str]]:
    """Yield the key and the value of each folder, file or pattern that is not there."""
    project = listing.project
    settings = project.settings
    if settings.folder and not os.path.lexists(listing.layout.home):
        yield "folder", settings.folder
    for name, path in zip(settings.files, project.extra_files, strict=True):
        if not os.path.lexists(path):
            yield "files", name
    for role, patterns in settings.roles:
        for pattern in patterns:
            if _matches_nothing(listing, pattern):
                yield f"roles.{role}", pattern
    for pattern in settings.exclude:
        if _matches_nothing(listing, pattern):
            yield "exclude", pattern


def _matches_nothing(listing: Listing, pattern: str) -> bool:
    glob = Glob(pattern)
    if any(glob.matches(file.name) for file in listing.files.values()):
        return False
    try:
        return not any(glob.expand(listing.layout.folders, listing.project.root))
    except Refused:  # The search was cut short, and it may name something further in.
        return False
