# ruff: noqa  # MOVED
from memwatchd.store.moves import follow_move as follow_move
