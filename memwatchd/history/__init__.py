# ruff: noqa  # MOVED
from memwatchd.store import events as events
from memwatchd.store import files as files
