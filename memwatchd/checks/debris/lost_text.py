# ruff: noqa  # MOVED
from memwatchd.checks.debris import find_elisions as find_elisions
from memwatchd.checks.debris import may_have_elisions as may_have_elisions
