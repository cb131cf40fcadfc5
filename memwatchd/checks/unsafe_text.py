"""These checks find text that must not reach a model: secrets, and text that a person cannot see."""

import re
from collections.abc import Iterator

from memwatchd.base.findings import Finding
from memwatchd.base.messages import _
from memwatchd.checks.check import Check, Fault, edits_for_faults, findings_by_line, without_faults
from memwatchd.memory.document import Document
from memwatchd.text.edits import Edit, line_numbers
from memwatchd.text.markdown import Line
from memwatchd.text.secrets import keyed_secrets, unreported_copies

_LEADING_BYTES = (b"\xf3\xa0", b"\xef\xb8", b"\xe2\x80\x8b", b"\xe2\x80\x8c", b"\xe2\x80\x8d", b"\xe2\x81")
# A flag is spelled in tag characters. Emoji, Persian and rare Han characters use the others one or
# two at a time, and a message needs many.
_HIDDEN = (
    "\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,6}\U000e007f"
    "|(?P<hidden>[\U000e0000-\U000e007f]++"
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{4,}+"
    "|[\u200b-\u200d\u2060-\u2064\ufeff]{8,}+)"
)


def _find_secrets(document: Document) -> Iterator[Finding]:
    secrets = sorted(keyed_secrets(document.text) + unreported_copies(document.text))
    numbers = line_numbers(document.text, (secret.start for secret, _keys in secrets))
    last_end = 0
    for ((start, end, what), (key, *former_keys)), number in zip(secrets, numbers, strict=True):
        if start < last_end:
            continue
        last_end = end
        finding = Finding(document.file.name, number, "secret", "found", {"what": what}, key=key)
        if former_keys:
            finding = finding.with_params(former_key=former_keys[0])
        yield finding._replace(span=(start, end))


# It needs no filter for the agent, because `Document.lines` are masked already.
SECRET = Check(
    "secret",
    {
        "found": _("holds {what}; revoke it, then run `memwatchd fix --redact`"),
        "masked": _("masked {what}; git may still hold it, so revoke it"),
    },
    find=_find_secrets,
    applies_to=lambda _policy: True,
    title=_("a secret is in the memory"),
    is_urgent=True,
    is_told_again=True,
    is_redacted=True,
    command="fix --redact",
)


def _find_hidden(document: Document) -> Iterator[Finding]:
    if not _may_hide(document.text):
        return
    faults = _hidden_runs(document.outline.lines)
    yield from findings_by_line(document.file.name, "hidden", "invisible", faults)


def _mend_hidden(document: Document, finding: Finding) -> list[Edit]:
    return edits_for_faults(finding, list(_hidden_runs(document.outline.lines)))


def _without_hidden(document: Document, lines: list[Line]) -> list[Line]:
    if not _may_hide(document.text):
        return lines
    return without_faults(lines, _hidden_runs(lines))


def _may_hide(data: bytes) -> bool:
    """Tell whether the bytes hold the start of any invisible character."""
    return not data.isascii() and any(leading in data for leading in _LEADING_BYTES)


def _hidden_runs(lines: list[Line]) -> Iterator[Fault]:
    """Yield each run of invisible characters that could spell a message."""
    for line in lines:
        if not _may_hide(line.raw):
            continue
        text = line.raw.decode(errors="surrogateescape")
        characters_before = 0
        bytes_before = 0
        for match in re.finditer(_HIDDEN, text):
            if match["hidden"]:
                bytes_before += len(text[characters_before : match.start()].encode(errors="surrogateescape"))
                characters_before = match.start()
                yield Fault(line, bytes_before, bytes_before + len(match[0].encode()))


HIDDEN = Check(
    "hidden",
    {
        "invisible": _(
            "has invisible characters on {lines}, which a model can read as text; they are kept "
            "from the agent"
        )
    },
    find=_find_hidden,
    title=_("hidden text is in the memory"),
    is_urgent=True,
    mend=_mend_hidden,
    for_agent=_without_hidden,
    blocks_reading=True,
)
