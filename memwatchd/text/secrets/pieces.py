# ruff: noqa  # MOVED
from memwatchd.text.secrets import Eraser as Eraser
