# ruff: noqa  # MOVED
from memwatchd.notes.index import purge_index as purge_index
