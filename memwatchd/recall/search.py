# ruff: noqa  # MOVED
from memwatchd.notes.search import Searcher as Searcher
