"""Keep versions of each guarded file, so that its text survives a wipe or a crash.

A file can have three things stored:

- its *snapshot*: the text that its last complete pass left
- a *waiting* version: newer text whose repair has had to wait
- a *journal entry*: its text before and after a change, for as long as the change is under way

A version is stored in parts, which the versions of one file share, so a new one costs only the parts that
differ. Its row holds a *recipe*: the digests of its parts, in order.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128_digest

from memwatchd.store.database import Database, to_path, transaction

_PART_BYTES = 16 * 1024
_DIGEST_BYTES = 16
_RECIPE_COLUMNS = (
    ("snapshots", "recipe"),
    ("waiting", "text_recipe"),
    ("waiting", "staying_recipe"),
    ("journal", "before_recipe"),
    ("journal", "after_recipe"),
)
_LAST_SEEN = "SELECT coalesce(text_recipe, recipe) FROM snapshots LEFT JOIN waiting USING (path)"


class JournalEntry(NamedTuple):
    """A change that is under way, with all that is needed to finish it or take it back after a crash."""

    path: Path
    event: int | None
    """The change's id in the history. It is None when the change only tidies up after a crash."""
    sibling: Path | None
    """The second file, if the change swaps two files."""
    before: bytes
    after: bytes


def snapshot(db: Database, path: Path) -> bytes | None:
    """Return the text that the file's last complete pass left."""
    return _read_version(db, "SELECT recipe FROM snapshots", path)


def last_seen(db: Database, path: Path) -> bytes | None:
    """Return the newest text that we have seen in the file: its waiting version, or else its snapshot."""
    return _read_version(db, _LAST_SEEN, path)


def text_after_pending_repair(db: Database, path: Path) -> bytes | None:
    """Return what the repair of the waiting version would leave, if the file has such a version."""
    return _read_version(db, "SELECT staying_recipe FROM waiting", path)


def is_last_seen(db: Database, path: Path, recipe: bytes) -> bool:
    """Return whether the newest text that we have seen in the file has this recipe."""
    return _read_recipe(db, _LAST_SEEN, path) == recipe


def recipe_of(data: bytes) -> bytes:
    """Return the digests of a text's parts, which also serve to tell one version from another."""
    return b"".join(xxh3_128_digest(part) for part in _parts_of(data))


def save_snapshot(db: Database, path: Path, data: bytes) -> None:
    """Store the text that a complete pass has left. It takes the place of any waiting version."""
    with transaction(db):
        _set_snapshot(db, path, _store_parts(db, path, data))


def extend_snapshot(db: Database, path: Path, added: bytes) -> None:
    """Make the snapshot what was last seen, followed by `added`. Only its last part is read."""
    with transaction(db):
        recipe = _read_recipe(db, _LAST_SEEN, path) or b""
        last_part = _join_parts(db, path, recipe[-_DIGEST_BYTES:])
        _set_snapshot(db, path, recipe[:-_DIGEST_BYTES] + _store_parts(db, path, last_part + added))


def save_waiting(db: Database, path: Path, text: bytes, after_repair: bytes) -> None:
    """Store a version whose repair has to wait: all of its `text`, and what the repair would leave."""
    query = "SELECT text_recipe, staying_recipe FROM waiting WHERE path = ?"
    if db.execute(query, (path,)).fetchone() == (recipe_of(text), recipe_of(after_repair)):
        return
    with transaction(db):
        row = (path, _store_parts(db, path, text), _store_parts(db, path, after_repair))
        db.execute("INSERT OR IGNORE INTO snapshots (path, recipe) VALUES (?, x'')", (path,))
        db.execute("INSERT OR REPLACE INTO waiting VALUES (?, ?, ?)", row)
        _delete_unused_parts(db, path)


def drop_snapshot(db: Database, path: Path) -> None:
    """Delete the file's snapshot and its waiting version."""
    with transaction(db):
        for table in ("snapshots", "waiting"):
            db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
        _delete_unused_parts(db, path)


def move_snapshot(db: Database, path: Path, to: Path) -> None:
    """Hand the snapshot of a renamed file over to its new path. `path` must have no journal entry."""
    with transaction(db):
        drop_snapshot(db, to)
        for table in ("snapshots", "waiting", "parts"):
            db.execute(f"UPDATE OR REPLACE {table} SET path = ? WHERE path = ?", (to, path))


def write_journal(db: Database, entry: JournalEntry) -> None:
    """Note that a change is about to begin."""
    with transaction(db):
        before = _store_parts(db, entry.path, entry.before)
        after = _store_parts(db, entry.path, entry.after)
        row = (entry.path, entry.event, entry.sibling, before, after)
        db.execute("INSERT OR REPLACE INTO journal VALUES (?, ?, ?, ?, ?)", row)


def read_journal(db: Database, path: Path) -> JournalEntry | None:
    """Return the file's unfinished change, if it has one."""
    query = "SELECT event, sibling, before_recipe, after_recipe FROM journal WHERE path = ?"
    with transaction(db, writes=False):
        row = db.execute(query, (path,)).fetchone()
        if row is None:
            return None
        event, sibling, before, after = row
        return JournalEntry(
            path=path,
            event=event,
            sibling=to_path(sibling) if sibling else None,
            before=_join_parts(db, path, before),
            after=_join_parts(db, path, after),
        )


def drop_journal(db: Database, path: Path) -> None:
    """Note that the file's change is over."""
    with transaction(db):
        db.execute("DELETE FROM journal WHERE path = ?", (path,))
        _delete_unused_parts(db, path)


def all_versions(db: Database, path: Path) -> list[bytes]:
    """Return every distinct text that is stored for a file."""
    with transaction(db, writes=False):
        recipes = {recipe for _table, _column, recipe in _recipes_in_use(db, path)}
        return [_join_parts(db, path, recipe) for recipe in recipes]


def edit_all_versions(db: Database, path: Path, edit: Callable[[bytes], bytes]) -> None:
    """Replace every text that is stored for a file with what `edit` makes of it."""
    with transaction(db):
        for table, column, recipe in _recipes_in_use(db, path):
            text = _join_parts(db, path, recipe)
            edited = edit(text)
            if edited != text:
                new_recipe = _store_parts(db, path, edited)
                db.execute(f"UPDATE {table} SET {column} = ? WHERE path = ?", (new_recipe, path))
        _delete_unused_parts(db, path)


def _read_version(db: Database, select: str, path: Path) -> bytes | None:
    with transaction(db, writes=False):
        recipe = _read_recipe(db, select, path)
        if recipe is None:
            return None
        return _join_parts(db, path, recipe)


def _read_recipe(db: Database, select: str, path: Path) -> bytes | None:
    row = db.execute(f"{select} WHERE path = ?", (path,)).fetchone()
    return row[0] if row else None


def _set_snapshot(db: Database, path: Path, recipe: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO snapshots (path, recipe) VALUES (?, ?)", (path, recipe))
    db.execute("DELETE FROM waiting WHERE path = ?", (path,))
    _delete_unused_parts(db, path)


def _store_parts(db: Database, path: Path, data: bytes) -> bytes:
    """Store the parts of `data` that are new, and return its recipe.

    The same transaction must write the recipe to a row, or another process could delete the parts.
    """
    stored = _stored_digests(db, path)
    digests = []
    for part in _parts_of(data):
        digest = xxh3_128_digest(part)
        digests.append(digest)
        if digest not in stored:
            stored.add(digest)
            part_id = db.execute("INSERT INTO parts VALUES (NULL, ?, ?)", (path, digest)).lastrowid
            db.execute("INSERT INTO part_data VALUES (?, ?)", (part_id, part))
    return b"".join(digests)


def _join_parts(db: Database, path: Path, recipe: bytes) -> bytes:
    """Return the text that a recipe stands for. Call it in the transaction that read the recipe."""
    query = "SELECT data FROM parts JOIN part_data USING (id) WHERE path = ? AND digest = ?"
    return b"".join(db.execute(query, (path, digest)).fetchone()[0] for digest in _digests_in(recipe))


def _delete_unused_parts(db: Database, path: Path) -> None:
    """Delete the parts that no version needs. Call it in the transaction that changed a recipe."""
    unused = _stored_digests(db, path)
    for _table, _column, recipe in _recipes_in_use(db, path):
        unused.difference_update(_digests_in(recipe))
    db.executemany("DELETE FROM parts WHERE path = ? AND digest = ?", [(path, digest) for digest in unused])


def _recipes_in_use(db: Database, path: Path) -> list[tuple[str, str, bytes]]:
    """Return each of a file's recipes, after the table and the column that hold it."""
    recipes = []
    for table, column in _RECIPE_COLUMNS:
        recipe = _read_recipe(db, f"SELECT {column} FROM {table}", path)
        if recipe is not None:
            recipes.append((table, column, recipe))
    return recipes


def _stored_digests(db: Database, path: Path) -> set[bytes]:
    return {digest for (digest,) in db.execute("SELECT digest FROM parts WHERE path = ?", (path,))}


def _parts_of(data: bytes) -> list[memoryview]:
    view = memoryview(data)
    return [view[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)]


def _digests_in(recipe: bytes) -> list[bytes]:
    return [recipe[start : start + _DIGEST_BYTES] for start in range(0, len(recipe), _DIGEST_BYTES)]
