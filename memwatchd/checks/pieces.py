# ruff: noqa  # MOVED
from memwatchd.checks.check import key_for_faults as piece_key
