# ruff: noqa  # MOVED
from memwatchd.daemon.login_entries import login_entry as login_entry
