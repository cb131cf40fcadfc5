# ruff: noqa  # MOVED
from memwatchd.clients import OwnFile as OwnFile
from memwatchd.clients import Setup as Setup
