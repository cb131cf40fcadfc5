# ruff: noqa  # MOVED
from memwatchd.guard import Guard as Guard
from memwatchd.guard import Outcome as Outcome
from memwatchd.guard import LARGE_BYTES as LARGE_BYTES
