# ruff: noqa  # MOVED
from memwatchd.cli.notes import build_index as build_index
