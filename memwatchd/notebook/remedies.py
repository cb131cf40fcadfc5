# ruff: noqa  # MOVED
from memwatchd.notes.remedies import Remedy as Remedy
from memwatchd.notes.remedies import find_remedy as find_remedy
from memwatchd.notes.remedies import settle as settle
