"""The result of checking one link."""

from typing import NamedTuple


class Check(NamedTuple):
    name: str
    detail: str
    fix: str | None = None
    """What to do about it. A check with no fix has passed."""
