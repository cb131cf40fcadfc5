# ruff: noqa  # MOVED
from memwatchd.store.changes import Target as Target
