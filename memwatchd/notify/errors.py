# ruff: noqa  # MOVED
from memwatchd.daemon.desktop import NotShown as NotShown
