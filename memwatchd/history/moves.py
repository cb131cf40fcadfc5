# ruff: noqa  # MOVED
from memwatchd.store.moves import note_fingerprint as note_fingerprint
