# ruff: noqa  # MOVED
from memwatchd.guard.handoff import is_due as is_due
from memwatchd.guard.handoff import reminder_for as reminder_for
from memwatchd.guard.handoff import remind as remind
from memwatchd.guard.handoff import start_guarding as start_guarding
