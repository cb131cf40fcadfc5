# ruff: noqa  # MOVED
from memwatchd.guard.handoff import commits_since as commits_since
