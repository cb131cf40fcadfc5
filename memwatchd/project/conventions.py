"""The ways in which people lay out an agent's memory, and the role that each gives a file.

A new one is a row of `CONVENTIONS`.
"""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from memwatchd.project.folders import Folders, read_head
from memwatchd.project.names import (
    CANARY_PREFIX,
    INSTRUCTION_FILES,
    Names,
    Rank,
    is_audit_log,
    original_of_conflict_copy,
    words_of,
)
from memwatchd.project.roles import MAIN, SECONDARY, SERIES

_HANDOFF = """handoff sessionhandoff currenthandoff handover sessionhandover lastsession nextsession
    交接 交接文档 交接记录 引き継ぎ"""
_STATUS = """status projectstatus currentstatus currentstate projectstate sessionstate progress nextsteps todo
    现状 当前状态 项目状态 进度 当前进度 项目进度 待办 待办事项"""
_HANDOFF_FOLDERS = "handoff handoffs handovers session-handoffs 交接"
_DIARY_FOLDERS = "daily daily-notes journal diary sessions session-notes session-logs worklog devlog 日记"
_LESSONS = "mistakes lessons lessonslearned learnings 错题本 教训 经验教训 踩坑记录"
_BANK = (
    ("handoff", MAIN, "activecontext"),
    ("handoff", SECONDARY, "progress"),
    ("facts", MAIN, "projectbrief productcontext systempatterns techcontext"),
    ("facts", SECONDARY, "decisionlog"),
)
_OPENCLAW = (("facts", SECONDARY, "soul user"), ("instructions", SECONDARY, "tools identity"))

COMMON_NAMES = Names(
    ("handoff", MAIN, _HANDOFF),
    *_BANK,
    ("handoff", MAIN, "currentstate currentstatus currentcontext projectstate sessionstate 现状 当前状态"),
    (
        "handoff",
        SECONDARY,
        "state status projectstatus current currenttask context now working active scratchpad taskplan "
        "currentfocus currentphase currentsprint currentwork workingmemory nextsteps inprogress todo tasks "
        "taskboard 项目状态 进度 当前进度 项目进度 下一步 待办 待办事项",
    ),
    ("handoff", SERIES, "handoff* *handoff handover* nextsessionprompt 交接*"),
    ("lessons", MAIN, _LESSONS),
    ("lessons", SECONDARY, "errors errorlog gotchas pitfalls corrections feedback knownissues bugs 经验"),
    ("lessons", SERIES, "feedback* lesson* lessons* mistake* mistakes* *lessons *mistakes *learnings"),
    ("lessons", SERIES, "gotchas* *gotchas"),
    ("facts", MAIN, "memory projectmemory longtermmemory sharedmemory corememory 记忆 项目记忆 长期记忆"),
    ("facts", MAIN, "decisions decisionslog projectoverview constitution 决策 决策记录"),
    (
        "facts",
        SECONDARY,
        "index facts keyfacts brief project projectcontext overview product architecture tech conventions "
        "preferences knowledge findings constraints adrs",
    ),
    ("facts", SERIES, "project* decisions* user*"),
    ("notes", MAIN, "notes"),
    ("diary", MAIN, "diary journal worklog devlog sessionlog dailylog 日记 工作日记 工作日志"),
    ("diary", SECONDARY, "sessions sessionnotes sessionhistory taskhistory history progresslog"),
    ("log", MAIN, "heartbeat heartbeatlog"),
)
"""What names mean in any folder of memory, unless its convention says otherwise."""

FOLDER_NAMES = Names(
    ("handoff", SERIES, _HANDOFF_FOLDERS.replace("-", "")),
    ("lessons", SERIES, "lessons learnings mistakes feedback"),
    ("facts", SERIES, "decisions"),
    ("diary", SERIES, _DIARY_FOLDERS.replace("-", "")),
    ("diary", SERIES, "dailies dailylog journals session log logs days *logs notes episodic 日志 每日"),
    ("log", SERIES, "recall dreams dreaming"),
)
"""What a subfolder's name says about the files in it."""

_TELLING = f"""{_HANDOFF} {_LESSONS} diary journal decisions decisionlog decisionslog projectmemory auditlog
    activecontext projectbrief currentstate currentstatus projectstate feedback*
    现状 项目记忆 长期记忆 日记"""
TELLING_NAMES = frozenset(_TELLING.split())
"""Names that a manual or a source package would not use."""


class Convention(NamedTuple):
    """One way to lay out memory, and how to recognise it."""

    name: str
    folders: str
    """Where it is looked for, from the root. `*` is any folder, and `.*` any hidden one."""
    names: Names = Names()
    """What names mean here."""
    whole: bool = True
    """Every Markdown file under the folder is memory. Otherwise, only those in `names` are."""
    proof: frozenset[str] = TELLING_NAMES
    """A file with one of these names shows that the convention is in use."""
    without_proof: Literal["take", "take unless it is a lookalike", "take if dated", "leave"] = "take"
    shared: bool = False
    """No tool owns the folder, so we may create files in it."""
    others: str = "topic"
    """The role of a file whose name says nothing."""
    dated: str = "diary"
    """The role of a file that is named for a day."""
    needs_company: bool = False
    """It counts only if an earlier row has found memory."""
    is_guess: bool = False
    """People keep such files for themselves too, so we only read them."""
    may_be_private: bool = False
    """A file that git ignores is left out, since nobody has said that an agent may read it."""


def _named(
    name: str, folders: str, proof: str, *rows: tuple[str, int, str], shared: bool = False
) -> Convention:
    """Make a convention for a few files that sit among others, and do not claim their folder."""
    return Convention(name, folders, Names(*rows), False, frozenset(proof.split()), "leave", shared)


def _dated(name: str, parents: str, folders: str, role: str) -> Convention:
    """Make a convention for a folder of dated notes, which has one of some names under one of `parents`."""
    places = " ".join(f"{parent}/{folder}" for parent in parents.split() for folder in folders.split())
    return Convention(name, places, proof=frozenset(), without_proof="take if dated", dated=role)


def _guess(convention: Convention) -> Convention:
    """Make a convention one that is only read, and only beside other memory."""
    return convention._replace(needs_company=True, is_guess=True, may_be_private=True)


MEMORY_FOLDER = Convention(
    "memory folder", "memory memory-bank", without_proof="take unless it is a lookalike", shared=True
)
POINTED_FOLDER = MEMORY_FOLDER._replace(name="named in the instructions", shared=False)
ROOT_FILES = _named(
    "root files",
    ".",
    f"{_HANDOFF} memory",
    ("handoff", MAIN, _HANDOFF),
    ("lessons", MAIN, _LESSONS),
    ("facts", MAIN, "memory"),
    ("notes", SECONDARY, "notes"),
    ("diary", MAIN, "diary"),
    ("archive", MAIN, "notesarchive"),
    shared=True,
)

# Of two rows that take the same folder or file, the first has it.
CONVENTIONS = (
    Convention(
        "memory bank",
        "memory-bank docs/memory-bank",
        proof=frozenset({"activecontext", "projectbrief", "productcontext", "systempatterns"}),
        without_proof="leave",
    ),
    MEMORY_FOLDER,
    Convention("memory folder", ".claude/memory .agents/memory .memory", shared=True),
    Convention("memory folder", "docs/memory memories", without_proof="leave"),
    Convention(
        "memory folder",
        "docs/project-notes docs/project-memory project-memory agent-memory",
        proof=TELLING_NAMES | {"keyfacts"},
        without_proof="leave",
    ),
    Convention(
        "notes folder",
        "notes .notes 笔记",
        proof=frozenset(f"{_HANDOFF} {_LESSONS} activecontext".split()),
        without_proof="leave",
    ),
    Convention("memory bank", "cline_docs .memory-bank .*/memory-bank"),
    Convention("Kilo Code", ".*/rules/memory-bank", Names(("handoff", MAIN, "context"))),
    Convention("Serena", ".serena/memories"),
    Convention("Kiro", ".kiro/steering", Names(("facts", MAIN, "product tech structure"))),
    Convention("Spec Kit", ".specify/memory"),
    Convention("a tool's memory folder", ".*/memory .*/memories"),
    Convention("OpenClaw learnings", ".learnings"),
    Convention("sub-agent memory", ".claude/agent-memory/* .claude/agent-memory-local/*", others="lessons"),
    Convention(
        "planning folder",
        ".planning",
        Names(
            ("handoff", MAIN, "state"),
            ("facts", MAIN, "project roadmap"),
            ("diary", SERIES, "*summary"),
            ("archive", MAIN, "milestones/"),
            ("topic", SERIES, "research/"),
        ),
        proof=frozenset({"state", "project", "roadmap"}),
        without_proof="leave",
    ),
    _dated("handoffs", ". docs .* thoughts/shared", _HANDOFF_FOLDERS, "handoff"),
    _named(
        "planning files",
        ".",
        "taskplan",
        ("handoff", MAIN, "taskplan"),
        ("facts", MAIN, "findings"),
        ("diary", MAIN, "progress"),
    ),
    ROOT_FILES,
    _named(
        "tasks",
        "tasks",
        f"{_HANDOFF} lessons todo",
        ("handoff", MAIN, f"{_HANDOFF} todo"),
        ("handoff", SECONDARY, "inprogress"),
        ("lessons", MAIN, _LESSONS),
    ),
    _named("memory bank", ". docs .*", "activecontext", *_BANK),
    _named("rule files", ".claude/rules", "memory*", ("instructions", MAIN, "memory*")),
    _named("one file", "docs doc .*", _HANDOFF, ("handoff", MAIN, _HANDOFF)),
    _named("one file", ".cursor .claude", "scratchpad", ("handoff", MAIN, "scratchpad")),
    _named("root files", ".", _LESSONS, ("lessons", MAIN, _LESSONS))._replace(needs_company=True),
    _guess(_named("status files", ". docs doc .claude .agents", _STATUS, ("handoff", SECONDARY, _STATUS))),
    _guess(_named("OpenClaw", ".", "soul", *_OPENCLAW)),
    _guess(_dated("daily notes", "docs .claude .agents", "sessions session-notes session-logs", "diary")),
)

# In lower case, each of these could as well be the page of a manual about that feature.
_PAGE_NAMES = ("state", "status", "current", "context", "now", "working", "active", "tasks", "progress")
_LESSON_FRONT_MATTER = rb"(?:\xef\xbb\xbf)?---\r?\n(?:(?!---).*\n)*? *type: *[\"']?feedback\b"
_ARCHIVE_WORDS = ("archive", "archives", "archived", "归档", "存档")
_TEMPLATE_WORDS = ("template", "templates", "tmpl", "模板")
# These also end the names of ordinary notes, such as `database-backup.md`.
_COPY_WORDS = (
    *("backup", "backups", "bak", "old", "orig", "copy", "trash", "deprecated", "obsolete", "example"),
    *("备份", "副本", "kopie", "copie", "copia", "コピー"),
)
_LOG_WORDS = ("log", "logs", "alerts", "report", "output", "monitor", "日志", "监控")
_DIARY_WORDS = ("diary", "journal", "session", "daily", "log", "notes", "memory", "worklog", "日记")
_CLOCK = rb"\d\d:[0-5]\d"
_BYTES_A_RECORD = 400
_MIN_RECORDS = 5
_FRONT_MATTER_BYTES = 1024


def rank_in(convention: Convention, parts: tuple[str, ...], date: str | None) -> Rank | None:
    """Return the rank of the file at this relative path, whose name holds `date`. None if not memory."""
    name = parts[-1]
    if name.startswith(CANARY_PREFIX):
        return Rank("archive", SERIES)
    if is_audit_log(name) and (convention.whole or convention.shared):
        return Rank("log", MAIN)
    if original := original_of_conflict_copy(name):
        is_of_memory = convention.whole or convention.names.rank(words_of(original))
        return Rank("archive", SERIES) if is_of_memory else None
    if convention.is_guess and not convention.whole and could_name_a_page(name):
        return None
    if not convention.whole:
        return convention.names.rank(words_of(name))
    return _rank_in_folder(convention, parts, date)


def _rank_in_folder(convention: Convention, parts: tuple[str, ...], date: str | None) -> Rank:
    """Return the rank of a file in a folder that is all memory."""
    *above, name = parts
    words = words_of(name) or [""]
    if name in INSTRUCTION_FILES:
        return Rank("instructions", MAIN)
    folders = [words_of(folder) for folder in above]
    if _is_set_aside(words) or any(map(_is_set_aside_folder, folders)):
        return Rank("archive", SERIES)
    if folders and (rank := convention.names.rank([*folders[0], "/"])):
        return rank
    if rank := convention.names.rank(words):
        return Rank(rank.role, SERIES) if folders else rank
    if rank := _rank_by_folder(words, folders, date):
        return rank
    if date and (convention.dated != "diary" or _is_days_note(words, folders)):
        return Rank(convention.dated, SERIES)
    return _rank_by_name(words, in_subfolder=bool(folders)) or Rank(convention.others, SERIES)


def _rank_by_folder(words: list[str], folders: list[list[str]], date: str | None) -> Rank | None:
    """Return the rank that a file has from the subfolders that it lies in. A diary takes only its days."""
    rank = next(filter(None, map(FOLDER_NAMES.rank, folders)), None)
    if rank and rank.role == "diary" and not (date or words[0].isdigit() or words[0] == "session"):
        return None
    return rank


def _is_days_note(words: list[str], folders: list[list[str]]) -> bool:
    """Return whether a file with a date in its name is that day's note, and not a report or the like."""
    is_named_so = words[0][:4].isdigit() or words[0] in _DIARY_WORDS
    return is_named_so and all("".join(folder).isdigit() for folder in folders)


def _rank_by_name(words: list[str], *, in_subfolder: bool) -> Rank | None:
    """Return the rank that a file's name gives it in any convention."""
    rank = COMMON_NAMES.rank(words)
    if rank is None or not in_subfolder:
        return rank
    # `projects/billing/todo.md` is about billing; it does not stand for the whole project.
    is_telling = rank.tier == MAIN or words[0] == "current" or (words[0] == "feedback" and len(words) > 1)
    return Rank(rank.role, SERIES) if is_telling and rank.role != "notes" else None


def confirms_memory(name: str) -> bool:
    """Return whether a file that is said to be memory has a name that bears this out."""
    words = words_of(name)
    rank = COMMON_NAMES.rank(words)
    if rank is None or could_name_a_page(name):
        return False
    return rank.tier == MAIN or rank.role == "handoff" or words[0] in _LESSONS.split()


def could_name_a_page(name: str) -> bool:
    """Return whether a manual might have a page of this name: `status.md`, but not `STATUS.md`."""
    return "".join(words_of(name)) in _PAGE_NAMES and not name[: -len(".md")].isupper()


def _is_set_aside(words: list[str]) -> bool:
    """Return whether a name marks an archive, a template, or a copy of a file with a role."""
    *subject, last = [word for word in words if not word.lstrip("v").isdigit()] or [""]
    rank = COMMON_NAMES.rank(subject)
    if last in _TEMPLATE_WORDS:
        return rank is None or rank.tier != SERIES or len(subject) == 1
    is_of_a_role = not subject or (rank is not None and rank.tier != SERIES)
    return last in _ARCHIVE_WORDS or (last in _COPY_WORDS and is_of_a_role)


def _is_set_aside_folder(words: list[str]) -> bool:
    return any(word in (*_ARCHIVE_WORDS, *_TEMPLATE_WORDS, *_COPY_WORDS) for word in words[:1] + words[-1:])


def is_copy(folders: Folders, path: Path) -> bool:
    """Return whether it is `deploy 2.md`, `deploy (1).md` or `deploy.bak.md` beside `deploy.md`."""
    *original, last = words_of(path.name) or [""]
    is_numbered = len(last) <= 2 and last.isdigit() and f" {last}" in path.name.replace("(", "")
    if not original or not (is_numbered or last in _COPY_WORDS):
        return False
    return original in map(words_of, folders.markdown(path.parent))


def is_marked_as_lesson(path: Path) -> bool:
    """Return whether a file's front matter has `type: feedback`, which is how Claude Code marks a lesson."""
    return re.match(_LESSON_FRONT_MATTER, read_head(path, _FRONT_MATTER_BYTES)) is not None


def is_script_log(folders: Folders, path: Path, rank: Rank) -> bool:
    """Return whether a script writes the file: it is named like a log, and has many short timed records."""
    words = words_of(path.name)
    if rank.role != "topic" or not words or words[-1] not in _LOG_WORDS:
        return False
    head = folders.head(path)
    records = sum(re.search(_CLOCK, line[:48]) is not None for line in head.splitlines())
    return records >= max(_MIN_RECORDS, len(head) / _BYTES_A_RECORD)
