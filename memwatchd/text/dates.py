"""Read dates and times in the spellings that memory files use."""

import re
import time
from datetime import date, timedelta

from memwatchd.base.errors import Error
from memwatchd.base.messages import _

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember|t)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
"""A pattern for a month's short or full English name, in lower case. It has no group."""

_YEAR = r"((?:19|20)\d\d)"
_NUMERIC = rf"(?<!\d){_YEAR}(?: ?[-/._年] ?(\d\d?) ?[-/._月] ?(\d\d?)|([01]\d)([0-3]\d))(?!\d)"
_MONTH = rf"({MONTH_NAME})\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_IN_WORDS = rf"\b(?:{_MONTH} {_DAY}|{_DAY}[ -](?:of )?{_MONTH}),?[ -]{_YEAR}(?!\d)"
_CLOCK = r"(?<![\d:])([01]?\d|2[0-3])[:：]([0-5]\d)(?::\d\d)? ?([ap]m\b)?"
_DAYS_IN = {"d": 1, "w": 7}


def find_date(text: str) -> str | None:
    """Return the first date in `text`, as 2026-03-04. 03/04/2026 is not read, as it can mean two days."""
    if "20" not in text and "19" not in text:
        return None
    if match := re.search(_NUMERIC, text):
        year = int(match[1])
        month = int(match[2] or match[4])
        day = int(match[3] or match[5])
    elif match := re.search(_IN_WORDS, text.lower()):
        year = int(match[5])
        month_name = match[1] or match[4]
        month = MONTHS.index(month_name[:3]) + 1
        day = int(match[2] or match[3])
    else:
        return None
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None


def day_of(when: float) -> str:
    """Return the local day of a time, as 2026-03-04."""
    return time.strftime("%Y-%m-%d", time.localtime(when))


def find_time(text: str) -> str | None:
    """Return the first time of day in `text`, as 14:05."""
    if ":" not in text and "：" not in text:
        return None
    match = re.search(_CLOCK, text.lower())
    if match is None:
        return None
    hour = int(match[1])
    if match[3] == "am":
        hour = hour % 12
    elif match[3] == "pm":
        hour = hour % 12 + 12
    return f"{hour:02}:{match[2]}"


def read_day(text: str) -> str | None:
    """Return the day that someone means by a date, or by an age such as 7d or 2w. No text gives None."""
    if age := re.fullmatch(r"(\d{1,4}) ?([dw])", text.strip().lower()):
        return str(date.today() - timedelta(days=int(age[1]) * _DAYS_IN[age[2]]))
    day = find_date(text)
    if text and day is None:
        raise Error(_("{text} is not a day. Write 2026-03-04, or an age such as 7d or 2w.", text=text))
    return day
