"""This module tells which files, sections and sentences speak of the present.

What was true on its day is not stale. A note shows by its words that it tells of the past, so supporting
another language means adding words here.
"""

import re
from functools import cached_property
from itertools import islice

from memwatchd.memory.document import Document
from memwatchd.memory.outline import is_label
from memwatchd.project.listing import MemoryFile
from memwatchd.project.names import words_of
from memwatchd.project.roles import SERIES
from memwatchd.text.dates import MONTH_NAME, find_date
from memwatchd.text.markdown import Line, prose_of

_OPENING_LINES = 12
_STAMP_CHARACTERS = 20
SENTENCE_END = r"(?<!\.[ge])(?<!etc)[.!?] |。|！|？"
_SENTENCE_END = SENTENCE_END.encode()
_SIGN_OF_A_NAME = r"[/_]|\.[a-z]{2}"
_NAME_IN_PROSE = rf"(?a)(?<![\w./-])(?!\d)(?=[\w.-]*?(?:{_SIGN_OF_A_NAME}))[\w./-]++"


def _any_of(whole_words: str, anywhere: str) -> str:
    """Return a pattern for any of the `whole_words`, or anything in `anywhere`. Both are verbose patterns.

    It is for text in lower case, since a pattern that ignores case takes several times as long.
    """
    return rf"(?x)(?<!\w)(?:{whole_words})(?!\w)|{anywhere}"


_RECORD = _any_of(
    r"""(?:plan|report|summary|review|audit|phase|sprint|milestone|meeting|session|log|changelog|decision
        |decisionlog|adr|proposal|spec|migration|refactor|implementation|investigation|incident|postmortem
        |retro|retrospective|roadmap|result|finding|task|issue|bug|release|checkpoint|snapshot|epic|prd|todo
        |backlog)s?\d*
    |planning|analysis|history|research|refactoring|fix|fixes|bugfix|complete|completed|done|cleanup|upgrade
    |assessment|verification|stories|legacy|removal|resolved|progress|20\d\d+""",
    "计划|方案|报告|总结|复盘|记录|决策|迁移|重构|計[画劃畫]|報告|履歴|계획|보고",
)
"""In the name or title of a file: it records or proposes one piece of work."""

_MANUAL = _any_of(
    r"""(?:checklist|guide|guideline|convention|command|workflow|overview|architecture|structure|pattern|rule
        |reference|process|procedure|standard|system|completion)s?$""",
    "(?:指南|规范|流程)$",
)
"""At the end of a file's name: it is kept up to date, whatever it is about."""

_PAST_HEADING = _any_of(
    r"""done|completed|complete\W*$|accomplish\w+|finished|shipped|resolved|fixed|delivered|achievements?
    |^\W*(?:\w+\ )?changes|changed|changelog|history|historical|evolution
    |(?:work|session|decisions?|change)\ log
    |recent(?:ly)?|previous(?:ly)?|earlier|past|sessions\W*$|meetings|(?:last|this|latest)\ session
    |session\ \#?\d+|what\ (?:was|we\ did|happened)|modified|created|touched|removed|deleted|renamed
    |deprecated|retired|legacy|obsolete|archived?|superseded|^\W*before\W*$|old|migrat\w+\ from|sprint\ \d+
    |v\d+\.\d+|conclu[ií]d\w+|completad\w+|erledigt|terminé\w*|hist[oó]ri\w+|выполнен\w*|истори\w+""",
    """已完成|完成的|完了|已(?:解决|修复|实现|删除)|最近|变更|變更|変更|変遷|历史|歷史|履歴|更新(?:记录|日志)|本次|本轮
    |改动|废弃|완료|최근|변경|이력|~~""",
)

_INSTRUCTING_HEADING = _any_of(r"when|after|how|if|once|making|definition|before\ \w+", "[时時后後]")
"""It outweighs the above: "When a task is done" is an instruction."""

_REMOVAL = _any_of(
    r"""(?<!be\ )(?:remov(?:ed|al)|delet(?:ed|ion)|renamed|moved|replaced|dropped|deprecated|retired|archived)
    |gone|obsolete|supersede[ds]|migrated|formerly|previously|originally|no\ longer|any\ ?more|reverted
    |(?:not|\w+n't|never)\ (?:yet\ )?(?:exist|there|present)\w*|re-?(?:introduce|create|add)\w*
    |(?:eliminad|removid|renombrad|renomead|movid|borrad)[oa]s?|(?:supprim|renomm|déplac)ée?s?|entfernt
    |gel(?:ö|oe)scht|umbenannt|verschoben|ehemals|удал[её]н\w*|переименован\w*""",
    """已删|删[了掉]|[已被].{0,3}(?:删除|刪除|移除)|废弃|廢棄|弃用|改名|重命名|更名|[迁遷]移[到至]|移[至到]|取代|不再|不存在|退役
    |下线|削除(?:済|し[たま])|廃止|リネーム|삭제[됨되했]|폐기""",
)
"""Anywhere in a line: it knows that something has gone."""

_NOT_A_CLAIM = _any_of(
    # It is in the past.
    r"""was|were|had|used\ to\ (?:be|live|have|hold)|former|legacy|old|stale|dead|replaces|merged|consolidated
    |extracted|split\ (?:from|into)|ported|folded|absorbed|missing|there\ (?:is|are)\ no"""
    # It comes and goes, is yet to come, or is forbidden.
    r"""|if\ (?:\S+\ ){0,4}(?:exists?|present|available|needed|any)|optional(?:ly)?|temporary|scratch|planned
    |(?:git-?)?ignored|untracked|generated|at\ runtime
    |(?:writes?|written|saved?|outputs?|bundle[ds]|compile[ds]|builds|emits)\ (?:to|in|into)
    |will\ be|to\ be|(?:never|don't|do\ not|avoid)\ (?:use|run|call|import|commit|add)""",
    r"""\b(?:creates?|scaffold|add|restore|remove|delete|rename|move|no|not|without|instead\ of|outputs?:)
        \ (?:an?\ |the\ |new\ )*\0
    |\(new\)|❌|删|刪|移除|替代|归档|原来|原先|旧|舊|削除|移動|移行|統合|삭제|제거|이동
    |输出|出力|バンドル|临时|生成物|如果存在|若存在|可选|不要|禁止|新建|放[入到在]|存放""",
)
"""In the same sentence as a name, which is a NUL here: the name need not stand for anything now."""

_DONE = _any_of(
    r"""^[\W\d_]*+(?:added|created|fixed|implemented|updated|built(?!\ (?:with|on|by|from|using))
    |wrote|refactored|changed|introduced|shipped|completed|done|finished|ran|made|switched|rewrote|modified
    |verified|resolved|reviewed)(?![-\w])""",
    r"^\W*\[x\]|~~|[\[(（【](?:done|completed|fixed|完[了成])|已完成|已修复|^\W*(?:新增|添加了|修复了|创建了)",
)
"""The line reports a piece of work."""

_TICK = "[✅✓✔☑]"

_EXAMPLE = _any_of(
    r"e\.g|eg|for\ (?:example|instance)|such\ as|like|examples?(?=:)|naming|named",
    r"例如|比如|例[:：え]|如[ `]",
)

_MONTH = _any_of(rf"{MONTH_NAME}\.?\ 20\d\d", r"(?<![\w./-])20\d\d[-/年][01]?\d(?!\d)")

_DATE_LABEL = r"(?i)\W*+(?:date|completed|status\W++(?:complete|done|implemented|resolved)|日期|日付)\b"
"""Near the top of a file: it was written once, on some day."""


def describes_present(file: MemoryFile) -> bool:
    """Tell by a file's role and name whether it is kept up to date, rather than written once."""
    policy = file.policy
    if not policy.read_by_agents or policy.holds_days or file.date:
        return False
    if policy.holds_instructions or policy.holds_state:
        return file.tier != SERIES
    names: tuple[str, ...] = (file.path.name,)
    if file.memory_folder and file.path.is_relative_to(file.memory_folder.path):
        names = file.path.relative_to(file.memory_folder.path).parts
    return not any(map(_names_a_record, names))


class Present:
    """This tells which lines of a document speak of the present."""

    def __init__(self, document: Document) -> None:
        self.document = document
        file = self._file = document.file
        written = (line for line in document.lines if line.syntax not in ("blank", "front"))
        opening = list(islice(written, _OPENING_LINES))
        self.is_record = (
            not opening
            or not describes_present(file)
            or (file.tier == SERIES and _opens_as_a_record(opening))
        )
        """The whole file tells of the past."""
        # A handoff's title carries the day on which it was last written, so that says nothing of the rest.
        self._title = opening[0] if opening and opening[0].level == 1 and file.tier != SERIES else None

    def by_its_place(self, line: Line) -> bool:
        """Tell whether neither the file nor anything that a line stands under puts it in the past."""
        return not self.is_record and line.syntax != "front" and line.start not in self._under_the_past

    def by_titles(self, line: Line) -> bool:
        """Tell whether no title puts a line in the past. The line may be that title."""
        is_title = line.level or is_label(line)
        return self.by_its_place(line) and not (is_title and self._leads_into_past(line))

    def by_titles_and_words(self, line: Line) -> bool:
        """Tell whether neither a title nor its own words put a line in the past."""
        return self.by_titles(line) and not _is_past(self._file, line)

    @cached_property
    def _under_the_past(self) -> set[int]:
        return self.document.agent_outline.lines_under(self._leads_into_past)

    def _leads_into_past(self, line: Line) -> bool:
        """Tell whether a heading, a label or a list item puts all that stands under it in the past."""
        file = self._file
        if line.level:
            return line != self._title and _is_past_title(file, line)
        return _is_past(file, line) or (is_label(line) and _is_past_title(file, line))


def is_asserted(line: Line, start: int, end: int) -> bool:
    """Tell whether the sentence around the name at these offsets takes it to be there."""
    before = re.split(_SENTENCE_END, line.raw[:start])[-1]
    after = re.split(_SENTENCE_END, line.raw[end:])[0]
    return not re.search(_NOT_A_CLAIM, _words(before + b"\0" + after))


def is_example(line: Line, start: int) -> bool:
    """Tell whether the words that lead up to the name at this offset offer it as an example."""
    sentence = re.split(_SENTENCE_END, line.raw[:start])[-1]
    clause = sentence.rpartition(b")")[2]
    return re.search(_EXAMPLE, clause.decode(errors="replace").lower()) is not None


def _names_a_record(name: str) -> bool:
    """Tell whether a name or a title is that of a plan, a report or the like."""
    words = " ".join(words_of(name))
    return bool(re.search(_RECORD, words) and not re.search(_MANUAL, words))


def _opens_as_a_record(lines: list[Line]) -> bool:
    """Tell whether a file's opening lines hold the title of a record, or a date."""
    if lines[0].level == 1 and _names_a_record(_words(lines[0].raw)):
        return True
    return any(re.match(_DATE_LABEL, line.text) for line in lines)


def _is_past_title(file: MemoryFile, line: Line) -> bool:
    words = _words(line.raw)
    if re.search(_PAST_HEADING, words) and not re.search(_INSTRUCTING_HEADING, words):
        return True
    return _is_dated(line, words) or _is_ticked(file, words)


def _is_past(file: MemoryFile, line: Line) -> bool:
    """Tell whether a line reports work that is done, or knows that something has gone."""
    words = _words(line.raw)
    if re.search(_DONE, words) or re.search(_REMOVAL, words):
        return True
    return _is_dated(line, words) or _is_ticked(file, words)


def _is_ticked(file: MemoryFile, words: str) -> bool:
    """Tell whether a line is ticked off. In instructions, though, a tick means "do this"."""
    return not file.policy.holds_instructions and re.search(_TICK, words) is not None


def _is_dated(line: Line, words: str) -> bool:
    if find_date(line.text[:_STAMP_CHARACTERS]) or find_date(words):
        return True
    return "20" in words and re.search(_MONTH, words) is not None


def _words(raw: bytes) -> str:
    """Return a line's prose in lower case, with a NUL for code and paths: `old/` says nothing about time."""
    prose = prose_of(raw)
    if re.search(_SIGN_OF_A_NAME, prose):
        prose = re.sub(_NAME_IN_PROSE, "\0", prose)
    return prose.lower()
