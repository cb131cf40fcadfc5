# ruff: noqa  # MOVED
from memwatchd.notes.model import Settings as Settings
from memwatchd.notes.model import fetch_model as fetch_model
from memwatchd.notes.model import fetch_model_for_search as fetch_model_for_search
from memwatchd.notes.model import find_model as find_model
