"""Goes once the daemon has switched."""

from typing import Any

Unreviewed = Any
