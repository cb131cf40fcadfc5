# ruff: noqa  # MOVED
from memwatchd.store.files import read as read
