# ruff: noqa  # MOVED
from memwatchd.notes.index import Index as Index
