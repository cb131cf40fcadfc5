# ruff: noqa  # MOVED
from memwatchd.project.settings import machine_codepages as machine_codepages
