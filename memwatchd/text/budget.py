# ruff: noqa  # MOVED
from memwatchd.text.formatting import units as units
from memwatchd.text.formatting import cut as cut
