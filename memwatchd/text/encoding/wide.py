"""Find the runs of UTF-16 and UTF-32 in a file.

Lines cannot be split first: a wide character may hold the byte of a line feed. So this looks for
seeds, such as a NUL, grows a run from each, and keeps the runs that nothing explains better.

A byte order mark at the start of the file settles the encoding, however strange the text is. What is
left to decide then is whether another program has since appended narrow bytes, which often decode as
UTF-16 too.
"""

import re
from collections.abc import Iterator

from memwatchd.text.encoding.codepages import without_byte_order_marks
from memwatchd.text.encoding.scan import CONTROLS, Damage, count_controls, is_utf8
from memwatchd.text.encoding.surprise import (
    EVERYDAY,
    IMPOSSIBLE,
    SAMPLE,
    UNUSUAL,
    best_narrow_reading,
    char_surprise,
    surprise,
    surprise_after,
)
from memwatchd.text.encoding.wide_run import (
    BOM,
    BOM_BITS,
    FORMS,
    KNOWN_START_BITS,
    LONGEST_STEP,
    WideForm,
    WideRun,
    best_run,
)

# After a seed fails, only stronger ones count for a while: binary data is full of NULs, and Russian
# in cp1251 of byte order marks.
_ANY_SEED = re.compile(rb"\0|\xff\xfe|\xfe\xff")
_NUL_SEED = re.compile(rb"\0")
_LINE_END_SEED = re.compile(rb"\r\0\n\0")
_STRICT_FOR = 4096  # bytes

_DECISIVE = 16.0  # bits that a run must save to be sure
_MID_LINE = 12.0  # bits against each change of writer in the middle of a line
_INSIDE_LINE = 40.0  # and against two of them, for which a long line gives many chances
_IMPOSSIBLE_SHARE = 8  # a run with more than one impossible character in this many is not text
_JUNK_SHARE = 4  # a line with more than one control character in this many is binary data
_TRUSTED_AFTER = 2048  # bytes of unbroken wide text after which the rest is trusted as if it had a mark
_LAST_WORDS = 64  # bytes before a narrow line end in which every start is tried

_JUNK = re.compile(f"[{CONTROLS.decode()}\ufffe\uffff]")
_UTF8_TEXT = re.compile(rb"(?:[ -~]|[\xc2-\xdf][\x80-\xbf]|[\xe1-\xef][\x80-\xbf]{2}){4,}")


def find_wide_runs(data: bytes, appended_at: int | None) -> Iterator[Damage]:
    """Yield the wide runs of `data` in order. `appended_at` is where the snapshot ends, if known."""
    if b"\0\r\n\0" not in data:
        return _find_runs(data, appended_at)
    # Something, usually git, put a CR before every LF byte, and so shifted each line by one.
    if appended_at:
        appended_at -= data.count(b"\r\n", 0, appended_at)
    return _move_to_original(data, _find_runs(data.replace(b"\r\n", b"\n"), appended_at))


def _move_to_original(data: bytes, runs: Iterator[Damage]) -> Iterator[Damage]:
    """Move runs found in a copy without the CR of each CRLF to their place in `data`."""
    removed = 0
    next_crlf = data.find(b"\r\n")

    def move(offset: int) -> int:
        nonlocal removed, next_crlf
        while 0 <= next_crlf < offset + removed:
            removed += 1
            next_crlf = data.find(b"\r\n", next_crlf + 2)
        return offset + removed

    for run in runs:
        yield run._replace(start=move(run.start), end=move(run.end))


def _find_runs(data: bytes, appended_at: int | None) -> Iterator[Damage]:
    """Yield the text that a byte order mark opens, if any, and then the runs that grow from seeds."""
    marked_form = _marked_form(data)
    previous = None
    if marked_form and (end := _marked_text_end(data, marked_form)):
        previous = WideRun(0.0, 0, end, marked_form)
        yield _judge_marked_text(data, previous)
    floor = previous.end if previous else 0  # No run may start before this.
    cursor = floor  # The next seed is sought from here.
    unbroken_from = 0
    strict_seed = _ANY_SEED
    strict_until = 0
    while (seed := _next_seed(data, cursor, strict_seed, strict_until, appended_at)) is not None:
        run = best_run(data, seed, floor, appended_at, previous)
        if run is None or (damage := _judge_run(data, run)) is None:
            cursor = seed + 1
            strict_until = seed + _STRICT_FOR
            if data[seed] == 0:
                strict_seed = _LINE_END_SEED
                floor = cursor
            else:
                strict_seed = _NUL_SEED
                floor = max(floor, seed - LONGEST_STEP)
            continue
        yield damage
        if previous is None or previous.end != run.start:
            unbroken_from = run.start
        is_trusted = run.form == marked_form or run.end - unbroken_from > _TRUSTED_AFTER
        if is_trusted and (end := _wide_lines_end(data, run.end, run.form)) > run.end:
            run = run._replace(start=run.end, end=end)
            yield _as_damage(data, run)
        previous = run
        floor = cursor = run.end
        strict_seed = _ANY_SEED
        strict_until = 0


def _next_seed(
    data: bytes, cursor: int, strict_seed: re.Pattern[bytes], strict_until: int, appended_at: int | None
) -> int | None:
    """Return the next offset that may lie in a wide character. Up to `strict_until`, fewer bytes count."""
    match = strict_seed.search(data, cursor, strict_until)
    match = match or _ANY_SEED.search(data, max(cursor, strict_until))
    if match:
        return match.start()
    if strict_seed is _LINE_END_SEED:
        cursor = max(cursor, strict_until)
    # Without a line end, a run need have no NUL at all.
    if appended_at is not None and cursor <= appended_at < len(data):
        return appended_at
    if cursor < len(data) and not data.endswith(b"\n"):
        return len(data) - 1
    return None


def _judge_run(data: bytes, run: WideRun) -> Damage | None:
    """Turn a run into a repair, unless its bytes are better explained some other way."""
    raw = data[run.start : run.end]
    damage = _as_damage(data, run)
    text = damage.text or ""
    impossible = [char for char in text if char_surprise(char) == IMPOSSIBLE]
    if run.saving <= -_DECISIVE or len(impossible) * _IMPOSSIBLE_SHARE > len(text):
        return None
    if not text:  # It is only a byte order mark.
        return damage if len(raw) == len(data) else None
    if text.endswith("\r\n"):
        return damage
    has_mark = len(text.encode(run.form.codec)) < len(raw)
    if b"\0" not in raw:
        return _judge_run_without_nul(data, run, damage, has_mark)
    # A NUL after a letter or two is a C string, or a slip, more often than it is UTF-16.
    is_slight = len(text) <= 2 and not has_mark and not text.endswith("\n")
    needed = _DECISIVE if is_slight else 0
    return damage._replace(sure=run.saving > _DECISIVE) if run.saving > needed else None


def _judge_run_without_nul(data: bytes, run: WideRun, damage: Damage, has_mark: bool) -> Damage | None:
    """Return `damage` if the run reads better as wide text than in UTF-8 and in every code page."""
    raw = data[run.start : run.end]
    if is_utf8(raw) and count_controls(raw) < 2:
        return None
    needed = -_DECISIVE / 2 if run.end == len(data) else KNOWN_START_BITS
    if run.saving <= needed:
        return None
    # With no NUL to go by, the rough price of narrow bytes will not do: try the real readings.
    narrow_bits, rival = best_narrow_reading(raw)
    lead = narrow_bits - surprise(damage.text or "") - run.form.rarity
    if has_mark:
        lead += BOM_BITS
    if lead > _DECISIVE:
        return damage
    return damage._replace(sure=False, runner_up=rival) if lead > 0 else None


def _as_damage(data: bytes, run: WideRun) -> Damage:
    text = without_byte_order_marks(data[run.start : run.end].decode(run.form.codec))
    return Damage(run.start, run.end, text, run.form.codec)


def _marked_form(data: bytes) -> WideForm | None:
    """Return the encoding whose byte order mark opens `data`, if any."""
    # The mark of UTF-32LE begins with that of UTF-16LE, so the wider forms go first.
    for form in reversed(FORMS):
        if data.startswith(BOM.encode(form.codec)):
            return form
    return None


def _marked_text_end(data: bytes, form: WideForm) -> int:
    """Return the end of the wide text that opens `data`: all of it, if it is valid and has no narrow line."""
    try:
        data.decode(form.codec)
    except UnicodeDecodeError:
        return _wide_lines_end(data, 0, form)
    return _wide_lines_end(data, 0, form, allows_junk=True)


def _judge_marked_text(data: bytes, run: WideRun) -> Damage:
    """Return the repair of marked text. It is unsure if its unfinished last line reads better as narrow."""
    damage = _as_damage(data, run)
    text = damage.text or ""
    last_line = text.rpartition("\n")[2][:SAMPLE]
    raw = last_line.encode(run.form.codec)
    if raw and not count_controls(raw):
        narrow_bits, rival = best_narrow_reading(raw)
        if narrow_bits < surprise(last_line):
            return damage._replace(sure=False, runner_up=rival)
    return damage._replace(sure="\0" not in text)


def _wide_lines_end(data: bytes, start: int, form: WideForm, allows_junk: bool = False) -> int:
    """Return the end of the lines from `start` that are valid in `form` and hold no narrow text."""
    for line in _wide_lines(data, start, form):
        raw = line.encode(form.codec)
        is_junk = not allows_junk and len(_JUNK.findall(line)) * _JUNK_SHARE > len(line)
        if is_junk or _holds_narrow_text(raw, line, form):
            break
        start += len(raw)
    return start


def _wide_lines(data: bytes, start: int, form: WideForm) -> Iterator[str]:
    """Yield each line from `start`, until one does not decode."""
    line_feed = "\n".encode(form.codec)
    while start < len(data):
        end = data.find(line_feed, start)
        while end >= 0 and (end - start) % form.width:  # These bytes belong to two characters.
            end = data.find(line_feed, end + 1)
        stop = len(data) if end < 0 else end + form.width
        try:
            yield data[start:stop].decode(form.codec)
        except UnicodeDecodeError:
            return
        start = stop


def _holds_narrow_text(raw: bytes, line: str, form: WideForm) -> bool:
    """Tell whether some of the bytes of a valid wide line are plainly narrow text."""
    if form.width > 2 or line.removeprefix(BOM).isascii():
        return False
    # A narrow line that leaves the rest aligned has its LF in the second byte of a character.
    if "\u0a0d" in line and form.codec == "utf-16-le":  # CRLF, and no character
        return True
    if not line.endswith("\n") and _ends_like_narrow_line(raw, len(raw), form):
        return True
    if any(_ends_like_narrow_line(raw, end, form) for end in _possible_narrow_line_ends(raw, form)):
        return True
    has_odd_character = max(map(char_surprise, set(line))) > EVERYDAY
    return has_odd_character and _holds_utf8(raw, form)


def _possible_narrow_line_ends(raw: bytes, form: WideForm) -> Iterator[int]:
    """Yield the end of each UTF-16 unit that ends in the byte of LF, and is not plainly a character."""

    def char_at(offset: int) -> str:
        return raw[max(offset, 0) : offset + 2].decode(form.codec, "ignore") or " "

    for match in re.finditer(b"\n", raw[1::2]):
        start = 2 * match.start()
        char = char_at(start)
        # Every letter of Gujarati and Punjabi holds that byte, and has others of its alphabet beside it.
        bits = min(
            char_surprise(char),
            surprise_after(char_at(start - 2), char),
            surprise_after(char_at(start + 2), char),
        )
        if bits > EVERYDAY:
            yield start + 2


def _ends_like_narrow_line(raw: bytes, end: int, form: WideForm) -> bool:
    """Tell whether the bytes before `end` read better as the end of a narrow line."""
    for start in range(end - 2, max(end - _LAST_WORDS, 0) - 1, -2):
        piece = raw[start:end]
        if count_controls(piece):
            break
        is_line_start = start == 0 or (start == 2 and raw.startswith(BOM.encode(form.codec)))
        has_line_end = piece.endswith(b"\n")
        mid_line_changes = [is_line_start, has_line_end].count(False)
        narrow_bits = best_narrow_reading(piece)[0] + _MID_LINE * mid_line_changes
        # Only in little-endian order is the byte of LF rare enough there to be evidence by itself.
        if has_line_end and form.codec == "utf-16-le":
            wide_bits = surprise(piece.decode(form.codec, "ignore"))
        else:
            wide_bits = _lenient_wide_bits(piece, form)
        if narrow_bits < wide_bits:
            return True
    return False


def _holds_utf8(raw: bytes, form: WideForm) -> bool:
    """Tell whether UTF-8 with no line end of its own lies between UTF-16 characters."""
    for match in _UTF8_TEXT.finditer(raw):
        # Only whole units are compared.
        start = match.start() + match.start() % 2
        end = match.end() - match.end() % 2
        piece = raw[start:end][:SAMPLE]
        if surprise(piece.decode("utf-8", "ignore")) + _INSIDE_LINE < _lenient_wide_bits(piece, form):
            return True
    return False


def _lenient_wide_bits(raw: bytes, form: WideForm) -> float:
    """Return the bits for `raw` as wide text, in which rare characters are no great surprise."""
    text = raw.decode(form.codec, "ignore")
    return min(surprise(text), UNUSUAL * len(raw) / 2)
