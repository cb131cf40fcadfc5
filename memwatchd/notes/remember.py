"""Write a new entry: word it, store it unless it is a repeat, and mark the entry that it replaces."""

import os
import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs
from memwatchd.base.errors import Error
from memwatchd.base.messages import _, join
from memwatchd.checks.rules import RULE_ADVICE
from memwatchd.guard.audit import keep_private
from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry
from memwatchd.memory.markers import find_marked
from memwatchd.memory.marks import read_marks
from memwatchd.memory.outline import read_outline
from memwatchd.memory.rules import carries_rule, find_flaw, rule_texts, write_rules
from memwatchd.memory.tags import NOTE_KINDS, read_tags, write_tag
from memwatchd.notes.index import is_unspaced
from memwatchd.notes.notebook import LOCK_SECONDS, Notebook, describe_change, open_notebook
from memwatchd.notes.placement import file_for, insertion, notebook_for
from memwatchd.notes.queries import Hit, describe_hit
from memwatchd.project.git import find_repository
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.display import excerpt, printable, without_controls
from memwatchd.text.edits import Edit, disjoint, line_end
from memwatchd.text.markdown import LEAD, PROSE
from memwatchd.text.orders import speaks_of_every_project
from memwatchd.text.secrets import mask

_MAX_CHARACTERS = 4000
_KINDS_OF_ONE_PROJECT = ("progress", "diary", "handoff")
_ENGLISH_LABELS = ("What went wrong: ", "Why: ", "Do instead: ")
_CHINESE_LABELS = ("错误：", "原因：", "正确做法：")
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WIDE_PUNCTUATION = "，。、；：！？（）【】「」『』《》“”…—–"
_WORD = rf"`+(?P<code>[^`]++)`+|[{_UNSPACED}]|[^\s`{_UNSPACED}{_WIDE_PUNCTUATION}]++"
_BEFORE_A_WORD = "\"'("
_AFTER_A_WORD = "\"').,;:!?"
_HAS_CASE = r"^-|[/\\=$]"  # An option, a path or a variable.


class Note(NamedTuple):
    """Holds what a person or an agent asks us to remember."""

    text: str
    kind: str | None = None
    """None means that of the note which it replaces, or else a decision (if personal, a preference)."""
    importance: str | None = None
    """None means that of the entry which it replaces, or else normal."""
    why: str = ""
    instead: str = ""
    replaces: str | None = None
    never_run: tuple[str, ...] = ()
    never_edit: tuple[str, ...] = ()
    by_agent: bool = False


class Remembered(NamedTuple):
    """Says where a note was stored, and what happened on the way."""

    id: str
    path: str
    line: int
    is_new: bool
    replaced: str | None
    masked: bool
    retagged: bool
    """It was there already, and has been given the note's kind or importance."""
    is_tracked: bool
    """Git tracks its file, so the next commit may share it."""
    change: int | None
    """The id that `undo` takes, if the entry was added."""
    is_personal: bool
    is_misplaced: bool
    """It says that it is for every project, but was stored in one."""
    closest: list[Hit]
    """What the entry may contradict. A caller that can search fills this in afterwards."""


def store_note(
    dirs: AppDirs, project: Project, note: Note, patience: float = LOCK_SECONDS, origin: Project | None = None
) -> Remembered:
    """Store a note, unless its file has it already. Wait up to `patience` seconds for other writers.

    If it comes from another project, the secrets of that `origin` are masked in it too.
    """
    new_id = os.urandom(3).hex()
    today = date.today().isoformat()
    with open_notebook(dirs, project, patience) as book:
        old = _find_replaceable(book, note.replaces) if note.replaces else None
        kind, importance = _kind_and_importance(project, note, old)
        # The personal memory is one list, so a mistake gets no section of its own there.
        form = "preference" if project.is_personal else kind
        unmasked = _entry_text(note, kind, form, write_tag(today, kind, importance, new_id))
        text = _without_secrets(book, unmasked, origin)
        refuse_if_marked(book, text)
        home = book if project.is_personal else notebook_for(book, kind)
        file = _personal_file(book) if project.is_personal else file_for(home, kind)
        lifted_rules: set[str] = set()
        if old and note.by_agent:
            lifted_rules = rule_texts(old) - {*note.never_run, *note.never_edit}
        # Lifting a rule is recorded as a change of its own, and so is a change of another file.
        if old and (lifted_rules or old.file.path != file.path):
            stored, change = _add_entry(home, file, form, text, today, replacing=None)
            _mark_replaced(book, old, stored.id, lifted_rules)
        else:
            stored, change = _add_entry(home, file, form, text, today, replacing=old)
        retagged = stored.id != new_id and _retag(home, stored, note, today)
    if (note.never_run or note.never_edit) and not carries_rule(stored):
        raise Error(
            _(
                "#{id} was written to {name}:{number}, but reads as an example or an archive there, so "
                "its rule does not hold. Move it under another heading.",
                id=stored.id,
                name=file.name,
                number=stored.number,
            )
        )
    return Remembered(
        id=stored.id,
        path=project.name(file.path),
        line=stored.number,
        is_new=stored.id == new_id,
        replaced=old.id if old and old.id != stored.id else None,
        masked=text != unmasked,
        retagged=retagged,
        is_tracked=_is_tracked(file),
        change=change,
        is_personal=project.is_personal,
        is_misplaced=not project.is_personal and speaks_of_every_project(note.text),
        closest=[],
    )


def describe_remembered(done: Remembered, separator: str = "\n") -> str:
    """Return the reply for whoever asked us to remember."""
    place = f"{printable(done.path)}:{done.line}"
    if done.is_new:
        lines = [_("Remembered as #{id} at {place}.", id=done.id, place=place)]
    else:
        lines = [_("Already remembered as #{id} at {place}.", id=done.id, place=place)]
    if done.replaced:
        lines.append(_("It replaces #{replaced}.", replaced=done.replaced))
    if done.retagged:
        lines.append(_("It now has the kind and importance that you gave."))
    if done.is_personal and done.change:
        reach = _("It reaches every project; `memwatchd undo {change}` takes it back.")
        lines.append(reach.format(change=done.change))
    if done.is_misplaced:
        advice = _(
            "It speaks of every project, but only this one has it. To keep it for all of them instead, "
            "forget #{id} and use `memwatchd remember --personal`, or the tool remember_personal."
        )
        lines.append(advice.format(id=done.id))
    if done.is_tracked:
        shared = _("git tracks {path}, so once that is committed, anyone with the repository can read this.")
        lines.append(shared.format(path=printable(done.path)))
    if done.masked:
        lines.append(_("A secret in it was masked."))
    if done.closest:
        lines.append(_("The closest things already written, in case one now needs replacing or correcting:"))
    return join(separator, [*lines, *(describe_hit(hit, 300) for hit in done.closest)])


def _is_tracked(file: MemoryFile) -> bool:
    """Tell whether git is known to track a file. The note is stored by now, whatever git says."""
    repository = find_repository(file.path.parent)
    with suppress(Error, OSError):
        return repository is not None and repository.is_tracked(file.path)
    return False


# The entry's words.


def _find_replaceable(book: Notebook, entry_id: str) -> Entry:
    """Return the entry with this id. Raises `Error` if there is none, or if it is replaced already."""
    old = book.find(entry_id)
    if newer := old.tags.replaced_by:
        raise Error(
            _("#{id} was already replaced by #{newer}. Replace that one instead.", id=old.id, newer=newer)
        )
    return old


def _kind_and_importance(project: Project, note: Note, old: Entry | None) -> tuple[str, str]:
    """Return those that the note gives, else those of the entry that it replaces, else the defaults."""
    if project.is_personal and note.kind in _KINDS_OF_ONE_PROJECT:
        raise Error(
            _("An entry of the kind `{kind}` is about one project, so it cannot be personal.", kind=note.kind)
        )
    kind = "preference" if project.is_personal else "decision"
    importance = "normal"
    if old:
        importance = old.tags.importance
        if old.kind in (*NOTE_KINDS, "handoff"):
            kind = old.kind
    return note.kind or kind, note.importance or importance


def _entry_text(note: Note, kind: str, form: str, tag: str) -> str:
    """Return the entry, written as those of the kind `form` are. Raises `Error` if it cannot be one."""
    fields = [indented(text) for text in (note.text, note.why, note.instead)]
    in_chinese = is_unspaced(fields[0])
    rules = _rule_lines(note, in_chinese)
    if sum(map(len, fields + rules)) > _MAX_CHARACTERS:
        raise Error(
            _(
                "An entry holds at most {max_characters:,} characters. Store one idea at a time.",
                max_characters=_MAX_CHARACTERS,
            )
        )
    if kind == "mistake" and not all(fields):
        raise Error(_("A mistake needs what went wrong, why (--why), and what to do instead (--instead)."))
    if not fields[0]:
        raise Error(_("There is no text to remember."))
    labels = _CHINESE_LABELS if in_chinese else _ENGLISH_LABELS
    labelled = [label + field for label, field in zip(labels, fields, strict=True) if field]
    if form == "mistake":
        text = f"## {tag}\n\n" + "".join(f"- {line}\n" for line in labelled + rules)
    else:
        text = "\n  ".join([f"- {tag} {fields[0]}", *labelled[1:], *rules]) + "\n"
    if read_outline(text.encode()).open_fences:
        raise Error(_("The text opens a code fence and does not close it."))
    return text


def indented(text: str) -> str:
    """Clean a text, and indent its later lines so that none can begin an entry or carry a tag."""
    clean = text.encode(errors="replace").decode().strip()
    lines = without_controls(re.sub(r"\r\n?", "\n", clean)).split("\n")
    if lines[0].startswith(("```", "~~~")):  # A fence must begin its line.
        lines.insert(0, "")
    return re.sub(r"(?m)^  $", "", "\n  ".join(lines))


def _rule_lines(note: Note, in_chinese: bool) -> list[str]:
    """Return the lines that state the note's rules. Raises `Error` if one could not be enforced."""
    lines = []
    for kind, given in (("run", note.never_run), ("edit", note.never_edit)):
        texts = list(dict.fromkeys(text.strip().strip("`") for text in given))
        for text in texts:
            if flaw := find_flaw(kind, text):
                shown = printable(excerpt(text, 80))
                raise Error(_("`{text}` cannot be a rule: {advice}.", text=shown, advice=RULE_ADVICE[flaw]))
        if texts:
            lines.append(write_rules(kind, texts, in_chinese=in_chinese))
    return lines


def _without_secrets(book: Notebook, text: str, origin: Project | None) -> str:
    if origin:
        learn_secrets(book.db, Listing(origin.memory_owner))
        text = mask(text)
    learn_secrets(book.db, book.listing)
    return mask(text)


def refuse_if_marked(book: Notebook, text: str) -> None:
    """Raise `Error` if the guard would move this text to the audit log."""
    if marked := find_marked(text.encode(), book.project.settings.markers).blocks:
        raise Error(
            _(
                "The text is marked {marker}, so it would be moved out. Put that in backticks.",
                marker=marked[0].marker,
            )
        )


# Writing it.


def _personal_file(book: Notebook) -> MemoryFile:
    """Return the personal memory's file, which only its owner can read and no commit picks up."""
    file = book.file_at(book.dirs.personal_file)
    file.path.parent.mkdir(mode=FOLDER_MODE, parents=True, exist_ok=True)
    keep_private(file.path)  # People keep their settings in git.
    if not file.path.exists():
        file.path.touch(mode=0o600)
    return file


def _add_entry(
    book: Notebook, file: MemoryFile, kind: str, text: str, today: str, replacing: Entry | None
) -> tuple[Entry, int | None]:
    """Add the entry unless the file has it, and return it and the change, which marks `replacing` too."""
    tags = read_tags(text)
    words = essential_words(tags.body)
    # The same work on another day is another diary entry, and the same state is news of the handoff.
    is_about_today = kind in ("diary", "handoff")

    def find_same(document: Document) -> Entry | None:
        marks = read_marks(document.agent_outline)
        for entry in document.entries:
            is_retired = marks.is_retired(entry.lines[0]) and entry.id != tags.id
            if is_retired or (is_about_today and entry.date != today):
                continue
            # To replace an entry with nearly the same words is to correct it.
            if replacing and entry.id == replacing.id and entry.tags.body.split() != tags.body.split():
                continue
            if not entry.tags.replaced_by and essential_words(entry.tags.body) == words:
                return entry
        return None

    def edits(document: Document) -> list[Edit]:
        same = find_same(document)
        changes = [] if same else [insertion(document, kind, text, today)]
        if replacing:
            changes += _tag_as_replaced(document, replacing.id, same.id if same else str(tags.id))
        return disjoint(changes)

    change = book.change(file, "remember", _("remembered #{id}", id=tags.id), edits)
    if stored := find_same(book.read(file)):
        return stored, change
    raise Error(
        _(
            "The entry was written to {name} but cannot be read back. `memwatchd check` says why.",
            name=file.name,
        )
    )


def _retag(book: Notebook, entry: Entry, note: Note, today: str) -> bool:
    """Give an entry that was there already the kind and importance that a note asks for, if it lacks them."""
    kind = note.kind or entry.tags.kind or "decision"
    importance = note.importance or entry.tags.importance
    if note.kind in (None, entry.kind) and importance == entry.tags.importance:
        return False

    def edits(document: Document) -> list[Edit]:
        current = next((other for other in document.entries if other.id == entry.id), None)
        if current is None:
            return []
        tag = write_tag(entry.date or today, kind, importance, entry.id)
        if current.tags.kind is None:
            return [_tag_insertion(document, current, tag)]
        start, end = document.spans(current)[0]
        tag_start = document.data.index(b"[", start, end)
        return [Edit(tag_start, document.data.index(b"]", tag_start, end) + 1, tag.encode())]

    summary = _("changed the kind or importance of #{id}", id=entry.id)
    return book.change(entry.file, "remember", summary, edits) is not None


def _mark_replaced(book: Notebook, old: Entry, new_id: str, lifted_rules: set[str]) -> None:
    kind, summary = describe_change("remember", _("marked #{id} as replaced", id=old.id), lifted_rules)
    book.change(old.file, kind, summary, lambda document: _tag_as_replaced(document, old.id, new_id))


def _tag_as_replaced(document: Document, old_id: str, new_id: str) -> list[Edit]:
    """Return the edit that tags one entry as replaced by another, if the file still holds it."""
    entry = next((entry for entry in document.entries if entry.id == old_id), None)
    if entry is None or old_id == new_id:
        return []
    return [_tag_insertion(document, entry, f"[replaced by #{new_id}]")]


def _tag_insertion(document: Document, entry: Entry, tag: str) -> Edit:
    """Return the edit that puts a tag before an entry's words."""
    first_line = entry.lines[0]
    at, _end = document.spans(entry)[0]
    if bullet := re.match(LEAD, first_line.text):
        at += bullet.end()
    # On the line of a fence or of a table's row, the tag would break it.
    separator = b" " if first_line.syntax in PROSE else line_end(document.data)
    return Edit(at, at, tag.encode() + separator)


def essential_words(text: str) -> list[str]:
    """Return a text's words in lower case, without the punctuation of its sentences.

    A note that differs from another only in those is a repeat. Code stays as it is, and so does a mark that
    is part of a word: "v1.2", "-f", ".env", "C++".
    """
    words: list[str] = []
    text = re.sub(r"(?<=[^\W\d]) - (?=[^\W\d])", " ", text.replace("’", "'").replace("‘", "'"))
    for match in re.finditer(_WORD, text):
        if match["code"]:
            words += match["code"].split()
        elif match[0] in (".", "..") and text[match.start() - 1] == " ":  # A folder, as in "git add ."
            words.append(match[0])
        elif word := match[0].lstrip(_BEFORE_A_WORD).rstrip(_AFTER_A_WORD):
            words.append(word if re.search(_HAS_CASE, word) else word.casefold())
    return words
