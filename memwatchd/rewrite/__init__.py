# ruff: noqa  # MOVED
from memwatchd.store.rewrite import has_writers as has_writers
from memwatchd.store.rewrite import hold as hold
from memwatchd.store.rewrite import open_to_append as open_to_append
from memwatchd.store.rewrite import read_file as read_file
