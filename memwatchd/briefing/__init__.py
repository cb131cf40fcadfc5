# ruff: noqa  # MOVED
from memwatchd.notes.briefing import BRIEFING_UNITS as BRIEFING_UNITS
