# ruff: noqa  # MOVED
from memwatchd.store.secrets import scrub as scrub
from memwatchd.store.secrets import drop_old_pages as drop_old_pages
