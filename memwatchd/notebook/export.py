# ruff: noqa  # MOVED
from memwatchd.notes.export import by_week as by_week
from memwatchd.notes.export import markdown as markdown
from memwatchd.notes.export import select as select
from memwatchd.notes.export import write_weeks as write_weeks
