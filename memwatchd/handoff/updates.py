# ruff: noqa  # MOVED
from memwatchd.guard.handoff import observe as observe
