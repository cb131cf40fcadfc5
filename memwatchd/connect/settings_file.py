# ruff: noqa  # MOVED
from memwatchd.clients.settings_files import read_bytes as read_bytes
from memwatchd.clients.settings_files import read_settings as read_settings
