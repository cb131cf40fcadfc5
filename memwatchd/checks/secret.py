# ruff: noqa  # MOVED
from memwatchd.checks.unsafe_text import secret_findings as find_in
