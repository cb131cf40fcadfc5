# ruff: noqa  # MOVED
from memwatchd.guard.handoff import handoff_updated as handoff_updated
from memwatchd.guard.handoff import stop_guarding as stop_guarding
from memwatchd.guard.handoff import reminder_times as times
