# ruff: noqa  # MOVED
from memwatchd.store.secrets import secrets_of as secrets_of
