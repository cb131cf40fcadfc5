"""`doctor` tests each link in the chain by using it, and says how to mend those that are broken."""

from typing import NamedTuple


class Result(NamedTuple):
    """Says how the test of one link went."""

    name: str
    detail: str
    fix: str | None = None
    """What the person should do. A test with no fix has passed."""
