# ruff: noqa  # MOVED
from memwatchd.store import undo as undo
