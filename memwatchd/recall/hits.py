# ruff: noqa  # MOVED
from memwatchd.notes.queries import Filters as Filters
from memwatchd.notes.queries import Found as Found
from memwatchd.notes.queries import Hit as Hit
from memwatchd.notes.queries import describe_found as describe_found
from memwatchd.notes.queries import describe_hit as describe_hit
