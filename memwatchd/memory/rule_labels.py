# ruff: noqa  # MOVED
from memwatchd.memory.rules import MAX_FILE_BYTES as MAX_FILE_BYTES
from memwatchd.memory.rules import LABELS as LABELS
from memwatchd.memory.rules import may_hold_rules as may_hold_rules
