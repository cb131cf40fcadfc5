# ruff: noqa  # MOVED
from memwatchd.notes.briefing import OPENING as OPENING
from memwatchd.notes.briefing import brief as brief
