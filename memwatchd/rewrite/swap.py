# ruff: noqa  # MOVED
from memwatchd.store.rewrite.held import Swap as Swap
