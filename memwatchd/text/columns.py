# ruff: noqa  # MOVED
from memwatchd.text.display import width as width
from memwatchd.text.display import table as table
from memwatchd.text.display import wrap as wrap
