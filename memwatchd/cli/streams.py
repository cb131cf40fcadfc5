# ruff: noqa  # MOVED
from memwatchd.cli.output import is_run_by_agent as is_run_by_agent
