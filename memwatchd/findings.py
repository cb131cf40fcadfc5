# ruff: noqa  # MOVED
from memwatchd.base.findings import Finding as Finding
from memwatchd.base.findings import skipped as skipped
from memwatchd.base.findings import key_of as key_of
from memwatchd.base.findings import condense as condense
from memwatchd.base.findings import dump_findings as dump_findings
from memwatchd.base.findings import load_findings as load_findings
