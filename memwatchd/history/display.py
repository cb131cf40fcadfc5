# ruff: noqa  # MOVED
from memwatchd.store.secrets import trace_lines as trace_lines
