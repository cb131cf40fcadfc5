# ruff: noqa  # MOVED
from memwatchd.memory.entries import Label as Label
from memwatchd.memory.entries import label_of as label_of
from memwatchd.memory.entries import split_lessons as sections
