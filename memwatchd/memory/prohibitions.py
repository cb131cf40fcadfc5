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
_FAR = 120
_OPENING = 24
_SENTENCE_END = r"[.!](?:\s|$)|[。！]"
# "Never use" also forbids libraries and keywords, so after it only these are taken for programs.
_PROGRAM = (
    r"(?:alembic|apt|apt-get|brew|bun|bundle|bunx|cargo|chmod|composer|conda|deno|docker|docker-compose"
    r"|dotnet|drizzle-kit|flutter|gh|git|go|gradle|helm|killall|kubectl|make|mvn|npm|npx|php|pip3?|pipenv"
    r"|pkill|pnpm|poetry|prisma|python3?|rails|rake|rm|sudo|supabase|terraform|uv|vercel|wrangler|yarn"
    r"|\./\S+) .+"
)
_INSTALLER = r"npm|npx|yarn|pnpm|bun|pip3?|poetry|conda"
_TOOL = r"(?:eslint|jest|prettier|pytest|tsc|ts-node|vitest)(?: .+)?"
_USED = rf"{_PROGRAM}|{_TOOL}|{_INSTALLER}|node|python3?|sudo|pkill|killall|[\w./-]+\.(?:sh|ps1)"
_INSTALLING = rf"(?:uv )?(?:{_INSTALLER})(?: (?:install|add|i))?"
_ANY_COMMAND = r"[a-z][a-z0-9_./-]*(?: .+)?"
_PATH = r"[\w.*/@-]*(?:/[\w.*-]*|\.(?:[a-z]{1,4}|swift|[a-z]*proj))"
# These name a command even without backticks.
_BARE_COMMAND = (
    r"(?<![A-Za-z0-9_./@-])(?:git (?:stash|rebase|push|commit|reset|clean)(?: --?[a-z-]+)*|git add -A|rm -rf"
    rf"|(?:{_INSTALLER})(?: install)?|sudo|--no-verify|(?i:force[- ]push))(?![A-Za-z0-9_@-]|\.\w)"
)
_LINK = r"\[([^\[\]]*+)\]\([^()]*+\)"
_STANDS_FOR = {
    "force push": "git push --force",
    "force-push": "git push --force",
    "--no-verify": "git commit --no-verify",
}

# The sentences are matched in lower case, without emphasis, and with ▯ for each piece of code.
_OBJECTS = r"(?P<objects>(?:[a-z.]+, ){0,3}▯(?:(?:[ ,，、/]|\b(?:or|and|nor)\b|或者?|和|及|(?!))++▯|(?!))*+)"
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
    r"(?:(?:, [a-z.]+)*,? or (?:[a-z.]+|any other [a-z ]{1,20}))?"
    r"(?: (?:ever|here|in this (?:repo|repository|project)|in your responses|under any circumstances))?"
    r"(?= *+(?:$|[.!;:。！；：—–(（)）→]|--? |,? ?(?:because|since|as (?:it|this|they)) "
    r"|[,，] *+(?:use|always|it|否则|会|改用|使用|用|统一|请|必须|始终)))"
)
_RUN = rf"(?:{_NEVER} (?:run|execute)(?: the)? |(?:{_NEVER_ZH}|{_NEVER} ?)(?:运行|運行|执行|執行) ?)"
_USE = (
    rf"(?:{_NEVER} (?:(?:use|call|invoke) (?:the |bare |raw |plain )?|使用 ?)?|{_NEVER_ZH}(?:使用|用|跑)? ?)"
)
_AFTER_COMMAND = rf"(?: commands?| flag| ?命令)?(?: {_BY_HAND})?"
# A project has one package manager, so a choice of one is a rule even with a few more words around it.
_CHOICE = (
    r"(?:(?:we |this (?:project|repo|repository) )?(?:always |only |must )?uses?"
    r"|package manage(?:r|ment)(?: is|:)"
    r"|(?:本?项目|包管理器?[:：]?)? ?(?:统一|始终|必须|只|请)?(?:使用|用)|包管理器?[:：])"
    r" ?(?:only )?(?:▯|uv|bun)(?: (?:v?[\d.x+]+|only|exclusively|workspaces))?"
)
_FOR_PACKAGES = (
    r"(?: (?:for|as|to) (?:(?:the|all|python|install|manage) )*(?:packages?|dependenc(?:y|ies)|everything)"
    r"(?: (?:manage(?:r|ment)|operations))?| ?(?:作为包管理器|管理依赖|安装依赖))?"
)
_REJECTING = rf"[ ,，(（—–-]*+(?:(?:and )?not |instead of |rather than |no |而?不是 ?|而非 ?|{_USE})"
# Each order has the kind of its rule, its words, and what its objects must look like.
_ORDERS = (
    ("run", _RUN + _OBJECTS + _AFTER_COMMAND, _ANY_COMMAND),
    ("run", rf"(?:forbidden|prohibited|禁止|严禁)[:：] ?{_OBJECTS}", _USED),
    ("run", _USE + _OBJECTS + _AFTER_COMMAND, _USED),
    ("run", rf"(?:always |only )?use ▯(?: only)?(?:,| [—–-])? \(?(?:not|never) {_OBJECTS}", _USED),
    ("run", _CHOICE + _FOR_PACKAGES + _REJECTING + _OBJECTS + _FOR_PACKAGES, _INSTALLING),
    (
        "run",
        rf"{_NEVER} (?:commit|(?:skip|bypass) [a-z -]{{0,20}}hooks) (?:with |using |via |\(){_OBJECTS}",
        "git commit --no-verify",
    ),
    (
        "edit",
        rf"{_NEVER} {_CHANGE} (?:(?:any )?(?:generated )?(?:files?|anything) (?:in|under|inside) )?(?:the )?"
        rf"(?:generated )?{_OBJECTS}(?: (?:files?|folders?|director(?:y|ies)|output))?(?: {_BY_HAND})?",
        _PATH,
    ),
    (
        "edit",
        rf"{_OBJECTS}(?: files)?(?: is| are|:| [—–-])? \(?(?:(?:auto-?|re)?generated\b[^.;]{{0,90}}?"
        rf"[,;.(—– -]++(?:and |so )?)?{_NEVER} {_CHANGE}(?: it| them)?(?: {_BY_HAND})?",
        _PATH,
    ),
    (
        "edit",
        rf"{_NEVER_ZH}{_CHANGE_ZH} ?{_OBJECTS} ?(?:目录|文件夹)?(?:[下中里]的?)?(?:任何|所有)?(?:文件)?",
        _PATH,
    ),
    ("edit", rf"{_OBJECTS} ?[^，。]{{0,12}}生成的?(?:文件|代码)?[，,（] ?{_NEVER_ZH}{_CHANGE_ZH}", _PATH),
)
# Each item under such a title, or after such a sign, is an order without its "never".
_NEVER_TITLE = (
    r"(?i)\W*+(?:(?:things to |you must )?never(?: do(?: this| these)?)?|do not(?: do)?|don['’]?ts?"
    r"|what not to do|(?:forbidden|prohibited)(?: actions| commands| operations)?"
    r"|(?:严格|绝对)?禁止的?(?:事项|操作|行为|命令)?)\W*+"
)
_NEVER_SIGNS = ("❌", "🚫", "⛔")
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
# Nor may it with one of these in its sentence, at the start of an earlier one, or in a title above it.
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
    """The item or paragraph on one line. A long one begins at the sentence."""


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
            for kind, text in dict.fromkeys(_forbidden_by(paragraph)):
                line = next((line for line in lines if text in line.text), lines[0])
                yield Prohibition(kind, text, line, _from_near(paragraph, text))


def _from_near(paragraph: str, text: str) -> str:
    """Return a paragraph from the sentence that names something, if that is far from its start."""
    at = max(paragraph.find(f"`{text}`"), paragraph.find(text), 0)
    if at < _FAR:
        return paragraph
    before = re.split(_SENTENCE_END, paragraph[:at])[-1]
    return (before + paragraph[at:]).lstrip()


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
    if lines[0].syntax != "item" or lines[0].indent:
        return text
    title = entry.titles[-1].text if entry.titles else ""
    if re.fullmatch(_NEVER_EDIT_TITLE, title) and text.startswith("`"):
        return f"Never edit {text}"
    if not re.fullmatch(_NEVER_TITLE, title) and not text.startswith(_NEVER_SIGNS):
        return text
    order = text.lstrip("".join(_NEVER_SIGNS) + "\ufe0f ")
    if re.match(r"(?i)`|(?:run|use|edit|modify|force|manually)\b", order):
        return f"Never {order[0].lower()}{order[1:]}"
    if order.startswith(("运行", "执行", "使用", "修改", "手动", "直接")):
        return f"禁止{order}"
    return text


def _forbidden_by(paragraph: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of each rule that a paragraph states."""
    if len(paragraph) > _MAX_PARAGRAPH or "▯" in paragraph or "~~" in paragraph:
        return
    paragraph = re.sub(_LINK, r"\1", paragraph)
    code = f"{CODE}|{_BARE_COMMAND}"
    codes = [(match["code"] or match[0]).strip() for match in re.finditer(code, paragraph)]
    if not codes:
        return
    words = re.sub(r"\*+|__", "", re.sub(code, "▯", paragraph)).lower().replace("’", "'")
    if re.search(_EXCEPTION, words):
        return
    for kind, order, shape in _ORDERS:
        for match in re.finditer(_START + order + _END, words):
            if _has_occasion(words, match.start("objects")):
                continue
            first = words.count("▯", 0, match.start("objects"))
            for written in codes[first : first + match["objects"].count("▯")]:
                text = _STANDS_FOR.get(written.lower(), written)
                if re.fullmatch(shape, text) and not find_flaw(kind, text):
                    yield kind, text


def _has_occasion(words: str, at: int) -> bool:
    """Return whether the sentence around an offset, or the start of an earlier one, may set a condition."""
    *earlier, start = re.split(_SENTENCE_END, words[:at])
    end = re.split(_SENTENCE_END, words[at:])[0]
    openings = [sentence[:_OPENING] for sentence in earlier]
    return any(re.search(_OCCASION, text) for text in (*openings, start + end))
