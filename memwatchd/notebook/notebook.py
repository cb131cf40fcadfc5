# ruff: noqa  # MOVED
from memwatchd.notes.notebook import Notebook as Notebook
from memwatchd.notes.notebook import open_notebook as open_notebook
