# ruff: noqa  # MOVED
from memwatchd.project.layout import Layout as Layout
from memwatchd.project.layout import Store as Store
from memwatchd.project.layout import LoadLimit as LoadLimit
