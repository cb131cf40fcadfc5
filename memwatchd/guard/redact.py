# ruff: noqa  # MOVED
from memwatchd.guard.repair import redact as redact
