"""Find the secrets that need no label: vendors' tokens, private keys, and passwords in URLs and commands.

The tables give a clue with most patterns: a few bytes that any match holds. A text without the clue is
spared compiling the pattern. `|(?!)` matches nothing: Python before 3.11.5 needs it to get a
possessive group right.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from memwatchd.base.messages import _
from memwatchd.text.secrets.values import (
    ALPHANUMERIC,
    PASSWORD,
    Secret,
    Span,
    holds_any,
    is_generated,
    is_literal,
    is_password,
    is_password_in_prose,
    is_scrambled,
    keep_only,
    read_value,
    whole_secret,
)

# What it is, the fewest bytes that follow the prefix, and the prefixes.
_VENDORS = (
    (_("an API key"), 20, b"sk- gsk_ xai- pplx- nvapi- tvly- r8_ pcsk_ lsv2_ jina_ csk- sk_"),
    (_("a Stripe key"), 16, b"sk_live_ sk_test_ rk_live_ rk_test_ whsec_"),
    (_("a GitHub token"), 30, b"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_"),
    (_("a GitLab token"), 20, b"glpat- glrt- gldt- glptt-"),
    (_("a Slack token"), 16, b"xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-"),
    (_("an AWS key"), 16, b"AKIA ASIA"),
    (_("a Google key"), 24, b"AIza GOCSPX- ya29."),
    (_("an Alibaba Cloud key"), 12, b"LTAI"),
    (_("a Tencent Cloud key"), 32, b"AKID"),
    (_("a Hugging Face token"), 30, b"hf_"),
    (_("a package registry token"), 24, b"npm_ pypi-AgE rubygems_ dckr_pat_"),
    (_("a SendGrid key"), 60, b"SG."),
    (_("a Vault token"), 20, b"hvs. hvb. hvr."),
    (_("a private key"), 50, b"AGE-SECRET-KEY-"),
    (
        _("an access token"),
        24,
        b"dop_v1_ doo_v1_ shpat_ shpss_ shpca_ sbp_ sb_secret_ lin_api_ ntn_ figd_ glsa_ glc_ sntrys_ "
        b"sntryu_ tskey- dp.pt. dp.st. PMAK- ATATT nfp_ pscale_pw_ pscale_tkn_ sq0atp- sq0csp- xkeysib- "
        b"NRAK-",
    ),
)
_TOKEN_TAIL = rb"(?:[\w-]|\.(?=[\w-]{16})|(?!))*+"
# Discord's and Zhipu's keys have no prefix, but parts of fixed lengths.
_DOTTED_TOKEN = rb"(?<![\w-])(?:[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,40}|[0-9a-f]{32}\.[^\W_]{16})(?![\w-])"
_SHORTEST_DOTTED_TOKEN = 49

# A clue, a pattern whose first group is the value, and what that is.
_COMPOUND_TOKENS = (
    (b".eyJ", rb"(?<![\w-])(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}+)", _("a JSON web token")),
    (b":AA", rb"(?<!\d)(\d{8,12}:AA[\w-]{30,}+)", _("a Telegram token")),
)
_URL_PARTS = (
    (b"hooks.slack.com/", rb"hooks\.slack\.com/\w{1,12}/([\w/]{30,}+)", _("a webhook")),
    (
        b"hook",
        rb"(?:/api/webhooks/\d{15,22}/|/bot/v2/hook/|/webhook/send\?key=)([\w-]{30,}+)",
        _("a webhook"),
    ),
    (b"sig=", rb"[?&]sig=([\w%+/=]{26,}+)", _("a signed URL")),
    (b"Signature=", rb"Signature=([\w%+/=]{26,}+)", _("a signed URL")),
)

# A token is a long word. With every character of a word made the same, a plain search finds one.
_WORD_CHARACTERS = ALPHANUMERIC + b"-_."
_SHAPES = keep_only(_WORD_CHARACTERS).translate(
    bytes.maketrans(_WORD_CHARACTERS, b"a" * len(_WORD_CHARACTERS))
)
_LONG_WORD = b"a" * 16
_PATH_CHARACTERS = b"abcdefghijklmnopqrstuvwxyz-_./ "

_LONGEST_URL = 2000
_URL_PASSWORD = rb"://[^\s/:]{0,100}+:(?!\d{1,5}[/?#)\]`\"'])([!#-_a-~]{4,400})@[\w\[$<{]"
_URL_HOST = rb"@[a-z0-9.-]{2,}+(?::\d++|(?!))?+[/?,;]"

_KEY_MARK = rb"(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_KEY_LINE = rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{20,}+=*+"
_SHORT_KEY_LINE = rb"(?<![\w+/=])[A-Za-z0-9+/=]{4,20}+(?=[\"',\\ \r]{0,8}+(?:\n|-----$))"
_BETWEEN_KEY_LINES = rb"(?:\s|\\[nr]|>|(?!))*+"
_KEY_HEADER_LINES = 6

_LONGEST_COMMAND = 300
_USER = rb"""[ =]?(?P<quote>["']?)[\w.@\\/-]{0,80}+[:%]"""
_ECHO = rb"""(?:echo|printf) (?:-n )?(?P<quote>["']?)(?:[a-z_-]{1,32}:)?(?=\S{1,400} ?\| ?(?:sudo )?"""
# A flag, the programs that take it, and what runs from the flag to the value.
_OPTIONS = (
    (b" -p", b"mysql mariadb", rb" -p(?: (?![a-z]++\d?+\b|[a-z\d]++_[a-z]))?"),
    (b" -p", b"sshpass mongo login rar 7z", rb" -p ?"),
    (b" -P", b"sqlcmd zip bcp ipmitool mosquitto", rb" -P ?"),
    (b" -a", b"redis-cli valkey-cli", rb" -a "),
    (b" -w", b"ldap security", rb" -w ?"),
    (b" -N", b"ssh-keygen", rb" -N "),
    (b" -k", b"openssl", rb" -k "),
    (b" -b", b"htpasswd", rb" -b\w{0,3}+ \S{1,100}+ \S{1,100}+ "),
    (b" -u", b"curl lftp", rb" -u" + _USER),
    (b" -U", b"curl smbclient rpcclient", rb" -U" + _USER),
    (b" -a", b"http xh", rb" -a" + _USER),
    (b" --user", b"curl", rb" --user" + _USER),
    (b" --proxy-user", b"curl", rb" --proxy-user" + _USER),
    (b" --auth", b"http xh", rb" --auth" + _USER),
)
_FLAGS = tuple({flag for flag, _programs, _pattern in _OPTIONS})
# A clue, and what runs up to the value from somewhere near it.
_COMMANDS = (
    (b"identified ", rb"(?i)identified (?:with \w{1,40} )?by "),
    (b"-securestring", rb"(?i)convertto-securestring (?:-string )?"),
    (b"net use", rb"(?i)net (?:use [^\n]{0,200}/user:|user )\S{1,100} "),
    (b"chpasswd", _ECHO + rb"chpasswd)"),
    (b"sudo -s", _ECHO + rb"sudo -S)"),
    (b"--with-token", _ECHO + rb"gh auth)"),
    (b"-stdin", _ECHO + rb"[^\n]{0,160}-stdin)"),
)


def find_by_format(data: bytes) -> Iterator[Secret]:
    """Yield each secret that its own form, or its place in a URL or a command, gives away."""
    yield from _find_tokens(data)
    yield from _find_in_addresses(data)
    yield from _find_in_urls(data)
    yield from _find_in_options(data)
    yield from _find_in_commands(data)
    yield from _find_private_keys(data)


def _find_tokens(data: bytes) -> Iterator[Secret]:
    """Yield the tokens of known vendors."""
    words = []
    for start, end in _long_words(data):
        words.append(data[max(0, start - 1) : end])  # A clue may begin with the colon before a word.
        if end - start >= _SHORTEST_DOTTED_TOKEN:
            yield from _find_dotted_tokens(data, start, end)
    # Clues are sought in the long words alone, which are a small part of any text.
    text = b" ".join(words)
    if len(text.translate(None, _PATH_CHARACTERS)) < 3:
        return
    for what, shortest, prefixes in _VENDORS:
        for prefix in prefixes.split():
            if prefix in text:
                yield from _find_prefixed_tokens(data, prefix, shortest, what)
    yield from _find_matches(data, 0, [row for row in _COMPOUND_TOKENS if row[0] in text])


def _long_words(data: bytes) -> Iterator[Span]:
    shapes = data.translate(_SHAPES) + b" "
    end = 0
    while (start := shapes.find(_LONG_WORD, end)) >= 0:
        end = shapes.find(b" ", start)
        yield start, end


def _find_prefixed_tokens(data: bytes, prefix: bytes, shortest: int, what: str) -> Iterator[Secret]:
    """Yield each word that is `prefix` and at least `shortest` random characters."""
    at = data.find(prefix)
    while at >= 0:
        end = at + len(prefix)
        starts_word = not data[max(0, at - 1) : at].isalnum()  # "risk-" and "task-" end in "sk-".
        is_long = data[at : at + len(_LONG_WORD)].translate(_SHAPES) == _LONG_WORD
        if starts_word and is_long and (tail := re.compile(_TOKEN_TAIL).match(data, end)):
            end = tail.end()
            if len(tail[0]) >= shortest and is_generated(tail[0], 12):
                yield Secret(at, end, what)
        at = data.find(prefix, end)


def _find_dotted_tokens(data: bytes, start: int, end: int) -> Iterator[Secret]:
    """Yield the keys in one long word that are known by the lengths of their parts."""
    later_parts = data[start:end].split(b".")[1:]
    if any(len(part) in (6, 16) and is_scrambled(part, 2) for part in later_parts):
        for match in re.compile(_DOTTED_TOKEN).finditer(data, start, end):
            if is_generated(match[0], 32):
                yield Secret(match.start(), match.end(), _("an API key"))


def _find_matches(text: bytes, offset: int, formats: Iterable[tuple[bytes, bytes, str]]) -> Iterator[Secret]:
    """Yield the random values that `formats` match in `text`, which starts at `offset` of the whole."""
    for clue, pattern, what in formats:
        if clue in text:
            for match in re.finditer(pattern, text):
                if is_generated(match[1], 16):
                    yield Secret(offset + match.start(1), offset + match.end(1), what)


def _find_in_urls(data: bytes) -> Iterator[Secret]:
    """Yield webhooks, signatures, and the credentials before a URL's host."""
    at = data.find(b"://")
    while at >= 0:
        url = data[at : at + _LONGEST_URL].split(None, 1)[0]
        if (next_url := url.find(b"://", 3)) >= 0:
            url = url[: next_url + 1]
        if len(url) > 45:
            yield from _find_matches(url, at, _URL_PARTS)
        yield from _find_before_host(url, at)
        at = data.find(b"://", at + 3)


def _find_before_host(url: bytes, offset: int) -> Iterator[Secret]:
    """Yield the password of `://user:password@host`, or the token of `://token@host`."""
    credentials, at_sign, _host = url[3:].partition(b"@")
    if not at_sign:
        return
    if b":" in credentials and (match := re.match(_URL_PASSWORD, url)):
        # An "@" further on belongs to the path, or to the next URL.
        value = re.split(_URL_HOST, match[1])[0]
        user, _colon, password = credentials.partition(b":")
        is_default = user == password and user.isalpha()  # Everyone knows postgres:postgres.
        if len(value) >= 4 and is_literal(value) and not is_default:
            start = offset + match.start(1)
            yield Secret(start, start + len(value), _("a password in a URL"))
    elif b"/" not in credentials and is_generated(credentials, 20):
        yield Secret(offset + 3, offset + 3 + len(credentials), _("a token in a URL"))


def _find_in_addresses(data: bytes) -> Iterator[Secret]:
    """Yield the passwords of `user:password@host` and `user/password@host`, which have no scheme."""
    at = data.find(b"@")
    while at >= 0:
        if password := _password_before(data, at):
            yield Secret(at - len(password), at, _("a password in an address"))
        at = data.find(b"@", at + 1)


def _password_before(data: bytes, at: int) -> bytes | None:
    """Return the password that ends at the "@" at `at`, if a user's name comes before and a host after."""
    words = data[max(0, at - 100) : at].rsplit(None, 1)
    if not words or data[at - 1 : at].isspace() or not data[at + 1 : at + 2].isalpha():
        return None
    credentials = words[-1].rpartition(b"`")[2]
    separator = b":" if b":" in credentials else b"/"
    user, _separator, value = credentials.partition(separator)
    if not user.lstrip(b"\"'").replace(b"_", b"").isalnum() or b"/" in value:
        return None
    # In small letters, it is more likely a mailbox after "email:", or a package before its version.
    if value.islower() and not data.startswith(b"tcp(", at + 1):
        return None
    return value if is_password_in_prose(value) else None


def _find_in_options(data: bytes) -> Iterator[Secret]:
    """Yield the passwords that follow a flag, as in `mysql -p...` and `curl -u user:...`."""
    at = data.find(b" -")
    while at >= 0:
        if data.startswith(_FLAGS, at):
            for flag, programs, pattern in _OPTIONS:
                if data.startswith(flag, at) and holds_any(_command_before(data, at + 2), programs.split()):
                    yield from _password_after(data, re.compile(pattern).match(data, at))
        at = data.find(b" -", at + 2)


def _find_in_commands(data: bytes) -> Iterator[Secret]:
    """Yield the passwords that have a fixed place in a command, as in `echo ... | sudo -S`."""
    lowered = data.lower()
    for clue, pattern in _COMMANDS:
        if clue in lowered:
            for match in re.finditer(pattern, data):
                yield from _password_after(data, match)


def _command_before(data: bytes, at: int) -> bytes:
    """Return the shell command up to `at`, which may span continued lines."""
    text = data[max(0, at - _LONGEST_COMMAND) : at].replace(b"\\\r\n", b" ").replace(b"\\\n", b" ")
    line = text.rpartition(b"\n")[2]
    return line.rpartition(b"&&")[2]


def _password_after(data: bytes, match: re.Match[bytes] | None) -> Iterator[Secret]:
    """Yield the value that follows `match`, if it could be a password. It ends with any quote left open."""
    if not match:
        return
    value = read_value(data, match.end())
    end = value.end
    if quote := match.groupdict().get("quote"):
        end = max(value.start, data.find(quote, value.start, value.start + _LONGEST_COMMAND))
    text = data[value.start : end]
    if is_password(text) and b"\n" not in text:
        yield whole_secret(data, value.start, end, PASSWORD)


def _find_private_keys(data: bytes) -> Iterator[Secret]:
    """Yield the body of each PEM, OpenSSH or PGP key, whatever a quote or a log has put before its lines."""
    if b"PRIVATE KEY" not in data:
        return
    marks = list(re.finditer(_KEY_MARK, data))
    for mark, following in zip_longest(marks, marks[1:]):
        if mark[1] != b"BEGIN":
            continue
        stop = following.start() if following else len(data)
        is_closed = following is not None and following[1] == b"END"
        for start, end in _join_key_lines(data, _key_lines(data, mark.end(), stop, is_closed)):
            yield Secret(start, end, _("a private key"))


def _key_lines(data: bytes, start: int, end: int, is_closed: bool) -> list[Span]:
    """Return the lines of base64 that follow a BEGIN mark. `is_closed` says that an END mark is at `end`."""
    # Escaped line ends are made real in such a way that offsets stay the same.
    text = data[start:end].replace(b"\\n", b" \n").replace(b"\\r", b"  ")
    lines = []
    position = 0
    for line in re.finditer(_KEY_LINE, text):
        if text.count(b"\n", position, line.start()) > _KEY_HEADER_LINES:
            break
        if is_scrambled(line[0], 6):
            lines.append(line)
            position = line.end()
    if lines and is_closed and text.count(b"\n", position) <= 3:
        # The last line is short, and a checksum may follow it.
        lines += re.compile(_SHORT_KEY_LINE).finditer(text, position)
    return [(start + line.start(), start + line.end()) for line in lines]


def _join_key_lines(data: bytes, lines: list[Span]) -> list[Span]:
    """Make one span of the lines that have only line ends, indents and quote marks between them."""
    joined: list[Span] = []
    for start, end in lines:
        if joined and re.fullmatch(_BETWEEN_KEY_LINES, data[joined[-1][1] : start]):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
