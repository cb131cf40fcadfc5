# ruff: noqa  # MOVED
from memwatchd.clients.settings_entries import installed_hooks as installed_hooks
from memwatchd.clients.settings_entries import is_connected as is_connected
