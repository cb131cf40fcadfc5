# ruff: noqa  # MOVED
from memwatchd.text.display import units as units
from memwatchd.text.display import cut as cut
