"""Give a project the files that `init` promises, without touching any that it has."""

import json
from collections.abc import Iterator
from pathlib import Path

from memwatchd.base.errors import Error, Refused
from memwatchd.base.messages import _
from memwatchd.memory.templates import FILE_NAMES, TEMPLATES
from memwatchd.project.listing import Listing
from memwatchd.project.names import PROJECT_FILE

_SETTINGS = """\
# Settings for memwatchd, which guards this project's memory files. Every key is optional.
{folder}
# Lines that carry one of these move to audit-log.md. A [tag] counts at the start of a line, or at
# the end of one that opens with a time or a log level; any other text counts anywhere.
markers = {markers}

# To overrule what `memwatchd status` lists:
# exclude = ["docs/memory/**"]
# [roles]
# handoff = ["notes/state.md"]
# archive = ["notes/old-*.md"]
"""


def write_settings(listing: Listing) -> Iterator[Path]:
    """Write the project's settings file unless it has one, and yield it if so."""
    project = listing.project
    home = listing.layout.home
    folder = ""
    if project.settings.folder is None and any(folder.path == home for folder in listing.memory_folders):
        folder = f"\n# Where new memory files go.\nfolder = {_toml(project.name(home))}\n"
    text = _SETTINGS.format(folder=folder, markers=_toml(project.settings.markers))
    yield from _create(project.root / PROJECT_FILE, text)


def has_own_memory(listing: Listing) -> bool:
    """Return whether a project has notes already, and so needs no templates."""
    is_briefed = any(file.policy.briefed and not file.is_loaded_by_client for file in listing.files.values())
    return is_briefed or bool(listing.withheld)


def write_templates(listing: Listing, language: str) -> Iterator[Path]:
    """Write the templates, and yield each, unless the project has memory of its own."""
    if has_own_memory(listing):
        return
    project = listing.project
    home = listing.layout.home
    try:
        folder = project.confine(home)
    except Refused as error:
        message = _("{name} {reason}. Choose another `folder` in {settings}.")
        raise Error(message.format(name=project.name(home), reason=error, settings=PROJECT_FILE)) from None
    folder.mkdir(parents=True, exist_ok=True)
    for name in FILE_NAMES.values():
        path = listing.layout.folders.child(folder, name) or folder / name
        yield from _create(path, TEMPLATES[language][name])


def _create(path: Path, text: str) -> Iterator[Path]:
    try:
        with open(path, "xb") as file:
            file.write(text.encode())
    except FileExistsError:
        return
    yield path


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
