# ruff: noqa  # MOVED
from memwatchd.text.markdown import find_conflicts as find_conflicts
from memwatchd.text.markdown import may_have_conflicts as may_have_conflicts
