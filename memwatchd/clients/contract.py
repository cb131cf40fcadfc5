# ruff: noqa  # MOVED
from memwatchd.clients import Client as Client
from memwatchd.clients import Json as Json
