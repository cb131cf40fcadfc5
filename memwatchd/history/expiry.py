# ruff: noqa  # MOVED
from memwatchd.store.files import forget as forget
from memwatchd.store.events import drop_expired as drop_expired
