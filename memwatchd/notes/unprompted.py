"""Decide which entries bear on a prompt that did not ask for any.

Two ideas recur. A *generic prompt* is one of those in `generic_prompts.txt`, which could be typed in any
project, so what an entry shares with them says nothing about it. A *specific term* is one that none of
them has.
"""

import math
import re
import unicodedata
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from memwatchd.base.app_dirs import replace_text
from memwatchd.base.findings import key_of
from memwatchd.notes.encoder import Encoder, Floats
from memwatchd.notes.index import index_terms, query_terms
from memwatchd.notes.model import REVISION
from memwatchd.notes.ranking import Flags, Scores, Table

# An entry is given if its cosine to the prompt, corrected by the weights below, reaches this.
_THRESHOLD = 0.33
# Added for each specific term that it shares, so that a shared name counts in a long prompt too.
_SPECIFIC_TERM_WEIGHT = 0.02
# Times its mean cosine to the nearest generic prompts, taken off: a vague entry resembles every prompt.
_VAGUENESS_WEIGHT = 0.5
# Times the logarithm of the prompt's length over a short one's, taken off: a long one resembles everything.
_LENGTH_WEIGHT = 0.025
_SHORT_PROMPT_BYTES = 30
# Times how far its cosine to the tenth nearest entry exceeds `_UNCROWDED`, taken off: see `_crowding`.
_CROWDING_WEIGHT = 0.25
_UNCROWDED = 0.5
_NEIGHBOURS = 10
_MAX_CANDIDATES = 32

# Without the model: the share of the prompt's terms that an entry needs, by its specific terms.
_COVERAGE_WITH_ONE = 0.45
_COVERAGE_WITH_SEVERAL = 0.3

# Words that steer an agent in any project. "How", "which", "where" and their Chinese kin are left out,
# since "how do we deploy?" asks what the memory may know.
_ENGLISH_STEERING = frozenset(
    """a about above absolutely ack actually after again agree agreed ah ahead all already alright also am
    amazing amend an and another any anything anyway apply approve approved are as at awesome back bad be
    before begin better both branch break brilliant broke broken bug build but by bye can cancel carry change
    changes check cheers clean cleanup close code commit complete confirm confirmed continue cool correct
    could create d debug definitely delete deploy did didn diff do does doesn don done down else enough error
    everything exactly excellent execute explain fail failure false file fine finish first fix for forget
    format forward from further get give go good got great gtg ha haha have he hello help here hey hi hm hmm
    hold i idea if implement in indeed install is isn issue it its job just keep kk last later leave left let
    lets lgtm like lint ll lol look lot m main make many master maybe me merge mind mistake more move much my
    nah need never nevermind next nice no none nope not nothing now np of off oh ok okay okey on once one oops
    open option or out over pass pause perfect plan please pls plz pr problem proceed pull push quit re read
    ready really rebase rebuild redeploy redo refactor release remove repeat rerun rest restart resume retry
    revert review right roger roll rollback run s same save second see seem send sense sgtm ship should show
    skip so sorry sound squash start stash status step still stop submit suite summarise summarize sure t take
    task test thank that the them then there these thing third this those thx time to too totally true try two
    ty understood undo up update us use ve verify very wait want was way we well what whatever why will with
    work worries would wow wrong yay yea yeah yep yes yet you your yup""".split()  # noqa: SIM905
)
_CHINESE_STEERING = """
    继续 接着 下去 下一步 一步 开始 执行 运行 进行 实现 完成 结束 搞定 处理 解决 修复 修改 改动 更改
    重试 重新 重启 重来 提交 推送 合并 拉取 部署 发布 上线 构建 编译 打包 测试 检查 审查 确认 确定 验证 回滚
    回退 撤销 撤回 恢复 还原 取消 暂停 停止 跳过 保存 删除 清理 更新 优化 重构 总结 解释 代码 文件 分支 任务
    方案 计划 问题 错误 报错 失败 成功 通过 可以 明白 知道 了解 收到 同意 正确 没错 不错 完美 谢谢 多谢 感谢
    辛苦 麻烦 当然 随便 为什么 什么 怎么回事 怎么样 怎么办 刚才 现在 然后 还是 仍然 依然 已经 全部 所有 其他
    剩下 直接 这样 那样 一下 一遍 一次 一点 稍等 试试 看看 起来 需要 应该 按照 效果 继续做 哈哈
    繼續 執行 測試 謝謝 確認 問題 還是 開始 對 沒 試 這 樣 個 嗎
    好 的 了 吧 吗 呢 啊 呀 哦 噢 嗯 啦 哈 呗 嘛 行 是 对 不 没 有 无 请 帮 我 你 您 它 们 这 那 个 些 把 给
    再 还 又 也 都 就 先 并 和 很 太 真 挺 棒 做 干 搞 弄 改 修 跑 试 看 查 来 去 走 停 等 算 用 要 能 说 按
    照 删 掉 完 下 上 错 懂 选 第 一 二 三 办""".split()  # noqa: SIM905
_CHINESE_STEERING_WORD = "|".join(sorted(_CHINESE_STEERING, key=len, reverse=True))
_LONGEST_BARE_PROMPT = 120


def is_bare(prompt: str) -> bool:
    """Return whether the prompt names no subject, like "ok, commit and push", "继续" or "2"."""
    if len(prompt) > _LONGEST_BARE_PROMPT:
        return False
    rest = re.sub(_CHINESE_STEERING_WORD, " ", unicodedata.normalize("NFKC", prompt).lower())
    words = re.findall(r"\d+(?:\.\d+)+|\w+", rest)  # A version number is one word.
    return all(map(_is_steering, words))


def find_relevant(table: Table, prompt: str, scores: Scores, among: Flags, generic: Floats | None) -> Flags:
    """Return which of the entries `among` bear on the prompt.

    `generic` holds the generic prompts' vectors, or is None without the model. An entry that has no
    vector is judged by its keywords.
    """
    specific = _count_specific_terms(table, prompt)
    coverage_needed = np.where(specific > 1, _COVERAGE_WITH_SEVERAL, _COVERAGE_WITH_ONE)
    by_keyword = among & (specific > 0) & (scores.coverage >= coverage_needed)
    if generic is None:
        return by_keyword
    embedded = among & table.entries["embedded"]
    # The model makes little of an identifier, so having every term is enough by itself.
    by_every_term = embedded & (specific > 0) & scores.has_every_term
    closeness = scores.cosine + _SPECIFIC_TERM_WEIGHT * specific
    by_meaning = _close_in_meaning(table, prompt, closeness, embedded, generic)
    relevant: Flags = (by_keyword & ~embedded) | by_every_term | by_meaning
    return relevant


@cache
def generic_vectors(encoder: Encoder, state: Path) -> Floats:
    """Return a vector for each generic prompt. They take seconds to make, so they are saved in `state`."""
    text = _read_generic_prompts()
    prompts = text.splitlines()
    file = state / "generic-vectors"
    try:
        checksum, packed = file.read_text("ascii").split()
    except (OSError, ValueError):
        checksum = packed = ""
    if checksum != key_of(REVISION, text, packed):
        packed = b64encode(encoder.encode(prompts).astype("<f2").tobytes()).decode()
        with suppress(OSError):
            replace_text(file, f"{key_of(REVISION, text, packed)}\n{packed}\n")
    return np.frombuffer(b64decode(packed), "<f2").astype(np.float32).reshape(len(prompts), -1)


def _is_steering(word: str) -> bool:
    """Return whether a word, in any inflection, only steers the agent."""
    if re.fullmatch(r"[a-z]|\d{1,2}", word):  # The choice of an option.
        return True
    stem = re.sub(r"(?:ing|ed|es|s)$", "", word)
    without_doubled_end = re.sub(r"(.)\1+$", r"\1", stem)
    return not _ENGLISH_STEERING.isdisjoint([word, stem, f"{stem}e", without_doubled_end])


def _read_generic_prompts() -> str:
    return Path(__file__).with_name("generic_prompts.txt").read_text("utf-8")


@cache
def _generic_terms() -> frozenset[str]:
    return frozenset(index_terms(_read_generic_prompts()).lower().split())


def _count_specific_terms(table: Table, prompt: str) -> Floats:
    """Return how many specific terms each entry shares with the prompt."""
    counts = np.zeros(len(table.entries), np.float32)
    for term in query_terms(prompt):
        if len(term) > 1 and term not in _generic_terms():
            counts[table.having(term)] += 1
    return counts


def _close_in_meaning(table: Table, prompt: str, closeness: Floats, among: Flags, generic: Floats) -> Flags:
    """Return which entries are closer to the prompt than vagueness, its length and chance account for."""
    positions = np.flatnonzero(among)
    candidates = positions[np.argsort(-closeness[positions])[:_MAX_CANDIDATES]]
    vagueness = _highest(table.vectors(candidates) @ generic.T, _NEIGHBOURS).mean(axis=-1)
    # Bytes, because a Chinese character says about as much as three letters.
    length = max(len(prompt.encode(errors="replace")), _SHORT_PROMPT_BYTES)
    score = closeness[candidates] - _VAGUENESS_WEIGHT * vagueness
    score -= _LENGTH_WEIGHT * math.log(length / _SHORT_PROMPT_BYTES)
    score -= _CROWDING_WEIGHT * _crowding(table, table.vectors(candidates))
    close = np.zeros(len(table.entries), bool)
    close[candidates[score >= _THRESHOLD]] = True
    return close


def _crowding(table: Table, vectors: Floats) -> Floats:
    """Return how densely other entries lie around each of these.

    One of many similar entries will be near a prompt by chance. A threshold that rose with the size of the
    whole memory would also hide the entries that have their subject to themselves.
    """
    if len(table.entries) <= _NEIGHBOURS:
        return np.zeros(len(vectors), np.float32)
    nearest = _highest(table.cosines(vectors), _NEIGHBOURS + 1)  # One of them is the entry itself.
    crowding: Floats = (nearest.min(axis=-1) - _UNCROWDED).clip(0)
    return crowding


def _highest(cosines: Floats, count: int) -> Floats:
    """Return the `count` highest values of each row, in no order."""
    return np.partition(cosines, -count, axis=-1)[..., -count:]
