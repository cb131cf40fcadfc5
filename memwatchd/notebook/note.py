# ruff: noqa  # MOVED
from memwatchd.notes.remember import Note as Note
from memwatchd.notes.remember import Remembered as Remembered
from memwatchd.notes.remember import describe_remembered as describe_remembered
