"""The words by which people mark the state of the work, standing rules, and what is neither.

Each table gives a cue its phrases: English, then Chinese, then other languages. A phrase in ASCII
matches whole words in any letter case, and any other matches anywhere.
"""

import re
import string
from collections import defaultdict
from functools import lru_cache

_IN_TEXT = {
    "ban": """must not, mustn't, must never, forbidden, prohibited, not allowed, off limits,
        under no circumstances, 禁止, 严禁, 不要, 不得, 不准, 不许, 不允许, 切勿, 请勿, 绝不, 绝对不,
        别再, 嚴禁, してはいけない, 금지, нельзя, запрещ, verboten, niemals, prohibido, proibido,
        interdit, dilarang, jangan, 🚫, ⛔""",
    "prohibition": """never, do not, don't, should not, shouldn't, avoid,
        不能, 不可以, 不应, 避免, nunca, jamais""",
    "obligation": """must, always, mandatory, make sure, be sure, remember to, ask before, ask first,
        only when, only if, only after, unless, from now on, going forward, source of truth, frozen,
        必须, 务必, 一律, 始终, 永远, 强制, 一定要, 只能, 记得, 以后, 应使用, 保持不变, 为准, 必須, 必ず,
        반드시, всегда, обязательно, immer, siempre, sempre, toujours, wajib, selalu""",
    "verb": "use, keep, prefer, ask, treat, only, verify, leave, stop, no",
    "warning": """important, critical, warning, caution, gotcha, pitfall, lesson, rule, careful, beware,
        silently, recurring, how to apply, instead, on purpose, deliberately, intentionally,
        重要, 注意, 教训, 铁律, 红线, 踩坑, 规则, 原则, 正确做法, 遗漏, 教訓, ⚠, 🚨, ❗""",
    "person": """user said, user wants, user asked, user prefers, user explicitly, user confirmed,
        user decided, user's call, owner said, owner wants, owner decided, explicitly, prefers, dislikes,
        hates, approval, permission, 用户要求, 用户明确, 用户说, 用户偏好, 用户希望, 用户确认, 用户同步,
        用户验收, 授权, 偏好""",
    "open": """todo, next step, next steps, next action, next up, next session, pending, blocked,
        blocker, unfinished, waiting, awaiting, in progress, unresolved, not yet, still open,
        still needs, remaining, deferred, outstanding, follow up, current focus, stopped at, left off,
        wip, 待办, 下一步, 待修复, 待确认, 待处理, 待验证, 待清理, 待执行, 未完成, 未解决, 尚未, 进行中,
        阻塞, 遗留, 后续, 暂缓, ⏳, 🚧""",
    "ages": """now, today, tonight, tomorrow, yesterday, currently, this week, next week, last week,
        this month, next month, this morning, ago, soon, not yet, uncommitted, unpushed, unmerged,
        not committed, not pushed, not merged, 现在, 今天, 今晚, 明天, 后天, 昨天, 目前, 当前, 本周,
        下周, 上周, 下个月, 尚未, 待提交, 未提交, 未推送, 未合并""",
}

_IN_TITLES = {
    "current": """start here, starts here, current, active, status, where we are, where things stand,
        left off, read first, read this first, resume, right now, in progress, in flight, focus,
        next session, latest, 当前, 现状, 目前, 进行中, 最新, 状态, 恢复入口, 當前""",
    "open": """next, todo, todos, to do, open, pending, blockers, blocker, blocked, waiting, remaining,
        unresolved, outstanding, follow up, follow ups, known issues, known gaps, tech debt, concerns,
        deferred, backlog, what's left, upcoming, 待办, 下一步, 后续, 遗留, 未完成, 未解决, 待处理, 待确认,
        阻塞, 已知问题, 已知事项, 待辦""",
    "rules": """rule, rules, constraints, conventions, boundaries, guardrails, invariants, principles,
        preferences, preference, lessons, lesson, learnings, learned, gotchas, gotcha, pitfalls,
        mistakes, feedback, corrections, never, always, must, do not, don't, don'ts, important,
        warnings, policy, remember, remembering, red lines, about the user, out of scope, non goals,
        caveats, traps, avoid, forbidden,
        不要, 严禁, 必须, 规则, 规范, 约束, 约定, 原则, 偏好, 教训, 经验, 踩坑, 注意, 禁止, 红线, 铁律, 边界,
        重要提示, 必读, 規則, ⚠""",
    "decisions": """decisions, decision, facts, checklist, cheat sheet, retrospective, soul, user,
        决策, 决定, 要点, 速查""",
    "finished": """done, completed, complete, shipped, validated, what we did, what was done,
        what was built, what works, landed, accomplishments, accomplished, changes, changelog, history,
        previous, previously, prior, earlier, fixed, implemented, verification,
        已完成, 完成内容, 已实现, 历史, 变更, 验证, 修改文件, ✅""",
    "reference": """structure, stack, metrics, velocity, files, index, commands, dependencies,
        how to use, legend, 图例,
        usage, template, format, example, examples, references, sources, links, evolution,
        目录, 结构, 技术栈, 索引, 使用方式, 使用说明, 模板, 示例, 文件清单""",
}

# These words give an order where they open a sentence or are in capitals, and elsewhere only describe.
_SENTENCE_START = r"(?:^|[.;:!—–*(] ?+|- )[ *_]*+"
_BAN = re.compile(
    rf"(?m)(?i:{_SENTENCE_START}(?:never|do \**not|don['’]t|always|avoid))\b|NEVER|ALWAYS|MUST|[Oo] NOT"
)
_ORDER = re.compile(rf"(?im){_SENTENCE_START}(?:{_IN_TEXT['verb'].replace(', ', '|')}) ")
TICKED = re.compile(r"[-+*|\s\d.)]*+(?:\[[xX]\]|~~|✅|✓|✔)")
_UNTICKED = re.compile(r"(?m)^[-+* \t\d.)]*+\[ \]")
_TITLE_CHARACTERS = 60
_SEPARATORS = bytes.maketrans(
    string.punctuation.replace("'", "").encode() + bytes(range(128, 256)), b" " * (31 + 128)
)


class _Table:
    """Finds the phrases of one table, in a single pass over a text's words."""

    def __init__(self, table: dict[str, str]) -> None:
        self._by_first_word: dict[bytes, list[tuple[bytes, str]]] = defaultdict(list)
        self._by_first_character: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for cue, phrases in table.items():
            for phrase in map(str.strip, phrases.split(",")):
                if phrase.isascii():
                    self._by_first_word[phrase.split()[0].encode()].append((f" {phrase} ".encode(), cue))
                else:
                    self._by_first_character[phrase[0]].append((phrase, cue))

    def find(self, text: str) -> list[str]:
        """Return a cue for each different phrase in the text."""
        words = text.replace("’", "'").encode(errors="replace").lower().translate(_SEPARATORS).split()
        found = []
        if first_words := self._by_first_word.keys() & words:
            spaced = b" %b " % b" ".join(words)
            for word in first_words:
                found += [cue for phrase, cue in self._by_first_word[word] if phrase in spaced]
        if not text.isascii():
            lowered = text.lower()
            for character in self._by_first_character.keys() & lowered:
                found += [cue for phrase, cue in self._by_first_character[character] if phrase in lowered]
        return found


_TEXT_TABLE = _Table(_IN_TEXT)
_TITLE_TABLE = _Table(_IN_TITLES)


def cues_in_text(text: str) -> list[str]:
    """Return a cue for each different phrase in an entry.

    An imperative adds "ban" or "order". A box that is left to tick adds "unticked" and "open", and an entry
    that is ticked off or struck through "ticked".
    """
    cues = _TEXT_TABLE.find(text)
    if "[ ]" in text and _UNTICKED.search(text):
        cues += ["unticked", "open"]
    elif TICKED.match(text):
        cues.append("ticked")
    if ("prohibition" in cues or "obligation" in cues) and _BAN.search(text):
        cues.append("ban")
    if "verb" in cues and _ORDER.search(text):
        cues.append("order")
    return cues


@lru_cache(4096)
def cues_in_title(title: str) -> frozenset[str]:
    """Return the cues at the start of a heading, a label or a file's name."""
    return frozenset(_TITLE_TABLE.find(title[:_TITLE_CHARACTERS]))
