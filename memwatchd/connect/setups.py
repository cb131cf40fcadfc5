# ruff: noqa  # MOVED
from memwatchd.clients.connect import load_setup as load_setup
