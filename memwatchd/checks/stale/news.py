# ruff: noqa  # MOVED
from memwatchd.checks.stale.scan import has_first_scan as has_looked
from memwatchd.checks.stale.scan import take_newly_stale as take_news
