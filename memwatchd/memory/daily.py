# ruff: noqa  # MOVED
from memwatchd.memory.selection import todays_note as todays_note
