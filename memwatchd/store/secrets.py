"""Learn the values of a project's secrets from its memory and its history, so that they are masked.

The history keeps each value that has been recognised, until `fix --redact` erases it. So a value stays
known when its label is gone, and a file is searched only when it has changed.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.errors import Error
from memwatchd.base.findings import key_of
from memwatchd.memory.document import Document
from memwatchd.project.folders import signature, stable_signature
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project
from memwatchd.store import texts
from memwatchd.store.database import Database, to_path, transaction
from memwatchd.store.rewrite import read_file
from memwatchd.text.edits import Edit, Trace, apply
from memwatchd.text.encoding import find_damage, find_mojibake
from memwatchd.text.secrets import KnownSecrets, keyed_secrets, use_secrets
from memwatchd.text.secrets.values import is_hex, is_scrambled

_PUBLIC_KEY_HEADER = rb"(?:CERTIFICATE|PUBLIC KEY(?: BLOCK)?)-----"
_LINE_OF_A_KEY = rb"(?<![^\s>])[A-Za-z0-9+/]{64,76}+(?!\S)"
_LARGE_LOG_BYTES = 1_000_000  # A larger file that no agent is given is left to the guard's review.

_current_root: Path | None = None


class Sighting(NamedTuple):
    """A sighting is one line of a secret's value, with the key of the finding that reports it."""

    value: bytes
    key: str


class Learnt(NamedTuple):
    """Holds a project's known values."""

    known: KnownSecrets
    dismissed: set[bytes]
    """The values that a person has said are no secrets."""

    @property
    def digest(self) -> str:
        """A text that changes whenever the values do, for caches of masked text."""
        return key_of(*sorted(self.known.values))


class _Scan(NamedTuple):
    """Holds what was found in a file, and how it stood. The project's root stands for its history."""

    path: Path
    stamp: str
    found: set[Sighting]


def learn_secrets(db: Database | None, listing: Listing) -> Learnt:
    """Search what has changed in a project's memory and history, and mask its values from now on.

    A history that is missing, busy or damaged only means that more is searched.
    """
    project = listing.project
    stamps: dict[bytes, str] = {}
    scans: list[_Scan] = []
    if db:
        with suppress(sqlite3.Error):
            stamps = dict(db.execute("SELECT path, stamp FROM scanned WHERE project = ?", (_root(project),)))
            scans += _scan_history(db, _root(project), stamps.get(bytes(_root(project))))
    for file in listing.files.values():
        stamp = _stamp(file.path)
        if stamp and stamp == stamps.get(bytes(file.path)):
            continue
        with suppress(OSError, Error):  # The guard reports it.
            if file.policy.indexed or file.path.stat().st_size <= _LARGE_LOG_BYTES:
                scans.append(_Scan(file.path, stamp, _sightings_in(read_file(file.path).data)))
    return _save_and_use(db, project, scans)


def note_secrets(db: Database, project: Project, document: Document) -> None:
    """Learn the values in the version of a file that the guard is reviewing."""
    path = document.file.path
    query = "SELECT stamp FROM scanned WHERE project = ? AND path = ? AND stamp != ''"
    if db.execute(query, (_root(project), path)).fetchone() == (_stamp(path),):
        return
    if found := _sightings_in(document.text):
        # With no stamp, since the file may have changed again since it was read.
        _save_and_use(db, project, [_Scan(path, "", found)])


def use_stored_secrets(db: Database, project: Project) -> None:
    """Mask the values that the project is already known to have, and search nothing."""
    _save_and_use(db, project, [])


def ensure_secrets(db: Database | None, project: Project) -> None:
    """Learn a project's values, unless they are the ones that are being masked."""
    if _current_root != _root(project):
        learn_secrets(db, Listing(project))


def dismissed(db: Database, project: Project) -> set[str]:
    """Return the keys of the findings that are dismissed on this machine, or in the project's settings."""
    rows = db.execute("SELECT key FROM dismissed WHERE project = ?", (_root(project),))
    return {key for (key,) in rows} | set(project.settings.dismissed)


def values_in(text: bytes) -> set[bytes]:
    """Return the values that a text gives away, a line at a time."""
    return {sighting.value for sighting in _sightings_in(text)}


def values_around(trace: Trace) -> set[bytes]:
    """Return what must not be shown of an edit: its secrets, and lines that have a private key's form.

    An older release may have recorded such a line before any value was kept.
    """
    values = {sighting.value for sighting in _sightings_around(trace)}
    text = b"\n".join(_sides(trace)).replace(b"\0", b"")
    if not re.search(_PUBLIC_KEY_HEADER, text):
        lines = re.findall(_LINE_OF_A_KEY, text)
        values.update(line for line in lines if not is_hex(line) and is_scrambled(line, 20))
    return values


def _sightings_in(text: bytes) -> set[Sighting]:
    """Return the secrets in a text. It is also searched repaired, as a label may be garbled."""
    found = set()
    for reading in {text, text.replace(b"\0", b""), _likeliest_reading(text)}:
        for (start, end, _what), key in keyed_secrets(reading):
            found |= {Sighting(line.strip(b"> \t"), key) for line in reading[start:end].splitlines()}
    return found


def _sightings_around(trace: Trace) -> set[Sighting]:
    before, after = _sides(trace)
    return _sightings_in(before) | _sightings_in(after)


def _sides(trace: Trace) -> tuple[bytes, bytes]:
    """Return an edit's old and new text, each in its context, since a label may stand there."""
    return trace.left + trace.old + trace.right, trace.left + trace.new + trace.right


def _root(project: Project) -> Path:
    return project.main_or_self.root


def _stamp(path: Path) -> str:
    """Return a text that changes with a file. It is empty if the file is too new to tell."""
    return str(stable_signature(signature(path)) or "")


def _scan_history(db: Database, root: Path, stamp: str | None) -> Iterator[_Scan]:
    """Search the edits after the event in `stamp` and, the first time, the stored versions of files."""
    (newest,) = db.execute("SELECT coalesce(max(id), 0) FROM events WHERE project = ?", (root,)).fetchone()
    if stamp == str(newest):
        return
    found: set[Sighting] = set()
    # A rerouted line is in the audit log too, and there can be very many.
    query = """SELECT at, old, new, above, below FROM traces JOIN events ON id = event
        WHERE project = ? AND id > ? AND keep != 'routine'"""
    for fields in db.execute(query, (root, int(stamp or 0))):
        found |= _sightings_around(Trace(*fields))
    if stamp is None:
        for (stored,) in db.execute("SELECT path FROM snapshots").fetchall():
            if to_path(stored).is_relative_to(root):
                found = found.union(*map(_sightings_in, texts.all_versions(db, to_path(stored))))
    yield _Scan(root, str(newest), found)


def _save_and_use(db: Database | None, project: Project, scans: list[_Scan]) -> Learnt:
    """Store what the scans found, and mask that and all that was stored before."""
    global _current_root
    root = _root(project)
    keys = set(project.settings.dismissed)
    places: dict[Sighting, Path | None] = {}
    if db:
        with suppress(sqlite3.Error):
            keys = dismissed(db, project)
            places = _stored_places(db, root)
    scanned = {scan.path for scan in scans}
    updated = {sighting: None if path in scanned else path for sighting, path in places.items()}
    for scan in scans:
        for sighting in scan.found:
            updated[sighting] = updated.get(sighting) if scan.path == root else scan.path
    if db and scans:
        with suppress(sqlite3.Error):  # They are searched again next time.
            _save(db, root, scans, updated.items() - places.items())

    # A dismissal covers its own line. The same value on a line that is still reported stays a secret.
    reported = {value for (value, key), path in updated.items() if path and key not in keys}
    harmless = {value for value, key in updated if key in keys} - reported
    known = KnownSecrets({value for value, _key in updated} - harmless)
    use_secrets(known)
    _current_root = root
    return Learnt(known, harmless)


def _stored_places(db: Database, root: Path) -> dict[Sighting, Path | None]:
    """Return each stored sighting with the file that holds it, or None if it is there no longer."""
    rows = db.execute("SELECT value, key, path FROM secrets WHERE project = ?", (root,))
    return {Sighting(value, key): to_path(path) if path else None for value, key, path in rows}


def _save(
    db: Database, root: Path, scans: list[_Scan], places: Iterable[tuple[Sighting, Path | None]]
) -> None:
    with transaction(db):
        rows = [(root, value, key, path) for (value, key), path in places]
        db.executemany("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?, ?)", rows)
        stamps = [(root, scan.path, scan.stamp) for scan in scans]
        db.executemany("INSERT OR REPLACE INTO scanned VALUES (?, ?, ?)", stamps)


def _likeliest_reading(text: bytes) -> bytes:
    """Return the text with every possible repair made, sure or not."""
    for find in (find_damage, find_mojibake):
        edits = [Edit(found.start, found.end, found.text.encode()) for found in find(text) if found.text]
        text, _step = apply(text, "reading", edits)
    return text
