# ruff: noqa  # MOVED
from memwatchd.store.changes import rewrite as rewrite
