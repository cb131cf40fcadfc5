"""Find what stands where text used to be: U+FFFD, and lines like "[the rest is unchanged]".

Such a line is an elision. It is set off from the notes, as by brackets, dots or a comment; it points at
the file's own text; it says that this is kept or left out; and it says next to nothing else. So it is known
by the classes of its words, in any order, and not by its wording.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

from memwatchd.checks.check import Fault, key_for_lines
from memwatchd.text.markdown import PROSE, Line, outside_code

_SHORT_QUOTATION = "\"[^\"]{0,30}+\"|“[^”]{0,30}+”|「[^」]{0,30}+」|(?<!\\w)'[^']{0,30}+'"
_ABOUT_ENCODINGS = "(?i)fffd|replacement char|mojibake|garbl|乱码|亂碼|替换字?符|(?:显示|变)[为成]了? ?\ufffd"
# One that stands alone is spoken of, or was a dash. One before dots is a character cut in half.
_IN_A_WORD = "\ufffd(?:(?=\\w)|(?<=\\w.)(?!…|\\.\\.\\.))"

_LONGEST_ELISION = 160  # bytes
_DOTS = (b"...", "…".encode())
_OPENER = r"(?:[-*+] |#{1,6} |(?!))?+(?:[\[({<*_]|/\*|--|—|（|【)".encode()
_CLOSERS = (b"]", b")", b"}", b">", b"*", b"_", b"*/", b"--", *map(str.encode, ("—", "）", "】", "）。")))

_CLASSES = {
    # Which text is meant: all but what is shown, or what was there before.
    "rest": "rest remainder everything_else 其余 其餘 剩余 剩下 余下 以下 下文 上文 前文 后文",
    "earlier": """previous prior earlier older old existing original other remaining subsequent following
        preceding above below more 其他 其它 以上 后续 后面 之前 此前 以前 先前 前面 上面 下面 原有 现有
        已有 原来 历史 更早 此处 中间 原 旧""",
    "text": """file document doc content contents text note notes entry entries memory memories lines items
        decisions bullets code list log history handoff diary lessons 内容 內容 部分 记录 記錄 条目 笔记
        记忆 文件 文档 日志 正文 原文 行""",
    "section": "section sections paragraphs 章节 章節 小节 段落",
    # What is said of it.
    "same": """unchanged unmodified untouched unaltered same identical intact as_before as_is as_it_was
        as_they_were as_above no_change no_changes not_changed not_modified 不变 不變 未变 没变 未改 未修改
        未更改 无变 无改 无修改 没有变 没有改 不动 同前 同上 如前 照旧 原样 相同 一致""",
    "kept": "keep preserved retained kept remain remains stay stays continue continues here follows 保留",
    "omitted": """omitted elided truncated snipped abridged not_shown not_repeated left_out brevity
        省略 从略 略""",
    # These make it an instruction or a note.
    "other": """add new append insert put write edit leave do don must should will never not if when moved
        archived 请 勿 不要 必须 应 新 添加 归档""",
    "filler": """the this these of a all and is are was were been has have be to in for from as with left
        goes go it see line point exactly version further 的 均 都 皆 保持 维持 全部 所有 与 和 了 已 本 为
        化 动 条""",
}
_WORDS = {word.replace("_", " "): name for name, words in _CLASSES.items() for word in words.split()}
_PHRASES = sorted((word for word in _WORDS if " " in word or not word.isascii()), key=len, reverse=True)
_WORD = rf"(?:{'|'.join(_PHRASES)})(?![a-z])|[a-z]++|[^\W\d_]"
_MOST_UNKNOWN = 4  # By `_weight_of_unknown`, so that "rest of the billing notes" passes.


def find_replacement_characters(lines: list[Line]) -> Iterator[Fault]:
    """Yield the lines where U+FFFD has replaced letters: three in a row, or two anywhere in the file."""
    faults = []
    count = 0
    for line in lines:
        if line.syntax not in (*PROSE, "table", "quote") or "\ufffd".encode() not in line.raw:
            continue
        text = re.sub(_SHORT_QUOTATION, " ", outside_code(line.raw).decode(errors="ignore"))
        marks = len(re.findall(_IN_A_WORD, text)) + 2 * text.count("\ufffd" * 3)
        if marks and not re.search(_ABOUT_ENCODINGS, text):
            faults.append(Fault.whole_line(line, None))
            count += marks
    if count >= 2:
        yield from faults


def may_have_elisions(data: bytes) -> bool:
    """Tell, without reading the Markdown, whether `find_elisions` could find anything."""
    return any(map(_is_elision, filter(_is_set_off, data.removeprefix(BOM_UTF8).splitlines())))


def find_elisions(lines: list[Line]) -> Iterator[Fault]:
    """Yield each line that an agent has written in place of text that it meant to keep."""
    for line in lines:
        if line.syntax in PROSE and _is_set_off(line.raw) and _is_elision(line.raw):
            yield Fault.whole_line(line, None)


def elision_key(line: Line) -> str:
    """Return the key of the finding for the elision in this line."""
    return key_for_lines("debris", "elision", [line])


def _is_set_off(raw: bytes) -> bool:
    """Tell whether a line is short, and stands between marks, after `//` or beside dots."""
    if len(raw) > _LONGEST_ELISION:
        return False
    raw = raw.strip()
    if raw.endswith(_DOTS) or raw.lstrip(b"-*_# ").startswith((b"//", *_DOTS)):
        return True
    return raw.rstrip(b".").endswith(_CLOSERS) and re.match(_OPENER, raw) is not None


def _is_elision(raw: bytes) -> bool:
    """Tell whether the words of a line that is set off stand for text, and say nothing of their own."""
    text = raw.decode(errors="replace").lower().replace("as-is", "as is")
    if re.search(r"[`\"“]|\]\(|\[[ x]\]", text):  # It is a quotation, a link or a task.
        return False
    words = re.findall(_WORD, text)
    found = {_WORDS.get(word) for word in words}
    unknown = _weight_of_unknown(words)
    names_text = bool(found & {"text", "section"})
    if "other" in found or unknown > (_MOST_UNKNOWN if names_text else 0):
        return False
    has_dots = re.search(r"^\W*?(?:\.\.\.|…)|(?:\.\.\.|…) ?(?:[\])）】]|-->)", text) is not None
    points_at_text = "rest" in found or ("earlier" in found and names_text)
    if not found & {"same", "omitted"}:
        return points_at_text and (has_dots or ("kept" in found and not unknown))
    if points_at_text:
        return True
    if words[0] == "keep":  # It tells the next writer what to do.
        return False
    is_unspoken = has_dots or re.search(r"<!--|\[", text) is not None  # Round brackets may hold a remark.
    return "section" in found or (is_unspoken and not unknown and (names_text or "same" in found))


def _weight_of_unknown(words: list[str]) -> int:
    """Weigh the words that are in no class: two for an English word, and one for a Chinese character."""
    return sum(2 if word.isascii() else 1 for word in words if word not in _WORDS)
