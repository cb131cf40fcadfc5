# ruff: noqa  # MOVED
from memwatchd.checks.upkeep import RULE_ADVICE as ADVICE
