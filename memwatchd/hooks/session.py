# ruff: noqa  # MOVED
from memwatchd.hooks.call import add_record as add
from memwatchd.hooks.call import read_records as read
