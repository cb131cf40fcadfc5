# ruff: noqa  # MOVED
from memwatchd.cli.setup import init as init
from memwatchd.cli.setup import remove as remove
