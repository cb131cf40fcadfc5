"""Find the words that announce a secret, such as "password", `apiKey` and 密钥, and the columns they head."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memwatchd.text.secrets.values import (
    ALPHANUMERIC,
    CAPITALS,
    KEY,
    PASSWORD,
    SMALL_LETTERS,
    Secret,
    holds_uuid,
    is_generated,
    is_hex,
    is_literal,
    is_password,
    is_password_in_prose,
    keep_only,
    read_value,
    whole_secret,
)

LabelKind = Literal["password", "key", "token", "vague", "login"]
"""A `key` is surely one. A bare `token` may be an id, a `vague` word has everyday senses too, and a
`login` comes before a user's name and a password.
"""

_NAMES: dict[LabelKind, list[bytes]] = {
    "password": b"password passwords passwd passwort passphrase passcode pass pwd pw psk".split(),
    "key": b"secret secrets secretkey bearer authtoken authkey authorization".split(),
    "token": b"token tokens pat".split(),
    "vague": b"key keys auth cookie salt sk".split(),
    "login": b"login credential credentials cred creds".split(),
}
_FOREIGN_NAMES: dict[LabelKind, str] = {
    "password": "密码 口令 密碼 授权码 パスワード 비밀번호 пароль Пароль",
    "key": "密钥 秘钥 私钥 令牌 密鑰 金鑰 權杖 秘密鍵",
    "login": "凭证 凭据 账号 帐号 账密 登录",
}
# Each name holds one of these, which are searched for first.
_STEMS = b"pass pw psk secret token key auth bearer cred login cookie salt".split()
_CAPITAL_STEMS = (b"PAT", b"SK")

# Before "key" or "token", these make it surely a secret one.
_KEY_QUALIFIERS = tuple(
    b"api access secret private app auth license licence encryption signing account master admin bot "
    b"client deploy refresh service subscription role webhook personal shared".split()
)
# A short label may be the end of a longer word only after these, as in "dbpass".
_GLUED_QUALIFIERS = (b"db", b"ssh", b"require", b"store", b"user", b"root", b"admin", b"bind")
_PASS_QUALIFIERS = (*_GLUED_QUALIFIERS, *b"the my and with wifi mysql redis smtp ftp vpn sudo login".split())
# These make it something else, as in "cache key".
_NOT_SECRET_BEFORE = tuple(
    b"public pub publishable cache primary foreign sort partition idempotency object storage site host "
    b"page next continuation cancellation design ssh gpg pgp issue project "
    b"image file media row query lookup routing translation i18n recv send".split()
)
NOT_SECRET_AFTER = frozenset(
    b"id ids name names file path dir url uri endpoint length len size count type hash hashed digest sha "
    b"fingerprint address addr contract mint prefix ttl expiry expires policy format field header arn "
    b"version commit commits stdin limit usage pattern regex rate ref".split()
)
"""Words that turn a label into something about the secret: `token_id`, "the password hash"."""

_ONLY_NAME = keep_only(ALPHANUMERIC + b"-_")
_LONGEST_NAME = 48
_LONGEST_HEADING = 40
_USER_AND_SLASH = r"""[`"']?([\w.@+-]{2,60}+)[`"']?(?: ?/ ?|:|／)""".encode()


class SecretLabel(NamedTuple):
    """A label is a word that announces a secret. If it is part of a longer name, it ends with that name."""

    start: int
    end: int
    kind: LabelKind
    is_terse: bool = False
    """It has another meaning in a sentence, so it announces only the very next word."""


def find_labels(data: bytes) -> list[SecretLabel]:
    """Return the labels in `data`, in order."""
    lowered = data.lower()
    labels = [*_find_names(data, lowered), *_find_foreign_names(data), *_find_sign_ins(lowered)]
    return sorted(labels, key=lambda label: label.start)


def find_in_tables(data: bytes, labels: list[SecretLabel]) -> Iterator[Secret]:
    """Yield the secrets in the columns of Markdown tables whose headings are labels."""
    index = 0
    while index < len(labels):
        line_start = data.rfind(b"\n", 0, labels[index].start) + 1
        line_end = data.find(b"\n", labels[index].start)
        if line_end < 0:
            return
        first = index
        while index < len(labels) and labels[index].start < line_end:
            index += 1
        if b"|" in data[line_start:line_end]:
            yield from _find_under_headings(data, line_start, line_end, labels[first:index])


def suits_label(value: bytes, kind: LabelKind) -> bool:
    """Tell whether a value that is plainly given for a label of this kind is a secret."""
    if kind == "password":
        return is_password(value)
    if is_coin_address(value):
        return False
    if holds_uuid(value):
        return kind == "key" and is_generated(value, 12)
    if kind == "key" and not value.isalpha():
        if is_password_in_prose(value):
            return True
        if len(value) >= 12 and value.isalnum() and not value.isdigit():
            return is_literal(value)
    return is_generated(value, 16 if kind == "vague" else 12)


def describe(kind: LabelKind) -> str:
    """Return what a finding calls the value of such a label."""
    return PASSWORD if kind in ("password", "login") else KEY


def is_coin_address(value: bytes) -> bool:
    """Tell whether it is the address of a coin, which is called a token too, but is public."""
    return len(value) == 42 and value.startswith(b"0x") and is_hex(value[2:])


def skip_user_name(data: bytes, at: int) -> int:
    """Return where the password of `user / password` begins, or `at` if no user's name stands there."""
    user = re.compile(_USER_AND_SLASH).match(data, at)
    if not user or is_generated(user[1], 8):
        return at
    may_be_base64 = user[0].endswith(b"/") and b"@" not in user[1]
    if may_be_base64 and is_generated(read_value(data, at).text, 36):
        return at
    return user.end()


def _find_all(text: bytes, word: bytes) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        yield at
        at = text.find(word, at + 1)


def _find_names(data: bytes, lowered: bytes) -> Iterator[SecretLabel]:
    """Yield the labels that are English words, or parts of names in code."""
    for text, stems in ((lowered, _STEMS), (data, _CAPITAL_STEMS)):
        for stem in stems:
            for at in _find_all(text, stem):
                if label := _read_label(data, lowered, at):
                    yield label


def _find_foreign_names(data: bytes) -> Iterator[SecretLabel]:
    if data.isascii():
        return
    for kind, words in _FOREIGN_NAMES.items():
        for word in words.encode().split():
            if word[0] in data:  # One byte is far quicker to rule out than a word.
                yield from (SecretLabel(at, at + len(word), kind) for at in _find_all(data, word))


def _find_sign_ins(lowered: bytes) -> Iterator[SecretLabel]:
    """Yield the "in" of "log in with", "signed in as" and "to log in" as a label."""
    for verb in (b"log in", b"sign in", b"logged in", b"signed in"):
        for at in _find_all(lowered, verb):
            end = at + len(verb)
            if lowered.startswith((b" with ", b" as "), end) or lowered.endswith(b" to ", 0, at):
                yield SecretLabel(end - len(b"in"), end, "login")


def _read_label(data: bytes, lowered: bytes, at: int) -> SecretLabel | None:
    """Return the label that begins at `at`, unless the word there, or what is around it, makes it none."""
    name = data[at : at + _LONGEST_NAME].translate(_ONLY_NAME).partition(b" ")[0]
    # The first word of the name ends where the case changes, as in `keyName` and `KEY_NAME`.
    rest = name[1:].lstrip(CAPITALS if name[:2].isupper() else SMALL_LETTERS)
    word = name.removesuffix(rest).lower()
    kind = _kind_of(word)
    if kind is None or _changes_sense(word, rest) or _is_ruled_out(lowered, at, kind):
        return None
    end = at + len(name)
    previous = data[max(0, at - 1) : at]
    qualifier = _qualifier(lowered, at)
    if word == b"auth" and qualifier.endswith(b"basic"):
        kind = "login"
    if kind in ("vague", "token"):
        is_variable = previous in (b"_", b"-") and (name.isupper() or kind == "token")
        if is_variable or qualifier.endswith(_KEY_QUALIFIERS):
            return SecretLabel(at, end, "key")
    if len(word) <= 4 and _is_inside_word(previous, name) and not qualifier.endswith(_GLUED_QUALIFIERS):
        return None  # "bypass", "monkey"
    if word == b"authorization" and not data[end : end + 4].lstrip(b"\"'`*] ").startswith((b":", b"=", b",")):
        return None  # Only the header announces a value.
    if word == b"pass" and _stands_alone(lowered, at):
        return SecretLabel(at, end, kind, is_terse=True) if _is_pass_a_noun(data, lowered, at) else None
    return SecretLabel(at, end, kind)


def _kind_of(word: bytes) -> LabelKind | None:
    for kind, words in _NAMES.items():
        if word in words:
            return kind
    return None


def _qualifier(lowered: bytes, at: int) -> bytes:
    """Return the text that ends with the word before `at`."""
    return lowered[max(0, at - 16) : at].rstrip(b"-_ ")


def _changes_sense(word: bytes, rest: bytes) -> bool:
    """Tell whether the rest of a name makes it `token_id`, `KeyError`, or a private key's header."""
    if word == b"key" and (rest[:1].isalpha() or rest.startswith(b"----")):
        return True
    return not NOT_SECRET_AFTER.isdisjoint(rest.lower().replace(b"-", b"_").split(b"_"))


def _is_ruled_out(lowered: bytes, at: int, kind: LabelKind) -> bool:
    """Tell whether the word before `at` shows that no secret is meant, as in "public key"."""
    if lowered.endswith(b" no", 0, at) or (at == 2 and lowered.startswith(b"no")):  # sudo's NOPASSWD
        return True
    qualifier = _qualifier(lowered, at)
    is_public = b"public" in qualifier.rpartition(b" ")[2]
    if kind != "password" and (qualifier.endswith(_NOT_SECRET_BEFORE) or (is_public and kind == "vague")):
        return True
    # In Feishu and Lark, an app token and a table id are a table's address.
    return kind == "token" and qualifier.endswith(b"app") and b"table" in lowered[at : at + 100]


def _is_inside_word(previous: bytes, name: bytes) -> bool:
    """Tell whether `name` continues a word. In camel case, a capital starts a new one."""
    return previous.isalpha() and not (previous.islower() and name[:1].isupper())


def _stands_alone(lowered: bytes, at: int) -> bool:
    """Tell whether the word at `at` is neither the end of a longer name nor a command's option."""
    is_in_name = lowered[max(0, at - 1) : at].isalpha()
    return not is_in_name and not lowered.endswith((b"_", b".", b"--", b" -"), 0, at)


def _is_pass_a_noun(data: bytes, lowered: bytes, at: int) -> bool:
    """Tell whether a lone "pass" follows a user's name, or has something given for it. Tests pass too."""
    if lowered.endswith((b"tests ", b"all "), 0, at):
        return False
    if b"user" in lowered[max(0, at - 32) : at]:
        return True
    word_before = lowered[max(0, at - 16) : at].removesuffix(b" ").rpartition(b" ")[2]
    if word_before.isalpha() and not word_before.endswith(_PASS_QUALIFIERS):  # "second pass: ..."
        return False
    if data.startswith(b"PASS", at):
        return data.startswith(b"PASS=", at)
    following = data[at + 4 : at + 10].lstrip(b"\"'* ")
    return following.startswith((b":", b"=", b"|", b"is ", "：".encode()))


def _find_under_headings(data: bytes, start: int, end: int, labels: list[SecretLabel]) -> Iterator[Secret]:
    """Yield the secrets below `labels`, if their line, `data[start:end]`, is the head of a table."""
    rows = _table_rows(data, end + 1)
    first_row = next(rows, None)
    if first_row is None or not _is_divider(first_row[1]):
        return
    headings = data[start:end].split(b"|")
    kinds = _kinds_by_column(data, start, headings, labels)
    for at, cells in rows:
        if _is_divider(cells):
            return
        for column, cell in enumerate(cells):
            if column in kinds:
                # In a row with too many cells, a "|" may be part of the value.
                limit = at + len(cell) if len(cells) == len(headings) else len(data)
                indent = len(cell) - len(cell.lstrip(b" \t*"))
                yield from _find_in_cell(data, at + indent, limit, kinds[column])
            at += len(cell) + 1


def _kinds_by_column(
    data: bytes, start: int, headings: list[bytes], labels: list[SecretLabel]
) -> dict[int, LabelKind]:
    """Return the kind of secret in each column that has one. The line of `headings` begins at `start`."""
    kinds = {}
    column = 0
    position = start
    for label in labels:
        column += data.count(b"|", position, label.start)
        position = label.start
        heading = headings[column].strip()
        if len(heading) <= _LONGEST_HEADING and NOT_SECRET_AFTER.isdisjoint(heading.lower().split()):
            kinds[column] = label.kind
    return kinds


def _find_in_cell(data: bytes, at: int, limit: int, kind: LabelKind) -> Iterator[Secret]:
    """Yield the value at `at`, up to `limit`, if it is a secret of this kind."""
    if kind == "login" and (password_at := skip_user_name(data, at)) > at:
        at = password_at
        kind = "password"
    value = read_value(data, at)
    end = min(value.end, limit)
    if suits_label(data[value.start : end], kind):
        yield whole_secret(data, value.start, end, describe(kind))


def _table_rows(data: bytes, at: int) -> Iterator[tuple[int, list[bytes]]]:
    """Yield the offset and the cells of each line from `at` to the end of the table."""
    while at < len(data):
        end = data.find(b"\n", at) + 1 or len(data)
        cells = data[at:end].split(b"|")
        if len(cells) == 1:
            return
        yield at, cells
        at = end


def _is_divider(cells: list[bytes]) -> bool:
    """Tell whether these are the cells of the row of dashes under a table's headings."""
    return b"-" in cells[1] and not cells[1].strip(b"-: \t\r\n")
