"""Keep one project's search index in step with its files.

The index can be deleted at any time, and a damaged one is rebuilt. A file that has changed is parsed
whole, but only the entries that differ are written, and only new text has to be embedded. Keywords
are stored as *terms*, which SQLite's full-text search can match in any script.
"""

import os
import re
import sqlite3
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.findings import key_of
from memwatchd.checks import lines_for_agent
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry
from memwatchd.memory.retired import retired_lines
from memwatchd.memory.tags import IMPORTANCES
from memwatchd.project.folders import signature
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.database import Database, schema_lock, to_path, transaction
from memwatchd.store.erasing import drop_old_pages
from memwatchd.store.files import read
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.dates import find_date, find_time

INSTRUCTIONS = "instructions"
"""The kind of CLAUDE.md's lines. They are compared with new entries, but not recalled."""

_VERSION = 5  # Covers the schema, the entries, the terms and the model. Any other is rebuilt.
_SCHEMA = f"""
    PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS entries (
        row INTEGER PRIMARY KEY, path BLOB, line INTEGER, section INTEGER,
        id TEXT, kind TEXT, importance INTEGER, date TEXT, unspaced INTEGER, asks INTEGER,
        meaning TEXT, heading TEXT, title TEXT, text TEXT
    );
    CREATE INDEX IF NOT EXISTS entries_in_order ON entries (path, line);
    CREATE INDEX IF NOT EXISTS entries_by_meaning ON entries (meaning);
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(text, tokenize = 'porter unicode61');
    CREATE TABLE IF NOT EXISTS vectors (meaning TEXT PRIMARY KEY, vector BLOB NOT NULL);
    -- The rows that have changed, so that a `Table` can follow.
    CREATE TABLE IF NOT EXISTS changes (id INTEGER PRIMARY KEY, row INTEGER);
    CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON entries BEGIN
        INSERT INTO changes VALUES (NULL, new.row);
    END;
    CREATE TRIGGER IF NOT EXISTS moved AFTER UPDATE ON entries BEGIN
        INSERT INTO changes VALUES (NULL, new.row);
    END;
    CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON entries BEGIN
        INSERT INTO changes VALUES (NULL, old.row);
    END;
    CREATE TRIGGER IF NOT EXISTS embedded AFTER INSERT ON vectors BEGIN
        INSERT INTO changes SELECT NULL, row FROM entries WHERE meaning = new.meaning;
    END;
    CREATE TRIGGER IF NOT EXISTS trimmed AFTER INSERT ON changes WHEN new.id % 1024 = 0 BEGIN
        DELETE FROM changes WHERE id < new.id - 4096;
    END;
    PRAGMA user_version = {_VERSION}; COMMIT
"""
_CONTENT = "id, kind, importance, date, unspaced, asks, meaning, heading, title, text"
_MAX_HEADING_CHARACTERS = 300
# A line that only opens or closes a part of its file, such as `</tasks>` or `<task type="auto">`.
_BARE_TAG = r'</?[A-Za-z][\w-]*+(?: [\w-]++="[\w,.-]{0,24}+"|(?!))*+>'
# A second write this soon after the first can leave the same size and timestamp.
_RACY_SECONDS = 0.05
_READ_AGAIN = ""  # A stamp that matches no file.
_PASSING_ERRORS = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
)

# These scripts put no spaces between words, so each character and each pair of them is a term.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_RUNS = rf"([{_UNSPACED}]++)|([^\W_{_UNSPACED}]++)"
_CAMEL_CASE_PART = r"[A-Z]?[a-z]{2,}+|[A-Z]{2,}(?![a-z])"
_MAX_QUERY_TERMS = 64
_STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could did do does doing for from had has have
    he her here him his how i if in into is it its just me my of on or our please s shall she should so some
    t than that the their them then there these they this those to us was we were what when where which who
    whom why will with would you your
    的 了 是 在 吗 呢 吧 啊 和 与 有 我 你 他 她 它 们 这 那 哪 么 什 怎 谁 个 些 被 把 为 请""".split()  # noqa: SIM905
)


class Content(NamedTuple):
    """Holds what the index knows of an entry, apart from its place."""

    id: str
    kind: str
    importance: int
    date: str | None
    unspaced: bool
    """It is in Chinese, Japanese or Korean."""
    asks: bool
    """It holds a question."""
    meaning: str
    """A hash of the text that is embedded, so that a vector outlives its entry's move."""
    heading: str
    title: str
    """The heading again, if it says what the entry is about."""
    text: str


class _Row(NamedTuple):
    """Holds an entry's content, its line, and the line of its heading or 0."""

    line: int
    section: int
    content: Content


def index_path(dirs: AppDirs, root: Path) -> Path:
    """Return where a project's index is kept."""
    return dirs.state / "indexes" / f"{key_of(os.fsencode(root))}.sqlite3"


def purge_index(dirs: AppDirs, root: Path) -> None:
    """Erase the text in a project's index, which may hold a secret from before it was known to be one.

    The next search reads the files again. Vectors stay, so only changed entries are embedded anew.
    """
    path = index_path(dirs, root)
    if not path.exists():
        return
    # Deleting the file would not do: the daemon may have it open.
    with closing(Index(path).db) as db:
        with transaction(db):
            for table in ("files", "entries", "terms"):
                db.execute(f"DELETE FROM {table}")
            db.execute("INSERT INTO terms (terms) VALUES ('rebuild')")
        drop_old_pages(db)


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """Return whether the file itself is at fault, rather than the disk or another process."""
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code not in _PASSING_ERRORS


class Index:
    """Stores a project's entries, their terms and their vectors in SQLite."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(mode=FOLDER_MODE, parents=True, exist_ok=True)
        try:
            self.db = _connect(path)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self.db = _create_anew(path)

    def rebuild(self) -> None:
        """Replace the index with an empty one."""
        self.db.close()
        self.db = _create_anew(self.path)

    def set_lock_timeout(self, seconds: float) -> None:
        """Set how long to wait for another process that is writing."""
        self.db.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def update(self, project: Project, history: Database | None, max_bytes: float) -> set[Path]:
        """Index the files that have changed, up to `max_bytes` of them. Return those that were left."""
        listing = Listing(project)
        secrets = learn_secrets(history, listing, max_bytes).digest
        files = {path: file for path, file in listing.files.items() if file.policy.indexed}
        stamps = {to_path(path): stamp for path, stamp in self.db.execute("SELECT path, stamp FROM files")}
        changes_before = self.db.total_changes
        outdated = set()
        for path, file in files.items():
            seen = signature(path)
            stamp = str((seen, file.role, project.settings.markers, secrets))
            if stamps.get(path) == stamp:
                continue
            max_bytes -= seen[1] if seen else 0
            if max_bytes < 0:
                outdated.add(path)
            else:
                self._update_file(project, file, history, stamp)
        for path in stamps.keys() - files.keys():
            self._replace_rows(path, [], stamp=None)
        # Last, because text may only have moved from one file to another.
        if self.db.total_changes != changes_before and not outdated:
            self.db.execute("DELETE FROM vectors WHERE meaning NOT IN (SELECT meaning FROM entries)")
            self.db.executescript("PRAGMA incremental_vacuum")
        return outdated

    def entry(self, row: int) -> tuple[Path, int, Content]:
        """Return an entry's file, line and content."""
        query = f"SELECT path, line, {_CONTENT} FROM entries WHERE row = ?"
        path, line, *content = self.db.execute(query, (row,)).fetchone()
        return to_path(path), line, Content(*content)

    def count(self) -> int:
        """Return how many entries can be recalled."""
        query = "SELECT count(*) FROM entries WHERE kind != ?"
        return int(self.db.execute(query, (INSTRUCTIONS,)).fetchone()[0])

    def unembedded(self) -> int:
        """Return how many texts have no vector yet."""
        query = (
            "SELECT count(DISTINCT meaning) FROM entries WHERE meaning NOT IN (SELECT meaning FROM vectors)"
        )
        return int(self.db.execute(query).fetchone()[0])

    def texts_to_embed(self, rows: list[int]) -> dict[str, str]:
        """Return the text that the model should read for each of these entries, by its `meaning`."""
        query = f"SELECT meaning, title, text FROM entries WHERE row IN ({_placeholders(len(rows))})"
        return {meaning: _text_to_embed(title, text) for meaning, title, text in self.db.execute(query, rows)}

    def add_vectors(self, vectors: dict[str, bytes]) -> None:
        """Store vectors, each under the `meaning` of its text."""
        with transaction(self.db):
            self.db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())

    def _update_file(self, project: Project, file: MemoryFile, history: Database | None, stamp: str) -> None:
        try:
            document = read(project, file, history)
        except (OSError, Error):  # The guard reports it.
            self._replace_rows(file.path, [], _READ_AGAIN)
            return
        if abs(time.time() - document.modified) < _RACY_SECONDS:
            stamp = _READ_AGAIN
        self._replace_rows(file.path, list(_read_rows(document)), stamp)

    def _replace_rows(self, path: Path, rows: list[_Row], stamp: str | None) -> None:
        """Make these a file's entries, touching only those that differ. With no stamp, forget the file."""
        with transaction(self.db):
            unmatched = self._stored_places(path)
            for line, section, content in rows:
                if not unmatched[content]:
                    self._insert(path, line, section, content)
                    continue
                key, old_line, old_section = unmatched[content].pop()
                if (line, section) != (old_line, old_section):
                    query = "UPDATE entries SET line = ?, section = ? WHERE row = ?"
                    self.db.execute(query, (line, section, key))
            gone: list[tuple[int]] = []
            for places in unmatched.values():
                gone += [(key,) for key, _line, _section in places]
            self.db.executemany("DELETE FROM entries WHERE row = ?", gone)
            self.db.executemany("DELETE FROM terms WHERE rowid = ?", gone)
            if len(gone) > len(rows) // 10:  # Until it is merged, a deleted row takes room twice.
                self.db.execute("INSERT INTO terms (terms) VALUES ('optimize')")
            self.db.execute("DELETE FROM files WHERE path = ?", (path,))
            if stamp is not None:
                self.db.execute("INSERT INTO files VALUES (?, ?)", (path, stamp))

    def _stored_places(self, path: Path) -> defaultdict[Content, list[tuple[int, int, int]]]:
        """Return the key, line and section of a file's stored entries by their content, the last first."""
        places = defaultdict(list)
        query = f"SELECT row, line, section, {_CONTENT} FROM entries WHERE path = ? ORDER BY line DESC"
        for key, line, section, *content in self.db.execute(query, (path,)):
            places[Content(*content)].append((key, line, section))
        return places

    def _insert(self, path: Path, line: int, section: int, content: Content) -> None:
        values = (None, path, line, section, *content)
        key = self.db.execute(f"INSERT INTO entries VALUES ({_placeholders(len(values))})", values).lastrowid
        terms = index_terms(f"{content.heading} {content.text}")
        self.db.execute("INSERT INTO terms (rowid, text) VALUES (?, ?)", (key, terms))


def index_terms(text: str) -> str:
    """Return the text's terms with spaces between them, as the index stores them."""
    return " ".join(_terms(text))


def query_terms(text: str) -> list[str]:
    """Return a query's distinct terms, without stop words unless it has nothing else.

    They hold only letters and digits, so nothing in a query can act as an operator.
    """
    terms = list(dict.fromkeys(term.lower() for term in _terms(text)))
    meaningful = [term for term in terms if not _is_stop_word(term)]
    return (meaningful or terms)[:_MAX_QUERY_TERMS]


def is_unspaced(text: str) -> bool:
    """Return whether the text is in Chinese, Japanese or Korean, rather than merely quoting some."""
    characters = len(re.findall(f"[{_UNSPACED}]", text))
    letters = len(re.findall(r"[A-Za-z]", text))
    return 4 * characters > letters


def _connect(path: Path) -> Database:
    """Open the index, creating it if need be. Raises `sqlite3.DatabaseError` if it is of another version."""
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    db = sqlite3.connect(path, timeout=20, isolation_level=None, check_same_thread=False)
    try:
        db.executescript(
            "PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 1000000"
        )
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            with schema_lock(path.parent):
                db.executescript(_SCHEMA)
        elif version != _VERSION:
            raise sqlite3.DatabaseError("the index is of another version")
    except sqlite3.DatabaseError:
        db.close()
        raise
    return db


def _create_anew(path: Path) -> Database:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    return _connect(path)


def _placeholders(count: int) -> str:
    return ", ".join(["?"] * count)


def _text_to_embed(title: str, text: str) -> str:
    return f"{title}: {text}" if title else text


def _read_rows(document: Document) -> Iterator[_Row]:
    """Yield a row for each entry that holds text and is neither replaced nor retired."""
    for entry in _entries_for_agent(document):
        tags = entry.tags
        text = tags.body.strip()
        if not text or tags.replaced_by:
            continue
        heading, title = _heading_and_title(entry)
        content = Content(
            id=entry.id,
            kind=INSTRUCTIONS if entry.file.policy.holds_instructions else entry.kind,
            importance=IMPORTANCES.index(tags.importance),
            date=entry.date,
            unspaced=is_unspaced(text),
            asks="?" in text or "？" in text,
            meaning=key_of(_text_to_embed(title, text)),
            heading=heading,
            title=title,
            text=text,
        )
        section = entry.headings[-1].number if entry.headings else 0
        yield _Row(entry.number, section, content)


def _heading_and_title(entry: Entry) -> tuple[str, str]:
    """Return the nearest heading's words, and the same again unless they are a date or the file's title."""
    if not entry.headings:
        return "", ""
    nearest = entry.headings[-1]
    heading = nearest.text.strip()[:_MAX_HEADING_CHARACTERS].lstrip("# ")
    if nearest.level == 1 or find_date(heading) or find_time(heading):
        return heading, ""
    return heading, heading


def _entries_for_agent(document: Document) -> Iterator[Entry]:
    """Yield the entries as the agent may see them, each once, with the ids that `forget` knows them by."""
    shown = {line.start: line for line in lines_for_agent(document, briefing=False)}
    for start in retired_lines(document.agent_outline):
        shown.pop(start, None)
    seen = set()
    for entry in document.entries:
        lines = [shown[line.start] for line in entry.lines if line.start in shown]
        key = tuple(line.raw.strip() for line in (*entry.titles, *lines))
        has_words = not all(re.fullmatch(_BARE_TAG, line.text.strip()) for line in lines)
        if has_words and key not in seen:
            seen.add(key)
            headings = tuple(shown.get(heading.start, heading) for heading in entry.headings)
            yield entry._replace(lines=lines, headings=headings)


def _is_stop_word(term: str) -> bool:
    """Return whether a term is a stop word, or a pair of characters that both are."""
    if term.isascii():
        return term in _STOP_WORDS
    return all(character in _STOP_WORDS for character in term)


def _terms(text: str) -> list[str]:
    """Return each word, the parts of each camel-case word, and each unspaced character and pair."""
    terms: list[str] = []
    for run, word in re.findall(_RUNS, unicodedata.normalize("NFKC", text)):
        if run:
            terms += list(run)
            terms += [first + second for first, second in pairwise(run)]
        else:
            terms += [word, *_camel_case_parts(word)]
    return terms


def _camel_case_parts(word: str) -> list[str]:
    """Return "retry" and "Count" for "retryCount", and nothing for a plain word."""
    if word.islower() or word.istitle():
        return []
    parts = re.findall(_CAMEL_CASE_PART, word)
    return parts if len(parts) > 1 else []
