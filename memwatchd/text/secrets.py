"""Find credentials in text, and mask them.

The patterns work on bytes, where only ASCII counts as a letter, so a key is found right next to
Chinese. Each is compiled only if the text holds its clue, which keeps this cheap enough for hooks.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

MASK = b"[redacted]"

# Every pattern begins with a literal, which `re` finds quickly, and repeats possessively up to a bound.
_TOKENS = (
    (b"sk-", rb"[\w-]{20,400}+", "an API key"),
    (b"sk_live_", rb"\w{16,200}+", "a Stripe key"),
    (b"sk_test_", rb"\w{16,200}+", "a Stripe key"),
    (b"rk_live_", rb"\w{16,200}+", "a Stripe key"),
    *((b"gh%c_" % kind, rb"\w{30,255}+", "a GitHub token") for kind in b"pousr"),
    (b"github_pat_", rb"\w{30,255}+", "a GitHub token"),
    (b"glpat-", rb"[\w-]{20,200}+", "a GitLab token"),
    (b"xox", rb"[abeprs]-[\w-]{16,400}+", "a Slack token"),
    (b"hooks.slack.com/services/", rb"[\w/]{30,200}+", "a Slack webhook"),
    (b"AKIA", rb"[A-Z0-9]{16}\b", "an AWS key"),
    (b"ASIA", rb"[A-Z0-9]{16}\b", "an AWS key"),
    (b"AIza", rb"[\w-]{35,40}+", "a Google API key"),
    (b"LTAI", rb"[A-Za-z0-9]{12,24}\b", "an Alibaba Cloud key"),
    (b"AKID", rb"[A-Za-z0-9]{32}\b", "a Tencent Cloud key"),
    (b"hf_", rb"[A-Za-z0-9]{30,60}\b", "a Hugging Face token"),
    (b"npm_", rb"[A-Za-z0-9]{36}\b", "an npm token"),
    (b"pypi-AgE", rb"[\w-]{30,2000}+", "a PyPI token"),
    (b"SG.", rb"[\w-]{22}\.[\w-]{43}", "a SendGrid key"),
    (b"eyJ", rb"[\w-]{8,2000}+\.eyJ[\w-]{8,8000}+\.[\w-]{16,2000}+", "a JSON web token"),
)
_PRIVATE_KEY = (
    rb"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr]|>|[A-Z][\w-]{1,20}: [^\r\n]{0,80}+){0,200}+"
    rb"([A-Za-z0-9+/]{20}(?:[A-Za-z0-9+/=]++|(?:\s|\\[nr]|>){1,40}+"
    rb"(?=[A-Za-z0-9+/]{20}|[A-Za-z0-9+/=]{1,20}+(?:\s|\\[nr]|>){0,40}+(?:=|-----END)))*+)"
)
_URL_PASSWORD = rb"://[^\s/:@]{0,100}+:([^\s/]{4,200})@[\w\[]"
_PASSWORD_WORDS = (b"password", b"passwd", b"passphrase", b"pwd", b"_pass", "密码".encode(), "口令".encode())
_KEY_WORDS = (
    b"secret",
    b"token",
    b"key",
    b"credential",
    *(word.encode() for word in ("密钥", "秘钥", "令牌")),
)
_ASSIGNED = (
    r"""[*`"']{0,3}+(?P<sign>[ \t]{0,8}+(?::=|=>?|:|：|是|为|改成|改为)(?:：|:)?+|[ ]is[ ])"""
    r"""[*]{0,2}+[ \t]{0,8}+(?P<quote>[`"']|“|「)?+(?P<value>[!#-&(-_a-~]{6,400}+)"""
).encode()
_AUTHORISATION = rb"[ ]++(?P<value>[\w.~+/=-]{20,4000}+)"
_PLACEHOLDER = (
    rb"(?i)example|your|xxxx|\*\*\*|\.\.\.|changeme|change_me|placeholder|redacted|dummy|sample|replace|"
    rb"^[<\[{(%$]|[<{]|^(?:my|the|a|some|test|new|old|db)?[-_]?(?:pass(?:word|wd|phrase)?|pwd|secret|token)$|^(.)\1*$"
)
# Code, a path, an address, or a name in words: something that stands for a value, or merely follows the word.
_REFERENCE = rb"[\w.:]+[(\[].*|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+|[.~]*/[\w./-]*|\w+://.*|[A-Z]+(?:_[A-Z0-9]+)+"
_UUID = rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_KEY_QUALIFIER = rb"(?:api|access|secret|private|app|auth|license|encryption|signing|account|master)[-_ ]?$"


class Secret(NamedTuple):
    start: int
    end: int
    what: str


def find_secrets(data: bytes) -> list[Secret]:
    """The secrets' values, sorted and disjoint."""
    lowered = data.lower()
    found = [*_tokens(data), *_private_keys(data), *_url_passwords(data), *_assignments(data, lowered)]
    kept: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if kept and secret.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(secret.end, kept[-1].end))
        else:
            kept.append(secret)
    return kept


def cover(value: bytes) -> bytes:
    """What stands in for a value. It has as many lines, so line numbers stay true."""
    return re.sub(rb"[^\r\n]+", MASK, value)


def mask_bytes(data: bytes) -> bytes:
    pieces, position = [], 0
    for start, end, _ in find_secrets(data):
        pieces += [data[position:start], cover(data[start:end])]
        position = end
    return b"".join([*pieces, data[position:]])


def mask(text: str) -> str:
    """`text` without its secrets. All that memwatchd prints or sends goes through here."""
    return mask_bytes(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")


def _tokens(data: bytes) -> Iterator[Secret]:
    for prefix, rest, what in _TOKENS:
        if prefix in data:
            start = re.escape(prefix)
            # "risk-" and "task-" end in "sk-".
            for match in re.finditer(start + rb"(?<![A-Za-z0-9]" + start + b")" + rest, data):
                tail = match[0][len(prefix) :]
                if _is_random(tail) and not re.search(rb"(?i)example|your|x{6}", tail):
                    yield Secret(*match.span(), what)


def _private_keys(data: bytes) -> Iterator[Secret]:
    if b"PRIVATE KEY" in data:
        for match in re.finditer(_PRIVATE_KEY, data):
            if b"BEGIN" in data[max(0, match.start() - 24) : match.start()]:
                yield Secret(*match.span(1), "a private key")


def _url_passwords(data: bytes) -> Iterator[Secret]:
    if b"://" in data and b"@" in data:
        for match in re.finditer(_URL_PASSWORD, data):
            if not re.search(_PLACEHOLDER, match[1]):
                yield Secret(*match.span(1), "a password in a URL")


def _assignments(data: bytes, lowered: bytes) -> Iterator[Secret]:
    for word in (*_PASSWORD_WORDS, *_KEY_WORDS, b"bearer", b": basic"):
        if word not in lowered:
            continue
        is_password, is_header = word in _PASSWORD_WORDS, word in (b"bearer", b": basic")
        for match in re.finditer(word + (_AUTHORISATION if is_header else _ASSIGNED), lowered):
            if word == b"key" and not re.search(
                _KEY_QUALIFIER, lowered[max(0, match.start() - 12) : match.start()]
            ):
                continue
            start, quote = match.start("value"), not is_header and match["quote"]
            value = data[start : match.end()] if quote else data[start : match.end()].rstrip(b".,;:)]}|")
            literal = not is_header and bool(quote or match["sign"] == b"=")
            if _is_password(value, literal) if is_password else _is_key(value):
                yield Secret(start, start + len(value), "a password" if is_password else "a key or token")


def _is_value(value: bytes) -> bool:
    return not (
        re.search(_PLACEHOLDER, value) or re.fullmatch(_UUID, value) or re.fullmatch(_REFERENCE, value)
    )


def _is_password(value: bytes, literal: bool) -> bool:
    """A plain word is prose after a colon ("password: required"), but not in quotes or after `=`."""
    wordy = re.fullmatch(rb"[A-Za-z]+(?:[-_/][A-Za-z]+)*", value)
    return len(value) >= 6 and _is_value(value) and (not wordy or (literal and len(value) >= 8))


def _is_key(value: bytes) -> bool:
    return len(value) >= 12 and _is_value(value) and _is_random(value)


def _is_random(value: bytes) -> bool:
    """Whether some stretch mixes letters and digits, or cases, as no name in words does."""
    return any(
        (not run.isalpha() and not run.isdigit())
        or len(re.findall(rb"[a-z][A-Z]|[A-Z]{2}", run)) > len(run) / 5
        for run in re.findall(rb"[A-Za-z0-9]{8,}", value)
    )
