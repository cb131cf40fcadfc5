# ruff: noqa  # MOVED
from memwatchd.daemon.service import supervise as supervise
