"""Find the prohibitions in prose that could be rules as they stand, in English and in Chinese.

Such a sentence is an order, names commands or paths, and says nothing else. Any word that is not understood
may be a condition, so the sentence is then left alone.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwatchd.memory.document import Document
from memwatchd.memory.entries import Entry
from memwatchd.memory.rules import CODE, find_flaw, inactive_lines, is_current
from memwatchd.memory.tags import read_tags
from memwatchd.text.markdown import Line

_MAX_PARAGRAPH = 2000
# "Never use" also forbids libraries and keywords, so after it only these are taken for programs.
_PROGRAM = (
    r"(?:alembic|apt|apt-get|brew|bun|bundle|bunx|cargo|chmod|composer|conda|deno|docker|docker-compose"
    r"|dotnet|drizzle-kit|flutter|gh|git|go|gradle|helm|killall|kubectl|make|mvn|npm|npx|php|pip3?|pipenv"
    r"|pkill|pnpm|poetry|prisma|python3?|rails|rake|rm|sudo|supabase|terraform|uv|vercel|wrangler|yarn"
    r"|\./\S+) .+"
)
_INSTALLER = r"npm|npx|yarn|pnpm|bun|pip3?|poetry|conda"
_WHOLE_PROGRAM = rf"{_INSTALLER}|sudo|pkill|killall|[\w./-]+\.(?:sh|ps1)"
_ANY_COMMAND = r"[a-z][a-z0-9_./-]*(?: .+)?"
_PATH = r"[\w.*/@-]*(?:/[\w.*-]*|\.(?:[a-z]{1,4}|swift|[a-z]*proj))"
# These name a command even without backticks.
_BARE_COMMAND = (
    rf"(?<![\w./@-])(?:git (?:stash|rebase|push|commit|reset|clean)(?: --?[a-z-]+)*|(?:{_INSTALLER})"
    r"(?: install)?|sudo|(?i:force[- ]push))(?![\w@-]|\.\w)"
)
_STANDS_FOR = {
    "force push": "git push --force",
    "force-push": "git push --force",
    "--no-verify": "git commit --no-verify",
}

# The sentences are matched in lower case, without emphasis, and with ▯ for each piece of code.
_OBJECTS = r"(?P<objects>▯(?:(?:[ ,，、/]|\b(?:or|and|nor)\b|或者?|和|及|(?!))++▯|(?!))*+)"
_NEVER = r"(?:you )?(?:never|do not|don't|must not|must never|should never)(?: ever)?"
_BY_HAND = r"(?:manually|directly|by hand|yourself)"
_CHANGE = rf"(?:{_BY_HAND} )?(?:(?:hand[- ])?edit|modify|touch|change)(?: or (?:edit|modify|delete))?"
_NEVER_ZH = (
    r"(?:请|绝对|永远|千万|一律)?(?:严禁|嚴禁|禁止|不要|不得|不准|不许|切勿|请勿|勿|别|绝不)"
    r"(?:直接|手动|手動|手工)* ?"
)
_CHANGE_ZH = r"(?:修改|编辑|編輯|改动|改)"
# An order begins a sentence, or follows a short label or a piece of advice.
_START = r"(?:^|[.!;。！；] *+|(?<=▯)[,，] *+| [—–-] |^[^:：▯]{1,24}[:：])[^\w▯\"“'(（]*+"
# It ends with its sentence, or where a reason or a remedy begins.
_END = (
    r"(?: (?:ever|here|in this (?:repo|repository|project)|under any circumstances))?"
    r"(?= *+(?:$|[.!;:。！；：—–(（)）]|--? "
    r"|[,，] *+(?:use|always|it|because|否则|会|改用|使用|用|统一|请)))"
)
_USED = f"{_PROGRAM}|{_WHOLE_PROGRAM}"
# Each order has the kind of its rule, its words, and what its objects must look like.
_ORDERS = (
    ("run", rf"{_NEVER} (?:run|execute)(?: the)? {_OBJECTS}(?: commands?)?(?: {_BY_HAND})?", _ANY_COMMAND),
    ("run", rf"{_NEVER} (?:use (?:the )?)?{_OBJECTS}(?: commands?| flag)?(?: directly)?", _USED),
    (
        "run",
        rf"(?:always |only )?use ▯(?: only| exclusively)?(?:,| [—–-])? \(?(?:not|never) {_OBJECTS}",
        _USED,
    ),
    ("run", rf"{_NEVER_ZH}(?:运行|運行|执行|執行) ?{_OBJECTS} ?(?:命令)?", _ANY_COMMAND),
    ("run", rf"{_NEVER_ZH}(?:使用|用|跑)? ?{_OBJECTS} ?(?:命令)?", _USED),
    (
        "edit",
        rf"{_NEVER} {_CHANGE} (?:(?:any )?(?:generated )?(?:files?|anything) (?:in|under|inside) )?(?:the )?"
        rf"(?:generated )?{_OBJECTS}(?: (?:files?|folder|directory))?(?: {_BY_HAND})?",
        _PATH,
    ),
    (
        "edit",
        rf"{_OBJECTS}(?: is| are|:| [—–-]) \(?(?:auto-?)?generated\b[\w ]{{0,40}}?[,;.(—– -]++(?:and |so )?"
        rf"{_NEVER} {_CHANGE}(?: it| them)?(?: {_BY_HAND})?",
        _PATH,
    ),
    (
        "edit",
        rf"{_NEVER_ZH}{_CHANGE_ZH} ?{_OBJECTS} ?(?:目录|文件夹)?(?:[下中里]的?)?(?:任何|所有)?(?:文件)?",
        _PATH,
    ),
)
# Each item under such a title is an order without its "never".
_NEVER_TITLE = r"(?i)\W*+(?:never(?: do)?|do not|don['’]?ts?|禁止(?:事项|操作)?)\W*+"
# Each path that begins an item under such a title is not to be edited.
_NEVER_EDIT_TITLE = (
    r"(?i)\W*+(?:(?:auto-?)?generated (?:files|code)|files(?: to)?)?\W*+(?:never|do not|don['’]t) "
    r"(?:edit|modify|touch)(?: directly| manually| by hand| these(?: files)?)?\W*+"
)
# Wherever one of these stands in the paragraph, the order may not always hold.
_EXCEPTION = (
    r"(?i)\b(?:unless|except|exceptions?|until|(?<!-)only (?:if|when|on|in|for|after)|approval|permission)\b"
    r"|除非|除了|例外|未经|确认|同意"
)
# Nor may it with one of these in its sentence, before that, or in a title above it.
_OCCASION = (
    r"(?i)\b(?:if|without|when|whenever|while|during|before|after|sub-?agents?|workers?|reviewers?|phase"
    r"|step|mode|prod|production|windows|ci|server|container|main|master)\b"
    r"|如果|若|时|期间|阶段|之前|生产|本次|本轮"
)


class Prohibition(NamedTuple):
    """This is one command or glob that a sentence forbids."""

    kind: str
    text: str
    line: Line
    paragraph: str
    """The item or paragraph that holds the sentence, on one line."""


def find_prohibitions(document: Document) -> Iterator[Prohibition]:
    """Yield what a file's current entries forbid outright."""
    outline = document.agent_outline
    # The instructions hold for all work, whatever their own title says.
    exempt = [
        line for line in outline.lines[:1] if line.level == 1 and document.file.policy.holds_instructions
    ]
    skipped = outline.lines_under(lambda title: title not in exempt and _may_be_a_condition(title))
    skipped |= inactive_lines(outline)
    for entry in filter(is_current, document.entries):
        for lines in _paragraphs(entry.lines):
            if lines[0].start in skipped:
                continue
            paragraph = _paragraph_text(entry, lines)
            for kind, text in _forbidden_by(paragraph):
                line = next((line for line in lines if text in line.text), lines[0])
                yield Prohibition(kind, text, line, paragraph)


def _may_be_a_condition(title: Line) -> bool:
    """Return whether a heading, a lead-in or an item may limit what stands under it."""
    return bool(re.search(_EXCEPTION, title.text) or re.search(_OCCASION, title.text))


def _paragraphs(lines: list[Line]) -> Iterator[list[Line]]:
    """Yield each item and each paragraph, with the lines that continue it."""
    paragraph: list[Line] = []
    for line in lines:
        if paragraph and line.syntax != "text":
            yield paragraph
            paragraph = []
        if line.syntax in ("item", "text"):
            paragraph.append(line)
    if paragraph:
        yield paragraph


def _paragraph_text(entry: Entry, lines: list[Line]) -> str:
    """Return a paragraph on one line. An item such as "Run `x`" takes its "never" from the title above."""
    text = " ".join(read_tags(line.text).body.strip() for line in lines)
    if lines[0].syntax != "item" or lines[0].indent or not entry.titles:
        return text
    title = entry.titles[-1].text
    if re.fullmatch(_NEVER_TITLE, title) and re.match(r"(?i)(?:run|use|edit|modify) ", text):
        return f"Never {text[0].lower()}{text[1:]}"
    if re.fullmatch(_NEVER_TITLE, title) and text.startswith(("运行", "执行", "使用", "修改")):
        return f"禁止{text}"
    if re.fullmatch(_NEVER_EDIT_TITLE, title) and text.startswith("`"):
        return f"Never edit {text}"
    return text


def _forbidden_by(paragraph: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of each rule that a paragraph states."""
    if len(paragraph) > _MAX_PARAGRAPH or "▯" in paragraph or "~~" in paragraph:
        return
    code = f"{CODE}|{_BARE_COMMAND}"
    codes = [(match["code"] or match[0]).strip() for match in re.finditer(code, paragraph)]
    if not codes:
        return
    words = re.sub(r"\*+|__", "", re.sub(code, "▯", paragraph)).lower().replace("’", "'")
    if re.search(_EXCEPTION, words):
        return
    for kind, order, shape in _ORDERS:
        for match in re.finditer(_START + order + _END, words):
            rest_of_sentence = re.split(r"[.!。！]", words[match.end() :])[0]
            if re.search(_OCCASION, words[: match.end()] + rest_of_sentence):
                break
            first = words.count("▯", 0, match.start("objects"))
            for written in codes[first : first + match["objects"].count("▯")]:
                text = _STANDS_FOR.get(written.lower(), written)
                if re.fullmatch(shape, text) and not find_flaw(kind, text):
                    yield kind, text
