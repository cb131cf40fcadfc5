# ruff: noqa  # MOVED
from memwatchd.notes.notebook import forget as forget
from memwatchd.notes.notebook import is_prunable as is_stale
from memwatchd.notes.notebook import prune as archive_stale
