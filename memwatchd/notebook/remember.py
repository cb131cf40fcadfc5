# ruff: noqa  # MOVED
from memwatchd.notes.remember import store_note as store_note
