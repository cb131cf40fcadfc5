# ruff: noqa  # MOVED
from memwatchd.clients.settings_entries import installed_entry as installed_entry
from memwatchd.clients.settings_entries import is_up_to_date as is_up_to_date
