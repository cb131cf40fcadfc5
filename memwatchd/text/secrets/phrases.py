"""Find the value that a label announces, in an assignment or in a sentence.

The further a value is from its label, and the vaguer the label, the more random it has to look.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from memwatchd.text.secrets.labels import (
    NOT_SECRET_AFTER,
    LabelKind,
    SecretLabel,
    describe,
    is_coin_address,
    skip_user_name,
    suits_label,
)
from memwatchd.text.secrets.values import (
    LETTERS,
    MASK,
    PASSWORD,
    Secret,
    Value,
    holds_any,
    holds_uuid,
    is_generated,
    is_hex,
    is_literal,
    is_password,
    is_password_in_prose,
    is_uuid,
    is_words,
    keep_only,
    read_value,
    whole_secret,
)


def _encoded(*texts: str) -> tuple[bytes, ...]:
    return tuple(text.encode() for text in texts)


_REACH = 120  # bytes from a label in which its value may stand
_LONG_REACH = 400  # or when the value is before it, or on a later line
_MOST_WORDS = 10  # between a label and its value
_RUN_EDGE = 3  # labels at either end of a run that are still read
_SHORTEST_VALUE = 6  # bytes, which with its sign needs a wider gap
_SHORTEST_GENERATED = {"password": 8, "key": 12, "token": 16, "vague": 16, "login": 16}
_ONLY_LETTERS = keep_only(LETTERS)

_ASSIGNMENT_SIGNS = (
    *"=== !== == != := => -> = : | > value= ：".encode().split(),
    *(b',"', b", '", b', "', b",'"),  # the next argument of a call
)
# A word that is more than small letters after a first one, so that prose is passed over at speed.
_CANDIDATE = re.compile(
    rb"""(?<![!#-&(-_a-~])(?![*(]*[A-Za-z][a-z-]{0,12}[.,:;)*]*(?![!-~]))[!#-&(-_a-~]{6,}"""
)
_BEFORE_VALUE = b"*(:=|,"
_SENTENCE_ENDS = _encoded(". ", "! ", "? ", "。", "！", "？")
_CLAUSE_ENDS = (*_encoded(",", ";", "，", " | "), MASK)
_OPENING_QUOTES = _encoded(*"\u3000“‘「『【（")
# What stands right before a value that is being given.
_LINKS = (
    *": = -> / | - 's ： → — – 是 为 為 成 成了 为了 用 填 输入".encode().split(),
    *(b" " + word for word in b"is was to now be as are still currently remains use".split()),
)
# And before one that is given in a later clause: "the password changed, it is ...".
_RESTATEMENTS = _encoded(
    "it is", "it's", "now", "one is", "的是", "现在是", "换成", "换成了", "改成", "改成了", "改为", "→"
)
# What can follow a label that is the subject of its sentence, and not part of "password reset page".
_AFTER_SUBJECT = frozenset(
    b"for of on to in at is was has had now will should must got set reset we i that are remains here "
    b"there".split()
)
# The Chinese for words of NOT_SECRET_AFTER, such as commit, hash, address and file.
_NOT_SECRET_IN_CHINESE = _encoded("提交", "哈希", "地址", "文件", "指纹", "版本", "合约", "路径", "模型")

# A value and what leads from it to the label, as in "use ... as the password"; and clues to that.
_VALUE_BEFORE_LABEL = (
    r"""([!#-&(-_a-~]{6,}+)[`"'*]{0,3} ?(?:\(|（|(?:as|is|was|for) (?:the|my|our|a|an|its|your) """
    r"""|as |(?:作为|是|当作|当|做|这个)(?:[\x80-\xff]{0,24}| ))(?:[\w-]{1,16} ?){0,3}$"""
).encode()
_BEFORE_LABEL = _encoded(" as ", " is ", " was ", " for ", *"(为是当做个（")
_PAIR_BEFORE_LOGIN = (
    r"""(?:[Uu]se |用 ?)`?[\w.@+-]++`? ?/ ?`?([!#-&(-_a-~]++)`? ?(?:to (?:log|sign) ?)?$""".encode()
)


class _Gap(NamedTuple):
    """A gap is the text between a label and a value later in its sentence."""

    text: bytes  # in lower case, without the quotes that open the value
    words: list[bytes]
    is_linked: bool  # It is empty, or ends in something like "is" or "=".
    is_one_clause: bool

    @property
    def is_direct(self) -> bool:
        """Tell whether it leads straight from the label to the value."""
        return self.is_linked and self.is_one_clause


def find_in_phrases(data: bytes, labels: list[SecretLabel]) -> Iterator[Secret]:
    """Yield the secrets that `labels` announce. For each, the plainest kind of phrase that has any counts."""
    secret_end = 0
    for index, label in enumerate(labels):
        if label.start < secret_end or _is_buried(labels, index):  # The first is part of a secret.
            continue
        for find in (_find_assigned, _find_later, _find_earlier, _find_below):
            if found := [each for each in find(data, label) if not _spells_label(data, label, each)]:
                yield from found
                is_next_to_label = found[0].start < label.end + 8
                if is_next_to_label:
                    secret_end = max(secret_end, found[0].end)
                break


def _is_buried(labels: list[SecretLabel], index: int) -> bool:
    """Tell whether a label is deep in a run such as `key=key=key=`, which leaves no room for a value."""
    if not _RUN_EDGE <= index < len(labels) - _RUN_EDGE:
        return False
    run = labels[index - _RUN_EDGE : index + _RUN_EDGE + 1]
    return all(after.start - before.end <= _SHORTEST_VALUE for before, after in pairwise(run))


def _find_assigned(data: bytes, label: SecretLabel) -> Iterator[Secret]:
    """Yield the value of `label = value`, in any syntax."""
    window = data[label.end : label.end + _REACH]
    rest = window.lstrip(b"*`\"'\\]").lstrip(b" \t")
    if not rest.startswith(_ASSIGNMENT_SIGNS):
        return
    sign = next(sign for sign in _ASSIGNMENT_SIGNS if rest.startswith(sign)).rstrip(b"\"' ")
    rest = rest.removeprefix(sign).removeprefix(b"**").lstrip(b" \t")
    at = label.end + len(window) - len(rest)
    value_at = skip_user_name(data, at) if label.kind == "login" else at
    value = read_value(data, value_at)
    if sign == b">" and value.text.startswith((b"@", b"<")):  # <user>:<password>@host
        return
    if value_at > at:
        is_secret = is_password_in_prose(value.text)
    elif label.kind == "password":
        is_secret = _is_assigned_password(value, sign, is_bare_equals=data[label.end : at] == b"=")
    else:
        is_secret = suits_label(value.text, label.kind)
    if is_secret:
        yield whole_secret(data, value.start, value.end, describe(label.kind))


def _spells_label(data: bytes, label: SecretLabel, secret: Secret) -> bool:
    """Tell whether a value is only its label in camel case, as `s3SecretKey` is for `S3_SECRET_KEY`."""
    value = data[secret.start : secret.end]
    before = data[max(0, label.end - _REACH) : label.end]
    is_camel_case = value[:1].islower() and not value.islower()
    return is_camel_case and before.replace(b"_", b"").lower().endswith(value.lower())


def _is_assigned_password(value: Value, sign: bytes, *, is_bare_equals: bool) -> bool:
    """Tell whether a value after "password" and `sign` is one. A bare `=` has no spaces around it."""
    text = value.text
    if sign in (b"|", b","):  # The next cell or argument may be about something else.
        return is_password_in_prose(text) or (text.isdigit() and is_password(text))
    if is_password(text):
        return True
    # Plain words are prose after a colon ("password: required"), but not in quotes or right after `=`.
    if sign == b">" or not (value.quote or is_bare_equals):
        return False
    is_passphrase = text.count(b" ") >= 3 and text.islower() and value.quote != b"`"
    if b" " in text and not is_passphrase:
        return False
    return len(text) >= 8 and is_words(text) and is_literal(text)


def _find_later(data: bytes, label: SecretLabel) -> Iterator[Secret]:
    """Yield the values further on in the label's sentence."""
    for value in _later_values(data, label):
        between = data[label.end : value.start]
        if between.count(b" ") > _MOST_WORDS or holds_any(between, _SENTENCE_ENDS):
            return
        kind = label.kind
        if kind == "login" and (password_at := skip_user_name(data, value.start)) > value.start:
            value = read_value(data, password_at)
            between += b"/"
        elif kind in ("login", "vague") and _is_user_in_tuple(between):
            kind = "login"
            between = b"/"
        if _is_announced(value.text, between, kind):
            yield whole_secret(data, value.start, value.end, describe(kind))


def _later_values(data: bytes, label: SecretLabel) -> Iterator[Value]:
    """Yield each word in the rest of the label's line that is not plainly prose."""
    line = data[label.end : label.end + _REACH].partition(b"\n")[0]
    is_english = data[label.start] < 0x80
    needs_long_value = label.kind in ("vague", "token") and b"(" not in line[:2]
    for match in _CANDIDATE.finditer(line):
        word = match[0]
        if label.is_terse and line[: match.start()].strip(b" `\"'") not in (b"", b"is"):
            return
        if match.start() == 0 and is_english and word[0] not in _BEFORE_VALUE:
            continue  # The label is part of a longer word, as in `rbac.authorization.k8s.io`.
        if needs_long_value and len(word) < 16:
            continue
        yield _read_word_with_quotes(data, label.end + match.end() - len(word.lstrip(_BEFORE_VALUE)))


def _read_word_with_quotes(data: bytes, at: int) -> Value:
    """Read the value at `at` up to its closing quote, if a quote opens it and it is one word."""
    follows_quote = data[at - 1] in b"`\"'"
    value = read_value(data, at - 1 if follows_quote else at)
    if value.quote and b" " in value.text:
        return read_value(data, at)
    return value


def _is_user_in_tuple(between: bytes) -> bool:
    """Tell whether this is what comes between label and password in `auth=("user", "password")`."""
    return between.startswith((b"(", b"=(")) and between.endswith((b'", "', b"', '"))


def _is_announced(value: bytes, between: bytes, kind: LabelKind) -> bool:
    """Tell whether a label, and the words `between` it and `value`, give that value as a secret."""
    is_random = is_generated(value, _SHORTEST_GENERATED[kind])
    if not is_random and (kind in ("token", "vague") or not is_password(value)):
        return False
    gap = _read_gap(between)
    if _changes_subject(gap):
        return False
    if kind == "login":
        return _announces_login(gap, value, is_random)
    if is_random:
        return _announces_random_value(gap, value, kind)
    return _announces_chosen_value(gap, value, kind)


def _read_gap(between: bytes) -> _Gap:
    text = between.lower().rstrip(b" \t`\"'*(")
    for quote in _OPENING_QUOTES:
        text = text.removesuffix(quote)
    is_empty = not text.strip(b"*`")
    is_aside = text.startswith(b" (") and text.endswith(b")")
    ends_in_option = text.rpartition(b" ")[2] in (b"-t", b"--body", b"--value", b"basic")
    return _Gap(
        text,
        _words(text),
        is_linked=is_empty or is_aside or ends_in_option or text.endswith(_LINKS),
        is_one_clause=not holds_any(text, _CLAUSE_ENDS),
    )


def _changes_subject(gap: _Gap) -> bool:
    """Tell whether the sentence has turned to something about the secret, such as its hash or its file."""
    return (
        not NOT_SECRET_AFTER.isdisjoint(gap.words)
        or holds_any(gap.text, _NOT_SECRET_IN_CHINESE)
        or gap.text.endswith(b'id":')
    )


def _announces_login(gap: _Gap, value: bytes, is_random: bool) -> bool:
    """Judge a value after a word such as "login", which may as well be the user's name."""
    follows_user = gap.text.endswith(b"/") or (gap.text.startswith(b" with ") and gap.text.endswith(b" and"))
    if follows_user:
        return is_password_in_prose(value)
    if not is_random or not gap.is_one_clause:
        return False
    if gap.is_linked and len(gap.words) <= 1 and not is_uuid(value):
        return True
    return (gap.is_linked or gap.text.endswith(b"with")) and not _may_be_id(value)


def _announces_random_value(gap: _Gap, value: bytes, kind: LabelKind) -> bool:
    """Judge a value that looks generated, which needs little support from the sentence."""
    if gap.is_direct:
        is_commit = kind == "vague" and is_hex(value) and len(value) == 40 and len(gap.words) > 1
        return suits_label(value, kind) and not is_commit
    if _may_be_id(value) or is_coin_address(value):
        return False
    return kind != "vague" or gap.is_linked or gap.is_one_clause


def _announces_chosen_value(gap: _Gap, value: bytes, kind: LabelKind) -> bool:
    """Judge a value that a person may have thought up, which the sentence must plainly give."""
    if not _is_restatement(gap) and not (gap.is_direct and _follows_subject(gap)):
        return False
    is_pin = kind == "password" and value.isdigit() and len(gap.words) <= 1 and len(gap.text) <= 12
    return is_pin or is_password_in_prose(value)


def _is_restatement(gap: _Gap) -> bool:
    """Tell whether the value is given after a pause, as in "the password, which we changed, is ..."."""
    if gap.text == b"," or gap.text.endswith(_RESTATEMENTS):
        return True
    return gap.text.startswith(b",") and gap.text.endswith(b", is")


def _follows_subject(gap: _Gap) -> bool:
    """Tell whether the label before this gap is what the sentence is about."""
    if not gap.text.lstrip()[:1].isalpha():
        return True
    return gap.words[0] in _AFTER_SUBJECT or gap.words[0].endswith(b"ed")


def _may_be_id(value: bytes) -> bool:
    """Tell whether it could as well be a commit, a checksum, a UUID, or part of a path or of other code."""
    is_hash = is_hex(value) and len(value) in (12, 40, 64)
    return is_hash or holds_uuid(value) or re.match(rb"[\w.-]*[a-z]{4}[=:/(\\]", value) is not None


def _find_earlier(data: bytes, label: SecretLabel) -> Iterator[Secret]:
    """Yield the value of "use ... as the password"."""
    if label.kind == "login":
        yield from _find_pair_before(data, label)
        return
    if label.is_terse or not holds_any(data[max(0, label.start - 40) : label.start], _BEFORE_LABEL):
        return
    line = data[max(0, label.start - _LONG_REACH) : label.start].rpartition(b"\n")[2]
    offset = label.start - len(line)
    first_word_in_reach = line.rfind(b" ", 0, max(0, len(line) - 50)) + 1
    for match in _CANDIDATE.finditer(line, first_word_in_reach):
        if not _may_precede_label(match[0], label.kind):
            continue
        if re.compile(_VALUE_BEFORE_LABEL).match(line, match.start()):
            yield Secret(offset + match.start(), offset + match.end(), describe(label.kind))
            return


def _may_precede_label(value: bytes, kind: LabelKind) -> bool:
    """Tell whether a value is odd enough to be a secret though its label comes only afterwards."""
    if is_hex(value) and len(value) in (7, 8, 40):  # a commit
        return False
    if kind == "password":
        return is_generated(value, 8) or is_password_in_prose(value)
    return is_generated(value, 16) and suits_label(value, kind)


def _find_pair_before(data: bytes, label: SecretLabel) -> Iterator[Secret]:
    """Yield the password of "use admin / ... to log in"."""
    line = data[max(0, label.start - _REACH) : label.start].rpartition(b"\n")[2]
    offset = label.start - len(line)
    if b"/" in line and (match := re.search(_PAIR_BEFORE_LOGIN, line)) and is_password_in_prose(match[1]):
        yield Secret(offset + match.start(1), offset + match.end(1), PASSWORD)


def _find_below(data: bytes, label: SecretLabel) -> Iterator[Secret]:
    """Yield a value alone on the line after a label that is a heading, a YAML name, or ends in a colon."""
    rest, newline, _later_lines = data[label.end : label.end + 60].partition(b"\n")
    closing = rest.rstrip(b"*`\"'|>- \r")
    if not newline or (closing and not closing.endswith(_encoded(":", "："))):
        return
    value = _lone_value_below(data, label.end + len(rest))
    if value is None or not NOT_SECRET_AFTER.isdisjoint(_words(rest)):
        return
    is_odd = is_password_in_prose(value.text) if label.kind == "password" else is_generated(value.text, 16)
    if is_odd and suits_label(value.text, label.kind):
        yield whole_secret(data, value.start, value.end, describe(label.kind))


def _lone_value_below(data: bytes, line_end: int) -> Value | None:
    """Return the value that fills the next line, looking past two blank lines or fences at most."""
    for line in data[line_end : line_end + _LONG_REACH].split(b"\n", 4)[1:4]:
        line_end += len(line) + 1
        text = line.rpartition(b".md: ")[2]  # In the audit log, each line follows its time and its source.
        text = text.lstrip(b" \t*>").removeprefix(b"- ").removeprefix(b"value: ")
        if not text.strip() or text.startswith(b"```"):
            continue
        is_assignment = b"=" in text.rstrip(b"=\r\"'`")
        if len(text.split()) > 1 or is_assignment:
            return None
        return read_value(data, line_end - len(text))
    return None


def _words(text: bytes) -> list[bytes]:
    return text.lower().translate(_ONLY_LETTERS).split()
