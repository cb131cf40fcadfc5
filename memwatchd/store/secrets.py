"""Learn the values of a project's secrets from its memory and its history, so that they are masked.

The history keeps each value that has been recognised, until `fix --redact` erases it. So a value stays
known when its label is gone, and a file is searched only when it has changed.
"""

import math
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memwatchd import __version__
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
from memwatchd.text.secrets import KnownSecrets, keyed_secrets, secrets_in_use, use_secrets
from memwatchd.text.secrets.known import Fingerprint, Keys, fingerprint_of
from memwatchd.text.secrets.values import is_hex, is_scrambled

_PUBLIC_KEY_HEADER = rb"(?:CERTIFICATE|PUBLIC KEY(?: BLOCK)?)-----"
_LINE_OF_A_KEY = rb"(?<![^\s>])[A-Za-z0-9+/]{64,76}+(?!\S)"
_LARGE_LOG_BYTES = 1_000_000  # A larger file that no agent is given is left to the guard's review.
_GONE = "gone"  # The stamp of a file that has been deleted.

_current_root: Path | None = None


class Sighting(NamedTuple):
    """A sighting is one line of a secret's value, with the keys of the finding that reports it."""

    value: bytes
    keys: Keys


class Learnt(NamedTuple):
    """Holds a project's known values."""

    known: KnownSecrets
    dismissed: set[bytes]
    """The values that a person has said are no secrets."""
    has_any: bool
    """Whether anything was ever recognised, even a plain word or a value that is now dismissed."""

    @property
    def digest(self) -> str:
        """A text that changes whenever the values do, for caches of masked text."""
        return key_of(*sorted(self.known.values), str(sorted(self.known.erased)))


class _Scan(NamedTuple):
    """Holds what was found in a file, and how it stood. The project's root stands for its history."""

    path: Path
    stamp: str
    found: set[Sighting]


def learn_secrets(db: Database | None, listing: Listing, max_bytes: float = math.inf) -> Learnt:
    """Search what has changed in a project's memory and history, and mask its values from now on.

    A file larger than `max_bytes` is passed over. Without a history that works, more has to be searched.
    """
    root = _root(listing.project)
    stamps: dict[bytes, str] = {}
    scans: list[_Scan] = []
    if db:
        with suppress(sqlite3.Error):
            stamps = dict(db.execute("SELECT path, stamp FROM scanned WHERE project = ?", (root,)))
            scans += _scan_history(db, root, stamps.pop(bytes(root), None))
    for file in listing.files.values():
        stamp = _stamp(file.path)
        if stamps.pop(bytes(file.path), None) == stamp and stamp:
            continue
        limit = max_bytes if file.policy.indexed else min(max_bytes, _LARGE_LOG_BYTES)
        with suppress(OSError, Error):  # The guard reports it.
            if file.path.stat().st_size <= limit:
                scans.append(_Scan(file.path, stamp, _sightings_in(read_file(file.path).data)))
    for stored, stamp in stamps.items():
        if stamp != _GONE and not os.path.lexists(stored):
            scans.append(_Scan(to_path(stored), _GONE, set()))
    return _save_and_use(db, listing.project, scans)


def learn_more_secrets(db: Database | None, listing: Listing) -> Learnt:
    """Mask another worktree's values, or the personal memory's, as well as those that are being masked.

    The worktrees of a bare repository share no history, and without a history none do.
    """
    ours = secrets_in_use()
    learnt = learn_secrets(db, listing)
    theirs = learnt.known
    both = KnownSecrets(ours.values | theirs.values, ours.unreported, ours.erased | theirs.erased)
    use_secrets(both)
    return learnt._replace(known=both)


def note_secrets(db: Database, project: Project, document: Document) -> None:
    """Learn the values in the version of a file that the guard is reviewing."""
    path = document.file.path
    query = "SELECT stamp FROM scanned WHERE project = ? AND path = ? AND stamp != ''"
    if db.execute(query, (_root(project), path)).fetchone() != (_stamp(path),):
        # It gets no stamp, since the file may have changed again since it was read.
        _save_and_use(db, project, [_Scan(path, "", _sightings_in(document.text))])


def use_stored_secrets(db: Database, project: Project) -> None:
    """Mask the values that the project is already known to have, and search nothing."""
    _save_and_use(db, project, [])


def ensure_secrets(db: Database | None, project: Project) -> None:
    """Learn a project's values, unless they are the ones that are being masked."""
    if _current_root != _root(project):
        learn_secrets(db, Listing(project))


def forget_secrets() -> None:
    """Mask no known values, until a project's are learnt again. What is stored stays."""
    global _current_root
    _current_root = None
    use_secrets(KnownSecrets())


def dismissed_here(db: Database, project: Project) -> set[str]:
    """Return the keys of the findings that are dismissed on this machine."""
    return {key for (key,) in db.execute("SELECT key FROM dismissed WHERE project = ?", (_root(project),))}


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
        for (start, end, _what), keys in keyed_secrets(reading):
            found |= {Sighting(line.strip(b"> \t"), keys) for line in reading[start:end].splitlines()}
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
    """Return a text that changes with a file, and with each release. It is empty if the file is too new."""
    seen = stable_signature(signature(path))
    return f"{__version__} {seen}" if seen else ""


def _scan_history(db: Database, root: Path, stamp: str | None) -> Iterator[_Scan]:
    """Search the edits after the event in `stamp` and, the first time, all that an older release stored."""
    (newest,) = db.execute("SELECT coalesce(max(id), 0) FROM events WHERE project = ?", (root,)).fetchone()
    if stamp == str(newest):
        return
    found: set[Sighting] = set()
    # A rerouted line is in the audit log too, and there can be very many.
    query = """SELECT path, at, old, new, above, below FROM traces JOIN events ON id = event
        WHERE project = ? AND id > ? AND keep != 'routine'"""
    for path, *fields in db.execute(query, (root, int(stamp or 0))):
        trace = Trace(*fields)
        if stamp is None and b"|" in trace.old:
            trace = _under_its_header(trace, texts.snapshot(db, to_path(path)) or b"")
        # A value that is only in the context may have been cut short there.
        edited = trace.old + trace.new
        found |= {sighting for sighting in _sightings_around(trace) if sighting.value in edited}
    if stamp is None:
        for (stored,) in db.execute("SELECT path FROM snapshots").fetchall():
            if to_path(stored).is_relative_to(root):
                found = found.union(*map(_sightings_in, texts.all_versions(db, to_path(stored))))
    yield _Scan(root, str(newest), found)


def _under_its_header(trace: Trace, text: bytes) -> Trace:
    """Widen the context of a removed row to its whole table, if `text` still has the rows above it."""
    above, found, _below = text.partition(trace.left or b"\0")
    if not found:
        return trace
    return trace._replace(left=above.rpartition(b"\n\n")[2] + found)


def _save_and_use(db: Database | None, project: Project, scans: list[_Scan]) -> Learnt:
    """Store what the scans found, and mask that and all that was stored before."""
    global _current_root
    root = _root(project)
    keys: set[str] = set()
    places: dict[Sighting, Path | None] = {}
    erased: set[Fingerprint] = set()
    if db:
        with suppress(sqlite3.Error):
            keys = dismissed_here(db, project)
            places = _stored_places(db, root)
            erased = set(db.execute("SELECT length, digest FROM erased WHERE project = ?", (root,)))
    scanned = {scan.path for scan in scans}
    updated = {sighting: None if path in scanned else path for sighting, path in places.items()}
    for scan in scans:
        for sighting in scan.found:
            updated[sighting] = updated.get(sighting) if scan.path == root else scan.path
    moved = updated.items() - places.items()
    if db and (moved or any(scan.stamp for scan in scans)):
        with suppress(sqlite3.Error):  # They are searched again next time.
            _save(db, root, scans, moved)
    in_files = frozenset(sighting for sighting, path in updated.items() if path)
    standing = _undismissed(project, updated, keys)
    learnt = _sort_values(frozenset(updated), in_files, standing, frozenset(erased))
    use_secrets(learnt.known)
    _current_root = root
    return learnt


def _undismissed(
    project: Project, places: dict[Sighting, Path | None], keys: set[str]
) -> frozenset[Sighting]:
    """Return the sightings that neither these keys nor the settings for their file dismiss."""
    keys_by_path = {
        path: keys.union(project.governing(path or project.root).settings.dismissed)
        for path in set(places.values())
    }
    return frozenset(each for each, path in places.items() if keys_by_path[path].isdisjoint(each.keys))


@lru_cache(maxsize=1)  # The guard asks before each file.
def _sort_values(
    sightings: frozenset[Sighting],
    in_files: frozenset[Sighting],
    standing: frozenset[Sighting],
    erased: frozenset[Fingerprint],
) -> Learnt:
    """Sort the values into known and dismissed. One that is still reported on another line stays known."""
    reported = {sighting.value for sighting in standing & in_files}
    harmless = {sighting.value for sighting in sightings - standing} - reported
    known = {value: keys for value, keys in sorted(standing) if value not in harmless}
    unreported = {value: keys for value, keys in known.items() if value not in reported}
    secrets = KnownSecrets(known, unreported, erased - set(map(fingerprint_of, harmless)))
    return Learnt(secrets, harmless, has_any=bool(sightings or erased))


def _stored_places(db: Database, root: Path) -> dict[Sighting, Path | None]:
    """Return each stored sighting with the file that holds it, or None if it is there no longer."""
    rows = db.execute("SELECT value, key, path FROM secrets WHERE project = ?", (root,))
    return {Sighting(value, tuple(key.split())): to_path(path) if path else None for value, key, path in rows}


def _save(
    db: Database, root: Path, scans: list[_Scan], places: Iterable[tuple[Sighting, Path | None]]
) -> None:
    with transaction(db):
        rows = [(root, value, " ".join(keys), path) for (value, keys), path in places]
        db.executemany("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?, ?)", rows)
        stamps = [(root, scan.path, scan.stamp) for scan in scans]
        db.executemany("INSERT OR REPLACE INTO scanned VALUES (?, ?, ?)", stamps)


def _likeliest_reading(text: bytes) -> bytes:
    """Return the text with every possible repair made, sure or not."""
    for find in (find_damage, find_mojibake):
        edits = [Edit(found.start, found.end, found.text.encode()) for found in find(text) if found.text]
        text, _step = apply(text, "reading", edits)
    return text
