# ruff: noqa  # MOVED
from memwatchd.text.encoding import LOST as LOST
from memwatchd.text.encoding import find_mojibake as find_mojibake
