# ruff: noqa  # MOVED
from memwatchd.project.folders import Glob as Glob
