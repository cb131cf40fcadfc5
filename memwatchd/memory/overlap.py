# ruff: noqa  # MOVED
from memwatchd.guard.dropped import loses_most as loses_most
