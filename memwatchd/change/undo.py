# ruff: noqa  # MOVED
from memwatchd.store.undo import undo as undo
from memwatchd.store.undo import undone as undone
from memwatchd.store.undo import reread as reread
from memwatchd.store.undo import last_change as last_change
