# ruff: noqa  # MOVED
from memwatchd.daemon.desktop import NotShown as NotShown
from memwatchd.daemon.desktop import TOAST_SCRIPT as TOAST_SCRIPT
from memwatchd.daemon.desktop import show as show
