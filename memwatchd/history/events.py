# ruff: noqa  # MOVED
from memwatchd.store.events import EventKind as EventKind
from memwatchd.store.events import HistoryEvent as Event
from memwatchd.store.events import record as record
from memwatchd.store.events import get as get
from memwatchd.store.events import latest as latest
from memwatchd.store.events import steps_of as steps_of
from memwatchd.store.events import saved_version as saved_version
from memwatchd.store.events import drop_expired as drop_expired
