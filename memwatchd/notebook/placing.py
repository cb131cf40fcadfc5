# ruff: noqa  # MOVED
from memwatchd.notes.remember import file_for as file_for
