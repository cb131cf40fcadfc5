# ruff: noqa  # MOVED
from memwatchd.store.changes import append_durably as append_durably
