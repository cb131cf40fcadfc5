# ruff: noqa  # MOVED
from memwatchd.text.encoding import BINARY as BINARY
